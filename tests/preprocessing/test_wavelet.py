import numpy as np
import pytest
import pywt
from hypothesis import given
from hypothesis import strategies as st

from inoculum.core.options import RecordOptions
from inoculum.data.records import Axis, Record
from inoculum.preprocessing.plan import plan_reduction
from inoculum.preprocessing.reduction import compress
from inoculum.preprocessing.resampling import approximation, centres


@pytest.mark.filterwarnings("ignore:Level value")
@given(count=st.integers(4, 400), level=st.integers(1, 4))
def test_the_banded_matrix_equals_pywavelets(count, level):
    signal = np.random.default_rng(count).normal(size=count)
    expected = pywt.wavedec(signal, "db3", "symmetric", level)[0] / 2 ** (level / 2)
    np.testing.assert_allclose(approximation(count, level) @ signal, expected, atol=1e-12)


def test_a_record_of_integers_compressed_in_blocks_equals_pywavelets():
    values = np.random.default_rng(0).integers(-300, 5000, (611, 333), np.int16)
    axes = Axis("a", "", np.arange(611) * 0.147), Axis("b", "", np.arange(333) / 150)
    record = Record(values, axes, "spectrum")
    plan = plan_reduction(record, "record", RecordOptions(level=3))
    expected = pywt.wavedec2(values.astype(float), "db3", "symmetric", 3)[0] / 8
    np.testing.assert_allclose(compress(record, "record", plan)[0], expected, rtol=2e-6)


def test_a_compressed_peak_stays_at_its_place_on_the_axis():
    peak = np.exp(-(((np.arange(6123) - 4000.3) / 30) ** 2))
    places = centres(6123, 3)
    assert len(places) == 769
    weights = approximation(6123, 3) @ peak
    assert np.average(places, weights=weights) == pytest.approx(4000.3, abs=0.01)
