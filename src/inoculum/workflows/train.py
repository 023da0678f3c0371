"""`train`: compare recipes, save the best as a model, and report how good it really is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from inoculum.core.options import DataOptions, Task
from inoculum.core.parallel import workers
from inoculum.core.records import RecordSet
from inoculum.evaluate.assessment import Assessment, assess
from inoculum.evaluate.results import results_of
from inoculum.io.destination import Destination
from inoculum.io.results import plain, write_results
from inoculum.io.text import write_frame
from inoculum.metrics.scoring import Estimate
from inoculum.recipes.catalogue import build_recipes
from inoculum.recipes.model import Model
from inoculum.report.page import Page
from inoculum.report.train import training_page
from inoculum.report.verdicts import opening
from inoculum.store.model_file import save_model
from inoculum.workflows.loading import load
from inoculum.workflows.record_study import study_of_records
from inoculum.workflows.table_study import study_of_table

TABLES = ("out_of_fold.csv", "regions.csv", "unlabelled.csv")
OUTPUTS = ("report.html", "results.json", "model.inoculum", *TABLES)


@dataclass(frozen=True)
class Training:
    """`results` has the figures of results.json, and `assessment` all that the report shows."""

    assessment: Assessment
    source: str
    seed: int

    @property
    def results(self) -> dict[str, Any]:
        return plain(results_of(self.assessment))

    @property
    def model(self) -> Model:
        return self.assessment.model

    @property
    def score(self) -> Estimate | None:
        comparison = self.assessment.comparison
        return comparison.score if comparison else None

    def page(self) -> Page:
        return training_page(self.assessment, self.source, self.seed)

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
        recipe: Names to compare in place of the default ones. The first is kept unless another
            is clearly better.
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
        recipes = build_recipes(study, names, settings.seed, neural)
        assessment = assess(study, recipes, settings.seed)
        source = origin.resolve().name if isinstance(data, str | Path) else origin.name
        training = Training(assessment, source, settings.seed)
        if destination:
            used = {"recipe": names, "task": task, **neural, **vars(settings)}
            with destination.staged() as folder:
                _write(training, used, folder)
    return training


def _write(training: Training, options: Mapping[str, Any], folder: Path) -> None:
    assessment = training.assessment
    training.page().write(folder / "report.html")
    write_results(training.results, options, assessment.study.checksums, folder / "results.json")
    # An empty table is written too, or one from an earlier run would pass for this run's.
    tables = assessment.calls, assessment.regions.table, assessment.unlabelled
    for name, table in zip(TABLES, tables, strict=True):
        write_frame(table, folder / name)
    probe = assessment.study.samples.take(np.array([0, -1])).X
    save_model(assessment.model, probe, folder / "model.inoculum")
