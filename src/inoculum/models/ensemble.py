"""The default model: kernel ridge on several views of the data, averaged by greedy picks."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.disclosure import POOL, pools
from inoculum.core.distances import squared_distances
from inoculum.core.errors import InputError
from inoculum.core.stored import Stored
from inoculum.models import kernel_ridge
from inoculum.models.targets import Classifier, Regressor, TargetModel
from inoculum.models.views import VIEWS
from inoculum.preprocessing.smoothing import coarse, typical_size

PICKS = 10
MISSED = 0.6  # of the kernel's variance of 2; the slopes make up for the rest
# Tuning and fitting are cubic in these counts, so larger sets are thinned to them.
MAX_TUNING, MAX_CENTRES, MAX_FITTED = 400, 800, 10_000
POOLING_POINTS = 2000  # enough to tell which samples are neighbours


class _Member(NamedTuple):
    view: str
    width: float | None
    penalty: float
    share: float = 0.0


class _Ensemble(TargetModel):
    """No sample is kept. A view's members add up to one slope for each point of the view, and
    Gaussian nodes at `centres_`, which are means of several samples.
    """

    MAX_POINTS = 20_000
    STORED = Stored(
        scale="scale_", level="level_", views="views_", centres="centres_", max_points="MAX_POINTS"
    )

    def __init__(self, views: Sequence[str] | None = None) -> None:
        self.views = views

    def _fit(self, X: Stack, targets: Matrix, real: Vector, groups: Vector) -> None:
        if isinstance(self.views, str) or not np.isin(self.views or [], list(VIEWS)).all():
            raise InputError(f"`--views` is {self.views!r}.\nGive a list from {', '.join(VIEWS)}.")
        X = coarse(X, self.MAX_POINTS)
        self.scale_ = typical_size(X)
        self.level_ = targets[real].mean(axis=0)
        X = X / self.scale_

        tuning = _thinned(len(real), MAX_TUNING)
        self.views_: dict[str, dict[str, Any]] = {}
        members = self._pick(X[real[tuning]], targets[real[tuning]], groups[tuning])
        self.views_ = {member.view: self.views_[member.view] for member in members}
        self.centres_ = made_centres(X[real], groups, targets[real].argmax(axis=1))

        if len(X) > MAX_FITTED:
            fitted = _thinned(len(X), MAX_FITTED)
            X, targets = X[fitted], targets[fitted]
        weights, centred = self._weights(targets), targets - self.level_
        for view in self.views_:
            own = [member for member in members if member.view == view]
            self._fit_view(view, own, X, centred, weights)

    def _outputs(self, X: Stack) -> Matrix:
        X = coarse(X, self.MAX_POINTS) / self.scale_
        outputs = np.tile(self.level_, (len(X), 1))
        for view, fitted in self.views_.items():
            features = self._features(view, X)
            distances = _geometry(features, self._features(view, self.centres_))[1]
            outputs += features @ fitted["slopes"]
            for width, heights in fitted["nodes"]:
                outputs += np.exp(-distances / width) @ heights
        return outputs

    def _fit_view(
        self, view: str, members: list[_Member], X: Stack, targets: Matrix, weights: Vector
    ) -> None:
        features, centres = self._features(view, X), self._features(view, self.centres_)
        spanning = _thinned(len(X), MAX_CENTRES)
        products = (features @ features[spanning].T).astype(float)
        to_scores = kernel_ridge.whitening(products[spanning])
        scores = products @ to_scores
        distances, among = _geometry(features, centres)[1], _geometry(centres, centres)[1]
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
        self.views_[view] |= {"slopes": slopes, "nodes": nodes}

    def _pick(self, X: Stack, targets: Matrix, groups: Vector) -> list[_Member]:
        """Give each view and kernel its best penalty, then pick among them with replacement."""
        weights = self._weights(targets)
        groups, judged = self._judgeable(targets, groups)
        candidates, outputs = [], []
        for view in self.views or VIEWS:
            geometry = self._learn_view(view, X)
            for width in kernel_ridge.WIDTHS.values():
                gram = kernel_ridge.kernel(width, *geometry)
                held = kernel_ridge.held_out_outputs(gram, targets - self.level_, weights, groups)
                held += self.level_
                best = self._loss(held, targets, weights * judged).argmin()
                candidates.append(_Member(view, width, float(kernel_ridge.PENALTIES[best])))
                outputs.append(held[best])

        # Starting from the best few keeps the picks from chasing noise.
        stacked = np.array(outputs)
        picks = list(
            np.argsort(self._loss(stacked, targets, weights * judged))[: len(outputs) // 3]
        )
        for _ in range(PICKS):
            means = (stacked[picks].sum(axis=0) + stacked) / (len(picks) + 1)
            picks.append(self._loss(means, targets, weights * judged).argmin())
        return [candidates[at]._replace(share=n / len(picks)) for at, n in Counter(picks).items()]

    def _learn_view(self, view: str, X: Stack) -> tuple[Matrix, Matrix]:
        """Store the centre and units of a view, and return the geometry of `X` in it."""
        features = VIEWS[view].features(X)
        mean = features.mean(axis=0)
        features -= mean
        factor = np.ones_like(mean)
        if VIEWS[view].autoscaled:
            deviation = np.sqrt(np.einsum("ij,ij->j", features, features))
            factor /= deviation + 0.1 * deviation.mean() + 1e-12
            features *= factor
        products, distances = _geometry(features, features)
        unit = float(np.median(distances[distances > 0])) if distances.any() else 1.0
        self.views_[view] = {"form": VIEWS[view], "mean": mean, "factor": factor / unit**0.5}
        return products / unit, distances / unit

    def _features(self, view: str, X: Stack) -> Matrix:
        features = self.views_[view]["form"].features(X)
        features -= self.views_[view]["mean"]
        features *= self.views_[view]["factor"]
        return features

    def _weights(self, targets: Matrix) -> Vector:
        """Halfway between counting every sample alike and every class alike."""
        if not is_classifier(self):
            return np.ones(len(targets))
        weights = (targets @ targets.sum(axis=0)) ** -0.5
        return weights / weights.mean()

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
    pool = pools(np.arcsinh(rough / typical_size(rough)), groups, classes)
    return np.array([X[pool == number].mean(axis=0) for number in range(pool.max() + 1)])


def _geometry(rows: Matrix, columns: Matrix) -> tuple[Matrix, Matrix]:
    """Inner products and squared distances."""
    products = (rows @ columns.T).astype(float)
    return products, squared_distances(rows, columns, products)


def _thinned(count: int, most: int) -> Vector:
    return np.sort(np.random.default_rng(0).permutation(count)[:most])


class EnsembleClassifier(Classifier, _Ensemble):
    """Kernel ridge classifiers on several views, tuned by leaving out one group at a time.

    Members are picked as by Caruana, Niculescu-Mizil, Crew and Ksikes (2004).

    Args:
        views: Names from `inoculum.models.views.VIEWS`; all of them by default.
    """


class EnsembleRegressor(Regressor, _Ensemble):
    """Kernel ridge regressors on several views, tuned by leaving out one group at a time.

    Members are picked as by Caruana, Niculescu-Mizil, Crew and Ksikes (2004).

    Args:
        views: Names from `inoculum.models.views.VIEWS`; all of them by default.
    """
