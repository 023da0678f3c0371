from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from inoculum import InputError
from inoculum.core.options import RecordOptions
from inoculum.data.records import Axis, Record, RecordSet
from inoculum.io.records.formats import read_record
from inoculum.preprocessing.plan import plan_reduction
from inoculum.preprocessing.reduction import compress, finish, remove_baseline
from inoculum.preprocessing.restore import restore
from inoculum.preprocessing.rip import find_rip
from inoculum.preprocessing.soundness import saturated_share

TIMES, DRIFT = np.arange(200) * 2.0, np.arange(900) / 45


def bump(points, top, width):
    return np.exp(-(((points - top) / width) ** 2) / 2)


def mobility(rip=7.7, rip_height=4000, sign=1):
    """A RIP, and a peak of 500 at 150 s and 1.4 times its drift time."""
    peak = 500 * np.outer(bump(TIMES, 150, 8), bump(DRIFT, 1.4 * rip, 0.09))
    noise = np.random.default_rng(0).normal(0, 2, peak.shape)
    values = 80 + sign * (rip_height * bump(DRIFT, rip, 0.06) + peak) + noise
    axes = Axis("retention_time", "s", TIMES), Axis("drift_time", "ms", DRIFT)
    return Record(values, axes, "ion-mobility")


def trace(times, values=None):
    values = 10 + 100 * bump(times, 4, 0.1) if values is None else values
    return Record(values, (Axis("retention_time", "min", times),), "chromatogram")


def reduced(record, plan=None, **options):
    plan = plan or plan_reduction(record, "record", RecordOptions(**options))
    return finish(compress(record, "record", plan)[0], plan), plan


def top_of(values, plan):
    place = np.unravel_index(values.argmax(), values.shape)
    return [axis.values[at] for axis, at in zip(plan.reduced_axes, place, strict=True)]


@pytest.mark.parametrize(("rip", "sign"), [(7.7, 1), (8.13, 1), (7.7, -1)])
def test_a_peak_keeps_its_height_and_relative_place_whatever_the_rip(rip, sign):
    values, plan = reduced(mobility(rip, sign=sign), reduced(mobility())[1])
    assert top_of(values, plan) == pytest.approx([150, 1.4], abs=0.004)
    assert values.max() == pytest.approx(500, rel=0.05)
    assert abs(np.median(values)) < 2


def test_the_rip_is_found_though_a_peak_drains_it_for_most_of_the_run():
    record = mobility()
    record.values[30:] += 3500 * (bump(DRIFT, 8.8, 0.07) - bump(DRIFT, 7.7, 0.06))
    assert find_rip(record, "record").time == pytest.approx(7.7, abs=0.005)


def test_the_rip_of_a_real_file_is_found(real_data):
    record = read_record(real_data / "formats/ims/small.mea.gz", RecordOptions())
    assert find_rip(record, "small").time == pytest.approx(7.74, abs=0.01)


def test_a_missing_rip_is_refused_and_can_be_given_or_done_without():
    record = mobility(rip_height=0)
    with pytest.raises(InputError, match="no reactant ion peak"):
        reduced(record)
    assert top_of(*reduced(record, rip="7.7")) == pytest.approx([150, 1.4], abs=0.004)
    assert top_of(*reduced(record, rip="keep")) == pytest.approx([150, 1.4 * 7.7], abs=0.1)


@pytest.mark.parametrize("crop", ["drift_time=9.24:12.32", "Drift=1.2:1.6", "drift time=1,6:1,2"])
def test_drift_time_is_cropped_in_milliseconds_or_relative_to_the_rip(crop):
    drift = reduced(mobility(), crop=[crop])[1].reduced_axes[1].values
    assert drift[[0, -1]] == pytest.approx([1.2, 1.6], abs=0.004)


def test_a_crop_across_the_rip_still_removes_it():
    values, plan = reduced(mobility(), crop=["drift=0.7:2"])
    assert plan.reduced_axes[1].values[0] < 0.72
    assert np.abs(values[:40]).max() < 15


