"""A column of sampling times: numbers, `Day 3`, `24 h`, `36:30`, times of day, or dates."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.notes import listed
from inoculum.core.options import TextOptions
from inoculum.data.reading import FIRST, Time
from inoculum.data.vocabulary import (
    DATE_WORDS,
    GAP,
    HOURS,
    likeness_to_time,
    name_key,
    names_a_start,
    unit_in,
    words_of,
)
from inoculum.io.dates import CLOCK, DATE, parse_dates, parse_span
from inoculum.io.numbers import rough_number
from inoculum.io.tables.columns import as_text
from inoculum.io.tables.sheet import Sheet
from inoculum.io.text import find_column

CLOCK_PATTERN = "h:mm"  # or mm:ss, where the unit is the minute
_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)?(?:st|nd|rd|th)?")
_MINUTES = re.compile(r"\b(?:min|mm?) ?: ?s|\bmin(?:ute)?s?\b(?! ?[:)]? ?h)", re.IGNORECASE)
_SERIALS = (25_000, 75_000)  # a spreadsheet's dates without their format, 1968 to 2105


@dataclass(frozen=True)
class Times:
    """Timestamps are kept in `moments`, and their `values` count from the `starts` of batches."""

    values: pd.Series
    unit: str | None
    pattern: str = "{}"
    moments: pd.Series | None = None
    starts: pd.Series | None = None

    def since(self, batches: pd.Series, starts: pd.Series) -> "Times":
        """`starts` holds each row's, or NaT for a batch that counts from its first sample."""
        if self.moments is None or self.unit is None:
            return self
        by_batch = starts.groupby(batches).first().fillna(self.moments.groupby(batches).min())
        elapsed = self.moments - by_batch.reindex(batches).to_numpy()
        return replace(self, values=_in_unit(elapsed, self.unit), starts=by_batch)

    def past_midnight(self, batches: pd.Series) -> "Times":
        """Each time that the clock goes back within a batch, a day has passed."""
        day = 24 / HOURS[self.unit or "h"]
        clock = self.values % day
        back = clock.groupby(batches).ffill().groupby(batches).diff() < 0
        return replace(self, values=clock + day * back.groupby(batches).cumsum())

    def converted(self, unit: str | None) -> "Times":
        if unit is None or self.unit is None:
            return replace(self, unit=unit or self.unit)
        return replace(self, values=self.values * HOURS[self.unit] / HOURS[unit], unit=unit)


def looks_like_times(cells: pd.Series) -> bool:
    """Whether text shows by itself that it holds times. D1 might as well be a well or a donor."""
    first = _first_cells(cells)
    spans = ((parse_span(x) or (0, None))[1] and not re.match(r"\D\d", x) for x in first)
    return bool(first) and (all(map(DATE.match, first)) or all(spans))


def holds_clocks(cells: pd.Series) -> bool:
    """Whether these could all be times of day."""
    if not (first := _first_cells(cells)) or not all(map(CLOCK.fullmatch, first)):
        return False
    return all((parse_span(cell) or (0, None))[0] <= 24 for cell in cells.dropna().unique())


def propose_time(sheet: Sheet, name: str) -> Time:
    """What the header states, and the column of dates that belongs to times of day."""
    heading = f"{name} {sheet.units.get(name, '')}"
    clocks = [x for x in _first_cells(sheet.cells[name]) if CLOCK.fullmatch(x)]
    if not clocks:
        return Time(name, unit_in(heading) or "")
    unit = "" if ":" in heading else unit_in(heading) or ""
    is_short = all(cell.count(":") == 1 for cell in clocks)
    if is_short and _MINUTES.search(heading) and not re.search(r"\bhh? ?:", heading, re.IGNORECASE):
        return Time(name, "min", "min:s")
    if _gains_hours(sheet.cells[name]):
        return Time(name, "min", "min:s")
    dates = (
        x
        for x in sheet.cells
        if x != name and DATE_WORDS & set(words_of(x)) and not names_a_start(x)
    )
    return Time(name, unit, beside=next(dates, "") if holds_clocks(sheet.cells[name]) else "")


def read_times(
    sheet: Sheet, numbers: pd.Series, options: TextOptions, time: Time, *, required: bool
) -> Times | None:
    """Read the column that `numbers` came from. Other text is an error if times are `required`."""
    beside = as_text(sheet.cells[time.beside]) if time.beside in sheet.cells else None
    if not numbers.hasnans and beside is None and not numbers.max() > _SERIALS[0]:
        return Times(numbers, time.unit or None)
    cells = as_text(sheet.cells[numbers.name])
    words = [word for word in cells[numbers.isna()].unique() if not GAP.fullmatch(word)]
    if not words and likeness_to_time(str(numbers.name)) == 1 and numbers.between(*_SERIALS).any():
        serials = numbers.where(numbers.between(*_SERIALS))
        return _from_moments(pd.to_datetime(serials, unit="D", origin="1899-12-30").dt.round("s"))

    spans = {word: _span(word, time) for word in words}
    are_spans = all(spans.values()) and (
        words or not numbers.dropna().between(19000101, 21001231).all()
    )
    if beside is not None and any(map(CLOCK.fullmatch, words)):
        days = beside.replace("", None).ffill().str.removesuffix(" 00:00:00")
        hours = pd.to_timedelta(
            cells.map({x: span[0] for x, span in spans.items() if span}).astype(float), "h"
        )
        moments = parse_dates(days.fillna(""), sheet.path, options) + hours.dt.round("s")
        if moments.notna().any():
            return _from_moments(moments)
    if are_spans:
        times = _from_spans(numbers, cells, {x: span for x, span in spans.items() if span}, time)
        return (
            times
            if beside is None or any(map(CLOCK.fullmatch, words))
            else with_clock(times, beside)
        )

    moments = parse_dates(cells, sheet.path, options)
    strange = [word for word in cells[moments.isna()].unique() if not GAP.fullmatch(word)]
    if not strange and moments.notna().any():
        return _from_moments(moments)
    if not words:
        return Times(numbers, time.unit or None)
    if not required:
        return None
    word = next((word for word in strange if word in spans and not spans[word]), strange[0])
    raise InputError(
        f"{sheet.path}: '{word}' in row {(cells == word).idxmax() + 1} of column "
        f"'{numbers.name}' is not a time like the others.\n"
        "Write times as numbers, as Day 3 or 24 h, or all as dates."
    )


