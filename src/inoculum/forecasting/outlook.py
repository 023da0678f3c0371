"""Everything that is said about a running batch: curves, the time of a condition, and flags."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from inoculum.core.arrays import Vector
from inoculum.forecasting.blend import Prediction, predict
from inoculum.forecasting.crossing import Crossing, crossing_times, observed_crossing, summarise
from inoculum.forecasting.departures import find_departures
from inoculum.forecasting.grid import was_measured
from inoculum.forecasting.spread import band, detection_limits
from inoculum.forecasting.study import Study


@dataclass(frozen=True)
class Outlook:
    """`curves` has the columns column, time, forecast, low and high.

    `departures` lists values outside the past range, `flagged` if far outside, and `false_alarms`
    counts the past batches that the same rule flags.
    `path_times` holds the condition's time on each possible path.
    """

    study: Study
    coverage: float
    curves: pd.DataFrame
    crossing: Crossing | None
    path_times: Vector
    departures: pd.DataFrame
    false_alarms: int
    weights: dict[str, float]

    @property
    def outside_range(self) -> bool:
        return bool(self.departures["flagged"].any() or self.study.new_designs)


def look_ahead(study: Study, coverage: float) -> Outlook:
    running, setting, watched = study.running, study.setting, study.watched
    prediction = predict(study.past, [running], setting)
    crossing, path_times = None, np.empty(0)
    if study.condition:
        crossing = observed_crossing(running, setting, study.condition, watched)
        if crossing is None:
            path_times = crossing_times(running, prediction, 0, setting, study.condition, watched)
            crossing = summarise(path_times, coverage)
    departures, false_alarms = find_departures(study.past, running, setting.nodes, watched)
    departures["column"] = [study.columns[at] for at in departures["column"]]
    return Outlook(
        study,
        coverage,
        _curves(study, prediction, coverage),
        crossing,
        path_times,
        departures,
        false_alarms,
        prediction.weights,
    )


def _curves(study: Study, prediction: Prediction, coverage: float) -> pd.DataFrame:
    setting, centre = study.setting, prediction.centre[0]
    half_width = prediction.spread[0] * prediction.errors.multiple(coverage)
    low, high = band(centre, half_width, detection_limits(study.past))
    values = {"forecast": centre, "low": low, "high": high}
    keys = [study.columns, setting.nodes[setting.known :]]
    curves = pd.DataFrame(
        {name: one.clip(setting.lowest, setting.highest).T.ravel() for name, one in values.items()},
        pd.MultiIndex.from_product(keys, names=["column", "time"]),
    )
    return curves[was_measured(study.past, setting.nodes)[setting.known :].T.ravel()].reset_index()
