"""Any input as pieces, each of which a task can take in by itself."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from es_dedup.documents import Document
from es_dedup.files import Piece, Reading
from es_dedup.files.formats import split_name
from es_dedup.records.intake import Records, items_of
from es_dedup.settings import Settings
from es_dedup.support.parallel import batched

_BYTES, _RECORDS = 1 << 20, 5000
_WEIGHED_DEPTH = 5


def pieces_of(records: Records, settings: Settings) -> Iterator[Piece]:
    items = items_of(records, settings)
    if isinstance(items, Reading) and (pieces := items.pieces()) is not None:
        is_packed = any(split_name(each.name)[1] for each in items.inputs)
        return (replace(each, is_packed=is_packed) for each in pieces)
    return _cut(items)


def _cut(items: Iterable[Any]) -> Iterator[Piece]:
    first, weighed = 1, ((item, _bytes_in(item, _WEIGHED_DEPTH)) for item in items)
    for some in batched(weighed, _RECORDS, lambda each: each[1], _BYTES):
        yield Piece(sum(size for _, size in some), iter, ([item for item, _ in some],), first=first)
        first += len(some)


def _bytes_in(value: Any, depth: int) -> int:
    if isinstance(value, Document):
        value = value.record
    parts = value.values() if isinstance(value, dict) else value if type(value) is list else None
    if parts is None or not depth:
        return sys.getsizeof(value)
    return sum(2 * len(p) if type(p) is str else _bytes_in(p, depth - 1) for p in parts) + 200
