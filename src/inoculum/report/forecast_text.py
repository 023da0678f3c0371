"""A forecast in plain sentences."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from inoculum.core.table import Table
from inoculum.evaluate.outlook import Outlook
from inoculum.io.selection import listed
from inoculum.io.tables.writing import spell_times

CAUTION = "This is a forecast, not a food-safety release test: measure before you release a batch."
_FEW_BATCHES = 8


@dataclass(frozen=True)
class Wording:
    outlook: Outlook
    running: Table

    def lead(self) -> list[str]:
        return [*self.flags(), self.heading(), self.track_record(), CAUTION]

    def time(self, value: float) -> str:
        """`day 4.2` or `16.5 h`, and the date too if the running batch has dates."""
        unit, spelling = self.running.time_unit, self.running.spelling
        number = f"{value:.3g}" if abs(value) < 1000 else f"{value:.0f}"
        before = {"d": "day", "week": "week", "month": "month", None: self.running.roles.time}
        text = f"{before[unit]} {number}" if unit in before else f"{number} {unit}"
        if spelling and spelling.starts is not None:
            row = self.running.frame.iloc[:1].assign(**{str(self.running.roles.time): value})
            text += f" ({pd.Timestamp(spell_times(row, self.running)[0]):%Y-%m-%d %H:%M})"
        return text

    def heading(self) -> str:
        outlook, study = self.outlook, self.outlook.study
        crossing, end = outlook.crossing, self.time(study.setting.nodes[-1])
        if crossing is None:
            return (
                f"{len(study.columns)} columns are forecast from {self.time(study.running.times[-1])} "
                f"to {end}, from {len(study.past)} past batches. --until gives the time of a condition."
            )
        subject = str(study.condition)
        if crossing.already:
            before = f", and not yet at {self.time(crossing.low)}" * (crossing.low < crossing.high)
            return (
                f"{subject} was met already: in the sample of {self.time(crossing.high)}{before}."
            )
        chance = (
            f"The chance that it is not met by {end}, where past batches end, is "
            f"{_chance(crossing.chance_not_met)}."
        )
        if np.isinf(crossing.time):
            early = f" If it is, {self.time(crossing.low)} is about the earliest."
            return (
                f"{subject} is not expected. {chance}{early if np.isfinite(crossing.low) else ''}"
            )
        high = self.time(crossing.high) if np.isfinite(crossing.high) else f"after {end}"
        return (
            f"{subject} is expected at {self.time(crossing.time)} ({outlook.coverage:.0%} interval: "
            f"{self.time(crossing.low)} to {high}). {chance}"
        )

    def flags(self) -> list[str]:
        if not self.outlook.outside_range:
            return []
        latest = self.outlook.departures.drop_duplicates("column", keep="last")
        watched = self.outlook.study.condition.columns if self.outlook.study.condition else []
        found = [
            f"{row.column} is {row.value:.3g} at {self.time(row.time)} (past: {row.low:.3g} to {row.high:.3g})"
            for row in sorted(latest.itertuples(), key=lambda row: row.column not in watched)
        ]
        found += [f"no past batch had {design}" for design in self.outlook.study.new_designs]
        return [
            f"This batch is outside the range of past batches: {listed(found, 3)}. "
            "They may be a poor guide to it, so trust the forecast and its bands less."
        ]

    def track_record(self) -> str:
        test, count = self.outlook.backtest, len(self.outlook.study.past)
        if test is None:
            return "No past batch has samples before and after this point, so the forecast is untested."
        gain = f"{test.ratio:.2f} times that of the mean past curve or the last value, whichever did better"
        text = (
            f"Tested on {test.batches} past batches from the same point, its error was {gain}, and its "
            f"{self.outlook.coverage:.0%} bands held {test.coverage:.0%} of later values."
        )
        if test.timing:
            text += f" The interval for the time was right for {test.timing.in_interval} of {test.timing.batches}."
        return text + f" {count} batches are few, so all of this is rough." * (count < _FEW_BATCHES)


def _chance(share: float) -> str:
    return "under 1%" if share < 0.01 else "over 99%" if share > 0.99 else f"{share:.0%}"
