"""Asking each question, waiting for it, and passing its result on, in headless Chromium."""

import io
import re
import shlex
import zipfile

import numpy as np
import pandas as pd
import psutil
import pytest
from browsers import started_app
from playwright.sync_api import expect
from studies import table, traces, write_traces

from inoculum.cli import main


def link(page, name):
    return page.get_by_role("link", name=name)


def start(page, **typed):
    """By keyboard."""
    for label, value in typed.items():
        page.get_by_role("textbox", name=label.replace("_", " ")).fill(value)
    page.get_by_role("button", name="Start", exact=True).press("Enter")


def report(page):
    """Its heading, once the run is done."""
    expect(page.get_by_text("Repeat it").or_(page.get_by_role("alert"))).to_be_visible()
    assert page.get_by_role("alert").all_inner_texts() == []
    assert "script" not in page.locator("iframe").get_attribute("sandbox")
    return page.frame_locator("iframe").get_by_role("heading", level=1)


def downloaded(page, name):
    with page.expect_download() as download:
        page.locator(".files").get_by_role("link", name=name).first.press("Enter")
    return io.BytesIO(download.value.path().read_bytes())


def test_an_example_goes_from_runs_to_amounts_and_on_to_a_forecast(app, page):
    page.goto(app.address)
    page.get_by_role("button", name="HPLC runs").press("Enter")
    expect(page.locator(".heading")).to_contain_text("simulated records")
    expect(link(page, "Fill the gaps")).to_have_count(0)
    link(page, "How much is in them?").press("Enter")
    start(page)
    expect(report(page)).to_contain_text("Peaks")
    amounts = pd.read_csv(downloaded(page, "concentrations.csv"))
    truth = pd.read_json(app.root / "inoculum-results/examples/simulated-hplc/truth.json")
    true = truth["concentrations"].loc[amounts["file"]].str["ethanol"].to_numpy(float)
    assert np.corrcoef(amounts.filter(like="ethanol").iloc[:, 0], true)[0, 1] > 0.99

    link(page, "When will these batches be ready?").press("Enter")
    page.get_by_role("button", name="Browse for Running batches").press("Enter")
    early = amounts[amounts["batch"] == "B8"].sort_values("time (h)")[:3].assign(batch="new")
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Drop small files").press("Enter")
    text = early.to_csv(index=False).encode()
    chooser.value.set_files({"name": "new.csv", "mimeType": "text/csv", "buffer": text})
    expect(page.get_by_role("textbox", name="Running batches")).to_have_value(re.compile("new.csv"))
    start(page, Ready_when="glucose < 5")
    expect(report(page)).to_be_visible()
    assert list(pd.read_csv(downloaded(page, "batches.csv"))["batch"]) == ["new"]


def test_a_run_can_be_cancelled_fails_beside_its_cause_and_outlasts_a_reload(app, folder, page):
    rows = table(batches=4)[["batch", "day", "acid"]]
    rows.to_csv(folder / "jars.csv", index=False)
    page.goto(app.ask("kinetics", folder / "jars.csv"))
    start(page)
    page.get_by_role("button", name="Cancel").press("Enter")
    expect(page.get_by_text("You cancelled this run.")).to_be_visible()
    assert not [x for x in psutil.Process(app.process.pid).children() if "-P" in x.cmdline()]

    page.get_by_text("More options").click()
    expect(page.get_by_label("Scheduler")).to_have_count(0)
    start(page, Metadata="../../beyond.csv")
    expect(page.locator(".field", has=page.get_by_role("alert"))).to_contain_text("Metadata")
    start(page, Metadata="", Also_give_the_time_until="<b>pH</b> < 4")
    expect(page.get_by_text("This run could not be finished.")).to_be_visible()
    at_fault = page.locator(".field", has=page.get_by_role("alert"))
    expect(at_fault.get_by_role("textbox")).to_have_value("<b>pH</b> < 4")

    failed = page.url
    start(page, Also_give_the_time_until='"acid > 7"')
    expect(page).not_to_have_url(failed)
    expect(page.get_by_role("progressbar")).to_be_visible()
    page.reload()
    expect(report(page)).to_be_visible()
    assert len(pd.read_csv(downloaded(page, "batches.csv"))) == 4
    page.locator(".files").get_by_role("button", name="figure").press("Enter")
    assert b"<svg" in downloaded(page, ".svg").read()
    names = zipfile.ZipFile(downloaded(page, "as a zip")).namelist()
    assert any(name.endswith("/report.html") for name in names)


