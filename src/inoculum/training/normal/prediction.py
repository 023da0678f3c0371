"""What `predict` says when its model is one of what is normal."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from inoculum.core.notes import Decision, Finding, Note, listed
from inoculum.training.calls import NewSamples
from inoculum.training.normal.model import NormalModel


def normal_score(model: NormalModel, calls: pd.DataFrame, truth: pd.Series) -> dict[str, float]:
    """Empty unless some samples have the label of the good ones."""
    known = calls.assign(label=truth)[truth.notna() & calls["novelty"].notna()]
    if not (known["label"] == model.classes[0]).any():
        return {}
    score = model.task.summary(known)
    return {"samples": len(known), **{name: float(x) for name, x in score.items() if pd.notna(x)}}


def normal_lead(calls: pd.DataFrame, model: NormalModel, score: Mapping[str, float]) -> list[str]:
    flagged, origin = calls[calls["unfamiliar"]], model.origin
    by_chance = origin["false_alarms"] * len(calls)
    tested = f", with a measured {origin['score']}" if origin["score"] else ""
    lines = [
        f"Flagged as unfamiliar: {len(flagged)} of {len(calls)}. If all were good, about "
        f"{by_chance:.{int(by_chance < 2)}f} would be.",
        f"The model {model.name} learned what is normal from {origin['samples']} samples{tested}.",
    ]
    if len(flagged):
        worst = flagged.sort_values("novelty", ascending=False).iloc[0]
        name = f"{'row ' * (calls.columns[0] == 'row')}{worst.iloc[0]}"
        where = f": {worst['differs_in']}" if worst.fillna("")["differs_in"] else ""
        lines.append(f"The most unusual is {name} ({worst['reason']}){where}.")
    if score:
        others = f", and {score['caught']:.0%} of the others" if "caught" in score else ""
        lines.append(
            f"Of the {score['good']:.0f} that are labelled {model.classes[0]}, "
            f"{score['false_alarms']:.0%} are flagged{others}."
        )
    return lines


def normal_notes(model: NormalModel, new: NewSamples) -> list[Note]:
    notes: list[Note] = [Decision("A sample that is not flagged may still be contaminated.")]
    if (unknown := np.isnan(model.ages(new.X, new.context))).any():
        names = new.names[new.faults == ""].iloc[unknown, 0]
        finding = Finding(
            "unknown-age",
            f"No {model.age} is given for {new.names.columns[0]} {listed(names, 3)}.",
            "They pass if they are normal for any age, so a slow or a fast batch is missed.",
            "Give their ages in a column of the table or the sample sheet.",
        )
        notes.insert(0, finding)
    return notes
