"""Whether the values to predict are classes or numbers."""

from pathlib import Path

import numpy as np
import pandas as pd

from inoculum.core.arrays import Vector
from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, Note
from inoculum.core.options import TextOptions, TrainingTask
from inoculum.core.scoring import is_numeric
from inoculum.io.tables.columns import as_text
from inoculum.io.text import name_key, parse_numbers

FEW_CLASSES, MAX_CLASSES = 12, 200


def read_targets(
    values: pd.Series,
    typed: pd.Series,
    origin: Path,
    task: TrainingTask | None,
    options: TextOptions,
) -> tuple[Vector, list[str]]:
    """Floats and no classes, or codes and the classes that they stand for."""
    labels = as_text(typed) if values.dtype.kind == "f" else values
    classes, codes = np.unique_inverse(labels.to_numpy(str))
    if task == "normal":
        return codes, classes.tolist()
    if len(classes) < 2:
        raise InputError(
            f"Every labelled sample in {origin} has the {labels.name} '{classes[0]}', so there is "
            "nothing to tell apart.\nAdd samples of another class, or name another `--target`."
        )
    is_label = name_key(labels.name) in ("label", "class")
    coded = is_label or labels.str.match(r"0\d+$").any()
    if task == "numbers" or (task is None and not coded):
        numbers = values
        if values.dtype.kind != "f":
            numbers = parse_numbers(values.to_frame(), origin, options).iloc[:, 0]
        # A few words among many numbers are slips of the pen, not classes.
        share, count = numbers.notna().mean(), numbers.nunique()
        if task or (share == 1 and count > 2) or (share > 0.8 and count > 5):
            if numbers.hasnans:
                raise InputError(
                    f"{origin}: the {labels.name} '{labels[numbers.isna()].iloc[0]}' is not a "
                    "number.\nCorrect it or leave it empty, or pass `--task classes`."
                )
            return numbers.to_numpy(float), []
    all_differ = len(classes) == len(labels)
    if len(classes) > MAX_CLASSES or (
        all_differ and len(labels) > (FEW_CLASSES if is_label else 2)
    ):
        raise InputError(
            f"{origin} has {len(classes)} values of {labels.name} among {len(labels)} samples, "
            "too many to be classes.\nName another `--target`, or pass `--task numbers`."
        )
    return codes, classes.tolist()


def target_notes(y: Vector, target: str, task: TrainingTask | None) -> list[Note]:
    """A few whole numbers may be doses, or the codes of strains."""
    if task or not is_numeric(y) or np.any(y % 1) or len(np.unique(y)) > FEW_CLASSES:
        return []
    return [
        Decision(
            f"The {target} is taken as an amount.",
            change="If its values name classes, pass `--task classes`.",
        )
    ]
