"""Findings about single samples: copies, twins and failed runs."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.metrics.pairwise import euclidean_distances

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.notes import Finding, listed
from inoculum.models.samples import fingerprints
from inoculum.preprocessing.smoothing import coarse
from inoculum.training.checks.advice import finding
from inoculum.training.controls import peak_signal
from inoculum.training.study import Study

MOST_TWINS = 5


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
    """Most samples have a few from other groups far nearer than the rest of their class."""
    y, groups = study.samples.y, study.samples.groups
    if signals[0].size < 5 or len(y) < 2 * MOST_TWINS or (study.roles and study.roles.batch):
        return
    probes = np.arange(len(y))[:: len(y) // 300 + 1]
    flat = coarse(signals, 5000).reshape(len(y), -1)
    flat = flat - flat.mean(axis=0)
    distances = euclidean_distances(flat[probes], flat)
    alike = y[probes, None] == y if study.classes else True
    distances = np.where(alike & (groups[probes, None] != groups), distances, np.nan)
    if (share := _share_with_twins(distances)) > 0.5:
        message = f"{share:.0%} of the {study.noun} have near twins that are not in their group."
        yield finding("ungrouped-replicates", message)


def _share_with_twins(distances: Matrix) -> float:
    nearest = np.sort(distances, axis=1)[:, : MOST_TWINS + 1]
    return float((nearest[:, :-1] < 0.6 * nearest[:, 1:]).any(axis=1).mean())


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

    logs = np.log(novelty + 1e-9)
    centre, upper = np.quantile(logs, [0.5, 0.85])
    outlying = logs > centre + max(4 * (upper - centre), np.log(3))
    yield from named("outlying-record", outlying & ~blank, f"Far from all the other {study.noun}")
