"""Paths to documents, by the reader for each file's format."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, count, repeat

import msgspec

from es_dedup.documents import DEFAULT_FIELDS, Document, Fields, Rejected
from es_dedup.errors import SettingsError
from es_dedup.files import columnar, delimited, json_files, texts
from es_dedup.files.columns import Columns, DocumentColumns, FieldSettings
from es_dedup.files.formats import COLUMNAR, WHOLE_FILES
from es_dedup.files.inputs import Paths, find_inputs
from es_dedup.files.office import sheets
from es_dedup.files.source import Lines, Row, Source

READING = "dedup_reading"  # the field with a `_Note`

_READERS: Mapping[str, Callable[[Source], Iterator[Row | Lines | Rejected]]] = {
    "jsonl": json_files.read,
    "json": json_files.read,
    "csv": partial(delimited.read, delimiter=","),
    "tsv": partial(delimited.read, delimiter="\t"),
    "lines": texts.read_lines,
    **{kind: partial(sheets.read, kind=kind) for kind in ("xlsx", "xls")},
    **{kind: partial(columnar.read, kind=kind) for kind in COLUMNAR},
    **{kind: partial(texts.read_whole, kind=kind) for kind in WHOLE_FILES},
}


class _Note(msgspec.Struct):
    fields: dict[str, str]
    id: str = ""
    pictures: str = ""


def read_documents(
    paths: Paths,
    settings: FieldSettings | None = None,
    *,
    format: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    verbatim: bool = True,
) -> Iterator[Document | Rejected]:
    """The records of files and folders, streamed. `-` is standard input.

    Without `verbatim`, JSON Lines take half the memory, and are not written back byte for byte.
    """
    columns = DocumentColumns(settings)
    rows = _read(paths, Source("", columns, encoding, sheet), format)
    return chain.from_iterable(_as_documents(rows, verbatim))


def read_rows(
    paths: Paths,
    headers: Mapping[str, Sequence[str]],
    *,
    named: Mapping[str, str] | None = None,
    format: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Iterator[Row | Rejected]:
    """The records of files that hold something other than documents.

    `headers` gives each role's usual column names, best first, and `named` the user's own.
    """
    rows = _read(paths, Source("", Columns(headers, named or {}), encoding, sheet), format)
    return (row for some in rows for row in (some.rows() if isinstance(some, Lines) else [some]))


def _as_documents(
    rows: Iterable[Row | Lines | Rejected], verbatim: bool
) -> Iterator[Iterable[Document | Rejected]]:
    roles, fields, is_noted = None, DEFAULT_FIELDS, False
    for row in rows:
        if isinstance(row, Rejected):
            yield (row,)
            continue
        if row.columns is not roles:
            record = row.record if isinstance(row, Row) else row.records[0]
            roles, fields, is_noted = row.columns, Fields(**row.columns), READING in record
            if isinstance(key := record.get(fields.id), dict) and list(key) == ["$oid"]:
                fields = fields._replace(id=f"{fields.id}.$oid")  # as mongoexport writes ids
        some: Iterable[Document]
        if isinstance(row, Row):
            raw = row.raw if verbatim else b""
            some = (Document(row.record, fields, row.source, row.line, row.pictures, raw),)
        else:
            place = repeat(fields), repeat(row.source), count(row.first)
            some = map(
                Document, row.records, *place, repeat(""), row.raws if verbatim else repeat(b"")
            )
        yield map(_as_noted, some) if is_noted else some


def _as_noted(document: Document) -> Document | Rejected:
    """A record that `export` has told how to read. The note is no part of it."""
    record = dict(document.record)
    given = record.pop(READING)
    document = replace(document, record=record, raw=b"")
    if not given:
        return document
    try:
        note = msgspec.json.decode(given, type=_Note)
        fields = Fields(**note.fields)
    except (msgspec.MsgspecError, TypeError) as error:
        return Rejected(f"{document.origin}: {READING} is not as export wrote it: {error}", record)
    return replace(document, fields=fields, id=note.id, pictures=note.pictures)


def _read(paths: Paths, how: Source, format: str | None) -> Iterator[Row | Lines | Rejected]:
    """Check every path now, and read them when asked."""
    try:
        "".encode(how.encoding or "utf-8")  # refuses codecs such as zip, which give no text
    except LookupError:
        raise SettingsError(f"unknown encoding {how.encoding!r}; try gb18030 or big5") from None
    inputs = find_inputs(paths, format)
    for name, kind, _ in inputs:
        if kind in COLUMNAR:
            columnar.require(name)
    return chain.from_iterable(
        _READERS[kind](how._replace(name=name, folder=folder)) for name, kind, folder in inputs
    )
