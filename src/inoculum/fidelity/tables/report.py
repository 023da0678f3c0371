"""The scores of a synthetic table in words, and its report."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullFormatter

from inoculum.core.notes import Finding, Note, texts
from inoculum.data.parts import to_shares
from inoculum.fidelity.tables.distributions import correlations, wording
from inoculum.fidelity.tables.judgement import BAD, GOOD, Judgement, Score
from inoculum.fidelity.tables.sides import Scale, batches_of
from inoculum.page.figures import GREY, MADE, REAL, panels, picture, short
from inoculum.page.page import Page, PageBlock, Section

MOST_COLUMNS = 40
# For each check: its title, what it measures, and what is wrong when it is missed.
CHECKS = {
    "detection": (
        "Detection",
        "AUC of a forest that tells synthetic rows from real ones; 0.5 is chance",
        "a forest tells them from real rows",
    ),
    "utility": (
        "Utility",
        "score on real batches of a forest trained on synthetic rows",
        "a model learns less from them than from real rows",
    ),
    "near_copies": (
        "Near copies",
        "rows nearer to a real row than 95% of real rows are to another batch",
        "many are copies or near copies of real rows",
    ),
    "impossible_rows": (
        "Impossible rows",
        "rows that break a rule of the real table",
        "some break the rules of the real table",
    ),
    "correlations": (
        "Correlations",
        "error of the rank correlations between columns, weighted to the strong ones",
        "their columns are not related as the real ones are",
    ),
    "spread": (
        "Spread",
        "deviation of the median column, over the real one",
        "they do not vary as much or as little as real rows",
    ),
    "steps": (
        "Steps in time",
        "mean change between a batch's neighbouring times, in deviations",
        "their curves are rougher or smoother than real ones",
    ),
}
PAPER = {
    "pearson": ("Mean correlation coefficient", "Pearson's r of the sorted values"),
    "mae": ("MAE", "mean absolute error of the sorted values, in deviations"),
    "rmse": ("RMSE", "root mean square error of the sorted values, in deviations"),
    "prd": ("PRD", "that error as a percentage of the real values' size"),
    "frechet": ("Fréchet distance", "between the curves of value against rank"),
    "mirror_association": ("Mirror column association", "r as above; Theil's U for categories"),
    "mmd": ("MMD", "maximum mean discrepancy between the two sets of rows"),
}
_SHARES = ("near_copies", "impossible_rows")
MOST_PANELS = 12
MOST_BATCHES = 15
MOST_POINTS = 300  # of one curve
_STYLES: tuple[dict[str, Any], ...] = (
    {"color": REAL, "linestyle": "-"},
    {"color": MADE, "linestyle": "--"},
)


def fidelity_page(
    judgement: Judgement, real: pd.DataFrame, made: pd.DataFrame, unseen: int, notes: Sequence[Note]
) -> Page:
    lead = [
        _conclusion(judgement),
        f"{len(made):,} synthetic rows were compared with {len(real):,} real ones. Synthetic rows "
        "add no measurements: whether they help a model is for inoculum train to say.",
    ]
    scale = judgement.scale
    sections = [_checks(judgement, unseen)]
    if scale.roles.time in scale.numbers and len(scale.numbers) > 1:
        sections.append(Section("Curves", [_curves(real, made, scale)]))
    sections += [_paper(judgement), _columns(judgement)]
    if notes:
        sections.append(Section("Notes", [texts(notes)]))
    return Page("Synthetic rows against real ones", lead, sections)


def _checks(judgement: Judgement, unseen: int) -> Section:
    if unseen:
        basis = f"Detection and utility use {unseen:,} real rows that the synthesiser never saw."
    else:
        basis = (
            "The synthesiser has presumably seen every real batch. Each synthetic batch is "
            "therefore held out together with the real batches most like it, but detection and "
            "utility may still flatter it. For a strict test, pass unseen batches as `--holdout`."
        )
    blocks: list[PageBlock] = [
        _check_table(judgement),
        "The column 'real' shows what real batches score against other real batches. " + basis,
    ]
    broken = judgement.impossible.query("synthetic > 0")
    if len(broken):
        blocks.append(broken.reset_index(names="rows with"))
    if judgement.relations:
        blocks += [
            "These hold in the real table, and were checked:",
            list(map(str, judgement.relations)),
        ]
    return Section("Checks", [*blocks, _relations(judgement)])


def _paper(judgement: Judgement) -> Section:
    blocks: list[PageBlock] = [
        _paper_table(judgement),
        "These are from the paper on Shindari. Rows have no order, so the values of each column "
        "are paired by rank, and the scores are means over the columns. All but MMD see one column "
        "at a time: shuffled columns and plain copies score perfectly. They do not decide the "
        "verdict.",
    ]
    if judgement.scale.numbers:
        blocks.append(_means_and_deviations(judgement))
    return Section("The paper's scores", [*blocks, _cumulative_sums(judgement)])


def _columns(judgement: Judgement) -> Section:
    columns = judgement.columns.sort_values("mirror_association", kind="stable")
    shown = columns.head(MOST_COLUMNS)
    table = pd.DataFrame(
        {
            "association": shown["mirror_association"],
            "in words": shown["pearson"].map(wording),
            "MAE": shown["mae"],
            "RMSE": shown["rmse"],
            "PRD": shown["prd"],
            "Fréchet": shown["frechet"],
            "spread": shown["spread"],
        }
    )
    more = f" results.json has all {len(columns):,}." if len(columns) > len(shown) else ""
    return Section(
        "Each column", [f"The least alike first.{more}", table.reset_index(names="column")]
    )


def findings(judgement: Judgement) -> list[Finding]:
    return [
        Finding(name.replace("_", "-"), f"Synthetic rows: {CHECKS[name][2]}.")
        for name in judgement.missed
    ]


def _conclusion(judgement: Judgement) -> str:
    if judgement.verdict == GOOD:
        return "The synthetic rows are like real ones in every check that could be made."
    opening = "fail" if judgement.verdict == BAD else "differ from real ones"
    faults = "; ".join(CHECKS[name][2] for name in judgement.missed)
    return f"The synthetic rows {opening}: {faults}."


def _check_table(judgement: Judgement) -> pd.DataFrame:
    rows = []
    for name, score in judgement.checks.items():
        title, meaning, _ = CHECKS[name]
        if name == "utility" and judgement.utility:
            title += f" ({judgement.utility.metric} for {judgement.utility.target})"
        rows.append(_row(title, meaning, score, "{:.0%}" if name in _SHARES else "{:.2f}"))
    return pd.DataFrame(rows)


def _paper_table(judgement: Judgement) -> pd.DataFrame:
    rows = []
    for name, score in judgement.paper.items():
        title, meaning = PAPER[name]
        if name == "pearson" and np.isfinite(score.value):
            title += f" ({wording(score.value)})"
        rows.append(_row(title, meaning, score, "{:.1f}" if name == "prd" else "{:.3f}"))
    return pd.DataFrame(rows)


def summary(judgement: Judgement) -> str:
    table = pd.concat([_check_table(judgement), _paper_table(judgement)])
    width = table["score"].str.len().max()
    lines = [
        f"  {row.score:{width}}  {row.synthetic:>9}  {row.real:>6}  {row.verdict}"
        for row in table.itertuples()
    ]
    broken = judgement.impossible.query("synthetic > 0")["synthetic"]
    lines += [f"Synthetic rows with {fault}: {count:,}" for fault, count in broken.items()]
    return "\n".join([f"  {'':{width}}  synthetic    real", *lines, _conclusion(judgement)])


def _row(title: str, meaning: str, score: Score, form: str) -> dict[str, str]:
    made, real = ("" if np.isnan(x) else form.format(x) for x in (score.value, score.real))
    return {
        "score": title,
        "synthetic": made,
        "real": real,
        "verdict": score.verdict,
        "what it measures": meaning,
    }


@picture
def _curves(real: pd.DataFrame, made: pd.DataFrame, scale: Scale) -> tuple[Figure, str]:
    roles = scale.roles
    names = [name for name in scale.numbers if name not in (roles.time, *roles.constants)]
    names = _leading(names or scale.numbers, scale)
    figure, plots = panels(len(names), height=2.1)
    for frame, style in zip((real, made), _STYLES, strict=True):
        for course, joined in _courses(frame, scale):
            course = to_shares(course, roles)[0].iloc[:: 1 + len(course) // MOST_POINTS]
            look = style if joined else {**style, "linestyle": "", "marker": "."}
            for plot, name in zip(plots, names, strict=True):
                seen = course[course[name].notna()]
                marked = {"marker": ".", **look} if len(seen) == 1 else look
                plot.plot(seen[roles.time], seen[name], linewidth=0.9, alpha=0.7, **marked)
    for plot, name in zip(plots, names, strict=True):
        unit = " (%)" if roles.has_reads and name in roles.parts else ""
        plot.set(title=short(name) + unit, xlabel=short(roles.time))
    _legend(figure)
    return figure, f"Up to {MOST_BATCHES} batches of each kind. Rows with no batch are dots."


def _courses(frame: pd.DataFrame, scale: Scale) -> list[tuple[pd.DataFrame, bool]]:
    """Some batches in order of time, and whether each is a curve."""
    numbers = batches_of(frame, scale.roles)
    if numbers.max() + 1 == len(frame):
        return [(frame, False)]
    chosen = np.random.default_rng(0).permutation(numbers.max() + 1)[:MOST_BATCHES]
    return [(frame[numbers == number].sort_values(scale.roles.time), True) for number in chosen]


@picture
def _relations(judgement: Judgement) -> tuple[Figure, str]:
    figure, (left, right) = panels(2, height=3.2)
    scale, gaps = judgement.scale, judgement.gaps
    real, made = (correlations(scale.features(side)) for side in (judgement.real, judgement.made))
    pairs = np.triu_indices_from(real, 1)
    left.scatter(real[pairs], made[pairs], s=9, alpha=0.6, linewidths=0)
    _diagonal(left, "Rank correlations between columns")

    for distances, style, name in zip(
        (gaps.real, gaps.made), _STYLES, ("real", "synthetic"), strict=True
    ):
        if len(distances):
            right.ecdf(distances, label=name, **style)
    right.axvline(gaps.threshold, color=GREY, linestyle=":", label="near copy")
    right.set(title="Distance to the nearest real row", xlabel="deviations", ylabel="share of rows")
    right.set_xlim(0, np.quantile(np.r_[gaps.real, gaps.made], 0.95) + 1e-9)
    right.legend()
    return figure, (
        "Left: a point for each pair of columns, which should lie near the diagonal. Right: a "
        "real row is measured to other batches; synthetic rows far to its left are copies."
    )


@picture
def _means_and_deviations(judgement: Judgement) -> tuple[Figure, str]:
    figure, plots = panels(2, height=3.2)
    real, made = _in_units(judgement)
    for plot, name, title in zip(plots, ("mean", "std"), ("Mean", "Deviation"), strict=True):
        x, y = (getattr(frame, name)().abs() for frame in (real, made))
        floor = x[x > 0].min() / 10 if (x > 0).any() else 1e-9
        plot.plot(x.clip(lower=floor), y.clip(lower=floor), "o", markersize=4, alpha=0.7)
        if x.max() > 300 * floor:
            plot.set(xscale="log", yscale="log")
        _diagonal(plot, title)
        for axis in (plot.xaxis, plot.yaxis):
            axis.set_major_formatter("{x:g}")
            axis.set_minor_formatter(NullFormatter())
    return figure, "A point for each numeric column, by size. Nearer the diagonal is better."


@picture
def _cumulative_sums(judgement: Judgement) -> tuple[Figure, str]:
    scale = judgement.scale
    names = _leading(scale.names, scale)
    figure, plots = panels(len(names), height=2.1)
    sides = (judgement.real, judgement.made)
    for side, numbers, style in zip(sides, _in_units(judgement), _STYLES, strict=True):
        for plot, name in zip(plots, names, strict=True):
            codes = side.values[:, scale.names.index(name)] + 1
            values = pd.Series(numbers.get(name, codes)).dropna()
            if len(values):
                plot.ecdf(values, **style)
            label = "level, commonest first" if name not in scale.numbers else ""
            plot.set(title=short(name), xlabel=label)
    _legend(figure)
    return figure, "Cumulative sums: the share of rows up to each value of a column."


def _leading(names: list[str], scale: Scale) -> list[str]:
    """The columns to draw: of parts, the largest."""
    sizes, parts = dict(zip(scale.numbers, scale.centre, strict=True)), set(scale.roles.parts)
    largest = sorted((name for name in names if name in parts), key=lambda name: -sizes[name])
    others = [name for name in names if name not in parts]
    room = max(MOST_PANELS // 2, MOST_PANELS - len(largest))
    spaced = np.linspace(0, len(others) - 1, min(room, len(others))).round().astype(int)
    return [*(others[at] for at in spaced), *largest][:MOST_PANELS]


def _in_units(judgement: Judgement) -> list[pd.DataFrame]:
    scale = judgement.scale
    scores = (side.values[:, : len(scale.numbers)] for side in (judgement.real, judgement.made))
    return [pd.DataFrame(scale.centre + scale.deviation * z, columns=scale.numbers) for z in scores]


def _diagonal(plot: Axes, title: str) -> None:
    ends = [
        min(plot.get_xlim()[0], plot.get_ylim()[0]),
        max(plot.get_xlim()[1], plot.get_ylim()[1]),
    ]
    plot.plot(ends, ends, color=GREY, linewidth=0.8, zorder=0, label="_diagonal")
    plot.set(title=title, xlabel="real", ylabel="synthetic")


def _legend(figure: Figure) -> None:
    lines = [Line2D([], [], **style) for style in _STYLES]
    figure.legend(lines, ["real", "synthetic"], loc="outside upper center", ncols=2)
