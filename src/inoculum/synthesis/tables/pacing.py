"""Stand-ins for other batches, when a table has too few to show how batches differ."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from inoculum.synthesis.tables.coding import Coded
from inoculum.synthesis.tables.courses import Courses

FEWEST_BATCHES = 3
PACES = (0.85, 0.92, 1.08, 1.15)
LEVEL_DEVIATION = 0.05  # of a column's range
PACED_NOTE = (
    f"Fewer than {FEWEST_BATCHES} batches cannot show how batches differ. The synthetic ones run "
    "up to 15% slower or faster and about 5% higher or lower, which is assumed and not learned."
)


def lacks_batches(coded: Coded) -> bool:
    return not coded.courses.are_rows and len(coded.courses) < FEWEST_BATCHES


def with_paced_copies(coded: Coded, rng: Generator) -> Coded:
    """The real courses, then copies that run slower or faster, and a little higher or lower."""
    courses, values = coded.courses, coded.values
    began = courses.times[courses.starts][courses.of_row]
    spread = np.ptp(values, axis=0) / np.maximum(np.abs(values).max(axis=0), 1e-300)
    copies = [values]
    for pace in PACES:
        before, after, way = courses.around(courses.of_row, began + pace * (courses.times - began))
        ways = np.where(coded.codebook.numeric, way[:, None], way.round()[:, None])
        levels = 1 + LEVEL_DEVIATION * rng.standard_normal(len(spread)) * spread.clip(max=1)
        copy = values[before] + ways * (values[after] - values[before])
        copy *= np.where(coded.codebook.numeric, levels, 1)
        copy[:, : coded.kept] = values[:, : coded.kept]
        copies.append(copy.clip(values.min(axis=0), values.max(axis=0)))
    numbers = np.concatenate([courses.of_row + k * len(courses) for k in range(len(copies))])
    return replace(
        coded,
        values=np.asfortranarray(np.vstack(copies)),
        measured=np.tile(coded.measured, (len(copies), 1)),
        batches=numbers,
        courses=Courses(numbers, np.tile(courses.times, len(copies))),
    )
