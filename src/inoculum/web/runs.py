"""A question that was asked: its folder of results, and the process that fills it."""

import json
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

import psutil

from inoculum.core.errors import InputError
from inoculum.core.options import RunOptions
from inoculum.io.reach import check_reach, confinement, is_reachable
from inoculum.web.options import command_line
from inoculum.web.questions import QUESTIONS
from inoculum.web.workspace import own_path

State: TypeAlias = Literal["running", "done", "failed", "cancelled", "interrupted"]
RUN_FILE = "run.json"
_processes: dict[Path, psutil.Popen] = {}


@dataclass(frozen=True)
class Run:
    """What run.json holds. `typed` is what stood in the form, and `option` the one at fault.

    While it runs, `progress` has the stage, and how many of how many parts of it are done.
    """

    folder: Path
    question: str
    data: str
    typed: Mapping[str, Any]
    commands: Sequence[str] = ()
    started: str = field(default_factory=lambda: datetime.now().isoformat())
    state: State = "running"
    progress: tuple[str, int, int] = ("Starting", 0, 0)
    summary: str = ""
    error: str = ""
    option: str | None = None

    @classmethod
    def read(cls, folder: Path) -> Self:
        process = _processes.get(folder)
        is_alive = process is not None and process.poll() is None  # asked first: it may be ending
        try:
            run = cls(folder, **json.loads(check_reach(folder / RUN_FILE).read_bytes()))
            QUESTIONS[run.question], run.moment
        except (OSError, ValueError, TypeError, KeyError) as error:
            raise InputError(
                f"{folder.name} holds no result of the app.\nIt may have been moved or deleted."
            ) from error
        return run if is_alive or run.state != "running" else replace(run, state="interrupted")

    @property
    def moment(self) -> datetime:
        return datetime.fromisoformat(self.started)

    def saved(self, **changes: Any) -> Self:
        run = replace(self, **changes)
        facts = {name: value for name, value in asdict(run).items() if name != "folder"}
        scratch = self.folder / f".{RUN_FILE}"
        scratch.write_text(json.dumps(facts, indent=2), encoding="utf-8")
        scratch.replace(self.folder / RUN_FILE)
        return run

    def files(self) -> list[Path]:
        """All that the run wrote."""
        found = (path for path in self.folder.rglob("*") if is_reachable(path) and path.is_file())
        shown = (x for x in found if "/." not in f"/{x.relative_to(self.folder).as_posix()}")
        return sorted(path for path in shown if path != self.folder / RUN_FILE)

    def start(self, steps: Sequence[tuple[str, RunOptions]]) -> Self:
        """Answer each request with its command, in a process of their own."""
        # The outputs will exist by the time that someone repeats the run.
        lines = [command_line(name, replace(request, overwrite=True)) for name, request in steps]
        run = self.saved(commands=lines)
        work = json.dumps([(name, vars(request)) for name, request in steps], default=str)
        # -P keeps Python files that lie among the user's data from being imported.
        arguments = [sys.executable, "-P", "-m", "inoculum.web.worker", self.folder]
        process = _processes[self.folder] = psutil.Popen(
            arguments, stdin=subprocess.PIPE, cwd=confinement()
        )
        with process.stdin:
            process.stdin.write(work.encode())
        return run

    def cancel(self) -> None:
        if _stop(self.folder) and (run := Run.read(self.folder)).state == "interrupted":
            run.saved(state="cancelled")


def runs() -> list[Run]:
    """The newest first."""
    found = []
    for path in own_path().glob(f"*/{RUN_FILE}"):
        with suppress(InputError):
            found.append(Run.read(path.parent))
    return sorted(found, key=lambda run: run.started, reverse=True)


def stop_all() -> None:
    for folder in list(_processes):
        _stop(folder)


def _stop(folder: Path) -> bool:
    process = _processes.pop(folder, None)
    if process is None or process.poll() is not None:
        return False
    for member in [process, *process.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            member.kill()
    process.wait()
    return True