def test_edited_labels_are_compared_and_their_model_is_passed_on_to_new_samples(app, folder, page):
    records = traces(groups=3, each=1, signal=3)
    write_traces(records, folder / "study")
    write_traces(traces(groups=1, each=1, signal=3, seed=1), folder / "new")
    page.goto(app.data(folder / "study"))
    page.locator(".ag-row[row-id='run0.csv'] [col-id='c1']").click()
    page.evaluate("navigator.clipboard.writeText('sweet\\nsour\\n'.repeat(3))")
    page.keyboard.press("ControlOrMeta+V")
    expect(page.get_by_text("Your changes")).to_be_visible()
    link(page, "Which samples differ").press("Enter")
    start(page)
    expect(report(page)).to_be_visible()
    assert "sour" in downloaded(page, "differences.csv").read().decode()
    link(page, "study").press("Enter")
    # The result offers a model of its peak table by the same words.
    expect(page).to_have_url(re.compile(r"/data\?"))
    link(page, "Build a model").press("Enter")
    page.get_by_text("More options").click()
    start(page, Recipe="pls-da")
    expect(report(page)).to_be_visible()

    link(page, "Check new samples").press("Enter")
    page.get_by_label("Name or path").fill(str(folder / "new"))
    page.keyboard.press("Enter")
    expect(page.locator(".entries")).to_contain_text("run1.csv")
    page.get_by_role("button", name="Open this folder").press("Enter")
    start(page)
    expect(report(page)).to_be_visible()
    assert list(pd.read_csv(downloaded(page, "predictions.csv"))["prediction"]) == ["sweet", "sour"]


def test_gaps_are_filled_and_the_shown_command_repeats_that_after_a_restart(folder, page, app):
    rows = table(batches=3)[["batch", "day", "acid", "salt"]].round(2)
    rows.assign(acid=rows["acid"].mask(rows.index == 7)).to_csv(folder / "a b.csv", index=False)
    page.goto(app.data(folder / "a b.csv"))
    page.locator(".ag-row[row-id='1'] [col-id='D']").click()
    expect(page.get_by_role("combobox", name="Column", exact=True)).to_have_value("salt")
    page.get_by_role("combobox", name="Role", exact=True).press("ArrowDown")
    page.get_by_role("option", name="left out").click()
    expect(page.locator(".heading")).to_contain_text("3 columns")
    link(page, "Fill the gaps").press("Enter")
    start(page)
    expect(report(page)).to_be_visible()
    filled = downloaded(page, "full.csv").read()
    assert pd.read_csv(io.BytesIO(filled))["acid"][7] == pytest.approx(rows["acid"][7], abs=3)

    program, *arguments = shlex.split(page.get_by_label("Command", exact=True).inner_text())
    for edit in app.root.glob("inoculum-results/edits/a-b-*/*"):
        edit.unlink()
    arguments[arguments.index("--out") + 1] = str(folder / "again.csv")
    assert (program, main(arguments)) == ("inoculum", 0)
    assert (folder / "again.csv").read_bytes() == filled
    with started_app(app.root) as again:
        assert again.address.partition("key=")[2] != app.address.partition("key=")[2]
        other = page.context.new_page()
        other.goto(again.address)
        link(other, "Fill the gaps a b.csv").press("Enter")
        expect(report(other)).to_be_visible()
        other.close()


def test_synthetic_rows_are_made_and_judged_in_one_go(app, folder, page):
    table(batches=6)[["label", "acid", "sugar"]].to_csv(folder / "rows.csv", index=False)
    page.goto(app.ask("synthesize", folder / "rows.csv"))
    start(page, How_many_to_make="many")
    expect(page.get_by_role("alert")).to_contain_text("Give a whole number")
    start(page, How_many_to_make="20")
    expect(report(page)).to_be_visible()
    assert pd.read_csv(downloaded(page, "synthetic.csv"))["synthetic"].tolist() == [True] * 20
    expect(page.get_by_label("Command", exact=True)).to_contain_text("inoculum compare")
