"""`inoculum impute`: fill the gaps in a table, and say how far to trust what was filled."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd

from inoculum.core.commands import command, origin_of
from inoculum.core.errors import InputError
from inoculum.core.notes import texts
from inoculum.data.table import Table
from inoculum.imputation.accuracy import Accuracy, judge_imputation
from inoculum.imputation.methods import DEFAULT, MOST_IMPUTATIONS
from inoculum.imputation.report import imputation_page, imputation_summary
from inoculum.imputation.request import ImputeRequest
from inoculum.imputation.tables import FilledTable, impute_table
from inoculum.io.selection import given_roles
from inoculum.io.tables.loading import load_table
from inoculum.io.tables.marks import attach_marks, marks_path
from inoculum.io.tables.writing import (
    filled_file,
    list_marks,
    write_filled,
)
from inoculum.io.text import check_table_name
from inoculum.page.page import Page
from inoculum.page.result import Content, Outputs, Result


@dataclass(frozen=True)
class Imputation(Result):
    """What `impute` returns.

    Args:
        frame: Every row and column, as in the output file. It carries its marks, so the other
            functions know which cells were filled.
        marks: A line for each filled cell, with its 90% interval.
        imputations: The multiple imputations, each like `frame`.
        accuracy: The errors on measured cells that were hidden.
        filled: The columns that were used, with their intervals and what was blended.
    """

    frame: pd.DataFrame
    marks: pd.DataFrame
    imputations: Sequence[pd.DataFrame]
    accuracy: Accuracy
    filled: FilledTable

    @property
    def table(self) -> Table:
        """The columns that were used, with times and limits such as `<0.1` as numbers."""
        return self.filled.table

    def page(self) -> Page:
        return imputation_page(self.filled, self.accuracy)

    def __str__(self) -> str:
        return "\n".join(
            [*imputation_summary(self.filled, self.accuracy), *texts(self.table.notes)]
        )


@command(ImputeRequest)
def impute(request: ImputeRequest) -> Imputation:
    data, count = request.data, request.imputations
    source = data if isinstance(data, Path) and data.is_file() else None
    paths = _table_paths(Path(request.out), count or 0, source) if request.out else []
    names = [each.name for path in paths for each in (path, marks_path(path))]
    outputs = Outputs.of_table(
        request, request.out, more=names[1:], inputs=[source and marks_path(source)]
    )
    table = load_table(data, request)
    method = request.method or (DEFAULT if count is None else "mice")
    given = given_roles(table.spelling.cells, origin_of(data), request) if table.spelling else {}
    filled = impute_table(
        table,
        method,
        request.every,
        request.seed,
        count,
        keep_outliers=request.keep_outliers,
        given=given,
    )
    files = [filled_file(frame, table) for frame in (filled.table.frame, *filled.draws)]
    marks = [list_marks(file, filled.table, filled.low, filled.high) for file in files]
    frame, *draws = (_as_frame(*pair, data) for pair in zip(files, marks, strict=True))
    contents: list[Content] = []
    for file, listing in zip(files, marks, strict=True):
        contents += [partial(write_filled, file, listing, table), listing]
    result = Imputation(frame, marks[0], draws, judge_imputation(filled), filled)
    return outputs.write(result, *contents)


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
    is_other_file = source and source.name != out.name
    if source and is_other_file and marks_path(source).resolve() == marks_path(out).resolve():
        raise InputError(
            f"{marks_path(out).name} would seem to list filled cells of {source.name} too.\n"
            f"Give `--out` another name, such as {out.stem}_full{out.suffix}."
        )
    numbers = range(1, min(imputations, MOST_IMPUTATIONS) + 1)
    return [out, *(out.with_suffix(f".{number}{out.suffix}") for number in numbers)]
