"""A workbook less some of its rows.

The file's own XML is edited, and what does not refer to rows is copied unread: openpyxl would
drop charts, shapes and whatever else it does not know, and moves no reference.
"""

import logging
import re
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from typing import IO, NamedTuple
from zipfile import ZIP64_LIMIT, ZIP_DEFLATED, ZipFile

from lxml import etree
from openpyxl.formula.translate import Translator
from openpyxl.packaging.relationship import get_rels_path
from openpyxl.utils import get_column_letter, range_boundaries
from openpyxl.xml.constants import ARC_CONTENT_TYPES, XLSM, XLSX

from es_dedup.files.office.nodes import (
    Node,
    around,
    as_xml,
    remove,
    streamed,
    without_declarations,
)
from es_dedup.files.office.parts import RELATION, name_of, related
from es_dedup.files.office.references import BROKEN, Shift, shifted
from es_dedup.files.office.rows import Edit, Findings, SheetRows
from es_dedup.files.office.sheets import Place
from es_dedup.files.office.xlsx import MAIN, merged_areas
from es_dedup.files.streams import explained, open_seekable

# Elements whose text is a formula.
_FORMULAS = ("{*}f", "{*}formula", "{*}formula1", "{*}formula2", "{*}definedName")
_SHEET_PARTS = ("drawing", "vmlDrawing", "comments", "threadedComment", "table")
_AFTER_CALCULATION = """oleSize customWorkbookViews pivotCaches smartTagPr smartTagTypes
    webPublishing fileRecoveryPr webPublishObjects extLst""".split()  # noqa: SIM905
_MOST_NAMED = 10

log = logging.getLogger("es_dedup")


class _Long(NamedTuple):
    """A part that is too long to hold: a tree with one element emptied, and that one's children."""

    root: Node
    emptied: Node
    children: IO[bytes]


def copy(name: str, file: IO[bytes], edits: Mapping[Place, Edit], *, macros: bool) -> None:
    """Excel opens a file with `macros` only under the extension .xlsm."""
    with open_seekable(name) as given, ExitStack() as scratch:
        with explained(name, "workbook"):
            archive = ZipFile(given)
            changed = _Book(name, archive, edits, scratch).edited(macros)
        with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as packed:
            for member in archive.infolist():
                part, is_large = member.filename, member.file_size > ZIP64_LIMIT // 2
                if part in changed and changed[part] is None:
                    continue
                with packed.open(part, "w", force_zip64=is_large) as target:
                    if part not in changed:
                        with archive.open(member) as content:
                            shutil.copyfileobj(content, target)
                    elif isinstance(own := changed[part], _Long):
                        before, after = around(own.root, own.emptied)
                        target.write(before)
                        own.children.seek(0)
                        shutil.copyfileobj(own.children, target)
                        target.write(after)
                    else:
                        target.write(as_xml(own))


