"""Inferring what each column of a table means: the time, the batch, parts of a whole, the rest."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, groupby, product

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix, Vector
from inoculum.data.table import Roles
from inoculum.data.vocabulary import (
    BATCH_WORDS,
    hints_at_time,
    likeness_to_time,
    names_a_batch,
    names_a_condition,
    names_a_design,
    names_a_measure,
    names_a_replicate,
    names_a_sample,
    names_a_setting,
    names_a_value,
    names_an_identifier,
    names_remarks,
    shared_stem,
    time_candidates,
    words_of,
)

NUMBER_ROLES = ("number", "amount", "count", "part")
TEXT_ROLES = ("batch", "category", "identifier")
ROLES = ("time", *TEXT_ROLES, *NUMBER_ROLES, "constant")
TARGET = "target"  # is never an identifier, and otherwise inferred like any column
JOINT = "+"  # between the names, and the values, of columns that together make the batch
COUNTED = "replicate (counted)"  # numbers the readings of a sample, where the file does not
# One or a few repeated times are slips to point out; more mean that there are no courses.
_MOST_REPEATS = 0.15
_LEADING, _FEWEST_CODES = 10, 4  # columns that may hold batches, and batches that show it
_FEWEST_NUMBERED = 6  # fewer may be the steps of a scale
_TOTALS = (100.0, 1.0)
_ROUNDING = 0.015  # of the total: published shares are rounded, and so miss it a little
_MOST_ROWS = 2000
_NOT_READS = {
    *("cfu", "ml", "mg", "g", "l", "ppm", "ppb", "area", "rpm"),
    *("total", "sum", "depth", "reads", "replicate", "rep"),
}


def infer_roles(frame: pd.DataFrame) -> Roles:
    """The roles in a frame whose numeric columns have numeric types, time and batch included."""
    named = frame.loc[:, [isinstance(name, str) for name in frame]]
    for time in time_candidates(named.select_dtypes("number")):
        rest = named.drop(columns=time)
        batch = guess_courses(rest, named[time])
        if batch is not None and len(batch) < 2 and follows_time(rest, batch, named[time]):
            return assign_roles(frame, time, next(iter(batch), None))
    return assign_roles(frame, None, guess_batch(named))


def assign_roles(
    frame: pd.DataFrame, time: str | None, batch: str | None, given: Mapping[str, str] | None = None
) -> Roles:
    """Infer the roles of the other columns, apart from those that are `given` one of `ROLES`."""
    given = given or {}

    def chosen(*roles: str) -> set[str]:
        return {name for name, role in given.items() if role in roles}

    def ordered(names: set[str]) -> tuple[str, ...]:
        return tuple(name for name in frame if name in names)

    rest = frame.drop(columns=[name for name in (time, batch) if name is not None])
    identifiers = _identifiers(rest) - set(given) | chosen("identifier")
    rest = rest.drop(columns=list(identifiers))
    numbers = rest.select_dtypes("number").astype(float)
    values = numbers.to_numpy()
    amounts = set(numbers.columns[~(values < 0).any(axis=0)])
    counts = set(numbers.columns[~(values > np.floor(values)).any(axis=0)])
    constants = set() if batch is None else _constants(rest, frame[batch])

    parts = ordered(chosen("part") & set(numbers))
    if parts:
        total = total_of(numbers[list(parts)])
    else:
        free = numbers[list(ordered(amounts - chosen(*ROLES)))]
        never_positive = set(numbers.columns[~(values > 0).any(axis=0)])
        varying = counts - (constants - never_positive)
        parts, total = _find_shares(free) or (_find_reads(free, varying), None)
    if parts and total is not None and not counts.issuperset(parts):
        counts -= set(parts)  # a part that is always 0 is a share like the others
    if not constants.issuperset(parts):
        constants -= set(parts)

    return Roles(
        time=time,
        batch=batch,
        numbers=tuple(numbers),
        categories=ordered(set(rest) - set(numbers)),
        identifiers=ordered(identifiers),
        constants=ordered(constants - chosen(*NUMBER_ROLES) | chosen("constant")),
        counts=ordered(counts - chosen("number", "amount") | chosen("count")),
        amounts=ordered(amounts - chosen("number") | chosen("amount", "part")),
        parts=parts,
        total=total,
    )


def role_names(roles: Roles) -> dict[str, str]:
    """Each column's most particular role, in the words that `--role` takes."""
    named = {
        "number": roles.numbers,
        "amount": roles.amounts,
        "count": set(roles.counts) & set(roles.amounts),
        "category": roles.categories,
        "constant": roles.constants,
        "part": roles.parts,
        "identifier": roles.identifiers,
        "batch": [roles.batch],
        "time": [roles.time],
    }
    return {name: role for role, names in named.items() for name in names if name is not None}


