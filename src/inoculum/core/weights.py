"""Weights for blending several learners."""

import numpy as np
from scipy.optimize import nnls

from inoculum.core.arrays import Matrix, Vector


def blending_weights(errors: Matrix, prior: Vector, pull: float, firmness: float) -> Vector:
    """Weights that are not negative and sum to 1, for `errors` of shape (cases, learners).

    A larger `pull` keeps them nearer to `prior`. Their sum enters the least squares as one more
    equation, whose `firmness` must far outweigh the errors.
    """
    system = np.vstack([errors, pull * np.eye(len(prior)), np.full(len(prior), firmness)])
    aim = np.concatenate([np.zeros(len(errors)), pull * prior, [firmness]])
    weights = nnls(system, aim, maxiter=100 * len(prior))[0]
    return weights / weights.sum()
