"""Retention indices, from a run of a homologous series or a table of its times."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.interpolate import make_interp_spline

from inoculum.core.arrays import Vector
from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, Finding, Note, about, listed
from inoculum.core.options import RecordOptions
from inoculum.io.content import suffix_of
from inoculum.io.records.reader import SHEETS
from inoculum.io.text import parse_numbers
from inoculum.quantification.compounds import read_places, times_in
from inoculum.quantification.method import Measured
from inoculum.quantification.peak_table import PeakTable
from inoculum.quantification.request import PeaksRequest
from inoculum.quantification.runs import Runs

KETONES = "C4-C9"  # the usual mix for ion mobility, which does not see alkanes
FEWEST_RUNGS, MOST_CARBONS = 3, 120
LEAST_SIZE = 0.03  # of a usual rung, for a peak to be considered
# A series earns `RUNG` for each peak, less the squared surprise of its gap and of its size.
RUNG, MISSING, GAP_SPREAD, SIZE_SPREAD = 5.0, 3.0, 0.2, 1.2
_KEPT_SERIES, _PASSED_PEAKS, _MOST_PEAKS = 300, 6, 150
_OF_READING = ("channel", "rip", "encoding", "decimal", "dates")
_RUNG_COLUMN = (
    *("rung", "carbon", "carbons", "carbonnumber", "cnumber", "c", "n", "alkane"),
    *("ri", "retentionindex", "index", "compound", "name"),
)


def indexed(
    table: PeakTable, request: PeaksRequest, find: Callable[[Runs, RecordOptions], Measured]
) -> PeakTable:
    """With each peak's `retention_index`. `find` finds the peaks of the ladder's run."""
    path = Path(request.ladder or "")
    rungs, notes = _listed_rungs(path, request, table), list[Note]()
    if rungs is None:
        # The study's sheet is not the ladder's, and its crop may cut off the first rung.
        options = RecordOptions(**{name: getattr(request, name) for name in _OF_READING})
        runs = Runs.of(path, options)
        rungs, notes = _rungs_of_run(
            PeakTable.of(runs, find(runs, options)), path, request.rungs, table
        )
    if len(rungs) < FEWEST_RUNGS or not (np.diff(rungs.sort_index()) > 0).all():
        raise InputError(
            f"{path} has fewer than {FEWEST_RUNGS} rungs, or their times do not rise in order.\n"
            "Give `--ladder` a run of the series, or a table of `carbon` and `retention_time`."
        )
    indices, how = _indices(table.peaks["retention_time"].to_numpy(), rungs.sort_index())
    peaks = table.peaks.drop(columns="retention_index", errors="ignore")
    peaks.insert(peaks.columns.get_loc("retention_time") + 1, "retention_index", indices.round(1))
    return replace(table, peaks=peaks).noting(how, *(about(path.name, note) for note in notes))


def _indices(times: Vector, rungs: pd.Series) -> tuple[Vector, Decision]:
    """Between the two neighbouring rungs, on the scale of time that makes the ladder straighter."""
    known, places = rungs.index.to_numpy(float), rungs.to_numpy()
    rungs_text = listed((f"{index:g} at {time:.4g}" for index, time in rungs.items()), 40)
    with np.errstate(invalid="ignore", divide="ignore"):
        straight, curved = np.corrcoef([known, places, np.log(places)])[0, 1:]
        if curved > straight:
            times, places = np.log(times), np.log(places)
    indices = make_interp_spline(places, known, k=1)(times)
    within = (indices >= 2 * known[0] - known[1]) & (indices <= 2 * known[-1] - known[-2])
    scale = "its logarithm (Kovats)" if curved > straight else "it (van den Dool and Kratz)"
    what = f"Retention indices follow time by interpolating {scale}, to one rung past each end."
    return np.where(within, indices, np.nan), Decision(what, f"The rungs are {rungs_text}.")


def _listed_rungs(path: Path, request: PeaksRequest, table: PeakTable) -> pd.Series | None:
    """The time of each index, if the file is a table of them."""
    with suppress(InputError):  # then it is a run, and reading it says what is wrong
        if suffix_of(path) in SHEETS:
            texts, places = read_places(path, request, {"rung": _RUNG_COLUMN})
            digits = texts["rung"].str.extract(r"(\d+(?:[.,]\d+)?)").fillna("")
            rungs = places["retention_index"].fillna(parse_numbers(digits, path, request)[0])
            times = pd.Series(times_in(table.axes[0], places), _as_indices(rungs.to_numpy()))
            return times[times.index.notna()].dropna() if len(times) <= MOST_CARBONS else None
    return None


def _as_indices(numbers: Vector) -> Vector:
    return np.where(numbers <= MOST_CARBONS, 100 * numbers, numbers)


def _parse_rungs(text: str) -> Vector:
    numbers: list[float] = []
    for part in re.split(r"[,;\s]+", re.sub(r"\s*(-|\u2013|\bto\b|:)\s*", "-", text.strip())):
        if span := re.fullmatch(r"c?(\d\d?)-c?(\d{1,3})", part, re.IGNORECASE):
            numbers += range(int(span[1]), int(span[2]) + 1)
        else:
            one = re.fullmatch(r"c?(\d+(\.\d+)?)", part, re.IGNORECASE)
            numbers.append(float(one[1]) if one else np.nan)
    indices = _as_indices(np.array(numbers, float))
    if len(indices) < FEWEST_RUNGS or not (np.diff(indices) > 0).all():
        raise InputError(
            f"`--rungs` is '{text}'. Give {FEWEST_RUNGS} or more rising carbon numbers, as C7-C30 "
            "or C8,C10,C12; or the rungs' indices, as 589,688,784."
        )
    return indices


def _rungs_of_run(
    ladder: PeakTable, path: Path, given: str | None, table: PeakTable
) -> tuple[pd.Series, list[Note]]:
    if ladder.axes[0].unit != table.axes[0].unit:
        raise InputError(
            f"{path} is timed in {ladder.axes[0].unit or 'no unit'}, and the runs in "
            f"{table.axes[0].unit or 'none'}.\nExport the ladder as the runs were exported."
        )
    times, sizes = _eluting(ladder)
    notes: list[Note] = []
    if not given:
        in_name = re.search(r"c\d\d?[-_ ]*(to)?[-_ ]*c\d\d?(?!\d)", path.name, re.IGNORECASE)
        if not in_name and "drift_time" not in table.peaks:
            raise InputError(
                f"{path} does not say which alkanes it holds. Its large peaks are at "
                f"{listed((f'{time:.4g}' for time in times), 12)}.\n"
                "Give their carbon numbers, as `--rungs C7-C30`."
            )
        given = "C{}-C{}".format(*re.findall(r"\d+", in_name[0])) if in_name else KETONES
        why = "Its name says so." if in_name else "Those are the usual ketones for ion mobility."
        change = "`--rungs` gives others, or the rungs' indices on this column."
        notes.append(Decision(f"The rungs are taken as {given}, at 100 a carbon.", why, change))
    wanted = _parse_rungs(given)
    series = _best_series(times, sizes, wanted)
    rungs = pd.Series(times[list(series.peaks)], wanted[list(series.rungs)])
    if missing := [f"{index:g}" for index in wanted if index not in rungs.index]:
        consequence = "Indices there are less sure."
        if wanted[-1] not in rungs.index:
            consequence = f"If the first rung seen is not {wanted[0]:g}, every index is wrong."
        message = f"No peak was found for the rungs {listed(missing)}."
        remedy = "Give `--rungs` only those that the run shows."
        notes.append(Finding("missing-rung", message, consequence, remedy))
    extra = np.delete(times, series.peaks)[np.delete(sizes, series.peaks) > 0.3]
    if extra.size:
        message = f"Large peaks that are no rungs lie at {listed(f'{x:.4g}' for x in extra)}."
        remedy = "If they are rungs, add them to `--rungs`."
        notes.append(Finding("extra-rung", message, "They were passed over.", remedy))
    return rungs, notes


def _eluting(ladder: PeakTable) -> tuple[Vector, Vector]:
    """The time of each large compound, with all its ions, and its size relative to a usual one."""
    peaks = ladder.peaks.assign(area=np.nan_to_num(ladder.areas).mean(axis=0))
    apart = peaks["retention_time"].diff() > peaks["width"] / 2
    compounds = peaks.groupby(apart.cumsum())["area"]
    times, sizes = peaks["retention_time"][compounds.idxmax()], compounds.sum()
    sizes = sizes.to_numpy() / sizes.nlargest(2 * FEWEST_RUNGS - 1).median()
    large = (sizes > LEAST_SIZE) & (sizes >= np.sort(sizes)[-_MOST_PEAKS:][0])
    return times.to_numpy()[large], sizes[large]


@dataclass(frozen=True, order=True)
class _Series:
    """Which `peaks` are which `rungs`. `paces` are the logarithms of the time for each index."""

    score: float
    peaks: tuple[int, ...]
    rungs: tuple[int, ...]
    paces: tuple[float, ...] = ()


def _best_series(times: Vector, sizes: Vector, wanted: Vector) -> _Series:
    """Homologues are alike in size, and each gap between them is foretold by those before it."""

    def extended(series: _Series, peak: int, rung: int) -> _Series:
        last, steps = series.peaks[-1], rung - series.rungs[-1]
        pace = np.log((times[peak] - times[last]) / (wanted[rung] - wanted[series.rungs[-1]]))
        paces, surprise = series.paces, 0.0
        if len(paces) == 1:  # level under an oven's ramp, and doubling without one
            surprise = max(abs(pace - paces[0] - 0.25 * steps) - 0.45 * steps, 0) / GAP_SPREAD
        elif paces:
            trend = (paces[-1] - paces[-2]) / (series.rungs[-1] - series.rungs[-3])
            trend *= rung - series.rungs[-2]
            surprise = max(abs(pace - paces[-1] - trend / 2) - abs(trend) / 2, 0) / GAP_SPREAD
        unlike = np.log(sizes[peak] / sizes[last]) / SIZE_SPREAD
        gain = worth[peak] - surprise**2 - unlike**2 - MISSING * (steps - 1)
        return _Series(
            series.score + gain, (*series.peaks, peak), (*series.rungs, rung), (*paces, pace)
        )

    worth = RUNG + np.minimum(np.log(sizes), 0)
    growing = [_Series(worth[peak], (peak,), (0,)) for peak in range(len(times))]
    best = max(growing)
    while growing:
        longer = (
            extended(series, series.peaks[-1] + ahead, series.rungs[-1] + steps)
            for series, ahead, steps in product(growing, range(1, _PASSED_PEAKS + 1), (1, 2))
            if series.peaks[-1] + ahead < len(times) and series.rungs[-1] + steps < len(wanted)
        )
        growing = sorted(longer)[-_KEPT_SERIES:]
        best = max([best, *growing])
    return best
