"""Findings about single samples: copies, twins and failed runs."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from inoculum.core.arrays import Stack, Vector
from inoculum.core.notes import Finding, listed
from inoculum.data.copies import fingerprints
from inoculum.data.replicates import find_replicates
from inoculum.data.table import Roles
from inoculum.data.typos import find_typos
from inoculum.training.checks.advice import finding
from inoculum.training.checks.strays import strays
from inoculum.training.controls import peak_signal
from inoculum.training.study import Study


def duplicates(study: Study) -> Iterator[Finding]:
    X = study.samples.X
    if study.roles and len(study.roles.numbers) < 3:
        return  # so few columns agree by accident
    rows = pd.DataFrame({"copy": fingerprints(X), "y": study.samples.y})
    sets = rows[rows.duplicated("copy", keep=False)].groupby("copy")["y"]
    for code, conflicting in (("conflicting-duplicates", True), ("duplicates", False)):
        found = [y.index for _, y in sets if (y.nunique() > 1) == conflicting]
        if found:
            named = listed((" = ".join(map(study.name, copies[:3])) for copies in found), 4)
            differing = f" but differ in {study.target}" if conflicting else ""
            yield finding(code, f"These {study.noun} are identical{differing}: {named}.")


def ungrouped_replicates(study: Study, signals: Stack) -> Iterator[Finding]:
    """Near twins that the user's own groups part, or that only alignment shows."""
    if study.roles and study.roles.time and study.roles.batch:
        return
    samples = study.samples
    names = np.arange(len(samples)).astype(str)
    if study.roles:  # indicators make twins of all the rows that share their categories
        signals = signals.take(range(signals.shape[1])[: len(study.roles.numbers)], axis=1)
    found = find_replicates(signals, pd.DataFrame(), samples.y, names, np.full(len(names), ""))
    if found is None:
        return
    parted = pd.Series(samples.groups).groupby(found.groups).transform("nunique") > 1
    if parted.mean() > 0.25:
        message = f"{parted.mean():.0%} of the {study.noun} have near twins in other groups."
        yield finding("ungrouped-replicates", message)


def typos(study: Study) -> Iterator[Finding]:
    """Numbers far from the rest of their column, as 9999 among twenties, or from their course."""
    samples, roles = study.samples, study.roles or Roles()
    frame = pd.DataFrame(samples.X if study.roles else {}, copy=False).reset_index(drop=True)
    if not study.classes:
        frame = frame.assign(**{study.target: samples.y})
        roles = replace(roles, numbers=(study.target, *roles.numbers))
    names = [name for name in roles.numbers if name not in roles.parts]
    marked = find_typos(frame, roles) if names else frame
    found = [
        f"{name} is {frame[name][at]:.6g} in {study.name(at)}"
        for name in names
        for at in np.flatnonzero(marked[name] | strays(frame[name].to_numpy(float))).tolist()
    ]
    if found:
        yield finding("typo", f"Far from the values around it: {listed(found, 5)}.")


def faulty_samples(study: Study, novelty: Vector) -> Iterator[Finding]:
    def named(code: str, marked: Vector, fault: str) -> Iterator[Finding]:
        if marked.any():
            yield finding(
                code, f"{fault}: {listed(map(study.name, np.flatnonzero(marked).tolist()))}."
            )

    blank = np.zeros(len(novelty), bool)
    if study.records is not None:
        signal = pd.Series(peak_signal(study.samples.X))
        usual = (
            signal.groupby(study.samples.y).transform("median")
            if study.classes
            else signal.median()
        )
        blank = (signal < 0.1 * np.minimum(usual, signal.median())).to_numpy()
        yield from named("blank-record", blank, "Hardly any signal is in")
        saturated = study.sheet.get("saturated", pd.Series(0.0, signal.index)).to_numpy(float) > 0
        yield from named("saturated-record", saturated, "The detector was saturated in")

    logs = np.log(novelty / (novelty.max() or 1) + 1e-9)
    centre, upper = np.quantile(logs, [0.5, 0.85])
    outlying = logs > centre + max(4 * (upper - centre), np.log(3))
    yield from named("outlying-record", outlying & ~blank, f"Far from all the other {study.noun}")
