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
from inoculum.quantification.compounds import read_compounds
from inoculum.web.edits import FILES, Edits
from inoculum.web.opened import Opened


def crop_of(opened: Opened, record: Record) -> dict[int, Range]:
    with suppress(InputError):  # the page says why
        spans = parse_ranges(opened.options.crop, "`--crop`", [axis.name for axis in record.axes])
        return {at: overlap(own) for at, own in enumerate(spans) if own}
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
        columns, scales = self._columns()
        places = self._listed().set_index("compound").reindex(columns=columns).dropna() * scales
        return dict(zip(places.index, places.to_numpy().tolist(), strict=True))

    def add(self, name: str, place: Sequence[float]) -> None:
        row = {
            column: float(f"{value / scale:.5g}")
            for column, scale, value in zip(*self._columns(), place, strict=False)
        }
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

    def _columns(self) -> tuple[list[str], list[float]]:
        """Each axis's column in the list, and its unit there. Drift times count in RIPs."""
        record = self.record
        if len(record.axes) == 1:
            return ["retention_time"], [1]
        if record.kind != "ion-mobility":
            return ["retention_time", "mz"], [1, 1]
        is_relative = record.axes[1].unit == RELATIVE
        return ["retention_time", "drift_time"], [
            1,
            1 if is_relative else find_rip(record, "The record").time,
        ]
