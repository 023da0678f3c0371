"""Options that several commands share: keywords in Python, flags on the command line.

Only the standard library is imported, so that `--help` stays quick.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

Task: TypeAlias = Literal["classes", "numbers"]


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    seed: int = 0
    """Seed of every random choice."""
    jobs: int | None = None
    """Cores to use; all of them by default. Results do not depend on it."""
    scheduler: str | None = None
    """Address of a dask.distributed scheduler to run the work on."""
    overwrite: bool = False
    """Replace outputs that exist."""


@dataclass(frozen=True, kw_only=True)
class TextOptions:
    encoding: str | None = None
    """Encoding of text files that are not UTF-8, UTF-16 or Windows-1252."""
    decimal: Literal["point", "comma"] | None = None
    """Decimal mark, for files in which 1,234 could be read both ways."""
    dates: Literal["day-first", "month-first"] | None = None
    """Order of dates, for files in which 03/04 could be read both ways."""
    sheet: str | None = None
    """Worksheet of an Excel file."""


@dataclass(frozen=True, kw_only=True)
class StudyOptions(RunOptions, TextOptions):
    target: str | None = None
    """Column to predict; `label` by default."""
    group: str | None = None
    """Column of the batch, day or subject, whose samples are not independent."""
    time: str | None = None
    """Column of the sampling time or date."""
    where: Sequence[str] = ()
    """Keep only the rows with COLUMN=VALUE."""


@dataclass(frozen=True, kw_only=True)
class RecordOptions(StudyOptions):
    samples: Path | None = None
    """Sample sheet; the folder's samples.csv by default."""
    channel: str | None = None
    """Detector to read from chromatograms; `inspect` lists them."""
    crop: Sequence[str] = ()
    """Keep only AXIS=LOW:HIGH, in the units of the axis."""
    mask: Sequence[str] = ()
    """Blank out AXIS=LOW:HIGH, in the units of the axis."""
    level: int | None = None
    """Level of wavelet compression; each halves an axis. Chosen by size by default."""
    baseline: bool | None = None
    """Subtract a baseline: by default from ion-mobility records, unless --baseline=false."""
    rip: str = "auto"
    """Reactant ion peak: `auto`, its drift time in ms, or `keep` to leave it as it is."""


@dataclass(frozen=True, kw_only=True)
class TableOptions(StudyOptions):
    columns: Sequence[str] = ()
    """Use only these columns of a table."""
    ignore: Sequence[str] = ()
    """Leave these columns of a table out."""
    role: Sequence[str] = ()
    """Set COLUMN=ROLE in place of the role that `inspect` shows."""
    metadata: Path | None = None
    """Table of sample metadata to join."""
    id: str | None = None
    """Column of the metadata that holds the sample names."""
    taxonomy: Path | None = None
    """QIIME 2 taxonomy file."""
    rank: str | None = None
    """Taxonomic rank at which to merge counts."""
    top: int | None = None
    """Keep this many of the commonest taxa, and the rest as Other."""
    min_depth: int | None = None
    """Treat samples with fewer reads as missing."""


@dataclass(frozen=True, kw_only=True)
class DataOptions(TableOptions, RecordOptions):
    """For commands that take records and tables alike."""
