import numpy as np
import pytest
from scipy import stats

from inoculum import InputError
from inoculum.imputation import ensembles
from inoculum.imputation.chained import MICEImputer, RegressionImputer, match
from inoculum.imputation.donors import Coding
from inoculum.imputation.emb import EMBImputer, fit_gaussian
from inoculum.imputation.methods import IMPUTERS, make_imputer
from inoculum.imputation.pooling import pool
from inoculum.imputation.proximity import fill_by_proximity


def mixed_table(rows=150):
    """Three related numbers, and a category with the codes 3 and 7 that follows them."""
    rng = np.random.default_rng(0)
    signal = rng.standard_normal(rows)
    numbers = signal[:, None] * [1, -2, 10] + rng.standard_normal((rows, 3)) * [0.2, 0.4, 2]
    values = np.column_stack([numbers, np.where(signal > 0, 7, 3)])
    return values, (rng.random(values.shape) < 0.15) & [True, False, False, True]


@pytest.mark.parametrize("method", [*IMPUTERS, "mice-bag", "gri-stack"])
def test_numbers_and_categories_are_recovered(method):
    values, hidden = mixed_table()
    imputer = make_imputer(method).set_params(categories=[3], random_state=0)
    filled = imputer.fit_transform(np.where(hidden, np.nan, values))
    np.testing.assert_array_equal(filled[~hidden], values[~hidden])
    assert np.std((filled - values)[hidden[:, 0], 0]) < 0.5
    assert set(filled[:, 3]) == {3, 7}
    # Proximities are first measured with the commonest level filled in, and lean towards it.
    assert (filled == values)[hidden[:, 3], 3].mean() > (0.65 if method == "rfi" else 0.8)


def test_mice_draws_differ_and_are_values_that_were_measured():
    values, hidden = mixed_table()
    gappy = np.where(hidden, np.nan, values)
    draws = MICEImputer(3, categories=[3], random_state=0).fit(gappy).draw(gappy)
    assert np.isin(draws[:, hidden[:, 0], 0], values[~hidden[:, 0], 0]).all()
    assert (draws[0] != draws[1])[hidden[:, 0], 0].mean() > 0.5


def test_mice_follows_a_curve_that_rises_and_falls():
    rng = np.random.default_rng(0)
    hour = rng.uniform(0, 6, 200)
    values = np.column_stack([hour, np.sin(hour) + rng.normal(0, 0.05, 200)])
    gappy = values.copy()
    gappy[:40, 1] = np.nan
    assert np.std((MICEImputer(random_state=0).fit_transform(gappy) - values)[:40, 1]) < 0.1


def test_columns_that_are_missing_together_do_not_hold_each_other_back():
    rng = np.random.default_rng(0)
    hour = rng.uniform(0, 1, 200)
    share = hour + rng.normal(0, 0.05, 200)
    gappy = np.column_stack([hour, share, 1 - share])
    gappy[:40, 1:] = np.nan
    filled = MICEImputer(random_state=0).fit_transform(gappy)
    assert np.std(filled[:40, 1] - share[:40]) < 0.07


def test_donors_are_exactly_the_nearest_five():
    rng = np.random.default_rng(0)
    offered = rng.standard_normal(30)
    for wanted in (-9, 0.3, 9):
        donors = match(offered, np.full(200, wanted), rng)
        assert set(donors) == set(np.argsort(np.abs(offered - wanted))[:5])


def test_new_rows_do_not_teach_the_imputer():
    values, _ = mixed_table()
    imputer = RegressionImputer().fit(values[:, :3])
    row, wild = [np.nan, 1, -5], [[100, 100, 100]] * 50
    np.testing.assert_allclose(imputer.transform([row, *wild])[0], imputer.transform([row])[0])


def test_em_matches_the_closed_form_for_one_incomplete_column():
    rng = np.random.default_rng(0)
    x, y = rng.multivariate_normal([0, 0], [[1, 0.7], [0.7, 1]], 2000).T
    seen = x < 0.7
    fit = stats.linregress(x[seen], y[seen])
    noise = np.var(y[seen] - fit.slope * x[seen])
    mean, covariance = fit_gaussian(np.column_stack([x, np.where(seen, y, np.nan)]))
    assert mean[1] == pytest.approx(fit.intercept + fit.slope * x.mean(), abs=0.01)
    expected = [fit.slope * x.var(), noise + fit.slope**2 * x.var()]
    np.testing.assert_allclose(covariance[1], expected, atol=0.01)


