"""The synthesisers of tables, by the names that `--method` takes."""

from collections.abc import Callable
from functools import partial
from typing import Protocol

from numpy.random import Generator

from inoculum.core.arrays import Vector
from inoculum.core.errors import InputError, import_extra
from inoculum.core.notes import Note
from inoculum.synthesis.tables.coding import Coded, Draw
from inoculum.synthesis.tables.recombination import Recombiner


class Synthesiser(Protocol):
    notes: list[Note]

    def sample(self, count: int, wanted: Vector, rng: Generator) -> Draw:
        """Rows of which about `count` are like the `wanted` real ones."""


DEFAULT = "trees"
# The two switches of each: the skip connection, and the Wasserstein loss with gradient penalty.
GANS = {
    "tgan": (False, False),
    "tgan-skip": (True, False),
    "tgan-wgan-gp": (False, True),
    "tgan-skip-wgan-gp": (True, True),
}


def table_method(
    name: str, steps: int | None, device: str
) -> Callable[[Coded, Generator], Synthesiser]:
    """What fits the method. Bad settings, a missing extra and an absent device are refused now."""
    if name == DEFAULT:
        if steps is not None or device != "cpu":
            raise InputError(
                f"The method {name} is not neural, so `--steps` and `--device` do not apply.\n"
                "Leave them out, or pass `--method tgan-skip-wgan-gp`."
            )
        return Recombiner
    if name not in GANS:
        raise InputError(
            f"{name!r} is no method for tables. Choose from {', '.join([DEFAULT, *GANS])}."
        )
    if steps is not None and steps < 1:
        raise InputError(f"`--steps` is {steps}. Give 1 or more, or leave it out.")
    import_extra("torch", "neural", f"The method {name}")
    from inoculum.features.autoencoders.training import find_device
    from inoculum.synthesis.tables.gan.training import trained_gan

    skip, wasserstein = GANS[name]
    return partial(
        trained_gan, skip=skip, wasserstein=wasserstein, steps=steps, device=find_device(device)
    )
