"""Screening taxa and other parts of a whole: shallow samples, and rare parts."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, Finding, Note, listed
from inoculum.data.table import Roles, Table, put
from inoculum.io.tables.sheet import Sheet

OTHER = "Other"
# Below either, one read is a large share or the library has failed.
_FEW_READS, _FEW_OF_MEDIAN = 100, 0.02


def screen_depth(
    frame: pd.DataFrame, roles: Roles, min_depth: int | None, sheet: Sheet
) -> tuple[pd.DataFrame, list[Note]]:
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
        return frame, [
            Finding(
                "few-reads", f"{found}.", remedy="`--min-depth` treats such samples as missing."
            )
        ]
    blanked = put(frame, frame[parts].mask(shallow, axis=0))
    return blanked, [Decision(f"{found}; their counts are treated as missing.")]


def commonest_parts(table: Table, top: int, path: Path) -> list[str]:
    """The `top` parts with the largest mean share, so that deep samples count no more."""
    if top < 1 or not table.roles.parts:
        raise InputError(
            f"`--top` needs a number from 1 up, and taxa or other parts of a whole in {path}.\n"
            "If they were not recognised, name them with `--role` FIRST:LAST=part."
        )
    parts = table.frame[list(table.roles.parts)]
    shares = parts.div(parts.sum(axis=1), axis=0).mean().drop(OTHER, errors="ignore")
    return shares.sort_values(ascending=False, kind="stable").index[:top].tolist()


def with_other(sheet: Sheet, amounts: pd.DataFrame, kept: list[str]) -> Sheet:
    """Replace the columns of `amounts` by those `kept`, and the sum of the rest as Other."""
    rest = amounts.drop(columns=kept)
    if rest.columns.difference([OTHER]).empty:
        return sheet
    cells = sheet.cells.drop(columns=[*amounts, OTHER], errors="ignore")
    cells = pd.concat(
        [cells, sheet.cells[kept], rest.sum(axis=1, skipna=False).rename(OTHER)], axis=1
    )
    roles = {name: role for name, role in sheet.roles.items() if name in cells}
    note = f"{len(rest.columns.difference([OTHER]))} rarer taxa were added up as {OTHER}."
    marks = sheet.marks
    if marks is not None:
        merged = marks[marks["column"].isin(rest.columns)]
        marks = pd.concat([marks, merged[["row"]].assign(column=OTHER)])
        marks = marks.drop_duplicates(["row", "column"])
    return replace(
        sheet,
        cells=cells,
        marks=marks,
        roles=roles | dict.fromkeys([*kept, OTHER], "part"),
        notes=(*sheet.notes, Decision(note)),
    )
