"""How long a culture had grown when each of its records was taken."""

import re

import numpy as np
import pandas as pd

from inoculum.data.records import HEADER
from inoculum.data.vocabulary import (
    HOURS,
    likeness_to_time,
    name_key,
    parse_duration,
    time_candidates,
    unit_in,
)

FEWEST_TIMES = 3  # in a batch; two runs may as well be replicates


def record_ages(rows: pd.DataFrame, column: str | None = None) -> pd.Series | None:
    """Named for what they count, and NaN where unknown. None if the records have no ages.

    They are from `column`, or one that is named as a time, or else from the runs' time stamps.
    """
    asked = [name for name in rows if column and name_key(name) == name_key(column)]
    for name in [*asked, *time_candidates(rows)]:
        if (ages := _stated(rows[name])).count() > len(rows) / 2 and ages.nunique() > 1:
            return ages
    stamped = (_elapsed(rows, name) for name in ("date", f"{HEADER}date") if name in rows)
    return next((ages for ages in stamped if ages is not None), None)


def own_ages(rows: pd.DataFrame, column: str | None = None) -> pd.Series | None:
    """Ages that each record has by itself: from a column, or from its name, as `t3` or `24h`."""
    asked = [name for name in rows if column and name_key(name) == name_key(column)]
    timed = [name for name in time_candidates(rows) if likeness_to_time(name) > 1]
    in_names = rows["file"].map(_age_in_name).rename("time")
    stated = map(_stated, [*(rows[name] for name in (*asked, *timed)), in_names])
    return next((ages for ages in stated if ages.count()), None)


def ages_like(name: str, rows: pd.DataFrame, column: str | None = None) -> pd.Series | None:
    """As `own_ages`, in the unit of the earlier ages that had this `name`."""
    if (ages := own_ages(rows, column or name)) is None:
        return None
    own, wanted = unit_in(str(ages.name)), unit_in(name)
    return ages * HOURS[own] / HOURS[wanted] if own and wanted else ages


def _age_in_name(file: str) -> str:
    words = re.split(r"[_\s-]+", re.sub(r"(\.[a-z]\w*)+$", "", file.rpartition("/")[2], flags=re.I))
    return next(
        (word for word in words if re.search(r"[^\d.,]", word) and parse_duration(word)), ""
    )


def _stated(cells: pd.Series) -> pd.Series:
    """In the unit of the column's name, or else in the commonest one of its cells."""
    found = [parse_duration(str(cell)) or (np.nan, None) for cell in cells]
    numbers, units = (pd.Series(part, cells.index) for part in zip(*found, strict=True))
    name = str(cells.name)
    if units.isna().all():
        return numbers.rename(name)
    unit = unit_in(name) or units.mode()[0]
    ages = numbers * units.fillna(unit).map(HOURS) / HOURS[unit]
    return ages.rename(name if unit_in(name) else f"{name} ({unit})")


def _elapsed(rows: pd.DataFrame, column: str) -> pd.Series | None:
    """Only a group of one label is a batch. Others, such as days, hold unrelated samples."""
    moments = pd.to_datetime(rows[column], format="ISO8601", errors="coerce", utc=True)
    batches = rows["group"].mask(rows["group"] == "")
    hours = (moments - moments.groupby(batches).transform("min")) / pd.Timedelta(hours=1)
    is_course = (hours.round().groupby(batches).nunique() >= FEWEST_TIMES) & (
        rows["label"].groupby(batches).nunique() == 1
    )
    if not is_course.mean() > 0.5:
        return None
    return hours.round().rename("hours since the batch's first sample")
