"""Error and intervals of the default imputer on hidden cells of real tables, beside its peers."""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from harness import publish
from imputation_cases import TABLES, complete_table, standard_error
from sklearn.ensemble import RandomForestRegressor
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer, KNNImputer, SimpleImputer

import inoculum

SEED = 2024
PEERS = {
    "mean": SimpleImputer(),
    "neighbours": KNNImputer(),
    "chained ridge": IterativeImputer(random_state=0),
    "chained forest": IterativeImputer(
        RandomForestRegressor(20, random_state=0), max_iter=3, random_state=0
    ),
}


def masks(table: pd.DataFrame, width: int, timed: bool) -> Iterator[tuple[str, np.ndarray]]:
    rng = np.random.default_rng(SEED)
    for _ in range(1 if table.size > 5000 else 3 if len(table) > 100 else 6):
        yield "scattered cells", rng.random((len(table), width)) < 0.2
        if timed:
            yield "lost samples", whole_rows(table, rng.random(len(table)) < 1 / 3, width)
    if timed:
        for turn in (0, 1):
            visits = table.groupby("batch").cumcount()
            yield "every second sample", whole_rows(table, visits % 2 == turn, width)


def whole_rows(table: pd.DataFrame, lost: np.ndarray, width: int) -> np.ndarray:
    inner = table["batch"].duplicated() & table["batch"].duplicated(keep="last")
    return np.tile((inner & lost).to_numpy()[:, None], width)


def peer_fills(gappy: pd.DataFrame, numbers: list[str], time: str | None) -> dict:
    columns = pd.get_dummies(gappy.drop(columns="batch", errors="ignore"), dtype=float)
    centre, scale = columns.mean(), columns.std().replace(0, 1)
    fills = {}
    for name, imputer in PEERS.items():
        scores = imputer.fit_transform((columns - centre) / scale)
        fills[name] = pd.DataFrame(scores, columns=columns.columns) * scale + centre
    for name, method in {"line": "index", "PCHIP": "pchip"}.items() if time else ():

        def curve(cells: pd.Series, method: str = method) -> pd.Series:
            if cells.count() > 1:
                cells = cells.interpolate(method, limit_area="inside")
            return cells.ffill().bfill()

        curves = gappy.set_index(time).groupby("batch")[numbers].transform(curve)
        fills[name] = curves.reset_index(drop=True).fillna(centre)
    return fills


def measure(name: str) -> Iterator[dict]:
    table, numbers, time = complete_table(name)
    truth, roles = table[numbers], {"time": time, "group": "batch"} if time else {}
    designed = (truth == 0).groupby(table["batch"]).transform("all") if time else truth * 0 > 0
    for case, hidden in masks(table, len(numbers), bool(time)):
        gappy = table.assign(**truth.mask(hidden))
        ours = inoculum.impute(gappy, **roles).filled
        low, high, judged = ours.low[numbers], ours.high[numbers], hidden & ~designed.to_numpy()
        fills = {"inoculum": ours.table.frame, **peer_fills(gappy, numbers, time)}
        yield {
            "table": name,
            "gaps": case,
            "covered": ((low - 1e-6 <= truth) & (truth <= high + 1e-6)).to_numpy()[judged].mean(),
            "width": ((high - low) / truth.std()).to_numpy()[judged].mean(),
            **{method: standard_error(fill, truth, hidden) for method, fill in fills.items()},
        }


if __name__ == "__main__":
    warnings.filterwarnings("ignore", ".*Early stopping")
    rows = pd.DataFrame([row for name in TABLES for row in measure(name)])
    means = rows.groupby(["table", "gaps"], sort=False).mean()
    peers = means.drop(columns=["inoculum", "covered", "width"])
    result = means[["inoculum"]].assign(
        best_peer=peers.idxmin(axis=1),
        its_error=peers.min(axis=1),
        ratio=means["inoculum"] / peers.min(axis=1),
        covered=means["covered"],
        width=means["width"],
    )
    publish("imputation", result.reset_index())
    overall = np.exp(np.log(result["ratio"]).groupby("table", sort=False).mean())
    publish("imputation_overall", overall.reset_index())
