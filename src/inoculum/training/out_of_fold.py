"""Each sample's call when its group was held out, and what those calls add up to."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from inoculum.models.tasks import Task
from inoculum.training.comparison import Comparison
from inoculum.training.study import Study

COVERAGE = 0.9


def out_of_fold(study: Study, comparison: Comparison | None) -> pd.DataFrame:
    """A row for each sample and repeat. `scored` is false where the class was never learnable."""
    y, task = study.samples.y, study.task
    rows = study.names.assign(label=task.labels(y))
    if comparison is None:
        return rows.assign(prediction="", scored=False)
    parts = []
    for pick in comparison.picks:
        held = np.flatnonzero(comparison.folds[pick.repeat] == pick.fold)
        scores = comparison.outputs[pick.recipe][pick.repeat, held]
        calls = task.calls(scores, pick.confidence, COVERAGE).set_axis(held)
        if pick.confidence:
            calls["covered"] = task.covered(scores, pick.confidence, COVERAGE, y[held])
        origin = {"repeat": pick.repeat + 1, "fold": pick.fold + 1, "recipe": pick.recipe}
        parts.append(calls.assign(scored=comparison.scoring.counted[held], **origin))
    return rows.join(pd.concat(parts)).sort_values("repeat", kind="stable", ignore_index=True)


def summarise_calls(calls: pd.DataFrame, task: Task) -> dict[str, float]:
    calls = calls[calls["scored"]]
    if calls.empty:
        return {}
    summary = task.summary(calls)
    if "covered" in calls:
        summary["coverage"] = calls["covered"].dropna().mean()
    return {name: float(value) for name, value in summary.items() if not np.isnan(value)}


def confusion(calls: pd.DataFrame, classes: Sequence[str]) -> pd.DataFrame:
    """True classes by called classes, averaged over the repeats."""
    counts = pd.crosstab(calls["label"], calls["prediction"])
    true = [name for name in classes if name in counts.index]
    called = [name for name in classes if name in true or name in counts]
    return counts.reindex(index=true, columns=called, fill_value=0) / calls["repeat"].max()


def reliability(calls: pd.DataFrame) -> pd.DataFrame:
    """How often calls were right, by their stated confidence."""
    calls = calls[calls["scored"]].assign(right=lambda rows: rows["prediction"] == rows["label"])
    bands = pd.cut(calls["confidence"], [0, 0.5, 0.7, 0.9, 1])
    table = calls.groupby(bands).agg(
        calls=("right", "size"), stated=("confidence", "mean"), right=("right", "mean")
    )
    return table.assign(calls=table["calls"] / calls["repeat"].max())
