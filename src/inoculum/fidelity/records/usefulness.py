"""What the paper's classifier learns from synthetic records, scored on real ones."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from inoculum.core.arrays import Matrix
from inoculum.core.folds import Split, over_splits, splits_of
from inoculum.core.scoring import Estimate
from inoculum.models.pca_forest import PCAForestClassifier, PCAForestRegressor
from inoculum.models.recipe import fit_steps, outputs, resampled
from inoculum.models.samples import Samples
from inoculum.models.validation import HeldOut, assembled, make_folds
from inoculum.preprocessing.scaling import LogMinMax
from inoculum.synthesis.methods import is_neural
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
    as_given: Estimate | None = None
    synthetic: Estimate | None = None
    both: Estimate | None = None
    gain: Estimate | None = None


def measure_usefulness(
    real: Samples, made: Samples, sampler: RecordSampler | None, seed: int
) -> Usefulness | None:
    """None when holding out groups can test nothing, as with one class."""
    if not real.testable.any():
        return None
    scoring = real.task.scoring(real.y, real.groups, real.testable)
    splits = splits_of(make_folds(real, 1, seed)[0])
    work, shared = partial(_fold, real, sampler, seed), None if is_neural(sampler) else real.X
    fits = over_splits(work, real.groups, splits, "Cross-validating", shared=shared)
    found = assembled(fits, splits, len(real))
    if np.ptp(made.y) > 0:
        found["as_given"] = _calls(made, real, seed)[None]
    earned = {name: scoring.contributions(each) for name, each in found.items()}
    scores = {name: scoring.estimate(each) for name, each in earned.items()}
    if sampler is not None:
        scores["gain"] = scoring.gain(earned["both"], earned["real"])
    return Usefulness(scoring.key, scoring.chance, **scores)


def _fold(real: Samples, sampler: RecordSampler | None, seed: int, split: Split) -> HeldOut:
    known, unseen = map(real.take, split)
    sets = {"real": known}
    if sampler is not None:
        sets["both"] = resampled(sampler, known)
        made = sets["both"].only_made()
        # With no real records, the scale too has to come from the made ones.
        sets["synthetic"] = Samples.real(made.X, made.y, np.arange(len(made)))
    return HeldOut({name: _calls(part, unseen, seed) for name, part in sets.items()})


def _calls(training: Samples, unseen: Samples, seed: int) -> Matrix:
    forest = PCAForestClassifier if unseen.task.classes else PCAForestRegressor
    fitted = fit_steps([LogMinMax(), forest(random_state=seed)], training)
    return outputs(fitted, unseen.X, unseen.task)
