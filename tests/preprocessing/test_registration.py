import numpy as np
import pytest

from inoculum.preprocessing.registration import Registration
from inoculum.preprocessing.smoothing import coarse, pooled
from inoculum.preprocessing.warping import warp

ROWS = np.arange(800)
CENTRES = np.array([60, 130, 170, 260, 330, 420, 470, 560, 650, 730])


def drifted_peaks(count, columns, rng):
    knots = rng.uniform(-16, 16, (count, 3))
    shifts = np.array([np.interp(CENTRES, [0, 400, 800], each) for each in knots])
    shapes = np.exp(-(((ROWS[:, None] - (CENTRES + shifts)[:, None]) / 3) ** 2))
    heights = rng.lognormal(4, 1, (len(CENTRES), columns))
    return (shapes @ heights + rng.normal(0, 1, (count, 800, columns))).squeeze(), shifts


@pytest.mark.parametrize("columns", [1, 20])
def test_known_drift_of_unseen_records_is_recovered(columns):
    records, shifts = drifted_peaks(40, columns, np.random.default_rng(0))
    found = Registration().fit(records[:30]).displacements(records[30:])[:, CENTRES]
    errors = found - shifts[30:]
    assert shifts.std() > 6
    assert (errors - errors.mean(axis=0)).std() < 1


def test_warping_equals_linear_interpolation():
    rng = np.random.default_rng(0)
    traces, moves = rng.normal(size=(3, 50)), rng.normal(0, 4, (3, 50))
    rows = np.arange(50)
    expected = [np.interp(rows + move, rows, x) for x, move in zip(traces, moves, strict=True)]
    assert warp(traces, moves) == pytest.approx(np.array(expected))


def test_flat_records_are_left_where_they_are():
    records, _ = drifted_peaks(10, 1, np.random.default_rng(0))
    assert not Registration().fit(records).displacements(np.zeros((1, 800))).any()


def test_pooling_takes_means_and_keeps_the_remainder():
    stack = np.arange(35.0).reshape(1, 5, 7)
    assert pooled(stack, 2, axis=1)[0, :, 0].tolist() == [3.5, 17.5, 28]
    assert pooled(stack, 3, axis=2)[0, 0] == pytest.approx([1, 4, 6])
    assert coarse(stack, 12)[0].size <= 12
