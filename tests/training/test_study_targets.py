"""What `train` takes as its target and as its inputs."""

import numpy as np
import pandas as pd
import pytest
from studies import study_of, table, traces

from inoculum import InputError


@pytest.mark.parametrize("labels", [["1.1", "1.10", "2.0"], ["1,234", "2,345", "3,456"]])
def test_labels_that_look_like_numbers_stay_as_typed(labels, tmp_path):
    table().assign(label=labels * 20).to_csv(tmp_path / "t.csv", index=False)
    assert study_of(tmp_path / "t.csv").classes == labels
    assert study_of(traces(groups=3, label=labels * 4)).classes == labels


def test_a_few_whole_numbers_are_amounts_with_a_note():
    study = study_of(table().assign(strain=[101, 205, 330] * 20), target="strain")
    assert not study.classes
    assert "--task classes" in str(study.notes[-1])


def test_records_without_a_group_among_grouped_ones_are_pointed_out():
    study = study_of(traces(groups=3, group=["a"] * 4 + ["b"] * 3 + [""] * 5))
    assert study.group_count == 7
    assert "5 records have no group" in str(study.notes[-1])


@pytest.mark.parametrize("rows_a_day", [1, 10])
def test_dates_are_kept_for_the_checks_and_are_no_input(rows_a_day):
    dates = np.datetime64("2024-03-01") + np.arange(60) // rows_a_day
    study = study_of(table().drop(columns=["batch", "day"]).assign(Date=dates.astype(str)))
    assert list(study.samples.X) == ["acid", "sugar", "salt"]
    assert study.dates.tolist() == dates.tolist()


def test_doubtful_dates_stop_a_table_only_while_their_column_is_used():
    rows = table().assign(date=pd.Series(["03/04/2024", "05/04/2024"]).repeat(30).to_numpy())
    with pytest.raises(InputError, match="--dates"):
        study_of(rows)
    assert np.isnat(study_of(rows, ignore=["date"]).dates).all()
