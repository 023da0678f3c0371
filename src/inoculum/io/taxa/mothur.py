"""mothur's own tables: shared files, and summaries of a taxonomy."""

from inoculum.core.errors import InputError
from inoculum.io.taxa.lineages import parse_lineages
from inoculum.io.taxa.profile import Profile, TaxaFile, passed_over
from inoculum.io.taxa.totals import own_amounts, without_totals


def read_mothur(file: TaxaFile) -> Profile | None:
    if file.head and file.head[0][0].startswith("#Compressed Format"):
        raise InputError(
            f"{file.path} is a compressed count table of mothur's, which is not read.\n"
            "Give the shared file, or write the table in full with count.seqs(compress=f)."
        )
    keys = set(file.headings)
    if {"label", "group"} <= keys and keys & {"numotus", "numasvs", "numphylos"}:
        return _read_shared(file)
    return _read_summary(file) if {"taxlevel", "rankid", "taxon"} <= keys else None


def _read_shared(file: TaxaFile) -> Profile:
    """A sample in each row. The same reads come again for each label, a distance of clustering."""
    label, group = file.headings["label"], file.headings["group"]
    size = next(file.headings[key] for key in file.headings if key.startswith("num"))
    labels = file.cells[label].unique().tolist()
    if len(labels) > 1:
        raise InputError(
            f"{file.path} counts the same reads at several distances: {', '.join(labels[:8])}.\n"
            "Keep the rows of one label, the one that the taxonomy was made for."
        )
    rows = file.cells.set_index(group)
    amounts = file.amounts(rows.drop(columns=[label, size]))
    if amounts.isna().any(axis=None):
        raise InputError(
            f"{file.path} lacks counts for {amounts.isna().any(axis=1).idxmax()}.\n"
            "Copy the file again, as mothur wrote it."
        )
    return Profile("mothur", amounts.T, notes=passed_over("they hold no OTU", [label, size]))


def _read_summary(file: TaxaFile) -> Profile:
    """A line for every taxon, with an ID such as 0.1.2 that extends its parent's."""
    level, place, taxon = (file.headings[key] for key in ("taxlevel", "rankid", "taxon"))
    others = [level, place, *filter(None, [file.headings.get("daughterlevels")])]
    amounts = file.amounts(file.cells.set_index(taxon).drop(columns=others))
    kept, totals = without_totals(amounts.T, "column")
    amounts = amounts.loc[:, kept].rename(columns={"total": file.sample})
    lineages: dict[str, str] = {}
    clades = []
    for number, name in zip(file.cells[place], file.cells[taxon], strict=True):
        above = number.rpartition(".")[0]
        if above and above not in lineages:
            raise InputError(
                f"{file.path}: no line above {name} has the rankID {above}.\n"
                "Copy the file again, as mothur wrote it."
            )
        lineages[number] = f"{lineages[above]};{name}" if above else name
        clades.append(lineages[number])
    own, notes = own_amounts(amounts.set_axis(clades), clades, file.path, is_usual=True)
    own = own[own.any(axis=1)]
    parsed = parse_lineages(own.index)
    rank = "species" if any("species" in lineage for lineage in parsed) else "genus"
    notes += totals + passed_over("they hold no sample", others)
    return Profile("mothur summary", own, parsed, rank, notes=notes)
