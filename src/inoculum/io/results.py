"""results.json: plain data that any program can read, with what it takes to repeat the run."""

import json
import math
from collections.abc import Mapping
from dataclasses import is_dataclass
from importlib.metadata import version
from pathlib import Path
from platform import python_version
from typing import Any

import numpy as np
import pandas as pd

_PACKAGES = ("inoculum", "numpy", "scipy", "scikit-learn", "pandas")


def write_results(
    results: Mapping[str, Any], options: Mapping[str, Any], checksums: Mapping[str, str], path: Path
) -> None:
    versions = {name: version(name) for name in _PACKAGES} | {"python": python_version()}
    repeat = {
        "versions": versions,
        "options": options,
        "seed": options["seed"],
        "checksums": checksums,
    }
    text = json.dumps(plain({**results, **repeat}), indent=2, ensure_ascii=False, default=str)
    path.write_text(text, encoding="utf-8")


def plain(value: Any) -> Any:
    """Frames become lists of rows, dataclasses mappings, and what is not finite null."""
    if isinstance(value, pd.DataFrame):
        value = value.to_dict("records")
    elif isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    elif is_dataclass(value):
        value = vars(value)
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
