"""A target that belongs to a whole batch is told better by late samples: the score at each age."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from inoculum.core.notes import Finding
from inoculum.core.scoring import Estimate
from inoculum.training.checks.advice import finding
from inoculum.training.comparison import Comparison
from inoculum.training.study import Study

_NOTICED = 0.05  # of a score


@dataclass(frozen=True)
class AgeScore:
    """The score on the samples whose age is from `first` to `last`."""

    first: float
    last: float
    score: Estimate

    def text(self, name: str) -> str:
        return f"{name} {self.first:.4g}" + f" to {self.last:.4g}" * bool(self.last > self.first)


def scores_by_age(study: Study, comparison: Comparison | None) -> list[AgeScore]:
    """For the early, middle and late samples, or just one if only last samples have the target.

    There is none unless the target is the same throughout each of several time courses.
    """
    samples, batch = study.samples, study.roles.batch if study.roles else None
    ages, others = samples.context.ages, study.unlabelled_context.ages
    if comparison is None or ages is None or batch is None:
        return []
    table, unlabelled = pd.DataFrame(samples.X), pd.DataFrame(study.unlabelled)
    rows = table[[batch]].assign(y=samples.y, age=ages).dropna().groupby(batch)
    if (rows["y"].nunique() > 1).mean() > 0.1 or rows.ngroups < 2:
        return []
    if (rows["age"].nunique() > 1).mean() < 0.5:
        earlier = unlabelled[batch].map(rows["age"].min()).to_numpy(float) > others
        is_last = earlier.sum() >= rows.ngroups / 2
        return [AgeScore(np.nanmin(ages), np.nanmax(ages), comparison.score)] * int(is_last)

    known, scores = np.isfinite(ages), []
    ends = np.unique(np.quantile(ages[known], [1 / 3, 2 / 3], method="inverted_cdf"))
    thirds = np.where(known, np.searchsorted(ends, ages), -1)
    for third in np.unique(thirds[known]):
        counted = thirds == third
        counted[counted] = study.task.testable(samples.y[counted], samples.groups[counted])
        if counted.any():
            scoring = study.task.scoring(samples.y, samples.groups, counted)
            earned = scoring.contributions(comparison.outputs[comparison.chosen.name])
            scores.append(
                AgeScore(ages[counted].min(), ages[counted].max(), scoring.estimate(earned))
            )
    return scores if len(scores) > 1 else []


def late_outcome(study: Study, by_age: list[AgeScore]) -> Iterator[Finding]:
    """A class that early samples tell as well as late ones, such as a strain, is no outcome."""
    if not by_age:
        return
    name, early, late = str(study.samples.context.age_name), by_age[0].score, by_age[-1].score
    if len(by_age) == 1:
        fact = f"Only the samples at {by_age[0].text(name)} have {study.target}"
    elif early.value < min(late.low, late.value - _NOTICED) or not study.classes:
        fact = f"Each batch has one {study.target}, and the score counts its last samples too"
    else:
        return
    way = f"to foretell it from early samples, use forecast `--target {study.target}`"
    yield finding("outcome-of-batch", f"{fact}; {way}.")
