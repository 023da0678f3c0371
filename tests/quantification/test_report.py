"""The report has the figures that the study allows, and their numbers are the result's."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from peak_studies import runs_with

import inoculum
from inoculum.simulation.gcims import simulate_records

MARKUP = "_<b>$x$"


def test_a_labelled_time_course_has_every_figure_of_traces(tmp_path):
    batch, hour = np.indices((6, 3)).reshape(2, -1)
    heights = np.random.default_rng(0).lognormal(4, 0.05, (18, 3))
    heights[:, 1] *= (1 + hour) * (1 + batch % 2)
    label = np.where(batch % 2, MARKUP, "=plain")
    runs = runs_with(heights, label=label, group=batch, hour=6 * hour)
    result = inoculum.peaks(runs, tmp_path)
    assert {path.stem for path in (tmp_path / "figures").glob("*.svg")} == {
        *("overlaid-traces", "integrated-peaks", "volcano", "amounts-by-label", "gallery"),
        *("amounts-against-time", "difference-traces", "pca", "heat-map"),
    }
    name = result.table.peaks["peak"][1]
    course = pd.read_csv(tmp_path / "figures" / "amounts-against-time.csv").set_index("file")
    course = course.loc[runs.samples["file"]]
    assert list(course["hour"]) == list(6 * hour)
    true = heights[:, 1] * 0.07 * np.sqrt(2 * np.pi)
    assert course[f"{name} area"].to_numpy() == pytest.approx(true, rel=0.02)
    pca = pd.read_csv(tmp_path / "figures" / "pca.csv").dropna(subset="peak").set_index("peak")
    assert pca.filter(like="PC1").iloc[:, 0].idxmax() == name
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<b>" not in html and f"The clearest is {name}" in html
    assert "_&lt;b&gt;$x$" in (tmp_path / "figures" / "pca.svg").read_text(encoding="utf-8")


def test_one_run_without_a_label_has_a_report():
    result = inoculum.peaks(runs_with(np.array([[50.0, 20]])))
    assert result.differences is None
    assert [picture.name for picture in result.page().pictures] == ["integrated-peaks"]


def test_unlabelled_maps_get_a_gallery_and_difference_maps_with_colour_bars():
    records = simulate_records((120, 64), batches=1, hours=2, classes=2)
    result = inoculum.peaks(replace(records, samples=records.samples.assign(label="", hour="")))
    pictures = {picture.name: picture.image.decode() for picture in result.page().pictures}
    assert ">intensity<" in pictures["peak-map"] and "highest<" in pictures["gallery"]
    assert ">difference in intensity<" in pictures["difference-maps"]
