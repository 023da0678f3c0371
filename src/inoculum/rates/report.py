"""The kinetics report: what it found in a few sentences, then each measure's curves and effects."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from inoculum.core.notes import Note, listed, texts
from inoculum.page.page import Page, PageBlock, Section
from inoculum.rates.analysis import UNTIL, VALUE, Analysis
from inoculum.rates.figures import draw_batches, draw_effects, draw_overlay, draw_parameters
from inoculum.rates.measures import Measure
from inoculum.rates.parameters import FLAT, GROWTH_RATE, MAIN, Estimate
from inoculum.rates.wording import WORDS, number, response_name, setting_name

_MOST_IN_LEAD, _MOST_DRAWN, _MOST_EFFECTS, _MOST_ROWS = 3, 8, 20, 100


def lead(analysis: Analysis, effects: pd.DataFrame) -> list[str]:
    measures = _by_interest(analysis)
    lines = [_summary(analysis, one) for one in measures[:_MOST_IN_LEAD]]
    if rest := measures[_MOST_IN_LEAD:]:
        lines.append(f"Also fitted: {listed(one.name for one in rest)}.")
    if analysis.condition:
        lines.append(_summary_of_condition(analysis))
    if analysis.design.columns.columns.empty:
        return lines
    clear = _ranked(analysis, effects).query("clear").drop_duplicates("column")
    lines += [_sentence(analysis, effects, row) for row in clear.head(4).itertuples()]
    tested = effects.dropna(subset="p_value")["column"].unique()
    if others := list(clear["column"][4:]):
        lines.append(f"There are also clear effects of {listed(others)}.")
    if unclear := [name for name in tested if name not in set(clear["column"])]:
        lines.append(f"These batches show no clear effect of {listed(unclear)}.")
    return lines


def kinetics_page(analysis: Analysis, effects: pd.DataFrame, notes: Sequence[Note]) -> Page:
    ranked, measures = _ranked(analysis, effects), _by_interest(analysis)
    sections = []
    if analysis.condition:
        sections.append(_condition_section(analysis, ranked[ranked["parameter"] == UNTIL]))
    for measure in measures[:_MOST_DRAWN]:
        own = ranked[ranked["measure"] == measure.name]
        sections.append(Section(measure.name, _blocks_of(analysis, measure, own)))
    if rest := measures[_MOST_DRAWN:]:
        own = ranked[ranked["measure"].isin([one.name for one in rest]) & ranked["clear"]]
        blocks: list[PageBlock] = [[_summary(analysis, one) for one in rest]]
        blocks += [_effects_table(analysis, own, with_measure=True)] if len(own) else []
        sections.append(Section("Other measures", [*blocks, "`--columns` chooses those to draw."]))
    sections.append(Section("How to read this", [_definitions(analysis)]))
    if notes:
        sections.append(Section("Notes", [texts(notes)]))
    return Page(
        f"Kinetics of {_batches(len(analysis.settings))}", lead(analysis, effects), sections
    )


def _batches(count: int) -> str:
    return f"{count} batch{'es' * (count != 1)}"


def _by_interest(analysis: Analysis) -> list[Measure]:
    """The table's order, or with many measures those that move in most batches first."""
    if len(analysis.measures) <= _MOST_DRAWN:
        return analysis.measures
    return sorted(
        analysis.measures, key=lambda one: -sum(x.shape != FLAT for x in one.profiles.values())
    )


def _ranked(analysis: Analysis, effects: pd.DataFrame) -> pd.DataFrame:
    """The surest first. `strength` is an effect over half its interval."""
    effects = effects.astype({"clear": bool, "effect": float, "low": float, "high": float})
    strength = (effects["effect"] / (effects["high"] - effects["low"]) * 2).abs()
    return effects.assign(strength=strength).sort_values(
        ["clear", "p_value"], ascending=[False, True], kind="stable"
    )


