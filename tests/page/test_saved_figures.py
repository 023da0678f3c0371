"""A report's figures are saved as SVG with their numbers, and the user's files are left alone."""

from dataclasses import dataclass
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from studies import traces, write_traces

import inoculum
from inoculum.core.options import RunOptions
from inoculum.data.records import Axis
from inoculum.page.figures import draw_map, panels, picture
from inoculum.page.page import Page, Picture, Section
from inoculum.page.result import REPORT, Outputs, Result

ODD = "=SUM(A1) <b> $x$ & β\x07"


@dataclass(frozen=True)
class Drawn(Result):
    names: tuple[str, ...]

    def page(self):
        numbers = pd.DataFrame({"series": [ODD], "hour": [2.5]})
        pictures = [Picture(name, "", b"<svg/>", "svg", numbers) for name in self.names]
        return Page("", [], [Section("", pictures)])


def write(folder, *names, overwrite=False):
    return Outputs(RunOptions(overwrite=overwrite), folder, [REPORT]).write(Drawn(names))


def saved(folder):
    return sorted(path.name for path in (folder / "figures").glob("[!.]*"))


def texts(drawn):
    return [text.text for text in ElementTree.fromstring(drawn.image).findall(".//{*}text")]


def test_the_numbers_are_those_that_were_drawn_and_the_text_is_text():
    @picture
    def _growth_figure():
        figure, (curves, bars) = panels(2)
        curves.errorbar([1, 2], [10, 1000], [[1, 2], [3, 4]], label=ODD)
        curves.fill_between([1, 2], [5, 6], [7, 8])
        curves.axhline(15, label="limit of detection")
        curves.set(title="growth", xlabel="time (h)", ylabel="OD", yscale="log")
        curves.legend()
        bars.barh([0, 1], [0.25, 0.5], tick_label=["acid", "sugar"])
        bars.set(title="shares", xlabel="share", ylabel="compound")
        figure.set_label("../OD 600")
        return figure, ""

    drawn = _growth_figure()
    numbers = drawn.numbers.set_index("series")
    assert drawn.name == "growth-od-600"
    points = numbers.loc[ODD, ["time (h)", "OD", "OD low", "OD high"]]
    assert points.to_numpy().tolist() == [[1, 10, 9, 13], [2, 1000, 998, 1004]]
    assert numbers.loc["band", ["OD low", "OD high"]].to_numpy().tolist() == [[5, 7], [6, 8]]
    assert numbers.loc["limit of detection", "OD"] == 15
    bars = numbers.loc["bars", ["panel", "compound", "share"]].to_numpy().tolist()
    assert bars == [["shares", "acid", 0.25], ["shares", "sugar", 0.5]]
    assert {ODD[:-1], "time (h)", "100"} <= set(texts(drawn))
    assert drawn.image == _growth_figure().image


def test_an_axis_of_dates_gives_dates():
    @picture
    def course():
        figure, [plot] = panels(1)
        plot.plot(pd.to_datetime(["2024-03-01 06:30", "2024-03-09 00:00"]).to_numpy(), [1, 2])
        return figure, ""

    assert list(course().numbers["x"]) == ["2024-03-01 06:30", "2024-03-09 00:00"]


def test_a_large_map_gets_a_colour_bar_stays_small_and_keeps_its_narrow_peak():
    @picture
    def spectrum():
        figure, [plot] = panels(1)
        values = np.zeros((5000, 3))
        values[2500, 1] = 7
        axes = Axis("retention_time", "s", np.arange(5000.0)), Axis("mz", "", np.array([4, 5, 6]))
        draw_map(plot, values, axes, label="counts")
        return figure, ""

    drawn = spectrum()
    column = drawn.numbers.set_index("retention time (s)")["m/z = 5.0"]
    assert column.max() == 7 and column.idxmax() == pytest.approx(2500, abs=30)
    assert "counts" in texts(drawn) and len(drawn.image) < 30_000


def test_overwriting_removes_earlier_figures_and_never_the_users_own(tmp_path):
    (tmp_path / "figures").mkdir()
    (tmp_path / "figures" / "volcano.svg").write_text("mine")
    write(tmp_path, "pca", "volcano")
    with pytest.raises(inoculum.InputError, match="exists"):
        write(tmp_path, "pca")
    result = write(tmp_path, "volcano", overwrite=True)
    assert saved(tmp_path) == ["volcano-2.csv", "volcano-2.svg", "volcano.svg"]
    assert (tmp_path / "figures" / "volcano.svg").read_text() == "mine"
    assert pd.read_csv(result.written[1])["series"].tolist() == [f"'{ODD}"]


def test_a_file_in_the_place_of_the_folder_is_refused_before_the_work(tmp_path):
    (tmp_path / "figures").write_text("mine")
    with pytest.raises(inoculum.InputError, match="not a folder"):
        Outputs(RunOptions(overwrite=True), tmp_path, [REPORT])


def test_figures_saved_among_the_runs_are_not_taken_for_runs(tmp_path):
    runs = write_traces(traces(groups=2), tmp_path / "runs")
    before = str(inoculum.inspect(runs))
    write(runs / "result", "pca")
    assert str(inoculum.inspect(runs)) == before
