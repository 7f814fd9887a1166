"""A workbook's sheets as records, whichever format holds the cells."""

import logging
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime, time
from decimal import Decimal
from functools import partial
from importlib import import_module
from itertools import chain, islice
from types import MappingProxyType
from typing import Any, NamedTuple

from es_dedup.documents import Document, Record
from es_dedup.errors import InputError
from es_dedup.files import grid
from es_dedup.files.office.parts import picture_tag, tag_for
from es_dedup.files.office.scripts import joined
from es_dedup.files.source import Row, Source
from es_dedup.files.streams import explained, open_seekable

MAX_ROWS = 1_048_576  # Excel's limit
_SHEET = re.compile(r"\.xls[xm]?(?:\.\w+)?\[([^\[\]:*?/\\]{1,31})\]$", re.IGNORECASE)

log = logging.getLogger("es_dedup")

Rows = Iterator[tuple[int, list[Any]]]  # each with its number, from 1


class Area(NamedTuple):
    """Merged cells. Their value is in the top row of the first column."""

    top: int
    bottom: int
    column: int  # from 0


class Sheet(NamedTuple):
    title: str
    is_visible: bool
    rows: Rows
    merged: Callable[[], list[Area]]
    pictures: Mapping[int, str]  # by row, known once that row is read
    # Likewise, the columns, from 0, that hold a formula with no stored value.
    uncomputed: Mapping[int, Sequence[int]] = MappingProxyType({})


class Place(NamedTuple):
    """Where a table is in its workbook."""

    file: str
    title: str
    header_row: int
    names: tuple[str, ...]


class SheetRecord(dict[str, Any]):
    """A row. Its made id rests on `identity`: its own cells' characters, with no formatting."""

    __slots__ = ("identity", "place", "row")
    identity: Record
    place: Place
    row: int


class _Scripted(str):
    """A cell's text with raised or lowered parts."""

    flat: str


class _Table(NamedTuple):
    origin: str
    sheet: Sheet
    header: grid.Header
    header_row: int
    rows: Rows


def rich_text(runs: Sequence[tuple[str, str | None]]) -> str:
    flat = "".join([text for text, _ in runs])
    if not any(position for _, position in runs):
        return flat
    text = _Scripted(joined(runs))
    text.flat = flat
    return text


def as_shown(value: Any, number_format: str) -> Any:
    if type(value) is float and value.is_integer() and abs(value) < 1e21:
        value = int(Decimal(repr(value)))  # 1.23456789012345E+18 ends in zeros, as Excel shows it
    if type(value) is int and len(number_format) > 1 and not number_format.strip("0"):
        return str(value).zfill(len(number_format))  # the number 7, formatted as 007
    if type(value) is datetime and value.time() == time() and "h" not in number_format.lower():
        return value.date()
    return value


def file_of(document: Document) -> str:
    """A document's source without the sheet."""
    record = document.record
    return record.place.file if isinstance(record, SheetRecord) else document.source


def sheet_of(origin: str) -> str:
    """The sheet's name in a document's source; empty unless its workbook has several."""
    match = _SHEET.search(origin)
    return match[1] if match else ""


def read(source: Source, kind: str) -> Iterator[Row]:
    open_sheets = import_module(f"{__package__}.{kind}").open_sheets  # slow to import
    with (
        explained(source.name, "workbook"),
        open_seekable(source.name) as file,
        open_sheets(source.name, file) as sheets,
    ):
        for table in _tables(source, sheets):
            yield from _records(source, table)


