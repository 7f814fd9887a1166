"""Chinese words of two characters and their IDF, from the table that jieba ships.

The table is fixed, so a stored simhash does not drift as a bank grows. Looking up every pair of
characters finds the words with no segmentation, in a few array operations.
"""

from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from es_dedup.text.folding import Codes

_SLOT_BITS = 22  # one pair in forty that is no word shares a slot with one, the same on every run


def pair_weights(codes: Codes) -> NDArray[np.uint8]:
    """(n - 1,): the whole part of the IDF of the word that starts at each character, or 0."""
    is_han = codes - np.uint32(0x4E00) < 0x5200
    return _table().take(_slots(codes[:-1], codes[1:])) * (is_han[:-1] & is_han[1:])


def _slots(first: Codes, second: Codes) -> Codes:
    return (first << np.uint32(16) | second) * np.uint32(0x9E3779B1) >> np.uint32(32 - _SLOT_BITS)


@cache
def _table() -> NDArray[np.uint8]:
    # Importing jieba, or reading its 270,000 lines one by one, would cost more than most banks.
    spec = find_spec("jieba")
    assert spec and spec.origin
    data = np.fromfile(Path(spec.origin).parent / "analyse" / "idf.txt", np.uint8)
    starts = np.flatnonzero(data[:-10] == ord("\n")) + 1
    starts = starts[data[starts + 6] == ord(" ")]  # two characters of three bytes, then the IDF

    def byte(offset: int) -> Codes:
        return np.array(data[starts + offset], np.uint32)

    def character(offset: int) -> Codes:
        code = (byte(offset) & 15) << 12 | (byte(offset + 1) & 63) << 6 | byte(offset + 2) & 63
        return code.astype(np.uint32)

    first, second = byte(7) - ord("0"), byte(8) - ord("0")
    weights = np.where(second < 10, first * 10 + second, first).astype(np.uint8)
    table = np.zeros(1 << _SLOT_BITS, np.uint8)
    np.maximum.at(table, _slots(character(0), character(3)), weights)
    return table
