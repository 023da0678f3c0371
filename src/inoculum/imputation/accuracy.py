"""How far filled values can be trusted, from the cells that were hidden to find out."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from inoculum.data.parts import DEPTH
from inoculum.imputation.frames import FilledFrame
from inoculum.imputation.masks import Gap
from inoculum.imputation.tables import FilledTable

FEWEST_HIDDEN = 2  # in a column, to state its error


@dataclass(frozen=True)
class Accuracy:
    """Errors are root mean squares over hidden cells, with each kind of gap at its real share.

    `numbers` has a row for each column with guesses: `filled`, `hidden`, `error`, `mean_error` (of
    filling in the column's mean), `width` (of the median interval), and `blind` (guesses that
    nothing could check). `categories` has `filled`, `hidden`, `right` and `commonest` (the share
    of the commonest level). `kinds` has `filled`, `hidden` and `error` for each `Gap`.
    Its `error`, like `error` and `mean_error` here, is in column deviations.
    """

    numbers: pd.DataFrame
    categories: pd.DataFrame
    kinds: pd.DataFrame
    error: float
    mean_error: float


def judge_imputation(filled: FilledTable) -> Accuracy:
    model = filled.model
    guesses = model.kinds.drop(columns=DEPTH, errors="ignore")
    guessed = guesses >= 0
    measured = model.frame[guessed.columns].mask(guessed)
    kinds = pd.Series(guesses.to_numpy().ravel()).value_counts().drop(-1, errors="ignore")

    hidden = model.held_out[model.held_out["column"].map(guessed.any()).astype(bool)]
    weight = (hidden["kind"].map(kinds) / hidden.groupby("kind")["kind"].transform("size")).fillna(
        0
    )
    off_mean = hidden["truth"] - hidden["column"].map(measured.mean()).astype(float)
    squares = pd.DataFrame({"error": hidden["error"] ** 2, "mean_error": off_mean**2})
    standard = squares.div(hidden["column"].map(measured.var()).astype(float), axis=0)

    made = guessed | model.blind[guessed.columns]
    numbers = pd.DataFrame({"filled": made.sum(), "hidden": hidden["column"].value_counts()})
    sums = squares.mul(weight, axis=0).groupby(hidden["column"]).sum()
    errors = np.sqrt(sums.div(weight.groupby(hidden["column"]).sum(), axis=0))
    numbers = numbers.fillna(0).astype(int).join(errors).reindex(guessed.columns)
    numbers.loc[numbers["hidden"] < FEWEST_HIDDEN, list(squares)] = np.nan
    numbers["width"] = (model.high - model.low).where(made).median()
    numbers["blind"] = model.blind.sum()

    by_kind = standard["error"].groupby(hidden["kind"]).agg(["size", "mean"]).reindex(kinds.index)
    table = pd.DataFrame(
        {
            "filled": kinds,
            "hidden": by_kind["size"].fillna(0).astype(int),
            "error": by_kind["mean"] ** 0.5,
        }
    )
    overall = np.sqrt(standard.mul(weight, axis=0).sum() / (weight.sum() or np.nan))
    return Accuracy(
        numbers[numbers["filled"] > 0],
        _categories(filled, model),
        table.set_axis([Gap(kind) for kind in table.index]),
        float(overall["error"]),
        float(overall["mean_error"]),
    )


def _categories(filled: FilledTable, model: FilledFrame) -> pd.DataFrame:
    tallies = model.tallies[model.tallies["tried"] > 0]
    marks = filled.table.filled[tallies.index]
    measured = filled.table.frame[tallies.index].mask(marks)
    return pd.DataFrame(
        {
            "filled": marks.sum(),
            "hidden": tallies["tried"].astype(int),
            "right": tallies["right"] / tallies["tried"],
            "commonest": {
                name: measured[name].value_counts(normalize=True).max() for name in measured
            },
        }
    )
