"""The three MS-Numpress codings of mzML arrays (Teleman et al. 2014)."""

import struct

import numpy as np

from inoculum.core.arrays import Vector


def decode_linear(data: bytes) -> Vector:
    """Fixed-point numbers, stored as two starting values and then second differences."""
    (scale,) = struct.unpack_from(">d", data)
    first = np.frombuffer(data[8:16], "<u4").astype(np.int64)
    steps = np.cumsum([*np.diff(first), *_integers(data[16:])])
    return np.cumsum([*first[:1], *steps]) / scale


def decode_whole(data: bytes) -> Vector:
    return np.array(_integers(data), np.int64) % 2**32


def decode_logarithms(data: bytes) -> Vector:
    (scale,) = struct.unpack_from(">d", data)
    return np.expm1(np.frombuffer(data[8:], "<u2") / scale)


def _integers(data: bytes) -> list[int]:
    """Each is a hex digit that counts leading 0s or Fs, then the other digits, lowest first."""
    digits, at, numbers = data.hex(), 0, []
    while digits[at : at + 2] not in ("", "0"):  # a lone 0 pads the last byte
        lead = int(digits[at], 16)
        count = 8 - lead if lead <= 8 else 16 - lead
        stored = digits[at + 1 : at + 1 + count]
        if len(stored) < count:
            raise ValueError("a Numpress array ends within a number")
        number = int(stored[::-1].rjust(8, "0" if lead <= 8 else "f"), 16)
        numbers.append(number - 2**32 * (number >= 2**31))
        at += 1 + count
    return numbers
