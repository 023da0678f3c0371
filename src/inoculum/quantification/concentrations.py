"""From areas and the standards' amounts to every compound's concentration in every run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.notes import Decision, Finding, Note, listed
from inoculum.quantification.amounts import Amounts
from inoculum.quantification.calibration import DISAGREES, Calibration, fit_curve
from inoculum.quantification.peak_table import DETECTED, PeakTable

QUANTIFIED = 10  # deviations of the response to nothing
BEYOND = 0.1  # how far past the standards a concentration may lie unremarked, as a share
FEW_LEVELS, POOR_SCATTER = 3, 0.15
LOST = 0.2  # of an internal standard's usual area, below which it was left out of the vial


@dataclass(frozen=True)
class Concentrations:
    """Each frame has a row for each run of the peak table, and a column for each compound.

    Args:
        calibrations: One for each column.
        values: In the undiluted sample, and in the unit of the standards.
        low: The lower end of each 95% interval.
        high: The upper end; NaN where there is none.
        flags: Such as `below the limit of detection`, joined by `; `. Empty where all is well.
        notes: What calibration decided and found.
    """

    calibrations: Sequence[Calibration]
    values: pd.DataFrame
    low: pd.DataFrame
    high: pd.DataFrame
    flags: pd.DataFrame
    notes: tuple[Note, ...] = ()


@dataclass(frozen=True)
class _Response:
    """A compound's signal in each run. `flags` has a mask for each fault."""

    values: Vector
    errors: Vector
    flags: dict[str, Vector]


def calibrate(
    table: PeakTable, compounds: pd.DataFrame, amounts: Amounts
) -> tuple[list[Calibration], list[Note]]:
    """A curve for each named peak that has standards, and why the others have none."""
    calibrations, cases = [], _Cases()
    found, internals = set(table.peaks["peak"]), set(compounds["internal_standard"])
    for name, internal in zip(compounds["compound"], compounds["internal_standard"], strict=True):
        if name not in found or name in internals:
            continue
        known = amounts.known[name] / amounts.dilutions
        if not (known > 0).any():
            cases.add("no-standards", name)
        elif internal and internal not in found:
            cases.add("missing-internal-standard", f"{name} ({internal})")
        else:
            usual = _usual_amount(amounts, internal), _usual_area(table, internal)
            response = _response(table, name, internal, *usual, amounts)
            curve = _calibration(table, name, known.to_numpy(), response, cases)
            if curve:
                calibrations.append(
                    Calibration(
                        name,
                        amounts.units[name],
                        **curve,
                        internal_standard=internal,
                        internal_amount=usual[0],
                        internal_area=usual[1],
                    )
                )
    calibrations = [_with_standards_found(one) for one in calibrations]
    return calibrations, cases.findings() + _decisions(table, calibrations)


def quantify(
    table: PeakTable, calibrations: Sequence[Calibration], amounts: Amounts
) -> Concentrations:
    """Each run's result depends on that run alone."""
    columns: list[dict[str, Any]] = [{}, {}, {}, {}]
    cases, is_sample = _Cases(), table.has_role("sample")
    for one in calibrations:
        usual = one.internal_standard, one.internal_amount, one.internal_area
        response = _response(table, one.compound, *usual, amounts)
        found = one.amounts(response.values)
        low, high = one.interval(response.values, response.errors)
        undetected, unsure = found < one.detection_limit, found < one.quantification_limit
        above = response.values > one.response(np.array(one.high * (1 + BEYOND)))
        flags = {
            "below the limit of detection": undetected,
            "below the limit of quantification": unsure & ~undetected,
            "below the calibrated range": (found < one.low * (1 - BEYOND)) & ~undetected,
            "above the calibrated range": above,
            **response.flags,
        }
        # Past the top standard the curve may flatten further than the standards show.
        high = np.where(above | flags["saturated"], np.nan, high)
        texts = ["; ".join(x for x in flags if flags[x][run]) for run in range(len(found))]
        results = *(np.array([found, low, high]) * amounts.dilutions), texts
        for column, result in zip(columns, results, strict=True):
            column[one.compound] = result
        for code, flag in _FLAGGED.items():
            if count := np.sum(flags.get(flag, False) & is_sample):
                cases.add(code, f"{one.compound} in {count}")
    notes = cases.findings()
    if (amounts.dilutions != 1).any():
        factors = listed((f"{x:g}" for x in np.unique(amounts.dilutions)), 5)
        what = f"Concentrations are multiplied by each run's dilution: {factors}."
        notes.insert(0, Decision(what, f"The sheet has '{amounts.dilution_columns[0]}'."))
    values, lows, highs, texts_by_run = map(pd.DataFrame, columns)
    return Concentrations(calibrations, values, lows, highs, texts_by_run, tuple(notes))


