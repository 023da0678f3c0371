"""The conditions under which a study was measured, and how a new record's differ from them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from inoculum.core.errors import FailedRunError
from inoculum.core.notes import Finding, listed
from inoculum.data.records import RecordSet
from inoculum.data.vocabulary import name_key
from inoculum.preprocessing.plan import Plan


def with_conditions(records: RecordSet) -> RecordSet:
    """Keep those of the samples in the reduction, and point out any that are mixed."""
    stated = records.conditions[records.samples["role"] == "sample"]
    usual, notes = usual_conditions(stated, "A model may learn that difference.")
    kept = [note for note in records.notes if getattr(note, "code", "") != "mixed-conditions"]
    reduction = {**records.reduction, "conditions": usual}
    return replace(records, reduction=reduction, notes=(*kept, *notes))


def usual_conditions(
    stated: pd.DataFrame, consequence: str
) -> tuple[dict[str, list[str]], list[Finding]]:
    """The values in each column, and a finding with that `consequence` on each that has several."""
    usual, notes = {}, []
    for name, cells in stated.items():
        counts = cells[cells != ""].value_counts().sort_index()
        # A value of its own for each of many runs is a name, and no condition.
        if 0 < len(counts) <= max(4, counts.sum() / 2):
            usual[name] = list(counts.index)
        if len(usual.get(name, ())) > 1:
            kinds = listed((f"{text:.60} ({count})" for text, count in counts.items()), 4)
            message = f"The records differ in their {name}: {kinds}."
            notes.append(Finding("mixed-conditions", message, consequence))
    return usual, notes


def check_signal(stated: Mapping[str, str], plan: Plan, name: str, *, chosen: bool) -> None:
    """Refuse another detector or wavelength; and another channel, unless the user has `chosen` it
    or the headers show it to be of the same kind."""
    shown = {"detector", "wavelength"} & {x for x in plan.conditions if stated.get(x)}
    for condition, difference in differences_from(stated, plan.conditions).items():
        if condition in shown or (condition == "channel" and not (shown or chosen)):
            raise FailedRunError(
                f"{name} {difference}.\nPick the training records' signal with `--channel`, or "
                "train a model on records like this one."
            )


def other_conditions(records: RecordSet) -> list[str]:
    """For each record, how it was measured unlike those that its reduction was made for."""
    plan, stated = Plan.from_settings(records.reduction), records.conditions
    rows = (dict(zip(stated, row, strict=True)) for row in stated.to_numpy())
    return ["; ".join(differences_from(row, plan.conditions).values()) for row in rows]


def differences_from(
    stated: Mapping[str, str], conditions: Mapping[str, Sequence[str]], whose: str = "training"
) -> dict[str, str]:
    differences = {}
    for name, usual in conditions.items():
        text = stated.get(name, "")
        if text and not any(_alike(name, name_key(text), name_key(one)) for one in usual):
            trained = " or ".join(f"'{one:.60}'" for one in usual[:3])
            differences[name] = f"has the {name} '{text:.60}', where {whose} had {trained}"
    # Vendors letter the channels of a diode array freely.
    if stated.get("wavelength") and "wavelength" in conditions:
        differences.pop("channel", None)
    return differences


def _alike(name: str, text: str, other: str) -> bool:
    """A file's name holds the name of its channel, as `FID1A.ch` holds `FID`."""
    is_file = name == "channel" and text.endswith(".ch") != other.endswith(".ch")
    return text == other or (is_file and (text.startswith(other) or other.startswith(text)))
