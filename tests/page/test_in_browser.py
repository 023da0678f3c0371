"""Every kind of report, opened in headless Chromium."""

import os
from itertools import combinations

import numpy as np
import pytest
from browsers import CHROMIUM, launch
from matplotlib.colors import to_rgb
from playwright.sync_api import sync_playwright
from studies import table, traces, with_columns, write_traces

import inoculum
from inoculum.page.figures import COLOURS

MARKUP = "<img src=x onerror=alert(1)>$\\oops$"

LEAST_CONTRAST = """() => {
    const light = colour => colour.match(/[\\d.]+/g).slice(0, 3).map(c => (c / 255) ** 2.2)
        .reduce((sum, c, at) => sum + c * [0.2126, 0.7152, 0.0722][at], 0.05);
    const texts = [...document.querySelectorAll('h1, h2, p, li, td, th, a, figcaption')];
    return Math.min(...texts.map(text => 0.97 / light(getComputedStyle(text).color)));
}"""


def write_reports(folder):
    records = traces(groups=4)
    records = with_columns(records, label=records.samples["label"].replace("class 0", MARKUP))
    runs = write_traces(records, folder / "runs")
    inoculum.train(runs, folder / "train", recipe=["pls-da", "pls-da+warp"])
    inoculum.predict(folder / "train" / "model.inoculum", runs, folder / "calls.csv", group="group")
    inoculum.synthesize(runs, folder / "made.nc")
    inoculum.compare(runs, folder / "made.nc", folder / "records")

    rows = table().rename(columns={"salt": MARKUP})
    rows.assign(sugar=rows["sugar"].mask(rows.index % 7 == 3)).to_csv(folder / "t.csv", index=False)
    rows[:2].assign(batch="new").to_csv(folder / "running.csv", index=False)
    inoculum.train(folder / "t.csv", folder / "numbers", target=MARKUP, recipe="pls")
    inoculum.impute(folder / "t.csv", folder / "full.csv")
    inoculum.synthesize(folder / "t.csv", folder / "made.csv")
    inoculum.compare(folder / "t.csv", folder / "made.csv", folder / "tables")
    running = {"running": folder / "running.csv", "until": "acid > 8"}
    inoculum.forecast(folder / "t.csv", out=folder / "forecast", **running)
    return sorted(folder.rglob("*.html"))


def check(page, report):
    events = []
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", events.append)
    page.on("dialog", events.append)
    page.on("request", lambda sent: sent.url.startswith(("data:", "file:")) or events.append(sent))
    page.goto(report.as_uri())
    assert events == []
    assert page.evaluate("[...document.images].every(image => image.naturalWidth && image.alt)")
    assert page.locator(".lead").bounding_box()["height"] < 500
    assert page.evaluate(LEAST_CONTRAST) > 4.5
    for media, width in (("screen", 1280), ("screen", 390), ("print", 720)):
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width, (report, media)
    assert page.pdf().startswith(b"%PDF")


@pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="Chromium is not installed")
def test_reports_open_offline_without_errors_and_fit_screens_and_paper(tmp_path):
    reports = write_reports(tmp_path)
    assert len(reports) == 7
    with sync_playwright() as playwright:
        browser = launch(playwright)
        for report in reports:
            check(browser.new_page(offline=True), report)


# Machado, Oliveira and Fernandes (2009), at full severity, on linear RGB.
DEFICIENCIES = {
    "protanopia": [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    "deuteranopia": [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    "tritanopia": [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
}


def least_gap(colours, deficiency):
    linear = np.array([to_rgb(colour) for colour in colours]) ** 2.2
    seen = np.clip(linear @ np.transpose(DEFICIENCIES[deficiency]), 0, 1) ** (1 / 2.2)
    return min(np.linalg.norm(one - other) for one, other in combinations(seen, 2))


def test_colours_stay_apart_for_colour_blind_readers():
    assert least_gap(["tab:orange", "tab:green"], "protanopia") < 0.1
    assert min(least_gap(COLOURS, deficiency) for deficiency in DEFICIENCIES) > 0.1
