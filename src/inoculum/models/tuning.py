"""Which views, kernels and penalties the ensemble blends, by their errors on held-out groups."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.distances import squared_distances
from inoculum.core.folds import grouped_splits
from inoculum.models import kernel_ridge
from inoculum.models.views import SignalView

# A view's `form`, and the `mean` and `factor` of each of its points.
FittedView: TypeAlias = dict[str, Any]

SHORTLIST, FOCUSED = 3, 2  # the best views get every kernel, and the very best a focused twin
FOCUS_ROUNDS, FOCUS_FOLDS = 2, 4
RESAMPLES, PICKS = 30, 4
LEAST_SHARE = 0.04


class Member(NamedTuple):
    view: str
    width: float | None
    penalty: float
    share: float = 0.0


@dataclass(frozen=True)
class Tuning:
    """Real samples, with their centred `targets`.

    `errors` turns outputs into errors, which are zero for a sample that cannot be judged.
    """

    X: Stack
    targets: Matrix
    weights: Vector
    groups: Vector
    errors: Callable[[Stack], Stack]

    def blend(self, forms: Mapping[str, SignalView]) -> tuple[dict[str, FittedView], list[Member]]:
        """The members, and the views that they use."""
        views, geometry, held = {}, {}, {}
        for name, form in forms.items():
            views[name], geometry[name] = self._learned(form)

        def add(view: str, width: float | None, outputs: Stack | None = None) -> Member:
            if outputs is None:
                gram = kernel_ridge.kernel(width, *geometry[view])
                outputs = kernel_ridge.held_out_outputs(
                    gram, self.targets, self.weights, self.groups
                )
            errors = self.errors(outputs)
            best = self._loss(errors).argmin()
            held[member := Member(view, width, float(kernel_ridge.PENALTIES[best]))] = errors[best]
            return member

        linear, wide, narrow = kernel_ridge.WIDTHS.values()
        screened = [add(name, wide) for name in forms]
        screened.sort(key=lambda member: self._loss(held[member]))
        for rank, (name, *_) in enumerate(screened[:SHORTLIST]):
            add(name, narrow)
            penalty = add(name, linear).penalty
            if rank < FOCUSED and len(np.unique(self.groups)) > 2:
                twin = f"focused {name}"
                views[twin], outputs = self._focused(views[name], penalty)
                for width, each in outputs.items():
                    add(twin, width, each)

        shares = self._shares(np.array(list(held.values())))
        members = [m._replace(share=share) for m, share in zip(held, shares, strict=True) if share]
        return {member.view: views[member.view] for member in members}, members

    def _learned(self, form: SignalView) -> tuple[FittedView, tuple[Matrix, Matrix]]:
        features = form.features(self.X)
        mean = features.mean(axis=0)
        features -= mean
        factor = np.ones_like(mean)
        if form.autoscaled:
            deviation = np.sqrt(np.einsum("ij,ij->j", features, features))
            factor /= deviation + 0.1 * deviation.mean() + 1e-12
            features *= factor
        products, distances = geometry_of(features, features)
        unit = _usual(distances)
        view = {"form": form, "mean": mean, "factor": factor / unit**0.5}
        return view, (products / unit, distances / unit)

    def _focused(
        self, view: FittedView, penalty: float
    ) -> tuple[FittedView, dict[float | None, Stack]]:
        """The view with more weight on the points that matter, and its held-out outputs.

        The weights are learned from the targets, so no closed form can hold a group out.
        """
        features = features_in(view, self.X)
        size = len(kernel_ridge.PENALTIES), *self.targets.shape
        outputs = {width: np.empty(size) for width in kernel_ridge.FOCUSED_WIDTHS}
        for train, test in grouped_splits(self.groups, None, FOCUS_FOLDS, seed=0):
            known = features[train], self.targets[train], self.weights[train]
            weighted = features * _relevance(*known, penalty)
            products, distances = geometry_of(weighted, weighted)
            unit = _usual(distances[np.ix_(train, train)])
            for width, held in outputs.items():
                gram = kernel_ridge.kernel(width, products[train] / unit, distances[train] / unit)
                held[:, test] = kernel_ridge.path(gram[:, train], *known[1:], gram[:, test].T)
        relevance = _relevance(features, self.targets, self.weights, penalty)
        features *= relevance
        unit = _usual(geometry_of(features, features)[1])
        return view | {"factor": view["factor"] * relevance / unit**0.5}, outputs

    def _loss(self, errors: Stack) -> Vector:
        """Sizes and not squares, or one sample far from the rest would make every choice."""
        return np.sqrt(np.square(errors).sum(axis=-1)) @ self.weights

    def _shares(self, errors: Stack) -> Vector:
        """Greedy picks with replacement, repeated on resampled groups so as not to chase noise.

        A sample that most members get wrong counts for less, which is near to summing sizes.
        """
        sizes = np.sqrt(np.square(errors).sum(axis=-1))
        usual = np.median(sizes, axis=0) + np.median(sizes) + 1e-3 * sizes.mean() + 1e-300
        errors = errors * np.sqrt(self.weights / usual)[:, None]
        groups, group_of = np.unique_inverse(self.groups)
        luck = np.random.default_rng(0).exponential(size=(RESAMPLES, len(groups)))[:, group_of]
        by_sample = errors.transpose(1, 0, 2) @ errors.transpose(1, 2, 0)
        products = np.tensordot(luck, by_sample, axes=1)
        counts = np.zeros((RESAMPLES, len(errors)))
        for _ in range(PICKS):
            rises = 2 * np.einsum("rij,rj->ri", products, counts) + np.einsum("rii->ri", products)
            counts[np.arange(RESAMPLES), rises.argmin(axis=1)] += 1
        shares = counts.sum(axis=0) / counts.sum()
        shares[shares < LEAST_SHARE] = 0
        return shares / shares.sum()


def features_in(view: FittedView, X: Stack) -> Matrix:
    features = view["form"].features(X)
    features -= view["mean"]
    features *= view["factor"]
    return features


def geometry_of(rows: Matrix, columns: Matrix) -> tuple[Matrix, Matrix]:
    """Inner products and squared distances."""
    products = (rows @ columns.T).astype(float)
    return products, squared_distances(rows, columns, products)


def _usual(distances: Matrix) -> float:
    """The median of those that are more than rounding error."""
    apart = distances[distances > 1e-6 * distances.mean()]
    return float(np.partition(apart, len(apart) // 2)[len(apart) // 2]) if len(apart) else 1.0


def _relevance(features: Matrix, targets: Matrix, weights: Vector, penalty: float) -> Vector:
    """A weight for each point: the root of its slopes' size in reweighted ridge regression."""
    relevance, weighted = np.ones(features.shape[1], features.dtype), features
    for _ in range(FOCUS_ROUNDS):
        products, distances = geometry_of(weighted, weighted)
        gram = kernel_ridge.kernel(None, products / _usual(distances), distances)
        dual = np.linalg.solve(gram + np.diag(max(penalty, 1e-4) / weights), targets)
        slopes = (dual / (np.abs(dual).max() or 1)).T.astype(features.dtype) @ weighted * relevance
        powers = np.square(slopes).sum(axis=0)
        if not powers.any():
            break
        relevance = (powers / powers.mean()) ** 0.25
        weighted = features * relevance
    return relevance
