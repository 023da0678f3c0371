"""Findings about how the study was laid out: its groups, dates and other columns."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from inoculum.core.arrays import Vector
from inoculum.core.notes import Finding, listed
from inoculum.core.scoring import is_numeric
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
    if study.classes and (counts == 1).any():
        alone = listed(classes[counts == 1])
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


def nested_groups(study: Study) -> Iterator[Finding]:
    """A column of names that gathers the groups into many small families, unlike a treatment."""
    groups, count = pd.Series(study.samples.groups), study.group_count
    y = pd.Series(study.samples.y)
    for name, column in study.sheet.select_dtypes(exclude="bool").items():
        is_subject = names_a_subject(name)
        if name == "date" or (column.dtype.kind == "f" and not is_subject):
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
    if not study.classes:
        return
    columns = {"the date": np.where(np.isnat(study.dates), np.nan, study.dates.astype(float))}
    for name, column in study.sheet.items():
        if names_a_nuisance(name):
            # Far apart, so that only samples with the same value are neighbours.
            codes = pd.factorize(column.replace("", None))[0]
            columns[f"'{name}'"] = np.where(codes < 0, np.nan, codes * 1e9)
    for name, values in columns.items():
        cells = pd.DataFrame({"group": study.samples.groups, "y": study.samples.y, "at": values})
        cells = cells.dropna().drop_duplicates(["group", "y"]).head(1500)
        if len(cells) > 5 and (told := _foretold(cells, len(study.classes))).any():
            classes = listed(np.array(study.classes)[told])
            yield finding(
                "label-confounded", f"By itself, {name} foretells these classes: {classes}."
            )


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
