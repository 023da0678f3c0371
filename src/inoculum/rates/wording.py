"""Names and numbers as the report's text and its figures both show them."""

import numpy as np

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


def moment(time: float, time_unit: str) -> str:
    return f"{number(time)} {time_unit}" if time_unit else f"time {number(time)}"


def response_name(measure: str, parameter: str, time: float, time_unit: str) -> str:
    if parameter == VALUE:
        return f"{measure or 'the value'} at {moment(time, time_unit)}"
    link = " to " if parameter == UNTIL else " of "
    return f"the {WORDS[parameter]}" + (link + measure if measure else "")


def setting_name(column: str, level: str, reference: str) -> str:
    if (level.lower(), reference.lower()) in (("yes", "no"), ("true", "false")):
        return f"Having {column.removeprefix(HAS)}"
    return f"{column} {level} in place of {reference}"
