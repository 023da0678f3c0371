"""What surrounds a table's samples is told from the samples by its values."""

import numpy as np
import pytest

import inoculum

SAMPLES = (
    "sample,pH,sugar\n"
    "S1,4.12,10.5\nS2,4.36,12.1\nS3,3.98,11.4\nS4,4.55,13.0\nS5,4.21,9.2\nS6,4.70,14.3\n"
)
COURSES = "A,0,6.1\nA,2,5.2\nA,5,4.3\nB,0,6.2\nB,2,5.5\nB,5,4.1\n"
PH = [6.1, 5.2, 4.3, 6.2, 5.5, 4.1]


@pytest.mark.parametrize(
    "closing",
    [
        "Mínimo,3.98,9.2\nMáximo,4.70,14.3\nn,6,6\n",
        "Media,4.32,\nScarto,0.27,\nCoeff,6.3,\n",
        "Resumo,4.32,70.5\n",
        "SEM,0.04,0.3\nP-value,<0.001,0.02\n",
        "LSD (0.05),0.12,0.9\n",
        "Mean,4.30,11.5\n",
        "Total,,99.0\n",
        "\n* read twice\nChecked by,JK,2024-05-01\n",
    ],
)
def test_closing_statistics_and_signatures_are_no_samples(load, closing):
    assert load(SAMPLES + closing).frame["sample"].tolist() == [f"S{n}" for n in range(1, 7)]


@pytest.mark.parametrize(
    "closing",
    [
        "Total,4.41,10.9\n",
        "Std,4.05,12.6\n",
        "Min,4.41,10.9\nMax,4.25,12.6\n",
        "Blend,4.32,11.9\n",
        "\nS7,lost,lost\n",
    ],
)
def test_a_sample_with_the_name_or_one_value_of_a_statistic_is_kept(load, closing):
    assert len(load(SAMPLES + closing).frame) == 6 + closing.strip().count("\n") + 1


def test_controls_that_have_the_lowest_and_highest_scores_are_kept(load):
    scores = np.random.default_rng(0).integers(0, 3, (12, 8))
    rows = [[f"S{n}", *row] for n, row in enumerate(scores)] + [["blank", *[0] * 8]]
    rows = [["strain", *"abcdefgh"], *rows, ["reference", *[2] * 8]]
    assert len(load("".join(",".join(map(str, row)) + "\n" for row in rows)).frame) == 14


def test_a_blend_of_the_two_rows_above_it_is_a_sample(load):
    text = (
        "flour,protein,ash\nF1,10.0,0.50\nF2,14.0,1.50\nBlend,12.0,1.00\nF3,11.3,0.62\nF4,9,0.4\n"
    )
    assert "Blend" in load(text).frame["flour"].tolist()


def test_statistics_beside_the_table_are_no_columns(load):
    sides = [",,,pH,sugar", ",,mean,4.32,11.75", ",,sd,0.27,1.8", "", "", "", ""]
    text = "".join(f"{a}{b}\n" for a, b in zip(SAMPLES.split(), sides, strict=True))
    assert list(load(text).frame) == ["sample", "pH", "sugar"]


@pytest.mark.parametrize(
    "text",
    [
        "jar,day,pH\nA,0,6.1\nthe meter was calibrated again,,\n" + COURSES[8:],
        "jar,day,pH\nA,0,6.1\n〃,2,5.2\n〃,5,4.3\nB,0,6.2\n-//-,2,5.5\n-//-,5,4.1\n",
        "Schwein,Woche,pH\n" + COURSES,
        "Jar,A,A,A,B,B,B\nDay,0,2,5,0,2,5\npH,6.1,5.2,4.3,6.2,5.5,4.1\n",
        ",A,A,A,B,B,B\nDay,0,2,5,0,2,5\npH,6.1,5.2,4.3,6.2,5.5,4.1\n",
        "Parameter,Sample,Time (days),,\n,,0,2,5\npH,A,6.1,5.2,4.3\n,B,6.2,5.5,4.1\n"
        "Brix,A,20,15,9\n,B,21,14,8\n",
    ],
)
def test_each_way_of_keeping_two_courses_gives_the_same(load, text):
    table = load(text)
    frame, roles = table.frame, table.roles
    assert (frame["pH"].tolist(), frame[roles.time].tolist()) == (PH, [0, 2, 5] * 2)
    assert frame[roles.batch].tolist() == list("AAABBB")


