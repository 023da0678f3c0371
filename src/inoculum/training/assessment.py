"""The whole of training: compare the recipes, fit the best on everything, and examine the study."""

from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import joblib
import numpy as np
import pandas as pd

from inoculum.core.arrays import Stack, Vector
from inoculum.core.notes import Decision, Finding, prefixed, texts
from inoculum.core.scoring import Estimate
from inoculum.models.extrapolation import learn_range
from inoculum.models.mixtures import Mixtures
from inoculum.models.recipe import (
    Recipe,
    Recipes,
    Steps,
    fit_steps,
    outputs,
    resampled,
    transformed,
)
from inoculum.models.samples import Samples
from inoculum.training.ages import AgeScore, late_outcome, scores_by_age
from inoculum.training.catalogue import adaptations, novelty_step, preparation
from inoculum.training.checks import design, estimates, samples
from inoculum.training.checks import design as columns
from inoculum.training.checks.advice import gravity
from inoculum.training.comparison import Comparison, compare_recipes
from inoculum.training.controls import Controls, describe_controls
from inoculum.training.detection import detections
from inoculum.training.drift import DriftTest
from inoculum.training.forward import Forward, validate_forward
from inoculum.training.learning_curve import LearningCurve, learning_curve
from inoculum.training.model import Model
from inoculum.training.novelty import familiar_limit, held_out_novelty
from inoculum.training.out_of_fold import COVERAGE, out_of_fold, summarise_calls
from inoculum.training.overview import Overview, comparable_signals, describe_study
from inoculum.training.regions import Regions, find_regions
from inoculum.training.report.autoregression import (
    AutoregressiveDescription,
    describe_autoregression,
)
from inoculum.training.request import FALSE_ALARMS
from inoculum.training.study import Study
from inoculum.training.weighting import weigh_new
from inoculum.training.whole_set import judge_set, known_groups

FEWEST_COMPLETE = 30


@dataclass(frozen=True)
class Assessment:
    """`calls` has each sample's out-of-fold prediction, and `summary` their totals."""

    study: Study
    model: Model
    comparison: Comparison | None
    calls: pd.DataFrame
    summary: dict[str, float]
    forward: Forward | None
    by_age: list[AgeScore]
    curve: LearningCurve | None
    regions: Regions
    overview: Overview
    controls: Controls | None
    autoregression: AutoregressiveDescription | None
    findings: list[Finding]
    unlabelled: pd.DataFrame
    adaptations: list[Decision]


def repeats_for(study: Study) -> int:
    """Repeats smooth out the luck of the folds, which matters less as a study grows."""
    return 1 if len(study.samples) > 100 else 2


@dataclass(frozen=True)
class Prepared:
    """The `steps` that make samples comparable, fitted on a whole study, and its `samples` then."""

    steps: Steps
    samples: Samples


def prepare_study(study: Study) -> Prepared:
    real = study.samples
    steps = fit_steps(preparation(study), real)
    return Prepared(steps, replace(real, X=transformed(steps, real.X, real.context)))


def fit_model(
    study: Study,
    prepared: Prepared,
    recipe: Recipe,
    comparison: Comparison | None,
    novelty: Vector,
    false_alarms: float = FALSE_ALARMS,
) -> Model:
    real, confidence = study.samples, None
    if comparison:
        rows = _calibrating(real)
        held_out = comparison.outputs[recipe.name][:, rows]
        confidence = study.task.calibrate(held_out, real.y[rows], real.groups[rows])
    steps, target_range = _fit_on_all(recipe, study, prepared), None
    if not study.classes:
        target_range = learn_range(real, preparation(study), prepared.samples, study.target)
    origin = {
        "id": joblib.hash(outputs(steps, real.X[:8], study.task, real.context.take(slice(8))))[:8],
        "samples": len(real),
        "false_alarms": false_alarms,
        "score": comparison
        and f"{comparison.scoring.name} {comparison.scoring.estimate_text(comparison.score)}",
    }
    if comparison and study.classes != study.task.classes:
        origin["score"] += " on the classes that were measured"
    return Model(
        recipe=recipe.name,
        target=study.target,
        classes=list(study.task.classes),
        steps=steps,
        confidence=confidence,
        novelty=[*prepared.steps, *fit_steps([novelty_step(study)], prepared.samples)],
        familiar_up_to=familiar_limit(novelty, false_alarms),
        reading=study.reading,
        target_range=target_range,
        origin=origin,
        mixtures=study.task if isinstance(study.task, Mixtures) else None,
    )


def _calibrating(real: Samples) -> Vector:
    """Complete rows, if they are enough: what a gap adds to the error is allowed for apart."""
    everyone = np.ones(len(real), bool)
    whole = real.X.notna().all(axis=1).to_numpy() if isinstance(real.X, pd.DataFrame) else everyone
    testable = real.take(whole).testable if whole.any() else whole
    return whole if testable.sum() >= max(FEWEST_COMPLETE, len(real) / 3) else everyone


