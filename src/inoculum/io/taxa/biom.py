"""BIOM tables, as JSON or HDF5, bare or in a QIIME 2 artifact."""

import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from inoculum.core.errors import InputError, import_extra
from inoculum.io.content import damage_reported, suffix_of
from inoculum.io.limits import MAX_BYTES, MAX_CELLS, check_size
from inoculum.io.taxa.lineages import looks_like_lineage, parse_lineages
from inoculum.io.taxa.profile import Profile, TaxaFile

_KEYS = ("taxonomy", "taxon")


def read_biom(file: TaxaFile) -> Profile | None:
    if suffix_of(file.path) == ".qza":
        with unpacked(file.path, "feature-table.biom") as table:
            return _read_table(table, file.path)
    return _read_table(file.path, file.path) if suffix_of(file.path) == ".biom" else None


@contextmanager
def unpacked(path: Path, name: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, name)
        with damage_reported(path, "a QIIME 2 artifact"), zipfile.ZipFile(path) as archive:
            parts = [part for part in archive.infolist() if part.filename.endswith(f"/data/{name}")]
            if not parts:
                raise InputError(f"{path} holds no {name}.\nGive the artifact that does.")
            check_size(path, parts[0].file_size, MAX_BYTES, "bytes")
            file.write_bytes(archive.read(parts[0]))
        yield file


def _read_table(file: Path, shown: Path) -> Profile:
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
        texts = [_lineage(facts) for facts in table.metadata(axis="observation") or ()]
        facts = [
            {key: _text(value) for key, value in one.items()} for one in table.metadata() or ()
        ]
        samples = pd.DataFrame(facts, amounts.columns if facts else None, dtype=str).fillna("")
    if not (np.isfinite(values) & (values >= 0)).all():
        raise InputError(f"{shown} holds values that are not amounts.\nExport the counts again.")
    if not any(texts) and any(map(looks_like_lineage, amounts.index[:20])):
        texts = amounts.index.tolist()  # a table that QIIME has collapsed to a rank
    lineages = parse_lineages(texts) if any(texts) else None
    return Profile("BIOM", amounts, lineages, samples=samples)


def _lineage(facts: Mapping[str, Any]) -> str:
    return _text(next((value for key, value in facts.items() if key.lower() in _KEYS), None))


def _text(value: Any) -> str:
    if value is None:
        return ""
    return ";".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
