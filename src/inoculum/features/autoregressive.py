"""Autoregressive features of chromatograms.

A trace is taken for a spectrum. Its inverse Fourier transform is then a complex series, and the
poles of an all-pole model of that series sit at the trace's peaks.
"""

from collections.abc import Callable
from typing import Literal, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.errors import InputError
from inoculum.core.estimators import FLOATS, Count, StackEstimator, check_parameters
from inoculum.core.stored import Stored

POINTS_AT_ONCE = 32_000  # so that the passes over a batch stay in the cache
FEW_POINTS = 5  # so few can be equal by chance; their coefficients are then zero
# Once the error is this small a share of the power, further coefficients would fit rounding.
EXHAUSTED = 1e-14


class Autoregression(ClassNamePrefixFeaturesOutMixin, TransformerMixin, StackEstimator):
    """Give each trace `order` real parts, then `order` imaginary parts. Nothing is learned.

    The features of Zhao, Morgan and Davis (2008): the a_k of x[n] = -sum a_k x[n-k] + e[n].

    Args:
        order: Higher orders resolve more peaks, and suffer more from drift.
        method: `yule-walker`, `burg` or `covariance`.
        output: The model's `coefficients`, or its `roots` in order of retention time.
    """

    STORED = Stored(order="order", method="method", output="output")

    def __init__(
        self,
        order: Count = 40,
        method: Literal["yule-walker", "burg", "covariance"] = "yule-walker",
        output: Literal["coefficients", "roots"] = "coefficients",
    ) -> None:
        self.order = order
        self.method = method
        self.output = output

    def fit(self, X: Stack, y: Vector | None = None) -> Self:
        check_parameters(self)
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


def valid_traces(estimator: BaseEstimator, X: Stack, fewest: int, reset: bool) -> Matrix:
    """A trace in each row. A 2D spectrum becomes its mean along the second axis."""
    X = validate_data(
        estimator, X, allow_nd=True, dtype=FLOATS, ensure_all_finite=False, reset=reset
    )
    traces = X.mean(axis=2) if X.ndim == 3 else X
    if traces.shape[1] < fewest:
        raise InputError(
            f"The traces are too short: they have {traces.shape[1]} feature(s) or points, and this "
            f"autoregressive model needs {fewest}.\nUse a lower order, or another recipe."
        )
    low, high = traces.min(axis=1), traces.max(axis=1)
    for fault, found in (
        ("has gaps (NaN or inf)", ~(np.isfinite(low) & np.isfinite(high))),
        ("is flat", (low == high) & (traces.shape[1] > FEW_POINTS)),
    ):
        if found.any():
            raise InputError(
                f"Trace {found.argmax() + 1} of {len(traces)} {fault}, so it has no "
                "autoregressive model.\nLeave it out."
            )
    return traces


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


def levinson(autocorrelation: Matrix) -> Matrix:
    """Solve the Yule-Walker equations for lags 0 to p along the last axis."""
    order = autocorrelation.shape[-1] - 1
    filters = np.zeros((*autocorrelation.shape[:-1], order), complex)
    power = error = autocorrelation[..., 0].real
    for k in range(order):
        predicted = np.sum(filters[..., :k] * autocorrelation[..., k:0:-1], axis=-1)
        reflection = _ratio(-autocorrelation[..., k + 1] - predicted, error, power)
        _extend(filters, k, reflection)
        error = error * (1 - np.abs(reflection) ** 2)
    return filters


def _yule_walker(series: Matrix, order: int) -> Matrix:
    length = series.shape[1]
    lags = [np.vecdot(series[:, : length - lag], series[:, lag:]) for lag in range(order + 1)]
    return levinson(np.stack(lags, axis=1))


def _burg(series: Matrix, order: int) -> Matrix:
    filters = np.zeros((len(series), order), complex)
    power = np.vecdot(series, series).real
    forward = backward = series
    for k in range(order):
        forward, backward = forward[:, 1:], backward[:, :-1]
        errors = np.vecdot(forward, forward).real + np.vecdot(backward, backward).real
        reflection = _ratio(-2 * np.vecdot(backward, forward), errors, power)
        _extend(filters, k, reflection)
        each = reflection[:, None]
        forward, backward = forward + each * backward, backward + each.conj() * forward
    return filters


def _covariance(series: Matrix, order: int) -> Matrix:
    """Least squares over the points that have `order` points before them."""
    filters = np.empty((len(series), order), complex)
    for row, points in zip(filters, series, strict=True):
        lagged = sliding_window_view(points, order + 1)[:, ::-1].copy()
        products = lagged.conj().T @ lagged
        row[:] = np.linalg.lstsq(products[1:, 1:], -products[1:, 0])[0]
    return filters


def _extend(filters: Matrix, k: int, reflection: Matrix) -> None:
    filters[..., :k] += reflection[..., None] * filters[..., :k][..., ::-1].conj()
    filters[..., k] = reflection


def _ratio(numerator: Matrix, error: Matrix, power: Matrix) -> Matrix:
    return np.divide(numerator, error, np.zeros_like(numerator), where=error > EXHAUSTED * power)


METHODS: dict[str, Callable[[Matrix, int], Matrix]] = {
    "yule-walker": _yule_walker,
    "burg": _burg,
    "covariance": _covariance,
}
OUTPUTS: dict[str, Callable[[Matrix], Matrix]] = {"coefficients": np.asarray, "roots": roots}
