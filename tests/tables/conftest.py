import csv
import re
import textwrap

import openpyxl
import pytest

from inoculum.core.options import TableOptions
from inoculum.io.tables.loading import load_table


@pytest.fixture
def write(tmp_path):
    def write(text, name="table.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
        return path

    return write


@pytest.fixture
def load(write):
    """Load a table given as its text, a path or a DataFrame."""

    def load(data, courses=True, **options):
        data = write(data) if isinstance(data, str) else data
        return load_table(data, TableOptions(**options), courses=courses)

    return load


@pytest.fixture
def workbook(tmp_path):
    """Save worksheets, each given as the text of a CSV file. `edit` may change the book first."""

    def workbook(sheets, edit=None, name="book.xlsx"):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, text in sheets.items():
            sheet = book.create_sheet(title)
            for row in csv.reader(textwrap.dedent(text).strip("\n").split("\n")):
                sheet.append([float(x) if re.fullmatch(r"-?[\d.]+", x) else x or None for x in row])
        if edit:
            edit(book)
        book.save(tmp_path / name)
        return tmp_path / name

    return workbook
