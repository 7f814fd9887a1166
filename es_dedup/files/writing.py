"""Results to files, in the format of each file's extension."""

import io
import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from es_dedup.documents import Document, Record, Rejected
from es_dedup.errors import InputError
from es_dedup.files import columnar, delimited, grid, json_editing, json_files, texts
from es_dedup.files.atomic import atomic_output, is_stream
from es_dedup.files.formats import EXTENSIONS, split_name
from es_dedup.files.merging import Extended, one_table
from es_dedup.files.office import writing as workbook
from es_dedup.files.office.sheets import file_of, sheet_of
from es_dedup.files.streams import zstd_module
from es_dedup.results import Pair

_WRITTEN = (".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".xlsx", ".parquet", ".txt")
_SPREADSHEETS = ("csv", "tsv", "xlsx")
_PAIR_COLUMNS = ("id", "duplicate_of", "score", "reason", "text", "keeper_text", "decision")
_EXCERPT = 300
_FORMULA_STARTS = ("=", "+", "-", "@", "＝", "＋", "－", "＠")

log = logging.getLogger("es_dedup")


def write_records(path: str | Path, documents: Iterable[Document]) -> None:
    """Write the documents' records whole. `-` is JSON Lines on standard output."""

    def current(document: Document) -> Document:
        is_edited = document.raw and not json_files.says(document.raw, document.record)
        return replace(document, raw=b"") if is_edited else document

    write_extended(path, output_format(path), ((current(each), {}) for each in documents))


def write_extended(
    path: str | Path,
    kind: str,
    rows: Iterable[Extended],
    header: Sequence[str] = (),
    *,
    merge: bool = True,
) -> None:
    """`header` names the columns of a table that has no rows. For `merge`, see `one_table`."""
    rows = _warning_of_pictures(path, rows)
    if kind in ("jsonl", "json"):
        lines = (_json_line(row, added) for row, added in rows)
        _write_json(path, kind, lines)
        return
    rows = list(rows)
    if kind != "xlsx" or not rows:
        _write(path, kind, one_table(rows, merge), () if rows else header)
        return
    sheets: dict[str, list[Extended]] = {}
    titles: dict[str, str] = {}  # Excel's sheet names ignore case
    is_one_table = (
        len({row.source for row, _ in rows}) == len({file_of(row) for row, _ in rows}) > 1
    )
    for row in rows:
        title = ("" if is_one_table else sheet_of(row[0].source)) or "Sheet1"
        sheets.setdefault(titles.setdefault(title.lower(), title), []).append(row)
    tables = {title: one_table(own, merge) for title, own in sheets.items()}
    with open_output(path) as file:
        workbook.write(file, {title: (grid.column_names(r), r) for title, r in tables.items()})


def _json_line(row: Document, added: Record) -> bytes:
    if row.raw:
        return json_editing.extended(row.raw, added) if added else row.raw
    return json_files.to_json(json_editing.changed(row.record, added) if added else row.record)


def _warning_of_pictures(path: str | Path, rows: Iterable[Extended]) -> Iterator[Extended]:
    rest = iter(rows)
    for row in rest:
        yield row
        if row[0].pictures:
            log.warning(
                "%s does not hold the pictures or other such parts of %s. They stay if the "
                "output is a folder",
                *(path, row[0].source),
            )
            yield from rest


def write_pairs(path: str | Path, pairs: Iterable[Pair]) -> None:
    """Write a line for each pair. Spreadsheets also show both texts, and where they came from."""
    kind = output_format(path)
    if kind in _SPREADSHEETS:
        _write(path, kind, (_shown(_pair_row(pair), kind) for pair in pairs), _PAIR_COLUMNS)
    else:
        _write(path, kind, (pair.as_json() for pair in pairs), _PAIR_COLUMNS[:4])


def write_rejected(path: str | Path, rejected: Iterable[Rejected]) -> None:
    """Write each bad record beside its error. Formats other than JSON hold it as text."""
    kind = output_format(path)
    rows: Iterable[Record] = ({"error": item.message, "record": item.content} for item in rejected)
    if kind not in ("jsonl", "json"):
        rows = (_shown({name: grid.cell_text(row[name]) for name in row}, kind) for row in rows)
    if kind == "lines":
        rows = ({"line": json_files.to_json(row).decode()} for row in rows)
    _write(path, kind, rows, ("error", "record"))


def write_rows(path: str | Path, rows: Iterable[Record], header: Sequence[str] = ()) -> None:
    """Write a list for people to read. `header` names the columns of a table with no rows."""
    kind = output_format(path)
    _write(path, kind, (_shown(row, kind) for row in rows), header)


def _pair_row(pair: Pair) -> Record:
    one, other = (_compared_text(document) for document in (pair.document, pair.keeper))
    # Long copies mostly start alike, so show them from just before they part.
    shared = len(os.path.commonprefix([one, other])) if one != other else 0  # noqa: RUF071
    start = shared - _EXCERPT // 3 if shared >= _EXCERPT else 0
    return {
        **pair.as_json(),
        "text": _excerpt(one, start),
        "keeper_text": _excerpt(other, start),
        "source": pair.document.origin if pair.document.source else None,
        "keeper_source": pair.keeper.origin if pair.keeper.source else None,
        "fingerprint": pair.fingerprint,
    }


def _compared_text(document: Document) -> str:
    """Its text; for a record that has none, such as a bare title, its other strings."""
    if document.text.strip():
        return document.text
    values = (value for name, value in document.record.items() if name != document.fields.id)
    return "\n".join(value for value in values if isinstance(value, str))


def _excerpt(text: str, start: int) -> str:
    end = start + _EXCERPT
    return "…" * (start > 0) + text[start:end] + "…" * (len(text) > end)


def _shown(row: Record, kind: str) -> Record:
    """A row for people to look at, in which any text can be written and none runs as a formula."""

    def safe(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        text = value.encode("utf-8", "backslashreplace").decode()
        runs = kind in ("csv", "tsv") and text.lstrip().startswith(_FORMULA_STARTS)
        return "'" + text if runs else text

    return {name: safe(value) for name, value in row.items()}


def output_format(path: str | Path) -> str:
    extension, compression = split_name(path)
    if compression and extension in (".xlsx", ".parquet"):
        raise InputError(f"cannot write {path}: {extension} files are compressed already")
    if extension in _WRITTEN:
        return EXTENSIONS[extension]
    if is_stream(path):
        return "jsonl"
    raise InputError(
        f"cannot write {path}: its extension must be one of {' '.join(_WRITTEN)}, "
        "with or without .gz or .zst"
    )


def _write(path: str | Path, kind: str, records: Iterable[Record], first: Sequence[str]) -> None:
    """`first` are the leading columns of a table, which it has even with no records."""
    if kind in ("jsonl", "json"):
        _write_json(path, kind, map(json_files.to_json, records))
        return
    with open_output(path) as file:
        if kind == "lines":
            texts.write_lines(file, records)
            return
        rows = list(records)
        names = grid.column_names([dict.fromkeys(first), *rows])
        if kind == "xlsx":
            workbook.write(file, {"Sheet1": (names, rows)})
        elif kind == "parquet":
            columnar.write(file, rows, names)
        else:
            delimited.write(file, rows, "," if kind == "csv" else "\t", names)


def _write_json(path: str | Path, kind: str, lines: Iterable[bytes]) -> None:
    with open_output(path) as file:
        (json_files.write_lines if kind == "jsonl" else json_files.write_list)(file, lines)


@contextmanager
def open_output(path: str | Path) -> Iterator[IO[bytes]]:
    compression = split_name(path)[1]
    try:
        with atomic_output(path) as file:
            if compression == "gzip":
                from isal import igzip

                packer = igzip.IGzipFile("", "wb", fileobj=file, mtime=0)  # type: ignore[no-untyped-call]
            elif compression == "zstd":
                packer = zstd_module().open(file, "wb")
            else:
                yield file
                return
            with io.BufferedWriter(packer, 1 << 20) as packed:
                yield packed
    except grid.Unfit as error:
        raise InputError(
            f"cannot write {path}: {error}. Write .jsonl, which holds anything"
        ) from None
    except UnicodeEncodeError as error:
        around = error.object[max(error.start - 20, 0) : error.end]
        is_half = "\ud800" <= around[-1] <= "\udfff"
        what = "half a character (a lone surrogate)" if is_half else "what its encoding lacks"
        raise InputError(
            f"cannot write {path}: {around!r} ends in {what}. Write .jsonl, which holds anything"
        ) from None
