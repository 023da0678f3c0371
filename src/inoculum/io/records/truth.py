"""The truth.json that a simulator leaves beside its files."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from inoculum.io.content import opened

NAME = "truth.json"
OPENING = b'{\n "simulated": true'
DEPTH = 4  # of the deepest simulated file below its study's folder


def write_truth(facts: Mapping[str, Any], folder: Path) -> None:
    (folder / NAME).write_bytes(json.dumps({"simulated": True, **facts}, indent=1).encode())


def is_simulated(path: Path) -> bool:
    """Whether a file or folder is a simulated study, or a part of one."""
    path = path.resolve()
    for folder in (path, *path.parents[:DEPTH]):
        if (folder / NAME).is_file():
            with opened(folder / NAME) as stream:
                return stream.read(len(OPENING)) == OPENING
    return False
