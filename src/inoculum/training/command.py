"""`train`: compare recipes, save the best as a model, and report how good it really is."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from inoculum.core.commands import command, options_of
from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, spelled
from inoculum.core.scoring import Estimate
from inoculum.data.records import RecordSet
from inoculum.io.destination import Destination
from inoculum.io.figure_folders import saved_figures
from inoculum.io.records.reading_file import with_reading
from inoculum.page.page import Page
from inoculum.page.result import REPORT, RESULTS, Outputs, Result, plain
from inoculum.preprocessing.joining import Joined, load_joined
from inoculum.simulation.command import simulate
from inoculum.store.model_file import can_store, save_model
from inoculum.training.assessment import Assessment, assess, results_of
from inoculum.training.catalogue import build_recipes
from inoculum.training.model import Model
from inoculum.training.normal.assessment import assess_normal
from inoculum.training.normal.report import NormalTraining
from inoculum.training.normal.study import normal_study, wants_normal
from inoculum.training.report.page import training_page
from inoculum.training.report.verdicts import opening
from inoculum.training.request import FALSE_ALARMS, DemoRequest, TrainRequest
from inoculum.training.study import Study, study_of_records, with_mixtures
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
        return spelled("\n".join([*notes, *opening(assessment), *findings]))


@command(TrainRequest)
def train(request: TrainRequest) -> Training | NormalTraining:
    parts = request.data if isinstance(request.data, tuple) else (request.data,)
    if not parts:
        raise InputError("The list of data is empty.\nGive a folder or a table.", "data")
    request = with_reading(request, parts[0])
    outputs, joined = Outputs(request, request.out, OUTPUTS), load_joined(parts, request)
    data, origin = joined.data, joined.origin
    if wants_normal(data, origin, request):
        return _train_normal(
            _sourced(normal_study(data, origin, request), joined), origin, request, outputs
        )
    if isinstance(data, RecordSet):
        study = study_of_records(data, origin, request.task, request)
    else:
        study = study_of_table(data, origin, request.task, request)
    study = _sourced(study, joined)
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


def _train_normal(
    study: Study, origin: Path, request: TrainRequest, outputs: Outputs
) -> NormalTraining:
    assessment = assess_normal(study, request.seed, request.false_alarms or FALSE_ALARMS)
    return outputs.write(
        NormalTraining(assessment, origin.resolve().name, request.seed),
        partial(save_model, assessment.model, study.samples.X),
        assessment.calls,
        None,
        assessment.unlabelled,
        checksums=study.checksums,
    )


def _sourced(study: Study, joined: Joined) -> Study:
    """Each sample's name is followed by the folder or table that it came from."""
    if (sources := joined.sources) is None:
        return study
    names, unlabelled = (
        each.assign(source=each.iloc[:, 0].map(sources))
        for each in (study.names, study.unlabelled_names)
    )
    return replace(study, names=names, unlabelled_names=unlabelled)


@command(DemoRequest)
def demo(request: DemoRequest) -> Training:
    out, options = Path(request.out), options_of(request)
    destination = Destination(out, [*OUTPUTS, "study/truth.json"], overwrite=request.overwrite)
    with destination.staged() as folder:
        simulate("gcims", folder / "study", **options)
        training = train(folder / "study", folder, **options)
        assert isinstance(training, Training)
        destination.remove(saved_figures(out / REPORT))
    written = (out / path.relative_to(folder) for path in training.written)
    return replace(training, written=tuple(written))