def test_groups_of_unequal_size_keep_the_names_in_their_first_rows(load):
    frame = load("milk,pH\nraw,4\n,5\n,6\nboiled,7\n,3\ndried,4\n,6\n").frame
    assert frame["milk"].tolist() == ["raw"] * 3 + ["boiled"] * 2 + ["dried"] * 2


def test_cells_merged_down_three_rows_leave_the_header_whole(load, workbook):
    def merge(book):
        for area in ("A1:A3", "B1:B3", "C1:C3", "D1:E1"):
            book.active.merge_cells(area)

    rows = "".join(f"{row},{at},{at / 4}\n" for at, row in enumerate(COURSES.split()))
    path = workbook({"S": "jar,day,pH,acids,\n,,,lactic,acetic\n,,,g/L,g/L\n" + rows}, merge)
    assert list(load(path).frame) == ["jar", "day", "pH", "lactic", "acetic"]


def test_rows_named_with_units_are_measures_in_any_language(load):
    text = "Parámetro,M1,M2,M3\npH,4.1,4.3,3.9\nAzúcar (g/L),12,15,11\nEtanol (%),1.5,2,1\n"
    assert load(text).frame["pH"].tolist() == [4.1, 4.3, 3.9]


def curves(names, times=(0, 1, 2, 3), scales=(1, 1.1, 1.2, 0.9, 0.8, 1.3)):
    rows = ([time, *(round(x * (1 + at) ** 2, 2) for x in scales)] for at, time in enumerate(times))
    return "".join(",".join(map(str, row)) + "\n" for row in [["time", *names], *rows])


def test_strains_with_numbered_replicates_are_curves(load):
    names = [f"{strain}_{n}" for strain in ("wild", "ldh", "pfl") for n in (1, 2)]
    assert load(curves(names)).frame["curve"].unique().tolist() == names
    assert list(load(curves(names, scales=(1, 1, 90, 90, 3, 3))).frame) == ["time", *names]


def test_vitamins_are_no_wells(load):
    names = ["B1", "B2", "B3", "B6", "B9", "B12"]
    assert list(load(curves(names, scales=(1, 2, 90, 4, 300, 0.1))).frame) == ["time", *names]


def test_a_mean_beside_curves_is_no_measure(load):
    text = curves(["Rep 1", "Rep 2", "Mean"], scales=(1, 2, 1.5))
    assert load(text).roles.measures == ["value"]


def test_a_readers_minutes_run_on_into_hours(load):
    table = load(curves([f"A{n}" for n in range(1, 7)], ("0:00", "30:00", "1:00:00", "1:30:00")))
    assert (table.frame["time"][:4].tolist(), table.time_unit) == ([0, 30, 60, 90], "min")


def test_curves_above_a_plate_of_results_are_no_spectrum(write):
    wells = [f"{row}{n}" for row in "AB" for n in (1, 2, 3)]
    results = "\nResults\n,1,2,3\nA,1.1,1.3,1.2,Max V\nB,1.2,1.5,1.4,Max V\n"
    path = write(("600\n\n" + curves(wells) + results).replace(",", "\t"), "reader.txt")
    assert inoculum.inspect(path).facts["batches"] == 6


def test_whole_hours_of_the_clock_beside_a_day_give_the_time(load):
    table = load("day,time,pH\n0,6 AM,6\n0,6 PM,5.5\n1,6am,5\n1,12 pm,4.5\n")
    assert table.frame["day"].tolist() == [0.25, 0.75, 1.25, 1.5]


