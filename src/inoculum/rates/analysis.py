"""The whole analysis of a table: curves, parameters, the time of a condition, and effects."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from inoculum.core.arrays import Vector
from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, Finding, Note, listed
from inoculum.core.parallel import track
from inoculum.curves.condition import Condition, changing_columns, parse_condition
from inoculum.data.parts import to_shares
from inoculum.data.table import Roles, Table
from inoculum.data.typos import find_typos, typo_findings
from inoculum.io.units import split_unit
from inoculum.rates.design import HAS, Design, read_design
from inoculum.rates.effects import Response, estimate_effects
from inoculum.rates.measures import Measure, fit_measure, time_of
from inoculum.rates.parameters import (
    FEWEST_SAMPLES,
    FLAT,
    GROWTH_RATE,
    IRREGULAR,
    MAX_RATE,
    PLATEAU,
    Estimate,
)
from inoculum.rates.request import KineticsRequest

UNTIL, VALUE = "time_to_condition", "value"
_MOST_PARTS = 30
_MOST_TIMES = 6  # at which batches are compared by their values
_DENSE = 20  # samples, from which a fitted value is surer than a reading


@dataclass(frozen=True)
class Analysis:
    """`settings` has a row for each batch, and `until` the time at which each met `condition`."""

    settings: pd.DataFrame
    design: Design
    measures: list[Measure]
    time: str
    time_unit: str
    units: dict[str, str]
    coverage: float
    condition: Condition | None
    until: dict[str, Estimate]

    def unit_of(self, measure: str, parameter: str) -> str:
        if parameter.endswith(("lag", UNTIL)):
            return self.time_unit
        own = "" if parameter == GROWTH_RATE else self.units[measure]
        per = f"{own} per {self.time_unit or 'unit of time'}".strip()
        return per if parameter.endswith("rate") else own

    def estimates(self, measure: Measure, parameter: str) -> list[Estimate]:
        return [measure.estimate(batch, parameter) for batch in self.settings.index]

    @cached_property
    def batches(self) -> pd.DataFrame:
        columns: dict[str, object] = {}

        def add(name: str, estimates: list[Estimate]) -> None:
            for suffix, part in (("", "value"), ("_low", "low"), ("_high", "high")):
                columns[name + suffix] = [float(f"{getattr(x, part):.6g}") for x in estimates]

        if self.condition:
            add(UNTIL, list(self.until.values()))
            columns[f"{UNTIL}_note"] = [one.reason for one in self.until.values()]
        for measure in self.measures:
            every = {name: self.estimates(measure, name) for name in measure.parameters}
            shapes = {batch: profile.shape for batch, profile in measure.profiles.items()}
            columns[f"{measure.name}_shape"] = self.settings.index.map(shapes)
            for name, estimates in every.items():
                add(f"{measure.name}_{name}", estimates)
            rows = zip(*every.values(), strict=True)
            columns[f"{measure.name}_note"] = [_reasons(list(every), row) for row in rows]
        found = pd.DataFrame(columns, self.settings.index)
        settings = self.settings.drop(columns=["batch", *found], errors="ignore")
        return settings.join(found).rename_axis("batch").reset_index()

    @cached_property
    def responses(self) -> list[Response]:
        """Those that at least half of the batches have."""
        found, columns = [], frozenset(self.design.columns)
        if self.condition:
            times = np.array([one.value for one in self.until.values()])
            name = str(self.condition)
            found.append(Response(name, UNTIL, self.time_unit, times, len(times), columns))
        for measure in self.measures:
            own, (idle, is_idle) = list(self._responses_of(measure)), self.idle(measure)
            found += [replace(one, columns=frozenset([idle])) for one in own if idle]
            asked = (self.has(measure) & ~is_idle).sum()
            for one in own:
                values = np.where(is_idle, np.nan, one.values)
                found.append(replace(one, values=values, asked=asked, columns=one.columns - {idle}))
        return [one for one in found if np.isfinite(one.values).sum() >= max(one.asked / 2, 2)]

    def idle(self, measure: Measure) -> tuple[str, Vector]:
        """The design column with settings at which nothing happens, such as blanks, and those."""
        has, shapes = self.has(measure), {name: x.shape for name, x in measure.profiles.items()}
        is_flat = pd.Series(self.settings.index.map(shapes) == FLAT, self.settings.index)[has]
        for name, cells in self.design.columns[has].items():
            levels = is_flat.groupby(cells, observed=True)
            is_idle = (levels.transform("mean") >= 0.75) & (levels.transform("size") > 1)
            if is_idle.any() and is_flat[~is_idle].mean() < 0.1:
                return name, is_idle.reindex(self.settings.index, fill_value=False).to_numpy()
        return "", np.zeros(len(has), bool)

    def has(self, measure: Measure) -> Vector:
        """Marks the batches in which the measure was followed, and was there to follow."""
        added = self.design.columns.get(HAS + measure.name, pd.Series("yes", self.settings.index))
        return self.settings.index.isin(list(measure.samples)) & (added == "yes").to_numpy()

    def _responses_of(self, measure: Measure) -> Iterator[Response]:
        has, columns = self.has(measure), frozenset(self.design.columns) - {HAS + measure.name}
        for name in measure.parameters:
            every = self.estimates(measure, name)
            values, low, high = np.array([(x.value, x.low, x.high) for x in every]).T
            told = has & (np.abs(values) > 0)
            # Where rates rest on the shape that was assumed, all batches lean the same way.
            doubts = ((high - low) / 4)[told] / np.abs(values[told])
            shared = np.median(doubts) / 2 if name.endswith("rate") and told.any() else 0.0
            unit, values = self.unit_of(measure.name, name), np.where(has, values, np.nan)
            yield Response(measure.name, name, unit, values, has.sum(), columns, shared=shared)
        times = _usual_times(measure)
        read = np.array([_read_at(measure, batch, times) for batch in self.settings.index])
        for time, values in zip(times, np.where(has[:, None], read, np.nan).T, strict=True):
            unit = self.units[measure.name]
            yield Response(measure.name, VALUE, unit, values, has.sum(), columns, time)


def analyse(
    table: Table, request: KineticsRequest, origin: Path
) -> tuple[Analysis, pd.DataFrame, list[Note]]:
    """The analysis, the effects, and what the user should know."""
    frame, roles, notes = _measured(table, request, origin)
    totals = changing_columns(frame, table.roles)
    condition = None
    if request.until is not None:
        condition = parse_condition(request.until, totals, table.time_unit)
        condition, tolerances = condition.with_tolerances(frame, roles)
        notes += tolerances
    watched = condition.columns if condition else []
    names = _chosen(frame, roles, list(totals), watched, origin, notes)
    measures = {
        name: fit_measure(frame, roles, name, request)
        for name in track(names, "Fitting curves", len(names))
    }
    design = read_design(frame, roles, [] if table.roles.has_reads else names)
    settings = frame.groupby(roles.batch, sort=False)[list(roles.constants)].first()
    until = {
        batch: time_of(condition, [measures[name] for name in watched], batch, request.coverage)
        for batch in settings.index
        if condition
    }
    stated = table.spelling.units if table.spelling else {}
    units = {name: stated.get(name) or split_unit(name)[1] for name in names}
    units |= {name: "%" for name in names if name in roles.parts and roles.total == 100}
    time = str(roles.time)
    analysis = Analysis(
        settings,
        design,
        list(measures.values()),
        time,
        table.time_unit or "",
        units,
        request.coverage,
        condition,
        until,
    )
    effects, findings = estimate_effects(design, analysis.responses, request.coverage)
    notes += [*_notes_on_fits(analysis, request), *design.notes, *findings]
    return analysis, effects, [*notes, *_one_sided_gaps(analysis)]


def _measured(
    table: Table, request: KineticsRequest, origin: Path
) -> tuple[pd.DataFrame, Roles, list[Note]]:
    if table.roles.time is None:
        raise InputError(
            f"{origin} has no time column that was recognised, and kinetics needs samples over "
            f"time.\nGive `--time` one of: {listed(table.frame, 30)}."
        )
    measured, notes = table.measured(), list(table.notes)
    if table.synthetic.any() or table.filled.any(axis=None):
        notes.append(Decision("Synthetic rows and filled cells are left out."))
    frame, roles = to_shares(measured.frame, table.roles)
    if table.roles.has_reads:
        notes.append(Decision("Read counts are followed as percentages of each sample."))
    if roles.batch is None:
        frame, roles = (
            frame.assign(batch=origin.stem),
            replace(roles.without("batch"), batch="batch"),
        )
    typos = find_typos(frame, roles)
    notes += typo_findings(frame, roles, typos, request.keep_outliers)
    return frame if request.keep_outliers else frame.mask(typos), roles, notes


def _chosen(
    frame: pd.DataFrame,
    roles: Roles,
    names: list[str],
    watched: list[str],
    origin: Path,
    notes: list[Note],
) -> list[str]:
    counts = frame.groupby(roles.batch)[names].count().max()
    if not (counts > 1).any():
        raise InputError(
            f"{origin} has no number that was measured more than once in a batch.\n"
            "Check `--time` and `--group`; `inoculum inspect` shows how the table was read."
        )
    if once := [name for name in names if counts[name] < 2 and name not in watched]:
        notes.append(Decision(f"Measured only once a batch, and so no curve: {listed(once)}."))
    parts = frame[[name for name in names if name in roles.parts]].mean()
    rare = parts.sort_values(ascending=False).index[_MOST_PARTS:].difference(watched)
    if len(rare):
        what = f"Of {len(parts)} parts, the {_MOST_PARTS} commonest are fitted."
        notes.append(Decision(what, change="`--rank` merges taxa."))
    return [name for name in names if name not in {*once, *rare}]


def _reasons(names: list[str], estimates: tuple[Estimate, ...]) -> str:
    why: dict[str, list[str]] = {}
    for name, estimate in zip(names, estimates, strict=True):
        why.setdefault(estimate.reason, []).append(name)
    return "; ".join(f"{', '.join(which)}: {reason}" for reason, which in why.items() if reason)


def _usual_times(measure: Measure) -> Vector:
    """A few times after the start at which most batches were sampled."""
    every = [np.unique(times) for times, _ in measure.samples.values()]
    counts = np.array([len(times) for times in every])
    count = np.sort(counts)[len(counts) // 2]
    usual = np.median([times for times in every if len(times) == count], axis=0)
    steps = np.linspace(0, count - 1, min(count, _MOST_TIMES + 1))
    return np.array([float(f"{time:.3g}") for time in usual[steps.round().astype(int)[1:]]])


def _read_at(measure: Measure, batch: str, wanted: Vector) -> Vector:
    """The sample taken about then, or else the fitted curve. Nothing is read beyond the samples."""
    if batch not in measure.samples or not len(wanted):
        return np.full(len(wanted), np.nan)
    times, values = measure.samples[batch]
    nearest = np.abs(times - wanted[:, None]).argmin(axis=1)
    is_near = np.abs(times[nearest] - wanted) <= 0.1 * np.diff(np.r_[min(times[0], 0), wanted])
    is_inside = (times[0] <= wanted) & (wanted <= times[-1])
    if is_near.all() and len(times) < _DENSE:
        return values[nearest]
    fitted = np.median(measure.values_at(batch, wanted.clip(times[0], times[-1])), axis=0)
    fitted = np.where(is_near & (len(times) < _DENSE), values[nearest], fitted)
    return np.where(is_near | is_inside, fitted, np.nan)


def _notes_on_fits(analysis: Analysis, request: KineticsRequest) -> Iterator[Note]:
    measures = analysis.measures
    if logs := [one.name for one in measures if one.in_logs]:
        what = f"{listed(logs)}: the curve and the lag are those of the logarithm."
        yield Decision(what, "The values span powers of ten.")
    if not any(one.profiles for one in measures):
        message = f"No batch has {FEWEST_SAMPLES} samples of any measure."
        yield Finding("few-samples", message, "Batches are compared by their values alone.")
    spikes = [
        f"{one.name} of {batch} at {time:.4g}"
        for one in measures
        for batch, curve in one.curves.items()
        if batch in one.profiles and one.profiles[batch].shape != IRREGULAR
        for time in curve.outliers
    ]
    if spikes:
        yield Finding(
            "spikes",
            f"Far from the readings around them, as bubbles are: {listed(spikes, 5)}.",
            "They were not fitted.",
            "Give `--keep-outliers` if they are right.",
        )
    for measure in measures if analysis.design.columns.shape[1] > 1 else ():
        name, is_idle = analysis.idle(measure)
        if name:
            levels = listed(analysis.design.columns.loc[is_idle, name].unique())
            yield Decision(
                f"Batches whose '{name}' is {levels} do not count in the other columns' effects "
                f"on {measure.name}.",
                "It stays flat in them.",
            )
    grown = [one for one in measures if one.is_biomass and not one.in_logs and one.profiles]
    if grown and not request.blank:
        flat = [x.estimates[PLATEAU].value for x in grown[0].profiles.values() if x.shape == FLAT]
        blank = np.median(flat) if flat else 0
        yield Decision(
            f"The specific growth rate of {listed(one.name for one in grown)} takes the values as "
            "they are, so it is too low if they include the medium's own reading.",
            f"The {len(flat)} flat batches read about {blank:.3g}." if blank > 0 else "",
            "`--blank` subtracts that.",
        )


def _one_sided_gaps(analysis: Analysis) -> Iterator[Finding]:
    """A batch with no number is often the fastest or the slowest, so leaving it out is not fair."""
    main = (UNTIL, MAX_RATE, PLATEAU)
    lacking = [
        f"{one.parameter} of {one.measure} ({told} of {one.asked})"
        for one in analysis.responses
        if one.parameter in main and (told := np.isfinite(one.values).sum()) < 0.9 * one.asked
    ]
    if lacking and len(analysis.design.columns.columns):
        yield Finding(
            "effects-on-some",
            f"The effects on {listed(dict.fromkeys(lacking), 4)} lack some batches.",
            "They are often the fastest or slowest, so those effects may be too small.",
            "The effects on the values at each time count every batch.",
        )
