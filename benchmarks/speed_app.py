"""The app in headless Chromium: its first page, and drawing and zooming a full-size spectrum.

python benchmarks/speed_app.py [FOLDER OF FULL-SIZE .mea FILES]

Processor seconds, which a busy machine changes less, are those of the app and the browser together.
"""

import sys
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pandas as pd
import psutil
from harness import HERE, RESULTS, publish
from playwright.sync_api import sync_playwright

import inoculum

sys.path.append(str(HERE.parent / "tests"))
from browsers import launch, started_app

REPEATS = 3
PAINTED = "count => document.querySelectorAll('.plot .hm image').length == count"
TIMES = "document.querySelector('.plot').data[0].y.bdata"


def processor_seconds() -> float:
    total = 0.0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:2])
    return total


def session(browser, study: Path) -> list[tuple[str, float, float]]:
    rows, page = [], browser.new_page(viewport={"width": 1366, "height": 1200})
    page.set_default_timeout(120_000)

    @contextmanager
    def timed(step: str):
        used, start = processor_seconds(), time.perf_counter()
        yield
        rows.append((step, time.perf_counter() - start, processor_seconds() - used))

    def painted(count: int) -> None:
        page.wait_for_function(PAINTED, arg=count, polling=20)

    def tick(row: int) -> None:
        page.locator(f".ag-row[row-index='{row}'] input[type=checkbox]").click()

    with ExitStack() as stack:
        with timed("first page, from starting the program"):
            app = stack.enter_context(started_app(study))
            page.goto(app.address, wait_until="commit")
            page.get_by_role("button", name="Open this folder").wait_for()
        time.sleep(5)  # a user finds the folder
        with timed("open the study, to its first spectrum"):
            page.get_by_role("button", name="Open this folder").click()
            painted(1)
        time.sleep(2)
        with timed("draw another spectrum beside it"):
            tick(1)
            painted(2)
        tick(0)
        painted(1)
        time.sleep(1)
        box, last = page.locator(".plot").bounding_box(), page.evaluate(TIMES)
        page.mouse.move(box["x"] + 200, box["y"] + 100)
        page.mouse.down()
        page.mouse.move(box["x"] + 500, box["y"] + 250, steps=2)
        with timed("zoom in, to the sharpened picture"):
            page.mouse.up()
            page.wait_for_function(f"last => {TIMES} != last", arg=last, polling=20)
            page.evaluate("new Promise(requestAnimationFrame)")
    page.close()
    return rows


if __name__ == "__main__":
    study = Path(sys.argv[1]) if sys.argv[1:] else RESULTS / "full"
    if not study.exists():
        inoculum.simulate("gcims", study, full_size=True)
    with sync_playwright() as playwright:
        browser = launch(playwright)
        rows = [row for _ in range(REPEATS) for row in session(browser, study)]
    table = pd.DataFrame(rows, columns=["step", "seconds", "processor seconds"])
    publish("speed_app", table.groupby("step", sort=False).median().reset_index())
