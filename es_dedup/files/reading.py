"""Paths to documents: which files there are, and the reader for each."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from es_dedup.documents import DEFAULT_FIELDS, Document, Fields, Rejected
from es_dedup.errors import InputError, SettingsError
from es_dedup.files import delimited, json_files, parquet, texts, workbook
from es_dedup.files.columns import Columns, DocumentColumns, FieldSettings
from es_dedup.files.formats import EXTENSIONS, FORMATS, split_name
from es_dedup.files.source import Row, Source

Paths = str | Path | Iterable[str | Path]

_READERS: Mapping[str, Callable[[Source], Iterator[Row | Rejected]]] = {
    "jsonl": json_files.read,
    "json": json_files.read,
    "csv": partial(delimited.read, delimiter=","),
    "tsv": partial(delimited.read, delimiter="\t"),
    "xlsx": workbook.read,
    "parquet": parquet.read,
    "lines": texts.read_lines,
    **{kind: partial(texts.read_whole, kind=kind) for kind in ("text", "html", "docx")},
}
_SAVE_AS = {".xls": ".xlsx", ".et": ".xlsx", ".ods": ".xlsx", ".doc": ".docx", ".wps": ".docx"}
_LITTER = frozenset({"_SUCCESS", "_metadata", "_common_metadata", "Thumbs.db", "desktop.ini"})

log = logging.getLogger("es_dedup")


def read_documents(
    paths: Paths,
    settings: FieldSettings | None = None,
    *,
    format: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Iterator[Document | Rejected]:
    """The records of files and folders, streamed. `-` is standard input."""
    columns = DocumentColumns(settings)
    return as_documents(_read(paths, Source("", columns, encoding, sheet), format))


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
    return _read(paths, Source("", Columns(headers, named or {}), encoding, sheet), format)


def as_documents(rows: Iterable[Row | Rejected]) -> Iterator[Document | Rejected]:
    roles, fields = None, DEFAULT_FIELDS
    for row in rows:
        if isinstance(row, Rejected):
            yield row
            continue
        if row.columns is not roles:
            roles, fields = row.columns, Fields(**row.columns)
            if isinstance(key := row.record.get(fields.id), dict) and list(key) == ["$oid"]:
                fields = fields._replace(id=f"{fields.id}.$oid")  # as mongoexport writes ids
        yield Document(row.record, fields, row.source, row.line, row.pictures)


def _read(paths: Paths, how: Source, format: str | None) -> Iterator[Row | Rejected]:
    """Check every path now, and read them when asked."""
    if format is not None:
        format = EXTENSIONS.get(f".{format.lower()}", format.lower())
        if format not in FORMATS:
            raise SettingsError(f"unknown format {format!r}. The formats: {', '.join(FORMATS)}")
    try:
        "".encode(how.encoding or "utf-8")  # refuses codecs such as zip, which give no text
    except LookupError:
        raise SettingsError(f"unknown encoding {how.encoding!r}; try gb18030 or big5") from None
    planned: dict[str, tuple[str, Source]] = {}
    for path in [paths] if isinstance(paths, str | os.PathLike) else paths:
        for kind, source in _files(how._replace(name=os.fspath(path)), format):
            if kind == "parquet":
                parquet.require(source.name)
            if (key := os.path.abspath(source.name)) in planned:
                # Every document would be its own duplicate.
                raise InputError(f"{source.name} is given twice")
            planned[key] = kind, source
    return (row for kind, source in planned.values() for row in _READERS[kind](source))


def _files(given: Source, format: str | None) -> list[tuple[str, Source]]:
    name = given.name
    if name != "-" and not os.path.exists(name):
        raise InputError(f"{name}: no such file or folder")
    if name != "-" and os.path.isdir(name):
        return _folder_files(given, format)
    extension = split_name(name)[0]
    if kind := format or EXTENSIONS.get(extension) or (not extension and "jsonl"):
        return [(kind, given)]
    if extension in _SAVE_AS:
        raise InputError(f"{name}: {extension} is not read. Save it as {_SAVE_AS[extension]}")
    raise InputError(f"{name}: unknown extension. Pass --format, one of {', '.join(FORMATS)}")


def _folder_files(folder: Source, format: str | None) -> list[tuple[str, Source]]:
    """In a folder a .txt file is one document. A format picks the files of that format."""
    kinds = {name: EXTENSIONS.get(split_name(name)[0]) for name in _walk(folder.name, set())}
    if format != "lines":
        kinds = {name: "text" if kind == "lines" else kind for name, kind in kinds.items()}
    chosen = {name: kind for name, kind in kinds.items() if kind and format in (None, kind)}
    if format and not chosen:
        chosen = dict.fromkeys(kinds, format)
    if not chosen:
        raise InputError(
            f"{folder.name}: no file to read. The extensions that are read: "
            f"{' '.join(EXTENSIONS)}. For others, pass --format"
        )
    if not format and (left := [name for name in kinds if name not in chosen]):
        log.warning(
            "%s: %d not read for their extension, such as %s", folder.name, len(left), left[0]
        )
    return [(kind, folder._replace(name=name, folder=folder.name)) for name, kind in chosen.items()]


def _walk(folder: str, seen: set[str]) -> Iterator[str]:
    """Every file in name order, without hidden ones and those that programs leave behind."""
    try:
        entries = sorted(Path(folder).iterdir())
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from None
    seen.add(os.path.realpath(folder))
    for entry in entries:
        if entry.name.startswith((".", "~$", "__MACOSX")) or entry.name in _LITTER:
            continue
        if not entry.is_dir():
            yield str(entry)
        elif os.path.realpath(entry) not in seen:  # links may go round in a circle
            yield from _walk(str(entry), seen)
