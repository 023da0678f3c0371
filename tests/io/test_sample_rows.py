"""A table whose header is a long ordered run of numbers holds a spectrum in each row."""

import numpy as np
import pandas as pd
import pytest
from record_files import saved

import inoculum
from inoculum.core.options import DataOptions
from inoculum.io.records.recognition import holds_records

PLACES = np.arange(1800, 900, -10)
ETHANOL = [2.5, 4.0, 4.5, 8.0, 11.0, 12.5]
SPECTRA = (np.outer(ETHANOL, np.exp(-(((PLACES - 1046) / 40) ** 2))) + PLACES / 9000).round(4)
SHEET = pd.DataFrame({"id": list("uvwxyz"), "ethanol": ETHANOL})
NUMBERS = pd.DataFrame(SPECTRA, columns=PLACES)
TABLE = pd.concat([SHEET, NUMBERS], axis=1)
SUMMARIES = NUMBERS.agg(["mean", "std"]).round(4).assign(id=["Mittel", "s"])
FORMS = {
    "plain": TABLE.to_csv(index=False),
    "European, under a title": "FTIR\n\n" + TABLE.to_csv(index=False, sep=";", decimal=","),
    "sheet last": pd.concat([NUMBERS, SHEET], axis=1).to_csv(index=False),
    "R": pd.concat([SHEET, NUMBERS.add_prefix("X")], axis=1).to_csv(index_label=False, sep="\t"),
    "units": pd.concat([SHEET, NUMBERS.add_suffix(" cm-1")], axis=1).to_csv(index=False),
    "pandas' index": NUMBERS.assign(ethanol=ETHANOL).to_csv(),
    "amounts alone": TABLE.drop(columns="id").to_csv(index=False),
    "summary rows": pd.concat([TABLE, SUMMARIES]).to_csv(index=False),
    "a total": pd.concat([TABLE, NUMBERS.agg(["sum"]).assign(id="all")]).to_csv(index=False),
    "thousands": "sep=;\n"
    + TABLE.rename(
        columns=lambda x: f"{x:_}".replace("_", ".") if x in PLACES.tolist() else x
    ).to_csv(index=False, sep=";", decimal=","),
    "workbook": None,
}


@pytest.mark.parametrize("form", FORMS)
def test_each_row_is_a_record_and_the_other_columns_are_its_sheet(tmp_path, form):
    path = tmp_path / ("a.csv" if FORMS[form] else "a.xlsx")
    saved(path, FORMS[form]) if FORMS[form] else TABLE.to_excel(path, index=False)
    records = inoculum.inspect(path).data
    np.testing.assert_allclose(records.values, SPECTRA[:, ::-1], rtol=1e-6)
    assert (records.axes[0].name, records.drifts) == ("wavenumber", False)
    assert records.samples["ethanol"].str.replace(",", ".").astype(float).to_list() == ETHANOL


def test_a_sample_at_the_centre_of_a_design_is_no_summary(tmp_path):
    near = NUMBERS.agg(["mean"]).round(4) + np.random.default_rng(0).normal(0, 2e-4, 90).round(4)
    table = pd.concat([TABLE, near.round(4).assign(id="centre")])
    assert len(inoculum.prepare(saved(tmp_path / "a.csv", table.to_csv(index=False))).records) == 7


def test_rows_take_roles_and_groups_from_their_own_columns_and_labels_from_a_sheet(tmp_path):
    table = TABLE.assign(id=list("uuvvwx"), role=["", "", "", "", "QC", "exclude"])
    path = saved(tmp_path / "a.csv", table.to_csv(index=False))
    sheet = saved(tmp_path / "s.csv", "file,label\nrow 1,a\nrow 2,a\nrow 3,b\nrow 4,b\n")
    samples = inoculum.prepare(path, samples=sheet).records.samples
    assert samples["group"].to_list() == list("uuvvw")
    assert samples["label"].to_list() == [*"aabb", ""]
    assert samples["role"].iloc[-1] == "qc"


MINUTES = np.arange(0, 1445, 5)
GROWTH = np.outer([1, 2, 3], 1 / (1 + np.exp(6 - MINUTES / 100)))
COUNTS = np.random.default_rng(0).poisson(3, (3, 300))


@pytest.mark.parametrize(
    "table",
    [
        pd.DataFrame(GROWTH, ["A1", "A2", "A3"], MINUTES),
        pd.DataFrame(GROWTH, ["wt", "mutant", "other"], MINUTES),
        pd.DataFrame(COUNTS, ["Acetobacter", "Brett", "Pichia"], range(1, 301)),
        pd.DataFrame(COUNTS, ["Acetobacter", "Brett", "Pichia"], range(4001, 4301)),
        pd.DataFrame(COUNTS, list("abc")).add_prefix("x"),
    ],
    ids=["wells", "strains", "numbered samples", "sample codes", "numbered features"],
)
def test_growth_curves_and_numbered_columns_stay_tables(tmp_path, table):
    assert not holds_records(saved(tmp_path / "a.csv", table.to_csv()), DataOptions())


def test_a_map_with_many_columns_stays_one_record(tmp_path):
    table = pd.DataFrame(SPECTRA, pd.Index(np.arange(6) / 2, name="time_min"), PLACES)
    assert inoculum.inspect(saved(tmp_path / "a.csv", table.to_csv())).record.values.ndim == 2


def test_the_decimal_mark_of_a_map_settles_the_thousands_in_its_header(tmp_path):
    text = "min;1.100;1.200;1.300\n0,5;1,5;2,5;3,5\n1,5;4,5;5,5;6,5\n"
    assert inoculum.inspect(saved(tmp_path / "a.csv", text)).record.axes[1].values[0] == 1100


def test_a_row_that_lost_its_time_is_no_axis(tmp_path):
    path = saved(tmp_path / "a.csv", "min,mate,green\n#REF!,5,6\n1,7,8\n2,9,9\n")
    with pytest.raises(inoculum.InputError, match="no time in its first row"):
        inoculum.prepare(path, samples=saved(tmp_path / "s.csv", "file\nmate\n"))
