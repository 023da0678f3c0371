"""`compare` for tables."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, Finding, Note, about, listed, texts
from inoculum.core.options import DataOptions
from inoculum.data.replicates import Replicates, table_replicates
from inoculum.data.table import Table, batch_names
from inoculum.fidelity.request import CompareRequest
from inoculum.fidelity.tables.judgement import Judgement, judge_table
from inoculum.fidelity.tables.report import fidelity_page, findings, summary
from inoculum.fidelity.tables.sides import FEWEST_BATCHES, MOST_ROWS, batches_of
from inoculum.io.tables.new_rows import load_new_rows
from inoculum.io.tables.real_rows import (
    FEWEST_ROWS,
    origin_of,
    real_rows,
    target_of,
    with_names_apart,
)
from inoculum.page.page import Page
from inoculum.page.result import Outputs, Result, plain

AGAINST_FILLED = Decision(
    "The scores are against the filled table, as in the paper. Utility is left out, since "
    "filled values are never scored as if measured."
)
FINER = Decision("The synthetic grid is finer; only its rows at real times are compared.")


@dataclass(frozen=True)
class TableComparison(Result):
    """What `compare` found of a synthetic table.

    Args:
        judgement: The checks, the paper's scores and the verdict.
        real: The real rows, as compared.
        made: The synthetic rows, as compared.
        unseen: How many real rows were held out.
        notes: What was chosen, and what is weak.
    """

    judgement: Judgement
    real: pd.DataFrame
    made: pd.DataFrame
    unseen: int
    notes: tuple[Note, ...]

    @property
    def results(self) -> dict[str, Any]:
        judged = self.judgement
        results = {
            "kind": "table",
            "counts": {"real": len(self.real), "synthetic": len(self.made), "unseen": self.unseen},
            "verdict": judged.verdict,
            "checks": judged.checks,
            "paper": judged.paper,
            "utility": judged.utility,
            "columns": judged.columns.reset_index(names="column"),
            "impossible": judged.impossible.reset_index(names="fault"),
            "findings": findings(judged),
            "notes": texts(self.notes),
        }
        return plain(results)

    def page(self) -> Page:
        return fidelity_page(self.judgement, self.real, self.made, self.unseen, self.notes)

    def __str__(self) -> str:
        return "\n".join([*(f"Note: {note}" for note in self.notes), summary(self.judgement)])


def compare_tables(
    real: Table, synthetic: str | Path | pd.DataFrame, request: CompareRequest, outputs: Outputs
) -> TableComparison:
    real = _measured(real_rows(with_names_apart(real, request)))
    made = _synthetic_rows(synthetic, real, request)
    unseen = None if request.holdout is None else _unseen_rows(request.holdout, real, request)
    notes = (*real.notes, *(about("Synthetic table", note) for note in made.notes))
    result = compare_frames(real, made.frame, unseen and unseen.frame, request, notes)
    checksums = {**real.checksums, **made.checksums, **(unseen.checksums if unseen else {})}
    return outputs.write(result, checksums=checksums)


def compare_frames(
    real: Table,
    made: pd.DataFrame,
    unseen: pd.DataFrame | None,
    options: DataOptions,
    notes: tuple[Note, ...],
) -> TableComparison:
    frame, roles, target = real.frame, real.roles, _target(real, options)
    if real.filled.to_numpy().any():
        notes, target = (*notes, AGAINST_FILLED), None
    if roles.time and batches_of(made, roles).max() + 1 < len(made):
        shared = made[roles.time].isin(frame[roles.time])
        if frame[roles.time].isin(made[roles.time]).all() and shared.mean() < 0.8:
            notes, made = (*notes, FINER), made[shared]
    batches = batches_of(frame, roles).max() + 1
    if batches < min(FEWEST_BATCHES, len(frame)):
        few = (
            f"With fewer than {FEWEST_BATCHES} real batches, real rows stand in for other batches, "
            "though they are more alike."
        )
        notes += (
            Finding("few-batches", few, "Only exact copies count as near." if batches == 1 else ""),
        )
    if max(len(frame), len(made)) > MOST_ROWS:
        notes += (Decision(f"Most scores use {MOST_ROWS:,} random rows of a table that has more."),)
    groups, measured = None, real.measured().frame
    if replicates := _replicates(real, options):
        notes, groups = (*notes, replicates.decision), replicates.groups
    judgement = judge_table(frame, made, roles, target, unseen, options.seed, groups, measured)
    held = 0 if unseen is None else len(unseen)
    return TableComparison(judgement, frame, made, held, notes)


def _replicates(table: Table, options: DataOptions) -> Replicates | None:
    frame, roles, y = table.frame, table.roles, None
    if options.group or roles.time:
        return None
    target = target_of(frame, options)
    if target in roles.measures and frame[target].notna().all():
        y = frame[target].to_numpy() if target in roles.numbers else pd.factorize(frame[target])[0]
        roles = roles.without(target)
    return table_replicates(frame, roles, y, batch_names(frame, roles).fillna("").to_numpy(object))


def _target(table: Table, options: DataOptions) -> str | None:
    """What utility predicts: the target or label, or else the time, or else the last number."""
    frame, roles = table.frame, table.roles
    usable = [*roles.categories, *roles.numbers, roles.time]
    for name in (target_of(frame, options), *usable[::-1]):
        if name in usable and name is not None and frame[name].nunique() > 1:
            return name
        if options.target:
            raise InputError(
                f"{name} is no number or category that differs between rows.\n"
                "Choose another `--target`."
            )
    return None


def _measured(table: Table) -> Table:
    if not table.filled.to_numpy().any():
        return table
    note = Decision("Filled cells and rows of the real table are not scored.")
    return replace(table.measured(), notes=(*table.notes, note))


def _synthetic_rows(data: str | Path | pd.DataFrame, real: Table, options: DataOptions) -> Table:
    """Of a table that holds both kinds of row, the marked ones."""
    made = _like(real, data, replace(options, where=(), min_depth=None, metadata=()))
    if not made.synthetic.any():
        return replace(
            made, notes=(*made.notes, Finding("unmarked", "No row is marked as synthetic."))
        )
    notes = [] if made.synthetic.all() else [Decision("Its real rows are left out.")]
    return replace(made.take(made.synthetic), notes=(*made.notes, *notes))


def _unseen_rows(data: str | Path | pd.DataFrame, real: Table, options: DataOptions) -> Table:
    unseen, batch = _measured(real_rows(_like(real, data, options))), real.roles.batch
    if batch and (both := set(unseen.frame[batch].dropna()) & set(real.frame[batch])):
        raise InputError(
            f"{origin_of(unseen)} shares batches with the real table: {listed(sorted(both))}.\n"
            "Give `--holdout` only batches that the synthesiser never saw."
        )
    return unseen


def _like(real: Table, data: str | Path | pd.DataFrame, options: DataOptions) -> Table:
    """The real table's roles already say which columns count."""
    whole = replace(options, columns=(), ignore=(), layout=None, start=(*options.start, "first"))
    rows = load_new_rows(data, whole, real.roles, real.time_unit, real.reading)
    if len(rows.frame) < FEWEST_ROWS:
        raise InputError(
            f"{origin_of(rows)} has {len(rows.frame)} rows, and {FEWEST_ROWS} are needed to "
            "compare.\nGive more."
        )
    return rows