def _identifiers(frame: pd.DataFrame) -> set[str]:
    """Columns that describe nothing: names of rows, free text, and those with no value at all."""
    filled = frame.count()
    found = set(filled.index[filled == 0])
    numeric = set(frame.select_dtypes("number"))
    for name in set(frame) - found:
        if name not in numeric:
            levels = frame[name].nunique()
            is_name = levels == filled[name] > 2 or levels > max(20, 0.7 * filled[name])
            # An empty cell beside a remark or a tick is no gap, and must not be filled with it.
            is_remark = levels in (1, filled[name]) and filled[name] < len(frame) / 2
            if is_name or is_remark or (filled[name] < len(frame) and names_remarks(name)):
                found.add(name)
        elif names_an_identifier(name):
            values = frame[name].dropna()
            if values.is_unique and not np.any(values % 1):
                found.add(name)
    return found


def _constants(frame: pd.DataFrame, batches: pd.Series) -> set[str]:
    """Columns that never change in a batch. One that is measured once a batch shows nothing."""
    numbers = frame.select_dtypes("number")
    texts = frame.drop(columns=numbers.columns)
    codes = (pd.factorize(column)[0] for _, column in texts.items())
    values = np.column_stack(
        [numbers.to_numpy(float), *(np.where(x < 0, np.nan, x) for x in codes)]
    )
    batch = pd.factorize(batches)[0]
    order = np.argsort(batch, kind="stable")[np.sum(batch < 0) :]
    values, firsts = values[order], np.flatnonzero(np.diff(batch[order], prepend=-1))
    changes = (np.fmax.reduceat(values, firsts) > np.fmin.reduceat(values, firsts)).any(axis=0)
    measured = np.add.reduceat(~np.isnan(values), firsts, dtype=int)
    evident = (measured > 1).sum(axis=0) >= (measured > 0).sum(axis=0) / 2
    return set(numbers.columns.append(texts.columns)[evident & ~changes])


def outer_batch(batch: str | None) -> str | None:
    """Of `batch+replicate`, the batch alone: its replicates are not independent of each other."""
    names = (batch or "").split(JOINT)
    if names[1:] and names[-1] == COUNTED:
        return JOINT.join(names[:-1])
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
    """Without a time: a column named as a batch, or else one whose values are plainly such."""
    named = [name for name in _batch_like(frame) if names_a_batch(name)]
    repeating = [name for name in named if 1 < frame[name].nunique() < frame[name].count()]
    unnamed = (name for name in frame.columns[:_LEADING] if _holds_batches(frame[name]))
    return next(iter(repeating), None) or next(unnamed, None)


def runs_forward(frame: pd.DataFrame, batch: Sequence[str], time: pd.Series) -> bool:
    """Whether each row of a batch is later than the one before."""
    return not (time.groupby(_keys(frame, batch)).diff() <= 0).any()


def repeats_a_schedule(frame: pd.DataFrame, name: str) -> bool:
    """Whether a number runs forward through the same few values under each name of a batch.

    Replicates count 1, 2, 3, and a series of doses is named for what it is.
    """
    values = frame[name]
    if _names_a_quantity(name) or names_an_identifier(name) or names_a_batch(name):
        return False
    levels = np.unique(values)
    if not 2 < len(levels) <= len(frame) / 2 or values.hasnans or levels[0] < 0:
        return False
    starts = ~(values.diff() > 0)
    is_counted = levels[0] == 1 and (np.diff(levels) == 1).all()
    if is_counted or starts.sum() < 2 or len(frame) < 0.8 * len(levels) * starts.sum():
        return False
    names = frame[_batch_like(frame.iloc[:, :_LEADING])]
    return bool(names.size) and (names != names.shift()).loc[:, lambda x: ~x[~starts].any()].any(
        axis=1
    ).equals(starts)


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
        # A reader that goes from well to well gives every row a time of its own.
        wells = [x for x in candidates[:_LEADING] if "well" in words_of(x) and x not in named]
        fitting += [name for name in wells if follows_time(frame, [name], time)]
        fitting.sort(key=lambda name: frame[name].nunique() < 2)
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


