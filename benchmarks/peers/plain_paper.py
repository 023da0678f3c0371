"""The paper's comparison as one would write it with NumPy and scikit-learn at their defaults.

The autoencoders are linear here too: PCA of the columns, then of the rows.
"""

import json
import sys
import time

import numpy as np
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline

SIZE = 32


def synthesise(X, y, rng):
    count, rows, columns = X.shape
    first, second = PCA(SIZE), PCA(SIZE)
    halves = first.fit_transform(X.mT.reshape(-1, rows)).reshape(count, columns, SIZE)
    latents = second.fit_transform(halves.mT.reshape(-1, columns)).reshape(count, -1)
    drawn = np.empty_like(latents)
    for label in np.unique(y):
        own = latents[y == label]
        drawn[y == label] = rng.multivariate_normal(own.mean(axis=0), np.cov(own.T), len(own))
    halves = second.inverse_transform(drawn.reshape(-1, SIZE)).reshape(count, SIZE, columns)
    return first.inverse_transform(halves.mT.reshape(-1, SIZE)).reshape(count, columns, rows).mT


def classify(X, y, unseen):
    model = make_pipeline(PCA(0.9), RandomForestClassifier(random_state=0))
    return model.fit(X.reshape(len(X), -1), y).predict(unseen.reshape(len(unseen), -1))


study = np.load(sys.argv[1])
X, y, folds = study["X"], study["y"], study["folds"]
rng, calls = np.random.default_rng(0), np.empty((2, len(y)), int)
start = time.perf_counter()
for fold in np.unique(folds):
    held = folds == fold
    first, labels = X[np.argmin(held)], y[~held]
    logs = np.arcsinh(X / (-4.5 * np.median(first[first < 0])))
    low, high = logs[~held].min(), logs[~held].max()
    scaled = (logs - low) / (high - low)
    known, unseen = scaled[~held], scaled[held]
    calls[0, held] = classify(known, labels, unseen)
    both = np.concatenate([known, synthesise(known, labels, rng)])
    calls[1, held] = classify(both, np.r_[labels, labels], unseen)
seconds = time.perf_counter() - start
print(json.dumps({"seconds": seconds, "accuracies": (calls == y).mean(axis=1).tolist()}))
