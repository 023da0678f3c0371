"""The questions that the app offers, and the requests that answer each."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields

from inoculum.core.options import RunOptions
from inoculum.forecasting.request import ForecastRequest
from inoculum.imputation.request import ImputeRequest
from inoculum.quantification.request import PeaksRequest
from inoculum.rates.request import KineticsRequest
from inoculum.synthesis.request import SynthesizeRequest
from inoculum.training.request import PredictRequest, TrainRequest


@dataclass(frozen=True)
class Traits:
    """What decides which questions suit some data. Only a table with a time has `batches`."""

    samples: int
    labels: int
    targets: int  # columns that a model could predict
    has_peaks: bool = False
    has_gaps: bool = False
    batches: int = 0


@dataclass(frozen=True)
class Question:
    """One command, in the lab's words.

    Args:
        title: The question.
        answer: What the user gets.
        icon: The name of a Material icon.
        command: The function of `inoculum` that answers it.
        request: That command's request.
        suits: Whether to offer it for some data.
        asks: The options that stand in front of the rest, each with its label.
        needs: Those of them without which it would be another question.
        out: Its output within the run's folder, for a table and for records.
        tables: Outputs of which the first that exists can be asked further questions.
        feeds: The question that takes its result, that question's option, and the output.
    """

    title: str
    answer: str
    icon: str
    command: str
    request: type[RunOptions]
    suits: Callable[[Traits], bool]
    asks: Mapping[str, str] = field(default_factory=dict)
    needs: tuple[str, ...] = ()
    out: tuple[str, str] = ("", "")
    tables: tuple[str, ...] = ()
    feeds: tuple[str, str, str] | None = None

    @property
    def data_option(self) -> str:
        """The field of the request that takes the data."""
        places = [one.name for one in fields(self.request) if not one.kw_only]
        return places[places.index("out") - 1]


_PEAK_TABLES = ("concentrations.csv", "areas.csv")
_FEWEST = 4  # samples or batches from which anything can be learned

QUESTIONS = {
    "peaks": Question(
        "Which samples differ, and in what?",
        "A table of every peak in every run, and the peaks that set your labels apart.",
        "compare_arrows",
        "peaks",
        PeaksRequest,
        lambda data: data.has_peaks and data.samples > 1,
        tables=_PEAK_TABLES,
        feeds=("like", "like", ""),
    ),
    "differences": Question(
        "Which samples differ, and in what?",
        "How well your labels can be told apart, and what tells them apart.",
        "compare_arrows",
        "train",
        TrainRequest,
        lambda data: not data.has_peaks and 1 < data.labels < data.samples,
        asks={"target": "Compare by"},
        feeds=("predict", "model", "model.inoculum"),
    ),
    "amounts": Question(
        "How much is in them?",
        "The compounds that you named: their areas and, with standards, concentrations.",
        "science",
        "peaks",
        PeaksRequest,
        lambda data: data.has_peaks,
        asks={"compounds": "List of compounds"},
        needs=("compounds",),
        tables=_PEAK_TABLES,
        feeds=("like", "like", ""),
    ),
    "like": Question(
        "Measure new runs like earlier ones",
        "The peaks and the calibration of an earlier result, applied to these runs.",
        "repeat",
        "peaks",
        PeaksRequest,
        lambda data: data.has_peaks,
        asks={"like": "Earlier result"},
        needs=("like",),
        tables=_PEAK_TABLES,
    ),
    "forecast": Question(
        "When will these batches be ready?",
        "Where running batches are heading, learned from the finished ones.",
        "schedule",
        "forecast",
        ForecastRequest,
        lambda data: data.batches > 0,
        asks={"until": "Ready when", "running": "Running batches"},
    ),
    "outcome": Question(
        "How will these batches turn out?",
        "A final yield, score or class for each running batch, from its samples so far.",
        "flag",
        "forecast",
        ForecastRequest,
        lambda data: data.batches >= _FEWEST,
        asks={"target": "The outcome", "running": "Running batches"},
        needs=("target",),
    ),
    "kinetics": Question(
        "How did the batches grow?",
        "Each batch's lag, greatest rate and plateau, and what your conditions do to them.",
        "trending_up",
        "kinetics",
        KineticsRequest,
        lambda data: data.batches > 0,
        asks={"until": "Also give the time until"},
    ),
    "impute": Question(
        "Fill the gaps",
        "The whole table, with each filled cell marked and given an interval.",
        "format_color_fill",
        "impute",
        ImputeRequest,
        lambda data: data.has_gaps or data.batches > 0,
        asks={"every": "Also add rows at this time step"},
        out=("full.csv", ""),
        tables=("full.csv",),
    ),
    "train": Question(
        "Build a model",
        "A model of your labels, or of what is normal, and a test of how far to trust it.",
        "hub",
        "train",
        TrainRequest,
        lambda data: data.samples >= _FEWEST and data.targets > 0,
        asks={"target": "What to predict", "newer": "Newer data to join"},
        feeds=("predict", "model", "model.inoculum"),
    ),
    "predict": Question(
        "Check new samples",
        "A model's answer for each of these samples, and which of them are unfamiliar.",
        "fact_check",
        "predict",
        PredictRequest,
        lambda data: True,
        asks={"model": "Model"},
        out=("predictions.csv", "predictions.csv"),
    ),
    "synthesize": Question(
        "Make and judge synthetic data",
        "Marked, made-up samples like yours, and a report on how like they are.",
        "auto_awesome",
        "synthesize",
        SynthesizeRequest,
        lambda data: data.samples >= _FEWEST,
        asks={"count": "How many to make"},
        out=("synthetic.csv", "synthetic"),
    ),
}


def suited_to(traits: Traits | None) -> dict[str, Question]:
    return {name: one for name, one in QUESTIONS.items() if traits and one.suits(traits)}
