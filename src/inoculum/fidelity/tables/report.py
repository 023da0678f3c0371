"""The report on a synthetic table."""

from collections.abc import Sequence

import pandas as pd

from inoculum.fidelity.tables import figures
from inoculum.fidelity.tables.judgement import Judgement
from inoculum.fidelity.tables.ranked import wording
from inoculum.fidelity.tables.wording import check_table, conclusion, paper_table
from inoculum.page.page import Block, Page, Section

MOST_COLUMNS = 40


def fidelity_page(
    judgement: Judgement, real: pd.DataFrame, made: pd.DataFrame, unseen: int, notes: Sequence[str]
) -> Page:
    lead = [
        conclusion(judgement),
        f"{len(made):,} synthetic rows were compared with {len(real):,} real ones. Synthetic rows "
        "add no measurements: whether they help a model is for inoculum train to say.",
    ]
    scale = judgement.scale
    sections = [_checks(judgement, unseen)]
    if scale.roles.time in scale.numbers and len(scale.numbers) > 1:
        sections.append(Section("Curves", [figures.curves(real, made, scale)]))
    sections += [_paper(judgement), _columns(judgement)]
    if notes:
        sections.append(Section("Notes", [list(notes)]))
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
        check_table(judgement),
        "The column 'real' shows what real batches score against other real batches. " + basis,
    ]
    broken = judgement.impossible.query("synthetic > 0")
    if len(broken):
        blocks.append(broken.reset_index(names="rows with"))
    return Section("Checks", [*blocks, figures.relations(judgement)])


def _paper(judgement: Judgement) -> Section:
    blocks: list[Block] = [
        paper_table(judgement),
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
