import zipfile

import numpy as np
import pandas as pd
import pytest

import inoculum
from inoculum.core.errors import InputError
from inoculum.core.notes import texts
from inoculum.core.options import TableOptions
from inoculum.io.tables.new_rows import load_new_rows

KRAKEN = """
     10.00\t100\t100\tU\t0\tunclassified
     90.00\t900\t5\tR\t1\troot
     89.50\t895\t0\tD\t2\t  Bacteria
     80.00\t800\t0\tP\t1239\t    Bacillota
     80.00\t800\t50\tG\t1253\t      Pediococcus
     75.00\t750\t700\tS\t1254\t        Pediococcus acidilactici
      5.00\t50\t50\tS1\t9999\t          Pediococcus acidilactici X
      9.50\t95\t15\tP\t1224\t    Pseudomonadota
      8.00\t80\t80\tG\t53335\t      Pantoea
"""
METAPHLAN = """
    #mpa_v31
    #clade_name\tNCBI_tax_id\trelative_abundance\tadditional_species
    UNKNOWN\t-1\t10.0\t
    k__Bacteria\t2\t90.0\t
    k__Bacteria|g__Pantoea\t2|5\t90.0\t
    k__Bacteria|g__Pantoea|s__Pantoea_allii\t2|5|6\t60.5\t
    k__Bacteria|g__Pantoea|s__Pantoea_vagans\t2|5|7\t29.5\t
"""
BRACKEN = """
    name\ttaxonomy_id\ttaxonomy_lvl\tkraken_assigned_reads\tadded_reads\tnew_est_reads\tfraction_total_reads
    Pantoea allii\t6\tS\t100\t20\t120\t0.6
    Pantoea vagans\t7\tS\t70\t10\t80\t0.4
"""
FEATURES = """
    # Constructed from biom file
    #OTU ID\tS1\tS2\tS3
    f1\t500.0\t10.0\t1.0
    f2\t300.0\t0.0\t2.0
    f3\t200.0\t990.0\t3.0
"""
TAXONOMY = """
    Feature ID\tTaxon\tConfidence
    f1\td__Bacteria; f__Erwiniaceae; g__Pantoea; s__allii\t0.9
    f2\td__Bacteria; f__Erwiniaceae; g__Pantoea; s__\t0.9
    f3\td__Bacteria; f__Lactobacillaceae; g__uncultured\t0.9
"""
BY_DAY = """
    Rank,Taxonomy,Name,1st day,3rd day,Total count 5th day
    Genus,Bacteria;Proteobacteria,Pantoea,900,300,10
    Species,Bacteria;Proteobacteria,Pantoea allii,900,300,10
    Species,Bacteria;Firmicutes,Pediococcus_uc,100,,990
"""


def parts(table):
    return table.frame[list(table.roles.parts)].to_dict("list")


@pytest.mark.parametrize(
    ("rank", "expected"),
    [
        ("phylum", {"Unassigned": 5, "Bacillota": 800, "Pseudomonadota": 95}),
        (
            "G",
            {"Unassigned": 5, "Pediococcus": 800, "unclassified Pseudomonadota": 15, "Pantoea": 80},
        ),
    ],
)
def test_kraken_reads_are_counted_once_at_any_rank(load, write, rank, expected):
    table = load(write(KRAKEN, "S1.kraken2.report.txt"), courses=False, rank=rank)
    assert parts(table) == {name: [reads] for name, reads in expected.items()}
    assert table.frame["sample"].tolist() == ["S1"]


def test_metaphlan_shares_are_counted_once(load, write):
    table = load(write(METAPHLAN, "S1_profile.txt"), courses=False)
    assert parts(table) == {"Unassigned": [10], "Pantoea allii": [60.5], "Pantoea vagans": [29.5]}
    assert table.roles.total == 100


def test_a_folder_of_samples_is_merged_and_joined_to_its_sheet(load, write):
    write(BRACKEN, "run/a.bracken")
    write(BRACKEN.replace("vagans", "ananatis"), "run/b.bracken")
    write("junk", "run/.DS_Store")
    folder = write("file,pH\nb.bracken,4.1\na.bracken,5.5\nc.bracken,6\n", "run/samples.csv").parent
    table = load(folder)
    assert parts(table) == {
        "Pantoea allii": [120, 120],
        "Pantoea vagans": [80, 0],
        "Pantoea ananatis": [0, 80],
    }
    assert table.frame["pH"].tolist() == [5.5, 4.1]
    assert "match nothing: c.bracken" in " ".join(texts(table.notes))


