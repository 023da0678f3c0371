"""The tables that `peaks` writes."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from inoculum.core.digits import significant
from inoculum.data.records import HEADER
from inoculum.io.text import distinct_names
from inoculum.quantification.concentrations import Concentrations
from inoculum.quantification.differences import Differences
from inoculum.quantification.drift import QualityControl
from inoculum.quantification.peak_table import PeakTable

_ADDED = ("label", "group", "synthetic", "date")
_CURVE = (
    *("compound", "unit", "curve", "intercept", "slope", "bend", "power", "internal_standard"),
    *("low", "high", "detection_limit", "quantification_limit", "scatter"),
)


def sheet_of(table: PeakTable, left_out: Collection[str]) -> pd.DataFrame:
    """The sheet's columns, less those that reading added and that say nothing new."""
    sheet = table.samples.drop(columns=list(left_out))
    added = [x for x in sheet if x in _ADDED or x.startswith("sheet ")]
    for name in added:
        is_copy = name != "label" and any(sheet[name].equals(sheet[x]) for x in sheet if x != name)
        if is_copy or not sheet[name].astype(bool).any():
            sheet = sheet.drop(columns=name)
    return sheet.drop(columns=[name for name in sheet if name.startswith(HEADER)])


def by_run(sheet: pd.DataFrame, values: pd.DataFrame) -> pd.DataFrame:
    """A column of the sheet that has a peak's name gives way to the peak."""
    names = distinct_names([*values, *sheet])[values.shape[1] :]
    return pd.concat([sheet.set_axis(names, axis=1), _rounded(values)], axis=1)


def peak_list(table: PeakTable, quality: QualityControl | None) -> pd.DataFrame:
    counts = {"runs_found": table.detected} | {
        f"runs_{name.replace(' ', '_')}": mask for name, mask in table.flags.items()
    }
    mean = pd.DataFrame(table.areas).mean().to_numpy()
    counted = {name: mask.sum(axis=0) for name, mask in counts.items()}
    return _rounded(
        table.peaks.assign(mean_area=mean, **counted, **(quality.peaks if quality else {}))
    )


def area_flags(table: PeakTable) -> pd.DataFrame:
    """A row for each flag on an area."""
    runs, peaks, kinds = np.nonzero(np.stack(list(table.flags.values()), axis=2))
    return pd.DataFrame(
        {
            "file": table.samples["file"].to_numpy()[runs],
            "peak": table.peaks["peak"].to_numpy()[peaks],
            "flag": np.array(list(table.flags))[kinds],
        }
    )


def intervals(table: PeakTable, found: Concentrations) -> pd.DataFrame:
    """A row for each concentration."""
    parts = {"concentration": found.values, "low": found.low, "high": found.high}
    runs, compounds = found.values.shape
    columns = {
        "file": np.repeat(table.samples["file"].to_numpy(), compounds),
        "compound": np.tile(found.values.columns, runs),
        **{name: part.to_numpy().ravel() for name, part in parts.items()},
        "unit": np.tile([one.unit for one in found.calibrations], runs),
        "flags": found.flags.to_numpy().ravel(),
    }
    return _rounded(pd.DataFrame(columns))


def calibration_list(found: Concentrations) -> pd.DataFrame:
    rows = [
        {name: getattr(one, name) for name in _CURVE}
        | {
            "standards": one.standards["used"].sum(),
            "left_out": "; ".join(one.standards["file"][~one.standards["used"]]),
        }
        for one in found.calibrations
    ]
    return _rounded(pd.DataFrame(rows))


def difference_list(differences: Differences) -> pd.DataFrame:
    return _rounded(differences.table)


def _rounded(frame: pd.DataFrame) -> pd.DataFrame:
    floats = frame.select_dtypes("float")
    return frame.assign(**{name: significant(floats[name]) for name in floats})
