import numpy as np
import pytest

from inoculum.imputation.gaussian import GaussianImputer, condition


def factor_data(rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    loadings = rng.standard_normal((3, columns))
    values = rng.standard_normal((rows, 3)) @ loadings + 0.3 * rng.standard_normal((rows, columns))
    covariance = loadings.T @ loadings + 0.09 * np.eye(columns)
    return values, np.where(rng.random(values.shape) < 0.2, np.nan, values), covariance


def textbook_means(gappy, covariance):
    filled = gappy.copy()
    for row in filled:
        gap = np.isnan(row)
        row[gap] = covariance[gap][:, ~gap] @ np.linalg.solve(covariance[~gap][:, ~gap], row[~gap])
    return filled


def test_conditional_means_equal_the_textbook_formula():
    rng = np.random.default_rng(1)
    loadings, noise = rng.standard_normal((4, 9)), rng.uniform(0.05, 1, 9)
    gappy = factor_data(50, 9)[1]
    expected = textbook_means(gappy, loadings.T @ loadings + np.diag(noise))
    np.testing.assert_allclose(condition(gappy, loadings, noise), expected, atol=1e-6)


@pytest.mark.parametrize(("rows", "columns", "margin"), [(400, 10, 1.1), (40, 300, 1.5)])
def test_error_is_near_that_of_the_true_covariance(rows, columns, margin):
    values, gappy, covariance = factor_data(rows + 40, columns)
    filled = GaussianImputer().fit(gappy[40:]).transform(gappy[:40])
    best = textbook_means(gappy[:40], covariance)
    assert np.linalg.norm(filled - values[:40]) < margin * np.linalg.norm(best - values[:40])


def test_empty_and_constant_columns_and_empty_rows_are_filled():
    gappy = np.array([[1, np.nan, 5], [3, np.nan, 5], [np.nan] * 3, [2, np.nan, 5]])
    np.testing.assert_allclose(GaussianImputer().fit_transform(gappy)[2], [2, 0, 5])
