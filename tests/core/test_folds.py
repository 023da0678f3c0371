import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from inoculum.core.folds import (
    assign_folds,
    balanced_folds,
    forward_split,
    grouped_splits,
    some_groups,
)


@given(st.lists(st.tuples(st.integers(0, 12), st.integers(0, 3)), min_size=2), st.integers(0, 99))
def test_every_sample_is_held_out_once_and_with_its_whole_group(pairs, seed):
    groups, labels = np.array(pairs).T
    splits = grouped_splits(groups, labels, 5, seed)
    assert len(splits) == min(5, len(set(groups)))
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(len(groups)))
    assert not any(set(groups[train]) & set(groups[test]) for train, test in splits)


def test_each_fold_gets_a_batch_of_each_class():
    groups = np.repeat(np.arange(20), 3)
    folds = assign_folds(groups, groups % 4, 5, seed=1)
    assert len(set(zip(folds, groups % 4, strict=True))) == 20


@pytest.mark.parametrize("each", [3, 4, 6, 7])
def test_balanced_folds_hold_out_as_many_batches_of_every_class(each):
    groups = np.repeat(np.arange(3 * each), 2)
    for folds in balanced_folds(groups, groups % 3, 2, seed=0):
        counts = pd.crosstab(folds, groups % 3)
        assert len(counts) == min(each, 5)
        assert (counts.nunique(axis=1) == 1).all()


def test_the_forward_split_drops_a_group_that_spans_the_cut():
    dates = np.datetime64("2024-01-01") + np.array([0, 1, 2, 3, 4, 5])
    train, test = forward_split(np.array([0, 0, 1, 2, 2, 3]), dates)
    assert (train.tolist(), test.tolist()) == ([0, 1, 2], [5])


def test_thinned_groups_keep_every_label():
    groups = np.arange(20)
    labels = np.r_[np.zeros(19, int), 1]
    kept = some_groups(groups, labels, 0.25, seed=0)
    assert kept.sum() == 5
    assert kept[-1]
