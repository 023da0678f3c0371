"""A study's runs at the resolution of their files, read a few at a time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeVar

import pandas as pd

from inoculum.core.errors import FailedRunError
from inoculum.core.notes import Note
from inoculum.core.options import RecordOptions, Records
from inoculum.core.parallel import parallel_map
from inoculum.data.records import SIMULATED, Record, RecordSet
from inoculum.io.records.folders import is_simulated
from inoculum.io.records.formats import RecordSource
from inoculum.io.records.netcdf import is_prepared
from inoculum.io.records.study import Trained, list_samples
from inoculum.preprocessing.loading import load_records
from inoculum.quantification.signals import measurable

Done = TypeVar("Done")

_AT_ONCE = 4  # a full-size map takes some hundred megabytes while it is read


@dataclass(frozen=True)
class Runs:
    """`samples` is as in a RecordSet, with a row for each of the `sources`.

    `reduction` is empty for raw files. Prepared records are held by their sources, and it says
    how they were reduced.
    """

    samples: pd.DataFrame
    sources: Sequence[RecordSource]
    notes: tuple[Note, ...] = ()
    simulated: bool = False
    reduction: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, data: Records, options: RecordOptions, trained: Trained | None = None) -> Self:
        if isinstance(data, RecordSet) or is_prepared(Path(data)):
            held = load_records(data, options)
            stated = held.conditions.to_dict("records") or [{}] * len(held)
            records = (
                Record(values, held.axes, held.kind, conditions=conditions)
                for values, conditions in zip(held.values, stated, strict=True)
            )
            sources = [
                RecordSource(Path(file), options, held=record)
                for file, record in zip(held.samples["file"], records, strict=True)
            ]
            samples = held.samples.drop(columns="saturated")
            return cls(samples, sources, held.notes, held.simulated, held.reduction)
        listing, simulated = list_samples(Path(data), options, trained), is_simulated(Path(data))
        notes = (*[SIMULATED][:simulated], *listing.guesses, *listing.notes)
        return cls(listing.samples, listing.sources, notes, simulated)

    @cached_property
    def first(self) -> Record:
        """The first run that did not fail. It says what kind of records these are."""
        failures = []
        for source in self.sources:
            try:
                return measurable(source.read(), source.name)
            except FailedRunError as error:
                failures.append(error)
        raise failures[0]

    def each(
        self, work: Callable[[Record, str], Done], description: str
    ) -> list[Done | FailedRunError]:
        """`work(record, name)` for every run, or the error with which that run failed."""

        def attempt(source: RecordSource) -> Done | FailedRunError:
            try:
                return work(measurable(source.read(), source.name), source.name)
            except FailedRunError as error:
                return error.with_traceback(None)  # whose frames hold the raw record

        return list(parallel_map(attempt, self.sources, description, "threads", _AT_ONCE))
