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
from inoculum.io.tables.filling import filled_file, list_marks, with_typed_digits, with_units_row
from inoculum.io.tables.marks import attach_marks, marks_path
from inoculum.io.text import check_table_name, write_frame
from inoculum.report.imputation import imputation_page, imputation_summary
from inoculum.report.page import Page
from inoculum.workflows.table_loading import load_table


@dataclass(frozen=True)
class Imputation:
    """`frame` and each of `imputations` hold every row and column, as the output files do.
    They carry their marks, so the other functions know which cells were filled.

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
    earlier = marks_path(source) if source and source.is_file() else None
    if out is not None:
        paths = _table_paths(Path(out), imputations or 0, source)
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
    marks = [list_marks(file, filled.table, filled.low, filled.high) for file in files]
    frame, *draws = (_as_frame(*pair, data) for pair in zip(files, marks, strict=True))
    result = Imputation(frame, marks[0], draws, judge_imputation(filled), filled)
    if out is not None:
        with destination.staged() as scratch:
            for path, file, listing in zip(paths, files, marks, strict=True):
                workbook = path.suffix.lower() == ".xlsx"
                cells = file if workbook else with_typed_digits(file, table)
                write_frame(with_units_row(cells, table), scratch / path.name)
                write_frame(listing, scratch / marks_path(path).name)
            result.page().write(scratch / report)
    return result


def _as_frame(
    file: pd.DataFrame, marks: pd.DataFrame, data: str | Path | pd.DataFrame
) -> pd.DataFrame:
    frame = file.mask(file == "").infer_objects()
    if isinstance(data, pd.DataFrame) and frame.index.equals(pd.RangeIndex(len(data))):
        frame = frame.set_axis(data.index)
    attach_marks(frame, marks)
    return frame


def _table_paths(out: Path, imputations: int, source: Path | None) -> list[Path]:
    check_table_name(out)
    is_other_file = source and source.is_file() and source.name != out.name
    if source and is_other_file and marks_path(source).resolve() == marks_path(out).resolve():
        raise InputError(
            f"{marks_path(out).name} would seem to list filled cells of {source.name} too.\n"
            f"Give --out another name, such as {out.stem}_full{out.suffix}."
        )
    numbers = range(1, min(imputations, MOST_IMPUTATIONS) + 1)
    return [out, *(out.with_suffix(f".{number}{out.suffix}") for number in numbers)]
