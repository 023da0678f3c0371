"""Workbooks as labs keep them: several worksheets, merged cells, formats and formulas."""

import zipfile
from datetime import datetime, time, timedelta

import pandas as pd
import pytest

import inoculum
from inoculum.core.errors import InputError
from inoculum.core.notes import texts

RUN = "day,pH,sugar\n0,6.5,20\n1,5.5,{}\n2,4.5,9"
DATA = "batch,day,pH\n" + "".join(
    f"{batch},{day},{6 - day * (at + 1) / 4}\n"
    for at, batch in enumerate("ABC")
    for day in range(4)
)
DESIGN = "batch,strain,salt\nC,z,3\nA,x,1\nB,y,2"
NOTES = "Trial 4\nOperator:,AB\nJars were kept in the dark"


def notes(table):
    return " ".join(texts(table.notes))


def test_like_worksheets_are_one_table_with_a_batch_for_each(load, workbook):
    path = workbook({"Notes": NOTES, "May": RUN.format(15), "June": RUN.format(14) + "\n3,4,7"})
    table = load(path)
    assert table.frame[table.roles.batch].tolist() == ["May"] * 3 + ["June"] * 4
    assert table.frame["sugar"].tolist() == [20, 15, 9, 20, 14, 9, 7]
    assert "'Notes'" in notes(table)
    assert (
        len(load(path, sheet="june").frame)
        == len(load(path.with_name("book.xlsx#June")).frame)
        == 4
    )


def test_worksheets_that_are_named_for_their_label_do_not_give_it_away(load, workbook):
    sheets = {age: f"label,pH\n{age},4.{len(age)}\n{age},5.{len(age)}" for age in ("young", "old")}
    table = load(workbook(sheets), courses=False)
    assert (len(table.frame), table.roles.identifiers) == (4, ("worksheet",))


def test_a_vessel_that_is_used_again_is_another_batch_unless_its_time_goes_on(load, workbook):
    def run(*days):
        return "tank,day,pH\n" + "".join(
            f"{t},{d},{7 - d / 3 - len(t)}\n" for t in ("T", "UU") for d in days
        )

    again = load(workbook({"one": run(0, 1, 2), "two": run(0.5, 1.5, 2.5)}))
    assert again.frame[again.roles.batch].nunique() == 4
    assert load(workbook({"one": run(0, 1, 2), "two": run(3, 4, 5)})).roles.batch == "tank"


def test_worksheets_in_different_units_are_converted(load, workbook):
    sheets = {"a": "day,acid (g/L)\n0,1\n1,2\n2,3", "b": "day,acid (mg/L)\n0,500\n1,1500\n2,2500"}
    assert load(workbook(sheets)).frame["acid (g/L)"].tolist() == [1, 2, 3, 0.5, 1.5, 2.5]


@pytest.mark.parametrize(
    "sheets",
    [
        {"Design": DESIGN, "Data": DATA},
        {"Data": DATA, "Design": NOTES + "\n\n" + DESIGN},
        {"All": DESIGN + "\n\n" + DATA},
        {"All": DATA + "\n" + DESIGN},
    ],
)
def test_a_design_is_found_wherever_it_stands(load, workbook, sheets):
    frame = load(workbook(sheets)).frame
    assert frame["strain"].tolist() == list("xxxxyyyyzzzz")
    assert frame["salt"].sum() == 24


def test_worksheets_of_other_measures_are_joined_on_batch_and_time(load, workbook):
    hplc = "batch,day,lactate\nA,0,1\nB,0,2\nA,2,3\nA,9,4"
    frame = load(workbook({"pH": DATA, "HPLC": hplc})).frame.set_index(["batch", "day"])
    assert frame["lactate"].dropna().to_dict() == {
        ("A", 0): 1,
        ("A", 2): 3,
        ("B", 0): 2,
        ("A", 9): 4,
    }
    assert frame["pH"].count() == 12


