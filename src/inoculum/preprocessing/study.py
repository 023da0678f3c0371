"""Reduction of a study's files, a few at a time, onto one grid."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.errors import FailedRunError, InputError
from inoculum.core.notes import Decision, Finding, Note, listed
from inoculum.core.options import RecordOptions
from inoculum.core.parallel import parallel_map
from inoculum.data.records import CONDITIONS, HEADER, Record, RecordSet
from inoculum.io.content import checksum, file_of
from inoculum.io.limits import MAX_VALUES
from inoculum.io.records.conditions import detector_in, wavelength_in
from inoculum.io.records.formats import RecordSource
from inoculum.io.records.study import Listing
from inoculum.preprocessing.conditions import check_signal, with_conditions
from inoculum.preprocessing.plan import Plan, plan_reduction
from inoculum.preprocessing.reduction import NoSpectraError, Observation, compress, finish
from inoculum.preprocessing.soundness import narrowed, shortfalls

OTHER_RIP, OTHER_SPAN, OTHER_STEP = 0.1, 0.1, 0.25  # relative differences that matter
_MEMORY = 2 << 30  # bytes for the raw records that are being read at once

Outcome: TypeAlias = Observation | FailedRunError


def reduce_study(
    listing: Listing, options: RecordOptions, plan: Plan | None = None, *, predicting: bool = False
) -> RecordSet:
    """Repeat `plan`, or make one from a typical file and the axes of the rest.

    A failed run stops the work only if it is one to learn from, or if no other is left. The
    others have no say in the grid either.
    """
    sources, rows = listing.sources, listing.samples
    essential = _to_learn_from(rows) & (not predicting)
    notes: list[Note] = []
    is_new = plan is None
    if plan is None:
        try:
            plan, stack, outcomes = _compress_like_typical(sources, essential, options, True)
        except NoSpectraError as error:
            notes.append(Decision("The runs are read as their total ions.", error.fact))
            plan, stack, outcomes = _compress_like_typical(sources, essential, options, False)
        deciding = [
            (reading.extents, sources[at].name) for at, reading in _read(outcomes, essential)
        ]
        plan, cuts = narrowed(plan, *zip(*deciding, strict=True))
        plan, notes = _within_ions(plan, stack, essential), notes + cuts
    else:
        stack, outcomes = _compress_all(sources, essential, plan)
    notes += _fail_short_runs(outcomes, listing, essential, plan)

    readings = dict(_read(outcomes))
    errors = {at: error for at, error in enumerate(outcomes) if isinstance(error, FailedRunError)}
    if not readings:
        raise errors[0]
    notes += dict.fromkeys(note for reading in readings.values() for note in reading.notes)
    notes += _remarks(plan, readings, sources)
    notes += [Finding("failed-run", f"Not usable: {error.fact}") for error in errors.values()]
    samples = rows.iloc[list(readings)].reset_index(drop=True)
    for name in CONDITIONS:
        if any(stated := [reading.conditions.get(name, "") for reading in readings.values()]):
            samples[HEADER + name] = stated
    records = RecordSet(
        _finished(stack, list(readings), plan),
        plan.reduced_axes,
        plan.kind,
        samples.assign(saturated=[reading.saturated for reading in readings.values()]),
        plan.settings(),
        _checksums(listing),
        tuple(dict.fromkeys([*listing.guesses, *listing.notes, *notes])),
        rows.iloc[list(errors)].assign(
            reason=[e.fact.removeprefix(sources[at].name).strip(" .") for at, e in errors.items()]
        ),
    )
    return with_conditions(records) if is_new else records


def _within_ions(plan: Plan, stack: Stack, essential: Vector) -> Plan:
    """Without the masses, at either end, at which no run has an ion."""
    if plan.kind != "mass-spectra":
        return plan
    time, mass = plan.axes
    held = np.any([stack[at].any(axis=0) for at in np.flatnonzero(essential)], axis=0)
    seen = mass.compressed[held & mass.kept]
    if len(seen) < 2:
        raise InputError(
            "Fewer than two masses are left.\nWiden `--crop`, or give one as `--channel mz=326`."
        )
    return replace(plan, axes=(time, replace(mass, shared=(float(seen[0]), float(seen[-1])))))


def _to_learn_from(rows: pd.DataFrame) -> Vector:
    """The labelled samples; failing those, all samples; failing those, all records."""
    samples = (rows["role"] == "sample").to_numpy()
    labelled = samples & (rows["label"] != "").to_numpy()
    return labelled if labelled.any() else samples | (not samples.any())


def _read(
    outcomes: Sequence[Outcome], among: Vector | None = None
) -> list[tuple[int, Observation]]:
    return [
        (at, outcome)
        for at, outcome in enumerate(outcomes)
        if isinstance(outcome, Observation) and (among is None or among[at])
    ]


def _fail_short_runs(
    outcomes: list[Outcome], listing: Listing, essential: Vector, plan: Plan
) -> list[Note]:
    """Turn the outcomes of runs far short of the grid into failures, and note the nearly whole."""
    notes = []
    for at, reading in _read(outcomes):
        is_sample = listing.samples["role"][at] == "sample"
        try:
            notes += shortfalls(plan, reading.extents, listing.sources[at].name, is_sample)
        except FailedRunError as error:
            if essential[at]:
                raise
            outcomes[at] = error
    return notes


def _compress_like_typical(
    sources: Sequence[RecordSource], essential: Vector, options: RecordOptions, spectra: bool
) -> tuple[Plan, Stack, list[Outcome]]:
    """Axes are known only once the files are read, so the first file stands in for the rest.

    If its length or rate proves unusual, the files are read again. Without `spectra`, those of a
    mass spectrometer are read as their totals.
    """
    deciding = np.flatnonzero(essential)
    plan = _plan_from(sources[deciding[0]], options, spectra)
    stack, outcomes = _compress_all(sources, essential, plan)
    sizes = np.log([np.r_[np.ptp(x.extents, 1), x.steps] for _, x in _read(outcomes, essential)])
    limits = np.repeat([OTHER_SPAN, OTHER_STEP], len(plan.axes))
    oddness = np.abs((sizes - np.median(sizes, axis=0)) / limits).max(axis=1)
    if oddness[0] > oddness.min() + 1:
        del stack
        plan = _plan_from(sources[deciding[oddness.argmin()]], options, spectra)
        stack, outcomes = _compress_all(sources, essential, plan)
    return plan, stack, outcomes


def _plan_from(source: RecordSource, options: RecordOptions, spectra: bool) -> Plan:
    record = source.read()
    plain = replace(record, spectra=None)
    return plan_reduction(record if spectra else plain, source.name, options)


def _compress_all(
    sources: Sequence[RecordSource], essential: Vector, plan: Plan
) -> tuple[Stack, list[Outcome]]:
    shape = [len(axis.compressed) for axis in plan.axes]
    if len(sources) * np.prod(shape, dtype=float) > MAX_VALUES:
        raise InputError(
            f"{len(sources)} records of {' x '.join(map(str, shape))} points are more than "
            f"{MAX_VALUES:,} values.\nRaise `--level`, or use `--crop`."
        )
    stack = np.empty((len(sources), *shape), np.float32)

    fatal: dict[int, InputError] = {}

    def fill(at: int) -> Outcome | None:
        if at > min(list(fatal), default=at):
            return None
        try:
            stack[at], reading = _compress_file(plan, sources[at])
        except InputError as error:
            if isinstance(error, FailedRunError) and not essential[at]:
                return error.with_traceback(None)  # whose frames hold the raw record
            fatal[at] = error
            return None
        return reading

    most = max(1, _MEMORY // _bytes_to_read(sources, plan))
    outcomes = list(parallel_map(fill, range(len(sources)), "Reading", "threads", most))
    if fatal:  # the first in the list, and not the first that a thread came upon
        raise fatal[min(fatal)]
    return stack, list(filter(None, outcomes))


def _bytes_to_read(sources: Sequence[RecordSource], plan: Plan) -> int:
    """Roughly, for one record: its floats, and a few copies of its file while that is parsed."""
    largest = max(file_of(path).stat().st_size for path in {source.path for source in sources})
    dense = plan.axes[: 1 if plan.kind == "mass-spectra" else None]
    return 8 * math.prod(axis.source.count for axis in dense) + 4 * largest


def _compress_file(plan: Plan, source: RecordSource) -> tuple[Vector | Matrix, Observation]:
    record, asked = source.read(), source.options.channel
    if plan.channel and not asked and len(record.channels) > 1 and record.channel != plan.channel:
        record = replace(
            source, options=replace(source.options, channel=_like(record, plan))
        ).read()
    check_signal(
        record.conditions, plan, source.name, chosen=asked not in (None, plan.channel_asked)
    )
    return compress(record, source.name, plan)


def _like(record: Record, plan: Plan) -> str:
    """Files need not list their channels in one order, nor give a wavelength the same letter."""
    usual = plan.channel or ""
    kind_in = wavelength_in if wavelength_in(usual) else detector_in
    alike = [name for name in record.channels if kind_in(usual) and kind_in(name) == kind_in(usual)]
    # Models of earlier releases know a channel by less of its name.
    named = sorted((name for name in record.channels if name.startswith(usual)), key=len)
    return next(iter([*named, *alike]), wavelength_in(usual) or usual)


def _checksums(listing: Listing) -> dict[str, str]:
    """The runs of a wide sheet share one file."""
    names = {
        file_of(source.path): source.path.name if source.member else file
        for source, file in zip(listing.sources, listing.samples["file"], strict=True)
    }
    digests = parallel_map(checksum, list(names), "Checksums", prefer="threads")
    return dict(zip(names.values(), digests, strict=True))


def _finished(stack: Stack, kept: Sequence[int], plan: Plan) -> Stack:
    """A finished record is no larger than a compressed one, so it reuses the same memory."""
    shape = [len(axis.values) for axis in plan.reduced_axes]
    finished = stack.ravel()[: len(kept) * int(np.prod(shape))].reshape(-1, *shape)
    for at, row in enumerate(kept):
        finished[at] = finish(stack[row], plan)
    return finished


def _remarks(
    plan: Plan, readings: Mapping[int, Observation], sources: Sequence[RecordSource]
) -> list[Finding]:
    found: dict[tuple[str, str], list[str]] = {}
    for at, reading in readings.items():
        for remark in _oddities(plan, reading):
            found.setdefault(remark, []).append(sources[at].name)
    return [
        Finding(code, f"{listed(names, 1)}: {remark}") for (code, remark), names in found.items()
    ]


def _oddities(plan: Plan, reading: Observation) -> list[tuple[str, str]]:
    remarks = {"empty-cells": "empty cells were read as 0."} if reading.empty_cells else {}
    same_light = wavelength_in(plan.channel or "") == reading.conditions.get("wavelength")
    if plan.channel and reading.channel and not (plan.channel in reading.channel or same_light):
        remarks["other-channel"] = (
            f"the channel is {reading.channel}, not {plan.channel}. See `--channel`."
        )
    if plan.rip and reading.rip:
        if abs(reading.rip.time / plan.rip.time - 1) > OTHER_RIP:
            remarks["other-rip"] = (
                f"the RIP lies far from the usual {plan.rip.time:.2f} ms. Unless the instrument "
                "is another, a different peak was taken for it: check with `inspect --plot`."
            )
        if reading.rip.height * plan.rip.height < 0:
            remarks["other-polarity"] = "the RIP points the other way, as in the other polarity."
    return list(remarks.items())
