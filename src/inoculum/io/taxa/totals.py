"""Counting each read once, in tables that also hold sums: of a clade, a rank, or everything."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix, Vector
from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, Finding, Note, listed
from inoculum.data.vocabulary import SUMMARY
from inoculum.io.taxa.profile import heading_key, passed_over

_TOTAL = re.compile(r"(?:grand|row)?(?:totals?|sums?|summe|gesamt)(?:counts?|reads)?:?")
# The most that rounding moves a number, as a part of its sample's total. Shares may have two
# decimals in percent; whole numbers may be shares that were scaled up to look like reads.
_SHARE_ROUNDING, _WHOLE_ROUNDING = 5e-5, 1e-7
_SMALLEST_REST = 1e-5  # of the total; a clade's share that exceeds its children by less is rounded


def without_totals(
    amounts: pd.DataFrame, what: str, are_taxa: Vector | None = None
) -> tuple[Vector, tuple[Note, ...]]:
    """Which rows are no total of the others, and notes that call them `what`.

    Rows that `are_taxa` may equal the sum of the others as their clade.
    """
    values = np.nan_to_num(amounts.to_numpy())
    names = amounts.index.astype(str)
    ends = sorted({*range(len(names))[:3], *range(len(names))[-8:]})
    totals = [at for at in ends if _TOTAL.fullmatch(heading_key(names[at]))]
    statistics = [at for at in ends if at not in totals and SUMMARY.fullmatch(names[at])]
    statistics *= what == "row"  # a sample may be called MW or Max
    kept = ~np.isin(np.arange(len(names)), statistics)
    sums = values[kept].sum(axis=0)
    notes = passed_over("they summarise other rows", names[statistics])
    for at in ends if len(names) > 1 else ():
        agrees = np.allclose(2 * values[at], sums, rtol=1e-3 if (sums % 1).any() else 0)
        # One taxon may well be half of a sample, but not of several that differ.
        is_proven = agrees and len(names) > 2 and len(set(sums)) > 2
        if (is_proven and (are_taxa is None or not are_taxa[at])) or at in totals:
            kept[at] = False
            notes += passed_over(f"a {what} of totals", [names[at]])
            if not agrees:
                message = f"The {what} '{names[at]}' is not the sum of the other {what}s."
                remedy = f"Check whether {what}s were removed."
                notes += (Finding("totals-disagree", message, remedy=remedy),)
    return kept, notes


def own_amounts(
    amounts: pd.DataFrame, clades: Sequence[str], path: Path, *, is_usual: bool = False
) -> tuple[pd.DataFrame, tuple[Note, ...]]:
    """If each row includes the rows of its clade, only what they leave over is its own.

    `clades` has each row's steps from the top down. The values decide whether rows are nested so,
    and where they cannot, whether that `is_usual` in the format.
    """
    clades = [clade.replace("; ", "|").replace(";", "|").rstrip("|") for clade in clades]
    parents = _parents(clades)
    inner = np.unique(parents[parents >= 0])
    if not len(inner) or len(set(clades)) < len(clades):
        return amounts, ()
    values = np.nan_to_num(amounts.to_numpy())
    is_whole = not (values % 1).any()
    total = values[parents < 0].sum(axis=0)
    own = (values - summed_children(values, parents)).round(8)
    terms = np.bincount(parents[parents >= 0], minlength=len(parents)) + 1
    slack = np.outer(terms.clip(max=200), total) * (
        _WHOLE_ROUNDING if is_whole else _SHARE_ROUNDING
    )
    short = (own < -slack).any(axis=1)
    exact = ((np.abs(own) <= slack).all(axis=1) & values.any(axis=1))[inner].sum()
    short_count = short.sum()
    if exact <= short_count and (
        short_count > len(inner) / 2 if is_usual else short_count or len(inner) < 5
    ):
        what = "Each row was taken to hold its own reads alone."
        return amounts, (Decision(what, "Higher taxa are not the sums of the rows below them."),)

    what = "Each clade keeps only what the rows below it leave over, so every read counts once."
    notes: tuple[Note, ...] = (Decision(what),)
    if short_count:
        # MetaPhlAn has listed a clade under two parents. Its species still add up.
        names = listed(clades[at].rpartition("|")[2] for at in np.flatnonzero(short))
        is_last = (terms == 1) & ((parents < 0) | np.array(["|s__" in one for one in clades]))
        own = values * is_last[:, None]
        if not np.allclose(own.sum(axis=0), total, rtol=1e-3):
            raise InputError(
                f"{path} does not add up: the rows below {names} hold more than their clade.\n"
                "Copy the file again, as it was written."
            )
        message = f"The rows below {names} hold more than their clade."
        notes += (Finding("totals-disagree", message, "The species add up, and were taken."),)
    if not is_whole:
        own[inner] *= own[inner] >= _SMALLEST_REST * total
    return pd.DataFrame(own.clip(min=0) + 0, amounts.index, amounts.columns), notes


def check_shares(shares: pd.DataFrame, whole: float, path: Path) -> tuple[Note, ...]:
    """A finding if the shares of a sample do not make up the `whole`."""
    sums = shares.sum()
    off = sums[(sums > 0) & ((sums / whole - 1).abs() > 0.01)]
    if off.empty:
        return ()
    message = f"Shares in {path.name} add up to {off.iloc[0]:.4g}, not to {whole:g}."
    return (Finding("totals-disagree", message, remedy="Check whether rows were removed."),)


def summed_children(values: Matrix, parents: Vector) -> Matrix:
    """For each row, the sum of the rows whose parent it is. A row at the top has the parent -1."""
    sums = np.zeros((len(values) + 1, values.shape[1]))
    np.add.at(sums, parents, values)
    return sums[:-1]


def _parents(clades: list[str]) -> Vector:
    """The row of each clade's nearest ancestor, since the one just above may not be listed."""
    rows = {clade: at for at, clade in enumerate(clades) if clade}
    parents = []
    for clade in clades:
        while (clade := clade.rpartition("|")[0]) and clade not in rows:
            pass
        parents.append(rows.get(clade, -1))
    return np.array(parents, int)
