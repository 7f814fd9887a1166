"""A workbook less some of its rows.

The file's own XML is edited, and what does not refer to rows is copied unread: openpyxl would
drop charts, shapes and whatever else it does not know, and moves no reference.
"""

import logging
import re
import shutil
from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import IO, Any, NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

from lxml import etree
from openpyxl.formula.translate import Translator
from openpyxl.packaging.relationship import get_rels_path
from openpyxl.utils import column_index_from_string, get_column_letter, range_boundaries
from openpyxl.xml.constants import ARC_CONTENT_TYPES, XLSM, XLSX

from es_dedup.documents import Record
from es_dedup.files.office.parts import RELATION, related
from es_dedup.files.office.references import BROKEN, Shift, shifted
from es_dedup.files.office.sheets import Place
from es_dedup.files.office.xlsx import MAIN
from es_dedup.files.streams import explained, open_seekable

# Elements whose text is a formula, and lists that may not be left empty.
_FORMULAS = ("{*}f", "{*}formula", "{*}formula1", "{*}formula2", "{*}definedName")
_LISTS = """mergeCells hyperlinks dataValidations ignoredErrors protectedRanges
    conditionalFormattings sparklines sparklineGroups""".split()  # noqa: SIM905
_SHEET_PARTS = ("drawing", "vmlDrawing", "comments", "threadedComment", "table")
_AFTER_CALCULATION = """oleSize customWorkbookViews pivotCaches smartTagPr smartTagTypes
    webPublishing fileRecoveryPr webPublishObjects extLst""".split()  # noqa: SIM905
_UNWRITABLE = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")

log = logging.getLogger("es_dedup")

Node = Any  # lxml has no types


class Edit(NamedTuple):
    """What becomes of one table."""

    removed: set[int]
    added: dict[int, Record]  # further columns, by row


def copy(name: str, file: IO[bytes], edits: Mapping[Place, Edit], *, macros: bool) -> None:
    """Excel opens a file with `macros` only under the extension .xlsm."""
    with open_seekable(name) as given:
        with explained(name, "workbook"):
            archive = ZipFile(given)
            changed = _Book(name, archive, edits).edited(macros)
        with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as packed:
            for member in archive.infolist():
                part = member.filename
                if part not in changed:
                    with archive.open(member) as content, packed.open(part, "w") as target:
                        shutil.copyfileobj(content, target)
                elif (root := changed[part]) is not None:
                    xml = etree.tostring(root.getroottree(), encoding="UTF-8", standalone=True)
                    packed.writestr(part, xml)


