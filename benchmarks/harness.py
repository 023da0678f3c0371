"""What every benchmark shares: where the data and the peers are, timing, and result tables."""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import psutil

HERE = Path(__file__).resolve().parent
DATA = Path(os.environ.get("INOCULUM_DATA", HERE.parents[1] / "shared" / "data"))
RESULTS = HERE / "results"
PEER_PYTHON = HERE.parent / ".venv-peers" / Path(*Path(sys.executable).parts[-2:])


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_mb: float
    output: str

    @property
    def result(self) -> dict:
        """The JSON that the process printed on its last line."""
        return json.loads(self.output.splitlines()[-1])


def run(*command: object) -> Run:
    """Time a whole process, and watch the memory that it and its children hold together."""
    start = time.perf_counter()
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True)
    sizes, finished = [0], threading.Event()

    def watch() -> None:
        while not finished.wait(0.05):
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                sizes.append(sum(member.memory_info().rss for member in family))

    threading.Thread(target=watch, daemon=True).start()
    output = process.communicate()[0]
    finished.set()
    if process.returncode:
        raise RuntimeError(f"{command} failed with status {process.returncode}")
    return Run(time.perf_counter() - start, max(sizes) / 1e6, output)


def product(*arguments: object) -> Run:
    return run(sys.executable, "-m", "inoculum", *arguments)


def peer(script: str, *arguments: object) -> Run:
    """Run benchmarks/peers/SCRIPT.py in the peers' own environment."""
    return run(PEER_PYTHON, HERE / "peers" / f"{script}.py", *arguments)


def best_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def publish(name: str, table: pd.DataFrame) -> None:
    RESULTS.mkdir(exist_ok=True)
    table.to_csv(RESULTS / f"{name}.csv", index=False)
    print(f"\n{name}\n{table.to_string(index=False, float_format='{:.3g}'.format)}", flush=True)
