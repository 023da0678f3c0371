"""A model's calls beside what is known of the samples: their names, replicates and true answers."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from inoculum.core.notes import Decision, Finding, Note, listed
from inoculum.models.samples import Context, Inputs
from inoculum.training.model import Model


@dataclass(frozen=True)
class NewSamples:
    """`X` and `context` hold those whose `faults` are "", and the rest has a row for every one.

    `names` begins with `file` or `row`. `unlike` says how a record's header shows it to be measured
    in another way. `truth` has the targets of real, measured samples, and NaN for the others.
    """

    X: Inputs
    context: Context
    names: pd.DataFrame
    faults: pd.Series
    truth: pd.Series
    notes: Sequence[Note]
    unlike: pd.Series | str = ""


def call_samples(model: Model, new: NewSamples, calls: pd.DataFrame) -> pd.DataFrame:
    """The `calls` on the usable samples, with a row and the names for every sample."""
    usable = new.faults == ""
    calls = calls.set_axis(new.names.index[usable]).reindex(new.names.index)
    reasons = calls["reason"].where(usable, new.faults)
    calls["reason"] = (new.unlike + ("; " + reasons)).str.strip("; ")
    calls["unfamiliar"] = calls["reason"] != ""
    if "set_size" in calls:
        calls["set_size"] = calls["set_size"].fillna(0).astype(int)
    calls["model"] = model.name
    names = new.names.rename(columns=lambda name: f"{name} (input)" if name in calls else name)
    return pd.concat([names, calls], axis=1)


def call_replicates(calls: pd.DataFrame, groups: pd.Series, classes: list[str]) -> pd.DataFrame:
    """Classes: the highest mean probability, and the share of replicates that agree with it.

    Numbers: the mean, and the replicates' standard deviation. Failed runs do not count.
    """
    named = (groups != "") & calls["prediction"].notna()
    calls, groups = calls[named], groups[named].rename("group")
    sets = calls.groupby(groups, sort=False)
    table = pd.DataFrame({"replicates": sets.size(), "unfamiliar": sets["unfamiliar"].sum()})
    if not classes:
        table = table.assign(prediction=sets["prediction"].mean(), spread=sets["prediction"].std())
        return table.sort_values("spread", ascending=False).reset_index()

    chances = calls.reindex(columns=[f"p({name})" for name in classes]).set_axis(classes, axis=1)
    votes = pd.get_dummies(calls["prediction"]).reindex(columns=classes, fill_value=0)
    best = chances.fillna(votes.astype(float)).groupby(groups, sort=False).mean().idxmax(axis=1)
    agreement = (calls["prediction"] == groups.map(best)).groupby(groups).mean().round(3)
    return table.assign(prediction=best, agreement=agreement).sort_values("agreement").reset_index()


def score_calls(
    model: Model, calls: pd.DataFrame, truth: pd.Series
) -> tuple[dict[str, float], list[Note]]:
    """How the calls fared on the samples whose answer is known; empty if there are none."""
    notes: list[Note] = []
    known = calls.assign(label=model.task.recognised(truth))[
        truth.notna() & calls["novelty"].notna()
    ]
    if model.classes and len(foreign := known["label"][~known["label"].isin(model.classes)]):
        fact = f"The model has no class {listed(foreign.unique(), 5)}, so those are not scored."
        notes.append(
            Finding("unknown-label", fact) if len(foreign) < len(known) else Decision(fact)
        )
        known = known.drop(foreign.index)
    if known.empty:
        return {}, notes
    score = model.task.summary(known)
    if model.confidence:
        score["coverage"] = model.task.allowed(known).mean()
    finite = {name: float(value) for name, value in score.items() if pd.notna(value)}
    return {"samples": len(known), **finite}, notes
