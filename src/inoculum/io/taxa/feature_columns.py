"""A sample in each row and a feature in each column: DADA2, and the bar plots of QIIME 2."""

from inoculum.io.tables.marks import marks_path
from inoculum.io.taxa.labels import FEATURE, HASH
from inoculum.io.taxa.lineages import looks_like_lineage, parse_lineages
from inoculum.io.taxa.profile import Profile, TaxaFile, holds_numbers, is_row_numbers, passed_over


def read_feature_columns(file: TaxaFile) -> Profile | None:
    """Other columns are facts about the samples.

    Any other table with taxa in its columns is a plain table, until options ask for lineages.
    """
    cells = file.cells
    names = cells.columns.tolist()
    if FEATURE.fullmatch(names[0]) and not holds_numbers(cells[names[0]]):
        names = ["column 1", *names[:-1]]  # R gives the names of the rows no heading
        cells = cells.set_axis(names, axis=1)
    first = file.headings.get("index", names[0])
    is_indexed = first.lower() in ("index", "column 1")
    if not (is_indexed or file.is_declared) or marks_path(file.path).exists():
        return None
    lineages = [name for name in names if looks_like_lineage(name) or name.count(";") > 1]
    if lineages:
        taxa = list(dict.fromkeys(lineages + [n for n in names if n.startswith("Unassigned")]))
    else:
        taxa = [n for n in names if n in file.taxonomy or FEATURE.fullmatch(n) or HASH.fullmatch(n)]
    if len(taxa) < (1 if lineages else 2) or not holds_numbers(cells[taxa[0]]):
        return None
    is_numbered = first == "column 1" and is_row_numbers(cells[first])
    named = is_indexed and not is_numbered and cells[first].is_unique
    if not (named or file.is_declared):
        return None
    samples = cells.set_index(first) if named else cells.drop(columns=[first] * is_numbered)
    amounts, facts = file.amounts(samples[taxa]), samples.drop(columns=taxa)
    held = amounts.notna().to_numpy().any(axis=1) | (facts.to_numpy() != "").any(axis=1)
    empty = (name or "a row without a name" for name in cells[first][~held])
    notes = passed_over("row numbers", [first] * is_numbered)
    return Profile(
        "QIIME 2" if lineages else "sequence table",
        amounts[held].T,
        parse_lineages(taxa) if lineages else None,
        samples=facts[held],
        notes=notes + passed_over("they hold no counts", empty),
        named=named,
    )
