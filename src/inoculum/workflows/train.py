"""`train`: compare recipes, save the best as a model, and report how good it really is."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from platform import python_version
from typing import Any

import numpy as np
import pandas as pd

from inoculum import __version__
from inoculum.core.options import DataOptions
from inoculum.core.parallel import workers
from inoculum.core.records import RecordSet
from inoculum.evaluate.assessment import Assessment, assess
from inoculum.evaluate.results import results_of
from inoculum.io.destination import Destination
from inoculum.io.text import write_frame
from inoculum.metrics.scoring import Estimate
from inoculum.recipes.catalogue import build_recipes
from inoculum.recipes.model import Model
from inoculum.report.page import Page
from inoculum.report.train import training_page
from inoculum.report.verdicts import opening
from inoculum.store.model_file import save_model
from inoculum.workflows.loading import load
from inoculum.workflows.study import Task, study_of_records, study_of_table

OUTPUTS = ("report.html", "results.json", "out_of_fold.csv", "regions.csv", "model.inoculum")
LIBRARIES = ("numpy", "scipy", "scikit-learn", "pandas")


@dataclass(frozen=True)
class Training:
    """`results` is what results.json holds, and `assessment` everything behind the report."""

    assessment: Assessment
    results: Mapping[str, Any]
    title: str

    @property
    def model(self) -> Model:
        return self.assessment.model

    @property
    def score(self) -> Estimate | None:
        comparison = self.assessment.comparison
        return comparison.score if comparison else None

    def page(self) -> Page:
        versions = ", ".join(
            f"{name} {number}" for name, number in self.results["versions"].items()
        )
        return training_page(
            self.assessment, self.title, f"Seed {self.results['seed']}; {versions}."
        )

    def __str__(self) -> str:
        assessment = self.assessment
        findings = [f"  {finding.code}: {finding.message}" for finding in assessment.findings[1:]]
        notes = [f"Note: {note}" for note in (*assessment.study.notes, *assessment.adaptations)]
        return "\n".join([*notes, *opening(assessment), *findings])

    def _repr_html_(self) -> str:
        return self.page().embedded()


def train(
    data: str | Path | RecordSet | pd.DataFrame,
    out: str | Path | None = None,
    *,
    recipe: str | Sequence[str] = (),
    task: Task | None = None,
    autoencoder: str | None = None,
    steps: int | None = None,
    device: str = "cpu",
    **options: Any,
) -> Training:
    """Train on labelled records or a table, and write the results to the folder `out`.

    Args:
        recipe: Names to compare in place of the default ones. The first wins ties.
        task: Whether the target holds `classes` or `numbers`; inferred by default.
        autoencoder: The stage behind `+latent-gaussian`: `linear`, `refined` or `transformer`.
        steps: Training steps of a neural stage.
        device: Where a neural stage runs.
        options: The fields of `DataOptions`.
    """
    settings = DataOptions(**options)
    origin = Path(data) if isinstance(data, str | Path) else Path("the data")
    inputs = [origin, settings.samples, settings.metadata]
    destination = out and Destination(
        Path(out), OUTPUTS, overwrite=settings.overwrite, inputs=inputs
    )
    names = [recipe] if isinstance(recipe, str) else list(recipe)
    neural = {"autoencoder": autoencoder, "steps": steps, "device": device}

    with workers(settings):
        loaded = load(data, settings, courses=False)
        if isinstance(loaded, RecordSet):
            study = study_of_records(loaded, origin, task, settings)
        else:
            study = study_of_table(loaded, origin, task, settings)
        assessment = assess(
            study, build_recipes(study, names, settings.seed, neural), settings.seed
        )

        provenance = {
            "versions": _versions(),
            "options": {"recipe": names, "task": task, **neural, **asdict(settings)},
            "seed": settings.seed,
            "checksums": dict(study.checksums),
        }
        name = origin.resolve().name if isinstance(data, str | Path) else origin.name
        training = Training(
            assessment, results_of(assessment) | provenance, f"{study.target} from {name}"
        )
        if destination:
            with destination.staged() as folder:
                _write(training, folder)
    return training


def _versions() -> dict[str, str]:
    libraries = {name: version(name) for name in LIBRARIES}
    return {"inoculum": __version__, "python": python_version(), **libraries}


def _write(training: Training, folder: Path) -> None:
    assessment = training.assessment
    training.page().write(folder / "report.html")
    text = json.dumps(training.results, indent=2, ensure_ascii=False, allow_nan=False, default=str)
    (folder / "results.json").write_text(text, encoding="utf-8")
    write_frame(assessment.calls, folder / "out_of_fold.csv")
    write_frame(assessment.regions.table, folder / "regions.csv")
    if len(assessment.unlabelled):
        write_frame(assessment.unlabelled, folder / "unlabelled.csv")
    probe = assessment.study.samples.take(np.array([0, -1])).X
    save_model(assessment.model, probe, folder / "model.inoculum")
