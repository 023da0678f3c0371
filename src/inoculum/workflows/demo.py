"""`demo`: the main job on a small simulated study."""

from pathlib import Path
from typing import Any

from inoculum.core.options import RunOptions
from inoculum.io.destination import Destination
from inoculum.workflows.simulate import simulate
from inoculum.workflows.train import OUTPUTS, Training, train


def demo(out: str | Path = "demo", **options: Any) -> Training:
    """Simulate GC-IMS files in `out`/study, and train on them into `out`.

    Args:
        options: The fields of `RunOptions`.
    """
    names = [*OUTPUTS, "study/truth.json"]
    destination = Destination(Path(out), names, overwrite=RunOptions(**options).overwrite)
    with destination.staged() as folder:
        simulate("gcims", folder / "study", **options)
        return train(folder / "study", folder, **options)
