"""The keys of a batch of documents, as flat arrays."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, Self, TypeVar

import mmh3
import numpy as np
from numpy.typing import ArrayLike, NDArray

from es_dedup.support.compiled import brief

KeyField = Literal["signatures", "bands"]
Hashes = NDArray[np.uint64]
Ints = NDArray[np.int64]
Whole = TypeVar("Whole", bound=np.integer)

KEY_BITS = 40  # at 100 million documents, one key in 250 proposes a candidate by chance
MAX_BATCH = 1 << (64 - KEY_BITS)


@dataclass(frozen=True)
class Keys:
    """One field's keys for n documents. Document i has `values[starts[i] : starts[i + 1]]`."""

    values: Hashes  # distinct and ascending within a document
    starts: Ints  # (n + 1,)
    share: NDArray[np.float64]  # (n,) the part of its keys that a candidate must hold; 0 = any one

    @classmethod
    def of(cls, owners: ArrayLike, hashes: ArrayLike, size: int, share: ArrayLike = 0.0) -> Self:
        """Keys from 64-bit `hashes`, each belonging to the document numbered in `owners`."""
        if size > MAX_BATCH:
            raise ValueError(f"at most {MAX_BATCH} documents are signed at a time")
        values, starts = grouped(owners, hashes, size, are_keys=False)
        return cls(values, starts, np.broadcast_to(np.asarray(share, float), size))

    @classmethod
    def join(cls, parts: list[Self]) -> Self:
        """Empties `parts` as it goes, so that the keys are never in memory twice."""
        starts = starts_of(np.concatenate([part.counts for part in parts]))
        share = np.concatenate([part.share for part in parts])
        values, end = np.empty(starts[-1], np.uint64), starts[-1]
        while parts:
            last = parts.pop().values
            values[end - len(last) : end] = last
            end -= len(last)
        return cls(values, starts, share)

    def __len__(self) -> int:
        return len(self.share)

    def __getitem__(self, document: int) -> Hashes:
        return self.values[self.starts[document] : self.starts[document + 1]]

    @property
    def counts(self) -> Ints:
        return np.diff(self.starts)

    @property
    def needed(self) -> Ints:
        """How many of each document's keys a candidate must hold, when none is common."""
        return np.maximum((self.share * self.counts).astype(np.int64), 1)

    def take(self, documents: ArrayLike, most: ArrayLike | None = None) -> "Keys":
        """The keys of some documents. `most` cuts each to a sample, as keys are in hash order."""
        chosen = np.asarray(documents, np.int64)
        counts = self.counts[chosen] if most is None else np.minimum(self.counts[chosen], most)
        values = self.values[spans(self.starts[chosen], counts)]
        return Keys(values, starts_of(counts), self.share[chosen])

    def extended(self, documents: Sequence[int], more: "Keys") -> "Keys":
        """With further keys for some documents. A candidate needs no more than it did of either."""
        owners = [self.all_owners(), np.repeat(documents, more.counts)]
        joined = grouped(
            np.concatenate(owners), np.concatenate([self.values, more.values]), len(self)
        )
        share = self.share.copy()
        fewest = np.minimum(self.counts[documents], more.counts)
        share[documents] *= fewest / np.maximum(np.diff(joined[1])[documents], 1)
        return Keys(*joined, share)

    def with_values(self, owners: Sequence[Ints], values: Sequence[Hashes]) -> "Keys":
        """With other values. Unlike those of `of` they are keys already, not hashes."""
        joined = grouped(np.concatenate(owners), np.concatenate(values), len(self))
        return Keys(*joined, self.share)

    def all_owners(self) -> Ints:
        return np.repeat(np.arange(len(self)), self.counts)

    def owners(self, positions: Ints) -> Ints:
        """The document behind each position in `values`."""
        return np.searchsorted(self.starts, positions, side="right") - 1


