"""What can be asked of `simulate`."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

from inoculum.core.options import OUTPUT, File, RunOptions


@dataclass(frozen=True)
class SimulateRequest(RunOptions):
    """Write simulated files with known truth.

    Args:
        kind: GC-IMS records of fermentations, GC traces of bacteria, HPLC runs of fermentations
            with standards, or a table of counts.
        out: Folder for the files.
        full_size: Match the published study's size; for gcims, 214 files and 8.3 GB.
        drift: Largest shift of retention time, as a share of the run; by default 0.02 for gcims,
            0.005 for gc and 0.003 for hplc.
        interacting: For gcims, the organisms of a pair change each other's products.
    """

    kind: Literal["gcims", "gc", "hplc", "counts"]
    out: File = field(metadata=OUTPUT)
    _: KW_ONLY
    full_size: bool = False
    drift: float | None = None
    interacting: bool = False
