"""Samples that are exact copies of each other."""

import hashlib

import numpy as np
import pandas as pd

from inoculum.core.arrays import Stack, Vector


def fingerprints(X: Stack | pd.DataFrame) -> Vector:
    """A number for each sample, shared only by exact copies."""
    if isinstance(X, pd.DataFrame):
        return pd.factorize(pd.util.hash_pandas_object(X, index=False))[0]
    return np.unique_inverse([hashlib.sha1(record.tobytes()).hexdigest() for record in X])[1]
