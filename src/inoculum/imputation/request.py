"""What can be asked of `impute`."""

from dataclasses import KW_ONLY, dataclass, field

from inoculum.core.options import OUTPUT, File, TableData, TableOptions


@dataclass(frozen=True)
class ImputeRequest(TableOptions):
    """Fill the gaps in a table.

    Args:
        data: A table with a sample in each row, or a file or folder of taxon counts.
        out: The filled table. NAME.filled.csv lists the filled cells with their 90% intervals,
            and NAME.report.html draws them.
        method: blend by default; or mice, rfi, gri or emb, each also with -bag or -stack after it.
        every: Add rows at this step of time, such as 6h or 0.5d.
        imputations: Also write this many multiple imputations as NAME.1.csv and so on, by mice
            unless the method is emb.
        keep_outliers: Also learn from the values that look like typos.
    """

    data: TableData
    out: File | None = field(default=None, metadata=OUTPUT)
    _: KW_ONLY
    method: str | None = None
    every: str | float | None = None
    imputations: int | None = None
    keep_outliers: bool = False
