"""A community whose counts are known, written as each pipeline would write it."""

import csv
import io
import json
from collections import Counter
from dataclasses import dataclass

RANKS = ("domain", "phylum", "class", "order", "family", "genus", "species")
SAMPLES = ("jar1", "jar2", "jar3")
_LACTIC = "Bacteria;Firmicutes;Bacilli;Lactobacillales"
_GAMMA = "Bacteria;Proteobacteria;Gammaproteobacteria;Enterobacterales"
_YEAST = "Eukaryota;Ascomycota;Saccharomycetes;Saccharomycetales"
_SPECIES = [
    f"{_LACTIC};Lactobacillaceae;Weissella;Weissella cibaria",
    f"{_LACTIC};Lactobacillaceae;Weissella;Weissella confusa",
    f"{_LACTIC};Lactobacillaceae;Pediococcus;Pediococcus damnosus",
    f"{_LACTIC};Streptococcaceae;Lactococcus;Lactococcus lactis",
    "Bacteria;Firmicutes;Bacilli;Bacillales;Bacillaceae;Bacillus;Bacillus subtilis",
    f"{_GAMMA};Erwiniaceae;Pantoea;Pantoea vagans",
    f"{_GAMMA};Enterobacteriaceae;Klebsiella;Klebsiella oxytoca",
    f"{_YEAST};Saccharomycetaceae;Saccharomyces;Saccharomyces cerevisiae",
    f"{_YEAST};Pichiaceae;Pichia;Pichia fermentans",
]
# NCBI's steps that have no rank, by the taxon below them.
_ABOVE = {
    "Firmicutes": ["Terrabacteria group"],
    "Ascomycota": ["Opisthokonta", "Dikarya"],
    "Saccharomycetes": ["saccharomyceta", "Saccharomycotina"],
    "Klebsiella": ["Klebsiella/Raoultella group"],
    "Bacillus subtilis": ["Bacillus subtilis group"],
}


@dataclass
class Community:
    """`reads` has each taxon's own reads in each sample. A taxon is the tuple of its lineage."""

    reads: dict

    @classmethod
    def drawn(cls, rng):
        species = [tuple(text.split(";")) for text in rng.permutation(_SPECIES)[:7].tolist()]
        taxa = species + [taxon[: rng.integers(1, 7)] for taxon in species[:4]]
        counts = rng.integers(1, 3000, (len(taxa), 3)) * (rng.random((len(taxa), 3)) < 0.85)
        counts[range(len(taxa)), rng.integers(3, size=len(taxa))] += 1
        return cls(dict(zip(taxa, counts.tolist(), strict=True)))

    def at(self, rank):
        """The reads of each sample, by the name of their taxon at `rank`."""
        depth, totals = RANKS.index(rank), [Counter() for _ in SAMPLES]
        for taxon, counts in self.reads.items():
            name = taxon[depth] if depth < len(taxon) else f"unclassified {taxon[-1]}"
            for total, count in zip(totals, counts, strict=True):
                total[name] += count
        return [dict(+total) for total in totals]

    def own(self, taxon):
        return self.reads.get(taxon, [0, 0, 0])

    def clade(self, taxon):
        inside = [counts for one, counts in self.reads.items() if one[: len(taxon)] == taxon]
        return [sum(column) for column in zip(*inside, strict=True)]

    def tree(self):
        """Every taxon with its ancestors, each before its children."""
        return sorted({taxon[:end] for taxon in self.reads for end in range(1, len(taxon) + 1)})


def text(rows, separator="\t", **dialect):
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator, lineterminator="\n", **dialect).writerows(rows)
    return stream.getvalue()


def prefixed(taxon, separator="; ", first="d", mark="__"):
    letters = first + "pcofgs"
    return separator.join(f"{a}{mark}{b}" for a, b in zip(letters, taxon, strict=False))


def padded(taxon, filler):
    return [*taxon, *[filler] * (7 - len(taxon))]


def ncbi(taxon):
    return [
        "cellular organisms",
        *(step for name in taxon for step in [*_ABOVE.get(name, []), name]),
    ]


