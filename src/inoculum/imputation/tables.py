"""Filling a table, with regard for what in it was measured and what was made."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from inoculum.core.arrays import Vector
from inoculum.core.digits import significant
from inoculum.core.notes import Decision, Note
from inoculum.data.growth import from_logs, growing_columns, to_logs
from inoculum.data.table import Roles, Table, put
from inoculum.data.typos import find_typos, typo_findings
from inoculum.imputation.constants import Settled, settle
from inoculum.imputation.fill import BLIND_REACH
from inoculum.imputation.frames import FilledFrame, fill_frame
from inoculum.imputation.grid import with_grid
from inoculum.imputation.limits import DIGITS, ceilings_of, rounded
from inoculum.imputation.methods import DEFAULT, chooser_for
from inoculum.imputation.procedure import Chooser
from inoculum.imputation.reads import fill_reads


@dataclass(frozen=True)
class FilledTable:
    """`table` has its gaps filled, and its `filled` marks what was filled, now or earlier.

    `fresh` marks the cells that were filled now, and `typos` the measured ones that were set aside.
    `low` and `high` bound its numbers, and `draws` are the multiple imputations. `model` is the
    fill as it was made: of real rows, unrounded, with read counts as percentages and the columns
    `in_logs` as logarithms.
    """

    table: Table
    method: str
    fresh: pd.DataFrame
    typos: pd.DataFrame
    low: pd.DataFrame
    high: pd.DataFrame
    draws: Sequence[pd.DataFrame]
    model: FilledFrame
    in_logs: Sequence[str]


def impute_table(
    table: Table,
    method: str = DEFAULT,
    every: str | float | None = None,
    seed: int = 0,
    imputations: int | None = None,
    *,
    keep_outliers: bool = False,
    given: Collection[str] = (),
) -> FilledTable:
    """Fill the gaps of `table`, learning from its measured cells alone.

    Cells that an earlier run filled keep their values, though each of `imputations` redraws them.
    `given` names the columns whose role the user set.
    """
    choose = chooser_for(method, imputations)
    grown = table if every is None else with_grid(table, every)
    frame, real = grown.frame, ~grown.synthetic
    measured = grown.measured_cells(keep_times=True)
    measured = put(measured, frame.loc[:, measured.isna().all()])  # or it would be left empty
    typos = find_typos(measured[real], grown.roles).reindex(frame.index, fill_value=False)
    findings = typo_findings(measured, grown.roles, typos, keep_outliers)
    typos &= not keep_outliers
    settled = settle(measured.mask(typos), grown.roles, real, given)
    roles, growing = settled.roles, growing_columns(settled.frame, settled.roles)
    filled, model = _fill_real_first(to_logs(settled.frame, growing), roles, real, choose, seed)
    filled = _with_repeats(_from_logs(filled, growing), settled)
    model = _with_repeats(model, settled).without(typos | settled.left_open)

    def finished(made: pd.DataFrame, known: pd.DataFrame) -> pd.DataFrame:
        text, known = list(roles.categories), known.fillna(settled.frame[list(roles.constants)])
        numbers = rounded(made[filled.low.columns], known, roles)
        whole = put(known, pd.concat([numbers, known[text].fillna(made[text])], axis=1))
        return whole.mask(settled.left_open, frame)

    complete = finished(filled.frame, frame)
    values = complete[filled.low.columns]
    fresh = complete.notna() & table.frame.reindex(frame.index).isna()
    fresh = fresh & (frame.columns != roles.batch)
    notes = (*findings, *grown.notes, *model.notes, *settled.notes)
    notes += (*_logs_note(growing), *_left_open(table))
    return FilledTable(
        replace(grown, frame=complete, filled=grown.filled | fresh, notes=notes),
        method,
        fresh,
        typos,
        -_widened(-filled.low, -values, measured, roles),
        _widened(filled.high, values, measured, roles),
        [finished(draw, measured) for draw in filled.draws] if imputations else [],
        model,
        growing,
    )


def _fill_real_first(
    measured: pd.DataFrame, roles: Roles, is_real: Vector, choose: Chooser, seed: int
) -> tuple[FilledFrame, FilledFrame]:
    """Real rows are filled from real rows only; synthetic ones from all."""

    def fill(rows: pd.DataFrame) -> tuple[FilledFrame, FilledFrame]:
        if roles.has_reads:
            return fill_reads(rows, roles, choose, seed)
        return (fill_frame(rows, roles, choose, seed),) * 2

    everything, model = fill(measured)
    real = measured[is_real]
    if len(real) in (0, len(measured)):
        return everything, model
    own, model = fill(real)
    cells = (real.isna() & real.notna().any()).reindex(measured.index, fill_value=False)
    return everything.with_cells(own.mapped(lambda f: f.reindex(measured.index)), cells), model


def _with_repeats(filled: FilledFrame, settled: Settled) -> FilledFrame:
    """A value that its batch states once may have been quite another at any other time."""
    blind = settled.repeated.reindex_like(filled.low).eq(True)
    values = filled.frame[blind.columns]
    if not blind.any(axis=None):
        return filled
    reach = values.abs().clip(lower=BLIND_REACH * values.std(ddof=0), axis=1)
    least = np.where(values.columns.isin(settled.roles.amounts), 0, -np.inf)
    low = filled.low.mask(blind, np.maximum(values - reach, least))
    high = filled.high.mask(blind, np.minimum(values + reach, ceilings_of(values, settled.roles)))
    return replace(filled, low=low, high=high, blind=filled.blind | blind)


def _from_logs(filled: FilledFrame, names: list[str]) -> FilledFrame:
    parts = (filled.frame, filled.low, filled.high, *filled.draws)
    frame, low, high, *draws = (from_logs(part, names) for part in parts)
    return replace(filled, frame=frame, low=low, high=high, draws=draws)


def _logs_note(names: list[str]) -> list[Note]:
    fact = "spans powers of ten, so it was filled as log10, and its error is a factor."
    return [Decision(f"The column {name!r} {fact}") for name in names]


def _left_open(table: Table) -> list[Note]:
    names = table.frame[list(table.roles.identifiers)]
    open_ = names.columns[names.isna().any() & names.notna().any()]
    fact = "holds names or remarks, so its gaps stay."
    change = "To fill them, give it another `--role`."
    return [Decision(f"The column {name!r} {fact}", change=change) for name in open_]


def _widened(
    high: pd.DataFrame, values: pd.DataFrame, measured: pd.DataFrame, roles: Roles
) -> pd.DataFrame:
    """An upper bound, rounded, that still holds the rounded value."""
    bound = np.where(high.columns.isin(roles.counts), np.round(high), significant(high, DIGITS))
    return values.mask(measured[high.columns].isna() & (bound > values), bound)
