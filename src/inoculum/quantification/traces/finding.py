"""Finding the peaks of a study's traces, from all its runs and from none of their labels."""

from dataclasses import replace

import numpy as np

from inoculum.core.arrays import Vector
from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, flag, listed
from inoculum.core.options import RecordOptions
from inoculum.quantification.method import Measured, Measurement
from inoculum.quantification.runs import Runs
from inoculum.quantification.traces.alignment import Aligned, align, learn_reference
from inoculum.quantification.traces.baseline import (
    baselines,
    choose_anchors,
    find_dips,
)
from inoculum.quantification.traces.grid import SIGMA, Grid, Gridded
from inoculum.quantification.traces.integration import Signals
from inoculum.quantification.traces.method import TraceMethod
from inoculum.quantification.traces.reading import Placed, place, stacked, survey
from inoculum.quantification.traces.shapes import (
    Cluster,
    first_shapes,
    needed_shapes,
    usual_shape,
    weights_of,
)
from inoculum.quantification.traces.tops import CLEAR, CLOSEST, Tops, find_tops, study_peaks

REFERENCE_RUNS = 64
RISE = 0.25  # the share of a top's height, by its curvature, that must show above the baseline
_AT_ONCE = 200_000  # points of all the runs that are worked together


def find_in_traces(runs: Runs, options: RecordOptions) -> Measured:
    if unused := [flag(x) for x in ("level", "baseline") if getattr(options, x) is not None]:
        raise InputError(
            f"{listed(unused)} cannot be used here: peaks set their own resolution and baseline.\n"
            "Leave that out."
        )
    grid = survey(runs, options)
    outcomes = runs.each(lambda record, name: place(record, name, grid), "Reading")
    placed = [one for one in outcomes if isinstance(one, Placed)]
    if not placed:
        raise next(one for one in outcomes if not isinstance(one, Placed))
    size = max(1, _AT_ONCE // len(grid.times))
    batches = [placed[at : at + size] for at in range(0, len(placed), size)]
    tops = [find_tops(stacked(batch)) for batch in batches]
    every = Tops.joined(*(x._replace(runs=x.runs + at * size) for at, x in enumerate(tops)))
    stride = -(-len(placed) // REFERENCE_RUNS)
    some = every._replace(runs=every.runs // stride).where(every.runs % stride == 0)
    reference = learn_reference(some, -(-len(placed) // stride), len(grid.times))
    aligned = [align(stacked(x), own, reference) for x, own in zip(batches, tops, strict=True)]

    method = _method(grid, reference, Aligned.joined(aligned))
    if method is None:
        names = listed((source.name for source in runs.sources), 3)
        raise InputError(
            f"No peak stands out of the noise in {names}.\n"
            "Look at the signal with `inoculum inspect --plot`; `--channel` picks another."
        )
    parts = zip(aligned, batches, strict=True)
    measured = [one for part, batch in parts for one in method.measurements(part, batch)]
    each = iter(measured)
    results = [next(each) if isinstance(one, Placed) else one for one in outcomes]
    return Measured(method, results, _alignment_notes(measured, grid))


def _method(grid: Grid, reference: Vector, aligned: Aligned) -> TraceMethod | None:
    values, covered, saturated, rounding = aligned.runs
    pooled = values.mean(0), covered.all(0), saturated.any(0), rounding.mean(0)
    mean = Gridded._make(field[None] for field in pooled)
    peaks, strays = study_peaks(aligned.tops, find_tops(mean))
    troughs = find_dips(values, aligned.noise)
    dips, dip_strays = study_peaks(troughs, troughs.where(troughs.runs < 0))
    net = values - baselines(values, choose_anchors(aligned.runs, aligned.noise, peaks, dips))
    near = np.abs(peaks.places[:, None] - dips.places) / dips.deviations
    # The rim of a dip is concave too.
    is_rim = ((near < 3) & (peaks.heights[:, None] < dips.heights / 2)).any(axis=1)
    at = _points(peaks.places, grid)
    # Where drift carries some runs past their end, only a peak of most runs is worth a hole.
    is_cut = (
        np.abs(at + aligned.lags[:, at] - len(reference) / 2) > len(reference) / 2 - 3 * SIGMA
    ).any(axis=0)
    is_usual = np.median(net[:, at] / aligned.noise[:, at], axis=0) > CLEAR
    real = (net[:, at].max(axis=0) > RISE * peaks.heights) & ~is_rim & (is_usual | ~is_cut)
    if not (peaks.clarity[real] > CLEAR).any():
        return None
    # Under a taller peak, a dip cannot be told from less of that peak.
    seen = ~((near < CLOSEST) & (peaks.heights[:, None] > dips.heights)).any(axis=0)
    both = Tops.joined(peaks.where(real), dips.where(seen))
    anchors = choose_anchors(aligned.runs, aligned.noise, peaks.where(real), dips)
    guess = TraceMethod(
        grid,
        reference,
        anchors,
        first_shapes(both.places, both.deviations),
        np.repeat([1.0, -1.0], [real.sum(), seen.sum()]),
        np.r_[strays[real], dip_strays[seen]],
    )
    method = _with_fitted_shapes(guess, guess.signals(aligned))
    return method if (method.signs > 0).any() else None


def _with_fitted_shapes(guess: TraceMethod, runs: Signals) -> TraceMethod:
    clusters = [(rows, _telling(guess, runs, rows, places)) for rows, places in guess.clusters()]
    shapes, needed = guess.shapes.copy(), np.zeros(len(guess.shapes), bool)
    shapes[:, 1:] += usual_shape([(cluster, shapes[rows]) for rows, cluster in clusters])
    for rows, cluster in clusters:
        fitted, kept = needed_shapes(cluster, shapes[rows])
        fitted[:, 0] = fitted[:, 0].clip(*cluster.places[[0, -1]])
        shapes[rows[kept]], needed[rows[kept]] = fitted, True
    kept = np.flatnonzero(needed)[np.argsort(shapes[needed, 0])]
    return replace(guess, shapes=shapes[kept], signs=guess.signs[kept], strays=guess.strays[kept])


def _telling(guess: TraceMethod, runs: Signals, rows: Vector, places: Vector) -> Cluster:
    """The runs in which each peak is tallest, and most alone; and the mean, for faint peaks."""
    whole, tops = (
        runs.cluster(places, guess.signs[rows]),
        _points(guess.shapes[rows, 0], guess.grid),
    )
    if len(whole.net) == 1:
        return whole
    heights = runs.net[:, tops] * whole.signs
    rivals = np.abs(heights).max(axis=1, keepdims=True) + runs.noise[:, tops].mean()
    chosen = np.unique([heights.argmax(axis=0), (heights / np.sqrt(rivals)).argmax(axis=0)])
    mean = whole.net.mean(axis=0, keepdims=True)
    noise = runs.noise[:, places].mean(axis=0) / np.sqrt(len(heights))
    weights = weights_of(mean, noise, ~runs.saturated[:, places].any(axis=0))
    return whole._replace(
        net=np.r_[whole.net[chosen], mean], weights=np.r_[whole.weights[chosen], weights]
    )


def _points(places: Vector, grid: Grid) -> Vector:
    return places.round().astype(int).clip(0, len(grid.edges) - 2)


def _alignment_notes(measured: list[Measurement], grid: Grid) -> list[Decision]:
    if not (shifts := [one.shift for one in measured if one.shift]):
        return []
    most = f"{max(shifts):.2g} {grid.unit}".strip()
    return [Decision(f"{len(shifts)} of {len(measured)} runs are aligned, by at most {most}.")]
