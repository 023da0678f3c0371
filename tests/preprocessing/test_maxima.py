"""The peak finder, against SciPy's for traces and against flooding by hand for maps."""

import numpy as np
import pytest
from scipy import ndimage, signal

from inoculum.preprocessing.maxima import extent, find_maxima


def test_a_trace_has_the_peaks_and_prominences_that_scipy_finds():
    trace = np.r_[0, np.random.default_rng(0).random(300), 0]
    places, facts = signal.find_peaks(trace, prominence=0.3)
    found = find_maxima(trace, 0.3)
    order = found.places[:, 0].argsort()
    assert found.places[order, 0].tolist() == places.tolist()
    assert found.prominences[order] == pytest.approx(facts["prominences"])
    assert (np.diff(order.argsort()[found.basins[1:-1]]) >= 0).all()


def test_a_peak_of_a_map_stands_alone_until_the_water_falls_by_its_prominence():
    values = ndimage.gaussian_filter(np.random.default_rng(1).random((40, 30)), 1)
    found = find_maxima(values, 0.01)
    assert len(found) > 10
    assert found.basins[*found.places.T].tolist() == list(range(len(found)))
    for place, height, prominence in zip(
        found.places[1:], found.heights[1:], found.prominences[1:], strict=True
    ):
        for slack, alone in ((1e-9, True), (-1e-9, False)):
            islands, _ = ndimage.label(values > height - prominence + slack, np.ones((3, 3)))
            assert (values[islands == islands[*place]].max() == height) == alone


def test_a_flat_top_is_one_peak_and_a_flat_record_has_none():
    assert len(find_maxima(np.pad(np.ones((5, 7)), 2))) == 1
    assert len(find_maxima(np.ones((5, 7)))) == 0


def test_columns_without_reach_keep_their_own_peaks():
    ions = np.outer([0, 1, 3, 1, 0], [100, 1, 0])
    assert find_maxima(ions).places.tolist() == [[2, 0]]
    assert find_maxima(ions, reach=(1, 0)).places.tolist() == [[2, 0], [2, 1]]


def test_the_extent_at_half_height_is_a_gaussians_width():
    trace = np.exp(-0.5 * ((np.arange(200) - 80) / 10) ** 2)
    assert extent(trace, np.array([80]), 0.5) == (slice(69, 92),)
