"""What the synthesisers that warp records share: they learn the drift and the noise."""

from inoculum.core.arrays import Stack, Vector
from inoculum.synthesis.drift import measure_drift
from inoculum.synthesis.noise import measure_noise
from inoculum.synthesis.record_sampler import RecordSampler


class WarpingSampler(RecordSampler):
    """
    Args:
        factor: Synthetic records for each real one.
        drifts: Whether the first axis drifts, as times do. Give False for wavelengths.
    """

    def __init__(
        self, factor: float = 1.0, drifts: bool = True, random_state: int | None = None
    ) -> None:
        super().__init__(factor, random_state)
        self.drifts = drifts

    def _fit(self, X: Stack, groups: Vector | None) -> None:
        self.drift_ = measure_drift(X, self._classes(), groups, self.drifts)
        self.noise_ = measure_noise(X, self.rng_)
        self.roughness_ = self.noise_.roughness(X)
