"""Opening data, seeing what was understood and correcting it, in headless Chromium."""

import base64
import tomllib

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from studies import traces, with_columns, write_traces

import inoculum
from inoculum.data.records import Axis, Record
from inoculum.io.records.matrix import write_matrix
from inoculum.web.guard import UPLOAD_BYTES

MARKUP = "<img src=x onerror=alert(1)><a href='x'>`$&"
ROWS = [
    ["Trial of May", "", "", ""],
    ["", "", "", ""],
    ["jar", "day", "lactate (g/L)", MARKUP],
    *(["A", day, 1.5 + day, 7 - day] for day in range(4)),
    *(["B", day, 2.5 + 2 * day if day else "n.d.", 8 - day] for day in range(4)),
]


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def cell(page, row, column):
    return page.locator(f".ag-row[row-id='{row}'] [col-id='{column}']")


def facts(page):
    return page.locator(".heading [role=status]")


def choose(page, label, option):
    page.get_by_role("combobox", name=label, exact=True).press("ArrowDown")
    page.get_by_role("option", name=option).click()


def saved(page, name):
    """The text of one of the user's changes, as the page offers it."""
    address = page.get_by_role("link", name=name, exact=True).evaluate("link => link.href")
    return page.request.get(address).text()


def plotted(page, script):
    return page.locator(".plot").evaluate(f"plot => plot.{script}")


def until_plot(page, condition):
    page.wait_for_function(
        f"() => {{ let plot = document.querySelector('.plot'); return plot?.data && {condition} }}"
    )


def pixel(page, x, y=None):
    return page.locator(".plot").evaluate(
        """(plot, [x, y]) => {
            const box = plot.getBoundingClientRect(), {xaxis, yaxis} = plot._fullLayout;
            const down = y === null ? yaxis._length / 2 : yaxis.l2p(y);
            return [box.x + xaxis._offset + xaxis.l2p(x), box.y + yaxis._offset + down];
        }""",
        [x, y],
    )


def drag(page, start, end):
    page.mouse.move(*pixel(page, *start))
    page.mouse.down()
    page.mouse.move(*pixel(page, *end), steps=2)
    page.mouse.up()


def paste(page, text):
    page.evaluate("text => navigator.clipboard.writeText(text)", text)
    page.keyboard.press("ControlOrMeta+V")


def test_a_workbook_is_found_by_keyboard_and_corrected_in_its_own_cells(app, folder, page):
    with pd.ExcelWriter(book := folder / "trial.xlsx") as writer:
        pd.DataFrame(ROWS).to_excel(writer, sheet_name="May", header=False, index=False)
        tasting = pd.DataFrame({"taster": list("xyz"), "sour": [1, 5, 2], "sweet": [3, 4, 4]})
        tasting.to_excel(writer, sheet_name="Tasting", index=False)
    before = book.read_bytes()
    page.goto(app.address)
    page.get_by_label("Name or path").fill(str(folder))
    page.keyboard.press("Enter")
    expect(page.locator(".entries")).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")

    expect(facts(page)).to_contain_text("8 samples · 4 columns · 2 batches")
    marks = {(0, "A"): "left-out", (2, "B"): "header", (3, "A"): "batch", (3, "B"): "time"}
    for place, kind in marks.items():
        expect(cell(page, *place)).to_contain_class(f"is-{kind}")
    expect(cell(page, 2, "D")).to_have_text(MARKUP)

    cell(page, 3, "C").click()
    page.get_by_label("“n.d.” counts as").fill("0,25")
    page.keyboard.press("Enter")
    expect(cell(page, 7, "C")).to_have_text("n.d. → 0.25")
    cell(page, 3, "C").click()
    page.keyboard.press("ArrowRight")
    expect(page.get_by_role("combobox", name="Column", exact=True)).to_have_value(MARKUP)
    choose(page, "Role", "category")
    expect(cell(page, 4, "D")).to_contain_class("is-category")
    cell(page, 3, "A").click()
    expect(page.get_by_role("combobox", name="Column", exact=True)).to_have_value("jar")
    choose(page, "Role", "count")
    expect(page.get_by_role("alert")).to_contain_text("should hold numbers")
    button(page, "Leave out row 4").click()
    expect(cell(page, 3, "C")).to_contain_class("is-left-out")
    (folder / "reading.toml").write_text(saved(page, "Reading"), encoding="utf-8")
    table = inoculum.prepare(book, reading=folder / "reading.toml").table
    assert table.frame["lactate (g/L)"].tolist() == [2.5, 3.5, 4.5, 0.25, 4.5, 6.5, 8.5]
    assert table.roles.categories == (MARKUP,)

    choose(page, "Showing", "Tasting")
    button(page, "Read only this worksheet").click()
    expect(facts(page)).to_contain_text("3 samples")
    expect(page.get_by_role("link", name="When will")).to_have_count(0)
    assert tomllib.loads(saved(page, "Reading"))["options"] == {"sheet": "Tasting"}
    button(page, "Undo them all").click()
    button(page, "Undo").click()
    expect(page.get_by_role("link", name="When will")).to_be_visible()
    assert book.read_bytes() == before