def _holds_batches(values: pd.Series) -> bool:
    """Codes such as C1 to C6, each with a few rows; or many names with equally few rows each.

    Treatments are few and named for what they are, and a model may learn from them.
    """
    name = str(values.name)
    is_timed = likeness_to_time(name) or hints_at_time(name)
    if values.hasnans or is_timed or names_a_design(name) or names_a_replicate(name):
        return False
    if names_a_sample(name):
        return False  # a name that repeats marks replicates, which training groups by their values
    if values.dtype.kind in "fiu" and (not names_an_identifier(name) or (values % 1).any()):
        return not _names_a_quantity(name) and _numbers_vessels(values)
    sizes = values.value_counts()
    if len(sizes) < 2 or (sizes > 1).mean() < 0.75 or sizes.max() > 3 * sizes.median():
        return False
    stem = shared_stem(map(str, sizes.index[:200]))
    if stem and names_a_batch(stem):
        return True
    if len(sizes) < _FEWEST_CODES or (stem and (names_a_design(stem) or hints_at_time(stem))):
        return False
    is_together = (values != values.shift()).sum() == len(sizes)
    if stem is not None:
        is_even = sizes.max() <= 2 * sizes.min() + 1
        is_few = is_together or sizes.median() <= len(sizes)
        return bool(names_an_identifier(name) or (is_even and is_few))
    return len(sizes) > _FEWEST_CODES and sizes.nunique() <= 2 and sizes.median() <= len(sizes)


def _numbers_vessels(values: pd.Series) -> bool:
    """Whether it counts up from 1, with about equally few rows for each number."""
    if values.iat[0] != 1 or not values.diff().iloc[1:].isin([0, 1]).all():
        return False
    sizes = values.value_counts()
    is_even = sizes.min() > 1 and sizes.max() <= sizes.min() + 1
    return bool(len(sizes) >= _FEWEST_NUMBERED and is_even and sizes.median() <= len(sizes))


def _names_a_quantity(name: str) -> bool:
    """Something that was set or measured, or a replicate: neither a time nor a vessel."""
    kinds = (names_a_design, names_a_measure, names_a_replicate, names_a_value, names_a_setting)
    return any(names(name) for names in kinds)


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
    keys = np.zeros(len(frame), int)
    for name in batch:
        codes, levels = pd.factorize(frame[name], use_na_sentinel=False)
        keys = pd.factorize(keys * len(levels) + codes)[0]
    return pd.Series(keys, frame.index)


def _count(frame: pd.DataFrame, batch: Sequence[str]) -> int:
    return _keys(frame, batch).nunique()


def _repeats(frame: pd.DataFrame, batch: Sequence[str], time: pd.Series) -> float:
    pairs = (_keys(frame, batch).to_numpy() + 1j * time.to_numpy(float))[time.notna()]
    return 1 - len(pd.unique(pairs)) / len(pairs) if len(pairs) else np.nan


def _steps_back(frame: pd.DataFrame, batch: Sequence[str], time: pd.Series) -> bool:
    return bool((time.groupby(_keys(frame, batch)).diff() < 0).any())


def _untidiness(frame: pd.DataFrame, batch: Sequence[str], time: pd.Series) -> tuple[float, ...]:
    return _repeats(frame, batch, time), _steps_back(frame, batch, time), _count(frame, batch)


