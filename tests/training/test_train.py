import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from studies import study_of, table, traces, with_columns, write_traces

import inoculum
from inoculum.cli import main

QUICK = {"recipe": "pls-da", "jobs": 1}
AWKWARD = ["NA", "001", "=1+1", "<b>$CHIMARRÃO$"]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    root = tmp_path_factory.mktemp("trained")
    records = traces(groups=7, each=1, classes=4)
    roles = ["sample"] * 24 + ["blank", "qc", "sample", "sample"]
    records = with_columns(records, label=AWKWARD * 6 + [""] * 4, role=roles)
    data = write_traces(records, root / "data")
    recipes = ["--recipe", "ensemble", "--recipe", "ensemble+warp"]
    assert main(["train", str(data), "--out", str(root / "out"), *recipes, "--jobs", "1"]) == 0
    return data, root / "out"


def test_results_have_the_promised_fields(trained):
    results = json.loads((trained[1] / "results.json").read_text(encoding="utf-8"))
    score = results["score"]
    assert results["metric"] == "balanced_accuracy"
    assert 0.25 < score["low"] < score["value"] == score["high"] == 1
    assert set(results["recipes"]) == {"ensemble", "ensemble+warp"}
    assert results["chosen"] == "ensemble"
    assert results["synthesis"]["verdict"] == "unclear"
    assert results["classes"] == sorted(AWKWARD)
    assert {"run0.csv", "samples.csv"} <= set(results["checksums"])
    assert results["seed"] == 0
    assert results["versions"]["inoculum"] == inoculum.__version__


def test_only_labelled_samples_are_scored_and_unlabelled_ones_are_predicted(trained):
    calls = pd.read_csv(trained[1] / "out_of_fold.csv")
    assert set(calls["file"]) == {f"run{n}.csv" for n in range(24)}
    assert calls.groupby(["repeat", "group"])["fold"].nunique().max() == 1
    unlabelled = pd.read_csv(trained[1] / "unlabelled.csv")
    assert unlabelled["file"].tolist() == ["run26.csv", "run27.csv"]
    assert unlabelled["prediction"].tolist() == ["'=1+1", AWKWARD[3]]


def test_labels_stay_text_in_the_report(trained):
    page = (trained[1] / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;$CHIMARRÃO$" in page
    assert "<b>" not in page


def test_predict_calls_raw_files_and_puts_a_contaminant_first(trained, tmp_path):
    new = traces(groups=3, each=1, classes=4, seed=1)
    new.values[5, 180:190] += 300
    write_traces(new, tmp_path / "new")
    (tmp_path / "new" / "samples.csv").unlink()
    result = inoculum.predict(trained[1] / "model.inoculum", tmp_path / "new", tmp_path / "p.csv")
    calls = result.table.set_index("file").loc[new.samples["file"]]
    assert calls["prediction"].tolist() == AWKWARD * 3
    assert calls["novelty"].idxmax() == "run5.csv"
    assert calls["unfamiliar"]["run5.csv"]
    assert calls["unfamiliar"].sum() <= 3
    assert list(pd.read_csv(tmp_path / "p.csv"))[:3] == ["file", "prediction", "confidence"]
    page = (tmp_path / "p.report.html").read_text(encoding="utf-8")
    assert page.index("run5.csv") < page.index("run0.csv")


def test_nothing_is_replaced_without_overwrite_and_inputs_never_are(trained, capsys):
    data, out = trained
    before = (out / "results.json").read_bytes(), (data / "run0.csv").read_bytes()
    assert main(["train", str(data), "--out", str(out)]) == 2
    assert "--overwrite" in capsys.readouterr().err
    for name in ("run0.csv", "samples.csv"):
        arguments = [str(out / "model.inoculum"), str(data), "--out", str(data / name)]
        assert main(["predict", *arguments, "--overwrite"]) == 2
        assert "is an input" in capsys.readouterr().err
    assert before == ((out / "results.json").read_bytes(), (data / "run0.csv").read_bytes())


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (traces(label="only"), {"task": "classes"}, "'only'.*nothing to tell apart"),
        (traces(label=""), {}, "no real, labelled records"),
        (traces(), {"recipe": "magic"}, "(?s)no recipe 'magic'.*ar-matched"),
        (table().drop(columns="label"), {}, "--target"),
        (table(), {"recipe": "ensemble+warp"}, r"\+trees"),
    ],
)
def test_bad_input_is_named_and_leaves_no_output(data, options, message, tmp_path):
    with pytest.raises(inoculum.InputError, match=message):
        inoculum.train(data, tmp_path / "out", **options)
    assert not list(tmp_path.iterdir())


def test_a_class_in_one_group_is_learned_but_not_scored():
    records = traces(classes=3)
    rare = (records.samples["label"] == "class 2") & (records.samples["group"] != "batch 0")
    result = inoculum.train(records.take(~rare.to_numpy()), **QUICK)
    assert result.score.value == 1
    assert result.results["chance"] == 0.5
    assert result.results["findings"][0]["code"] == "class-in-one-group"
    assert "class 2" in set(inoculum.predict(result.model, records).table["prediction"])


def test_labels_that_are_the_groups_give_a_model_and_no_score(tmp_path):
    records = traces()
    result = inoculum.train(with_columns(records, group=records.samples["label"]), tmp_path, jobs=1)
    assert result.results["score"]["value"] is None
    calls = inoculum.predict(tmp_path / "model.inoculum", records).table
    assert calls["prediction"].tolist() == records.samples["label"].tolist()
    assert calls["confidence"].isna().all()


