"""Names and numbers as the report's text and its figures both show them."""

import numpy as np
import pandas as pd

from inoculum.rates.analysis import UNTIL, VALUE
from inoculum.rates.design import HAS

WORDS = {
    "lag": "lag",
    "max_rate": "greatest rate",
    "plateau": "plateau",
    "specific_growth_rate": "specific growth rate",
    "first_rate": "first phase's rate",
    "first_plateau": "first phase's plateau",
    "second_lag": "second phase's start",
    "second_rate": "second phase's rate",
    UNTIL: "time",
}


def number(value: float, *, sign: bool = False) -> str:
    rounded = float(f"{value:.3g}")
    plain = np.format_float_positional(rounded, trim="-", sign=sign)
    return plain if not rounded or 1e-4 <= abs(rounded) < 1e6 else f"{value:{'+' * sign}.2e}"


def response_name(measure: str, parameter: str, time: float, time_unit: str) -> str:
    if parameter == VALUE:
        return f"{measure or 'the value'} at {number(time)} {time_unit}"
    link = " to " if parameter == UNTIL else " of "
    return f"the {WORDS[parameter]}" + (link + measure if measure else "")


def setting_name(column: str, level: str | None, reference: str | None) -> str:
    if pd.isna(level):
        return f"One more unit of {column}"
    if (level, reference) == ("yes", "no"):
        return f"Having {column.removeprefix(HAS)}"
    return f"{column} {level}, against {reference},"
