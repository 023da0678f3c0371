"""Records as a CSV file with a sample in each row, for other software."""

import csv
from itertools import product
from pathlib import Path

import numpy as np

from inoculum.data.records import Axis, RecordSet
from inoculum.io.delimited import defuse


def write_sample_rows(records: RecordSet, path: Path) -> None:
    """The sheet's columns come first, then one for each point, named by its place on the axes.

    A row at a time is turned into text: a frame of 100,000 columns would be far slower.
    """
    points = [" ".join(place) for place in product(*map(_places, records.axes))]
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = csv.writer(file, lineterminator="\n")
        rows.writerow(map(defuse, [*records.samples, *points]))
        for cells, values in zip(records.samples.to_numpy(object), records.values, strict=True):
            rows.writerow([*map(defuse, cells), *map("{:.7g}".format, values.ravel().tolist())])


def _places(axis: Axis) -> list[str]:
    """With the fewest digits, from five, that tell the points apart."""
    for digits in range(5, 18):
        texts = [f"{axis.name}={value:.{digits}g}" for value in axis.values]
        if len(set(texts)) == len(np.unique(axis.values)):
            break
    return texts
