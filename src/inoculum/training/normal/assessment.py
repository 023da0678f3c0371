"""Learning what is normal, and measuring its false alarms on held-out groups."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import joblib
import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix, Stack
from inoculum.core.folds import Split, grouped_splits, over_splits
from inoculum.core.notes import Decision, Finding, texts
from inoculum.core.scoring import Estimate
from inoculum.models.recipe import Steps, fit_steps, transformed
from inoculum.models.samples import Samples
from inoculum.models.views import VIEWS
from inoculum.preprocessing.smoothing import coarse, typical_size
from inoculum.training.assessment import call_unlabelled
from inoculum.training.catalogue import preparation
from inoculum.training.checks import samples as checks
from inoculum.training.checks.advice import gravity
from inoculum.training.checks.design import FEWEST_GROUPS
from inoculum.training.drift import DriftTest, held_sets
from inoculum.training.normal.encoder import NormalEncoder
from inoculum.training.normal.model import NormalModel
from inoculum.training.normal.normality import Measured, Normality
from inoculum.training.normal.stages import age_matters, stage_edges
from inoculum.training.normal.task import NORMAL, independent_count, novelties
from inoculum.training.study import Study

FOLDS = 10  # the fits are cheap, and those on more samples are more like the saved one


@dataclass(frozen=True)
class NormalAssessment:
    """`calls` has each sample's result when its group was held out, even from setting the limit.

    `false_alarms` is the share of those that are flagged, and None if there is just one group.
    `prepared` are the samples as aligned or encoded.
    """

    study: Study
    model: NormalModel
    calls: pd.DataFrame
    false_alarms: Estimate | None
    prepared: Stack
    findings: list[Finding]
    unlabelled: pd.DataFrame
    adaptations: list[Decision]


def assess_normal(study: Study, seed: int, false_alarms: float) -> NormalAssessment:
    real, roles = study.samples, study.roles
    steps = [NormalEncoder(replace(roles, time=None))] if roles else preparation(study)
    fitted = fit_steps(steps, real)
    prepared = transformed(fitted, real.X, real.context)
    ages, age = real.context.ages, None
    if ages is not None and any(
        age_matters(view, ages, real.groups, seed) for view in _views(study, prepared)
    ):
        age = real.context.age_name
    last = Normality(not roles, stage_edges(ages, real.groups) if age and ages is not None else ())
    reading = dict(study.reading)
    if roles and not age:
        reading["roles"] = replace(roles, time=None)
    model = NormalModel(
        recipe=NORMAL,
        target=study.target,
        classes=list(study.classes),
        steps=[],
        confidence=None,
        novelty=[*fitted, *fit_steps([last], replace(real, X=prepared))],
        familiar_up_to=1.0,
        reading=reading,
        target_range=None,
        origin={},
        age=age,
    )
    model, calls = _calibrated(model, [*steps, last], study, seed, false_alarms)
    rate = model.task.false_alarms(calls["unfamiliar"].to_numpy(), real.groups)
    origin = {
        "id": joblib.hash(np.round(model.limits, 5))[:8],
        "samples": len(real),
        "score": rate and f"false-alarm rate of {rate_text(rate)}",
        "false_alarms": false_alarms,
    }
    model = replace(model, origin=origin)
    faults = [
        *checks.duplicates(study),
        *checks.typos(study),
        *checks.faulty_samples(study, calls["novelty"].to_numpy()),
    ]
    unlabelled, drift = call_unlabelled(model, study)
    findings = [
        *_thin_evidence(study, calls, rate, false_alarms),
        *sorted(faults, key=gravity),
        *drift,
    ]
    decisions = [_age_decision(study, model)]
    return NormalAssessment(study, model, calls, rate, prepared, findings, unlabelled, decisions)


def rate_text(rate: Estimate) -> str:
    return f"{rate.value:.0%} ({rate.low:.0%} to {rate.high:.0%})"


def results_of(assessment: NormalAssessment) -> dict[str, Any]:
    study, model = assessment.study, assessment.model
    return {
        "metric": "false_alarm_rate",
        "score": assessment.false_alarms or dict.fromkeys(("value", "low", "high")),
        "false_alarms": model.origin["false_alarms"],
        "chosen": model.recipe,
        "age": model.age,
        "findings": assessment.findings,
        "target": study.target,
        "classes": study.classes,
        "samples": len(study.samples),
        "groups": study.group_count,
        "notes": texts([*study.notes, *assessment.adaptations]),
    }


def _views(study: Study, prepared: Stack) -> list[Matrix]:
    """A course may show in the large peaks of records, or in their small ones."""
    if study.roles:
        return [prepared]
    pooled = coarse(prepared, 1000) / typical_size(prepared)
    return [VIEWS[name].features(pooled) for name in ("plain", "root")]


def _calibrated(
    model: NormalModel, steps: Steps, study: Study, seed: int, false_alarms: float
) -> tuple[NormalModel, pd.DataFrame]:
    """The model with its limits and its test for drift, and the held-out calls."""
    real = study.samples
    groups = real.groups if study.group_count > 1 else np.arange(len(real))
    splits = grouped_splits(groups, None, FOLDS, seed)
    work = partial(_held_out, model, steps, real)
    fits = over_splits(work, groups, splits, "Learning what is normal", "threads")
    order = np.argsort(np.concatenate([test for _, test in splits]))
    measures = np.vstack([found.measures for _, found in fits])[order]

    calls = []
    for fold, ((train, test), (own, found)) in enumerate(zip(splits, fits, strict=True)):
        limits = model.task.limits(measures[train], groups[train], false_alarms)
        unseen = real.take(test)
        judged = replace(own, limits=limits).judge(unseen.X, unseen.context, found)
        calls.append(judged.calls.assign(fold=fold + 1).set_axis(test))
    limits = model.task.limits(measures, groups, false_alarms)
    sets = []
    # Two folds at a time, since one may hold too few samples for a set.
    for pair in np.array_split(range(len(splits)), min(len(splits), FOLDS // 2)):
        if study.group_count > 2:
            rows = np.concatenate([splits[fold][1] for fold in pair])
            away = np.concatenate([fits[fold][1].away for fold in pair])
            sets.append(held_sets(real, rows, away.reshape(len(rows), -1)))
    drift_test = DriftTest.learn(real, novelties(measures, limits).max(axis=1), sets)
    names = study.names.assign(label=study.classes[0])
    if model.age:
        names[model.age] = real.context.ages
    model = replace(model, limits=limits, drift_test=drift_test)
    return model, pd.concat([names, pd.concat(calls).sort_index()], axis=1)


def _held_out(
    model: NormalModel, steps: Steps, samples: Samples, split: Split
) -> tuple[NormalModel, Measured]:
    known, unseen = map(samples.take, split)
    own = replace(model, novelty=fit_steps(steps, known))
    return own, own.measure(unseen.X, unseen.context)


def _age_decision(study: Study, model: NormalModel) -> Decision:
    context = study.samples.context
    if model.age:
        return Decision(
            f"Each sample is compared with good ones of the same {model.age}, from "
            f"{model.known_ages}.",
            "The age foretold held-out samples better than their mean did.",
        )
    what = "Each sample is compared with the good ones of every age."
    if context.ages is not None:
        return Decision(what, f"The {context.age_name} did not help to foretell held-out samples.")
    return Decision(what, "No ages are given.", "If they matter, name their column with `--time`.")


def _thin_evidence(
    study: Study, calls: pd.DataFrame, rate: Estimate | None, false_alarms: float
) -> Iterator[Finding]:
    remedy = "Measure more good batches; more samples of the same ones will not help."
    lone_course = study.roles and study.roles.time and not study.grouped
    count = independent_count(np.log(calls["novelty"].to_numpy() + 1e-9), study.samples.groups)
    if rate is None or lone_course:
        consequence = "Nothing shows how good batches differ, so expect many more false alarms."
        yield Finding("too-few-groups", "The samples seem to be of one batch.", consequence, remedy)
    elif study.group_count < FEWEST_GROUPS or (count + 1) * false_alarms < 0.5:
        unit = "groups" if study.grouped else "samples"
        yield Finding(
            "too-few-groups",
            f"{study.group_count} {unit} are too few to check a rate of {100 * false_alarms:g}%.",
            f"The limit is extrapolated, and false alarms may be as common as {rate.high:.0%}.",
            remedy,
        )
    elif rate.low > false_alarms:
        yield Finding(
            "many-false-alarms",
            f"False alarms were more common than the {100 * false_alarms:g}% that was set.",
            "Good batches differ in ways that a few of them do not cover.",
            "See the reasons in out_of_fold.csv, and leave out such columns with `--ignore`.",
        )
