"""Synthetic records on disk: writing them for other software, and reading them back."""

import shutil
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, TypeAlias

import numpy as np

from inoculum.core.errors import InputError
from inoculum.core.options import RecordOptions
from inoculum.core.progress import track
from inoculum.core.records import Axis, Record, RecordSet
from inoculum.io.checksums import checksum
from inoculum.io.destination import Destination
from inoculum.io.matrix import write_matrix
from inoculum.io.mea import write_mea
from inoculum.io.netcdf import is_prepared, write_records
from inoculum.io.sample_rows import write_sample_rows
from inoculum.io.study import list_samples
from inoculum.io.text import find_column, write_frame
from inoculum.preprocessing.prepared import plan_of
from inoculum.preprocessing.reduction import regridded
from inoculum.preprocessing.resampling import step
from inoculum.preprocessing.restore import restore
from inoculum.workflows.loading import load_records

Format: TypeAlias = Literal["mea", "csv"]

SHEET = "samples.csv"
ONE_FILE = {".nc": write_records, ".csv": write_sample_rows}
MOST_BYTES = 100e9


class RecordFiles:
    """Where `count` records like `real` are to go: one file, or a folder in some `format`.

    Make it before the work, so that a clash or an impossible request is refused at once.
    """

    def __init__(
        self,
        out: Path,
        format: Format | None,
        real: RecordSet,
        overwrite: bool,
        inputs: Sequence[Path | None],
        count: int,
    ) -> None:
        self.out = out
        self.format = _chosen_format(out, format, real)
        suffix = f".{self.format}" if self.format else ""
        self.names = [f"synthetic_{n + 1:0{len(str(count))}d}{suffix}" for n in range(count)]
        if self.format and any(path and _lies_in(path, out) for path in inputs):
            raise InputError(f"{out} holds the real records. Choose another --out.")
        folder, files = (out, [*self.names, SHEET]) if self.format else (out.parent, [out.name])
        self.sheet = SHEET if self.format else f"{out.stem}.{SHEET}"
        self.destination = Destination(
            folder, [*files, self.sheet], overwrite=overwrite, inputs=inputs
        )
        _check_room(out, count * self._bytes_each(real))

    def write(self, records: RecordSet) -> None:
        with self.destination.staged() as folder:
            write_frame(records.samples, folder / self.sheet)
            if not self.format:
                ONE_FILE[self.out.suffix.lower()](records, folder / self.out.name)
                return
            write = write_mea if self.format == "mea" else write_matrix
            each = track(self._as_files(records), "Writing", len(records))
            for record, name, label in zip(each, self.names, records.samples["label"], strict=True):
                header = {"Synthetic": "yes", "Sample": f"synthetic {label}".strip()}
                write(replace(record, header=header), folder / name)

    def _as_files(self, records: RecordSet) -> Iterable[Record]:
        if self.format == "mea":
            return map(_from_zero, restore(records))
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


def read_synthetic(
    data: str | Path | RecordSet, real: RecordSet, options: RecordOptions
) -> RecordSet:
    """Synthetic records on the grid of `real`. Options about the real sheet do not apply."""
    own = replace(options, samples=None, target=None, group=None, time=None, where=())
    made = _reduced_matrices(data, real, own) or load_records(data, own, real.reduction)
    if column := options.target and find_column(made.samples, options.target):
        made = replace(made, samples=made.samples.assign(label=made.samples[column]))
    return made


def _reduced_matrices(
    data: str | Path | RecordSet, real: RecordSet, options: RecordOptions
) -> RecordSet | None:
    """Ion-mobility records in matrix files are already reduced, and must not be again."""
    if real.kind != "ion-mobility" or isinstance(data, RecordSet) or is_prepared(Path(data)):
        return None
    listing = list_samples(Path(data), options)
    if listing.sources[0].read().kind == real.kind:
        return None
    values = [source.read().values for source in listing.sources]
    if any(matrix.shape != real.values.shape[1:] for matrix in values):
        raise InputError(
            f"{data} does not lie on the grid of the real records.\n"
            "Give records made from these, with the --crop and --level that were used."
        )
    stack = np.array(values, np.float32)
    digests = {source.name: checksum(source.path) for source in listing.sources}
    return RecordSet(stack, real.axes, real.kind, listing.samples, real.reduction, digests)


def _chosen_format(out: Path, format: Format | None, real: RecordSet) -> Format | None:
    """None for one file that holds all the records."""
    suffix = out.suffix.lower()
    if suffix in ONE_FILE and format is None:
        return None
    if suffix in (*ONE_FILE, ".mea", ".xlsx", ".tsv", ".gz") or format not in (None, "mea", "csv"):
        raise InputError(
            f"Records cannot be written to {out} in that form.\n"
            "Give a folder, with --format mea or csv if you wish; or only FILE.nc or FILE.csv."
        )
    if format == "mea" and real.kind != "ion-mobility":
        raise InputError("Only ion-mobility records can be written as .mea.\nUse --format csv.")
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


def _from_zero(record: Record) -> Record:
    """On the grids that .mea can state: from zero, in whole milliseconds and whole kilohertz.

    Records of other instruments need this, or other software would misplace their peaks.
    """
    times, drift = record.axes
    steps = (
        max(1, round(1000 * step(times.values))) / 1000,
        1 / max(1, round(1 / step(drift.values))),
    )
    axes = tuple(
        Axis(axis.name, axis.unit, size * np.arange(round(axis.values.max() / size) + 1))
        for axis, size in zip(record.axes, steps, strict=True)
    )
    pairs = zip(record.axes, axes, strict=True)
    if all(
        len(old.values) == len(new.values) and np.allclose(old.values, new.values)
        for old, new in pairs
    ):
        return record
    values = regridded(record.values[None], record.axes, axes)[0]
    values[:, axes[1].values < drift.values.min() - steps[1] / 2] = 0
    return replace(record, values=values, axes=axes)
