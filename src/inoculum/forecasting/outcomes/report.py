"""What `forecast --target` returns, and its report."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from inoculum.core.notes import Note, texts
from inoculum.forecasting.outcomes.answers import Answers, answer_outcomes
from inoculum.forecasting.outcomes.trial import Trial
from inoculum.forecasting.parting import Cellar
from inoculum.forecasting.request import ForecastRequest
from inoculum.page.figures import GREY, MADE, REAL, panels, picture, short
from inoculum.page.page import Page, PageBlock, Section
from inoculum.page.result import Result, plain

_MOST_IN_LEAD, _MOST_DRAWN = 6, 40


@dataclass(frozen=True)
class Outcome(Result):
    """What `forecast` returns when it is given a `target`.

    Args:
        answers: The answers, and the trials on past batches behind them.
    """

    answers: Answers

    @classmethod
    def of(cls, cellar: Cellar, request: ForecastRequest) -> Self:
        return cls(answer_outcomes(cellar, request))

    @property
    def batches(self) -> pd.DataFrame:
        """A row for each running batch, as in batches.csv."""
        return self.answers.batches

    @cached_property
    def backtest(self) -> pd.DataFrame:
        """A row for each age to which past batches were cut, as in backtest.csv."""
        return pd.DataFrame([trial.row() for trial in self.answers.trials])

    @property
    def notes(self) -> tuple[Note, ...]:
        return tuple(self.answers.notes)

    @property
    def results(self) -> dict[str, Any]:
        answers = self.answers
        return plain(
            {
                "target": answers.target,
                "classes": list(answers.task.classes),
                "time_column": answers.time,
                "time_unit": answers.time_unit,
                "coverage": answers.coverage,
                "batches": self.batches,
                "metric": "brier_score" if answers.task.classes else "mean_absolute_error",
                "useful_from": answers.useful_from,
                "backtest": self.backtest,
                "notes": texts(self.notes),
            }
        )

    def __str__(self) -> str:
        return "\n".join([*_lead(self.answers), *texts(self.notes)])

    def page(self) -> Page:
        answers, sections = self.answers, []
        if len(self.batches):
            blocks: list[PageBlock] = [] if answers.task.classes else [draw_answers(answers)]
            sections.append(Section("Running batches", [*blocks, _answers_table(answers)]))
        tests = [_how_tested(answers), draw_backtest(answers), _backtest_table(answers)]
        sections += [Section("Test on past batches", tests), Section("Notes", [texts(self.notes)])]
        return Page(f"Forecast of {_subject(answers)}", _lead(answers), sections)


def _subject(answers: Answers) -> str:
    return f"the last {answers.target}" if answers.is_last else answers.target


def _age(answers: Answers, age: float) -> str:
    return f"{age:.4g} {answers.time_unit}" if answers.time_unit else f"{answers.time} {age:.4g}"


def _error_name(answers: Answers) -> str:
    return "Brier score" if answers.task.classes else "mean error"


def _baseline(answers: Answers) -> str:
    return "the past shares of the classes" if answers.task.classes else "the past mean"


def _size(answers: Answers, value: float) -> str:
    """With enough digits to show a hundredth of the past outcomes' range."""
    digits = np.ceil(np.log10(100 / (np.ptp(answers.trials[0].y) or 1))).clip(0)
    return f"{value:.{3 if answers.task.classes else int(digits)}f}"


def _answer(answers: Answers, row: Any) -> str:
    if answers.task.classes:
        return f"{row['prediction']} ({min(row['confidence'], 0.99):.0%} likely)"
    value, low, high = (_size(answers, row[name]) for name in ("prediction", "low", "high"))
    return f"{value} ({answers.coverage:.0%} interval {low} to {high})"


def _record(answers: Answers, trial: Trial) -> str:
    error, plain = (_size(answers, one.mean()) for one in (trial.errors, trial.plain_errors))
    return f"the {_error_name(answers)} was {error}, against {plain} for {_baseline(answers)}"


def _lead(answers: Answers) -> list[str]:
    lines = []
    for row in answers.batches.head(_MOST_IN_LEAD).to_dict("records"):
        trial = answers.own_trials[row["batch"]]
        text = f"{row['batch']}: {_subject(answers)} will be about {_answer(answers, row)}"
        text = text.replace(" be about ", " be ") if answers.task.classes else text
        text += f", judged at {_age(answers, trial.age)}."
        if trial.gain <= 0:
            text += f" That is only {_baseline(answers)}: samples of that age tell no more."
        elif not trial.is_useful:
            text += f" At that age, this is not clearly better than {_baseline(answers)}."
        lines.append(text + " It is unlike every past batch." * bool(row["unfamiliar"]))
    if len(answers.batches) > _MOST_IN_LEAD:
        lines.append(f"{len(answers.batches) - _MOST_IN_LEAD} more batches are in batches.csv.")
    if not lines:
        lines.append("No batch is running, so this is only the test on past batches.")
    useful = [trial for trial in answers.trials if trial.age == answers.useful_from]
    last, count = answers.trials[-1], max(len(trial.y) for trial in answers.trials)
    if not useful:
        text = f"On {count} past batches, the answer was at no age clearly better than a guess."
        return [*lines, f"{text} At {_age(answers, last.age)} {_record(answers, last)}."]
    age = _age(answers, useful[0].age)
    when = f"only at {age}" if last is useful[0] else f"from {age} on"
    text = f"On {count} past batches, the answer was useful {when}: {_record(answers, useful[0])}."
    if last is not useful[0]:
        text += f" At {_age(answers, last.age)} it was {_size(answers, last.errors.mean())}."
    return [*lines, text]


