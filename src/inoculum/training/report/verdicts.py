"""The plain sentences that open a training report, and that the terminal shows."""

from inoculum.core.scoring import Estimate, Scoring
from inoculum.training.assessment import Assessment

PAPERS_RECIPE = "pca-forest+latent-gaussian"


def score_text(score: Estimate, scoring: Scoring) -> str:
    return f"{scoring.text(score.value)} ({scoring.text(score.low)} to {scoring.text(score.high)})"


def gain_text(gain: Estimate, scoring: Scoring) -> str:
    if scoring.numeric:
        return f"{gain.value:+.2f} in R² ({gain.low:+.2f} to {gain.high:+.2f})"
    return f"{100 * gain.value:+.1f} points ({100 * gain.low:+.1f} to {100 * gain.high:+.1f})"


def opening(assessment: Assessment) -> list[str]:
    return [_quality(assessment), _synthesis(assessment), _watch(assessment)]


def _quality(assessment: Assessment) -> str:
    comparison, study = assessment.comparison, assessment.study
    if comparison is None:
        return "The model is trained, but how good it is cannot be estimated from these groups."
    scoring, score = comparison.scoring, comparison.score
    unseen = "groups" if study.grouped else study.noun
    if scoring.numeric:
        detail = f"typical error {assessment.summary['rmse']:.3g}"
    else:
        detail = f"chance is {scoring.text(scoring.chance)}"
    text = (
        f"On {unseen} that it has not seen, the model's {scoring.name} is "
        f"{scoring.text(score.value)} (95% interval {scoring.text(score.low)} to "
        f"{scoring.text(score.high)}; {detail})"
    )
    if not scoring.counted.all():
        text += " for the classes that could be tested"
    if assessment.forward:
        later = score_text(assessment.forward.score, scoring)
        text += f"; trained on the earlier days only, it scores {later} on the later ones"
    return text + "."


def _synthesis(assessment: Assessment) -> str:
    comparison, noun = assessment.comparison, assessment.study.noun
    if comparison is None or comparison.synthesis is None:
        return f"Training with and without synthetic {noun} was not compared."
    verdict = {
        "helps": f"Synthetic {noun} helped",
        "hurts": f"Synthetic {noun} did harm",
        "unclear": f"It is unclear whether synthetic {noun} help",
    }[comparison.synthesis.verdict]
    gain = gain_text(comparison.synthesis, comparison.scoring)
    text = f"{verdict}: they changed the best model's score by {gain}"
    if paper := comparison.gains.get(PAPERS_RECIPE):
        text += (
            f", and that of the published PCA + forest by {gain_text(paper, comparison.scoring)}"
        )
    return text + "."


def _watch(assessment: Assessment) -> str:
    if not assessment.findings:
        return "No check found a fault; the figure holds for samples that are measured like these."
    first, *others = assessment.findings
    more = f" ({len(others)} more under What to watch)" if others else ""
    return f"Watch out: {first.message[0].lower()}{first.message[1:-1]}{more}."
