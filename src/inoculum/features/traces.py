"""What the autoregressive transformers ask of their input."""

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from inoculum.core.arrays import Matrix, Stack
from inoculum.core.errors import InputError
from inoculum.core.estimators import FLOATS

FEW_POINTS = 5  # so few can be equal by chance; their coefficients are then zero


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
