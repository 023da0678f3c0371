"""The Shindari paper: its Table 1 on real tables, and its own task on simulated ones.

Dissimilarity is the distance from the truth over that of the column means. A regressor's accuracy
is its R2 in percent. Kappa is Cohen's between two regressors' predictions in five bins, and the
plot sets it against the pair's mean error.
"""

import tempfile
from itertools import combinations, product
from pathlib import Path

import numpy as np
import pandas as pd
from harness import RESULTS, publish
from imputation_cases import as_codes, complete_table, standard_error
from sklearn.metrics import cohen_kappa_score

import inoculum
from inoculum.imputation.donors import Coding
from inoculum.imputation.ensembles import MEMBERS
from inoculum.imputation.methods import DEFAULT, ENSEMBLES, IMPUTERS, make_imputer
from inoculum.page.figures import MARKERS, panels

TABLES = ("olives", "ecoli", "coffee")
BIN_EDGES = [-0.84, -0.25, 0.25, 0.84]  # fifths of a standard normal


def table_one(name: str) -> tuple[list[dict], list[dict]]:
    table, numbers, time = complete_table(name)
    values, categories = as_codes(table)
    hidden = (np.random.default_rng(5).random(values.shape) < 0.2) & table.columns.isin(numbers)
    gappy = np.where(hidden, np.nan, values)

    def scores(filled: np.ndarray) -> np.ndarray:
        columns = np.nonzero(hidden)[1]
        return (filled[hidden] - values.mean(axis=0)[columns]) / values.std(axis=0)[columns]

    def distance(guess: np.ndarray) -> float:
        return np.linalg.norm(guess - scores(values)) / np.linalg.norm(scores(values))

    rows, pairs = [], []
    for method in map("-".join, product(IMPUTERS, ENSEMBLES)):
        imputer = make_imputer(method).set_params(categories=categories)
        coding = Coding(gappy, len(gappy), categories)
        whole, *members = map(
            scores, imputer.complete_with_members(coding, np.random.default_rng(0))
        )
        accuracy = dict(zip(MEMBERS, (100 - 100 * distance(m) ** 2 for m in members), strict=True))
        rows.append({"method": method, "dissimilarity": distance(whole), **accuracy})
        for pair in combinations(members, 2):
            kappa = cohen_kappa_score(*np.digitize(pair, BIN_EDGES))
            error = np.mean([distance(member) for member in pair])
            pairs.append({"table": name, "method": method, "kappa": kappa, "pair error": error})
    roles = {"time": time, "group": "batch"} if time else {}
    blend = inoculum.impute(table.mask(hidden), **roles).frame
    filled = table.assign(**blend[numbers])
    rows.append({"method": DEFAULT, "dissimilarity": distance(scores(as_codes(filled)[0]))})
    return rows, pairs


def draw_kappa_error(pairs: pd.DataFrame) -> None:
    figure, axes = panels(len(TABLES), height=3.5)
    for panel, (name, points) in zip(axes, pairs.groupby("table"), strict=True):
        for marker, (method, own) in zip(MARKERS, points.groupby("method"), strict=True):
            panel.plot(own["kappa"], own["pair error"], marker, label=method, ms=4)
        panel.set(title=name, xlabel="kappa", ylabel="mean error of the pair")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    figure.savefig(RESULTS / "imputation_kappa_error.png")


def four_days_to_six_hours() -> pd.DataFrame:
    """One simulated batch, sequenced on four days, against its true percentages between them."""
    rows = []
    for seed in range(5):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "study")
            inoculum.simulate("counts", folder, seed=seed)
            course = pd.read_csv(folder / "truth.csv").query("batch == batch.iloc[0]")
            for method in (DEFAULT, *IMPUTERS):
                result = inoculum.impute(folder / "paper_form.csv", method=method, every="6h")
                model, taxa = result.filled.model, list(result.table.roles.parts)
                truth = (
                    course.set_index("day")
                    .loc[model.frame["day"], taxa]
                    .set_axis(model.frame.index)
                )
                new, low, high = (
                    model.kinds[taxa].to_numpy() >= 0,
                    model.low[taxa],
                    model.high[taxa],
                )
                covered = ((low <= truth) & (truth <= high)).to_numpy()[new].mean()
                width = (high - low).to_numpy()[new].mean()
                rows.append((method, standard_error(model.frame, truth, new), covered, width))
    columns = ["method", "error", "covered", "width in percentage points"]
    return pd.DataFrame(rows, columns=columns).groupby("method", sort=False).mean().reset_index()


if __name__ == "__main__":
    publish("imputation_four_days", four_days_to_six_hours())
    results = [table_one(name) for name in TABLES]
    rows, pairs = (
        pd.DataFrame([r for part in parts for r in part]) for parts in zip(*results, strict=True)
    )
    means = rows.groupby("method", sort=False).mean()
    means = means.join(pairs.groupby("method")[["kappa", "pair error"]].mean())
    publish("imputation_table_1", means.reset_index())
    draw_kappa_error(pairs)