def _summary(analysis: Analysis, measure: Measure) -> str:
    shapes = Counter(one.shape for one in measure.profiles.values())
    if not shapes:
        return f"{measure.name} has too few samples a batch for a lag, rate or plateau."
    said = [f"{'is ' * (shape == FLAT)}{shape} in {count}" for shape, count in shapes.most_common()]
    moving = [batch for batch, one in measure.profiles.items() if one.shape != FLAT]
    figures, unknown = [], []
    for name in (one for one in measure.parameters if moving and one in (*MAIN, GROWTH_RATE)):
        values = np.array([measure.estimate(batch, name).value for batch in moving])
        if np.isfinite(values).mean() >= 0.5:
            unit = analysis.unit_of(measure.name, name)
            figures.append(f"{WORDS[name]} {number(np.nanmedian(values))} {unit}".strip())
        else:
            unknown.append(WORDS[name])
    text = f"{measure.name} {'; '.join(said)} of {_batches(shapes.total())}."
    if len(shapes) == 1:
        every = f"all {shapes.total()} batches" if shapes.total() > 1 else "the batch"
        text = f"{measure.name} {said[0].rpartition(' in ')[0]} in {every}."
    if figures:
        text += f" {'Median' if len(moving) > 1 else 'It has'} {', '.join(figures)}."
    return text + (f" The samples seldom tell its {' or '.join(unknown)}." if unknown else "")


def _summary_of_condition(analysis: Analysis) -> str:
    times = np.array([one.value for one in analysis.until.values()])
    met = times[np.isfinite(times)]
    reasons = Counter(one.reason for one in analysis.until.values() if one.reason)
    text = f"{analysis.condition}: "
    if len(met):
        span = f", from {number(met.min())} to {number(met.max())}" * (len(met) > 1)
        text += f"met by {len(met)} of {_batches(len(times))}, at {'a median of ' * (len(met) > 1)}"
        text += f"{number(np.median(met))} {analysis.time_unit}{span}{'; ' * bool(reasons)}"
    return text + "; ".join(f"{reason} in {count}" for reason, count in reasons.items()) + "."


def _sentence(analysis: Analysis, effects: pd.DataFrame, row: Any) -> str:
    """The column's surest effect, and its surest of the other kind: on a parameter, or a value."""
    same = (effects["column"] == row.column) & (effects["level"].fillna("") == _text(row.level))
    own = _ranked(analysis, effects[same & (effects["measure"] == row.measure)]).query("clear")
    chosen = own[~(own["parameter"] == VALUE).duplicated()]
    changes = [
        f"{response_name(one.measure, one.parameter, one.time, analysis.time_unit)} by "
        + _change(one.effect, one.low, one.high, analysis.unit_of(one.measure, one.parameter))
        for one in chosen.itertuples()
    ]
    return f"{setting_name(row.column, row.level, row.reference)} changes {', and '.join(changes)}."


def _text(cell: object) -> str:
    return "" if pd.isna(cell) else str(cell)


def _change(effect: float, low: float, high: float, unit: str = "") -> str:
    if np.isnan(effect):
        return ""
    reach = f" ({number(low, sign=True)} to {number(high, sign=True)})" * (not np.isnan(low))
    return f"{number(effect, sign=True)} {unit}".strip() + reach


