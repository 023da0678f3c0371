"""`predict`: apply a saved model to raw files, prepared records or a table."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from inoculum.core.commands import command
from inoculum.core.errors import InputError
from inoculum.core.notes import listed, texts
from inoculum.core.options import DataOptions
from inoculum.data.records import RecordSet
from inoculum.data.table import Table
from inoculum.io.records.recognition import holds_records
from inoculum.io.tables.loading import load_new_rows
from inoculum.io.text import find_column
from inoculum.models.samples import Context, Inputs, context_of
from inoculum.page.page import Page
from inoculum.page.result import Outputs, Result
from inoculum.preprocessing.conditions import other_conditions
from inoculum.preprocessing.loading import input_paths, load_records, refuse_foreign_options
from inoculum.store.model_file import load_model
from inoculum.training.model import Model
from inoculum.training.novelty import FLAGGED_SHARE
from inoculum.training.report.predictions import prediction_lead, prediction_page
from inoculum.training.request import PredictRequest
from inoculum.training.table_study import has_measurement, typed_cells

# The inputs that can be predicted and their context, a row of names for every sample, and notes.
Read: TypeAlias = tuple[Inputs, Context, pd.DataFrame, list[Any]]


@dataclass(frozen=True)
class Prediction(Result):
    """`table` has a row for each sample, and `replicates` one for each group if they were named."""

    table: pd.DataFrame
    replicates: pd.DataFrame | None
    lead: list[str]
    notes: list[str]

    def page(self) -> Page:
        return prediction_page(self.table, self.replicates, self.lead, self.notes)

    def __str__(self) -> str:
        return "\n".join([*self.lead, *self.notes])


@command(PredictRequest)
def predict(request: PredictRequest) -> Prediction:
    data, model = request.data, request.model
    inputs = input_paths(data, request) if request.out and isinstance(data, Path) else []
    outputs = Outputs.of_table(request, request.out, inputs=inputs)
    model = model if isinstance(model, Model) else load_model(model)
    X, context, names, notes = _read(model, data, request)
    prediction = _predicted(model, X, context, names, request.coverage, notes)
    return outputs.write(prediction, prediction.table)


def _read(model: Model, data: Any, options: DataOptions) -> Read:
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


def _read_records(model: Model, data: Any, options: DataOptions) -> Read:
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
    extra = {
        "group": options.group,
        "role": (rows["role"] != "sample").any(),
        "synthetic": rows["synthetic"].any(),
    }
    names = rows[["file", "reason", "unlike", *(name for name, wanted in extra.items() if wanted)]]
    return records.values, context_of(records), names, texts(records.notes)


def _read_rows(model: Model, data: Any, options: DataOptions) -> Read:
    roles, trained_with = model.reading["roles"], model.reading["options"]
    unset = {name: value for name, value in trained_with.items() if getattr(options, name) is None}
    table = load_new_rows(data, replace(options, **unset), roles, model.reading["time_unit"])
    frame = _measured_cells(table)
    wanted = [*roles.numbers, *roles.categories] or [roles.time]
    absent = [name for name in wanted if frame[name].isna().all()]
    measured = has_measurement(frame, roles)
    if len(absent) > len(wanted) / 2 or not measured.any():
        source = "The table" if isinstance(data, pd.DataFrame) else data
        raise InputError(
            f"{source} has no values for most of the model's columns: {listed(absent)}.\n"
            "Give a table with the columns that the model was trained on."
        )
    reasons = np.where(measured, "", "has no measurement")
    names = pd.DataFrame({"row": frame.index + 1, "reason": reasons})
    if options.group:
        typed = typed_cells(table, frame)
        if (column := find_column(typed, options.group)) is None:
            raise InputError(f"There is no column '{options.group}'. Choose from {listed(typed)}.")
        names["group"] = typed[column].to_numpy()
    if table.synthetic.any():
        names["synthetic"] = table.synthetic
    notes = texts(table.notes)
    if absent or (roles.time and frame[roles.time].isna().all()):
        lacking = listed(absent or [roles.time])
        notes.append(f"Without {lacking}, the predictions may be less sure than is stated.")
    return frame[measured], Context(synthetic=table.synthetic[measured]), names, notes


def _measured_cells(table: Table) -> pd.DataFrame:
    """Dates count from a batch's first row, so a batch of one row does not show its age."""
    frame, roles = table.measured_cells(), table.roles
    if table.spelling and table.spelling.starts is not None:
        alone = ~frame[roles.batch].duplicated(keep=False) if roles.batch else len(frame) == 1
        frame[roles.time] = np.where(alone, np.nan, frame[roles.time])
    return frame