def test_a_worksheet_for_each_measure_with_a_batch_in_each_column(load, workbook):
    sheets = {
        "pH": "day,red,blue\n0,6,7\n1,5,6\n2,4,5",
        "Brix": "day,red,blue\n0,9,8\n1,7,6\n2,3,2",
    }
    frame = load(workbook(sheets)).frame
    assert frame[["pH", "Brix"]].to_numpy().T.tolist() == [[6, 5, 4, 7, 6, 5], [9, 7, 3, 8, 6, 2]]


@pytest.mark.parametrize(
    "other",
    [
        {"Sheet (2)": DATA},
        {"Sheet2": DATA},
        {"Results": "batch,final pH,mean pH\nA,5.25,5.6\nB,4.5,5.3\nC,3.75,4.9\nD,3,4"},
        {"Prices": "item,cost,count\n" + "".join(f"i{n},{n}.5,{n}\n" for n in range(5))},
    ],
)
def test_copies_summaries_and_strangers_are_left_out_and_named(load, workbook, other):
    table = load(workbook({"Data": DATA, **other}))
    assert table.frame.shape == (12, 3)
    assert next(iter(other)) in notes(table)


def test_metadata_may_be_named_twice_and_by_its_worksheet(load, workbook, write):
    book = workbook({"x": NOTES, "Design": DESIGN})
    strains = write("strain,origin\nx,hill\ny,vale\nz,hill\n", "strains.csv")
    frame = load(DATA, metadata=[f"{book}#Design", strains]).frame
    assert frame["origin"].tolist() == ["hill"] * 4 + ["vale"] * 4 + ["hill"] * 4


def test_a_map_of_the_plate_names_its_wells(load, workbook):
    data = "hour,A01,A02,A03,B01,B02,B03\n0,1,2,3,4,5,6\n1,2,3,4,5,6,7\n2,3,4,5,6,7,9"
    frame = load(workbook({"Strain": ",1,2,3\nA,x,x,y\nB,y,z,z", "Data": data})).frame
    assert frame["Strain"][::3].tolist() == list("xxyyzz")


def test_a_taxonomy_and_a_sample_sheet_are_found_beside_the_counts(load, workbook):
    sheets = {
        "samples": "name,site\nS1,vat\nS2,lid",
        "counts": "ASV,S1,S2\nASV1,100,5\nASV2,20,300\nASV3,7,40",
        "taxa": "ASV,Kingdom,Family,Genus\nASV1,Fungi,F,Pichia\nASV2,Fungi,G,Dekkera\n"
        "ASV3,Fungi,F,Pichia",
    }
    frame = load(workbook(sheets), rank="genus").frame
    assert frame[["site", "Pichia"]].to_numpy().tolist() == [["vat", 107], ["lid", 45]]


def test_a_hidden_worksheet_is_read_only_by_name(load, workbook):
    def hide(book):
        book["draft"].sheet_state = "hidden"
        book.active = 1

    path = workbook({"draft": RUN.format(99), "data": RUN.format(15)}, hide)
    assert load(path).frame["sugar"].tolist() == [20, 15, 9]
    assert load(path, sheet="draft").frame["sugar"][1] == 99


def test_merged_cells_fill_their_area_but_a_merged_title_is_no_header(load, workbook):
    def merge(book):
        for area in ("A1:C1", "A3:A5", "A6:A7"):
            book.active.merge_cells(area)

    frame = load(
        workbook({"d": "Trial 4\nlabel,pH,acid\nx,4,1\n,5,2\n,6,3\ny,7,4\n,8,5"}, merge)
    ).frame
    assert frame["label"].tolist() == list("xxxyy")


def percent_book(workbook, name="book.xlsx"):
    def show(book):
        for cell in book.active["B"][1:]:
            cell.number_format = "0.0%"

    return workbook({"d": "pH,ethanol\n4,0.005\n5,<0.1%\n6,2.5%\n7,0.07"}, show, name)


