"""`inoculum impute`: fill the gaps in a table, and say how far to trust what was filled."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.masks import Gap
from inoculum.core.options import TableOptions
from inoculum.core.parallel import workers
from inoculum.core.table import Table
from inoculum.evaluate.imputation import Accuracy, judge_imputation
from inoculum.features.shares import DEPTH
from inoculum.imputation.methods import DEFAULT, planner_for
from inoculum.imputation.tables import FilledTable, impute_table
from inoculum.io.destination import Destination
from inoculum.io.selection import listed
from inoculum.io.tables.filling import filled_file, list_marks
from inoculum.io.tables.marks import marks_path
from inoculum.io.text import write_frame
from inoculum.report.imputation import imputation_page
from inoculum.report.page import Page
from inoculum.workflows.table_loading import load_table

__all__ = ["Imputation", "impute", "impute_table"]

SUFFIXES = (".csv", ".tsv", ".xlsx")


@dataclass(frozen=True)
class Imputation:
    """`frame` is the filled table, and `marks` lists its filled cells with their 90% intervals."""

    frame: pd.DataFrame
    marks: pd.DataFrame
    imputations: Sequence[pd.DataFrame]
    accuracy: Accuracy
    method: str
    filled: FilledTable

    @property
    def table(self) -> Table:
        return self.filled.table

    def page(self) -> Page:
        return imputation_page(self.filled, self.accuracy, self._lead(), list(self.table.notes))

    def __str__(self) -> str:
        return "\n".join([*self._lead(), *self.table.notes])

    def _repr_html_(self) -> str:
        return self.page().embedded()

    def _lead(self) -> list[str]:
        fresh, time, accuracy = self.filled.fresh, self.table.roles.time, self.accuracy
        added = int(fresh[time].sum()) if time else 0
        cells = int(fresh.to_numpy().sum()) - added
        if not cells:
            return ["There are no gaps to fill."]
        rows = f", {added:,} of them new" if added else ""
        lines = [
            f"Filled {cells:,} cells in {fresh.any(axis=1).sum():,} rows{rows} (method: {self.method})."
        ]
        if np.isfinite(accuracy.error):
            lines.append(
                f"On measured cells that were hidden, the error was {accuracy.error:.2f} column "
                f"deviations; filling in each column's mean gave {accuracy.mean_error:.2f}."
            )
        poor = accuracy.numbers.query("error >= mean_error").index.drop(DEPTH, errors="ignore")
        if accuracy.kinds["hidden"].get(Gap.TIME, 0) > accuracy.kinds["hidden"].sum() / 2:
            lines.append(
                "That test hid whole sampling times, which leaves wider gaps than the real ones. "
                "Filled times add no knowledge of what happened between two samples."
            )
        elif len(poor):
            lines.append(f"No better than the column's mean: {listed(poor)}.")
        blind = accuracy.numbers.query("blind > 0").index
        if len(blind):
            lines.append(
                f"Hardly measured, or never near the times of some gaps: {listed(blind)}. Nothing "
                "could check those values, so their intervals are very wide."
            )
        return lines


def impute(
    data: str | Path | pd.DataFrame,
    out: str | Path | None = None,
    *,
    method: str | None = None,
    every: str | float | None = None,
    imputations: int | None = None,
    **options: Any,
) -> Imputation:
    """Fill the gaps in a table, and with `every` make its times finer.

    Beside `out` go NAME.filled.csv, NAME.report.html and, given a number of `imputations`,
    NAME.1.csv and so on. The default `method` is the blend, or MICE for several imputations.
    """
    settings = TableOptions(**options)
    method = method or ("mice" if imputations is not None else DEFAULT)
    planner_for(method, imputations)
    source = None if isinstance(data, pd.DataFrame) else Path(data)
    earlier = marks_path(source) if source and source.is_file() else None
    earlier = earlier if earlier and earlier.is_file() else None
    paths = [] if out is None else _table_paths(Path(out), imputations or 0)
    if paths:
        names = [path.name for path in (*paths, *map(marks_path, paths), _report_path(paths[0]))]
        inputs = [source, earlier, settings.metadata, settings.taxonomy]
        destination = Destination(
            paths[0].parent, names, overwrite=settings.overwrite, inputs=inputs
        )

    with workers(settings):
        table = load_table(data, settings)
        filled = impute_table(table, method, every, settings.seed, imputations)
    frames = [filled.table.frame, *filled.draws]
    files = [filled_file(frame, table) for frame in frames]
    marks = [list_marks(file, filled.table, filled.low, filled.high, earlier) for file in files]
    result = Imputation(frames[0], marks[0], filled.draws, judge_imputation(filled), method, filled)
    if paths:
        with destination.staged() as scratch:
            for path, file, listing in zip(paths, files, marks, strict=True):
                write_frame(file, scratch / path.name)
                write_frame(listing, scratch / marks_path(path).name)
            result.page().write(scratch / _report_path(paths[0]).name)
    return result


def _report_path(out: Path) -> Path:
    return out.with_suffix(".report.html")


def _table_paths(out: Path, imputations: int) -> list[Path]:
    if out.suffix.lower() not in SUFFIXES:
        raise InputError(f"--out {out} is no table. End its name in {', '.join(SUFFIXES)}.")
    return [out, *(out.with_suffix(f".{at + 1}{out.suffix}") for at in range(imputations))]
