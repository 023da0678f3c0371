"""The report of `predict`: a line for each sample, the doubtful ones first."""

import pandas as pd

from inoculum.page.page import Block, Page, Section

MOST_LINES = 5000


def doubts(calls: pd.DataFrame) -> pd.Series:
    """Why each call needs a second look; "" where it does not."""
    several = calls.get("set_size", pd.Series(1, calls.index)) > 1
    reasons = pd.Series("", calls.index).mask(several, "more than one class fits")
    return reasons.mask(calls["unfamiliar"], calls["reason"])


def calls_table(calls: pd.DataFrame) -> pd.DataFrame:
    table = calls.assign(doubt=doubts(calls), sure=doubts(calls) == "")
    table["rank"] = calls.get("confidence", -calls["novelty"])
    table = table.sort_values(
        ["sure", "unfamiliar", "rank"], ascending=[True, False, True], na_position="first"
    )
    if "confidence" in table:
        table["confidence"] = table["confidence"].map("{:.0%}".format, na_action="ignore")
    shown = [calls.columns[0], "prediction", "confidence", "prediction_set", "low", "high", "doubt"]
    return table.filter(shown).rename(columns={"prediction_set": "could be"}).head(MOST_LINES)


def prediction_lead(calls: pd.DataFrame, target: str) -> list[str]:
    called = calls["prediction"].notna()
    reasons = doubts(calls).where(called, "no prediction")
    counts = reasons[reasons != ""].value_counts()
    listed = "; ".join(f"{reason} ({count})" for reason, count in counts.items())
    share = len(calls) if called.all() else f"{called.sum()} of {len(calls)}"
    return [
        f"Predicted {target} for {share} sample{'s' * (len(calls) > 1)}.",
        f"For a second look: {listed}." if listed else "Nothing is flagged.",
    ]


def prediction_page(
    calls: pd.DataFrame, replicates: pd.DataFrame | None, lead: list[str], notes: list[str]
) -> Page:
    lines: list[Block] = [calls_table(calls)]
    if len(calls) > MOST_LINES:
        lines.append(f"Only the {MOST_LINES} most doubtful are shown. The CSV file has them all.")
    sections = [Section("Samples", lines), Section("Notes", [notes])]
    if replicates is not None and len(replicates):
        sections.insert(0, Section("Sets of replicates", [replicates]))
    return Page("Predictions", lead, sections)
