"""From a table of past batches and one of a running batch, to courses and their setting."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from inoculum.core.arrays import Vector
from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, Note, listed, prefixed
from inoculum.curves.condition import Condition, parse_condition
from inoculum.data.courses import batch_numbers
from inoculum.data.growth import growing_columns, to_logs
from inoculum.data.parts import share_total, to_shares
from inoculum.data.roles import JOINT, outer_batch
from inoculum.data.table import Roles, Table
from inoculum.data.typos import find_typos, typo_findings
from inoculum.forecasting.grid import Course, latest_for, on_nodes, slack, usual_times, was_measured
from inoculum.forecasting.problem import Setting, pose

RUNNING = "Running batch: "
FEWEST_BATCHES = 3
# The kernels take the cube of the batches, and the trees the square of the columns.
MOST_BATCHES, MOST_COLUMNS = 200, 50


@dataclass(frozen=True)
class Batches:
    """The values of the courses follow `columns`; those in `percent` were read counts."""

    past: Sequence[Course]
    running: Course
    setting: Setting
    columns: list[str]
    percent: list[str]
    condition: Condition | None
    new_designs: list[str]
    notes: list[Note]

    @property
    def watched(self) -> list[int]:
        return (
            [self.columns.index(name) for name in self.condition.columns] if self.condition else []
        )


def prepare_batches(
    past: Table, running: Table, until: str | None, seed: int, *, keep_outliers: bool = False
) -> Batches:
    roles = past.roles
    if (count := running.frame[unit_of_forecast(past)].nunique()) > 1:
        raise InputError(f"`--running` holds {count} batches.\nGive it the samples of one.")
    history, notes = _measured(past)
    current, _ = _measured(running)
    history, current, typos = _without_typos(history, current, roles, keep_outliers)
    notes += typos
    if (outer := unit_of_forecast(past)) != roles.batch:
        roles = _roles_of_means(history, roles, outer)
        history, current = (_mean_of_replicates(frame, roles) for frame in (history, current))
        notes.append(Decision(f"The replicates of each {outer} were averaged."))
    changing = [
        name for name in roles.numbers if name not in roles.constants and history[name].count()
    ]
    totals = {name: _whole_of(name, roles) for name in changing}
    condition = parse_condition(until, totals, past.time_unit) if until is not None else None
    condition = condition and condition.with_tolerances(history, roles)[0]
    columns = _chosen_columns(history[changing], roles, condition, notes)
    design = [name for name in roles.constants if current[name].count()]

    name = next(iter(current[roles.batch].dropna()), "the running batch")
    if (history[roles.batch] == name).any():
        history = history[history[roles.batch] != name]
        notes.append(
            Decision(f"Batch {name} is the running one, so it does not count among the past ones.")
        )
    both = pd.concat([history, current.assign(**{str(roles.batch): name})], ignore_index=True)
    logs = {name: f"log10 {name}" for name in growing_columns(history, roles) if name in columns}
    notes += [
        Decision(f"'{name}' spans powers of ten, so it is forecast as '{logs[name]}'.")
        for name in logs
    ]
    *courses, course = _courses(to_logs(both, list(logs)), roles, columns, design, name)

    setting = _find_setting(courses, course, roles, columns, design, condition, seed)
    if course.times[-1] > setting.cutoff:
        early = setting.nodes[setting.known - 1]
        what = f"The forecast rests on the samples up to {early:.3g}."
        why = f"Past batches were not sampled near {roles.time} {course.times[-1]:g}."
        notes.append(Decision(f"{what} The later one only starts its curves.", why))
    percent = [name for name in columns if name in roles.parts] if roles.has_reads else []
    new = _new_designs(history, current, design, roles)
    return Batches(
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
    in_past = find_typos(history, roles)
    batches = batch_numbers(current, roles)
    both = pd.concat([history.mask(in_past), current.assign(**{str(roles.batch): batches})])
    found = find_typos(both.reset_index(drop=True), roles, judge_ends=False)
    in_running = found.iloc[len(history) :].set_axis(current.index)[current.columns]
    notes: list[Note] = [*typo_findings(history, roles, in_past, keep)]
    unnamed = replace(roles, batch=None)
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
    past: list[Course], running: Course, setting: Setting, notes: list[Note]
) -> list[Course]:
    if len(past) <= MOST_BATCHES:
        return past
    problem = pose(past, [running], setting)
    distances = (
        np.mean((problem.heads[:-1] - problem.heads[-1]) ** 2, axis=(1, 2)) + problem.unlikeness[-1]
    )
    notes.append(
        Decision(f"Of {len(past)} past batches, the {MOST_BATCHES} that began most alike are used.")
    )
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


def _whole_of(name: str, roles: Roles) -> float | None:
    """The whole of which this column is a part. Read counts are forecast in percent."""
    return share_total(roles) if name in roles.parts else None


def _find_setting(
    past: list[Course],
    running: Course,
    roles: Roles,
    columns: list[str],
    design: list[str],
    condition: Condition | None,
    seed: int,
) -> Setting:
    nodes = usual_times(past)
    known = _known_nodes(nodes, running, roles)
    for watched in condition.columns if condition else ():
        measured = was_measured(past, nodes)[:, columns.index(watched)]
        nodes = _while_measured(watched, measured, nodes, known)
    head = running.until(latest_for(nodes, known - 1))
    return Setting(
        nodes,
        known,
        measured=~np.isnan(on_nodes([head], nodes)[0, :known]),
        categorical=np.isin(design, roles.categories),
        lowest=np.where(np.isin(columns, roles.amounts), 0, -np.inf),
        highest=np.array([_whole_of(name, roles) or np.inf for name in columns]),
        parts=np.isin(columns, roles.parts) & set(roles.parts).issubset(columns),
        seed=seed,
    )


def _known_nodes(nodes: Vector, course: Course, roles: Roles) -> int:
    known = int(np.sum(nodes - slack(nodes)[0] <= course.times[-1])) if len(nodes) > 1 else 0
    if not 0 < known < len(nodes):
        span = f"from {nodes[0]:g} to {nodes[-1]:g}" if len(nodes) > 1 else "over no common span"
        raise InputError(
            f"The running batch was last sampled at {roles.time} {course.times[-1]:g}, and past "
            f"batches were sampled {span}.\nA forecast needs a sample within that span and "
            "before its end. Check that both tables count time alike."
        )
    return known


def _while_measured(name: str, measured: Vector, nodes: Vector, known: int) -> Vector:
    """A condition can be followed only as far as past batches measured its columns."""
    if not measured[known]:
        raise InputError(
            f"Past batches have no values of '{name}' around {nodes[known]:.3g}, the next time to "
            "forecast.\nGive `--until` a column that was measured throughout, or leave it out."
        )
    return nodes[: np.flatnonzero(measured)[-1] + 1]
