"""An assessment as the plain data of results.json."""

from dataclasses import asdict
from math import isfinite
from typing import Any

from inoculum.evaluate.assessment import Assessment
from inoculum.metrics.scoring import Estimate


def results_of(assessment: Assessment) -> dict[str, Any]:
    study, comparison, curve = assessment.study, assessment.comparison, assessment.curve
    recipes, gains = (comparison.recipes, comparison.gains) if comparison else ({}, {})
    return {
        "metric": "balanced_accuracy" if study.classes else "r2",
        "score": asdict(comparison.score)
        if comparison
        else dict.fromkeys(("value", "low", "high")),
        "chance": comparison and comparison.scoring.chance,
        "chosen": assessment.model.recipe,
        "recipes": {name: asdict(score) for name, score in recipes.items()},
        "synthesis": _gain(comparison.synthesis) if comparison and comparison.synthesis else None,
        "synthesis_by_recipe": {name: _gain(gain) for name, gain in gains.items()},
        "out_of_fold": {k: v if isfinite(v) else None for k, v in assessment.summary.items()},
        "forward": assessment.forward and asdict(assessment.forward),
        "learning_curve": curve and asdict(curve),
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
