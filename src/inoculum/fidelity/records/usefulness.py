"""What the paper's classifier learns from synthetic records, scored on real ones."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn.base import clone

from inoculum.core.arrays import Matrix, Stack
from inoculum.core.folds import Split, splits_of
from inoculum.core.parallel import parallel_map
from inoculum.core.scoring import Estimate, Scoring, is_numeric
from inoculum.models.pca_forest import PCAForestClassifier, PCAForestRegressor
from inoculum.models.recipe import Samples, fit_steps, outputs
from inoculum.models.validation import make_folds, output_width, testable
from inoculum.preprocessing.scaling import LogMinMax
from inoculum.synthesis.record_sampler import RecordSampler


@dataclass(frozen=True)
class Usefulness:
    """Scores on held-out groups of real records, by what the model was trained on.

    `synthetic`, `both` and `gain` need the synthesiser, to refit it without the held-out groups.
    `as_given` trains on the given records, so it is inflated if they descend from these real ones.
    """

    metric: str
    chance: float
    real: Estimate
    as_given: Estimate | None
    synthetic: Estimate | None = None
    both: Estimate | None = None
    gain: Estimate | None = None


def measure_usefulness(
    real: Samples, made: Samples, sampler: RecordSampler | None, seed: int
) -> Usefulness | None:
    """None when holding out groups can test nothing, as with one class."""
    counted = testable(real.y, real.groups)
    if not counted.any():
        return None
    scoring, width = Scoring(real.y, real.groups, counted), output_width(real)
    splits = splits_of(make_folds(real, 1, seed)[0])
    fits = list(parallel_map(partial(_fold, real, sampler, seed), splits, "Cross-validating"))
    order = np.argsort(np.concatenate([test for _, test in splits]))
    credits = {
        name: scoring.credits(np.concatenate([fit[name] for fit in fits])[None, order])
        for name in fits[0]
    }
    scores = {name: scoring.estimate(earned) for name, earned in credits.items()}
    if sampler is not None:
        scores["gain"] = scoring.gain(credits["both"], credits["real"])
    as_given = None
    if np.ptp(made.y) > 0:
        as_given = scoring.estimate(scoring.credits(_calls(made, real.X, width, seed)[None]))
    metric = "r2" if scoring.numeric else "balanced_accuracy"
    return Usefulness(metric, scoring.chance, as_given=as_given, **scores)


def _fold(
    real: Samples, sampler: RecordSampler | None, seed: int, split: Split
) -> dict[str, Matrix]:
    known = real.take(split[0])
    sets = {"real": known}
    if sampler is not None:
        X, y = clone(sampler).fit_resample(known.X, known.y, known.groups)
        count = len(y) - len(known)
        sets["both"] = Samples(X, y, known.groups, count)
        sets["synthetic"] = Samples(X[-count:], y[-count:], np.arange(count))
    unseen = real.X[split[1]]
    return {name: _calls(part, unseen, output_width(real), seed) for name, part in sets.items()}


def _calls(training: Samples, unseen: Stack, width: int, seed: int) -> Matrix:
    forest = PCAForestRegressor if is_numeric(training.y) else PCAForestClassifier
    return outputs(fit_steps([LogMinMax(), forest(random_state=seed)], training), unseen, width)
