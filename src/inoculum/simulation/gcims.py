"""A simulated GC-IMS study of fermentations: four organisms and their six pairs, hour by hour."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from inoculum.core.parallel import parallel_map
from inoculum.data.records import RecordSet
from inoculum.io.records.folders import write_truth
from inoculum.io.records.mea import write_mea
from inoculum.preprocessing.plan import RELATIVE, AxisGrid, AxisPlan, Plan
from inoculum.preprocessing.rip import PEAK_REGION, Rip
from inoculum.simulation import spectrometer
from inoculum.simulation.elution import drift_knots, drifted
from inoculum.simulation.spectrometer import FULL, SMALL, Injection, Instrument
from inoculum.simulation.volatiles import (
    ORGANISMS,
    RIP_HEIGHT,
    RUN_SECONDS,
    UNSEEN,
    grow,
    interacted,
    planted_peaks,
)

DRIFT = 0.02
CLASSES = [*combinations(ORGANISMS, 1), *combinations(ORGANISMS, 2)]
FIRST_DAY = datetime(2021, 10, 4, 8)
# The hours sampled in each batch of a pure and of a mixed culture.
SMALL_DESIGN = ((4, 4, 4), (4, 4, 4))
FULL_DESIGN = ((7, 7, 7, 7), (6, 6, 5))
_MOST_AT_ONCE = 8  # a full-size record takes 200 MB while it is made


@dataclass(frozen=True)
class Run:
    file: str
    label: str
    batch: str
    hour: int
    stamp: datetime
    shifts: tuple[float, ...]
    injection: Injection
    seed: int


def write_gcims(
    folder: Path, seed: int, full_size: bool, drift: float = DRIFT, interacting: bool = False
) -> None:
    """Write .mea files in the folders of the published study, and the truth as truth.json."""
    pure, mixed = FULL_DESIGN if full_size else SMALL_DESIGN
    design = {codes: pure if len(codes) == 1 else mixed for codes in CLASSES}
    runs = list(_runs(design, drift, 1.0, seed, interacting))
    write = partial(_write_run, folder, FULL if full_size else SMALL)
    list(parallel_map(write, runs, "Simulating", "threads", _MOST_AT_ONCE))
    peaks = planted_peaks()
    truth = {
        "seed": seed,
        "drift": drift,
        "peaks": peaks[~peaks["organism"].isin(UNSEEN.values())].to_dict("records"),
        "shifts": {run.file: run.shifts for run in runs},
    }
    write_truth(truth, folder)


def simulate_records(
    shape: tuple[int, int] = (96, 32),
    *,
    batches: int = 3,
    hours: int = 4,
    drift: float = DRIFT,
    signal: float = 1.0,
    classes: int = len(CLASSES),
    unseen: bool = False,
    interacting: bool = False,
    seed: int = 0,
) -> RecordSet:
    """Records as reduction would leave them, made directly on a grid of this shape.

    Args:
        batches: Batches of each class.
        hours: Records of each batch.
        drift: Largest shift of retention time, as a share of the run.
        signal: Scale of the markers. At 0 the classes do not differ.
        classes: How many classes; the four pure cultures come first, then their pairs.
        unseen: Add a class of a fifth organism, which is in no pair.
        interacting: The organisms of a pair change each other's products.
    """
    chosen = CLASSES[:classes] + ([tuple(UNSEEN)] if unseen else [])
    runs = list(_runs(dict.fromkeys(chosen, (hours,) * batches), drift, signal, seed, interacting))
    plan = _plan(shape)
    times, relative = (axis.values for axis in plan.reduced_axes)
    values = np.empty((len(runs), *shape), np.float32)
    for record, run in zip(values, runs, strict=True):
        rng = np.random.default_rng(run.seed)
        record[:] = spectrometer.reduced_spectrum(run.injection, times, relative, rng)
    samples = pd.DataFrame(
        [(run.file, run.label, run.batch, str(run.hour), run.stamp.isoformat()) for run in runs],
        columns=["file", "label", "group", "hour", "date"],
    ).assign(role="sample", synthetic=False, saturated=0.0)
    return RecordSet(values, plan.reduced_axes, plan.kind, samples, plan.settings()).as_simulated()


def _runs(
    design: Mapping[tuple[str, ...], Sequence[int]],
    drift: float,
    signal: float,
    seed: int,
    interacting: bool,
) -> Iterator[Run]:
    """Every class has its first batch before any has its second, so dates give no label away."""
    for number, (codes, hours_by_batch) in enumerate(design.items()):
        names = [(ORGANISMS | UNSEEN)[code] for code in codes]
        label = " and ".join(names)
        folder = f"GCIMS_{'pure' if len(codes) == 1 else 'mixed'}_cultures/{label}"
        for batch, hours in enumerate(hours_by_batch):
            rng = np.random.default_rng([seed, number, batch])
            day = FIRST_DAY + timedelta(days=batch * len(design) + number)
            name = f"{day:%y%m%d}_{'_'.join(codes)}_Batch_{batch + 1}"
            culture = grow(names, signal, rng)
            culture = interacted(culture, names, signal) if interacting else culture
            for hour, knots in enumerate(drift_knots(drift, hours, rng), start=1):
                stamp = day + timedelta(hours=hour, seconds=int(rng.integers(600)))
                injection = Injection(
                    drifted(culture.retention, knots, RUN_SECONDS),
                    culture.drift,
                    culture.heights((hour - 1) / (hours - 1) if hours > 1 else 1, rng),
                )
                file = f"{folder}/{name}/t{hour}_{stamp:%y%m%d_%H%M%S}.mea"
                shifts = tuple((knots * RUN_SECONDS).round(2).tolist())
                yield Run(
                    file, label, name, hour, stamp, shifts, injection, int(rng.integers(2**62))
                )


def _write_run(folder: Path, instrument: Instrument, run: Run) -> None:
    record = instrument.measure(run.injection, np.random.default_rng(run.seed))
    header = {"Machine type": "simulated by inoculum", "Timestamp": run.stamp.isoformat()}
    (folder / run.file).parent.mkdir(parents=True, exist_ok=True)
    write_mea(replace(record, header=header), folder / run.file)


def _plan(shape: tuple[int, int]) -> Plan:
    """The reduction that would take the simulated files to this grid."""
    instrument = FULL if shape[0] > SMALL.rows else SMALL
    end = float(instrument.axes[0].values[-1])
    grids = AxisGrid("s", 0.0, end, shape[0]), AxisGrid(RELATIVE, *PEAK_REGION, shape[1])
    axes = tuple(
        AxisPlan(
            axis.name, AxisGrid.through(axis.values, axis.unit), grid, 0, (grid.first, grid.last)
        )
        for axis, grid in zip(instrument.axes, grids, strict=True)
    )
    width = 2.355 * spectrometer.DRIFT_WIDTH * spectrometer.RIP_TIME
    return Plan("ion-mobility", axes, True, Rip(spectrometer.RIP_TIME, RIP_HEIGHT, width))
