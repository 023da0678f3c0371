"""One answer for each running batch, and the back-tests that say how far it can be trusted."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.commands import origin_of
from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, Finding, Note, listed
from inoculum.data.parts import share_total, to_shares
from inoculum.data.table import Table
from inoculum.forecasting.batches import Batches, prepare_batches
from inoculum.forecasting.grid import Course, latest_for, slack, usual_times
from inoculum.forecasting.outcomes.heads import designs, heads
from inoculum.forecasting.outcomes.trial import Trial
from inoculum.forecasting.parting import Cellar, is_outcome
from inoculum.forecasting.request import ForecastRequest
from inoculum.io.targets import read_targets
from inoculum.io.text import find_column
from inoculum.models.tasks import Task, task_of

FEWEST = 5  # past batches with an outcome
_MOST_AGES = 8


@dataclass(frozen=True)
class Answers:
    """`batches` has a row for each running batch. `trials` are in order of age.

    With `is_last`, the outcome is the last value of the measure `target`.
    """

    target: str
    is_last: bool
    task: Task
    time: str
    time_unit: str | None
    coverage: float
    batches: pd.DataFrame
    trials: list[Trial]
    own_trials: dict[str, Trial]  # by running batch
    notes: list[Note]

    @property
    def useful_from(self) -> float | None:
        """The first age at which answers beat the baseline, and after which they always lead."""
        for at, trial in enumerate(self.trials):
            if trial.is_useful and all(later.gain > 0 for later in self.trials[at:]):
                return trial.age
        return None


@dataclass(frozen=True)
class _Past:
    """The batches with an outcome. `design` has their rows, and then the running batches'."""

    courses: list[Course]
    y: Vector
    design: Matrix
    nodes: Vector
    is_last: bool

    def reaching(self, node: int) -> Vector:
        """Those that were sampled by that age, and had not ended. A last value must lie later."""
        first, last = np.array([course.times[[0, -1]] for course in self.courses]).T
        cutoff, start = latest_for(self.nodes, node), (self.nodes - slack(self.nodes)[0])[node]
        return np.flatnonzero(
            (first <= cutoff) & (last > cutoff if self.is_last else last >= start)
        )

    def inputs(self, node: int) -> Matrix:
        rows, cutoff = self.reaching(node), latest_for(self.nodes, node)
        cut = [self.courses[row].until(cutoff) for row in rows]
        return np.c_[heads(cut, self.nodes[: node + 1]), self.design[rows]]


def answer_outcomes(cellar: Cellar, request: ForecastRequest) -> Answers:
    table = cellar.past
    target = _target(table, request)
    is_last = not is_outcome(table, target)
    outcomes = _outcomes(table, cellar.unit, target)
    batches = _batches(
        cellar, None if is_last and target in table.roles.numbers else target, request
    )
    courses = [course for course in batches.past if course.name in outcomes.index]
    _require(len(courses), target, request)
    known = outcomes[[course.name for course in courses]]
    y, classes = read_targets(known, known, origin_of(request.table), None, request)
    task, design = task_of(y, classes), designs([*courses, *batches.running], batches.categorical)
    past = _Past(courses, y, design, usual_times(courses), is_last)
    ages = [node for node in range(len(past.nodes)) if len(past.reaching(node)) >= FEWEST]
    _require(FEWEST if ages else 0, target, request)

    tried: dict[tuple[int, bytes], Trial] = {}

    def trial_at(node: int, lacks: Vector | bool = False) -> Trial:
        X = past.inputs(node)
        lacking = np.asarray(lacks & ~np.isnan(X).all(axis=0))
        if (key := (node, lacking.tobytes())) not in tried:
            case = float(past.nodes[node]), np.where(lacking, np.nan, X), y[past.reaching(node)]
            tried[key] = Trial.run(*case, task, request.coverage, request.seed)
        return tried[key]

    alike: dict[tuple[int, bytes], dict[str, Vector]] = defaultdict(dict)
    for course, own in zip(batches.running, design[len(courses) :], strict=True):
        now = course.times[-1] if len(course.times) else -np.inf
        node = max(
            [x for x in ages if past.nodes[x] - slack(past.nodes)[0][x] <= now], default=None
        )
        # A batch younger than any past sample is answered from its design alone.
        seen = course if node is not None else course.until(-np.inf)
        node = ages[0] if node is None else node
        row = np.r_[heads([seen], past.nodes[: node + 1])[0], own]
        alike[node, np.isnan(row).tobytes()][course.name] = row
    answers, own_trials = [pd.DataFrame(columns=["prediction"])], dict[str, Trial]()
    for (node, _), rows in alike.items():
        X = np.array(list(rows.values()))
        trial = trial_at(node, np.isnan(X[0]))
        facts = {name: trial.row()[name] for name in ("age", "error", "baseline_error", "useful")}
        answers.append(trial.answer(X, request.coverage).set_axis(list(rows)).assign(**facts))
        own_trials |= dict.fromkeys(rows, trial)

    shown = np.unique(np.linspace(0, len(ages) - 1, _MOST_AGES).round().astype(int))
    found = pd.concat(answers[1:] or answers).loc[[course.name for course in batches.running]]
    if len(found) and target in table.roles.parts:
        found[["prediction", "high"]] = found[["prediction", "high"]].clip(
            0, share_total(table.roles)
        )
    found["last_sample"] = [course.times.max(initial=-np.inf) for course in batches.running]
    notes = [*cellar.notes, *batches.notes, *_notes(found, batches, cellar, outcomes, is_last)]
    return Answers(
        target,
        is_last,
        task,
        batches.time,
        table.time_unit,
        request.coverage,
        found.replace(-np.inf, np.nan).rename_axis("batch").reset_index(),
        [trial_at(ages[at]) for at in shown],
        own_trials,
        notes,
    )


