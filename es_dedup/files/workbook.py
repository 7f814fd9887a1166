"""Excel workbooks."""

import io
import logging
import math
import re
import tempfile
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain, islice
from typing import IO, Any, NamedTuple

from es_dedup.documents import Record
from es_dedup.errors import InputError
from es_dedup.files import grid
from es_dedup.files.pictures import pictures_by_row
from es_dedup.files.source import Row, Source
from es_dedup.files.streams import check_archive, explained, open_seekable

MAX_ROWS, MAX_COLUMNS, MAX_CELL, MAX_DIGITS = 1_048_576, 16_384, 32_767, 15  # Excel's limits
_ESCAPED = re.compile(r"_x(00[01][0-9A-F]|005F|FFF[EF])_")  # how a cell holds control characters
_SHEET = re.compile(r"\.xls[xm]\[([^\[\]:*?/\\]{1,31})\]$", re.IGNORECASE)

log = logging.getLogger("es_dedup")


class _Table(NamedTuple):
    origin: str
    header: grid.Header
    rows: Iterator[tuple[int, list[Any]]]
    pictures: dict[int, str]


def read(source: Source) -> Iterator[Row]:
    # Not calamine, though it is quicker: that rounds long integers and shows no number formats.
    import openpyxl

    # They tell of styles and validation rules that it drops, which we do not read.
    warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")
    with explained(source.name, "workbook"), open_seekable(source.name) as file:
        check_archive(source.name, file)
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        with closing(book):
            for origin, header, rows, pictures in _tables(source, book.worksheets):
                if pictures:
                    log.warning("%s: its pictures are compared, but no output holds them", origin)
                for number, cells in rows:
                    if not header.repeats(cells):
                        record = header.record(cells)
                        yield Row(record, header.roles, origin, number, pictures.get(number, ""))


def sheet_of(origin: str) -> str:
    """The sheet's name in a document's source; empty unless its workbook has several."""
    match = _SHEET.search(origin)
    return match[1] if match else ""


def _tables(source: Source, sheets: Sequence[Any]) -> list[_Table]:
    """The sheet that the user named, or else every visible one that holds documents."""
    tables = []
    chosen = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    if source.sheet is not None:
        wanted = source.sheet.strip().casefold()
        chosen = [sheet for sheet in sheets if sheet.title.strip().casefold() == wanted]
        if not chosen:
            titles = ", ".join(sheet.title for sheet in sheets)
            raise InputError(f"{source.name}: no sheet {source.sheet!r}. Its sheets: {titles}")
    for sheet in chosen:
        origin = f"{source.name}[{sheet.title}]" if len(sheets) > 1 else source.name
        rows = _rows(sheet)
        if first := list(islice(rows, grid.LOOK_AHEAD)):
            position = grid.header_position([cells for _, cells in first], source.columns)
            header = grid.Header(first[position][1], origin, source.columns, None)
            rest = chain(first[position + 1 :], rows)
            tables.append(_Table(origin, header, rest, pictures_by_row(sheet)))

    def merit(table: _Table) -> tuple[bool, bool]:
        names = table.header.named
        has_main = source.columns.main in table.header.roles and (
            source.columns.main not in source.columns.named
            or source.columns.has_main(names, table.origin)
        )
        return has_main, has_main or source.columns.known(names) > 0

    best = max(map(merit, tables), default=None)
    for table in tables:
        if merit(table) != best:
            log.warning("%s: not read, as it has no %s column", table.origin, source.columns.main)
    return [table for table in tables if merit(table) == best]


def _rows(sheet: Any) -> Iterator[tuple[int, list[Any]]]:
    sheet.reset_dimensions()  # many programs state a wrong size, which would cut the sheet short
    for number, row in enumerate(sheet.iter_rows(), 1):
        if number > MAX_ROWS:
            raise ValueError(f"over {MAX_ROWS:,} rows")
        cells = [_value(cell) for cell in row]
        if not all(map(grid.is_blank, cells)):
            yield number, cells


