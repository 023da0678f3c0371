from pathlib import Path
from typing import Annotated

import inoculum
from inoculum.cli.display import FLAGS, show
from inoculum.core.options import TableOptions


def command(
    table: Path,
    /,
    *,
    out: Path,
    method: str | None = None,
    every: str | None = None,
    imputations: int | None = None,
    options: Annotated[TableOptions, FLAGS] = TableOptions(),
) -> None:
    """Fill the gaps in a table.

    Args:
        table: A table with a sample in each row, or a file or folder of taxon counts.
        out: The filled table. NAME.filled.csv lists the filled cells with their 90% intervals,
            and NAME.report.html draws them.
        method: blend by default; or mice, rfi, gri or emb, each also with -bag or -stack after it.
        every: Add rows at this step of time, such as 6h or 0.5d.
        imputations: Also write this many multiple imputations as NAME.1.csv and so on, by mice
            unless --method is emb.
    """
    result = inoculum.impute(
        table, out, method=method, every=every, imputations=imputations, **vars(options)
    )
    more = f", {imputations} imputations" if imputations else ""
    report = out.with_suffix(".report.html")
    show(result, f"Wrote {out}, its list of filled cells{more} and {report}")
