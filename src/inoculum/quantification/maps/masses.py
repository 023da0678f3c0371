"""Mass spectra over time: a trace for each of the study's ions, and the ions of one compound."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.errors import FailedRunError, InputError
from inoculum.core.notes import Decision, Note
from inoculum.core.options import RecordOptions
from inoculum.data.mass_spectra import MASS_DEFECT, MZ, MassSpectra
from inoculum.data.records import Axis, Record
from inoculum.io.records.ions import spectra_of
from inoculum.preprocessing.maxima import find_maxima
from inoculum.preprocessing.plan import AxisGrid, plan_reduction
from inoculum.preprocessing.ranges import inside, overlap, parse_ranges
from inoculum.preprocessing.reduction import TRACE_KNOTS, NoSpectraError
from inoculum.preprocessing.resampling import resampling, step
from inoculum.preprocessing.soundness import saturated_share
from inoculum.quantification.maps.grid import RunMap, agreement, covered, distinct, levelled
from inoculum.quantification.runs import Runs

LEAST_TOLERANCE = 5e-6  # of exact masses; their calibration moves this much from run to run
BINS_PER_TOLERANCE, MOST_IONS = 2, 4000
SAME_TOP, SAME_AMOUNTS = 0.2, 0.8  # for the ions of one compound; the first in widths
_ROWS_PER_KNOT = 100


@dataclass(frozen=True)
class MassGrid:
    """Each column is an ion at `masses`, and sums the centroids from `lows` to `highs`."""

    time: AxisGrid
    masks: tuple[tuple[float, float], ...]
    masses: Vector
    lows: Vector
    highs: Vector
    column_width = 0.0

    @classmethod
    def of(cls, runs: Runs, options: RecordOptions) -> tuple[Self, list[Note]]:
        """From all the runs, since few may hold an ion. NoSpectraError if one holds no spectra."""
        first = runs.first
        scatter = _spectra(first, "The first run").scatter
        tolerance = None if scatter is None else max(LEAST_TOLERANCE, 1.5 * scatter)
        seen = runs.each(partial(_ions_seen, tolerance), "Finding ions")
        for error in seen:
            if isinstance(error, NoSpectraError):
                raise error
        places, sums, moments = np.hstack([x for x in seen if not isinstance(x, FailedRunError)])
        if not places.size:
            raise InputError("No ion lasts for three scans.\nGive `--channel TIC`.")
        offset = int(places.min())
        sums, moments = (np.bincount(places.astype(int) - offset, x) for x in (sums, moments))
        masses, lows, highs, sizes = _windows(sums, moments, offset, tolerance).T

        names = [first.axes[0].name, MZ]
        crops, masks = (parse_ranges(x, "", names)[1] for x in (options.crop, options.mask))
        kept = inside(masses, [overlap([*crops, (0, np.inf)])]) & ~inside(masses, masks)
        how = "nominal mass" if tolerance is None else f"exact mass, to {2e6 * tolerance:.0f} ppm"
        change = "`--channel TIC` gives the peaks of the total ions."
        notes: list[Note] = [Decision(f"Each ion is traced by its {how}.", change=change)]
        if kept.sum() > MOST_IONS:
            what = f"Of {kept.sum():,} ions, the {MOST_IONS:,} largest are traced."
            notes.append(Decision(what, change="`--crop mz=LOW:HIGH` reaches smaller ones."))
            kept &= sizes >= np.sort(sizes[kept])[-MOST_IONS]
        time = plan_reduction(first, "The first run", replace(options, level=0)).axes[0]
        return cls(time.fine, time.masks, masses[kept], lows[kept], highs[kept]), notes

    @property
    def axes(self) -> tuple[Axis, Axis]:
        return Axis("retention_time", self.time.unit, self.time.values), Axis(MZ, "", self.masses)

    @property
    def knots(self) -> int:
        return min(TRACE_KNOTS, self.time.count // _ROWS_PER_KNOT)

    @property
    def searched(self) -> Matrix:
        return np.outer(~inside(self.time.values, self.masks), np.ones(len(self.masses), bool))

    def timed(self, time: AxisGrid) -> Self:
        return replace(self, time=time)

    def place(self, record: Record, name: str) -> RunMap:
        spectra, times, grid = _spectra(record, name), record.axes[0].values, self.time.values
        covers = covered(times, grid)
        if covers.stop - covers.start < min(8, len(grid)):
            raise FailedRunError(f"{name} ends before the other runs' peaks.\nLeave it out.")
        columns = np.searchsorted(self.lows, spectra.masses, "right") - 1
        columns[spectra.masses > self.highs[columns]] = -1
        onto_grid = resampling(times, grid[covers], np.ones(len(times), bool)).astype(np.float32)
        ions = (onto_grid @ spectra.binned(columns, len(self.masses))).toarray()
        values = np.zeros((len(grid), len(self.masses)), np.float32)
        values[covers] = levelled(ions, self.knots)
        saturated = np.zeros(values.shape, bool)
        if saturated_share(spectra.intensities):
            stuck = (spectra.intensities == spectra.intensities.max()) & (columns >= 0)
            rows = np.searchsorted(grid, times[spectra.scans[stuck]]).clip(max=len(grid) - 1)
            saturated[rows, columns[stuck]] = True
        threshold = np.quantile(spectra.intensities[:: len(columns) // 100_000 + 1], 0.02)
        least = float(threshold) * min(1, step(times) / step(grid)) ** 0.5
        charge = np.ones(len(grid), np.float32)
        return RunMap(values, covers, saturated, charge, least, record.conditions, record.notes)

    def described(self, peaks: pd.DataFrame, columns: Matrix, volumes: Matrix) -> pd.DataFrame:
        at = columns[:, 0].round().astype(int)
        digits = 1 if np.median(self.highs - self.lows) > 0.5 else 4
        masses = self.masses[at].round(digits)
        peaks = peaks.assign(mz=masses, low=self.lows[at].round(4), high=self.highs[at].round(4))
        pairs = zip(peaks["peak"], masses, strict=True)
        peaks["peak"] = distinct([f"{time} mz {x:.{digits}f}" for time, x in pairs])
        return peaks.assign(ion_of=np.r_[peaks["peak"], [""]][_main_ions(peaks, volumes)])

    def state(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        arrays = {name: np.array(state[name]) for name in ("masses", "lows", "highs")}
        return cls(AxisGrid(**state["time"]), state["masks"], **arrays)


def _spectra(record: Record, name: str) -> MassSpectra:
    if spectra := spectra_of(record):
        return spectra
    raise NoSpectraError(f"{name} holds no mass spectra.\nExport it with them.")


def _ions_seen(tolerance: float | None, record: Record, name: str) -> Matrix:
    """The run's bins of mass, their intensities, and those times their masses.

    An exact mass counts only if the scans on both sides have it too, which noise does not.
    """
    spectra = _spectra(record, name)
    masses, sizes, bins = spectra.masses.astype(float), spectra.intensities, spectra.nominal
    if tolerance is not None:
        places = np.log(masses) / tolerance
        turn = 2 * np.abs(places).max() + 10
        keys = places + turn * spectra.scans
        ordered, lasts = np.sort(keys), np.ones(len(keys), bool)
        for beside in (keys - turn, keys + turn):
            lasts &= np.searchsorted(ordered, beside - 3) < np.searchsorted(ordered, beside + 3)
        masses, sizes = masses[lasts], sizes[lasts]
        bins = np.floor(places[lasts] * BINS_PER_TOLERANCE)
    found, bin_of = np.unique_inverse(bins)
    return np.array([found, np.bincount(bin_of, sizes), np.bincount(bin_of, sizes * masses)])


def _windows(sums: Vector, moments: Vector, offset: int, tolerance: float | None) -> Matrix:
    """The mass, the two ends and the size of each ion, in order of mass."""
    if tolerance is None:
        at = np.flatnonzero(sums)
        ends = (at[:, None] + offset + [-0.5, 0.5]) * (1 + MASS_DEFECT)
        return np.c_[moments[at] / sums[at], ends, sums[at]]
    density = gaussian_filter1d(
        np.pad(sums, 3 * BINS_PER_TOLERANCE), BINS_PER_TOLERANCE, truncate=3
    )
    # Two masses are two ions if the density falls to half between them.
    logarithms = np.log2(1 + 4 * density / density[density > 0].min())
    basins = find_maxima(logarithms, prominence=1, floor=0).basins
    at = np.flatnonzero(basins >= 0)
    bins = pd.DataFrame({"bin": at + offset - 3 * BINS_PER_TOLERANCE})
    for name, values in (("sum", sums), ("moment", moments)):
        bins[name] = np.pad(values, 3 * BINS_PER_TOLERANCE)[at]
    ions = bins.groupby(basins[at], sort=False)
    ends = np.exp(np.c_[ions["bin"].min(), ions["bin"].max() + 1] * tolerance / BINS_PER_TOLERANCE)
    return np.c_[ions["moment"].sum() / ions["sum"].sum(), ends, ions["sum"].sum()]


def _main_ions(peaks: pd.DataFrame, volumes: Matrix) -> Vector:
    """For each peak, the larger one with which it elutes and varies over the runs, or -1."""
    times, widths = peaks[["retention_time", "width"]].to_numpy().T
    mains, free = np.full(len(peaks), -1), np.ones(len(peaks), bool)
    for at in np.argsort(-np.nan_to_num(volumes).sum(axis=0)):
        if free[at]:
            free[at] = False
            near = np.flatnonzero(free & (np.abs(times - times[at]) < SAME_TOP * widths[at]))
            own = near[agreement(volumes, at, near) > SAME_AMOUNTS]
            mains[own], free[own] = at, False
    return mains