def test_percentages_are_read_as_they_are_shown(load, workbook):
    assert load(percent_book(workbook)).frame["ethanol"].tolist() == [0.5, 0.05, 2.5, 7]


def test_formulas_without_a_stored_value_are_named(load, workbook):
    table = load(workbook({"d": "OD,weight\n1,=A2*2\n2,4\n3,6"}))
    assert table.notes[0].code == "formulas-without-values"
    assert "B2" in str(table.notes[0])


def test_a_far_cell_that_is_only_formatted_does_not_count(load, workbook):
    def stray(book):
        book.active["XFD1000000"].number_format = "0.0"

    assert load(workbook({"d": DATA}, stray)).frame.shape == (12, 3)


@pytest.mark.parametrize(
    "times",
    [
        [time(0), time(12), datetime(1900, 1, 1), datetime(1900, 1, 2, 12)],
        [timedelta(hours=hours) for hours in (0, 12, 24, 60)],
    ],
)
def test_times_of_a_day_or_more_are_elapsed_hours(load, workbook, times):
    def fill(book):
        for row, value in enumerate(times, 2):
            book.active.cell(row, 1, value)

    table = load(workbook({"d": "time,pH\n0,6\n0,5\n0,4\n0,3"}, fill))
    assert (table.frame["time"].tolist(), table.time_unit) == ([0, 12, 24, 60], "h")


def test_a_worksheet_that_is_not_there_is_refused_with_the_choice(load, workbook):
    with pytest.raises(InputError, match=r"no worksheet 'Plan'.*\n.*Data"):
        inoculum.inspect(f"{workbook({'Data': DATA})}#Plan")


def test_impute_writes_every_cell_of_every_worksheet(workbook, tmp_path):
    runs = {f"Jar {n}": RUN.format(n or "").replace("sugar", "sugar,note") for n in range(4)}
    runs["Jar 2"] += ",mould"
    inoculum.impute(workbook(runs), tmp_path / "full.csv")
    full = pd.read_csv(tmp_path / "full.csv")
    assert full["worksheet"].tolist() == [name for name in runs for _ in range(3)]
    assert full["sugar"].notna().all() and full["note"].dropna().to_dict() == {8: "mould"}


@pytest.mark.parametrize(
    ("name", "rows", "batches", "last", "column", "total"),
    [
        ("2024.05-06_Biostat_OD.xlsx", 41, 4, 89, "OD600", 33.88),
        ("2024.02.29_growthData.xlsx", 4032, 72, 27.5, "value", 3771.564),
        ("colombia_pH_data.csv", 198, 10, 168, "pH", 976),
        ("SYNCOM_validation_ITS.xlsx", 22, 10, 96, "Saccharomyces", 23334),
        ("Wolfe-sour-pilotgrowth.xlsx", 128, 16, 32, "TOTAL CFUS/well", 1740568000),
    ],
)
def test_real_files_are_read_as_saved(real_data, load, name, rows, batches, last, column, total):
    rank = "genus" if name.startswith("SYNCOM") else None
    table = load(real_data / "as_saved" / name, courses=False, rank=rank)
    frame, roles = table.frame, table.roles
    assert (len(frame), frame[roles.batch].nunique(), frame[roles.time].max()) == (
        rows,
        batches,
        last,
    )
    assert frame[column].sum() == pytest.approx(total)


def test_an_opendocument_spreadsheet_is_read(load, tmp_path):
    def cell(value):
        if isinstance(value, str):
            return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p>'
        return f'<table:table-cell office:value-type="float" office:value="{value}">'

    rows = (
        "".join(f"{cell(value)}</table:table-cell>" for value in row)
        for row in [("kind", "pH"), ("a", 6.5), ("b", 4)]
    )
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(tmp_path / "book.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="S">{table}</table:table>')
    assert load(tmp_path / "book.ods").frame["pH"].tolist() == [6.5, 4]