class _Book:
    def __init__(self, name: str, archive: ZipFile, edits: Mapping[Place, Edit]) -> None:
        self._name, self._archive, self._edits = name, archive, edits
        self._shifts = {p.title.lower(): Shift(e.removed) for p, e in edits.items() if e.removed}
        self._changed: dict[str, Node | None] = {}
        self._frozen = 0

    def edited(self, macros: bool) -> dict[str, Node | None]:
        """The parts that change, and None for those that go."""
        [(_, main)] = related(self._archive, "", "officeDocument")
        book, parts = self._part(main), dict(related(self._archive, main, "worksheet"))
        for sheet in book.iterfind("{*}sheets/{*}sheet"):
            if part := parts.get(sheet.get(f"{RELATION}id")):
                self._edit_sheet(sheet.get("name"), part)
        if self._shifts:
            self._move_formulas(book, Shift())
            _calculate_again(book)
            self._drop(main, "calcChain")  # the order of calculation names the old cells
            for part in self._archive.namelist():
                if re.search(r"/(?:chart|pivotCacheDefinition)\w*\.xml$", part):
                    self._follow_data(self._part(part))
        if not macros and XLSM.encode() in self._archive.read(ARC_CONTENT_TYPES):
            self._drop(main, "vbaProject")
            for entry in self._part(ARC_CONTENT_TYPES).iterfind(f"*[@ContentType='{XLSM}']"):
                entry.set("ContentType", XLSX)
        if self._frozen:
            log.warning(
                "%s: %d formulas referred to a removed row, and are written as their values",
                *(self._name, self._frozen),
            )
        return self._changed

    def _part(self, name: str) -> Node:
        if name in self._changed:
            return self._changed[name]
        # Excel's drawings of notes are not always well-formed.
        lenient = name.endswith(".vml")
        parser = etree.XMLParser(resolve_entities=False, huge_tree=True, recover=lenient)
        with self._archive.open(name) as content:
            self._changed[name] = root = etree.parse(content, parser).getroot()
        return root

    def _edit_sheet(self, title: str, part: str) -> None:
        shift = self._shifts.get(title.lower(), Shift())
        place = next((place for place in self._edits if place.title == title), None)
        if place is None and not re.search(
            rb"[<:]f[ >]|formula|location", self._archive.read(part)
        ):
            return
        sheet = self._part(part)
        data = sheet.find(f"{MAIN}sheetData")
        rows = dict(_numbered(data))
        if place and self._edits[place].added:
            _add_columns(rows, place, self._edits[place].added)
            _remove(sheet.find(f"{MAIN}dimension"))
        if not self._shifts:
            return
        self._move_cell_formulas(data, shift)
        others = [child for child in sheet if child is not data]
        if shift.removed:
            _hand_down(sheet, rows, shift)
            _move_rows(rows, shift)
            others += [self._part(each) for _, each in related(self._archive, part, *_SHEET_PARTS)]
        for element in others:
            self._move_formulas(element, shift)
            if shift.removed:
                _move_areas(element, shift)
                _move_drawings(element, shift)

    def _move_cell_formulas(self, data: Node, shift: Shift) -> None:
        """A shared formula is written out in each cell, as its rows no longer move together."""
        shared: dict[str, Translator] = {}
        for formula in list(data.iter(f"{MAIN}f")):
            cell = formula.getparent()
            if formula.get("t") == "shared":
                if formula.text:
                    shared[formula.get("si")] = Translator(f"={formula.text}", cell.get("r"))
                formula.text = shared[formula.get("si")].translate_formula(cell.get("r"))[1:]
                for attribute in ("t", "si", "ref"):
                    formula.attrib.pop(attribute, None)
            if int(cell.getparent().get("r")) in shift.removed or not formula.text:
                continue
            text = shifted(formula.text, shift, self._shifts)
            if text.count(BROKEN) > formula.text.count(BROKEN) and cell.findtext(f"{MAIN}v"):
                cell.remove(formula)
                self._frozen += 1
            formula.text = text
            if area := formula.get("ref"):
                formula.set("ref", shift.area(area))

    def _move_formulas(self, root: Node, shift: Shift) -> None:
        for element in root.iter(*_FORMULAS):
            if element.text:
                area = element.getparent().get("sqref") or _holder(element).get("sqref")
                text = _rebased(element.text, area, shift) if area else element.text
                element.text = shifted(text, shift, self._shifts)
        for link in root.iter(f"{MAIN}hyperlink"):
            if location := link.get("location"):
                link.set("location", shifted(location, shift, self._shifts))

    def _follow_data(self, root: Node) -> None:
        """Charts and pivot tables."""
        self._move_formulas(root, Shift())
        for source in root.iter(f"{MAIN}worksheetSource"):
            if (shift := self._shifts.get(source.get("sheet", "").lower())) and source.get("ref"):
                source.set("ref", shift.area(source.get("ref")) or "A1")

    def _drop(self, main: str, kind: str) -> None:
        for name, part in related(self._archive, main, kind):
            self._changed[part] = None
            _remove(self._part(ARC_CONTENT_TYPES).find(f"*[@PartName='/{part}']"))
            _remove(self._part(get_rels_path(main)).find(f"*[@Id='{name}']"))


def _calculate_again(book: Node) -> None:
    """Totals still count the removed rows."""
    if (settings := book.find(f"{MAIN}calcPr")) is None:
        later = [child for child in book if _name(child) in _AFTER_CALCULATION]
        settings = etree.SubElement(book, f"{MAIN}calcPr")
        book.extend(later)
    settings.set("fullCalcOnLoad", "1")


def _numbered(data: Node) -> Iterator[tuple[int, Node]]:
    """The rows. Writers may leave out the number of a row or cell that follows the last."""
    number = 0
    for row in data:
        number = int(float(row.get("r", number + 1)))
        row.set("r", str(number))
        for cell in row.iterchildren(f"{MAIN}c"):
            if not cell.get("r"):
                before = cell.getprevious()
                column = 1 if before is None else _column(before) + 1
                cell.set("r", f"{get_column_letter(column)}{number}")
        yield number, row


def _add_columns(rows: Mapping[int, Node], place: Place, added: Mapping[int, Record]) -> None:
    """After the last column that has a value. One that is there already is written over."""
    columns = {name: column for column, name in enumerate(place.names, 1)}
    filled = (cell for row in rows.values() for cell in row.iterchildren(f"{MAIN}c") if len(cell))
    last = max(map(_column, filled), default=0)
    new = [name for name in next(iter(added.values())) if name not in columns]
    columns |= {name: column for column, name in enumerate(new, last + 1)}
    for number, values in {place.header_row: {name: name for name in new}, **added}.items():
        for name, value in values.items():
            cell = etree.Element(f"{MAIN}c")
            if isinstance(value, bool):
                cell.set("t", "b")
                etree.SubElement(cell, f"{MAIN}v").text = str(int(value))
            else:
                cell.set("t", "inlineStr")
                text = etree.SubElement(etree.SubElement(cell, f"{MAIN}is"), f"{MAIN}t")
                text.text = _UNWRITABLE.sub("\ufffd", value)
            _put(rows[number], columns[name], cell)


