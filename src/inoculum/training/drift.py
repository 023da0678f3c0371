"""Whether a set of new samples has moved away from the training data as a whole.

Two signs count: the samples are further from the training data than held-out ones were, or samples
of different kinds depart from it in one direction. Both are measured on small held-out sets of
whole groups, since the samples of a batch or a day always share something.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.notes import Decision, Finding, Note
from inoculum.core.scoring import Estimate, is_numeric, share_of_groups
from inoculum.core.stored import Stored
from inoculum.models.samples import Samples

LEVEL = 0.05  # the chance of a false alarm that the test is set to
SMALLEST_SET, FEWEST_SETS, MOST_SETS = 5, 4, 200


@dataclass(frozen=True)
class HeldSet:
    """The `rows` of a few groups that one fit held out, and the direction that they `share`."""

    rows: Vector
    shared: float


@dataclass(frozen=True)
class Drift:
    """What `predict` found of a set of samples as a whole.

    Args:
        drifted: Whether it has moved further than the test allows.
        size: How far it has moved, where 1 is the limit.
        false_alarms: The share of held-out sets of training groups that the test flagged.
    """

    drifted: bool
    size: float
    false_alarms: Estimate


@dataclass(frozen=True)
class DriftTest:
    """The `means` and `deviations` of the two signs among `counts` held-out sets.

    A set had `samples` and `groups` on average. `usual` is each kind's log novelty, where a kind is
    a class, or the side of `middle` that a number lies on.
    """

    usual: Mapping[str, float]
    middle: float | None
    samples: float
    groups: float
    means: Vector
    deviations: Vector
    counts: Vector
    false_alarms: tuple[float, ...] = ()

    STORED = Stored(
        usual="usual",
        middle="middle",
        samples="samples",
        groups="groups",
        means="means",
        deviations="deviations",
        counts="counts",
        false_alarms="false_alarms",
    )

    @classmethod
    def learn(
        cls, samples: Samples, novelty: Vector, folds: Sequence[Sequence[HeldSet]]
    ) -> "DriftTest | None":
        """Each of the `folds` is as `held_sets` gives it. None if the sets are too few."""
        parts = [(fold, part) for fold, sets in enumerate(folds) for part in sets[1:]]
        if len(parts) < FEWEST_SETS:
            return None
        kinds, logs = kinds_of(samples), _logs(novelty)
        by_kind = pd.Series(logs - logs.mean()).groupby(kinds)
        usual = (logs.mean() + by_kind.sum() / (by_kind.size() + 3)).to_dict()
        middle = float(np.median(samples.y)) if is_numeric(samples.y) else None

        def signs(part: HeldSet) -> Vector:
            return np.array([_further(novelty[part.rows], kinds[part.rows], usual), part.shared])

        def sizes(part: HeldSet) -> tuple[int, int]:
            return len(part.rows), len(np.unique(samples.groups[part.rows]))

        table = pd.DataFrame([[*sizes(part), *signs(part)] for _, part in parts])

        def learned(rows: pd.DataFrame) -> "DriftTest":
            found = rows.iloc[:, 2:]
            spread = (each.to_numpy() for each in (found.mean(), found.std(), found.count()))
            return cls(usual, middle, *rows.iloc[:, :2].mean(), *spread)

        alarms = []
        for fold, sets in enumerate(folds):
            others = learned(table[[fold != own for own, _ in parts]])
            tried = sets[len(sets) == 2 :]  # a lone part is the whole fold again
            alarms += [others._size(signs(part), *sizes(part)) > 1 for part in tried]
        rate = share_of_groups(np.array(alarms), np.arange(len(alarms)))
        return replace(learned(table), false_alarms=(rate.value, rate.low, rate.high))

    def applied(self, calls: pd.DataFrame, away: Matrix, groups: Vector | None) -> Drift:
        """`away` has each sample's departure from the training data."""
        kinds = calls["prediction"].to_numpy()
        if self.middle is not None:
            kinds = _sides(kinds, self.middle)
        elif len(self.usual) == 1:
            kinds = np.full(len(kinds), next(iter(self.usual)))
        further = _further(calls["novelty"].to_numpy(), kinds, self.usual)
        shared = _shared(away, kinds, len(self.usual) > 1)
        count = len(kinds) if groups is None else len(np.unique(groups))
        size = self._size(np.array([further, shared]), len(kinds), count)
        return Drift(size > 1, round(size, 2), Estimate(*self.false_alarms))

    def _size(self, signs: Vector, samples: int, groups: int) -> float:
        """The larger sign, over its limit for a set of so many samples and groups."""
        sets, counts = min(samples / self.samples, groups / self.groups), np.maximum(self.counts, 1)
        error = np.maximum(self.deviations, 1e-3) * np.sqrt(1 / sets + 1 / counts)
        sizes = (signs - self.means) / error / stdtrit(counts - 1, 1 - LEVEL / len(signs))
        return float(np.nan_to_num(sizes).max(initial=0))


