"""A Reading: every choice that turns the cells of a file into a table, as plain data.

Rows and columns have the addresses that a spreadsheet shows: `6` is a row and `B` a column.
A field that is None is still open, and is proposed from the cells.
"""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import MISSING, dataclass, field, fields, is_dataclass, replace
from types import NoneType
from typing import Any, Literal, Self, TypeAlias, get_args, get_origin

from inoculum.core.notes import Decision, listed
from inoculum.core.options import LayoutName, forms_of
from inoculum.data.vocabulary import is_limit_word

Use: TypeAlias = Literal["samples", "measures", "metadata", "taxonomy", "none"]
FIRST = "first"  # as a start: each batch's first row
_GAP = "gap"  # stands for NaN, which JSON lacks


@dataclass(frozen=True)
class Block:
    """One table among the cells of a file.

    Args:
        file: The file's name.
        area: Its corners, such as `B6:O30`.
        sheet: The worksheet.
        use: `samples` are rows of the table; `measures` and `metadata` add columns to them.
        reason: Why it is not used.
        layout: As for `--layout`.
        title: What tells it from other blocks of its kind.
        header: The rows that name its columns, or the columns that name its rows.
        units: The row of units.
        headings: Rows that name the rows below them.
        left_out: Rows and columns that hold no data, each with the reason.
        shared: What all curves share, the time first.
        measure: The name of what the curves or the wells hold.
        measures_in: The line of the header, or the second that is shared, that names measures.
        join: For each column of the samples, the column of this block that must agree with it.
    """

    file: str
    area: str
    sheet: str = ""
    use: Use = "none"
    reason: str = ""
    layout: LayoutName = "rows"
    title: str = ""
    header: tuple[str, ...] = ()
    units: str = ""
    headings: tuple[str, ...] = ()
    left_out: Mapping[str, str] = field(default_factory=dict)
    shared: tuple[str, ...] = ()
    measure: str = ""
    measures_in: str = ""
    join: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Column:
    """What the cells of a column mean. A value that is NaN makes a gap.

    Args:
        role: As for `--role`.
        unit: Cells in another unit are converted to this one.
        words: The value of each word among the numbers. It overrules the next three.
        below: The value of words such as `<LOD`.
        above: The value of words such as `TNTC`.
        reaches_zero: If so, `<x` is x/2 and `n.d.` is `below`. If not, they are x and a gap.
        labels: In a column of text, the marks such as `NA` that are values and not gaps.
    """

    role: str | None = None
    unit: str | None = None
    words: Mapping[str, float] = field(default_factory=dict)
    below: float | None = None
    above: float | None = None
    reaches_zero: bool | None = None
    labels: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Time:
    """Where the sampling time is, and how it counts.

    Args:
        column: Its column; empty if the table has no time.
        unit: s, min, h, d, week or month; empty if none is stated.
        clock: How to read `15:30`. A `time of day` runs on past midnight.
        beside: The column of dates beside times of day, or of times of day beside days.
        start: Where dates count from, as for `--start`; each batch's first sample if empty.
    """

    column: str = ""
    unit: str = ""
    clock: Literal["h:min", "min:s", "time of day"] = "h:min"
    beside: str = ""
    start: tuple[str, ...] = ()


@dataclass(frozen=True)
class Reading:
    """How a table was read, or is to be read.

    Args:
        file: The file or folder that the `options` and `blocks` are for.
        batch: The columns that together name the batch.
        replicates: Whether rows with the same batch and time are replicate readings.
        carried: Columns whose names stand only in the first of their rows.
        separator: What stood between the cells.
        decimal: The decimal mark that the file showed, for new files that show none.
        dates: Likewise the order of day and month.
        options: The options that chose files, rows, columns and taxa.
        records: For a study of records, the options that read and reduce it, and no other field.
        time: The sampling time.
        columns: What each column means.
        blocks: The tables among the cells.
        decisions: These choices in sentences. They are not saved.
    """

    file: str = ""
    batch: tuple[str, ...] | None = None
    replicates: bool | None = None
    carried: tuple[str, ...] | None = None
    separator: str = ","
    decimal: Literal["point", "comma"] | None = None
    dates: Literal["day-first", "month-first"] | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    records: Mapping[str, Any] | None = None
    time: Time | None = None
    columns: Mapping[str, Column] = field(default_factory=dict)
    blocks: tuple[Block, ...] = ()
    decisions: tuple[Decision, ...] = field(default=(), compare=False)

    def meaning(self, names: Collection[str]) -> "Reading":
        """What gives the values of these columns their meaning in any file, and no sample."""

        def general(column: Column) -> Column:
            words = column.words.items()
            kept = {word: x for word, x in words if is_limit_word(word) or not math.isnan(x)}
            return replace(column, role=None, words=kept)

        wanted = set(names)
        return Reading(
            separator=self.separator,
            decimal=self.decimal,
            dates=self.dates,
            time=self.time
            and replace(self.time, start=tuple(x for x in self.time.start if _names_a_column(x))),
            columns={name: general(one) for name, one in self.columns.items() if name in wanted},
        )

    def as_plain(self) -> dict[str, Any]:
        """Mappings, lists, numbers and text, less the fields that have their defaults."""
        return _plain(replace(self, decisions=()))

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any]) -> Self:
        """The reverse of `as_plain`. A ValueError names the entry that does not fit."""
        return _built(cls, plain, "")


def _names_a_column(start: str) -> bool:
    """The other kinds of start are about the batches of one file."""
    return start != FIRST and not re.search(r"=|\d\W?\w+\W\d\d|\d{8}", start)


def _plain(value: Any) -> Any:
    if is_dataclass(value):
        pairs = ((one, getattr(value, one.name)) for one in fields(value))
        return {one.name: _plain(held) for one, held in pairs if held not in (one.default, {})}
    if isinstance(value, Mapping):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float):
        return _GAP if math.isnan(value) else float(value)
    return value


def _built(hint: Any, value: Any, place: str) -> Any:
    (kind,) = (form for form in forms_of(hint) if form is not NoneType)
    origin, args = get_origin(kind), get_args(kind)
    if is_dataclass(kind) and isinstance(value, Mapping):
        known = {one.name: one for one in fields(kind) if one.name != "decisions"}
        if unknown := [name for name in value if name not in known]:
            raise ValueError(f"'{place}{unknown[0]}' is none of: {listed(known, 20)}")
        for name, one in known.items():
            if name not in value and one.default is one.default_factory is MISSING:
                raise ValueError(f"'{place}{name}' is missing")
        built = {name: _built(known[name].type, x, f"{place}{name}.") for name, x in value.items()}
        return kind(**built)  # type: ignore[operator]
    if origin is Mapping and isinstance(value, Mapping):
        return {name: _built(args[1], item, f"{place}{name}.") for name, item in value.items()}
    if origin is tuple:
        items = value if isinstance(value, list | tuple) else [value]
        return tuple(_built(args[0], item, place) for item in items)
    if kind is float and (value == _GAP or type(value) in (int, float)):
        return math.nan if value == _GAP else float(value)
    if kind is str and type(value) is int:
        return str(value)
    if kind is Any or type(value) is kind or (origin is Literal and value in args):
        return value
    choices = f", but only {listed(args)}" if origin is Literal else ""
    raise ValueError(f"'{place[:-1]}' cannot be {value!r:.60}{choices}")
