"""What a user changed about some data. It is kept apart, so that the data stays as it is."""

import shutil
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from inoculum.core.options import DataOptions
from inoculum.data.reading import Block, Column, Reading, Time
from inoculum.io.reach import reached
from inoculum.io.records.reading_file import RECORD_OPTIONS, record_reading
from inoculum.io.records.recognition import holds_records
from inoculum.io.tables.reading_file import (
    SAVED_OPTIONS,
    name_of,
    open_reading,
    paths_from,
    reading_text,
)
from inoculum.io.text import write_frame
from inoculum.web.workspace import made, own_path, relative, slug

# Each is named for the option that takes it.
FILES = {"reading": "reading.toml", "samples": "samples.csv", "compounds": "compounds.csv"}
_FOLDER = "edits"


@dataclass(frozen=True)
class Edits:
    """The Reading holds only what the user set, so that it still fits when the file grows."""

    data: Path

    @property
    def folder(self) -> Path:
        place = zlib.crc32(relative(self.data).encode())
        return reached(own_path(_FOLDER, f"{slug(self.data.name)}-{place:08x}"))

    @property
    def files(self) -> dict[str, Path]:
        """Those that exist, by their options."""
        folder = self.folder
        return {option: folder / name for option, name in FILES.items() if (folder / name).exists()}

    @property
    def in_force(self) -> dict[str, Any]:
        """The options that apply to every question. The list of compounds is chosen in a form."""
        return {option: path for option, path in self.files.items() if option != "compounds"}

    @property
    def reading(self) -> Reading:
        path = self.files.get("reading")
        return open_reading(path) if path else Reading(name_of(self.data))

    @property
    def options(self) -> dict[str, Any]:
        """Those of the Reading that differ from their defaults."""
        reading = self.reading
        saved = paths_from(reading.records or reading.options, self.folder / FILES["reading"])
        usual = record_reading(self.data, DataOptions(), []).records or {}
        return {name: x for name, x in saved.items() if x not in ([], (), usual.get(name))}

    def save(self, reading: Reading) -> None:
        text = reading_text(reading, made(self.folder))
        (self.folder / FILES["reading"]).write_text(text, encoding="utf-8")

    def set_options(self, values: Mapping[str, Any], *, records: bool | None = None) -> None:
        """A value of None unsets its option. `records` overrules what the data seems to be."""
        every = {name: x for name, x in (self.options | dict(values)).items() if x is not None}
        options = DataOptions(**every)
        if records is None:
            records = holds_records(self.data, replace(options, reading=self.files.get("reading")))
        kept = RECORD_OPTIONS if records else SAVED_OPTIONS
        chosen = {name: getattr(options, name) for name in every if name in kept}
        if records:
            self.save(record_reading(self.data, DataOptions(**chosen), []))
            return
        reading = replace(self.reading, options=chosen, records=None)
        is_moved = any(chosen.get(x) != self.options.get(x) for x in ("sheet", "layout"))
        self.save(replace(reading, blocks=(), time=None) if is_moved else reading)

    def set_column(self, name: str, **meaning: Any) -> None:
        reading = self.reading
        columns, time = dict(reading.columns), reading.time
        if meaning.get("role") == "time":  # there is only one
            columns = {other: x for other, x in columns.items() if x.role != "time"}
        if "role" in meaning and time and (meaning["role"] == "time") != (name == time.column):
            time = None
        columns[name] = replace(columns.get(name, Column()), **meaning)
        columns = {other: x for other, x in columns.items() if x != Column()}
        self.save(replace(reading, columns=columns, time=time))

    def set_time(self, time: Time) -> None:
        self.save(replace(self.reading, time=time))

    def set_blocks(self, blocks: tuple[Block, ...]) -> None:
        self.save(replace(self.reading, blocks=blocks))

    def is_older_than(self, path: Path, option: str) -> bool:
        """Whether `path` changed after the file of `option` was last edited."""
        times = path.stat()
        return max(times.st_mtime, times.st_ctime) > self.files[option].stat().st_mtime

    def save_table(self, option: str, frame: pd.DataFrame) -> None:
        write_frame(frame, made(self.folder) / FILES[option])

    def copied_to(self, run: Path, option: str, tag: str = "") -> Path:
        """Later edits must not change what a run's command does.

        The copy lies as deep as the original, so the paths in a Reading still hold.
        """
        return Path(shutil.copy(self.files[option], made(run / _FOLDER) / (tag + FILES[option])))

    @contextmanager
    def undone_on_error(self) -> Iterator[None]:
        before = {path: path.read_bytes() for path in self.files.values()}
        try:
            yield
        except Exception:
            self.undo()
            for path, content in before.items():
                path.write_bytes(content)
            raise

    def undo(self) -> None:
        for path in self.files.values():
            path.unlink()
