"""The kinetics report: what it found in a few sentences, then each measure's curves and effects."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from inoculum.core.notes import Note, listed, texts
from inoculum.data.vocabulary import names_a_measure
from inoculum.page.page import Page, PageBlock, Section
from inoculum.rates.analysis import UNTIL, VALUE, Analysis
from inoculum.rates.design import HAS
from inoculum.rates.figures import draw_batches, draw_effects, draw_overlay, draw_parameters
from inoculum.rates.measures import Measure
from inoculum.rates.parameters import FLAT, GROWTH_RATE, IRREGULAR, MAIN, OF_PHASES, Estimate
from inoculum.rates.wording import WORDS, number, response_name, setting_name

_MOST_IN_LEAD, _MOST_DRAWN, _MOST_EFFECTS, _MOST_ROWS = 3, 6, 20, 100
_SHAPES = {FLAT: "shows no clear change", IRREGULAR: "follows no sigmoid"}


def lead(analysis: Analysis, effects: pd.DataFrame) -> list[str]:
    measures = _by_interest(analysis)
    lines = [_summary(analysis, one) for one in measures[:_MOST_IN_LEAD]]
    if rest := measures[_MOST_IN_LEAD:]:
        lines.append(f"Also fitted: {listed(one.name for one in rest)}.")
    if analysis.condition:
        lines.append(_summary_of_condition(analysis))
    if effects.empty:
        return lines
    ranked = _ranked(analysis, effects)
    known = [one.name for one in measures if _is_known(one)]
    clear = ranked[ranked["clear"] & ~ranked["parameter"].isin(OF_PHASES)]
    clear = clear.sort_values("measure", key=lambda names: ~names.isin(known), kind="stable")
    surest = clear.drop_duplicates("column")
    lines += [_sentence(analysis, clear, row) for row in surest.head(4).itertuples()]
    tested = effects.dropna(subset="p_value")["column"].unique()
    if others := [name.removeprefix(HAS) for name in surest["column"][4:]]:
        lines.append(f"There are also clear effects of {listed(others)}.")
    if unclear := [x.removeprefix(HAS) for x in tested if x not in set(surest["column"])]:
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


def _is_known(measure: Measure) -> bool:
    """Whether its name is that of a quantity, and not of a step in the lab such as a dilution."""
    return measure.is_biomass or names_a_measure(measure.name)


def _by_interest(analysis: Analysis) -> list[Measure]:
    """Known quantities that move in most batches first, and otherwise in the table's order."""

    def dullness(measure: Measure) -> tuple[bool, int]:
        moving = sum(one.shape != FLAT for one in measure.profiles.values())
        return not _is_known(measure), -round(3 * moving / len(analysis.settings))

    return sorted(analysis.measures, key=dullness)


def _ranked(analysis: Analysis, effects: pd.DataFrame) -> pd.DataFrame:
    """The surest first, with each slope as the change over its column's whole range."""
    sizes, response = ["effect", "low", "high"], ["measure", "parameter", "time", "column"]
    effects = effects.astype({"clear": bool, "level": object, "reference": object})
    effects = effects.astype(dict.fromkeys(sizes, float))
    effects = effects[effects["level"].notna() | ~effects.duplicated(response, keep=False)]
    for name in effects.loc[effects["level"].isna(), "column"].unique():
        rows = effects["level"].isna() & (effects["column"] == name)
        low, high = analysis.design.columns[name].agg(["min", "max"])
        effects.loc[rows, sizes] *= high - low
        effects.loc[rows, ["level", "reference"]] = f"{high:g}", f"{low:g}"
    return effects.sort_values(["clear", "p_value"], ascending=[False, True], kind="stable")


def _summary(analysis: Analysis, measure: Measure) -> str:
    batches = analysis.settings.index[analysis.has(measure)]
    shapes = Counter(measure.profiles[x].shape for x in batches if x in measure.profiles)
    if not shapes:
        return f"{measure.name} has too few samples a batch for a lag, rate or plateau."
    said = {_SHAPES.get(x, x): count for x, count in shapes.most_common()}
    moving = [batch for batch, one in measure.profiles.items() if one.shape != FLAT]
    figures, unknown = [], []
    for name in (one for one in measure.parameters if moving and one in (*MAIN, GROWTH_RATE)):
        values = np.array([measure.estimate(batch, name).value for batch in moving])
        if np.isfinite(values).mean() >= 0.5:
            unit = analysis.unit_of(measure.name, name)
            figures.append(f"{WORDS[name]} {number(np.nanmedian(values))} {unit}".strip())
        else:
            unknown.append(WORDS[name])
    each = [f"{shape} in {_batches(count)}" for shape, count in said.items()]
    text = f"{measure.name} {'; '.join(each if shapes.total() > 1 else said)}."
    if figures:
        text += f" {'Medians' if len(moving) > 1 else 'Fitted'}: {', '.join(figures)}."
    seldom = "seldom" if len(moving) > 1 else "do not"
    return text + f" The samples {seldom} tell its {' or '.join(unknown)}." * bool(unknown)


def _summary_of_condition(analysis: Analysis) -> str:
    times = np.array([one.value for one in analysis.until.values()])
    met = times[np.isfinite(times)]
    reasons = Counter(one.reason for one in analysis.until.values() if one.reason)
    text = f"{analysis.condition}: "
    if len(met):
        span = f", from {number(met.min())} to {number(met.max())}" * (len(met) > 1)
        text += f"met by {len(met)} of {_batches(len(times))}, at {'a median of ' * (len(met) > 1)}"
        text += f"{number(np.median(met))} {analysis.time_unit}".strip()
        text += f"{span}{'; ' * bool(reasons)}"
    return text + "; ".join(f"{reason} in {count}" for reason, count in reasons.items()) + "."


def _sentence(analysis: Analysis, clear: pd.DataFrame, row: Any) -> str:
    """The column's surest effect, and its surest of the other kind: on a parameter, or a value."""
    keys = ["measure", "column", "level"]
    own = clear[(clear[keys] == [row.measure, row.column, row.level]).all(axis=1)]
    chosen = own[~(own["parameter"] == VALUE).duplicated()]
    changes = [
        f"{response_name(one.measure, one.parameter, one.time, analysis.time_unit)} by "
        + _change(one.effect, one.low, one.high, analysis.unit_of(one.measure, one.parameter))
        for one in chosen.itertuples()
    ]
    return f"{setting_name(row.column, row.level, row.reference)} changes {', and '.join(changes)}."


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
    if columns:
        own = [
            x for x in analysis.responses if x.measure == measure.name and columns[0] in x.columns
        ]
        if parameters := [one for one in own if one.parameter in (*MAIN, GROWTH_RATE)]:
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
        name = analysis.time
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
