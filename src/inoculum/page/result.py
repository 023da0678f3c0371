"""What every command returns, and the one way in which it is written."""

import glob
import json
import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, is_dataclass, replace
from html import escape
from importlib.metadata import version
from itertools import count
from pathlib import Path
from platform import python_version
from typing import Any, Self, TypeAlias, TypeVar

import numpy as np
import pandas as pd

from inoculum.core.commands import options_of, paths_in
from inoculum.core.notes import Decision, spelled
from inoculum.core.options import File, RunOptions
from inoculum.io.destination import Destination
from inoculum.io.figure_folders import FIGURE_LIST, figures_beside, saved_figures
from inoculum.io.text import check_table_name, write_frame
from inoculum.page.page import Page

REPORT, RESULTS = "report.html", "results.json"
_PACKAGES = ("inoculum", "numpy", "scipy", "scikit-learn", "pandas")

# A table, or a function that writes a file at the path that it is given.
# None is a file that this run does not make, and that an earlier run's must not pass for.
Content: TypeAlias = pd.DataFrame | Callable[[Path], object] | None
Written = TypeVar("Written", bound="Result")


@dataclass(frozen=True)
class Result:
    """Its `str` is the summary that the command line shows, and a notebook shows its report.

    `written` lists the files that the command wrote.
    """

    written: tuple[Path, ...] = field(default=(), kw_only=True)

    @property
    def results(self) -> dict[str, Any]:
        """What results.json holds, apart from what repeats the run."""
        return {}

    def page(self) -> Page | None:
        return None

    def _repr_html_(self) -> str:
        page = self.page()
        return page.embedded() if page else f"<pre>{escape(str(self))}</pre>"


class Outputs:
    """Where a request's result is to go; nowhere, if `folder` is None.

    Make it before the work, so that a clash is refused at once. Neither the request's own paths
    nor the further `inputs` are ever replaced. `earlier` are files of an earlier run to the same
    place. Overwriting removes those that it does not replace, or they would pass for this run's.
    """

    def __init__(
        self,
        request: RunOptions,
        folder: File | None,
        names: Iterable[str],
        inputs: Iterable[Path | None] = (),
        earlier: Iterable[Path] = (),
    ) -> None:
        self.request, self.names, self.earlier = request, list(names), list(earlier)
        inputs = [*paths_in(request), *inputs]
        self.destination = None
        if folder is not None:
            lists = [f"{figures_beside(name)}/{FIGURE_LIST}" for name in self._reports()]
            self.destination = Destination(
                Path(folder), [*self.names, *lists], overwrite=request.overwrite, inputs=inputs
            )

    @classmethod
    def of_file(
        cls,
        request: RunOptions,
        out: File | None,
        more: Iterable[str] = (),
        inputs: Iterable[Path | None] = (),
    ) -> Self:
        """For the file `out`, and `more` beside it."""
        if out is None:
            return cls(request, None, [])
        out = Path(out)
        return cls(request, out.parent, [out.name, *more], inputs, _companions(out))

    @classmethod
    def of_table(
        cls,
        request: RunOptions,
        out: File | None,
        more: Iterable[str] = (),
        inputs: Iterable[Path | None] = (),
        *,
        report: bool = True,
    ) -> Self:
        """For the table `out`, with NAME.report.html beside it."""
        if out is not None:
            check_table_name(Path(out))
            more = [*more, f"{Path(out).stem}.{REPORT}"] if report else more
        return cls.of_file(request, out, more, inputs)

    def write(
        self, result: Written, *contents: Content, checksums: Mapping[str, str] | None = None
    ) -> Written:
        """The report and results.json come from `result`; other names take `contents` in turn."""
        if self.destination is None:
            return result
        rest, folder = iter(contents), self.destination.folder
        figures: list[Path] = []
        old = [path for name in self._reports() for path in saved_figures(folder / name)]
        with self.destination.staged() as scratch:
            for name in self.names:
                if name.endswith(REPORT) and (page := result.page()):
                    page.write(scratch / name)
                    figures += _save_figures(page, name, scratch, self.destination)
                elif name == RESULTS:
                    self._write_results(result.results, checksums or {}, scratch / name)
                elif isinstance(content := next(rest), pd.DataFrame):
                    write_frame(content, scratch / name)
                elif content:
                    content(scratch / name)
            made = [name for name in self.names if (scratch / name).exists()]
        written = [*(folder / name for name in made), *figures]
        self.destination.remove(
            {*self.earlier, *old, *(folder / name for name in self.names)} - {*written}
        )
        shown = [path for path in written if path.name != FIGURE_LIST]
        return replace(result, written=(*result.written, *shown))

    def _reports(self) -> list[str]:
        return [name for name in self.names if name.endswith(REPORT)]

    def _write_results(
        self, results: Mapping[str, Any], checksums: Mapping[str, str], path: Path
    ) -> None:
        repeat = {
            "versions": {name: version(name) for name in _PACKAGES} | {"python": python_version()},
            "options": options_of(self.request),
            "seed": self.request.seed,
            "checksums": checksums,
        }
        text = json.dumps(plain({**results, **repeat}), indent=2, ensure_ascii=False, default=str)
        path.write_text(text, encoding="utf-8")


def _save_figures(page: Page, report: str, scratch: Path, destination: Destination) -> list[Path]:
    """Stage each picture and its numbers, under a name that no file of the user's has."""
    if not page.pictures:
        return []
    folder, staged = (place / figures_beside(report) for place in (destination.folder, scratch))
    ours = filter(destination.may_remove, saved_figures(destination.folder / report))
    taken = {path.stem.lower() for path in {*folder.glob("*")} - {*ours}}
    staged.mkdir()
    for picture in page.pictures:
        names = (picture.name + (f"-{number}" if number > 1 else "") for number in count(1))
        taken.add(name := next(name for name in names if name not in taken))
        (staged / f"{name}.{picture.format}").write_bytes(picture.image)
        write_frame(picture.numbers, staged / f"{name}.csv")
    files = sorted(path.name for path in staged.iterdir())
    (staged / FIGURE_LIST).write_text("\n".join(files), encoding="utf-8")
    return [folder / name for name in (*files, FIGURE_LIST)]


def _companions(out: Path) -> list[Path]:
    """The files that some command wrote beside `out`, unless another table shares their name."""
    beside = set(out.parent.glob(f"{glob.escape(out.stem)}.*")) if out.is_file() else set()
    if any(path.stem == out.stem and path.suffix != ".figures" for path in beside - {out}):
        return []
    found = [out.with_suffix(suffix) for suffix in (f".{REPORT}", ".filled.csv")]
    found += saved_figures(found[0])
    for marks in beside:
        # A numbered file is known for an imputation by its list of filled cells.
        if number := re.fullmatch(r"(\.\d+)\.filled\.csv", marks.name.removeprefix(out.stem)):
            found += [marks, out.with_suffix(number[1] + out.suffix)]
    return found


def plain(value: Any) -> Any:
    """Frames become lists of rows, dataclasses mappings, and what is not finite null."""
    if isinstance(value, pd.DataFrame):
        value = value.to_dict("records")
    elif isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    elif isinstance(value, Decision):
        value = str(value)
    elif is_dataclass(value):
        value = vars(value)
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, str):
        return spelled(value)
    return None if isinstance(value, float) and not math.isfinite(value) else value
