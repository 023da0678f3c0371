"""Samples to learn from, and what else is known about them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from inspect import signature
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd

from inoculum.core.arrays import Stack, Vector
from inoculum.core.folds import independent_groups
from inoculum.core.options import DataOptions, TrainingTask
from inoculum.data.ages import record_ages
from inoculum.data.copies import fingerprints
from inoculum.data.records import Axis, RecordSet
from inoculum.data.replicates import with_replicates
from inoculum.io.targets import read_targets
from inoculum.models.tasks import Task, task_of

Inputs: TypeAlias = Stack | pd.DataFrame

# The fields of a context that have a value for each sample, and that value for a synthetic one.
_OF_MADE = {"groups": -1, "synthetic": True, "weights": 1.0, "dates": np.datetime64("NaT")}
_OF_MADE |= dict.fromkeys(("run_order", "ages"), np.nan)


@dataclass(frozen=True)
class Context:
    """What a step may ask for, by naming it as a keyword of `fit`, `transform` or `fit_resample`.

    What is not known is None.

    Args:
        groups: A whole number for each sample. Synthetic samples descend from every group, and
            have -1.
        synthetic: Marks the samples that were made. They come after the real ones.
        dates: The day on which each was measured.
        run_order: Each one's place among all the runs, controls included.
        axes: Those of the records.
        controls: The blanks and QC runs, as they were read.
        ages: How long each one's culture had grown.
        age_name: What the ages count, such as `hour`.
        weights: How much each one counts in a fit.
    """

    groups: Vector | None = None
    synthetic: Vector | None = None
    dates: Vector | None = None
    run_order: Vector | None = None
    axes: tuple[Axis, ...] | None = None
    controls: RecordSet | None = None
    ages: Vector | None = None
    age_name: str | None = None
    weights: Vector | None = None

    def take(self, rows: Vector | slice) -> Self:
        return self._changed(lambda name, values: values[rows])

    def with_made(self, count: int) -> Self:
        return self._changed(lambda name, values: np.r_[values, np.full(count, _OF_MADE[name])])

    def asked_by(self, method: Callable[..., Any]) -> dict[str, Any]:
        wanted = signature(method).parameters
        return {name: value for name, value in vars(self).items() if name in wanted}

    def _changed(self, change: Callable[[str, Vector], Any]) -> Self:
        known = [name for name in _OF_MADE if getattr(self, name) is not None]
        return replace(self, **{name: change(name, getattr(self, name)) for name in known})


@dataclass(frozen=True)
class Samples:
    """Inputs `X` and the targets `y` of a task."""

    X: Inputs
    y: Vector
    task: Task
    context: Context

    @classmethod
    def real(
        cls, X: Inputs, y: Vector, groups: Vector, classes: Sequence[str] = (), **known: Any
    ) -> Self:
        return cls(X, y, task_of(y, classes), Context(groups, np.zeros(len(y), bool), **known))

    def __len__(self) -> int:
        return len(self.y)

    @property
    def groups(self) -> Vector:
        assert self.context.groups is not None
        return self.context.groups

    @property
    def strata(self) -> Vector:
        return self.task.strata(self.y)

    @property
    def testable(self) -> Vector:
        return self.task.testable(self.y, self.groups)

    @property
    def real_count(self) -> int:
        return int(np.sum(self.groups >= 0))

    def take(self, rows: Vector | slice) -> Self:
        X = self.X.iloc[rows] if isinstance(self.X, pd.DataFrame) else self.X[rows]
        return replace(self, X=X, y=self.y[rows], context=self.context.take(rows))

    def only_real(self) -> Self:
        return self.take(slice(self.real_count))

    def only_made(self) -> Self:
        return self.take(slice(self.real_count, None))

    def with_made(self, X: Inputs, y: Vector) -> Self:
        """From what a sampler gives: these samples, and then the synthetic ones."""
        context = self.context.with_made(len(y) - len(self))
        return replace(self, X=X, y=np.asarray(y, self.y.dtype), context=context)

    def followed_by(self, made: Self) -> Self:
        if not len(made):
            return self
        join = pd.concat if isinstance(self.X, pd.DataFrame) else np.concatenate
        return self.with_made(join([self.X, made.X]), np.concatenate([self.y, made.y]))


def context_of(records: RecordSet) -> Context:
    """What can be known of records whose labels and groups are not."""
    rows, is_control = records.samples, (records.samples["role"] != "sample").to_numpy()
    dates = pd.to_datetime(rows.get("date", pd.Series("", rows.index)), format="ISO8601")
    order = records.run_order()
    return Context(
        synthetic=rows["synthetic"].to_numpy(bool),
        dates=dates.to_numpy().astype("datetime64[D]"),
        run_order=None if order is None else order.ranks.astype(float),
        axes=records.axes,
        controls=records.take(is_control) if is_control.any() else None,
    )


def labelled_records(
    records: RecordSet, used: Vector, origin: Path, task: TrainingTask | None, options: DataOptions
) -> tuple[Samples, RecordSet]:
    """The real records that `used` marks, with their labels as targets; and all the records, with
    their replicates in groups unless the user has named the groups.
    """
    rows = records.samples[used]
    labels = rows["label"].rename(options.target or "label")
    y, classes = read_targets(labels, labels, origin, task, options)
    X = records.values if used.all() else records.values[used]
    records = records if options.group else with_replicates(records, used, y)
    groups = independent_groups(records.samples["group"][used].to_numpy(), fingerprints(X))
    context = replace(context_of(records).take(used), groups=groups)
    if (ages := record_ages(records.samples[used], options.time)) is not None:
        context = replace(context, ages=ages.to_numpy(float), age_name=str(ages.name))
    return Samples(X, y, task_of(y, classes), context), records
