"""Known tables, written in random mixes of layouts and spellings, read back as they were."""

import csv
import os
from contextlib import suppress

import numpy as np
import openpyxl
import pandas as pd
import pytest

from inoculum.core.errors import InputError
from inoculum.core.options import TableOptions
from inoculum.io.tables.loading import load_table
from inoculum.io.tables.new_rows import load_new_rows
from inoculum.io.tables.reading_file import reading_text

ROUNDS = int(os.environ.get("INOCULUM_FUZZ_ROUNDS", "40"))
MEASURES = {"pH": (3, 7), "glucose (g/L)": (8, 40), "Säure": (0.1, 2), "count": (200, 900)}
TIMES = {
    "hour": lambda hour: hour,
    "Zeit": "{} h".format,
    "Time": "{}:00".format,
    "date": lambda hour: str(pd.Timestamp("2024-02-27 08:00") + pd.Timedelta(hours=hour)),
}


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def known_table(rng):
    """Batches by times by measures, with their names."""
    hours = np.r_[0, np.cumsum(rng.integers(2, 11, rng.integers(3, 7)))].tolist()
    stem = pick(rng, "B", "Jar ", "Tank ", "F")
    batches = [f"{stem}{number + 1}" for number in range(rng.integers(2, 6))]
    names = [str(name) for name in rng.permutation(list(MEASURES))[: rng.integers(2, 5)]]
    shape = len(batches), len(hours)
    values = np.stack([rng.uniform(*MEASURES[name], shape).round(2) for name in names], axis=-1)
    return batches, hours, names, values


def spelled_cell(rng, value, name):
    """Most cells are plain. The others mean the same."""
    ways = ["{}*", "{} ± 0.1", "{}ᵃ", "{} ± 0.25 bc", "{}²"]
    if rng.random() > 0.1:
        return float(value)
    if "g/L" in name and rng.random() < 0.5:
        return f"{value * 1000:.0f} mg/L"
    return pick(rng, *ways).format(f"{value:.2f}")


def laid_out(rng, batches, hours, names, values):
    """Worksheets of rows, in one of the layouts."""
    time = pick(rng, *TIMES)
    times = [TIMES[time](hour) for hour in hours]
    batch = pick(rng, "batch", "Kessel", "ferment_id")
    cells = [
        [[spelled_cell(rng, *x) for x in zip(row, names, strict=True)] for row in v] for v in values
    ]
    courses = [[[t, *row] for t, row in zip(times, own, strict=True)] for own in cells]
    pairs, header = list(zip(batches, courses, strict=True)), [time, *names]
    gap = [[]] * int(rng.integers(2))
    long = [[name, *row] for name, course in pairs for row in course]
    summary = [[pick(rng, "Mean", "Gemiddelde"), "", *values.mean(axis=(0, 1)).round(3).tolist()]]
    layouts = {
        "long": [[batch, *header], *long, *gap, *summary * int(rng.integers(2))],
        "names once": [
            [batch, *header],
            *(
                row
                for name, course in pairs
                for row in [[name, *course[0]], *(["", *x] for x in course[1:]), *gap]
            ),
        ],
        "repeated header": [
            row
            for name, course in pairs
            for row in [[batch, *header], *([name, *x] for x in course), *gap]
        ],
        "titled": [row for name, course in pairs for row in [[name], header, *course, *gap]],
        "headings": [header, *(row for name, course in pairs for row in [[name], *course, *gap])],
        "side by side": [
            [cell for name in batches for cell in [name, *[""] * len(header)]],
            [*header, ""] * len(batches),
            *(
                [cell for course in courses for cell in [*course[at], ""]]
                for at in range(len(hours))
            ),
        ],
        "two headers": [
            [time, *(cell for name in batches for cell in [name, *[""] * (len(names) - 1)])],
            ["", *names * len(batches)],
            *([t, *(cell for own in cells for cell in own[at])] for at, t in enumerate(times)),
        ],
        "times across": [
            [batch, "parameter", *(f"{hour} h" for hour in hours)],
            *(
                [name, measure, *(row[at] for row in own)]
                for name, own in zip(batches, cells, strict=True)
                for at, measure in enumerate(names)
            ),
        ],
        "turned": [
            list(row)
            for row in zip(
                ["sample", batch, *header],
                *([f"S{n}", *x] for n, x in enumerate(long)),
                strict=True,
            )
        ],
    }
    layout = pick(rng, *layouts, "worksheets")
    if layout == "worksheets":
        return layout, {name: [header, *course] for name, course in pairs}
    return layout, {"Data": layouts[layout]}


