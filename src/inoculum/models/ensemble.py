"""The default model: kernel ridge on several views of the data, averaged by greedy picks."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.distances import squared_distances
from inoculum.core.errors import InputError
from inoculum.core.stored import Stored
from inoculum.models import kernel_ridge
from inoculum.models.targets import Classifier, Regressor, TargetModel
from inoculum.models.views import VIEWS
from inoculum.preprocessing.smoothing import coarse, typical_size

PICKS = 10
# Tuning and fitting are cubic in these counts, so larger sets are thinned to them.
MAX_TUNING, MAX_CENTRES, MAX_FITTED = 400, 800, 10_000


class _Ensemble(TargetModel):
    MAX_POINTS = 20_000
    INTERCEPT = 10.0  # added to each kernel, which gives it an intercept that is hardly penalised
    STORED = Stored(
        scale="scale_",
        level="level_",
        views="views_",
        members="members_",
        centres="centres_",
        max_points="MAX_POINTS",
        intercept="INTERCEPT",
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
        self.members_ = self._pick(X[real[tuning]], targets[real[tuning]], groups[tuning])
        self.views_ = {member["view"]: self.views_[member["view"]] for member in self.members_}

        if len(X) > MAX_FITTED:
            fitted = _thinned(len(X), MAX_FITTED)
            X, targets = X[fitted], targets[fitted]
        centres, weights = _thinned(len(X), MAX_CENTRES), self._weights(targets)
        self.centres_ = X[centres]
        for view in self.views_:
            geometry = self._geometry(view, self.centres_ if len(X) == len(centres) else X)
            for member in self._members_of(view):
                gram = kernel_ridge.kernel(member["width"], self.INTERCEPT, *geometry)
                member["dual"] = kernel_ridge.dual_coefficients(
                    gram, centres, targets - self.level_, weights, member["penalty"]
                )

    def _outputs(self, X: Stack) -> Matrix:
        X = coarse(X, self.MAX_POINTS) / self.scale_
        outputs = np.tile(self.level_, (len(X), 1))
        for view in self.views_:
            geometry = self._geometry(view, X)
            for member in self._members_of(view):
                gram = kernel_ridge.kernel(member["width"], self.INTERCEPT, *geometry)
                outputs += member["share"] * gram @ member["dual"]
        return outputs

    def _pick(self, X: Stack, targets: Matrix, groups: Vector) -> list[dict[str, Any]]:
        """Give each view and kernel its best penalty, then pick among them with replacement."""
        weights = self._weights(targets)
        groups, judged = self._judgeable(targets, groups)
        candidates, outputs = [], []
        for view in self.views or VIEWS:
            geometry = self._learn_view(view, X)
            for name, width in kernel_ridge.WIDTHS.items():
                gram = kernel_ridge.kernel(width, self.INTERCEPT, *geometry)
                held = kernel_ridge.held_out_outputs(gram, targets - self.level_, weights, groups)
                held += self.level_
                best = self._loss(held, targets, weights * judged).argmin()
                penalty = float(kernel_ridge.PENALTIES[best])
                candidates.append(
                    {"view": view, "kernel": name, "width": width, "penalty": penalty}
                )
                outputs.append(held[best])

        # Starting from the best few keeps the picks from chasing noise.
        stacked = np.array(outputs)
        picks = list(
            np.argsort(self._loss(stacked, targets, weights * judged))[: len(outputs) // 3]
        )
        for _ in range(PICKS):
            means = (stacked[picks].sum(axis=0) + stacked) / (len(picks) + 1)
            picks.append(self._loss(means, targets, weights * judged).argmin())
        return [candidates[at] | {"share": n / len(picks)} for at, n in Counter(picks).items()]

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

    def _geometry(self, view: str, X: Stack) -> tuple[Matrix, Matrix]:
        centres = self._features(view, self.centres_)
        return _geometry(centres if X is self.centres_ else self._features(view, X), centres)

    def _features(self, view: str, X: Stack) -> Matrix:
        features = self.views_[view]["form"].features(X)
        features -= self.views_[view]["mean"]
        features *= self.views_[view]["factor"]
        return features

    def _members_of(self, view: str) -> list[dict[str, Any]]:
        return [member for member in self.members_ if member["view"] == view]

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
