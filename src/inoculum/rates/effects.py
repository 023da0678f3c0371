"""The effect of each design column on each response: least squares over independent batches.

An effect is adjusted for the other columns. Its interval lets the scatter differ between levels,
as Welch's test does, by the HC2 variance and the degrees of freedom of Bell and McCaffrey.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.notes import Finding, listed
from inoculum.rates.design import Design, is_grouping

COLUMNS = [
    *("measure", "parameter", "time", "column", "level", "reference"),
    *("effect", "low", "high", "unit", "batches", "left_out", "p_value", "clear", "note"),
]
_NO_SCATTER = "the replicates are all the same, so no interval"
_ALONE = "not adjusted for the other columns"
_SPARE = 3  # degrees of freedom that adjusting must leave
_MOST_STEPS = 8  # of a number, for each to be compared with the lowest
_MOST_LEVELS = 100
_FALSE_DISCOVERIES = 0.05


@dataclass(frozen=True)
class Response:
    """One number for each batch of the design, or NaN. `asked` counts those that could have one.

    `shared` is the error that all batches may have in common, as a share of a difference.
    `columns` are the design columns whose effects it is to tell.
    """

    measure: str
    parameter: str
    unit: str
    values: Vector
    asked: int
    columns: frozenset[str]
    time: float = np.nan
    shared: float = 0.0


class _Model:
    """Least squares on the columns of `terms`, whose rows are independent."""

    def __init__(self, terms: Matrix) -> None:
        self.scales = terms.std(axis=0)
        self.scales[self.scales < 1e-12 * np.abs(terms).max(axis=0, initial=1e-200)] = np.inf
        self.terms = np.c_[(terms - terms.mean(axis=0)) / self.scales, np.ones(len(terms))]
        self.solver = np.linalg.pinv(self.terms, rtol=1e-7)
        self.residual_maker = np.eye(len(terms)) - self.terms @ self.solver
        self.free = round(np.trace(self.residual_maker))
        # A term that the others can make up has a share of less than 1 in its own estimate.
        self.shares = self.solver @ self.terms

    @cached_property
    def _squares(self) -> Matrix:
        return self.residual_maker**2

    def contrast(self, term: int, values: Matrix) -> tuple[Vector, Vector, float]:
        """The term's effect on each column of `values`, its variance, and degrees of freedom."""
        weights, room = self.solver[term] / self.scales[term], np.diag(self.residual_maker)
        # A batch that is alone at its level shows no scatter, and takes that of the rest.
        is_alone = room < 1e-6
        shares = np.where(is_alone, 0, weights**2 / room.clip(1e-6))
        shares += (weights[is_alone] ** 2).sum() / self.free
        free = (shares @ room) ** 2 / (shares @ self._squares @ shares)
        return weights @ values, shares @ (self.residual_maker @ values) ** 2, free

    def misfit(self, values: Matrix) -> Vector:
        return ((self.residual_maker @ values) ** 2).sum(axis=0)


def estimate_effects(
    design: Design, responses: Sequence[Response], coverage: float
) -> tuple[pd.DataFrame, list[Finding]]:
    alike = defaultdict(list)
    for at, response in enumerate(responses):
        alike[np.isnan(response.values).tobytes()].append(at)
    comparer = _Comparer(design)
    rows = [
        (ats[at], *row)
        for ats in alike.values()
        for at, *row in comparer.compare(np.array([responses[at].values for at in ats]).T)
    ]
    names = ["at", "column", "level", "reference", "effect", "variance", "free", "batches", "note"]
    rows = [row for row in rows if row[1] in responses[row[0]].columns]
    found = pd.DataFrame(rows, columns=names).sort_values("at", kind="stable")
    about = pd.DataFrame(
        [{**vars(one), "values": np.isfinite(one.values).sum()} for one in responses]
    )
    if found.empty:
        return pd.DataFrame(columns=COLUMNS), []
    found = found.join(about, on="at").reset_index(drop=True)
    error = np.sqrt(found["variance"] + (found["shared"] * found["effect"]) ** 2)
    reach = special.stdtrit(found["free"], (1 + coverage) / 2) * error
    size = found["effect"].abs() / np.sqrt(found["variance"]).clip(1e-300)
    is_slope = found["level"].isna()
    found = found.assign(
        low=found["effect"] - reach,
        high=found["effect"] + reach,
        p_value=2 * special.stdtr(found["free"], -size),
        left_out=found["asked"] - found["values"],
        unit=found["unit"].mask(is_slope, found["unit"] + " per unit of " + found["column"]),
    )
    found["unit"] = found["unit"].str.strip()
    found["clear"] = _discoveries(found["p_value"].to_numpy()) & (found["low"] * found["high"] > 0)
    return found[COLUMNS], comparer.findings()


def _discoveries(chances: Vector) -> Vector:
    """Benjamini and Hochberg's rule, since some of many intervals leave out 0 by chance."""
    ordered = np.sort(chances[np.isfinite(chances)])
    passed = ordered <= _FALSE_DISCOVERIES * np.arange(1, len(ordered) + 1) / max(len(ordered), 1)
    return chances <= ordered[passed].max(initial=-1)


