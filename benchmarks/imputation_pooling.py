"""How often 95% intervals by Rubin's rules hold a known coefficient, in simulated studies."""

import numpy as np
import pandas as pd
from harness import publish
from scipy import stats
from threadpoolctl import threadpool_limits

from inoculum.imputation.chained import MICEImputer, RegressionImputer
from inoculum.imputation.emb import EMBImputer
from inoculum.imputation.pooling import pool

STUDIES = 500
SLOPE = 0.5


def study(rows: int, rng: np.random.Generator) -> np.ndarray:
    """Columns y, x and z. A third of x is lost, more often where y is high, and a tenth of z."""
    z = rng.standard_normal(rows)
    x = 0.5 * z + rng.standard_normal(rows)
    y = SLOPE * x + 0.5 * z + rng.standard_normal(rows)
    x[rng.random(rows) < stats.logistic.cdf(0.6 * y - 0.8)] = np.nan
    z[rng.random(rows) < 0.1] = np.nan
    return np.column_stack([y, x, z])


def slope_and_variance(table: np.ndarray) -> tuple[float, float]:
    terms = np.column_stack([table[:, 1:], np.ones(len(table))])
    slopes, squares = np.linalg.lstsq(terms, table[:, 0])[:2]
    return slopes[0], squares[0] / (len(table) - 3) * np.linalg.inv(terms.T @ terms)[0, 0]


if __name__ == "__main__":
    results = []
    imputers = {
        "mice": MICEImputer(),
        "emb": EMBImputer(),
        "gri, as if measured": RegressionImputer(),
    }
    with threadpool_limits(1):
        for rows in (50, 200):
            for seed in range(STUDIES):
                gappy = study(rows, np.random.default_rng(seed))
                for name, imputer in imputers.items():
                    draws = imputer.set_params(random_state=seed).fit(gappy).draw(gappy)
                    fits = [slope_and_variance(draw) for draw in draws] * (
                        2 if len(draws) == 1 else 1
                    )
                    pooled = pool(*np.transpose(fits), freedom=rows - 3)
                    results.append(
                        (
                            name,
                            rows,
                            pooled.estimate,
                            pooled.low <= SLOPE <= pooled.high,
                            pooled.high - pooled.low,
                        )
                    )
    table = pd.DataFrame(results, columns=["method", "rows", "estimate", "covered", "width"])
    publish(
        "imputation_pooling", table.groupby(["method", "rows"], sort=False).mean().reset_index()
    )
