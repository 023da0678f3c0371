"""Each sample's call when its group was held out, and what those calls add up to."""

import numpy as np
import pandas as pd

from inoculum.training.comparison import Comparison
from inoculum.training.model import decisions
from inoculum.training.study import Study

COVERAGE = 0.9


def out_of_fold(study: Study, comparison: Comparison | None) -> pd.DataFrame:
    """A row for each sample and repeat. `scored` is false where the class was never learnable."""
    y = study.samples.y
    rows = study.names.assign(label=np.array(study.classes, object)[y] if study.classes else y)
    if comparison is None:
        return rows.assign(prediction="", scored=False)
    parts = []
    for pick in comparison.picks:
        held = np.flatnonzero(comparison.folds[pick.repeat] == pick.fold)
        scores = comparison.outputs[pick.recipe][pick.repeat, held]
        calls = decisions(scores, study.classes, pick.confidence, COVERAGE).set_axis(held)
        if pick.confidence and study.classes:
            calls["covered"] = pick.confidence.sets(scores, COVERAGE)[np.arange(len(held)), y[held]]
        elif pick.confidence:
            calls["covered"] = (calls["low"] <= y[held]) & (y[held] <= calls["high"])
        origin = {"repeat": pick.repeat + 1, "fold": pick.fold + 1, "recipe": pick.recipe}
        parts.append(calls.assign(scored=comparison.scoring.counted[held], **origin))
    return rows.join(pd.concat(parts)).sort_values("repeat", kind="stable")


def summarise_calls(calls: pd.DataFrame, numeric: bool) -> dict[str, float]:
    calls = calls[calls["scored"]]
    if calls.empty:
        return {}
    if numeric:
        summary = {"rmse": ((calls["prediction"] - calls["label"]) ** 2).mean() ** 0.5}
    else:
        summary = {"accuracy": (calls["prediction"] == calls["label"]).mean()}
    if "covered" in calls:
        sized = calls[calls["covered"].notna()]
        summary["coverage"] = sized["covered"].mean()
        if numeric:
            summary["mean_interval_width"] = (sized["high"] - sized["low"]).mean()
        else:
            summary["mean_set_size"] = sized["set_size"].mean()
            summary["mean_confidence"] = sized["confidence"].mean()
    return {name: float(value) for name, value in summary.items()}


def confusion(calls: pd.DataFrame, classes: list[str]) -> pd.DataFrame:
    """True classes by called classes, averaged over the repeats."""
    counts = pd.crosstab(calls["label"], calls["prediction"])
    return counts.reindex(index=classes, columns=classes, fill_value=0) / calls["repeat"].max()


def reliability(calls: pd.DataFrame) -> pd.DataFrame:
    """How often calls were right, by their stated confidence."""
    calls = calls[calls["scored"]].assign(right=lambda rows: rows["prediction"] == rows["label"])
    bands = pd.cut(calls["confidence"], [0, 0.5, 0.7, 0.9, 1])
    table = calls.groupby(bands).agg(
        calls=("right", "size"), stated=("confidence", "mean"), right=("right", "mean")
    )
    return table.assign(calls=table["calls"] / calls["repeat"].max())
