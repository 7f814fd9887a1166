"""The rows of a sheet, edited one at a time: as a tree, a cell takes a kilobyte."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from typing import IO, Any, NamedTuple

from lxml import etree
from openpyxl.formula.translate import Translator
from openpyxl.utils import get_column_letter

from es_dedup.documents import Record
from es_dedup.files.office.nodes import Node, column_of, remove, streamed, without_declarations
from es_dedup.files.office.pictures import InCells
from es_dedup.files.office.references import BROKEN, Shift, shifted
from es_dedup.files.office.sheets import Area, Place
from es_dedup.files.office.xlsx import MAIN, has_value

_CELL, _FORMULA, _VALUE = f"{MAIN}c", f"{MAIN}f", f"{MAIN}v"
_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
# What XML cannot hold, and what would be read as the escape for such a character.
_TO_ESCAPE = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")
_STRINGS = etree.XPath("*[@t='s']/m:v/text()", namespaces={"m": MAIN[1:-1]}, smart_strings=False)
_RICH = etree.XPath("m:c[@vm or m:f]", namespaces={"m": MAIN[1:-1]})
_UNNUMBERED = etree.XPath("m:c[not(@r)]", namespaces={"m": MAIN[1:-1]})


class Edit(NamedTuple):
    """What becomes of one table."""

    removed: set[int]
    added: dict[int, Record]  # new values and further columns, by row


class Findings:
    """What the rows of all sheets tell about the rest of the workbook."""

    def __init__(self, in_cells: InCells) -> None:
        self._in_cells = in_cells
        self.given: set[int | str] = set()  # the `shared` of rows that went or changed
        self.used: set[int | str] = set()  # and of those that are written
        self.frozen = 0  # formulas that were replaced by their values
        self.broken: list[str] = []  # where a reference leads nowhere now

    def shared(self, row: Node) -> Iterator[int | str]:
        """What a row's cells keep in other parts: strings by number, and pictures by tag."""
        yield from map(int, _STRINGS(row))
        if self._in_cells.are_there:
            yield from (self._in_cells.tag(cell, cell.findtext(_FORMULA)) for cell in _RICH(row))


