"""The whole of training: compare the recipes, fit the best on everything, and examine the study."""

from dataclasses import asdict, dataclass
from itertools import chain
from typing import Any

import pandas as pd

from inoculum.core.arrays import Stack, Vector
from inoculum.core.scoring import Estimate
from inoculum.models.recipe import Recipes, fit_steps
from inoculum.training.catalogue import adaptations, novelty_steps
from inoculum.training.checks import design, estimates, samples
from inoculum.training.checks import design as columns
from inoculum.training.checks.advice import Finding
from inoculum.training.comparison import Comparison, compare_recipes
from inoculum.training.controls import Controls, describe_controls
from inoculum.training.forward import Forward, validate_forward
from inoculum.training.learning_curve import LearningCurve, learning_curve
from inoculum.training.model import Model
from inoculum.training.novelty import familiar_limit, held_out_novelty
from inoculum.training.out_of_fold import out_of_fold, summarise_calls
from inoculum.training.overview import Overview, comparable_signals, describe_study
from inoculum.training.regions import Regions, find_regions
from inoculum.training.report.autoregression import (
    AutoregressiveDescription,
    describe_autoregression,
)
from inoculum.training.selection import learn_confidence
from inoculum.training.study import Study


@dataclass(frozen=True)
class Assessment:
    """`calls` has each sample's out-of-fold prediction, and `summary` their totals."""

    study: Study
    model: Model
    comparison: Comparison | None
    calls: pd.DataFrame
    summary: dict[str, float]
    forward: Forward | None
    curve: LearningCurve | None
    regions: Regions
    overview: Overview
    controls: Controls | None
    autoregression: AutoregressiveDescription | None
    findings: list[Finding]
    unlabelled: pd.DataFrame
    adaptations: list[str]


def repeats_for(study: Study) -> int:
    """Repeats smooth out the luck of the folds, which matters less as a study grows."""
    return 1 if len(study.samples) > 500 else 2


def fit_model(
    study: Study, recipes: Recipes, comparison: Comparison | None, novelty: Vector
) -> Model:
    data = study.samples
    chosen, confidence = next(iter(recipes)), None
    if comparison:
        chosen = comparison.chosen
        confidence = learn_confidence(comparison.outputs[chosen], data.y, data.groups)
    return Model(
        recipe=chosen,
        target=study.target,
        classes=study.classes,
        steps=fit_steps(recipes[chosen], data),
        confidence=confidence,
        novelty=fit_steps(novelty_steps(study), data),
        familiar_up_to=familiar_limit(novelty),
        reading=study.reading,
    )


def assess(study: Study, recipes: Recipes, seed: int) -> Assessment:
    comparison = compare_recipes(recipes, study.samples, repeats_for(study), seed)
    forward = validate_forward(recipes, study.samples, study.dates, seed)
    curve = learning_curve(recipes, study.samples, comparison, seed) if comparison else None
    novelty = held_out_novelty(novelty_steps(study), study.samples, seed)
    model = fit_model(study, recipes, comparison, novelty)

    preparation = model.novelty[:-1]
    signals, unit = comparable_signals(study, preparation)
    controls = None if study.records is None else describe_controls(study.records, preparation)
    findings = chain(
        examine(study, signals, novelty),
        estimates.weak_scores(comparison, forward),
        estimates.unstable_qc(controls),
    )
    calls = out_of_fold(study, comparison)
    unlabelled = study.unlabelled_names
    if len(unlabelled):
        unlabelled = unlabelled.join(model.predict(study.unlabelled))
    return Assessment(
        study=study,
        model=model,
        comparison=comparison,
        calls=calls,
        summary=summarise_calls(calls, numeric=not study.classes),
        forward=forward,
        curve=curve,
        regions=find_regions(study, signals, preparation[0].sources() if study.roles else [], seed),
        overview=describe_study(study, signals, unit, recipes),
        controls=controls,
        autoregression=describe_autoregression(study.samples.X) if study.has_traces else None,
        adaptations=adaptations(study),
        findings=sorted(findings, key=lambda finding: -finding.gravity),
        unlabelled=unlabelled,
    )


def examine(study: Study, signals: Stack, novelty: Vector) -> list[Finding]:
    """The findings that need no model."""
    return [
        *design.groups_per_class(study),
        *design.nested_groups(study),
        *design.confounded_labels(study),
        *columns.giveaway_columns(study),
        *samples.duplicates(study),
        *samples.ungrouped_replicates(study, signals),
        *samples.faulty_samples(study, novelty),
    ]


def results_of(assessment: Assessment) -> dict[str, Any]:
    study, comparison = assessment.study, assessment.comparison
    recipes, gains = (comparison.recipes, comparison.gains) if comparison else ({}, {})
    return {
        "metric": "balanced_accuracy" if study.classes else "r2",
        "score": comparison.score if comparison else dict.fromkeys(("value", "low", "high")),
        "chance": comparison and comparison.scoring.chance,
        "chosen": assessment.model.recipe,
        "recipes": recipes,
        "synthesis": _gain(comparison.synthesis) if comparison and comparison.synthesis else None,
        "synthesis_by_recipe": {name: _gain(gain) for name, gain in gains.items()},
        "out_of_fold": assessment.summary,
        "forward": assessment.forward,
        "learning_curve": assessment.curve,
        "findings": [
            asdict(finding) | {"consequence": finding.consequence, "remedy": finding.remedy}
            for finding in assessment.findings
        ],
        "qc_deviation": assessment.controls and assessment.controls.qc_deviation,
        "target": study.target,
        "classes": study.classes,
        "samples": len(study.samples),
        "groups": study.group_count,
        "notes": [*study.notes, *assessment.adaptations],
    }


def _gain(gain: Estimate) -> dict[str, Any]:
    return {"gain": gain.value, "low": gain.low, "high": gain.high, "verdict": gain.verdict}
