"""Autoregressive features of chromatograms.

A trace is taken for a spectrum. Its inverse Fourier transform is then a complex series, and the
poles of an all-pole model of that series sit at the trace's peaks.
"""

from collections.abc import Callable
from typing import Self

import numpy as np
from scipy import fft
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.errors import InputError
from inoculum.core.estimators import StackEstimator
from inoculum.core.stored import Stored
from inoculum.features.prediction_filters import METHODS
from inoculum.features.traces import valid_traces

POINTS_AT_ONCE = 32_000  # so that the passes over a batch stay in the cache


class Autoregression(ClassNamePrefixFeaturesOutMixin, TransformerMixin, StackEstimator):
    """Give each trace `order` real parts, then `order` imaginary parts. Nothing is learned.

    Args:
        order: Higher orders resolve more peaks, and suffer more from drift.
        method: `yule-walker`, `burg` or `covariance`.
        output: The model's `coefficients`, or its `roots` in order of retention time.
    """

    STORED = Stored(order="order", method="method", output="output")

    def __init__(
        self, order: int = 40, method: str = "yule-walker", output: str = "coefficients"
    ) -> None:
        self.order = order
        self.method = method
        self.output = output

    def fit(self, X: Stack, y: Vector | None = None) -> Self:
        if self.order < 1 or self.method not in METHODS or self.output not in OUTPUTS:
            raise InputError(
                f"{self!r} is not valid.\nGive an order of 1 or more, a method among "
                f"{', '.join(METHODS)}, and an output among {', '.join(OUTPUTS)}."
            )
        valid_traces(self, X, 2 * self.order, reset=True)
        return self

    def transform(self, X: Stack) -> Matrix:
        check_is_fitted(self)
        traces = valid_traces(self, X, 2 * self.order, reset=False)
        values = OUTPUTS[self.output](coefficients(traces, self.order, self.method))
        return np.hstack([values.real, values.imag])

    @property
    def _n_features_out(self) -> int:
        check_is_fitted(self)
        return 2 * self.order


def coefficients(traces: Matrix, order: int, method: str = "yule-walker") -> Matrix:
    """The complex (traces, order) coefficients, which do not depend on a trace's scale."""
    step = max(1, POINTS_AT_ONCE // traces.shape[1])
    batches = (traces[at : at + step].astype(float) for at in range(0, len(traces), step))
    return np.concatenate([METHODS[method](fft.ifft(batch), order) for batch in batches])


def roots(filters: Matrix) -> Matrix:
    """The poles of each model, by their angle, which is their place in the run."""
    order = filters.shape[1]
    companions = np.tile(np.eye(order, k=-1, dtype=complex), (len(filters), 1, 1))
    companions[:, 0] = -filters
    poles = np.linalg.eigvals(companions)
    return np.take_along_axis(poles, np.argsort(np.angle(poles) % (2 * np.pi), axis=1), axis=1)


def rebuilt(traces: Matrix, filters: Matrix) -> Matrix:
    """Each model's amplitude spectrum, with the gain that brings it nearest to its trace."""
    responses = fft.fft(np.c_[np.ones(len(filters)), filters], traces.shape[1])
    shapes = 1 / np.maximum(np.abs(responses), 1e-12)
    return shapes * (np.vecdot(shapes, traces) / np.vecdot(shapes, shapes))[:, None]


OUTPUTS: dict[str, Callable[[Matrix], Matrix]] = {"coefficients": np.asarray, "roots": roots}
