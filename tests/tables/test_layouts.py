"""However a lab lays out its samples, they become a sample a row."""

import numpy as np
import pandas as pd
import pytest

import inoculum
from inoculum.core.errors import InputError
from inoculum.core.notes import texts
from inoculum.data.roles import outer_batch

WELLS = [f"{row}{column}" for row in "AB" for column in (1, 2, 3)]
HOURS = [0, 2, 4, 6]
OD = np.round(0.1 + np.outer([1, 2, 3, 4, 5, 6], [0.01, 0.05, 0.12, 0.17]), 3)


def lines(*rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def by_time(times, values=OD, before=()):
    return [[time, *before, *column] for time, column in zip(times, values.T, strict=True)]


def by_well(names=WELLS, values=OD, before=()):
    return [[name, *before, *row] for name, row in zip(names, values, strict=True)]


def plate(title, values):
    return [[title], ["", 1, 2, 3], ["A", *values[:3]], ["B", *values[3:]], []]


CLOCKS = [f"{hour}:00:00" for hour in HOURS]
SECONDS = [3600 * hour for hour in HOURS]
CURVES = {
    "wells in columns": lines(["Time (h)", *WELLS], *by_time(HOURS)),
    "a time without a name": lines(["", *WELLS], *by_time(CLOCKS)),
    "a preamble, a temperature and unread times": lines(
        *(["Reader", "Synergy"], ["Date", "2024-03-01"], [], ["600"], []),
        ["Time", "T° 600", *WELLS],
        *by_time(CLOCKS, before=[30.1]),
        *(["0:00:00"], ["0:00:00"], [], ["Results"], ["Max V", 1.5, 2.5]),
    ),
    "numbered vessels": lines(["hour", *(f"Flask {n}" for n in range(6))], *by_time(HOURS)),
    "one name over all": lines(["hour", *["OD"] * 6], *by_time(HOURS)),
    "names under a measure": lines(["OD600"], ["hour", *"uvwxyz"], *by_time(HOURS)),
    "strains over replicates": lines(
        ["hour", "wild", "", "", "mutant", "", ""], ["", 1, 2, 3, 1, 2, 3], *by_time(HOURS)
    ),
    "a clock that passes midnight": lines(
        ["Time", *WELLS], *by_time(["20:00", "22:00", "0:00", "2:00"])
    ),
    "wells in rows": lines(["", *(f"{second}s" for second in SECONDS)], *by_well()),
    "cycles, times and temperatures": lines(
        *(["Mode", "Absorbance"], ["Wavelength", 600, "nm"], []),
        *(["Cycle Nr.", 1, 2, 3, 4], ["Time [s]", *SECONDS], ["Temp. [°C]", 30, 30.1, 30, 30]),
        *by_well(),
        *([], ["End Time:", "2024-03-01 12:00"]),
    ),
    "contents beside wells": lines(
        ["Well", "Content", *["Raw Data (600)"] * 4],
        ["", "Time", *(f"{hour} h 0 min" for hour in HOURS)],
        *by_well(before=["Sample X"]),
    ),
    "batches in rows, with their mean": lines(
        ["Ansatz", *(f"{hour} h" for hour in HOURS), "notes"],
        *by_well("uvwxyz"),
        ["Mittel", *OD.mean(axis=0).round(3)],
    ),
    "unnumbered replicates in rows": lines(
        ["strain", *(f"{hour}h" for hour in HOURS)], *by_well(["wild"] * 3 + ["mutant"] * 3)
    ),
    "a plate for each time": lines(
        *(
            row
            for at, hour in enumerate(HOURS)
            for row in plate(f"Cycle {at} ({hour} h)", OD[:, at])
        )
    ),
    "a time beside each curve": lines(
        [cell for name in "uvwxyz" for cell in (name, "", "")],
        ["hour", "OD", ""] * 6,
        *([cell for od in OD[:, at] for cell in (hour, od, "")] for at, hour in enumerate(HOURS)),
    ),
    "a heading over each curve": lines(
        ["hour", "OD"],
        *(
            row
            for name, curve in zip("uvwxyz", OD, strict=True)
            for row in [[f"Jar {name}"], *zip(HOURS, curve, strict=True)]
        ),
    ),
    "a header over each curve": lines(
        *(row for curve in OD for row in [["hour", "OD"], *zip(HOURS, curve, strict=True)])
    ),
}


def curves_of(table, measure=None):
    frame, roles = table.frame, table.roles
    hours = (frame[roles.time] - frame[roles.time][0]) / (3600 if table.time_unit == "s" else 1)
    wide = frame.assign(hours=hours).pivot_table(
        measure or roles.numbers[-1], roles.batch, "hours", sort=False
    )
    assert list(wide) == HOURS and wide.size == len(frame)
    return wide.to_numpy()


@pytest.mark.parametrize("form", CURVES)
def test_growth_curves_become_a_row_for_each_curve_and_time(write, form):
    table = inoculum.inspect(write(CURVES[form])).data
    np.testing.assert_array_equal(curves_of(table), OD)


@pytest.mark.parametrize(
    "titles", [("OD:600", "GFP:485"), ("Label: OD600", "Label: RFU"), ("", "")]
)
@pytest.mark.parametrize("turned", [False, True])
def test_a_second_read_of_a_plate_is_a_second_column(load, titles, turned):
    rows = []
    for title, values, lag in zip(titles, (OD, 2000 * OD), (0, 50), strict=True):
        times = [second + lag for second in SECONDS]
        block = [["Time [s]", *WELLS], *by_time(times, values)]
        rows += [[title], *(zip(*block, strict=True) if turned else block), []]
    table = load(lines(*rows))
    first, second = table.roles.numbers
    np.testing.assert_array_equal(curves_of(table, first), OD)
    np.testing.assert_array_equal(curves_of(table, second), 2000 * OD)


@pytest.mark.parametrize(
    "text",
    [
        "day,Jar A,,Jar B,\n,pH,Brix,pH,Brix\n0,6,20,7,21\n1,5,15,6,16\n2,4,10,5,11\n",
        "day,pH,pH,Brix,Brix\n,A,B,A,B\n0,6,7,20,21\n1,5,6,15,16\n2,4,5,10,11\n",
        "jar,what,Day 0,Day 1,Day 2\nA,pH,6,5,4\n,Brix,20,15,10\nB,pH,7,6,5\n,Brix,21,16,11\n",
        "A\nday,pH,Brix\n0,6,20\n1,5,15\n2,4,10\n\nB\nday,pH,Brix\n0,7,21\n1,6,16\n2,5,11\n",
    ],
)
def test_batches_with_several_measures_keep_each_in_its_column(load, text):
    table = load(text)
    assert table.frame["pH"].tolist() == [6, 5, 4, 7, 6, 5]
    assert table.frame["Brix"].tolist() == [20, 15, 10, 21, 16, 11]
    assert table.frame[table.roles.time].tolist() == [0, 1, 2] * 2
    assert table.frame[table.roles.batch].nunique() == 2


@pytest.mark.parametrize(
    "text",
    [
        "Sample,K1,K2,K3,K4\nkind,a,a,b,b\nx,1,2,3,4\ny,5,6,7,9\n",
        "Compound,K1,K2,K3,K4\nx,1,2,3,4\ny,5,6,7,9\n",
        "Analyte,Unit,K1,K2,K3,K4,Mean\nx,g/L,1,2,3,4,2.5\ny,mM,5,6,7,9,6.75\n",
        ",Sample 1,Sample 2,Sample 3,Sample 4\nx,1,2,3,4\ny,5,6,7,9\n",
        ",K1,K2,K3,K4\nx,1,2,3,4\ny,5,6,7,9\nz,4000,3000,3500,5000\n",
        "Parameter,Gouda,Brie,Feta,Edam\nx,1,2,3,4\ny,5,6,7,9\npH,5,6,5,4\nfat (%),20,30,25,28\n",
        "Parameter,Day 0,Day 1,Day 2,Day 3\nx,1,2,3,4\ny,5,6,7,9\n",
    ],
)
def test_samples_in_columns_are_turned(load, text):
    frame = load(text).frame
    assert (frame["x"].tolist(), frame["y"].tolist()) == ([1, 2, 3, 4], [5, 6, 7, 9])


@pytest.mark.parametrize(
    "text",
    [
        "day,B1,B2,G1,G2\n0,1,2,3,4\n1,2,3,4,5\n2,3,4,5,7\n",
        "cheese,x1,x2,x3\nGouda,1,2,3\nBrie,200,300,400\nFeta,5,3,4\n",
        "strain,rep1,rep2,rep3\nwild,1,2,3\nsour,200,300,400\nred,5,3,4\n",
        "label,0 h,6 h,12 h\na,1,2,3\na,1,3,4\nb,1,1,2\n",
        "name,pH,acid,Brix\nlost,,,\nb,4,2,10\nc,5,3,12\n",
        "batch,day,pH\nA,0,6\nA,1,5\n\nB,0,spilled\nB,1,4\nB,2,3\n\nC,0,n.d.\nC,1,4.5\n",
        "animal,milk,fat\nMax,20,4\nBella,25,3.5\nDaisy,22,3.9\nMin,23,4.1\nRosa,21,3.7\n",
        "kind,pH,acid\nSD,3.9,8\nyeast,5.5,2\nSD,4,7\nyeast,5.4,3\nSD,3.8,9\n",
        "compound,RT,area,height\nethanol,2.1,51000,900\nacetate,3.5,72000,1300\nlactate,4,3e4,700\n",
        "dose,pH,acid\n1,4,2\n2,5,3\n4,6,5\n8,7,6\n16,8,9\ncontrol,3,1\n",
    ],
)
def test_tables_that_only_resemble_another_layout_stay_as_they_are(load, write, text):
    expected = pd.read_csv(write(text), keep_default_na=False)
    frame = load(text, courses=False).frame
    assert (list(frame), len(frame)) == (list(expected), len(expected))


def test_rows_that_could_be_batches_or_measures_are_refused_until_the_user_says(load):
    text = "day,0,1,2\nred,4,5,6\nblue,5,6,8\n"
    with pytest.raises(InputError, match=r"curves-in-rows.*batches.*columns.*measures"):
        load(text)
    assert load(text, layout="columns").frame["blue"].tolist() == [5, 6, 8]
    assert load(text, layout="curves-in-rows").frame["value"].tolist() == [4, 5, 6, 5, 6, 8]
    assert load(text, layout="rows").frame.shape == (2, 4)


def test_a_table_without_a_header_keeps_its_first_row(load):
    table = load(lines(*by_well()))
    assert table.frame.iloc[:, 0].tolist() == WELLS
    assert "No header" in texts(table.notes)[0]


def test_a_header_of_two_rows_names_each_column_once(load):
    table = load("id,acid,,sugar,\n,mean,sd,mean,sd\na,1,0.1,9,0.3\nb,2,0.2,8,0.4\nc,3,0.1,7,0.2\n")
    assert list(table.frame) == ["id", "acid mean", "acid sd", "sugar mean", "sugar sd"]


SAMPLES = "S1,4.12,10.5\nS2,4.36,12.1\nS3,3.98,11.4\nS4,4.55,13.0\n"


@pytest.mark.parametrize(
    "closing",
    [
        "Moyenne,4.25,11.75\nÉcart type,0.25,1.06\n",
        ",4.2525,11.75\n",
        "\n平均,4.25,11.8\nn,4,4\n",
        "Mean (n=4),4.25,11.75\nCV %,5.9,9.0\n",
        "Total,,47.0\n* measured twice\n",
        "Lägst,3.98,10.5\nHögst,4.55,13.0\nMedel,4.25,11.75\n",
        "LOD,0.1,0.5\n",
        "\nValues are means of three readings\n",
    ],
)
def test_rows_that_summarise_or_remark_are_no_samples_in_any_language(load, closing):
    table = load("sample,pH,sugar\n" + SAMPLES + closing)
    assert table.frame["sample"].tolist() == ["S1", "S2", "S3", "S4"]
    assert "Left out" in texts(table.notes)[0]


def test_a_summary_is_found_by_a_label_in_the_last_column_under_a_row_of_dashes(load):
    text = "a,b,c,name\n-,-,-,\n1,5,2,S1\n2,7,4,S2\n6,9,3,S3\n3,7,3,Mean\n"
    assert load(text).frame["name"].tolist() == ["S1", "S2", "S3"]


def test_a_mean_under_each_group_is_no_sample(load):
    text = "kind,rep,pH,acid\na,1,4.1,2\na,2,4.5,3\na,media,4.3,2.5\n"
    frame = load(text + "b,1,5.2,7\nb,2,5.8,9\nb,media,5.5,8\n").frame
    assert frame["pH"].tolist() == [4.1, 4.5, 5.2, 5.8]


@pytest.mark.parametrize("name", ['""', "X", "...1", "Unnamed: 0", "#"])
def test_row_numbers_are_no_measure(load, name):
    assert load(f"{name},pH\n1,4.5\n2,4.1\n3,3.9\n").roles.numbers == ("pH",)


@pytest.mark.parametrize(
    ("name", "codes"),
    [
        ("ferment_id", [1, 2, 3]),
        ("Kolben", [7, 8, 9]),
        ("통", ["가", "나", "다"]),
        ("Nr", [1, 2, 3]),
    ],
)
def test_a_column_within_which_time_runs_forward_is_the_batch(load, name, codes):
    rows = [(code, day, 7 - day / 2) for at, code in enumerate(codes) for day in (0, 1, 3 + at)]
    assert load(lines([name, "day", "pH"], *rows)).roles.batch == name


def test_a_dose_that_tells_batches_apart_stays_a_number(load):
    rows = [(heat, day, 7 - day * heat / 50) for heat in (20, 30, 37) for day in range(3)]
    table = load(lines(["heat", "day", "pH"], *rows))
    assert table.frame[table.roles.batch].nunique() == 3
    assert "heat" in set(table.roles.numbers) & set(table.roles.constants)


@pytest.mark.parametrize(
    ("name", "codes", "is_batch"),
    [
        ("Fass", ["C1", "C2", "C3", "C4", "C5"], True),
        ("vache", ["Bella", "Rosa", "Lila", "Noire", "Douce"], True),
        ("cow_id", [11, 25, 31, 47, 52], True),
        ("treatment", ["T1", "T2", "T3", "T4", "T5"], False),
        ("harvest date", [f"2024-03-0{day}" for day in (4, 1, 5, 2, 3)], False),
        ("salt", [1, 2, 3, 4, 5], False),
    ],
)
def test_without_a_time_codes_with_a_few_rows_each_are_batches(load, name, codes, is_batch):
    rows = [(code, 4 + at / 7 + n / 50) for at, code in enumerate(codes) for n in range(3)]
    assert load(lines([name, "pH"], *rows)).roles.batch == (name if is_batch else None)


@pytest.mark.parametrize(
    ("header", "cells", "hours"),
    [
        ("day,time", ["1,08:00", "1,20:00", "2,08:00", "2,14:00"], [0, 12, 24, 30]),
        ("Tag,Stunde", ["0,8", "0,20", "1,8", "1,14"], [0, 12, 24, 30]),
        ("date,time", ["2024-03-01,8h00", ",20h00", "2024-03-02,8h00", ",14h00"], [0, 12, 24, 30]),
        ("time", ["8:00 AM", "8:00 PM", "6:00 AM", "2:00 PM"], [0, 12, 22, 30]),
        ("time (mm:ss)", ["00:00", "15:00", "30:00", "90:00"], [0, 0.25, 0.5, 1.5]),
        ("time", ["0:00:00", "12:00:00", "1.00:00:00", "1.06:00:00"], [0, 12, 24, 30]),
        ("time", ["0 h", "12 h", "1 d", "1 d 6 h"], [0, 12, 24, 30]),
        ("Time (hrs)", ["0 (8am)", "12 (8pm)", "24 (8am)", "30 (2pm)"], [0, 12, 24, 30]),
        ("Gärdauer (h)", ["0", "12", "24", "30"], [0, 12, 24, 30]),
    ],
)
def test_each_way_of_noting_the_time_gives_the_same_hours(load, header, cells, hours):
    rows = (f"{batch},{cell},{at}.5\n" for batch in "AB" for at, cell in enumerate(cells))
    table = load(f"batch,{header},acid\n" + "".join(rows))
    times = table.frame[table.roles.time] * {"d": 24, "h": 1, "min": 1 / 60}[table.time_unit]
    assert table.roles.batch == "batch"
    np.testing.assert_allclose(times - times[0], hours * 2)


def test_times_of_day_that_lie_days_apart_are_not_taken_as_the_time(load):
    table = load("batch,time,pH\nA,09:10,6\nA,08:50,5\nA,09:30,4\nB,10:00,6\nB,09:00,5\n")
    assert (table.roles.time, table.roles.batch) == (None, "batch")


def test_unnumbered_replicates_are_imputed_apart_and_kept_together_in_folds(load, write):
    rows = [
        (site, part, day, round(7 - day - at / 3 + n / 100, 2))
        for at, (site, part) in enumerate((s, p) for s in ("hill", "vale") for p in ("in", "out"))
        for day in range(4)
        for n in range(3)
    ]
    path = write(lines(["site", "part", "day", "pH"], *rows))
    assert inoculum.inspect(path).facts["batches"] == 4
    table = load(path)
    assert table.frame[table.roles.batch].nunique() == 12
    assert table.frame[outer_batch(table.roles.batch)].nunique() == 4


def test_setpoints_that_happen_to_add_up_to_one_are_no_parts(load):
    table = load(lines(["a", "b", "c", "OD"], *([0.1, 0.2, 0.7, 2 + n] for n in range(9))))
    assert not table.roles.parts


def test_names_that_stand_only_in_their_first_row_hold_for_the_rest(load):
    frame = load("label,jar,pH\nx,J1,4\n,,5\n,J2,6\n,,7\ny,J3,3\n,,2\n,J4,1\n,,8\n").frame
    assert frame["label"].tolist() == list("xxxxyyyy")
    assert frame["jar"].tolist() == [f"J{n}" for n in (1, 1, 2, 2, 3, 3, 4, 4)]
    assert load("label,pH\nx,4\n,5\n,6\ny,7\n,3\n").frame["label"].count() == 2


@pytest.mark.parametrize("digits", [0, 1])
def test_controls_among_coded_samples_are_not_taken_for_statistics(load, digits):
    rng = np.random.default_rng(0)
    for _ in range(12):
        names = rng.permutation([*(f"K{n}" for n in range(12)), *["wild"] * 3, "blank"])
        rows = zip(names, rng.normal(5, 1, 16).round(digits), strict=True)
        assert len(load(lines(["strain", "score"], *rows)).frame) == 16


@pytest.mark.parametrize(
    ("header", "keys", "every"),
    [
        ("site,day", [f"{site},{day}" for site in "uv" for day in range(3) for _ in "12"], "12h"),
        ("batch,day,time", [f"{b},{d},{t}:00" for b in "uv" for d in "12" for t in (8, 16)], "12h"),
        ("batch,time", [f"{batch},{hour}:00" for batch in "uv" for hour in (14, 20, 2, 8)], "3h"),
    ],
)
def test_a_table_with_added_times_reads_back_with_them(write, tmp_path, header, keys, every):
    steps = np.arange(len(keys)) % (len(keys) // 2) // 2
    path = write(
        f"{header},pH\n"
        + "".join(f"{key},{7 - step}\n" for key, step in zip(keys, steps, strict=True))
    )
    filled = inoculum.impute(path, tmp_path / "full.csv", every=every, jobs=1).table
    again = inoculum.inspect(tmp_path / "full.csv").data
    assert again.roles.time == filled.roles.time
    np.testing.assert_allclose(again.frame[again.roles.time], filled.frame[filled.roles.time])