def _answers_table(answers: Answers) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "batch": row["batch"],
            "last sample": row["last_sample"],
            "judged at": row["age"],
            _subject(answers): _answer(answers, row),
            **({"cannot be ruled out": row["prediction_set"]} if answers.task.classes else {}),
            f"past {_error_name(answers)} then": row["error"],
            "baseline's": row["baseline_error"],
        }
        for row in answers.batches.to_dict("records")
    )


def _how_tested(answers: Answers) -> str:
    text = (
        "Each past batch was cut to an age, and answered by a model that had seen other batches "
        f"only. The baseline is {_baseline(answers)}. An age is useful when the 95% interval of "
        "the gain over it leaves out zero."
    )
    return text + " A Brier score runs from 0, always sure and right, to 1." * bool(
        answers.task.classes
    )


def _backtest_table(answers: Answers) -> pd.DataFrame:
    kind = "sets" if answers.task.classes else "intervals"
    shares = {"right": "right", "baseline_right": "commonest class"}
    shares |= {"held": f"{answers.coverage:.0%} {kind} held"}
    return pd.DataFrame(
        {
            "age": _age(answers, row["age"]),
            "batches": row["batches"],
            _error_name(answers): row["error"],
            "baseline's": row["baseline_error"],
            "gain": f"{_size(answers, row['gain_low'])} to {_size(answers, row['gain_high'])}",
            "useful": "yes" if row["useful"] else "no",
            **{words: f"{row[name]:.0%}" for name, words in shares.items() if name in row},
        }
        for row in (trial.row() for trial in answers.trials)
    )


@picture
def draw_answers(answers: Answers) -> tuple[Figure, str]:
    rows, past = answers.batches.head(_MOST_DRAWN), answers.trials[0].y
    figure, (plot,) = panels(1, height=1.1 + 0.25 * len(rows))
    places = np.arange(len(rows))
    plot.hlines(places, rows["low"], rows["high"], REAL, label="interval")
    plot.plot(rows["prediction"], places, "o", color=REAL, label="forecast")
    plot.plot(past, np.full(len(past), len(rows)), "|", color=GREY, label="past")
    plot.set_yticks([*places, len(rows)], [*map(short, rows["batch"]), "past batches"])
    plot.set(xlabel=short(_subject(answers), 60), ylim=(len(rows) + 0.6, -0.6))
    return figure, f"Each answer with its {answers.coverage:.0%} interval, and the past outcomes."


@picture
def draw_backtest(answers: Answers) -> tuple[Figure, str]:
    figure, (by_age, cases) = panels(2, height=3)
    ages = [trial.age for trial in answers.trials]
    for name, colour in (("errors", REAL), ("plain_errors", GREY)):
        means = [getattr(trial, name).mean() for trial in answers.trials]
        label = "forecast" if name == "errors" else "baseline"
        by_age.plot(ages, means, "o-", color=colour, markersize=4, label=label)
    if answers.useful_from is not None:
        by_age.axvline(answers.useful_from, color=MADE, linestyle="--", label="useful from")
    unit = f" ({answers.time_unit})" if answers.time_unit else ""
    by_age.set(xlabel=f"age{unit}", ylabel=_error_name(answers), ylim=(0, None))
    by_age.legend()

    trial = next(iter(answers.own_trials.values()), answers.trials[len(ages) // 2])
    if classes := answers.task.classes:
        chances = trial.calls.filter(regex=r"^p\(").to_numpy()[np.arange(len(trial.y)), trial.y]
        cases.plot(trial.y + 0.2 * np.sin(2.4 * np.arange(len(chances))), chances, ".", color=REAL)
        cases.set_xticks(range(len(classes)), [short(name, 14) for name in classes])
        cases.set(ylabel="probability given to it", ylim=(-0.03, 1.03))
    else:
        cases.plot(*[[trial.y.min(), trial.y.max()]] * 2, color=GREY, linewidth=0.8)
        cases.plot(trial.y, trial.outputs[:, 0], ".", color=REAL)
        cases.set_ylabel("forecast")
    cases.set(xlabel=short(f"true {answers.target}", 40), title=f"at {_age(answers, trial.age)}")
    return figure, "Left: how the error falls with age. Right: each past batch at one age."
