"""The files under a folder, and what their places in it, or a simulator's truth, say of them."""

import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from inoculum.core.notes import Finding, listed
from inoculum.io.content import opened, suffix_of
from inoculum.io.figure_folders import FIGURE_LIST, listed_figures
from inoculum.io.reach import APP_FOLDER, is_reachable, reached
from inoculum.io.records.formats import formats_for
from inoculum.io.records.reader import SHEETS
from inoculum.io.records.unread import is_unread

_CLUTTER = re.compile(rf"[.~].*|__MACOSX|Thumbs\.db|desktop\.ini|{APP_FOLDER}", re.IGNORECASE)
_OWN_OUTPUT = re.compile(r"out_of_fold\.csv|.*\.(inoculum|html|json|png|filled\.csv)")
_UNLABELLED = re.compile(r"(unlabell?ed|unknowns?)", re.IGNORECASE)
_TRUTH = "truth.json"
_OPENING = b'{\n "simulated": true'
_DEPTH = 4  # of the deepest simulated file below its study's folder


def is_record_folder(path: Path) -> bool:
    """Some vendors keep one run in a folder."""
    return path.is_dir() and (any(x.folders for x in formats_for(path)) or is_unread(path))


def is_sheet(path: Path) -> bool:
    return path.name.lower() == f"samples{suffix_of(path)}" and suffix_of(path) in SHEETS


def find_files(root: Path) -> list[Path]:
    """Everything but clutter and the reports and models of earlier runs, in order of name."""
    found: list[Path] = []
    visited = set()
    for name, folders, files in os.walk(reached(root), followlinks=True):
        folder = Path(name)
        if folder.resolve() in visited:
            folders.clear()
            continue
        visited.add(folder.resolve())
        files = [*{*files} - {*listed_figures(folder)}] if FIGURE_LIST in files else files
        runs = [name for name in folders if _is_one_item(folder / name, folders)]
        folders[:] = sorted(x for x in folders if x not in runs and not _CLUTTER.fullmatch(x))
        found += [
            folder / name
            for name in [*files, *runs]
            if not _CLUTTER.fullmatch(name) and not _OWN_OUTPUT.fullmatch(name)
        ]
    return sorted(found, key=lambda path: path.parts)


def folder_labels(folders: list[tuple[str, ...]]) -> pd.DataFrame:
    """`label` and `group` for files in `label/`, `label/group/` or `.../label/group/`.

    One name under two labels may be one day or two batches. It is one group, which cannot leak.
    """
    pairs = [(*parts[-2:], "", "")[:2] for parts in folders]
    rows = [("" if _UNLABELLED.fullmatch(label) else label, group) for label, group in pairs]
    return pd.DataFrame(rows, columns=["label", "group"], dtype=str)


def _is_one_item(folder: Path, beside: list[str]) -> bool:
    """A run, or the method that an Agilent sequence keeps beside its runs."""
    is_method = suffix_of(folder) == ".m" and any(name.lower().endswith(".d") for name in beside)
    return is_method or is_record_folder(folder)


def layout_notes(folders: list[tuple[str, ...]]) -> list[Finding]:
    """A stray subfolder of a group makes that group's name a label."""
    places = {parts for parts in folders if len(parts) > 1}
    deeper = sorted("/".join(parts) for parts in places if parts[:-1] in places)
    fact = (
        f"{listed(deeper, 3)} lies within a folder of records, whose name was taken as its label."
    )
    remedy = "If that is wrong, move the files up, or write a sample sheet."
    return [Finding("nested-folder", fact, remedy=remedy)] if deeper else []


def write_truth(facts: Mapping[str, Any], folder: Path) -> None:
    (folder / _TRUTH).write_bytes(json.dumps({"simulated": True, **facts}, indent=1).encode())


def is_simulated(path: Path) -> bool:
    """Whether a file or folder is a simulated study, or a part of one."""
    path = path.resolve()
    for folder in (path, *path.parents[:_DEPTH]):
        if is_reachable(folder / _TRUTH) and (folder / _TRUTH).is_file():
            with opened(folder / _TRUTH) as stream:
                return stream.read(len(_OPENING)) == _OPENING
    return False
