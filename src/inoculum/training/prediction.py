"""`predict`: apply a saved model to raw files, prepared records or a table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from inoculum.core.commands import command, origin_of
from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, Finding, Note, listed, texts
from inoculum.core.options import DataOptions
from inoculum.data.ages import ages_like
from inoculum.data.reading import Reading
from inoculum.data.records import RecordSet
from inoculum.data.roles import JOINT
from inoculum.data.table import Table, batch_names
from inoculum.data.vocabulary import likeness_to_time, name_key, names_a_batch, names_an_identifier
from inoculum.io.numbers import parse_numbers
from inoculum.io.records.reading_file import with_reading
from inoculum.io.records.recognition import holds_records
from inoculum.io.selection import named_column
from inoculum.io.tables.columns import as_text
from inoculum.io.tables.marks import filled_cells
from inoculum.io.tables.new_rows import load_new_rows
from inoculum.io.text import find_column
from inoculum.models.samples import Context, context_of
from inoculum.page.page import Page
from inoculum.page.result import Outputs, Result
from inoculum.preprocessing.conditions import other_conditions
from inoculum.preprocessing.loading import input_paths, load_records, refuse_foreign_options
from inoculum.store.model_file import load_model
from inoculum.training.calls import NewSamples, call_replicates, call_samples, score_calls
from inoculum.training.drift import Drift
from inoculum.training.model import Model
from inoculum.training.normal.model import NormalModel
from inoculum.training.normal.prediction import normal_lead, normal_notes, normal_score
from inoculum.training.normal.task import NORMAL, UNUSUAL
from inoculum.training.report.departures import Departures, most_unusual
from inoculum.training.report.predictions import prediction_lead, prediction_page
from inoculum.training.request import PredictRequest
from inoculum.training.table_study import has_measurement, typed_cells
from inoculum.training.whole_set import judge_set, known_groups

_DRIFTED = "The set as a whole has drifted from the training data, so trust every call less."


@dataclass(frozen=True)
class Prediction(Result):
    """`table` has a row for each sample, and `replicates` one for each group if they were named.

    `score` is that on the samples whose target the data gave, and is empty if it gave none.
    `drift` is None where the samples were not tested for it.
    """

    table: pd.DataFrame
    replicates: pd.DataFrame | None
    score: dict[str, float]
    model: Model
    notes: tuple[Note, ...]
    drift: Drift | None = None
    departures: Departures | None = None

    def page(self) -> Page:
        notes = texts(self.notes)
        return prediction_page(self.table, self.replicates, self.departures, self._lead(), notes)

    def __str__(self) -> str:
        return "\n".join([*self._lead(), *texts(self.notes)])

    def _lead(self) -> list[str]:
        drifted = [_DRIFTED] if self.drift and self.drift.drifted else []
        if isinstance(self.model, NormalModel):
            return [*normal_lead(self.table, self.model, self.score), *drifted]
        return [*prediction_lead(self.table, self.model, self.score), *drifted]


@command(PredictRequest)
def predict(request: PredictRequest) -> Prediction:
    request = with_reading(request, request.data, predicting=True)
    data, model = request.data, request.model
    inputs = input_paths(data, request) if request.out and isinstance(data, Path) else []
    outputs = Outputs.of_table(request, request.out, inputs=inputs)
    model = model if isinstance(model, Model) else load_model(model)
    new = _read(model, data, request)
    examined = model.examine(new.X, request.coverage, new.context)
    names, unlabelled = (each[new.faults == ""] for each in (new.names, new.truth.isna()))
    is_sample = names["role"] == "sample" if "file" in names and "role" in names else True
    real = ~np.asarray(new.context.synthetic, bool) & np.asarray(is_sample)
    whole = judge_set(model, examined, real, unlabelled.to_numpy(), new.context.groups)
    calls = examined.calls.assign(label_next=pd.array(whole.ranks, "Int64"))
    calls, replicates = call_samples(model, new, calls), None
    if isinstance(model, NormalModel):
        score, remarks = normal_score(model, calls, new.truth), normal_notes(model, new)
        answers = [UNUSUAL, NORMAL]  # a tie is unusual
    else:
        score, remarks = score_calls(model, calls, new.truth)
        remarks, answers = [*remarks, *_limits(model, request.coverage)], model.classes
    if request.group:
        replicates = call_replicates(calls, calls["group"], answers)
        shared = replicates.set_index("group").filter(["prediction", "agreement", "spread"])
        calls = calls.join(shared.add_prefix("group_"), on="group")
    notes = (*whole.notes, *new.notes, *remarks)
    departures = most_unusual(examined, names, new.context.axes, model.columns)
    prediction = Prediction(calls, replicates, score, model, notes, whole.drift, departures)
    return outputs.write(prediction, calls)


def _read(model: Model, data: Any, options: DataOptions) -> NewSamples:
    wants_records = model.reading["kind"] != "table"
    refuse_foreign_options(options, records=wants_records)
    kind = "records" if wants_records else "a table"
    if isinstance(data, pd.DataFrame if wants_records else RecordSet):
        raise InputError(f"The model was trained on {kind}.\nGive it data of that kind.")
    try:
        return (_read_records if wants_records else _read_rows)(model, data, options)
    except InputError as error:
        # The kind is guessed only now, since a wrong guess must not refuse data that can be read.
        is_path = isinstance(data, str | Path) and Path(data).exists()
        if is_path and holds_records(Path(data), options) != wants_records:
            hint = f"The model was trained on {kind}, and {data} seems to hold something else."
            raise InputError(f"{hint}\n{error.fact}") from error
        raise


def _read_records(model: Model, data: Any, options: DataOptions) -> NewSamples:
    if options.crop or options.mask or options.level is not None or options.baseline is not None:
        raise InputError(
            "The model repeats the reduction that it was trained with.\n"
            "Leave out `--crop`, `--mask`, `--level` and `--baseline`, or train again with them."
        )
    options = replace(options, target=None)
    records = load_records(data, options, model.reading["reduction"], predicting=True)
    places = pd.RangeIndex(len(records) + len(records.failed)).difference(records.failed.index)
    read = records.samples.set_axis(places).assign(reason="", unlike=other_conditions(records))
    rows = pd.concat([read, records.failed.assign(unlike="")]).sort_index()
    column = find_column(rows, model.target)
    truth = rows[column].mask(rows[column] == "") if column else pd.Series(None, rows.index, object)
    if not model.classes:
        truth = parse_numbers(
            truth.fillna("").astype(str).to_frame(), origin_of(data), options
        ).iloc[:, 0]
    is_control = rows["role"] != "sample"
    wanted = {
        "group": options.group,
        "role": is_control.any(),
        "synthetic": rows["synthetic"].any(),
    }
    shown = _naming(
        rows.drop(columns=["file", "reason", "unlike", "role"]), [column, "date", options.time]
    )
    names = rows[list(dict.fromkeys(["file", *shown, *filter(wanted.get, wanted)]))]
    truth = truth.mask(is_control | rows["synthetic"])
    context = context_of(records)
    groups = known_groups(records.samples["group"])
    days = known_groups(pd.Series(context.dates))
    context = replace(context, groups=days if groups is None else groups)
    if isinstance(model, NormalModel) and model.age:
        ages = ages_like(model.age, records.samples, options.time)
        context = replace(context, ages=None if ages is None else ages.to_numpy(float))
    return NewSamples(
        records.values, context, names, rows["reason"], truth, records.notes, rows["unlike"]
    )


def _read_rows(model: Model, data: Any, options: DataOptions) -> NewSamples:
    roles, trained_with = model.reading["roles"], model.reading["options"]
    unset = {name: value for name, value in trained_with.items() if getattr(options, name) is None}
    meaning = Reading.from_plain(model.reading.get("meaning", {}))
    options = replace(options, **unset)
    table = load_new_rows(data, options, roles, model.reading["time_unit"], meaning)
    frame = table.measured_cells()
    wanted = [*roles.numbers, *roles.categories] or [roles.time]
    absent = [name for name in wanted if frame[name].isna().all()]
    measured = has_measurement(frame, roles)
    if len(absent) > len(wanted) / 2 or not measured.any():
        source = "The table" if isinstance(data, pd.DataFrame) else data
        raise InputError(
            f"{source} has no values for most of the model's columns: {listed(absent)}.\n"
            "Give a table with the columns that the model was trained on."
        )
    typed = typed_cells(table, frame)
    column = find_column(typed, model.target)
    keys = [roles.time, *(roles.batch or "").split(JOINT), *roles.identifiers, column]
    names = typed[_naming(typed, keys, inputs=roles.measures)]
    whole = [name for name, cells in names.select_dtypes(float).items() if (cells % 1 == 0).all()]
    names = names.astype(dict.fromkeys(whole, int)).rename(columns={"row": "row (input)"})
    names.insert(0, "row", frame.index + 1)
    if options.group:
        names["group"] = typed[named_column(typed, options.group, origin_of(data), "`--group`")]
    if table.synthetic.any():
        names["synthetic"] = table.synthetic
    faults = pd.Series(np.where(measured, "", "has no measurement"), frame.index)
    groups = known_groups(names.get("group", batch_names(frame, roles))[measured])
    context = Context(groups, table.synthetic[measured])
    truth = _true_targets(table, column, model)
    return NewSamples(frame[measured], context, names, faults, truth, table.notes)


def _true_targets(table: Table, column: str | None, model: Model) -> pd.Series:
    rows = table.frame.index
    if column is None or table.spelling is None:
        return pd.Series(np.nan, rows)
    truth = table.spelling.numbers.loc[rows, column]
    if model.classes:
        truth = as_text(table.spelling.cells.loc[rows, column]).replace("", None)
    filled = filled_cells(truth.to_frame(), table.spelling.marks)[column]
    return truth.mask(filled | table.synthetic)


def _naming(
    cells: pd.DataFrame, keys: Sequence[str | None], inputs: Sequence[str] = ()
) -> list[str]:
    """The columns by which a user knows a sample: these `keys`, and names, batches and times."""
    known = {name_key(key) for key in keys if key}
    measured = set(map(name_key, inputs))

    def names(name: str) -> bool:
        column = cells[name]
        is_text = (
            column.dtype.kind not in "fiub" and pd.to_numeric(column, errors="coerce").isna().all()
        )
        suggests = names_an_identifier(name) or names_a_batch(name) or likeness_to_time(name)
        return bool(suggests or (is_text and column.is_unique))

    chosen = [
        n for n in cells if name_key(n) in known or (name_key(n) not in measured and names(n))
    ]
    return [name for name in chosen if cells[name].replace("", None).notna().any()]


def _limits(model: Model, coverage: float) -> list[Note]:
    kind = "Prediction sets" if model.classes else "Intervals"
    confidence: Note = Decision(
        f"{kind} should hold the truth for {coverage:.0%} of the samples.",
        "They are wider for one that is unfamiliar, or lacks an input that matters.",
    )
    if model.confidence is None:
        fact = "No confidence is given: the training groups allowed no test of the model."
        confidence = Finding("no-confidence", fact)
    elif model.confidence.tolerance(coverage) == float("inf"):
        fact = f"{kind} rule nothing out: too few samples were trained on for this coverage."
        confidence = Finding("no-confidence", fact, remedy="Lower `--coverage`.")
    flags = Decision(
        f"About {100 * model.origin['false_alarms']:g}% of ordinary samples are flagged as "
        "unfamiliar too, and one that is not flagged may still be contaminated."
    )
    return [confidence, flags]
