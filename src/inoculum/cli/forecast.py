from pathlib import Path
from typing import Annotated

import inoculum
from inoculum.cli.display import FLAGS, show
from inoculum.core.options import TableOptions


def command(
    table: Path,
    /,
    *,
    running: Path,
    until: str | None = None,
    out: Path,
    coverage: float = 0.9,
    options: Annotated[TableOptions, FLAGS] = TableOptions(),
) -> None:
    """Say where a running batch is heading, and when. This is no food-safety release test.

    Args:
        table: Past batches, with a sample in each row.
        running: The samples of one batch so far, under the same column names.
        until: What to wait for, such as "pH < 4.6" or "Pediococcus > 90 and pH < 4".
        out: Folder for report.html, results.json and forecast.csv.
        coverage: Share of later values and times that the bands and intervals should hold.
    """
    result = inoculum.forecast(
        table, out, running=running, until=until, coverage=coverage, **vars(options)
    )
    show(result, f"Report: {out / 'report.html'}")
