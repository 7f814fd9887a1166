"""CSV and TSV."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import IO, NamedTuple

from es_dedup.documents import Record, Rejected
from es_dedup.errors import InputError
from es_dedup.files import grid, limits
from es_dedup.files.source import Row, Source
from es_dedup.files.streams import UNDECODED, open_stream, undecodable

_DECLARED = re.compile(r'"?sep=([^\r\n"])"?[\r\n]')  # Excel's own way to name the delimiter


class _Line(NamedTuple):
    """One record, which may take up several lines."""

    number: int
    cells: list[str]
    raw: str
    fault: str = ""


def read(source: Source, delimiter: str) -> Iterator[Row | Rejected]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_RECORD))
    with open_stream(source.name, source.encoding) as stream:
        head = stream.head_text
        declared = _DECLARED.match(head)
        delimiter = declared[1] if declared else _delimiter(source, head, delimiter)
        names, _ = _first_rows(source, head, delimiter)
        spaced = len(names) > 1 and all(name.startswith(" ") for name in names[1:])  # `id, text`
        lines = _split(source.name, stream.lines(source.name), delimiter, spaced)
        first = list(islice(lines, bool(declared), grid.LOOK_AHEAD))
        if not first:
            return
        position = grid.header_position([line.cells for line in first], source.columns)
        for line in first[: position + 1]:
            if UNDECODED in line.raw or (line.fault and line is first[position]):
                cause = undecodable(stream.encoding) if UNDECODED in line.raw else line.fault
                raise InputError(f"{source.name}, line {line.number}: {cause}")
        header = grid.Header(first[position].cells, source.name, source.columns, "")
        width = len(header.names)
        for number, cells, raw, fault in chain(first[position + 1 :], lines):
            if UNDECODED in raw:
                fault = undecodable(stream.encoding)
            elif len(cells) > width and not all(map(grid.is_blank, cells[width:])):
                fault = (
                    f"{len(cells)} cells under {width} headers. "
                    f"A text that holds {delimiter!r} must be in double quotes"
                )
            if fault:
                yield source.reject(number, fault, raw)
            elif not header.repeats(cells):
                yield Row(header.record(cells), header.roles, source.name, number)


def _delimiter(source: Source, head: str, usual: str) -> str:
    """The delimiter that shows most known headers, or else that makes the widest even table."""

    def merit(delimiter: str) -> tuple[int, int]:
        header, rows = _first_rows(source, head, delimiter)
        even = sum(len(row) == len(header) > 1 for row in rows)
        return source.columns.known(header), even

    return max(dict.fromkeys(usual + ",\t;|"), key=merit)


def _first_rows(source: Source, head: str, delimiter: str) -> tuple[list[str], list[list[str]]]:
    """The header and the first rows, if this were the delimiter."""
    lines = _split(source.name, io.StringIO(head, newline=""), delimiter, spaced=False)
    rows = [line.cells for line in islice(lines, grid.LOOK_AHEAD)] or [[]]
    return rows[grid.header_position(rows, source.columns)], rows


def _split(name: str, lines: Iterable[str], delimiter: str, spaced: bool) -> Iterator[_Line]:
    """The records that are not empty."""
    taken: list[str] = []
    number = 1
    size = 0

    def feed() -> Iterator[str]:
        nonlocal size
        for line in lines:
            size += len(line)
            if size >= limits.MAX_RECORD:
                raise limits.too_large(name, number)
            taken.append(line)
            yield line

    reader = csv.reader(feed(), delimiter=delimiter, strict=True, skipinitialspace=spaced)
    while True:
        fault = ""
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            cells, fault = [], "a double quote is not closed, or not doubled inside a quoted cell"
            if len(taken) > 1:
                fault += f" (the record runs to line {number + len(taken) - 1})"
        if delimiter == "\t" and _quotes_are_text(taken, cells):
            for offset, line in enumerate(taken):
                if line.strip():
                    yield _Line(number + offset, line.rstrip("\r\n").split("\t"), line)
        elif fault or not all(map(grid.is_blank, cells)):
            yield _Line(number, cells, "".join(taken), fault)
        number += len(taken)
        size = 0
        taken.clear()


def _quotes_are_text(lines: Sequence[str], cells: Sequence[str]) -> bool:
    """Most programs write TSV with no quoting, and then a text may start with a quote.

    Such lines do not parse, and give no `cells`, or are whole rows that were read as one.
    """
    if len(lines) == 1:
        return not cells
    widths = {line.count("\t") + 1 for line in lines if line.strip()}
    return widths == {len(cells)} != {1} if cells else len(widths) == 1


def write(file: IO[bytes], records: Iterable[Record], delimiter: str, names: Sequence[str]) -> None:
    if not names:
        return
    if delimiter == ",":
        file.write("\ufeff".encode())  # without it Excel takes UTF-8 for the system's code page

    class Encoder:
        def write(self, line: str) -> None:
            file.write(line.encode())

    writer = csv.writer(Encoder(), delimiter=delimiter)
    writer.writerow(names)
    writer.writerows([grid.cell_text(record.get(name)) for name in names] for record in records)
