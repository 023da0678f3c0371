"""Writing synthetic records for other software."""

import re
import shutil
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np

from inoculum.core.errors import InputError
from inoculum.core.parallel import track
from inoculum.data.records import Record, RecordSet
from inoculum.io.records.formats import SET_WRITERS
from inoculum.io.records.matrix import write_matrix
from inoculum.io.records.mea import write_mea
from inoculum.page.result import Content, Outputs
from inoculum.preprocessing.loading import input_paths
from inoculum.preprocessing.plan import plan_of
from inoculum.preprocessing.restore import on_mea_grid, restore
from inoculum.synthesis.request import SynthesizeRequest

Format: TypeAlias = Literal["mea", "csv"]

SHEET = "samples.csv"
_MADE = re.compile(r"synthetic_\d+\.(mea|csv)")
MOST_BYTES = 100e9


class RecordFiles:
    """Where `count` records like `real` are to go: one file, or a folder in some `format`.

    Make it before the work, so that a clash or an impossible request is refused at once.
    """

    def __init__(self, request: SynthesizeRequest, real: RecordSet, count: int) -> None:
        inputs = input_paths(request.data, request) if isinstance(request.data, Path) else []
        self.out = out = Path(request.out or "")
        self.format = _chosen_format(out, request.format, real)
        suffix = f".{self.format}" if self.format else ""
        self.names = [f"synthetic_{n + 1:0{len(str(count))}d}{suffix}" for n in range(count)]
        if self.format and any(path and _lies_in(path, out) for path in inputs):
            raise InputError(f"{out} holds the real records. Choose another `--out`.")
        if self.format:
            earlier = (path for path in out.glob("synthetic_*") if _MADE.fullmatch(path.name))
            self.outputs = Outputs(request, out, [*self.names, SHEET], inputs, earlier)
        else:
            self.outputs = Outputs.of_file(request, out, [f"{out.stem}.{SHEET}"], inputs)
        _check_room(out, count * self._bytes_each(real))

    def contents(self, records: RecordSet) -> list[Content]:
        if not self.format:
            return [partial(SET_WRITERS[self.out.suffix.lower()], records), records.samples]
        # Each record is restored only when its turn comes, since all at once may not fit in memory.
        each = iter(track(self._as_files(records), "Writing", len(records)))

        def write(label: str, path: Path) -> None:
            header = {"Sample": f"synthetic {label}".strip()}
            writer = write_mea if self.format == "mea" else write_matrix
            writer(replace(next(each), header=header, synthetic=True), path)

        return [*(partial(write, label) for label in records.samples["label"]), records.samples]

    def _as_files(self, records: RecordSet) -> Iterable[Record]:
        if self.format == "mea":
            return map(on_mea_grid, restore(records))
        if records.kind == "ion-mobility":  # as text, the instrument's grid would take 100 MB each
            return (Record(values, records.axes, records.kind) for values in records.values)
        return restore(records)

    def _bytes_each(self, real: RecordSet) -> float:
        raw = np.prod([axis.source.count for axis in plan_of(real).axes], dtype=float)
        if self.format == "mea":
            return 2 * raw
        on_raw_grid = self.format == "csv" and real.kind != "ion-mobility"
        points = raw if on_raw_grid else real.values[0].size
        return points * (4 if self.out.suffix.lower() == ".nc" else 12)


def _chosen_format(out: Path, format: Format | None, real: RecordSet) -> Format | None:
    """None for one file that holds all the records."""
    suffix = out.suffix.lower()
    if suffix in SET_WRITERS and format is None:
        return None
    if suffix in (*SET_WRITERS, ".mea", ".xlsx", ".tsv", ".gz"):
        raise InputError(
            f"Records cannot be written to {out} in that form.\n"
            "Give a folder, with `--format mea` or csv if you wish; or only FILE.nc or FILE.csv."
        )
    if format == "mea" and real.kind != "ion-mobility":
        raise InputError("Only ion-mobility records can be written as .mea.\nUse `--format csv`.")
    return format or ("mea" if real.kind == "ion-mobility" else "csv")


def _lies_in(path: Path, folder: Path) -> bool:
    return path.resolve().is_relative_to(folder.resolve())


def _check_room(out: Path, size: float) -> None:
    existing = next(path for path in out.absolute().parents if path.exists())
    room = min(MOST_BYTES, shutil.disk_usage(out if out.exists() else existing).free)
    if size > room:
        raise InputError(
            f"{out} would take about {size / 1e9:.1f} GB, and {room / 1e9:.1f} GB is the most "
            "that can be written there.\nAsk for fewer records, or write FILE.nc."
        )
