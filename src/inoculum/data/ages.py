"""How long a culture had grown when each of its records was taken."""

import numpy as np
import pandas as pd

from inoculum.data.records import HEADER
from inoculum.data.vocabulary import HOURS, name_key, parse_duration, time_candidates, unit_in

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
