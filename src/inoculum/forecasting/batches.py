"""From the tables of past and running batches, to courses of the same columns."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from inoculum.core.arrays import Vector
from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, Note, listed, prefixed
from inoculum.curves.condition import Condition, changing_columns, parse_condition
from inoculum.data.courses import batch_numbers
from inoculum.data.growth import growing_columns, to_logs
from inoculum.data.parts import to_shares
from inoculum.data.roles import JOINT
from inoculum.data.table import Roles, Table
from inoculum.data.typos import find_typos, typo_findings
from inoculum.forecasting.grid import Course, on_nodes, usual_times
from inoculum.forecasting.parting import FEWEST_BATCHES, RUNNING, Cellar
from inoculum.forecasting.problem import deviations

# The kernels take the cube of the batches, for each column.
MOST_BATCHES, MOST_COLUMNS = 200, 50


@dataclass(frozen=True)
class Batches:
    """The values of the courses follow `columns`; those in `percent` were read counts.

    Values stay between `lowest` and `highest`, and the `parts` sum to their highest value.
    `categorical` marks columns of the design. `new_designs` lists, by running batch, any
    settings that no past batch had.
    """

    past: list[Course]
    running: list[Course]
    time: str
    columns: list[str]
    percent: list[str]
    lowest: Vector
    highest: Vector
    parts: Vector
    categorical: Vector
    condition: Condition | None
    new_designs: dict[str, list[str]]
    notes: list[Note]

    @property
    def watched(self) -> list[int]:
        names = self.condition.columns if self.condition else []
        return [self.columns.index(name) for name in names]

    @cached_property
    def decimals(self) -> dict[str, int]:
        """For each column, enough to show a fortieth of its range."""
        values = np.concatenate([course.values for course in (*self.past, *self.running)])
        ranges = np.fmax.reduce(values) - np.fmin.reduce(values)
        digits = np.ceil(np.log10(40 / np.where(ranges > 0, ranges, 1))).clip(min=0)
        return dict(zip(self.columns, digits.astype(int).tolist(), strict=True))

    @property
    def has_history(self) -> bool:
        return len(self.past) >= FEWEST_BATCHES


def prepare_batches(cellar: Cellar, until: str | None, *, keep_outliers: bool = False) -> Batches:
    roles = cellar.past.roles
    history, notes = _measured(cellar.past)
    current, _ = _measured(cellar.running)
    history, current, typos = _without_typos(history, current, roles, keep_outliers)
    notes += typos
    if cellar.unit != roles.batch:
        roles = _roles_of_means(pd.concat([history, current]), roles, cellar.unit)
        history, current = (_mean_of_replicates(frame, roles) for frame in (history, current))
        notes.append(Decision(f"The replicates of each {cellar.unit} were averaged."))
    both = pd.concat([history, current], ignore_index=True)
    known = history if history[roles.batch].nunique() >= FEWEST_BATCHES else both
    totals = changing_columns(known, roles)
    condition = None if until is None else parse_condition(until, totals, cellar.past.time_unit)
    columns = _chosen_columns(known[list(totals)], roles, condition, notes)
    design = [name for name in roles.constants if current[name].count()]

    logs = [name for name in growing_columns(known, roles) if name in columns]
    names = {name: f"log10 {name}" for name in logs}
    notes += [
        Decision(f"'{name}' spans powers of ten, so it is forecast as '{names[name]}'.")
        for name in logs
    ]
    if condition:
        in_logs = to_logs(known, logs).rename(columns=names)
        condition, tolerances = condition.in_logs(names).with_tolerances(in_logs, roles)
        notes += tolerances

    courses = _courses(to_logs(both, logs), roles, columns, design)
    running = [courses.pop(name) for name in current[roles.batch].unique()]
    past = [course for course in courses.values() if len(course.times) > 1]
    if not any(len(course.times) for course in running):
        raise InputError(
            f"The running batch has no measurement of {listed(columns) or 'anything'}.\n"
            "Add its first samples, under the column names of the past batches."
        )
    spans = [np.ptp(course.times) for course in past]
    past, running = (
        [one.averaged(np.median(spans) if spans else one.times.max(initial=0)) for one in side]
        for side in (past, running)
    )
    return Batches(
        _nearest(past, running, notes),
        running,
        str(roles.time),
        [names.get(name, name) for name in columns],
        percent=[name for name in columns if name in roles.parts] if roles.has_reads else [],
        lowest=np.where(np.isin(columns, roles.amounts), 0, -np.inf),
        highest=np.array([totals[name] or np.inf for name in columns]),
        parts=np.isin(columns, roles.parts) & set(roles.parts).issubset(columns),
        categorical=np.isin(design, roles.categories),
        condition=condition,
        new_designs=_new_designs(history, current.groupby(roles.batch)[design].first(), roles),
        notes=notes,
    )


def _measured(table: Table) -> tuple[pd.DataFrame, list[Note]]:
    """Only what was measured may teach or test a forecast."""
    frame = table.real_rows().measured_cells(keep_times=True)
    filled = table.filled[table.roles.measures].to_numpy().sum()
    made = {"synthetic rows": table.synthetic.sum(), "filled cells": filled}
    notes: list[Note] = [
        Decision(f"{count} {what} were left out.") for what, count in made.items() if count
    ]
    return to_shares(frame, table.roles)[0], notes


def _without_typos(
    history: pd.DataFrame, current: pd.DataFrame, roles: Roles, keep: bool
) -> tuple[pd.DataFrame, pd.DataFrame, list[Note]]:
    """A sudden turn in the running batch's latest sample may be real, and is left to the flag."""
    in_past = find_typos(history, roles) if len(history) else history.isna()
    batches = batch_numbers(current, roles)
    both = pd.concat([history.mask(in_past), current.assign(**{str(roles.batch): batches})])
    found = find_typos(both.reset_index(drop=True), roles, judge_ends=False)
    in_running = found.iloc[len(history) :].set_axis(current.index)[current.columns]
    notes: list[Note] = [*typo_findings(history, roles, in_past, keep)]
    unnamed = roles if batches.any() else replace(roles, batch=None)
    notes += [prefixed(RUNNING, one) for one in typo_findings(current, unnamed, in_running, keep)]
    if keep:
        return history, current, notes
    return history.mask(in_past), current.mask(in_running), notes


