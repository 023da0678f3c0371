import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from inoculum import InputError
from inoculum.core.options import TextOptions
from inoculum.io.text import (
    find_column,
    parse_dates,
    parse_numbers,
    read_frame,
    read_rows,
    write_frame,
)

PLAIN = TextOptions()
ROWS = [
    ["label", "T (°C)", "reads"],
    ["NA", "30.5", "1234567"],
    ["001", "28.25", "12"],
    ["1e3", "-4", "4500"],
    ["CHIMARRÃO", "", "0"],
]


def joined(rows, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


EUROPEAN = joined(ROWS, ";").replace(".", ",")
FORMS = {
    "tabs": joined(ROWS, "\t").encode(),
    "decimal commas": EUROPEAN.encode(),
    "points for thousands": EUROPEAN.replace("1234567", "1.234.567")
    .replace("4500", "4.500")
    .encode(),
    "commas for thousands": joined(ROWS).replace("4500", '"4,500"').encode(),
    "spaces for thousands": EUROPEAN.replace("1234567", "1\u202f234\u202f567").encode(),
    "byte-order mark": joined(ROWS).encode("utf-8-sig"),
    "UTF-16": joined(ROWS, "\t", "\r\n").encode("utf-16"),
    "Windows-1252": joined(ROWS).encode("cp1252"),
    "carriage returns": joined(ROWS, end="\r").encode(),
    "titles": ("Trial 4\nOperator,AB\n\n" + joined(ROWS)).encode(),
    "padded titles": ("Trial 4;;\n;;\n" + EUROPEAN).encode(),
    "comment": ("# exported, with, care\n" + joined(ROWS)).encode(),
    "separator hint": ("sep=;\n" + EUROPEAN).encode(),
    "empty rows and columns": joined(
        [["", r[0], "", *r[1:], ""] for r in ROWS], end="\n\n"
    ).encode(),
    "spaces": joined(ROWS, " , ").encode(),
}


def read(tmp_path, content, options=PLAIN):
    path = tmp_path / "table.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    cells = read_frame(path, options)
    return cells, parse_numbers(cells, path, options)


@pytest.mark.parametrize("form", FORMS)
def test_every_way_of_saving_a_table_gives_the_same_cells(tmp_path, form):
    cells, numbers = read(tmp_path, FORMS[form])
    assert list(cells) == ROWS[0]
    assert list(cells["label"]) == ["NA", "001", "1e3", "CHIMARRÃO"]
    expected = [[30.5, 1234567], [28.25, 12], [-4, 4500], [np.nan, 0]]
    np.testing.assert_array_equal(numbers.iloc[:, 1:], expected)


def test_a_gzipped_table_with_row_names_from_r_is_read(tmp_path):
    path = tmp_path / "r.tsv.gz"
    path.write_bytes(gzip.compress(b"a\tb\nx\t1\t2\ny\t3\t4\n"))
    assert read_frame(path, PLAIN)["b"].tolist() == ["2", "4"]


def test_a_number_that_reads_both_ways_asks_for_the_decimal_mark(tmp_path):
    text = "name;amount\na;1,234\nb;12\n"
    with pytest.raises(InputError, match=r"'1,234'.*\n.*--decimal"):
        read(tmp_path, text)
    assert read(tmp_path, text, TextOptions(decimal="comma"))[1]["amount"][0] == 1.234
    assert read(tmp_path, text, TextOptions(decimal="point"))[1]["amount"][0] == 1234


def test_three_decimals_in_an_ordinary_csv_are_decimals(tmp_path):
    assert read(tmp_path, "name,pH\na,4.125\nb,5\n")[1]["pH"].tolist() == [4.125, 5]


def test_words_that_python_takes_for_numbers_are_not_numbers(tmp_path):
    _, numbers = read(tmp_path, "a,b\n1_000,x\ninf,x\n1e999,x\n1-2,x\n")
    assert numbers["a"].isna().all()


def test_other_encodings_are_named_with_an_option(tmp_path):
    cells, _ = read(tmp_path, "a,b\nщи,1\n".encode("cp1251"), TextOptions(encoding="cp1251"))
    assert cells["a"][0] == "щи"


def test_an_open_quotation_mark_never_swallows_rows(tmp_path):
    with pytest.raises(InputError, match="never closed"):
        read(tmp_path, 'a,b\n"x,1\ny,2\nz,3\n')


def test_columns_are_found_in_any_case_and_spacing():
    assert find_column(pd.DataFrame(columns=["File Name"]), "file_name") == "File Name"


@pytest.mark.parametrize(
    "dates",
    [
        ["2024-03-04", "2024-03-25"],
        ["2024/3/4", "2024/3/25"],
        ["04/03/2024", "25/03/2024"],
        ["3/4/24", "3/25/24"],
        ["04.03.2024", "25.03.2024"],
        ["4 Mar 2024", "March 25th, 2024"],
        ["2024-03-04T01:00:00+01:00", "2024-03-25T00:00:00Z"],
    ],
)
def test_every_spelling_gives_the_same_dates(tmp_path, dates):
    parsed = parse_dates(pd.Series([*dates, "batch 1", "12"]), tmp_path, PLAIN)
    assert list(parsed[:2]) == [pd.Timestamp(2024, 3, 4), pd.Timestamp(2024, 3, 25)]
    assert parsed[2:].isna().all()


def test_a_date_that_reads_both_ways_asks_for_the_order(tmp_path):
    cells = pd.Series(["03/04/2024"], name="day")
    with pytest.raises(InputError, match="--dates"):
        parse_dates(cells, tmp_path, PLAIN)
    assert parse_dates(cells, tmp_path, TextOptions(dates="day-first"))[0].month == 4


def test_a_cover_page_is_passed_over_and_another_worksheet_can_be_named(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"about": ["trial 4"]}).to_excel(book, sheet_name="Cover", index=False)
        pd.DataFrame({"x": [1.234, 2], "y": ["1,5", "2,5"]}).to_excel(book, index=False, startrow=3)
    cells = read_frame(path, PLAIN)
    assert parse_numbers(cells, path, PLAIN).to_numpy().tolist() == [[1.234, 1.5], [2, 2.5]]
    assert "Cover" in str(read_rows(path, PLAIN).notes[0])
    assert list(read_frame(path, TextOptions(sheet="cover"))) == ["about"]


