import numpy as np
import pytest
from growth_curves import diauxic, dying, gompertz, hill

from inoculum.curves import fit_curves


def _band(curve, times):
    return np.quantile(curve.at(times), [0.025, 0.975], axis=0)


@pytest.mark.parametrize("sign", [1, -1])
def test_dense_curves_of_one_or_two_phases_are_recovered(sign):
    t, rng = np.linspace(0, 24, 100), np.random.default_rng(0)
    true = [7 + sign * family(t, 4, 0.2, 1) for family in (hill, diauxic, dying)]
    curves = fit_curves([t] * 3, [y + rng.normal(0, 0.01, len(t)) for y in true])
    for y, curve in zip(true, curves, strict=True):
        assert np.abs(curve.at(t).mean(axis=0) - y).max() < 0.02


def test_a_rise_between_two_samples_is_left_open():
    t = np.array([0, 3, 12, 24.0])
    (curve,) = fit_curves([t], [hill(t, 5, 0.3, 1)])
    low, high = _band(curve, np.array([7, 24]))
    assert high[0] - low[0] > 0.4
    assert low[1] < 1 < high[1] < low[1] + 0.25


def test_a_curve_with_no_plateau_yet_may_go_far():
    t = np.linspace(0, 6, 40)
    (curve,) = fit_curves([t], [gompertz(t, 4, 0.2, 1)], ahead=True)
    low, high = _band(curve, np.array([20]))
    assert low < 1 < high


def test_constant_single_and_gappy_series_give_finite_curves():
    times = [np.arange(30.0), np.array([2.0]), np.array([3, 0, 1, 1.0])]
    values = [np.full(30, 5.0), np.array([1.0]), np.array([np.nan, 0, 1, 2])]
    curves = fit_curves(times, values)
    assert (curves[0].at(np.array([4.0])) == 5).all()
    assert all(np.isfinite(curve.at(np.arange(5.0))).all() for curve in curves)
