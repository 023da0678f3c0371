"""Which peaks differ between the labels: fold changes, and q-values that count groups."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit
from scipy.stats import false_discovery_control

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.notes import Decision, Finding, Note, listed
from inoculum.core.permutations import permuted_targets
from inoculum.core.scoring import LEVEL, is_numeric
from inoculum.io.targets import FEW_CLASSES
from inoculum.quantification.contrasts import (
    BORROWED,
    cell_means,
    centred,
    contrast,
    is_crossed,
    is_ever_absent,
    moderated,
)
from inoculum.quantification.design import StudyDesign

SIGNIFICANT = 0.05
FEWEST_CELLS = 6  # of a label in a group, as three groups of each of two labels give
SHUFFLES = 999, 199  # the fewer for more than `_LARGE` values
_LARGE = 100_000
_FEW_SPLITS = 30  # ways to deal the labels out
_LEADING = 10  # peaks that are set against chance
REST = "the rest"


@dataclass(frozen=True)
class Differences:
    """How the peaks differ between the labels.

    Args:
        table: As differences.csv: a row for each peak in each comparison, the surest first.
        notes: What was decided and found.
    """

    table: pd.DataFrame
    notes: tuple[Note, ...]

    @property
    def found(self) -> pd.DataFrame:
        return self.table[self.table["q"] < SIGNIFICANT]


def find_differences(
    logs: Matrix, peaks: Sequence[str], design: StudyDesign, seed: int
) -> Differences | None:
    """`logs` is (runs, peaks), to the base 2. None unless there is something to compare."""
    used, classes = design.labelled, design.classes
    logs, y = logs[used], design.y[used].astype(int if classes else float)
    if len(np.unique(y)) < 2 or len(classes) == len(y) > FEW_CLASSES:
        return None
    groups, stages = design.groups[used], design.stages[used]
    table = _tests(logs, y, groups, stages, classes)
    table.insert(0, "peak", np.resize(np.array(peaks, object), len(table)))
    if len(np.unique(np.c_[y, groups], axis=0)) < FEWEST_CELLS:
        table["p"] = np.nan
    tested, q = table["p"].notna(), np.full(len(table), np.nan)
    if tested.any():
        q[tested] = false_discovery_control(table["p"][tested].to_numpy())
        # Benjamini and Yekutieli's factor, which allows for any correlation between peaks.
        least = q[tested].min() * np.sum(1 / np.arange(1, tested.sum() + 1))
        if least < SIGNIFICANT:
            names = {*table["label"][tested], *table["against"][tested]}
            rows = np.isin(np.array(classes)[y], [*names]) if classes else slice(None)
            runs = logs[rows], y[rows], groups[rows], stages[rows]
            least = max(least, _chance(*runs, classes, seed))
        q = np.maximum(q, min(least, 1))
    table.insert(table.columns.get_loc("p") + 1, "q", q)
    notes = (*design.notes, *_notes(table, design, is_crossed(y, groups), np.ptp(stages) > 0))
    order = np.lexsort((-table["log2_fold_change"].abs(), table["p"]))
    return Differences(table.iloc[order].reset_index(drop=True), notes)


def _comparisons(y: Vector, classes: Sequence[str]) -> Iterator[tuple[str, str, Vector]]:
    """A label, what it is set against, and for each run 1, 0 or between; NaN if it is neither."""
    if not classes:
        yield f"{y.max():.6g}", f"{y.min():.6g}", (y - y.min()) / np.ptp(y)
    elif len(classes) > FEW_CLASSES:
        yield from ((classes[code], REST, 1.0 * (y == code)) for code in np.unique(y))
    else:
        for first, second in combinations(np.unique(y), 2):
            yield (
                classes[second],
                classes[first],
                np.select([y == second, y == first], [1, 0], np.nan),
            )


def _tests(
    logs: Matrix, y: Vector, groups: Vector, stages: Vector, classes: Sequence[str]
) -> pd.DataFrame:
    parts, is_absent = [], (logs == np.fmin.reduce(logs)) & is_ever_absent(logs) & bool(classes)
    pairs = list(_comparisons(y, classes))
    kept = [np.isfinite(x) for _, _, x in pairs]
    contrasts = [
        contrast(logs[rows], x[rows], groups[rows], stages[rows])
        for rows, (_, _, x) in zip(kept, pairs, strict=True)
    ]
    labels = len(np.unique(y)) if classes else 2
    for (label, against, x), found in zip(pairs, moderated(contrasts, labels), strict=True):
        slope, variance, freedom, counts, *_ = found
        reach = stdtrit(freedom, 0.5 + LEVEL / 2) * np.sqrt(variance)
        with np.errstate(over="ignore"):
            low, high = np.exp2([slope - reach, slope + reach])
        absent = [is_absent[x == end].all(axis=0) for end in (0, 1)]
        # How far below the limit of detection a peak lies cannot be told.
        low, high = np.where(absent[1], 0, low), np.where(absent[0], np.inf, high)
        parts.append(
            {
                "label": label,
                "against": against,
                "fold_change": 2**slope,
                "low": low,
                "high": high,
                "log2_fold_change": slope,
                "p": 2 * stdtr(freedom, -np.abs(slope) / np.sqrt(variance)),
                "groups": np.nan_to_num(counts).astype(int),
                "absent_in": np.select(
                    [np.all(absent, axis=0), *absent], ["both", against, label], ""
                ),
            }
        )
    columns = {
        key: [np.broadcast_to(part[key], logs.shape[1]) for part in parts] for key in parts[0]
    }
    return pd.DataFrame({key: np.concatenate(each) for key, each in columns.items()})


def _chance(
    logs: Matrix, y: Vector, groups: Vector, stages: Vector, classes: Sequence[str], seed: int
) -> float:
    """The finds that shuffled labels give for each true one, which needs no normal distribution."""
    filled = pd.DataFrame(logs).fillna(pd.DataFrame(logs).mean()).fillna(0).to_numpy()
    (targets, owners), cells = cell_means(centred(filled, stages), y, groups)
    targets = targets.astype(y.dtype)
    shuffles = list(permuted_targets(targets, owners, SHUFFLES[cells.size > _LARGE], seed))
    splits = {_split(each): each for each in shuffles} if classes else {}
    if 0 < len(splits) < _FEW_SPLITS:
        # The true labels are then not rare even if they are the best, so only the others count.
        def finds(y: Vector) -> int:
            p = _tests(logs, y, groups, stages, classes)["p"].dropna().to_numpy()
            return np.sum(false_discovery_control(p) < SIGNIFICANT)

        splits.pop(_split(targets), None)
        cell_of = np.unique(np.c_[y, groups], axis=0, return_inverse=True)[1]
        others = [finds(each[cell_of]) for each in splits.values()]
        return float(np.mean(others or 0) / max(finds(y), 1))

    cells = centred(cells, owners if is_crossed(y, groups) else np.zeros(len(owners)))
    cells, absent = cells.astype(np.float32), is_ever_absent(logs)
    explained = np.array([_explained(cells, each) for each in (targets, *shuffles)])
    left = (np.square(cells).sum(axis=0) - explained).clip(0)
    for peaks, usual in ((absent, np.mean), (~absent, np.median)):
        if peaks.any():
            left[:, peaks] += usual(left[:, peaks], axis=1, keepdims=True) * BORROWED / len(cells)
    ratios = explained / (left + 1e-12)
    best = -np.sort(-ratios[0])[:_LEADING] * (1 - 1e-3)
    as_good = np.array([np.sum(ratios >= ratio) for ratio in best]) / len(ratios)
    return float(np.min(as_good / np.arange(1, len(best) + 1)))


def _explained(cells: Matrix, y: Vector) -> Vector:
    columns = (y - y.mean())[:, None] if is_numeric(y) else y[:, None] == np.unique(y)
    basis = columns / (np.linalg.norm(columns, axis=0) + 1e-30)
    return np.square(basis.T.astype(cells.dtype) @ cells).sum(axis=0)


def _split(codes: Vector) -> bytes:
    """The same for labels that differ only in their names."""
    return pd.factorize(codes)[0].tobytes()


def _notes(table: pd.DataFrame, design: StudyDesign, crossed: bool, timed: bool) -> Iterator[Note]:
    runs, groups = design.labelled.sum(), len(np.unique(design.groups[design.labelled]))
    if table["q"].notna().any():
        how = [" within each group"] * crossed + [f" at the same {design.time}"] * int(timed)
        what = f"Labels are compared{' and'.join(how)}."
        if groups < runs:
            yield Decision(
                f"The {runs} labelled runs count as {groups} groups. {what * bool(how)}".strip(),
                "Runs of one group are not independent.",
                "`--group` names another column.",
            )
        else:
            yield Decision(
                f"Each labelled run counts as an independent sample. {what * bool(how)}".strip(),
                change="If some share a batch or a vial, name that column with `--group`.",
            )
    if not design.classes:
        yield Decision(
            f"The {design.target} is taken as an amount. Fold changes are those of a straight line "
            f"through the logarithms, from {table['against'][0]} to {table['label'][0]}."
        )
    untested = table.groupby(["label", "against"], sort=False)["q"].count().loc[lambda n: n == 0]
    if len(untested):
        pairs = listed((f"{label} against {against}" for label, against in untested.index), 3)
        yield Finding(
            "too-few-groups",
            f"There are too few groups to test {pairs}.",
            "Those fold changes have no q-value, and may be chance.",
            "Measure at least three independent groups of each label; more injections do not help.",
        )
