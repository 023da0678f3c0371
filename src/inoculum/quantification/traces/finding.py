"""Finding the peaks of a study's traces, from all its runs and from none of their labels."""

from dataclasses import replace

import numpy as np

from inoculum.core.arrays import Matrix, Vector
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
from inoculum.quantification.traces.tops import (
    CLEAR,
    CLOSEST,
    Tops,
    find_tops,
    nearest,
    study_peaks,
)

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
    peaks, strays = study_peaks(aligned.tops, find_tops(Gridded._make(np.atleast_2d(*pooled))))
    troughs = find_dips(values, aligned.noise)
    dips, dip_strays = study_peaks(troughs, troughs.where(troughs.runs < 0))
    near = np.abs(peaks.places[:, None] - dips.places) / dips.deviations
    # The rim of a dip is concave too, and so is the top of a step in the baseline.
    real = ~((near < 3) & (peaks.heights[:, None] < dips.heights / 2)).any(axis=1)
    real &= ~_is_step(peaks, values) & _rises(peaks, dips, aligned)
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


def _is_step(peaks: Tops, values: Matrix) -> Vector:
    """Whether the trace stays up on one side, with no other peak there to hold it."""
    offsets = np.linspace(-4, 4, 17)[:, None] * peaks.deviations
    around = values[peaks.runs, nearest(peaks.places + offsets, values)]
    fall = around[6:11].max(axis=0) - np.maximum(around[:8].min(axis=0), around[9:].min(axis=0))
    gaps = np.abs(peaks.places[:, None] - peaks.places)
    reach = 4 * (peaks.deviations[:, None] + peaks.deviations).clip(2 * SIGMA)
    level = np.abs(around[0] - around[-1]) > peaks.heights / 4
    stays = np.minimum(np.ptp(around[:5], axis=0), np.ptp(around[-5:], axis=0)) < peaks.heights / 4
    return (fall < 0.2 * peaks.heights) & level & stays & ((gaps < reach).sum(axis=1) == 1)


def _rises(peaks: Tops, dips: Tops, aligned: Aligned) -> Vector:
    """Whether a top stands above the baseline: in most runs, if drift takes it out of some."""
    values, at = aligned.runs.values, nearest(peaks.places, aligned.runs.values)
    anchors = choose_anchors(aligned.runs, aligned.noise, peaks, dips)
    net = (values - baselines(values, anchors))[:, at]
    places = at + aligned.lags[:, at]
    is_cut = (np.minimum(places, values.shape[1] - places) < 3 * SIGMA).any(axis=0)
    is_usual = np.median(net / aligned.noise[:, at], axis=0) > CLEAR
    return (net.max(axis=0) > RISE * peaks.heights) & (is_usual | ~is_cut)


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
    whole = runs.cluster(places, guess.signs[rows])
    tops = nearest(guess.shapes[rows, 0], runs.net)
    if len(whole.net) == 1:
        return whole
    heights = runs.net[:, tops] * whole.signs
    rivals = np.abs(heights).max(axis=1, keepdims=True) + runs.noise[:, tops].mean()
    chosen = np.unique([heights.argmax(axis=0), (heights / np.sqrt(rivals)).argmax(axis=0)])
    mean = whole.net.mean(axis=0, keepdims=True)
    noise = runs.noise[:, places].mean(axis=0) / np.sqrt(len(heights))
    weights = weights_of(mean, noise, runs.saturated[:, places].sum(axis=0) == 0)
    return whole._replace(
        net=np.r_[whole.net[chosen], mean], weights=np.r_[whole.weights[chosen], weights]
    )


def _alignment_notes(measured: list[Measurement], grid: Grid) -> list[Decision]:
    if not (shifts := [one.shift for one in measured if one.shift]):
        return []
    most = f"{max(shifts):.2g} {grid.unit}".strip()
    return [Decision(f"{len(shifts)} of {len(measured)} runs are aligned, by at most {most}.")]
