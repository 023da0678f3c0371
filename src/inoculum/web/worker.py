"""The process of one run. It takes the requests on its input, and reports in run.json."""

import json
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import inoculum
from inoculum.core import notes, parallel
from inoculum.core.errors import InputError
from inoculum.web.runs import Run

_PAUSE = 0.2  # seconds between reports of progress


def work(run: Run, steps: list[tuple[str, dict[str, Any]]]) -> None:
    def report(stage: str, done: int, total: int) -> None:
        with suppress(PermissionError):  # Windows, while the app reads the file
            run.saved(state="running", progress=(stage, done, total))

    def reported(items: Iterable[Any], stage: str, total: int) -> Iterator[Any]:
        report(stage, 0, total)
        last = time.monotonic()
        for done, item in enumerate(items, 1):
            if time.monotonic() - last > _PAUSE:
                report(stage, done, total)
                last = time.monotonic()
            yield item
        report("Working", 0, 0)

    notes.spelling.set(notes.as_flag)
    parallel.display.set(reported)
    try:
        report("Reading", 0, 0)
        results = [getattr(inoculum, name)(**options) for name, options in steps]
        run.saved(state="done", summary="\n".join(map(str, results)))
    except InputError as error:
        run.saved(state="failed", error=error.message, option=error.option)
    except MemoryError:
        error_text = "Memory ran out.\nLower `--jobs`, or use less of the data."
        run.saved(state="failed", error=error_text, option="jobs")
    except OSError as error:
        run.saved(state="failed", error=f"{error}\nCheck the path and its permissions.")
    except Exception as error:
        run.saved(state="failed", error=f"inoculum failed: {error!r}\nPlease report this fault.")
        raise


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        work(Run.read(Path(sys.argv[1])), json.load(sys.stdin))
