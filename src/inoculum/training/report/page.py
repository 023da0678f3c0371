"""The report of `train`."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from inoculum import __version__
from inoculum.core.notes import listed, texts
from inoculum.page.page import Page, PageBlock, Section
from inoculum.preprocessing.plan import describe_reduction
from inoculum.training.assessment import Assessment
from inoculum.training.comparison import Comparison
from inoculum.training.out_of_fold import COVERAGE, confusion, reliability
from inoculum.training.regions import MARKER_Q
from inoculum.training.report import score_figures, study_figures
from inoculum.training.report.autoregression import autoregressive_section
from inoculum.training.report.detection import detection_blocks
from inoculum.training.report.predictions import calls_table
from inoculum.training.report.verdicts import PAPERS_RECIPE, opening


def training_page(assessment: Assessment, source: str, seed: int) -> Page:
    parts = {
        "What to watch": _findings(assessment),
        "The data": _data(assessment),
        "Recipes": _recipes(assessment),
        "Errors and confidence": _errors(assessment),
        "Finding each part": detection_blocks(assessment),
        "What drives a call": _regions(assessment),
        "Would more samples help?": _curve(assessment),
        "Real beside synthetic": _examples(assessment),
        "Blanks and QC runs": _controls(assessment),
        "Unlabelled samples": _unlabelled(assessment),
    }
    sections = [Section(name, shown) for name, blocks in parts.items() if (shown := list(blocks))]
    study = assessment.study
    if study.records is not None and assessment.autoregression:
        labels = np.array(study.classes)[study.samples.y] if study.classes else None
        sections.append(
            autoregressive_section(assessment.autoregression, study.records.axes[0], labels)
        )
    sections.append(
        Section("Method", [*_method(assessment), f"inoculum {__version__}, seed {seed}."])
    )
    simulated = " (simulated data)" if study.records and study.records.simulated else ""
    return Page(
        f"Predicting {study.target} from {source}{simulated}", opening(assessment), sections
    )


def _findings(assessment: Assessment) -> Iterator[PageBlock]:
    if assessment.findings:
        rows = [(f"{f.message} [{f.code}]", f.consequence, f.remedy) for f in assessment.findings]
        yield pd.DataFrame(rows, columns=["finding", "why it matters", "what to do"])


def _data(assessment: Assessment) -> Iterator[PageBlock]:
    study, overview = assessment.study, assessment.overview
    groups = f" in {study.group_count} groups" if study.grouped else ", each taken as independent"
    yield f"The model learned from {len(study.samples)} real {study.noun}{groups}."
    if roles := study.roles:
        batch = f" The groups are the values of {roles.batch}." if roles.batch else ""
        yield f"It predicts from {listed(study.input_columns, 30)}.{batch}"
    yield list(study.notes)
    yield overview.counts if study.grouped else overview.counts.drop(columns="groups")
    if study.records is not None:
        yield study_figures.class_means(overview, study.records.axes)
    yield study_figures.pca_map(overview, study)


def _recipes(assessment: Assessment) -> Iterator[PageBlock]:
    if (comparison := assessment.comparison) is None:
        return
    yield _saved_model(assessment.model.name, comparison)
    yield score_figures.recipe_scores(comparison)
    scoring, gains = comparison.scoring, comparison.gains
    rows = [
        {
            "recipe": name,
            scoring.name: scoring.estimate_text(score),
            "as held out": scoring.text(comparison.recipes_held_out[name]),
            "gain from synthesis": scoring.gain_text(gains[name]) if name in gains else "",
            "verdict": gains[name].verdict if name in gains else "",
        }
        for name, score in sorted(comparison.recipes.items())
    ]
    yield pd.DataFrame(rows).iloc[:, : 5 if gains else 3]
    if PAPERS_RECIPE in gains:
        yield f"{PAPERS_RECIPE} is the method of the GC-IMS synthesis paper."
    if forward := assessment.forward:
        yield (
            f"Forward in time: {forward.recipe} was chosen and trained on the {forward.earlier} "
            f"samples before {forward.first_later_day}. On the {forward.later} from that day on it "
            f"scored {scoring.estimate_text(forward.score)}."
        )


def _saved_model(model: str, comparison: Comparison) -> str:
    name, scoring = comparison.chosen.name, comparison.scoring
    text = f"The saved model is {model}."
    if others := sorted({pick.recipe for pick in comparison.picks} - {name}):
        text += (
            f" The headline repeats the choice inside every fold, and some folds chose "
            f"{listed(others)}, so it differs from that recipe's own row."
        )
    if any(score.value > comparison.recipes_held_out[n] for n, score in comparison.recipes.items()):
        share = 1 - 1 / (comparison.folds.max() + 1)
        text += (
            f" The models that were tested learned from {share:.0%} of the samples, and the saved "
            f"one from all, so each {scoring.name} is projected along its learning curve. The "
            "gains, and the errors below, are as held out."
        )
    return text


def _errors(assessment: Assessment) -> Iterator[PageBlock]:
    study, calls, summary = assessment.study, assessment.calls, assessment.summary
    if assessment.comparison is None:
        return
    if study.classes:
        yield score_figures.confusion_matrix(confusion(calls, study.task.classes))
    else:
        yield score_figures.predicted_against_true(calls, study.target)
    if "coverage" not in summary:
        return
    covered = f"held the truth for {summary['coverage']:.0%} of the held-out samples"
    if study.classes:
        size = summary["mean_set_size"]
        yield f"{COVERAGE:.0%} prediction sets {covered}, and named {size:.2f} classes on average."
        table = reliability(calls)
        yield pd.DataFrame(
            {
                "stated confidence": table["stated"].map("{:.0%}".format),
                "right": table["right"].map("{:.0%}".format),
                "calls": table["calls"].round(1),
            }
        )
    else:
        width = summary["mean_interval_width"]
        yield f"{COVERAGE:.0%} intervals {covered}, with a mean width of {width:.3g}."


def _regions(assessment: Assessment) -> Iterator[PageBlock]:
    records, regions = assessment.study.records, assessment.regions
    markers, places = regions.markers, "columns" if records is None else "regions"
    if markers.empty:
        yield (
            f"There is no marker: shuffled targets give {places} that differ as much (the lowest q "
            f"is {regions.table['q'].min():.2f}, and a marker needs {MARKER_Q}). With few groups "
            "even a true one cannot be told from chance, and a model may still combine many weak "
            f"ones. regions.csv lists the strongest {places}, as candidates only."
        )
        return
    yield (
        f"These {places} are markers: their q, the share of false finds to expect down to that "
        f"row, is at most {MARKER_Q}. Separation is the share of the variation there that the "
        "target explains, and stability the share of training folds that find the same place. "
        "They go with the target, which does not show that they cause it. regions.csv lists more."
    )
    if records is None:
        yield study_figures.column_strengths(regions)
    else:
        yield study_figures.regions_on_data(regions, assessment.overview, records.axes)
    ranges = [name for name in markers if " from" in name or " to" in name]
    yield markers.drop(columns=ranges).head(study_figures.MARKED_REGIONS).astype(str)


def _curve(assessment: Assessment) -> Iterator[PageBlock]:
    curve, comparison, study = assessment.curve, assessment.comparison, assessment.study
    if curve is None or comparison is None:
        return
    unit = "groups" if study.grouped else study.noun
    if curve.doubling.verdict == "helps":
        answer = f"Yes, the score is still rising, so measure more {unit}"
    elif comparison.score.value > 0.95:
        answer = f"The score has little room to rise, though more {unit} would narrow its interval"
    else:
        answer = f"It is not clear that more {unit} would raise the score"
    yield (
        f"{answer}. Going from {curve.groups[-2]:.0f} to {curve.groups[-1]:.0f} {unit} "
        f"changed it by {comparison.scoring.gain_text(curve.doubling)}."
    )
    yield score_figures.learning_curves(curve, comparison.scoring, unit)


def _examples(assessment: Assessment) -> Iterator[PageBlock]:
    if assessment.study.records is not None and assessment.overview.examples:
        yield study_figures.real_beside_synthetic(
            assessment.overview, assessment.study.records.axes
        )


def _controls(assessment: Assessment) -> Iterator[PageBlock]:
    if controls := assessment.controls:
        if controls.qc_deviation is not None:
            yield f"The relative deviation of the QC runs is {controls.qc_deviation:.1%}."
        yield study_figures.run_order(controls)
        yield controls.runs[controls.runs["role"] != "sample"]


def _unlabelled(assessment: Assessment) -> Iterator[PageBlock]:
    if len(assessment.unlabelled):
        yield "They took no part in training. unlabelled.csv has these predictions in full."
        yield calls_table(assessment.unlabelled)


def _method(assessment: Assessment) -> Iterator[PageBlock]:
    study, comparison = assessment.study, assessment.comparison
    if study.records is not None:
        yield texts(describe_reduction(study.records.reduction))
    if comparison:
        yield _validation(comparison)
    yield texts(assessment.adaptations)


def _validation(comparison: Comparison) -> str:
    times = "once" if len(comparison.folds) == 1 else f"{len(comparison.folds)} times"
    return (
        f"Scores come from {comparison.folds.max() + 1}-fold cross-validation, run "
        f"{times}, which keeps each group on one side. Alignment, scaling, "
        "imputation, synthesis, tuning and the choice of recipe were all fitted on the training "
        "side alone, and only real samples were scored. Intervals are 95%, from leaving out each "
        "group in turn. A difference is called a gain only when its paired interval excludes zero."
    )
