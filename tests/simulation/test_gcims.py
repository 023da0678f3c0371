import json

import numpy as np
import pytest
from scipy.stats import f_oneway

import inoculum
from inoculum.core.notes import texts
from inoculum.simulation.gcims import CLASSES, FULL_DESIGN, simulate_records
from inoculum.simulation.volatiles import RIP_HEIGHT, planted_peaks


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulated") / "study"
    inoculum.simulate("gcims", folder, jobs=1)
    truth = json.loads((folder / "truth.json").read_text())
    return inoculum.prepare(folder, jobs=1).records, truth


def height_near(values, axes, retention, drift):
    row, column = (
        np.abs(a.values - x).argmin() for a, x in zip(axes, (retention, drift), strict=True)
    )
    return values[..., row - 1 : row + 2, column - 1 : column + 2].max(axis=(-2, -1))


def test_folders_give_ten_classes_of_three_batches(study):
    samples = study[0].samples
    assert samples.groupby("label")["group"].nunique().to_list() == [3] * 10
    assert "These records are simulated." in texts(study[0].notes)
    assert study[0].simulated
    assert "E. coli and S. cerevisiae" in set(samples["label"])


def test_the_full_design_has_214_records():
    assert sum(sum(FULL_DESIGN[len(codes) - 1]) for codes in CLASSES) == 214


def test_automatic_reduction_removes_the_rip(study):
    records = study[0]
    assert records.axes[1].values[0] > 1.02
    assert np.abs(np.median(records.values, axis=1)).max() < 0.003 * RIP_HEIGHT


def test_automatic_reduction_keeps_every_planted_marker(study):
    records, truth = study
    markers = [peak for peak in truth["peaks"] if peak["role"] == "marker"]
    assert len(markers) == 20
    for marker in markers:
        heights = []
        for values, sample in zip(records.values, records.samples.itertuples(), strict=True):
            if sample.label == marker["organism"] and "/t4_" in sample.file:
                time = marker["retention_time"]
                time += np.interp(time, [0, 300, 600, 900], truth["shifts"][sample.file])
                heights.append(height_near(values, records.axes, time, marker["drift_time"]))
        assert 0.45 < np.mean(heights) / marker["height"] < 1.8, marker


@pytest.mark.parametrize("signal", [0, 1])
def test_markers_tell_the_classes_apart_only_with_signal(signal):
    records = simulate_records(batches=12, hours=1, classes=4, drift=0, signal=signal)
    marker = planted_peaks().query("role == 'marker'").iloc[0]
    heights = height_near(records.values, records.axes, marker.retention_time, marker.drift_time)
    assert (f_oneway(*heights.reshape(4, -1)).pvalue < 0.001) == bool(signal)


def test_an_unseen_organism_joins_the_same_other_records():
    known, more = (simulate_records(classes=2, unseen=unseen) for unseen in (False, True))
    assert set(more.samples["label"]) - set(known.samples["label"]) == {"B. subtilis"}
    np.testing.assert_array_equal(more.values[: len(known)], known.values)


def test_simulated_files_do_not_go_among_others(tmp_path):
    (tmp_path / "measured.mea").touch()
    with pytest.raises(inoculum.InputError, match="not empty"):
        inoculum.simulate("gcims", tmp_path)


def test_interacting_organisms_change_pairs_and_leave_pure_cultures_alone():
    plain, hard = (simulate_records(batches=1, hours=1, interacting=on) for on in (False, True))
    changed = np.abs(plain.values - hard.values).max(axis=(1, 2)) > 20
    assert changed.tolist() == [False] * 4 + [True] * 6
