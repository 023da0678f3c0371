"""Run the benchmarks whose names match the given patterns; all by default.

Those that read the clock have the machine to themselves. The others then run side by side.
"""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

from harness import HERE
from joblib import cpu_count

TIMED = ("speed_*", "scale_*", "kinetics", "forecast_times")
ONE_CORE = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "LOKY_MAX_CPU_COUNT"), "1")


def matches(script: Path, patterns) -> bool:
    return any(fnmatch(script.stem, pattern) for pattern in patterns)


def passes(settings: dict[str, str], script: Path) -> bool:
    start = time.perf_counter()
    status = subprocess.run([sys.executable, script], env=os.environ | settings).returncode
    print(f"\n{script.stem} took {time.perf_counter() - start:.0f} s", flush=True)
    return status == 0


def main(patterns: list[str]) -> int:
    scripts = [
        path
        for path in sorted(HERE.glob("*.py"))
        if path.name != "run.py"
        and '__name__ == "__main__"' in path.read_text(encoding="utf-8")
        and matches(path, patterns or ["*"])
    ]
    if not scripts:
        sys.exit(f"No benchmark matches {' '.join(patterns)}.")
    passed = {script: passes({}, script) for script in scripts if matches(script, TIMED)}
    others = [script for script in reversed(scripts) if script not in passed]  # the longest first
    with ThreadPoolExecutor(cpu_count()) as pool:
        work = partial(passes, ONE_CORE if len(others) > 1 else {})
        passed |= zip(others, pool.map(work, others), strict=True)
    if failed := [script.stem for script in scripts if not passed[script]]:
        print("Failed:", ", ".join(failed))
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