def test_a_dropped_file_that_reads_two_ways_becomes_a_question(app, folder, page):
    page.goto(app.address)
    with (large := folder / "large.csv").open("wb") as file:
        file.truncate(UPLOAD_BYTES + 1)
    page.locator("input[type=file]").set_input_files(large)
    expect(page.get_by_role("alert")).to_contain_text("more than 50 MB")
    large.unlink()
    page.get_by_label("Name or path").fill(str(app.root / ".."))
    page.keyboard.press("Enter")
    expect(page.locator(".entries")).to_contain_text("leads out of")

    rows = "date,pH\n01/03/2024,6.1\n02/03/2024,5.2\n03/03/2024,4.4\n04/03/2024,4.1\n"
    file = {"name": "../<b>jar&.csv", "mimeType": "text/csv", "buffer": rows.encode()}
    page.locator("input[type=file]").set_input_files(file)
    expect(page.get_by_role("heading", level=1)).to_have_text("<b>jar&.csv")
    expect(page.locator(".question").get_by_role("button")).to_have_count(2)
    expect(cell(page, 1, "A")).to_have_text("01/03/2024")
    button(page, "Order of dates: day-first").press("Enter")
    expect(facts(page)).to_contain_text("time from 0 to 3 d")


def test_records_are_labelled_overlaid_cropped_and_named(app, folder, page):
    records = traces(groups=2, each=1)
    write_traces(with_columns(records, label=["a", MARKUP, "a", MARKUP]), folder)
    before = {path: path.read_bytes() for path in folder.iterdir()}
    page.goto(app.data(folder))
    until_plot(page, "plot.data.length == 2")
    expect(page.locator(".legendtext").nth(1)).to_contain_text(MARKUP[:15])

    cell(page, "run0.csv", "c1").click()
    page.keyboard.type("sour")
    page.keyboard.press("Enter")
    expect(facts(page)).to_contain_text("3 labels")
    cell(page, "run1.csv", "c2").click()
    paste(page, "day 1\tsample\r\nday 2\tblank\r\nday 3\texclude\r\n")
    expect(facts(page)).to_contain_text("3 records")
    paste(page, "x\twizard")
    expect(page.get_by_role("alert")).to_contain_text("wizard")
    paste(page, "dose\tFile\n5\tRUN1\n")
    expect(cell(page, "run1.csv", "c5")).to_have_text("5")
    assert saved(page, "Sample sheet").splitlines() == [
        "file,label,group,role,synthetic,dose",
        "run0.csv,sour,batch 0,sample,False,",
        f"run1.csv,{MARKUP},day 1,sample,False,5",
        "run2.csv,a,day 2,blank,False,",
        f"run3.csv,{MARKUP},day 3,exclude,False,",
    ]

    button(page, "Difference").click()
    until_plot(page, "plot.data.length == 1")
    drawn = np.frombuffer(base64.b64decode(plotted(page, "data[0].y.bdata")))
    assert drawn == pytest.approx(records.values[0] - records.values[1], abs=1e-4)
    button(page, "Overlaid").click()
    cell(page, "run2.csv", "c0").click()
    page.keyboard.press("Space")
    until_plot(page, "plot.data.length == 3")

    button(page, "Crop").click()
    expect(button(page, "Keep that")).to_be_visible()
    drag(page, (2,), (8,))
    until_plot(page, "plot.layout.shapes.length == 2")
    (crop,) = tomllib.loads(saved(page, "Reading"))["records"]["crop"]
    assert [float(end) for end in crop.partition("=")[2].split(":")] == pytest.approx([2, 8], 0.02)

    button(page, "Name a peak").click()
    expect(button(page, "Type a place")).to_be_visible()
    page.mouse.move(*pixel(page, 6.9))
    expect(page.locator(".hovertext")).to_be_visible()
    page.mouse.click(*pixel(page, 6.93))
    page.get_by_label("Compound", exact=True).fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.locator(".annotation-text")).to_have_text(MARKUP)
    name, time = saved(page, "List of compounds").splitlines()[1].split(",")
    assert (name, float(time)) == (MARKUP, pytest.approx(7, abs=0.04))
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_map_shows_a_narrow_peak_whole_and_in_detail_when_zoomed(app, folder, page):
    axes = Axis("emission", "nm", np.arange(1000.0)), Axis("excitation", "nm", np.arange(40.0))
    for name, row in (("a.csv", 501), ("b.csv", 700)):
        values = np.zeros((1000, 40))
        values[row, 20] = 100
        write_matrix(Record(values, axes, "spectrum"), folder / name)
    page.goto(app.data(folder))
    until_plot(page, "plot.data.length == 1")

    def peak():
        z, y = (base64.b64decode(plotted(page, f"data[0].{axis}.bdata")) for axis in "zy")
        return np.frombuffer(y)[np.frombuffer(z, "f4").reshape(len(y) // 8, -1).max(axis=1) > 0]

    assert peak() == pytest.approx([501], abs=1.5)
    drag(page, (10, 400), (30, 600))
    until_plot(page, "parseInt(plot.data[0].z.shape) < 220")
    assert peak() == [501]
    cell(page, "b.csv", "c0").click()
    page.keyboard.press("Space")
    until_plot(page, "plot.data.length == 2 && plot.layout.xaxis2.matches == 'x'")
    button(page, "Show all").press("Enter")
    until_plot(page, "plot.layout.yaxis.range[1] == 999")
    page.set_viewport_size({"width": 768, "height": 1024})
    page.wait_for_function("document.documentElement.scrollWidth <= 768")
