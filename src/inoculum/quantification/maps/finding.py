"""Finding the peaks of a study of maps, in passes over its runs."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path
from statistics import median_high, median_low
from tempfile import TemporaryDirectory
from typing import TypeVar

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.errors import FailedRunError, InputError
from inoculum.core.notes import Decision, Note
from inoculum.core.options import RecordOptions
from inoculum.core.parallel import parallel_map
from inoculum.data.records import Record
from inoculum.io.records.ions import spectra_of
from inoculum.preprocessing.plan import AxisGrid
from inoculum.preprocessing.registration import REFERENCE_RECORDS, Registration
from inoculum.preprocessing.resampling import step
from inoculum.quantification.maps.detection import (
    find_shapes,
    find_tops,
    first_shapes,
    is_apart,
    nearby,
    widths_at,
)
from inoculum.quantification.maps.grid import (
    BLUR,
    WIDTH,
    Grid,
    noise_of,
    smoothed,
)
from inoculum.quantification.maps.masses import MassGrid
from inoculum.quantification.maps.method import GUIDE_COLUMNS, MapMethod, Placed
from inoculum.quantification.maps.mobility import MobilityGrid
from inoculum.quantification.maps.shapes import Shapes, span
from inoculum.quantification.method import Measured
from inoculum.quantification.runs import Runs

Done = TypeVar("Done")

SURVEYED_RUNS, SURVEYED_PEAKS, SURVEYED_WIDTH = 3, 40, 3.0  # the last in rows
ROWS_PER_WIDTH, MOST_ROWS = 5, 4000
RARE_HEIGHT, RARE_SHARE = 1.3, 0.5  # against the mean's threshold; of the height that is prominent
OUTLINE = 0.05  # of a peak's height, at its `start`, `end`, `low` and `high`
_DRAWN_POINTS = 400_000, 60_000_000  # of one run, and of the study
_AT_ONCE = 4


def find_in_maps(runs: Runs, options: RecordOptions) -> Measured:
    """Each run is read onto the grid once, and waits on disk between the passes."""
    grid: Grid
    if spectra_of(runs.first):
        grid, notes = MassGrid.of(runs, options)
    else:
        grid, notes = MobilityGrid.like(runs.first, "The first run", options), []
    method = _at_resolution(grid, runs)
    with TemporaryDirectory() as folder:
        spool = _Spool(Path(folder))
        outcomes = runs.each(lambda *run: spool.put(method.placed(*run)), "Reading")
        keys = [key for key in outcomes if isinstance(key, int)]
        if not keys:
            raise next(error for error in outcomes if isinstance(error, FailedRunError))
        registration = Registration()
        registration.GUIDE_COLUMNS = GUIDE_COLUMNS
        some = keys[:: -(-len(keys) // REFERENCE_RECORDS)]
        registration.fit(np.array([spool.held[key].guide for key in some]))
        method = replace(method, registration=registration)
        method = replace(method, shapes=_common_shapes(method, spool, keys))
        if len(keys) > 1:
            method = replace(method, shapes=_with_rare_shapes(method, spool, keys))
        if not len(method.shapes):
            raise InputError(
                "No peak stands above the noise in any run.\n"
                "Look at one with `inoculum inspect FILE --plot FILE.png`, and check any `--crop`."
            )
        method = _in_order(method, len(keys))
        measured = dict(zip(keys, spool.each(method.measured, keys, "Measuring"), strict=True))
    method = replace(method, peaks=_table(method, np.array([x.areas for x in measured.values()])))
    every = [measured[key] if isinstance(key, int) else key for key in outcomes]
    return Measured(method, every, [*notes, _resolution_note(method)])


class _Spool:
    """Runs with their large arrays in a folder."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.keys = folder, count()
        self.held: dict[int, Placed] = {}

    def put(self, one: Placed, key: int | None = None) -> int:
        key = next(self.keys) if key is None else key
        np.save(self.folder / f"{key}.npy", one.run.values)
        np.save(self.folder / f"{key}-saturated.npy", one.run.saturated)
        nothing = np.empty(0)
        self.held[key] = replace(one, run=replace(one.run, values=nothing, saturated=nothing))
        return key

    def get(self, key: int) -> Placed:
        values, saturated = (np.load(self.folder / f"{key}{x}.npy") for x in ("", "-saturated"))
        one = self.held[key]
        return replace(one, run=replace(one.run, values=values, saturated=saturated))

    def each(self, work: Callable[[Placed], Done], keys: list[int], what: str) -> Iterator[Done]:
        return parallel_map(lambda key: work(self.get(key)), keys, what, "threads", _AT_ONCE)


