"""The documents of a run, by position: in memory, or packed in the tasks' files."""

import math
import pickle
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain, pairwise
from typing import Any, NamedTuple, cast

import msgspec
import numpy as np
from numpy.typing import ArrayLike, NDArray

from es_dedup.documents import Document, Fields
from es_dedup.files import record_of
from es_dedup.keys import Ints, first_of_run, starts_of
from es_dedup.results import Documents
from es_dedup.support.parallel import batched
from es_dedup.support.shelf import Shelf, opened
from es_dedup.support.tasks import Tasks

_AT_ONCE = 1000
_PICKLED = pickle.PROTO[0]  # no list in MessagePack starts so
_encode, _decode = msgspec.msgpack.Encoder().encode, msgspec.msgpack.Decoder().decode


class Packed(NamedTuple):
    """A file of documents, each of which is read without the others.

    After them come their offsets, and their places.
    """

    path: str
    size: int
    end: int  # of the documents, in bytes
    fields: list[Fields]

    def take(self, numbers: Ints, first: int) -> list[Document]:
        found, low = [], numbers.item(0)
        with opened(self.path) as file:
            file.seek(self.end + 8 * low)
            starts = memoryview(file.read(8 * (numbers.item(-1) - low + 2))).cast("q")
            for number in numbers.tolist():
                start = file.seek(starts[number - low])
                data = file.read(starts[number - low + 1] - start)
                record, text, shape, source, line, pictures, raw, owner, name, rank, label, load = (
                    pickle.loads(data) if data[0] == _PICKLED else _decode(data)
                )
                fields = self.fields[shape]
                record = record_of(raw) if record is None else record
                text = record[fields.text] if text is None else text
                found.append(Document(
                    record, fields, source, line, pictures, raw, owner,
                    name, text, rank, first + number, label, load,
                ))  # fmt: skip
        return found

    def places(self) -> list[tuple[str, int]]:
        with opened(self.path) as file:
            file.seek(self.end + 8 * (self.size + 1))
            return list(zip(*pickle.load(file), strict=True))


Stored = Packed | list[Document]


def put_away(chunks: Iterable[list[Document]], shelf: Shelf, *, are_as_read: bool) -> Stored:
    """If the documents `are_as_read`, a line says all that its record does."""
    if not shelf.folder:
        return list(chain.from_iterable(chunks))
    shapes: dict[Fields, int] = {}
    sizes, sources, lines = array("q"), list[str](), array("q")

    def rows(chunk: list[Document]) -> Iterator[tuple[Any, ...]]:
        fields, shape = None, 0
        for d in chunk:
            if d.fields is not fields:
                shape = shapes.setdefault(fields := d.fields, len(shapes))
            record = None if d.raw and are_as_read else d.record
            text = None if d.record.get(fields.text) is d.text else d.text
            yield (
                record, text, shape, d.source, d.line, d.pictures, d.raw, d.owner,
                d.id, d.rank, d.label, d.payload,
            )  # fmt: skip

    def blocks() -> Iterator[Any]:
        for chunk in chunks:
            pieces = list(map(_encoded, rows(chunk)))
            sizes.extend(map(len, pieces))
            sources.extend([each.source for each in chunk])
            lines.extend([each.line for each in chunk])
            yield b"".join(pieces)
        yield starts_of(sizes).tobytes()
        yield pickle.dumps((sources, lines), 5)

    return Packed(shelf.write(blocks()), len(lines), sum(sizes), list(shapes))


def _encoded(row: tuple[Any, ...]) -> bytes:
    """MessagePack is several times as quick, but only a pickle keeps a record's own types."""
    try:
        return _encode(row) if row[0] is None else pickle.dumps(row, 5)
    except UnicodeEncodeError:  # a lone surrogate
        return pickle.dumps(row, 5)


class Corpus(Documents):
    def __init__(self, parts: Sequence[Stored], sizes: ArrayLike) -> None:
        self._parts, self._starts = parts, starts_of(sizes)
        self._given: Sequence[Any] = ()

    def __reduce__(self) -> tuple[Any, ...]:
        """With the parts in an array, of which a task unpickles only those that it needs."""
        return _unpickled, (
            np.array(list(map(pickle.dumps, self._parts)), bytes),
            np.diff(self._starts),
        )

    def number(self) -> None:
        """Give those in memory their arrivals. The others get theirs when they are read."""
        for part, first in zip(self._parts, self._starts.tolist(), strict=False):
            for position, document in enumerate(part if isinstance(part, list) else (), first):
                document.arrival = position

    def attach(self, tasks: Tasks, records: object) -> None:
        """For the caller. The tasks' files last as long as this does, and what comes back from
        them holds the caller's own `records` again, if those are a list of mappings.
        """
        self._tasks = tasks
        if tasks.shelf.folder and isinstance(records, list | tuple):
            self._given = records if all(isinstance(each, Mapping) for each in records) else ()

    def __len__(self) -> int:
        return int(self._starts[-1])

    def __getitem__(self, position: int | slice) -> Any:
        chosen = range(len(self))[position]
        if isinstance(chosen, range):
            return list(self.each(chosen))
        return self.take(np.array([chosen]))[0]

    def __iter__(self) -> Iterator[Document]:
        return self.each(range(len(self)))

    def each(self, positions: Iterable[int]) -> Iterator[Document]:
        for some in batched(positions, _AT_ONCE):
            found = dict(zip(own := sorted(set(some)), self.take(np.array(own)), strict=True))
            yield from map(found.__getitem__, some)

    def take(self, positions: Ints) -> list[Document]:
        """Those at ascending positions."""
        found: list[Document] = []
        for part, numbers, first in self._by_part(positions):
            if isinstance(part, Packed):
                found += part.take(numbers, first)
            else:
                found += map(part.__getitem__, numbers.tolist())
        for document in found if self._given else ():
            if document.rank != math.inf:  # no reference
                document.record = self._given[document.line - 1]
        return found

    def places(self, positions: Iterable[int]) -> list[tuple[str, int]]:
        found: list[tuple[str, int]] = []
        for part, numbers, _ in self._by_part(np.sort(np.fromiter(positions, np.int64))):
            if isinstance(part, Packed):
                found += map(part.places().__getitem__, numbers.tolist())
            else:
                found += ((part[n].source, part[n].line) for n in numbers.tolist())
        return found

    def _by_part(self, positions: Ints) -> Iterator[tuple[Stored, Ints, int]]:
        owners = self._starts.searchsorted(positions, "right") - 1
        for start, end in pairwise([*np.flatnonzero(first_of_run(owners)).tolist(), len(owners)]):
            first = self._starts.item(number := owners.item(start))
            yield self._parts[number], positions[start:end] - first, first


_part = lru_cache(4096)(pickle.loads)


class _Pickled:
    def __init__(self, pickles: NDArray[np.bytes_]) -> None:
        self._pickles = pickles

    def __len__(self) -> int:
        return len(self._pickles)

    def __getitem__(self, number: int) -> Any:
        return _part(self._pickles.item(number))


def _unpickled(parts: Any, sizes: Ints) -> Corpus:
    return Corpus(cast(Sequence[Any], _Pickled(parts)), sizes)
