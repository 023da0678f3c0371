"""A study as its figures see it: which runs and peaks to draw, their names and their colours."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from inoculum.core.arrays import Matrix, Vector
from inoculum.data.vocabulary import names_a_sample
from inoculum.io.text import distinct_names
from inoculum.page.figures import COLOURS, GREY, MARKERS, REAL, short
from inoculum.quantification.concentrations import Concentrations
from inoculum.quantification.design import StudyDesign
from inoculum.quantification.differences import Differences
from inoculum.quantification.drift import QualityControl
from inoculum.quantification.levels import Levels
from inoculum.quantification.peak_table import PeakTable

MOST_COLOURS = 18
_OTHERS = {
    "sample": (REAL, "o"),
    "unlabelled": (GREY, "o"),
    "standard": ("#882255", "^"),
    "QC": ("#000000", "x"),
    "blank": ("#BBBBBB", "v"),
}


@dataclass(frozen=True)
class Shown:
    table: PeakTable
    levels: Levels
    design: StudyDesign
    concentrations: Concentrations | None
    quality: QualityControl | None
    differences: Differences | None

    @cached_property
    def peak_names(self) -> Vector:
        return self.table.peaks["peak"].to_numpy(object)

    @cached_property
    def run_names(self) -> Vector:
        """The sheet's names, or the group and the time, or what tells the files apart."""
        samples, design = self.table.samples, self.design
        paths = [PurePosixPath(file.removesuffix(".gz")) for file in samples["file"]]
        stems = _trimmed([path.stem for path in paths])
        ages = pd.Series(
            [f" at {time:.4g}" if np.isfinite(time) else None for time in design.times]
        )
        typed = [samples[name] for name in samples if names_a_sample(name)]
        typed.append(samples["group"].replace("", None) + ages.astype(str).where(ages.notna()))
        choices = [
            *(column.replace("", None).fillna(stems) for column in typed),
            _trimmed([f"{path.parent.name}/{path.stem}" for path in paths]),
        ]
        names = next((each for each in choices if each.is_unique), samples["file"])
        return np.array(distinct_names(list(names)), object)

    @cached_property
    def runs(self) -> Vector:
        """The samples by label, group and time; or all but the blanks, if there are no samples."""
        table, design = self.table, self.design
        wanted = (table.has_role("sample"), ~table.has_role("blank"), table.has_role("blank"))
        rows = np.flatnonzero(next(each for each in wanted if each.any()))
        groups = _padded(table.samples["group"]).rank(method="dense").to_numpy()
        return rows[np.lexsort((design.times[rows], groups[rows], design.y[rows]))]

    @cached_property
    def ranked(self) -> Vector:
        """The peaks, of most interest first: named, then differing, then large."""
        sureness = np.ones(len(self.peak_names))
        if self.differences:
            least = self.differences.found.groupby("peak")["p"].min()
            sureness = least.reindex(self.peak_names).fillna(1).to_numpy()
        sizes = np.nan_to_num(self.table.areas[self.runs]).mean(axis=0)
        return np.lexsort((-sizes, sureness, ~self.is_main_ion, ~self.is_named))

    @cached_property
    def present(self) -> Vector:
        """Those of the ranked peaks that some sample has."""
        return self.ranked[self.table.detected[self.runs][:, self.ranked].any(axis=0)]

    @cached_property
    def is_main_ion(self) -> Vector:
        peaks = self.table.peaks
        return (peaks.get("ion_of", pd.Series("", peaks.index)) == "").to_numpy()

    @cached_property
    def is_named(self) -> Vector:
        peaks = self.table.peaks
        return (peaks.get("compound", pd.Series("", peaks.index)) != "").to_numpy()

    @property
    def is_numeric(self) -> bool:
        return bool(self.design.labelled.any() and not self.design.classes)

    @cached_property
    def kinds(self) -> Vector:
        """Each run's class, or else what it is. Without labels, a few groups stand in for them."""
        samples, labelled = self.table.samples, self.design.labelled
        roles = samples["role"].replace({"qc": "QC"})
        if self.design.classes:
            return (
                samples["label"].where(labelled, roles.replace("sample", "unlabelled")).to_numpy()
            )
        grouped = (roles == "sample") & (samples["group"] != "")
        if not self.is_numeric and 1 < samples["group"][grouped].nunique() <= MOST_COLOURS:
            return samples["group"].where(grouped, roles.replace("sample", "unlabelled")).to_numpy()
        return roles.to_numpy()

    @cached_property
    def looks(self) -> dict[str, tuple[Any, str]]:
        """The colour and marker of each kind. Too many classes all look alike."""
        groups = [kind for kind in dict.fromkeys(self.kinds[self.runs]) if kind not in _OTHERS]
        names = list(self.design.classes or groups)
        many: Any = mpl.colormaps["tab20"](np.r_[0:14:2, 16, 18, 1:14:2, 17, 19])  # less its greys
        colours = COLOURS if len(names) < len(COLOURS) else many
        own = {
            name: (colours[at], MARKERS[at % len(MARKERS)])
            for at, name in enumerate(names if len(names) <= MOST_COLOURS else ())
        }
        return own | {name: look for name, look in _OTHERS.items() if name not in own}

    @cached_property
    def scale(self) -> ScalarMappable:
        """Of a label that is a number."""
        y = self.design.y[self.design.labelled]
        return ScalarMappable(Normalize(y.min(), y.max()), "viridis")

    def look(self, run: int) -> tuple[Any, str]:
        if self.is_numeric and self.design.labelled[run]:
            return self.scale.to_rgba(self.design.y[run]), "o"
        return self.looks.get(self.kinds[run], _OTHERS["sample"])

    def scatter(self, plot: Axes, runs: Vector, x: Vector, y: Vector, size: float) -> None:
        markers = np.array([self.look(run)[1] for run in runs])
        for marker in dict.fromkeys(markers):
            own = markers == marker
            colours = [self.look(run)[0] for run in runs[own]]
            style: Any = {"marker": marker, "lw": 0.6, "zorder": 3, "rasterized": len(runs) > 300}
            plot.scatter(x[own], y[own], size, color=colours, **style)

    def explain_colours(self, figure: Figure, runs: Vector, *, lines: bool = False) -> None:
        kinds = set(self.kinds[runs])
        if self.is_numeric:
            kinds = set(self.kinds[runs][~self.design.labelled[runs]])
            size: Any = {"shrink": min(1, 2.5 / figure.get_figheight()), "pad": 0.015}
            figure.colorbar(self.scale, ax=figure.axes, label=short(self.design.target), **size)
        looks = {name: look for name, look in self.looks.items() if name in kinds}
        if len(looks) + self.is_numeric > 1:
            marks = [
                Line2D(
                    [], [], color=colour, marker="" if lines else marker, ls="-" if lines else ""
                )
                for colour, marker in looks.values()
            ]
            names = [short(name, 40) for name in looks]
            columns = int(np.clip(130 // (max(map(len, names)) + 9), 1, 9))
            figure.legend(
                marks, names, loc="outside upper center", ncols=columns, columnspacing=1.2
            )
            figure.set_figheight(figure.get_figheight() + 0.18 * -(-len(names) // columns))

    def sheet(self, runs: Vector) -> pd.DataFrame:
        """The columns that say which run a row of a figure's numbers is."""
        rows = self.table.samples[["file", "role", "label", "group"]].iloc[runs]
        return rows.loc[:, (rows != "").any()].reset_index(drop=True)

    def by_peak(self, runs: Vector, peaks: Vector, values: Matrix) -> pd.DataFrame:
        columns = pd.DataFrame(values, columns=self.peak_names[peaks])
        return pd.concat([self.sheet(runs), columns], axis=1)


def _trimmed(names: list[str]) -> pd.Series:
    """Long names lose the words with which they all begin and end."""
    trimmed = pd.Series(names)
    for word in (r"^[^-_ /]*[-_ /](?=.)", r"(?<=.)[-_ /][^-_ /]*$"):
        while trimmed.str.len().max() > 12 and trimmed.nunique() > 1:
            found = trimmed.str.extract(f"({word})")[0]
            if found.hasnans or found.nunique() > 1:
                break
            trimmed = trimmed.str.replace(word, "", n=1, regex=True)
    return trimmed


def _padded(names: pd.Series) -> pd.Series:
    """So that B2 sorts before B10."""
    return names.str.replace(r"\d+", lambda digits: digits[0].zfill(12), regex=True)


def spaced(items: Vector, most: int) -> Vector:
    return items[np.linspace(0, len(items) - 1, min(most, len(items))).round().astype(int)]


def of_all(count: int, total: int, noun: str) -> str:
    if count < total:
        return f"{count} of the {total:,} {noun}"
    return (
        f"all {total} {noun}" if total > 2 else f"both {noun}" if total == 2 else f"the {noun[:-1]}"
    )


def tail(name: str, most: int = 24) -> str:
    """Runs' names differ at their ends."""
    return name if len(name) <= most else "…" + name[1 - most :]


def name_points(plot: Axes, points: Matrix, names: Sequence[str], most: int, **style: Any) -> None:
    """Name the first points beside which there is room. Set the limits first."""
    plot.autoscale_view()
    places, frame = plot.transData.transform(points), np.array(plot.bbox.extents)
    taken = np.c_[places - 2, places + 2][: 10 * most]
    count, size = 0, 7
    for at, name in enumerate(names[: 10 * most]):
        reach = np.array([0.6 * size * len(name), size])
        for side in np.array([(1, 1), (-1, 1), (1, -1), (-1, -1)]):
            near = places[at] + (3, 1) * side
            low, high = np.sort([near, near + side * reach], axis=0)
            is_free = not ((low < taken[:, 2:]) & (high > taken[:, :2])).all(axis=1).any()
            if is_free and (low > frame[:2]).all() and (high < frame[2:] + 4).all():
                align = {
                    "ha": ("right", "left")[int(side[0] > 0)],
                    "va": ("top", "bottom")[int(side[1] > 0)],
                }
                offset: Any = {"xytext": (3, 1) * side, "textcoords": "offset points"}
                plot.annotate(
                    name, points[at], size=size, in_layout=False, **offset | align | style
                )
                taken, count = np.r_[taken, [[*low, *high]]], count + 1
                break
        if count == most:
            return
