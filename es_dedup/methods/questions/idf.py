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
    # Importing jieba would cost more than most banks.
    spec = find_spec("jieba")
    assert spec and spec.origin
    path = Path(spec.origin).parent / "analyse" / "idf.txt"
    rows = np.loadtxt(path, [("word", "U3"), ("idf", float)], comments=None, encoding="utf-8")
    first, second, third = rows["word"].copy().view(np.uint32).reshape(-1, 3).T
    is_pair = (second > 0) & (third == 0)
    table = np.zeros(1 << _SLOT_BITS, np.uint8)
    np.maximum.at(table, _slots(first, second)[is_pair], rows["idf"][is_pair].astype(np.uint8))
    return table
