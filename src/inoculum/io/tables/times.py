"""A column of sampling times: numbers, `Day 3`, `24 h`, `36:30` or timestamps."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.options import TextOptions
from inoculum.data.vocabulary import GAP, HOURS, likeness_to_time, parse_duration, unit_in
from inoculum.io.tables.columns import as_text
from inoculum.io.tables.sheet import Sheet
from inoculum.io.text import parse_dates

CLOCK_PATTERN = "h:mm"
_CLOCK = re.compile(r"(\d{1,5}):([0-5]\d)(?::([0-5]\d))?")
_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)?(?:st|nd|rd|th)?")
_SERIALS = (25_000, 75_000)  # a spreadsheet's dates without their format, 1968 to 2105
_START = {"start", "initial", "inoculation"}


@dataclass(frozen=True)
class Times:
    """Timestamps are kept in `moments`, and their `values` count from the `starts` of batches."""

    values: pd.Series
    unit: str | None
    pattern: str = "{}"
    moments: pd.Series | None = None
    starts: pd.Series | None = None

    def within(self, batches: pd.Series) -> "Times":
        if self.moments is None or self.unit is None:
            return self
        by_batch = self.moments.groupby(batches)
        values = _elapsed(self.moments - by_batch.transform("min"), self.unit)
        return replace(self, values=values, starts=by_batch.min())

    def converted(self, unit: str | None) -> "Times":
        if unit is None or self.unit is None:
            return replace(self, unit=unit or self.unit)
        return replace(self, values=self.values * HOURS[self.unit] / HOURS[unit], unit=unit)


def looks_like_times(cells: pd.Series) -> bool:
    """Whether text shows by itself that it holds times. D1 might as well be a well or a donor."""
    if cells.dtype.kind == "f":
        return False
    first = [cell for cell in cells.iloc[:20] if cell]
    dates = [re.match(r"\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4}", cell) for cell in first]
    spans = [
        (parse_duration(cell) or (0, None))[1] and not re.match(r"\D\d", cell) for cell in first
    ]
    return bool(first) and (all(dates) or all(spans))


def read_times(
    sheet: Sheet, numbers: pd.Series, options: TextOptions, *, required: bool
) -> Times | None:
    """Read the column that `numbers` came from. Other text is an error if times are `required`."""
    cells = as_text(sheet.cells[numbers.name])
    words = [word for word in cells[numbers.isna()].unique() if not GAP.fullmatch(word)]
    named_unit = unit_in(f"{numbers.name} {sheet.units.get(numbers.name, '')}")
    if not words and likeness_to_time(str(numbers.name)) == 1 and numbers.between(*_SERIALS).any():
        serials = numbers.where(numbers.between(*_SERIALS))
        return _from_moments(pd.to_datetime(serials, unit="D", origin="1899-12-30").dt.round("s"))
    if not words and not numbers.dropna().between(19000101, 21001231).all():
        return Times(numbers, named_unit)

    spans = {word: _span(word) for word in words}
    if any(map(_CLOCK.fullmatch, words)):
        cells = _with_dates(cells, sheet)
    if cells.name is not None and words and all(spans.values()):
        return _from_spans(numbers, cells, {w: s for w, s in spans.items() if s}, named_unit)

    moments = parse_dates(cells.rename(numbers.name), sheet.path, options)
    strange = [word for word in cells[moments.isna()].unique() if not GAP.fullmatch(word)]
    if not strange and moments.notna().any():
        return _from_moments(moments)
    if not words:
        return Times(numbers, named_unit)
    if not required:
        return None
    word = next((word for word in strange if word in spans and not spans[word]), strange[0])
    raise InputError(
        f"{sheet.path}: '{word}' in row {(cells == word).idxmax() + 1} of column "
        f"'{numbers.name}' is not a time like the others.\n"
        "Write times as numbers, as Day 3 or 24 h, or all as dates."
    )


def _span(word: str) -> tuple[float, str | None] | None:
    if clock := _CLOCK.fullmatch(word):
        return int(clock[1]) + int(clock[2]) / 60 + int(clock[3] or 0) / 3600, "h"
    return (0.0, None) if word.lower() in _START else parse_duration(word)


def _with_dates(clocks: pd.Series, sheet: Sheet) -> pd.Series:
    """Times of day joined to the table's dates, in a series without a name; or else `clocks`."""
    name = next((name for name in sheet.cells if re.search("date|datum|fecha", name, re.I)), None)
    if name in (None, clocks.name) or any(re.match(r"2[5-9]|[3-9]\d|\d{3,}:", c) for c in clocks):
        return clocks
    dates = as_text(sheet.cells[name]).replace("", None).ffill().str.removesuffix(" 00:00:00")
    joined = clocks.mask(clocks.str.fullmatch(_CLOCK.pattern), dates + " " + clocks)
    return joined.fillna("").rename(None)


def _from_spans(
    numbers: pd.Series,
    cells: pd.Series,
    spans: dict[str, tuple[float, str | None]],
    named_unit: str | None,
) -> Times:
    units = Counter(unit for _, unit in spans.values() if unit)
    unit = named_unit or max(units, key=units.__getitem__, default=None)
    values = {
        word: value * (HOURS[own] / HOURS[unit] if own and unit else 1)
        for word, (value, own) in spans.items()
    }
    typical = (
        word
        for word, (_, own) in spans.items()
        if own in (unit, None) and word.lower() not in _START
    )
    example = next(typical, "0")
    pattern = CLOCK_PATTERN if _CLOCK.fullmatch(example) else _NUMBER.sub("{}", example, count=1)
    return Times(numbers.fillna(cells.map(values).astype(float)), unit, pattern)


def _from_moments(moments: pd.Series) -> Times:
    unit = "d" if (moments.dropna() == moments.dropna().dt.normalize()).all() else "h"
    return Times(_elapsed(moments - moments.min(), unit), unit, moments=moments)


def _elapsed(spans: pd.Series, unit: str) -> pd.Series:
    return spans / np.timedelta64(1, "h") / HOURS[unit]
