"""What is written reads back as it was, and no file gives anything but a table or a message."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from tables.test_taxa import BRACKEN, BY_DAY, FEATURES, KRAKEN, METAPHLAN

from inoculum.core.errors import InputError
from inoculum.core.options import TableOptions
from inoculum.inspection.tables import describe_table, table_summary
from inoculum.io.tables.new_rows import load_new_rows
from inoculum.io.tables.writing import merge_cells, write_table
from inoculum.io.text import write_frame

shared_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
SPELLINGS = {
    "number": str,
    "day": "Day {}".format,
    "hours": "{} h".format,
    "clock": lambda time: f"{time + 30}:15",
    "stamp": lambda time: str(pd.Timestamp("2024-02-27 08:00") + pd.Timedelta(hours=time)),
}
PLAIN = "batch,time,pH,acid\nA,Day 0,6.1,<0.1\nA,Day 1,5.2,1.5\nB,Day 0,6,n.d.\nB,Day 1,5,2\n"
LEVELS = "index,k__A;p__B,k__A;__,site\nS1,900,90,vat\nS2,500,400,lid\n"
PIECES = [
    "",
    "\n",
    "\t",
    ",",
    ";",
    "|",
    "-1",
    "0",
    "1e999",
    "NA",
    "<",
    "x",
    " ",
    "#",
    "__",
    "{",
    ":",
    "é",
]


@settings(shared_folder, max_examples=20)
@given(
    spelling=st.sampled_from(list(SPELLINGS)),
    times=st.lists(st.integers(0, 400), min_size=2, max_size=5, unique=True).map(sorted),
    suffix=st.sampled_from([".csv", ".xlsx"]),
    data=st.data(),
)
def test_a_written_table_reads_back_as_it_was(load, tmp_path, spelling, times, suffix, data):
    rows = 2 * len(times)
    values = st.lists(
        st.integers(-(10**9), 10**9).map(lambda n: n / 16), min_size=rows, max_size=rows
    )
    typed = pd.DataFrame(
        {
            "batch": np.repeat(["007", "=A1"], len(times)),
            "time": [SPELLINGS[spelling](time) for time in times] * 2,
            "x": data.draw(values),
        }
    )
    table = load(typed)
    write_table(table.frame, tmp_path / f"out{suffix}", table)
    pd.testing.assert_frame_equal(load(tmp_path / f"out{suffix}").frame, table.frame)


def test_filling_keeps_every_cell_of_the_file_and_spells_new_times_alike(load, tmp_path):
    table = load(
        "batch;time;acid;code\nA;Day 0;<0,1;007\nA;Day 2;;008\nA;Day 4;2,5;009\nB;Day 0;1,5;010\n",
        where=["batch=A"],
        ignore=["code"],
    )
    frame = table.frame.fillna(1.25)
    frame.loc[4] = ["A", 4.5, 3.0]
    write_frame(merge_cells(frame, table), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().splitlines() == [
        "batch,time,acid,code",
        'A,Day 0,"<0,1",007',
        "A,Day 2,1.25,008",
        "A,Day 4,2.5,009",
        "A,Day 4.5,3,",
        "B,Day 0,1.5,010",
    ]


@pytest.mark.parametrize("text", [PLAIN, KRAKEN, METAPHLAN, BRACKEN, FEATURES, BY_DAY, LEVELS])
@settings(shared_folder, max_examples=25)
@given(data=st.data())
def test_a_damaged_file_gives_a_table_or_a_message(load, write, text, data):
    for _ in range(data.draw(st.integers(1, 4))):
        start = data.draw(st.integers(0, len(text)))
        end = start + data.draw(st.sampled_from([0, 1, 3, 30]))
        text = text[:start] + data.draw(st.sampled_from(PIECES)) + text[end:]
    options = data.draw(st.sampled_from([{}, {"top": 1}, {"rank": "genus"}, {"min_depth": 5}]))
    with suppress(InputError):
        table = load(text, courses=False, **options)
        assert describe_table(table)["shape"] == list(table.frame.shape)
        assert table_summary(table)
        assert len(merge_cells(table.frame, table)) >= len(table.frame)
        assert all(table.frame[name].dtype == float for name in table.roles.numbers)
        load_new_rows(write(text), TableOptions(), table.roles, table.time_unit)