def _value(cell: Any) -> Any:
    value = cell.value
    if type(value) is str:
        return _ESCAPED.sub(lambda code: chr(int(code[1], 16)), value) if "_x" in value else value
    if type(value) is float and value.is_integer() and abs(value) < 1e21:
        value = int(Decimal(repr(value)))  # 1.23456789012345E+18 ends in zeros, as Excel shows it
    if type(value) is int and len(shown := cell.number_format) > 1 and not shown.strip("0"):
        return str(value).zfill(len(shown))  # the number 7, formatted as 007
    if type(value) is datetime and value.time() == time() and "h" not in cell.number_format.lower():
        return value.date()
    return value


def write(file: IO[bytes], sheets: Mapping[str, tuple[Sequence[str], Sequence[Record]]]) -> None:
    """Write sheets, each given by its title as column names and records."""
    import xlsxwriter

    packed = io.BytesIO()  # an archive that fails half-way would write again when it is collected
    with tempfile.TemporaryDirectory(prefix="es-dedup-") as scratch:
        options = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        book = xlsxwriter.Workbook(packed, options)
        formats = {
            datetime: book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
            date: book.add_format({"num_format": "yyyy-mm-dd"}),
            time: book.add_format({"num_format": "hh:mm:ss"}),
            timedelta: book.add_format({"num_format": "[h]:mm:ss"}),
            # Excel's text format stops a cell from turning into a formula or number when edited.
            str: book.add_format({"num_format": "@"}),
        }
        bold = book.add_format({"bold": True, "num_format": "@"})
        try:
            for title, (names, records) in sheets.items():
                _write_sheet(book.add_worksheet(title or None), names, records, formats, bold)
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
        finally:
            for sheet in book.worksheets():
                with suppress(OSError):
                    sheet.row_data_fh.close()
    file.write(packed.getvalue())


def _write_sheet(
    sheet: Any,
    names: Sequence[str],
    records: Sequence[Record],
    formats: Mapping[type, Any],
    bold: Any,
) -> None:
    if len(records) >= MAX_ROWS or len(names) > MAX_COLUMNS:
        raise grid.Unfit(
            f"{len(records):,} rows of {len(names):,} columns, and an Excel sheet holds "
            f"{MAX_ROWS - 1:,} of {MAX_COLUMNS:,}"
        )
    sheet.freeze_panes(1, 0)
    for column, name in enumerate(names):
        texts = [name, *(grid.cell_text(record.get(name)) for record in records[:100])]
        width = max(len(text[:60].encode("gb18030", "replace")) for text in texts)  # 2 for Chinese
        sheet.set_column(column, column, min(width + 2, 60))
        _write_text(sheet, 0, column, name, bold)
    for row, record in enumerate(records, 1):
        for column, name in enumerate(names):
            value = record.get(name)
            if value is None:
                continue
            if isinstance(value, bool):
                sheet.write_boolean(row, column, value)
            elif _is_excel_number(value):
                sheet.write_number(row, column, value)
            elif _is_excel_time(value):
                sheet.write_datetime(row, column, value, formats[type(value)])
            elif text := grid.cell_text(value):
                # Old versions of Excel show long cells in the text format as ####.
                _write_text(sheet, row, column, text, formats[str] if len(text) < 256 else None)


def _is_excel_number(value: Any) -> bool:
    if isinstance(value, int):
        return len(str(abs(value))) <= MAX_DIGITS
    if isinstance(value, Decimal):
        return value.is_finite() and len(value.as_tuple().digits) <= MAX_DIGITS
    return isinstance(value, float) and math.isfinite(value)


def _is_excel_time(value: Any) -> bool:
    """Excel has no time zones, nothing finer than a millisecond, and no true dates before 1901."""
    return (
        type(value) in (datetime, date, time, timedelta)
        and getattr(value, "tzinfo", None) is None
        and getattr(value, "year", 1901) > 1900
        and getattr(value, "microsecond", 0) % 1000 == 0
    )


def _write_text(sheet: Any, row: int, column: int, text: str, style: Any) -> None:
    length = len(text.encode("utf-16-le")) // 2
    if length > MAX_CELL:
        raise grid.Unfit(
            f"row {row + 1}, column {column + 1} would have {length:,} characters "
            f"({text[:20]!r}...), and an Excel cell holds {MAX_CELL:,}"
        )
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would paste this in as XML
        sheet.write_rich_string(row, column, text[0], text[1], text[2:])
    else:
        sheet.write_string(row, column, text, style)
