"""The task of telling which parts a sample holds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from math import comb
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.errors import InputError
from inoculum.core.linear import logistic_lines
from inoculum.core.notes import Decision, Note, listed
from inoculum.core.options import TrainingTask
from inoculum.core.stored import Stored
from inoculum.data.mixtures import parts_in, parts_of_labels
from inoculum.io.targets import MAX_CLASSES
from inoculum.models.calibration import NO_DOUBT, Confidence, Doubt
from inoculum.models.tasks import Classes

SURE = 30.0  # the largest log-odds


@dataclass(frozen=True)
class PartConfidence(Confidence):
    """Adds a line for each part, from a model's evidence for it to its log-odds (Platt 1999)."""

    intercepts: Vector
    slopes: Vector

    STORED = Stored(intercepts="intercepts", slopes="slopes")

    def presence(self, evidence: Stack, doubt: Doubt) -> Matrix:
        """From evidence shaped (draws, samples, parts)."""
        return expit((self.intercepts + self.slopes * evidence) / doubt.factor).mean(axis=0)


@dataclass(frozen=True, kw_only=True)
class Mixtures(Classes):
    """Each class is a set of parts, such as organisms. Get one from `Mixtures.of`.

    Outputs are the scores of the classes, and then each part's chance before calibration. The best
    score is made 2, so that the highest output is still the call.

    Args:
        classes: Their names, with those that were never measured last.
        parts: The names of the parts.
        members: For each class, the positions of its parts. A sterile medium has none.
        joiner: What stands between two parts in a name.
        measured: How many of the classes have real samples.
    """

    parts: Sequence[str]
    members: Sequence[Sequence[int]]
    joiner: str
    measured: int
    name = "mixtures"

    STORED = Stored(
        classes="classes", parts="parts", members="members", joiner="joiner", measured="measured"
    )

    @classmethod
    def of(cls, labels: Iterable[str], *, forced: bool = False) -> Self:
        """Labels with the same parts are one class, under its commonest spelling.

        `forced` also splits a label of which no piece is a label.
        """
        typed = pd.Series(list(labels)).value_counts().sort_index()
        typed = typed.sort_values(ascending=False, kind="stable").index.tolist()
        found, joiner = parts_of_labels(typed, forced=forced)
        names = dict(zip(reversed(found), reversed(typed), strict=True))
        sets, parts = sorted(names, key=names.__getitem__), sorted(frozenset().union(*found))
        members = [sorted(map(parts.index, each)) for each in sets]
        classes = [names[each] for each in sets]
        return cls(classes, parts=parts, members=members, joiner=joiner or "+", measured=len(sets))

    def up_to(self, most: int) -> Self:
        """With every mixture of up to `most` parts."""
        count = len(self.parts)
        sizes = range(2, min(most, count) + 1)
        if (total := sum(comb(count, size) for size in sizes)) > MAX_CLASSES:
            raise InputError(
                f"{count} parts make {total:,} mixtures of up to {most}, and {MAX_CLASSES} is the "
                "limit.\nLower `--mixtures`, or keep fewer labels with `--where`."
            )
        return self.including(each for size in sizes for each in combinations(self.parts, size))

    def including(self, mixtures: Iterable[Iterable[str]]) -> Self:
        sets = (sorted(map(self.parts.index, each)) for each in mixtures)
        new = [each for each in sets if each not in self.members]
        names = [self.joiner.join(self.parts[at] for at in each) for each in new]
        return replace(self, classes=[*self.classes, *names], members=[*self.members, *new])

    @property
    def make_up(self) -> Matrix:
        """(classes, parts): which class holds which part."""
        return np.array([np.isin(range(len(self.parts)), each) for each in self.members])

    @property
    def untested(self) -> Sequence[str]:
        return self.classes[self.measured :]

    @property
    def width(self) -> int:
        return len(self.classes) + len(self.parts)

    def recognised(self, labels: pd.Series) -> pd.Series:
        by_parts: dict[frozenset[str] | None, str] = {
            frozenset(self.parts[at] for at in each): name
            for each, name in zip(self.members, self.classes, strict=True)
        }
        others = set(labels.dropna()) - set(self.classes)
        names = {text: by_parts.get(parts_in(text, self.parts), text) for text in others}
        return labels.map(lambda text: names.get(text, text))

    def testable(self, y: Vector, groups: Vector) -> Vector:
        """A mixture that lies in one group can be tested too, if others hold all its parts."""
        holding = self.make_up[y]
        spread = np.array([len(np.unique(groups[rows])) > 1 for rows in holding.T])
        by_parts = (holding.sum(axis=1) > 1) & (holding <= spread).all(axis=1)
        by_class = super().testable(y, groups)
        return by_class | (by_parts & by_class.any())

    def outputs(self, model: Any, values: Matrix) -> Matrix:
        """A model of parts gives their log-odds after the scores of its classes."""
        count = len(model.classes_)
        return self._with_parts(super().outputs(model, values[:, :count]), values[:, count:])

    def only_answer(self, target: Any) -> Vector:
        scores = super().only_answer(target)[None, : len(self.classes)]
        return self._with_parts(scores, np.empty(0))[0]

    def calls(
        self,
        outputs: Matrix,
        confidence: Confidence | None,
        coverage: float,
        doubt: Doubt = NO_DOUBT,
    ) -> pd.DataFrame:
        """A call is `untested` if no real sample had its parts, or the parts that are likely."""
        count, draws = len(self.classes), doubt.draws
        of_classes = replace(doubt, draws=None if draws is None else draws[..., :count])
        calls = super().calls(outputs[:, :count], confidence, coverage, of_classes)
        chances = np.full((len(outputs), len(self.parts)), np.nan)
        if isinstance(confidence, PartConfidence):
            evidence = self._evidence(outputs[None] if draws is None else draws)
            chances = confidence.presence(evidence, doubt)
        is_new = ((chances > 0.5) @ ~self.make_up[: self.measured].T).all(axis=1)
        untested = calls["prediction"].isin(self.untested) | is_new
        calls.insert(calls.shape[1] - count, "untested", untested)
        columns = [f"p(has {part})" for part in self.parts]
        return calls.join(pd.DataFrame(chances.round(4), columns=columns))

    def covered(
        self, outputs: Matrix, confidence: Confidence, coverage: float, y: Vector
    ) -> Vector:
        return super().covered(outputs[:, : len(self.classes)], confidence, coverage, y)

    def _confidence(self, outputs: Stack, y: Vector) -> Confidence:
        holds = self.make_up[y].T
        present, absent = holds.sum(axis=1, keepdims=True), (~holds).sum(axis=1, keepdims=True)
        # One imagined error on each side keeps a perfect record from claiming certainty.
        targets = np.where(holds, (present + 1) / (present + 2), 1 / (absent + 2))
        evidence = self._evidence(outputs).reshape(-1, len(self.parts)).T
        weights = np.full(evidence.shape[1], 1 / len(outputs))
        lines = logistic_lines(evidence, np.tile(targets, len(outputs)), weights)
        # Pure samples cannot say where a weak part of a mixture is to be told from none.
        in_company = (holds & (holds.sum(axis=0) > 1)).any(axis=1) | (not self.untested)
        of_classes = super()._confidence(outputs[..., : len(self.classes)], y)
        return PartConfidence(
            **vars(of_classes), intercepts=lines.intercepts * in_company, slopes=lines.slopes
        )

    def _evidence(self, outputs: Stack) -> Stack:
        return np.arcsinh(logit(outputs[..., len(self.classes) :]))

    def _with_parts(self, scores: Matrix, log_odds: Matrix) -> Matrix:
        """Failing log-odds, a part has the lead of the best class with it over the best without."""
        if not log_odds.size:
            best = [
                [scores[:, side].max(axis=1, initial=-np.inf) for side in (holds, ~holds)]
                for holds in self.make_up.T
            ]
            log_odds = np.array([within - without for within, without in best]).T
        scores = scores - scores.max(axis=1, keepdims=True) + 2
        return np.hstack([scores, expit(log_odds.clip(-SURE, SURE))])


