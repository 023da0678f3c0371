"""Everything that `compare` says of synthetic records."""

from dataclasses import dataclass

import numpy as np
from sklearn.base import clone

from inoculum.core.arrays import Matrix, Stack, Vector
from inoculum.core.linear import principal_components
from inoculum.core.scoring import is_numeric
from inoculum.features.autoencoders.double import DoubleAutoencoder, validation_records
from inoculum.fidelity.records.likeness import Fidelity, measure_fidelity
from inoculum.fidelity.records.usefulness import Usefulness, measure_usefulness
from inoculum.models.samples import Samples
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
class Reconstruction:
    """Mean squared errors on the log + min-max scale, after the first stage and after both."""

    autoencoder: str
    latent_size: int
    step_budget: int
    steps: list[int]
    held_out: int
    first_stage_mse: float
    mse: float
    noise_floor: float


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
    fidelity, originals = measure_fidelity(real, made, drifts, seed)
    own = sampler.autoencoder if isinstance(sampler, LatentGaussian) else None
    reconstruction, coder = measure_reconstruction(
        real.X, real.groups, own or DoubleAutoencoder(), seed
    )
    examples = []
    for at in _shown(made.y):
        twin = real.X[originals.nearest[[at]]]
        rebuilt = coder.decode(coder.autoencoder_.transform(coder.scale_.transform(twin)))
        labels = _names(np.r_[real.y[originals.nearest[[at, at]]], made.y[at]], classes)
        examples.append(Example(labels, np.concatenate([twin, rebuilt, made.X[[at]]])))
    return RecordComparison(
        fidelity,
        measure_usefulness(real, made, sampler, seed),
        reconstruction,
        examples,
        originals.ratios,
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


def measure_reconstruction(
    X: Stack, groups: Vector, autoencoder: DoubleAutoencoder, seed: int
) -> tuple[Reconstruction, LatentGaussian]:
    """Fit on about 85% of the records, in whole groups, and rebuild the rest."""
    held = validation_records(len(X), groups, seed)
    fitted = LatentGaussian(autoencoder=clone(autoencoder), random_state=seed)
    fitted.fit(X[~held], np.zeros(np.sum(~held), int), groups[~held])
    coder, scaled = fitted.autoencoder_, fitted.scale_.transform(X[held])
    columns, first = scaled.reshape(*scaled.shape[:2], -1).mT, coder.stages_[0]
    reconstruction = Reconstruction(
        autoencoder=coder.stage,
        latent_size=coder.latent_size,
        step_budget=coder.budget,
        steps=[stage.steps for stage in coder.stages_],
        held_out=len(scaled),
        first_stage_mse=float(np.mean((first.decode(first.encode(columns)) - columns) ** 2)),
        mse=float(np.mean((coder.inverse_transform(coder.transform(scaled)) - scaled) ** 2)),
        noise_floor=noise_floor(scaled),
    )
    return reconstruction, fitted


def noise_floor(scaled: Stack) -> float:
    """The variance of white noise, from sixth differences, which smooth peaks barely reach.

    Noise that neighbouring points share is missed, so the true floor may be higher.
    """
    if scaled.shape[1] < 7:
        return np.nan
    if scaled.ndim == 3 and scaled.shape[2] > 2:
        return float(np.mean(np.diff(np.diff(scaled, 4, axis=1), 2, axis=2) ** 2) / (70 * 6))
    return float(np.mean(np.diff(scaled, 6, axis=1) ** 2) / 924)
