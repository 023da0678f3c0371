"""Samples with too few reads to show their community."""

import numpy as np
import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.notes import listed
from inoculum.data.table import Roles, put
from inoculum.io.tables.sheet import Sheet

# Below either, one read is a large share or the library has failed.
_FEW_READS, _FEW_OF_MEDIAN = 100, 0.02


def screen_depth(
    frame: pd.DataFrame, roles: Roles, min_depth: int | None, sheet: Sheet
) -> tuple[pd.DataFrame, list[str]]:
    """Flag shallow samples, and blank the counts of those under `min_depth`."""
    if not roles.has_reads:
        if min_depth:
            raise InputError(
                f"`--min-depth` needs read counts, and none were recognised in {sheet.path}.\n"
                "Name them with `--role` FIRST:LAST=part, or leave it out."
            )
        return frame, []
    parts = list(roles.parts)
    depth = frame[parts].sum(axis=1, skipna=False)
    limit = min_depth or max(_FEW_READS, round(_FEW_OF_MEDIAN * np.nan_to_num(depth.median())))
    shallow = depth < limit
    if min_depth and not (depth >= limit).any():
        raise InputError(
            f"No sample of {sheet.path} has {min_depth} reads; the deepest has {depth.max():.0f}.\n"
            "Lower `--min-depth`."
        )
    if not shallow.any() or min_depth == 0:
        return frame, []
    names = frame["sample"] if "sample" in frame else "row " + (frame.index + 1).astype(str)
    found = f"{shallow.sum()} samples have fewer than {limit} reads ({listed(names[shallow], 5)})"
    if not min_depth:
        return frame, [f"{found}. `--min-depth` treats such samples as missing."]
    blanked = put(frame, frame[parts].mask(shallow, axis=0))
    return blanked, [f"{found}; their counts are treated as missing."]
