"""What the reader of a format is given, and what it gives back."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, Note, listed
from inoculum.core.options import TableOptions
from inoculum.data.vocabulary import GAP, name_key
from inoculum.io.content import opened, read_text, suffix_of
from inoculum.io.numbers import is_number, parse_numbers
from inoculum.io.taxa.lineages import Lineage
from inoculum.io.text import read_rows
from inoculum.io.workbook import WORKBOOKS

COMMENTS = Decision("Lines of comment are passed over.")

_HEAD_BYTES, _HEAD_ROWS = 2**15, 40
_NOT_KEPT = b'\0"' + bytes(range(128, 256))
_WHOLE = re.compile(r"[0-9]{1,15}(?:\.0)?")
_FILE_TAIL = re.compile(
    r"(?:[._-](?:kraken(?:2|uniq)?|k2|[kb]?report2?|k2report|bracken(?:_species)?|metaphlan\d?|mpa"
    r"|profiled?|metagenome|txt|tsv|csv|xlsx|out|biom|gz))+$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Profile:
    """`amounts` has a feature in each row and a sample in each column, and counts each read once.

    `rank` is the one to merge at unless the user asks for another; None keeps the features.
    `samples` holds the text that the file itself gives about each. Samples that are not
    `named` by their column are told apart by that text alone, such as a day.
    """

    format: str
    amounts: pd.DataFrame
    lineages: list[Lineage] | None = None
    rank: str | None = None
    samples: pd.DataFrame = field(default_factory=pd.DataFrame)
    notes: tuple[Note, ...] = ()
    named: bool = True


@dataclass(frozen=True)
class TaxaFile:
    """A file that may list taxa, in the forms that readers ask for. Each is made on first use.

    `taxonomy` holds the lineage of each feature, if the user gave them.
    """

    path: Path
    options: TableOptions
    cells_of: Callable[[Path], pd.DataFrame]
    taxonomy: Mapping[str, Lineage] = field(default_factory=dict)

    @cached_property
    def cells(self) -> pd.DataFrame:
        return self.cells_of(self.path)

    @cached_property
    def headings(self) -> dict[str, str]:
        """The columns of `cells`, by their names without case, spaces and punctuation."""
        return {heading_key(name): name for name in reversed(self.cells.columns.tolist())}

    @cached_property
    def head(self) -> list[list[str]]:
        """The first rows, which are enough to know a format that has no header."""
        if suffix_of(self.path) in WORKBOOKS:
            return [self.cells.columns.tolist(), *self.cells.iloc[:_HEAD_ROWS].to_numpy().tolist()]
        return first_rows(self.path)

    @cached_property
    def rows(self) -> list[list[str]]:
        """Every row that is not empty. Text between tabs keeps its indentation."""
        if suffix_of(self.path) not in WORKBOOKS:
            text = read_text(self.path, self.options)
            if _separator(text) == "\t" and '\t"' not in text and '"\t' not in text:
                return [line.split("\t") for line in text.split("\n") if line.strip()]
        return [row for row in read_rows(self.path, self.options).rows if any(map(str.strip, row))]

    @property
    def sample(self) -> str:
        return sample_name(self.path.name)

    @property
    def is_declared(self) -> bool:
        """Whether the user's options say that the file lists taxa."""
        return bool(self.options.rank or self.taxonomy)

    def amounts(self, cells: pd.DataFrame) -> pd.DataFrame:
        """Numbers that are not negative, with NaN for gaps. The index names rows in messages."""
        texts = cells.to_numpy(object)
        # Reads repeat, zeros above all, so each spelling is parsed once.
        codes, distinct = pd.factorize(texts.ravel("F"))
        if all(map(_WHOLE.fullmatch, distinct)):
            reads = distinct.astype(float)[codes].reshape(texts.shape, order="F")
            return pd.DataFrame(reads, cells.index, cells.columns)
        # As between tabs, 1.234 among whole reads is in doubt.
        amounts = parse_numbers(cells, self.path, self.options, "\t")
        unread = np.argwhere(~(amounts.to_numpy() >= 0))
        for row, column in unread:
            if texts[row, column] and not GAP.fullmatch(texts[row, column].strip()):
                raise InputError(
                    f"{self.path}: '{texts[row, column]}', for {cells.index[row]} in column "
                    f"'{cells.columns[column]}', is not an amount.\nCorrect it, or empty the cell."
                )
        return amounts


def first_rows(path: Path) -> list[list[str]]:
    """The start of a text file, split without regard to quotation marks, and less all but ASCII."""
    with opened(path) as stream:
        text = stream.read(_HEAD_BYTES).translate(None, _NOT_KEPT).decode()
    separator = _separator(text)
    lines = [line for line in text.splitlines() if line.strip()][:_HEAD_ROWS]
    return [[cell.strip() for cell in line.split(separator)] for line in lines]


def _separator(text: str) -> str:
    """Lineages hold semicolons and comments hold anything, so the header counts most."""
    lines = [line for line in text[:_HEAD_BYTES].splitlines() if not line.startswith("#")]
    if 2 * sum("\t" in line for line in lines) > sum(map(bool, lines)):
        return "\t"
    return max(",;", key=next((line for line in lines if "," in line or ";" in line), "").count)


@lru_cache(maxsize=2**12)
def heading_key(name: str) -> str:
    return re.sub(r"[#.()\[\]-]", "", name_key(name))


def is_row_numbers(cells: pd.Series) -> bool:
    """Numbers that count up from the top, or have no heading, as R and pandas write them."""
    first = cells.iloc[:50].tolist()
    if re.fullmatch(r"column \d+|Unnamed: 0|X|\.\.\.1", str(cells.name)):
        return any(map(is_number, first))
    counts = ([str(start + at) for at in range(len(first))] for start in (0, 1))
    return len(first) > 3 and first in counts and not re.search(r"\d", str(cells.name))


def holds_numbers(cells: pd.Series) -> bool:
    filled = [cell for cell in cells.iloc[:50].tolist() if not GAP.fullmatch(cell)]
    return not filled or any(map(is_number, filled))


def sample_name(file_name: str) -> str:
    """`S1` for `S1.kraken2.report.txt`."""
    return _FILE_TAIL.sub("", file_name) or file_name


def passed_over(reason: str, names: Iterable[object]) -> tuple[Note, ...]:
    """A note that names these parts of a file, if there are any."""
    names = list(names)
    return (Decision(f"Passed over, as {reason}: {listed(names)}."),) if names else ()