def grouped(
    owners: ArrayLike, values: ArrayLike, size: int, *, are_keys: bool = True
) -> tuple[Hashes, Ints]:
    """`values` and `starts` for keys or hashes in any order, each with its document's number."""
    packed = np.array(values, np.uint64, ndmin=1)
    _pack(np.full(len(packed), owners, np.int64), packed, are_keys)
    packed.sort()
    if len(packed) and packed.item(-1) >> KEY_BITS >= size:  # compiled loops check no bounds
        raise ValueError(f"an owner is not the number of one of the {size} documents")
    return _unpacked(packed, size)


@brief
def _pack(owners: Ints, values: Hashes, are_keys: bool) -> None:
    if not are_keys:
        mix_in_place(values)
    shift = np.uint64(0 if are_keys else 64 - KEY_BITS)
    for at, owner in enumerate(owners):
        values[at] = np.uint64(owner) << np.uint64(KEY_BITS) | values[at] >> shift


@brief
def _unpacked(packed: Hashes, size: int) -> tuple[Hashes, Ints]:
    starts, count, last = np.zeros(size + 1, np.int64), 0, np.uint64(0)
    for at, each in enumerate(packed):
        if each != last or not at:
            packed[count], count, last = each & np.uint64((1 << KEY_BITS) - 1), count + 1, each
            starts[np.int64(each >> np.uint64(KEY_BITS)) + 1] = count
    for document in range(size):
        starts[document + 1] = max(starts[document + 1], starts[document])
    return packed[:count], starts


def starts_of(counts: ArrayLike) -> Ints:
    """Where each of several runs begins when they are laid end to end, and where the last ends."""
    given = np.asarray(counts, np.int64)
    starts = np.zeros(len(given) + 1, np.int64)
    given.cumsum(out=starts[1:])
    return starts


def spans(starts: Ints, counts: Ints) -> Ints:
    """The positions in each of several runs, end to end."""
    bounds = starts_of(counts)
    return np.arange(bounds[-1]) + np.repeat(starts - bounds[:-1], counts)


def first_of_run(values: NDArray[np.integer]) -> NDArray[np.bool_]:
    first = np.empty(len(values), bool)
    first[:1] = True
    np.not_equal(values[1:], values[:-1], out=first[1:])
    return first


def distinct(values: NDArray[Whole]) -> NDArray[Whole]:
    """The distinct values, ascending. `np.unique` hashes them first, which is far slower."""
    ordered = values.copy()
    ordered.sort()
    return ordered[first_of_run(ordered)]


def held(values: NDArray[Whole], ascending: NDArray[Whole]) -> NDArray[np.bool_]:
    """Which of the values are among the ascending ones."""
    if not len(ascending):
        return np.zeros(len(values), bool)
    found: NDArray[np.bool_] = ascending.take(ascending.searchsorted(values), mode="clip") == values
    return found


def mix(hashes: ArrayLike) -> Hashes:
    """Scramble 64-bit values, so that every bit of the result depends on every bit given."""
    mixed = np.array(hashes, np.uint64, order="C", ndmin=1)
    mix_in_place(mixed.ravel())
    return mixed


@brief
def mix_in_place(values: Hashes) -> None:
    shift = np.uint64(33)
    for at, value in enumerate(values):
        value = (value ^ value >> shift) * np.uint64(0xFF51AFD7ED558CCD)  # MurmurHash3's constants
        value = (value ^ value >> shift) * np.uint64(0xC4CEB9FE1A85EC53)
        values[at] = value ^ value >> shift


def to_keys(hashes: ArrayLike) -> Hashes:
    """The key that stands for each hash."""
    return mix(hashes) >> np.uint64(64 - KEY_BITS)


def hashes_of(texts: Iterable[str]) -> Hashes:
    encoded = (text.encode("utf-8", "surrogatepass") for text in texts)
    return np.frombuffer(b"".join(map(mmh3.mmh3_x64_128_digest, encoded)), "<u8")[::2].copy()


def keys_for(texts: Iterable[str]) -> Hashes:
    """A key that stands for each text."""
    return to_keys(hashes_of(texts))
