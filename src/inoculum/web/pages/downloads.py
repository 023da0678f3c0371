"""The files of results and of edits, and nothing else, for the browser."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryFile
from urllib.parse import quote
from zipfile import ZIP_DEFLATED, ZipFile

from fastapi import APIRouter, HTTPException
from fastapi.responses import FileResponse, StreamingResponse

from inoculum.core.errors import InputError
from inoculum.web.runs import Run
from inoculum.web.workspace import own_path

router = APIRouter()
# No script runs in a report, even one that was altered. Its origin is kept, so that the page
# around it can tell its height.
SANDBOX = "allow-same-origin allow-downloads"
_HEADERS = {
    "Content-Security-Policy": f"sandbox {SANDBOX}; default-src 'none'; img-src data:; "
    "style-src 'unsafe-inline'; frame-ancestors 'self'; form-action 'none'",
    "Cache-Control": "no-store",
}


def file_address(path: Path) -> str:
    return f"/files/{quote(path.relative_to(own_path()).as_posix())}"


def zip_address(run: Run) -> str:
    return f"/zip/{quote(run.folder.name)}.zip"


@router.get("/files/{name:path}")
def _file(name: str) -> FileResponse:
    path = _own(name)
    if not path.is_file():
        raise HTTPException(404)
    shown = "inline" if path.suffix == ".html" else "attachment"
    return FileResponse(path, headers=_HEADERS, filename=path.name, content_disposition_type=shown)


@router.get("/zip/{name}.zip")
def _zip(name: str) -> StreamingResponse:
    try:
        run = Run.read(_own(name))
    except InputError as error:
        raise HTTPException(404) from error

    def blocks() -> Iterator[bytes]:
        with TemporaryFile() as file:
            with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
                for path in run.files():
                    archive.write(path, path.relative_to(run.folder.parent))
            file.seek(0)
            yield from iter(lambda: file.read(1 << 20), b"")

    return StreamingResponse(blocks(), headers=_HEADERS, media_type="application/zip")


def _own(name: str) -> Path:
    try:
        if (path := own_path(name)).resolve().is_relative_to(own_path().resolve()):
            return path
    except InputError:
        pass
    raise HTTPException(403)
