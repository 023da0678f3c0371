"""A prediction is right, or says how unsure it is; and it is the sample's own."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from studies import table, traces, with_columns, write_traces

import inoculum


def musts(count, seed):
    """Simulated musts, whose ethanol follows their sugar, and their density both."""
    rng = np.random.default_rng(seed)
    sugar = rng.normal(10, 2, count)
    rows = {"sugar": sugar, "density": sugar + rng.normal(0, 0.3, count)}
    rows |= {"pH": rng.normal(4.5, 0.3, count), "salt": rng.normal(2, 0.2, count)}
    return pd.DataFrame(rows | {"ethanol": sugar / 2 + rng.normal(0, 0.1, count)})


def trained(rows, target, recipe="ensemble"):
    return inoculum.train(rows, target=target, recipe=recipe, jobs=1).model


def holds(calls, truth):
    return (calls["low"] <= truth.to_numpy()) & (truth.to_numpy() <= calls["high"])


@pytest.fixture(scope="module")
def ethanol_model():
    return trained(musts(150, 0), "ethanol")


@pytest.mark.parametrize(
    ("lacking", "spread"), [([], 0.1), (["pH"], 0.1), (["sugar"], 0.18), (["sugar", "density"], 1)]
)
def test_an_interval_is_as_wide_as_the_inputs_that_are_there_leave_it(
    ethanol_model, lacking, spread
):
    new = musts(500, 1)
    calls = inoculum.predict(ethanol_model, new.assign(**dict.fromkeys(lacking, np.nan))).table
    assert holds(calls, new["ethanol"]).mean() > 0.85
    # Shrunk correlations overstate what a near copy of a column leaves open.
    assert 0.8 < (calls["high"] - calls["low"]).median() / (2 * 1.645 * spread) < 1.8


def test_a_class_is_not_called_surely_without_the_input_that_decides_it():
    def labelled(rows):
        return rows.assign(label=np.where(rows.pop("ethanol") > 5, "strong", "light"))

    new = labelled(musts(300, 1)).assign(sugar=np.nan, density=np.nan)
    calls = inoculum.predict(trained(labelled(musts(100, 0)), "label"), new).table
    assert calls["confidence"].max() < 0.8
    assert (calls["set_size"] == 2).all()


def standards(amounts, response=lambda amount: amount):
    amounts, rng = np.array(amounts, float), np.random.default_rng(0)
    noise = rng.normal(0, 0.02, (3, len(amounts)))
    signal = response(amounts)
    return pd.DataFrame(
        {"a": signal + noise[0], "b": 2 * signal + noise[1], "c": noise[2], "mM": amounts}
    )


@pytest.mark.parametrize("recipe", ["ensemble", "forest"])
def test_a_straight_response_is_followed_as_far_as_it_was_tested_and_then_bounded(recipe):
    model = trained(standards(np.linspace(10, 16, 24)), "mM", recipe)
    new = standards([13, 17, 18.5, 8.5, 40, 0.5])
    calls = inoculum.predict(model, new).table
    assert calls["prediction"][:4].tolist() == pytest.approx([13, 17, 18.5, 8.5], abs=0.2)
    assert calls["prediction"][4:].isna().all()
    assert calls["bound"].tolist() == [""] * 4 + ["above 16", "below 10"]
    assert holds(calls, new["mM"]).all()


def test_a_curved_response_is_not_followed_past_its_range():
    def curved(amount):
        return 6 * amount / (amount + 2)

    model = trained(standards(np.linspace(0.2, 6, 24), curved), "mM")
    new = standards([10, 15, 40], curved)
    calls = inoculum.predict(model, new).table
    assert holds(calls, new["mM"]).all()
    assert (calls["reason"] == "beyond the training range").all()


def test_amounts_are_never_negative_nor_percentages_over_a_hundred():
    rows = standards(np.linspace(-20, 120, 40))
    rows["viable (%)"] = rows.pop("mM").clip(0, 100)
    result = inoculum.train(rows, target="viable (%)", recipe="pls", jobs=1)
    calls = inoculum.predict(result.model, rows).table[["prediction", "low", "high"]]
    assert (calls.min(axis=None), calls.max(axis=None)) == (0, 100)
    assert result.assessment.calls[["prediction", "low"]].min(axis=None) == 0


def test_a_number_that_was_negative_in_training_may_be_so():
    model = trained(standards(np.linspace(-1, 5, 24)), "mM", "pls")
    assert inoculum.predict(model, standards([-0.8])).table["prediction"][0] < -0.7


@pytest.fixture(scope="module")
def trace_model():
    return inoculum.train(traces(groups=6, each=1), recipe="ensemble", jobs=1).model


def with_new_peak(records, at, height):
    values = records.values + height * np.exp(-(((records.axes[0].values - at) / 0.12) ** 2))
    return replace(records, values=values.astype(np.float32))


def test_a_record_far_from_the_training_data_gets_less_confidence_and_is_told_where(trace_model):
    new = traces(groups=2, seed=1)
    usual, odd = (inoculum.predict(trace_model, with_new_peak(new, 9.4, h)).table for h in (0, 300))
    assert (odd["confidence"] < usual["confidence"]).all()
    assert odd["differs_in"].str.match(r"more signal at retention time 9\.[345]\d* min").all()
    assert (usual["differs_in"][~usual["unfamiliar"]] == "").all()


def test_an_unfamiliar_row_names_the_column_that_makes_it_so(ethanol_model):
    new = musts(2, 1).assign(pH=[1.0, 4.5], salt=[2.0, 5.0])
    calls = inoculum.predict(ethanol_model, new).table
    assert calls["differs_in"].tolist() == ["low pH", "high salt"]


def test_rows_keep_their_names_and_are_scored_where_the_answer_is_known(tmp_path):
    inoculum.train(table(), tmp_path, target="acid", recipe="pls", jobs=1)
    new = table(4, seed=1).assign(vial=[f"V{n}" for n in range(20)], prediction="mine")
    new.loc[:4, "acid"] = np.nan
    result = inoculum.predict(tmp_path / "model.inoculum", new, tmp_path / "calls.csv")
    calls = pd.read_csv(tmp_path / "calls.csv")
    pd.testing.assert_frame_equal(
        calls[["batch", "day", "vial", "acid"]], new[["batch", "day", "vial", "acid"]]
    )
    assert result.score["samples"] == 15
    assert result.score["rmse"] == pytest.approx(
        ((calls["prediction"] - new["acid"]) ** 2).mean() ** 0.5
    )
    [name] = set(calls["model"])
    assert name.startswith("pls ")
    for page in ("report.html", "calls.report.html"):
        assert name in (tmp_path / page).read_text(encoding="utf-8")


def test_records_keep_their_names_and_only_real_ones_with_known_classes_are_scored(trace_model):
    new = traces(groups=2, seed=1, sample=list("abcdefgh"), date="2024-05-01")
    labels = ["class 1", "class 0", "other", *new.samples["label"][3:]]
    result = inoculum.predict(
        trace_model, with_columns(new, label=labels, synthetic=[False] * 7 + [True])
    )
    carried = ["sample", "group", "date"]
    pd.testing.assert_frame_equal(result.table[carried], new.samples[carried], check_dtype=False)
    assert (result.score["samples"], result.score["accuracy"]) == (6, pytest.approx(5 / 6))
    assert "other" in str(result)


@pytest.fixture(scope="module")
def everyone(trace_model, tmp_path_factory):
    """For records and for rows: a model, a way to save some samples, and the calls of them all."""
    folder = tmp_path_factory.mktemp("new")
    records = with_new_peak(traces(groups=3, seed=1), 9.4, np.arange(12)[:, None] * 9)
    rows = table(3, seed=1)[:12].drop(columns="acid").round(3).astype(object)
    rows.iloc[[1, 4, 6, 8], 3:] = [["", 4.0], ["<2", ""], [">30", 5.0], [300.0, "n.d."]]
    count = iter(range(10**6))

    def save_records(chosen):
        return write_traces(records.take(np.array(chosen)), folder / str(next(count)))

    def save_rows(chosen):
        rows.iloc[chosen].to_csv(path := folder / f"{next(count)}.csv", index=False)
        return path

    cases = [(trace_model, save_records), (trained(table(), "acid"), save_rows)]
    return [
        (model, save, inoculum.predict(model, save(list(range(12)))).table) for model, save in cases
    ]


@settings(max_examples=12)
@given(chosen=st.lists(st.integers(0, 11), min_size=1, max_size=12, unique=True))
def test_a_prediction_is_the_same_alone_shuffled_and_among_others(everyone, chosen):
    for model, save, together in everyone:
        calls = inoculum.predict(model, save(chosen), jobs=1).table
        own = [
            "prediction",
            "confidence",
            "low",
            "high",
            "bound",
            "unfamiliar",
            "reason",
            "novelty",
        ]
        expected = together.iloc[chosen].reset_index(drop=True).filter(own)
        pd.testing.assert_frame_equal(calls.filter(own), expected, atol=2e-3, check_dtype=False)
