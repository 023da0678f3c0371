"""The GC-IMS paper's double autoencoder: columns first, then the rows of what is left."""

from dataclasses import dataclass
from importlib import import_module
from time import perf_counter
from types import ModuleType
from typing import Annotated, Protocol, Self

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.errors import InputError, import_extra
from inoculum.core.estimators import COMPACT_FLOATS, Count, StackTransformer, check_parameters
from inoculum.core.folds import assign_folds
from inoculum.core.linear import leading_axes
from inoculum.core.options import Between

# Each is the name of a module here, which gives `fit_stage` and its default budget `STEPS`.
NEURAL_STAGES = ("refined", "transformer")
STAGES = ("linear", *NEURAL_STAGES)
VALIDATION_SHARE = 0.15
# More columns than this barely move a stage, and would cost time and memory in step with them.
MAX_SERIES = 40_000


class Autoencoder(Protocol):
    """An autoencoder of series, which lie along the last axis."""

    @property
    def steps(self) -> int: ...

    def encode(self, series: Stack) -> Stack: ...

    def decode(self, latents: Stack) -> Stack: ...


@dataclass(frozen=True)
class LinearStage:
    """The best linear autoencoder: the leading principal axes of the series."""

    mean: Stack
    axes: Matrix  # (size, length), orthonormal, the strongest first
    steps: int = 0

    def encode(self, series: Stack) -> Stack:
        return series @ self.axes.T - self.mean @ self.axes.T

    def decode(self, latents: Stack) -> Stack:
        # Transposed, so that columns decode straight into a record's own layout.
        series = (self.axes.T @ latents.mT).mT
        series += self.mean
        return series


def fit_linear(series: Matrix, size: int) -> LinearStage:
    """There are fewer than `size` axes when the series are fewer or shorter than that."""
    mean = series.mean(axis=0)
    return LinearStage(mean, leading_axes(series - mean, min(size, *series.shape)))


class DoubleAutoencoder(StackTransformer):
    """Compress each record to a d x d matrix, which `transform` gives as one flat row.

    A trace is a record of one column, so it needs only the first stage. Records are expected on
    the scale of `LogMinMax`. After fitting, `stages_` holds the stages, each with the `steps`
    that it took, and `seconds_` their training times.

    The method is that of *Synthetic generation of 2D data records based on Autoencoders*.

    Args:
        latent_size: d. Larger values keep smaller peaks. An axis shorter than d keeps its size.
        stage: `linear`, in closed form; `refined`, a linear start with a learned residual; or
            the paper's `transformer`. The last two need the extra `neural`.
        steps: Most optimiser steps for each neural stage; by default the stage's own budget.
        device: Where PyTorch trains, such as `cpu`, `cuda` or `mps`.
        random_state: Seed of the weights, the batches and the records held out.
    """

    def __init__(
        self,
        latent_size: Count = 32,
        stage: str = "linear",
        steps: Annotated[int | None, Between(1)] = None,
        device: str = "cpu",
        random_state: int | None = None,
    ) -> None:
        self.latent_size = latent_size
        self.stage = stage
        self.steps = steps
        self.device = device
        self.random_state = random_state

    @property
    def budget(self) -> int:
        """The most steps that a stage may take; none for linear stages."""
        return (self.steps or _module(self.stage).STEPS) if self.stage in NEURAL_STAGES else 0

    def check(self) -> None:
        """Refuse settings that cannot work, before any data is read."""
        if self.stage not in STAGES:
            raise InputError(f"{self.stage!r} is no autoencoder. Choose from {', '.join(STAGES)}.")
        check_parameters(self)
        if self.stage in NEURAL_STAGES:
            import_extra("torch", "neural", f"The {self.stage} autoencoder")
            _module("training").find_device(self.device)
        elif self.steps is not None or self.device != "cpu":
            raise InputError(
                "`--steps` and `--device` are for neural autoencoders; the linear one needs "
                "neither.\n"
                f"Add `--autoencoder` {' or '.join(NEURAL_STAGES)}, or leave them out."
            )

    def fit(self, X: Stack, y: Vector | None = None, groups: Vector | None = None) -> Self:
        """Neural stages stop early on about 15% of the records, in whole `groups` if given."""
        self.check()
        X = validate_data(self, X, allow_nd=True, dtype=COMPACT_FLOATS)
        seed = check_random_state(self.random_state).randint(2**31)
        self.record_shape_ = X.shape[1:]
        self.validation_ = validation_records(len(X), groups, seed)
        self.stages_: list[Autoencoder] = []
        self.seconds_: list[float] = []
        series = _columns(X)
        for _ in self.record_shape_:
            if self.stages_:
                series = self.stages_[-1].encode(series).mT
            start = perf_counter()
            self.stages_.append(self._fit_stage(series, seed))
            self.seconds_.append(perf_counter() - start)
        self.latent_shape_ = self.stages_[-1].encode(series[:1]).mT.shape[1:]
        return self

    def transform(self, X: Stack) -> Matrix:
        check_is_fitted(self)
        series = _columns(validate_data(self, X, allow_nd=True, dtype=COMPACT_FLOATS, reset=False))
        for stage in self.stages_:
            series = stage.encode(series).mT
        return series.reshape(len(series), -1)

    def inverse_transform(self, X: Matrix) -> Stack:
        check_is_fitted(self)
        series = np.reshape(X, (len(X), *self.latent_shape_))
        for stage in reversed(self.stages_):
            series = stage.decode(series.mT)
        return series.mT.reshape(len(X), *self.record_shape_)

    def _fit_stage(self, series: Stack, seed: int) -> Autoencoder:
        """`series` is (records, series of a record, length)."""
        count, each, length = series.shape
        chosen = np.random.default_rng(seed).permutation(count * each)
        records, within = np.divmod(np.sort(chosen[:MAX_SERIES]), each)
        if self.stage not in NEURAL_STAGES:
            return fit_linear(series[records, within], self.latent_size)
        return _module(self.stage).fit_stage(
            series[records, within].astype(np.float32, copy=False),
            self.validation_[records],
            min(self.latent_size, length),
            self.budget,
            self.device,
            seed,
        )


def validation_records(count: int, groups: Vector | None, seed: int) -> Vector:
    """Mark the fold nearest to 15% of the records, or none if there is only one record."""
    if groups is None or len(np.unique(groups)) < 2:
        groups = np.arange(count)
    folds = assign_folds(groups, None, round(1 / VALIDATION_SHARE), seed)
    nearest = np.abs(np.bincount(folds) / count - VALIDATION_SHARE).argmin()
    return (folds == nearest) & (count > 1)


def _columns(X: Stack) -> Stack:
    return X.reshape(*X.shape[:2], -1).mT


def _module(name: str) -> ModuleType:
    """Loaded on demand, since it imports PyTorch."""
    return import_module(f"inoculum.features.autoencoders.{name}")
