"""Accuracy of aeon's MiniRocket at its defaults, on plain and on arcsinh traces: CASES.npz."""

import json
import sys

import numpy as np
from aeon.classification.convolution_based import MiniRocketClassifier


def accuracy(traces, labels, folds):
    right = 0
    for fold in np.unique(folds):
        held = folds == fold
        model = MiniRocketClassifier(random_state=0).fit(traces[~held], labels[~held])
        right += np.sum(model.predict(traces[held]) == labels[held])
    return right / len(labels)


cases = np.load(sys.argv[1])
scales = {"MiniRocket": np.asarray, "MiniRocket, arcsinh": lambda x: np.arcsinh(x / np.median(x))}
pairs = list(zip(cases["stacks"], cases["folds"], strict=True))
scores = {
    name: [accuracy(scale(stack), cases["labels"], folds) for stack, folds in pairs]
    for name, scale in scales.items()
}
print(json.dumps(scores))
