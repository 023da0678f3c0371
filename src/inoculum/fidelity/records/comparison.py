"""Everything that `compare` says of synthetic records."""

from dataclasses import dataclass

import numpy as np

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.linear import principal_components
from inoculum.core.scoring import is_numeric
from inoculum.features.autoencoders.double import DoubleAutoencoder
from inoculum.fidelity.records.likeness import Fidelity, measure_fidelity
from inoculum.fidelity.records.reconstruction import Reconstruction, measure_reconstruction
from inoculum.fidelity.records.usefulness import Usefulness, measure_usefulness
from inoculum.models.recipe import Samples
from inoculum.preprocessing.smoothing import coarse
from inoculum.synthesis.latent_gaussian import LatentGaussian
from inoculum.synthesis.record_sampler import RecordSampler

EXAMPLES = 4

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
    "unlike-spread": (
        "spread_ratio",
        0.7,
        1.3,
        "they vary more or less than real records",
    ),
    "unlike-noise": ("noise_ratio", 0.7, 1.3, "their noise is unlike that of real records"),
    "detectable": ("detection_auc", 0, 0.8, "a classifier tells them from real records"),
}


@dataclass(frozen=True)
class Example:
    """A real record, its reconstruction, and the synthetic record to which it is nearest."""

    labels: list[str]
    records: Stack


@dataclass(frozen=True)
class RecordComparison:
    """`places` holds the real and the synthetic records on the real ones' first two components."""

    fidelity: Fidelity
    usefulness: Usefulness | None
    reconstruction: Reconstruction
    examples: list[Example]
    ratios: Vector
    places: tuple[Matrix, Matrix]
    unit: float

    @property
    def findings(self) -> dict[str, str]:
        figures = vars(self.fidelity)
        return {
            code: message
            for code, (name, low, high, message) in CHECKS.items()
            if figures[name] < low or figures[name] > high
        }


def compare_records(
    real: Samples,
    made: Samples,
    classes: list[str],
    sampler: RecordSampler | None,
    drifts: bool,
    seed: int,
) -> RecordComparison:
    """`sampler` is the unfitted synthesiser that made the records, if it is known."""
    fidelity, neighbours = measure_fidelity(real, made, drifts, seed)
    own = sampler.autoencoder if isinstance(sampler, LatentGaussian) else None
    reconstruction, coder = measure_reconstruction(
        real.X, real.groups, own or DoubleAutoencoder(), seed
    )
    examples = []
    for at in _shown(made.y):
        twin = real.X[neighbours.nearest[[at]]]
        rebuilt = coder.decode(coder.autoencoder_.transform(coder.scale_.transform(twin)))
        labels = _names(np.r_[real.y[neighbours.nearest[[at, at]]], made.y[at]], classes)
        examples.append(Example(labels, np.concatenate([twin, rebuilt, made.X[[at]]])))
    return RecordComparison(
        fidelity,
        measure_usefulness(real, made, sampler, seed),
        reconstruction,
        examples,
        neighbours.ratios,
        _places(coder.scale_.transform(real.X), coder.scale_.transform(made.X)),
        coder.scale_.unit_,
    )


def _names(y: Vector, classes: list[str]) -> list[str]:
    if is_numeric(y):
        return [f"{value:g}" for value in y]
    return [classes[code] if classes else "" for code in y]


def _shown(y: Vector) -> Vector:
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
