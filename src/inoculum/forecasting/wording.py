"""A forecast in plain sentences."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from inoculum.core.notes import listed
from inoculum.data.table import Table
from inoculum.forecasting.backtest import Backtest
from inoculum.forecasting.outlook import Outlook
from inoculum.io.tables.writing import spell_times

CAUTION = "This is a forecast, not a food-safety release test: measure before you release a batch."
_FEW_BATCHES = 8


@dataclass(frozen=True)
class Wording:
    outlook: Outlook
    backtest: Backtest | None
    running: Table

    def lead(self) -> list[str]:
        return [*self.flags(), self.heading(), self.track_record(), CAUTION]

    def time(self, value: float) -> str:
        """`day 4.2` or `16.5 h`, or the date if the running batch has dates."""
        unit, spelling = self.running.time_unit, self.running.spelling
        if spelling and spelling.starts is not None:
            row = self.running.frame.iloc[:1].assign(**{str(self.running.roles.time): value})
            return f"{pd.Timestamp(spell_times(row, self.running)[0]):%Y-%m-%d %H:%M}"
        number = f"{value:.3g}" if abs(value) < 1000 else f"{value:.0f}"
        before = {"d": "day", "week": "week", "month": "month", None: self.running.roles.time}
        return f"{before[unit]} {number}" if unit in before else f"{number} {unit}"

    def heading(self) -> str:
        study, crossing = self.outlook.study, self.outlook.crossing
        end = self.time(study.setting.nodes[-1])
        if crossing is None:
            return (
                f"The forecast runs from {self.time(study.running.times[-1])} to {end}, and rests "
                f"on {len(study.past)} past batches. `--until` gives the time of a condition."
            )
        if crossing.already:
            met = f"{study.condition} was met already, in the sample of {self.time(crossing.high)}."
            before = f" At {self.time(crossing.low)} it was not."
            return met + before if crossing.low < crossing.high else met
        chance = (
            f"The chance that it is not met by {end}, where past batches end, is "
            f"{_chance(crossing.chance_not_met)}."
        )
        if np.isinf(crossing.low):
            return f"{study.condition} is not expected. {chance}"
        if np.isinf(crossing.time):
            early = f"though it could be met from {self.time(crossing.low)} on"
            return f"{study.condition} is not expected, {early}. {chance}"
        high = self.time(crossing.high) if np.isfinite(crossing.high) else f"after {end}"
        interval = f"{self.outlook.coverage:.0%} interval: {self.time(crossing.low)} to {high}"
        return f"{study.condition} is expected at {self.time(crossing.time)} ({interval}). {chance}"

    def flags(self) -> list[str]:
        """Short of a flag, only the columns of the condition deserve a mention."""
        study, outside = self.outlook.study, self.outlook.departures
        watched = outside["column"].isin(study.condition.columns if study.condition else [])
        shown = pd.concat([outside[watched], outside[outside["flagged"] & ~watched]])
        found = [
            f"{row.column} is {row.value:.3g} at {self.time(row.time)} "
            f"(past: {row.low:.3g} to {row.high:.3g})"
            for row in shown.drop_duplicates("column", keep="last").itertuples()
        ]
        if not self.outlook.outside_range:
            return [f"A little outside the past range: {listed(found, 3)}."] if found else []
        found += [f"no past batch had {design}" for design in study.new_designs]
        return [
            f"This batch is outside the range of past batches: {listed(found, 3)}. "
            "They may be a poor guide to it, so trust the forecast and its bands less."
        ]

    def track_record(self) -> str:
        test = self.backtest
        if test is None:
            return "No past batch was sampled before and after this point, so this is untested."
        text = (
            f"Tested on {test.batches} past batches from the same point, the forecast had "
            f"{test.ratio:.2f} times the error of the mean past curve or the last value, whichever "
            f"did better"
        )
        if np.isfinite(test.coverage):
            text += f"; its {self.outlook.coverage:.0%} bands held {test.coverage:.0%} of values"
        if timing := test.timing:
            right = f"{timing.in_interval} of {timing.batches}"
            text += f"; its interval for the time was right for {right}"
        rough = " With so few batches, all of this is rough."
        return f"{text}.{rough if test.batches < _FEW_BATCHES else ''}"


def _chance(share: float) -> str:
    return "under 1%" if share < 0.01 else "over 99%" if share > 0.99 else f"{share:.0%}"
