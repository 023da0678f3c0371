"""Options that several commands share: keywords in Python, flags on the command line.

A field's type says what it may be, and is checked. The first member of a union is the form that
the command line takes. Only the standard library is imported, so that `--help` stays quick.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from types import NoneType, UnionType
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    ForwardRef,
    Literal,
    TypeAlias,
    Union,
    get_args,
    get_origin,
)

from inoculum.core.errors import InputError
from inoculum.core.notes import flag

if TYPE_CHECKING:
    from pandas import DataFrame

    from inoculum.data.records import RecordSet

File: TypeAlias = Path | str
TableData: TypeAlias = Union[Path, str, "DataFrame"]
Data: TypeAlias = Union[Path, str, "DataFrame", "RecordSet"]
Records: TypeAlias = Union[Path, str, "RecordSet"]
TaskName: TypeAlias = Literal["classes", "numbers", "mixtures"]
TrainingTask: TypeAlias = Literal[TaskName, "normal"]
LayoutName: TypeAlias = Literal["rows", "columns", "curves-in-columns", "curves-in-rows", "plate"]
AutoencoderName: TypeAlias = Literal["linear", "refined", "transformer"]
# Both are kept as NAME=VALUE. In a mapping, a pair of numbers is a range only for the second.
Pairs: TypeAlias = Sequence[str] | Mapping[str, Any]
Ranges: TypeAlias = Annotated[Sequence[str] | Mapping[str, Any], "ranges"]

OUTPUT = {"output": True}  # the metadata of a field that names something to be written

_WORDS = {bool: "True or False", int: "a whole number", float: "a number", str: "text"}


@dataclass(frozen=True)
class Between:
    low: float
    high: float | None = None

    def check(self, name: str, value: float) -> None:
        if not (self.low <= value and (self.high is None or value <= self.high)):
            allowed = f"{self.low} or more"
            if self.high is not None:
                allowed = f"a number from {self.low} to {self.high}"
            raise InputError(f"{flag(name)} is {value:.12g}. Give {allowed}.")


@dataclass(frozen=True, kw_only=True)
class Options:
    def __post_init__(self) -> None:
        for option in fields(self):
            value = getattr(self, option.name)
            if value is not option.default:
                object.__setattr__(self, option.name, checked(option.name, value, option.type))


@dataclass(frozen=True, kw_only=True)
class RunOptions(Options):
    """
    Args:
        seed: Seed of every random choice.
        jobs: Cores to use; all of them by default. Results do not depend on it.
        scheduler: Address of a dask.distributed scheduler to run the work on.
        overwrite: Replace outputs that exist.
    """

    seed: Annotated[int, Between(0, 2**31 - 1)] = 0
    jobs: Annotated[int | None, Between(1)] = None
    scheduler: str | None = None
    overwrite: bool = False


@dataclass(frozen=True, kw_only=True)
class TextOptions(Options):
    """
    Args:
        encoding: Encoding of text files that are not UTF-8, UTF-16 or Windows-1252.
        decimal: Decimal mark, for files in which 1,234 could be read both ways.
        dates: Order of dates, for files in which 03/04 could be read both ways.
        sheet: Worksheet of an Excel file.
    """

    encoding: str | None = None
    decimal: Literal["point", "comma"] | None = None
    dates: Literal["day-first", "month-first"] | None = None
    sheet: str | None = None


@dataclass(frozen=True, kw_only=True)
class StudyOptions(RunOptions, TextOptions):
    """
    Args:
        target: Column to predict; `label` by default.
        group: Column of the batch, day or subject, whose samples are not independent.
        time: Column of the sampling time or date.
        where: Keep only the rows with COLUMN=VALUE.
        metadata: Tables of sample metadata to join; FILE#SHEET names a worksheet.
        id: Column of the metadata that holds the sample names.
        reading: How to read the data, as saved by `inspect --write-reading` and perhaps edited.
    """

    target: str | None = None
    group: str | None = None
    time: str | None = None
    where: Pairs = ()
    metadata: Sequence[File] = ()
    id: str | None = None
    reading: File | None = None


@dataclass(frozen=True, kw_only=True)
class RecordOptions(StudyOptions):
    """
    Args:
        samples: Sample sheet; the folder's samples.csv by default.
        channel: Detector to read; `inspect` lists them. Of mass spectra, TIC or mz=326.
        crop: Keep only AXIS=LOW:HIGH, in the units of the axis.
        mask: Blank out AXIS=LOW:HIGH, in the units of the axis.
        level: Level of wavelet compression; each halves an axis. Chosen by size by default.
        baseline: Whether to subtract a baseline; by default from ion-mobility records alone.
        rip: Reactant ion peak: `auto`, its drift time in ms, or `keep` to leave it as it is.
    """

    samples: File | None = None
    channel: str | None = None
    crop: Ranges = ()
    mask: Ranges = ()
    level: int | None = None
    baseline: bool | None = None
    rip: str | float = "auto"


@dataclass(frozen=True, kw_only=True)
class TableOptions(StudyOptions):
    """
    Args:
        layout: Whether a table's samples are its `rows` or its `columns`, or it holds
            `curves-in-columns`, `curves-in-rows` or a `plate`. Inferred by default.
        start: When batches with dated samples began: a DATE, BATCH=DATE, a column of such dates,
            or `first` for each batch's first row.
        columns: Use only these columns of a table.
        ignore: Leave these columns of a table out.
        role: Set COLUMN=ROLE in place of the role that `inspect` shows.
        taxonomy: File with each feature's lineage, from QIIME 2, DADA2 or mothur.
        rank: Taxonomic rank at which to merge counts.
        top: Keep this many of the commonest taxa, and the rest as Other.
        min_depth: Treat samples with fewer reads as missing.
    """

    layout: LayoutName | None = None
    start: Pairs = ()
    columns: Sequence[str] = ()
    ignore: Sequence[str] = ()
    role: Pairs = ()
    taxonomy: File | None = None
    rank: str | None = None
    top: int | None = None
    min_depth: int | None = None


@dataclass(frozen=True, kw_only=True)
class DataOptions(TableOptions, RecordOptions):
    """For commands that take records and tables alike."""


def forms_of(hint: Any) -> tuple[Any, ...]:
    """The members of a field's type."""
    hint = get_args(hint)[0] if get_origin(hint) is Annotated else hint
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)


