"""A forecast in plain sentences."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from inoculum.core.notes import listed
from inoculum.data.roles import outer_batch
from inoculum.data.table import Table
from inoculum.data.vocabulary import HOURS
from inoculum.forecasting.backtest import Backtest, Timing
from inoculum.forecasting.outlook import Outlook
from inoculum.forecasting.states import State, state_of
from inoculum.io.tables.writing import spell_times

CAUTION = "This is a forecast, not a food-safety release test: measure before you release a batch."
_FEW_BATCHES, _MOST_NAMED = 8, 5
_WORTH_A_SAMPLE = 0.85  # of the interval's width


@dataclass(frozen=True)
class Wording:
    """Of one batch, in the units and dates of the `running` table."""

    outlook: Outlook
    running: Table

    @property
    def name(self) -> str:
        return self.outlook.course.name

    @cached_property
    def state(self) -> State:
        return state_of(self.outlook)

    @cached_property
    def start(self) -> pd.Timestamp | None:
        """None unless the samples have dates."""
        frame, roles, spelling = self.running.frame, self.running.roles, self.running.spelling
        if not spelling or spelling.starts is None or not self.running.time_unit:
            return None
        is_own = frame[[roles.batch, outer_batch(roles.batch)]].eq(self.name).any(axis=1)
        row = frame[is_own].iloc[:1].assign(**{str(roles.time): 0.0})
        return pd.Timestamp(spell_times(row, self.running)[0])

    def date(self, time: float) -> str:
        if self.start is None or not np.isfinite(time):
            return ""
        hours = HOURS[str(self.running.time_unit)]
        moment = self.start + pd.Timedelta(hours=time * hours)
        return f"{moment.round('h' if self.outlook.end * hours > 72 else 'min'):%Y-%m-%d %H:%M}"

    def time(self, value: float) -> str:
        """`day 4.2` or `16.5 h`, or the date if the batch has dates."""
        unit, number = self.running.time_unit, _short(value)
        before = {"d": "day", "week": "week", "month": "month", None: self.running.roles.time}
        return self.date(value) or (
            f"{before[unit]} {number}" if unit in before else f"{number} {unit}"
        )

    def duration(self, length: float) -> str:
        unit, number = self.running.time_unit, _short(length, 2)
        word = {"d": "day", "week": "week", "month": "month"}.get(unit or "")
        return (
            f"{number} {word}{'s' * (number != '1')}" if word else f"{number} {unit or ''}".strip()
        )

    def value(self, column: str, value: float) -> str:
        """To the digits that tell a course's values apart, so that a gravity reads 1.012."""
        return f"{value:.{self.outlook.batches.decimals[column]}f}"

    def sentences(self) -> list[str]:
        return list(filter(None, [self.flag(), self.stall(), self.heading(), self.advice()]))

    def stall(self) -> str:
        if not (stalls := self.outlook.stalls):
            return ""
        first, others = stalls[0], [stall.column for stall in stalls[1:]]
        value = self.value(first.column, first.value)
        text = (
            f"This batch has stalled: {first.column} is at {value}, and has "
            f"hardly moved since {self.time(first.since)}."
        )
        if first.usual is not None:
            usual = self.value(first.column, first.usual)
            text += f" From there, even slow past batches moved by {usual} in as long."
        return text + (f" The same goes for {listed(others, 3)}." if others else "")

    def flag(self) -> str:
        """Short of a flag, only the columns of the condition deserve a mention."""
        outlook, outside = self.outlook, self.outlook.departures
        condition = outlook.batches.condition
        watched = outside["column"].isin(condition.columns if condition else [])
        shown = pd.concat([outside[watched], outside[outside["flagged"] & ~watched]])
        found = [
            f"{row.column} is {self.value(row.column, row.value)} at {self.time(row.time)} "
            f"(past: {self.value(row.column, row.low)} to {self.value(row.column, row.high)})"
            for row in shown.drop_duplicates("column", keep="last").itertuples()
        ]
        if not outlook.outside_range:
            return f"A little outside the past range: {listed(found, 3)}." if found else ""
        found += [f"no past batch had {design}" for design in outlook.new_designs]
        return (
            f"This batch is outside the range of past batches: "
            f"{listed(found, 3)}. They may be a poor guide to it, so trust the forecast and its "
            "bands less."
        )

    def heading(self) -> str:
        outlook, crossing, condition = (
            self.outlook,
            self.outlook.crossing,
            self.outlook.batches.condition,
        )
        if crossing and crossing.already:
            met = f"{condition} was met already, in the sample of {self.time(crossing.high)}."
            before = f" At {self.time(crossing.low)} it was not."
            return met + before if crossing.low < crossing.high else met
        if outlook.refusal:
            return outlook.refusal.fact
        end, count = self.time(outlook.end), len(outlook.batches.past)
        if crossing is None:
            basis = "its own curve alone" if outlook.is_unguided else f"{count} past batches"
            return (
                f"The forecast runs from {self.time(outlook.now)} to {end}, and rests on {basis}. "
                "`--until` gives the time of a condition."
            )
        doubt = percent(crossing.chance_not_met)
        ends = "where this forecast ends" if outlook.is_unguided else "where past batches end"
        chance = f"The chance that it is not met by {end}, {ends}, is {doubt}."
        if np.isinf(crossing.low):
            return f"{condition} is not expected. {chance}"
        if np.isinf(crossing.time):
            verdict = "cannot be foreseen yet" if self.state is State.EARLY else "is not expected"
            early = f"though it could be met from {self.time(crossing.low)} on"
            return f"{condition} {verdict}, {early}. {chance}"
        interval = f"{outlook.coverage:.0%} interval: {self.interval()}"
        return f"{condition} is expected at {self.time(crossing.time)} ({interval}). {chance}"

    def interval(self) -> str:
        crossing = self.outlook.crossing
        if not crossing:
            return ""
        low, high = (
            self.time(time) if np.isfinite(time) else f"after {self.time(self.outlook.end)}"
            for time in (crossing.low, crossing.high)
        )
        return low if low == high else f"{low} to {high}"

    def advice(self) -> str:
        sample = self.outlook.next_sample
        if sample is None:
            return ""
        what = "interval" if self.outlook.crossing else "bands"
        gain = "though not by much"
        if sample.share < _WORTH_A_SAMPLE:
            gain = f"to about {max(round(sample.share, 1), 0.1):.0%} of the present width"
        return f"A sample at {self.time(sample.time)} would narrow the {what} most, {gain}."

    def row(self) -> dict[str, Any]:
        """Its row of batches.csv."""
        outlook, sample = self.outlook, self.outlook.next_sample
        answer = {key: getattr(outlook.crossing, key, np.nan) for key in ("time", "low", "high")}
        dates = {"date": answer["time"], "date_low": answer["low"], "date_high": answer["high"]}
        return {
            "batch": self.name,
            **answer,
            "chance_not_met": getattr(outlook.crossing, "chance_not_met", np.nan),
            "stalled": bool(outlook.stalls),
            "state": str(self.state),
            "last_sample": outlook.now,
            "next_sample": sample.time if sample else np.nan,
            **{key: self.date(time) for key, time in dates.items() if self.start is not None},
            "remark": " ".join(filter(None, [self.stall(), self.flag()])),
        }


