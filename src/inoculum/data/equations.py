"""Formulas that tie a table's columns together, within the rounding of its numbers.

Sums, products and logarithms are all linear in the columns or in their logarithms, so one greedy
search finds them. Every column is tried as the target: a difference that is hard to find from one
side is an easy sum from another.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import combinations
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix, Vector

MOST_DECIMALS = 9
MOST_FIGURES = 6  # that a number is trusted to, since many programs write no more
FEWEST_ROWS, SEARCHED_ROWS = 6, 120
MOST_PAIRS = 100  # of columns, whose sum or difference may be a factor
MOST_SUMMANDS, MOST_FACTORS, MOST_LOGARITHMS = 14, 5, 2
LEAST_GAIN = 0.1  # of the variance left, for a term to join
TYPOS = 0.05  # the share of rows that may break a formula
SLACK = 1.5  # times what rounding can explain, for weights that are themselves rounded
EVIDENCE = 10  # the logarithm of the odds against chance, beyond the size of the search
# How many times its worst miss a column must vary: for a formula in round numbers, and any other.
PLAIN_CONTRAST, CONTRAST = 3, 10
ENOUGH_ROWS = 20  # to show that a column was computed from the numbers as they are written
_BASES = {"log10": np.log(10), "ln": 1.0, "log2": np.log(2)}


def decimals_of(values: Matrix) -> Vector:
    """The decimals that each column is written with; infinite if it was not rounded."""
    values, decimals = np.abs(values), np.full(values.shape[1], np.inf)
    for places in range(MOST_DECIMALS, -1, -1):
        decimals[~(np.abs(values.round(places) - values) > 1e-13 * values).any(axis=0)] = places
    return decimals


class Precision(NamedTuple):
    """A column is rounded to some decimals, or to some significant figures."""

    decimals: float
    figures: int

    @classmethod
    def of(cls, values: Vector) -> Self:
        mantissas = values / 10 ** _magnitudes(values)
        decimals, places = decimals_of(np.c_[values, mantissas])
        return cls(decimals, int(min(places + 1, MOST_FIGURES)))

    def error(self, values: Vector) -> Vector:
        """The most by which rounding has moved each value."""
        by_figures = (values != 0) * 10 ** (_magnitudes(values) + 1 - self.figures)
        return np.maximum(10.0**-self.decimals, by_figures) / 2


class Term(NamedTuple):
    """A column, or its sum with `sign` times another; or the logarithm of either."""

    name: str
    logged: bool = False
    other: str | None = None
    sign: int = 0

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.name,) if self.other is None else (self.name, self.other)

    def values(self, columns: Mapping[str, Vector]) -> Vector:
        own = columns[self.name]
        return own if self.other is None else own + self.sign * columns[self.other]

    def __str__(self) -> str:
        joint = f"({self.name} {'+' if self.sign > 0 else '-'} {self.other})"
        return self.name if self.other is None else joint


@dataclass(frozen=True)
class Equation:
    """The `weights` times their terms add up to `constant`, and that gives the `target`.

    Args:
        sign: Of the product, if all the terms are logarithms, which are then those of sizes.
        precisions: Of the real columns.
        allowed: How many times the target's own rounding a row may miss by, and how many times
            what the rounding of the other columns could explain.
        undefined: The target's usual value where the formula has none, as for 0 / 0. It is NaN if
            those cells are empty, and None if there are no such rows.
        solvable: The columns that can be the target, the likeliest to be computed first.
        widest: The same but for settings, with those first whose terms vary most.
        held: How many real rows keep it.
        seen: How many real rows show all its columns.
        certain: Whether a row that breaks it cannot be.
    """

    weights: Mapping[Term, float]
    constant: float
    target: str
    precisions: Mapping[str, Precision]
    sign: float = 1.0
    allowed: tuple[float, float] = (SLACK, SLACK)
    undefined: float | None = None
    solvable: tuple[str, ...] = ()
    widest: tuple[str, ...] = ()
    held: int = 0
    seen: int = 0
    certain: bool = True

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(name for term in self.weights for name in term.columns))

    @property
    def is_sum(self) -> bool:
        return not any(term.logged for term in self.weights)

    def solve(self, columns: Mapping[str, Vector]) -> Vector:
        """The target as the other columns give it; not finite where they do not."""
        own, constant, weights = self._solved()
        sign, total = np.array(self.sign), np.array(constant)
        with np.errstate(all="ignore"):
            for term, weight in weights.items():
                values = term.values(columns)
                total = total + weight * (np.log(np.abs(values)) if term.logged else values)
                if term.logged and self.weights[term] % 2 == 1:
                    sign = sign * np.where(values < 0, -1, 1)
            return sign * np.exp(total) if own.logged else total

    def broken(self, frame: pd.DataFrame, batches: Vector) -> Vector:
        columns = numbers_of(frame, self.columns)
        miss, own, others = self.misses(columns)
        known = ~np.isnan(list(columns.values())).any(axis=0)
        beyond = miss > self.allowed[0] * own + self.allowed[1] * others
        return known & np.where(np.isfinite(miss), beyond, self.undefined is None)

    def misses(self, columns: Mapping[str, Vector]) -> tuple[Vector, Vector, Vector]:
        """How far each row is off; what the target's rounding explains; and the others' too."""
        value, written = self.solve(columns), columns[self.target]
        others = np.zeros(len(value))
        own = self.precisions[self.target].error(written) * (1 + 1e-6)
        with np.errstate(invalid="ignore"):
            for name in set(self.columns) - {self.target}:
                cells = columns[name]
                error = self.precisions[name].error(cells)
                ends = [self.solve({**columns, name: cells + way * error}) for way in (-1, 1)]
                others += np.nan_to_num(np.abs(np.array(ends) - value).max(axis=0), posinf=1e30)
                # What lies beyond the trusted figures is always forgiven.
                moved = self.solve({**columns, name: cells * (1 + 5 * 10.0**-MOST_FIGURES)})
                own = own + np.nan_to_num(np.abs(moved - value), posinf=0)
            return np.abs(value - written), own, others

    def __str__(self) -> str:
        own, constant, weights = self._solved()
        if all(term.logged for term in self.weights):
            factor = self.sign * np.exp(constant)
            above = [f"{factor:.6g}"] * (not np.isclose(factor, 1))
            above += [_power(term, weight) for term, weight in weights.items() if weight > 0]
            below = [_power(term, -weight) for term, weight in weights.items() if weight < 0]
            return f"{self.target} = " + " / ".join([" * ".join(above) or "1", *below])
        if own.logged:
            plain = next(term.name for term in self.weights if not term.logged)
            return str(replace(self, target=plain))
        sizes = np.abs(list(weights.values()))
        shared = (
            self.is_sum
            and len(weights) > 1
            and np.allclose(sizes, sizes[0])
            and not np.isclose(sizes[0], 1)
        )
        size = sizes[0] if shared else 1
        summands = [_summand(term, weight / size) for term, weight in weights.items()]
        text = " ".join(sorted(summands, key=lambda summand: summand[0] == "-")).removeprefix("+ ")
        if shared:
            whole = np.isclose(1 / size, round(1 / size))
            text = f"({text}) / {1 / size:.0f}" if whole else f"{size:.6g} * ({text})"
        if constant > 0 and text.startswith("- "):
            text = f"{constant:.6g} {text}"
        elif constant:
            text += f" {'+' if constant > 0 else '-'} {abs(constant):.6g}"
        return f"{self.target} = {text}"

    def _solved(self) -> tuple[Term, float, dict[Term, float]]:
        own = next(term for term in self.weights if term.columns == (self.target,))
        scale = self.weights[own]
        weights = {term: -weight / scale for term, weight in self.weights.items() if term != own}
        return own, self.constant / scale, weights


def numbers_of(frame: pd.DataFrame, names: Sequence[str]) -> dict[str, Vector]:
    return {name: frame[name].to_numpy(float, na_value=np.nan) for name in names}


def find_equations(
    numbers: pd.DataFrame, searched: Sequence[str], time: str | None
) -> list[Equation]:
    """The simplest first. Some may follow from others.

    Formulas are sought among the `searched` columns, which may also be the sum of any run of
    columns beside them, however long.
    """
    search, found = _Search(numbers, searched, time), list[Equation]()
    for one in sorted(search.results(), key=lambda each: each.rank):
        names = set(one.equation.columns)
        if not any(names <= {*other.columns} or names >= {*other.columns} for other in found):
            found.append(search.calibrated(one.equation))
    return found


def with_target(equation: Equation, target: str, real: Mapping[str, Vector]) -> Equation:
    """`equation` solved for another column, allowing what the `real` rows need."""
    equation = replace(equation, target=target, allowed=(SLACK, SLACK), undefined=np.nan)
    miss, own, others = equation.misses(real)
    inputs = ~np.isnan([real[name] for name in equation.columns if name != target]).any(axis=0)
    lacking = pd.Series(real[target][inputs & ~np.isfinite(equation.solve(real))])
    kept = miss <= SLACK * (own + others)
    needed = np.max((miss - own)[kept] / np.maximum(others[kept], 1e-300), initial=0)
    if kept.sum() < ENOUGH_ROWS:
        allowed = (2.0, 2.0)
    else:
        allowed = (1.0 if np.all(miss[kept] <= 1e-6 * own[kept]) else 2.0, min(4 * needed, 2.0))
    usual = lacking.median() if lacking.count() else np.nan
    return replace(equation, allowed=allowed, undefined=usual if len(lacking) else None)


class _Found(NamedTuple):
    equation: Equation
    digits: tuple[int, int]  # that its weights take to write, and its constant

    @property
    def rank(self) -> tuple[int, ...]:
        own = self.equation
        uses = sum(len(term.columns) for term in own.weights)
        return own.seen - own.held, uses, not own.is_sum, *self.digits


class _Search:
    """`values` has a column for each of `terms` on some of the rows, and NaN where it has none."""

    def __init__(self, numbers: pd.DataFrame, searched: Sequence[str], time: str | None) -> None:
        self.names, self.searched = list(numbers), searched
        self.table = numbers.to_numpy(float, na_value=np.nan)
        self.columns = dict(zip(self.names, self.table.T, strict=True))
        # Times are chosen, so whole hours are not rounded ones.
        self.precisions = {time: Precision(np.inf, MOST_FIGURES)} if time else {}
        # Half are the most complete rows, so that what is seldom measured is seen too.
        rows = np.random.default_rng(0).permutation(len(numbers))
        fullest = rows[np.argsort(np.isnan(self.table[rows]).sum(axis=1), kind="stable")]
        self.rows = pd.unique(np.r_[fullest[: SEARCHED_ROWS // 2], rows])[:SEARCHED_ROWS]
        self.sample = {name: cells[self.rows] for name, cells in self.columns.items()}

        self.terms = [Term(name, logged) for logged in (False, True) for name in searched]
        pairs = sorted(combinations(range(len(searched)), 2), key=lambda pair: pair[1] - pair[0])
        for pair in pairs[:MOST_PAIRS]:
            first, second = (searched[at] for at in pair)
            difference = self.sample[first] - self.sample[second]
            if np.sum(difference < 0) > np.sum(difference > 0):
                first, second = second, first
            self.terms += [Term(first, True, second, sign) for sign in (1, -1)]
        self.values = self._values(self.terms)

    def results(self) -> Iterator[_Found]:
        count = len(self.searched)
        places = np.arange(len(self.terms))
        firsts, seconds = (np.array([term.columns[at] for term in self.terms]) for at in (0, -1))
        for at, name in enumerate(self.searched):
            others = places[(firsts != name) & (seconds != name)]
            plain, joint = others[others < count], others[others >= 2 * count]
            attempts = [
                (Term(name), self._greedy(at, plain, MOST_SUMMANDS)),
                (Term(name), self._summands(at, plain)),
                *((Term(name), run) for run in self._runs(name)),
                (Term(name, True), self._greedy(count + at, count + plain, MOST_FACTORS)),
                *(
                    (Term(name, True), self._two_factors(count + at, count + plain, pool))
                    for pool in (count + plain, joint)
                ),
                (Term(name), self._greedy(at, count + plain, MOST_LOGARITHMS)),
            ]
            for target, terms in attempts:
                if terms and (found := self._settled(target, terms)):
                    yield self._completed(found, at, plain)

    def calibrated(self, equation: Equation) -> Equation:
        """The best target is the column that was computed, which its own rounding explains.

        Between equals it is the last. In a plain sum it is the one that varies most, in which the
        others' errors matter least.
        """
        columns = {name: self.columns[name] for name in equation.columns}
        uses = [name for term in equation.weights for name in term.columns]
        is_plain = equation.is_sum and {abs(weight) for weight in equation.weights.values()} == {1}
        ranks, spreads = {}, {}
        for term, weight in equation.weights.items():
            if term.other is None and uses.count(name := term.name) == 1:
                spreads[name] = abs(weight) * pd.Series(self._values([term])[:, 0]).std()
                miss, own, others = replace(equation, target=name).misses(columns)
                kept = (miss <= SLACK * (own + others)) & (own > 0)
                # A computed column is exact, or fills its rounding. A setting is far inside it.
                excess = np.max(miss[kept] / own[kept], initial=0)
                misfit = max(np.ceil(np.log2(max(excess, 1))), 1e-6 < excess < 0.4)
                size = spreads[name] if is_plain else self.names.index(name)
                ranks[name] = (misfit, -size)
        solvable = tuple(sorted(ranks, key=ranks.__getitem__))
        kinds = {name: pd.Series(self.sample[name]).nunique() for name in solvable}
        measured = [name for name in solvable if kinds[name] >= max(kinds.values()) / 2]
        # A difference that is exactly 0, as at the start of a batch, would not stay so.
        zeros = {name: equation.is_sum and np.any(columns[name] == 0) for name in solvable}
        widest = tuple(sorted(measured, key=lambda name: (zeros[name], -spreads[name])))
        equation = replace(equation, solvable=solvable, widest=widest)
        return with_target(equation, solvable[0], columns)

    def _greedy(self, at: int, pool: Vector, most: int) -> list[Term]:
        """Terms that leave little of column `at` unexplained, or none."""
        y, chosen = self.values[:, at], list[int]()
        rows = np.flatnonzero(~np.isnan(y))
        if len(rows) < FEWEST_ROWS:
            return []
        design, residuals = np.ones((len(rows), 1)), y[rows] - y[rows].mean()
        spread = left = residuals.std()
        pooled = self.values[:, pool]
        while len(chosen) < most and left > 1e-7 * spread:
            trusted = _trusted(residuals)
            candidates = pooled[rows[trusted]]
            # One of the terms that are still missing must explain its share of what is left.
            least = max(LEAST_GAIN, 0.7 / (most - len(chosen)))
            best = _best_term(design[trusted], y[rows[trusted]], candidates, least)
            if best is None:
                break
            chosen.append(pool[best])
            rows = rows[~np.isnan(self.values[rows, pool[best]])]
            design = np.c_[np.ones(len(rows)), self.values[rows][:, chosen]]
            residuals = _robust_residuals(design, y[rows])
            left = residuals[_trusted(residuals)].std()
        if left * PLAIN_CONTRAST > spread:
            return []
        return [self.terms[place] for place in chosen]

    def _summands(self, at: int, pool: Vector) -> list[Term]:
        """Columns that fit inside column `at` and fill it. With no weights, few rows suffice."""
        left, chosen = self.values[:, at], list[int]()
        size = 0.01 * np.abs(left)
        while len(pool) and len(chosen) < MOST_SUMMANDS:
            rests = left[:, None] - self.values[:, pool]
            counts, known = np.isfinite(rests).sum(axis=0), np.nan_to_num(rests)
            fits = (counts >= FEWEST_ROWS) & ((rests < -size[:, None]).sum(axis=0) <= 0.2 * counts)
            if not fits.any():
                break
            sizes = np.maximum(counts, 1)
            spreads = (known**2).sum(axis=0) / sizes - (known.sum(axis=0) / sizes) ** 2
            best = np.where(fits, spreads, np.inf).argmin()
            chosen.append(pool[best])
            left, pool = rests[:, best], np.delete(pool, best)
            if np.sum(np.abs(left) < size) > 0.8 * counts[best]:
                return [self.terms[place] for place in chosen]
        return []

    def _two_factors(self, at: int, plain: Vector, pool: Vector) -> list[Term]:
        """The `plain` column and the term of `pool` whose product or ratio is nearest to `at`.

        All pairs are tried, since among so many like terms a greedy search goes astray.
        """
        if not len(pool):
            return []
        y, firsts = self.values[:, [at]], self.values[:, plain]
        sides = np.c_[y - firsts, y + firsts], self.values[:, pool]
        (seen, x), (also_seen, z) = ((1.0 * ~np.isnan(s), np.nan_to_num(s)) for s in sides)
        sizes = np.maximum(seen.T @ also_seen, 1)
        means = x.T @ also_seen / sizes, seen.T @ z / sizes
        own = (x**2).T @ also_seen / sizes - means[0] ** 2
        left = own + seen.T @ z**2 / sizes - means[1] ** 2
        left -= 2 * np.abs(x.T @ z / sizes - means[0] * means[1])
        left[sizes < FEWEST_ROWS] = np.inf
        first, second = np.unravel_index(left.argmin(), left.shape)
        pair = [self.terms[plain[first % len(plain)]], self.terms[pool[second]]]
        is_close = left.min() * PLAIN_CONTRAST**2 < own[first, second]
        return pair if is_close and pair[0] != pair[1] else []

    def _runs(self, name: str) -> Iterator[list[Term]]:
        """Runs of columns beside `name` that add up to it."""
        at, table = self.names.index(name), self.table[self.rows]
        for places in (np.arange(at)[::-1], np.arange(at + 1, len(self.names))):
            off = np.abs(table[:, places].cumsum(axis=1) - table[:, [at]])
            near = (off < 0.01 * np.abs(table[:, [at]])).sum(axis=0) > np.isfinite(off).sum(0) / 2
            if near.any():
                end = np.flatnonzero(near)[np.nanmean(off[:, near], axis=0).argmin()]
                yield [Term(self.names[place]) for place in np.sort(places[: end + 1])]

    def _completed(self, found: _Found, at: int, pool: Vector) -> _Found:
        """Rows that looked like typos in a sum may be those in which a rare summand is not 0."""
        equation = found.equation
        if equation.held == equation.seen or not equation.is_sum:
            return found
        target = self.terms[at]
        terms = [term for term in equation.weights if term != target]
        off = self.values[:, at] - equation.solve(self.sample)
        known = ~np.isnan(off)
        best = _best_term(np.ones((known.sum(), 1)), off[known], self.values[known][:, pool])
        if best is None or self.terms[pool[best]] in terms:
            return found
        longer = self._settled(target, [*terms, self.terms[pool[best]]], typos=False)
        return longer if longer and longer.equation.held == longer.equation.seen else found

    def _settled(self, target: Term, terms: list[Term], *, typos: bool = True) -> _Found | None:
        """The formula in its fewest terms and digits, if all the table bears it out."""
        for name in {name for term in (target, *terms) for name in term.columns}:
            if name not in self.precisions:
                self.precisions[name] = Precision.of(self.columns[name])
        values, errors = self._values([target, *terms]), self._errors([target, *terms])
        known = ~np.isnan(values).any(axis=1)
        formula: _Formula | None = _Formula(list(range(len(terms))), np.ones(len(terms)), 0, (0, 0))
        # With too few rows to fit the weights, a plain sum can still be tried.
        if known.sum() >= len(terms) + 4:
            formula = _Fit(values[known], errors[known], typos).simplest(
                target.logged, terms[0].logged
            )
        if formula is None:
            return None
        kept, weights, constant, digits = formula
        # Free weights on logarithms, or on many terms, can mimic any smooth curve.
        mimics = digits[0] > 0 if terms[0].logged else digits[0] > 3 and len(kept) > 3
        is_sum = len(kept) == 1 and terms[kept[0]].other and weights[0] == 1  # and found as one
        if mimics or is_sum or not weights.all():
            return None
        own = {terms[at]: -weight for at, weight in zip(kept, weights, strict=True)} | {target: 1.0}
        own = {term: own[term] for term in sorted(own, key=lambda t: self.names.index(t.name))}
        equation = Equation(own, constant, target.name, self.precisions)
        signs = np.sign(equation.solve(self.sample)) * np.sign(self.sample[target.name])
        flipped = target.logged and np.nansum(signs) < 0
        return self._verified(replace(equation, sign=-1.0 if flipped else 1.0), digits)

    def _verified(self, equation: Equation, digits: tuple[int, int]) -> _Found | None:
        columns = {name: self.columns[name] for name in equation.columns}
        miss, own, others = equation.misses(columns)
        seen, kept = np.isfinite(miss), miss <= SLACK * (own + others)
        rows = np.transpose(list(columns.values()))
        distinct, typos = (
            len(pd.DataFrame(rows[some]).drop_duplicates()) for some in (kept, seen & ~kept)
        )
        if distinct < FEWEST_ROWS or typos > _typos(distinct + typos):
            return None
        target, width = columns[equation.target][kept], np.maximum(miss, own)[kept]
        deviation = np.sqrt(np.pi / 2) * np.abs(target - np.median(target)).mean()
        contrast = deviation / np.quantile(width, 0.9)
        is_plain = digits[0] <= 1 and not (equation.is_sum and equation.constant)
        free = 1 if is_plain else len(equation.weights)
        chances = min(len(equation.columns), MOST_SUMMANDS) * np.log(2 * len(self.searched))
        is_clear = is_plain or (contrast > CONTRAST and distinct - free >= FEWEST_ROWS)
        if contrast < PLAIN_CONTRAST or not is_clear:
            return None
        if (distinct - free) * np.log(contrast) < EVIDENCE + chances:
            return None
        return _Found(replace(equation, held=int(kept.sum()), seen=int(seen.sum())), digits)

    def _values(self, terms: list[Term]) -> Matrix:
        values = np.array([term.values(self.sample) for term in terms]).T
        logged = [term.logged for term in terms]
        sizes = np.abs(values[:, logged])
        values[:, logged] = np.log(np.where(sizes > 0, sizes, np.nan))
        return values

    def _errors(self, terms: list[Term]) -> Matrix:
        errors = []
        for term in terms:
            error = sum(self.precisions[name].error(self.sample[name]) for name in term.columns)
            size = np.abs(term.values(self.sample)) if term.logged else 1
            errors.append(error / np.maximum(size, error * term.logged + 1e-300))
        return np.transpose(errors)


class _Formula(NamedTuple):
    terms: list[int]
    weights: Vector
    constant: float
    digits: tuple[int, int]  # that its weights take to write, and its constant


class _Fit:
    """Least squares of the first column of `values` on the others, in units of their rounding.

    The last column of `design` is for the constant.
    """

    def __init__(self, values: Matrix, errors: Matrix, typos: bool) -> None:
        design, y = np.c_[values[:, 1:], np.ones(len(values))], values[:, 0]
        rows = _trusted(_robust_residuals(design, y)) if typos else np.arange(len(y))
        weights = _solution(design[rows], y[rows])
        rounding = errors[:, 0] + errors[:, 1:] @ np.abs(weights[:-1])
        rounding = np.maximum(rounding, 1e-3 * rounding.mean() + 1e-300)
        design, y = design / rounding[:, None], y / rounding
        rows = _trusted(_residuals(design, y, rows)) if typos else rows
        self.design, self.y, self.own = design[rows], y[rows], (errors[:, 0] / rounding)[rows]
        self.least = np.sum(_residuals(self.design, self.y) ** 2)

    def simplest(self, is_product: bool, is_logged: bool) -> _Formula | None:
        """In the fewest terms and digits; None if rounding cannot explain what is left."""
        if self.least > len(self.y):
            return None
        kept = list(range(self.design.shape[1]))
        for at in kept[::-1]:
            fewer = [other for other in kept if other != at]
            if fewer and self._is_as_good(_residuals(self.design[:, fewer], self.y)):
                kept = fewer
        first = None
        for formula, residuals in self._written(kept, is_product, is_logged):
            # Rounding errors are uneven, so the plainest formula gets the benefit of the doubt.
            is_near = residuals @ residuals <= 10 * self.least and np.abs(residuals).max() <= 1
            if self._is_as_good(residuals) or (formula.digits == (0, 0) and is_near):
                first = first or formula
                # More digits are worth it if they leave nothing but the target's own rounding.
                if first.digits[0] <= 1 or self._is_exact(residuals):
                    return formula
        return first

    def _written(
        self, kept: list[int], is_product: bool, is_logged: bool
    ) -> Iterator[tuple[_Formula, Vector]]:
        """The formula in ever more digits, with its residuals."""
        unit, terms = self.design[:, -1], [at for at in kept if at < self.design.shape[1] - 1]
        free = _solution(self.design[:, kept], self.y)[: len(terms)]
        for digits, weights in _roundings(free, is_product, is_logged) if terms else ():
            rest = self.y - self.design[:, terms] @ weights
            constants = _constants(rest @ unit / (unit @ unit), is_product)
            for more, constant in enumerate([0.0] if terms == kept else constants):
                yield _Formula(terms, weights, constant, (digits, more)), rest - constant * unit

    def _is_as_good(self, residuals: Vector) -> bool:
        """Whether a simpler formula misses no more than chance would make it."""
        rows, count = self.design.shape
        more = max(0.5, (3 * count + 8) / max(rows - count, 1))
        is_close = residuals @ residuals <= (1 + more) * self.least + 1e-4 * rows
        return bool(is_close) or self._is_exact(residuals)

    def _is_exact(self, residuals: Vector) -> bool:
        return bool(np.all(np.abs(residuals) <= 1.001 * self.own))


def _roundings(weights: Vector, is_product: bool, is_logged: bool) -> Iterator[tuple[int, Vector]]:
    """Ways to write the weights, and the digits that each takes; the simplest first."""
    if is_product:
        yield 0, np.round(2 * weights) / 2
        return
    if np.abs(weights).max() < 12:
        for unit in _BASES.values() if is_logged else [1.0]:
            yield 0, np.round(weights * unit) / unit
        yield 1, np.array([float(Fraction(weight).limit_denominator(12)) for weight in weights])
    for digits in range(1, 8):
        yield digits, np.array([float(f"{weight:.{digits}g}") for weight in weights])


def _constants(exact: float, is_product: bool) -> list[float]:
    if is_product:
        return [np.log(float(f"{np.exp(np.clip(exact, -99, 99)):.{n}g}")) for n in range(1, 8)]
    return [float(f"{exact:.{digits}g}") for digits in range(1, 10)]


def _best_term(
    design: Matrix, y: Vector, candidates: Matrix, least: float = LEAST_GAIN
) -> int | None:
    """The candidate that explains most of what `design` leaves of `y`, each on its own rows."""
    basis = np.linalg.qr(design)[0]
    count, seen = basis.shape[1], ~np.isnan(candidates)
    y, x = y - basis @ (basis.T @ y), np.where(seen, candidates, 0)
    sizes = seen.sum(axis=0)
    x -= seen * (x.sum(axis=0) / np.maximum(sizes, 1))
    joint = np.c_[basis, y]
    crossed, squares = x.T @ joint, np.einsum("ij,ij->j", x, x)
    with_y, xx = crossed[:, -1].copy(), squares - (crossed[:, :-1] ** 2).sum(axis=1)
    yy = np.full(len(sizes), y @ y)
    if len(gappy := np.flatnonzero(sizes < len(y))):
        outer = (joint[:, :, None] * joint[:, None]).reshape(len(y), -1)
        grams = (seen[:, gappy].T @ outer).reshape(-1, count + 1, count + 1)
        sides = np.stack([crossed[gappy, :-1], grams[:, :-1, -1]], axis=2)
        explained = sides.mT @ np.linalg.solve(grams[:, :-1, :-1] + 1e-12 * np.eye(count), sides)
        xx[gappy] = squares[gappy] - explained[:, 0, 0]
        with_y[gappy] -= explained[:, 0, 1]
        yy[gappy] = grams[:, -1, -1] - explained[:, 1, 1]
    freedom = sizes - count - 1
    usable = (freedom > max(3, count)) & (xx > 1e-10 * squares) & (yy > 1e-8 * (y @ y))
    gains = np.where(usable, with_y**2 / np.where(usable, xx * yy, 1), 0).clip(max=1 - 1e-9)
    if not usable.any():
        return None
    evidence = -freedom * np.log1p(-gains)
    best = int(evidence.argmax())
    by_chance = 2 * np.log(len(gains))
    return best if gains[best] > least and evidence[best] > by_chance else None


def _solution(design: Matrix, y: Vector) -> Vector:
    sizes = np.where(design.any(axis=0), np.abs(design).max(axis=0), 1)
    return np.linalg.lstsq(design / sizes, y)[0] / sizes


def _residuals(design: Matrix, y: Vector, rows: Vector | slice = slice(None)) -> Vector:
    """Of all the rows, from a fit to `rows`."""
    return y - design @ _solution(design[rows], y[rows])


def _robust_residuals(design: Matrix, y: Vector) -> Vector:
    return _residuals(design, y, _trusted(_residuals(design, y)))


def _trusted(residuals: Vector) -> Vector:
    """All rows but those that could be typos."""
    return np.argsort(np.abs(residuals))[: len(residuals) - _typos(len(residuals))]


def _typos(rows: int) -> int:
    return int(TYPOS * rows + 0.4)


def _magnitudes(values: Vector) -> Vector:
    return np.floor(np.log10(np.where(values != 0, np.abs(values), 1)))


def _power(term: Term, exponent: float) -> str:
    return str(term) if exponent == 1 else f"{term}^{exponent:g}"


def _summand(term: Term, weight: float) -> str:
    name = str(term)
    if term.logged:
        base = min(_BASES, key=lambda base: len(f"{weight * _BASES[base]:.5g}"))
        name, weight = f"{base}({name.strip('()') if term.other else name})", weight * _BASES[base]
    factor = "" if np.isclose(abs(weight), 1) else f"{abs(weight):.6g} * "
    return f"{'+' if weight > 0 else '-'} {factor}{name}"
