"""Findings about how the study was laid out: its groups, dates and other columns."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from inoculum.core.arrays import Vector
from inoculum.core.notes import Finding, listed
from inoculum.core.scoring import is_numeric
from inoculum.data.records import CONDITIONS, HEADER
from inoculum.data.vocabulary import names_a_nuisance, names_a_subject
from inoculum.training.checks.advice import finding
from inoculum.training.study import Study

FEWEST_GROUPS, FEWEST_PER_CLASS = 6, 3
NEARLY_ALL = 0.98


def groups_per_class(study: Study) -> Iterator[Finding]:
    samples = study.samples
    counts = pd.Series(samples.groups).groupby(samples.y).nunique().to_numpy()
    classes = np.array(study.classes)
    unit = "group" if study.grouped else "sample"
    if study.group_count == 1:
        yield finding("class-in-one-group", f"All the {study.noun} are from one group.")
        return
    untestable = np.bincount(samples.strata, samples.testable) == 0
    if study.classes and (alone := listed(classes[(counts == 1) & untestable])):
        yield finding("class-in-one-group", f"These classes have only one {unit}: {alone}.")
    if study.roles and study.roles.time and not study.grouped:
        course = f"The rows seem to follow one batch through '{study.roles.time}'"
        yield finding("too-few-groups", f"{course}, so each was tested on its neighbours.")
    elif study.group_count < FEWEST_GROUPS:
        yield finding("too-few-groups", f"There are only {study.group_count} {unit}s.")
    elif study.classes and (few := (counts > 1) & (counts < FEWEST_PER_CLASS)).any():
        yield finding(
            "too-few-groups", f"These classes have only two {unit}s: {listed(classes[few])}."
        )


def untested_mixtures(study: Study) -> Iterator[Finding]:
    if unseen := study.task.classes[len(study.classes) :]:
        message = f"These mixtures were never tested on a real sample: {listed(unseen, 6)}."
        yield finding("untested-mixtures", message)


def nested_groups(study: Study) -> Iterator[Finding]:
    """A column of names that gathers the groups into many small families, unlike a treatment."""
    groups, count = pd.Series(study.samples.groups), study.group_count
    y = pd.Series(study.samples.y)
    for name, column in study.sheet.select_dtypes(exclude="bool").items():
        is_subject = names_a_subject(name)
        if (
            name == "date"
            or name.startswith(HEADER)
            or (column.dtype.kind == "f" and not is_subject)
        ):
            continue
        families = column.nunique()
        if not 4 <= families <= 0.75 * count or (column.isna() | (column == "")).any():
            continue
        if column.groupby(groups).nunique().max() > 1:
            continue
        is_amount = pd.to_numeric(column, errors="coerce").notna().all()
        holds_names = is_subject or names_a_nuisance(name) or not is_amount
        is_target = families == y.nunique() and not is_subject
        # Without groups, large families matter too if each has one label: it can be looked up.
        is_loose = not study.grouped and (is_subject or y.groupby(column).nunique().max() == 1)
        if holds_names and not is_target and (is_loose or families >= count / 5):
            unit = "groups" if study.grouped else study.noun
            message = f"The {count} {unit} fall into {families} values of '{name}'."
            yield finding("nested-groups", message)


def confounded_labels(study: Study) -> Iterator[Finding]:
    """Whether when or how the samples were run foretells the target."""
    days = np.where(np.isnat(study.dates), np.nan, study.dates.astype(float))
    times = {"the date": days, "the run order": study.samples.context.run_order}
    if study.roles and study.roles.time and not study.classes:
        times = {}  # amounts are meant to change along a course
    # The order often comes from the dates, and one finding says it.
    found = [_confounded(study, name, at, True) for name, at in times.items() if at is not None]
    yield from islice(filter(None, found), 1)
    for name, column in _circumstances(study).items():
        codes = pd.factorize(column.replace("", None))[0]
        if confounded := _confounded(study, name, np.where(codes < 0, np.nan, codes), False):
            yield confounded


def _circumstances(study: Study) -> dict[str, pd.Series]:
    """The columns that say how the samples were run, by what to call them."""
    stated = {HEADER + name: f"the {name} in the files' headers" for name in CONDITIONS}
    return {
        stated.get(name, f"'{name}'"): column
        for name, column in study.sheet.items()
        if name in stated or names_a_nuisance(name)
    }


def _confounded(study: Study, name: str, values: Vector, ordered: bool) -> Finding | None:
    """`values` are times if they are `ordered`, and otherwise the codes of settings."""
    cells = pd.DataFrame({"group": study.samples.groups, "y": study.samples.y, "at": values})
    cells = cells.dropna().groupby(["group", "y"], sort=False, as_index=False)
    cells = cells.mean() if ordered else cells.first()
    cells = cells.iloc[:: len(cells) // 1500 + 1]
    at, y = cells["at"], cells["y"]
    if len(cells) < 6 or at.nunique() < 2 or y.nunique() < 2:
        return None
    if not study.classes:
        terms = at.rank().to_frame() if ordered else pd.get_dummies(at, drop_first=True)
        message = f"By itself, {name} foretells much of {study.target}."
        return finding("label-confounded", message) if _follows(y, terms, cells["group"]) else None
    if ordered:
        whole = _follows(at, pd.get_dummies(y, drop_first=True), cells["group"])
        whole = whole or _same_turn_in_every_group(cells)
        if at.is_unique:  # a run's neighbours are then often of its own group
            cells = cells.assign(group=cells.index)
    else:
        whole = y.groupby(at).nunique().max() == 1 and 3 * at.nunique() <= cells["group"].nunique()
        cells = cells.assign(at=at * 1e9)  # far apart, so that only equal ones are neighbours
    told = _foretold(cells, len(study.classes))
    if whole and not told.any():
        told[y] = True
    message = f"By itself, {name} foretells these classes: {listed(np.array(study.classes)[told])}."
    return finding("label-confounded", message) if told.any() else None


def _same_turn_in_every_group(cells: pd.DataFrame) -> bool:
    """As when each day's controls are run first."""
    mixed = cells[cells.groupby("group")["at"].transform("nunique") > 1]
    if mixed["group"].nunique() < 4:
        return False
    turns = mixed.groupby("group")["at"].rank(pct=True)
    return _follows(turns, pd.get_dummies(mixed["y"], drop_first=True), mixed["group"])