class _Book:
    def __init__(
        self, name: str, archive: ZipFile, edits: Mapping[Place, Edit], scratch: ExitStack
    ) -> None:
        self._name, self._archive, self._edits, self._scratch = name, archive, edits, scratch
        self._shifts = {p.title.lower(): Shift(e.removed) for p, e in edits.items() if e.removed}
        self._changed: dict[str, Node | _Long | None] = {}
        self._findings = Findings()

    def edited(self, macros: bool) -> dict[str, Node | _Long | None]:
        """The parts that change, and None for those that go."""
        [(_, main)] = related(self._archive, "", "officeDocument")
        if self._edits:
            self._edit_book(main)
        if not macros and XLSM.encode() in self._archive.read(ARC_CONTENT_TYPES):
            self._drop(main, "vbaProject")
            for entry in self._part(ARC_CONTENT_TYPES).iterfind(f"*[@ContentType='{XLSM}']"):
                entry.set("ContentType", XLSX)
        if frozen := self._findings.frozen:
            log.warning(
                "%s: %d formulas referred to a removed row, and are written as their values",
                *(self._name, frozen),
            )
        if broken := list(dict.fromkeys(self._findings.broken)):
            more = f" and {len(broken) - _MOST_NAMED:,} more" * (len(broken) > _MOST_NAMED)
            log.warning(
                "%s: these referred to a removed row, and are %s in the output: %s",
                *(self._name, BROKEN, ", ".join(broken[:_MOST_NAMED]) + more),
            )
        return self._changed

    def _edit_book(self, main: str) -> None:
        book, parts = self._part(main), dict(related(self._archive, main, "worksheet"))
        for sheet in book.iterfind("{*}sheets/{*}sheet"):
            if part := parts.get(sheet.get(f"{RELATION}id")):
                self._edit_sheet(sheet.get("name"), part)
        self._move_formulas(book, Shift(), "a link")
        _calculate_again(book)
        self._drop(main, "calcChain")  # the order of calculation names the old cells
        for part in self._archive.namelist() if self._shifts else ():
            if re.search(r"/(?:chart|pivotCacheDefinition)\w*\.xml$", part):
                self._follow_data(self._part(part))
        if unused := self._findings.given - self._findings.used:
            for _, part in related(self._archive, main, "sharedStrings"):
                self._empty_strings(part, unused)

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
        """Every sheet: any may refer to the rows that go, or share their strings."""
        content, shift = partial(self._archive.open, part), self._shifts.get(title.lower(), Shift())
        merged = merged_areas(content) if shift.removed else []
        rows = SheetRows(title, self._shifts, merged, self._findings)
        place = next((place for place in self._edits if place.title == title), None)
        if place and (added := self._edits[place].added):
            rows.plan_values(place, added, content)
        with content() as own:
            sheet = rows.write(own, children := self._temporary())
        self._changed[part] = _Long(sheet, sheet.find(f"{MAIN}sheetData"), children)
        if place and self._edits[place].added:
            remove(sheet.find(f"{MAIN}dimension"))
        others = list(sheet)
        if shift.removed:
            others += [self._part(each) for _, each in related(self._archive, part, *_SHEET_PARTS)]
        for element in others:
            broken = self._findings.broken
            known = len(broken)
            self._move_formulas(element, shift, f"a rule or link on {title}")
            if shift.removed:
                _move_areas(element, shift)
                _move_drawings(element, shift)
                if BROKEN.encode() not in etree.tostring(element):
                    del broken[known:]  # they went with their own rows

    def _empty_strings(self, part: str, unused: set[int]) -> None:
        """The removed rows' text must not stay in the file. The others keep their numbers."""
        children = self._temporary()
        with self._archive.open(part) as content:
            parser = streamed(content, f"{MAIN}si")
            for number, (_, string) in enumerate(parser):
                if number in unused:
                    string.clear()
                    etree.SubElement(string, f"{MAIN}t")
                children.write(without_declarations(string))
                if (before := string.getprevious()) is not None:
                    string.getparent().remove(before)
        (root := parser.root).remove(root.find(f"{MAIN}si"))
        root.attrib.pop("count", None)  # of the cells that use them
        self._changed[part] = _Long(root, root, children)

    def _temporary(self) -> IO[bytes]:
        return self._scratch.enter_context(tempfile.TemporaryFile())

    def _move_formulas(self, root: Node, shift: Shift, what: str) -> None:
        def moved(formula: str, name: str) -> str:
            text = shifted(formula, shift, self._shifts)
            self._findings.broken += [name] * (text.count(BROKEN) > formula.count(BROKEN))
            return text

        for element in root.iter(*_FORMULAS):
            if element.text:
                area = element.getparent().get("sqref") or _holder(element).get("sqref")
                text = _rebased(element.text, area, shift) if area else element.text
                is_name = name_of(element) == "definedName"
                element.text = moved(text, f"the name {element.get('name')}" if is_name else what)
        for link in root.iter(f"{MAIN}hyperlink"):
            if location := link.get("location"):
                link.set("location", moved(location, what))

    def _follow_data(self, root: Node) -> None:
        """Charts and pivot tables."""
        self._move_formulas(root, Shift(), "a chart")
        for source in root.iter(f"{MAIN}worksheetSource"):
            if (shift := self._shifts.get(source.get("sheet", "").lower())) and source.get("ref"):
                source.set("ref", shift.area(source.get("ref")) or "A1")

    def _drop(self, main: str, kind: str) -> None:
        for name, part in related(self._archive, main, kind):
            self._changed[part] = None
            remove(self._part(ARC_CONTENT_TYPES).find(f"*[@PartName='/{part}']"))
            remove(self._part(get_rels_path(main)).find(f"*[@Id='{name}']"))


def _calculate_again(book: Node) -> None:
    """Totals still count the removed rows."""
    if (settings := book.find(f"{MAIN}calcPr")) is None:
        later = [child for child in book if name_of(child) in _AFTER_CALCULATION]
        settings = etree.SubElement(book, f"{MAIN}calcPr")
        book.extend(later)
    settings.set("fullCalcOnLoad", "1")


def _move_areas(root: Node, shift: Shift) -> None:
    """Links, notes, merged cells, rules, filters and tables: all name their cells alike."""
    for element in list(root.iter(etree.Element)):
        name = name_of(element)
        if name == "sqref":  # as extensions have it
            element.text = shift.areas(element.text)
            if not element.text:
                remove(element.getparent())
        elif name == "brk" and name_of(element.getparent()) == "rowBreaks":
            element.set("id", str(shift.last_row(int(element.get("id", 0)))))
        elif name != "selection":
            for attribute in {"ref", "sqref"}.intersection(element.attrib):
                element.set(attribute, areas := shift.areas(element.get(attribute)))
                if name == "table" and len(set(re.findall(r"\d+", areas))) == 1:
                    left, top, right, _ = range_boundaries(areas)  # it needs a row of data
                    corners = f"{get_column_letter(left)}{top}:{get_column_letter(right)}{top + 1}"
                    element.set(attribute, corners)
                elif not areas or (name == "mergeCell" and len(set(areas.split(":"))) == 1):
                    remove(element)


def _move_drawings(root: Node, shift: Shift) -> None:
    """A picture or note goes with the row where it begins. Here rows count from 0."""
    for corner in list(root.iter("{*}from", "{*}to")):
        if (row := corner.find("{*}row")) is None:
            continue
        number, anchor = int(row.text) + 1, corner.getparent()
        row.text = str(shift.row(number) - 1)
        is_picture = anchor.find(".//{*}pic") is not None
        if name_of(corner) == "from" and number in shift.removed and is_picture:
            remove(anchor)
    for shape in list(root.iter("{*}ClientData")):
        if (row := shape.find("{*}Row")) is not None:
            if int(row.text) + 1 in shift.removed:
                remove(shape.getparent())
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
    return parent.getparent() if name_of(parent) == "cfRule" else parent
