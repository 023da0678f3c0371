"""Dates and lengths of time as people write them."""

import math
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import pandas as pd
from dateutil import parser

from inoculum.core.errors import InputError
from inoculum.core.options import TextOptions
from inoculum.data.vocabulary import HOURS, parse_duration
from inoculum.io.numbers import rough_number

_CLOCK = r"(?:[T ,]+\d{1,2}:\d\d[\d:. ]*(?:[ap]m)? ?(?:Z|UTC|GMT)?(?:[+-]\d\d:?(?:\d\d)?)?)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_YEAR_LAST = re.compile(rf"(\d\d?)([-/.]) ?(\d\d?)\2 ?(?:\d\d|\d{{4}}){_CLOCK}", re.IGNORECASE)
_UNMISTAKABLE = re.compile(
    rf"(?:\d{{4}}([-/.])\d\d?\1\d\d?|(?:19|20)\d{{6}}(?:T\d{{6}})?|(?:[a-z]{{3,9}},? )?"
    rf"(?:\d\d?(?:st|nd|rd|th)?[-/. ]*{_MONTH}|{_MONTH}[-/. ]+\d\d?(?:st|nd|rd|th)?)"
    rf"[-/., ]+(?:\d\d|\d{{4}})){_CLOCK}",
    re.IGNORECASE,
)
DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{4}")
CLOCK = re.compile(
    r"(?:(?P<days>\d{1,4})(?:\.| ?d(?:ays?)?,? ))?(?P<hours>\d{1,5})"
    r"(?:[:hH](?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d(?:[.,]\d+)?))?"
    r"|(?= ?(?:[ap]\.?m|[AP]\.?M)))"  # 8 pm, but not 8 pM
    r"(?: ?(?P<half>[AaPp])\.?[Mm]\.?| h| Uhr)?"
)
_START = {"start", "initial", "inoculation"}


def parse_span(text: str) -> tuple[float, str | None] | None:
    """The number and unit in `Day 3`, `36:30`, `8h20`, `1 d 4 h` or `2 (10:30am)`."""
    text = re.sub(r"(?<=\S) ?\([^()]*\)$|\*+$", "", text)
    if clock := CLOCK.fullmatch(text):
        hours = int(clock["hours"])
        if clock["half"]:
            hours = hours % 12 + 12 * (clock["half"] in "Pp")
        seconds = float((clock["seconds"] or "0").replace(",", "."))
        minutes = int(clock["minutes"] or 0)
        return 24 * int(clock["days"] or 0) + hours + minutes / 60 + seconds / 3600, "h"
    if text.lower() in _START:
        return 0.0, None
    if single := parse_duration(text):
        return single
    if not math.isnan(number := rough_number(text)):
        return number, None
    parts = [parse_duration(part) for part in re.split(r"(?<=[a-z]),? ?(?=\d)", text)]
    hours_of = [part[0] * HOURS[part[1]] for part in parts if part and part[1]]
    return (sum(hours_of), "h") if len(hours_of) == len(parts) else None


def shown_order(cells: pd.Series) -> Literal["day-first", "month-first"] | None:
    """The order of day and month, if one of these dates shows it."""
    dates = filter(None, map(_YEAR_LAST.fullmatch, cells.unique()[:1000]))
    telling = next((date for date in dates if max(int(date[1]), int(date[3])) > 12), None)
    return telling and ("day-first" if int(telling[1]) > 12 else "month-first")


def parse_dates(cells: pd.Series, path: Path, options: TextOptions) -> pd.Series:
    """Datetimes, with NaT where a cell is no date. Times with a zone become UTC."""
    distinct = [cell for cell in cells.dropna().unique() if isinstance(cell, str)]
    year_last = [match for cell in distinct if (match := _YEAR_LAST.fullmatch(cell))]
    day_first = _is_day_first(year_last, cells.name, path, options)
    moments = {match[0]: _moment(match[0], day_first) for match in year_last}
    moments |= {cell: _moment(cell, False) for cell in distinct if _UNMISTAKABLE.fullmatch(cell)}
    parsed = [moments.get(cell) for cell in cells.tolist()]
    return pd.Series(parsed, index=cells.index, name=cells.name, dtype="datetime64[us]")


def _is_day_first(
    dates: list[re.Match[str]], column: object, path: Path, options: TextOptions
) -> bool:
    if options.dates:
        return options.dates == "day-first"
    day_first = [date[0] for date in dates if int(date[3]) <= 12 < int(date[1]) <= 31]
    month_first = [date[0] for date in dates if int(date[1]) <= 12 < int(date[3]) <= 31]
    if day_first and month_first:
        raise InputError(
            f"{path}: column '{column}' has the day first in '{day_first[0]}' and the month first "
            f"in '{month_first[0]}'.\nWrite all its dates in one way, such as 2024-03-31."
        )
    # Nobody who writes dates with points puts the month first.
    doubtful = [date[0] for date in dates if date[2] != "." and int(date[1]) != int(date[3])]
    doubtful = [date for date in doubtful if _moment(date, True)]
    if doubtful and not day_first and not month_first:
        raise InputError(
            f"{path}: '{doubtful[0]}' in column '{column}' could have the day or the month first.\n"
            "Say which with `--dates day-first` or `--dates month-first`."
        )
    return not month_first


def _moment(text: str, day_first: bool) -> datetime | None:
    try:
        is_iso = text[4:5] == "-" == text[7:8] and text[-1].isdigit() and len(text) in (10, 16, 19)
        moment = datetime.fromisoformat(text) if is_iso else parser.parse(text, dayfirst=day_first)
        return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        return None
