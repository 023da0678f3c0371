"""`inoculum impute`: fill the gaps in a table, and say how far to trust what was filled."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.options import TableOptions
from inoculum.core.parallel import workers
from inoculum.core.table import Table
from inoculum.evaluate.imputation import Accuracy, judge_imputation
from inoculum.imputation.methods import DEFAULT, MOST_IMPUTATIONS
from inoculum.imputation.tables import FilledTable, impute_table
from inoculum.io.destination import Destination
from inoculum.io.tables.filling import filled_file, list_marks, with_typed_digits
from inoculum.io.tables.marks import marks_path
from inoculum.io.text import write_frame
from inoculum.report.imputation import imputation_page, imputation_summary
from inoculum.report.page import Page
from inoculum.workflows.table_loading import load_table

__all__ = ["Imputation", "impute", "impute_table"]

SUFFIXES = (".csv", ".tsv", ".xlsx")


@dataclass(frozen=True)
class Imputation:
    """`frame` and each of `imputations` hold every row and column, as the output files do.

    `marks` lists the filled cells with their 90% intervals, and `table` has the columns that were
    used, with times and limits such as `<0.1` as numbers.
    """

    frame: pd.DataFrame
    marks: pd.DataFrame
    imputations: Sequence[pd.DataFrame]
    accuracy: Accuracy
    filled: FilledTable

    @property
    def table(self) -> Table:
        return self.filled.table

    def page(self) -> Page:
        return imputation_page(self.filled, self.accuracy)

    def __str__(self) -> str:
        return "\n".join([*imputation_summary(self.filled, self.accuracy), *self.table.notes])

    def _repr_html_(self) -> str:
        return self.page().embedded()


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
    source = None if isinstance(data, pd.DataFrame) else Path(data)
    earlier = _earlier_marks(source)
    if out is not None:
        paths = _table_paths(Path(out), imputations or 0)
        report = paths[0].with_suffix(".report.html").name
        destination = Destination(
            paths[0].parent,
            [report, *(path.name for path in (*paths, *map(marks_path, paths)))],
            overwrite=settings.overwrite,
            inputs=[source, earlier, settings.metadata, settings.taxonomy],
        )

    with workers(settings):
        table = load_table(data, settings)
        filled = impute_table(table, method, every, settings.seed, imputations)
    files = [filled_file(frame, table) for frame in (filled.table.frame, *filled.draws)]
    marks = [list_marks(file, filled.table, filled.low, filled.high, earlier) for file in files]
    frame, *draws = (_as_frame(file, data) for file in files)
    result = Imputation(frame, marks[0], draws, judge_imputation(filled), filled)
    if out is not None:
        with destination.staged() as scratch:
            for path, file, listing in zip(paths, files, marks, strict=True):
                workbook = path.suffix.lower() == ".xlsx"
                write_frame(
                    file if workbook else with_typed_digits(file, table), scratch / path.name
                )
                write_frame(listing, scratch / marks_path(path).name)
            result.page().write(scratch / report)
    return result


def _earlier_marks(source: Path | None) -> Path | None:
    if source is None or not source.is_file() or not marks_path(source).is_file():
        return None
    return marks_path(source)


def _as_frame(file: pd.DataFrame, data: str | Path | pd.DataFrame) -> pd.DataFrame:
    frame = file.mask(file == "").infer_objects()
    if isinstance(data, pd.DataFrame) and frame.index.equals(pd.RangeIndex(len(data))):
        return frame.set_axis(data.index)
    return frame


def _table_paths(out: Path, imputations: int) -> list[Path]:
    if out.suffix.lower() not in SUFFIXES:
        raise InputError(f"--out {out} is no table. End its name in {', '.join(SUFFIXES)}.")
    numbers = range(1, min(imputations, MOST_IMPUTATIONS) + 1)
    return [out, *(out.with_suffix(f".{number}{out.suffix}") for number in numbers)]