def _hand_down(sheet: Node, rows: Mapping[int, Node], shift: Shift) -> None:
    """Merged cells whose first row goes pass their value to the first that stays."""
    for merged in sheet.iterfind(f"{MAIN}mergeCells/{MAIN}mergeCell"):
        left, top, _, bottom = range_boundaries(merged.get("ref"))
        if top in shift.removed:
            heirs = (n for n in range(top, bottom + 1) if n not in shift.removed and n in rows)
            cells = [cell for cell in rows[top].iterchildren(f"{MAIN}c") if _column(cell) == left]
            if cells and (heir := next(heirs, None)):
                _put(rows[heir], left, cell := deepcopy(cells[0]))
                _remove(cell.find(f"{MAIN}f"))  # it was written for its own row


def _move_rows(rows: Mapping[int, Node], shift: Shift) -> None:
    for number, row in rows.items():
        if number in shift.removed:
            _remove(row)
        elif (moved := shift.row(number)) != number:
            row.set("r", str(moved))
            for cell in row.iterchildren(f"{MAIN}c"):
                cell.set("r", f"{cell.get('r').rstrip('0123456789')}{moved}")


def _move_areas(root: Node, shift: Shift) -> None:
    """Links, notes, merged cells, rules, filters and tables: all name their cells alike."""
    for element in list(root.iter(etree.Element)):
        name = _name(element)
        if name == "sqref":  # as extensions have it
            element.text = shift.areas(element.text)
            if not element.text:
                _remove(element.getparent())
        elif name == "brk" and _name(element.getparent()) == "rowBreaks":
            element.set("id", str(shift.last_row(int(element.get("id", 0)))))
        elif name != "selection":
            for attribute in {"ref", "sqref"}.intersection(element.attrib):
                element.set(attribute, areas := shift.areas(element.get(attribute)))
                if name == "table" and len(set(re.findall(r"\d+", areas))) == 1:
                    left, top, right, _ = range_boundaries(areas)  # it needs a row of data
                    corners = f"{get_column_letter(left)}{top}:{get_column_letter(right)}{top + 1}"
                    element.set(attribute, corners)
                elif not areas or (name == "mergeCell" and len(set(areas.split(":"))) == 1):
                    _remove(element)


def _move_drawings(root: Node, shift: Shift) -> None:
    """A picture or note goes with the row where it begins. Here rows count from 0."""
    for corner in list(root.iter("{*}from", "{*}to")):
        if (row := corner.find("{*}row")) is None:
            continue
        number, anchor = int(row.text) + 1, corner.getparent()
        row.text = str(shift.row(number) - 1)
        is_picture = anchor.find(".//{*}pic") is not None
        if _name(corner) == "from" and number in shift.removed and is_picture:
            _remove(anchor)
    for shape in list(root.iter("{*}ClientData")):
        if (row := shape.find("{*}Row")) is not None:
            if int(row.text) + 1 in shift.removed:
                _remove(shape.getparent())
            row.text = str(shift.row(int(row.text) + 1) - 1)
        if (anchor := shape.find("{*}Anchor")) is not None:
            places = [int(place) for place in anchor.text.split(",")]
            places[2::4] = [shift.row(place + 1) - 1 for place in places[2::4]]
            anchor.text = ", ".join(map(str, places))


def _rebased(formula: str, areas: str, shift: Shift) -> str:
    """A rule's formula is written for its first cell, so it moves on if that one's row goes."""
    top = first = range_boundaries(areas.split()[0])[1] or 1
    while first in shift.removed:
        first += 1
    if first == top:
        return formula
    return str(Translator(f"={formula}", f"A{top}").translate_formula(f"A{first}")[1:])


def _holder(formula: Node) -> Node:
    """A conditional format's formula is in a rule, under the element that names the cells."""
    parent = formula.getparent()
    return parent.getparent() if _name(parent) == "cfRule" else parent


def _put(row: Node, column: int, cell: Node) -> None:
    cell.set("r", f"{get_column_letter(column)}{row.get('r')}")
    cells = list(row.iterchildren(f"{MAIN}c"))
    for old in cells:
        if _column(old) == column:
            row.remove(old)
    row.insert(sum(_column(other) < column for other in cells), cell)
    row.attrib.pop("spans", None)


def _remove(element: Node | None) -> None:
    if element is None or (parent := element.getparent()) is None:
        return
    parent.remove(element)
    if parent.get("count"):
        parent.set("count", str(int(parent.get("count")) - 1))
    if (_name(parent) in _LISTS and next(iter(parent), None) is None) or (
        _name(element) == "sparklines"
    ):
        _remove(parent)


def _column(cell: Node) -> int:
    return int(column_index_from_string(cell.get("r").rstrip("0123456789")))


def _name(element: Node) -> str:
    return str(element.tag).rpartition("}")[2]
