"""From what a user points at to records on one grid, or to a table."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.notes import flag
from inoculum.core.options import DataOptions, RecordOptions, TableOptions
from inoculum.data.records import RecordSet
from inoculum.data.table import Table
from inoculum.io.content import checksum
from inoculum.io.records.netcdf import is_prepared, read_records
from inoculum.io.records.recognition import holds_records
from inoculum.io.records.sheet import find_sheet
from inoculum.io.records.study import list_samples, relabel
from inoculum.io.records.truth import is_simulated
from inoculum.io.tables.loading import load_table
from inoculum.preprocessing.plan import Plan
from inoculum.preprocessing.planning import given_rip_time
from inoculum.preprocessing.prepared import conformed, with_options
from inoculum.preprocessing.study import reduce_study


def load(
    data: str | Path | RecordSet | pd.DataFrame, options: DataOptions, *, courses: bool = True
) -> RecordSet | Table:
    """Records or a table, whichever `data` holds. `courses` is as for `load_table`."""
    is_records = isinstance(data, RecordSet)
    if isinstance(data, str | Path):
        is_records = is_prepared(Path(data)) or holds_records(Path(data), options)
    refuse_foreign_options(options, records=is_records)
    return load_records(data, options) if is_records else load_table(data, options, courses=courses)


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
    data: str | Path | RecordSet,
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
        return _with_checksums(records, [path, _sheet(path, options)])
    records = _from_raw(path, options, plan, predicting)
    if is_simulated(path):
        records = records.as_simulated()
    return _with_checksums(records, [_sheet(path, options)])


def input_paths(data: str | Path, options: RecordOptions) -> list[Path | None]:
    """Every file that `load_records` would read, so that no output replaces one."""
    path = Path(data)
    listed = list_samples(path, options).sources if path.is_dir() else []
    return [path, _sheet(path, options), *(source.path for source in listed)]


def _from_raw(path: Path, options: RecordOptions, plan: Plan | None, predicting: bool) -> RecordSet:
    if plan is None:
        return reduce_study(list_samples(path, options), options)
    options = replace(options, channel=options.channel or plan.channel_asked)
    if plan.rip and (time := given_rip_time(options)):
        plan = replace(plan, rip=replace(plan.rip, time=time), fixed_rip=True)
    return reduce_study(list_samples(path, options), options, plan, predicting=predicting)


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
        return conformed(records, str(origin), plan)
    return with_options(records, str(origin), options)


def _sheet(path: Path, options: RecordOptions) -> Path | None:
    if options.samples:
        return Path(options.samples)
    return find_sheet(path) if path.is_dir() else None


def _with_checksums(records: RecordSet, paths: list[Path | None]) -> RecordSet:
    digests = {path.name: checksum(path) for path in paths if path}
    return replace(records, checksums={**records.checksums, **digests})