def saved(rng, sheets, folder):
    margin = [""] * int(rng.integers(2))
    above = pick(
        rng, [], [["Fermentation trial, spring"], []], [["Operator:", "AB"], ["Room", 12], []]
    )
    below = pick(rng, [], [[], ["* measured twice"]])
    sheets = {
        name: [[*margin, *row] for row in [*above, *rows, *below]] for name, rows in sheets.items()
    }
    if len(sheets) > 1 or rng.random() < 0.3:
        book = openpyxl.Workbook()
        book.active.append(["Read me first"])
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append([None if cell == "" else cell for cell in row])
        book.save(path := folder / "mix.xlsx")
        return path
    separator, mark = pick(rng, ",.", ";,", "\t.", "\t,")
    with (path := folder / "mix.csv").open(
        "w", encoding=pick(rng, "utf-8", "utf-16"), newline=""
    ) as file:
        rows = ([str(cell).replace(".", mark) for cell in row] for row in sheets["Data"])
        csv.writer(file, delimiter=separator).writerows(rows)
    return path


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_a_known_table_reads_back_the_same_in_any_mix(tmp_path, seed):
    rng = np.random.default_rng(seed)
    batches, hours, names, values = known_table(rng)
    layout, sheets = laid_out(rng, batches, hours, names, values)
    try:
        table = load_table(saved(rng, sheets, tmp_path), TableOptions())
    except InputError as refusal:
        # A mean under an unknown name, which cells in another unit have put out of reach.
        assert layout == "long" and "is empty in row" in str(refusal)
        return
    frame, roles = table.frame, table.roles
    assert frame[roles.batch].tolist() == np.repeat(batches, len(hours)).tolist(), layout
    assert (frame[roles.time].tolist(), table.time_unit) == (hours * len(batches), "h"), layout
    np.testing.assert_allclose(frame[names], values.reshape(-1, len(names)), err_msg=layout)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(ROUNDS // 2))
def test_a_damaged_mix_gives_a_table_and_its_reading_or_a_message(tmp_path, seed):
    rng = np.random.default_rng(seed)
    _, sheets = laid_out(rng, *known_table(rng))
    pieces = [
        "",
        "",
        "x",
        "A1",
        "0",
        "Mean",
        "n.d.",
        "<1",
        "1e999",
        "24 h",
        "8:00",
        "2024-03-01",
        "day",
        "g/L",
    ]
    for rows in sheets.values():
        for _ in range(rng.integers(1, 8)):
            at = int(rng.integers(len(rows)))
            row, place, piece = (
                list(rows[at]),
                int(rng.integers(len(rows[at]) + 1)),
                pick(rng, *pieces),
            )
            changes = (
                [[*row[:place], piece, *row[place + 1 :]]],
                [row[:place]],
                [row, row],
                [row, []],
            )
            rows[at : at + 1] = pick(rng, *changes)
        del rows[pick(rng, 2, 4, 99, 99, 99) :]
    path, reading = saved(rng, sheets, tmp_path), tmp_path / "reading.toml"
    try:
        table = load_table(path, TableOptions(), courses=False)
    except InputError:
        return
    reading.write_text(reading_text(table.reading, tmp_path), encoding="utf-8")
    again = load_table(path, TableOptions(reading=reading), courses=False)
    pd.testing.assert_frame_equal(again.frame, table.frame)
    with suppress(InputError):
        load_new_rows(
            path, TableOptions(start="first"), table.roles, table.time_unit, table.reading
        )