def _chosen_columns(
    values: pd.DataFrame, roles: Roles, condition: Condition | None, notes: list[Note]
) -> list[str]:
    if values.shape[1] <= MOST_COLUMNS:
        return list(values)
    parts = values[[name for name in roles.parts if name in values]].mean()
    ranked = [
        *(condition.columns if condition else ()),
        *values.columns.difference(parts.index, sort=False),
        *parts.sort_values(ascending=False).index,
    ]
    kept = list(dict.fromkeys(ranked))[:MOST_COLUMNS]
    what = f"Of {values.shape[1]} columns, {MOST_COLUMNS} are used:"
    which = "those of the condition, then the first others, then the commonest parts."
    notes.append(Decision(f"{what} {which}", change="`--columns` chooses others."))
    return [name for name in values if name in kept]


def _courses(
    frame: pd.DataFrame, roles: Roles, columns: list[str], design: list[str]
) -> dict[str, Course]:
    codes = {name: frame[name].rank(method="dense") for name in design if name in roles.categories}
    designs = frame.assign(**codes).groupby(roles.batch)[design].first()
    frame = frame[frame[columns].notna().any(axis=1)].sort_values(roles.time)
    times, values = frame[roles.time].to_numpy(float), frame[columns].to_numpy(float)
    rows = frame.groupby(roles.batch).indices
    return {
        name: Course(name, times[rows.get(name, [])], values[rows.get(name, [])], own)
        for name, own in zip(designs.index, designs.to_numpy(float), strict=True)
    }


def _nearest(past: list[Course], running: list[Course], notes: list[Note]) -> list[Course]:
    """Each running batch in turn names the past ones that began most like it."""
    if len(past) <= MOST_BATCHES:
        return past
    nodes, scale = usual_times(past), deviations(past)
    cube, designs = on_nodes(past, nodes) / scale, np.array([course.design for course in past])
    distances = [
        np.ma.masked_invalid((cube - head) ** 2).mean(axis=(1, 2)).filled(np.inf)
        + (designs != course.design).sum(axis=1) / max(len(course.design), 1)
        for course, head in zip(running, on_nodes(running, nodes) / scale, strict=True)
    ]
    ranks = np.argsort(np.argsort(distances, kind="stable")).min(axis=0)
    notes.append(
        Decision(f"Of {len(past)} past batches, the {MOST_BATCHES} that began most alike are used.")
    )
    return [past[at] for at in np.sort(np.argsort(ranks, kind="stable")[:MOST_BATCHES])]


def _new_designs(
    history: pd.DataFrame, designs: pd.DataFrame, roles: Roles
) -> dict[str, list[str]]:
    """The settings of each running batch that no past batch had, as COLUMN = VALUE."""
    new: dict[str, list[str]] = {}
    for name in designs if len(history) else ():
        values, before = designs[name].dropna(), history[name].dropna()
        if name not in roles.categories:
            unknown = values[~values.between(before.min(), before.max())].map("{:g}".format)
        else:
            is_setting = before.nunique() < history[roles.batch].nunique() / 2
            unknown = values[~values.isin(before) & is_setting]
        for batch, value in unknown.items():
            new.setdefault(batch, []).append(f"{name} = {value}")
    return new


def _roles_of_means(frame: pd.DataFrame, roles: Roles, batch: str) -> Roles:
    """The roles once `batch` alone names a course, less the columns that name its replicates."""
    naming = str(roles.batch).split(JOINT)
    differs = frame.groupby(batch)[list(roles.constants)].nunique().gt(1).any()
    dropped = {*naming, *differs.index[differs].intersection(roles.categories)}
    numbers, categories, constants = (
        tuple(name for name in names if name not in dropped)
        for names in (roles.numbers, roles.categories, roles.constants)
    )
    return replace(roles, batch=batch, numbers=numbers, categories=categories, constants=constants)


def _mean_of_replicates(frame: pd.DataFrame, roles: Roles) -> pd.DataFrame:
    """Apart, replicates would pass for proof that batches hardly differ."""
    by_sample = frame.groupby([roles.batch, roles.time], dropna=False)
    means = by_sample[list(roles.numbers)].mean()
    return means.join(by_sample[list(roles.categories)].first()).reset_index()
