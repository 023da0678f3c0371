"""An assessment as the fields of results.json."""

from dataclasses import asdict
from typing import Any

from inoculum.evaluate.assessment import Assessment
from inoculum.metrics.scoring import Estimate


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
