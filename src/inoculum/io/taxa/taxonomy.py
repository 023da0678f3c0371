"""Files that give each feature's lineage: QIIME's, DADA2's, mothur's and SINTAX's."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.notes import Decision, Finding, Note, listed
from inoculum.io.content import suffix_of
from inoculum.io.delimited import rectangle
from inoculum.io.taxa.biom import unpacked
from inoculum.io.taxa.labels import find_labels, lineages_in
from inoculum.io.taxa.lineages import Lineage, looks_like_lineage, parse_lineages
from inoculum.io.taxa.profile import Profile, TaxaFile
from inoculum.io.text import read_frame


def read_taxonomy(file: TaxaFile) -> dict[str, Lineage]:
    """The lineage of each feature, under each of its names, such as its number and its sequence."""
    if suffix_of(file.path) == ".qza":
        with unpacked(file.path, "taxonomy.tsv") as path:
            return read_taxonomy(
                TaxaFile(path, file.options, lambda p: read_frame(p, file.options))
            )
    if file.head and any(map(looks_like_lineage, file.head[0])):
        grid = rectangle(file.rows, file.path)
        # SINTAX gives its guess first, and last what passes the cutoff.
        held = [column for column in grid.T[1:] if any(map(looks_like_lineage, column[:50]))]
        return dict(zip(grid[:, 0], parse_lineages(held[-1]), strict=True)) if held else {}
    labels = find_labels(file)
    lineages = lineages_in(labels, file.cells) if labels else None
    if labels is None or lineages is None:
        column = file.headings.get("taxon") or file.headings.get("taxonomy")
        lineages = parse_lineages(file.cells[column]) if column else []
    keys = [file.cells.columns[0], *filter(None, [labels and labels.feature])]
    return {
        name: lineage
        for key in keys
        for name, lineage in zip(file.cells[key].tolist(), lineages, strict=False)
    }


def with_taxonomy(profile: Profile, taxonomy: dict[str, Lineage], path: Path) -> Profile:
    features: pd.Index = profile.amounts.index
    absent = [feature for feature in features if feature not in taxonomy]
    if len(absent) == len(features):
        raise InputError(
            f"{path} gives no Taxon for the table's features, such as {listed(features, 1)}.\n"
            "Use the taxonomy that was made from this feature table."
        )
    notes: tuple[Note, ...] = (Decision(f"The lineages are those of {path.name}."),)
    if absent:
        lack = f"{len(absent)} features are not in {path.name}, and count as Unassigned."
        notes += (Finding("features-without-taxonomy", lack),)
    lineages = [taxonomy.get(feature, {}) for feature in features]
    return replace(profile, lineages=lineages, notes=profile.notes + notes)