def kinds_of(samples: Samples) -> Vector:
    y = samples.y
    return _sides(y, np.median(y)) if is_numeric(y) else samples.task.labels(y).astype(str)


def held_sets(samples: Samples, rows: Vector, away: Matrix) -> list[HeldSet]:
    """All the `rows` that a fit held out, and then their parts; nothing if they are too few."""
    every = kinds_of(samples)
    kinds, groups, several = every[rows], samples.groups[rows], len(set(every)) > 1
    least = max(SMALLEST_SET, len(samples) / MOST_SETS)
    members = list(pd.Series(groups).groupby(groups).indices.values())
    parts: list[Vector] = []
    open_part = np.empty(0, int)
    for at in np.random.default_rng(0).permutation(len(members)):
        open_part = np.r_[open_part, members[at]]
        if len(open_part) >= least and len(set(kinds[open_part])) >= min(2, len(set(kinds))):
            parts, open_part = [*parts, open_part], open_part[:0]
    if not parts:
        return []
    parts[-1] = np.r_[parts[-1], open_part]
    return [
        HeldSet(rows[part], _shared(away[part], kinds[part], several))
        for part in (np.arange(len(rows)), *parts)
    ]


def drift_note(drift: Drift) -> Note:
    rate = drift.false_alarms
    tested = (
        f"The test flagged {rate.value:.0%} ({rate.low:.0%} to {rate.high:.0%}) of held-out sets "
        "of training samples."
    )
    if not drift.drifted:
        return Decision(
            "As a whole, the samples show no clear shift from the training data.", tested
        )
    return Finding(
        "drift",
        f"These samples have drifted as a whole, by {drift.size:.1f} times the limit. {tested}",
        "The instrument or the process may have changed, so expect more errors than in training.",
        "Label the first ten of `label_next`, and give `train` both the old and the new data.",
    )


def _sides(numbers: Vector, middle: float) -> Vector:
    return np.where(numbers.astype(float) > middle, "high", "low")


def _logs(novelty: Vector) -> Vector:
    """Capped, since a few spoiled samples are no drift."""
    return np.log(np.clip(novelty, 0.05, 1.25))


def _further(novelty: Vector, kinds: Vector, usual: Mapping[str, float]) -> float:
    expected = pd.Series(kinds).map(usual).fillna(max(usual.values()))
    return float(np.mean(_logs(novelty) - expected))


def _shared(away: Matrix, kinds: Vector, several: bool) -> float:
    """The mean cosine between departures. Of `several` kinds, only unlike samples are compared:
    those of one kind depart alike in any case.
    """
    units = away / np.maximum(np.linalg.norm(away, axis=1, keepdims=True), 1e-12)
    apart = pd.factorize(kinds)[0] if several else np.arange(len(units))
    pairs = len(units) ** 2 - np.square(np.bincount(apart)).sum()
    own = np.array([units[apart == at].sum(axis=0) for at in set(apart)]) if several else units
    total = np.square(units.sum(axis=0)).sum() - np.square(own).sum()
    return float(total / pairs) if pairs else np.nan
