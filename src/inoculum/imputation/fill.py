"""Filling a matrix by any method, within limits, with intervals from hidden cells."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.notes import Note
from inoculum.core.parallel import map_if_long
from inoculum.data.matrix import centre_and_scale
from inoculum.imputation.design import Design
from inoculum.imputation.limits import Limits, absent_cells
from inoculum.imputation.masks import SHARE, Gap, gap_kinds, hide_cells, hide_like
from inoculum.imputation.procedure import Chooser, Guesses, Incomplete, Procedure
from inoculum.imputation.weights import Cells, fit_weights, half_widths, held_out_errors

BLIND_REACH = 3.0  # column deviations, where nothing could check a guess
_CELLS_FOR_PROCESSES = 10_000
FEWEST_CELLS = 30  # of one kind of gap, to judge it apart from the others
FEWEST_MEASURED = 4  # in a column, for its deviation to say how far it may stray
MOST_SCORED = 50_000  # cells in a round; more would not change the weights


@dataclass(frozen=True)
class Filled:
    """`kinds` holds the `Gap` of each guessed cell, and -1 elsewhere.

    `blind` marks guesses that nothing could check. `hidden` are the cells that were held out, and
    `errors` the errors there in column deviations, which are `scale`. `tallies` counts the hidden
    cells of each factor that were right, and tried.
    """

    values: Matrix
    low: Matrix
    high: Matrix
    factors: Matrix
    draws: Sequence[tuple[Matrix, Matrix]]
    kinds: Matrix
    blind: Matrix
    weights: Mapping[Gap, Mapping[str, float]]
    hidden: Cells
    errors: Vector
    scale: Vector
    tallies: Matrix
    notes: tuple[Note, ...]


def fill_gaps(values: Matrix, design: Design, limits: Limits, choose: Chooser, seed: int) -> Filled:
    """Every column must have a measurement."""
    scale = centre_and_scale(values)[1]
    structured = design.times is not None or design.batches.max() > 0
    procedure = choose(values[np.isfinite(values).any(axis=1)], bool(structured))
    setup = _Setup(values, design, limits, procedure, scale)
    data = setup.data(seed)
    rounds = list(_hold_out(setup, data))
    tables = [data, *(round_.data for round_ in rounds)]
    # A single round does not repay the start of the workers, nor their memory.
    is_long = len(rounds) > 1 and rounds[0].mask.size >= _CELLS_FOR_PROCESSES
    guesses, *tries = map_if_long(procedure.guess, tables, "Filling and checking", is_long)
    wanted = setup.cells(data, guesses, np.isnan(data.values))
    hidden = Cells.join([wanted.take(np.arange(0)), *map(_Round.cells, rounds, tries)])
    tallies = sum(map(_Round.tally, rounds, tries), np.zeros((2, design.factors.shape[1])))

    kinds = np.full(values.shape, -1, np.int8)
    kinds[wanted.rows, wanted.columns] = wanted.kinds
    estimates, reach = np.zeros((2, *values.shape))
    errors, weights = np.full(len(hidden), np.nan), {}
    for kind in map(Gap, np.unique(wanted.kinds)):
        suited, prior = _prior(guesses, kind)
        alike = hidden.kinds == kind
        judges = alike | (alike.sum() < FEWEST_CELLS)
        evidence = hidden.take(judges).among(suited)
        cells = wanted.take(wanted.kinds == kind).among(suited)
        mix = fit_weights(evidence, prior, len(scale))
        unseen = held_out_errors(evidence, prior, len(scale))
        estimates[kinds == kind] = cells.blended(mix)
        reach[kinds == kind] = half_widths(evidence, unseen, cells, len(scale))
        errors[alike] = unseen[alike[judges]]
        names = np.array(list(guesses.values))[suited].tolist()
        weights[kind] = dict(zip(names, mix[cells.columns].mean(axis=0), strict=True))

    blindness = _blindness(values, data.design) * (kinds >= 0)
    reach = scale * np.maximum(reach, blindness * np.hypot(BLIND_REACH, estimates))
    filled = limits.apply(data.values, scale * estimates, reach)
    least, most = limits.bounds(data.values)
    low = np.minimum(np.maximum(filled - reach, least), filled)
    high = np.maximum(np.minimum(filled + reach, most), filled)
    draws = [(limits.apply(data.values, drawn), factors) for drawn, factors in guesses.draws]
    scored = np.isfinite(errors)
    return Filled(
        values=filled,
        low=low,
        high=high,
        factors=guesses.factors,
        draws=draws,
        kinds=kinds,
        blind=blindness == 1,
        weights=weights,
        hidden=hidden.take(scored),
        errors=errors[scored],
        scale=scale,
        tallies=tallies,
        notes=procedure.notes,
    )


def _prior(guesses: Guesses, kind: Gap) -> tuple[Vector, Vector]:
    """Which guesses suit this kind of gap, and their weights before any evidence."""
    believed = guesses.prior.get(kind) or dict.fromkeys(guesses.values, 1)
    prior = np.array([believed.get(name, np.nan) for name in guesses.values])
    return np.isfinite(prior), prior[np.isfinite(prior)] / np.nansum(prior)


def _blindness(values: Matrix, design: Design) -> Matrix:
    """From 0 within the times at which a column was measured, to 1 far outside them.

    No hidden cell shows the error there, nor in a column with hardly any measurement.
    """
    ranks = np.where(np.isnan(values), np.nan, design.ranks[:, None])
    first, last = np.nanmin(ranks, axis=0), np.nanmax(ranks, axis=0)
    outside = np.maximum(first - design.ranks[:, None], design.ranks[:, None] - last)
    blindness = np.clip(2 * (outside - 0.25) / np.maximum((last - first) / 2, 1), 0, 1)
    return np.where(np.isfinite(values).sum(axis=0) < FEWEST_MEASURED, 1, blindness)


@dataclass(frozen=True)
class _Setup:
    """A table to fill by a procedure. `scale` holds the deviations of its columns."""

    values: Matrix
    design: Design
    limits: Limits
    procedure: Procedure
    scale: Vector

    def data(self, seed: int) -> Incomplete:
        design = self.design.seeing(self.values)
        absent = absent_cells(self.values, design)
        return Incomplete(
            np.where(absent, 0, self.values), np.isnan(self.values), absent, design, seed
        )

    def cells(self, data: Incomplete, guesses: Guesses, chosen: Matrix) -> Cells:
        """What was guessed for the `chosen` cells, beside what this setup holds there."""
        rows, columns = np.nonzero(chosen)
        design, scale = data.design, self.scale[columns, None]
        kinds = gap_kinds(data.gaps, design.batches, design.visits)[chosen]
        units = np.where(kinds == Gap.TIME, np.round(design.ranks[rows]), rows).astype(int)
        said = [self.limits.apply(data.values, guess)[chosen] for guess in guesses.values.values()]
        size = np.minimum(np.abs(np.median(said, axis=0)), 3 * scale[:, 0])
        hints = [scale[:, 0], size, np.std(said, axis=0)]
        hints += [uncertainty[chosen] for uncertainty in guesses.uncertainties]
        guessed, uncertainties = np.transpose(said) / scale, np.transpose(hints) / scale
        return Cells(
            rows, columns, kinds, units, guessed, uncertainties, self.values[chosen] / scale[:, 0]
        )


@dataclass(frozen=True)
class _Round:
    """`data` is the table of `setup` without the numbers in `mask` and the factors in `codes`."""

    setup: _Setup
    data: Incomplete
    mask: Matrix
    codes: Matrix

    def cells(self, guesses: Guesses) -> Cells:
        share, rng = MOST_SCORED / max(self.mask.sum(), 1), np.random.default_rng(self.data.seed)
        scored = hide_cells(~self.mask | self.data.absent, share, rng)
        return self.setup.cells(self.data, guesses, scored)

    def tally(self, guesses: Guesses) -> Matrix:
        """How many hidden cells of each factor were right, and tried."""
        right = self.codes & (guesses.factors == self.setup.design.factors)
        return np.array([right.sum(axis=0), self.codes.sum(axis=0)])


def _hold_out(setup: _Setup, data: Incomplete) -> Iterator[_Round]:
    design, rng = data.design, np.random.default_rng(data.seed)
    masks = hide_like(data.gaps, design.batches, design.visits, setup.procedure.rounds, rng)
    # Rows with no measurement have nothing to hide or to teach.
    rows = design.sampled
    setup = replace(setup, values=setup.values[rows], design=design.take(rows))
    unknown, lacking = np.isnan(setup.design.factors), np.isnan(design.factors).any(axis=0)
    if lacking.any() and not masks:
        masks = [np.zeros_like(data.gaps)] * setup.procedure.rounds
    for mask in masks:
        codes = hide_cells(unknown, SHARE, rng) & lacking
        codes &= (~unknown & ~codes).any(axis=0)
        design = replace(setup.design, factors=np.where(codes, np.nan, setup.design.factors))
        rest = replace(setup, values=np.where(mask[rows], np.nan, setup.values), design=design)
        yield _Round(setup, rest.data(int(rng.integers(2**30))), mask[rows], codes)
