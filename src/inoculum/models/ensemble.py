"""The default model: kernel ridge on several views of the data, averaged by greedy picks."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from sklearn.base import is_classifier

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.disclosure import POOL, pools
from inoculum.core.errors import InputError
from inoculum.core.hyperbolic import arcsinh
from inoculum.core.stored import Stored
from inoculum.models import kernel_ridge
from inoculum.models.targets import Classifier, Regressor, TargetModel
from inoculum.models.tuning import FittedView, Tuning, features_in, geometry_of
from inoculum.models.views import SIGNAL_VIEWS, VIEWS
from inoculum.preprocessing.smoothing import coarse, typical_size

MISSED = 0.15  # of the kernel's variance of 2; the slopes make up for the rest
# Tuning and fitting are cubic in these counts, so larger sets are thinned to them.
MAX_TUNING, MAX_SPANNING, MAX_CENTRES, MAX_FITTED = 400, 800, 400, 10_000
POOLING_POINTS = 2000  # enough to tell which samples are neighbours


class _Ensemble(TargetModel):
    """No sample is kept. A view's members add up to one slope for each point of the view, and
    Gaussian nodes at `centres_`, which are means of several samples.
    """

    MAX_POINTS = 20_000
    STORED = Stored(
        scale="scale_", level="level_", views="views_", centres="centres_", max_points="MAX_POINTS"
    )

    def __init__(self, views: Sequence[str] | None = None, warm_start: bool = False) -> None:
        self.views = views
        self.warm_start = warm_start

    def fit(
        self,
        X: Stack,
        y: Vector,
        groups: Vector | None = None,
        synthetic: Vector | None = None,
        weights: Vector | None = None,
    ) -> Self:
        """As `TargetModel.fit`. `weights` say how much each sample counts."""
        X, targets, real, groups = self._checked(X, y, groups, synthetic)
        weights = np.ones(len(X)) if weights is None else np.asarray(weights)
        if isinstance(self.views, str) or not np.isin(self.views or [], list(VIEWS)).all():
            raise InputError(f"`--views` is {self.views!r}.\nGive a list from {', '.join(VIEWS)}.")
        X = coarse(X, self.MAX_POINTS)
        if not (self.warm_start and hasattr(self, "members_")):
            self._tune(X[real], targets[real], groups, weights[real])
        gains = self._gains(targets)
        self.level_ = gains * targets[real].mean(axis=0)
        X = X / self.scale_

        if len(X) > MAX_FITTED:
            fitted = _thinned(len(X), MAX_FITTED, weights)
            X, targets, weights = X[fitted], targets[fitted], weights[fitted]
        weights, centred = self._weights(targets, weights), gains * targets - self.level_
        self.views_: dict[str, FittedView] = {
            name: self._fit_view(name, X, centred, weights) for name in self.views_
        }
        return self

    def _outputs(self, X: Stack) -> Matrix:
        X = coarse(X, self.MAX_POINTS) / self.scale_
        outputs = np.tile(self.level_, (len(X), 1))
        for view in self.views_.values():
            features = features_in(view, X)
            outputs += features @ view["slopes"]
            if view["nodes"]:
                distances = geometry_of(features, features_in(view, self.centres_))[1]
            for width, heights in view["nodes"]:
                outputs += np.exp(-distances / width) @ heights
        return outputs

    def _fit_view(self, name: str, X: Stack, targets: Matrix, weights: Vector) -> FittedView:
        view, members = self.views_[name], [each for each in self.members_ if each.view == name]
        features, centres = features_in(view, X), features_in(view, self.centres_)
        spanning = _thinned(len(X), MAX_SPANNING) if len(X) > MAX_SPANNING else slice(None)
        products = (features @ features[spanning].T).astype(float)
        to_scores = kernel_ridge.whitening(products[spanning])
        scores = products @ to_scores
        distances, among = geometry_of(features, centres)[1], geometry_of(centres, centres)[1]
        norms = np.square(scores).sum(axis=1)

        slopes, nodes = np.zeros((scores.shape[1], targets.shape[1])), []
        for _, width, penalty, share in members:
            gain, design, penalties = 1.0, scores, penalty / weights
            if width:
                to_nodes = kernel_ridge.whitening(np.exp(-among / width))
                bumps = np.exp(-distances / width) @ to_nodes
                # Between so few centres, the kernel's first-order term stands in for it.
                gain = np.sqrt(2 / width * np.exp(-2 * norms / width).mean())
                design = np.c_[gain * scores, bumps]
                # What the centres miss of a sample counts as noise (Snelson and Ghahramani 2005).
                penalties = penalties + MISSED * np.maximum(1 - np.square(bumps).sum(axis=1), 0)
            level, coefficients = kernel_ridge.ridge(design, share * targets, penalties)
            self.level_ = self.level_ + level
            slopes += gain * coefficients[: len(slopes)]
            if width:
                nodes.append((width, to_nodes @ coefficients[len(slopes) :]))
        slopes = features[spanning].T @ (to_scores @ slopes)
        return view | {"slopes": slopes, "nodes": nodes}

    def _tune(self, X: Stack, targets: Matrix, groups: Vector, weights: Vector) -> None:
        """All that is learned from the real samples alone."""
        self.scale_ = typical_size(X)
        X = X / self.scale_
        self.centres_ = made_centres(X, groups, targets.argmax(axis=1))
        some, level = _thinned(len(X), MAX_TUNING, weights), targets.mean(axis=0)
        X, targets = X[some], targets[some]
        groups, judged = self._judgeable(targets, groups[some])

        def errors(outputs: Stack) -> Stack:
            return self._misses(outputs + level, targets) * judged[:, None]

        tuning = Tuning(X, targets - level, self._weights(targets, weights[some]), groups, errors)
        forms = {name: VIEWS[name] for name in self.views or SIGNAL_VIEWS}
        self.views_, self.members_ = tuning.blend(forms)

    def _weights(self, targets: Matrix, weights: Vector) -> Vector:
        """Halfway between counting every sample alike and every class alike."""
        if is_classifier(self):
            weights = weights * (targets @ targets.sum(axis=0)) ** -0.5
        return weights / weights.mean()

    def _gains(self, targets: Matrix) -> Vector:
        """Shrinkage pulls every call towards the common classes, so rare ones get more output."""
        if not is_classifier(self):
            return np.ones(1)
        counts = targets.sum(axis=0)
        return (counts / counts.mean()) ** -0.25

    def _judgeable(self, targets: Matrix, groups: Vector) -> tuple[Vector, Vector]:
        """Groups to hold out, and the samples whose class is still known without their group.

        When most classes lie in one group each, only single samples can be held out.
        """
        if is_classifier(self):
            spread = np.array([len(np.unique(groups[column > 0])) > 1 for column in targets.T])
            judged = targets @ spread
            if judged.mean() > 0.5:
                return groups, judged
            groups = np.arange(len(groups))
        return groups, np.ones(len(groups))


def made_centres(X: Stack, groups: Vector, classes: Vector) -> Stack:
    """Means of neighbouring samples. All steps of a model use the same, so none adds to another.

    The means come before any view: those of several views together would give the samples away.
    """
    if len(X) > POOL * MAX_CENTRES:
        chosen = _thinned(len(X), POOL * MAX_CENTRES)
        X, groups, classes = X[chosen], groups[chosen], classes[chosen]
    rough = coarse(X, POOLING_POINTS).reshape(len(X), -1)
    pool = pools(arcsinh(rough / typical_size(rough)), groups, classes)
    return np.array([X[pool == number].mean(axis=0) for number in range(pool.max() + 1)])


def _thinned(count: int, most: int, weights: Vector | None = None) -> Vector:
    """A random choice, of which up to half is kept for the samples that weigh most."""
    order = np.random.default_rng(0).permutation(count)
    if weights is not None:
        heavy = order[weights[order] > weights.min()][: most // 2]
        order = np.r_[heavy, order[~np.isin(order, heavy)]]
    return np.sort(order[:most])


class EnsembleClassifier(Classifier, _Ensemble):
    """Kernel ridge classifiers on several views, tuned by leaving out one group at a time.

    Members are picked as by Caruana, Niculescu-Mizil, Crew and Ksikes (2004).

    Args:
        views: Names from `inoculum.models.views.VIEWS`; by default, those that suit signals.
        warm_start: Keep the tuning of the last fit. For the same real samples, with synthetic ones.
    """


class EnsembleRegressor(Regressor, _Ensemble):
    """Kernel ridge regressors on several views, tuned by leaving out one group at a time.

    Members are picked as by Caruana, Niculescu-Mizil, Crew and Ksikes (2004).

    Args:
        views: Names from `inoculum.models.views.VIEWS`; by default, those that suit signals.
        warm_start: Keep the tuning of the last fit. For the same real samples, with synthetic ones.
    """
