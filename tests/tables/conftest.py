import textwrap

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
