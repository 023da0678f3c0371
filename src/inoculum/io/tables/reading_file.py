"""A Reading in a TOML file, which people can read and edit."""

import json
import os
import re
import textwrap
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from inoculum.core.errors import InputError
from inoculum.core.notes import listed
from inoculum.core.options import TableOptions, TextOptions
from inoculum.data.reading import Reading
from inoculum.data.roles import ROLES
from inoculum.data.vocabulary import HOURS
from inoculum.io.content import read_text
from inoculum.io.reach import reached

TAXA_OPTIONS = ("rank", "top", "min_depth")  # these hold for any file
# The other options of tables set fields of the Reading itself.
_OPTIONS = (
    *("encoding", "decimal", "dates", "sheet", "where", "columns", "ignore"),
    *("metadata", "id", "taxonomy", *TAXA_OPTIONS),
)
# A reading that has no blocks and no time yet may hold these two as well.
SAVED_OPTIONS = (*_OPTIONS, "layout", "start")
_PATHS = ("metadata", "taxonomy", "samples")
_UNSET = TableOptions()


def name_of(data: object) -> str:
    return data.resolve().name if isinstance(data, Path) else ""


def reading_options(options: TableOptions, names: Iterable[str] = _OPTIONS) -> dict[str, Any]:
    """Those that were given, of the options that a Reading keeps."""
    given = {name: getattr(options, name) for name in names}
    return {name: value for name, value in given.items() if value != getattr(_UNSET, name)}


def given_reading(data: object, options: TableOptions) -> tuple[Reading, TableOptions]:
    """The Reading that `--reading` names, and `options` with what it adds to them.

    Where the tables lie, and which rows are kept, holds only for the file that it was made from.
    """
    if options.reading is None:
        return Reading(), options
    path = Path(options.reading)
    reading = open_reading(path)
    if reading.records is not None:
        raise InputError(f"{path} is for records, and not for a table.\nLeave out `--reading`.")
    with faults_reported(path):
        saved = reading_options(TableOptions(**reading.options), SAVED_OPTIONS)
    if reading.file not in ("", name_of(data)):
        saved = {name: saved[name] for name in TAXA_OPTIONS if name in saved}
        reading = replace(reading, blocks=(), carried=None)
    saved = paths_from(saved, path)
    return reading, replace(options, **(saved | reading_options(options, SAVED_OPTIONS)))


def open_reading(path: Path) -> Reading:
    with faults_reported(path):
        reading = Reading.from_plain(tomllib.loads(read_text(path, TextOptions())))
        _check(reading)
    return reading


@contextmanager
def faults_reported(path: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(
            f"{path} is no reading: {str(error).splitlines()[0].rstrip('.')}.\n"
            "Correct it, or write it again with `inoculum inspect DATA --write-reading FILE`."
        ) from error


def reading_text(reading: Reading, folder: Path) -> str:
    """The TOML for a file in `folder`, with the decisions as comments."""
    plain = reading.as_plain()
    for options in (plain.get("options", {}), plain.get("records", {})):
        options |= with_paths(options, lambda x: Path(os.path.relpath(x, folder)).as_posix())
    sentences = ["Edit this file, and give it to any command with --reading.", *reading.decisions]
    lines = [
        f"# {line}"
        for sentence in sentences
        for line in textwrap.wrap(re.sub(r"[\x00-\x1f\x7f]", " ", str(sentence)), 96)
    ]
    names = ("options", "records", "time", "columns")
    tables = [(f"[{name}]", plain.pop(name, None)) for name in names]
    tables += [("[[blocks]]", block) for block in plain.pop("blocks", [])]
    lines += ["", *_entries(plain)]
    for heading, table in tables:
        lines += [] if table is None else ["", heading, *_entries(table)]
    return "\n".join(lines) + "\n"


def _check(reading: Reading) -> None:
    choices = [
        (reading.options, SAVED_OPTIONS),
        (filter(None, (column.role for column in reading.columns.values())), ROLES),
        (filter(None, [reading.time and reading.time.unit]), HOURS),
    ]
    for given, allowed in choices:
        if wrong := [name for name in given if name not in allowed]:
            raise ValueError(f"'{wrong[0]}' is none of: {listed(allowed, 20)}")


def paths_from(options: Mapping[str, Any], reading: Path) -> dict[str, Any]:
    """The options of a saved reading, whose paths start at its folder."""
    return with_paths(options, lambda name: reached(reading.parent / name))


def with_paths(options: Mapping[str, Any], change: Callable[[Any], Any]) -> dict[str, Any]:
    def changed(paths: Any) -> Any:
        return tuple(map(change, paths)) if isinstance(paths, tuple | list) else change(paths)

    return {name: changed(value) if name in _PATHS else value for name, value in options.items()}


def _entries(table: Mapping[str, Any]) -> list[str]:
    return [
        f"{name if re.fullmatch(r'[A-Za-z0-9_-]+', name) else _toml(name)} = {_toml(value)}"
        for name, value in table.items()
    ]


def _toml(value: Any) -> str:
    """The standard library reads TOML but does not write it. Its values are nearly JSON's."""
    if isinstance(value, Mapping):
        return f"{{ {', '.join(_entries(value))} }}"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
