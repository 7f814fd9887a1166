"""Where `check` looks for sources: in an index, or among documents held in memory."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from es_dedup.documents import Document
from es_dedup.errors import InputError
from es_dedup.keys import KEY_BITS, MAX_BATCH, Hashes, Ints, first_of_run, to_keys
from es_dedup.methods.prose import RETRIEVAL
from es_dedup.passages.copied import Source, given_text
from es_dedup.passages.lookalikes import with_plain_letters
from es_dedup.passages.probes import Sampling
from es_dedup.results import Progress
from es_dedup.stores.opensearch.store import OpenSearchStore
from es_dedup.support.compiled import compiled
from es_dedup.support.parallel import batched, map_ahead
from es_dedup.support.spool import Spool
from es_dedup.text import signatures
from es_dedup.text.markup import plain_text, without_typesetting
from es_dedup.text.normalise import normalise_plain
from es_dedup.text.shingles import every_shingle, shingles

Handle = str | int  # a source's id in an index, or its position in memory
Holders = Mapping[int, Sequence[Handle]]  # by key. With more than COMMON, there are others too
Salts = Callable[[Document], Hashes]
Sketches = NDArray[np.uint16]

COMMON = RETRIEVAL.common  # what more distinct documents hold is widely shared
FEW_SOURCES = 1000  # among more, many share one key with any text by chance

_BY_CHARACTER, _BY_WORD = Sampling(7, 8), Sampling(4, 1)  # both give a key in 5 or 6 characters
_WORD_CHARACTERS = 2.5  # a text whose units are longer, on average, is sampled by word
_NUMBER_BITS = 64 - KEY_BITS
_SLOTS, _ALIKE, _MOST_COMPARED = 32, 0.66, 64  # a copy of 0.8 shares two thirds of all keys
_VACANT = 0xFFFF
_FEW_CHARACTERS = 1_000_000
_HELD_CHARACTERS = 150_000_000


class Sources(Protocol):
    samplings: Sequence[Sampling]
    least_keys: int  # of a text's keys, so many make a source worth aligning
    salts: Salts | None  # what is mixed into the keys of a document's scope
    few: range  # all of them, if they are so few that a text may be compared with each

    def holders(self, keys: Hashes) -> Holders:
        """Who holds these distinct keys."""

    def get(self, handles: Collection[Handle]) -> Mapping[Handle, Source]:
        """Those of the sources that exist."""


class IndexSources:
    """An index's keepers, by their signatures and the keys in the gaps between those."""

    samplings: Sequence[Sampling] = (
        Sampling(signatures.SETTINGS["shingle_units"], signatures.SETTINGS["window"]),
    )
    least_keys = 1
    few = range(0)

    def __init__(self, store: OpenSearchStore, salts: Salts | None) -> None:
        self._store, self.salts = store, salts

    def holders(self, keys: Hashes) -> Holders:
        return self._store.some_holders("signatures", keys, COMMON + 1)

    def get(self, handles: Collection[Handle]) -> Mapping[Handle, Source]:
        stored = self._store.documents(list(map(str, handles)))
        return {name: Source(name, document) for name, document in stored.items()}


