"""Finding the columns that make a table a set of time courses: the time and the batch."""

from collections.abc import Sequence
from itertools import combinations

import pandas as pd

from inoculum.data.vocabulary import (
    BATCH_WORDS,
    likeness_to_time,
    names_a_batch,
    names_a_replicate,
    words_of,
)

JOINT = "+"  # between the names, and the values, of columns that together make the batch
# One or a few repeated times are slips to point out; more mean that there are no courses.
_MOST_REPEATS = 0.15


def outer_batch(batch: str | None) -> str | None:
    """Of `batch+replicate`, the batch alone: its replicates are not independent of each other."""
    names = (batch or "").split(JOINT)
    outer = [name for name in names if not names_a_replicate(name)]
    is_nested = len(outer) == 1 < len(names) and names_a_batch(outer[0])
    return outer[0] if is_nested else batch


def naming_columns(batch: str | None) -> list[str]:
    """Those of a joint batch's columns that are mere names: batches first, then replicates.

    The others say how it was treated, as a `group` beside a replicate usually does.
    """
    names = [name for name in (batch or "").split(JOINT) if name != batch]
    batches = [name for name in names if names_a_batch(name) and "group" not in words_of(name)]
    return [*batches, *filter(names_a_replicate, names)]


def guess_batch(frame: pd.DataFrame) -> str | None:
    """Without a time, only its name can show that a column holds batches."""
    named = [name for name in _batch_like(frame) if names_a_batch(name)]
    repeating = [name for name in named if 1 < frame[name].nunique() < frame[name].count()]
    return next(iter(repeating), None)


def follows_time(frame: pd.DataFrame, batch: Sequence[str], time: pd.Series) -> bool:
    """Whether the batches that these columns tell apart each run through distinct times."""
    slips = max(_MOST_REPEATS, 1.01 / max(time.count(), 4))
    return _repeats(frame, batch, time) <= slips and _count(frame, batch) <= len(frame) / 2


def guess_courses(frame: pd.DataFrame, time: pd.Series) -> tuple[str, ...] | None:
    """The columns that together name the batch: none for a single course, None for no courses."""
    candidates = _batch_like(frame)
    named = [name for name in candidates if names_a_batch(name)]
    fitting = [name for name in named if follows_time(frame, [name], time)]
    several = [name for name in fitting if frame[name].nunique() > 1]
    if several:
        return (min(several, key=lambda name: _repeats(frame, [name], time)),)
    if any(frame[name].is_unique for name in named):
        return None  # a batch a row: the time is a property of each, such as its date
    if time.dropna().is_monotonic_increasing and follows_time(frame, [], time):
        return tuple(fitting[:1])

    varied = [name for name in candidates if 1 < frame[name].nunique() <= len(frame) / 2][:10]
    # A name such as `d` or `date` needs the order of the rows to bear it out.
    is_sure = likeness_to_time(str(time.name)) > 2
    for size in (1, 2, 3):
        found = [names for names in combinations(varied, size) if follows_time(frame, names, time)]
        found = [names for names in found if is_sure or not _steps_back(frame, names, time)]
        if found:
            best = min(found, key=lambda names: _untidiness(frame, names, time))
            # Dates that never overlap let replicate 1 of every batch pass for one long course.
            outer = [name for name in named if name in varied][:1]
            return (*outer, *best) if all(map(names_a_replicate, best)) else best
    return tuple(fitting[:1]) if is_sure and follows_time(frame, [], time) else None


def _batch_like(frame: pd.DataFrame) -> list[str]:
    """Text columns, and numbers whose name suits a batch, with the best names first."""

    def rank(name: str) -> int:
        words = words_of(name)
        ranks = (at for at, word in enumerate(BATCH_WORDS) if word in words)
        return next(ranks, len(BATCH_WORDS))

    numeric = set(frame.select_dtypes("number"))
    names = [
        name
        for name in frame
        if name not in numeric or names_a_batch(name) or names_a_replicate(name)
    ]
    return sorted(names, key=rank)


def _keys(frame: pd.DataFrame, batch: Sequence[str]) -> pd.Series:
    if not batch:
        return pd.Series(0, frame.index)
    return frame.groupby(list(batch), dropna=False, sort=False).ngroup()


def _count(frame: pd.DataFrame, batch: Sequence[str]) -> int:
    return _keys(frame, batch).nunique()


def _repeats(frame: pd.DataFrame, batch: Sequence[str], time: pd.Series) -> float:
    return pd.DataFrame({"batch": _keys(frame, batch), "time": time}).dropna().duplicated().mean()


def _steps_back(frame: pd.DataFrame, batch: Sequence[str], time: pd.Series) -> bool:
    return bool((time.groupby(_keys(frame, batch)).diff() < 0).any())


def _untidiness(frame: pd.DataFrame, batch: Sequence[str], time: pd.Series) -> tuple[float, ...]:
    return _repeats(frame, batch, time), _steps_back(frame, batch, time), _count(frame, batch)