def test_formulas_are_written_as_text(tmp_path):
    frame = pd.DataFrame({"label": ["=1+1", "@x", "-5"], "n": [1, 2, 3]})
    write_frame(frame, tmp_path / "out.csv")
    write_frame(frame, tmp_path / "out.xlsx")
    assert (tmp_path / "out.csv").read_text() == "label,n\n'=1+1,1\n'@x,2\n-5,3\n"
    assert openpyxl.load_workbook(tmp_path / "out.xlsx").active["A2"].data_type == "s"


TYPED = st.text("ab01e=+-@'\",;\t\n #$<&_xÃµ°日😀", min_size=1, max_size=6).filter(
    lambda text: text == text.strip()
)
FINITE = st.floats(-1e300, 1e300)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx"])
@given(rows=st.lists(st.tuples(TYPED, FINITE, TYPED), min_size=1, max_size=5))
def test_a_written_table_reads_back_as_it_was(tmp_path_factory, suffix, rows):
    path = tmp_path_factory.getbasetemp() / f"round{suffix}"
    frame = pd.DataFrame(rows, columns=["label", "value", "note"])
    write_frame(frame, path)
    cells = read_frame(path, PLAIN)
    assert cells[["label", "note"]].to_dict("list") == frame[["label", "note"]].to_dict("list")
    values = parse_numbers(cells[["value"]], path, PLAIN)["value"]
    np.testing.assert_allclose(values, frame["value"], rtol=1e-15)


def test_tabs_win_over_bars_in_names_and_decimal_commas(tmp_path):
    taxa = [f"k__Bacteria|p__Firmicutes|g__G{n}" for n in range(9)]
    body = "".join(f"{name}\t2|1239|{n}\t1{n},25\n" for n, name in enumerate(taxa))
    (tmp_path / "p.tsv").write_text(f"#made by a tool\nclade\tid\tshare\n{body}", encoding="utf-8")
    assert read_frame(tmp_path / "p.tsv", PLAIN)["clade"].tolist() == taxa
