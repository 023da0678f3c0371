"""What `--like` needs of an earlier result, and the file that keeps it.

The file is NumPy's zip of arrays, read without pickle. One of them holds a JSON document.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from inoculum.core.arrays import Vector
from inoculum.core.errors import FailedRunError, InputError
from inoculum.core.notes import Finding
from inoculum.data.records import Record
from inoculum.preprocessing.conditions import differences_from
from inoculum.quantification.calibration import Calibration
from inoculum.quantification.maps.method import MapMethod
from inoculum.quantification.method import Measurement, Method
from inoculum.quantification.traces.method import TraceMethod

METHOD_FILE, FORMAT_VERSION = "method.npz", 1
# Each kind of method under its name in the file, and the latest version of its state.
_METHODS: dict[str, tuple[type[Method], int]] = {"traces": (TraceMethod, 1), "maps": (MapMethod, 1)}
_SIGNAL = ("detector", "wavelength", "polarity")


@dataclass(frozen=True)
class Earlier:
    """`peaks` has their names and indices, and `blank_areas` what each had in the blanks.

    `channel` is the option that picked the signal, and `conditions` what the headers stated.
    """

    method: Method
    peaks: pd.DataFrame
    blank_areas: Vector
    calibrations: Sequence[Calibration]
    channel: str | None
    conditions: Mapping[str, Sequence[str]]

    @property
    def compounds(self) -> pd.DataFrame:
        """Those that are calibrated, and their internal standards, as the user's list has them."""
        rows = {x.internal_standard: ("", "") for x in self.calibrations if x.internal_standard}
        rows |= {x.compound: (x.unit, x.internal_standard) for x in self.calibrations}
        columns = ["compound", "unit", "internal_standard"]
        return pd.DataFrame([(name, *rest) for name, rest in rows.items()], columns=columns)

    def measure(self, record: Record, name: str) -> Measurement:
        """Another signal is refused; another column, programme or instrument is pointed out."""
        unlike = differences_from(record.conditions, self.conditions, "the earlier runs")
        for condition in set(unlike) & set(_SIGNAL):
            raise FailedRunError(
                f"{name} {unlike[condition]}.\n"
                "Pick the earlier runs' signal with `--channel`, or leave out `--like`."
            )
        measured = self.method.measure(record, name)
        consequence = "Its peaks may be other compounds, or respond differently."
        found = [Finding("other-conditions", f"A run {x}.", consequence) for x in unlike.values()]
        return replace(measured, notes=(*measured.notes, *found))

    def save(self, path: Path) -> None:
        state = self.method.state()
        arrays = {name: value for name, value in state.items() if isinstance(value, np.ndarray)}
        document = {
            "format_version": FORMAT_VERSION,
            "kind": next(x for x, (kind, _) in _METHODS.items() if type(self.method) is kind),
            "state": {name: value for name, value in state.items() if name not in arrays},
            "peaks": self.peaks.to_dict("list"),
            "blank_areas": self.blank_areas,
            "calibrations": [
                vars(one) | {"standards": one.standards.to_dict("list")}
                for one in self.calibrations
            ],
            "channel": self.channel,
            "conditions": self.conditions,
        }
        text = json.dumps(document, default=lambda value: value.tolist())
        with path.open("wb") as file:
            np.savez(file, allow_pickle=False, document=np.bytes_(text), **arrays)

    @classmethod
    def load(cls, folder: Path) -> Self:
        path = folder / METHOD_FILE if folder.is_dir() else folder
        if not path.is_file():
            raise InputError(f"{path} does not exist.\nGive `--like` a folder that `peaks` wrote.")
        try:
            with np.load(path, allow_pickle=False) as file:
                arrays = dict(file)
            return cls._of(json.loads(arrays.pop("document").item()), arrays, path)
        except InputError:
            raise
        except (BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
            raise InputError(
                f"{path} was not written by `peaks`, or is damaged.\n"
                "Copy it again, or run `peaks` on the earlier runs once more."
            ) from error

    @classmethod
    def _of(cls, document: Mapping[str, Any], arrays: Mapping[str, Any], path: Path) -> Self:
        kind, version = _METHODS.get(document.get("kind", ""), (TraceMethod, 0))
        if document["format_version"] > FORMAT_VERSION or document["state"]["version"] > version:
            raise InputError(f"{path} was written by a later inoculum.\nUpgrade to open it.")
        calibrations = [
            Calibration(
                **one
                | {
                    "standards": pd.DataFrame(one["standards"]),
                    "covariance": np.array(one["covariance"]),
                }
            )
            for one in document["calibrations"]
        ]
        return cls(
            kind.from_state({**document["state"], **arrays}),
            pd.DataFrame(document["peaks"]),
            np.array(document["blank_areas"]),
            calibrations,
            document["channel"],
            document["conditions"],
        )
