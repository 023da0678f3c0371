"""The report on a model of what is normal."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from inoculum import __version__
from inoculum.core.arrays import Stack, Vector
from inoculum.core.notes import listed, texts
from inoculum.core.scoring import Estimate
from inoculum.data.records import Axis
from inoculum.page.figures import (
    COLOURS,
    GREY,
    REAL,
    draw_record,
    panels,
    picture,
    shared_scale,
    short,
)
from inoculum.page.page import Page, PageBlock, Section
from inoculum.page.result import Result, plain
from inoculum.preprocessing.plan import describe_reduction
from inoculum.preprocessing.smoothing import typical_size
from inoculum.training.normal.assessment import NormalAssessment, results_of
from inoculum.training.normal.model import NormalModel
from inoculum.training.normal.stages import stage_edges, stages_of
from inoculum.training.report.predictions import calls_table

MOST_COLUMNS, MOST_LISTED, MOST_NAMES = 12, 15, 40
ALARM = COLOURS[5]


@dataclass(frozen=True)
class NormalTraining(Result):
    """What `train` gives for good batches alone. `score` is the share of false alarms."""

    assessment: NormalAssessment
    source: str
    seed: int

    @property
    def results(self) -> dict[str, Any]:
        return plain(results_of(self.assessment))

    @property
    def model(self) -> NormalModel:
        return self.assessment.model

    @property
    def score(self) -> Estimate | None:
        return self.assessment.false_alarms

    def page(self) -> Page:
        return _page(self.assessment, self.source, self.seed)

    def __str__(self) -> str:
        assessment = self.assessment
        findings = [f"  {finding.code}: {finding.message}" for finding in assessment.findings]
        notes = [f"Note: {note}" for note in (*assessment.study.notes, *assessment.adaptations)]
        return "\n".join([*notes, *_opening(assessment), *findings])


def _opening(assessment: NormalAssessment) -> list[str]:
    study, model, rate = assessment.study, assessment.model, assessment.false_alarms
    batches = f" in {study.group_count} groups" if study.grouped else ""
    at_age = f" for each {model.age} from {model.known_ages}" if model.age else ""
    alarms = "How often it raises a false alarm on a new batch cannot be measured from one group."
    if rate:
        alarms = (
            f"In good {'groups' if study.grouped else study.noun} that it has not seen, it raises "
            f"a false alarm for {rate.value:.0%} of the samples (95% interval {rate.low:.0%} to "
            f"{rate.high:.0%}); it is set to {100 * model.origin['false_alarms']:g}%."
        )
    return [
        f"The model learned what is normal{at_age}, from {len(study.samples)} good "
        f"{study.noun}{batches}.",
        alarms,
        "No spoiled batch was shown to it, so how many of those it catches is not known.",
    ]


def _page(assessment: NormalAssessment, source: str, seed: int) -> Page:
    study = assessment.study
    rows = [(f"{f.message} [{f.code}]", f.consequence, f.remedy) for f in assessment.findings]
    findings = pd.DataFrame(rows, columns=["finding", "why it matters", "what to do"])
    parts = {
        "What to watch": [findings] * bool(rows),
        "What is normal": _normal(assessment),
        "False alarms": _false_alarms(assessment),
        "Using the model": [_USE],
        "Unlabelled samples": [calls_table(assessment.unlabelled)]
        if len(assessment.unlabelled)
        else [],
        "Method": _method(assessment, seed),
    }
    sections = [Section(name, shown) for name, blocks in parts.items() if (shown := list(blocks))]
    simulated = " (simulated data)" if study.records and study.records.simulated else ""
    return Page(f"What is normal in {source}{simulated}", _opening(assessment), sections)


_USE = [
    "Give new samples to `inoculum predict`. One whose novelty is over 1 is flagged as unfamiliar, "
    "with the peaks or columns that make it so.",
    "A lone novelty just over 1 is often a false alarm. Act on one of 1.5 or more, or on several "
    "flagged samples of one batch.",
    "A flag says that something differs, and not what: a contaminant, a new raw material or the "
    "instrument. A sample that is not flagged may still be contaminated.",
    "For fewer false alarms train again with a lower `--false-alarms`; small faults are then "
    "missed more often.",
]


def _normal(assessment: NormalAssessment) -> Iterator[PageBlock]:
    study, model = assessment.study, assessment.model
    yield texts([*study.notes, *assessment.adaptations])
    ages = study.samples.context.ages if model.age else None
    if study.records is not None:
        yield normal_records(assessment.prepared, study.records.axes, ages, model.age)
        return
    encoder = model.novelty[0]
    yield f"It judges {listed(encoder.roles.measures, 30)}."
    numbers = encoder.decoded(assessment.prepared).mask(
        np.isnan(assessment.prepared[:, : len(model.columns)])
    )
    if len(encoder.roles.parts) > MOST_COLUMNS:  # the commonest taxa, after the other columns
        shares = (
            numbers[list(encoder.roles.parts)].mean().reindex(numbers.columns, fill_value=np.inf)
        )
        numbers = numbers[shares.sort_values(ascending=False, kind="stable").index]
    if ages is not None and model.columns:
        yield normal_courses(numbers.iloc[:, :MOST_COLUMNS], ages, assessment)
    elif model.columns:
        ranges = numbers.iloc[:, : 3 * MOST_COLUMNS].quantile([0.05, 0.5, 0.95]).T
        yield "Nine in ten good samples lie between the low and the high value of a column."
        yield ranges.set_axis(["low", "usual", "high"], axis=1).reset_index(names="column")


def _false_alarms(assessment: NormalAssessment) -> Iterator[PageBlock]:
    study, calls = assessment.study, assessment.calls
    flagged = calls[calls["unfamiliar"]]
    text = (
        f"Each good sample was judged as if it were new, and {len(flagged)} of {len(calls)} "
        "were flagged."
    )
    if study.grouped and study.group_count > 1:
        counts = calls["unfamiliar"].groupby(study.samples.groups).sum()
        text += (
            f" Of the {len(counts)} groups, {(counts > 0).sum()} had at least one false alarm, and "
            f"{(counts > 1).sum()} had more."
        )
    yield text
    yield held_out_novelty(calls, study.grouped)
    if len(flagged):
        yield (
            "These were the most unusual. If one was not good after all, leave it out and train "
            "again: it makes the model more lenient."
        )
        shown = flagged.nlargest(MOST_LISTED, "novelty")
        hidden = ["label", "prediction", "unfamiliar", "fold", *["group"] * (not study.grouped)]
        yield shown.drop(columns=hidden)


def _method(assessment: NormalAssessment, seed: int) -> Iterator[PageBlock]:
    if (records := assessment.study.records) is not None:
        yield texts(describe_reduction(records.reduction))
    yield (
        "A sample is compared with the nearest mean of a few good ones. It is flagged if it "
        "departs as a whole, far in one peak or column, or far in the size of its signal. "
        f"The limits come from "
        f"{assessment.calls['fold'].max()}-fold cross-validation, which keeps each group on "
        "one side, and each fold's false alarms from limits that the other folds set."
    )
    yield f"The saved model is {assessment.model.name}. inoculum {__version__}, seed {seed}."


@picture
def normal_records(
    records: Stack, axes: tuple[Axis, ...], ages: Vector | None, age: str | None
) -> tuple[Figure, str]:
    parts = {"all good records": records}
    if ages is not None:
        records, ages = records[np.isfinite(ages)], ages[np.isfinite(ages)]
        stages = stages_of(ages, stage_edges(ages, np.arange(len(ages)), most=4))
        spans = [
            dict.fromkeys(f"{end:.4g}" for end in np.sort(ages[stages == at])[[0, -1]])
            for at in set(stages)
        ]
        parts = {
            f"{age} {' to '.join(span)}": records[stages == at] for at, span in enumerate(spans)
        }
    figure, plots = panels(len(parts), *((4, 3.0) if len(axes) == 2 else (1, 1.7)))
    scale = shared_scale(
        [part.max(axis=0) for part in parts.values()] + [records.min(axis=0)], typical_size(records)
    )
    for plot, (title, part) in zip(plots, parts.items(), strict=True):
        draw_record(plot, np.median(part, axis=0), axes, scale)
        if len(axes) == 1:
            low, high = np.quantile(part, [0.05, 0.95], axis=0)
            plot.fill_between(axes[0].values, low, high, color=REAL, alpha=0.25, linewidth=0)
        plot.set_title(short(title, 40), fontsize=9)
        plot.label_outer()
    band = ", and the band that holds nine in ten" * (len(axes) == 1)
    return figure, f"The median of the good records{band}."


@picture
def normal_courses(
    numbers: pd.DataFrame, ages: Vector, assessment: NormalAssessment
) -> tuple[Figure, str]:
    figure, plots = panels(numbers.shape[1], 3, 2.1)
    stages = np.where(
        np.isfinite(ages), np.searchsorted(assessment.model.novelty[-1].edges, ages), np.nan
    )
    knots, model = pd.Series(ages).groupby(stages).mean(), assessment.model
    for plot, (name, values) in zip(plots, numbers.items(), strict=True):
        low, usual, high = (values.groupby(stages).quantile(share) for share in (0.05, 0.5, 0.95))
        known = usual.notna()
        plot.fill_between(knots[known], low[known], high[known], color=REAL, alpha=0.2, linewidth=0)
        plot.plot(knots[known], usual[known], color=REAL, label="median")
        plot.plot(ages, values, ".", color=GREY, markersize=3, label="good samples")
        if unit := model.novelty[0].log_units_.get(name):
            plot.set_yscale("symlog", linthresh=unit)
            plot.yaxis.set_major_formatter("{x:g}")
        plot.set(xlabel=short(model.age), ylabel=short(name, 24))
    return figure, "The good samples, their median, and the band that holds nine in ten."


@picture
def held_out_novelty(calls: pd.DataFrame, grouped: bool) -> tuple[Figure, str]:
    figure, [plot] = panels(1, height=3.4)
    places, names = pd.factorize(calls["group"]) if grouped else (calls.index.to_numpy() + 1, [])
    for label, colour, rows in (
        ("normal", GREY, ~calls["unfamiliar"]),
        ("false alarm", ALARM, calls["unfamiliar"]),
    ):
        plot.plot(
            places[rows], calls["novelty"][rows], "o", color=colour, markersize=4, label=label
        )
    plot.axhline(1, color=ALARM, linewidth=0.8)
    _name_groups(plot, list(names))
    plot.set(ylabel="novelty", ylim=(0, None))
    plot.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return figure, "The novelty of each good sample when it was held out. The line is the limit."


def _name_groups(plot: Axes, names: list[str]) -> None:
    plot.set_xlabel("group" if names else "sample")
    if 0 < len(names) <= MOST_NAMES:
        plot.set_xticks(
            range(len(names)), [short(name, 16) for name in names], rotation=60, ha="right"
        )
