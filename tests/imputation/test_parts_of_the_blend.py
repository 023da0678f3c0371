import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import PchipInterpolator
from sklearn.linear_model import Ridge

from inoculum.data.courses import Curves
from inoculum.imputation import process, smoothers
from inoculum.imputation.design import Design
from inoculum.imputation.limits import Limits, absent_cells
from inoculum.imputation.masks import Gap, gap_kinds, hide_like
from inoculum.imputation.weights import Cells, fit_weights, half_widths, held_out_errors


def design_of(batches, times):
    nothing = np.zeros((batches * len(times), 0))
    return Design(
        np.arange(batches).repeat(len(times)),
        np.tile(np.array(times, float), batches),
        nothing,
        nothing,
        np.ones(len(nothing), bool),
    )


@given(st.integers(0, 1000))
def test_curves_of_all_batches_at_once_equal_those_of_scipy(seed):
    rng = np.random.default_rng(seed)
    times = np.cumsum(rng.uniform(0.1, 3, 9))
    values = np.where(rng.random((18, 3)) < 0.4, np.nan, rng.standard_normal((18, 3)))
    near = Curves(values, np.repeat([0, 1], 9), np.tile(times, 2))
    by_series = (
        a.reshape(2, 9, 3).swapaxes(1, 2).reshape(6, 9)
        for a in (values, near.pchip(), near.linear())
    )
    for cells, cubic, line in zip(*by_series, strict=True):
        seen = np.isfinite(cells)
        if seen.sum() > 1:
            inside = times[~seen].clip(times[seen][0], times[seen][-1])
            np.testing.assert_allclose(
                cubic[~seen], PchipInterpolator(times[seen], cells[seen])(inside)
            )
            np.testing.assert_allclose(line[~seen], np.interp(inside, times[seen], cells[seen]))


def test_samples_taken_at_nearly_the_same_hour_share_a_visit():
    times = np.array([12.0, 15.2, 35.5, 12.4, 16.7, 25.0, 36.8])
    design = Design(np.array([0, 0, 0, 1, 1, 1, 1]), times, None, None, times != 25)
    assert design.visits.tolist() == [0, 1, 2, 0, 1, -1, 2]


def test_a_process_predicts_each_cell_as_if_it_had_been_left_out():
    rng = np.random.default_rng(0)
    at = np.arange(8.0)
    covariance, noise = np.exp(-np.abs(at[:, None] - at) / 3), rng.uniform(0.1, 0.3, 7)
    cells = np.append(rng.standard_normal(7), np.nan)
    means = process._predict(covariance[:7], noise, cells)[0]
    for row in range(8):
        rest = np.setdiff1d(range(7), row)
        weights = np.linalg.solve(covariance[rest][:, rest] + np.diag(noise[rest]), cells[rest])
        assert means[row] == pytest.approx(covariance[row, rest] @ weights)


def test_the_ridge_predicts_each_cell_as_if_it_had_been_left_out():
    rng = np.random.default_rng(0)
    terms, cells = rng.standard_normal((12, 3)), np.append(rng.standard_normal(11), np.nan)
    fitted = smoothers._ridge(cells[:, None], terms)[:, 0]
    for row in (0, 11):
        rest = np.setdiff1d(range(11), row)
        ridge = Ridge(smoothers.PENALTY, fit_intercept=False).fit(terms[rest], cells[rest])
        assert fitted[row] == pytest.approx(ridge.predict(terms[[row]])[0])


def test_a_process_in_blocks_learns_the_shared_curve_and_each_batch_s_offset(monkeypatch):
    monkeypatch.setattr(process, "BLOCK_ROWS", 60)
    rng, design = np.random.default_rng(0), design_of(20, range(8))
    truth = (np.sin(design.times) + rng.standard_normal(20)[design.batches])[:, None]
    gappy = np.where(rng.random((160, 1)) < 0.2, np.nan, truth)
    means = process.predict_processes(gappy, design.seeing(gappy))[0]
    assert np.abs(means - truth)[np.isnan(gappy)].mean() < 0.1


