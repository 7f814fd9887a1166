"""The reader for each format, and its rows as documents."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import chain, count, repeat

import msgspec

from es_dedup.documents import DEFAULT_FIELDS, Document, Fields, Rejected
from es_dedup.files import columnar, delimited, json_files, texts
from es_dedup.files.formats import COLUMNAR, WHOLE_FILES
from es_dedup.files.inputs import Input
from es_dedup.files.office import sheets
from es_dedup.files.source import Lines, Row, Source

READING = "dedup_reading"  # the field with a `_Note`

_READERS: Mapping[str, Callable[[Source], Iterator[Row | Lines | Rejected]]] = {
    "jsonl": json_files.read,
    "json": json_files.read,
    "csv": partial(delimited.read, delimiter=","),
    "tsv": partial(delimited.read, delimiter="\t"),
    **{kind: partial(sheets.read, kind=kind) for kind in ("xlsx", "xls")},
    **{kind: partial(columnar.read, kind=kind) for kind in COLUMNAR},
    **{kind: partial(texts.read_whole, kind=kind) for kind in WHOLE_FILES},
}


class _Note(msgspec.Struct):
    fields: dict[str, str]
    id: str = ""
    pictures: str = ""


def rows_of(given: Input, how: Source) -> Iterator[Row | Lines | Rejected]:
    if given.kind == "lines":
        return texts.read_lines(how.of(given), given.is_guessed)
    return _READERS[given.kind](how.of(given))


def as_documents(
    rows: Iterable[Row | Lines | Rejected], verbatim: bool = True
) -> Iterator[Document | Rejected]:
    return chain.from_iterable(_as_documents(rows, verbatim))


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
