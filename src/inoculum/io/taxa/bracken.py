"""Bracken's estimates: one sample, or several that its own script has combined, at one rank."""

from inoculum.core.errors import InputError
from inoculum.io.taxa.lineages import RANK_OF, is_placeholder
from inoculum.io.taxa.profile import Profile, TaxaFile, passed_over, sample_name
from inoculum.io.taxa.totals import check_shares


def read_bracken(file: TaxaFile) -> Profile | None:
    name, level, taxon = map(file.headings.get, ("name", "taxonomylvl", "taxonomyid"))
    if name is None or level is None or file.cells.duplicated([name, taxon or name]).any():
        return None  # if taxa repeat, the samples stand one below the other
    cells = file.cells
    samples = {column: sample_name(column[:-4]) for column in cells if column.endswith("_num")}
    if reads := file.headings.get("newestreads"):
        samples = {reads: file.sample}
    ranks = {RANK_OF.get(code[:1].lower()) for code in cells[level].unique()}
    rank = ranks.pop()
    if not samples or rank is None or ranks:
        raise InputError(
            f"{file.path} lacks Bracken's estimated reads, or one rank for them all.\n"
            "Copy the file again, as Bracken wrote it."
        )
    amounts = file.amounts(cells.set_index(name)[list(samples)]).rename(columns=samples)
    # With no lineages, the ID alone tells one family's "uncultured" from another's.
    lineages = [
        {rank: f"{text} ({number})" if taxon and text.islower() and is_placeholder(text) else text}
        for text, number in zip(cells[name].tolist(), cells[taxon or name].tolist(), strict=True)
    ]
    others = cells.columns.difference([name, level, *samples], sort=False)
    notes = passed_over("they are not Bracken's estimated reads", others)
    if shares := file.headings.get("fractiontotalreads"):
        notes += check_shares(file.amounts(cells[[shares]]), 1, file.path)
    return Profile("Bracken", amounts, lineages, rank, notes=notes)
