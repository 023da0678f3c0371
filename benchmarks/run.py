"""Run the benchmarks whose names match the given patterns, one at a time; all by default."""

import subprocess
import sys
from fnmatch import fnmatch

from harness import HERE


def main(patterns: list[str]) -> int:
    scripts = [
        path
        for path in sorted(HERE.glob("*.py"))
        if path.name != "run.py"
        and '__name__ == "__main__"' in path.read_text(encoding="utf-8")
        and any(fnmatch(path.stem, pattern) for pattern in patterns or ["*"])
    ]
    if not scripts:
        sys.exit(f"No benchmark matches {' '.join(patterns)}.")
    failed = [path.stem for path in scripts if subprocess.run([sys.executable, path]).returncode]
    if failed:
        print("Failed:", ", ".join(failed))
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
