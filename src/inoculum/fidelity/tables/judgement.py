"""Everything that `compare` says of a synthetic table."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.random import Generator

from inoculum.core.arrays import Vector
from inoculum.data.relations import Relation, learn_relations
from inoculum.data.table import Roles
from inoculum.fidelity.tables import faults, learners
from inoculum.fidelity.tables.distributions import column_scores, distribution_scores
from inoculum.fidelity.tables.sides import Scale, Side, with_gaps_of

HALVINGS = 12
DETECTION_HALVINGS = 2
# The paper's scores, and the value of each for identical tables.
PAPER = {
    "pearson": 1,
    "mae": 0,
    "rmse": 0,
    "prd": 0,
    "frechet": 0,
    "mirror_association": 1,
    "mmd": 0,
}
GOOD, DOUBTFUL, BAD, UNKNOWN = "like real", "differs", "fails", "not judged"


@dataclass(frozen=True)
class Score:
    """`real` is what real data gets by the same measure."""

    value: float
    real: float
    verdict: str


@dataclass(frozen=True)
class Judgement:
    """`checks` can catch bad data, and decide the verdict; the `paper`'s scores mostly cannot.

    `real` and `made` are the rows that were scored, and `impossible` counts rows by their fault.
    """

    checks: dict[str, Score]
    paper: dict[str, Score]
    columns: pd.DataFrame
    utility: learners.Utility | None
    impossible: pd.DataFrame
    relations: list[Relation]
    gaps: faults.Gaps
    scale: Scale
    real: Side
    made: Side

    @property
    def verdict(self) -> str:
        return self.checks[self.missed[0]].verdict if self.missed else GOOD

    @property
    def missed(self) -> list[str]:
        """The names of the checks that show a fault, the worst first."""
        checks = self.checks.items()
        return [name for word in (BAD, DOUBTFUL) for name, own in checks if own.verdict == word]


def judge_table(
    real: pd.DataFrame,
    made: pd.DataFrame,
    roles: Roles,
    target: str | None = None,
    unseen: pd.DataFrame | None = None,
    seed: int = 0,
    groups: Vector | None = None,
    measured: pd.DataFrame | None = None,
) -> Judgement:
    """`real` is what the synthesiser learned from. Detection and utility prefer `unseen` rows.

    `groups` name the real rows that stay together, if those are not just the batches. If `real`
    was filled in, its rules are those of the `measured` cells.
    """
    rng, scale = np.random.default_rng(seed), Scale(real, roles)
    whole, all_made = scale.side(real), scale.side(made)
    if groups is not None:
        whole = replace(whole, batches=pd.factorize(groups)[0])
    first, complete = whole.thinned(rng), all_made.thinned(rng)
    second = with_gaps_of(first, complete)
    held = None if unseen is None else scale.side(unseen).thinned(rng)
    seed = int(rng.integers(2**31))

    found = distribution_scores(first, second, scale)
    halves = pd.DataFrame(
        distribution_scores(one, other.thinned(rng, len(second)), scale)
        for one, other in (first.halves(rng) for _ in range(HALVINGS))
    )
    versus = {
        name: _against_halves(found[name], halves[name].to_numpy(), ideal)
        for name, ideal in (PAPER | {"correlations": 0}).items()
    }
    useful = learners.utility(first, second, held, scale, target, seed) if target else None
    gaps = faults.measure_gaps(whole, first, complete, scale)
    measured = real if measured is None else measured
    relations = learn_relations(measured, roles)
    broken = [faults.impossibilities(rows, measured, roles, relations) for rows in (made, measured)]
    checks = {
        "detection": _detection(first, second, held, scale, rng),
        "utility": _utility(useful),
        "near_copies": _near_copies(gaps, min(len(np.unique(s.groups)) for s in (first, second))),
        "impossible_rows": _impossible(*(float(rows.any(axis=1).mean()) for rows in broken)),
        "correlations": versus.pop("correlations"),
        "spread": _as_ratio(found["spread"], 1),
    }
    if roles.time in scale.numbers:
        checks["steps"] = _as_ratio(*(faults.mean_step(side, scale) for side in (all_made, whole)))
    counts = pd.DataFrame({"synthetic": broken[0].sum(), "real": broken[1].sum()})
    columns = column_scores(first, second, scale)
    return Judgement(checks, versus, columns, useful, counts, relations, gaps, scale, first, second)


def _detection(real: Side, made: Side, unseen: Side | None, scale: Scale, rng: Generator) -> Score:
    seed = int(rng.integers(2**31))
    value = learners.detection(real if unseen is None else unseen, made, scale, seed)
    halves = (real.halves(rng) for _ in range(DETECTION_HALVINGS))
    pairs = halves if unseen is None else [(unseen, real)]
    usual = np.mean([learners.detection(*pair, scale, seed) for pair in pairs])
    return _graded(value, float(usual), value - np.fmax(usual, 0.5), 0.2, 0.3)


def _utility(utility: learners.Utility | None) -> Score:
    if utility is None:
        return Score(np.nan, np.nan, UNKNOWN)
    skill = utility.real - utility.chance
    loss = utility.real - utility.made - utility.error if skill > 0.1 else np.nan
    return _graded(utility.made, utility.real, loss, min(0.1, skill / 2), skill / 2)


def _near_copies(gaps: faults.Gaps, batches: int) -> Score:
    """The rows of a batch are near or far together, so with few batches the share is unsure."""
    value, real = gaps.near_share(gaps.made), gaps.near_share(gaps.real)
    doubt = 2 * np.sqrt(faults.NEAR_SHARE / batches)
    return _graded(value, real, value - real - doubt, 0.07, 0.25)


def _impossible(value: float, real: float) -> Score:
    return _graded(value, real, value - real, 0, 0.05)


def _graded(value: float, real: float, excess: float, good: float, doubtful: float) -> Score:
    """`excess` says how much worse than real data `value` is; the others are its limits."""
    if np.isnan(excess):
        return Score(value, real, UNKNOWN)
    return Score(value, real, GOOD if excess <= good else DOUBTFUL if excess <= doubtful else BAD)


def _against_halves(value: float, halves: Vector, ideal: float) -> Score:
    """Good within the range of real halves; bad beyond twice their usual shortfall as well."""
    halves = halves[np.isfinite(halves)]
    if not len(halves):
        return Score(value, np.nan, UNKNOWN)
    shortfalls = np.abs(halves - ideal) + 1e-9
    good, usual = shortfalls.max(), float(np.median(shortfalls))
    return _graded(value, float(np.median(halves)), abs(value - ideal), good, max(good, 2 * usual))


def _as_ratio(value: float, real: float) -> Score:
    """For a size that should be as in real data."""
    with np.errstate(all="ignore"):
        excess = abs(np.log(np.float64(value) / real))
    return _graded(value, real, excess, np.log(4 / 3), np.log(2))
