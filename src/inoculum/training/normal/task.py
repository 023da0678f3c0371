"""The task of one class: where the limit of the normal lies, and how often it is wrong."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.scoring import LEVEL, Estimate, share_of_groups
from inoculum.models.tasks import Classes
from inoculum.training.checks.design import FEWEST_GROUPS

NORMAL, UNUSUAL = "normal", "unusual"
# Of the false alarms: one peak or column, or the signal's size, decides only when it is far out.
SHARES = (1, 1, 1, 1 / 4, 1 / 8)
SCALED_AT = 0.1
LEAST_LIKENESS = 0.1  # of the samples of a group, which a few groups cannot show


@dataclass(frozen=True)
class OneClass(Classes):
    """Every sample is good, and the one class is what they are called."""

    def limits(self, measures: Matrix, groups: Vector, false_alarms: float) -> Matrix:
        """The values of each of the held-out `measures` that stand for a novelty of 0, and of 1.

        That share of new samples should pass any limit. Noise alone may make up most of a measure,
        so the scale starts where a typical good sample gets a half.
        """
        # The samples of a group cross a limit together less often than their likeness suggests.
        count = np.sqrt(len(groups) * independent_count(np.log(measures[:, 0] + 1e-9), groups))
        # Each is scaled within the reach of its values, since their very highest fit too well.
        shares = max(false_alarms, SCALED_AT) * np.array(SHARES)
        own = np.array(
            [_limit(each, share, count) for each, share in zip(measures.T, shares, strict=True)]
        )
        starts = np.clip(2 * np.median(measures, axis=0) - own, 0, 0.9 * own)
        together = _limit(
            novelties(measures, np.array([starts, own])).max(axis=1), false_alarms, count
        )
        return np.array([starts, starts + together * (own - starts)])

    def false_alarms(self, flagged: Vector, groups: Vector) -> Estimate | None:
        """From held-out calls. One group shows nothing of the next."""
        if (count := len(np.unique(groups))) < 2:
            return None
        rate = share_of_groups(flagged, groups)
        # A kind of good batch that none of these was may still be this common.
        unseen = 1 - (1 - LEVEL) ** (1 / count)
        return Estimate(rate.value, rate.low * (count >= FEWEST_GROUPS), max(rate.high, unseen))

    def summary(self, calls: pd.DataFrame) -> dict[str, float]:
        is_good = calls["label"] == self.classes[0]
        flagged = calls["unfamiliar"].astype(bool)
        return {
            "good": is_good.sum(),
            "false_alarms": flagged[is_good].mean(),
            "caught": flagged[~is_good].mean(),
        }


def novelties(measures: Matrix, limits: Matrix) -> Matrix:
    starts, ends = limits
    return np.maximum(measures - starts, 0) / (ends - starts)


def independent_count(values: Vector, groups: Vector) -> float:
    """How many independent samples tell as much as these do, by Kish's design effect."""
    by_group = pd.Series(values).groupby(groups)
    within = np.square(values - by_group.transform("mean")).sum()
    within /= max(len(values) - by_group.ngroups, 1)
    likeness = max(1 - within / (values.var(ddof=1) or 1), LEAST_LIKENESS)
    return float(len(values) / (1 + (by_group.transform("size").mean() - 1) * likeness))


def _limit(values: Vector, share: float, count: float) -> float:
    """The conformal limit from `count` independent values. For a smaller `share` than they can
    show, their tail is continued as an exponential one.
    """
    rarest = 1 / (count + 1)
    limit = np.quantile(values, min((1 - share) / (1 - rarest), 1))
    excess = 2 * np.maximum(values - np.median(values), 0).mean()
    return max(float(limit + excess * max(np.log(rarest / share), 0)), 1e-6)
