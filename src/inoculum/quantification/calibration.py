"""One compound's calibration curve: choosing it, reading amounts off it, and how sure they are."""

from dataclasses import dataclass
from itertools import combinations
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from inoculum.core.arrays import Matrix, Vector

Curve: TypeAlias = Literal["line", "saturating", "power"]

COVERAGE = 0.95
USUAL_SCATTER = 0.02  # is added to the standards' own, since a few can agree by luck
# How much better a fit must be, in deviance, to leave out a standard or to bend.
LEFT_OUT, BENT = 10.0, {"line": 0.0, "saturating": 6.0, "power": 10.0}
DISAGREES = 0.15  # a standard is never left out for less than this share of its amount
KNEE = 0.03  # of the highest response, below which the scatter no longer shrinks with it
_SUSPECTS = 6
_BENDS, _POWERS = np.geomspace(0.02, 300, 120), np.geomspace(0.4, 2.5, 120)


@dataclass(frozen=True)
class Calibration:
    """How a compound's response follows its concentration in the vial.

    The response is `intercept + slope * x**power / (1 + bend * x)`.

    Args:
        compound: Its name.
        unit: Of concentration; empty if the sheet states none.
        curve: A `line`; `saturating`, where `bend` is above 0; or a `power` other than 1.
        intercept: The response to none of the compound.
        slope: The rise of the response for each unit, at low concentrations.
        bend: The response is halfway to its ceiling at 1 / `bend`.
        power: Of the concentration.
        low: The lowest standard above 0.
        high: The highest standard.
        detection_limit: The least concentration that is told from none.
        quantification_limit: The least that noise moves by no more than 10%.
        internal_standard: The compound by whose area responses are divided; empty for none.
        internal_amount: Its usual concentration in a vial; NaN if the sheet gives none.
        internal_area: Its usual area in the standards.
        scatter: Of the standards about the curve, as a share of a high response; NaN if unknown.
        knee: The rise of the response below which its scatter no longer shrinks in proportion.
        degrees: Of freedom of the `scatter`.
        covariance: Of the intercept, the slope, and the `bend` or `power`.
        standards: A row for each standard: `file`, its `known` concentration, its `response`, the
            concentration `found` from that, and whether it is `used` for the curve.
    """

    compound: str
    unit: str
    curve: Curve
    intercept: float
    slope: float
    bend: float
    power: float
    low: float
    high: float
    detection_limit: float
    quantification_limit: float
    internal_standard: str
    internal_amount: float
    internal_area: float
    scatter: float
    knee: float
    degrees: float
    covariance: Matrix
    standards: pd.DataFrame

    def response(self, amounts: Vector) -> Vector:
        return self.intercept + self.slope * _rise(
            np.asarray(amounts, float), self.bend, self.power
        )

    def amounts(self, responses: Vector) -> Vector:
        """Never below 0, and NaN past the ceiling of a saturating curve."""
        rise = np.maximum((responses - self.intercept) / self.slope, 0)
        room = np.where(self.bend * rise < 1, 1 - self.bend * rise, np.nan)
        return np.where(responses <= 0, 0, (rise / room) ** (1 / self.power))

    def interval(self, responses: Vector, errors: Vector) -> tuple[Vector, Vector]:
        """For the doubt about the curve, the scatter of one injection, and the run's own noise."""
        amounts = self.amounts(responses)
        amounts = np.where(np.isnan(amounts), self.high, amounts)
        slopes = _slopes(amounts, self.curve, self.slope, self.bend, self.power)
        shared = np.einsum("ij,jk,ik->i", slopes, self.covariance, slopes)
        own = self.scatter**2 * _spread(self.response(amounts) - self.intercept, self.knee) ** 2
        share = (1 + COVERAGE) / 2
        margin = np.hypot(stdtrit(self.degrees, share) * np.sqrt(shared + own), 2 * errors)
        return self.amounts(responses - margin), self.amounts(responses + margin)


class Fit(NamedTuple):
    """`deviance` includes the price of its curve, and of the standards that are not `used`."""

    curve: Curve
    intercept: float
    slope: float
    bend: float
    power: float
    scatter: float
    knee: float
    degrees: float
    covariance: Matrix
    used: Vector
    deviance: float


