"""The formats of records by suffix, and one `read_record` for all of them."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from inoculum.core.errors import InputError
from inoculum.core.options import RecordOptions
from inoculum.data.records import Record
from inoculum.io.content import read_text, suffix_of
from inoculum.io.records.agilent import read_agilent
from inoculum.io.records.andi import read_andi
from inoculum.io.records.block import block_of_lines, block_of_rows
from inoculum.io.records.chromeleon import chromeleon_record, is_chromeleon
from inoculum.io.records.columns import column_traces
from inoculum.io.records.empower import empower_record, is_empower
from inoculum.io.records.gcims_tools import HDF5, read_hdf5
from inoculum.io.records.isas import is_isas, isas_record
from inoculum.io.records.matrix import matrix_record
from inoculum.io.records.mea import read_mea
from inoculum.io.records.mzml import read_mzml
from inoculum.io.records.netcdf import write_records
from inoculum.io.records.sample_rows import write_sample_rows
from inoculum.io.records.shimadzu import is_shimadzu, read_shimadzu
from inoculum.io.records.trace import pick_channel
from inoculum.io.workbook import WORKBOOKS, read_worksheet

READERS: dict[str, Callable[[Path, RecordOptions], Record]] = {
    ".mea": read_mea,
    ".mzml": read_mzml,
    **dict.fromkeys(HDF5, read_hdf5),
    **dict.fromkeys([".cdf", ".nc"], read_andi),
    **dict.fromkeys([".d", ".ch", ".ms", ".uv"], read_agilent),
}
# These are told apart by their content, and may hold something other than records.
SHEETS = (".csv", ".tsv", ".txt", ".arw", ".asc", ".dat", ".xy", *WORKBOOKS)
# Each of these holds a whole set of reduced records in one file.
SET_WRITERS = {".nc": write_records, ".csv": write_sample_rows}


def read_record(path: Path, options: RecordOptions) -> Record:
    """One record as its file holds it. Of several columns of traces, --channel picks one."""
    reader = READERS.get(suffix_of(path))
    if reader:
        return _whole(reader(path, options), path)
    held = read_sheet(path, options)
    if isinstance(held, Record):
        return _whole(held, path)
    if len(held) == 1:
        return next(iter(held.values()))
    channel = pick_channel(held, options.channel, path)
    return replace(held[channel], channel=channel, channels=tuple(held))


def read_sheet(path: Path, options: RecordOptions) -> Record | dict[str, Record]:
    """The record in a text file or workbook; or, for plain columns, a trace for each."""
    if suffix_of(path) in WORKBOOKS:
        block = block_of_rows(read_worksheet(path, options)[0], path, options)
    else:
        text = read_text(path, options)
        if is_shimadzu(text):
            return read_shimadzu(text, path, options)
        block = block_of_lines(text.split("\n"), path, options)
    if is_isas(block):
        return isas_record(block, path, options)
    if is_chromeleon(block):
        return chromeleon_record(block, path, options)
    if is_empower(block, path):
        return empower_record(block, path, options)
    return matrix_record(block, path, options) or column_traces(block, path)


def _whole(record: Record, path: Path) -> Record:
    if not record.values.size:
        raise InputError(f"{path} holds no points.\nExport it again, or leave it out.")
    return record