def _tables(source: Source, sheets: Sequence[Sheet]) -> list[_Table]:
    """The sheet that the user named, or else every visible one that holds documents."""
    tables = []
    chosen = [sheet for sheet in sheets if sheet.is_visible]
    if source.sheet is not None:
        wanted = source.sheet.strip().casefold()
        chosen = [sheet for sheet in sheets if sheet.title.strip().casefold() == wanted]
        if not chosen:
            titles = ", ".join(sheet.title for sheet in sheets)
            raise InputError(f"{source.name}: no sheet {source.sheet!r}. Its sheets: {titles}")
    for sheet in chosen:
        origin = f"{source.name}[{sheet.title}]" if len(sheets) > 1 else source.name
        rows = (row for row in sheet.rows if not all(map(grid.is_blank, row[1])))
        if first := list(islice(rows, grid.LOOK_AHEAD)):
            position = grid.header_position([cells for _, cells in first], source.columns)
            number, cells = first[position]
            header = grid.Header(list(map(_flat, cells)), origin, source.columns, None)
            tables.append(_Table(origin, sheet, header, number, chain(first[position + 1 :], rows)))

    def merit(table: _Table) -> tuple[bool, bool]:
        names = table.header.named
        has_main = source.columns.main in table.header.roles and (
            source.columns.main not in source.columns.named or source.columns.has_main(names)
        )
        return has_main, has_main or source.columns.known(names) > 0

    best = max(map(merit, tables), default=None)
    for table in tables:
        if merit(table) != best:
            log.warning("%s: not read, as it has no %s column", table.origin, source.columns.main)
    return [table for table in tables if merit(table) == best]


def _records(source: Source, table: _Table) -> Iterator[Row]:
    origin, sheet, header, header_row, rows = table
    place = Place(source.name, sheet.title, header_row, tuple(header.names))
    pictures, merged = sheet.pictures, _Merged(sheet.merged(), header, source.columns.main)
    is_compared = partial(source.columns.is_compared, roles=header.roles)
    compared = {column for column, name in enumerate(header.names) if is_compared(name)}
    unknown = 0
    for number, cells in rows:
        if number > MAX_ROWS:
            raise ValueError(f"over {MAX_ROWS:,} rows")
        if not header.repeats(flat := list(map(_flat, cells))):
            shown = merged.filled(number, [str(c) if type(c) is _Scripted else c for c in cells])
            record = SheetRecord(header.record(shown))
            record.place, record.row = place, number
            if shown != flat:
                record.identity = header.record(flat)
            tags = pictures.get(number, "")
            if not compared.isdisjoint(sheet.uncomputed.get(number, ())):
                tags += tag_for(origin) + picture_tag(number)  # which no other row has
                unknown += 1
            yield Row(record, header.roles, origin, number, tags)
    if unknown:
        log.warning(
            "%s: %d rows have a formula with no stored value, so their text is not known and they "
            "are nobody's duplicates. Open the file in a spreadsheet program and save it",
            *(origin, unknown),
        )


class _Merged:
    """Gives the value of merged cells to each of their rows that has a text of its own.

    A row with none only continues the one above, as where each option of a question has a row.
    """

    def __init__(self, areas: list[Area], header: grid.Header, main: str) -> None:
        own = header.roles.get(main, "").split(",")
        self._texts = [column for column, name in enumerate(header.names) if name in own]
        ids = [n for n, name in enumerate(header.names) if name == header.roles.get("id")]
        self._starting: dict[int, list[Area]] = {}
        for area in areas:
            if area.bottom > area.top and area.column not in ids:
                self._starting.setdefault(area.top, []).append(area)
        self._open: list[tuple[Area, Any]] = []

    def filled(self, number: int, cells: list[Any]) -> list[Any]:
        if not self._starting:
            return cells
        cells += [None] * (max(self._texts, default=-1) + 1 - len(cells))
        self._open = [(area, value) for area, value in self._open if area.bottom >= number]
        if not all(grid.is_blank(cells[column]) for column in self._texts):
            for area, value in self._open:
                cells += [None] * (area.column + 1 - len(cells))
                cells[area.column] = value
        starting = self._starting.get(number, ())
        self._open += [(area, cells[area.column]) for area in starting if area.column < len(cells)]
        return cells


def _flat(cell: Any) -> Any:
    return cell.flat if type(cell) is _Scripted else cell