def read_mixtures(
    y: Vector, labels: Sequence[str], task: TrainingTask | None, most: int | None
) -> tuple[Mixtures, Vector, list[Note]] | None:
    """The task, `y` as positions among its classes, and notes; None if no mixture is in question.

    `y` holds positions among `labels`. `most` is the size of the mixtures that are wanted unseen.
    """
    if task == "classes" or not labels:
        if most:
            raise InputError(
                "Mixtures need labels that name two or more organisms or other parts.\n"
                "Name such a column with `--target` and give no `--task`, or ask for no mixtures.",
                "mixtures",
            )
        return None
    typed = pd.Series(np.array(labels, object)[y])
    mixtures = Mixtures.of(typed, forced=task == "mixtures")
    sizes = mixtures.make_up.sum(axis=1)
    if not (task or most or sizes.max() > 1):
        return None
    if len(mixtures.parts) < 2 or len(mixtures.classes) < 2:
        raise InputError(
            f"The labels {listed(labels)} leave no mixture to tell from another class.\n"
            "Add samples of another organism, or ask for no mixtures.",
            "mixtures",
        )
    names = mixtures.recognised(typed)
    notes: list[Note] = [
        Decision(
            f"The labels are read as mixtures of {listed(mixtures.parts, 20)}.",
            change="" if most else "`--task classes` takes them as unrelated classes.",
        )
    ]
    if respelled := [f"'{a}' as '{b}'" for a, b in zip(typed, names, strict=True) if a != b]:
        spellings = listed(dict.fromkeys(respelled))
        notes.append(Decision(f"Labels with the same parts are one class: {spellings}."))
    if sizes.min() == 0:
        notes.append(Decision(f"'{mixtures.classes[sizes.argmin()]}' is taken to hold no part."))
    return mixtures.up_to(most or 0), pd.Index(mixtures.classes).get_indexer(names), notes
