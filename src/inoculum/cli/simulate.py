from pathlib import Path
from typing import Annotated, Literal

import inoculum
from inoculum.cli.display import FLAGS, show
from inoculum.core.options import RunOptions


def command(
    kind: Literal["gcims", "gc", "counts"],
    /,
    *,
    out: Path,
    full_size: bool = False,
    drift: float | None = None,
    options: Annotated[RunOptions, FLAGS] = RunOptions(),
) -> None:
    """Write simulated files with known truth.

    Args:
        kind: GC-IMS records of fermentations, chromatograms, or a table of counts.
        out: Folder for the files.
        full_size: Match the published study's size; for gcims, 214 files and 8.3 GB.
        drift: Largest shift of retention time, as a share of the run; 0.02 for gcims and 0.005
            for gc by default.
    """
    show(inoculum.simulate(kind, out, full_size=full_size, drift=drift, **vars(options)))