def lead(batches: Sequence[Wording], test: Backtest | None, *, every: bool = False) -> list[str]:
    """The sentences that open a report. Of many batches it names the troubled, or `every` one."""
    record = [*_track_record(batches, test), CAUTION]
    if len(batches) == 1:
        return [*batches[0].sentences(), *record]
    counts = Counter(one.state for one in batches)
    troubled = [one for one in batches if one.state.is_trouble]
    need = {0: "none needs", 1: "1 needs"}.get(len(troubled), f"{len(troubled)} need")
    states = ", ".join(f"{count} {state}" for state, count in counts.items())
    named = batches if every and batches[0].outlook.batches.condition else troubled[:_MOST_NAMED]
    lines = [f"{one.name}: {_in_short(one)}" for one in named]
    return [f"Of {len(batches)} running batches, {need} a look ({states}).", *lines, *record]


def _in_short(one: Wording) -> str:
    """The first sentence of each thing that matters."""
    why = one.stall() or (one.flag() if one.outlook.outside_range else "")
    if one.state is State.OVERDUE and not why:
        why = "It has run longer than past batches did."
    text = why.removeprefix("This batch ").partition(". ")[0].rstrip(".")
    answer = one.heading() if one.outlook.crossing or one.outlook.refusal else ""
    if one.state is not State.AT_RISK:
        answer = answer.partition(" The chance")[0]
    return f"{text}. {answer}".lstrip(". ").strip()


def _track_record(batches: Sequence[Wording], test: Backtest | None) -> list[str]:
    outlook = batches[0].outlook
    if not outlook.batches.has_history:
        return [
            "With too few past batches to learn from, the forecast carries on a curve fitted to "
            "the batch's own samples. That is untested here, and its bands are wide on purpose."
        ]
    if test is None:
        return ["No past batch was sampled before and after this point, so this is untested."]
    text = (
        f"Tested on {test.batches} past batches from the same point{'s' * (len(batches) > 1)}, the "
        f"forecast had {test.ratio:.2f} times the error of the mean past curve or the last value, "
        "whichever did better"
    )
    if np.isfinite(test.coverage):
        text += f"; its {outlook.coverage:.0%} bands held {test.coverage:.0%} of values"
    timing = f" {_confirmed(test.timing, batches[0])}" if test.timing else ""
    rough = " With so few batches, all of this is rough." if test.batches < _FEW_BATCHES else ""
    return [f"{text}.{timing}{rough}"]


def _confirmed(timing: Timing, wording: Wording) -> str:
    gap = f"samples {wording.duration(timing.gap)} apart" if timing.gap else "two samples"
    if timing.undecided == timing.batches:
        return (
            f"The interval for the time could not be checked: past batches met the condition "
            f"somewhere in a gap between {gap}."
        )
    text = (
        f"Of {timing.batches} intervals for the time, measurements confirm {timing.in_interval} "
        f"and contradict {timing.missed or 'none'}"
    )
    if timing.undecided:
        return (
            f"{text}; for {timing.undecided} they cannot tell, as it fell in a gap between {gap}."
        )
    return f"{text}, with {gap}." if timing.gap else f"{text}."


def percent(share: float) -> str:
    return "under 1%" if share < 0.01 else "over 99%" if share > 0.99 else f"{share:.0%}"


def _short(number: float, digits: int = 3) -> str:
    return f"{number:.{digits}g}" if abs(number) < 10**digits - 0.5 else f"{number:.0f}"
