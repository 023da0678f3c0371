"""What a double autoencoder loses of records that it was not fitted on."""

from dataclasses import dataclass

import numpy as np
from sklearn.base import clone

from inoculum.core.arrays import Stack, Vector
from inoculum.features.autoencoders.double import DoubleAutoencoder, validation_records
from inoculum.synthesis.latent_gaussian import LatentGaussian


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
