"""Every read counts once, under the taxon that the file gives it, in every format."""

import os
from contextlib import suppress

import numpy as np
import pytest
from taxa_files import RANKS, SAMPLES, WRITERS, Community

import inoculum
from inoculum import InputError
from inoculum.core.notes import Finding, texts
from inoculum.io.taxa.lineages import parse_lineages

ROUNDS = int(os.environ.get("INOCULUM_FUZZ_ROUNDS", "2"))
PIECES = [
    "",
    "\0",
    "\n",
    '"',
    ",",
    ";",
    "|",
    "\t",
    " ",
    "-",
    ".",
    "#",
    "__",
    "9" * 30,
    "1e999",
    "²",
]
REPORT = """\
10.0\t100\t100\tU\t0\tunclassified
90.0\t900\t0\tR\t1\troot
90.0\t900\t0\tD\t2\t  Bacteria
90.0\t900\t0\tF\t3\t    Lachnospiraceae
50.0\t500\t0\tG\t4\t      Blautia
30.0\t300\t300\tS\t5\t        Blautia obeum
20.0\t200\t200\tS\t6\t        Blautia luti
40.0\t400\t400\tS\t7\t      [Eubacterium] rectale
"""


@pytest.fixture
def written(write, tmp_path):
    def written(files):
        for name, content in files.items():
            write(content, f"run/{name}")
        return tmp_path / "run"

    return written


@pytest.fixture
def read(load, write):
    """The taxa of each sample, less those that it lacks."""

    def read(data, name="table.txt", **options):
        table = load(write(data, name) if isinstance(data, str) else data, False, **options)
        rows = table.frame[list(table.roles.parts)].to_dict("records")
        return [{taxon: amount for taxon, amount in row.items() if amount} for row in rows]

    return read


def codes(table):
    return [note.code for note in table.notes if isinstance(note, Finding)]


@pytest.mark.parametrize("form", WRITERS)
def test_a_known_community_has_the_same_counts_in_every_format(load, read, written, form):
    if "biom" in form:
        pytest.importorskip("biom")
    rng = np.random.default_rng(list(WRITERS).index(form))
    community = Community.drawn(rng)
    folder = written(WRITERS[form](community))
    for rank in RANKS:
        assert read(folder, rank=rank) == community.at(rank), rank
    table = load(folder)
    assert table.frame["sample"].tolist() == list(SAMPLES)
    assert table.frame[list(table.roles.parts)].sum(axis=1).tolist() == community.clade(())
    assert not codes(table)
    assert "A table of" in str(inoculum.inspect(folder))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", WRITERS)
def test_a_damaged_file_gives_amounts_or_a_message(load, written, form):
    rng = np.random.default_rng(list(WRITERS).index(form))
    files = WRITERS[form](Community.drawn(rng))
    for _ in range(ROUNDS):
        name = rng.choice(list(files))
        content = files[name]
        for _ in range(rng.integers(1, 4)):
            at, lost = rng.integers(len(content) + 1), rng.choice([0, 1, 1, 3, 20, 200, 10**6])
            content = content[:at] + PIECES[rng.integers(len(PIECES))] + content[at + lost :]
        with suppress(InputError):
            table = load(written(files | {name: content}), False, rank=rng.choice([None, "genus"]))
            assert not (table.frame[list(table.roles.parts)] < 0).any(axis=None)


@pytest.mark.parametrize("report", [REPORT, REPORT.replace("  ", "")])
def test_a_species_without_a_genus_does_not_join_the_genus_above_it(read, report):
    assert read(report, rank="genus") == [{"Blautia": 500, "unclassified Lachnospiraceae": 400}]


def test_a_report_that_was_filtered_keeps_its_total_and_says_so(read, load, write):
    path = write(REPORT.replace("20.0\t200\t200\tS\t6\t        Blautia luti\n", ""), "a.txt")
    assert read(path)[0]["unclassified Blautia"] == 200
    assert codes(load(path, False)) == ["totals-disagree"]


