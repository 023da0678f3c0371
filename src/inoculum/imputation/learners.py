"""The guesses that the default imputer blends."""

from dataclasses import replace
from functools import partial

import numpy as np
from sklearn import config_context
from sklearn.tree import ExtraTreeClassifier, ExtraTreeRegressor

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.notes import Decision
from inoculum.data.courses import Curves
from inoculum.data.matrix import centre_and_scale, indicators
from inoculum.imputation import smoothers
from inoculum.imputation.base import allowing_rare_levels, majority
from inoculum.imputation.design import Design
from inoculum.imputation.gaussian import condition, fit_factors
from inoculum.imputation.masks import Gap
from inoculum.imputation.procedure import Guesses, Incomplete, Procedure
from inoculum.imputation.process import BLOCK_ROWS

# Past these, the learners that are fitted column by column give way to those of linear cost.
MOST_PROCESS_CELLS = 40_000
MOST_COLUMNS = 100

_LINEAR = {"design curves": smoothers.design_curves}
# The trees build on the last smoother that ran.
_PROCESSES = {
    "scaled process": smoothers.scaled_process,
    "robust process": smoothers.robust_process,
    "root process": smoothers.root_process,
    "process": smoothers.plain_process,
}
_AT_KNOWN_TIMES = {
    "design curves + row": 0.5,
    "process + row": 2,
    "root process + row": 1.5,
    "scaled process + row": 1.5,
    "robust process + row": 0.5,
    "trees": 3,
} | dict.fromkeys(["mean", "row", "design curves", "process", "line", "early", "late"], 0.0)
TREES = 24
MOST_TREE_ROWS = 3000


def choose_learners(values: Matrix, structured: bool) -> Procedure:
    """Choose the learners that a table of this size can afford, and say what was left out."""
    rows, columns = values.shape
    processes = structured and values.size <= MOST_PROCESS_CELLS and columns <= MOST_COLUMNS
    notes = []
    if columns > MOST_COLUMNS:
        what = f"With {columns:,} columns, the blend leaves out the Gaussian processes and trees."
        why = "They are fitted a column at a time."
        notes.append(Decision(what, why, "`--top` or `--columns` brings them back."))
    elif structured and not processes:
        what = "the blend uses curves of linear cost in place of Gaussian processes."
        notes.append(Decision(f"With {rows:,} rows of {columns} numbers, {what}"))
    elif processes and rows > BLOCK_ROWS:
        what = f"With {rows:,} rows, the Gaussian processes are fitted to blocks of about"
        notes.append(Decision(f"{what} {BLOCK_ROWS}.", "Their cost is cubic in the rows."))
    # Small tables need many rounds to hide enough cells, and their rounds are quick.
    rounds = int(np.clip(350 / np.sqrt(values.size), 1 if values.size > 1e5 else 2, 12))
    return Procedure(partial(_guess_all, processes=processes), rounds, tuple(notes))


def _guess_all(data: Incomplete, processes: bool) -> Guesses:
    """Every learner's guess at every gap."""
    design = replace(data.design, factors=_carried(data.design.factors, data.design))
    centre, scale = centre_and_scale(data.values)
    guesses = {"mean": smoothers.mean_curve(data.present, design)}
    guesses["row"] = centre + _from_row(data.values - centre, scale)
    uncertainties: list[Matrix] = []
    for name, smoother in (_LINEAR | _PROCESSES if processes else _LINEAR).items():
        base, uncertainty = smoother(data.present, design)
        best = guesses[f"{name} + row"] = base + _from_row(data.present - base, uncertainty)
        guesses[name] = base
        uncertainties.append(uncertainty)

    hints = [base]
    if design.times is not None:
        near = Curves(data.present, design.batches, design.times)
        curves = {"line": near.linear, "PCHIP": near.pchip, "early": near.early, "late": near.late}
        for name, curve in curves.items():
            guesses[name] = _or_else(curve(), best)
        hints += [_or_else(near.previous(), base), _or_else(near.next(), base)]
        uncertainties.append(np.abs(guesses["early"] - guesses["late"]))
    filled = _or_else(data.values, best)
    if data.values.shape[1] <= MOST_COLUMNS:
        guesses["trees"], uncertainty = _from_trees(data, design, filled, hints)
        uncertainties.append(uncertainty)
    prior = _prior(design)
    used = {
        name: guess for name, guess in guesses.items() if any(name in p for p in prior.values())
    }
    return Guesses(used, _filled_factors(data, design, filled), uncertainties, prior)


