"""Fluorescence maps that are saved scan by scan: side by side as by Cary, or one under another."""

import re

import numpy as np

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, listed
from inoculum.data.records import Axis, Record
from inoculum.io.records.axes import (
    are_wavelengths,
    is_ordered,
    minutes,
    named_axis,
    names_time,
    time_unit,
)
from inoculum.io.records.matrix import fluorescence_map
from inoculum.io.records.reader import SHEETS, Format, RecordFile

_SCAN_NAME = re.compile(
    r"(?P<sample>.*?)(?<![a-z])(?P<held>ex|em)[a-z]*[\W_]*(?P<nm>\d{3}(?:[.,]\d+)?) ?(?:nm)?\)?",
    re.I,
)
_LIGHT = re.compile(r"(?<![a-z])(nm|em|ex)(?![a-z])|wavelength|emission|excitation", re.IGNORECASE)
_FEWEST_SCANS, _FEWEST_POINTS = 3, 10


def _read(file: RecordFile) -> Record | None:
    return _side_by_side(file) or _stacked(file)


def _side_by_side(file: RecordFile) -> Record | None:
    """Columns named like `wine_EX_250.00`, with one column of wavelengths or one for each."""
    head, values = file.block.head[-4:], file.block.values
    named = ([found for cell in row if (found := _SCAN_NAME.fullmatch(cell))] for row in head)
    names = max(named, key=len, default=[])
    count = len(names)
    is_one_kind = len({name["held"].lower() for name in names}) == 1
    if count < _FEWEST_SCANS or not is_one_kind or not are_wavelengths(values[:, 0]):
        return None
    if values.shape[1] not in (count + 1, 2 * count):
        raise InputError(
            f"{file.path} names {count} scans over {values.shape[1]} columns of numbers.\n"
            "Export it again: a column is missing, or has been added."
        )
    held = np.array([float(name["nm"].replace(",", ".")) for name in names])
    if len(set(held)) < count:
        samples = dict.fromkeys(name["sample"].strip("_ ") for name in names)
        raise InputError(
            f"{file.path} holds the scans of several maps: {listed(samples)}.\n"
            "Export each sample to a file of its own."
        )
    scanned, table = values[:, 0], values[:, 1:]
    if values.shape[1] == 2 * count:
        scanned, table = _on_one_axis(values[:, ::2], values[:, 1::2])
    order = np.arange(count) if is_ordered(held) else np.argsort(held)
    if names[0]["held"].lower() == "ex":
        return fluorescence_map(table[:, order], scanned, held[order])
    return fluorescence_map(table[:, order].T, held[order], scanned)


def _on_one_axis(places: Matrix, scans: Matrix) -> tuple[Vector, Matrix]:
    """Scans may start later for a longer excitation, to avoid the scatter. Those cells are NaN."""
    if np.isfinite(places).all() and (places == places[:, :1]).all():
        return places[:, 0], scans
    steps = np.abs(np.diff(places, axis=0))
    step = np.median(steps[steps > 0]) if (steps > 0).any() else np.inf
    low, high = np.nanmin(places), np.nanmax(places)
    count = round(min((high - low) / step, 10 * len(places)))
    axis = np.linspace(low, high, count + 1)
    table = np.full((len(axis), scans.shape[1]), np.nan)
    for at, (own, scan) in enumerate(zip(places.T, scans.T, strict=True)):
        if len(order := np.argsort(own)[: np.isfinite(own).sum()]):
            table[:, at] = np.interp(axis, own[order], scan[order], np.nan, np.nan)
    return axis, table


def _stacked(file: RecordFile) -> Record | None:
    """The same wavelengths over and over, with or without a column that tells the scans apart."""
    head, values = file.block.head, file.block.values
    width = values.shape[1]
    titles = head[-1] if head and len(head[-1]) == width else [""] * width
    for at in range(width - 1) if width in (2, 3) else ():
        column, title = values[:, at], titles[at]
        starts = np.flatnonzero(column == column[0])
        if len(starts) < _FEWEST_SCANS or len(column) % starts[1] or starts[1] < _FEWEST_POINTS:
            continue
        scans = values.reshape(-1, starts[1], width)
        places = scans[0, :, at]
        if not ((scans[:, :, at] == places).all() and is_ordered(places)):
            continue
        table = scans[:, :, -1].T
        if width == 2 and are_wavelengths(places) and (not title or _LIGHT.search(title)):
            axes = Axis("wavelength", "nm", places), Axis("scan", "", np.arange(len(scans)) + 1.0)
            what = f"{len(scans)} stacked scans are one map. The file does not say how they differ."
            return Record(table, axes, "spectrum", notes=(Decision(what),))
        held, other = scans[:, :, 1 - at], titles[1 - at]
        is_map = all(_LIGHT.search(x) or time_unit(x) in ("s", "min") for x in (title, other))
        if width == 3 and is_map and (held == held[:, :1]).all():
            axes = _axis(title, places), _axis(other, held[:, 0])
            if names_time(other) or other.casefold().startswith("em"):
                axes, table = axes[::-1], table.T
            return Record(table, axes, "spectrum")
    return None


def _axis(title: str, values: Vector) -> Axis:
    unit = time_unit(title)
    return minutes(values, unit) if unit else named_axis(title, values, "wavelength")


SCANS = Format(SHEETS, _read, signature=r"_E[XM]_\d{3}\.\d\d")
