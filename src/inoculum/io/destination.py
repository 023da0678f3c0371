"""Outputs that appear whole or not at all."""

import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from inoculum.core.errors import InputError
from inoculum.io.content import file_of


class Destination:
    """A folder that is to receive the files `names`.

    Make it before the work, so that a clash is refused at once. Other files in the folder are
    left alone, and `inputs` are never replaced.
    """

    def __init__(
        self,
        folder: Path,
        names: Iterable[str] = (),
        *,
        overwrite: bool,
        inputs: Iterable[Path | None] = (),
    ) -> None:
        self.folder = folder
        self.overwrite = overwrite
        self.inputs = [file_of(path) for path in inputs if path and file_of(path).exists()]
        existing = self._nearest_existing()
        if not existing.is_dir():
            raise InputError(f"{existing} is a file, not a folder. Choose another `--out`.")
        for name in names:
            self._check(folder / name)

    @contextmanager
    def staged(self) -> Iterator[Path]:
        """Yield a scratch folder, whose files move into place if the block succeeds."""
        scratch = self._nearest_existing() / f".inoculum-{secrets.token_hex(6)}"
        try:
            scratch.mkdir()
            yield scratch
            self._move_in(scratch)
        except OSError as error:
            raise InputError(
                f"{self.folder} could not be written: {error.strerror or error}.\n"
                "Free some space or choose another `--out`."
            ) from error
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    def remove(self, paths: Iterable[Path]) -> None:
        """Delete those that may be removed, and any subfolder that this leaves empty."""
        for path in filter(self.may_remove, paths):
            path.unlink()
            if not path.parent.samefile(self.folder):
                with suppress(OSError):
                    path.parent.rmdir()

    def may_remove(self, path: Path) -> bool:
        """Only when overwriting, and only a file in the folder that is no input."""
        return (
            self.overwrite
            and path.is_file()
            and path.resolve().is_relative_to(self.folder.resolve())
            and not any(path.samefile(source) for source in self.inputs)
        )

    def _nearest_existing(self) -> Path:
        folder = self.folder.absolute()
        return next(path for path in (folder, *folder.parents) if path.exists())

    def _check(self, target: Path) -> None:
        if target.parent.is_file():
            raise InputError(f"{target.parent} is a file, not a folder. Choose another `--out`.")
        if not target.exists():
            return
        if any(target.samefile(source) for source in self.inputs):
            raise InputError(f"{target} is an input of this run. Choose another `--out`.")
        if target.is_dir():
            raise InputError(
                f"{target} is a folder, where a file is to go. Choose another `--out`."
            )
        if not self.overwrite:
            raise InputError(f"{target} exists. Choose another `--out`, or pass `--overwrite`.")

    def _move_in(self, scratch: Path) -> None:
        if not self.folder.exists():
            self.folder.parent.mkdir(parents=True, exist_ok=True)
            scratch.rename(self.folder)
            return
        files = [path for path in scratch.rglob("*") if path.is_file()]
        targets = [self.folder / path.relative_to(scratch) for path in files]
        for target in targets:
            self._check(target)
        for path, target in zip(files, targets, strict=True):
            target.parent.mkdir(parents=True, exist_ok=True)
            path.replace(target)
