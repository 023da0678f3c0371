"""Words among numbers: gaps, and results beyond the limits of a method."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from inoculum.core.arrays import Vector
from inoculum.core.notes import listed
from inoculum.core.options import TextOptions
from inoculum.data.vocabulary import names_a_condition
from inoculum.io.numbers import with_exponent
from inoculum.io.text import parse_numbers

GAP = re.compile(
    r"|[-\u2013\u2014.?*/]+|n[./]? ?[amt]\.?|nan|null|none|missing|lost|-?inf|#[a-z/0]+[!?]?"
    r"|n\. ?b\.|k\. ?a\."
    r"|not (?:measured|determined|available|applicable|tested|collected|provided|analy[sz]ed)",
    re.IGNORECASE,
)
_LIMIT = r"l?\.?[lu]?\.?o\.?[dq]\.?|m?[dqr]l|(?:detection|quantification) limit"
_BELOW = re.compile(
    rf"(?:(?:<=?|\u2264|below|under|b) ?)?(?:{_LIMIT})|n\.? ?[dq]\.?|n/d|n\.n\.|b\.d\.(?:l\.)?"
    r"|< ?(?:bg|nw?g)|not detected|undetected|traces?|tr\.?|no growth",
    re.IGNORECASE,
)
_ABOVE = re.compile(rf"(?:>=?|\u2265|above) ?(?:{_LIMIT})|tntc|over|overflow|ovrflw", re.IGNORECASE)
_BOUND = re.compile(r"([<>\u2264\u2265])=? ?([-\d., ]*\d(?:[eE][-+]?\d+)?)(?: ?[%a-zA-Z\u00b5/]+)?")
_WITH_ERROR = re.compile(r"([-\d., ]*\d) ?(?:\u00b1|\+/-) ?[\d.,]+ ?[a-z]{0,3}")
_WITH_UNIT = re.compile(
    r"([-\d., ]*\d) ?(%|\u00b0[CF]?|[mu\u00b5]M|pp[mb]|[a-zA-Z\u00b5]+/[a-zA-Z]+)"
)


def read_words(
    cells: pd.Series, numbers: Vector, path: Path, options: TextOptions, *, forced: bool
) -> tuple[Vector, list[str]] | None:
    """The column's values and what was assumed, or None if it is text and not `forced` to be more.

    `numbers` holds the cells that are plain numbers.
    """
    words = cells[np.isnan(numbers)]
    tally = words.value_counts(sort=False)
    tally = tally[[not GAP.fullmatch(word) for word in tally.index]]
    values = numbers.copy()
    stated = _stated_numbers(tally.index.tolist(), cells, path, options)
    plain = {word: value for word, value in stated.items() if word[0] not in "<>\u2264\u2265"}
    values[np.isnan(numbers)] = words.map(plain).to_numpy(float)

    measured = values[~np.isnan(values)]
    limits = _limit_values(tally.index.tolist(), stated, measured, str(cells.name))
    stray = tally.drop([*plain, *limits])
    is_text = 2 * stray.sum() > len(np.unique(measured)) or (not len(measured) and len(limits) > 1)
    if is_text and not forced:
        return None
    values[np.isnan(numbers)] = words.map(plain | limits).to_numpy(float)

    notes = []
    if limits:
        rules = (
            f"'{word}' as {'a gap' if np.isnan(value) else f'{value:g}'} ({tally[word]})"
            for word, value in limits.items()
        )
        notes.append(f"In '{cells.name}', cells beyond a limit were read: {listed(rules)}.")
    if len(stray):
        found = words[words.isin(stray.index)]
        places = (f"'{word}' in row {row + 1}" for row, word in found.items())
        notes.append(f"In '{cells.name}', what is no number was read as a gap: {listed(places)}.")
    return values, notes


def _stated_numbers(
    words: list[str], cells: pd.Series, path: Path, options: TextOptions
) -> dict[str, float]:
    """The numbers in cells such as `<0.1`, `4.5 ± 0.2`, and `12 %` in a column of one unit."""
    texts = {word: match[2] for word in words if (match := _BOUND.fullmatch(with_exponent(word)))}
    texts |= {word: match[1] for word in words if (match := _WITH_ERROR.fullmatch(word))}
    with_unit = [match for word in words if (match := _WITH_UNIT.fullmatch(word))]
    if len({match[2].lower() for match in with_unit}) == 1:
        texts |= {match[0]: match[1] for match in with_unit}
    if not texts:
        return {}
    # The rest of the column shows which decimal mark it has.
    column = pd.DataFrame({cells.name: [*texts.values(), *cells.drop_duplicates()]})
    values = parse_numbers(column, path, options).to_numpy()[: len(texts), 0]
    return {word: value for word, value in zip(texts, values, strict=True) if not np.isnan(value)}


def _limit_values(
    words: list[str], stated: dict[str, float], measured: Vector, name: str
) -> dict[str, float]:
    """`<x` is x/2 and `>x` is x. An unnamed limit is the column's own, or else zero or its top."""
    below = {word: x / 2 if x > 0 else x for word, x in stated.items() if word[0] in "<\u2264"}
    above = {word: x for word, x in stated.items() if word[0] in ">\u2265"}
    # Where nothing can be absent, n.d. means "not determined".
    can_be_absent = not (measured < 0).any() and not names_a_condition(name)
    low = min(below.values(), default=0.0) if can_be_absent else np.nan
    high = max([*above.values(), *measured], default=np.nan)
    unnamed = {word: low for word in words if _BELOW.fullmatch(word)}
    return below | above | unnamed | {word: high for word in words if _ABOVE.fullmatch(word)}
