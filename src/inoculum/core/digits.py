"""Numbers as short as they deserve to be."""

from typing import Any

import numpy as np

from inoculum.core.arrays import Vector


def significant(values: Any, digits: int = 7) -> Vector:
    """Rounded to so many digits; by default to more than any detector gives."""
    values = np.asarray(values, float)
    with np.errstate(all="ignore"):
        size = np.floor(np.log10(np.abs(values)))
        # Whole powers of ten are exact, so dividing by one gives the shortest decimal.
        up, down = 10 ** np.clip(digits - 1 - size, 0, 300), 10 ** np.maximum(size + 1 - digits, 0)
        return np.where(np.isfinite(values), np.round(values * up / down) * down / up, values)