def test_synthetic_records_change_no_estimate():
    records = traces(signal=0.1)
    made = with_columns(traces(signal=5, seed=1), synthetic=True)
    both = replace(
        records,
        values=np.r_[records.values, made.values],
        samples=pd.concat([records.samples, made.samples], ignore_index=True),
    )
    result = inoculum.train(both, **QUICK)
    assert result.score == inoculum.train(records, **QUICK).score
    assert "32 synthetic records are left out" in str(result)


def test_filled_cells_are_blanked_and_filled_targets_are_not_scored(tmp_path):
    gappy = table()
    gappy.loc[::7, "acid"] = gappy.loc[::5, "sugar"] = np.nan
    gappy.to_csv(tmp_path / "gappy.csv", index=False)
    inoculum.impute(tmp_path / "gappy.csv", tmp_path / "full.csv", every="0.5", jobs=1)
    options = {"target": "acid", "recipe": "pls", "jobs": 1}
    result = inoculum.train(tmp_path / "full.csv", **options)
    assert result.results["samples"] == gappy["acid"].count()
    assert result.score == inoculum.train(tmp_path / "gappy.csv", **options).score


def test_a_numeric_target_gets_intervals_that_cover_new_batches(tmp_path):
    result = inoculum.train(table(20), tmp_path, target="acid", recipe="ensemble", jobs=1)
    assert result.results["metric"] == "r2"
    assert result.results["out_of_fold"]["rmse"] == pytest.approx(0.6, abs=0.12)
    new = table(60, seed=1)
    calls = inoculum.predict(tmp_path / "model.inoculum", new.drop(columns="acid")).table
    assert calls["row"].tolist() == list(range(1, 301))
    assert new["acid"].between(calls["low"], calls["high"]).mean() == pytest.approx(0.9, abs=0.06)


def test_a_number_far_outside_the_training_range_is_a_bound_and_flagged():
    rows = table()
    model = inoculum.train(rows, target="sugar", recipe="pls", jobs=1).model
    calls = inoculum.predict(model, rows[:2].assign(day=[0, 400])).table
    assert np.isnan(calls["prediction"][1])
    assert calls["bound"].tolist() == ["", f"below {rows['sugar'].min():.6g}"]
    assert calls["unfamiliar"].tolist() == [False, True]


def test_the_other_parts_do_not_give_away_a_part_that_is_the_target():
    shares = 100 * np.random.default_rng(0).dirichlet(np.ones(5), 60)
    parts = pd.DataFrame(shares, columns=["Aa", "Bb", "Cc", "Ee", "Ff"])
    assert inoculum.train(parts, target="Aa", recipe="pls", jobs=1).score.value < 0.2


def test_wavelengths_are_not_aligned():
    records = traces()
    axis = replace(records.axes[0], name="emission", unit="nm")
    assert study_of(records).drifts
    assert not study_of(replace(records, axes=(axis,))).drifts


def test_results_are_the_same_for_any_number_of_jobs():
    recipes = ["ensemble+registered-draws", "pls-da"]
    one, two = (inoculum.train(traces(signal=0.1), recipe=recipes, jobs=jobs) for jobs in (1, 2))
    assert one.results == two.results
    pd.testing.assert_frame_equal(one.assessment.calls, two.assessment.calls, check_exact=True)
    assert "<iframe" in one._repr_html_()


def test_training_imports_no_pytorch_and_help_no_numpy(trained, tmp_path):
    script = (
        "import sys; from inoculum.cli import main; main(['train', '--help'])\n"
        "assert 'numpy' not in sys.modules\n"
        "assert main(['train', *sys.argv[1:], '--recipe', 'pls-da', '--jobs', '1']) == 0\n"
        "assert 'torch' not in sys.modules"
    )
    command = [sys.executable, "-c", script, trained[0], "--out", tmp_path]
    assert subprocess.run(command, capture_output=True).returncode == 0


def test_training_runs_on_real_files_with_no_options(real_data, tmp_path):
    result = inoculum.train(real_data / "chromatograms" / "teas", tmp_path, jobs=1)
    assert "CHIMARRÃO" in result.model.classes
    assert result.score.value > 0.5


def test_three_references_of_one_record_each_give_a_model():
    result = inoculum.train(traces(groups=1, each=1, classes=3), **QUICK)
    assert result.score is None
    assert len(result.model.classes) == 3


def test_overwriting_leaves_no_predictions_of_the_earlier_run(tmp_path):
    (tmp_path / "unlabelled.csv").write_text("row,prediction\n1,stale\n", encoding="utf-8")
    inoculum.train(table(3), tmp_path, overwrite=True, **QUICK)
    assert pd.read_csv(tmp_path / "unlabelled.csv").empty


@pytest.mark.parametrize(
    ("data", "option"), [(table(), {"crop": ["day=0:2"]}), (traces(), {"ignore": ["salt"]})]
)
def test_an_option_for_the_other_kind_of_data_is_refused(data, option):
    with pytest.raises(inoculum.InputError, match=f"--{next(iter(option))} cannot be used"):
        inoculum.train(data, **option)


def test_with_two_groups_the_saved_recipe_is_the_one_that_was_scored():
    records = traces(groups=2, each=6, signal=0.07, seed=0)
    result = inoculum.train(records, recipe=["ar-rbf-pca", "pls-da"], jobs=1).results
    assert result["recipes"]["pls-da"]["value"] > result["recipes"]["ar-rbf-pca"]["value"]
    assert result["score"] == result["recipes"][result["chosen"]]


def test_a_path_that_the_system_refuses_is_no_traceback(tmp_path, capsys):
    assert main(["train", str(tmp_path), "--out", str(tmp_path / ("x" * 300))]) == 2
    assert capsys.readouterr().err
