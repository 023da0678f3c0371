"""The default synthesiser: new batches whose curves come from different, similar real ones."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.stats import rankdata

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.distances import nearest_distances
from inoculum.core.notes import Decision, Note
from inoculum.data.courses import Courses
from inoculum.data.matrix import centre_and_scale
from inoculum.data.parts import closed
from inoculum.synthesis.tables.blending import Blender
from inoculum.synthesis.tables.coding import Coded, Draw
from inoculum.synthesis.tables.donors import TREES, Likeness, deal

CANDIDATES = 16
CHANCE = 0.2  # the scale of the noise in a candidate's merit
TOLERANCE = 1.0
ACCEPTED_SHARE = 0.03  # of near copies, without drawing their batches again
REDRAWS = 5
FEWEST_BATCHES = 3
PACES = (0.85, 0.92, 1.08, 1.15)
LEVEL_DEVIATION = 0.05  # of a column's range
PACED = Decision(
    f"Fewer than {FEWEST_BATCHES} batches cannot show how batches differ. The synthetic ones run "
    "up to 15% slower or faster and about 5% higher or lower, which is assumed and not learned."
)
# Shares of real rows that come as near to another batch as a crowded row does, and a near copy.
CROWDED, COPIED = 0.15, 0.06
NUDGES = 6
ROWS_AT_ONCE = 500


class Recombiner:
    """A new batch takes its times and constants from a parent, then each column from a donor.

    A donor gives its whole curve, so steps in time and structural zeros stay as they really are.
    """

    def __init__(self, coded: Coded, rng: Generator) -> None:
        self.real = coded
        self.notes: list[Note] = []
        if not coded.courses.are_rows and len(coded.courses) < FEWEST_BATCHES:
            coded, self.notes = _with_paced_copies(coded, rng), [PACED]
        self.coded = coded
        ranks = rankdata(coded.values, axis=0)
        centre, scale = centre_and_scale(ranks)
        scores = np.asfortranarray((ranks - centre) / scale)
        varying = np.flatnonzero(np.ptp(coded.values, axis=0) > 0).tolist()
        self.columns = {at: Likeness(coded, scores, at, rng) for at in varying if at >= coded.kept}
        self.blenders = {
            at: Blender(coded.values[:, at], coded.courses.of_row)
            for at in self.columns
            if at not in coded.codebook.categories
        }
        self.spacing = _Spacing(coded, self.blenders, rng)
        self.grouped = coded.batches[-1] + 1 < len(coded.courses)

    def sample(self, count: int, wanted: Vector, rng: Generator) -> Draw:
        """Whole batches with `count` rows whose parents are `wanted`."""
        batches = self.real.batches
        parents, rounds = _choose_parents(np.bincount(batches, wanted), count, rng)
        rows, numbers = _members(batches, parents)
        courses = self.coded.courses
        firsts = np.flatnonzero(rows == courses.starts[courses.of_row[rows]])
        parents, rounds = courses.of_row[rows[firsts]], rounds[numbers[firsts]]

        made, faults = self._draw(parents, rounds, rng)
        owners = _members(courses.of_row, parents)[1]
        for _ in range(REDRAWS):
            if faults.sum() <= ACCEPTED_SHARE * len(made):
                break
            again = np.flatnonzero(faults)
            others, other_faults = self._draw(parents[again], rounds[again], rng)
            better = other_faults < faults[again]
            taken = better.repeat(courses.sizes[parents[again]])
            made[np.isin(owners, again[better])] = others[taken]
            faults[again[better]] = other_faults[better]
        return Draw(made, numbers, rows)

    def _draw(self, parents: Vector, rounds: Vector, rng: Generator) -> tuple[Matrix, Vector]:
        """A new course for each parent, and how many of its rows are too near real ones."""
        coded, courses = self.coded, self.coded.courses
        rows, owners = _members(courses.of_row, parents)
        made, times = np.asfortranarray(coded.values[rows]), courses.times[rows]
        donors, sources = np.c_[parents, parents], [rows]
        for position, at in enumerate(self.columns):
            donors = self._donors(at, made, rows, owners, donors, rounds, rng)
            if position % (1 + len(self.columns) // 16) == 0:
                sources.append(courses.nearest(donors[owners, 0], times))
            column = coded.values[:, at]
            if at not in self.blenders:
                made[:, at] = column[courses.nearest(donors[owners, 0], times)]
            else:
                first, second = (courses.read(column, of[owners], times) for of in donors.T)
                made[:, at] = self.blenders[at].blend(first, second, owners, rng)
        made = _with_sums(made, coded.values[rows], coded.parts)
        return made, np.bincount(owners, self.spacing.spread(made, np.array(sources), rng))

    def _donors(
        self,
        at: int,
        made: Matrix,
        rows: Vector,
        owners: Vector,
        latest: Matrix,
        rounds: Vector,
        rng: Generator,
    ) -> Matrix:
        """Two donors for each new course, from its leaves and its `latest` donors."""
        courses, likeness = self.coded.courses, self.columns[at]
        sizes, stages = np.bincount(owners), courses.stages[rows]
        starts, shape = np.cumsum(sizes) - sizes, (len(sizes), CANDIDATES)
        leaves, predictions = likeness.locate(made, stages)
        voters = starts[:, None] + rng.integers(sizes[:, None], size=shape)
        found = likeness.neighbours(leaves[rng.integers(TREES, size=shape), voters], rng)
        candidates = np.c_[latest, courses.of_row[found]]

        real = courses.nearest(candidates[owners], courses.times[rows, None])
        merits = likeness.between(leaves, predictions, stages, real)
        # Rows of one group are alike in ways that no column need show.
        merits += 0.3 * (self.coded.batches[real] == self.coded.batches[rows, None]) * self.grouped
        merits[~self.coded.measured[real, at]] = -np.inf
        merits = np.add.reduceat(merits, starts) / sizes[:, None]
        merits += CHANCE * rng.gumbel(size=merits.shape)

        each = np.arange(len(sizes))
        slots = np.unique_inverse(rounds[:, None] * len(courses) + candidates).inverse_indices
        first = candidates[each, deal(merits, slots, TOLERANCE)]
        merits[candidates == first[:, None]] -= 100
        return np.c_[first, candidates[each, merits.argmax(axis=1)]]


def _with_sums(rows: Matrix, like: Matrix, parts: Vector) -> Matrix:
    """`rows` with their `parts` scaled to the sums in `like`, whose own replace all zeros."""
    shares = np.where(rows[:, parts].any(axis=1, keepdims=True), rows[:, parts], like[:, parts])
    rows = rows.copy()
    rows[:, parts] = closed(shares, like[:, parts].sum(axis=1, keepdims=True))
    return rows


def _choose_parents(yields: Vector, count: int, rng: Generator) -> tuple[Vector, Vector]:
    """Each useful batch once a round, until they yield `count` rows; and the round of each."""
    useful = np.flatnonzero(yields)
    parents = rng.permuted(np.tile(useful, (int(np.ceil(count / yields.sum())), 1)), axis=1).ravel()
    parents = parents[: 1 + np.searchsorted(np.cumsum(yields[parents]), count)]
    return parents, np.arange(len(parents)) // len(useful)


def _with_paced_copies(coded: Coded, rng: Generator) -> Coded:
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


class _Spacing:
    """Distances are in deviations of the numeric columns."""

    def __init__(self, coded: Coded, blenders: dict[int, Blender], rng: Generator) -> None:
        self.numeric, self.parts, self.blenders = coded.codebook.numeric, coded.parts, blenders
        self.centre, self.scale = centre_and_scale(coded.values)
        self.low, self.high = coded.values.min(axis=0), coded.values.max(axis=0)
        self.real = self._scores(coded.values)

        probes, batches = rng.permutation(len(self.real))[:ROWS_AT_ONCE], coded.batches
        gaps = nearest_distances(self.real[probes], self.real, (batches[probes], batches))
        gaps = gaps[(gaps > 0) & np.isfinite(gaps)]
        self.crowded, self.copied = np.quantile(gaps if len(gaps) else 0, [CROWDED, COPIED])
        # A nudge must stay small beside the bends of a curve, or it would roughen a smooth one.
        courses = coded.courses.of_row
        bends = np.diff(self.real, 2, axis=0)[courses[2:] == courses[:-2]]
        if len(bends):
            self.crowded = min(self.crowded, np.median(np.linalg.norm(bends, axis=1)) / 2)

    def spread(self, made: Matrix, sources: Matrix, rng: Generator) -> Vector:
        """Nudge crowded rows of `made` in place, and mark those that remain near copies.

        Rows meet only the real rows that they and their neighbours came from, which `sources`
        holds as (some columns, made rows). That keeps the work linear.
        """
        gaps = np.empty(len(made))
        for rows in np.array_split(np.arange(len(made)), 1 + len(made) // ROWS_AT_ONCE):
            reference = self.real[np.unique(sources[:, rows])]
            gaps[rows] = nearest_distances(self._scores(made[rows]), reference)
            free = self._movable(made[rows])
            for attempt in range(NUDGES):
                close = gaps[rows] < self.crowded
                size = self.crowded * (1 + attempt / NUDGES)
                moved = self._nudged(made[rows[close]], free[close], size, rng)
                found = nearest_distances(self._scores(moved), reference)
                clear = found >= self.crowded
                made[rows[close][clear]], gaps[rows[close][clear]] = moved[clear], found[clear]
        return gaps < self.copied

    def _movable(self, rows: Matrix) -> Matrix:
        free = np.zeros(rows.shape, bool)
        for at, blender in self.blenders.items():
            free[:, at] = ~blender.is_step(rows[:, at])
        return free & (rows != 0)

    def _nudged(self, rows: Matrix, free: Matrix, size: float, rng: Generator) -> Matrix:
        """A move of length `size` that changes no sign, and small values only a little."""
        moves = rng.standard_normal(rows.shape) * free * np.minimum(np.abs(rows) / self.scale, 1)
        moves *= size / np.maximum(np.linalg.norm(moves, axis=1, keepdims=True), 1e-300)
        factors = np.exp((moves * self.scale / np.where(free, rows, 1)).clip(-0.7, 0.7))
        moved = np.where(free, (rows * factors).clip(self.low, self.high), rows)
        return _with_sums(moved, rows, self.parts)

    def _scores(self, values: Matrix) -> Matrix:
        return np.ascontiguousarray(((values - self.centre) / self.scale)[:, self.numeric])


def _members(of_row: Vector, chosen: Vector) -> tuple[Vector, Vector]:
    """The rows of each `chosen` group in turn, and each row's position in `chosen`."""
    sizes = np.bincount(of_row)
    places = np.repeat(np.arange(len(chosen)), sizes[chosen])
    within = np.arange(len(places)) - np.searchsorted(places, places)
    return (np.cumsum(sizes) - sizes)[chosen][places] + within, places