def _find_shares(amounts: pd.DataFrame) -> tuple[tuple[str, ...], float] | None:
    """The columns that sum to 100 or to 1 in every row, though cells are missing, and that sum."""
    names = [not names_a_condition(name) for name in amounts]
    sample = amounts.iloc[:: 1 + len(amounts) // _MOST_ROWS].loc[:, names]
    for total in _TOTALS:
        eligible = sample.loc[:, sample.max() <= total * (1 + _ROUNDING)]
        shares = eligible.to_numpy(float) / total
        for search in (_neighbouring, _scattered):
            found = [at for at in search(shares) if len(at) > 1 and _fill_whole(shares[:, at])]
            if found:
                return tuple(eligible.columns[_closest(shares, found)]), total
    return None


def total_of(parts: pd.DataFrame) -> float | None:
    """The sum that columns known to be parts share, or None if it differs between rows."""
    values = parts.to_numpy(float)
    sums = values.sum(axis=1)
    usual = np.median(sums[sums > 0]) if (sums > 0).any() else np.nan
    if not np.any(values % 1 > 0) and usual > 2 * max(_TOTALS):
        return None  # rarefied reads are still reads
    totals = [*_TOTALS, float(f"{usual:.3g}")] if usual > 0 else _TOTALS
    return next((total for total in totals if _fill_whole(values / total)), None)


def _find_reads(numbers: pd.DataFrame, whole: set[str]) -> tuple[str, ...]:
    """The longest run of `whole` columns that looks like sequencing reads.

    Reads, unlike scores and plate counts, span orders of magnitude, reach zero and are not round.
    """
    runs = groupby(numbers, lambda name: name in whole and _may_be_reads(name))
    names = max((list(run) for suits, run in runs if suits), key=len, default=[])
    spread = numbers[names].min() <= numbers[names].max() / 5
    if spread.sum() < 4 or spread.mean() < 0.7:
        return ()
    reads = numbers[names].loc[:, spread.idxmax() : spread[::-1].idxmax()]
    values = reads.to_numpy(float)
    values = values[~np.isnan(values)]
    large = values[values >= 100]
    deep = reads.mean().sum() >= 200 and len(large) > 0
    return (
        tuple(reads)
        if deep and np.mean(values <= 5) >= 0.02 and np.mean(large % 10 > 0) > 0.6
        else ()
    )


def _may_be_reads(name: str) -> bool:
    return not (names_a_condition(name) or _NOT_READS & set(words_of(name)))


def _neighbouring(shares: Matrix) -> Iterator[Vector]:
    """The longest runs of columns within the whole, and those less a few at each end."""
    sums = np.pad(np.nan_to_num(shares).cumsum(axis=1), ((0, 0), (1, 0)))
    means = np.r_[0, np.nanmean(shares, axis=0).cumsum()]
    width, end = shares.shape[1], 0
    for start in range(width):
        reached, end = end, max(end, start)
        while end < width and not _exceed(sums[:, end + 1] - sums[:, start]):
            end += 1
        if end > reached and means[end] - means[start] > 0.7:
            for left, right in product(range(4), repeat=2):
                yield np.arange(start + left, end - right)


def _scattered(shares: Matrix) -> Iterator[Vector]:
    """Parts with other columns among them get the weight 1 in a regression onto the whole."""
    complete = shares[~np.isnan(shares).any(axis=1)]
    if len(complete) > shares.shape[1] + 2 and shares.shape[1] < 200:
        weights = np.linalg.lstsq(complete, np.ones(len(complete)))[0]
        yield np.flatnonzero(np.abs(weights - 1) < 0.4)


def _exceed(sums: Vector) -> bool:
    return bool(np.mean(sums > 1 + _ROUNDING) > 0.02)


def _fill_whole(shares: Matrix) -> bool:
    shares = shares[np.nansum(shares, axis=1) > 0]
    seen = ~np.isnan(shares)
    if not len(shares) or not seen.any(axis=0).all() or _exceed(np.nansum(shares, axis=1)):
        return False
    complete = shares[seen.all(axis=1)].sum(axis=1)
    if np.sum(np.abs(complete - 1) > _ROUNDING) > 0.1 * len(complete):
        return False
    if len(complete) >= min(3, len(shares)):
        # Columns that hardly vary, such as setpoints, may come near the whole by chance.
        spread = np.nanstd(shares, axis=0).sum()
        return len(shares) == 1 or bool(spread > 4 * complete.std() + 1e-9)
    # Hardly a row is complete, but the columns' means must still add up, within their error.
    error = np.sqrt(np.sum(np.nanvar(shares, axis=0) * (~seen).mean(axis=0) / seen.sum(axis=0)))
    return bool(abs(np.nanmean(shares, axis=0).sum() - 1) <= min(3 * error + 0.005, 0.25))


def _closest(shares: Matrix, found: list[Vector]) -> Vector:
    """The longest set of columns that sums about as well as any."""

    def error(at: Vector) -> float:
        excess = np.nansum(shares[:, at], axis=1) - 1
        complete = ~np.isnan(shares[:, at]).any(axis=1) & (excess > -1)
        return float(np.mean(np.where(complete, np.abs(excess), excess.clip(min=0))))

    errors = [error(at) for at in found]
    near = [at for at, e in zip(found, errors, strict=True) if e <= 1.25 * min(errors) + 1e-9]
    return max(near, key=len)