class _Comparer:
    """Compares batches on responses that the same ones have, and notes what cannot be told."""

    def __init__(self, design: Design) -> None:
        self.design, columns = design, design.columns
        self.codes = {
            name: cells.to_numpy(float) if design.is_number(name) else cells.cat.codes.to_numpy()
            for name, cells in columns.items()
        }
        self.known = {name: cells.notna().to_numpy() for name, cells in columns.items()}
        self.mixed: set[frozenset[str]] = set()
        self.is_crowded = False

    def findings(self) -> list[Finding]:
        found = [
            Finding(
                "confounded",
                f"Some settings of {listed(sorted(names))} never occur apart.",
                "Those effects cannot be told apart, and are left empty.",
                "Run the missing combinations, or leave one column out with `--ignore`.",
            )
            for names in sorted(self.mixed, key=sorted)
            if not any(names < others for others in self.mixed)
        ]
        if self.is_crowded:
            message = "The batches are too few to weigh all design columns at once."
            consequence = "Each is taken by itself, and may stand in for another."
            remedy = "Add batches, or leave columns out with `--ignore`."
            found.append(Finding("few-batches", message, consequence, remedy))
        return found

    def compare(self, values: Matrix) -> Iterator[tuple]:
        """`values` is (batches, responses)."""
        has_value = ~np.isnan(values[:, 0])
        self._models: dict[tuple, tuple] = {}
        for name in self.codes:
            rows = has_value & self.known[name]
            count = len(np.unique(self.codes[name][rows]))
            is_unit = is_grouping(name) and name in self.design.within.values()
            if count > 1 and not is_unit and (count <= _MOST_LEVELS or self.design.is_number(name)):
                yield from self._of_column(name, rows, values, is_whole=bool(has_value.all()))

    def _of_column(
        self, name: str, rows: Vector, values: Matrix, is_whole: bool
    ) -> Iterator[tuple]:
        within = self.design.within
        finer = within.get(name)
        # Its own coarser columns are part of what a finer one stands for.
        others = [
            one
            for one in self.codes
            if within.get(one) != name
            and one != finer
            and (not finer or one not in within.values())
        ]
        others, note = list(dict.fromkeys([*others, name])), ""
        model, owners, means = self._model(others, finer, rows, values)
        if model.free < _SPARE and len(others) > 1:
            alone = self._model([name], finer, rows, values)
            if model.free < 1 or alone[0].free >= model.free + _SPARE:
                (model, owners, means), others, note = alone, [name], _ALONE
                self.is_crowded |= is_whole
        yield from self._rows(name, model, owners, means, note, is_whole)
        steps = len(np.unique(self.codes[name][rows]))
        if self.design.is_number(name) and 2 < steps <= _MOST_STEPS and model.free > steps:
            stepped, owners, _ = self._model(others, finer, rows, values, in_steps=name)
            gained, left = model.free - stepped.free, stepped.misfit(means).clip(1e-300)
            ratio = (model.misfit(means) / left - 1) * stepped.free / max(gained, 1)
            bends = special.fdtrc(gained, stepped.free, ratio) < 0.01
            note = note or "not a straight line"
            every = self._rows(name, stepped, owners, means, note, is_whole=False)
            yield from (row for row in every if bends[row[0]])

    def _model(
        self, names: list[str], finer: str | None, rows: Vector, values: Matrix, in_steps: str = ""
    ) -> tuple[_Model, list[tuple[str, str | None, str | None]], Matrix]:
        """The model, the column, level and reference of each term, and each unit's mean values."""
        key = (tuple(names), finer, rows.tobytes(), in_steps)
        if key not in self._models:
            terms, owners = [], list[tuple[str, str | None, str | None]]()
            for name in names:
                codes = self.codes[name][rows]
                if self.design.is_number(name) and name != in_steps:
                    known = np.isfinite(codes)
                    terms.append(np.where(known, codes, codes[known].mean() if known.any() else 0))
                    owners.append((name, None, None))
                    continue
                first, *rest = np.unique(codes)
                terms += [codes == code for code in rest]
                owners += [(name, self._word(name, code), self._word(name, first)) for code in rest]
            units = (self.codes[finer] if finer else self.design.units.to_numpy())[rows]
            members = np.unique(units)[:, None] == units
            average = members / members.sum(axis=1, keepdims=True)
            self._models[key] = _Model(average @ np.array(terms).T), owners, average @ values[rows]
        return self._models[key]

    def _word(self, name: str, code: float) -> str:
        if self.design.is_number(name):
            return f"{code:g}"
        return str(self.design.columns[name].cat.categories[code]) if code >= 0 else ""

    def _rows(
        self, name: str, model: _Model, owners: list, means: Matrix, note: str, is_whole: bool
    ) -> Iterator[tuple]:
        varies = np.flatnonzero(np.ptp(means, axis=0) > 1e-12 * np.abs(means).max(axis=0))
        for term, (owner, level, reference) in enumerate(owners):
            if owner != name:
                continue
            effects = variances = np.full(means.shape[1], np.nan)
            free, why = np.nan, note
            if model.shares[term, term] < 1 - 1e-6:
                shared = np.flatnonzero(np.abs(model.shares[term, :-1]) > 1e-6)
                partners = {owners[at][0] for at in shared} - {name}
                why = f"cannot be told apart from {listed(sorted(partners))}"
                self.mixed |= {frozenset({name, *partners})} if is_whole and partners else set()
            elif model.free:
                effects, variances, free = model.contrast(term, means)
            else:
                effects = model.solver[term] / model.scales[term] @ means
                why = "no replicates, so no interval"
            is_exact = variances <= (1e-7 * np.ptp(means, axis=0) / model.scales[term]) ** 2
            for at in varies:
                variance, reason = (np.nan, _NO_SCATTER) if is_exact[at] else (variances[at], why)
                yield at, name, level, reference, effects[at], variance, free, len(means), reason