def test_the_species_lines_of_a_report_are_read_alone(read):
    species = "".join(line for line in REPORT.splitlines(True) if "\tS\t" in line)
    assert read(species) == [
        {"Blautia obeum": 300, "Blautia luti": 200, "[Eubacterium] rectale": 400}
    ]


def test_brackens_report_may_lose_a_read_to_rounding(read):
    assert sum(read(REPORT.replace("\t300\t300", "\t299\t299"))[0].values()) == 899


def test_a_control_without_classified_reads_is_a_sample_of_zeros(read, written):
    blank = "100.00\t12\t12\tU\t0\tunclassified\n"
    files = {"a.kreport": REPORT, "b.kreport": blank, "a.kraken.txt": "C\tr1\t5\t150\t5:116\n"}
    assert read(written(files), rank="family") == [{"Lachnospiraceae": 900}, {}]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (REPORT[: REPORT.index("40.0")], "cut short"),
        (REPORT.replace("\t300\t300", "\t350\t350"), "does not add up at Blautia"),
        (REPORT * 2, "not one Kraken report"),
        ("U\tr0\t0\t150|150\t0:116 |:| 0:116\nC\tr1\t9\t150|150\t9:116\n", "Give the report"),
        ("label\tGroup\tnumOtus\tOtu1\n0.01\ta\t1\t5\n0.03\ta\t1\t5\n", "0.01, 0.03"),
        ("#Compressed Format: groupIndex,abundance\n#1,a\nx\t4\t1,4\n", "compress=f"),
        ("taxonomy_id\ta\tb\n1\t900\t70\n2\t900\t70\n1239\t500\t60\n", "--add-lineage"),
    ],
)
def test_a_file_whose_reads_cannot_be_counted_once_is_refused(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


def test_a_clade_that_metaphlan_lists_under_two_parents_counts_once(read):
    assert read("""
        #clade_name\trelative_abundance
        k__Bacteria\t100.0
        k__Bacteria|p__Bacteroidetes\t30.0
        k__Bacteria|p__Proteobacteria\t70.0
        k__Bacteria|p__Proteobacteria|f__FGB544\t30.0
        k__Bacteria|p__Proteobacteria|f__Erwiniaceae\t70.0
        k__Bacteria|p__Bacteroidetes|f__FGB544|s__GGB1_SGB1\t30.0
        k__Bacteria|p__Proteobacteria|f__Erwiniaceae|s__Pantoea_allii\t70.0
    """) == [{"GGB1 SGB1": 30, "Pantoea allii": 70}]


@pytest.mark.parametrize(
    ("lineage", "expected"),
    [
        ("k__Eukaryota|k__Fungi|x__Dikarya|p__Ascomycota", "d:Eukaryota k:Fungi p:Ascomycota"),
        ("sk__Bacteria;k__;p__Firmicutes", "d:Bacteria p:Firmicutes"),
        ("k__Bacteria.p__Firmicutes", "d:Bacteria p:Firmicutes"),
        ("k__Bacteria;p__Firmicutes;Other;Other", "d:Bacteria p:Firmicutes"),
        ("Bacteria;Bacillati;Bacillota;Bacilli", "d:Bacteria p:Bacillota c:Bacilli"),
        ("Bacteria;Planctomycetes;Phycisphaerae", "d:Bacteria p:Planctomycetes c:Phycisphaerae"),
        ("Firmicutes;Bacilli;Bacillales", "p:Firmicutes c:Bacilli o:Bacillales"),
        ("Agaricaceae;Lepiota", "f:Agaricaceae g:Lepiota"),
        ("Fungi;Ascomycota;undetermined;Erysiphales", "k:Fungi p:Ascomycota o:Erysiphales"),
        (
            "Clostridiaceae;Clostridium_sensu_stricto_1",
            "f:Clostridiaceae g:Clostridium sensu stricto 1",
        ),
        ("Rickettsiales;Mitochondria;Zea_mays", "o:Rickettsiales f:Mitochondria s:Zea mays"),
        ("Bacteria;Bacteria_none;Bacillota;Bacilli", "d:Bacteria p:Bacillota c:Bacilli"),
        ("unknown(100);unknown_unclassified(100);", ""),
    ],
)
def test_each_step_of_a_lineage_takes_its_rank(lineage, expected):
    (parsed,) = parse_lineages([lineage])
    assert " ".join(f"{rank[0]}:{name}" for rank, name in parsed.items()) == expected


def test_a_name_that_is_not_scientific_does_not_merge_across_parents(read):
    assert read(
        """
        OTU\ta\ttaxonomy
        1\t500\tf__Oscillospiraceae;g__UCG-001
        2\t300\tf__Prevotellaceae;g__UCG-001
        3\t200\tf__Clostridiaceae;g__Clostridium
        4\t100\tf__Lachnospiraceae;g__Clostridium
        """,
        rank="genus",
    ) == [{"UCG-001 (Oscillospiraceae)": 500, "UCG-001 (Prevotellaceae)": 300, "Clostridium": 300}]


@pytest.mark.parametrize(
    "content",
    [
        "Genus,S1\nPichia,900\nDekkera,30\n",
        "taxon,reads,percent\nPichia,900,96.8\nDekkera,30,3.2\n",
        "tax_id,abundance,genus,estimated counts\n7,0.97,Pichia,900\n8,0.03,Dekkera,30\n",
        "file,percent,reads,taxon_id,taxon_name\na,96.8,900,7,Pichia\na,3.2,30,8,Dekkera\n",
        "taxonomy_id,name,rank,a\n6,Pichiaceae,family,930\n7,Pichia,genus,900\n8,Dekkera,genus,30\n",
        "OTU,S1 reads,S1 %,Genus,note\nPichia,900,96.8,Pichia,x\nDekkera,30,3.2,Dekkera,y\n",
    ],
)
def test_a_list_of_taxa_is_one_sample(read, content):
    assert read(content) == [{"Pichia": 900, "Dekkera": 30}]


def test_a_genus_that_sums_its_species_is_no_summary_row(read):
    rows = ["Species,x,A b,100,20,5", "Species,x,A c,300,40,9", "Genus,x,A,400,60,14"]
    content = "\n".join(["Rank,Taxonomy,Name,Day 1,Day 3,Day 5", *rows])
    assert read(content, rank="genus") == [{"A": 400}, {"A": 60}, {"A": 14}]


@pytest.mark.parametrize(
    "content",
    [
        "OTU,c,d,Total\nf1,500,200,700\nf2,300,100,900\n",
        "OTU,c,d\nf1,500,200\nf2,300,100\nTotal,800,900\nMean,400,150\n",
    ],
)
def test_a_total_that_the_others_do_not_make_is_pointed_out(load, content):
    table = load(content)
    assert table.frame.to_dict("list") == {"sample": ["c", "d"], "f1": [500, 200], "f2": [300, 100]}
    assert codes(table) == ["totals-disagree"]


@pytest.mark.parametrize(
    "content",
    [
        "sample,taxon,n\na,Pichia,60\na,Dekkera,40\na,Total,100\nb,Pichia,100\nb,Total,100\n",
        "jar,Genus,Anteil\na,Pichia,60\na,Dekkera,40\nb,Pichia,100\n",
        "Sample,Genus,Abundance\na,Pichia,45\na,Pichia,15\na,Dekkera,40\nb,Pichia,100\n",
    ],
)
def test_a_row_for_each_sample_and_taxon_becomes_a_row_for_each_sample(read, content):
    assert read(content) == [{"Pichia": 60, "Dekkera": 40}, {"Pichia": 100}]


def test_a_long_table_of_batches_and_days_becomes_courses(load):
    table = load("""
        jar,day,pH,Genus,reads,confidence
        A,0,6.1,Pantoea,900,0.91
        A,0,6.1,Weissella,50,0.92
        A,3,4.2,Weissella,700,0.93
        B,0,6.2,Pantoea,800,0.94
        B,0,6.2,Weissella,20,0.95
        B,3,4.0,Pantoea,10,0.96
        B,3,4.0,Weissella,600,0.97
    """)
    assert (table.roles.batch, table.roles.time) == ("jar", "day")
    assert table.frame[["pH", "Pantoea"]].to_dict("list") == {
        "pH": [6.1, 4.2, 6.2, 4.0],
        "Pantoea": [900, 0, 800, 10],
    }
    assert "confidence" in " ".join(texts(table.notes))


@pytest.mark.parametrize(
    "content",
    [
        "Species,day,count\nL. brevis,0,10\nL. brevis,1,900\nW. cibaria,0,20\nW. cibaria,1,700\n",
        "Species,pH,acid\nL. brevis,4,900\nW. cibaria,5,10\nP. damnosus,3,0\nL. lactis,4,70\n",
        "taxon,rate,lag\nL. brevis,0.4,2.5\nW. cibaria,0.6,1\nP. damnosus,0.2,4\nL. lactis,1,1\n",
        "Species,24h,48h\nL. brevis,12,15\nW. cibaria,0,9\nP. damnosus,18,22\nL. lactis,11,11\n",
        "taxon,peak1,peak2\nPichia,900,0\nPichia,800,3\nDekkera,20,700\nDekkera,0,650\n",
        "isolate,Genus,peak1,peak2\na,Pichia,900,0\nb,Dekkera,800,3\nc,Candida,20,700\n",
        "taxon,day,OD\nPichia,0,0.1\nPichia,1,0.8\nDekkera,0,0.1\nDekkera,1,0.4\n",
        "a,b,c,grade,n,site\n1,9,5,S,2,x\n2,8,4,G,3,y\n3,7,3,S,4,z\n4,6,2,F,5,w\n",
    ],
)
def test_a_table_about_organisms_is_no_list_of_taxa(load, content):
    assert list(load(content, False).frame)[:3] == content.split("\n")[0].split(",")[:3]


def test_a_row_without_counts_is_no_sample(read):
    assert read(",ASV1,ASV2\na,5,900\nrerun below,,\nb,70,0\n") == [
        {"ASV1": 5, "ASV2": 900},
        {"ASV1": 70},
    ]


def test_a_layout_of_rows_keeps_a_table_as_it_stands(load):
    table = load("Genus,S1,S2\nPichia,900,0\nDekkera,30,500\n", False, layout="rows")
    assert table.frame["S1"].tolist() == [900, 30]


def test_comment_rows_of_qiime_metadata_are_no_samples(load):
    table = load("sample-id\tpH\n# S0 was lost\n#S9\t9.9\nS1\t4.1\nS2\t4.2\n", False)
    assert table.frame["pH"].tolist() == [4.1, 4.2]


def test_many_rows_of_taxa_are_no_chromatogram(write):
    rows = [f"{at + 1},{at % 7},Bacteria;Bacillota;c{at // 3},jar{at % 3}\n" for at in range(300)]
    path = write(",abundance,cluster,sample\n" + "".join(rows))
    assert "A table of 3 " in str(inoculum.inspect(path))


def test_a_real_long_table_keeps_each_samples_shares(real_data, load):
    table = load(real_data / "as_saved/output_barcoded_mabisi_July29.csv", rank="genus")
    assert len(table.frame) == 92
    assert table.frame["Lactobacillus"].sum() == pytest.approx(76.65454)
    np.testing.assert_allclose(table.frame[list(table.roles.parts)].sum(axis=1), 1)
