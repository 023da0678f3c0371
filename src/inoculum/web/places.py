"""Places on a record's axes, between the plot and the options: crops, and named compounds."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.options import TextOptions
from inoculum.data.records import Record
from inoculum.io.content import read_bytes
from inoculum.io.reach import is_reachable
from inoculum.io.records.axes import convert_time, time_unit
from inoculum.preprocessing.plan import RELATIVE
from inoculum.preprocessing.ranges import Range, overlap, parse_ranges
from inoculum.preprocessing.rip import find_rip
from inoculum.quantification.compounds import PLACES, read_compounds
from inoculum.web.edits import FILES, Edits
from inoculum.web.opened import Opened


def crop_of(opened: Opened, record: Record) -> dict[int, Range]:
    with suppress(InputError):  # the page says why
        spans = parse_ranges(opened.options.crop, "`--crop`", [axis.name for axis in record.axes])
        crop = {at: overlap(own) for at, own in enumerate(spans) if own}
        if 1 in crop:
            crop[1] = _on_drift_axis(crop[1][0], record), _on_drift_axis(crop[1][1], record)
        return crop
    return {}


def crop_texts(crop: Mapping[int, Range], record: Record) -> list[str]:
    return [f"{record.axes[at].name}={low:.5g}:{high:.5g}" for at, (low, high) in crop.items()]


def compounds_file(edits: Edits) -> Path | None:
    """The list that was made in the app; or else one that lies in or beside the study."""
    paths = (
        folder / FILES["compounds"] for folder in (edits.folder, edits.data, edits.data.parent)
    )
    found = next((path for path in paths if is_reachable(path) and path.is_file()), None)
    # With every name removed, a header is left.
    return found if found and b"\n" in read_bytes(found).strip() else None


@dataclass(frozen=True)
class Compounds:
    """The user's list, with its places as the axes of `record` have them."""

    edits: Edits
    record: Record

    @property
    def names(self) -> list[str]:
        return list(self._listed()["compound"])

    def places(self) -> dict[str, list[float]]:
        listed = self._listed().set_index("compound").reindex(columns=self._columns).dropna()
        return {
            name: [time, *(_on_drift_axis(value, self.record) for value in rest)]
            for name, time, *rest in listed.itertuples()
        }

    def add(self, name: str, place: Sequence[float]) -> None:
        values = [place[0], *(value / _rip_time(self.record) for value in place[1:])]
        row = {x: float(f"{value:.5g}") for x, value in zip(self._columns, values, strict=False)}
        self._save(pd.concat([self._without(name), pd.DataFrame([{"compound": name} | row])]))

    def remove(self, name: str) -> None:
        self._save(self._without(name).replace({"internal_standard": {name: ""}}))

    def take(self, path: Path) -> None:
        self._save(self._read(path))

    def _listed(self) -> pd.DataFrame:
        path = compounds_file(self.edits)
        return self._read(path) if path else pd.DataFrame({"compound": []})

    def _read(self, path: Path) -> pd.DataFrame:
        listed = read_compounds(path, TextOptions())
        stated, own = listed.pop("time_unit").iloc[0], time_unit(self.record.axes[0].unit)
        if stated and own:
            listed["retention_time"] = convert_time(listed["retention_time"], stated, own)
        return listed

    def _without(self, name: str) -> pd.DataFrame:
        return self._listed().loc[lambda listed: listed["compound"] != name]

    def _save(self, listed: pd.DataFrame) -> None:
        is_used = (listed.notna() & (listed != "")).any()
        self.edits.save_table("compounds", listed.loc[:, is_used | listed.empty])

    @property
    def _columns(self) -> list[str]:
        return ["retention_time", *(x.name for x in self.record.axes[1:] if x.name in PLACES)]


def _rip_time(record: Record) -> float:
    """Lists give drift times relative to the RIP's, and raw records in ms."""
    is_raw = record.kind == "ion-mobility" and record.axes[1].unit != RELATIVE
    return find_rip(record, "The record").time if is_raw else 1


def _on_drift_axis(value: float, record: Record) -> float:
    """No ion drifts in half the RIP's time, so a number that small is relative."""
    rip = _rip_time(record)
    return value * rip if value < rip / 2 else value