def test_the_robust_process_passes_by_a_spoiled_sample():
    design = design_of(1, range(30))
    values = np.sin(design.times / 6)[:, None] + np.random.default_rng(0).normal(0, 0.02, (30, 1))
    values[14], values[15] = 3, np.nan
    assert smoothers.robust_process(values, design)[0][15, 0] == pytest.approx(np.sin(2.5), abs=0.1)


def test_only_zeros_that_foretell_each_other_count_as_absence():
    design = design_of(6, range(4))
    species = np.repeat([0, 0, 0, 1, 2, 3], 4).astype(float)
    patchy = np.array([0, 0, 0, 0, 0, 0, 0, 5, 0, 5, 0, 0] * 2, float)
    product = species * (design.times > 0)
    product[21:] = np.nan  # this batch is seen only at the start, when every batch has none
    absent = absent_cells(np.column_stack([species, patchy, product]), design)
    assert absent[::4].T.tolist() == [[1, 1, 1, 0, 0, 0], [0] * 6, [1, 1, 1, 0, 0, 0]]


@given(st.integers(0, 1000))
def test_missing_parts_make_up_the_total_and_none_is_negative(seed):
    rng = np.random.default_rng(seed)
    shares = 100 * rng.dirichlet(np.full(5, 0.3), 20)
    gappy = np.where(rng.random(shares.shape) < 0.5, np.nan, shares)
    limits = Limits(np.ones(5, bool), np.ones(5, bool), 100)
    filled = limits.apply(gappy, rng.normal(10, 50, gappy.shape), rng.random(gappy.shape))
    np.testing.assert_allclose(filled.sum(axis=1), 100)
    np.testing.assert_array_equal(filled[np.isfinite(gappy)], shares[np.isfinite(gappy)])
    assert filled.min() >= 0


@pytest.mark.parametrize("kind", list(Gap))
def test_hidden_cells_are_of_the_kind_of_the_real_gaps(kind):
    design, gaps = design_of(20, range(6)), np.zeros((120, 4), bool)
    places = {
        Gap.CELL: ([7, 30, 51], [0, 1, 2]),
        Gap.SAMPLE: [8, 33],
        Gap.SERIES: (slice(0, 6), 2),
        Gap.TIME: design.times == 3,
    }
    gaps[places[kind]] = True
    seen = design.seeing(np.where(gaps, np.nan, 0))
    assert set(gap_kinds(gaps, seen.batches, seen.visits)[gaps]) == {kind}
    masks = hide_like(gaps, seen.batches, seen.visits, 4, np.random.default_rng(0))
    assert len(masks) > 1
    for mask in masks:
        assert not (mask & gaps).any()
        assert (gap_kinds(gaps | mask, seen.batches, seen.visits)[mask] == kind).mean() > 0.9


def simulated_cells(count, rng):
    """Learner 0 is the good one in column 0, learner 1 in column 1; hint 2 is the error's size."""
    columns, sizes = rng.integers(2, size=count), rng.uniform(0.1, 1, count)
    guesses = rng.standard_normal((count, 2)) * sizes[:, None] * np.where(np.eye(2)[columns], 1, 5)
    uncertainties = np.column_stack([np.ones(count), rng.random(count), sizes])
    rows = np.arange(count)
    return Cells(rows, columns, rows * 0, rows, guesses, uncertainties, np.zeros(count))


def test_each_column_gets_its_own_best_learner_and_intervals_that_track_its_errors():
    rng, prior = np.random.default_rng(0), np.array([0.5, 0.5])
    hidden, new = simulated_cells(2000, rng), simulated_cells(4000, rng)
    weights = fit_weights(hidden, prior, 2)
    np.testing.assert_allclose(weights.diagonal(), 25 / 26, atol=0.04)
    covered = np.abs(new.blended(weights)) <= half_widths(
        hidden, held_out_errors(hidden, prior, 2), new, 2
    )
    for part in (new.uncertainties[:, 2] < 0.4, new.uncertainties[:, 2] > 0.7):
        assert covered[part].mean() == pytest.approx(0.9, abs=0.04)
