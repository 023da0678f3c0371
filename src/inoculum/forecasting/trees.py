"""Extremely randomised trees, which find the few early values that decide a column."""

import numpy as np
from sklearn import config_context
from sklearn.tree import ExtraTreeRegressor

from inoculum.core.arrays import Stack
from inoculum.forecasting.task import Task

_TREES = 32
_LEFT_OUT = 4  # each tree goes without a quarter of the batches, and forecasts those


def extra_trees(task: Task) -> Stack:
    features = np.c_[task.heads.reshape(len(task.heads), -1), task.design].astype(np.float32)
    state = np.random.RandomState(task.seed)
    folds = min(_LEFT_OUT, task.past)
    sums = np.zeros((len(features), *task.tails.shape[1:]))
    votes = np.zeros(len(features))
    with config_context(skip_parameter_validation=True):
        for _ in range(_TREES // _LEFT_OUT):
            fold_of = np.full(len(features), -1)
            fold_of[: task.past] = state.permutation(task.past) % folds
            for fold in range(folds):
                asked = (fold_of == fold) | (fold_of < 0)
                known, wanted = features[~asked], features[asked]
                tails = task.tails[~asked[: task.past]]
                votes += asked
                for at in range(sums.shape[2]):
                    tree = ExtraTreeRegressor(random_state=state)
                    tree.fit(known, tails[:, :, at], check_input=False)
                    sums[asked, :, at] += tree.tree_.predict(wanted).reshape(len(wanted), -1)
    return sums / votes[:, None, None]
