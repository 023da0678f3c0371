"""Digests that tell whether an input has changed."""

import zlib
from pathlib import Path

from inoculum.io.content import unreadable


def checksum(path: Path) -> str:
    """The CRC-32 and length of a file, or of the files in a folder such as Agilent's .D.

    A cryptographic hash would take longer than reading and reducing the records.
    """
    files = sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]
    crc = size = 0
    block = memoryview(bytearray(1 << 18))
    try:
        for file in files:
            with file.open("rb", buffering=0) as stream:
                while count := stream.readinto(block):
                    crc, size = zlib.crc32(block[:count], crc), size + count
    except OSError as error:
        raise unreadable(path, error) from error
    return f"crc32:{crc:08x}:{size}"
