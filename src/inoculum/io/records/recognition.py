"""Telling records from tables and from stray files."""

import re
from pathlib import Path

import numpy as np

from inoculum.core.arrays import Vector
from inoculum.core.errors import InputError
from inoculum.core.options import RecordOptions
from inoculum.data.records import Record
from inoculum.data.vocabulary import WELL, names_a_batch, words_of
from inoculum.io.content import opened, suffix_of
from inoculum.io.records.axes import (
    RETENTION_WORDS,
    is_ordered,
    is_slow_clock,
    names_a_spectrum,
    names_samples,
    names_time,
    tokens_of,
)
from inoculum.io.records.block import NoRecordError
from inoculum.io.records.folders import find_files, is_record_folder, is_sheet
from inoculum.io.records.formats import formats_for, has_instrument_suffix, read_file
from inoculum.io.records.netcdf import is_prepared
from inoculum.io.records.reader import Columns, RecordFile
from inoculum.io.records.reading_file import is_for_records
from inoculum.io.records.sheet import lists_files_beside_it
from inoculum.io.records.unread import is_binary, is_unread
from inoculum.io.taxa.formats import shows_taxa

_BINARY_TABLES = (".biom", ".qza")
_PROBE = 4096
_LONG = 200  # rows; sampled by hand, a table is shorter, and a chromatogram is far longer
_TRACE_AXES = {*RETENTION_WORDS, "scan", "scans", "wavelength"}
_SIGNALS = {"intensity", "signal", "tic", "abundance", "response", "counts", "mau", "pa", "fid"}
_MOST_DETECTORS = 6
_DETECTORS = re.compile(r"ch|channel|det|detector|uv|dad|pda|nm|rid?|fid|tcd|ecd|fld|elsd|tic|cond")


def holds_records(data: Path, options: RecordOptions) -> bool:
    """Whether `data` is for the readers of records, rather than those of tables."""
    if is_for_records(options):
        return True
    if data.is_dir() and not is_record_folder(data):
        return _folder_holds_records(data, options)
    if has_instrument_suffix(data) or is_unread(data) or lists_files_beside_it(data, options):
        return True
    if not formats_for(data):  # reading an unknown binary file says what to export
        return suffix_of(data) not in _BINARY_TABLES and data.is_file() and is_binary(data)
    if getattr(options, "layout", None) or options.reading:
        return False
    file = RecordFile(data, options)
    try:
        held = read_file(file)
    except NoRecordError:
        return False
    except InputError:
        return bool(options.samples) or any(x.is_signed(file) for x in formats_for(data))
    if isinstance(held, Record):
        return held.kind != "spectrum" or _is_map(held)
    if shows_taxa(data) or (options.samples is None and _are_growth_curves(held)):
        return False
    if held.sheet is not None:  # whoever picks among its columns means it as a table
        return not any(getattr(options, name, None) for name in ("columns", "ignore", "role"))
    names_columns = options.time or options.target
    return options.samples is not None or (not names_columns and _are_traces(held))


def pick_records(paths: dict[str, Path], suffixes: set[str], options: RecordOptions) -> list[str]:
    """The names of the records among these files; only with `suffixes`, if any are given.

    An unreadable file with the records' suffix counts, so that reading it says what is wrong.
    """
    # Beside runs that are folders lie a sequence's logs, and exports of those same runs.
    sequences = {
        path.parent for path in paths.values() if is_record_folder(path) and formats_for(path)
    }
    verdicts = {
        name: (path.parent not in sequences or has_instrument_suffix(path))
        and _verdict(path, options)
        for name, path in paths.items()
        if not suffixes or suffix_of(path) in suffixes
    }
    usual = suffixes or {suffix_of(paths[name]) for name in verdicts if verdicts[name]}
    return [
        name
        for name, verdict in verdicts.items()
        if verdict or (verdict is None and (not usual or suffix_of(paths[name]) in usual))
    ]


