from functools import cache

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from scipy.stats import entropy, pearsonr
from sklearn.metrics import mutual_info_score
from sklearn.metrics.pairwise import rbf_kernel

from inoculum.core.distances import Discrepancy, nearest_distances
from inoculum.fidelity.tables import distributions as ranked

REAL, MADE = np.random.default_rng(0).standard_normal((2, 12, 3))


def test_values_are_paired_by_rank_and_gaps_are_skipped():
    values = np.array([[3, np.nan, 1, 2, 5, 4], [6, 5, 4, 3, 2, 1]]).T
    assert ranked.by_rank(values, 3).T.tolist() == [[1, 3, 5], [1, 3, 6]]


def test_errors_have_their_textbook_values():
    real, made = np.array([[3.0], [4.0]]), np.array([[3.0], [5.0]])
    assert ranked.mean_absolute_error(real, made) == 0.5
    assert ranked.root_mean_square_error(real, made) == pytest.approx(0.5**0.5)
    assert ranked.percent_root_difference(real, made) == 20


def test_pearson_agrees_with_scipy_and_has_the_papers_wording():
    assert ranked.pearson(REAL, MADE) == pytest.approx(pearsonr(REAL, MADE).statistic)
    assert ranked.wording(-0.8) == "highly correlated"
    assert ranked.wording(0.29) == "negligibly correlated"


def test_the_frechet_distance_agrees_with_its_recursive_definition():
    def slowly(real, made):
        leash = cdist(*(np.c_[np.linspace(0, 1, 12), curve] for curve in (real, made)))

        @cache
        def reach(i, j):
            if min(i, j) < 0:
                return 0 if i == j else np.inf
            return max(leash[i, j], min(reach(i - 1, j), reach(i, j - 1), reach(i - 1, j - 1)))

        return reach(11, 11)

    assert ranked.frechet_distance(REAL, MADE) == pytest.approx(list(map(slowly, REAL.T, MADE.T)))


def test_theils_u_is_mutual_information_over_entropy():
    real, made = np.array([0, 0, 0, 1, 1, 2]), np.array([0, 0, 1, 1, 1, 1])
    expected = mutual_info_score(real, made) / entropy([3, 2, 1])
    assert ranked.theils_u(real, made) == pytest.approx(expected)


def test_the_discrepancy_agrees_with_scikit_learns_kernels():
    usual, rows = np.median(pdist(REAL, "sqeuclidean")), np.vstack([REAL, MADE])
    kernel = np.mean([rbf_kernel(rows, gamma=1 / (2 * usual * w**2)) for w in (0.25, 0.5, 1)], 0)
    signs = np.repeat([1, -1], 12) / 12
    assert Discrepancy(REAL)(MADE) == pytest.approx(np.sqrt(signs @ kernel @ signs))


def test_nearest_distances_agree_with_scipy_and_skip_their_own_group():
    groups, distances = np.arange(12) // 3, cdist(MADE, REAL)
    assert nearest_distances(MADE, REAL) == pytest.approx(distances.min(axis=1))
    distances[groups[:, None] == groups] = np.inf
    assert nearest_distances(MADE, REAL, (groups, groups)) == pytest.approx(distances.min(axis=1))
