"""CSV and TSV."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import IO, NamedTuple

from es_dedup.documents import Record, Rejected
from es_dedup.errors import InputError
from es_dedup.files import grid, limits, twin_codes
from es_dedup.files.editing import BOM, Staying, is_blank, open_copy
from es_dedup.files.source import Row, Source
from es_dedup.files.streams import UNDECODED, Stream, open_stream, undecodable

_DECLARED = re.compile(r'"?sep=([^\r\n"])"?[\r\n]')  # Excel's own way to name the delimiter
_QUOTED = re.compile(r'"(?:[^"]|"")*+"?')


class _Line(NamedTuple):
    """One record, which may take up several lines. An empty row has no cells."""

    number: int
    cells: list[str]
    raw: str
    fault: str = ""
    is_bare: bool = False  # its quotes are text

    @property
    def is_empty(self) -> bool:
        return not (self.cells or self.fault)


class _Table(NamedTuple):
    delimiter: str
    above: list[_Line]  # titles and notes, and last the header, if it has one
    header: grid.Header
    rows: Iterator[_Line]


def read(source: Source, delimiter: str) -> Iterator[Row | Rejected]:
    with open_stream(source.name, source.encoding) as stream:
        table = _table(source, stream, stream.lines(source.name), delimiter)
        if isinstance(table, list):
            return
        for line in table.above:
            if UNDECODED in line.raw or (line.fault and line is table.above[-1]):
                cause = undecodable(stream.encoding) if UNDECODED in line.raw else line.fault
                raise InputError(f"{source.name}, line {line.number}: {cause}")
        header, width = table.header, len(table.header.names)
        for number, cells, raw, fault, _ in table.rows:
            if UNDECODED in raw:
                fault = undecodable(stream.encoding)
            elif len(cells) > width and not all(map(grid.is_blank, cells[width:])):
                fault = (
                    f"{len(cells)} cells under {width} headers. "
                    f"A text that holds {table.delimiter!r} must be in double quotes"
                )
            if fault:
                yield source.reject(number, fault, raw)
            elif cells and not header.repeats(cells):
                yield Row(header.record(cells), header.roles, source.name, number)


def copy(
    source: Source, delimiter: str, file: IO[bytes], staying: Staying, added: Sequence[str]
) -> None:
    """Titles, empty rows and the cells that do not change stay as they are spelled."""
    with open_copy(source, file) as (stream, output):
        table = _table(source, stream, stream.text, delimiter)
        if isinstance(table, list):
            output.writelines(line.raw for line in table)
            return
        names = [twin_codes.usual(name, output.encoding) for name in table.header.names]
        heading = {name: name for name in added if name not in names}
        names += heading
        output.writelines(line.raw for line in table.above[:-1])
        if table.above:
            output.write(_edited(table.above[-1], heading, names, table.delimiter))
        for line in table.rows:
            if (changes := staying.take(line.number)) is not None:
                output.write(_edited(line, changes, names, table.delimiter))
            elif line.is_empty:
                output.write(line.raw)
            elif table.header.repeats(line.cells):
                output.write(_edited(line, heading, names, table.delimiter))


def _edited(line: _Line, changes: Record, names: Sequence[str], delimiter: str) -> str:
    if not changes:
        return line.raw
    body = line.raw.rstrip("\r\n")
    cells = body.split(delimiter) if line.is_bare else _spelled_cells(body, line.cells, delimiter)
    for name, value in changes.items():
        column, text = names.index(name), grid.cell_text(value)
        cells += [""] * (column + 1 - len(cells))
        # In TSV most programs take a quote for text.
        signs = delimiter + "\r\n" + '"' * (delimiter != "\t")
        was_quoted = cells[column].lstrip(" ").startswith('"') and not line.is_bare
        if was_quoted or any(map(text.__contains__, signs)) or _QUOTED.fullmatch(text):
            text = '"' + text.replace('"', '""') + '"'
        cells[column] = text
    return delimiter.join(cells) + line.raw[len(body) :]


def _spelled_cells(body: str, cells: Sequence[str], delimiter: str) -> list[str]:
    """Each cell with its quotes. It takes up as many pieces as its value does."""
    pieces = iter(body.split(delimiter))
    return [delimiter.join(islice(pieces, cell.count(delimiter) + 1)) for cell in cells]


def _table(source: Source, stream: Stream, text: Iterable[str], usual: str) -> _Table | list[_Line]:
    """Just its lines, if they hold no header."""
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_RECORD))
    head = stream.head_text
    declared = _DECLARED.match(head)
    delimiter = declared[1] if declared else _delimiter(source, head, usual)
    names, _ = _first_rows(source, head, delimiter)
    spaced = len(names) > 1 and all(name.startswith(" ") for name in names[1:])  # `id, text`
    lines = _split(source.name, text, delimiter, spaced)
    start, filled = list(islice(lines, bool(declared))), list[int]()
    while len(filled) < grid.LOOK_AHEAD and (line := next(lines, None)):
        filled += [] if line.is_empty else [len(start)]
        start.append(line)
    if not filled:
        return start
    rows = [start[at].cells for at in filled]
    implied = grid.quiz_header(rows, source.columns)
    end = 0 if implied else filled[grid.header_position(rows, source.columns)] + 1
    header = grid.Header(implied or start[end - 1].cells, source.name, source.columns, "")
    return _Table(delimiter, start[:end], header, chain(start[end:], lines))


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
    filled = (line.cells for line in lines if not line.is_empty)
    rows = list(islice(filled, grid.LOOK_AHEAD)) or [[]]
    return rows[grid.header_position(rows, source.columns)], rows


def _split(name: str, lines: Iterable[str], delimiter: str, spaced: bool) -> Iterator[_Line]:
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
            yield line.removeprefix(BOM)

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
                own = [] if is_blank(line) else line.removeprefix(BOM).rstrip("\r\n").split("\t")
                yield _Line(number + offset, own, line, is_bare=True)
        else:
            is_empty = all(map(grid.is_blank, cells))
            yield _Line(number, [] if is_empty else cells, "".join(taken), fault)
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
        file.write(BOM.encode())  # without it Excel takes UTF-8 for the system's code page

    class Encoder:
        def write(self, line: str) -> None:
            file.write(line.encode())

    writer = csv.writer(Encoder(), delimiter=delimiter)
    writer.writerow(names)
    writer.writerows([grid.cell_text(record.get(name)) for name in names] for record in records)
