"""No result depends on the unit of a record, a column or the target."""

import numpy as np
import pytest
from studies import study_of, table, traces

from inoculum import features, models
from inoculum.preprocessing import LogMinMax, Registration
from inoculum.training.novelty import Novelty
from inoculum.training.table_encoder import TableEncoder

UNITS = (1e-15, 1e-6, 1e15)
RECORDS = traces(groups=6)
X, LABELS = RECORDS.values, np.unique_inverse(RECORDS.samples["label"]).inverse_indices
AMOUNTS = X[:, 70].astype(float)


def assert_same_in_every_unit(result):
    expected = result(1.0)
    assert np.ptp(expected) > 0
    for unit in UNITS:
        assert result(unit) == pytest.approx(expected, abs=0.02 * float(expected.std()))


@pytest.mark.parametrize(
    "model",
    [
        models.EnsembleClassifier(),
        models.PLSClassifier(),
        models.PCAForestClassifier(random_state=0),
        models.BPNNClassifier(random_state=0),
        models.RBFPCAClassifier(),
        models.RBFPLSRClassifier(),
        Novelty(),
    ],
)
def test_outputs_are_the_same_in_any_unit_of_intensity(model):
    assert_same_in_every_unit(
        lambda unit: model.fit(X[:18] * unit, LABELS[:18]).outputs(X[18:] * unit)
    )


@pytest.mark.parametrize(
    "model",
    [models.EnsembleRegressor(), models.PLSRegressor(), models.PCAForestRegressor(random_state=0)],
)
def test_predictions_follow_the_unit_of_the_target(model):
    assert_same_in_every_unit(
        lambda unit: model.fit(X[:18] / unit, AMOUNTS[:18] * unit).predict(X[18:] / unit) / unit
    )


@pytest.mark.parametrize(
    "step", [LogMinMax(), Registration(), features.Autoregression(), features.BandAutoregression()]
)
def test_features_and_lags_are_the_same_in_any_unit(step):
    result = getattr(step, "displacements", step.transform)
    assert_same_in_every_unit(lambda unit: step.fit(X * unit) and result(X * unit))


def test_a_table_is_encoded_and_flagged_alike_in_any_unit_of_a_column():
    study = study_of(table().assign(pressure=0.1))
    rows = study.samples.X.assign(sugar=lambda rows: rows["sugar"].mask(rows.index % 7 == 0))

    def encoded(unit):
        scaled = rows.assign(acid=rows["acid"] * unit, pressure=0.1 * unit, day=rows["day"] / unit)
        encoder = TableEncoder(study.roles).fit(scaled)
        assert (encoder.surprises(scaled) == "").all()
        assert encoder.surprises(scaled.assign(pressure=0.2 * unit)).str.contains("pressure").all()
        return encoder.transform(scaled)

    assert_same_in_every_unit(encoded)
