"""From a filled-in form to the commands that answer it, each with its request."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

from inoculum.core.errors import InputError
from inoculum.core.notes import flag
from inoculum.core.options import DataOptions, RunOptions, TextOptions
from inoculum.fidelity.request import CompareRequest
from inoculum.inspection.request import PrepareRequest
from inoculum.io.text import read_frame, write_frame
from inoculum.web.edits import Edits
from inoculum.web.opened import open_data
from inoculum.web.options import NEWER, values_for
from inoculum.web.questions import Question
from inoculum.web.workspace import relative, slug

Step: TypeAlias = tuple[str, RunOptions]


def steps_for(question: Question, data: Path, typed: Mapping[str, Any], folder: Path) -> list[Step]:
    """The outputs go to `folder`, and so do copies of the user's edits."""
    for name in question.needs:
        if name not in typed:
            raise InputError(f"{flag(name)} is needed for this question.")
    opened = open_data(data)  # the file may have changed since the form was shown
    values = values_for(question.request, {**typed, question.data_option: relative(data)})
    values = _with_edits(opened.edits, values, folder)
    steps: list[Step] = []
    if NEWER.name in question.asks and (newer := NEWER.value_of(typed.get(NEWER.name, []))):
        steps, parts = _prepared(newer, folder, ".nc" if opened.is_records else ".csv")
        values["data"] = [data, *parts]
        if "samples" in opened.edits.files and values["samples"].is_relative_to(folder):
            _name_folder(values["samples"], data)
    out = folder / question.out[opened.is_records]
    steps.append((question.command, question.request(**values, out=out)))  # type: ignore[call-arg]
    if question.command == "synthesize":
        shared = {x: values[x] for x in values if x in (*vars(DataOptions()), "device")}
        steps.append(
            ("compare", CompareRequest(data, out, folder, task=values.get("task"), **shared))
        )
    return steps


def _with_edits(
    edits: Edits, values: Mapping[str, Any], folder: Path, tag: str = ""
) -> dict[str, Any]:
    values = edits.in_force | dict(values)
    used = [option for option, path in edits.files.items() if values.get(option) == path]
    return values | {option: edits.copied_to(folder, option, tag) for option in used}


def _prepared(paths: list[Path], folder: Path, suffix: str) -> tuple[list[Step], list[Path]]:
    """One command takes the edits of one data set, so the others' are applied beforehand."""
    steps: list[Step] = []
    for at, path in enumerate(paths):
        if edits := _with_edits(Edits(path), {}, folder, f"{at + 2}-"):
            paths[at] = folder / "edits" / f"{at + 2}-{slug(path.stem)}-edited{suffix}"
            steps.append(("prepare", PrepareRequest(path, paths[at], **edits)))
    return steps, paths


def _name_folder(sheet: Path, data: Path) -> None:
    """Files of the other folders may have the same names."""
    rows = read_frame(sheet, TextOptions(), ["file"])
    write_frame(rows.assign(file=f"{data.name}/" + rows["file"]), sheet)