def test_a_point_before_a_power_of_ten_multiplies(load):
    frame = load("jar;cfu\na;5.10^3\nb;2,5.10⁶\nc;4,5\n").frame
    assert frame["cfu"].tolist() == [5000, 2.5e6, 4.5]


@pytest.mark.parametrize(
    "text",
    [
        "day,time,pH\n0,6:00,6\n,18:30,5.5\n1,6:00,5\n2,12:00,4.5\n",
        "day,time,pH\n0,6.00,6\n0,18.30,5.5\n1,6.00,5\n2,12.00,4.5\n",
    ],
)
def test_a_day_written_once_and_a_clock_with_points_give_the_time(load, text):
    np.testing.assert_allclose(24 * load(text).frame["day"], [6, 18.5, 30, 60])


GROUPS = {
    "rye": ["4.12,10.5", "4.36,12.1", "3.98,11.4"],
    "oat": ["4.55,13.0", "4.21,9.2", "4.70,14.3"],
    "rice": ["5.10,7.7", "5.52,6.1", "5.01,8.9"],
}
MEANS = {"rye": "4.15,11.33", "oat": "4.49,12.17", "rice": "5.21,7.57"}
ROWS = {name: "".join(f"{name},{row}\n" for row in rows) for name, rows in GROUPS.items()}


@pytest.mark.parametrize(
    "text",
    [
        "".join(f"{ROWS[name]},{MEANS[name]}\n" for name in ROWS),
        "".join(f"{ROWS[name]}Promedio,{MEANS[name]}\n" for name in ROWS),
        "".join([*ROWS.values(), "\nMoyennes\n", *(f"{x},{MEANS[x]}\n" for x in MEANS)]),
    ],
)
def test_the_means_of_groups_are_no_samples_wherever_they_stand(load, text):
    frame = load("grain,pH,sugar\n" + text).frame
    assert frame["grain"].tolist() == [name for name in GROUPS for _ in range(3)]


def test_four_statistics_under_names_that_all_differ_are_no_samples(load):
    rows = [f"{x},{row[3:]}\n" for x, row in zip("uvwxyz", SAMPLES.split()[1:], strict=True)]
    closing = "Gemiddeld,4.32,11.75\nAfwijking,0.27,1.81\nLaagste,3.98,9.2\nHoogste,4.70,14.3\n"
    assert len(load("wine,pH,sugar\n" + "".join(rows) + closing).frame) == 6


@pytest.mark.parametrize(
    "text",
    [
        ",Day 0,,Day 2,,Day 5,\njar,pH,TA,pH,TA,pH,TA\nA,6.1,1,5.2,2,4.3,3\nB,6.2,4,5.5,5,4.1,6\n",
        "jar,pH,,,TA,,\n,0 d,2 d,5 d,0 d,2 d,5 d\nA,6.1,5.2,4.3,1,2,3\nB,6.2,5.5,4.1,4,5,6\n",
    ],
)
def test_a_header_that_crosses_times_with_measures_gives_courses(load, text):
    frame = load(text).frame
    assert frame.to_dict("list") == {
        "jar": list("AAABBB"),
        "time": [0, 2, 5] * 2,
        "pH": PH,
        "TA": [1, 2, 3, 4, 5, 6],
    }


PLATE = [(row, column) for row in "AB" for column in (1, 2, 3)]


@pytest.mark.parametrize(
    "text",
    [
        curves([f"Un{at} ({row}0{column})" for at, (row, column) in enumerate(PLATE)]),
        "Row,Col,0,10,20,30\n" + "".join(f"{r},{c},0.1,0.2,0.{c + 3},0.9\n" for r, c in PLATE),
        "Well,Time,OD\n"
        + "".join(
            f"{row}{column},{hour}:00:0{at},0.{hour}{at}\n"
            for hour in range(4)
            for at, (row, column) in enumerate(PLATE)
        ),
    ],
)
def test_each_well_is_a_batch_however_the_reader_names_it(load, text):
    table = load(text)
    assert table.frame[table.roles.batch].value_counts().tolist() == [4] * 6


