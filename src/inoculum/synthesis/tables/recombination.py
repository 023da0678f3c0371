"""The default synthesiser: new batches whose curves come from different, similar real ones."""

import numpy as np
from numpy.random import Generator
from scipy.stats import rankdata

from inoculum.core.arrays import Matrix, Vector
from inoculum.data.matrix import centre_and_scale
from inoculum.synthesis.tables.blending import Blender, closed
from inoculum.synthesis.tables.coding import Coded
from inoculum.synthesis.tables.courses import members
from inoculum.synthesis.tables.donors import TREES, Likeness, deal
from inoculum.synthesis.tables.pacing import PACED_NOTE, lacks_batches, with_paced_copies
from inoculum.synthesis.tables.spacing import Spacing

CANDIDATES = 16
CHANCE = 0.2  # the scale of the noise in a candidate's merit
TOLERANCE = 1.0
ACCEPTED_SHARE = 0.03  # of near copies, without drawing their batches again
REDRAWS = 5


class Recombiner:
    """A new batch takes its times and constants from a parent, then each column from a donor.

    A donor gives its whole curve, so steps in time and structural zeros stay as they really are.
    """

    def __init__(self, coded: Coded, rng: Generator) -> None:
        self.real, self.notes = coded, []
        if lacks_batches(coded):
            coded, self.notes = with_paced_copies(coded, rng), [PACED_NOTE]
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
        self.spacing = Spacing(coded, self.blenders, rng)
        self.grouped = coded.batches[-1] + 1 < len(coded.courses)

    def sample(self, count: int, wanted: Vector, rng: Generator) -> tuple[Matrix, Vector]:
        """Whole batches with `count` rows whose parents are `wanted`, and the batch of each row."""
        batches = self.real.batches
        parents, rounds = _choose_parents(np.bincount(batches, wanted), count, rng)
        rows, numbers = members(batches, parents)
        courses = self.coded.courses
        firsts = np.flatnonzero(rows == courses.starts[courses.of_row[rows]])
        parents, rounds = courses.of_row[rows[firsts]], rounds[numbers[firsts]]

        made, faults = self._draw(parents, rounds, rng)
        owners = members(courses.of_row, parents)[1]
        for _ in range(REDRAWS):
            if faults.sum() <= ACCEPTED_SHARE * len(made):
                break
            again = np.flatnonzero(faults)
            others, other_faults = self._draw(parents[again], rounds[again], rng)
            better = other_faults < faults[again]
            taken = better.repeat(courses.sizes[parents[again]])
            made[np.isin(owners, again[better])] = others[taken]
            faults[again[better]] = other_faults[better]
        return made, numbers

    def _draw(self, parents: Vector, rounds: Vector, rng: Generator) -> tuple[Matrix, Vector]:
        """A new course for each parent, and how many of its rows are too near real ones."""
        coded, courses = self.coded, self.coded.courses
        rows, owners = members(courses.of_row, parents)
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
        made = closed(made, coded.values[rows], coded.parts)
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


def _choose_parents(yields: Vector, count: int, rng: Generator) -> tuple[Vector, Vector]:
    """Each useful batch once a round, until they yield `count` rows; and the round of each."""
    useful = np.flatnonzero(yields)
    parents = rng.permuted(np.tile(useful, (int(np.ceil(count / yields.sum())), 1)), axis=1).ravel()
    parents = parents[: 1 + np.searchsorted(np.cumsum(yields[parents]), count)]
    return parents, np.arange(len(parents)) // len(useful)