def checked_against(result: Concentrations, table: PeakTable, amounts: Amounts) -> list[Note]:
    """Standards among new runs test an earlier calibration, and do not change it."""
    cases, errors = _Cases(), []
    for one in result.calibrations:
        known = amounts.known[one.compound]
        name, held = one.compound, known >= max(one.quantification_limit, one.low)
        off = (result.values[name] / known - 1)[held].dropna()
        outside = (known < result.low[name]) | (known > result.high[name])
        errors += list(off.abs())
        if len(off) and (abs(off.median()) > DISAGREES or outside[held].mean() > 0.5):
            cases.add("calibration-moved", f"{name} ({off.median():+.0%})")
    if not errors:
        return []
    what = "The standards among these runs only check the earlier calibration."
    why = f"They read back within {np.median(errors):.1%} (median)."
    return [Decision(what, why, "Without `--like` they calibrate anew."), *cases.findings()]


def scales_of(table: PeakTable, compounds: pd.DataFrame, amounts: Amounts) -> tuple[Matrix, Vector]:
    """What makes areas comparable between runs, as (runs, peaks); and the internal standards.

    That is the dilution, over the recovery of the internal standard. A peak that is not listed
    takes the internal standard that most compounds have.
    """
    internals = set(compounds["internal_standard"]) & set(table.peaks["peak"])
    listing = compounds[~compounds["compound"].isin(internals)]
    chosen = np.full(len(table.peaks), next(iter(listing["internal_standard"].mode()), ""), object)
    for name, internal in zip(listing["compound"], listing["internal_standard"], strict=True):
        chosen[_peaks_of(table, name)] = internal
    scales = np.outer(amounts.dilutions, np.ones(len(chosen)))
    is_internal = np.zeros(len(chosen), bool)
    for name in internals:
        own = _peaks_of(table, name)
        added = np.asarray(amounts.known.get(name, np.nan) / _usual_amount(amounts, name), float)
        areas = table.areas[:, own].sum(axis=1) / np.where(added > 0, added, 1)
        recovery = areas / np.median(areas[areas > 0])
        scales[:, chosen == name] /= np.where(recovery > LOST, recovery, np.nan)[:, None]
        is_internal |= own
    return np.where(is_internal, 1, scales), is_internal


def _peaks_of(table: PeakTable, name: str) -> Vector:
    """A monomer falls as its dimer grows, so only their sum follows the amount."""
    peaks = table.peaks
    return ((peaks["peak"] == name) | (peaks.get("dimer_of", "") == name)).to_numpy()


def _usual_amount(amounts: Amounts, internal: str) -> float:
    known = amounts.known.get(internal, pd.Series(dtype=float))
    return float(known[known > 0].median()) if (known > 0).any() else np.nan


def _usual_area(table: PeakTable, internal: str) -> float:
    areas = table.areas[table.has_role("standard")][:, _peaks_of(table, internal)].sum(axis=1)
    return float(np.nanmedian(areas)) if internal else np.nan


def _response(
    table: PeakTable, name: str, internal: str, amount: float, area: float, amounts: Amounts
) -> _Response:
    """With an internal standard, the ratio of the areas as if its `amount` were the usual one."""
    own = _peaks_of(table, name)
    values, errors = table.areas[:, own].sum(axis=1), np.linalg.norm(table.errors[:, own], axis=1)
    flags = {flag: np.asarray(mask[:, own].any(axis=1)) for flag, mask in table.flags.items()}
    flags["not measured"] = np.isnan(values)
    if not internal:
        return _Response(values, errors, flags)
    other = _response(table, internal, "", np.nan, np.nan, amounts)
    added = np.asarray(amounts.known.get(internal, np.nan) / amount, float)
    divisor = other.values / np.where(added > 0, added, 1)
    flags["no internal standard"] = ~(divisor > LOST * area)
    flags["internal standard saturated"] = other.flags["saturated"]
    divisor = np.where(flags["no internal standard"], np.nan, divisor)
    errors = np.hypot(errors, values * other.errors / np.maximum(other.values, 1e-300))
    return _Response(values / divisor, errors / divisor, flags)


