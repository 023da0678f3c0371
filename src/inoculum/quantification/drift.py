"""How far each peak varies in the QC runs, and a correction of its drift along the run order."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.ndimage import median_filter
from scipy.stats import false_discovery_control

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.folds import interleaved_splits
from inoculum.core.notes import Decision, Finding, Note, listed
from inoculum.data.records import RunOrder
from inoculum.quantification.contrasts import centred
from inoculum.quantification.peak_table import PeakTable

UNSTABLE = 30  # percent
FEWEST_RUNS, FOLDS = 4, 10
CHANCE, STEADY_PEAKS = 0.025, 2000
_SIZES = np.geomspace(0.3, 1e4, 10)  # of the drift's variance, in that of the noise


@dataclass(frozen=True)
class QualityControl:
    """What the QC runs show.

    Args:
        peaks: For each, `qc_rsd` in percent. If any is corrected, also `drift_corrected` and
            `qc_rsd_uncorrected`; its `qc_rsd` is then that of QC runs that were held out.
        factors: As (runs, peaks): what each area is divided by, and 1 if it is not corrected.
        relative: As (runs, peaks), before correction: each response over the QC runs' mean.
        order: Of the runs, if it is known.
        notes: What was decided and found.
    """

    peaks: pd.DataFrame
    factors: Matrix
    relative: Matrix
    order: RunOrder | None
    notes: tuple[Note, ...]

    @property
    def corrected(self) -> Vector:
        return (self.factors != 1).any(axis=0)

    def applied_to(self, table: PeakTable) -> PeakTable:
        areas, errors = table.areas / self.factors, table.errors / self.factors
        return replace(table, areas=areas, errors=errors).noting(*self.notes)


def check_quality(
    table: PeakTable, scales: Matrix, internal: Vector, *, correct: bool
) -> QualityControl | None:
    """None without two QC runs.

    Drift is what is left in the areas times their `scales`. The peaks that are `internal`
    standards are in those scales, and so must stay as they are.
    """
    runs, order = np.flatnonzero(table.has_role("qc")), table.run_order()
    if len(runs) < 2:
        return None
    runs = runs[np.argsort(order.ranks[runs], kind="stable")] if order else runs
    responses = table.areas * scales
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = np.where(table.detected, np.log(responses), np.nan)
    levels = table.samples["file"].str.lower().str.extract("(high|mid|low)")[0].fillna("")
    levels = pd.factorize(levels)[0]
    odd = _odd_runs(centred(logs[runs], levels[runs]))
    notes = list(_odd_notes(table.samples["file"][runs[odd]]))
    runs = runs[~odd]

    means = pd.DataFrame(responses[runs]).groupby(levels[runs]).mean().where(lambda x: x > 0)
    relative = responses / means.reindex(levels).fillna(means.mean()).to_numpy()
    seen = np.isfinite(logs[runs]).mean(axis=0) > 0.5
    rsd = (100 * pd.DataFrame(relative[runs]).std()).where(seen)
    peaks, factors = pd.DataFrame({"qc_rsd": rsd}), np.ones(responses.shape)
    whole = np.flatnonzero(np.isfinite(logs[runs]).all(axis=0) & (rsd > 1e-6) & ~internal)
    if order is None:
        change = "Number the runs in a column `run order` of the sheet."
        notes.append(Decision(_NONE, "The order of the runs is not known.", change))
    elif len(runs) < FEWEST_RUNS or not np.ptp(order.ranks[runs]) or not len(whole):
        why = f"That takes {FEWEST_RUNS} QC runs with clear peaks, spread along the sequence."
        notes.append(Decision(_NONE, why))
    else:
        places = (order.ranks - order.ranks[runs[0]]) / np.ptp(order.ranks[runs])
        y = centred(logs[runs][:, whole], levels[runs])
        helped, left = _helped(places[runs], y)
        after = rsd[whole[helped]] * left[helped]
        notes.append(_drift_note(rsd[after.index], after, len(rsd), order.source, correct))
        if correct and helped.any():
            curves = _drift(places[runs], y[:, helped], places)
            # To the level at which the standards were run, so that a calibration keeps its slope.
            standards = table.has_role("standard")
            curves -= curves[standards if standards.any() else runs].mean(axis=0)
            factors[:, after.index] = np.exp(curves)
            peaks = peaks.assign(
                qc_rsd_uncorrected=rsd, drift_corrected=rsd.index.isin(after.index)
            )
            peaks.loc[after.index, "qc_rsd"] = after
    notes += _unstable_notes(table.peaks["peak"], peaks["qc_rsd"])
    return QualityControl(peaks, factors, relative, order, tuple(notes))


def _odd_runs(logs: Matrix) -> Vector:
    """Those in which most peaks are far from the QC runs on either side, as a bad injection is."""
    level = pd.DataFrame(logs).median(axis=1).fillna(0).to_numpy()
    apart = np.abs(level - median_filter(level, 3, mode="mirror"))
    limit = max(6 * np.median(np.abs(np.diff(level))), np.log(1.3))
    return (apart > limit) & (len(level) > FEWEST_RUNS)


def _helped(places: Vector, y: Matrix) -> tuple[Vector, Vector]:
    """Whether to correct each peak, and the share of its deviation left in held-out QC runs.

    With few QC runs a curve often helps by luck, so some peak must gain more than steady ones do.
    """
    steady = np.random.default_rng(0).standard_normal((len(y), STEADY_PEAKS))
    every = np.c_[y, steady]
    with_curve, without = np.zeros((2, every.shape[1]))
    for seen, held in interleaved_splits(np.arange(len(y)), min(FOLDS, len(y))):
        curves = _drift(places[seen], every[seen], places[held])
        with_curve += np.square(every[held] - curves).sum(axis=0)
        without += np.square(every[held] - every[seen].mean(axis=0)).sum(axis=0)
    left, lucky = np.split(np.sqrt(with_curve / without), [y.shape[1]])
    p = (1 + np.searchsorted(np.sort(lucky), left)) / (1 + STEADY_PEAKS)
    return (left < 0.95) & (false_discovery_control(p).min() < CHANCE), left


def _drift(places: Vector, y: Matrix, wanted: Vector) -> Matrix:
    """Each column's course at `wanted`, by the Gaussian process that makes it likeliest.

    A trend is followed for one more step beyond the outer QC runs, and is level from there.
    """
    step, mean = np.ptp(places) / (len(places) - 1), y.mean(axis=0)
    wanted = np.clip(wanted, places.min() - step, places.max() + step)
    apart = np.linalg.svd(np.ones((1, len(y))))[2][1:].T  # all directions but the mean's
    best, curves = np.full(y.shape[1], np.inf), np.zeros((len(wanted), y.shape[1]))
    for own, across in zip(_kernels(places, places), _kernels(wanted, places), strict=True):
        spectrum, vectors = np.linalg.eigh(apart.T @ own @ apart)
        basis, spectrum = apart @ vectors, spectrum.clip(0)
        sizes, parts = _SIZES / (spectrum.mean() + 1e-12), basis.T @ y
        variances = 1 + sizes[:, None] * spectrum
        misfits = len(parts) * np.log((1 / variances) @ parts**2 + 1e-300)
        misfits += np.log(variances).sum(axis=1)[:, None]
        # The first kernel is the plainest, and another must be clearly likelier.
        better = misfits.min(axis=0) < best - 2
        chosen, best = misfits.argmin(axis=0)[better], np.where(better, misfits.min(axis=0), best)
        weights = parts[:, better] * sizes[chosen] / variances[chosen].T
        curves[:, better] = (across - own.mean(axis=0)) @ basis @ weights
    return mean + curves


def _kernels(a: Vector, b: Vector) -> Iterator[Matrix]:
    """A line, a smooth curve, and a random walk, which can follow a step between two days."""
    gaps = np.abs(a[:, None] - b)
    yield np.outer(a, b)
    yield (1 + 2 * gaps) * np.exp(-2 * gaps)
    yield -gaps


_NONE = "No drift is corrected."


def _drift_note(
    before: pd.Series, after: pd.Series, count: int, source: str, correct: bool
) -> Note:
    if before.empty:
        return Decision(_NONE, "A correction did not help on QC runs that it had not seen.")
    change = f"from {before.median():.2g}% to {after.median():.2g}%"
    if correct:
        return Decision(
            f"{len(before)} of {count} peaks are corrected for drift along '{source}'.",
            f"On QC runs that the correction had not seen, their median deviation fell {change}.",
            "areas_uncorrected.csv has the areas as measured.",
        )
    return Finding(
        "qc-drift",
        f"{len(before)} of {count} peaks drift along '{source}' in the QC runs.",
        "They are not corrected, since with `--like` each run is measured on its own.",
        f"Run standards with them and leave out `--like`: their deviation would fall {change}.",
    )


def _odd_notes(files: pd.Series) -> Iterator[Note]:
    if len(files):
        yield Finding(
            "outlying-qc",
            f"Most peaks of {listed(files)} are far from those of the neighbouring QC runs.",
            "Deviations and drift are judged without them.",
            "Check those injections, and the samples around them.",
        )


def _unstable_notes(names: pd.Series, rsd: pd.Series) -> Iterator[Note]:
    if len(unstable := rsd[rsd > UNSTABLE].sort_values(ascending=False)):
        yield Finding(
            "unstable-qc",
            f"Peaks that deviate by over {UNSTABLE}% between QC runs: "
            f"{listed(names[unstable.index], 5)}.",
            "Smaller differences in them cannot be trusted.",
            "Leave them out, by `qc_rsd` in peaks.csv.",
        )
