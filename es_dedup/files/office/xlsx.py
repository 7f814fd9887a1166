"""The cells of an .xlsx file.

Not by calamine, though it is quicker: that rounds long integers, and shows neither number formats
nor superscripts.
"""

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import IO, Any
from xml.etree.ElementTree import Element, iterparse

from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils import range_boundaries
from openpyxl.worksheet._reader import WorkSheetParser
from openpyxl.xml.constants import SHARED_STRINGS, SHEET_MAIN_NS

from es_dedup.files import limits
from es_dedup.files.office.pictures import InCells, floating
from es_dedup.files.office.sheets import Area, Sheet, as_shown, rich_text
from es_dedup.files.streams import check_archive

MAIN = f"{{{SHEET_MAIN_NS}}}"
_FORMULA = f"{MAIN}f"
# Built-in formats that openpyxl lacks: Chinese, Japanese and Korean dates and times, then Thai.
_ASIAN_DATES = frozenset({*range(27, 37), *range(50, 59), *range(71, 82)})
_ESCAPED = re.compile(r"_x(00[01][0-9A-F]|005F|FFF[EF])_")  # how a cell holds control characters
_MERGED = re.compile(rb"""mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)["']""")


class _Reader(ExcelReader):  # type: ignore[misc]
    def read_strings(self) -> None:
        if part := self.package.find(SHARED_STRINGS):
            with self.archive.open(part.PartName[1:]) as content:
                for _, element in iterparse(content):
                    if element.tag == f"{MAIN}si":
                        self.shared_strings.append(_text(element))
                        element.clear()


class _Parser(WorkSheetParser):  # type: ignore[misc]
    in_cells: InCells
    tags: dict[int, str]  # by row

    def parse_cell(self, element: Element) -> Any:
        if (formula := element.findtext(_FORMULA)) or element.get("vm"):
            self.note(self.in_cells.tag(element, formula))
        if (inline := element.find(f"{MAIN}is")) is None:
            return super().parse_cell(element)
        element.remove(inline)
        return super().parse_cell(element) | {"value": _text(inline)}

    def note(self, tag: str) -> None:
        if tag:
            self.tags[self.row_counter] += tag


@contextmanager
def open_sheets(name: str, file: IO[bytes]) -> Iterator[list[Sheet]]:
    # They tell of styles and validation rules that it drops, which we do not read.
    warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")
    check_archive(name, file)
    reader = _Reader(file, read_only=True, data_only=True, keep_links=False)
    reader.read()
    book, in_cells = reader.wb, InCells(reader.archive)
    book._date_formats = {*book._date_formats} | {
        number for number, style in enumerate(book._cell_styles) if style.numFmtId in _ASIAN_DATES
    }

    def opened(sheet: Any) -> Sheet:
        tags = floating(reader.archive, sheet._worksheet_path)
        rows, merged = _rows(sheet, in_cells, tags), partial(merged_areas, sheet._get_source)
        return Sheet(sheet.title, sheet.sheet_state == "visible", rows, merged, tags)

    with closing(book):
        yield list(map(opened, book.worksheets))


def _rows(sheet: Any, in_cells: InCells, tags: dict[int, str]) -> Iterator[tuple[int, list[Any]]]:
    book = sheet.parent
    dates = book.epoch, book._date_formats, book._timedelta_formats
    with sheet._get_source() as content:
        parser = _Parser(content, sheet._shared_strings, True, *dates)
        parser.in_cells, parser.tags = in_cells, tags
        for number, cells in parser.parse():
            row: list[Any] = [None] * max((cell["column"] for cell in cells), default=0)
            for cell in cells:
                value = cell["value"]
                if cell["data_type"] != "s" or not value:
                    value = as_shown(value, ReadOnlyCell(sheet, **cell).number_format)
                row[cell["column"] - 1] = value
            yield number, row


def merged_areas(sheet: Callable[[], IO[bytes]]) -> list[Area]:
    """They are listed after the cells, which need them. A search is far quicker than a parse."""
    found: set[bytes] = set()
    with sheet() as content:
        rest = b""
        while block := content.read(limits.MIB):
            found.update(_MERGED.findall(rest + block))
            rest = block[-200:]
    bounds = (range_boundaries(each.decode()) for each in found)
    return [Area(top, bottom, left - 1) for left, top, _, bottom in bounds]


def _text(element: Element) -> str:
    runs: list[tuple[str, str | None]] = [(element.findtext(f"{MAIN}t", ""), None)]
    for run in element.iterfind(f"{MAIN}r"):
        position = run.find(f"{MAIN}rPr/{MAIN}vertAlign")
        runs.append(
            (run.findtext(f"{MAIN}t", ""), None if position is None else position.get("val"))
        )
    return rich_text([(_ESCAPED.sub(_unescaped, text), position) for text, position in runs])


def _unescaped(code: re.Match[str]) -> str:
    return chr(int(code[1], 16))