def start_column(sheet: Sheet, time: Time) -> str | None:
    """A column of dates that is named as the start."""
    named = (name for name in sheet.cells if name != time.column and names_a_start(name))
    return next(
        (
            x
            for x in named
            if (first := _first_cells(sheet.cells[x]))
            and all(re.search(r"\d\W?\w+\W\d\d", cell) for cell in first)
        ),
        None,
    )


def read_starts(
    sheet: Sheet, options: TextOptions, start: tuple[str, ...], times: Times, batches: pd.Series
) -> pd.Series:
    """Each row's start as `start` gives it, and NaT where it does not."""
    assert times.moments is not None
    starts = pd.Series(pd.NaT, batches.index, "datetime64[us]")
    for text in start:
        if column := find_column(sheet.cells, text):
            dates = parse_dates(as_text(sheet.cells[column]), sheet.path, options)
            starts = starts.fillna(dates.groupby(batches).transform("first"))
        elif text == FIRST:
            starts = starts.fillna(times.moments.groupby(batches).transform("min"))
        else:
            batch, _, date = text.rpartition("=")
            (moment,) = parse_dates(pd.Series([date.strip()], name="--start"), sheet.path, options)
            if pd.isna(moment):
                raise InputError(
                    f"`--start {text}` is no date, and no column of {sheet.path}.\n"
                    f"Give a date such as 2024-03-31, BATCH=DATE, {FIRST}, or one of: "
                    f"{listed(sheet.cells, 20)}."
                )
            starts = (
                starts.mask(batches.map(name_key) == name_key(batch), moment)
                if batch
                else starts.fillna(moment)
            )
    return starts


def _gains_hours(cells: pd.Series) -> bool:
    """Whether `45:00` is followed by `1:00:00`, as plate readers count past the first hour."""
    clocks = [x for x in cells.dropna().unique()[:4000] if CLOCK.fullmatch(x)]
    at = next((at for at, cell in enumerate(clocks) if cell.count(":") == 2), 0)
    if not at or any(cell.count(":") < 2 for cell in clocks[at:]):
        return False
    before, after = ((parse_span(cell) or (0, None))[0] for cell in clocks[at - 1 : at + 1])
    return before / 60 < 1 <= after < before


def _first_cells(cells: pd.Series) -> list[str]:
    return (
        []
        if cells.dtype.kind == "f"
        else [x for x in np.asarray(cells)[:20] if isinstance(x, str) and not GAP.fullmatch(x)]
    )


def _span(word: str, time: Time) -> tuple[float, str | None] | None:
    span = parse_span(word)
    is_minutes = time.clock == "min:s" and word.count(":") == 1
    return (span[0], "min") if span and is_minutes else span


def with_colons(cells: pd.Series) -> pd.Series:
    """`20:30` for `20.30`, in a column that is named as a time and states no unit."""
    name = str(cells.name)
    if cells.dtype.kind == "f" or likeness_to_time(name) < 3 or unit_in(name):
        return cells
    is_dotted = cells.str.fullmatch(r"(?:\d\d?\.[0-5]\d)?").all()
    return cells.str.replace(".", ":") if is_dotted else cells


def with_clock(days: Times, clocks: pd.Series) -> Times:
    """Days, and the part of a day that the clock beside them shows."""
    clocks = with_colons(clocks)
    spans = {cell: parse_span(cell) or (rough_number(cell), None) for cell in clocks.unique()}
    hours = clocks.map({cell: span[0] for cell, span in spans.items()}).astype(float).fillna(0)
    return replace(days, values=days.values + hours / HOURS[days.unit or "d"])


def _from_spans(
    numbers: pd.Series, cells: pd.Series, spans: dict[str, tuple[float, str | None]], time: Time
) -> Times:
    units = Counter(unit for _, unit in spans.values() if unit)
    unit = time.unit or max(units, key=units.__getitem__, default=None)
    values = {
        word: value * (HOURS[own] / HOURS[unit] if own and unit else 1)
        for word, (value, own) in spans.items()
    }
    clocks = [word for word in spans if CLOCK.fullmatch(word)]
    typical = (
        x for x, (_, own) in spans.items() if own in (unit, None) and len(_NUMBER.findall(x)) == 1
    )
    pattern = _NUMBER.sub("{}", next(typical, "0"))
    if clocks and unit == ("min" if time.clock == "min:s" else "h"):
        pattern = CLOCK_PATTERN
    elif unit and not time.unit and pattern == "{}":
        pattern = f"{{}} {unit}"
    return Times(numbers.fillna(cells.map(values).astype(float)), unit, pattern)


def _from_moments(moments: pd.Series) -> Times:
    unit = "d" if (moments.dropna() == moments.dropna().dt.normalize()).all() else "h"
    return Times(_in_unit(moments - moments.min(), unit), unit, moments=moments)


def _in_unit(spans: pd.Series, unit: str) -> pd.Series:
    return spans / np.timedelta64(1, "h") / HOURS[unit]
