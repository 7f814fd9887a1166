"""The cells of an .xlsx file.

Not by calamine, though it is quicker: that rounds long integers, and shows neither number formats
nor superscripts.
"""

import re
import warnings
from collections import defaultdict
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
_CALCULATE = re.compile(rb"""fullCalcOnLoad=["'](?:1|true)""")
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
    def __init__(self, sheet: Any, in_cells: InCells, blanks: tuple[str, ...]) -> None:
        """`blanks` are the values of a formula that has none."""
        book = sheet.parent
        dates = book.epoch, book._date_formats, book._timedelta_formats
        super().__init__(None, sheet._shared_strings, True, *dates)
        self.in_cells, self.blanks = in_cells, blanks
        self.tags = floating(book._archive, sheet._worksheet_path)  # by row
        self.uncomputed: dict[int, list[int]] = defaultdict(list)

    def parse_cell(self, element: Element) -> Any:
        tag, formula = "", element.findtext(_FORMULA)
        if formula or element.get("vm"):
            self.note(tag := self.in_cells.tag(element, formula))
        if formula is not None and not tag and not has_value(element, self.blanks):
            cell = super().parse_cell(element)
            self.uncomputed[self.row_counter].append(cell["column"] - 1)
            return cell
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

    # XlsxWriter, and so pandas, stores 0 for each formula and asks for a calculation.
    asks = _CALCULATE.search(reader.archive.read(reader.parser.workbook_part_name))
    blanks = ("", "0") if asks else ("",)

    def opened(sheet: Any) -> Sheet:
        parser, is_visible = _Parser(sheet, in_cells, blanks), sheet.sheet_state == "visible"
        rows, merged = _rows(sheet, parser), partial(merged_areas, sheet._get_source)
        return Sheet(sheet.title, is_visible, rows, merged, parser.tags, parser.uncomputed)

    with closing(book):
        yield list(map(opened, book.worksheets))


def _rows(sheet: Any, parser: _Parser) -> Iterator[tuple[int, list[Any]]]:
    with sheet._get_source() as parser.source:
        for number, cells in parser.parse():
            row: list[Any] = [None] * max((cell["column"] for cell in cells), default=0)
            for cell in cells:
                value = cell["value"]
                if cell["data_type"] != "s" or not value:
                    value = as_shown(value, ReadOnlyCell(sheet, **cell).number_format)
                row[cell["column"] - 1] = value
            yield number, row


def has_value(formula_cell: Element, blanks: tuple[str, ...] = ("",)) -> bool:
    """Programs that cannot calculate store none. An empty text is one."""
    value = formula_cell.findtext(f"{MAIN}v")
    return value is not None and (value not in blanks or formula_cell.get("t") == "str")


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
