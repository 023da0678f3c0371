"""The plain sentences that open a training report, and that the terminal shows."""

from inoculum.training.assessment import Assessment

PAPERS_RECIPE = "pca-forest+latent-gaussian"


def opening(assessment: Assessment) -> list[str]:
    return [_quality(assessment), _synthesis(assessment), _watch(assessment)]


def _quality(assessment: Assessment) -> str:
    comparison, study = assessment.comparison, assessment.study
    if comparison is None:
        return "The model is trained, but how good it is cannot be estimated from these groups."
    scoring, score = comparison.scoring, comparison.score
    unseen = "groups" if study.grouped else study.noun
    if not study.classes:
        detail = f"typical error {assessment.summary['rmse']:.3g}"
    else:
        detail = f"chance is {scoring.text(scoring.chance)}"
    text = (
        f"On {unseen} that it has not seen, the model's {scoring.name} is {_by_age(assessment)}"
        f"{scoring.text(score.value)} (95% interval {scoring.text(score.low)} to "
        f"{scoring.text(score.high)}; {detail})"
    )
    if len(assessment.by_age) == 1:
        age = assessment.by_age[0].text(str(study.samples.context.age_name))
        text += f" for samples at {age}, and is not known for earlier ones"
    if not scoring.counted.all() or study.classes != study.task.classes:
        text += " for the classes that could be tested"
    if assessment.forward:
        later = scoring.estimate_text(assessment.forward.score)
        text += f"; trained on the earlier days only, it scores {later} on the later ones"
    return text + "."


def _by_age(assessment: Assessment) -> str:
    if len(assessment.by_age) < 2 or assessment.comparison is None:
        return ""
    name, text = str(assessment.study.samples.context.age_name), assessment.comparison.scoring.text
    each = ", ".join(f"{text(one.score.value)} at {one.text(name)}" for one in assessment.by_age)
    return f"{each}. Over all ages together it is "


def _synthesis(assessment: Assessment) -> str:
    comparison, noun = assessment.comparison, assessment.study.noun
    if comparison is None or comparison.synthesis is None:
        return f"Training with and without synthetic {noun} was not compared."
    verdict = {
        "helps": f"Synthetic {noun} helped",
        "hurts": f"Synthetic {noun} did harm",
        "unclear": f"It is unclear whether synthetic {noun} help",
    }[comparison.synthesis.verdict]
    gain = comparison.scoring.gain_text(comparison.synthesis)
    text = f"{verdict}: they changed the best model's score by {gain}"
    if paper := comparison.gains.get(PAPERS_RECIPE):
        text += f", and that of the published PCA + forest by {comparison.scoring.gain_text(paper)}"
    return text + "."


def _watch(assessment: Assessment) -> str:
    if not assessment.findings:
        return "No check found a fault; the figure holds for samples that are measured like these."
    first, *others = assessment.findings
    more = f" ({len(others)} more under What to watch)" if others else ""
    return f"Watch out: {first.message[0].lower()}{first.message[1:-1]}{more}."