def _target(table: Table, request: ForecastRequest) -> str:
    if request.until is not None:
        raise InputError(
            "`--until` asks when, and `--target` asks how a batch will turn out.\n"
            "Give one of them, and forecast again for the other."
        )
    target = find_column(table.frame, str(request.target))
    if target is None or target in (table.roles.time, table.roles.batch):
        raise InputError(
            f"`--target` names '{request.target}', which is the time or the batch.\n"
            f"Choose from: {listed(table.roles.measures, 30)}."
        )
    return target


def _outcomes(table: Table, unit: str, target: str) -> pd.Series:
    """The last measured value in each past batch. Replicates give their mean."""
    frame = to_shares(table.real_rows().measured_cells(keep_times=True), table.roles)[0]
    frame = frame.dropna(subset=target).sort_values(table.roles.time)
    last = frame.groupby(table.roles.batch).tail(1).groupby(unit)[target]
    return last.mean() if frame[target].dtype.kind == "f" else last.first()


def _require(count: int, target: str, request: ForecastRequest) -> None:
    if count < FEWEST:
        raise InputError(
            f"A forecast of '{target}' needs {FEWEST} past batches that have it and were sampled "
            f"over the same ages, and {origin_of(request.table)} has {count}.\n"
            "Add finished batches, or join their outcomes with `--metadata`."
        )


def _batches(cellar: Cellar, hidden: str | None, request: ForecastRequest) -> Batches:
    """The courses, without the `hidden` column. There may be no running one."""
    past, running = cellar.past, cellar.running
    if is_idle := running.frame.empty:
        _require(past.frame[cellar.unit].nunique(), str(request.target), request)
        is_first = (past.frame[cellar.unit] == past.frame[cellar.unit].iloc[0]).to_numpy()
        past, running = past.take(~is_first), past.take(is_first)
    if hidden:
        past, running = (replace(one, roles=one.roles.without(hidden)) for one in (past, running))
    batches = prepare_batches(
        replace(cellar, past=past, running=running), None, keep_outliers=request.keep_outliers
    )
    if is_idle:
        return replace(batches, past=[*batches.running, *batches.past], running=[], new_designs={})
    return batches


def _notes(
    found: pd.DataFrame, batches: Batches, cellar: Cellar, outcomes: pd.Series, is_last: bool
) -> list[Note]:
    target, roles = outcomes.name, cellar.past.roles
    notes: list[Note] = []
    if is_last:
        notes.append(Decision(f"The outcome is each batch's last value of '{target}'."))
    if lacking := [course.name for course in batches.past if course.name not in outcomes.index]:
        notes.append(Decision(f"Past batches with no '{target}' are not used: {listed(lacking)}."))
    given = cellar.running.frame if len(found) else cellar.past.frame
    if design := [name for name in roles.constants if name != target and given[name].count()]:
        what = f"Taken to be known from a batch's start: {listed(design, 20)}."
        notes.append(Decision(what, change="`--ignore` leaves out any that comes only at its end."))
    new = {name: settings for name, settings in batches.new_designs.items() if settings}
    strange = [name for name in found.index if found.at[name, "unfamiliar"]]
    if strange:
        message = f"Unlike every past batch at that age: {listed(strange)}."
        notes.append(Finding("unfamiliar-batch", message, "The answer is a guess, and is widened."))
    if new:
        said = listed(f"{name} ({', '.join(settings)})" for name, settings in new.items())
        message = f"No past batch had these settings: {said}."
        notes.append(Finding("new-design", message, "The back-test does not cover them."))
    return notes