def _follows(values: pd.Series, terms: pd.DataFrame, groups: pd.Series) -> bool:
    """Whether the terms explain half the variance of the values' ranks, and not by luck.

    The F-test counts each group once, since its samples may well be run together.
    """
    ranks, count = values.rank().to_numpy(), terms.shape[1]
    freedom = (groups.nunique() if groups.nunique() > 3 else len(ranks)) - count - 1
    if freedom < 2 or count > 200:
        return False
    design = np.c_[np.ones(len(ranks)), terms.to_numpy(float)]
    left = np.var(ranks - design @ np.linalg.lstsq(design, ranks)[0]) / ranks.var()
    ratio = (1 - left) / count / (max(left, 1e-9) / freedom)
    return bool(left * (1 + count / freedom) < 0.5 and fdtrc(count, freedom, ratio) < 0.025)


def _foretold(cells: pd.DataFrame, class_count: int) -> Vector:
    """Classes whose samples have mostly their own kind as neighbours, beyond what luck gives."""
    at, groups, y = (cells[name].to_numpy() for name in ("at", "group", "y"))
    gaps = np.where(groups[:, None] == groups, np.inf, np.abs(at[:, None] - at))
    near = (gaps == gaps.min(axis=1, keepdims=True)) & (gaps < 1e8)
    neighbours = (near / np.maximum(near.sum(axis=1, keepdims=True), 1)).astype(np.float32)
    members = np.eye(class_count, dtype=np.float32)[y]
    sizes = np.maximum(members.sum(axis=0), 1)
    base = sizes / len(y)

    def excess(members: np.ndarray) -> Vector:
        return ((members * (neighbours @ members)).sum(axis=0) / sizes - base) / (1 - base + 1e-9)

    rng = np.random.default_rng(0)
    luck = [excess(rng.permutation(members)) * np.sqrt(sizes) for _ in range(200)]
    observed = excess(members)
    return (observed > 0.4) & (observed * np.sqrt(sizes) > np.quantile(np.max(luck, axis=1), 0.98))


def giveaway_columns(study: Study) -> Iterator[Finding]:
    if study.roles is None or len(study.samples) < 12:
        return
    rows = study.samples.take(np.arange(len(study.samples))[:: len(study.samples) // 2000 + 1])
    found = [name for name in study.input_columns if _explained(rows.X[name], rows.y) >= NEARLY_ALL]
    if found:
        message = f"One column alone gives {study.target} almost exactly: {listed(found)}."
        yield finding("giveaway-column", message)


def _explained(column: pd.Series, y: Vector) -> float:
    """How much better the next row in the column's order foretells a row than any other does."""
    if column.count() < len(y) / 2:
        column = column.isna()  # a column filled in for one class alone gives it away too
    known = column.notna().to_numpy()
    codes, y = pd.factorize(column[known], sort=True)[0], y[known]
    # Ties are shuffled, since files are often sorted by the target.
    ordered = y[np.lexsort((np.random.default_rng(0).random(len(y)), codes))]
    if is_numeric(y):
        ranks = pd.Series(ordered).rank().to_numpy()
        return 1 - np.mean(np.diff(ranks) ** 2) / (2 * ranks.var()) if ranks.var() else 0.0
    shares = np.bincount(y) / len(y)
    changes, needed = np.count_nonzero(np.diff(ordered)), np.count_nonzero(shares) - 1
    expected = len(y) * (1 - shares @ shares) - needed
    return float(1 - (changes - needed) / expected) if expected > 3 else 0.0
