"""Which views, kernels and penalties the ensemble blends, by their errors on held-out groups."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy.ndimage import gaussian_filter

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.disclosure import POOL, winsorised
from inoculum.core.distances import squared_distances
from inoculum.core.folds import grouped_splits
from inoculum.core.linear import compact, discounted, leading_axes
from inoculum.models import kernel_ridge
from inoculum.models.views import SignalView

# A view's `form`, and the `mean` and `factor` of each of its points. A log view adds each one's
# `zero` and `unit`, and a whitened view the `axes` of scatter and their `weights`.
FittedView: TypeAlias = dict[str, Any]
# A view that was adapted to the targets, and its held-out outputs for each width of kernel.
Twin: TypeAlias = tuple[FittedView, dict[float | None, Stack]]

SHORTLIST = 3  # the best views get every kernel
FAINT, WEAK = "arcsinh", 0.7  # the view in which faint peaks count; a share of the error of a guess
FOCUS_ROUNDS, TWIN_FOLDS = 3, 4
FOCUS, BLUR = 0.7, 0.005  # a power of the slopes' size; a share of a signal's first axis
FOCUSED_WIDTHS, WHITENED_WIDTHS = (None, 1.0), (2.0, 0.5)
MOST_AXES, MOST_BINS, LEAST_SCATTER = 30, 8, 0.003  # the last as a share of all the scatter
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
        penalties = {}
        for name, *_ in screened[:SHORTLIST]:
            add(name, narrow)
            penalties[name] = add(name, linear).penalty
        if len(np.unique(self.groups)) > 2:
            # Only the points of a signal, which has a background, are like their neighbours.
            best, blur = screened[0].view, BLUR * any(form.knots for form in forms.values())
            twins = {
                f"focused {best}": self._focused(views[best], penalties[best], blur),
                f"whitened {best}": self._whitened(views[best]),
            }
            # One small marker among large peaks may lift no view until it is focused on.
            guessing = self._loss(self.errors(np.zeros_like(self.targets)))
            is_weak = self._loss(held[screened[0]]) > WEAK * guessing
            if is_weak and best != FAINT and FAINT in forms:
                penalty = penalties.get(FAINT) or add(FAINT, linear).penalty
                twins[f"focused {FAINT}"] = self._focused(views[FAINT], penalty, blur)
            for name, (view, outputs) in twins.items():
                views[name] = view
                for width, each in outputs.items():
                    add(name, width, each)

        shares = self._shares(np.array(list(held.values())))
        members = [m._replace(share=share) for m, share in zip(held, shares, strict=True) if share]
        return {member.view: views[member.view] for member in members}, members

    def _learned(self, form: SignalView) -> tuple[FittedView, tuple[Matrix, Matrix]]:
        view: FittedView = {"form": form}
        if form.shape == "log":
            held = winsorised(form.features(self.X))
            view["zero"] = held.min(axis=0)
            above = held - view["zero"]
            view["unit"] = 0.3 * np.median(above, axis=0) + 0.02 * above.std(axis=0)
            view["unit"][view["unit"] == 0] = np.inf
        features = _shaped(view, self.X)
        mean = features.mean(axis=0)
        features -= mean
        factor = np.ones_like(mean)
        if form.autoscaled:
            deviation = np.sqrt(np.einsum("ij,ij->j", features, features))
            factor /= deviation + 0.1 * deviation.mean() + 1e-12
            features *= factor
        products, distances = geometry_of(features, features)
        unit = _usual(distances)
        view |= {"mean": mean, "factor": factor / unit**0.5}
        return view, (products / unit, distances / unit)

    def _focused(self, view: FittedView, penalty: float, blur: float) -> Twin:
        """The view with more weight on the points that matter."""
        features, length = features_in(view, self.X), view["form"].seen(self.X[:1]).shape[1]

        def blurred(powers: Vector) -> Vector:
            return gaussian_filter(powers.reshape(length, -1), (blur * length, 0)).ravel()

        def relevance(rows: Vector | slice) -> Vector:
            known = features[rows], self.targets[rows], self.weights[rows]
            return _relevance(*known, penalty, blurred)

        outputs = self._held_out(lambda rows: features * relevance(rows), FOCUSED_WIDTHS)
        factor = relevance(slice(None))
        return _rescaled(view, features * factor, factor), outputs

    def _whitened(self, view: FittedView) -> Twin:
        """The view with less weight along the axes on which samples of like target differ."""
        features = features_in(view, self.X)
        places = compact(features)

        def whitened(rows: Vector) -> Matrix:
            return discounted(places, *_scatter(places[rows], self.targets[rows]))

        axes, weights = _scatter(winsorised(features), self.targets)
        view = _rescaled(view, discounted(features, axes, weights))
        return view | {"axes": axes, "weights": weights}, self._held_out(whitened, WHITENED_WIDTHS)

    def _held_out(
        self, learned_from: Callable[[Vector], Matrix], widths: Sequence[float | None]
    ) -> dict[float | None, Stack]:
        """For features that are learned from the targets, no closed form can hold a group out."""
        size = len(kernel_ridge.PENALTIES), *self.targets.shape
        outputs = {width: np.empty(size) for width in widths}
        for train, test in grouped_splits(self.groups, None, TWIN_FOLDS, seed=0):
            features, known = learned_from(train), (self.targets[train], self.weights[train])
            products, distances = geometry_of(features, features)
            unit = _usual(distances[np.ix_(train, train)])
            for width, held in outputs.items():
                gram = kernel_ridge.kernel(width, products[train] / unit, distances[train] / unit)
                held[:, test] = kernel_ridge.path(gram[:, train], *known, gram[:, test].T)
        return outputs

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
    features = _shaped(view, X)
    features -= view["mean"]
    features *= view["factor"]
    return discounted(features, view["axes"], view["weights"]) if "axes" in view else features


def _shaped(view: FittedView, X: Stack) -> Matrix:
    features = view["form"].features(X)
    return np.arcsinh((features - view["zero"]) / view["unit"]) if "zero" in view else features


def _rescaled(view: FittedView, features: Matrix, factor: Vector | float = 1.0) -> FittedView:
    """The view with a further `factor`, on the scale at which its new `features` lie one apart."""
    unit = _usual(geometry_of(features, features)[1])
    return view | {"factor": view["factor"] * factor / unit**0.5}


def geometry_of(rows: Matrix, columns: Matrix) -> tuple[Matrix, Matrix]:
    """Inner products and squared distances."""
    products = (rows @ columns.T).astype(float)
    return products, squared_distances(rows, columns, products)


def _usual(distances: Matrix) -> float:
    """The median of those that are more than rounding error."""
    apart = distances[distances > 1e-6 * distances.mean()]
    return float(np.partition(apart, len(apart) // 2)[len(apart) // 2]) if len(apart) else 1.0


def _scatter(features: Matrix, targets: Matrix) -> tuple[Matrix, Vector]:
    """The main axes of the scatter within classes or bins of the target, and weights that even it.

    They are as few as the disclosure of samples allows.
    """
    count, kinds = len(features), targets.argmax(axis=1)
    if targets.shape[1] == 1:
        ranks = np.searchsorted(np.sort(targets[:, 0]), targets[:, 0])
        kinds = ranks * min(MOST_BINS, count // 4) // count
    scatter = features.copy()
    for kind in np.unique(kinds):
        scatter[kinds == kind] -= scatter[kinds == kind].mean(axis=0)
    most = min(MOST_AXES, count // (2 * POOL))
    axes = leading_axes(scatter, min(most + 1, *scatter.shape))
    powers = np.square(scatter @ axes.T).sum(axis=0)
    least = LEAST_SCATTER * np.square(scatter).sum() + 1e-12
    return axes[:most], (least + powers[most:].sum()) / (least + powers[:most])


def _relevance(
    features: Matrix,
    targets: Matrix,
    weights: Vector,
    penalty: float,
    blurred: Callable[[Vector], Vector],
) -> Vector:
    """A weight for each point, from the slopes about it in reweighted ridge regression."""
    relevance, weighted = np.ones(features.shape[1], features.dtype), features
    for _ in range(FOCUS_ROUNDS):
        products, distances = geometry_of(weighted, weighted)
        gram = kernel_ridge.kernel(None, products / _usual(distances), distances)
        dual = np.linalg.solve(gram + np.diag(max(penalty, 1e-4) / weights), targets)
        slopes = (dual / (np.abs(dual).max() or 1)).T.astype(features.dtype) @ weighted * relevance
        powers = blurred(np.square(slopes).sum(axis=0))
        if not powers.any():
            break
        relevance = (powers / powers.mean()) ** (FOCUS / 2)
        weighted = features * relevance
    return relevance
