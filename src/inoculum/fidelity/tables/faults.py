"""Rows that cannot be, near copies, and curves that jump."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import hypergeom

from inoculum.core.arrays import Vector
from inoculum.core.distances import nearest_distances
from inoculum.data.courses import course_order
from inoculum.data.parts import read_depth
from inoculum.data.relations import Relation
from inoculum.data.table import Roles
from inoculum.fidelity.tables.sides import Scale, Side, batches_of
from inoculum.imputation.gaussian import GaussianImputer

CHANCE = 0.01  # of calling real rows impossible, by the relations that are not certain
NEAR_SHARE = 0.05
SAME = 1e-6  # deviations


def impossibilities(
    rows: pd.DataFrame, real: pd.DataFrame, roles: Roles, relations: Sequence[Relation] = ()
) -> pd.DataFrame:
    """For each of `rows`, which rules of the real table it breaks."""
    measures = pd.Index([name for name in (roles.time, *roles.measures) if name])
    complete = measures[real[measures].notna().all()]
    faults = {
        "a gap where real rows have none": rows[complete].isna().any(axis=1),
        "a negative amount": (rows[list(roles.amounts)] < 0).any(axis=1),
        "a count that is not whole": (rows[list(roles.counts)] % 1 > 0).any(axis=1),
    }
    known = {name: rows[name].isin(real[name]) | rows[name].isna() for name in roles.categories}
    faults["an unknown category"] = ~pd.DataFrame(known, rows.index).all(axis=1)
    if roles.total:
        off, usual = ((read_depth(frame, roles) / roles.total - 1).abs() for frame in (rows, real))
        # Published shares are rounded, and so miss their total a little.
        faults["parts that miss their total"] = off > 0.001 + usual.fillna(0).quantile(0.95)
    if roles.batch:
        kinds = rows.groupby(roles.batch)[list(roles.constants)].nunique()
        changing = kinds.index[(kinds > 1).any(axis=1)]
        faults["a constant that changes in its batch"] = rows[roles.batch].isin(changing)
    if roles.batch and roles.time:
        keys = rows[[roles.batch, roles.time]]
        faults["a time repeated in its batch"] = keys.duplicated() & keys.notna().all(axis=1)
    batches, doubted = _units(rows, roles), sum(not one.certain for one in relations)
    for relation in relations:
        broken = relation.broken(rows, batches)
        if not relation.certain and broken.any():
            shown = _units(real, roles)[real[relation.columns].notna().all(axis=1)]
            old, new, breaking = (len(set(own)) for own in (shown, batches, batches[broken]))
            # Fisher's test: new real batches may break what has only held so far, but seldom.
            broken &= hypergeom.pmf(breaking, old + new, new, breaking) < CHANCE / doubted
        faults[f"a breach of '{relation}'"] = pd.Series(broken, rows.index)
    return pd.DataFrame(faults)


def _units(frame: pd.DataFrame, roles: Roles) -> Vector:
    return batches_of(frame, roles) if roles.batch else np.arange(len(frame))


@dataclass(frozen=True)
class Gaps:
    """Distances to the nearest real row: of `made` rows, and of `real` rows of another batch.

    A single real batch has no such distances, and then only exact copies count as near.
    """

    made: Vector
    real: Vector

    @property
    def threshold(self) -> float:
        apart = self.real[self.real > SAME]
        return float(np.quantile(apart, NEAR_SHARE)) if len(apart) else SAME

    def near_share(self, gaps: Vector) -> float:
        return float(np.sum(gaps < self.threshold) / max(len(gaps), 1))


def measure_gaps(whole: Side, probes: Side, made: Side, scale: Scale) -> Gaps:
    """`made` rows and real `probes` against the `whole` real table.

    Only numbers count, if there are any, so that a changed label hides no copy.
    """
    sides = (whole, probes, made)
    places = [side.values[:, : len(scale.numbers)] for side in sides]
    if not scale.numbers:
        places = [scale.features(side) for side in sides]
    elif any(np.isnan(rows).any() for rows in places):
        places = list(map(GaussianImputer().fit(places[0]).transform, places))
    own = nearest_distances(places[1], places[0], (probes.batches, whole.batches))
    return Gaps(nearest_distances(places[2], places[0]), own[np.isfinite(own)])


def mean_step(side: Side, scale: Scale) -> float:
    """The mean change between a batch's neighbouring times, in deviations; NaN with no curves."""
    time, batches = scale.roles.time, side.batches
    order = course_order(batches, side.values[:, scale.numbers.index(time)])
    columns = [at for at, name in enumerate(scale.numbers) if name != time]
    steps = np.abs(np.diff(side.values[order][:, columns], axis=0))[np.diff(batches[order]) == 0]
    steps = steps[~np.isnan(steps)]
    return float(steps.mean()) if len(steps) else np.nan
