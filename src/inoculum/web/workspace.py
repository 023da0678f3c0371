"""The places that the app reads and writes, all within the folder that it was started on."""

import os
import re
from itertools import count
from pathlib import Path

from inoculum.core.errors import InputError
from inoculum.io.reach import APP_FOLDER, check_reach, confinement


def locate(typed: str) -> Path:
    """A path that came from the browser, as one within the app's folder."""
    return check_reach(Path(os.path.normpath(confinement() / typed.strip().strip('"'))))


def relative(path: Path) -> str:
    """The reverse of `locate`."""
    return Path(os.path.relpath(path, confinement())).as_posix()


def own_path(*names: str) -> Path:
    """Within the folder of results, the only one in which the app writes."""
    return check_reach(confinement().joinpath(APP_FOLDER, *names))


def new_folder(*names: str) -> Path:
    """An empty folder of the app's own; numbered, if the name is taken."""
    *parents, name = names
    numbered = (own_path(*parents, f"{name}-{n}" if n > 1 else name) for n in count(1))
    return made(next(path for path in numbered if not os.path.lexists(path)))


def made(folder: Path) -> Path:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"{folder} could not be made: {error.strerror}.\n"
            "Start the app on a folder in which you may write."
        ) from error
    return folder


def slug(text: str) -> str:
    """What every file system and shell takes as part of a name."""
    return re.sub(r"[^\w]+", "-", text)[:40].strip("-") or "data"
