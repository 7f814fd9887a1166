"""The documents of a run, by position: in memory, or packed in the tasks' files."""

import math
import pickle
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from es_dedup.documents import Document, Fields
from es_dedup.files import record_of
from es_dedup.keys import Ints, first_of_run, starts_of
from es_dedup.results import Documents
from es_dedup.support.parallel import batched
from es_dedup.support.shelf import Held, InMemory
from es_dedup.support.tasks import Tasks

_AT_ONCE = 1000


class Packed(NamedTuple):
    """Documents as bytes, each of which is read without the others."""

    data: NDArray[np.uint8]  # for each its line of JSON, then a pickle of the rest
    starts: Ints  # (2n + 1,)
    lines: Ints
    shapes: Ints  # for each, its place in `known`
    known: list[tuple[str, Fields]]  # a source, with the fields found there

    @classmethod
    def of(cls, documents: Sequence[Document], *, are_as_read: bool) -> "Packed":
        """If they `are_as_read`, a line says all that its record does."""
        known: dict[tuple[str, Fields], int] = {}
        blocks: list[bytes] = []
        shapes = []
        for d in documents:
            record = None if d.raw and are_as_read else d.record
            text = None if d.record.get(d.fields.text) is d.text else d.text
            rest = record, d.pictures, d.owner, d.id, text, d.rank, d.label, d.payload
            blocks += d.raw, pickle.dumps(rest, 5)
            shapes.append(known.setdefault((d.source, d.fields), len(known)))
        data, starts = np.frombuffer(b"".join(blocks), np.uint8), starts_of(list(map(len, blocks)))
        lines = np.array([each.line for each in documents], np.int64)
        return cls(data, starts, lines, np.array(shapes, np.int64), list(known))

    def take(self, numbers: Ints, first: int) -> list[Document]:
        data, known, found = self.data.data, self.known, []
        bounds = (self.starts[2 * numbers + n] for n in range(3))
        columns = (*bounds, self.lines[numbers], self.shapes[numbers], numbers + first)
        for start, middle, end, line, shape, at in zip(*(c.tolist() for c in columns), strict=True):
            record, pictures, owner, name, text, rank, *signed = pickle.loads(data[middle:end])
            raw, (source, fields) = data[start:middle].tobytes(), known[shape]
            record = record_of(raw) if record is None else record
            text = record[fields.text] if text is None else text
            given = record, fields, source, line, pictures, raw, owner
            found.append(Document(*given, name, text, rank, at, *signed))
        return found


class Corpus(Documents):
    def __init__(self, parts: Sequence[Held[Packed | list[Document]]], sizes: ArrayLike) -> None:
        self._parts, self._starts = parts, starts_of(sizes)
        self._given: Sequence[Any] = ()
        self._part = lru_cache(2)(lambda number: parts[number].get())

    def __reduce__(self) -> tuple[Any, ...]:
        """With the parts in an array, of which a task unpickles only those that it needs."""
        return _unpickled, (
            np.array(list(map(pickle.dumps, self._parts)), bytes),
            np.diff(self._starts),
        )

    def number(self) -> None:
        """Give those in memory their arrivals. The others get theirs when they are read."""
        for part, first in zip(self._parts, self._starts.tolist(), strict=False):
            if isinstance(part, InMemory):
                for position, document in enumerate(part.get(), first):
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
                sources = (part.known[shape][0] for shape in part.shapes[numbers].tolist())
                found += zip(sources, part.lines[numbers].tolist(), strict=True)
            else:
                found += ((part[n].source, part[n].line) for n in numbers.tolist())
        return found

    def _by_part(self, positions: Ints) -> Iterator[tuple[Packed | list[Document], Ints, int]]:
        owners = self._starts.searchsorted(positions, "right") - 1
        for start, end in pairwise([*np.flatnonzero(first_of_run(owners)).tolist(), len(owners)]):
            first = self._starts.item(number := owners.item(start))
            yield self._part(number), positions[start:end] - first, first


class _Pickled:
    def __init__(self, pickles: NDArray[np.bytes_]) -> None:
        self._pickles = pickles

    def __len__(self) -> int:
        return len(self._pickles)

    def __getitem__(self, number: int) -> Any:
        return pickle.loads(self._pickles[number])


def _unpickled(parts: Any, sizes: Ints) -> Corpus:
    return Corpus(cast(Sequence[Any], _Pickled(parts)), sizes)