def test_a_few_rows_on_scales_of_their_own_are_measures_in_any_language(load):
    rows = [["Grandezza", *(f"C{n}" for n in range(6))]]
    rows += [[x, *(size + n / 9 for n in range(6))] for x, size in (("Ceneri", 1), ("Sodio", 900))]
    text = "".join(",".join(map(str, row)) + "\n" for row in rows)
    assert list(load(text).frame) == ["Grandezza", "Ceneri", "Sodio"]


def test_a_design_that_numbers_its_runs_is_joined_to_their_worksheets(load, workbook):
    runs = {f"Run {n}": f"day,pH\n0,6.{n}\n1,5.{n}\n2,4.{n}" for n in (1, 2, 3)}
    frame = load(workbook({"Design": "Run,heat\n1,20\n2,25\n3,30", **runs})).frame
    assert frame["heat"].tolist() == [20] * 3 + [25] * 3 + [30] * 3


FIVE = "id,pH,acid\nS1,4.8,18.6\nS2,3.4,12.4\nS3,4.3,11.2\nS4,4.0,9.4\nS5,3.7,15.1\n"


@pytest.mark.parametrize(
    ("closing", "rows"),
    [
        ("Spanne,3.4-4.8,9.4-18.6\nSpec,<4.6,>8\n", 5),
        ("Mean,4.04,13.34\nSpread,3.4 to 4.8,9.4 to 18.6\n", 5),
        ("Q1,3.7,11.2\nQ3,4.3,15.1\n", 5),
        ("Varianssi,0.293,12.938\n", 5),
        ("Q1,3.9,13.3\n", 6),
        ("Blend,3.9-4.1,13.3\n", 6),
    ],
)
def test_ranges_quartiles_and_variances_are_told_by_their_values(load, closing, rows):
    assert len(load(FIVE + closing).frame) == rows


def test_a_row_of_formulas_without_values_is_no_sample(load, workbook):
    book = workbook({"data": FIVE + "Keskiarvo,=AVERAGE(B2:B6),=AVERAGE(C2:C6)"})
    assert len(load(book).frame) == 5


@pytest.mark.parametrize(
    ("name", "steps", "is_time"),
    [
        ("dpi", [0, 1, 2, 4], True),
        ("DAF", [3, 7, 14], True),
        ("k", [1, 2, 3], False),
        ("NaCl", [0, 2, 4], False),
        ("nisin_ppm", [0, 5, 50], False),
    ],
)
def test_a_schedule_that_every_batch_follows_is_the_time(load, name, steps, is_time):
    rows = "".join(f"{x},{n},{n}.{len(x)}\n" for x in ("Anna", "Bo", "Cle") for n in steps)
    roles = load(f"crock,{name},acid\n{rows}").roles
    assert (roles.time, roles.batch) == ((name, "crock") if is_time else (None, None))


@pytest.mark.parametrize(("name", "batch"), [("Fass", "Fass"), ("dose", None)])
def test_numbered_vessels_are_batches_without_a_time(load, name, batch):
    rows = "".join(f"{n // 3 + 1},{n * 7 % 11}.5\n" for n in range(18))
    assert load(f"{name},acid\n{rows}").roles.batch == batch


def test_the_greatest_reading_of_the_last_medium_is_a_sample(load, write):
    media = ["M9", "M9", "LB2", "LB2", "MRS", "MRS"]
    rows = [
        f"W{well},{medium},{hour / 2},{0.1 + 0.013 * well + 0.0371 * hour:.3f}"
        for well, medium in enumerate(media)
        for hour in range(40)
    ]
    rows[199] = "W4,MRS,19.5,1.586"  # ties with the other media's latest and highest reading
    rows[159] = "W3,LB2,19.5,1.586"
    assert len(load(write("\n".join(["batch,medium,hour,OD", *rows]), "t.csv")).frame) == 240
