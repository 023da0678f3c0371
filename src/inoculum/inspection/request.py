"""What can be asked of `inspect` and `prepare`."""

from dataclasses import KW_ONLY, dataclass, field

from inoculum.core.options import OUTPUT, Data, DataOptions, File


@dataclass(frozen=True)
class InspectRequest(DataOptions):
    """Show what was read and inferred.

    Args:
        data: A record, a folder of records, prepared records or a table.
        plot: PNG file to draw the data in.
        write_samples: Draft a sample sheet in this .csv or .xlsx file.
        write_reading: Save how the data was read in this .toml file, to edit it for `--reading`.
    """

    data: Data
    _: KW_ONLY
    plot: File | None = field(default=None, metadata=OUTPUT)
    write_samples: File | None = field(default=None, metadata=OUTPUT)
    write_reading: File | None = field(default=None, metadata=OUTPUT)


@dataclass(frozen=True)
class PrepareRequest(DataOptions):
    """Read and reduce records once, for every other command; or write a table as understood.

    Args:
        data: A folder of records, one record, or a table.
        out: FILE.nc for inoculum, or FILE.csv with a sample in each row for other software.
            A table is written as .csv, .tsv or .xlsx.
    """

    data: Data
    out: File | None = field(default=None, metadata=OUTPUT)
