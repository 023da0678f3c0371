"""From a table of past batches and one of a running batch, to courses and their setting."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.notes import listed
from inoculum.data.growth import growing_columns, to_logs
from inoculum.data.parts import to_shares
from inoculum.data.roles import outer_batch
from inoculum.data.table import Roles, Table
from inoculum.forecasting.condition import Condition, parse_condition
from inoculum.forecasting.grid import Course
from inoculum.forecasting.replicates import mean_of_replicates, roles_of_means
from inoculum.forecasting.setting import find_setting, whole_of
from inoculum.forecasting.task import Setting, pose

FEWEST_BATCHES = 3
# The kernels take the cube of the batches, and the trees the square of the columns.
MOST_BATCHES, MOST_COLUMNS = 200, 50


@dataclass(frozen=True)
class Study:
    """The values of the courses follow `columns`; those in `percent` were read counts."""

    past: Sequence[Course]
    running: Course
    setting: Setting
    columns: list[str]
    percent: list[str]
    condition: Condition | None
    new_designs: list[str]
    notes: list[str]

    @property
    def watched(self) -> list[int]:
        return (
            [self.columns.index(name) for name in self.condition.columns] if self.condition else []
        )


def prepare_study(past: Table, running: Table, until: str | None, seed: int) -> Study:
    roles = past.roles
    history, notes = _measured(past)
    current, _ = _measured(running)
    if (outer := unit_of_forecast(past)) != roles.batch:
        roles = roles_of_means(history, roles, outer)
        history, current = (mean_of_replicates(frame, roles) for frame in (history, current))
        notes.append(f"The replicates of each {outer} were averaged.")
    changing = [
        name for name in roles.numbers if name not in roles.constants and history[name].count()
    ]
    totals = {name: whole_of(name, roles) for name in changing}
    condition = parse_condition(until, totals) if until is not None else None
    columns = _chosen_columns(history[changing], roles, condition, notes)
    design = [name for name in roles.constants if current[name].count()]

    name = next(iter(current[roles.batch].dropna()), "the running batch")
    if (history[roles.batch] == name).any():
        history = history[history[roles.batch] != name]
        notes.append(f"Batch {name} is the running one, so it does not count among the past ones.")
    both = pd.concat([history, current.assign(**{str(roles.batch): name})], ignore_index=True)
    logs = {name: f"log10 {name}" for name in growing_columns(history, roles) if name in columns}
    notes += [
        f"'{name}' spans powers of ten, so it is forecast as '{logs[name]}'." for name in logs
    ]
    *courses, course = _courses(to_logs(both, list(logs)), roles, columns, design, name)

    setting = find_setting(courses, course, roles, columns, design, condition, seed)
    if course.times[-1] > setting.cutoff:
        notes.append(
            f"Past batches were not sampled near {roles.time} {course.times[-1]:g}, so the "
            f"forecast rests on the samples up to {setting.nodes[setting.known - 1]:.3g}, and the "
            "later one only starts its curves."
        )
    percent = [name for name in columns if name in roles.parts] if roles.has_reads else []
    new = _new_designs(history, current, design, roles)
    return Study(
        _nearest(courses, course, setting, notes),
        course,
        setting,
        [logs.get(name, name) for name in columns],
        percent,
        condition and condition.in_logs(logs),
        new,
        notes,
    )


def unit_of_forecast(past: Table) -> str:
    """The column that names a course: a batch with all its replicates, if there are enough."""
    outer = outer_batch(past.roles.batch)
    is_enough = past.real_rows().frame[outer].nunique() >= FEWEST_BATCHES
    return str(outer if is_enough else past.roles.batch)


def _measured(table: Table) -> tuple[pd.DataFrame, list[str]]:
    """Only what was measured may teach or test a forecast."""
    frame = table.real_rows().measured_cells(keep_times=True)
    filled = table.filled[table.roles.measures].to_numpy().sum()
    made = {"synthetic rows": table.synthetic.sum(), "filled cells": filled}
    notes = [f"{count} {what} were left out." for what, count in made.items() if count]
    return to_shares(frame, table.roles)[0], notes


def _chosen_columns(
    values: pd.DataFrame, roles: Roles, condition: Condition | None, notes: list[str]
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
    notes.append(
        f"Of {values.shape[1]} columns, {MOST_COLUMNS} are used: those of the condition, then the "
        "first others, then the commonest parts. `--columns` chooses others."
    )
    return [name for name in values if name in kept]


def _courses(
    frame: pd.DataFrame, roles: Roles, columns: list[str], design: list[str], running: str
) -> list[Course]:
    """The batches that have a measurement, with the running one last."""
    codes = {name: frame[name].rank(method="dense") for name in design if name in roles.categories}
    designs = frame.assign(**codes).groupby(roles.batch)[design].first()
    frame = frame[frame[columns].notna().any(axis=1)].sort_values(roles.time)
    times, values = frame[roles.time].to_numpy(float), frame[columns].to_numpy(float)
    courses = {
        name: Course(name, times[rows], values[rows], designs.loc[name].to_numpy(float))
        for name, rows in sorted(frame.groupby(roles.batch).indices.items())
    }
    if running not in courses:
        raise InputError(
            f"The running batch has no measurement of {listed(columns) or 'anything'}.\n"
            "Add its first samples, under the column names of the past batches."
        )
    course = courses.pop(running)
    past = [one for one in courses.values() if len(one.times) > 1]
    if len(past) < FEWEST_BATCHES:
        raise InputError(
            f"A forecast needs {FEWEST_BATCHES} past batches with two samples or more, to learn "
            f"how batches differ, and the table has {len(past)}.\nAdd batches, or check `--group`."
        )
    return [*past, course]


def _nearest(
    past: list[Course], running: Course, setting: Setting, notes: list[str]
) -> list[Course]:
    if len(past) <= MOST_BATCHES:
        return past
    task = pose(past, [running], setting)
    distances = np.mean((task.heads[:-1] - task.heads[-1]) ** 2, axis=(1, 2)) + task.unlikeness[-1]
    notes.append(f"Of {len(past)} past batches, the {MOST_BATCHES} that began most alike are used.")
    return [past[at] for at in np.sort(np.argsort(distances, kind="stable")[:MOST_BATCHES])]


def _new_designs(
    history: pd.DataFrame, current: pd.DataFrame, design: list[str], roles: Roles
) -> list[str]:
    """The settings of the running batch that no past batch had, as COLUMN = VALUE."""
    new = []
    for name in design:
        value, before = current[name].dropna().iloc[0], history[name].dropna()
        if name not in roles.categories:
            new += [] if before.min() <= value <= before.max() else [f"{name} = {value:g}"]
        elif value not in set(before) and before.nunique() < history[roles.batch].nunique() / 2:
            new.append(f"{name} = {value}")
    return new
