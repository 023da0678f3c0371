"""BIOM tables, as JSON or HDF5."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from inoculum.core.errors import InputError, import_extra
from inoculum.io.content import damage_reported
from inoculum.io.limits import MAX_CELLS, check_size
from inoculum.io.taxa.profile import Profile, parse_lineage


def read_biom(file: Path, shown: Path) -> Profile:
    """`shown` names the file in messages."""
    biom = import_extra("biom", "biom", f"Reading {shown.name}")
    with damage_reported(shown, "a BIOM table"):
        table = biom.load_table(str(file))
        check_size(shown, table.shape[0] * table.shape[1], MAX_CELLS, "cells")
        table.matrix_data.check_format()
        values = table.matrix_data.toarray().astype(float)
        amounts = pd.DataFrame(
            values, table.ids("observation").astype(str), table.ids().astype(str)
        )
        texts = [_text(facts.get("taxonomy")) for facts in table.metadata(axis="observation") or ()]
        facts = [
            {key: _text(value) for key, value in one.items()} for one in table.metadata() or ()
        ]
        samples = pd.DataFrame(facts, amounts.columns if facts else None, dtype=str).fillna("")
    if not (np.isfinite(values) & (values >= 0)).all():
        raise InputError(f"{shown} holds values that are not amounts.\nExport the counts again.")
    lineages = [parse_lineage(text) for text in texts] if any(texts) else None
    return Profile("BIOM", amounts, lineages, samples=samples)


def _text(value: Any) -> str:
    if value is None:
        return ""
    return ";".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
