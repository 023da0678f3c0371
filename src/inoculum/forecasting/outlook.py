"""Everything that is said about a running batch: curves, the time of a condition, and flags."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from inoculum.core.arrays import Vector
from inoculum.forecasting.batches import Batches
from inoculum.forecasting.blend import Projection, band, detection_limits, project
from inoculum.forecasting.condition import Crossing, crossing_times, observed_crossing, summarise
from inoculum.forecasting.departures import find_departures
from inoculum.forecasting.grid import was_measured


@dataclass(frozen=True)
class Outlook:
    """`curves` has the columns column, time, forecast, low and high.

    `departures` lists values outside the past range, `flagged` if far outside, and `false_alarms`
    counts the past batches that the same rule flags.
    `path_times` holds the condition's time on each possible path.
    """

    batches: Batches
    coverage: float
    curves: pd.DataFrame
    crossing: Crossing | None
    path_times: Vector
    departures: pd.DataFrame
    false_alarms: int
    weights: dict[str, float]

    @property
    def outside_range(self) -> bool:
        return bool(self.departures["flagged"].any() or self.batches.new_designs)


def look_ahead(batches: Batches, coverage: float) -> Outlook:
    running, setting, watched = batches.running, batches.setting, batches.watched
    projection = project(batches.past, [running], setting)
    crossing, path_times = None, np.empty(0)
    if batches.condition:
        crossing = observed_crossing(running, setting, batches.condition, watched)
        if crossing is None:
            path_times = crossing_times(running, projection, 0, setting, batches.condition, watched)
            crossing = summarise(path_times, coverage)
    departures, false_alarms = find_departures(batches.past, running, setting.nodes, watched)
    departures["column"] = [batches.columns[at] for at in departures["column"]]
    return Outlook(
        batches,
        coverage,
        _curves(batches, projection, coverage),
        crossing,
        path_times,
        departures,
        false_alarms,
        projection.weights,
    )


def _curves(batches: Batches, projection: Projection, coverage: float) -> pd.DataFrame:
    setting, centre = batches.setting, projection.centre[0]
    half_width = projection.spread[0] * projection.errors.multiple(coverage)
    low, high = band(centre, half_width, detection_limits(batches.past))
    values = {"forecast": centre, "low": low, "high": high}
    keys = [batches.columns, setting.nodes[setting.known :]]
    curves = pd.DataFrame(
        {name: one.clip(setting.lowest, setting.highest).T.ravel() for name, one in values.items()},
        pd.MultiIndex.from_product(keys, names=["column", "time"]),
    )
    return curves[
        was_measured(batches.past, setting.nodes)[setting.known :].T.ravel()
    ].reset_index()
