"""The default model of mixtures: a matched filter for each part."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import log_expit
from sklearn.base import ClassifierMixin
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.disclosure import POOL, winsorised
from inoculum.core.estimators import FLOATS, StackEstimator
from inoculum.core.folds import Split, balanced_folds, splits_of
from inoculum.core.linear import decomposed, leading_axes, logistic_lines
from inoculum.core.stored import Stored
from inoculum.models.blending import blended, draw_shares, makeable
from inoculum.models.kernel_ridge import whitening
from inoculum.models.mixtures import SURE, Mixtures
from inoculum.models.targets import BATCH
from inoculum.preprocessing.scaling import log_unit
from inoculum.preprocessing.smoothing import coarse

PENALTIES = np.logspace(1, -4, 6)  # in mean eigenvalues of the samples that lack the part
PICKS = 3
MAX_SAMPLES, REPEATED_UP_TO = 400, 150  # the work is cubic in the samples
SIGNAL_FLOOR, COLUMN_FLOOR = 1.0, 0.1  # added to each point's noise, in means of it
PURE_WEIGHT = 0.2  # a pure sample needs no threshold, since something must be in it
PRIOR_POWER = 0.15  # 0 would suit balanced accuracy best, and 1 plain accuracy


@dataclass(frozen=True)
class _View:
    """Samples, their winsorised forms and made mixtures, in coordinates that keep inner products.

    The last coordinate is what a mixture has outside the span of the samples.
    """

    form: dict[str, Any]
    asked: Matrix  # the samples, and then the mixtures
    tame: Matrix
    spanning: Matrix
    to_coordinates: Matrix

    @classmethod
    def of(cls, form: dict[str, Any], X: Matrix, made: Matrix) -> Self:
        form = form | {"mean": _features(form | {"mean": 0}, X).mean(axis=0)}
        own, mixed = _features(form, X), _features(form, made).astype(float)
        spanning = np.vstack([own, winsorised(own)], dtype=float)
        gram = spanning @ spanning.T
        to_coordinates = np.pad(whitening(gram), ((0, 0), (0, 1)))
        places = np.vstack([gram, mixed @ spanning.T]) @ to_coordinates
        own, tame, inside = np.split(places, [len(X), len(spanning)])
        inside[:, -1] = np.sqrt(np.maximum(_squares(mixed) - _squares(inside), 0))
        return cls(form, np.vstack([own, inside]), tame, spanning, to_coordinates)

    def points(self, vectors: Matrix) -> Matrix:
        return (vectors @ self.to_coordinates.T @ self.spanning).astype(np.float32)


class UnmixingClassifier(ClassifierMixin, StackEstimator):
    """Finds each part by what it adds that the samples without it never show.

    That is the net analyte signal (Lorber 1986). It is weighed against what no training sample
    explains, as in the adaptive cosine estimator (Kraut and Scharf 1999), so that a faint part
    counts in a clean sample, and not in a strange one. Filters and thresholds are chosen on
    held-out groups.

    Args:
        mixtures: The classes and their parts. `y` holds positions among those classes.
        mixing: Also set the thresholds on mixtures that are made of each fold's held-out samples.
        charge: For mixing in ion mobility; see `Mixing`.
        tabular: Whether `X` holds unrelated columns, and not the points of a signal.
        random_state: Seed of the folds and the mixing.
    """

    MAX_POINTS = 10_000
    STORED = Stored(
        mixtures="mixtures",
        classes="classes_",
        views="views_",
        intercepts="intercepts_",
        priors="priors_",
        max_points="MAX_POINTS",
    )

    def __init__(
        self,
        mixtures: Mixtures,
        mixing: bool = False,
        charge: float | None = None,
        tabular: bool = False,
        random_state: int = 0,
    ) -> None:
        self.mixtures = mixtures
        self.mixing = mixing
        self.charge = charge
        self.tabular = tabular
        self.random_state = random_state

    def fit(
        self,
        X: Stack,
        y: Vector,
        groups: Vector | None = None,
        synthetic: Vector | None = None,
        ages: Vector | None = None,
    ) -> Self:
        X, y = validate_data(self, X, y, allow_nd=True, dtype=FLOATS)
        make_up, rng = self.mixtures.make_up, np.random.default_rng(self.random_state)
        rows = pd.DataFrame({"y": y, "group": np.arange(len(y)) if groups is None else groups})
        rows = rows.assign(real=True if synthetic is None else ~np.asarray(synthetic), age=ages)
        counts = np.bincount(y[rows["real"]], minlength=len(make_up))
        self.classes_, self.priors_ = np.arange(len(make_up)), PRIOR_POWER * np.log1p(counts)

        rows = _thinned(rows, rng)
        X, y = coarse(X[rows.index], self.MAX_POINTS), y[rows.index]
        trials, made, made_y = self._trials(X, rows, rng)
        X, made = X.reshape(len(X), -1), made.reshape(len(made), X[0].size)
        if self.tabular:
            forms = _forms(X, _column_noise(X, make_up[y]), COLUMN_FLOOR)
        else:
            forms = _forms(X, _signal_noise(X), SIGNAL_FLOOR)
        views = [_View.of(form, X, made) for form in forms]
        fits = [_fitted(views, train, make_up[y], X.shape[1]) for train, _ in trials]
        # (views, parts, filters, asked samples)
        cosines = np.concatenate(
            [
                [_cosines(view.asked[asked], **each) for view, each in zip(views, fit, strict=True)]
                for fit, (_, asked) in zip(fits, trials, strict=True)
            ],
            axis=-1,
        )
        labels = np.r_[y, made_y]
        holds = make_up[np.concatenate([labels[asked] for _, asked in trials])].T
        slopes = self._pick(cosines, holds, _weights(trials, y, labels, make_up))
        self.views_ = [
            _kept(view, fit, own)
            for view, fit, own in zip(views, fits[-1], slopes, strict=True)
            if own.any()
        ]
        return self

    def outputs(self, X: Stack) -> Matrix:
        """The score of each class, and then the log-odds of each part."""
        check_is_fitted(self)
        X = validate_data(self, X, allow_nd=True, dtype=FLOATS, reset=False)
        log_odds = np.tile(self.intercepts_, (len(X), 1))
        for rows in gen_batches(len(X), BATCH):
            flat = coarse(X[rows], self.MAX_POINTS).reshape(len(X[rows]), -1)
            for view in self.views_:
                features = _features(view["form"], flat).astype(float)
                log_odds[rows] += _cosines(features, **view["fit"]).T @ view["slopes"]
        make_up = self.mixtures.make_up
        scores = log_odds @ make_up.T + self.priors_
        if make_up.any(axis=1).all():  # with no sterile class, the others' absence is evidence
            no_other = log_expit(-log_odds.clip(min=-SURE)) @ (1 - np.eye(make_up.shape[1]))
            log_odds -= np.log(-np.expm1(no_other) + 1e-300)
        return np.hstack([scores, log_odds])

    def predict(self, X: Stack) -> Vector:
        return self.outputs(X)[:, : len(self.classes_)].argmax(axis=1)

    def _trials(
        self, X: Stack, rows: pd.DataFrame, rng: np.random.Generator
    ) -> tuple[list[Split], Stack, Vector]:
        """Samples to fit, and those to ask about; and the made mixtures, which follow the samples.

        A mixture is made of held-out samples alone. The last trial fits every sample.
        """
        make_up, y, ages = self.mixtures.make_up, rows["y"].to_numpy(), rows["age"].to_numpy(float)
        trials, made, labels = [], [X[:0]], [y]
        for train, asked in _inner_splits(rows, make_up, self.random_state):
            if self.mixing and len(classes := makeable(make_up, y[asked])):
                count = max(len(asked), len(classes))
                wanted = np.resize(rng.permutation(classes), count)
                shares = draw_shares(wanted, make_up, y[asked], ages[asked], rng)
                made.append(blended(shares, X[asked], self.charge))
                asked = np.r_[asked, sum(map(len, labels)) + np.arange(count)]
                labels.append(wanted)
            trials.append((train, asked))
        everyone = np.arange(len(y))
        return [*trials, (everyone, everyone)], np.concatenate(made), np.hstack(labels)[len(y) :]

    def _pick(self, cosines: Stack, holds: Matrix, weights: Matrix) -> Stack:
        """(views, parts, filters) slopes, which average the best few lines of each part."""
        lines = logistic_lines(cosines, holds[:, None], weights[:, None])
        shares = np.zeros(lines.losses.shape)
        is_told = holds.any(axis=1) & ~holds.all(axis=1)
        for part in np.flatnonzero(is_told):
            losses = lines.losses[:, part]
            best = np.argsort(losses, axis=None, kind="stable")[:PICKS]
            views, filters = np.unravel_index(best, losses.shape)
            shares[views, part, filters] = 1 / PICKS
        constant = np.where(holds.any(axis=1), SURE, -SURE)
        self.intercepts_ = np.where(is_told, (shares * lines.intercepts).sum(axis=(0, 2)), constant)
        return shares * lines.slopes


def _thinned(rows: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Real samples before made ones, and the classes in turn, so that none is lost."""
    turns = rows.sample(frac=1, random_state=rng).groupby(["real", "y"]).cumcount().sort_index()
    return rows.iloc[np.sort(np.lexsort((turns, ~rows["real"]))[:MAX_SAMPLES])]


