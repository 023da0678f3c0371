"""`simulate`: files with known truth, for trying the program and for benchmarks."""

from dataclasses import dataclass
from pathlib import Path

from inoculum.core.commands import command
from inoculum.core.errors import InputError
from inoculum.io.destination import Destination
from inoculum.page.result import Result
from inoculum.simulation.counts import write_counts
from inoculum.simulation.gc import write_gc
from inoculum.simulation.gcims import write_gcims
from inoculum.simulation.hplc import write_hplc
from inoculum.simulation.request import SimulateRequest

SIMULATORS = {"gcims": write_gcims, "gc": write_gc, "hplc": write_hplc, "counts": write_counts}
_LISTING = ".simulated"  # of the files, so that overwriting can tell them from the user's own


@dataclass(frozen=True)
class Simulation(Result):
    kind: str
    folder: Path
    files: tuple[Path, ...]

    def __str__(self) -> str:
        megabytes = sum(path.stat().st_size for path in self.files if path.exists()) / 1e6
        return (
            f"Wrote {len(self.files)} files of simulated {self.kind} data "
            f"({megabytes:,.1f} MB) to {self.folder}"
        )


@command(SimulateRequest)
def simulate(request: SimulateRequest) -> Simulation:
    kind, out, drift = request.kind, Path(request.out), request.drift
    if drift is not None and kind == "counts":
        raise InputError("A table of counts has no retention time. Leave out `--drift`.")
    if request.interacting and kind != "gcims":
        raise InputError("Only gcims has pairs of organisms. Leave out `--interacting`.")
    if out.is_dir() and any(out.iterdir()) and not request.overwrite:
        raise InputError(
            f"{out} is not empty, and simulated files must not mix with measured ones.\n"
            "Choose another `--out`, or pass `--overwrite`."
        )
    settings = {} if drift is None else {"drift": drift}
    settings |= {"interacting": True} if request.interacting else {}
    listing, destination = out / _LISTING, Destination(out, overwrite=request.overwrite)
    earlier = listing.read_text(encoding="utf-8").splitlines() if listing.is_file() else []
    with destination.staged() as scratch:
        SIMULATORS[kind](scratch, request.seed, request.full_size, **settings)
        names = sorted(path.relative_to(scratch) for path in scratch.rglob("*") if path.is_file())
        (scratch / _LISTING).write_text("\n".join(map(Path.as_posix, names)), encoding="utf-8")
    destination.remove(out / name for name in set(map(Path, earlier)) - set(names))
    return Simulation(kind, out, tuple(out / name for name in names))
