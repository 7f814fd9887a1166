"""Inputs cut into pieces, each of which any process can read by itself."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from es_dedup.documents import Document, Rejected
from es_dedup.files import columnar, json_files, limits, storage
from es_dedup.files.formats import split_name
from es_dedup.files.inputs import Input
from es_dedup.files.readers import as_documents, rows_of
from es_dedup.files.source import Source
from es_dedup.files.streams import explained, open_stream
from es_dedup.support.parallel import batched

_MANY_FILES = 8  # so many keep the cores busy without being cut
_SMALLEST, _LARGEST = limits.MIB, 16 * limits.MIB
_UNPACKED = 4 * limits.MIB  # of a piece that is handed over in memory
_GROWTH = 16  # a piece is this share of all before it: small inputs still get many
_PACKING = 4  # how much smaller compression makes text, more or less
_VALUE_WEIGHT = 50
_WORKBOOK_WORKERS = 2  # parsing takes most of the time, and each further one 90 MB

Items = Iterable[Document | Rejected]


@dataclass(frozen=True)
class Piece:
    """Some records that follow each other. Its pickle changes when its input does."""

    size: int  # about its bytes on disk, or in memory if it is parsed already
    read: Callable[..., Items]
    arguments: tuple[Any, ...]
    most_workers: int | None = None  # that its reader can keep busy
    first: int = 0  # the number of its first record, from 1, if they come from no file
    is_packed: bool = False

    @property
    def weight(self) -> int:
        """About its bytes, unpacked."""
        return self.size * (_PACKING if self.is_packed else 1)

    def __iter__(self) -> Iterator[Document | Rejected]:
        return iter(self.read(*self.arguments))


class Cutter:
    """Cutting is done by one process, so it parses as little as each format allows."""

    def __init__(self, inputs: Sequence[Input], how: Source) -> None:
        self._inputs, self._how = inputs, how
        self._done = 0

    def pieces(self) -> Iterator[Piece]:
        small: list[Input] = []
        size = 0
        for given in self._inputs:
            is_whole = self._is_whole(given)
            if is_whole:
                small.append(given)
                size += given.size
            if small and (size >= _SMALLEST or not is_whole):
                yield Piece(size, _whole_files, (tuple(small), self._how))
                small, size = [], 0
            if not is_whole:
                yield from self._cut(given)
        if small:
            yield Piece(size, _whole_files, (tuple(small), self._how))

    def _is_whole(self, given: Input) -> bool:
        if given.status is None:  # a pipe, which only this process has
            return False
        if len(self._inputs) >= _MANY_FILES:
            return given.kind != "parquet" or given.size <= _LARGEST
        return given.size * (_PACKING if split_name(given.name)[1] else 1) <= _SMALLEST

    def _next_size(self) -> int:
        return min(max(self._done // _GROWTH, _SMALLEST), _LARGEST)

    def _cut(self, given: Input) -> Iterator[Piece]:
        if given.kind in ("jsonl", "json"):
            return self._json(given)
        if given.kind == "parquet" and given.status:
            return self._row_groups(given)
        most = _WORKBOOK_WORKERS if given.kind in ("xlsx", "xls") else None
        return _parsed(_whole_files([given], self._how), most)

    def _json(self, given: Input) -> Iterator[Piece]:
        source = self._how.of(given)
        with open_stream(given.name, source.encoding) as stream:
            if not json_files.is_utf8_lines(stream):
                rows = json_files.read_stream(source, stream)
                yield from _parsed(as_documents(rows))
                return
            in_place = given.status and not (stream.is_packed or storage.is_remote(given.name))
            start, line, counted, most = 0, 1, 0, _LARGEST if in_place else _UNPACKED
            while block := stream.bytes.read(min(self._next_size(), most)):
                rest = b"" if block.endswith(b"\n") else stream.bytes.readline(limits.MAX_RECORD)
                size = len(block) + len(rest)
                if in_place:
                    yield Piece(size, _byte_range, (given, source, start, size, line))
                else:
                    share = stream.share_on_disk(start + size) - counted
                    counted += (share := max(share, 0))
                    yield Piece(share, _lines, (source, block + rest, line))
                start, line = start + size, line + _line_ends(block) + rest.endswith(b"\n")
                self._done += size

    def _row_groups(self, given: Input) -> Iterator[Piece]:
        listed = columnar.row_groups(given.name)
        if any(size > _LARGEST for _, size in listed):
            yield from self._batches(given, sum(rows for rows, _ in listed))
            return
        groups: list[int] = []
        line, rows, size = 1, 0, 0
        for number, (own_rows, own_size) in enumerate(listed):
            groups.append(number)
            rows, size = rows + own_rows, size + own_size
            if size >= self._next_size() or number == len(listed) - 1:
                yield Piece(size, _some_groups, (given, self._how, tuple(groups), line))
                self._done += size
                groups, line, rows, size = [], line + rows, 0, 0

    def _batches(self, given: Input, rows: int) -> Iterator[Piece]:
        """A row group can only be read from its start, and pandas puts a million rows in one."""
        line = 1
        with columnar.opened(given.name, "parquet") as (layout, batches):
            for some in batched(batches, _SMALLEST, lambda batch: batch.nbytes, _UNPACKED):
                own = sum(map(len, some))
                arguments = self._how.of(given), layout, some, line
                yield Piece(given.size * own // rows, _some_batches, arguments)
                line += own


def _parsed(items: Items, most_workers: int | None = None) -> Iterator[Piece]:
    """Where only parsing tells where a record starts. A workbook is ten times its size on disk."""
    for some in batched(items, _SMALLEST, _weight, _SMALLEST):
        yield Piece(sum(map(_weight, some)), iter, (some,), most_workers)


def _weight(item: Document | Rejected) -> int:
    values = list(item.record.values()) if isinstance(item, Document) else [item.content]
    texts = sum(len(value) for value in values if isinstance(value, str | bytes))
    return texts + _VALUE_WEIGHT * len(values)


def _line_ends(block: bytes) -> int:
    """Several times as quick as `bytes.count`."""
    import numpy as np

    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))


def _whole_files(inputs: Sequence[Input], how: Source) -> Items:
    return as_documents(chain.from_iterable(rows_of(given, how) for given in inputs))


def _byte_range(given: Input, source: Source, start: int, size: int, line: int) -> Items:
    with explained(given.name, "file"), open(given.name, "rb") as file:
        file.seek(start)
        block = file.read(size)
    given.check_unchanged()
    return _lines(source, block, line)


def _lines(source: Source, block: bytes, line: int) -> Items:
    return as_documents(json_files.read_block(source, block, line))


def _some_groups(given: Input, how: Source, groups: Sequence[int], line: int) -> Items:
    return as_documents(columnar.read(how.of(given), "parquet", groups, line))


def _some_batches(source: Source, layout: columnar.Layout, batches: list[Any], line: int) -> Items:
    return as_documents(columnar.rows_of(source, layout, batches, line))