def _calibration(
    table: PeakTable, name: str, known: Vector, response: _Response, cases: "_Cases"
) -> dict[str, Any] | None:
    """Standards of none of the compound, and blanks, speak only for its limits."""
    values, errors = response.values, response.errors
    usable = (known > 0) & (values > 0) & ~response.flags["saturated"]
    if unusable := list(table.samples["file"][(known > 0) & ~usable]):
        cases.add("unusable-standard", f"{name} in {listed(unusable, 3)}")
    if not usable.any():
        return None
    fit = fit_curve(known[usable], values[usable], errors[usable])
    used = np.isin(np.arange(len(known)), np.flatnonzero(usable)[fit.used])
    levels = np.unique(known[used])
    if fit.slope <= 0 or fit.slope < 2 * np.sqrt(fit.covariance[1, 1]) * (fit.curve == "line"):
        cases.add("no-response", name)
        return None
    if len(levels) < FEW_LEVELS:
        cases.add("one-standard" if len(levels) == 1 else "two-standards", name)
    elif fit.scatter > POOR_SCATTER:
        cases.add("poor-calibration", f"{name} ({fit.scatter:.0%})")
    for at in np.flatnonzero(usable & ~used):
        cases.add("disagreeing-standard", f"{name} in {table.samples['file'].iloc[at]}")
    nothing = values[((known == 0) | table.has_role("blank")) & np.isfinite(values)]
    noise = np.median(errors[used & (known == levels[0])])
    noise = max(noise, np.std(nothing, ddof=1) if len(nothing) >= 3 else 0)
    rises = np.array([DETECTED, QUANTIFIED]) * noise / fit.slope
    limits = (rises / np.maximum(1 - fit.bend * rises, 1e-3)) ** (1 / fit.power)
    standards = pd.DataFrame(
        {"file": table.samples["file"], "known": known, "response": values, "used": used}
    )
    return {x: getattr(fit, x) for x in fit._fields if x not in ("used", "deviance")} | {
        "low": levels[0],
        "high": levels[-1],
        "detection_limit": limits[0],
        "quantification_limit": limits[1],
        "standards": standards[known > 0].reset_index(drop=True),
    }


def _with_standards_found(one: Calibration) -> Calibration:
    found = one.amounts(one.standards["response"].to_numpy())
    return replace(one, standards=one.standards.assign(found=found))


def _decisions(table: PeakTable, calibrations: Sequence[Calibration]) -> list[Note]:
    kinds = {
        "The calibration is curved for": [x for x in calibrations if x.curve != "line"],
        "Areas are divided by the internal standard's for": [
            x for x in calibrations if x.internal_standard
        ],
        "The monomer and the dimer are summed for": [
            x for x in calibrations if _peaks_of(table, x.compound).sum() > 1
        ],
    }
    return [
        Decision(f"{text} {listed(x.compound for x in found)}.")
        for text, found in kinds.items()
        if found
    ]


class _Cases(dict[str, list[str]]):
    """The compounds under each kind of fault, so that each kind is told once."""

    def add(self, code: str, case: str) -> None:
        self.setdefault(code, []).append(case)

    def findings(self) -> list[Note]:
        return [
            Finding(code, f"{_FAULTS[code][0]}: {listed(cases)}.", *_FAULTS[code][1:])
            for code, cases in self.items()
        ]


_FLAGGED = {
    "above-range": "above the calibrated range",
    "below-range": "below the calibrated range",
    "no-internal-standard": "no internal standard",
}
_FAULTS = {
    "no-standards": (
        "No standard gives an amount of",
        "They have areas, but no concentrations.",
        "Give the standards the role `standard`, and the sheet a column named as each compound.",
    ),
    "missing-internal-standard": (
        "The internal standard has no peak for",
        "They have no concentrations.",
        "Correct its place in the list of compounds, or list them without it.",
    ),
    "unusable-standard": (
        "A standard's peak is absent or saturated",
        "It is left out of that curve.",
    ),
    "no-response": (
        "The area does not rise with the standards' amounts",
        "They have no concentrations.",
        "Check those amounts in the sheet, and that the name is on the right peak.",
    ),
    "one-standard": (
        "There is only one level of standard for",
        "The line is drawn through zero, untested, so the concentrations have no intervals.",
        "Measure five levels or more.",
    ),
    "two-standards": (
        "There are only two levels of standard for",
        "Neither a bend nor a wrong standard can show.",
        "Measure five levels or more.",
    ),
    "poor-calibration": (
        "The standards scatter widely about their curve",
        "The intervals are as wide.",
        "Check them in the report, or add an internal standard.",
    ),
    "disagreeing-standard": (
        "A standard disagrees with the rest",
        "It is left out of that curve.",
        "Check its amount in the sheet, or make it again.",
    ),
    "above-range": (
        "Samples lie above the highest standard",
        "Those concentrations are extrapolated, and have no upper bound.",
        "Dilute the samples, or add a higher standard.",
    ),
    "below-range": (
        "Samples lie below the lowest standard",
        "Those concentrations are extrapolated.",
        "Add a lower standard if they matter.",
    ),
    "no-internal-standard": (
        "Samples lack the internal standard",
        "They have no concentration.",
        "Add it and measure them again.",
    ),
    "calibration-moved": (
        "The new standards do not read back as their amounts",
        "The samples are probably off by as much.",
        "Calibrate anew: give `--compounds` in place of `--like`.",
    ),
}