@pytest.mark.parametrize("text", [KRAKEN, METAPHLAN, BRACKEN, FEATURES, BY_DAY])
def test_commands_take_files_of_taxa_for_tables(write, text):
    assert "A table of" in str(inoculum.inspect(write(text, "run/a.txt")))
    assert "A table of" in str(inoculum.inspect(write(text, "run/b.txt").parent))


def test_a_folder_that_mixes_pipelines_is_refused(load, write):
    write(BRACKEN, "run/a.tsv")
    with pytest.raises(InputError, match="mixes two kinds"):
        load(write(KRAKEN, "run/a.txt").parent)


def test_a_rank_that_bracken_did_not_estimate_is_refused(load, write):
    with pytest.raises(InputError, match="names no phylum"):
        load(write(BRACKEN, "a.tsv"), rank="phylum")


def test_features_are_merged_by_their_taxonomy(load, write):
    features, taxonomy = write(FEATURES, "features.tsv"), write(TAXONOMY, "taxonomy.tsv")
    assert parts(load(features, taxonomy=taxonomy, rank="genus")) == {
        "Pantoea": [800, 10, 3],
        "unclassified Lactobacillaceae": [200, 990, 3],
    }
    assert "Pantoea allii" in parts(load(features, taxonomy=taxonomy, rank="species"))


def test_a_closing_row_of_totals_is_no_taxon(load, write):
    assert list(parts(load(write(FEATURES + "    Total\t1000\t1000\t6\n", "f.tsv")))) == [
        "f1",
        "f2",
        "f3",
    ]


def test_top_keeps_the_largest_mean_shares_and_every_read(load, write):
    assert parts(load(write(FEATURES, "features.tsv"), top=1)) == {
        "f3": [200, 990, 3],
        "Other": [800, 10, 3],
    }


def test_new_samples_take_the_taxa_of_the_earlier_table(load, write):
    table = load(write(FEATURES, "features.tsv"), top=2)
    path = write("#OTU ID\tN1\nf1\t7\nf2\t20\nf9\t300\n", "new.tsv")
    new = load_new_rows(path, TableOptions(), table.roles, None)
    assert parts(new) == {"f3": [0], "f1": [7], "Other": [320]}
    with pytest.raises(InputError, match="none of the expected taxa"):
        load_new_rows(write(BRACKEN, "a.tsv"), TableOptions(), table.roles, None)


def test_a_code_under_two_parents_counts_as_the_earlier_tables_one(load, write):
    head = "#OTU ID\tS1\ttaxonomy\n1\t500\tf__Bacillaceae;g__Bacillus\n"
    first = head + "2\t30\tf__Prevotellaceae;g__UCG-001\n"
    table = load(write(first, "old.tsv"), rank="genus", courses=False)
    path = write(first + "3\t40\tf__Oscillospiraceae;g__UCG-001\n", "new.tsv")
    new = load_new_rows(path, TableOptions(rank="genus"), table.roles, None)
    assert parts(new) == {"Bacillus": [500], "UCG-001": [70]}


def test_shallow_samples_are_flagged_and_min_depth_blanks_them(load, write):
    path = write(FEATURES, "features.tsv")
    assert "fewer than 100 reads (S3)" in texts(load(path).notes)[-1]
    assert load(path, min_depth=50).frame["f1"].isna().tolist() == [False, False, True]


def test_metadata_joins_on_the_column_that_matches(load, write):
    metadata = write(
        "name\tcode\tpH\n#q2:types\tcategorical\tnumeric\nx\tS2\t4\ny\ts1\t5\n", "m.tsv"
    )
    features = write(FEATURES, "features.tsv")
    table = load(features, metadata=metadata)
    np.testing.assert_array_equal(table.frame["pH"], [5, 4, np.nan])
    assert "No metadata matches: S3." in texts(table.notes)
    with pytest.raises(InputError, match="matches the samples"):
        load(features, metadata=metadata, id="name")


def test_a_sample_that_the_metadata_lists_twice_is_refused(load, write):
    metadata = write("code,pH\nS1,4\nS2,5\nS1,6\n", "m.csv")
    with pytest.raises(InputError, match="'S1' stands in more than one row"):
        load(write(FEATURES, "features.tsv"), metadata=metadata)