def _inner_splits(rows: pd.DataFrame, make_up: Matrix, seed: int) -> Iterator[Split]:
    """Of the real samples. Where most parts lie in one group, only samples can be held out."""
    real = np.flatnonzero(rows["real"])
    y, groups = rows["y"].to_numpy()[real], rows["group"].to_numpy()[real]
    if np.mean([len(np.unique(groups[holds])) > 1 for holds in make_up[y].T]) <= 0.5:
        groups = real
    for folds in balanced_folds(groups, y, 1 + (len(real) <= REPEATED_UP_TO), seed):
        yield from ((real[train], real[test]) for train, test in splits_of(folds) if len(train))


def _forms(X: Matrix, noise: Vector, floor: float) -> list[dict[str, Any]]:
    """In units of each point's `noise`; as measured, which adds up; and with small peaks raised."""
    unit = log_unit(X)
    units = (noise + (floor * noise.mean() or unit), False), (unit, False), (unit, True)
    return [{"unit": each, "arcsinh": arcsinh} for each, arcsinh in units]


def _signal_noise(X: Matrix) -> Vector:
    """The points of a signal vary together, so noise is what their principal axes leave."""
    centred = X - X.mean(axis=0)
    sizes = np.sqrt(_squares(centred.astype(float)))[:, None].astype(X.dtype)
    centred /= np.where(sizes > 0, sizes, 1)
    axes = leading_axes(centred, max(1, min(centred.shape) // 5))
    return (centred - centred @ axes.T @ axes).std(axis=0) * sizes.mean()


def _column_noise(X: Matrix, holds: Matrix) -> Vector:
    """A column's least spread among the samples that lack one part."""
    spreads = [X[~column].std(axis=0) for column in holds.T if np.sum(~column) >= POOL]
    return np.min([X.std(axis=0), *spreads], axis=0)


def _features(form: dict[str, Any], X: Matrix) -> Matrix:
    X = X / form["unit"]
    return (np.arcsinh(X) if form["arcsinh"] else X) - form["mean"]


def _fitted(views: list[_View], train: Vector, holds: Matrix, points: int) -> list[dict[str, Any]]:
    """What `_cosines` needs in each view.

    The axes of every view mix the samples alike, and are few, so that they give no sample away.
    """
    first = views[0].tame[train] - views[0].tame[train].mean(axis=0)
    mixes = decomposed(first @ first.T)[1][:, : max(1, min(len(train), points) // POOL)]
    fits = []
    for view in views:
        centre = view.tame[train].mean(axis=0)
        centred = view.tame[train] - centre
        axes = mixes.T @ centred
        axes = whitening(axes @ axes.T).T @ axes
        filters = [_filters(view.asked[train], holds[train], k) for k in range(holds.shape[1])]
        weights, levels = map(np.array, zip(*filters, strict=True))
        usual = float(np.mean(_squares(centred) - _squares(centred @ axes.T)))
        fits.append(
            {"filters": weights, "levels": levels, "centre": centre, "axes": axes, "usual": usual}
        )
    return fits


def _filters(X: Matrix, holds: Matrix, part: int) -> tuple[Matrix, Vector]:
    """A filter for each penalty and signature, and its mean response without the part.

    The signature is that of the pure samples, or of all that hold the part, which may look
    different in company.
    """
    present = holds[:, part]
    if present.all() or not present.any():
        return np.zeros((2 * len(PENALTIES), X.shape[1])), np.zeros(2 * len(PENALTIES))
    pure = present & (holds.sum(axis=1) == holds[present].sum(axis=1).min())
    mean = X[~present].mean(axis=0)
    others, signatures = X[~present] - mean, np.array([X[pure].mean(0), X[present].mean(0)]) - mean
    powers, vectors = decomposed(others @ others.T)
    others = vectors.T @ others
    shrunk = signatures @ others.T / (powers + PENALTIES[:, None, None] * (powers.mean() or 1))
    filters = signatures - shrunk @ others
    filters /= np.sqrt(np.abs(np.sum(filters * signatures, axis=2, keepdims=True))) + 1e-12
    filters = filters.reshape(-1, X.shape[1])
    return filters, filters @ mean


def _cosines(
    X: Matrix, filters: Stack, levels: Matrix, centre: Vector, axes: Matrix, usual: float
) -> Stack:
    """Each filter's response, over the size of that and of what the `axes` leave unexplained."""
    responses, centred = filters @ X.T - levels[..., None], X - centre
    unexplained = np.abs(_squares(centred) - _squares(centred @ axes.T) + usual)
    return responses / np.sqrt(responses**2 + unexplained + 1e-24)


def _weights(trials: list[Split], y: Vector, labels: Vector, make_up: Matrix) -> Matrix:
    """(parts, asked samples). Presence weighs as much as absence, and made samples as real ones."""
    asked = np.concatenate([rows for _, rows in trials])
    holds, is_made = make_up[labels[asked]].T, asked >= len(y)
    # A trial that could not learn a part says nothing of it. The last has held out nothing, and so
    # counts only where there is no other.
    trust = [np.ptp(make_up[y[train]].astype(float), axis=0) for train, _ in trials]
    trust[-1] *= 1e-6
    weights = np.repeat(trust, [len(rows) for _, rows in trials], axis=0).T
    weights /= np.sqrt(1 + np.bincount(y, minlength=len(make_up)))[labels[asked]] ** ~is_made
    real = weights[:, ~is_made].sum(axis=1, keepdims=True)
    weights[:, is_made] *= real / max(is_made.sum(), 1)
    weights[holds & (holds.sum(axis=0) == 1)] *= PURE_WEIGHT
    present, absent = (np.sum(weights * side, axis=1, keepdims=True) for side in (holds, ~holds))
    return weights / (np.where(holds, present, absent) + 1e-300) * len(y)


def _kept(view: _View, fit: dict[str, Any], slopes: Matrix) -> dict[str, Any]:
    """The picked filters of a view, at its own points."""
    picked = slopes.nonzero()
    fit = fit | {"filters": fit["filters"][picked], "levels": fit["levels"][picked]}
    fit |= {name: view.points(fit[name]) for name in ("filters", "centre", "axes")}
    by_part = slopes[picked][:, None] * np.eye(len(slopes))[picked[0]]
    return {"form": view.form, "fit": fit, "slopes": by_part}


def _squares(rows: Matrix) -> Vector:
    return np.einsum("ij,ij->i", rows, rows)
