"""What the sheet says of a study's samples: their labels, their groups and their times."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.folds import independent_groups
from inoculum.core.notes import Decision, Note
from inoculum.core.options import StudyOptions
from inoculum.data.records import HEADER, RecordSet
from inoculum.data.replicates import with_replicates
from inoculum.data.vocabulary import name_key, parse_duration, time_candidates
from inoculum.io.targets import FEW_CLASSES
from inoculum.io.text import find_column, parse_numbers

MOST_STAGES = 24
_CONTROLS = ("control", "ctrl", "untreated", "wildtype", "wild-type", "wt", "reference", "healthy")
_SHEET = Path("the sample sheet")


@dataclass(frozen=True)
class StudyDesign:
    """Each vector has a value for each run.

    Args:
        target: What the labels are of.
        y: The label's number, or its place in `classes`; NaN for a control or without a label.
        classes: A control comes first. Empty if the labels are numbers, or there are none.
        groups: Runs that are not independent share a number.
        time: The column of the sampling time; empty for none.
        times: NaN where unknown.
        notes: What was decided.
    """

    target: str
    y: Vector
    classes: Sequence[str]
    groups: Vector
    time: str
    times: Vector
    notes: tuple[Note, ...] = ()

    @classmethod
    def of(cls, samples: pd.DataFrame, logs: Matrix, options: StudyOptions) -> Self:
        """`logs` are the peaks' logarithms, in which repeated injections can be recognised."""
        used = (
            (samples["role"] == "sample") & (samples["label"] != "") & ~samples["synthetic"]
        ).to_numpy()
        y = np.full(len(samples), np.nan)
        y[used], classes = _targets(samples["label"][used], options)
        time, times = _times(samples, options)
        names, notes = samples["group"].to_numpy(object), list[Note]()
        if used.any() and not options.group and not time:
            codes = y[used].astype(int) if classes else y[used]
            records = RecordSet(_scores(logs), (), "chromatogram", samples)
            found = with_replicates(records, used, codes)
            names = found.samples["group"].to_numpy(object)
            notes += [_replicate_note(names[used], one) for one in found.notes]
        groups = independent_groups(names, np.arange(len(names)))
        return cls(options.target or "label", y, classes, groups, time, times, tuple(notes))

    @property
    def labelled(self) -> Vector:
        return np.isfinite(self.y)

    @property
    def stages(self) -> Vector:
        """Runs of about the same age share a number. All do, if a labelled one has no time."""
        times = self.times[self.labelled]
        if self.time == self.target or not np.isfinite(times).all():
            return np.zeros(len(self.y), int)
        edges = np.unique(times)[1:]
        if len(edges) >= min(len(times) // 2, MOST_STAGES):
            count = int(np.clip(len(times) // 4, 1, MOST_STAGES))
            edges = np.quantile(times, np.arange(1, count) / count)
        return np.searchsorted(edges, self.times, side="right")


def _targets(labels: pd.Series, options: StudyOptions) -> tuple[Vector, list[str]]:
    """As in `train`, a few numbers under `label` are the codes of classes."""
    numbers = parse_numbers(labels.to_frame(), _SHEET, options).iloc[:, 0]
    if numbers.notna().all() and not labels.str.match(r"0\d+$").any():
        is_coded = name_key(options.target or "label") in ("label", "class")
        if numbers.nunique() > (min(FEW_CLASSES, max(len(labels) // 2, 2)) if is_coded else 2):
            return numbers.to_numpy(), []
    ranks = dict(zip(labels, numbers.fillna(np.inf), strict=True))
    classes = sorted(ranks, key=lambda x: (not _is_control(x), ranks[x], x))
    return pd.Index(classes).get_indexer(labels), classes


def _is_control(label: str) -> bool:
    return any(name_key(part) in _CONTROLS for part in (label, *label.split()))


def _times(samples: pd.DataFrame, options: StudyOptions) -> tuple[str, Vector]:
    """From `--time`, or else the likeliest column that holds lengths of time, not all alike."""
    names = [find_column(samples, options.time)] if options.time else time_candidates(samples)
    for name in (name for name in names if name and not name.startswith(HEADER)):
        cells = samples[name].astype(str).where(samples["role"] == "sample", "")
        times = parse_numbers(cells.to_frame(), _SHEET, options).iloc[:, 0]
        durations = [parse_duration(cell) for cell in cells]
        if len({each[1] for each in durations if each} - {None}) < 2:
            times = times.fillna(pd.Series([each and each[0] for each in durations], dtype=float))
        if options.time and times.isna().all() and "date" in samples:
            dates = pd.to_datetime(samples["date"].where(cells != ""), format="ISO8601")
            start = dates.groupby(samples["group"]).transform("min")
            unit = "days" if (dates - start).max() > pd.Timedelta(days=4) else "hours"
            name, times = f"{unit} since the first run", (dates - start) / pd.Timedelta(1, unit)
        if times.nunique() > 1:
            return name, times.to_numpy(float)
    return "", np.full(len(samples), np.nan)


def _scores(logs: Matrix) -> Matrix:
    frame = pd.DataFrame(logs)
    return ((frame - frame.mean()) / frame.std()).fillna(0).to_numpy()


def _replicate_note(groups: Vector, found: Note) -> Decision:
    assert isinstance(found, Decision)
    count = len(set(groups) - {""}) + np.sum(groups == "")
    what = f"The {len(groups)} labelled runs are taken as replicates of {count} samples."
    return Decision(what, found.why, found.change)
