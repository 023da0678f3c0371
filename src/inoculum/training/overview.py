"""Descriptions of the whole study for the report. They inform no model and no estimate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import pandas as pd

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.linear import principal_components
from inoculum.models.samples import Samples
from inoculum.models.validation import EXAMPLES
from inoculum.preprocessing.smoothing import coarse, typical_size
from inoculum.training.study import Study


@dataclass(frozen=True)
class Overview:
    """`means` are by class, or by thirds of a numeric target. `examples` maps a label to a real
    record and to one from each synthesiser. `unit` is the typical size of the values.
    """

    counts: pd.DataFrame
    means: Mapping[str, Stack]
    map: Matrix
    map_shares: Vector
    examples: Mapping[str, Mapping[str, Stack]]
    unit: float

    @property
    def envelope(self) -> Stack:
        return np.max(list(self.means.values()), axis=0)


def comparable_signals(study: Study, signals: Stack) -> tuple[Stack, float]:
    """Aligned records as arcsinh(value / unit), or the encoded table; and that unit."""
    if study.records is None:
        return signals, 1.0
    unit = typical_size(signals)
    signals = signals / unit
    return np.arcsinh(signals, out=signals), unit


def describe_study(
    study: Study, signals: Stack, unit: float, made: Sequence[Mapping[str, Samples]]
) -> Overview:
    samples = study.samples
    labels = pd.Series(_labels(study), name=study.target)
    by_label = pd.Series(samples.groups).groupby(labels, observed=True)
    counts = pd.DataFrame({study.noun: by_label.size(), "groups": by_label.nunique()})
    means = {
        str(label): unit * np.sinh(signals[rows].mean(axis=0))
        for label, rows in by_label.indices.items()
        if study.records is not None
    }
    flat = (signals if study.records is None else coarse(signals, 20_000)).reshape(len(samples), -1)
    _, shares, scores = principal_components(flat, 0.999)
    lacking = max(0, 2 - len(shares))
    places = np.pad(scores[:, :2], ((0, 0), (0, lacking)))
    typical = {
        label: rows[np.linalg.norm(flat[rows] - flat[rows].mean(axis=0), axis=1).argmin()]
        for label, rows in islice(by_label.indices.items(), EXAMPLES)
    }
    examples = {} if study.records is None else _examples(study, made, typical)
    return Overview(
        counts.reset_index(), means, places, np.pad(shares[:2], (0, lacking)), examples, unit
    )


def _labels(study: Study) -> pd.Categorical:
    y = study.samples.y
    if study.classes:
        return pd.Categorical.from_codes(y, study.classes)
    band = np.unique_inverse(np.searchsorted(np.quantile(y, [1 / 3, 2 / 3]), y))[1]
    spans = [f"{y[band == at].min():.6g} to {y[band == at].max():.6g}" for at in np.unique(band)]
    return pd.Categorical(np.array(spans)[band], list(dict.fromkeys(spans)))


def _examples(
    study: Study, folds: Sequence[Mapping[str, Samples]], typical: Mapping[str, int]
) -> dict[str, dict[str, Stack]]:
    """Beside each typical record, the one of each synthesiser whose target is nearest to its."""
    examples: dict[str, dict[str, Stack]] = {}
    for method in dict.fromkeys(method for fold in folds for method in fold):
        made = [fold[method] for fold in folds if method in fold]
        X, y = np.concatenate([each.X for each in made]), np.concatenate([each.y for each in made])
        for label, row in typical.items():
            off = np.abs(y - study.samples.y[row])
            if len(off) and (off.min() == 0 or not study.classes):
                examples.setdefault(label, {"real": study.samples.X[row]})[method] = X[off.argmin()]
    return examples
