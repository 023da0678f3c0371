"""HDF5 files of gc-ims-tools: one record, or a data set with a group for each record."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from inoculum.core.errors import InputError
from inoculum.data.records import Axis, Record
from inoculum.io.content import damage_reported
from inoculum.io.limits import MAX_CELLS, MAX_POINTS, check_size
from inoculum.io.records.axes import mobility_axes
from inoculum.io.records.reader import Format, RecordFile, Stamp

_FORMAT = "an HDF5 file of gc-ims-tools"


def _members(path: Path) -> dict[str, tuple[str, str]]:
    """The label and sample of each file in a data set; nothing for a single record."""
    import h5py

    with damage_reported(path, _FORMAT), h5py.File(path) as file:
        if "dataset" not in file:
            return {}
        lists = [file["dataset"][key] for key in ("files", "labels", "samples")]
        check_size(path, max(items.size for items in lists), MAX_CELLS, "records")
        files, labels, samples = (
            [item.decode() if isinstance(item, bytes) else str(item) for item in items[()]]
            for items in lists
        )
        labels, samples = (items or [""] * len(files) for items in (labels, samples))
        stored = set(file) - {"dataset"}
        # After `mean()` there is a record for each sample, and the old files are still listed.
        names = samples if sorted(samples) == sorted(stored) != sorted(map(_stem, files)) else files
        # HDF5 lists groups by name and these lists are in load order, so they join on the name.
        members = dict(zip(names, zip(labels, samples, strict=True), strict=True))
    if names is files and sorted(map(_stem, files)) != sorted(stored):
        raise InputError(
            f"{path} lists {len(files)} files that do not match its {len(stored)} records.\n"
            "Export it again, from files whose names differ before the first dot."
        )
    return members


def _read(given: RecordFile) -> Record:
    import h5py

    path, member = given.path, given.member
    with damage_reported(path, _FORMAT), h5py.File(path) as file:
        group = _group(file, member)
        arrays = [group[key] for key in ("values", "ret_time", "drift_time")]
        check_size(path, max(array.size for array in arrays), MAX_POINTS, "points")
        values = arrays[0][()]
        retention, drift = (np.asarray(array, float) for array in arrays[1:])
        if values.shape != (*retention.shape, *drift.shape) or values.dtype.kind not in "iuf":
            raise ValueError("its values do not fit its axes")
        header = {"Timestamp": str(group.attrs["time"])} if "time" in group.attrs else {}
        steps = file.get("dataset/preprocessing")
        processed = steps is not None and steps.size > 0
        is_relative = "relative" in str(group.attrs.get("drift_time_label"))
    axes = mobility_axes(retention, drift)
    if is_relative:  # that tool has already dealt with the reactant ion peak
        return Record(values, (axes[0], Axis("drift_time", "RIP", drift)), "spectrum", header)
    return Record(values, axes, "ion-mobility", header, processed=processed)


def _stamp(given: RecordFile) -> Stamp:
    import h5py

    with suppress(InputError), damage_reported(given.path, _FORMAT), h5py.File(given.path) as file:
        return Stamp(str(_group(file, given.member).attrs.get("time", "")))
    return Stamp()  # reading it says what is wrong


def _group(file: Any, member: str | None) -> Any:
    return file[member if member in file else _stem(member)] if member else file


def _stem(file: str) -> str:
    return file.split(".")[0]


GCIMS_TOOLS = Format((".hdf5", ".h5"), _read, _stamp, members=_members)
