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
MOST_NAMED = 5  # of the troubled batches, at the top of a page
_FEW_BATCHES = 8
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

    def moment(self, time: float) -> pd.Timestamp:
        assert self.start is not None
        return (self.start + pd.Timedelta(hours=time * self._hours)).round(
            "h" if self._days > 3 else "min"
        )

    def time(self, value: float, *, brief: bool = False) -> str:
        """`day 4.2` or `16.5 h`, or the date if the batch has dates."""
        if self.start is not None:
            moment = self.moment(value)
            day = f"{moment.day}\u00a0{moment:%b}" + (f" {moment:%H:%M}" if self._days < 7 else "")
            return day if brief else f"{moment:%Y-%m-%d %H:%M}"
        unit, number = self.running.time_unit, _short(value)
        before = {"d": "day", "week": "week", "month": "month", None: self.running.roles.time}
        return f"{before[unit]} {number}" if unit in before else f"{number} {unit}"

    def duration(self, length: float) -> str:
        unit = self.running.time_unit
        if self.start is not None and length * self._hours >= 24:
            unit, length = "d", length * self._hours / 24
        number, word = (
            _short(length, 2),
            {"d": "day", "week": "week", "month": "month"}.get(unit or ""),
        )
        return (
            f"{number} {word}{'s' * (number != '1')}" if word else f"{number} {unit or ''}".strip()
        )

    @cached_property
    def axis(self) -> tuple[str, float]:
        """The label of a figure's time axis, and what a time is multiplied by on it."""
        if self.start is None:
            return str(self.running.roles.time), 1
        return ("age (days)", self._hours / 24) if self._days > 3 else ("age (h)", self._hours)

    @property
    def _hours(self) -> float:
        return HOURS[str(self.running.time_unit)]

    @cached_property
    def _days(self) -> float:
        """The length of a course."""
        batches = self.outlook.batches
        return (
            max(one.times.max(initial=0) for one in (*batches.past, *batches.running))
            * self._hours
            / 24
        )

    def value(self, column: str, value: float) -> str:
        """To the digits that tell a course's values apart, so that a gravity reads 1.012."""
        return f"{value:.{self.outlook.batches.decimals[column]}f}"

    def sentences(self) -> list[str]:
        return list(filter(None, [self.flag(), self.stall(), self.heading(), self.advice()]))

    def stall(self) -> str:
        return f"This batch {self._stall()}" if self.outlook.stalls else ""

    def flag(self) -> str:
        if not (found := listed(self._departures(), 3)):
            return ""
        if not self.outlook.outside_range:
            return f"A little outside the past range: {found}."
        return (
            f"This batch is outside the range of past batches: {found}. They may be a poor guide "
            "to it, so trust the forecast and its bands less."
        )

    def trouble(self) -> str:
        """Why it needs a look, if it does."""
        if not self.state.is_trouble:
            return ""
        outlook, name = self.outlook, self.name
        found, age = listed(self._departures(), 2), self.duration(outlook.now)
        missed = f"{outlook.batches.condition} is not met by {self._end()}"
        doubt = f"The chance that {missed} is {self.doubt()}."
        reasons = {
            State.OVERDUE: f"{name} is overdue: at {age} it has outlasted past batches like it.",
            State.UNLIKELY: f"{name} is not expected to get there. {doubt}",
            State.UNUSUAL: f"{name} is outside the range of past batches: {found}.",
            State.AT_RISK: f"{name} is at risk. {doubt}",
        }
        return f"{name} {self._stall()}" if outlook.stalls else reasons[self.state]

    def doubt(self) -> str:
        """The chance that the condition is not met, while that is open."""
        if not (crossing := self.outlook.crossing) or crossing.already:
            return ""
        share = crossing.chance_not_met
        return "under 1%" if share < 0.01 else "over 99%" if share > 0.99 else f"{share:.0%}"

    def _end(self, *, brief: bool = False) -> str:
        return self.time(self.outlook.end, brief=brief) if len(self.outlook.times) else ""

    def _stall(self) -> str:
        first, *others = self.outlook.stalls
        value, length = self.value(first.column, first.value), self.outlook.now - first.since
        text = (
            f"has stalled: {first.column} is at {value}, and has hardly moved for "
            f"{self.duration(length)}."
        )
        if first.usual is not None:
            usual = self.value(first.column, first.usual)
            text += f" From there, even slow past batches moved by {usual} in that time."
        names = listed([stall.column for stall in others], 3)
        return f"{text} The same goes for {names}." if others else text

    def _departures(self) -> list[str]:
        """Short of a flag, only the columns of the condition deserve a mention."""
        outside, condition = self.outlook.departures, self.outlook.batches.condition
        watched = condition.columns if condition else []
        latest = {
            row.column: row for row in outside.itertuples() if row.flagged or row.column in watched
        }
        return [
            f"{row.column} is {self.value(row.column, row.value)} at {self.time(row.time)} "
            f"(past: {self.value(row.column, row.low)} to {self.value(row.column, row.high)})"
            for row in sorted(latest.values(), key=lambda row: row.column not in watched)
        ] + [f"no past batch had {design}" for design in self.outlook.new_designs]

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
        end, count = self._end(), len(outlook.batches.past)
        if crossing is None:
            basis = "its own curve alone" if outlook.is_unguided else f"{count} past batches"
            return (
                f"The forecast runs from {self.time(outlook.now)} to {end}, and rests on {basis}. "
                "`--until` gives the time of a condition."
            )
        ends = "where this forecast ends" if outlook.is_unguided else "where past batches end"
        chance = f"The chance that it is not met by {end}, {ends}, is {self.doubt()}."
        if np.isinf(crossing.low):
            return f"{condition} is not expected. {chance}"
        if np.isinf(crossing.time):
            verdict = "cannot be foreseen yet" if self.state is State.EARLY else "is not expected"
            early = f"though it could be met from {self.time(crossing.low)} on"
            return f"{condition} {verdict}, {early}. {chance}"
        interval = f"{outlook.coverage:.0%} interval: {self.interval()}"
        return f"{condition} is expected at {self.time(crossing.time)} ({interval}). {chance}"

    def interval(self, *, brief: bool = False) -> str:
        if not (crossing := self.outlook.crossing):
            return ""
        low, high = (
            self.time(time, brief=brief) if np.isfinite(time) else f"after {self._end(brief=brief)}"
            for time in (crossing.low, crossing.high)
        )
        return low if low == high else f"{low} to {high}"

    def advice(self) -> str:
        sample = self.outlook.next_sample
        if sample is None:
            return ""
        what = "interval" if self.outlook.crossing else "bands"
        gain = "" if sample.share < _WORTH_A_SAMPLE else ", though not by much"
        return f"A sample at {self.time(sample.time)} would narrow the {what} most{gain}."

    def row(self) -> dict[str, Any]:
        """Its row of batches.csv."""
        outlook, sample = self.outlook, self.outlook.next_sample
        answer = {key: getattr(outlook.crossing, key, np.nan) for key in ("time", "low", "high")}
        dates = {
            name: f"{self.moment(time):%Y-%m-%d %H:%M}" if np.isfinite(time) else ""
            for name, time in zip(("date", "date_low", "date_high"), answer.values(), strict=True)
            if self.start is not None
        }
        return {
            "batch": self.name,
            **answer,
            "chance_not_met": getattr(outlook.crossing, "chance_not_met", np.nan),
            "stalled": bool(outlook.stalls),
            "state": str(self.state),
            "last_sample": outlook.now,
            "next_sample": sample.time if sample else np.nan,
            **dates,
            "remark": self.trouble()
            or (outlook.refusal.fact if self.state is State.UNKNOWN and outlook.refusal else ""),
        }


def lead(batches: Sequence[Wording], test: Backtest | None, *, every: bool = False) -> list[str]:
    """The sentences that open a report. Of many batches it names the troubled, or `every` one."""
    record = [*_track_record(batches, test), CAUTION]
    if len(batches) == 1:
        return [*batches[0].sentences(), *record]
    counts = Counter(one.state for one in batches)
    troubled = [one for one in batches if one.state.is_trouble]
    states = ", ".join(f"{count} {state}" for state, count in counts.items())
    lines = [one.trouble() for one in troubled[: None if every else MOST_NAMED]]
    if every and batches[0].outlook.batches.condition:
        lines += [f"{one.name}: {one.heading().partition(' The chance')[0]}" for one in batches]
    return [f"Of {len(batches)} running batches: {states}.", *lines, *record]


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


def _short(number: float, digits: int = 3) -> str:
    return f"{number:.{digits}g}" if abs(number) < 10**digits - 0.5 else f"{number:.0f}"
