"""The Reading of a study of records: the options that repeat what was guessed about it."""

from collections.abc import Iterable
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, TypeVar

from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, Note, listed
from inoculum.core.options import RecordOptions, RunOptions
from inoculum.data.reading import Reading
from inoculum.io.tables.reading_file import faults_reported, name_of, open_reading, paths_from

Request = TypeVar("Request", bound=RecordOptions)

RECORD_OPTIONS = [x.name for x in fields(RecordOptions) if not hasattr(RunOptions, x.name)]
RECORD_OPTIONS.remove("reading")
_OF_ONE_STUDY = ("samples", "metadata", "id", "sheet", "time", "where")
_OF_TRAINING = ("target", "group", "crop", "mask", "level", "baseline", "rip")
# These are written out so that they can be edited, and mean what no option means.
_USUAL = {"target": "label", "group": "group", "where": (), "crop": (), "mask": ()}
_UNSET = RecordOptions()


def record_reading(
    data: object, options: RecordOptions, notes: Iterable[Note], **guessed: object
) -> Reading:
    """`guessed` gives the options that would make the same choices; None where none was made."""
    chosen = _USUAL | {name: x for name, x in guessed.items() if x is not None} | _given(options)
    return Reading(
        name_of(data),
        records={name: chosen[name] for name in RECORD_OPTIONS if name in chosen},
        decisions=tuple(note for note in notes if isinstance(note, Decision)),
    )


def with_reading(request: Request, data: object, *, predicting: bool = False) -> Request:
    """`request` with the options of a reading of records, where it has none of its own.

    The sheet and the rows are those of the study that the reading was made from, and a model
    brings its own reduction.
    """
    if not is_for_records(request):
        return request
    path = Path(request.reading or "")
    reading = open_reading(path)
    with faults_reported(path):
        if unknown := [name for name in reading.records or {} if name not in RECORD_OPTIONS]:
            raise ValueError(f"'{unknown[0]}' is none of: {listed(RECORD_OPTIONS, 20)}")
        saved = _given(RecordOptions(**reading.records or {}))
    is_other = reading.file not in ("", name_of(data))
    dropped = _OF_ONE_STUDY * is_other + _OF_TRAINING * predicting
    saved = {name: x for name, x in saved.items() if name not in dropped and x != _USUAL.get(name)}
    return replace(request, **paths_from(saved, path) | _given(request))


def is_for_records(options: RecordOptions) -> bool:
    return options.reading is not None and open_reading(Path(options.reading)).records is not None


def refuse_reading_of_table(options: RecordOptions) -> None:
    if options.reading and not is_for_records(options):
        raise InputError(
            f"{options.reading} is for a table, and the data is records.\nLeave out `--reading`."
        )


def _given(options: RecordOptions) -> dict[str, Any]:
    values = {name: getattr(options, name) for name in RECORD_OPTIONS}
    return {name: value for name, value in values.items() if value != getattr(_UNSET, name)}