def _at_resolution(grid: Grid, runs: Runs) -> MapMethod:
    """A few runs show how long runs are, and how many rows their narrow peaks need."""

    def spaced(first: float, last: float, size: float) -> AxisGrid:
        size = own * max(1, round(size / own), np.ceil((last - first) / MOST_ROWS / own))
        rows = max(2, int((last - first) / size + 1e-6) + 1)
        return AxisGrid(time.unit, float(first), float(first + size * (rows - 1)), rows)

    def surveyed(record: Record, name: str) -> tuple[Vector, Vector]:
        run = fine.place(record, name)
        widths = np.array([SURVEYED_WIDTH, grid.column_width])
        smooth = smoothed(run.values, widths)
        noise = noise_of(smooth[run.covers], widths, run.least_noise)
        tops = find_tops(run.values, smooth, noise, widths, 0.6)[0]
        tops = tops[fine.searched[*tops.T]]
        tops = tops[np.argsort(-smooth[*tops.T])[:SURVEYED_PEAKS]]
        return widths_at(smooth, tops)[:, 0], np.sort(record.axes[0].values)[[0, -1]]

    time = grid.axes[0]
    own, ends = step(time.values), time.values[[0, -1]]
    fine = grid.timed(spaced(ends[0], ends[1], 2 * np.ptp(ends) / MOST_ROWS))
    some = replace(runs, sources=runs.sources[:: -(-len(runs.sources) // SURVEYED_RUNS)])
    seen = [x for x in some.each(surveyed, "Surveying") if not isinstance(x, FailedRunError)]
    widths = np.concatenate([np.empty(0), *(widths for widths, _ in seen)])
    rows = np.quantile(widths, 0.1) if widths.size else ROWS_PER_WIDTH
    unsmoothed = np.sqrt(max(rows**2 - (WIDTH * BLUR * SURVEYED_WIDTH) ** 2, rows**2 / 4))
    width = unsmoothed * step(fine.axes[0].values)
    # Unless a crop set them, the first run's ends give way to those of the usual run.
    whole = np.abs(ends - np.sort(runs.first.axes[0].values)[[0, -1]]) < own
    starts, stops = np.transpose([extent for _, extent in seen] or [ends])
    first, last = np.where(whole, [median_low(starts), median_high(stops)], ends)
    grid = grid.timed(spaced(first, last, width / ROWS_PER_WIDTH))
    return MapMethod(grid, float(width / step(grid.axes[0].values)))


def _common_shapes(method: MapMethod, spool: _Spool, keys: list[int]) -> Shapes:
    """Align the runs, and find the peaks of their mean."""

    def align(key: int) -> Placed:
        spool.put(one := method.aligned(spool.get(key)), key)
        return one

    totals, counts = np.zeros((2, *method.searched.shape)), np.zeros(len(method.searched))
    noises = []
    for one in parallel_map(align, keys, "Aligning", "threads", _AT_ONCE):
        totals[0] += one.run.values
        totals[1] += one.run.values / one.run.charge[:, None]
        counts[one.run.covers] += 1
        noises.append(one.noise)
    mean, undimmed = (totals / counts.clip(1)[:, None]).astype(np.float32)
    own = noise_of(smoothed(mean, method.widths), method.widths, 0)
    # Averaging brings out ripples of the background, which no single run could measure.
    noise = np.maximum(own, np.median(noises, axis=0) / min(len(keys), 16) ** 0.5)
    return find_shapes(mean, undimmed, noise, method.widths, method.searched)


def _with_rare_shapes(method: MapMethod, spool: _Spool, keys: list[int]) -> Shapes:
    """Add the peaks that are clear in some run, though lost in the mean."""
    shapes, widths = method.shapes, method.widths

    def unexplained(one: Placed) -> Matrix:
        smooth = smoothed(one.run.values, widths)
        tops = find_tops(one.run.values, smooth, RARE_HEIGHT * one.noise, widths, RARE_SHARE)[0]
        fitted = shapes.drawn(shapes.heights(one.run.values))
        tops = tops[method.searched[*tops.T] & (fitted[*tops.T] < smooth[*tops.T] / 2)]
        return np.c_[tops, smooth[*tops.T]]

    found = np.concatenate(list(spool.each(unexplained, keys, "Finding peaks")))
    places = found[np.argsort(-found[:, 2], kind="stable"), :2]
    if len(shapes):
        usual = nearby(shapes.tops, shapes.parameters, places)
        usual[..., 0] = places
    else:
        usual = first_shapes(places, np.tile(widths, (len(places), 1)))
    # So near a known peak, it is that peak in a run that is not quite aligned.
    every = Shapes(np.r_[shapes.parameters, usual], shapes.size)
    tops, reaches = every.tops, every.widths * [1.5, 0.8]
    kept = np.arange(len(every)) < len(shapes)
    for at in range(len(shapes), len(every)):
        kept[at] = is_apart(tops[[at]], tops[kept], reaches[kept])[0]
    return Shapes(every.parameters[kept], shapes.size)


def _in_order(method: MapMethod, runs: int) -> MapMethod:
    """With the peaks in order of retention, and signals that leave room for all the runs."""
    shapes = method.shapes
    order = np.lexsort(shapes.tops.T[::-1])
    method = replace(method, shapes=Shapes(shapes.parameters[order], shapes.size))
    most = min(_DRAWN_POINTS[0], _DRAWN_POINTS[1] // runs)
    pooling = min(-(-shapes.size[0] * len(method.drawn_columns) // most), shapes.size[0] // 100)
    return replace(method, pooling=max(1, pooling))


def _table(method: MapMethod, volumes: Matrix) -> pd.DataFrame:
    times, shapes = method.grid.axes[0].values, method.shapes
    outlines = span(shapes.parameters, OUTLINE).clip(0, np.array(shapes.size)[:, None] - 1)
    places = times[0] + step(times) * np.c_[shapes.tops[:, 0], outlines[:, 0]]
    digits = max(0, int(np.ceil(-np.log10(step(times)))))
    peaks = pd.DataFrame(
        {
            "peak": [f"rt {time:.{digits}f}" for time in places[:, 0]],
            "retention_time": places[:, 0],
            "width": step(times) * shapes.widths[:, 0],
            "start": places[:, 1],
            "end": places[:, 2],
        }
    ).round(digits + 2)
    return method.grid.described(peaks, np.c_[shapes.tops[:, 1], outlines[:, 1]], volumes)


def _resolution_note(method: MapMethod) -> Note:
    time, second = method.grid.axes
    what = (
        f"Peaks are sought from {time.values[0]:.4g} to {time.values[-1]:.4g} {time.unit}, at "
        f"{second.name} {second.values[0]:.4g} to {second.values[-1]:.4g}, "
        f"in steps of {step(time.values):.2g} {time.unit}."
    )
    why = f"Narrow peaks are {method.width * step(time.values):.2g} {time.unit} wide."
    return Decision(what, why, "`--crop` and `--mask` leave out parts.")
