"""Made mixtures beside simulated ones, whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from studies import cultures, study_of

from inoculum import InputError, synthesize
from inoculum.models.blending import blended
from inoculum.synthesis import Mixing

MEDIUM, MARKERS, QUIET = 20, [70, 95, 119], slice(180, None)


def test_mixtures_hold_the_medium_once_and_parts_of_one_age_in_varied_shares():
    samples = study_of(cultures(("A", "B", "C"), batches=6), mixtures=2).samples
    sampler = Mixing(samples.task, factor=5, drifts=False, random_state=0)
    X, y = sampler.fit_resample(samples.X, samples.y, samples.groups, samples.context.ages)
    made, holds = X[len(samples) :] - 5, samples.task.make_up[y[len(samples) :]]
    assert (holds.sum(axis=1) == 2).all()
    assert made[:, MEDIUM].mean() == pytest.approx(100, rel=0.05)
    assert np.abs(made[:, MARKERS][~holds]).max() < 4
    markers = made[:, MARKERS][holds].reshape(-1, 2)
    assert (markers[:, 0] / markers.sum(axis=1)).std() > 0.12
    # A pure marker is 20 or 40 high. Parents of different ages would give about 30.
    assert np.mean(np.abs(markers.sum(axis=1) - 30) < 4) < 0.1
    assert made[:, QUIET].std() == pytest.approx(1, rel=0.15)


def test_ions_that_elute_together_compete_for_a_fixed_charge():
    def measured(amounts):
        return 100 * amounts / (1 + amounts.sum(axis=-1, keepdims=True))

    pure, shares = np.array([[[3.0, 0, 1]], [[0, 0.2, 1]]]), np.array([[0.3, 0.7]])
    truth = measured(np.tensordot(shares, pure, axes=1))
    assert blended(shares, measured(pure), charge=100 / 3) == pytest.approx(truth)


def test_synthesize_writes_marked_mixtures_of_pure_records(tmp_path):
    result = synthesize(cultures(("A", "B", "C")), tmp_path / "made", method="mixing", count=6)
    sheet = pd.read_csv(tmp_path / "made" / "samples.csv")
    assert sheet["label"].tolist() == ["A+B", "A+B", "A+C", "A+C", "B+C", "B+C"]
    assert sheet["synthetic"].all()
    assert set(sheet["synthesis_method"]) == {"mixing"}
    assert "untested-mixtures" in [getattr(note, "code", "") for note in result.notes]


@pytest.mark.parametrize(
    ("options", "counts"),
    [
        ({"count": 4}, {"A+B": 2, "A+C": 2}),
        ({"count": 2, "label": "c and b"}, {"B+C": 2}),
        ({"balance": True, "mixtures": 3}, {"B+C": 6, "A+B+C": 6}),
    ],
)
def test_the_measured_mixtures_are_made_unless_others_are_asked_for(options, counts):
    made = synthesize(cultures(), method="mixing", **options).records
    assert made.samples["label"].value_counts().to_dict() == counts


def test_mixing_refuses_a_pure_label():
    with pytest.raises(InputError, match="no mixture"):
        synthesize(cultures(), method="mixing", label="A")