def test_emb_refuses_a_table_too_wide_for_it():
    with pytest.raises(InputError, match="301"):
        EMBImputer().fit_transform(np.ones((5, 301)))


def test_sums_over_leaves_equal_the_full_proximity_matrix():
    values, hidden = mixed_table(40)
    table = Coding(np.where(hidden, np.nan, values), 40, [3])
    leaves = np.random.default_rng(1).integers(4, size=(40, 25))
    near = (leaves[:, None] == leaves).mean(axis=2)
    filled = fill_by_proximity(table, table.rough(), leaves)
    for row in np.flatnonzero(hidden[:, 0]):
        seen = ~hidden[:, 0]
        assert filled[row, 0] == pytest.approx(np.average(values[seen, 0], weights=near[row, seen]))
    for row in np.flatnonzero(hidden[:, 3]):
        means = {code: near[row, table.values[:, 3] == code].mean() for code in (3, 7)}
        assert filled[row, 3] == max(means, key=means.get)


def test_pooling_matches_a_worked_example():
    # Within 1, between 1, total 7/3; 4/7 of it from the gaps; 2 / (4/7)^2 degrees of freedom.
    pooled = pool([1, 2, 3], [1, 1, 1])
    assert (pooled.estimate, pooled.standard_error**2) == pytest.approx((2, 7 / 3))
    assert pooled.freedom == pytest.approx(6.125)
    measured = 11 / 13 * 10 * 3 / 7
    assert pool([1, 2, 3], [1, 1, 1], 10).freedom == pytest.approx(1 / (1 / 6.125 + 1 / measured))
    with pytest.raises(InputError, match="two or more"):
        pool([1], [1])


@pytest.mark.parametrize("kind", [MICEImputer, EMBImputer])
def test_pooled_intervals_cover_a_mean_that_the_measured_cells_misstate(kind):
    covered = []
    for seed in range(100):
        rng = np.random.default_rng(seed)
        x, y = rng.multivariate_normal([0, 0], [[1, 0.7], [0.7, 1]], 100).T
        gappy = np.column_stack([x, np.where(rng.random(100) < 0.1 + 0.5 * (x > 0), np.nan, y)])
        draws = kind(imputations=5, random_state=seed).fit(gappy).draw(gappy)[:, :, 1]
        pooled = pool(draws.mean(axis=1), draws.var(axis=1, ddof=1) / 100, 99)
        covered.append(pooled.low < 0 < pooled.high)
    assert np.mean(covered) >= 0.89


@pytest.mark.parametrize("freedom", [np.inf, 10])
def test_pooling_with_no_variance_within_is_a_t_interval_on_the_imputations(freedom):
    pooled = pool([1, 2, 3], [0, 0, 0], freedom)
    expected = stats.t.interval(0.95, 2, loc=2, scale=np.sqrt(4 / 3))
    assert (pooled.low, pooled.high) == pytest.approx(expected)
    assert np.isfinite(pool([1, 2, 3], [1e-9] * 3, freedom).high)
    same = pool([[2, 1], [2, 3]], [[0, 0], [0, 0]], freedom)
    assert (same.low[0], same.high[0]) == (2, 2)


@pytest.mark.parametrize("name", IMPUTERS)
def test_each_bag_learns_from_another_imputation(name, monkeypatch):
    seen = []

    def predict(table, column, features, known, wanted):
        seen.append(features.tobytes())
        return np.zeros((len(ensembles.MEMBERS), wanted.sum(), 1))

    monkeypatch.setattr(ensembles, "_predict", predict)
    values = mixed_table(30)[0][:, :3]
    values[:5, 0] = values[5:10, 1] = np.nan
    imputer = make_imputer(f"{name}-bag")
    imputer.set_params(**({"imputer__trees": 5} if name == "rfi" else {})).fit_transform(values)
    assert len(set(seen[:5])) == 5
