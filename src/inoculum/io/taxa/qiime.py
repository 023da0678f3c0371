"""What is particular to QIIME 2: artifacts, taxonomy files and the level-N.csv of its bar plots."""

import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pandas as pd

from inoculum.core.errors import InputError
from inoculum.core.options import TextOptions
from inoculum.io.content import damage_reported, suffix_of
from inoculum.io.limits import MAX_BYTES, check_size
from inoculum.io.taxa.amounts import read_amounts
from inoculum.io.taxa.biom import read_biom
from inoculum.io.taxa.profile import Profile, parse_lineage
from inoculum.io.text import find_column, read_frame


def read_artifact(path: Path) -> Profile:
    with _unpacked(path, "feature-table.biom") as file:
        return read_biom(file, path)


def read_levels(cells: pd.DataFrame, path: Path, options: TextOptions) -> Profile | None:
    """A sample in each row, a lineage in each column, and then any metadata."""
    taxa = [name for name in cells.columns[1:] if name[1:3] == "__" or name.count(";") > 1]
    if not taxa:
        return None
    unassigned = [name for name in cells.columns[1:] if name.startswith("Unassigned")]
    taxa = list(dict.fromkeys(taxa + unassigned))
    samples = cells.set_index(cells.columns[0])
    if cells.columns[0].lower() != "index" or not samples.index.is_unique:
        return None
    amounts = read_amounts(samples[taxa], path, options).T
    lineages = [parse_lineage(name) for name in taxa]
    return Profile("QIIME 2", amounts, lineages, samples=samples.drop(columns=taxa))


def with_taxonomy(profile: Profile, path: Path, options: TextOptions) -> Profile:
    if suffix_of(path) == ".qza":
        with _unpacked(path, "taxonomy.tsv") as file:
            cells = read_frame(file, options)
    else:
        cells = read_frame(path, replace(options, sheet=None))
    column = find_column(cells, "taxon") or find_column(cells, "taxonomy")
    known = dict(zip(cells.iloc[:, 0], cells[column], strict=True)) if column else {}
    absent = [feature for feature in profile.amounts.index if feature not in known]
    if len(absent) == len(profile.amounts):
        raise InputError(
            f"{path} gives no Taxon for the table's features.\n"
            "Use the taxonomy that was made from this feature table."
        )
    lineages = [parse_lineage(known.get(feature, "")) for feature in profile.amounts.index]
    note = (f"{len(absent)} features are not in {path.name}, and count as Unassigned.",)
    return replace(profile, lineages=lineages, notes=profile.notes + (note if absent else ()))


@contextmanager
def _unpacked(path: Path, name: str) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, name)
        with damage_reported(path, "a QIIME 2 artifact"), zipfile.ZipFile(path) as archive:
            parts = [part for part in archive.infolist() if part.filename.endswith(f"/data/{name}")]
            if not parts:
                raise InputError(f"{path} holds no {name}.\nGive the artifact that does.")
            check_size(path, parts[0].file_size, MAX_BYTES, "bytes")
            file.write_bytes(archive.read(parts[0]))
        yield file
