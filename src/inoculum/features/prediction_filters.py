"""The a_k of x[n] = -sum a_k x[n-k] + e[n], for a complex series in each row."""

from collections.abc import Callable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from inoculum.core.arrays import Matrix

# Once the error is this small a share of the power, further coefficients would fit rounding.
EXHAUSTED = 1e-14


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


def yule_walker(series: Matrix, order: int) -> Matrix:
    length = series.shape[1]
    lags = [np.vecdot(series[:, : length - lag], series[:, lag:]) for lag in range(order + 1)]
    return levinson(np.stack(lags, axis=1))


def burg(series: Matrix, order: int) -> Matrix:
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


def covariance(series: Matrix, order: int) -> Matrix:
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
    "yule-walker": yule_walker,
    "burg": burg,
    "covariance": covariance,
}
