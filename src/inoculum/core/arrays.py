"""Names for the shapes of arrays."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Vector: TypeAlias = NDArray[Any]
Matrix: TypeAlias = NDArray[Any]
# Traces as (records, rows), or spectra as (records, rows, columns). Rows may drift.
Stack: TypeAlias = NDArray[Any]
