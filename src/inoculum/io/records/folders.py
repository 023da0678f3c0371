"""The files under a folder, and what their places in it say about them."""

import os
import re
from collections import defaultdict
from pathlib import Path

import pandas as pd

from inoculum.core.notes import listed
from inoculum.io.content import suffix_of
from inoculum.io.records.formats import READERS, SHEETS

_CLUTTER = re.compile(r"[.~].*|__MACOSX|Thumbs\.db|desktop\.ini", re.IGNORECASE)
_OWN_OUTPUT = re.compile(r"out_of_fold\.csv|.*\.(inoculum|html|json|png|filled\.csv)")
_UNLABELLED = re.compile(r"(unlabell?ed|unknowns?)", re.IGNORECASE)
_SHARED = re.compile(
    r"\d{6}|\d\d[-_.]\d\d|day|week|session|subject|patient|donor|participant", re.IGNORECASE
)


def is_record_folder(path: Path) -> bool:
    """Agilent keeps one run in a folder."""
    return path.is_dir() and path.suffix.lower() == ".d"


def is_sheet(path: Path) -> bool:
    return path.name.lower() == f"samples{suffix_of(path)}" and suffix_of(path) in SHEETS


def has_record_suffix(path: Path) -> bool:
    return suffix_of(path) in READERS or suffix_of(path) in SHEETS


def find_files(root: Path) -> list[Path]:
    """Everything but clutter and the reports and models of earlier runs, in order of name."""
    found: list[Path] = []
    visited = set()
    for name, folders, files in os.walk(root, followlinks=True):
        folder = Path(name)
        if folder.resolve() in visited:
            folders.clear()
            continue
        visited.add(folder.resolve())
        runs = [name for name in folders if is_record_folder(folder / name)]
        folders[:] = sorted(x for x in folders if x not in runs and not _CLUTTER.fullmatch(x))
        found += [
            folder / name
            for name in [*files, *runs]
            if not _CLUTTER.fullmatch(name) and not _OWN_OUTPUT.fullmatch(name)
        ]
    return sorted(found, key=lambda path: path.parts)


def folder_labels(folders: list[tuple[str, ...]]) -> pd.DataFrame:
    """`label` and `group` for files in `label/`, `label/group/` or `.../label/group/`."""
    pairs = [(*parts[-2:], "", "")[:2] for parts in folders]
    labels_of = defaultdict(set)
    for label, group in pairs:
        labels_of[group].add(label)
    # `batch1` under two labels is two batches, but a day or a person is the same one.
    apart = {
        group for group in labels_of if len(labels_of[group]) > 1 and not _SHARED.search(group)
    }
    rows = [
        (
            "" if _UNLABELLED.fullmatch(label) else label,
            f"{label}/{group}" if group and group in apart else group,
        )
        for label, group in pairs
    ]
    return pd.DataFrame(rows, columns=["label", "group"], dtype=str)


def layout_notes(folders: list[tuple[str, ...]]) -> list[str]:
    """A stray subfolder of a group makes that group's name a label."""
    places = {parts for parts in folders if len(parts) > 1}
    deeper = sorted("/".join(parts) for parts in places if parts[:-1] in places)
    if not deeper:
        return []
    return [
        f"{listed(deeper, 3)} lies within a folder of records, and that folder's name was taken "
        "as its label. If that is wrong, move the files up, or write a sample sheet."
    ]