def _is_record(path: Path, options: RecordOptions) -> bool:
    if has_instrument_suffix(path):
        return not is_prepared(path)
    if is_sheet(path) or is_unread(path) or not formats_for(path) or shows_taxa(path):
        return False
    with opened(path) as stream:
        head = stream.read(_PROBE)
    last_lines = head[-_PROBE // 2 :]
    if (
        b"\n" in last_lines
        and len(head) == _PROBE
        and re.fullmatch(rb"[-+0-9eE.,;\s]*", last_lines)
    ):
        return not head.startswith((b"file,", b"row,"))
    try:
        held = read_file(RecordFile(path, options))
    except NoRecordError:
        return False
    if isinstance(held, Record) or held.sheet is not None:
        return True
    return len(held.traces) == 1 or _is_long(held) or _are_traces(held)


def are_runs(names: list[str]) -> bool:
    """Whether columns are numbered like runs: `run_01`, `run_02`."""
    return len(names) > 1 and len(set(map(_letters, names))) == 1


def are_detectors(names: list[str]) -> bool:
    """Whether columns are named like `UV 254 nm` and `RI`."""
    known = [
        name
        for name in names
        if any(_DETECTORS.fullmatch(_letters(word)) for word in tokens_of(name))
    ]
    return len(names) <= _MOST_DETECTORS and 2 * len(known) >= len(names)


def _letters(name: str) -> str:
    return re.sub(r"[\W\d_]+", "", name.casefold())


def _folder_holds_records(folder: Path, options: RecordOptions) -> bool:
    """An empty folder counts, so that listing it says that it is empty."""
    everything = find_files(folder)
    files = [path for path in everything if not is_sheet(path)]
    if not files or any(map(has_instrument_suffix, files)):
        return True
    if all(is_unread(path) or not formats_for(path) for path in files):
        return any(map(is_unread, files))
    # A sample sheet or folders of labels speak for records; a folder may also hold a table a batch.
    has_sheet = options.samples or len(files) < len(everything)
    return any(
        _verdict(path, options) is not False
        if has_sheet or path.parent != folder
        else holds_records(path, options)
        for path in files
    )


def _verdict(path: Path, options: RecordOptions) -> bool | None:
    """None for a file that cannot be read."""
    try:
        return _is_record(path, options)
    except InputError:
        return True if has_instrument_suffix(path) else None


def _is_map(record: Record) -> bool:
    """A table's columns may be numbers too, but its rows are samples or days."""
    rows, columns = record.axes
    is_designed = len(np.unique(columns.values)) <= len(columns.values) / 2  # doses, replicates
    # A plate reader ends its curves with a result for each well, under the plate's column numbers.
    is_plate = len(rows.values) <= 16 and np.array_equal(
        columns.values, np.arange(min(len(columns.values), 24)) + 1
    )
    is_table = names_samples(f"{rows.name} {rows.unit}") or is_designed or is_plate
    return not is_table and is_ordered(rows.values)


def _are_growth_curves(columns: Columns) -> bool:
    """Wells or vessels whose values, unlike a trace's, do not come back to where they began."""
    named = [
        one for name, one in columns.traces.items() if WELL.fullmatch(name) or names_a_batch(name)
    ]
    if len(named) < max(2, len(columns.traces) / 2) or len(axis := named[0].axes[0].values) < 3:
        return False
    if set(tokens_of(columns.title)) & _TRACE_AXES or "run" in words_of(next(iter(columns.traces))):
        return False
    if columns.sheet is not None and not 0 <= axis[0] <= axis[1] - axis[0]:
        return False  # wavelengths
    values = [one.values[np.isfinite(one.values)] for one in named]
    changes = [abs(x[-1] - x[0]) / (np.ptp(x) or 1) for x in values if len(x)]
    return bool(changes) and bool(np.quantile(changes, 0.6) > 0.5)


def _is_long(columns: Columns) -> bool:
    return len(next(iter(columns.traces.values())).values) >= _LONG


def _are_traces(columns: Columns) -> bool:
    """Plain columns beside a time may also be a fermenter's log, which has no peaks."""
    traces, title, has_text, _ = columns
    words = set(tokens_of(title))
    is_named = bool(words & _TRACE_AXES) or all(_SIGNALS & set(tokens_of(x)) for x in traces)
    is_long = _is_long(columns)
    if is_slow_clock(title) or (has_text and not (is_named and is_long)):
        return False
    if is_named:
        return True
    if not is_long or len(traces) == 1:
        return is_long
    is_time = names_time(title)
    peaked = np.median([_skewness(trace.values) for trace in traces.values()]) > 1
    return names_a_spectrum(title) or bool(is_time and (peaked or are_runs(list(traces))))


def _skewness(values: Vector) -> float:
    centred = values - np.nanmean(values)
    return np.nanmean(centred**3) / (np.nanstd(values) ** 3 or 1)
