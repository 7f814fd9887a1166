"""A list that moves to a temporary file once it is large, so that memory stays bounded."""

import mmap
import pickle
import tempfile
import weakref
from array import array
from collections.abc import Sequence
from typing import IO, Any, TypeVar, overload

T = TypeVar("T")

_ITEM_WEIGHT = 400  # what the objects around a text cost, in characters
_RECENT_BYTES = 4 << 20


class Spool(Sequence[T]):
    """Holds items in memory until they weigh `budget` characters, and from then on all on disk."""

    def __init__(self, budget: float) -> None:
        self._budget = budget
        self._held: list[T] = []
        self._file: IO[bytes] | None = None
        self._offsets = array("q", [0])
        self._recent: dict[int, T] = {}  # an item that was read is often read again at once
        self._recent_bytes = 0

    def append(self, item: T, characters: int) -> None:
        self._budget -= characters + _ITEM_WEIGHT
        self._held.append(item)
        if self._budget >= 0:
            return
        if self._file is None:
            self._file = tempfile.TemporaryFile(buffering=1 << 20)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        for each in self._held:
            size = self._file.write(pickle.dumps(each, pickle.HIGHEST_PROTOCOL))
            self._offsets.append(self._offsets[-1] + size)
        self._held = []

    def extend(self, items: Sequence[T], characters: Sequence[int]) -> None:
        weight = sum(characters) + _ITEM_WEIGHT * len(items)
        if weight <= self._budget:
            self._budget -= weight
            self._held += items
        else:
            for item, count in zip(items, characters, strict=True):
                self.append(item, count)

    @property
    def is_on_disk(self) -> bool:
        return self._file is not None

    def view(self) -> Sequence[T]:
        """The items: a plain list, unless some are on disk."""
        return self if self._file else self._held

    def __len__(self) -> int:
        return len(self._held) + len(self._offsets) - 1

    @overload
    def __getitem__(self, position: int) -> T: ...
    @overload
    def __getitem__(self, position: slice) -> list[T]: ...
    def __getitem__(self, position: int | slice) -> Any:
        if self._file is None:
            return self._held[position]
        chosen = range(len(self))[position]
        if isinstance(chosen, range):
            return [self[each] for each in chosen]
        if (item := self._recent.get(chosen)) is not None:
            return item
        start, end = self._offsets[chosen : chosen + 2]
        self._file.flush()
        # A mapping has no position that threads could move under each other.
        base = start - start % mmap.ALLOCATIONGRANULARITY
        with mmap.mmap(
            self._file.fileno(), end - base, access=mmap.ACCESS_READ, offset=base
        ) as page:
            item = pickle.loads(page[start - base :])
        if self._recent_bytes > _RECENT_BYTES:
            self._recent, self._recent_bytes = {}, 0
        self._recent[chosen] = item
        self._recent_bytes += end - start + _ITEM_WEIGHT
        return item
