"""Names for a study's peaks, from the user's list of compounds."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, Finding, Note, listed
from inoculum.quantification.compounds import times_in
from inoculum.quantification.peak_table import PeakTable

# How far a listed place may lie from its peak, as a share of itself.
TIME_REACH, INDEX_REACH, DRIFT_REACH, MASS_REACH = 0.025, 0.015, 0.015, 2e-5
NEAR = 3  # reaches, within which a miss is a near one
# Standards say which peaks are the listed compounds, so those may lie further off.
STANDARD_REACH = 2
STRETCHES = 1 + np.arange(-12, 13) / 200  # of all listed times, as on an older column
# A match costs twice its squared distance in reaches, and more if its peak is a lesser one.
UNMATCHED, RIVAL, STRETCHED = 12.0, 1.0, 2.0


def named(table: PeakTable, compounds: pd.DataFrame, amounts: pd.DataFrame | None) -> PeakTable:
    """`amounts` has a row for each run and a column for some compounds, known in the standards.

    Each peak gets its `compound`, or "", and in `also_near` the others that it could be.
    """
    peaks = table.peaks
    compounds = _in_units_of(table, compounds)
    evidence, reaches = _evidence(table, compounds["compound"], amounts)

    def costs_at(stretch: float) -> tuple[Matrix, Matrix]:
        distances = _distances(compounds, peaks, stretch)
        return distances, _costs(distances, evidence, reaches)

    stretch, notes = 1.0, list[Note]()
    if compounds["retention_time"].count() >= 3:
        totals = [_assigned(costs_at(each)[1])[1] + STRETCHED * (each != 1) for each in STRETCHES]
        stretch = float(STRETCHES[np.argmin(totals + np.abs(STRETCHES - 1))])
    if stretch != 1:
        what = f"The listed retention times are all changed by {stretch - 1:+.1%}."
        notes.append(Decision(what, "They then fit the peaks better."))
    distances, costs = costs_at(stretch)
    chosen = _assigned(costs)[0]
    names = _names(peaks, compounds["compound"].to_numpy(), chosen)
    others, findings = _doubts(compounds, names["peak"], peaks, distances, costs, chosen)
    peaks = peaks.assign(**names, also_near=others)
    for column in {"dimer_of", "ion_of"} & set(peaks):
        renamed = dict(zip(table.peaks["peak"], peaks["peak"], strict=True))
        peaks[column] = peaks[column].map(renamed).fillna("")
    return replace(table, peaks=peaks).noting(*notes, *findings)


def _in_units_of(table: PeakTable, compounds: pd.DataFrame) -> pd.DataFrame:
    """Only the places that can be compared. An index serves before a time, which travels badly."""
    peaks, times = table.peaks, pd.Series(times_in(table.axes[0], compounds), compounds.index)
    if "retention_index" in peaks:
        times = times.where(compounds["retention_index"].isna())
    elif times.isna().all() and not ("mz" in peaks and compounds["mz"].notna().any()):
        raise InputError(
            "The list of compounds has no retention times.\n"
            "Add a column `retention_time`, or give `--ladder` for its retention indices."
        )
    drift = compounds["drift_time"]
    if "drift_time_ms" in peaks:  # no ion drifts in half the RIP's time
        rip = (peaks["drift_time_ms"] / peaks["drift_time"]).median()
        drift = drift.where(drift < rip / 2, drift / rip)
    return compounds.assign(retention_time=times, drift_time=drift)


def _distances(compounds: pd.DataFrame, peaks: pd.DataFrame, stretch: float) -> Matrix:
    """(compounds, peaks), in reaches, along whichever axis they are furthest apart."""
    distances = np.full((len(compounds), len(peaks)), np.nan)
    shares = TIME_REACH, INDEX_REACH, DRIFT_REACH, MASS_REACH
    columns = "retention_time", "retention_index", "drift_time", "mz"
    for column, share in zip(columns, shares, strict=True):
        if column not in peaks:
            continue
        wanted, found = compounds[[column]].to_numpy(float), peaks[column].to_numpy(float)
        reach = np.maximum(share * np.abs(wanted), 0.6 * _last_digit(wanted))
        if column == "retention_time":
            wanted, reach = wanted * stretch, np.maximum(reach, peaks["width"].to_numpy())
        elif column == "mz":
            reach = np.maximum(reach, (peaks["high"] - peaks["low"]).to_numpy() / 2)
        offsets = np.abs(wanted - np.nan_to_num(found, nan=np.inf)) / reach
        # The next mass is another ion, and no near miss.
        distances = np.fmax(distances, np.where((offsets > 1) & (column == "mz"), np.inf, offsets))
    return np.nan_to_num(distances, nan=np.inf, posinf=np.inf)


def _last_digit(values: Matrix) -> float:
    """The step to which a column was rounded."""
    known = values[np.isfinite(values)]
    return next((10.0**-x for x in range(5) if np.allclose(known, known.round(x), 0, 1e-9)), 0.0)


def _evidence(
    table: PeakTable, names: pd.Series, amounts: pd.DataFrame | None
) -> tuple[Matrix, Vector]:
    """How much each peak's size speaks for each compound, as a logarithm; and the compounds' reach.

    A list names large peaks more often than small ones, and a standard holds what it says it does.
    """
    areas = np.nan_to_num(table.areas).clip(0)
    least = 1e-9 * areas.max() + 1e-300
    evidence = np.tile(0.3 * np.log(areas.mean(axis=0) + least), (len(names), 1))
    reaches = np.ones(len(names))
    for at, name in enumerate(names):
        if amounts is None or name not in amounts or not (amounts[name] > 0).any():
            continue
        known = amounts[name].to_numpy(float)
        shown, known = areas[np.isfinite(known)], known[np.isfinite(known)]
        sizes = known @ shown / known.sum()
        if np.ptp(known):  # only the part that rises with the amount
            centred = known - known.mean()
            sizes = np.minimum(sizes, known.max() * centred @ shown / (centred @ centred))
        evidence[at], reaches[at] = np.log(sizes.clip(0) + least), STANDARD_REACH
    return evidence, reaches


def _costs(distances: Matrix, evidence: Matrix, reaches: Vector) -> Matrix:
    within = distances <= reaches[:, None]
    best = np.max(evidence, axis=1, keepdims=True, where=within, initial=evidence.min())
    costs = 2 * distances**2 + np.minimum(best - evidence, UNMATCHED / 2)
    return np.where(within, np.minimum(costs, UNMATCHED - 1), np.inf)


def _assigned(costs: Matrix) -> tuple[Vector, float]:
    """Each compound's peak or -1, so that none serves twice; and what that costs."""
    used = np.flatnonzero(np.isfinite(costs).any(axis=0))
    padded = np.c_[costs[:, used], np.full((len(costs), len(costs)), UNMATCHED)]
    rows, columns = linear_sum_assignment(padded)
    return np.r_[used, np.full(len(costs), -1)][columns], float(padded[rows, columns].sum())