def fit_curve(known: Vector, responses: Vector, errors: Vector) -> Fit:
    """The simplest curve, through the most standards, that they allow. All are above 0."""
    if len(np.unique(known)) == 1:
        slope, unknown = float(np.mean(responses / known)), np.full((3, 3), np.nan)
        return Fit("line", 0, slope, 0, 1, np.nan, 0, 1, unknown, np.ones(len(known), bool), 0)

    def without(*rows: int) -> Fit:
        return _best_curve(known, responses, errors, ~np.isin(np.arange(len(known)), rows))

    best = without()
    alone = [without(at) for at in range(len(known))]
    suspects = np.argsort([fit.deviance for fit in alone])[:_SUSPECTS]
    # Two whose labels were swapped hide each other.
    pairs = [without(*pair) for pair in combinations(suspects, 2) if len(known) >= 6]
    for fit in alone + pairs:
        expected = fit.slope * _rise(known, fit.bend, fit.power)
        off = np.abs(responses - fit.intercept - expected) > DISAGREES * expected
        if fit.deviance < best.deviance and off[~fit.used].all():
            best = fit
    return best


def _best_curve(known: Vector, responses: Vector, errors: Vector, used: Vector) -> Fit:
    forms: dict[Curve, tuple[Vector, Vector]] = {
        "line": (np.zeros(1), np.ones(1)),
        "saturating": (_BENDS / known.max(), np.ones(len(_BENDS))),
        "power": (np.zeros(len(_POWERS)), _POWERS),
    }
    levels = len(np.unique(known[used]))
    line, *bent = (_fit(known, responses, errors, used, name, *forms[name]) for name in forms)
    # Any three levels lie on a curve, so they bend only if a line plainly fails.
    may_bend = levels > 3 or (levels == 3 and used.all() and line.scatter > 4 * USUAL_SCATTER)
    best = min([line, *(bent if may_bend else [])], key=lambda fit: fit.deviance)
    return best if levels >= 3 or used.all() else best._replace(deviance=np.inf)


def _fit(
    known: Vector,
    responses: Vector,
    errors: Vector,
    used: Vector,
    curve: Curve,
    bends: Vector,
    powers: Vector,
) -> Fit:
    """Weighted least squares for each of the `bends` and `powers` at once; the best is kept."""
    # Weights come from the responses in order of size, so a wrong standard gets its neighbours'.
    usual = np.sort(responses)[np.argsort(np.argsort(known, kind="stable"))]
    noise = np.median(errors[known == known.min()])
    knee = max(min(KNEE * usual.max(), 3 * usual.min()), noise / USUAL_SCATTER)
    weights = used / _spread(usual, knee) ** 2
    rises = _rise(known, bends[:, None], powers[:, None])
    centres, mean = np.average(rises, 1, weights), np.average(responses, 0, weights)
    centred = rises - centres[:, None]
    slopes = centred @ (weights * responses) / (centred**2 @ weights + 1e-300)
    squares = (responses - mean - slopes[:, None] * centred) ** 2 @ weights
    at, size = int(squares.argmin()), 2 + (curve != "line")
    total = squares[at] + USUAL_SCATTER**2
    degrees = max(used.sum() - size, 1)
    design = _slopes(known, curve, slopes[at], bends[at], powers[at]) * np.sqrt(weights)[:, None]
    scales = np.linalg.norm(design, axis=0) + 1e-300
    inverse = (
        np.linalg.pinv(design / scales) / np.where(design.any(axis=0), scales, np.inf)[:, None]
    )
    deviance = (len(known) - 1) * np.log(total)
    return Fit(
        curve,
        mean - slopes[at] * centres[at],
        slopes[at],
        bends[at],
        powers[at],
        np.sqrt(total / degrees),
        knee,
        degrees,
        inverse @ inverse.T * total / degrees,
        used,
        deviance + BENT[curve] + LEFT_OUT * (~used).sum(),
    )


def _rise(amounts: Vector, bend: float | Matrix, power: float | Matrix) -> Vector | Matrix:
    return amounts**power / (1 + bend * amounts)


def _spread(rises: Vector, knee: float) -> Vector:
    return np.abs(rises) + knee


def _slopes(amounts: Vector, curve: Curve, slope: float, bend: float, power: float) -> Matrix:
    """Of the response, by the intercept, the slope, and whatever bends the curve."""
    rise = _rise(amounts, bend, power)
    bending = {"line": 0 * rise, "saturating": -rise, "power": np.log(amounts + 1e-300)}[curve]
    return np.c_[np.ones(len(rise)), rise, slope * rise * bending]
