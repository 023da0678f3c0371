"""The synthesisers of records, by the names that `--method` takes."""

from collections.abc import Callable, Mapping
from typing import Any

from inoculum.core.errors import InputError
from inoculum.core.options import TaskName
from inoculum.features.autoencoders.double import DoubleAutoencoder
from inoculum.synthesis.latent_gaussian import LatentGaussian
from inoculum.synthesis.mixing import MIXING, Mixing
from inoculum.synthesis.record_sampler import RecordSampler
from inoculum.synthesis.registered_draws import RegisteredDraws
from inoculum.synthesis.warped_copies import WarpedCopies

DEFAULT_METHOD = "registered-draws"
METHODS: dict[str, Callable[..., RecordSampler]] = {
    "registered-draws": RegisteredDraws,
    "latent-gaussian": LatentGaussian,
    "warp": WarpedCopies,
}


def record_sampler(
    method: str | None = None,
    autoencoder: str | None = None,
    latent_size: int | None = None,
    steps: int | None = None,
    device: str = "cpu",
    seed: int = 0,
    drifts: bool = True,
    task: TaskName | None = None,
) -> RecordSampler:
    """An unfitted sampler. Settings of an autoencoder, without a method, mean `latent-gaussian`.

    Bad settings, a missing extra and an absent device are refused here, before any work.
    """
    given = {"stage": autoencoder, "latent_size": latent_size, "steps": steps}
    settings = {name: value for name, value in given.items() if value is not None}
    encoded = bool(settings) or device != "cpu"
    method = method or ("latent-gaussian" if encoded else DEFAULT_METHOD)
    if method not in METHODS:
        names = ", ".join([*METHODS, MIXING])
        raise InputError(f"{method!r} is no method for records. Choose from {names}.")
    if method == "latent-gaussian":
        coder = DoubleAutoencoder(device=device).set_params(**settings)
        coder.check()
        return LatentGaussian(autoencoder=coder, random_state=seed, task=task)
    if encoded:
        raise InputError(
            f"The method {method} has no autoencoder, so `--autoencoder`, `--latent-size`, "
            "`--steps` and `--device` do not apply.\n"
            "Leave them out, or pass `--method latent-gaussian`."
        )
    return METHODS[method](drifts=drifts, random_state=seed, task=task)


def is_neural(sampler: object) -> bool:
    """Then it draws from PyTorch's one generator, which threads would share."""
    coder = sampler.autoencoder if isinstance(sampler, LatentGaussian) else None
    return coder is not None and coder.stage != "linear"


def sampler_settings(sampler: RecordSampler) -> dict[str, str]:
    """What a sample sheet says of the sampler that made its records."""
    kinds = METHODS | {MIXING: Mixing}
    settings = {"method": next(name for name, kind in kinds.items() if type(sampler) is kind)}
    if isinstance(sampler, LatentGaussian) and (coder := sampler.autoencoder):
        settings |= {"autoencoder": coder.stage, "latent_size": str(coder.latent_size)}
        settings |= {"steps": str(coder.budget)} if coder.budget else {}
    return settings


def sampler_from(
    settings: Mapping[str, Any], device: str, seed: int, drifts: bool, task: TaskName
) -> RecordSampler | None:
    """The sampler that `sampler_settings` described, or None for another program's records."""
    if settings.get("method") not in METHODS:
        return None
    texts = (str(settings.get(name)) for name in ("latent_size", "steps"))
    size, steps = (int(text) if text.isdecimal() else None for text in texts)
    stage = settings.get("autoencoder") or None
    return record_sampler(settings["method"], stage, size, steps, device, seed, drifts, task)
