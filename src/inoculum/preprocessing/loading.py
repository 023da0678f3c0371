"""From what a user points at to records on one grid, or to a table."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, flag
from inoculum.core.options import DataOptions, File, RecordOptions, Records, TableOptions
from inoculum.data.records import RecordSet
from inoculum.data.table import Table
from inoculum.io.content import checksum, file_of
from inoculum.io.records.folders import is_simulated
from inoculum.io.records.netcdf import is_prepared, read_records
from inoculum.io.records.recognition import holds_records
from inoculum.io.records.sheet import find_sheet
from inoculum.io.records.study import Trained, list_samples, relabel
from inoculum.io.tables.loading import load_table
from inoculum.preprocessing.conditions import check_signal, with_conditions
from inoculum.preprocessing.plan import AxisPlan, Plan, given_rip_time, plan_of, with_late_edits
from inoculum.preprocessing.ranges import inside
from inoculum.preprocessing.reduction import edited, regridded
from inoculum.preprocessing.resampling import step
from inoculum.preprocessing.soundness import shortfalls
from inoculum.preprocessing.study import reduce_study

_OTHER_STEP = 1.5  # the ratio past which two grids differ in resolution


def load(
    data: str | Path | RecordSet | pd.DataFrame, options: DataOptions, *, courses: bool = True
) -> RecordSet | Table:
    """Records or a table, whichever `data` holds. `courses` is as for `load_table`."""
    is_records = are_records(data, options)
    refuse_foreign_options(options, records=is_records)
    return load_records(data, options) if is_records else load_table(data, options, courses=courses)


def are_records(data: object, options: DataOptions) -> bool:
    if isinstance(data, str | Path):
        return is_prepared(Path(data)) or holds_records(Path(data), options)
    return isinstance(data, RecordSet)


def refuse_foreign_options(options: DataOptions, *, records: bool) -> None:
    """An option for the other kind of data would do nothing, and the user would not know."""
    own, other = (RecordOptions, TableOptions) if records else (TableOptions, RecordOptions)
    flags = [
        flag(name)
        for name, default in vars(other()).items()
        if not hasattr(own, name) and getattr(options, name) not in (default, [])
    ]
    if flags:
        kind = "records, whose sheet is named with `--samples`" if records else "a table"
        raise InputError(
            f"{' and '.join(flags)} cannot be used here: the data was read as {kind}.\n"
            "Leave that out; `inoculum inspect` shows what was read."
        )


def load_records(
    data: Records,
    options: RecordOptions,
    reduction: Mapping[str, Any] | None = None,
    *,
    predicting: bool = False,
) -> RecordSet:
    """Read a folder, a file or prepared records.

    Given the `reduction` of other records, it is repeated, and the result lies on their grid.
    When `predicting`, even a labelled run may fail without stopping the others.
    """
    plan = Plan.from_settings(reduction) if reduction else None
    if isinstance(data, RecordSet):
        return _from_reduced(data, Path("The set of records"), options, plan)
    path = Path(data)
    if is_prepared(path):
        records = _from_reduced(read_records(path), path, options, plan)
        return _with_checksums(records, [path, _sheet(path, options), *options.metadata])
    records = _from_raw(path, options, plan, predicting)
    if is_simulated(path):
        records = records.as_simulated()
    return _with_checksums(records, [_sheet(path, options), *options.metadata])


def input_paths(data: Records, options: RecordOptions) -> list[Path | None]:
    """Every file that `load_records` would read, so that no output replaces one."""
    if isinstance(data, RecordSet):
        return []
    path = Path(data)
    listed = list_samples(path, options).sources if path.is_dir() else []
    return [path, _sheet(path, options), *(source.path for source in listed)]


def _from_raw(path: Path, options: RecordOptions, plan: Plan | None, predicting: bool) -> RecordSet:
    if plan is None:
        return reduce_study(list_samples(path, options), options)
    options = replace(options, channel=options.channel or plan.channel_asked)
    if plan.rip and (time := given_rip_time(options)):
        plan = replace(plan, rip=replace(plan.rip, time=time), fixed_rip=True)
    listing = list_samples(path, options, Trained(len(plan.axes) == 1, plan.channel))
    return reduce_study(listing, options, plan, predicting=predicting)


def _from_reduced(
    records: RecordSet, origin: Path, options: RecordOptions, plan: Plan | None
) -> RecordSet:
    samples = relabel(records.samples.reset_index(drop=True), options, origin)
    if not samples.index.equals(pd.RangeIndex(len(records))):
        records = records.take(samples.index.to_numpy())
    if "saturated" not in samples:
        samples = samples.assign(saturated=0.0)
    records = replace(records, samples=samples.reset_index(drop=True), failed=pd.DataFrame())
    if plan:
        return _conformed(records, str(origin), plan)
    return with_conditions(_with_options(records, str(origin), options))


def _sheet(path: Path, options: RecordOptions) -> Path | None:
    if options.samples:
        return Path(options.samples)
    return find_sheet(path) if path.is_dir() else None


def _with_checksums(records: RecordSet, paths: list[File | None]) -> RecordSet:
    files = [file_of(Path(path)) for path in paths if path]
    digests = {path.name: checksum(path) for path in files}
    return replace(records, checksums={**records.checksums, **digests})


def _with_options(records: RecordSet, name: str, options: RecordOptions) -> RecordSet:
    """Apply --crop and --mask. The other settings cannot be changed after the reduction."""
    plan = plan_of(records)
    time = plan.rip.time if plan.rip and plan.fixed_rip else None
    changed = {
        "`--level`": options.level not in (None, max(axis.level for axis in plan.axes)),
        "`--baseline`": options.baseline not in (None, plan.baseline),
        "`--rip`": given_rip_time(options) not in (None, time)
        or (options.rip == "keep" and plan.rip is not None),
        "`--channel`": options.channel != plan.channel_asked
        and (options.channel or "").casefold() not in (plan.channel or "").casefold(),
    }
    if flags := [flag for flag, differs in changed.items() if differs]:
        raise InputError(
            f"{name} is already reduced, so {' and '.join(flags)} cannot change it.\n"
            "Prepare the raw records again with that setting."
        )
    return _onto(records, plan, with_late_edits(plan, options))


def _conformed(records: RecordSet, name: str, plan: Plan) -> RecordSet:
    """Put records that were prepared apart from a model's training set on that model's grid."""
    own = plan_of(records)
    if own != plan and not _alike(own, plan):
        raise InputError(
            f"{name} was not prepared like the training records: it differs in the kind of "
            "record, the resolution, the RIP, the baseline or the masks.\n"
            "Give the raw files in its place, and they will be reduced the same way."
        )
    for stated in records.conditions.drop_duplicates().to_dict("records"):
        check_signal(stated, plan, name, chosen=False)
    extents = [(axis.values.min(), axis.values.max()) for axis in records.axes]
    notes = shortfalls(plan, extents, name, needed=True)
    if [axis.fine for axis in own.axes] != [axis.fine for axis in plan.axes]:
        moved = f"{name} was moved to the grid of the training records."
        notes.append(Decision(moved, change="Raw files match it exactly."))
    return _onto(replace(records, notes=(*records.notes, *notes)), own, plan)


def _alike(own: Plan, plan: Plan) -> bool:
    if (own.kind, own.baseline, own.rip is None) != (plan.kind, plan.baseline, plan.rip is None):
        return False
    return all(_axes_alike(*pair) for pair in zip(own.axes, plan.axes, strict=True))


def _axes_alike(own: AxisPlan, wanted: AxisPlan) -> bool:
    points = wanted.axis.values
    lost = inside(points, own.masks + own.late_masks)
    needed = ~inside(points, wanted.masks + wanted.late_masks)
    ratio = step(own.compressed) / step(wanted.compressed)
    return 1 / _OTHER_STEP < ratio < _OTHER_STEP and not (lost & needed).any()


def _onto(records: RecordSet, own: Plan, plan: Plan) -> RecordSet:
    axes = plan.reduced_axes
    same_grid = all(
        np.array_equal(old.values, new.values) for old, new in zip(records.axes, axes, strict=True)
    )
    values = records.values if same_grid else regridded(records.values, records.axes, axes)
    if own != plan:
        values = edited(values, [axis.values for axis in axes], plan)
    return replace(records, values=values, axes=axes, reduction=plan.settings())
