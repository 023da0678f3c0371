"""Truthful models, gap filling and synthetic data for labs with few, costly measurements."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from inoculum.core.errors import InputError

if TYPE_CHECKING:
    from inoculum.workflows.compare import compare
    from inoculum.workflows.demo import demo
    from inoculum.workflows.forecast import forecast
    from inoculum.workflows.impute import impute
    from inoculum.workflows.inspect import inspect
    from inoculum.workflows.predict import predict
    from inoculum.workflows.prepare import prepare
    from inoculum.workflows.simulate import simulate
    from inoculum.workflows.synthesize import synthesize
    from inoculum.workflows.train import train

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "compare",
    "demo",
    "forecast",
    "impute",
    "inspect",
    "predict",
    "prepare",
    "simulate",
    "synthesize",
    "train",
]


def __getattr__(name: str) -> Any:
    # Commands load on first use, which keeps `import inoculum` and `--help` quick.
    if name in __all__:
        return getattr(import_module(f"inoculum.workflows.{name}"), name)
    raise AttributeError(f"module 'inoculum' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
