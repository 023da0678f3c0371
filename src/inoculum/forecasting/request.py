"""What can be asked of `forecast`."""

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Annotated

from inoculum.core.options import OUTPUT, Between, File, TableData, TableOptions


@dataclass(frozen=True)
class ForecastRequest(TableOptions):
    """Say where running batches are heading, and when.

    With `--target`, say how each will turn out, such as its final yield or tasting score.
    The forecast is tested on the past batches. It is no food-safety release test.

    Args:
        table: Past batches, running ones or both, with a sample in each row.
        out: Folder for report.html, results.json, batches.csv and forecast.csv.
        running: A file with the samples so far, or the running batches of `table`: their names,
            COLUMN=VALUE or `all`. By default, those of `table` that are unfinished.
        until: What to wait for, such as "pH < 4.6" or "gravity stable for 2 days".
        coverage: Share of later values and times that the bands and intervals should hold.
        keep_outliers: Also learn from the values that look like typos.
    """

    table: TableData
    out: File | None = field(default=None, metadata=OUTPUT)
    _: KW_ONLY
    running: TableData | Sequence[str] | None = None
    until: str | None = None
    coverage: Annotated[float, Between(0.5, 0.99)] = 0.9
    keep_outliers: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        # What is no file names batches. Path.exists would raise for a long list of them.
        if isinstance(self.running, Path) and not os.path.exists(self.running):  # noqa: PTH110
            object.__setattr__(self, "running", (self.running.as_posix(),))
