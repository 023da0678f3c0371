"""Replicates are grouped by default, and what only looks like them is not."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from studies import study_of, traces, with_columns

import inoculum
from inoculum.core.notes import texts
from inoculum.core.options import DataOptions
from inoculum.synthesis.records import real_samples

SAMPLE, REPLICATE = np.indices((12, 3)).reshape(2, -1)


def triplicates(noise=1.0, shuffled=True, **columns):
    """Twelve samples with meaningless labels. At a noise of 1, only names can show the sets."""
    rng = np.random.default_rng(0)
    values = rng.normal(10, 1, (12, 8))[SAMPLE] + rng.normal(0, noise, (36, 8))
    rows = pd.DataFrame(values, columns=[f"peak{n}" for n in range(8)])
    rows = rows.assign(**{"label": np.where(SAMPLE % 2, "good", "bad")} | columns)
    return rows.sample(frac=1, random_state=0) if shuffled else rows


def named(pattern):
    return [
        pattern.format(s=s + 1, r=r + 1, letter="abc"[r], run=3 * s + r, word="ABCDEFGHIJKL"[s])
        for s, r in zip(SAMPLE, REPLICATE, strict=True)
    ]


def has_groups(study, truth):
    found = study.samples.groups
    return len(set(zip(found, truth, strict=True))) == len(set(found)) == len(set(truth))


def groups_its_samples(rows):
    return has_groups(study_of(rows.reset_index(drop=True)), SAMPLE[rows.index])


@pytest.mark.parametrize(
    "pattern",
    ["S{s:02}", "{s}", "S{s:02}-{r}", "S{s}{letter}", "{s}.{r}", "wine {word}_rep{r}", "S{s} ({r})",
     "Rep{r}_S{s}", "S{s}_inj{r}_neg", "S{s}_R{r}"],
)  # fmt: skip
def test_plain_names_group_the_rows_of_a_table(pattern):
    assert groups_its_samples(triplicates(sample=named(pattern)))


@pytest.mark.parametrize("pattern", ["wine{word}", "wine{word}_{r}", "{run:03}_S{s}_{r}"])
def test_other_names_group_rows_whose_values_agree(pattern):
    assert groups_its_samples(triplicates(0.6, bottle_code=named(pattern)))
    assert study_of(triplicates(5, bottle_code=named(pattern))).group_count == 36


def test_a_counter_an_order_or_near_twins_need_no_names():
    assert groups_its_samples(triplicates(0.7, shuffled=False, rep=REPLICATE + 1))
    assert groups_its_samples(triplicates(0.5, shuffled=False))
    assert groups_its_samples(triplicates(0.1))


def test_samples_numbered_from_one_in_each_class_are_told_apart():
    assert groups_its_samples(triplicates(0.6, sample=SAMPLE // 2 + 1))


def test_the_name_is_no_input_and_the_decision_says_how_to_undo_it():
    rows = triplicates(sample=named("S{s}"), vial=named("V{run}"))
    study = study_of(rows)
    assert "sample" not in study.input_columns
    assert any("replicates in 12 sets" in note and "group" in note for note in texts(study.notes))
    assert study_of(rows, group="vial").group_count == 36


def test_samples_measured_in_every_run_are_held_out_in_place_of_the_runs():
    assert groups_its_samples(triplicates(sample=named("S{s}"), run=REPLICATE + 1))


def test_replicates_with_a_meaningless_amount_are_grouped():
    amounts = np.random.default_rng(1).normal(20, 3, 12)[SAMPLE]
    rows = triplicates(0.3, shuffled=False, sample=named("S{s}-{r}"), amount=amounts)
    assert has_groups(study_of(rows.drop(columns="label"), target="amount"), SAMPLE)


def test_a_few_repeated_runs_join_their_originals():
    names = [f"S{n:02}.csv" for n in range(32)]
    names[1], names[3] = "S00_rerun.csv", "S02 copy.csv"
    groups = study_of(traces(group="", file=names)).samples.groups
    assert (groups[0], groups[2], len(set(groups))) == (groups[1], groups[3], 30)


@pytest.mark.parametrize(
    "pattern", ["{label}_{n}", "{label}/{n}", "sample-{run}", "{label}_rep{n}"]
)
@pytest.mark.parametrize(("classes", "each"), [(2, 8), (6, 3)])
def test_numbered_members_of_strong_classes_are_no_replicates(pattern, classes, each):
    records = traces(groups=1, each=each, classes=classes, signal=20, group="")
    names = [
        pattern.format(label="uvwxyz"[run // each], n=run % each + 1, run=run + 1) + ".csv"
        for run in range(len(records))
    ]
    assert study_of(with_columns(records, file=names)).group_count == len(records)


@pytest.mark.parametrize("levels", [[0.5, 1, 2, 3, 4, 6], [0.01, 0.1, 1, 10, 100]])
def test_a_dilution_series_measured_twice_is_no_set_of_replicates(levels):
    mM = np.repeat(levels, 2)
    areas = np.outer(mM, [40, 7, 90]) * np.random.default_rng(0).normal(1, 0.01, (len(mM), 3))
    names = [f"std{at // 2 + 1}-{at % 2 + 1}" for at in range(len(mM))]
    rows = pd.DataFrame(areas, columns=list("abc")).assign(sample=names, mM=mM)
    result = inoculum.train(rows, target="mM", recipe="pls", jobs=1).results
    assert result["groups"] == len(mM)
    assert result["score"]["value"] > 0.95
    assert "ungrouped-replicates" not in {finding["code"] for finding in result["findings"]}


def test_meaningless_labels_of_replicate_records_score_at_chance():
    records = traces(groups=12, each=3, signal=0, group="")
    noise = np.random.default_rng(0).normal(0, 0.3, records.values.shape)
    records.values[:] = records.values[::3].repeat(3, axis=0) + noise
    result = inoculum.train(records, recipe="pls-da", jobs=1)
    assert result.results["groups"] == 24
    assert result.score.low < 0.5


@pytest.mark.parametrize("classes", [2, 4])
def test_batches_that_are_called_replicates_stay_apart(classes):
    records = traces(groups=3, each=10, classes=classes)
    batch = records.samples["label"] + "/rep" + records.samples["group"].str[-1]
    files = batch + [f"/t{n % 10}.csv" for n in range(len(batch))]
    assert study_of(with_columns(records, group=batch, file=files)).group_count == 3 * classes


def test_compare_holds_out_the_replicates_of_a_table_together():
    rows = triplicates(0.2, sample=named("S{s}-{r}"))
    judgement = inoculum.compare(rows, triplicates(2), jobs=1).judgement
    assert sorted(np.bincount(judgement.real.groups)) == [3] * 12


def test_synthesis_of_records_groups_their_replicates():
    records = traces(groups=6, each=3, group="", file=named("S{s}{letter}.csv"))
    samples = real_samples(records, Path("data"), None, DataOptions())[0]
    assert samples.groups.max() + 1 == 12
