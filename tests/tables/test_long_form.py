import pytest

import inoculum
from inoculum.core.errors import InputError

LONG = """
    sample,test,result,unit,note
    A,pH,4.1,,
    A,lactate,1.5,g/L,
    B,pH,4.4,,cloudy
    B,lactate,800,mg/L,
    C,lactate,2.5,g/L,
    C,pH,3.9,,
"""


@pytest.mark.parametrize("heading", ["unit", "lactate_unit", "yksikkö"])
def test_a_column_of_units_converts_its_numbers(load, heading):
    table = load(f"id,pH,lactate,{heading}\nA,4.1,1.2,g/L\nB,4.2,500,mg/L\nC,4.6,2.1,g/L\n")
    assert table.frame["lactate"].tolist() == [1.2, 0.5, 2.1]
    assert table.frame["pH"].tolist() == [4.1, 4.2, 4.6]


def test_a_column_of_units_may_be_that_of_the_time(load):
    table = load("time,unit,OD\n6,h,0.1\n12,h,0.4\n2,d,1.5\n")
    assert (table.frame["time"].tolist(), table.time_unit) == ([6, 12, 48], "h")


def test_units_that_do_not_convert_or_have_no_sure_column_stop(load):
    with pytest.raises(InputError, match="'5 mM' in row 2"):
        load("id,acid,unit\nA,1.2,g/L\nB,5,mM\nC,2.1,g/L\n")
    with pytest.raises(InputError, match=r"'500\* mg/L' in row 2"):
        load("id,acid,unit\nA,1.2,g/L\nB,500*,mg/L\nC,2.1,g/L\n")
    with pytest.raises(InputError, match="could be those of 'y', 'x'"):
        load("id,x,y,unit\nA,1.2,3.5,g/L\nB,500,600,mg/L\nC,2.1,1.5,g/L\n")


def test_sizes_are_no_units(load):
    assert "size" in load("x,size\n1.5,S\n2.5,M\n3.5,L\n4.5,S\n5.5,M\n").roles.categories


def test_a_long_table_gets_a_sample_a_row(load):
    frame = load(LONG).frame
    assert frame["pH"].tolist() == [4.1, 4.4, 3.9]
    assert frame["lactate"].tolist() == [1.5, 0.8, 2.5]
    assert frame["pH note"][1] == "cloudy"


def test_a_long_table_stays_long_if_asked_or_if_it_lists_treatments(load):
    rows = "".join(f"{n},{x},{n}.{len(x)}\n" for n in (1, 2, 3) for x in ("glucose", "xylose"))
    assert len(load("rep,analyte,value\n" + rows).frame) == 3
    assert len(load("rep,analyte,value\n" + rows, layout="rows").frame) == 6
    assert len(load("rep,medium,value\n" + rows).frame) == 6


def test_a_filled_table_with_a_column_of_units_reads_back_the_same(load, write, tmp_path):
    rows = "".join(f"S{n},{n}.5,g/L\n" for n in range(1, 9))
    out = tmp_path / "full.csv"
    filled = inoculum.impute(write(f"id,acid,unit\n{rows}S9,500,mg/L\nS10,,mg/L\n"), out=out)
    assert load(out).frame["acid"].tolist() == filled.table.frame["acid"].tolist()
    assert filled.table.frame["acid"][8] == 0.5
