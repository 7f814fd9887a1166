"""Records as a new workbook."""

import io
import math
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import IO, Any

from es_dedup.documents import Record
from es_dedup.files import grid
from es_dedup.files.limits import MAX_COLUMNS
from es_dedup.files.office.sheets import MAX_ROWS

MAX_CELL, MAX_DIGITS = 32_767, 15  # Excel's limits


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