class SheetRows:
    def __init__(
        self, title: str, shifts: Mapping[str, Shift], merged: Sequence[Area], findings: Findings
    ) -> None:
        self._title, self._shifts, self._findings = title, shifts, findings
        self._shift = shifts.get(title.lower(), Shift())
        self._shared: dict[str, Translator] = {}
        self._values: Mapping[int, Record] = {}
        self._columns: dict[str, int] = {}
        self._orphaned: dict[int, list[Area]] = {}  # merged cells, by a first row that goes
        for area in merged:
            if area.top in self._shift.removed:
                self._orphaned.setdefault(area.top, []).append(area)
        self._handed: list[tuple[Area, Node]] = []

    def plan_values(
        self, place: Place, added: Mapping[int, Record], content: Callable[[], IO[bytes]]
    ) -> None:
        """New columns go after the last that has a value. One that is there is written over."""
        self._columns = {name: column for column, name in enumerate(place.names, 1)}
        self._values = added
        if new := [name for name in next(iter(added.values())) if name not in self._columns]:
            with content() as own:
                last = max(map(_last_filled, _numbered(streamed(own, f"{MAIN}row"))), default=0)
            self._columns |= {name: column for column, name in enumerate(new, last + 1)}
            self._values = {place.header_row: {name: name for name in new}, **added}

    def write(self, content: IO[bytes], file: IO[bytes]) -> Node:
        """Write the rows that stay. Returns the sheet without any."""
        parser = streamed(content, f"{MAIN}row")
        for row in _numbered(parser):
            number = int(row.get("r"))
            goes, values = number in self._shift.removed, self._values.get(number)
            if goes or values or self._handed:
                self._findings.given.update(self._findings.shared(row))
            self._move_formulas(row, number)
            if goes:
                self._hand_down(row, number)
                continue
            for area, cell in self._handed:
                if number <= area.bottom:
                    _put(row, area.column + 1, cell)
            self._handed.clear()
            for name, value in (values or {}).items():
                _put(row, self._columns[name], _cell(value), keeps_format=True)
            self._findings.used.update(self._findings.shared(row))
            _renumber(row, self._shift.row(number))
            file.write(without_declarations(row))
        del parser.root.find(f"{MAIN}sheetData")[:]
        return parser.root

    def _move_formulas(self, row: Node, number: int) -> None:
        """A shared formula is written out in each cell, as its rows no longer move together."""
        for formula in list(row.iter(_FORMULA)):
            cell = formula.getparent()
            if formula.get("t") == "shared":
                if formula.text:
                    self._shared[formula.get("si")] = Translator(f"={formula.text}", cell.get("r"))
                formula.text = self._shared[formula.get("si")].translate_formula(cell.get("r"))[1:]
                for attribute in ("t", "si", "ref"):
                    formula.attrib.pop(attribute, None)
            if number in self._shift.removed or not formula.text:
                continue
            text = shifted(formula.text, self._shift, self._shifts)
            if text.count(BROKEN) > formula.text.count(BROKEN):
                self._freeze(cell, formula)
            formula.text = text
            if area := formula.get("ref"):
                formula.set("ref", self._shift.area(area))

    def _freeze(self, cell: Node, formula: Node) -> None:
        if has_value(cell):
            cell.remove(formula)
            self._findings.frozen += 1
        else:
            self._findings.broken.append(f"{self._title}!{self._shift.area(cell.get('r'))}")

    def _hand_down(self, row: Node, number: int) -> None:
        """Merged cells whose first row goes pass their value to the first that stays."""
        for area in self._orphaned.get(number, ()):
            for cell in row.iterchildren(_CELL):
                if column_of(cell) == area.column + 1:
                    self._handed.append((area, copy := deepcopy(cell)))
                    remove(copy.find(_FORMULA))  # it was written for its own row


def _numbered(parser: Any) -> Iterator[Node]:
    """Writers may leave out the number of a row or cell that follows the last."""
    number = 0
    for _, row in parser:
        number = int(float(row.get("r", number + 1)))
        row.set("r", str(number))
        for cell in _UNNUMBERED(row):
            before = cell.getprevious()
            column = 1 if before is None else column_of(before) + 1
            cell.set("r", f"{get_column_letter(column)}{number}")
        yield row
        row.clear()
        if (before := row.getprevious()) is not None:  # the parser still stands at this one
            row.getparent().remove(before)


def _last_filled(row: Node) -> int:
    filled = (cell for cell in row.iterchildren(_CELL, reversed=True) if len(cell))
    return next(map(column_of, filled), 0)


def _renumber(row: Node, number: int) -> None:
    if row.get("r") != (new := str(number)):
        row.set("r", new)
        for cell in row.iterchildren(_CELL):
            cell.set("r", cell.get("r").rstrip("0123456789") + new)


def _cell(value: str | bool) -> Node:
    cell = etree.Element(_CELL, nsmap={None: MAIN[1:-1]})
    if isinstance(value, bool):
        cell.set("t", "b")
        etree.SubElement(cell, _VALUE).text = str(int(value))
    else:
        cell.set("t", "inlineStr")
        text = etree.SubElement(etree.SubElement(cell, f"{MAIN}is"), f"{MAIN}t")
        text.set(_SPACE, "preserve")
        whole = value.encode(errors="replace").decode()  # a file's name may hold surrogates
        text.text = _TO_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", whole)
    return cell


def _put(row: Node, column: int, cell: Node, *, keeps_format: bool = False) -> None:
    cell.set("r", f"{get_column_letter(column)}{row.get('r')}")
    row.attrib.pop("spans", None)
    for other in row.iterchildren(_CELL, reversed=True):
        if (own := column_of(other)) == column:
            if keeps_format and (style := other.get("s")):
                cell.set("s", style)
            row.replace(other, cell)
            return
        if own < column:
            other.addnext(cell)
            return
    row.insert(0, cell)
