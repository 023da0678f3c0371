"""The scores of a synthetic table in words, and its report."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from inoculum.core.notes import Finding, Note, texts
from inoculum.fidelity.tables import figures
from inoculum.fidelity.tables.distributions import wording
from inoculum.fidelity.tables.judgement import BAD, DOUBTFUL, GOOD, Judgement, Score
from inoculum.page.page import Block, Page, Section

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
        sections.append(Section("Curves", [figures.curves(real, made, scale)]))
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
    blocks: list[Block] = [
        _check_table(judgement),
        "The column 'real' shows what real batches score against other real batches. " + basis,
    ]
    broken = judgement.impossible.query("synthetic > 0")
    if len(broken):
        blocks.append(broken.reset_index(names="rows with"))
    return Section("Checks", [*blocks, figures.relations(judgement)])


def _paper(judgement: Judgement) -> Section:
    blocks: list[Block] = [
        _paper_table(judgement),
        "These are from the paper on Shindari. Rows have no order, so the values of each column "
        "are paired by rank, and the scores are means over the columns. All but MMD see one column "
        "at a time: shuffled columns and plain copies score perfectly. They do not decide the "
        "verdict.",
    ]
    if judgement.scale.numbers:
        blocks.append(figures.means_and_deviations(judgement))
    return Section("The paper's scores", [*blocks, figures.cumulative_sums(judgement)])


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
    return f"The synthetic rows {opening}: {'; '.join(CHECKS[name][2] for name in judgement.missed)}."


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
