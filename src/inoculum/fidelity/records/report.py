"""The report of `compare` for traces and spectra."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.linear import principal_components
from inoculum.core.notes import Finding, counted, texts
from inoculum.core.scoring import Estimate, is_numeric
from inoculum.data.records import Axis
from inoculum.fidelity.records.likeness import COPY_RATIO, Fidelity, Originals
from inoculum.fidelity.records.reconstruction import Reconstruction
from inoculum.fidelity.records.usefulness import Usefulness
from inoculum.models.samples import Samples
from inoculum.page.figures import (
    GREY,
    MADE,
    REAL,
    draw_record,
    panels,
    picture,
    shared_scale,
    short,
)
from inoculum.page.page import Page, PageBlock, Section
from inoculum.preprocessing.smoothing import coarse
from inoculum.synthesis.latent_gaussian import LatentGaussian

if TYPE_CHECKING:
    from inoculum.fidelity.records.compare import ComparedRecords

KINDS = {"real": REAL, "reconstructed": GREY, "synthetic": MADE}
# For each figure: its name, its format, what real records would score, and how it is measured.
MEASURES = {
    "detection_auc": (
        "Detection (AUC)",
        ".2f",
        "0.5",
        "How well a forest tells synthetic from real by shape and texture. 1 is always.",
    ),
    "near_copies": (
        "Near copies",
        ".0%",
        "0%",
        "Share that lie three times nearer to a real record than its nearest real neighbour does.",
    ),
    "spread_ratio": ("Spread", ".2f", "1", "Variation within classes, synthetic over real."),
    "noise_ratio": ("Noise", ".2f", "1", "Point-to-point noise, synthetic over real."),
    "ghost_dip_ratio": (
        "Ghost dips",
        ".2f",
        "1",
        "A typical record's deepest dip below its running median, synthetic over real.",
    ),
    "small_peak_recall": (
        "Small peaks kept",
        ".0%",
        "100%",
        "How often a class's smaller peaks reach half their usual height, synthetic over real.",
    ),
}
# The figure that each finding is about, the range in which there is none, and what it means.
CHECKS = {
    "near-copies": ("near_copies", 0, 0.1, "many are near copies of real records"),
    "ghost-dips": (
        "ghost_dip_ratio",
        0,
        1.4,
        "they have dips beside their peaks that real records lack",
    ),
    "small-peaks-lost": ("small_peak_recall", 0.9, 1, "they lose small peaks"),
    "unlike-spread": ("spread_ratio", 0.7, 1.3, "they vary more or less than real records"),
    "unlike-noise": ("noise_ratio", 0.7, 1.3, "their noise is unlike that of real records"),
    "detectable": ("detection_auc", 0, 0.8, "a classifier tells them from real records"),
}
EXAMPLES = 4


@dataclass(frozen=True)
class Shown:
    """What the figures are drawn from. `coder` is fitted on most of the real records."""

    real: Samples
    made: Samples
    classes: list[str]
    originals: Originals
    coder: LatentGaussian
    axes: Sequence[Axis]


def comparison_page(comparison: "ComparedRecords") -> Page:
    sections = [
        Section(
            "Fidelity", [_fidelity_table(comparison.fidelity), _pca_and_nearness(comparison.shown)]
        ),
        Section("Side by side", [_example_records(comparison.shown)]),
        Section("Training on synthetic records", _usefulness(comparison.usefulness)),
        Section("Reconstruction", [_reconstruction(comparison.reconstruction)]),
    ]
    if comparison.notes:
        sections.append(Section("Notes", [texts(comparison.notes)]))
    lead = [_opening(comparison), *_verdict(comparison)]
    return Page("Synthetic against real records", lead, sections)


def summary(comparison: "ComparedRecords") -> str:
    rows = _fidelity_table(comparison.fidelity).itertuples()
    figures = [f"  {row.measure}: {row.value} (ideal {row.ideal})" for row in rows]
    notes = [f"Note: {note}" for note in comparison.notes]
    return "\n".join([*notes, _opening(comparison), *figures, *_verdict(comparison)])


def findings(fidelity: Fidelity) -> list[Finding]:
    faults = _faults(fidelity).items()
    return [Finding(code, f"Synthetic records: {fault}.") for code, fault in faults]


def _faults(fidelity: Fidelity) -> dict[str, str]:
    figures = vars(fidelity)
    return {
        code: fault
        for code, (name, low, high, fault) in CHECKS.items()
        if figures[name] < low or figures[name] > high
    }


def _opening(comparison: "ComparedRecords") -> str:
    method = f", made by {comparison.settings['method']}," if comparison.settings else ""
    made, real = comparison.counts["synthetic"], comparison.counts["real"]
    return f"{counted(made, 'synthetic record')}{method} against {real} real ones."


def _verdict(comparison: "ComparedRecords") -> list[str]:
    faults = "; ".join(_faults(comparison.fidelity).values())
    likeness = (
        f"Watch: {faults}." if faults else "No check that could be run found a fault in them."
    )
    use = comparison.usefulness
    if use is None:
        return [likeness]
    metric = _metric(use)
    if use.synthetic and use.gain:
        effect = {"helps": "helps", "hurts": "hurts", "unclear": "makes no clear difference"}
        return [
            likeness,
            f"On unseen groups, PCA + forest has {metric} {_score(use.synthetic.value, use)} when "
            f"trained on such records alone, and {_score(use.real.value, use)} on real ones. "
            f"Adding them to the real ones {effect[use.gain.verdict]}: {_gain(use.gain, use)}.",
        ]
    if use.as_given:
        return [
            likeness,
            f"Trained on them, PCA + forest has {metric} {_score(use.as_given.value, use)} on the "
            "real records. That is inflated if they were made from those records; training on "
            f"real ones gives {_score(use.real.value, use)} on unseen groups.",
        ]
    return [likeness]


def _fidelity_table(fidelity: Fidelity) -> pd.DataFrame:
    figures = vars(fidelity)
    rows = [
        (
            name,
            "not measurable" if np.isnan(figures[key]) else format(figures[key], style),
            ideal,
            meaning,
        )
        for key, (name, style, ideal, meaning) in MEASURES.items()
    ]
    return pd.DataFrame(rows, columns=["measure", "value", "ideal", "meaning"])


def _usefulness(use: Usefulness | None) -> list[PageBlock]:
    if use is None:
        return ["This needs two or more classes that each lie in two or more groups."]
    scores = {
        "real records of the other groups": use.real,
        "synthetic records, made again from the other groups": use.synthetic,
        "both of those": use.both,
        "the given synthetic records (inflated if made from these real ones)": use.as_given,
    }
    rows = [
        (name, _score(score.value, use), f"{_score(score.low, use)} to {_score(score.high, use)}")
        for name, score in scores.items()
        if score
    ]
    unnamed = "" if use.synthetic else " That needs the method, which these files do not name."
    return [
        f"PCA + forest, always scored on real records. Chance is {_score(use.chance, use)}.",
        pd.DataFrame(rows, columns=["trained on", _metric(use), "95% interval"]),
        "A synthetic record descends from every real record that its synthesiser saw. So the fair "
        "test makes the records again in each fold, one for each real one, without the held-out "
        f"groups.{unnamed}",
    ]


def _reconstruction(result: Reconstruction) -> str:
    steps = " and ".join(map(str, result.steps))
    budget = f", {steps} steps of a budget of {result.step_budget}" if result.step_budget else ""
    return (
        f"A double autoencoder ({result.autoencoder}, d = {result.latent_size}{budget}) rebuilds "
        f"{result.held_out} held-out real records with a mean squared error of {result.mse:.2e} on "
        f"the log + min-max scale. Noise alone accounts for about {result.noise_floor:.2e}. "
        "Records made by latent-gaussian lose what it loses; the other methods do not use it."
    )


def _metric(use: Usefulness) -> str:
    return "R²" if use.metric == "r2" else "balanced accuracy"


def _score(value: float, use: Usefulness) -> str:
    return f"{value:.2f}" if use.metric == "r2" else f"{value:.0%}"


def _gain(gain: Estimate, use: Usefulness) -> str:
    if use.metric == "r2":
        return f"{gain.value:+.2f} ({gain.low:+.2f} to {gain.high:+.2f})"
    return f"{100 * gain.value:+.0f} points ({100 * gain.low:+.0f} to {100 * gain.high:+.0f})"


@picture
def _example_records(shown: Shown) -> tuple[Figure, str]:
    real, made, coder, chosen = shown.real, shown.made, shown.coder, _chosen(shown.made.y)
    figure, plots = panels(3 * len(chosen), 3, 2.8 if len(shown.axes) == 2 else 2)
    for row, at in enumerate(chosen):
        twin = real.take(shown.originals.nearest[[at]])
        rebuilt = coder.decode(coder.autoencoder_.transform(coder.scale_.transform(twin.X)))
        records = [twin.X[0], rebuilt[0], made.X[at]]
        labels = _names(np.r_[twin.y, twin.y, made.y[at]], shown.classes)
        scale = shared_scale(records, coder.scale_.unit_)
        for column, (kind, colour) in enumerate(KINDS.items()):
            plot = plots[3 * row + column]
            draw_record(plot, records[column], shown.axes, scale, colour)
            plot.set_title(f"{kind}\n{short(labels[column])}".strip())
            plot.label_outer()
    return figure, (
        "Each row has a synthetic record, the real record nearest to it, and that real record "
        "after the autoencoder, which may have been fitted on it. The scale is logarithmic."
    )


@picture
def _pca_and_nearness(shown: Shown) -> tuple[Figure, str]:
    figure, (places, nearness) = panels(2, 2, 3.2)
    real, made = _places(
        *(shown.coder.scale_.transform(part.X) for part in (shown.real, shown.made))
    )
    places.scatter(real[:, 0], real[:, 1], 16, REAL, marker="o", alpha=0.7, label="real")
    places.scatter(made[:, 0], made[:, 1], 16, MADE, marker="^", alpha=0.7, label="synthetic")
    places.set(xlabel="component 1", ylabel="component 2")
    places.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
    nearness.hist(np.minimum(shown.originals.ratios, 3), 36, range=(0, 3), color=MADE)
    nearness.axvline(COPY_RATIO, color=GREY, linestyle="--")
    nearness.set(xlabel="distance to the nearest real record", ylabel="synthetic records")
    return figure, (
        "Left: all records on the principal components of the real ones. Right: distances in "
        "units of that real record's distance to its own neighbour. Near copies lie left of "
        "the line."
    )


def _names(y: Vector, classes: list[str]) -> list[str]:
    if is_numeric(y):
        return [f"{value:g}" for value in y]
    return [classes[code] if classes else "" for code in y]


def _chosen(y: Vector) -> Vector:
    """The first record of each of a few classes: no picking of good ones."""
    firsts = np.unique(y, return_index=True)[1]
    candidates = firsts if len(firsts) > 1 else np.arange(min(len(y), 2))
    spaced = np.linspace(0, len(candidates) - 1, min(EXAMPLES, len(candidates)))
    return candidates[spaced.round().astype(int)]


def _places(real: Stack, made: Stack) -> tuple[Matrix, Matrix]:
    real, made = (coarse(X, 4000).reshape(len(X), -1) for X in (real, made))
    mean = real.mean(axis=0)
    axes = principal_components(real, 0.999).axes[:2]
    axes = np.pad(axes, ((0, 2 - len(axes)), (0, 0)))
    return (real - mean) @ axes.T, (made - mean) @ axes.T
