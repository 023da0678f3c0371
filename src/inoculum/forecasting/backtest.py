"""Forecasting each past batch from its first samples, with everything fitted on other batches."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.folds import Split, grouped_splits, over_splits
from inoculum.forecasting.batches import Batches
from inoculum.forecasting.crossing import bracket
from inoculum.forecasting.grid import Course, along, latest_for, slack
from inoculum.forecasting.history import History
from inoculum.forecasting.learners import LAST_VALUE, MEAN_CURVE, SAME_DESIGN
from inoculum.forecasting.outlook import Outlook, look_ahead, sampled_alike
from inoculum.forecasting.problem import deviations

FORECAST = "forecast"
_FOLDS, _FOLDS_OF_MANY, _MANY = 12, 5, 100
_MOST_FITS = 6  # in a fold; a batch that was sampled like no other needs its own
_CURVES_FOR_PROCESSES = 1000
_CLOSE = 0.05  # of the span: between samples this near, a straight line gives the time


@dataclass(frozen=True)
class Timing:
    """How the time of the condition was forecast, for the `batches` that had not met it yet.

    Samples only show that a batch met it between two of them, which are `gap` apart (a median).
    The interval was right for the batches `in_interval` and wrong for the `missed`; for the others
    the samples cannot tell. The errors are the least that the samples allow, as medians: of the
    forecast, and of taking the median time of the other batches.
    """

    batches: int
    in_interval: int
    missed: int
    gap: float | None
    not_met: int
    expected_not_met: float
    error: float | None
    error_of_usual_time: float | None

    @property
    def undecided(self) -> int:
        return self.batches - self.in_interval - self.missed


@dataclass(frozen=True)
class Backtest:
    """`rmse` is in column deviations, and `ratio` divides the forecast's by the better of the mean
    past curve's and the last value's. `coverage` leaves aside what was absent and stayed so.
    `by_column` gives errors in each column's own unit. In `crossings`, a batch met the condition
    between `earliest` and `latest`, and is `observed` only where its samples were close.
    """

    batches: int
    values: int
    rmse: dict[str, float]
    ratio: float
    coverage: float
    by_column: pd.DataFrame
    timing: Timing | None
    crossings: pd.DataFrame


def backtest(
    history: History, batches: Batches, ages: list[float], coverage: float, seed: int
) -> Backtest | None:
    """Each fold is cut off at one of the `ages`. None if no batch has samples on both sides."""
    groups = np.arange(len(history.past))
    splits = grouped_splits(groups, None, _FOLDS if len(groups) < _MANY else _FOLDS_OF_MANY, seed)
    shares = (np.arange(len(splits)) + 0.5) / len(splits)
    cutoffs = np.zeros(len(groups))
    for (_, held), age in zip(splits, np.quantile(ages, shares, method="nearest"), strict=True):
        cutoffs[held] = _cutoff(age, history.nodes)
    is_long = len(groups) * len(batches.columns) >= _CURVES_FOR_PROCESSES
    test = partial(_test_fold, history, batches, cutoffs, coverage, seed)
    folds = over_splits(test, groups, splits, "Back-testing", is_long=is_long)
    blocks = [block for cells, _ in folds for block in cells]
    if not blocks:
        return None
    cells = pd.concat(blocks, ignore_index=True)
    crossings = pd.DataFrame([row for _, rows in folds for row in rows])
    methods = [FORECAST, MEAN_CURVE, LAST_VALUE]
    if not np.allclose(cells[SAME_DESIGN], cells[MEAN_CURVE]):
        methods.append(SAME_DESIGN)
    squares = cells[methods].sub(cells["truth"], axis=0) ** 2
    rmse = np.sqrt(squares.div(deviations(batches.past)[cells["column"]] ** 2, axis=0).mean())
    inside = cells["truth"].between(cells["low"], cells["high"]).astype(float).mask(cells["absent"])
    by_column = np.sqrt(squares.groupby(cells["column"]).mean())
    by_column["coverage"] = inside.groupby(cells["column"]).mean()
    by_column.insert(0, "column", [batches.columns[at] for at in by_column.index])
    return Backtest(
        len(blocks),
        len(cells),
        rmse.to_dict(),
        float(rmse[FORECAST] / max(min(rmse[MEAN_CURVE], rmse[LAST_VALUE]), 1e-12)),
        float(inside.mean()),
        by_column.reset_index(drop=True),
        _timing(crossings) if len(crossings) else None,
        crossings,
    )


def _cutoff(age: float, nodes: Vector) -> float:
    """Samples of the same visit count, though they were taken a little later."""
    return max(age, latest_for(nodes, max(int(np.sum(nodes - slack(nodes)[0] <= age)) - 1, 0)))


def _test_fold(
    history: History, batches: Batches, cutoffs: Vector, coverage: float, seed: int, split: Split
) -> tuple[list[pd.DataFrame], list[dict]]:
    cutoff, others = cutoffs[split[1][0]], history.take(split[0])
    held = [history.past[at] for at in split[1]]
    held = [course for course in held if course.times[0] <= cutoff < course.times[-1]]
    alike = sampled_alike([course.until(cutoff) for course in held], others)
    held = [held[at] for members in sorted(alike, key=len)[-_MOST_FITS:] for at in members]
    outlooks = look_ahead(
        [course.until(cutoff) for course in held], others, batches, coverage, seed
    )
    tested = [pair for pair in zip(held, outlooks, strict=True) if pair[1].paths.guided]
    cells = [_cells(*pair) for pair in tested]
    crossings = [_crossing(*pair, np.ptp(history.nodes)) for pair in tested]
    return [block for block in cells if len(block)], list(filter(None, crossings))


def _cells(course: Course, outlook: Outlook) -> pd.DataFrame:
    """The batch's later measurements, each beside what was forecast for its own time."""
    assert outlook.paths.guided
    projection, batches = outlook.paths.guided.projection, outlook.batches
    nodes = np.r_[outlook.now, outlook.times]
    later = (course.times > outlook.now) & (course.times <= latest_for(nodes, -1))
    times, start = course.times[later], projection.start[0]
    last = pd.DataFrame(np.r_[[start], outlook.course.values]).ffill().to_numpy()[-1]

    def at_samples(first: Vector, curve: Matrix) -> Matrix:
        values = along(nodes, np.r_[[first], curve[: len(nodes) - 1]], times)
        return values.clip(batches.lowest, batches.highest)

    centre, low, high = outlook.bands(with_gaps=False)[1]
    truth, start = course.values[later], np.where(np.isnan(centre[0]), np.nan, start)
    cells = {
        "column": np.arange(len(last)),
        "truth": truth,
        "absent": (truth == 0) & (last == 0),
        "low": at_samples(start + low[0] - centre[0], low),
        "high": at_samples(start + high[0] - centre[0], high),
        FORECAST: at_samples(start, centre),
        LAST_VALUE: last,
        **{
            name: at_samples(start, projection.by_learner[name][0])
            for name in (MEAN_CURVE, SAME_DESIGN)
        },
    }
    seen = ~np.isnan(truth + cells[FORECAST])
    return pd.DataFrame(
        {name: np.broadcast_to(one, seen.shape)[seen] for name, one in cells.items()}
    )


