from pathlib import Path
from typing import Annotated

import inoculum
from inoculum.cli.display import FLAGS, show
from inoculum.core.options import RunOptions


def command(
    *, out: Path = Path("demo"), options: Annotated[RunOptions, FLAGS] = RunOptions()
) -> None:
    """Simulate a small GC-IMS study and run the main job on its files.

    Args:
        out: Folder for the simulated files and the results.
    """
    show("This data is simulated: the figures say nothing about real samples.")
    show(inoculum.demo(out, **vars(options)), f"Open {out / 'report.html'}")
