"""Files to documents."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
from isal import igzip_threaded

from es_dedup.documents import Document, Record, Rejected
from es_dedup.errors import InputError
from es_dedup.settings import Settings

Paths = str | Path | Iterable[str | Path]


class Row(NamedTuple):
    record: Record
    columns: Mapping[str, str]  # for each role that was found, its name in this record
    source: str
    line: int


def read_rows(
    paths: Paths,
    headers: Mapping[str, Sequence[str]],
    *,
    named: Mapping[str, str] | None = None,
    format: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Iterator[Row | Rejected]:
    names = [str(paths)] if isinstance(paths, str | Path) else list(map(str, paths))
    for name in names:
        if name != "-" and not Path(name).exists():
            raise InputError(f"{name}: no such file or folder")
    for name in names:
        opener = igzip_threaded.open if name.endswith(".gz") else open
        with sys.stdin.buffer if name == "-" else opener(name, "rb") as file:
            for line, raw in enumerate(file, 1):
                try:
                    record = msgspec.json.decode(raw)
                except ValueError as error:
                    if raw.strip():
                        yield Rejected(f"{name}, line {line}: {error}", raw.decode(errors="replace"))
                else:
                    found = {r: n for r, usual in headers.items() for n in usual if n in record}
                    yield Row(record, {**found, **(named or {})}, name, line)


def read_documents(
    paths: Paths,
    settings: Settings | None = None,
    *,
    format: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Iterator[Document | Rejected]:
    fields = (settings or Settings()).fields
    for row in read_rows(paths, {}):
        yield row if isinstance(row, Rejected) else Document(row.record, fields, *row[2:])