def checked(name: str, value: Any, hint: Any) -> Any:
    """`value` in the first form of `hint` that it can take."""
    forms, marks = forms_of(hint), getattr(hint, "__metadata__", ())
    if value is None and NoneType in forms:
        return None
    if isinstance(value, Mapping) and any(get_origin(form) is Mapping for form in forms):
        return tuple(_pairs(value, ranges="ranges" in marks))
    for form in forms:
        if (taken := _taken_as(form, value)) is not None:
            for mark in marks:
                if isinstance(mark, Between):
                    mark.check(name, taken)
            return taken
    allowed = " or ".join(dict.fromkeys(_described(form) for form in forms if form is not NoneType))
    raise InputError(f"{flag(name)} cannot be {value!r:.60}.\nGive {allowed}.")


def _taken_as(form: Any, value: Any) -> Any:
    """None if `value` does not fit."""
    value = value.item() if type(value).__module__ == "numpy" and not value.shape else value
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if get_origin(form) is Literal:
        return value if isinstance(value, str) and value in get_args(form) else None
    if get_origin(form) is Sequence:
        several = isinstance(value, Iterable) and not isinstance(value, str | Mapping)
        items = (
            list(value) if several and not hasattr(value, "fit") else [value][: value is not None]
        )
        fitting = [[_taken_as(one, item) for one in forms_of(get_args(form)[0])] for item in items]
        taken = [next((one for one in each if one is not None), None) for each in fitting]
        return None if any(item is None for item in taken) else tuple(taken)
    if isinstance(form, ForwardRef):
        # The class is known by its name, since importing it would slow down `--help`.
        return value if form.__forward_arg__ in (k.__name__ for k in type(value).__mro__) else None
    if form is Path:
        return Path(value) if isinstance(value, str | PathLike) else None
    if form is int:
        return int(value) if is_number and isinstance(value, Integral) else None
    if form in (float, str) and is_number:
        return form(value)
    return value if get_origin(form) is None and isinstance(value, form) else None


def _described(form: Any) -> str:
    if get_origin(form) is Literal:
        return " or ".join(f'"{choice}"' for choice in get_args(form))
    if isinstance(form, ForwardRef):
        return f"a {form.__forward_arg__}"
    others = {Path: "a path", Sequence: "a list", Mapping: "a dictionary"}
    return (_WORDS | others).get(get_origin(form) or form) or f"a {form.__name__}"


def _pairs(given: Mapping[str, Any], *, ranges: bool) -> Iterator[str]:
    for name, value in given.items():
        if isinstance(value, str) or not isinstance(value, Iterable):
            yield f"{name}={value}"
        elif ranges and len(ends := list(value)) == 2 and all(map(_is_bound, ends)):
            yield f"{name}=" + ":".join("" if end is None else str(end) for end in ends)
        else:
            for item in value:
                yield from _pairs({name: item}, ranges=ranges)


def _is_bound(end: object) -> bool:
    return end is None or isinstance(end, Real)