def _fit_on_all(recipe: Recipe, study: Study, prepared: Prepared) -> Steps:
    """A recipe that begins with the study's preparation does not repeat it."""
    known, count = resampled(recipe.sampler, study.samples), len(prepared.steps)
    if not count or joblib.hash(list(recipe.steps[:count])) != joblib.hash(preparation(study)):
        return fit_steps(recipe.steps, known)
    X, made = prepared.samples.X, known.only_made()
    if len(made):
        X = np.concatenate([X, transformed(prepared.steps, made.X, made.context)])
    known = replace(known, X=X)
    return [*prepared.steps, *fit_steps(recipe.steps[count:], known)]


def assess(
    study: Study, recipes: Recipes, seed: int, false_alarms: float = FALSE_ALARMS
) -> Assessment:
    comparison = compare_recipes(recipes, study.samples, repeats_for(study), seed)
    forward = validate_forward(recipes, study.samples, seed)
    curve = learning_curve(recipes, study.samples, comparison, seed) if comparison else None
    novelty, sets = held_out_novelty(
        [*preparation(study), novelty_step(study)], study.samples, seed
    )
    prepared, chosen = prepare_study(study), comparison.chosen if comparison else recipes[0]
    weighting = weigh_new(study, comparison, novelty)
    weighted = replace(study, samples=weighting.applied(study.samples))
    model = fit_model(weighted, prepared, chosen, comparison, novelty, false_alarms)
    drift_test = DriftTest.learn(study.samples, novelty / model.familiar_up_to, sets)
    model = replace(model, drift_test=drift_test)
    steps, (signals, unit) = prepared.steps, comparable_signals(study, prepared.samples.X)
    del prepared  # which is as large as the study
    controls = study.controls if study.records is None else describe_controls(study.records, steps)
    by_age = scores_by_age(study, comparison)
    findings = chain(
        late_outcome(study, by_age),
        examine(study, signals, novelty),
        estimates.weak_scores(comparison, forward),
        estimates.unstable_qc(controls),
    )
    calls = out_of_fold(study, comparison)
    unlabelled, drift = call_unlabelled(model, study)
    return Assessment(
        study=study,
        model=model,
        comparison=comparison,
        calls=calls,
        summary=summarise_calls(calls, study.task),
        forward=forward,
        by_age=by_age,
        curve=curve,
        regions=find_regions(study, signals, steps[0].sources() if study.roles else [], seed),
        overview=describe_study(study, signals, unit, comparison.examples if comparison else ()),
        controls=controls,
        autoregression=describe_autoregression(study.samples.X) if study.has_traces else None,
        adaptations=[*adaptations(study), *weighting.decisions],
        findings=[*sorted(findings, key=gravity), *drift],
        unlabelled=unlabelled,
    )


def call_unlabelled(model: Model, study: Study) -> tuple[pd.DataFrame, list[Finding]]:
    """The calls on the samples that have no label, and whether those have drifted."""
    names = study.unlabelled_names
    if not len(names):
        return names, []
    examined = model.examine(study.unlabelled, COVERAGE, study.unlabelled_context)
    every = np.ones(len(names), bool)
    whole = judge_set(model, examined, every, every, known_groups(names["group"]))
    drift = [prefixed("Unlabelled: ", note) for note in whole.notes]
    calls = names.join(examined.calls).assign(label_next=whole.ranks)
    return calls, [note for note in drift if isinstance(note, Finding)]


def examine(study: Study, signals: Stack, novelty: Vector) -> list[Finding]:
    """The findings that need no model."""
    return [
        *design.groups_per_class(study),
        *design.untested_mixtures(study),
        *design.nested_groups(study),
        *design.confounded_labels(study),
        *columns.giveaway_columns(study),
        *samples.duplicates(study),
        *samples.ungrouped_replicates(study, signals),
        *samples.typos(study),
        *samples.faulty_samples(study, novelty),
    ]


def results_of(assessment: Assessment) -> dict[str, Any]:
    study, comparison = assessment.study, assessment.comparison
    recipes, gains = (comparison.recipes, comparison.gains) if comparison else ({}, {})
    return {
        "metric": study.task.scoring.key,
        "score": comparison.score if comparison else dict.fromkeys(("value", "low", "high")),
        "held_out": comparison and comparison.held_out,
        "chance": comparison and comparison.scoring.chance,
        "chosen": assessment.model.recipe,
        "recipes": recipes,
        "synthesis": _gain(comparison.synthesis) if comparison and comparison.synthesis else None,
        "synthesis_by_recipe": {name: _gain(gain) for name, gain in gains.items()},
        "out_of_fold": assessment.summary,
        "parts": detections(study.samples, assessment.calls),
        "forward": assessment.forward,
        "by_age": assessment.by_age,
        "learning_curve": assessment.curve,
        "findings": assessment.findings,
        "qc_deviation": assessment.controls and assessment.controls.qc_deviation,
        "target": study.target,
        "classes": study.classes,
        "samples": len(study.samples),
        "groups": study.group_count,
        "notes": texts([*study.notes, *assessment.adaptations]),
    }


def _gain(gain: Estimate) -> dict[str, Any]:
    return {"gain": gain.value, "low": gain.low, "high": gain.high, "verdict": gain.verdict}
