"""The scores of a synthetic table in words."""

import numpy as np
import pandas as pd

from inoculum.fidelity.tables.judgement import Judgement
from inoculum.fidelity.tables.ranked import wording
from inoculum.fidelity.tables.verdicts import BAD, DOUBTFUL, GOOD, Score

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


def findings(judgement: Judgement) -> dict[str, str]:
    """What is wrong, by the code of the check that shows it; the worst first."""
    return {
        name.replace("_", "-"): CHECKS[name][2]
        for verdict in (BAD, DOUBTFUL)
        for name, score in judgement.checks.items()
        if score.verdict == verdict
    }


def conclusion(judgement: Judgement) -> str:
    if judgement.verdict == GOOD:
        return "The synthetic rows are like real ones in every check that could be made."
    opening = "fail" if judgement.verdict == BAD else "differ from real ones"
    return f"The synthetic rows {opening}: {'; '.join(findings(judgement).values())}."


def check_table(judgement: Judgement) -> pd.DataFrame:
    rows = []
    for name, score in judgement.checks.items():
        title, meaning, _ = CHECKS[name]
        if name == "utility" and judgement.utility:
            title += f" ({judgement.utility.metric} for {judgement.utility.target})"
        rows.append(_row(title, meaning, score, "{:.0%}" if name in _SHARES else "{:.2f}"))
    return pd.DataFrame(rows)


def paper_table(judgement: Judgement) -> pd.DataFrame:
    rows = []
    for name, score in judgement.paper.items():
        title, meaning = PAPER[name]
        if name == "pearson" and np.isfinite(score.value):
            title += f" ({wording(score.value)})"
        rows.append(_row(title, meaning, score, "{:.1f}" if name == "prd" else "{:.3f}"))
    return pd.DataFrame(rows)


def summary(judgement: Judgement) -> str:
    table = pd.concat([check_table(judgement), paper_table(judgement)])
    width = table["score"].str.len().max()
    lines = [
        f"  {row.score:{width}}  {row.synthetic:>9}  {row.real:>6}  {row.verdict}"
        for row in table.itertuples()
    ]
    return "\n".join([f"  {'':{width}}  synthetic    real", *lines, conclusion(judgement)])


def _row(title: str, meaning: str, score: Score, form: str) -> dict[str, str]:
    made, real = ("" if np.isnan(x) else form.format(x) for x in (score.value, score.real))
    return {
        "score": title,
        "synthetic": made,
        "real": real,
        "verdict": score.verdict,
        "what it measures": meaning,
    }
