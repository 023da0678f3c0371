import json

import numpy as np
import pytest

import inoculum
from inoculum.simulation.gc import simulate_traces


def test_files_hold_four_species_whose_peaks_are_where_the_truth_says(tmp_path):
    inoculum.simulate("gc", tmp_path / "study", drift=0, jobs=1)
    records = inoculum.prepare(tmp_path / "study", jobs=1).records
    assert records.samples["label"].value_counts().to_list() == [9] * 4
    for peak in json.loads((tmp_path / "study/truth.json").read_text())["peaks"]:
        row = np.abs(records.axes[0].values - peak["retention_time"]).argmin()
        for species, height in peak["heights"].items():
            assert records.values[records.samples["label"] == species, row].mean() > height / 2


@pytest.mark.parametrize("drift", [0.005, 0.02])
def test_peaks_move_by_about_the_drift_and_no_more(drift):
    still, moved = (simulate_traces(drift=share).values.argmax(axis=1) for share in (0, drift))
    shifts = np.abs(moved - still) / 2000
    assert drift / 10 < np.median(shifts) < drift
    assert np.quantile(shifts, 0.9) <= drift + 1 / 2000
