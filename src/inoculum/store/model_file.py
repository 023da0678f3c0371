"""Model files: a zip of one JSON document and plain arrays, with a digest and a probe."""

import hashlib
import json
from pathlib import Path
from typing import TYPE_CHECKING
from zipfile import ZIP_STORED, ZipFile, ZipInfo

import numpy as np

from inoculum import __version__
from inoculum.core.arrays import Matrix
from inoculum.core.errors import InputError
from inoculum.models.samples import Inputs
from inoculum.store.encoding import TooNewError, decode, encode

if TYPE_CHECKING:
    from inoculum.training.model import Model

FORMAT_VERSION = 2
DOCUMENT, DIGEST = "model.json", "digest.sha256"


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
        archive.writestr(ZipInfo(DIGEST), _digest(archive))


def load_model(path: str | Path) -> "Model":
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path} is not a file. Give the model.inoculum that `train` wrote.")
    try:
        return _load(path)
    except TooNewError:
        raise InputError(f"{path} was written by a later inoculum. Upgrade to open it.") from None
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
        version = document["format_version"]
        if version > FORMAT_VERSION:
            raise TooNewError
        if version != 1 and archive.read(DIGEST).decode() != _digest(archive):
            raise ValueError("its contents were changed after it was saved")
        model, (probe, expected) = decode([document["model"], document["probe"]], fetch, version)

    sizes = np.maximum(np.abs(expected).max(axis=0), 1)
    if not np.all(np.abs(model.outputs(probe) - expected) <= 1e-2 * sizes):
        raise ValueError("it no longer gives the answers that it gave when it was saved")
    return model


def _digest(archive: ZipFile) -> str:
    """Of every other member's name and content. It shows an edit, but is no signature."""
    digest = hashlib.sha256()
    for name in sorted(set(archive.namelist()) - {DIGEST}):
        with archive.open(name) as member:
            digest.update(name.encode() + hashlib.file_digest(member, "sha256").digest())
    return digest.hexdigest()
