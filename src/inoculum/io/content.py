"""The bytes, the text and the checksum of a file, gzipped or not."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, cast

import charset_normalizer
from isal import igzip, isal_zlib

from inoculum.core.errors import InputError
from inoculum.core.options import TextOptions
from inoculum.io.limits import MAX_BYTES, MAX_LINES, check_size
from inoculum.io.reach import reached

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_WORKSHEET = re.compile(r"(.+?\.(?:xls[xm]?|ods))#(.+)", re.IGNORECASE)


def split_worksheet(path: Path) -> tuple[Path, str | None]:
    """The file and the worksheet that `book.xlsx#Design` names."""
    named = _WORKSHEET.fullmatch(path.name)
    if named is None or path.exists():
        return path, None
    return path.with_name(named[1]), named[2]


def file_of(path: Path) -> Path:
    return split_worksheet(path)[0]


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


@lru_cache(64)
def suffix_of(path: Path) -> str:
    """The suffix that names the format: `.mea` for `oil_0.5ppm.MEA.gz`."""
    return Path(path.stem if is_gzipped(path) else file_of(path).name).suffix.lower()


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    reached(file_of(path))
    try:
        with igzip.open(path) if is_gzipped(path) else file_of(path).open("rb") as stream:
            yield cast(IO[bytes], stream)
    except (EOFError, isal_zlib.error, igzip.BadGzipFile) as error:  # type: ignore[misc]
        raise InputError(
            f"{path} is cut short or is not a gzip file.\nCopy or compress it again."
        ) from error
    except OSError as error:
        raise unreadable(path, error) from error


def unreadable(path: Path, error: OSError) -> InputError:
    return InputError(f"{path} could not be read: {error.strerror or error}.\nCheck the path.")


def read_bytes(path: Path) -> bytes:
    blocks, size = [], 0
    with opened(path) as stream:
        check_size(path, stored := path.stat().st_size, MAX_BYTES, "bytes")
        while block := stream.read(max(stored, 1 << 16)):
            blocks.append(block)
            size += len(block)
            check_size(path, size, MAX_BYTES, "bytes")
    return b"".join(blocks)


def read_text(path: Path, options: TextOptions) -> str:
    """The file's characters, with every line ending in a line feed."""
    return text_of(read_bytes(path), path, options)


def text_of(data: bytes, path: Path, options: TextOptions) -> str:
    encodings = [options.encoding] if options.encoding else ENCODINGS
    # Its measure of how much the text looks like prose is kept out of the choice, since it
    # takes tables with ° or µ in them for another encoding.
    match = charset_normalizer.from_bytes(
        data, steps=1, chunk_size=1, threshold=math.inf, cp_isolation=encodings
    ).best()
    if match is None:
        raise InputError(
            f"{path} is not text in {options.encoding or 'UTF-8, UTF-16 or Windows-1252'}.\n"
            "Save it as UTF-8, or name its encoding with `--encoding`."
        )
    text = str(match)
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if len(text) > MAX_LINES:
        check_size(path, text.count("\n"), MAX_LINES, "lines")
    return text


@contextmanager
def damage_reported(path: Path, format_name: str) -> Iterator[None]:
    """Turn whatever another library's parser raises on a damaged file into a message."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"{path} is damaged or is not {format_name} ({str(error)[:100] or 'unreadable'}).\n"
            "Export or copy it again."
        ) from error


def checksum(path: Path) -> str:
    """The CRC-32 and length of a file, or of the files in a folder such as Agilent's .D.

    A cryptographic hash would take longer than reading and reducing the records.
    """
    path = file_of(path)
    files = sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]
    crc = size = 0
    block = memoryview(bytearray(1 << 18))
    try:
        for file in files:
            with file.open("rb", buffering=0) as stream:
                while count := stream.readinto(block):
                    crc, size = isal_zlib.crc32(block[:count], crc), size + count
    except OSError as error:
        raise unreadable(path, error) from error
    return f"crc32:{crc:08x}:{size}"