@pytest.mark.parametrize("level", [0, 2])
def test_nothing_inside_a_mask_reaches_the_result(level):
    times = np.linspace(0, 10, 1001)
    spoiled = trace(times).values + 1e6 * (np.abs(times - 7) < 0.495)
    spoiled[700] = np.nan
    options = {"mask": ["time=6.5:7.5"], "level": level}
    clean = reduced(trace(times), **options)[0]
    np.testing.assert_array_equal(reduced(trace(times, spoiled), **options)[0], clean)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"crop": ["drift"]}, "AXIS=LOW:HIGH"),
        ({"crop": ["time=1:2"]}, "retention_time and drift_time"),
        ({"crop": ["retention=900:950"]}, "leaves nothing"),
        ({"mask": ["retention=900:950"]}, "lies outside"),
        ({"mask": ["retention=:"]}, "covers all"),
        ({"level": 30}, "Give 0 to 5"),
        ({"rip": "soon"}, "auto, keep"),
        ({"rip": "70"}, "run from 0"),
    ],
)
def test_a_wrong_setting_is_explained(options, message):
    with pytest.raises(InputError, match=message):
        reduced(mobility(), **options)


def test_short_traces_and_small_maps_are_untouched():
    rng = np.random.default_rng(0)
    values = rng.normal(size=5000).astype(np.float32)
    np.testing.assert_array_equal(
        reduced(trace(np.linspace(0, 9, 5000).round(5), values))[0], values
    )
    values = rng.normal(size=(120, 80)).astype(np.float32)
    axes = Axis("emission", "nm", np.geomspace(250, 800, 120)), Axis("b", "nm", -np.arange(80.0))
    np.testing.assert_array_equal(reduced(Record(values, axes, "spectrum"))[0], values[:, ::-1])


def test_a_long_trace_is_compressed_and_keeps_its_peak():
    values, plan = reduced(trace(np.linspace(0, 10, 60_000)))
    assert 4000 < len(values) <= 8000
    assert [*top_of(values, plan), values.max()] == pytest.approx([4, 110], rel=1e-3)


def test_a_faster_detector_loses_no_narrow_peak_on_a_slower_grid():
    plan = reduced(trace(np.linspace(0, 10, 201)))[1]
    times = np.linspace(0, 10, 4001)
    spike = bump(times, 5.021, 0.004)
    area = reduced(trace(times, spike), plan)[0].sum() * 0.05
    assert area == pytest.approx(np.trapezoid(spike, times), rel=0.01)


def test_short_and_broken_traces_are_refused():
    times = np.linspace(0, 10, 500)
    with pytest.raises(InputError, match="too short"):
        reduced(trace(times[:5]))
    with pytest.raises(InputError, match="gap in its trace, at 10 min"):
        reduced(trace(times, np.r_[times[:-1], np.nan]))
    with pytest.raises(InputError, match="gap in its trace, at 5 min"):
        reduced(trace(np.r_[times[:200], times[300:]]))


def test_the_baseline_goes_and_the_peaks_stay():
    times = np.linspace(0, 1, 2000)
    peaks = sum(300 * bump(times, top, 0.004) for top in (0.1, 0.33, 0.35, 0.8))
    left = remove_baseline(peaks + 200 + 100 * times + 30 * np.sin(3 * times)) - peaks
    assert np.abs(left).max() < 6


def test_only_a_clipped_peak_counts_as_saturated():
    peak = np.rint(90 * bump(np.arange(2000), 900, 60))
    assert saturated_share(peak) == 0
    assert saturated_share(np.minimum(peak, 70)) == np.mean(peak >= 70)
    assert saturated_share(-np.minimum(peak, 70), downward=True) == np.mean(peak >= 70)


def test_a_restored_record_has_the_raw_grid_and_a_rip_and_reduces_to_itself():
    values, plan = reduced(mobility())
    records = RecordSet(values[None], plan.reduced_axes, plan.kind, pd.DataFrame(), plan.settings())
    (restored,) = restore(records)
    np.testing.assert_allclose(restored.axes[1].values, DRIFT)
    assert restored.values[0].max() == pytest.approx(4000, rel=0.05)
    again = reduced(replace(restored, values=restored.values.round()), plan)[0]
    np.testing.assert_allclose(again, values, atol=15)
