"""Filling a table, with regard for what in it was measured and what was made."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from inoculum.core.notes import Decision, Note
from inoculum.data.growth import from_logs, growing_columns, to_logs
from inoculum.data.table import Roles, Table, put
from inoculum.imputation.frames import FilledFrame, fill_frame
from inoculum.imputation.grid import with_grid
from inoculum.imputation.limits import rounded, significant
from inoculum.imputation.methods import DEFAULT, chooser_for
from inoculum.imputation.procedure import Chooser
from inoculum.imputation.reads import fill_reads


@dataclass(frozen=True)
class FilledTable:
    """`table` is complete, and its `filled` marks what was filled, now or earlier.

    `fresh` marks the cells that were filled now. `low` and `high` bound its numbers, and `draws`
    are the multiple imputations. `model` is the fill as it was made: of real rows, unrounded,
    with read counts as percentages and the columns `in_logs` as logarithms.
    """

    table: Table
    method: str
    fresh: pd.DataFrame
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
) -> FilledTable:
    """Fill the gaps of `table`, learning from its measured cells alone.

    Cells that an earlier run filled keep their values, though each of `imputations` redraws them.
    """
    choose = chooser_for(method, imputations)
    grown = table if every is None else with_grid(table, every)
    roles, frame = grown.roles, grown.frame
    measured = grown.measured_cells(keep_times=True)
    measured = put(measured, frame.loc[:, measured.isna().all()])  # or it would be left empty
    growing = growing_columns(measured, roles)
    filled, model = _fill_real_first(to_logs(measured, growing), grown, choose, seed)
    filled = _from_logs(filled, growing)

    def finished(made: pd.DataFrame, known: pd.DataFrame) -> pd.DataFrame:
        text = list(roles.categories)
        numbers = rounded(made[filled.low.columns], known, roles)
        return put(known, pd.concat([numbers, known[text].fillna(made[text])], axis=1))

    complete = finished(filled.frame, frame)
    values = complete[filled.low.columns]
    fresh = complete.notna() & table.frame.reindex(frame.index).isna()
    fresh = fresh & (frame.columns != roles.batch)
    notes = (*grown.notes, *model.notes, *_logs_note(growing), *_left_open(table))
    return FilledTable(
        replace(grown, frame=complete, filled=grown.filled | fresh, notes=notes),
        method,
        fresh,
        -_widened(-filled.low, -values, measured, roles),
        _widened(filled.high, values, measured, roles),
        [finished(draw, measured) for draw in filled.draws] if imputations else [],
        model,
        growing,
    )


def _fill_real_first(
    measured: pd.DataFrame, table: Table, choose: Chooser, seed: int
) -> tuple[FilledFrame, FilledFrame]:
    """Real rows are filled from real rows only; synthetic ones from all."""

    def fill(rows: pd.DataFrame) -> tuple[FilledFrame, FilledFrame]:
        if table.roles.has_reads:
            return fill_reads(rows, table.roles, choose, seed)
        return (fill_frame(rows, table.roles, choose, seed),) * 2

    everything, model = fill(measured)
    real = measured[~table.synthetic]
    if len(real) in (0, len(measured)):
        return everything, model
    own, model = fill(real)
    cells = (real.isna() & real.notna().any()).reindex(measured.index, fill_value=False)
    return everything.with_cells(own.mapped(lambda f: f.reindex(measured.index)), cells), model


def _from_logs(filled: FilledFrame, names: list[str]) -> FilledFrame:
    parts = (filled.frame, filled.low, filled.high, *filled.draws)
    frame, low, high, *draws = (from_logs(part, names) for part in parts)
    return replace(filled, frame=frame, low=low, high=high, draws=draws)


def _logs_note(names: list[str]) -> list[Note]:
    fact = "spans powers of ten, so it was filled as log10, and its errors and plots are in log10."
    return [Decision(f"The column {name!r} {fact}") for name in names]


def _left_open(table: Table) -> list[Note]:
    names = table.frame[list(table.roles.identifiers)]
    open_ = names.columns[names.isna().any() & names.notna().any()]
    fact, change = (
        "holds names or remarks, so its gaps stay.",
        "To fill them, give it another `--role`.",
    )
    return [Decision(f"The column {name!r} {fact}", change=change) for name in open_]


def _widened(
    high: pd.DataFrame, values: pd.DataFrame, measured: pd.DataFrame, roles: Roles
) -> pd.DataFrame:
    """An upper bound, rounded, that still holds the rounded value."""
    bound = np.where(high.columns.isin(roles.counts), np.round(high), significant(high.to_numpy()))
    return values.mask(measured[high.columns].isna() & (bound > values), bound)
