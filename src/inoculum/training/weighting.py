"""More weight for the samples of new conditions, as far as held-out groups bear that out.

A few new samples among many old ones hardly move a model, though the next ones will be like them.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtri

from inoculum.core.arrays import Stack, Vector
from inoculum.core.notes import Decision
from inoculum.models.samples import Context, Samples
from inoculum.models.validation import cross_validate
from inoculum.training.comparison import Comparison
from inoculum.training.out_of_fold import COVERAGE
from inoculum.training.study import Study

FEWEST_NEW = 4
CLEAR = 3.0  # standard errors, since many cuts are tried
NEW_TO_OLD = 3  # the new samples together count up to so many times the old
HARM = 2.0  # standard errors


@dataclass(frozen=True)
class Weighting:
    """`weights` has one for each sample, and is None if all count alike."""

    weights: Vector | None = None
    decisions: tuple[Decision, ...] = ()

    def applied(self, samples: Samples) -> Samples:
        return replace(samples, context=replace(samples.context, weights=self.weights))


def weigh_new(study: Study, comparison: Comparison | None, novelty: Vector) -> Weighting:
    """The higher of two weights, or the lower, unless it clearly raises the held-out error.

    A few new samples can seldom prove a gain, but they can show harm.
    """
    if comparison is None:
        return Weighting()
    samples, recipe, folds = study.samples, comparison.chosen, comparison.folds[:1]
    errors = _errors(samples, comparison.outputs[recipe.name][:1])
    if (found := _new_samples(study, errors, novelty)) is None:
        return Weighting()
    is_new, called = found
    alike = f"The {is_new.sum()} {called} count like the others."
    if "weights" not in Context().asked_by(recipe.steps[-1].fit):
        return Weighting(None, (Decision(alike, f"{recipe.model} takes no weights."),))

    top = NEW_TO_OLD * max(np.sum(~is_new) / is_new.sum(), 1)
    for weight in (round(top), round(top**0.5)):
        weighting = Weighting(np.where(is_new, weight, 1.0))
        outputs = cross_validate([recipe], weighting.applied(samples), folds)[recipe.name]
        changes = pd.Series(_errors(samples, outputs) - errors).groupby(is_new)
        shares = np.array([1, NEW_TO_OLD])
        if changes.mean() @ shares <= HARM * np.hypot(*changes.sem() * shares):
            old, new = changes.mean() / pd.Series(errors + 1e-300).groupby(is_new).mean()
            decision = Decision(
                f"In the saved model, each of the {is_new.sum()} {called} counts {weight} times.",
                f"On held-out groups that changed their error by {new:+.0%}, and that of the "
                f"others by {old:+.0%}. The scores are those with equal weights.",
            )
            return replace(weighting, decisions=(decision,))
    return Weighting(None, (Decision(alike, "More weight raised the error on held-out groups."),))


def _errors(samples: Samples, outputs: Stack) -> Vector:
    """The size of a number's error, or the probability that was denied to the true class."""
    task = samples.task
    calls = task.calls(outputs[0], task.calibrate(outputs, samples.y, samples.groups), COVERAGE)
    if not task.classes:
        return np.abs(calls["prediction"].to_numpy() - samples.y)
    columns = calls.columns.get_indexer([f"p({label})" for label in task.labels(samples.y)])
    return 1 - calls.to_numpy()[np.arange(len(calls)), columns].astype(float)


def _new_samples(study: Study, errors: Vector, novelty: Vector) -> tuple[Vector, str] | None:
    """Those of the newest source, or else the latest ones if they stand out; and their name."""
    dates, order = pd.Series(study.dates), study.samples.context.run_order
    if "source" in study.names and study.names["source"].nunique() > 1:
        sources = study.names["source"]
        days = dates.groupby(sources, sort=False).median()
        newest = days.index[-1] if days.hasnans else days[::-1].idxmax()
        if FEWEST_NEW <= (sources == newest).sum() <= len(sources) - FEWEST_NEW:
            return (sources == newest).to_numpy(), f"{study.noun} of {newest}"
    is_dated = dates.notna().mean() > 0.9
    # New runs are added at the end of a list.
    listed = np.arange(len(dates)) if order is None else order
    places = (dates if is_dated else pd.Series(listed)).rank(method="min", na_option="top")
    if (is_new := _odd_tail(study.samples, places.to_numpy(), errors, novelty)) is None:
        return None
    since = f"from {dates[is_new].min():%Y-%m-%d} on" if is_dated else "that come last"
    return is_new, f"{study.noun} {since}"


def _odd_tail(samples: Samples, places: Vector, *signs: Vector) -> Vector | None:
    """The last `places`, up to a quarter of all, in which held-out samples did clearly worse."""
    order = np.argsort(-places, kind="stable")
    sizes = np.arange(1, len(order) + 1)
    is_cut = np.r_[np.diff(places[order]) < 0, False] & (sizes >= FEWEST_NEW)
    is_cut &= sizes <= len(order) / 4
    # In a list that is sorted by the target, the end is a kind of sample and no new condition.
    if not is_cut.any() or pd.Series(places).corr(pd.Series(samples.y).rank()) ** 2 > 0.7:
        return None
    scores = ndtri((pd.DataFrame(np.transpose(signs)).rank() - 0.5) / len(order))
    scores = (scores - scores.groupby(samples.strata).transform("mean")).mean(axis=1).to_numpy()
    groups = pd.Series(samples.groups[order])
    pairs = 2 * groups.groupby(groups).cumcount().cumsum().to_numpy()
    earlier = order[len(order) // 4 :]
    variances = sizes * scores.var() + pairs * _shared(scores[earlier], samples.groups[earlier])
    totals, sizes = scores[order].cumsum()[is_cut], sizes[is_cut]
    clarity = totals / np.sqrt(variances[is_cut] * (1 - sizes / len(order)) + 1e-12)
    if clarity.max() < CLEAR:
        return None
    return places >= places[order[sizes[clarity.argmax()] - 1]]


def _shared(scores: Vector, groups: Vector) -> float:
    """The covariance of two samples of one group, which err together."""
    own = pd.Series(scores - scores.mean()).groupby(groups)
    products = np.square(own.sum()).sum() - len(scores) * scores.var()
    return max(products, 0) / max((own.size() * (own.size() - 1)).sum(), 1)
