"""The report of `predict`: a line for each sample, the doubtful ones first."""

from collections.abc import Mapping, Sequence

import pandas as pd

from inoculum.page.page import Page, PageBlock, Section
from inoculum.training.model import Model
from inoculum.training.report.departures import Departures, unusual_samples

MOST_LINES = 5000
_UNSHOWN = ["set_size", "unfamiliar", "novelty", "reason", "differs_in", "bound", "model"]
_UNSHOWN += ["label_next", "untested"]
FIRST_LABELS = 10
_UNTESTED = "a mixture that was never tested on a real sample"


def warnings_of(calls: pd.DataFrame) -> pd.Series:
    """Why each call needs a second look; "" where it does not."""
    several = calls.get("set_size", pd.Series(1, calls.index)) > 1
    reasons = pd.Series("", calls.index).mask(several, "more than one class fits")
    reasons = reasons.mask(calls["unfamiliar"], calls["reason"])
    untested = calls.get("untested", pd.Series(False, calls.index)).eq(True)
    return reasons.mask(untested, (_UNTESTED + "; " + reasons).str.rstrip("; "))


def calls_table(calls: pd.DataFrame) -> pd.DataFrame:
    warnings, where = warnings_of(calls), calls["differs_in"].fillna("")
    order = pd.DataFrame(
        {
            "sure": warnings == "",
            "familiar": ~calls["unfamiliar"],
            "rank": calls.get("confidence", -calls["novelty"]),
        }
    ).sort_values(["sure", "familiar", "rank"], na_position="first")
    table = calls.drop(columns=[*_UNSHOWN, *calls.filter(regex=r"^p\(")], errors="ignore")
    table = table.join(calls.filter(regex=r"^p\(has ").map("{:.0%}".format, na_action="ignore"))
    table["doubt"] = warnings + (": " + where).where(where != "", "")
    if "confidence" in table:
        table["confidence"] = table["confidence"].map("{:.0%}".format, na_action="ignore")
    if "bound" in calls:
        bounded = calls["bound"].fillna("") != ""
        table["prediction"] = table["prediction"].astype(object).mask(bounded, calls["bound"])
    return table.loc[order.index[:MOST_LINES]].rename(columns={"prediction_set": "could be"})


def prediction_lead(calls: pd.DataFrame, model: Model, score: Mapping[str, float]) -> list[str]:
    called = calls["novelty"].notna()
    reasons = warnings_of(calls).where(called, "no prediction")
    counts = reasons[reasons != ""].value_counts()
    listed = "; ".join(f"{reason} ({count})" for reason, count in counts.items())
    share = len(calls) if called.all() else f"{called.sum()} of {len(calls)}"
    origin = ""
    if "samples" in model.origin:
        tested = f", with an estimated {model.origin['score']}" if model.origin["score"] else ""
        origin = f" It learned from {model.origin['samples']} samples{tested}."
    return [
        f"Predicted {model.target} for {share} sample{'s' * (len(calls) > 1)}, by the model "
        f"{model.name}.{origin}",
        *([_score_text(score, model)] if score else []),
        f"For a second look: {listed}." if listed else "Nothing is flagged.",
    ]


def _score_text(score: Mapping[str, float], model: Model) -> str:
    parts = []
    if "accuracy" in score:
        parts.append(f"{score['accuracy']:.0%} of the calls are right")
    if "rmse" in score:
        parts.append(f"the typical error is {score['rmse']:.3g}")
    if "coverage" in score:
        kind = "prediction sets" if model.classes else "intervals"
        parts.append(f"{score['coverage']:.0%} of the {kind} hold the truth")
    return (
        f"For the {score['samples']} whose {model.target} is given, {' and '.join(parts)}. That is "
        "a fair test only if the model never saw them or their batches."
    )


def prediction_page(
    calls: pd.DataFrame,
    replicates: pd.DataFrame | None,
    departures: Departures | None,
    lead: Sequence[str],
    notes: list[str],
) -> Page:
    lines: list[PageBlock] = [calls_table(calls)]
    if len(calls) > MOST_LINES:
        lines.append(f"Only the {MOST_LINES} most doubtful are shown. The CSV file has them all.")
    sections = []
    if departures:
        sections.append(Section("The most unusual samples", [unusual_samples(departures)]))
    if calls["label_next"].count() > FIRST_LABELS:
        names = list(calls.columns[: calls.columns.get_loc("prediction") + 1])
        first = calls.nsmallest(FIRST_LABELS, "label_next")[["label_next", *names]]
        why = (
            "If you can check only a few samples in the lab, take these. They are doubtful, stand "
            "for many others and differ from each other, so their labels teach the model most."
        )
        sections.append(Section("Which to label next", [why, first]))
    sections += [Section("Samples", lines), Section("Notes", [notes])]
    if replicates is not None and len(replicates):
        sections.insert(0, Section("Sets of replicates", [replicates]))
    return Page("Predictions", lead, sections)
