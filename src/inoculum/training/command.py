"""`train`: compare recipes, save the best as a model, and report how good it really is."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from inoculum.core.commands import command, options_of, origin_of
from inoculum.core.notes import Decision
from inoculum.core.scoring import Estimate
from inoculum.data.records import RecordSet
from inoculum.io.destination import Destination
from inoculum.io.figure_folders import saved_figures
from inoculum.io.records.reading_file import with_reading
from inoculum.page.page import Page
from inoculum.page.result import REPORT, RESULTS, Outputs, Result, plain
from inoculum.preprocessing.loading import load
from inoculum.simulation.command import simulate
from inoculum.store.model_file import can_store, save_model
from inoculum.training.assessment import Assessment, assess, results_of
from inoculum.training.catalogue import build_recipes
from inoculum.training.model import Model
from inoculum.training.report.page import training_page
from inoculum.training.report.verdicts import opening
from inoculum.training.request import FALSE_ALARMS, DemoRequest, TrainRequest
from inoculum.training.study import study_of_records, with_mixtures
from inoculum.training.table_study import study_of_table

# An empty table is written too, or one from an earlier run would pass for this run's.
OUTPUTS = (REPORT, RESULTS, "model.inoculum", "out_of_fold.csv", "regions.csv", "unlabelled.csv")
_UNSAVED = Decision(
    "No model file is written.",
    "A model file holds no code, and so none of your own steps.",
    "Pass the result's `model` to `predict`, or keep it with joblib.",
)


@dataclass(frozen=True)
class Training(Result):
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


@command(TrainRequest)
def train(request: TrainRequest) -> Training:
    request = with_reading(request, request.data)
    origin, outputs = origin_of(request.data), Outputs(request, request.out, OUTPUTS)
    loaded = load(request.data, request, courses=False)
    if isinstance(loaded, RecordSet):
        study = study_of_records(loaded, origin, request.task, request)
    else:
        study = study_of_table(loaded, origin, request.task, request)
    study = with_mixtures(study, request.task, request.mixtures)
    neural = {"autoencoder": request.autoencoder, "steps": request.steps, "device": request.device}
    recipes = build_recipes(study, request.recipe, request.seed, neural)
    assessment = assess(study, recipes, request.seed, request.false_alarms or FALSE_ALARMS)
    saving = None
    if can_store(assessment.model.steps):
        saving = partial(save_model, assessment.model, study.samples.X)
    else:
        assessment = replace(assessment, adaptations=[*assessment.adaptations, _UNSAVED])
    return outputs.write(
        Training(assessment, origin.resolve().name, request.seed),
        saving,
        assessment.calls,
        assessment.regions.table,
        assessment.unlabelled,
        checksums=study.checksums,
    )


@command(DemoRequest)
def demo(request: DemoRequest) -> Training:
    out, options = Path(request.out), options_of(request)
    destination = Destination(out, [*OUTPUTS, "study/truth.json"], overwrite=request.overwrite)
    with destination.staged() as folder:
        simulate("gcims", folder / "study", **options)
        training = train(folder / "study", folder, **options)
        destination.remove(saved_figures(out / REPORT))
    written = (out / path.relative_to(folder) for path in training.written)
    return replace(training, written=tuple(written))