def _blocks_of(analysis: Analysis, measure: Measure, ranked: pd.DataFrame) -> list[PageBlock]:
    columns = list(ranked.dropna(subset="effect")["column"].unique())
    blocks: list[PageBlock] = [_summary(analysis, measure)]
    if len(measure.samples) > 1:
        blocks.append(draw_overlay(analysis, measure, columns[:3]))
    if columns and (told := [x for x in analysis.responses if x.measure == measure.name]):
        if parameters := [one for one in told if one.parameter in (*MAIN, GROWTH_RATE)]:
            blocks.append(draw_parameters(analysis, parameters, columns[0]))
        blocks.append(draw_effects(analysis, ranked))
    if ranked["clear"].any():
        blocks.append(_effects_table(analysis, ranked[ranked["clear"]]))
    blocks.append(draw_batches(analysis, measure))
    reasons = Counter(
        f"{WORDS[name]}: {one.reason}"
        for name in measure.parameters
        for one, has in zip(analysis.estimates(measure, name), analysis.has(measure), strict=True)
        if one.reason and has
    )
    if reasons:
        blocks += ["Left empty:", [f"{why} ({_batches(n)})" for why, n in reasons.items()]]
    if len(analysis.settings) * min(len(analysis.measures), _MOST_DRAWN) <= _MOST_ROWS:
        blocks.append(_parameters_table(analysis, measure))
    return blocks


def _condition_section(analysis: Analysis, ranked: pd.DataFrame) -> Section:
    blocks: list[PageBlock] = [_summary_of_condition(analysis)]
    if ranked["effect"].count():
        times = [one for one in analysis.responses if one.parameter == UNTIL]
        blocks += [draw_parameters(analysis, times, ranked["column"].iloc[0])]
        blocks += [_effects_table(analysis, ranked)]
    if len(analysis.until) <= _MOST_ROWS // 4:
        cells = [_cell(one) or one.reason for one in analysis.until.values()]
        name = f"time ({analysis.time_unit})"
        blocks.append(pd.DataFrame({"batch": list(analysis.until), name: cells}))
    return Section(f"Time to {analysis.condition}", blocks)


def _effects_table(
    analysis: Analysis, ranked: pd.DataFrame, *, with_measure: bool = False
) -> pd.DataFrame:
    """Of the effects on values, each setting's surest stands for the rest."""
    rows = ranked.drop_duplicates(["measure", "parameter", "column", "level"]).head(_MOST_EFFECTS)
    table = pd.DataFrame(
        {
            "setting": setting_name(row.column, row.level, row.reference),
            "changes": response_name(
                row.measure if with_measure else "", row.parameter, row.time, analysis.time_unit
            ),
            f"by ({analysis.coverage:.0%} interval)": _change(
                row.effect, row.low, row.high, analysis.unit_of(row.measure, row.parameter)
            ),
            "batches": row.batches,
            "note": row.note,
        }
        for row in rows.itertuples()
    )
    return table.loc[:, (table != "").any()]


def _cell(estimate: Estimate) -> str:
    if np.isnan(estimate.value):
        return ""
    high = "later" if np.isnan(estimate.high) else number(estimate.high)
    return f"{number(estimate.value)} ({number(estimate.low)} to {high})"


def _parameters_table(analysis: Analysis, measure: Measure) -> pd.DataFrame:
    table = {"batch": list(analysis.settings.index)}
    for name in (one for one in measure.parameters if one in (*MAIN, GROWTH_RATE)):
        unit = analysis.unit_of(measure.name, name)
        header = WORDS[name] + f" ({unit})" * bool(unit)
        table[header] = [_cell(one) for one in analysis.estimates(measure, name)]
    return pd.DataFrame(table)


def _definitions(analysis: Analysis) -> list[str]:
    return [
        "The greatest rate is the steepest slope of the fitted curve, and is negative for a fall. "
        "The lag is the time at which the tangent there leaves the starting level; with two "
        "phases, the first one's tangent. The plateau is the level at which the rise or fall ends, "
        "before any turn back. The specific growth rate is the steepest slope of ln(biomass).",
        f"Intervals are {analysis.coverage:.0%} intervals. Those of one batch allow for noise and "
        "for other shapes that fit its samples, not for how another batch would differ.",
        "An effect is the mean difference between batches, with the other design columns held "
        "equal. It is called clear when it stands out even among all those that were tried, "
        "with at most 5% of such calls expected to be false.",
        "batches.csv and effects.csv hold every number, with each phase of two-phase curves.",
    ]
