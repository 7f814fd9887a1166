"""The store in memory: a whole corpus for `dedup`, or one batch on its way into an index."""

import math
import sys
from array import array
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from es_dedup.documents import Document
from es_dedup.keys import Ints, KeyField, Keys, first_of_run
from es_dedup.support.spool import Spool

# Freed small arrays stay in the process, so they are joined into large ones as they come.
_SMALL_PARTS = 800
_USUAL_BYTES = 600  # a few short fields, which the spool allows for


class MemoryStore:
    """Signed documents, numbered from 0 as they are added."""

    def __init__(self, budget: float = math.inf) -> None:
        self.documents: Spool[Document] = Spool(budget)
        self.labels: list[str] = []
        self.family_keys: dict[int, list[int]] = {}  # of the keepers that were found crowded
        self._parts: dict[KeyField, list[Keys]] = {}
        self._blocks: dict[KeyField, list[Keys]] = {}  # earlier parts, joined
        self._ranks, self._arrivals = array("d"), array("q")

    def __len__(self) -> int:
        return len(self.documents)

    def __iter__(self) -> Iterator[Document]:
        return iter(self.documents)

    def add(self, documents: Sequence[Document], keys: Iterable[tuple[KeyField, Keys]]) -> None:
        for field, part in keys:
            parts = self._parts.setdefault(field, [])
            parts.append(part)
            if len(parts) >= _SMALL_PARTS:
                self._blocks.setdefault(field, []).append(Keys.join(parts))
        rest = _beside_text(documents[0]) if documents else 0  # one stands for all, to save time
        self.documents.extend(documents, [len(each.text) + rest for each in documents])
        self.labels += [document.label for document in documents]
        self._ranks.extend([document.rank for document in documents])
        self._arrivals.extend([document.arrival for document in documents])

    def keys(self, field: KeyField) -> Keys:
        parts = self._parts[field]
        parts[:0] = self._blocks.pop(field, [])
        if len(parts) > 1:
            parts.append(Keys.join(parts))
        return parts[0]

    def take(self, positions: Sequence[int]) -> "MemoryStore":
        taken = MemoryStore()
        keys = [(field, self.keys(field).take(positions)) for field in self._parts]
        taken.add([self.documents[position] for position in positions], keys)
        return taken

    def key_counts(self) -> Ints:
        """How many keys each document has, in all fields."""
        return sum((self.keys(f).counts for f in self._parts), np.zeros(len(self), np.int64))

    def is_empty(self) -> NDArray[np.bool_]:
        return np.asarray(self.key_counts() == 0)

    def turns(self) -> Ints:
        """Each document's position in the order of `Document.place`."""
        return np.argsort(np.lexsort((np.array(self._arrivals), np.negative(self._ranks))))

    def twins(self, turns: Ints) -> Ints:
        """For each document, the first in turn that has the very same keys."""
        prints = np.zeros(len(self), np.uint64)
        for keys in map(self.keys, self._parts):
            filled = np.flatnonzero(keys.counts)
            prints[filled] += np.add.reduceat(keys.values, keys.starts[filled])
        order = np.lexsort((turns, prints))
        is_first = first_of_run(prints[order])
        twins = np.empty(len(self), np.int64)
        twins[order] = order[is_first][np.cumsum(is_first) - 1]
        return twins


def _beside_text(document: Document) -> int:
    """What a document's other fields and its payload weigh, in characters of two bytes."""
    others = _bytes_in(document.record, depth=5) - sys.getsizeof(document.text)
    return max(others + len(document.payload) - _USUAL_BYTES, 0) // 2


def _bytes_in(value: Any, depth: int) -> int:
    parts = value.values() if isinstance(value, dict) else value if type(value) is list else ()
    return sys.getsizeof(value) + sum(_bytes_in(part, depth - 1) for part in parts if depth)
