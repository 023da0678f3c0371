"""The default synthesiser of tables, as a sampler for pipelines."""

from dataclasses import fields, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags, check_consistent_length
from sklearn.utils.validation import column_or_1d, validate_data

from inoculum.core.arrays import Vector
from inoculum.core.options import TaskName
from inoculum.data.roles import assign_roles, infer_roles
from inoculum.data.table import Roles
from inoculum.synthesis.sampler import Factor, Sampler
from inoculum.synthesis.tables.coding import encode
from inoculum.synthesis.tables.guarantees import Guarantees
from inoculum.synthesis.tables.recombination import Recombiner

_TARGET, _GROUP = "\0target", "\0group"  # names that no column has


class TreeSampler(Sampler):
    """Adds whole new batches to time courses, and new rows to a plain table. `X` may have gaps.

    Args:
        roles: What the columns of `X` mean; inferred if None.
        factor: Synthetic rows for each real one, rounded up to whole batches.
        task: "classes" or "numbers": what `y` holds. By default it holds classes unless it has
            fractions, as in scikit-learn. A made number is mixed as its row is.
        random_state: Seed of the draws.
        relations: Whether to seek and keep sums, ratios and orderings between columns. The search
            takes longer than the draw, so `train`, which draws in every fold, leaves it out.
    """

    def __init__(
        self,
        roles: Roles | None = None,
        factor: Factor = 1.0,
        random_state: int | None = None,
        task: TaskName | None = None,
        relations: bool = True,
    ) -> None:
        self.roles = roles
        self.factor = factor
        self.random_state = random_state
        self.task = task
        self.relations = relations

    def fit(self, X: Any, y: Any, groups: Vector | None = None) -> Self:
        tabular = isinstance(X, pd.DataFrame)
        X, y = validate_data(self, X, y, skip_check_array=tabular, ensure_all_finite="allow-nan")
        check_consistent_length(X, y, groups)
        frame = pd.DataFrame(X).rename(columns=str).reset_index(drop=True)
        self.targets_ = self._begin(column_or_1d(y))
        target = self.targets_ if self.numeric_ else self.targets_.astype(object)
        self.frame_, self.roles_ = _joined(frame, self.roles, target, groups)
        # Classes keep their shares if each new row has its parent's; a class that changes along
        # a course has to agree with the curves that are made for it, which this also ensures.
        keep = [_TARGET] if _TARGET in self.roles_.categories else []
        self.guarantees_ = Guarantees(self.frame_, self.roles_, keep, self.relations)
        self.coded_ = encode(self.frame_, self.guarantees_.roles, self.guarantees_.copied)
        self.recombiner_ = Recombiner(self.coded_, self.rng_)
        return self

    def fit_resample(self, X: Any, y: Any, groups: Vector | None = None) -> tuple[Any, Vector]:
        """The real rows, then the synthetic ones, which have no gaps and new batch names."""
        rows = self.fit(X, y, groups).frame_
        if count := round(self.factor * len(rows)):
            draw = self.recombiner_.sample(count, np.ones(len(rows), bool), self.rng_)
            made = self.guarantees_.named(*self.guarantees_.rows(draw, self.coded_))
            rows = pd.concat([rows, _typed_like(made, rows)], ignore_index=True)
        targets = rows[_TARGET].to_numpy(self.targets_.dtype)
        rows = rows.iloc[:, : self.n_features_in_]
        if isinstance(X, pd.DataFrame):
            return rows.set_axis(X.columns, axis=1), targets
        return rows.to_numpy(), targets

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _joined(
    frame: pd.DataFrame, roles: Roles | None, y: Vector, groups: Vector | None
) -> tuple[pd.DataFrame, Roles]:
    """One table of the inputs, the target and, unless there is a batch column, the groups."""
    roles = _within(roles or infer_roles(frame), set(frame))
    extra = pd.DataFrame({_TARGET: y})
    if roles.batch is None and groups is not None:
        extra[_GROUP], roles = np.asarray(groups), replace(roles, batch=_GROUP)
    frame = pd.concat([frame, extra], axis=1)
    given = {_TARGET: "category"} if y.dtype.kind != "f" else {}
    keys = [roles.batch] if roles.batch else []
    own = assign_roles(frame[[_TARGET, *keys]], None, roles.batch, given)
    marks = ("numbers", "categories", "constants", "counts", "amounts")
    added = {mark: getattr(roles, mark) + getattr(own, mark) for mark in marks}
    return frame, replace(roles, **added)


def _within(roles: Roles, present: set[str]) -> Roles:
    """The roles of the columns that are `present`. Parts that lack one keep no total."""
    values: dict[str, Any] = {field.name: getattr(roles, field.name) for field in fields(roles)}
    for name, value in values.items():
        if isinstance(value, tuple):
            values[name] = tuple(column for column in value if column in present)
        elif isinstance(value, str) and value not in present:
            values[name] = None
    if values["parts"] != roles.parts and not roles.has_reads:
        values |= {"parts": (), "total": None}
    return Roles(**values)


def _typed_like(made: pd.DataFrame, real: pd.DataFrame) -> pd.DataFrame:
    """A categorical type is kept only where no new names have joined its levels."""
    types = {
        name: kind
        for name, kind in real.dtypes[real.dtypes != made.dtypes].items()
        if not isinstance(kind, pd.CategoricalDtype) or made[name].isin(kind.categories).all()
    }
    return made.astype(types)