def _names(peaks: pd.DataFrame, compounds: Vector, chosen: Vector) -> dict[str, pd.Series]:
    compound = pd.Series("", peaks.index, str)
    compound.iloc[chosen[chosen >= 0]] = compounds[chosen >= 0]
    names = compound.where(compound != "", peaks["peak"])
    if "dimer_of" in peaks:
        monomers = peaks["dimer_of"].map(dict(zip(peaks["peak"], compound, strict=True))).fillna("")
        names = names.where((compound != "") | (monomers == ""), monomers + " (dimer)")
    # A compound keeps its name even if another peak happens to have it.
    names = names.mask((compound == "") & names.isin(compounds), names + "'")
    return {"peak": names, "compound": compound}


def _doubts(
    compounds: pd.DataFrame,
    names: pd.Series,
    peaks: pd.DataFrame,
    distances: Matrix,
    costs: Matrix,
    chosen: Vector,
) -> tuple[list[str], list[Note]]:
    """For each peak the compounds that nearly got it, and findings on those and on the missing."""
    others: list[list[str]] = [[] for _ in names]
    cases: dict[str, list[str]] = {code: [] for code in _DOUBTS}
    for at, (name, own) in enumerate(zip(compounds["compound"], chosen, strict=True)):
        if own >= 0:
            rivals = costs[at] < costs[at, own] + RIVAL
            rivals[chosen[chosen >= 0]] = False
            if "ion_of" in peaks:  # its own fragments
                group = peaks["ion_of"].where(peaks["ion_of"] != "", peaks["peak"])
                rivals &= (group != group.iloc[own]).to_numpy()
            if "dimer_of" in peaks:
                rivals &= (peaks["dimer_of"] != peaks["peak"].iloc[own]).to_numpy()
                rivals &= (peaks["peak"] != peaks["dimer_of"].iloc[own]).to_numpy()
            if not rivals.any():
                continue
            code, other = "ambiguous-compound", int(np.where(rivals, costs[at], np.inf).argmin())
        elif np.isfinite(costs[at]).any():
            code, other = "compound-conflict", int(costs[at].argmin())
        elif distances[at].min() <= NEAR:
            code, other = "near-miss", int(distances[at].argmin())
        else:
            cases["missing-compound"].append(name)
            continue
        others[other].append(name)
        time = peaks["retention_time"].iloc[other]
        cases[code].append(f"{name} ({names.iloc[other]}, at {time:.4g})")
    findings: list[Note] = [
        Finding(code, f"{_DOUBTS[code][0]}: {listed(found)}.", *_DOUBTS[code][1:])
        for code, found in cases.items()
        if found
    ]
    return ["; ".join(each) for each in others], findings


_DOUBTS = {
    "missing-compound": (
        "No peak lies near",
        "Nothing is measured under those names.",
        "Check their places in the list, and its units, against peaks.csv.",
    ),
    "near-miss": (
        "A peak lies near, but too far to be named",
        "Nothing is measured under those names.",
        "If it is the compound, copy its place from peaks.csv to the list.",
    ),
    "compound-conflict": (
        "The peak went to another compound, which it fits better",
        "If they elute together, its area holds both.",
        "Correct their places in the list, or keep one name for the pair.",
    ),
    "ambiguous-compound": (
        "A second peak fits nearly as well",
        "The name may be on the wrong peak.",
        "Give the list the exact place from peaks.csv.",
    ),
}
