"""Findings about the scores themselves."""

from collections.abc import Iterator

from inoculum.core.notes import Finding
from inoculum.training.checks.advice import finding
from inoculum.training.comparison import Comparison
from inoculum.training.controls import Controls
from inoculum.training.forward import Forward

QC_DEVIATION = 0.3  # the usual limit in untargeted analysis


def weak_scores(comparison: Comparison | None, forward: Forward | None) -> Iterator[Finding]:
    if comparison is None:
        return
    score, text = comparison.score, comparison.scoring.text
    if score.low <= comparison.scoring.chance:
        chance = text(comparison.scoring.chance)
        message = f"The score's interval reaches down to {text(score.low)}, and chance is {chance}."
        yield finding("no-better-than-chance", message)
    elif forward and (usual := comparison.held_out) > max(
        forward.score.high, forward.score.value + 0.1
    ):
        fall = f"from {text(usual)} to {text(forward.score.value)}"
        yield finding("worse-on-later-days", f"The score falls {fall} on later days.")


def unstable_qc(controls: Controls | None) -> Iterator[Finding]:
    if controls and controls.qc_deviation and controls.qc_deviation > QC_DEVIATION:
        yield finding("unstable-qc", f"The QC runs deviate by {controls.qc_deviation:.0%}.")
