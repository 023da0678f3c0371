"""Rubin's rules: one estimate and interval from the analyses of several imputations."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from inoculum.core.arrays import Vector
from inoculum.core.errors import InputError


@dataclass(frozen=True)
class Pooled:
    """What `pool` returns, for each quantity that was estimated.

    Args:
        estimate: The mean over the imputations.
        standard_error: Its error, within and between the imputations.
        freedom: Degrees of freedom of Student's interval.
        low: The interval's lower end.
        high: Its upper end.
        from_gaps: The share of the variance that is due to the missing cells.
    """

    estimate: Vector
    standard_error: Vector
    freedom: Vector
    low: Vector
    high: Vector
    from_gaps: Vector


def pool(
    estimates: ArrayLike, variances: ArrayLike, freedom: float = np.inf, coverage: float = 0.95
) -> Pooled:
    """Pool the analyses of several imputations by Rubin's rules.

    Args:
        estimates: An imputation in each row.
        variances: Their squared standard errors.
        freedom: The residual degrees of freedom that the analysis would have with no gaps. Give
            it for small tables, where Barnard and Rubin's correction widens the interval.
        coverage: Share of true values that the interval should hold.
    """
    estimates, variances = np.asarray(estimates, float), np.asarray(variances, float)
    if estimates.shape != variances.shape or estimates.ndim == 0 or len(estimates) < 2:
        raise InputError("Give an estimate and a variance for each of two or more imputations.")
    if (variances < 0).any() or not (freedom > 0 and 0 < coverage < 1):
        raise InputError("Give no negative variance, `--freedom` above 0 and `--coverage` below 1.")
    count = len(estimates)
    between = (1 + 1 / count) * estimates.var(axis=0, ddof=1)
    total = variances.mean(axis=0) + between
    from_gaps = between / np.where(total > 0, total, 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        measured = (1 - 2 / (freedom + 3)) * freedom * (1 - from_gaps)
        # With no variance within the imputations, only their number limits what is known.
        measured = np.where(from_gaps > 1 - 1e-12, np.inf, measured)
        pooled_freedom = np.maximum(1 / (from_gaps**2 / (count - 1) + 1 / measured), 1)
    estimate, error = estimates.mean(axis=0), np.sqrt(total)
    reach = stats.t.ppf((1 + coverage) / 2, pooled_freedom) * error
    return Pooled(estimate, error, pooled_freedom, estimate - reach, estimate + reach, from_gaps)