def _predicted(
    model: Model,
    X: Inputs,
    context: Context,
    names: pd.DataFrame,
    coverage: float,
    notes: list[str],
) -> Prediction:
    """`X` holds the samples for which `names` has no `reason` against a prediction."""
    usable = names["reason"] == ""
    calls = model.predict(X, coverage, context).set_axis(names.index[usable]).reindex(names.index)
    calls["unfamiliar"] = calls["unfamiliar"].where(usable, True).astype(bool)
    calls["reason"] = calls["reason"].where(usable, names["reason"])
    if "unlike" in names:  # how its header shows a record to be measured in another way
        unlike, names = names["unlike"], names.drop(columns="unlike")
        calls["unfamiliar"] |= unlike != ""
        calls["reason"] = (unlike + "; " + calls["reason"]).str.strip("; ")
    if model.classes:
        calls["set_size"] = calls["set_size"].fillna(0).astype(int)
    calls = pd.concat([names.iloc[:, :1], calls, names.iloc[:, 2:]], axis=1)
    replicates = None
    if "group" in names:
        replicates = call_replicates(calls, names["group"], model.classes)
        shared = replicates.set_index("group").filter(["prediction", "agreement", "spread"])
        calls = calls.join(shared.add_prefix("group_"), on="group")

    kind = "Prediction sets" if model.classes else "Intervals"
    if model.confidence is None:
        notes.append("No confidence is given: the training groups allowed no test of the model.")
    elif model.confidence.tolerance(coverage) == float("inf"):
        notes.append(f"{kind} rule nothing out: too few samples were trained on for this coverage.")
    else:
        notes.append(f"{kind} should hold the truth for {coverage:.0%} of familiar samples.")
    notes.append(
        f"About {FLAGGED_SHARE:.0%} of ordinary samples are flagged as unfamiliar too, and one "
        "that is not flagged may still be contaminated."
    )
    return Prediction(calls, replicates, prediction_lead(calls, model.target), notes)


def call_replicates(calls: pd.DataFrame, groups: pd.Series, classes: list[str]) -> pd.DataFrame:
    """Classes: the highest mean probability, and the share of replicates that agree with it.

    Numbers: the mean, and the replicates' standard deviation. Failed runs do not count.
    """
    named = (groups != "") & calls["prediction"].notna()
    calls, groups = calls[named], groups[named].rename("group")
    sets = calls.groupby(groups, sort=False)
    table = pd.DataFrame({"replicates": sets.size(), "unfamiliar": sets["unfamiliar"].sum()})
    if not classes:
        table = table.assign(prediction=sets["prediction"].mean(), spread=sets["prediction"].std())
        return table.sort_values("spread", ascending=False).reset_index()

    chances = calls[[f"p({name})" for name in classes]].set_axis(classes, axis=1)
    votes = pd.get_dummies(calls["prediction"]).reindex(columns=classes, fill_value=0)
    best = chances.fillna(votes.astype(float)).groupby(groups, sort=False).mean().idxmax(axis=1)
    agreement = (calls["prediction"] == groups.map(best)).groupby(groups).mean().round(3)
    return table.assign(prediction=best, agreement=agreement).sort_values("agreement").reset_index()
