"""A limit on which files may be read, for the app. Without `confine`, there is none."""

import os
from pathlib import Path

from inoculum.core.errors import InputError

APP_FOLDER = "inoculum-results"  # all that the app writes, which is no part of a study around it
# In the environment, the limit holds in every thread and in the processes that jobs start.
_VARIABLE = "INOCULUM_CONFINED_TO"


def confine(folder: Path) -> None:
    os.environ[_VARIABLE] = str(folder.resolve())


def confinement() -> Path:
    return Path(os.environ[_VARIABLE])


def is_reachable(path: Path) -> bool:
    if _VARIABLE not in os.environ:
        return True
    return "\0" not in str(path) and Path(os.path.realpath(path)).is_relative_to(confinement())


def reached(path: Path) -> Path:
    """`path`, unless it or a link within it leads out of the folder."""
    if _VARIABLE not in os.environ:
        return path
    check_reach(path)
    visited = set()
    for name, folders, files in os.walk(path, followlinks=True):
        is_new = (real := os.path.realpath(name)) not in visited
        visited.add(real)
        folders[:] = [one for one in folders if is_new and not one.startswith(".")]
        for link in filter(Path.is_symlink, (Path(name, one) for one in [*folders, *files])):
            check_reach(link)
    return path


def check_reach(path: Path) -> Path:
    if not is_reachable(path):
        raise InputError(
            f"{path} leads out of {confinement()}, and the app reaches only that folder.\n"
            "Copy it there, or start the app on a folder that holds it."
        )
    return path
