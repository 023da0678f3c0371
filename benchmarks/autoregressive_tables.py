"""The chromatogram paper's three tables, on simulated traces and potato, or on other folders.

    python benchmarks/autoregressive_tables.py [FOLDER ...]

Round i holds out record i of each class. A cell counts the held-out records called rightly.
As in the paper, groups are ignored, so on real data with batches these counts flatter.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from harness import DATA, publish
from threadpoolctl import threadpool_limits

import inoculum
from inoculum.features.autoregressive import Autoregression
from inoculum.models.bpnn import BPNNClassifier
from inoculum.models.rbf_pca import RBFPCAClassifier
from inoculum.models.rbf_plsr import RBFPLSRClassifier
from inoculum.simulation.gc import simulate_traces

ORDERS, HIDDEN, STARTS = (20, 40, 60), (3, 8, 16), 3
WIDTHS = (0.03, 0.1, 0.3, 1, 3, None)  # None is tuned inside each round

# For each table: the name of its setting, its values, and the models whose counts are averaged.
TABLES = {
    "bpnn": (
        "hidden nodes",
        HIDDEN,
        lambda nodes: [BPNNClassifier(nodes, 1, random_state=seed) for seed in range(STARTS)],
    ),
    "rbf_pca": ("width", WIDTHS, lambda width: [RBFPCAClassifier(width)]),
    "rbf_plsr": ("width", WIDTHS, lambda width: [RBFPLSRClassifier(width)]),
}


def hits(model, features, labels):
    rounds = pd.Series(labels).groupby(labels).cumcount().to_numpy()
    right = np.zeros(len(labels))
    for number in np.unique(rounds):
        held = rounds == number
        right[held] = (
            model.fit(features[~held], labels[~held]).predict(features[held]) == labels[held]
        )
    return right


def table(records, setting, values, models):
    labels, rows = records.samples["label"].to_numpy(str), []
    for order in ORDERS:
        features = Autoregression(order).fit_transform(records.values)
        for value in values:
            right = pd.Series(np.mean([hits(m, features, labels) for m in models(value)], axis=0))
            counts = right.groupby(labels).agg(lambda each: f"{each.sum():.3g}/{len(each)}")
            rows.append(
                {"order": order, setting: str(value or "tuned"), **counts, "accuracy": right.mean()}
            )
    return pd.DataFrame(rows)


if __name__ == "__main__":
    folders = list(map(Path, sys.argv[1:])) or [DATA / "chromatograms" / "potato"]
    studies = {} if sys.argv[1:] else {"simulated": simulate_traces(12_000)}
    studies |= {folder.name: inoculum.prepare(folder).records for folder in folders}
    for source, study in studies.items():
        used = (study.samples["label"] != "") & (study.samples["role"] == "sample")
        with threadpool_limits(1):
            for name, design in TABLES.items():
                counts = table(study.take(used.to_numpy()), *design)
                publish(f"autoregressive_{source}_{name}", counts)
