"""A user's own estimators and steps as recipes."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from studies import table, traces

import inoculum
from inoculum.models import PLSClassifier, Recipe
from inoculum.preprocessing import Registration
from inoculum.synthesis import WarpedCopies


def test_own_estimators_are_compared_with_the_built_in_ones():
    own = [make_pipeline(StandardScaler(), LogisticRegression()), RidgeClassifier()]
    result = inoculum.train(traces(groups=4), recipe=[*own, RidgeClassifier(9.0), "pls-da"])
    names = ["LogisticRegression", "RidgeClassifier", "RidgeClassifier (3)", "pls-da"]
    assert list(result.results["recipes"]) == names
    new = traces(seed=1)
    calls = inoculum.predict(result.model, new).table
    assert calls["prediction"].tolist() == new.samples["label"].tolist()


def test_an_own_regressor_predicts_as_it_does_by_itself():
    rows, inputs = table().drop(columns="label"), ["day", "sugar", "salt"]
    model = inoculum.train(rows, target="acid", recipe=LinearRegression()).model
    alone = LinearRegression().fit(rows[inputs], rows["acid"]).predict(rows[inputs])
    assert inoculum.predict(model, rows).table["prediction"].to_numpy() == pytest.approx(alone)


def test_an_earlier_model_file_does_not_pass_for_one_that_cannot_be_saved(tmp_path):
    (tmp_path / "model.inoculum").write_text("earlier")
    result = inoculum.train(table(6), tmp_path, recipe=RidgeClassifier(), overwrite=True)
    assert "No model file is written" in str(result)
    assert not (tmp_path / "model.inoculum").exists()
    assert len(pd.read_csv(tmp_path / "out_of_fold.csv")) == 60


def test_an_estimator_for_the_other_task_is_refused():
    with pytest.raises(inoculum.InputError, match="no classifier") as caught:
        inoculum.train(table(), recipe=LinearRegression())
    assert caught.value.option == "recipe"


SEEN = []


class Curious(BaseEstimator):
    def fit(self, X, y, groups=None, axes=None, controls=None):
        SEEN.append(("fit", len(X), len(groups), axes[0].unit, len(controls)))
        return self

    def transform(self, X, dates=None, synthetic=None):
        assert len(dates) == len(synthetic) == len(X)
        assert (np.isnat(dates) == synthetic).all()
        SEEN.append(("transform", len(X), synthetic.sum()))
        return X


def test_a_step_gets_the_context_that_it_names():
    records = traces(groups=3, date="2024-05-01", role=["blank"] + ["sample"] * 11)
    recipe = Recipe("curious", [Curious(), PLSClassifier()], WarpedCopies(random_state=0))
    model = inoculum.train(records, recipe=recipe).model
    assert model.recipe == "curious+WarpedCopies"
    assert {("fit", 11, 11, "min", 1), ("transform", 22, 11)} <= set(SEEN)
    inoculum.predict(model, records)
    assert SEEN[-1] == ("transform", 12, 0)


def test_the_whole_study_is_aligned_once(monkeypatch):
    sizes, fit = [], Registration.fit

    def counted(self, X, y=None):
        sizes.append(len(X))
        return fit(self, X, y)

    monkeypatch.setattr(Registration, "fit", counted)
    inoculum.train(traces(groups=3), recipe="pls-da", jobs=1)
    assert sizes.count(12) == 1