def test_a_design_joins_a_plain_table_on_its_batches(load, write):
    design = write("Batch,strain\nB,y\nA,x\n", "design.csv")
    table = load("batch,day,pH\nA,0,6\nA,1,5\nB,0,6\nB,1,4\n", metadata=design)
    assert table.frame["strain"].tolist() == ["x", "x", "y", "y"]


def test_the_table_of_a_qiime_bar_plot_keeps_its_metadata(load):
    table = load("""
        index,k__Bacteria;p__Firmicutes,k__Bacteria;__,Unassigned;__,site
        S1,900,90,10,vat
        S2,500,400,100,lid
    """)
    assert parts(table) == {
        "Firmicutes": [900, 500],
        "Bacteria": [90, 400],
        "Unassigned": [10, 100],
    }
    assert table.frame["site"].tolist() == ["vat", "lid"]


def test_counts_by_day_become_a_course_at_one_rank(load):
    table = load(BY_DAY)
    assert (table.roles.time, table.time_unit) == ("day", "d")
    expected = {
        "day": [1, 3, 5],
        "Pantoea allii": [900, 300, 10],
        "Pediococcus_uc": [100, None, 990],
    }
    pd.testing.assert_frame_equal(table.frame, pd.DataFrame(expected, dtype=float))


@pytest.mark.parametrize("text", [BY_DAY, "day,pH\n1,6\n3,5\n5,4\n"])
def test_each_course_in_a_folder_is_a_batch(load, write, text):
    write(text, "runs/spring.csv")
    table = load(write(text, "runs/winter.csv").parent)
    assert table.frame[table.roles.batch].tolist() == ["spring"] * 3 + ["winter"] * 3


@pytest.mark.parametrize("form", ["json", "hdf5", "qza"])
def test_biom_gives_the_counts_that_were_stored(load, tmp_path, form):
    biom, h5py = pytest.importorskip("biom"), pytest.importorskip("h5py")
    lineages = [
        {"taxonomy": ["k__Fungi", f"g__{genus}"]} for genus in ("Dekkera", "Pichia", "Dekkera")
    ]
    stored = biom.Table(np.array([[5, 0], [1, 2], [7, 3]]), list("abc"), ["S1", "S2"], lineages)
    path = tmp_path / "table.biom"
    if form == "json":
        path.write_text(stored.to_json("test"))
    else:
        with h5py.File(path, "w") as file:
            stored.to_hdf5(file, "test")
    if form == "qza":
        with zipfile.ZipFile(tmp_path / "table.qza", "w") as archive:
            archive.write(path, "0a1b/data/feature-table.biom")
        path = tmp_path / "table.qza"
    assert parts(load(path, rank="genus")) == {"Dekkera": [12, 3], "Pichia": [1, 2]}


@pytest.mark.parametrize(
    ("name", "samples", "total"),
    [
        ("kraken2.report.txt", 1, 168),
        ("bracken.tsv", 1, 173),
        ("metaphlan3_profile.txt", 1, 100),
        ("json_table.biom", 6, 27),
        ("qiime", 34, None),
    ],
)
def test_real_files_keep_their_total_at_the_rank_of_species(real_data, load, name, samples, total):
    path = real_data / "formats/tables" / name
    total = total or pd.read_table(path / "feature-table.tsv", header=1, index_col=0).sum().sum()
    table = load(path, courses=False, rank="species")
    assert len(table.frame) == samples
    assert table.frame[list(table.roles.parts)].sum().sum() == pytest.approx(total, abs=0.01)


def test_real_metadata_is_joined_on_the_one_name_of_three_that_matches(real_data, load):
    pytest.importorskip("biom")
    folder = real_data / "formats/tables"
    table = load(folder / "kombucha_its.biom", metadata=folder / "kombucha_metadata.csv")
    assert table.frame.set_index("sample").at["Run2_K10_1_ITS", "pH"] == 3.66
    assert table.frame["pH"].count() == 47


@pytest.mark.parametrize("ending", ["7,0,204.8", "0,12,sour", "3,1,root", ",0,3"])
def test_a_row_of_measurements_that_ends_as_a_kraken_line_does_is_no_report(load, write, ending):
    rows = [
        f"{n}.5,{40 + n * n},{7 - n}.25,{ending if n == 1 else '2.5,1.5,' + ending[-1]}"
        for n in range(6)
    ]
    table = load(write("\n".join(["a,b,c,d,e,f", *rows]), "wines.csv"), courses=False)
    assert table.frame["b"].tolist() == [40, 41, 44, 49, 56, 65]
