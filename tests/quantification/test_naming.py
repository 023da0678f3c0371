"""Names from a list, and retention indices from a ladder."""

import numpy as np
import pandas as pd
import pytest
from record_files import lines, saved
from scipy.stats import norm

import inoculum
from inoculum.core.errors import InputError
from inoculum.core.options import TextOptions
from inoculum.data.records import Axis
from inoculum.quantification.compounds import read_compounds
from inoculum.quantification.ladder import _rungs_of_run, indexed
from inoculum.quantification.naming import named
from inoculum.quantification.peak_table import PeakTable
from inoculum.quantification.request import PeaksRequest


def table_of(times, areas=None, **columns):
    names = [f"p{at}" for at in range(len(times))]
    peaks = pd.DataFrame({"peak": names, "retention_time": times, "width": 0.05, **columns})
    areas = np.atleast_2d(np.ones(len(times)) if areas is None else areas).astype(float)
    axes = (Axis("retention_time", "min", np.arange(40.0)),)
    return PeakTable(peaks, pd.DataFrame(index=range(len(areas))), areas, areas, {}, axes, [])


@pytest.fixture
def name(tmp_path):
    def name(table, text, amounts=None):
        compounds = read_compounds(saved(tmp_path / "list.csv", text), TextOptions())
        return named(table, compounds, amounts)

    return name


def codes(notes):
    return {note.code for note in notes if hasattr(note, "code")}


def test_a_list_as_a_lab_saves_it_names_the_peaks(name):
    text = "Our acids\n\nName;CAS;RT [sec]\nlactate;50-21-5;301,5\n;;\nacetate;64-19-7;598,2\n"
    table = name(table_of([5.0, 7.0, 10.0]), text)
    assert table.peaks["peak"].tolist() == ["lactate", "p1", "acetate"]
    assert not table.notes


def test_near_misses_conflicts_and_missing_compounds_are_shown(name):
    text = "compound,retention_time\na,5.00\nb,5.04\nc,10.55\nd,30\ne,20.01\nf,15.0\n"
    table = name(table_of([5.0, 10.0, 15.0, 19.95, 20.1]), text)
    assert table.peaks["compound"].tolist() == ["a", "", "f", "e", ""]
    assert table.peaks["also_near"].tolist() == ["b", "c", "", "", "e"]
    assert codes(table.notes) == {
        *("compound-conflict", "near-miss", "missing-compound", "ambiguous-compound")
    }


def test_a_list_from_a_newer_column_is_stretched_as_a_whole(name):
    times = np.array([5.0, 10.0, 10.4, 20.0])
    text = "compound,rt\n" + "".join(f"c{at},{1.04 * x:.2f}\n" for at, x in enumerate(times))
    assert name(table_of(times), text).peaks["peak"].tolist() == ["c0", "c1", "c2", "c3"]


def test_the_peak_that_rises_with_the_standards_beats_a_nearer_one(name):
    table = table_of([10.0, 10.3], [[50, 1], [51, 2], [49, 4], [50, 0]])
    amounts = pd.DataFrame({"a": [1, 2, 4, np.nan]})
    assert name(table, "compound,rt\na,10.05\n", amounts).peaks["compound"].tolist() == ["", "a"]


def test_drift_time_tells_compounds_apart_and_the_dimer_follows_its_monomer(name):
    table = table_of([5.0] * 3, drift_time=[1.1, 1.2, 1.35], dimer_of=["", "", "p0"])
    peaks = name(table, "compound,rt,Dt [RIPrel]\nb,5,1.205\na,5,1.095\n").peaks
    assert peaks["peak"].tolist() == ["a", "b", "a (dimer)"]
    assert peaks["dimer_of"].tolist() == ["", "", "a"]


@pytest.mark.parametrize(
    ("text", "fact"),
    [
        ("thing,rt\na,1\n", "no column `compound`"),
        ("compound,cas\na,1\n", "retention_time"),
        ("compound,rt\na,early\n", "'early'"),
        ("compound,RI\na,800\n", "ladder"),
    ],
)
def test_a_list_that_cannot_be_used_says_why(name, text, fact):
    with pytest.raises(InputError, match=fact):
        name(table_of([1.0]), text)


@pytest.mark.parametrize(
    ("times", "halfway"), [([2, 4, 6, 8], 5.0), ([1, 2, 4, 8], 8**0.5)], ids=["ramp", "isothermal"]
)
def test_a_table_of_rungs_gives_indices_that_name_peaks(tmp_path, name, times, halfway):
    rows = "".join(f"C{8 + at},{time}\n" for at, time in enumerate(times))
    request = PeaksRequest("", ladder=saved(tmp_path / "rungs.csv", "alkane,RT (min)\n" + rows))
    table = indexed(table_of([halfway, 30.0]), request, None)
    np.testing.assert_allclose(table.peaks["retention_index"], [950, np.nan])
    assert name(table, "compound,RI,rt\na,955,99\n").peaks["compound"].tolist() == ["a", ""]


@pytest.mark.parametrize(
    "times", [3 + 20 * np.log1p(np.arange(9) / 8), 0.5 + 0.4 * 1.8 ** np.arange(9)]
)
def test_a_solvent_an_impurity_and_a_missing_rung_do_not_move_the_others(tmp_path, times):
    seen = dict.fromkeys(np.delete(times, 5), 1.0) | {0.3: 200, 0.7 * times[2] + 0.3 * times[3]: 1}
    ladder = table_of(sorted(seen), [seen[time] for time in sorted(seen)])
    rungs, notes = _rungs_of_run(ladder, tmp_path / "alkanes C8-C16.cdf", None, ladder)
    assert rungs.to_dict() == {800 + 100 * at: x for at, x in enumerate(times) if at != 5}
    assert codes(notes) == {"missing-rung", "extra-rung"}


def test_alkanes_that_are_not_named_are_not_guessed(tmp_path):
    ladder = table_of([1.0, 2.0, 3.0])
    with pytest.raises(InputError, match="rungs"):
        _rungs_of_run(ladder, tmp_path / "ladder.cdf", None, ladder)


def test_a_run_of_alkanes_indexes_a_trace_whatever_is_cropped(tmp_path):
    times, rng = np.arange(3000) / 200, np.random.default_rng(0)

    def write(name, tops):
        signal = norm.pdf(times[:, None], tops, 0.03).sum(axis=1) + rng.normal(0, 0.01, len(times))
        return saved(tmp_path / name, "time_min,intensity\n" + lines(times, signal))

    ladder, run = write("alkanes.csv", [2, 5, 8, 11, 14]), write("run.csv", [6, 12.5])
    result = inoculum.peaks(run, ladder=ladder, rungs="C8-C12", crop=["retention_time=4:"])
    np.testing.assert_allclose(result.table.peaks["retention_index"], [933.3, 1150], atol=0.5)
