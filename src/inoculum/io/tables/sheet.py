"""What a reader hands on: cells that have no types or roles yet."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd


@dataclass(frozen=True)
class Sheet:
    """Each column of `cells` is text, with "" for gaps, or floats.

    `roles` holds those that the format itself declares, and `path` names the table in messages.
    `marks` lists the cells that were filled in, by `row` and `column`, with `low` and `high`.
    """

    cells: pd.DataFrame
    path: Path
    roles: Mapping[str, str] = field(default_factory=dict)
    files: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()
    marks: pd.DataFrame | None = None
