"""`simulate`: files with known truth, for trying the program and for benchmarks."""

from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

from inoculum.core.errors import InputError
from inoculum.core.options import RunOptions
from inoculum.core.parallel import workers
from inoculum.io.destination import Destination
from inoculum.simulation.counts import write_counts
from inoculum.simulation.gc import write_gc
from inoculum.simulation.gcims import write_gcims

SIMULATORS = {"gcims": write_gcims, "gc": write_gc, "counts": write_counts}


@dataclass(frozen=True)
class Simulation:
    kind: str
    folder: Path
    files: tuple[Path, ...]

    def __str__(self) -> str:
        megabytes = sum(path.stat().st_size for path in self.files if path.exists()) / 1e6
        return (
            f"Wrote {len(self.files)} files of simulated {self.kind} data "
            f"({megabytes:,.1f} MB) to {self.folder}"
        )

    def _repr_html_(self) -> str:
        return f"<p>{escape(str(self))}</p>"


def simulate(
    kind: str,
    out: str | Path,
    *,
    full_size: bool = False,
    drift: float | None = None,
    **options: Any,
) -> Simulation:
    """Write a simulated study to the folder `out`.

    Args:
        kind: `gcims` for GC-IMS fermentations, `gc` for chromatograms, or `counts` for a table.
        full_size: Match the size of the published study.
        drift: Largest shift of retention time, as a share of the run.
        options: The fields of `RunOptions`.
    """
    settings, out = RunOptions(**options), Path(out)
    if kind not in SIMULATORS:
        raise InputError(f"There is no simulator '{kind}'. Choose {', '.join(SIMULATORS)}.")
    if drift is not None and kind == "counts":
        raise InputError("A table of counts has no retention time. Leave out --drift.")
    if out.is_dir() and any(out.iterdir()) and not settings.overwrite:
        raise InputError(
            f"{out} is not empty, and simulated files must not mix with measured ones.\n"
            "Choose another --out, or pass --overwrite."
        )
    drifting = {} if drift is None else {"drift": drift}
    with workers(settings), Destination(out, overwrite=settings.overwrite).staged() as scratch:
        SIMULATORS[kind](scratch, settings.seed, full_size, **drifting)
        names = sorted(path.relative_to(scratch) for path in scratch.rglob("*") if path.is_file())
    return Simulation(kind, out, tuple(out / name for name in names))
