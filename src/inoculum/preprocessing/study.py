"""Reduction of a study's files, one at a time, onto one grid."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.errors import InputError
from inoculum.core.options import RecordOptions
from inoculum.core.parallel import parallel_map
from inoculum.core.records import RecordSet
from inoculum.io.checksums import checksum
from inoculum.io.source import Source
from inoculum.io.study import Listing
from inoculum.preprocessing.coverage import narrowed, shortfalls
from inoculum.preprocessing.plan import Plan
from inoculum.preprocessing.planning import plan_reduction
from inoculum.preprocessing.reduction import Reading, compress, finish

MOST_VALUES = 2_000_000_000
OTHER_RIP, OTHER_SPAN, OTHER_STEP = 0.1, 0.1, 0.25  # relative differences that matter


def reduce_study(listing: Listing, options: RecordOptions, plan: Plan | None = None) -> RecordSet:
    """Repeat `plan`, or make one from a typical file and the axes of the rest.

    Blanks and QC runs have no say in the grid.
    """
    sources = listing.sources
    needed = (listing.samples["role"] == "sample").to_numpy()
    notes: list[str] = []
    if plan is None:
        deciding = np.flatnonzero(needed) if needed.any() else np.arange(len(sources))
        plan, stack, readings = _compress_like_typical(sources, deciding, options)
        extents = [readings[at].extents for at in deciding]
        plan, notes = narrowed(plan, extents, [sources[at].name for at in deciding])
    else:
        stack, readings = _compress_all(sources, plan)
    for source, reading, need in zip(sources, readings, needed, strict=True):
        notes += shortfalls(plan, reading.extents, source.name, need)

    samples = listing.samples.assign(saturated=[reading.saturated for reading in readings])
    return RecordSet(
        _finished(stack, plan),
        plan.reduced_axes,
        plan.kind,
        samples,
        plan.settings(),
        _checksums(listing),
        (*listing.notes, *notes, *_remarks(plan, readings, sources)),
    )


def _compress_like_typical(
    sources: Sequence[Source], deciding: Vector, options: RecordOptions
) -> tuple[Plan, Stack, list[Reading]]:
    """Axes are known only once the files are read, so the first file stands in for the rest.

    If its length or rate proves unusual, the files are read again.
    """
    plan = _plan_from(sources[deciding[0]], options)
    stack, readings = _compress_all(sources, plan)
    sizes = np.log([np.r_[np.ptp(readings[at].extents, 1), readings[at].steps] for at in deciding])
    limits = np.repeat([OTHER_SPAN, OTHER_STEP], len(plan.axes))
    oddness = np.abs((sizes - np.median(sizes, axis=0)) / limits).max(axis=1)
    if oddness[0] > oddness.min() + 1:
        del stack
        plan = _plan_from(sources[deciding[oddness.argmin()]], options)
        stack, readings = _compress_all(sources, plan)
    return plan, stack, readings


def _plan_from(source: Source, options: RecordOptions) -> Plan:
    return plan_reduction(source.read(), source.name, options)


def _compress_all(sources: Sequence[Source], plan: Plan) -> tuple[Stack, list[Reading]]:
    shape = [len(axis.compressed) for axis in plan.axes]
    if len(sources) * np.prod(shape, dtype=float) > MOST_VALUES:
        raise InputError(
            f"{len(sources)} records of {' x '.join(map(str, shape))} points are more than "
            f"{MOST_VALUES:,} values.\nRaise --level, or use --crop."
        )
    stack = np.empty((len(sources), *shape), np.float32)
    readings = []
    results = parallel_map(partial(_compress_file, plan), sources, "Reading", prefer="threads")
    for at, (values, reading) in enumerate(results):
        stack[at] = values
        readings.append(reading)
    return stack, readings


def _compress_file(plan: Plan, source: Source) -> tuple[Vector | Matrix, Reading]:
    record = source.read()
    # Files need not list their detectors in one order.
    unasked = plan.channel and not source.options.channel and len(record.channels) > 1
    if unasked and record.channel != plan.channel:
        record = replace(source, options=replace(source.options, channel=plan.channel)).read()
    return compress(record, source.name, plan)


def _checksums(listing: Listing) -> dict[str, str]:
    """The runs of a wide sheet share one file."""
    names = {
        source.path: source.path.name if source.member else file
        for source, file in zip(listing.sources, listing.samples["file"], strict=True)
    }
    digests = parallel_map(checksum, list(names), "Checksums", prefer="threads")
    return dict(zip(names.values(), digests, strict=True))


def _finished(stack: Stack, plan: Plan) -> Stack:
    """A finished record is no larger than a compressed one, so it reuses the same memory."""
    shape = [len(axis.values) for axis in plan.reduced_axes]
    finished = stack.ravel()[: len(stack) * int(np.prod(shape))].reshape(-1, *shape)
    for at, values in enumerate(stack):
        finished[at] = finish(values, plan)
    return finished


def _remarks(plan: Plan, readings: Sequence[Reading], sources: Sequence[Source]) -> list[str]:
    found: dict[str, list[str]] = {}
    for reading, source in zip(readings, sources, strict=True):
        for remark in _oddities(plan, reading):
            found.setdefault(remark, []).append(source.name)
    return [
        f"{names[0]}{f' and {len(names) - 1} more' if names[1:] else ''}: {remark}"
        for remark, names in found.items()
    ]


def _oddities(plan: Plan, reading: Reading) -> list[str]:
    remarks = ["empty cells were read as 0."] if reading.empty_cells else []
    if plan.channel and reading.channel and reading.channel != plan.channel:
        remarks.append(f"the channel is {reading.channel}, not {plan.channel}. See --channel.")
    if plan.rip and reading.rip:
        if abs(reading.rip.time / plan.rip.time - 1) > OTHER_RIP:
            remarks.append(
                f"the RIP lies far from the usual {plan.rip.time:.2f} ms. Unless the instrument "
                "is another, a different peak was taken for it: check with `inspect --plot`."
            )
        if reading.rip.height * plan.rip.height < 0:
            remarks.append("the RIP points the other way, as in the other polarity.")
    return remarks
