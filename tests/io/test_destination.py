import errno
import subprocess
import sys

import pytest

from inoculum import InputError
from inoculum.io.destination import Destination


def interrupted(destination, fault):
    with destination.staged() as folder:
        (folder / "a.csv").write_text("half")
        raise fault


@pytest.mark.parametrize(
    ("fault", "seen"),
    [
        (OSError(errno.ENOSPC, "No space left"), InputError),
        (KeyboardInterrupt(), KeyboardInterrupt),
    ],
)
def test_a_full_disk_or_ctrl_c_leaves_the_old_output_and_nothing_else(fault, seen, tmp_path):
    (tmp_path / "a.csv").write_text("old")
    for folder in (tmp_path, tmp_path / "new" / "deeper"):
        with pytest.raises(seen):
            interrupted(Destination(folder, ["a.csv"], overwrite=True), fault)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.csv", "old")]


def test_a_killed_run_leaves_nothing_under_the_name_of_the_output(tmp_path):
    script = (
        "import os, pathlib; from inoculum.io.destination import Destination\n"
        "with Destination(pathlib.Path('out'), overwrite=False).staged() as folder:\n"
        "    (folder / 'a.csv').write_text('half'); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 9
    assert [path.name[:10] for path in tmp_path.iterdir()] == [".inoculum-"]


def test_overwriting_replaces_the_outputs_alone(tmp_path):
    (tmp_path / "a.csv").write_text("old")
    (tmp_path / "notes.txt").write_text("mine")
    with Destination(tmp_path, ["a.csv"], overwrite=True).staged() as folder:
        (folder / "a.csv").write_text("new")
    assert sorted(path.read_text() for path in tmp_path.iterdir()) == ["mine", "new"]


def test_a_file_that_appears_during_the_work_is_not_replaced(tmp_path):
    with pytest.raises(InputError, match="exists"):  # noqa: SIM117
        with Destination(tmp_path, overwrite=False).staged() as folder:
            for name in ("a.csv", "b.csv"):
                (folder / name).write_text("new")
            (tmp_path / "b.csv").write_text("theirs")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["theirs"]