def _crossing(course: Course, outlook: Outlook, span: float) -> dict | None:
    """None for a batch that had met the condition already, or was not followed long enough."""
    condition, watched = outlook.batches.condition, outlook.batches.watched
    if condition is None or bracket(outlook.course, condition, watched):
        return None
    assert outlook.crossing
    (times, values), edges = course.series(watched), np.r_[outlook.now, outlook.times]
    found, end = bracket(course, condition, watched), outlook.end - slack(edges)[0][-1]
    if found is None and not (times >= end).any():
        return None
    earliest, latest = (np.inf, np.inf) if found is None or found[0] >= end else found
    observed = np.inf if np.isinf(earliest) else np.nan
    if latest <= earliest + _CLOSE * span < np.inf:
        observed = condition.first_met(times, values[None])[0]
    truth = {"observed": observed, "earliest": earliest, "latest": latest}
    return {"batch": course.name, **truth, **vars(outlook.crossing)}


def _timing(crossings: pd.DataFrame) -> Timing:
    earliest, latest = (
        crossings["observed"].fillna(crossings[end]) for end in ("earliest", "latest")
    )
    met = np.flatnonzero(np.isfinite(earliest))
    middles = ((earliest + latest) / 2).to_numpy()
    usual = [np.median(np.delete(middles, at)) if len(middles) > 1 else np.inf for at in met]

    def median(values: Vector) -> float | None:
        return float(np.median(values)) if len(met) and np.isfinite(np.median(values)) else None

    def error(times: Vector) -> float | None:
        return median(np.maximum(earliest[met] - times, times - latest[met]).clip(0))

    return Timing(
        len(crossings),
        int(((crossings["low"] <= earliest) & (latest <= crossings["high"])).sum()),
        int(((crossings["high"] < earliest) | (latest < crossings["low"])).sum()),
        median(crossings["latest"][met] - crossings["earliest"][met]),
        len(crossings) - len(met),
        float(crossings["chance_not_met"].sum()),
        error(crossings["time"].to_numpy()[met]),
        error(np.array(usual)),
    )
