"""Studies whose labels are made of other labels. All the data are simulated."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from studies import cultures, study_of, with_columns

from inoculum import InputError, load_model, predict, train
from inoculum.models import Mixtures
from inoculum.training.catalogue import build_recipes
from inoculum.training.detection import detections

EVERY_PAIR = ("A", "B", "C", "A+B", "A+C", "B+C")


def parts_by_label(labels, **options):
    task = Mixtures.of(labels, **options)
    places = pd.Index(task.classes).get_indexer(task.recognised(pd.Series(labels)))
    return [{task.parts[part] for part in task.members[at]} for at in places]


@pytest.mark.parametrize(
    "typed",
    [
        *("E. coli+L. brevis", "L. brevis + E. coli", "e.coli and l.brevis", "E. coli, L. brevis"),
        *("E. coli & L. brevis", "L. brevis/E. coli", "E_coli_L_brevis", "E. coli+L. brevis (1:9)"),
    ],
)
def test_a_mixture_is_read_however_it_is_typed(typed):
    assert parts_by_label(["E. coli", "L. brevis only", typed])[2] == {"E. coli", "L. brevis"}


@pytest.mark.parametrize(
    "labels",
    [
        ["C", "C++", "Java"],
        ["Gram+", "Gram-", "Gram"],
        ["salt", "salt and pepper", "sugar"],
        ["light", "medium", "light-medium"],
        ["1", "2", "1,2", "1/2"],
        ["A", "A+A", "B"],
    ],
)
def test_a_label_whose_pieces_are_not_labels_is_no_mixture(labels):
    assert Mixtures.of(labels).make_up.sum(axis=1).max() == 1


def test_parts_may_hold_a_joiner_or_never_stand_alone_and_a_medium_has_none():
    labels = ["Gram+", "salt and pepper", "Gram+ + salt and pepper", "Gram+ + C", "sterile medium"]
    assert parts_by_label(labels)[2:] == [{"Gram+", "salt and pepper"}, {"Gram+", "C"}, set()]
    assert parts_by_label(["yeast", "yeast + A"], forced=True) == [{"yeast"}, {"yeast", "A"}]


def test_unmeasured_mixtures_are_joined_as_the_study_joins_them():
    assert Mixtures.of(["b", "a", "c", "a and b"]).up_to(2).untested == ["a and c", "b and c"]
    assert Mixtures.of(["b", "a", "c"]).up_to(3).untested == ["a+b", "a+c", "b+c", "a+b+c"]


def test_the_chance_of_a_part_is_calibrated():
    task, rng = Mixtures.of(["none", "a", "b", "a+b"]), np.random.default_rng(0)
    y = rng.choice(4, 6000, p=[0.1, 0.1, 0.3, 0.5])
    holds = task.make_up[y]
    evidence = np.sinh(holds - 0.5 + rng.normal(0, 0.5, holds.shape))
    outputs = np.c_[evidence @ task.make_up.T, expit(evidence)]
    chances = task.calls(outputs, task.calibrate(outputs[None], y, np.arange(6000)), 0.9)
    # Bayes' rule for two Gaussians, and a part that one sample in five holds.
    truth = expit(4 * np.arcsinh(evidence[:, 0]) + np.log(0.2 / 0.8))
    assert chances["p(has a)"].to_numpy() == pytest.approx(truth, abs=0.03)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    records = cultures(("A", "B", "C", "A+B", "C + A", "none"))
    labels = records.samples["label"].mask(records.samples["group"] == "batch 9", "B and A")
    out = tmp_path_factory.mktemp("mixtures")
    return train(with_columns(records, label=labels), out, recipe=["unmixing"], jobs=1), out


def test_a_saved_model_finds_each_part_and_says_when_they_form_no_known_class(trained):
    new = cultures(("A", "B+A", "none", "B+C"), seed=1)
    result = predict(load_model(trained[1] / "model.inoculum"), new)
    calls, labels = result.table, new.samples["label"]
    for part in "ABC":
        assert ((calls[f"p(has {part})"] > 0.5) == labels.str.contains(part)).all()
    assert calls["prediction"][:18].tolist() == ["A"] * 6 + ["A+B"] * 6 + ["none"] * 6
    assert calls["untested"].tolist() == (labels == "B+C").tolist()
    assert {"confidence", "prediction_set", "p(A+B)", "unfamiliar"} <= set(calls)
    assert (result.score["samples"], result.score["accuracy"]) == (18, 1)


def test_the_report_gives_each_part_its_sensitivity_and_false_alarms(trained):
    result, out = trained
    assert result.results["classes"] == ["A", "A+B", "B", "C", "C + A", "none"]
    assert result.results["parts"]["B"]["sensitivity"]["value"] > 0.9
    page = (out / "report.html").read_text(encoding="utf-8")
    assert all(text in page for text in ("false alarms", "detected from: hour"))


def test_sensitivity_false_alarms_and_the_age_of_detection_are_counted_from_the_calls():
    study = study_of(cultures(("A", "B", "A+B"), batches=2, hours=3))
    called = ["A+B"] + ["A"] * 5 + ["B"] * 6 + ["A", "A+B", "A+B", "A+B", "A+B", "A"]
    found = detections(study.samples, pd.DataFrame({"prediction": called, "scored": True}))["B"]
    shares = found.sensitivity, found.in_mixtures, found.false_alarms
    assert [share.value for share in shares] == pytest.approx([10 / 12, 4 / 6, 1 / 6])
    assert all(share.low < share.value < share.high for share in shares)
    assert [(age, share.value) for age, share in found.by_age] == [(0, 0.5), (1, 1), (2, 0.5)]
    assert found.found_from == [1, None]


def as_table(records):
    heights = records.values[:, [20, 50, 70, 95, 119, 139]]
    table = pd.DataFrame(heights).add_prefix("peak ")
    return table.assign(batch=records.samples["group"], label=records.samples["label"])


@pytest.mark.parametrize("form", [lambda records: records, as_table], ids=["records", "table"])
def test_pure_cultures_alone_call_mixtures_which_are_marked_and_never_scored(form):
    result = train(form(cultures(("A", "B", "C"))), mixtures=2, jobs=1)
    assert result.results["chance"] == pytest.approx(1 / 3)
    assert set(result.assessment.calls["label"]) == {"A", "B", "C"}
    assert "untested-mixtures" in [finding.code for finding in result.assessment.findings]
    new = cultures(EVERY_PAIR, seed=1)
    predicted = predict(result.model, form(new))
    calls = predicted.table
    assert (calls["prediction"] == new.samples["label"]).mean() >= 0.8
    assert calls["untested"][calls["prediction"].str.len() > 1].all()
    assert "never tested on a real sample" in str(predicted)


def test_mixing_joins_the_default_recipes_and_any_that_must_call_unseen_mixtures():
    names = [recipe.name for recipe in build_recipes(study_of(cultures()), [], 0)]
    assert {"unmixing", "unmixing+mixing", "ensemble", "ensemble+mixing"} <= set(names)
    pure = study_of(cultures(("A", "B")), mixtures=2)
    assert [recipe.name for recipe in build_recipes(pure, ["pls-da"], 0)] == ["pls-da+mixing"]
    with pytest.raises(InputError, match="never measured"):
        build_recipes(pure, ["pls-da+warp"], 0)


def test_the_labels_can_be_taken_as_unrelated_classes():
    records = cultures(("A", "B", "A+B"), batches=2, hours=1)
    model = train(records, task="classes", recipe=["pls-da"], jobs=1).model
    assert "p(has A)" not in model.predict(records.values)
    with pytest.raises(InputError, match="Mixtures need"):
        train(records, task="classes", mixtures=2)
