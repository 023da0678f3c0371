"""Everything that is said about a running batch: curves, the time of a condition, and flags."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.errors import InputError
from inoculum.forecasting.batches import Batches
from inoculum.forecasting.blend import band, project, with_total
from inoculum.forecasting.crossing import (
    Crossing,
    NextSample,
    best_sample,
    between,
    observed_crossing,
    summarise,
)
from inoculum.forecasting.departures import Departures, find_departures
from inoculum.forecasting.grid import Course, slack
from inoculum.forecasting.history import History
from inoculum.forecasting.own_curve import FEWEST_SAMPLES
from inoculum.forecasting.parting import FEWEST_BATCHES
from inoculum.forecasting.paths import PATHS, Guided, Paths, own_curves
from inoculum.forecasting.stalls import Stall, find_stalls
from inoculum.forecasting.timing import draw_times

_WIDE_GAP = 0.21  # of the span; a line across a wider one would hide what is not known
_ROWS = 24  # to the span, where the forecast chooses its own times
_HORIZON = 3  # times its age so far, for a batch with no guide
_OWN_SHARE = 0.85  # of the paths, at most, where past batches are a poor guide
_FAR_OUTSIDE = (0.25, 1.25)  # widths of the past range, over which that share grows


@dataclass(frozen=True)
class Outlook:
    """One batch's forecast for the coming `times`, in the columns that `reach` marks for each.

    With no coming times, `refusal` says why. The rest is worked out when it is asked for.
    """

    course: Course
    batches: Batches
    coverage: float
    paths: Paths
    times: Vector
    reach: Matrix
    stalls: list[Stall]
    range_check: Departures | None
    refusal: InputError | None = None

    @property
    def now(self) -> float:
        return float(self.course.times[-1]) if len(self.course.times) else np.nan

    @property
    def end(self) -> float:
        return float(self.times[-1]) if len(self.times) else self.now

    @property
    def is_unguided(self) -> bool:
        """Whether the forecast rests on the batch's own curve alone."""
        return not (self.paths.guided or self.refusal)

    @property
    def departures(self) -> pd.DataFrame:
        if self.range_check:
            return self.range_check.table
        return pd.DataFrame(columns=["column", "time", "value", "low", "high", "flagged"])

    @property
    def new_designs(self) -> list[str]:
        return self.batches.new_designs.get(self.course.name, [])

    @property
    def outside_range(self) -> bool:
        return bool(self.departures["flagged"].any() or self.new_designs)

    @cached_property
    def crossing(self) -> Crossing | None:
        if not (condition := self.batches.condition):
            return None
        if met := observed_crossing(self.course, condition, self.batches.watched):
            return met
        return summarise(self.possible_times, self.coverage) if len(self.times) else None

    @cached_property
    def possible_times(self) -> Vector:
        """Equally likely times of the condition. Past times count only where they are a guide."""
        guided = self.paths.guided
        if not guided or set(self.paths.own) & set(self.batches.watched):
            return self._path_times
        learned, edges = guided.times[guided.times > self.now], np.r_[self.now, self.times]
        for gap in np.flatnonzero(np.diff(edges) > _WIDE_GAP * np.ptp(guided.history.nodes)):
            # Past times tell in which gap it falls, and only the paths where in that gap.
            moved, own = (np.digitize(one, edges) == gap + 1 for one in (learned, self._path_times))
            if own.any():
                learned[moved] = np.resize(self._path_times[own], moved.sum())
        return np.r_[self._path_times, np.where(learned > self.end, np.inf, learned)]

    @cached_property
    def next_sample(self) -> NextSample | None:
        """The one that would tell most about the time or, with no condition, about the curves."""
        if not len(self.times) or (self.crossing and self.crossing.already):
            return None
        times, paths = self._watched_paths
        if self.crossing:
            last = max(self.crossing.time, times[times > self.now][0])  # or it comes too late
            return best_sample(times, paths, self._path_times.clip(max=self.end), self.now, last)
        later = paths[:, times > self.now]
        later = later[:, :: 1 + later.shape[1] // 12] / (np.ptp(paths, axis=(0, 1)) + 1e-300)
        return best_sample(times, paths, later.reshape(len(paths), -1), self.now, self.end)

    @cached_property
    def curves(self) -> pd.DataFrame:
        """It has the columns column, time, forecast, low and high."""
        times, bands = self.bands(with_gaps=True)
        columns, rows = np.nonzero(~np.isnan(bands[0].T))
        values = dict(zip(("forecast", "low", "high"), bands[:, rows, columns], strict=True))
        names = np.array(self.batches.columns)[columns]
        return pd.DataFrame({"column": names, "time": times[rows], **values})

    def bands(self, *, with_gaps: bool) -> tuple[Vector, Stack]:
        """Times, and the forecast, low and high as (3, times, columns), with NaN out of reach."""
        batches, guided, times = self.batches, self.paths.guided, self.times
        if guided and with_gaps:
            times = _across_wide_gaps(np.r_[self.now, times], np.ptp(guided.history.nodes))[1:]
        bands = np.full((3, len(times), len(batches.columns)), np.nan)
        if not len(times):
            return times, bands
        if guided:
            found, count = guided.projection, len(self.times)
            centre, spread = found.centre[0, :count], found.spread[0, :count]
            half_width = spread * found.errors.multiple(self.coverage)
            limits = guided.history.detection_limits
            bands[:, np.isin(times, self.times)] = centre, *band(centre, half_width, limits)
        is_drawn = np.isnan(bands[0]) | np.isin(np.arange(bands.shape[2]), list(self.paths.own))
        if columns := np.flatnonzero(is_drawn.any(axis=0)).tolist():
            shares = [0.5, (1 - self.coverage) / 2, (1 + self.coverage) / 2]
            drawn = np.quantile(self.paths.draw(columns, times), shares, axis=0)
            bands[..., columns] = np.where(is_drawn[:, columns], drawn, bands[..., columns])
            with_total(bands[0], batches.parts, batches.highest)
            bands[1], bands[2] = bands.min(axis=0), bands.max(axis=0)
        after = np.searchsorted(self.times, times)
        reach = self.reach[after] & (
            self.reach[(after - 1).clip(min=0)] | (self.times[after] == times)[:, None]
        )
        return times, np.where(reach, bands.clip(batches.lowest, batches.highest), np.nan)

    @cached_property
    def _path_times(self) -> Vector:
        assert self.batches.condition
        sampled = self.course.series(self.batches.watched)[0]
        last = sampled[-1] if len(sampled) else self.now
        return self.batches.condition.first_met(*self._watched_paths, last)

    @cached_property
    def _watched_paths(self) -> tuple[Vector, Stack]:
        """With no condition, they are of the first few columns."""
        columns = self.batches.watched or np.flatnonzero(self.reach.any(axis=0))[:3].tolist()
        sampled = self.course.series(columns)[0]
        last = sampled[-1] if len(sampled) else self.now
        times = np.r_[sampled[:-1], between(np.unique(np.r_[last, self.now, self.times]))]
        return times, self.paths.draw(columns, times)


def look_ahead(
    heads: Sequence[Course], history: History | None, batches: Batches, coverage: float, seed: int
) -> list[Outlook]:
    """A batch's forecast does not depend on the other `heads`; those sampled alike share a fit."""
    guides = dict(_guides(heads, history, batches)) if history else {}
    return [
        _outlook(head, guides.get(at), history, batches, coverage, seed)
        for at, head in enumerate(heads)
    ]


def sampled_alike(heads: Sequence[Course], history: History) -> list[list[int]]:
    groups = defaultdict(list)
    for at, head in enumerate(heads):
        parts = history.visits(head.times), np.isnan(head.values), np.isnan(head.design)
        groups[tuple(part.tobytes() for part in parts)].append(at)
    return list(groups.values())


def _guides(
    heads: Sequence[Course], history: History, batches: Batches
) -> Iterator[tuple[int, Guided]]:
    for members in sampled_alike(heads, history):
        first = heads[members[0]]
        if not len(first.times) or first.times[-1] < history.nodes[0] - slack(history.nodes)[0][0]:
            continue
        setting = history.setting(first, batches)
        if len(nodes := setting.nodes[setting.known :]):
            found = project(history.completed, [heads[at] for at in members], setting)
            times = draw_times(found.problem, batches.watched, history, PATHS)
            for row, at in enumerate(members):
                yield at, Guided(history, found.of(row), nodes, times[row])


def _outlook(
    head: Course,
    guided: Guided | None,
    history: History | None,
    batches: Batches,
    coverage: float,
    seed: int,
) -> Outlook:
    stalls, count = find_stalls(head, history, batches), len(batches.columns)
    is_comparable = history and len(head.times) and head.times[0] <= history.nodes[-1]
    check = find_departures(head, history, batches) if history and is_comparable else None
    try:
        times, reach = _guided_reach(head, guided, batches) if guided else (np.empty(0),) * 2
        if guided and check and len(times):
            own = own_curves(head, _own_shares(stalls, check, batches), batches, seed)
            paths = Paths(head, batches, replace(guided, nodes=times), own, seed)
        else:
            own = own_curves(head, np.ones(count), batches, seed)
            paths = Paths(head, batches, None, own, seed)
            times, reach = _own_reach(paths, history)
    except InputError as refusal:
        paths, nothing = Paths(head, batches, None, {}, seed), np.zeros((0, count), bool)
        return Outlook(head, batches, coverage, paths, np.empty(0), nothing, stalls, check, refusal)
    return Outlook(head, batches, coverage, paths, times, reach, stalls, check)


def _guided_reach(head: Course, guided: Guided, batches: Batches) -> tuple[Vector, Matrix]:
    """A condition can be followed only as far as batches of this kind measured its columns."""
    nodes, watched = guided.nodes, batches.watched
    reach = guided.history.reach(head, batches.categorical)[-len(nodes) :]
    for at in watched:
        if reach[:, at].any() and not reach[0, at]:
            raise InputError(
                f"Past batches have no values of '{batches.columns[at]}' around {nodes[0]:.3g}, "
                "the next time to forecast.\nGive `--until` a column that was measured throughout, "
                "or leave it out."
            )
    followed = reach.any(axis=1) & reach[:, watched].all(axis=1)
    count = np.flatnonzero(followed).max(initial=-1) + 1
    return nodes[:count], reach[:count]


def _own_reach(paths: Paths, history: History | None) -> tuple[Vector, Matrix]:
    """For a batch with no past ones to follow, or that outlasted them short of the condition."""
    head, batches = paths.head, paths.batches
    fitted = np.isin(np.arange(len(batches.columns)), list(paths.own))
    is_enough = fitted[batches.watched].all() and fitted.any()
    if not len(head.times):
        raise InputError(f"Batch {head.name} has no measurement yet.\nAdd its first sample.")
    if history and not (batches.condition and is_enough):
        raise InputError(
            f"Batch {head.name} was last sampled at {batches.time} {head.times[-1]:g}, which is "
            "not within the span of past batches like it.\nA forecast needs a sample before their "
            "end. Check that both tables count time alike."
        )
    if not is_enough:
        raise InputError(
            f"Batch {head.name} has too little to go on: a forecast needs {FEWEST_BATCHES} past "
            f"batches, or {FEWEST_SAMPLES} samples that show the batch under way.\n"
            "Add samples or past batches, or check `--group`."
        )
    lead = (1 if history else _HORIZON) * np.ptp(head.times)
    times = head.times[-1] + lead * np.linspace(0, 1, _ROWS + 1)[1:] ** 1.5
    return times, np.tile(fitted, (_ROWS, 1))


def _own_shares(stalls: list[Stall], check: Departures, batches: Batches) -> Vector:
    shares = np.zeros(len(batches.columns))
    shares[batches.watched] = np.interp(
        check.latest[batches.watched], _FAR_OUTSIDE, [0, _OWN_SHARE]
    )
    shares[[batches.columns.index(stall.column) for stall in stalls]] = _OWN_SHARE
    return shares


def _across_wide_gaps(edges: Vector, span: float) -> Vector:
    gaps = np.diff(edges) / span
    counts = np.where(gaps > _WIDE_GAP, np.round(gaps * _ROWS), 1)
    return np.interp(np.arange(counts.sum() + 1), np.r_[0, counts.cumsum()], edges)
