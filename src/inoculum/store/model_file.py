"""Model files: a zip of one JSON document and plain arrays, with a probe that proves them."""

import json
from pathlib import Path
from typing import TYPE_CHECKING
from zipfile import ZIP_STORED, ZipFile, ZipInfo

import numpy as np

from inoculum import __version__
from inoculum.core.arrays import Matrix
from inoculum.core.errors import InputError
from inoculum.models.recipe import Inputs
from inoculum.store.encoding import decode, encode

if TYPE_CHECKING:
    from inoculum.training.model import Model

FORMAT_VERSION = 1
DOCUMENT = "model.json"


def save_model(model: "Model", probe: Inputs, path: Path) -> None:
    """`probe` is a sample or two, whose outputs every later load must repeat."""
    with ZipFile(path, "w") as archive:

        def keep(array: Matrix) -> str:
            name = f"arrays/{len(archive.filelist)}.npy"
            with archive.open(ZipInfo(name), "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
            return name

        document = {
            "format_version": FORMAT_VERSION,
            "written_by": f"inoculum {__version__}",
            "model": encode(model, keep),
            "probe": encode([probe, model.outputs(probe)], keep),
        }
        archive.writestr(ZipInfo(DOCUMENT), json.dumps(document))


def load_model(path: str | Path) -> "Model":
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path} is not a file. Give the model.inoculum that `train` wrote.")
    try:
        return _load(path)
    except InputError:
        raise
    except Exception as error:  # a changed file can make any step fail, in any way
        raise InputError(
            f"{path} is not an inoculum model, or is damaged ({error}).\n"
            "Copy it again, or train a new one."
        ) from error


def _load(path: Path) -> "Model":
    with ZipFile(path) as archive:
        # Nothing is compressed and each array is read once, so the file's size bounds memory.
        members = {member.filename: member for member in archive.infolist()}
        packed = any(member.compress_type != ZIP_STORED for member in members.values())
        if packed or sum(member.file_size for member in members.values()) > path.stat().st_size:
            raise ValueError("it has been packed again")

        def fetch(name: str) -> Matrix:
            with archive.open(members.pop(name)) as member:
                return np.lib.format.read_array(member, allow_pickle=False)

        document = json.loads(archive.read(DOCUMENT))
        if document["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path} was written by a later inoculum. Upgrade to open it.")
        model = decode(document["model"], fetch)
        probe, expected = decode(document["probe"], fetch)

    sizes = np.maximum(np.abs(expected).max(axis=0), 1)
    if not np.all(np.abs(model.outputs(probe) - expected) <= 1e-2 * sizes):
        raise ValueError("it no longer gives the answers that it gave when it was saved")
    return model
