"""`synthesize` for tables."""

from dataclasses import dataclass, replace
from html import escape
from pathlib import Path

import numpy as np
import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, Finding, Note, listed
from inoculum.data.table import Table
from inoculum.fidelity.tables.compare import TableComparison, compare_frames
from inoculum.imputation import methods as imputers
from inoculum.imputation.tables import impute_table
from inoculum.io.tables.real_rows import origin_of, real_rows, target_of, with_names_apart
from inoculum.io.tables.writing import write_table
from inoculum.page.page import Page
from inoculum.page.result import Outputs, Result
from inoculum.synthesis.request import SynthesizeRequest
from inoculum.synthesis.tables.coding import encode
from inoculum.synthesis.tables.guarantees import Guarantees, without_joint
from inoculum.synthesis.tables.methods import DEFAULT, GANS, table_method
from inoculum.synthesis.tables.orders import fill_orders, plan_orders


@dataclass(frozen=True)
class SyntheticTable(Result):
    """What `synthesize` made of a table.

    Args:
        frame: Only the made rows, with the mark `synthetic`.
        method: The synthesiser's name.
        summary: How many rows were made, from how many.
        notes: What was chosen, and what is weak.
        comparison: What `compare` says of them; only with `every` or a GAN.
    """

    frame: pd.DataFrame
    method: str
    summary: str
    notes: tuple[Note, ...]
    comparison: TableComparison | None

    def __str__(self) -> str:
        scores = [str(replace(self.comparison, notes=()))] if self.comparison else []
        return "\n".join([self.summary, *(f"Note: {note}" for note in self.notes), *scores])

    def page(self) -> Page | None:
        return self.comparison.page() if self.comparison else None

    def _repr_html_(self) -> str:
        rows = self.frame.to_html(max_rows=20, max_cols=30, index=False)
        return f"<pre>{escape(str(self))}</pre>{rows}"


def synthesize_table(table: Table, options: SynthesizeRequest) -> SyntheticTable:
    """With `every` or a GAN, the rows are also scored, and NAME.report.html goes beside `out`."""
    method, every, imputer = options.method or DEFAULT, options.every, options.imputer
    fit = table_method(method, options.steps, options.device)
    scored = every is not None or method in GANS
    outputs = Outputs.of_table(
        options, options.out, inputs=map(Path, table.checksums), report=scored
    )
    target = target_of(table.frame, options)
    read = real_rows(with_names_apart(table, options))
    table = _learnable(read, every, imputer, options.seed)
    real, roles = table.frame, read.roles
    orders = plan_orders(options, target, real, roles, origin_of(table))

    rng = np.random.default_rng(options.seed)
    guarantees = Guarantees(read.measured().frame, roles, list(orders[0].conditions))
    coded = encode(real, guarantees.roles, guarantees.copied)
    synthesiser = fit(coded, rng)
    made = fill_orders(orders, synthesiser, coded, real, guarantees, rng)

    notes = (
        *table.notes,
        *_gap_notes(real.drop(columns=[*roles.identifiers, *guarantees.roles.constants])),
        *guarantees.notes,
        *synthesiser.notes,
    )
    if method == DEFAULT and not roles.batch and len(made) > len(real) and len(coded.courses) == 1:
        notes += (
            Decision("There is no batch column, so a new batch begins wherever time starts again."),
        )
    comparison = compare_frames(table, made, None, options, notes) if scored else None
    mark = pd.Series(True, made.index, name="synthetic")
    marked = pd.concat([without_joint(made, read.frame, roles), mark], axis=1)
    result = SyntheticTable(marked, method, _summary(made, table, method), notes, comparison)
    return outputs.write(result, lambda path: write_table(marked, path, like=table))


def _summary(made: pd.DataFrame, real: Table, method: str) -> str:
    batches = ""
    if real.roles.batch and method == DEFAULT:
        new = made[real.roles.batch].nunique()
        batches = f" in {new:,} new {'batches' if new > 1 else 'batch'}"
    return f"{len(made):,} synthetic rows{batches}, from {len(real.frame):,} rows, by {method}."


def _learnable(table: Table, every: str | float | None, imputer: str | None, seed: int) -> Table:
    """The table as it is, or filled in, on a finer grid if `every` gives one."""
    if every is None and imputer is None:
        return table
    imputer = imputer or imputers.DEFAULT
    if imputer not in imputers.METHODS:
        choices = ", ".join(imputers.METHODS)
        raise InputError(f"There is no `--imputer {imputer}`. Choose from {choices}.")
    # Identifiers are made anew, so their gaps do not matter.
    names = list(table.roles.identifiers)
    frame, marks = table.frame.drop(columns=names), table.filled.drop(columns=names)
    unnamed = replace(table, frame=frame, filled=marks, roles=replace(table.roles, identifiers=()))
    filled = impute_table(unnamed, imputer, every, seed).table
    added = len(filled.frame) - len(table.frame)
    what = f"Gaps and {added:,} added rows" if added else "Gaps"
    note = Decision(
        f"{what} were first filled (imputer: {imputer}). "
        "Rows made from filled values know no more than the measured ones."
    )
    frame = filled.frame.reindex(columns=table.frame.columns)
    marks = filled.filled.reindex(columns=frame.columns, fill_value=False)
    return replace(
        filled, frame=frame, filled=marks, roles=table.roles, notes=(*filled.notes, note)
    )


def _gap_notes(real: pd.DataFrame) -> list[Finding]:
    shares = real.isna().mean()
    scant = shares.index[(shares >= 0.4) & (shares < 1)]
    note = Finding(
        "often-unmeasured",
        f"Often not measured: {listed(scant)}.",
        "The synthetic rows have no gaps, so at times or under conditions that no real row covers, "
        "these values are guesses.",
    )
    return [note] if len(scant) else []