class MemorySources:
    """Documents with five times as many keys as an index has, as they cost little here."""

    salts: Salts | None = None

    def __init__(self, documents: Iterable[Document], workers: int, progress: Progress) -> None:
        self.documents: Spool[Document] = Spool(_HELD_CHARACTERS)
        self._files: dict[str, str | None] = {}  # for each id; None if several files use it
        entries, sketches = [np.empty(0, np.uint64)], [np.empty((0, _SLOTS), np.uint16)]
        chunks = batched(documents, 2000, lambda document: len(document.text), 128_000)
        has_words, characters = False, 0
        for chunk, (own, sketch, are_wordy) in map_ahead(lambda c: (c, _sign(c)), chunks, workers):
            if len(self.documents) + len(chunk) > MAX_BATCH:
                raise InputError(f"over {MAX_BATCH:,} sources: index them, and check against that")
            entries.append(own + np.uint64(len(self.documents)))
            sketches.append(sketch)
            has_words |= are_wordy
            for each in chunk:
                self.documents.append(each, len(each.text))
                characters += len(each.text)
                if self._files.setdefault(each.id, each.source) != each.source:
                    self._files[each.id] = None
            progress("Reading sources", len(chunk))
        self._entries, self._sketches = np.concatenate(entries), np.concatenate(sketches)
        self._entries.sort()  # each is a key, then its holder's number
        self.samplings: Sequence[Sampling] = [_BY_CHARACTER, *[_BY_WORD] * has_words]
        self.least_keys = 1 if len(self.documents) < FEW_SOURCES else 2
        is_small = self.least_keys == 1 and characters <= _FEW_CHARACTERS
        self.few = range(len(self.documents) * is_small)

    def holders(self, keys: Hashes) -> Holders:
        lowest = keys << np.uint64(_NUMBER_BITS)
        starts = self._entries.searchsorted(lowest)
        ends = self._entries.searchsorted(lowest | np.uint64(MAX_BATCH - 1), "right")
        held = starts < ends
        rows = _holders(self._entries, starts[held], ends[held], self._sketches, COMMON).tolist()
        return {
            key: row[1 : 1 + row[0]] for key, row in zip(keys[held].tolist(), rows, strict=True)
        }

    def get(self, handles: Collection[Handle]) -> Mapping[Handle, Source]:
        return {handle: self._named(self.documents[int(handle)]) for handle in handles}

    def _named(self, document: Document) -> Source:
        is_shared = self._files[document.id] is None
        return Source(f"{document.source}:{document.id}" if is_shared else document.id, document)


def _sign(documents: Sequence[Document]) -> tuple[Hashes, Sketches, bool]:
    """Each key with its document's position; a sketch of each; and whether any is in words."""
    given = (with_plain_letters(given_text(document)) for document in documents)
    bare = [without_typesetting(plain_text(text)) for text in given]
    texts = normalise_plain(bare)
    filled = np.flatnonzero(texts.lengths)
    sample = shingles(texts, *_BY_CHARACTER, 0)
    hashes, owners = [texts.digests()[filled], sample.hashes], [filled, sample.owners]
    if len(wordy := np.flatnonzero(texts.lengths > _WORD_CHARACTERS * sample.units)):
        is_kept = ~np.isin(sample.owners, wordy)
        if len(wordy) < len(documents):
            texts = normalise_plain([bare[position] for position in wordy.tolist()])
        words = every_shingle(texts, _BY_WORD.size)
        hashes[1:] = sample.hashes[is_kept], words.hashes
        owners[1:] = sample.owners[is_kept], wordy[words.owners]
    keys, positions = to_keys(np.concatenate(hashes)), np.concatenate(owners)
    entries = np.sort(keys << np.uint64(_NUMBER_BITS) | positions.astype(np.uint64))
    return (
        entries[first_of_run(entries)],
        _sketched(keys, positions, len(documents)),
        bool(len(wordy)),
    )


@compiled
def _sketched(keys: Hashes, owners: Ints, size: int) -> Sketches:
    """(size, _SLOTS): each document's least key of each slot. Copies agree in most."""
    sketches = np.full((size, _SLOTS), _VACANT, np.uint16)
    for at in range(len(keys)):
        key = np.int64(keys[at])
        slot = key % _SLOTS
        sketches[owners[at], slot] = min(sketches[owners[at], slot], key >> 8 & 0xFFFF)
    return sketches


@compiled
def _holders(entries: Hashes, starts: Ints, ends: Ints, sketches: Sketches, most: int) -> Ints:
    """For each run of entries, a count and so many holders. A count over `most` means common.

    A story that is reposted is not widely shared, so of many holders only distinct ones count.
    """
    rows = np.zeros((len(starts), most + 2), np.int64)
    for number in range(len(starts)):
        row, start, size = rows[number], starts[number], ends[number] - starts[number]
        for at in range(start, start + size, max(size // _MOST_COMPARED, 1)):
            holder, is_new = np.int64(entries[at] & np.uint64(MAX_BATCH - 1)), True
            if size > most and row[0] > 1:  # a second stays, as the first may be the text itself
                for other in row[1 : 1 + row[0]]:
                    is_new = is_new and not _are_alike(sketches[holder], sketches[other])
            if is_new:
                row[0] += 1
                row[row[0]] = holder
                if row[0] > most:
                    break
    return rows


@compiled
def _are_alike(one: Sketches, other: Sketches) -> bool:
    equal = filled = 0
    for slot in range(_SLOTS):
        if min(one[slot], other[slot]) != _VACANT:
            filled += 1
            equal += one[slot] == other[slot]
    return equal >= _ALIKE * filled
