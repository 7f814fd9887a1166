"""The cells of an .xls file, as Excel 97 to 2003 saved them."""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from typing import IO, Any

import xlrd
from openpyxl.styles.numbers import is_timedelta_format
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

from es_dedup.errors import InputError
from es_dedup.files.office.sheets import Area, Rows, Sheet, as_shown, rich_text

_POSITIONS = {1: "superscript", 2: "subscript"}
_END, _DRAWINGS, _PICTURE_STORE = 0x000A, 0x00EB, 0xF001  # record types, in [MS-XLS] and [MS-ODRAW]


@contextmanager
def open_sheets(name: str, file: IO[bytes]) -> Iterator[list[Sheet]]:
    with xlrd.open_workbook(
        file_contents=file.read(), formatting_info=True, on_demand=True, logfile=io.StringIO()
    ) as book:
        if _has_pictures(book):
            raise InputError(
                f"{name}: its pictures cannot be read, and rows may differ by them alone. "
                "Save it as .xlsx"
            )
        yield [
            Sheet(sheet.name, not sheet.visibility, _rows(sheet), partial(_merged, sheet), {})
            for sheet in book.sheets()
        ]


def _rows(sheet: Any) -> Rows:
    for row in range(sheet.nrows):
        yield row + 1, [_value(sheet, row, column) for column in range(sheet.row_len(row))]


def _value(sheet: Any, row: int, column: int) -> Any:
    book, cell = sheet.book, sheet.cell(row, column)
    if cell.ctype == xlrd.XL_CELL_TEXT:
        if not (runs := sheet.rich_text_runlist_map.get((row, column))):
            return cell.value
        units = cell.value.encode("utf-16-le")  # which is what offsets count
        starts = [(0, book.xf_list[cell.xf_index].font_index), *runs, (len(units), 0)]
        return rich_text(
            [
                (
                    units[2 * start : 2 * end].decode("utf-16-le"),
                    _POSITIONS.get(book.font_list[font].escapement),
                )
                for (start, font), (end, _) in pairwise(starts)
            ]
        )
    if cell.ctype == xlrd.XL_CELL_BOOLEAN:
        return bool(cell.value)
    if cell.ctype == xlrd.XL_CELL_ERROR:
        return xlrd.error_text_from_code[cell.value]
    if cell.ctype not in (xlrd.XL_CELL_NUMBER, xlrd.XL_CELL_DATE):
        return None
    value, shown = cell.value, book.format_map[book.xf_list[cell.xf_index].format_key].format_str
    if cell.ctype == xlrd.XL_CELL_DATE:
        epoch = MAC_EPOCH if book.datemode else WINDOWS_EPOCH
        value = from_excel(value, epoch, timedelta=is_timedelta_format(shown))
    return as_shown(value, shown or "")


def _merged(sheet: Any) -> list[Area]:
    return [Area(top + 1, end, left) for top, end, left, _ in sheet.merged_cells]


def _has_pictures(book: Any) -> bool:
    """xlrd passes over drawings. Their group starts with its counts, and then any pictures."""
    at, kind = book.base, 0
    while kind != _END:
        kind, size = struct.unpack_from("<HH", book.mem, at)
        if kind == _DRAWINGS:
            (counts,) = struct.unpack_from("<I", book.mem, at + 16)
            return bool(struct.unpack_from("<H", book.mem, at + 22 + counts)[0] == _PICTURE_STORE)
        at += 4 + size
    return False