def _report_lines(community):
    """Clade reads, own reads, rank, steps below that rank, and the indented name."""
    nothing, whole = [0, 0, 0], community.clade(())
    yield [50] * 3, [50] * 3, "unclassified", 0, "unclassified"
    yield whole, nothing, "root", 0, "root"
    yield whole, nothing, "root", 1, "  cellular organisms"
    for taxon in community.tree():
        clade, depth, own = community.clade(taxon), len(ncbi(taxon)), community.own(taxon)
        between = _ABOVE.get(taxon[-1], [])
        for at, name in enumerate(between):
            indent = "  " * (depth - len(between) + at)
            yield clade, nothing, RANKS[len(taxon) - 2], at + 1, indent + name
        strain = [count // 2 * (len(taxon) == 7) for count in own]
        rest = [a - b for a, b in zip(own, strain, strict=True)]
        yield clade, rest, RANKS[len(taxon) - 1], 0, "  " * depth + taxon[-1]
        if any(strain):
            yield strain, strain, "species", 1, "  " * (depth + 1) + taxon[-1] + " DSM 1"


def _code(rank, below):
    return rank[0].upper() + str(below or "")


def kraken(code=_code, more=(), zeros=False, trimmed=False, uniq=False, separator="\t"):
    def write(community):
        files = {}
        for at, sample in enumerate(SAMPLES):
            rows = [["# KrakenUniq v1.0.0"], UNIQ_HEADER] if uniq else []
            for number, (clade, own, rank, below, name) in enumerate(_report_lines(community)):
                place = [code(rank, below), number][:: -1 if uniq else 1]
                name = name.strip() if trimmed else name
                if clade[at] or zeros:
                    rows.append([" 12.50", clade[at], own[at], *more, *place, name])
            files[f"{sample}.report.txt"] = text(rows, separator)
        return files

    return write


UNIQ_HEADER = ["%", "reads", "taxReads", "kmers", "dup", "cov", "taxID", "rank", "taxName"]


def _word(rank, below):
    return "no rank" if below or rank not in RANKS else rank.replace("domain", "superkingdom")


def combined_kraken(community):
    rows = [["#Number of Samples: 3"]]
    rows += [[f"#S{at}", f"reports/{name}.kreport"] for at, name in enumerate(SAMPLES, 1)]
    pairs = [f"S{at}_{kind}" for at in (1, 2, 3) for kind in ("all", "lvl")]
    rows.append(["#perc", "tot_all", "tot_lvl", *pairs, "lvl_type", "taxid", "name"])
    for number, (clade, own, rank, below, name) in enumerate(_report_lines(community)):
        counts = [count for pair in zip(clade, own, strict=True) for count in pair]
        rows.append(["1.0000", sum(clade), sum(own), *counts, _code(rank, below), number, name])
    return {"all.txt": text(rows)}


def _barred(taxon):
    return prefixed(taxon, "|", "k").replace(" ", "_")


def mpa_style(community):
    files = {}
    for at, sample in enumerate(SAMPLES):
        rows = [[prefixed(taxon, "|"), community.clade(taxon)[at]] for taxon in community.tree()]
        files[f"{sample}.mpa.txt"] = text(row for row in rows if row[1])
    return files


def clades(header, spell=_barred, lacking=()):
    """All samples' clades, rank by rank. Taxa of the ranks `lacking` have a line only if needed."""

    def write(community):
        taxa = [t for t in community.tree() if len(t) not in lacking or t in community.reads]
        rows = [[spell(taxon), *community.clade(taxon)] for taxon in sorted(taxa, key=len)]
        return {"merged.txt": text([["#mpa_vJun23"], [header, *SAMPLES], *rows])}

    return write


def feature_table(spell):
    def write(community):
        rows = [
            [f"f{at}", *counts, spell(taxon)]
            for at, (taxon, counts) in enumerate(community.reads.items())
        ]
        header = ["#OTU ID", *SAMPLES, "taxonomy"]
        return {"table.tsv": text([["# Constructed from biom file"], header, *rows])}

    return write


def _silva(taxon):
    fillers = iter(["uncultured", "Incertae_Sedis", "Unknown_Family", "gut_metagenome"] * 2)
    return prefixed([*taxon, *(next(fillers) for _ in range(7 - len(taxon)))])


def _silva_132(taxon):
    return ";".join(padded([f"D_{at}__{name}" for at, name in enumerate(taxon)], "Ambiguous_taxa"))


def _greengenes(taxon):
    return prefixed(padded([name.split()[-1] for name in taxon], ""), first="k")


def _mothur(taxon):
    return "".join(f'"{name}"(97);' for name in padded(taxon, "unclassified"))


def biom(community):
    rows = [
        {"id": f"o{at}", "metadata": {"taxonomy": ["Root", *taxon]}}
        for at, taxon in enumerate(community.reads)
    ]
    table = {
        **dict.fromkeys(("id", "format_url", "generated_by"), "test"),
        "format": "Biological Observation Matrix 1.0.0",
        "type": "OTU table",
        "date": "2024-01-01T00:00:00",
        "matrix_type": "dense",
        "matrix_element_type": "int",
        "shape": [len(rows), 3],
        "rows": rows,
        "columns": [{"id": name, "metadata": None} for name in SAMPLES],
        "data": list(community.reads.values()),
    }
    return {"table.biom": json.dumps(table)}


def _by_sample(community):
    return zip(SAMPLES, *community.reads.values(), strict=True)


def levels(community):
    header = ["index", *(";".join(padded(prefixed(t).split("; "), "__")) for t in community.reads)]
    return {"level-7.csv": text([header, *_by_sample(community)], ",")}


def collapsed(community):
    rows = [[prefixed(taxon, ";"), *counts] for taxon, counts in community.reads.items()]
    rows = [[row[0] + ";__" * (6 - row[0].count(";")), *row[1:]] for row in rows]
    return {"table.tsv": text([["#OTU ID", *SAMPLES], *rows])}


def dada2(community):
    sequences = ["ACGT" * 15 + "A" * at for at in range(len(community.reads))]
    taxa = [
        [sequence, *padded([name.split()[-1] for name in taxon], "NA")]
        for sequence, taxon in zip(sequences, community.reads, strict=True)
    ]
    ranks = ["Kingdom", *map(str.title, RANKS[1:])]
    return {
        "seqtab.txt": text([sequences, *_by_sample(community)], quoting=csv.QUOTE_NONNUMERIC),
        "taxa.csv": text([["", *ranks], *taxa[::-1]], ","),
    }


def shared(community):
    otus = [f"Otu{at:03}" for at in range(1, len(community.reads) + 1)]
    rows = [["0.03", name, len(otus), *counts] for name, *counts in _by_sample(community)]
    taxa = [f"{otu}\t9\t{_mothur(t)}\n" for otu, t in zip(otus, community.reads, strict=True)]
    return {
        "run.shared": text([["label", "Group", "numOtus", *otus], *rows]),
        "run.cons.taxonomy": "OTU\tSize\tTaxonomy\n" + "".join(taxa),
    }


def count_table(community):
    rows = [[f"M1_{at}", sum(one), *one] for at, one in enumerate(community.reads.values())]
    taxa = [f"M1_{at}\t{_mothur(taxon)}\n" for at, taxon in enumerate(community.reads)]
    return {
        "run.count_table": text([["Representative_Sequence", "total", *SAMPLES], *rows]),
        "run.wang.taxonomy": "".join(taxa),
    }


def sintax(community):
    rows = [[f"Zotu{at}", *one] for at, one in enumerate(community.reads.values())]
    taxa = [
        [
            f"Zotu{at}",
            prefixed(padded(t, "Wrong(0.20)"), ",", mark=":"),
            "+",
            prefixed(t, ",", mark=":"),
        ]
        for at, t in enumerate(community.reads)
    ]
    return {"otutab.txt": text([["#OTU ID", *SAMPLES], *rows]), "sintax.txt": text(taxa)}


def tax_summary(community):
    places = {(): "0"} | dict.fromkeys(community.tree())
    rows = [["taxlevel", "rankID", "taxon", "daughterlevels", "total", *SAMPLES]]
    for at, taxon in enumerate(places):
        places[taxon] = places[taxon] or f"{places[taxon[:-1]]}.{at}"
        clade = community.clade(taxon)
        rows.append([len(taxon), places[taxon], ("Root", *taxon)[-1], 1, sum(clade), *clade])
    return {"run.tax.summary": text(rows)}


def taxpasta(counts, long=False):
    def write(community):
        header = ["taxonomy_id", "name", "rank", "lineage"]
        rows = [([0, "", "", ""], [50, 60, 70])] + [
            ([at, t[-1], RANKS[len(t) - 1], ";".join(ncbi(t))], counts(community, t))
            for at, t in enumerate(community.tree(), 10)
        ]
        if not long:
            return {"merged.tsv": text([[*header, *SAMPLES], *(a + b for a, b in rows)])}
        melted = [[*a, b[at], name] for at, name in enumerate(SAMPLES) for a, b in rows]
        return {"merged.tsv": text([[*header, "count", "sample"], *melted])}

    return write


def rank_columns(community):
    """As R writes it, with a total for each row."""
    rows = [
        [at, f"ASV_{at}", *padded(taxon, "NA"), *counts, sum(counts)]
        for at, (taxon, counts) in enumerate(community.reads.items(), 1)
    ]
    header = ["", "name", "Kingdom", *map(str.title, RANKS[1:]), *SAMPLES, "all"]
    return {"asvs.csv": text([header, *rows], ",")}


def phyloseq(community):
    rows = [
        [f"sq{number}", name, counts[at], "rye", 4 + at / 4, *padded(taxon, "NA")]
        for at, name in enumerate(SAMPLES)
        for number, (taxon, counts) in enumerate(community.reads.items())
    ]
    header = ["", "OTU", "Sample", "Abundance", "flour", "pH", "Kingdom", *RANKS[1:]]
    return {"melted.csv": text([header, *([at, *row] for at, row in enumerate(rows, 1))], ",")}


def long_lineages(community):
    rows = [
        [counts[at], f"AB{number}.1.1500_{';'.join(taxon)}".replace(" ", "_"), name]
        for at, name in enumerate(SAMPLES)
        for number, (taxon, counts) in enumerate(community.reads.items())
        if counts[at]
    ]
    return {"long.csv": text([["abundance", "cluster", "sample"], *rows], ",")}


WRITERS = {
    "kraken 2": kraken(),
    "kraken 1": kraken(lambda rank, below: "-" if below or rank == "root" else _code(rank, 0)),
    "kraken without D": kraken(lambda rank, n: _code(rank, n).replace("D", "R2")),
    "kraken without letters": kraken(lambda rank, n: _code(rank, n).lstrip("RD")),
    "kraken with minimizers": kraken(more=(900, 800)),
    "kraken with zeros": kraken(zeros=True),
    "kraken from a spreadsheet": kraken(trimmed=True, separator=";"),
    "krakenuniq": kraken(_word, more=(7556, 1.3, "NA"), uniq=True),
    "kraken combined": combined_kraken,
    "kraken mpa-style": mpa_style,
    "mpa combined": clades("#Classification"),
    "metaphlan merged": clades("clade_name"),
    "metaphlan without parents": clades("clade_name", lacking=(3, 4)),
    "metaphlan gtdb": clades("clade_name", lambda taxon: prefixed(taxon, ";")),
    "clades by semicolons": clades("Taxon", ";".join),
    "silva 138": feature_table(_silva),
    "silva 132": feature_table(_silva_132),
    "greengenes": feature_table(_greengenes),
    "ncbi": feature_table(lambda taxon: "; ".join(ncbi(taxon))),
    "biom with a root": biom,
    "qiime levels": levels,
    "qiime collapsed": collapsed,
    "dada2": dada2,
    "mothur shared": shared,
    "mothur count table": count_table,
    "mothur summary": tax_summary,
    "sintax": sintax,
    "taxpasta of own reads": taxpasta(Community.own),
    "taxpasta of clades": taxpasta(Community.clade),
    "taxpasta long": taxpasta(Community.clade, long=True),
    "columns of ranks": rank_columns,
    "phyloseq": phyloseq,
    "long lineages": long_lineages,
}