def _prior(design: Design) -> dict[Gap, dict[str, float]]:
    """New times get only smooth curves, since a finer grid would show every step of the others."""
    # It takes many times to tell a curve from its noise; with few, follow the measurements.
    smoothing = float(np.clip((design.visits.max() - 3) / 4, 0, 3))
    new = {"PCHIP": 2, "line": 1, "early": 0.5, "robust process + row": smoothing}
    new |= dict.fromkeys(["process + row", "design curves + row"], 0)
    return {kind: new if kind == Gap.TIME else _AT_KNOWN_TIMES for kind in Gap}


def _from_row(errors: Matrix, uncertainty: Matrix) -> Matrix:
    """The error to expect in each gap, given the errors in the rest of its row."""
    centre, scale = centre_and_scale(errors / uncertainty)
    scores = (errors / uncertainty - centre) / scale
    return condition(scores, *fit_factors(scores), tolerance=1e-3) * scale * uncertainty


def _from_trees(
    data: Incomplete, design: Design, filled: Matrix, hints: list[Matrix]
) -> tuple[Matrix, Matrix]:
    estimates, uncertainties = hints[0].copy(), np.zeros_like(filled)
    for column, cells in enumerate(data.present.T):
        wanted = np.isnan(data.values[:, column])
        if wanted.any() and np.isfinite(cells).any():
            own = [hint[:, column] for hint in hints]
            others = np.delete(filled, column, axis=1)
            features = np.column_stack([others, design.matrix, design.ranks, *own])
            unit = _units(cells)
            trees = unit * _grow(
                ExtraTreeRegressor, features, cells / unit, wanted, data.seed + column
            )
            estimates[wanted, column], uncertainties[wanted, column] = trees.mean(0), trees.std(0)
    return estimates, uncertainties


def _filled_factors(data: Incomplete, design: Design, numbers: Matrix) -> Matrix:
    factors = data.design.factors.copy()
    for column in np.flatnonzero(np.isnan(factors).any(axis=0) & np.isfinite(factors).any(axis=0)):
        codes, wanted = data.design.factors[:, column], np.isnan(factors[:, column])
        others = replace(design, factors=np.delete(design.factors, column, axis=1))
        features = [numbers[:, :MOST_COLUMNS], others.matrix, design.ranks]
        if design.times is not None:
            near = Curves(codes[:, None], design.batches, design.times)
            features.append(indicators(near.nearest()[:, 0]))
        votes = _grow(ExtraTreeClassifier, np.column_stack(features), codes, wanted, data.seed)
        factors[wanted, column] = majority(votes)
    return factors


def _carried(factors: Matrix, design: Design) -> Matrix:
    if design.times is None:
        return factors
    return Curves(factors, design.batches, design.times).bridged(stepwise=True)


def _or_else(first: Matrix, second: Matrix) -> Matrix:
    return np.where(np.isnan(first), second, first)


def _grow(kind: type, features: Matrix, cells: Vector, wanted: Vector, seed: int) -> Matrix:
    """Each tree's estimates for the `wanted` rows, from the rows where `cells` is known."""
    # A forest object would spend longer checking its arguments than growing these small trees.
    random = np.random.RandomState(seed)
    features = (features / _units(features)).astype(np.float32)
    known, asked = np.flatnonzero(np.isfinite(cells)), features[wanted]
    estimates = []
    with config_context(skip_parameter_validation=True), allowing_rare_levels():
        for _ in range(TREES):
            rows = known if len(known) <= MOST_TREE_ROWS else random.choice(known, MOST_TREE_ROWS)
            tree = kind(min_samples_leaf=2, max_features=0.5, random_state=random)
            tree.fit(features[rows], cells[rows], check_input=False)
            estimates.append(tree.predict(asked, check_input=False))
    return np.array(estimates)


def _units(values: Matrix) -> Vector:
    """Trees take tiny numbers for equal and huge ones for infinite. A power of two is exact."""
    return 2.0 ** np.frexp(np.nan_to_num(np.abs(values)).max(axis=0))[1]
