"""What can be asked of `peaks`."""

from dataclasses import KW_ONLY, dataclass, field

from inoculum.core.options import OUTPUT, File, RecordOptions, Records


@dataclass(frozen=True)
class PeaksRequest(RecordOptions):
    """Find a study's peaks and measure them in every run; with standards, give concentrations.

    Args:
        data: A folder of runs, one run, a table of traces or prepared records.
        out: Folder for the tables and the report.
        compounds: Table with a `compound` and its rough `retention_time` in each row.
        ladder: A run of alkanes or ketones, or a table of their times; gives retention indices.
        rungs: The ladder's carbon numbers, as C7-C30 or C8,C10,C12; or their indices.
        like: Folder of an earlier result, whose peaks, alignment and calibration are applied.
    """

    data: Records
    out: File | None = field(default=None, metadata=OUTPUT)
    _: KW_ONLY
    compounds: File | None = None
    ladder: File | None = None
    rungs: str | None = None
    like: File | None = None
