"""A workbook less some of its rows.

The file's own XML is edited, and what does not refer to rows is copied unread: openpyxl would
drop charts, shapes and whatever else it does not know, and moves no reference.
"""

import logging
import re
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from typing import IO
from zipfile import ZipFile

from lxml import etree
from openpyxl.formula.translate import Translator
from openpyxl.utils import get_column_letter, range_boundaries
from openpyxl.xml.constants import ARC_CONTENT_TYPES, XLSM, XLSX

from es_dedup.files.office import traces
from es_dedup.files.office.nodes import (
    Node,
    remove,
    streamed,
    without_declarations,
)
from es_dedup.files.office.package import Long, Package
from es_dedup.files.office.parts import RELATION, name_of, related
from es_dedup.files.office.pictures import InCells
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


def copy(name: str, file: IO[bytes], edits: Mapping[Place, Edit], *, macros: bool) -> None:
    """Excel opens a file with `macros` only under the extension .xlsm."""
    with open_seekable(name) as given, ExitStack() as scratch:
        with explained(name, "workbook"):
            package = Package(ZipFile(given))
            _Book(name, package, edits, scratch).edit(macros)
        package.write(file)


class _Book:
    def __init__(
        self, name: str, package: Package, edits: Mapping[Place, Edit], scratch: ExitStack
    ) -> None:
        self._name, self._package, self._edits, self._scratch = name, package, edits, scratch
        self._archive, self._part = package.archive, package.tree
        self._shifts = {p.title.lower(): Shift(e.removed) for p, e in edits.items() if e.removed}
        self._findings = Findings(InCells(package.archive))

    def edit(self, macros: bool) -> None:
        [(_, main)] = related(self._archive, "", "officeDocument")
        if self._edits:
            self._edit_book(main)
        if not macros and XLSM.encode() in self._archive.read(ARC_CONTENT_TYPES):
            self._package.drop_related(main, "vbaProject")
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

    def _edit_book(self, main: str) -> None:
        book, parts = self._part(main), dict(related(self._archive, main, "worksheet"))
        for sheet in book.iterfind("{*}sheets/{*}sheet"):
            if part := parts.get(sheet.get(f"{RELATION}id")):
                self._edit_sheet(sheet.get("name"), part)
        self._move_formulas(book, Shift(), "a link")
        _calculate_again(book)
        self._package.drop_related(main, "calcChain")  # the order of calculation names old cells
        for part in self._archive.namelist():
            if re.search(r"/(?:chart|pivotCacheDefinition)\w*\.xml$", part):
                self._follow_data(part)
        if unused := self._findings.given - self._findings.used:
            for _, part in related(self._archive, main, "sharedStrings"):
                self._empty_strings(part, unused)
        traces.drop_links_and_pictures(self._package, unused)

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
        self._package.changed[part] = Long(sheet, sheet.find(f"{MAIN}sheetData"), children)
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

    def _empty_strings(self, part: str, unused: set[int | str]) -> None:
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
        self._package.changed[part] = Long(root, root, children)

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

    def _follow_data(self, part: str) -> None:
        """Charts and pivot tables."""
        root, titles = self._part(part), {place.title.lower() for place in self._edits}
        self._move_formulas(root, Shift(), "a chart")
        traces.drop_chart_values(root, titles)
        for source in root.iter(f"{MAIN}worksheetSource"):
            title = source.get("sheet", "").lower()
            if (shift := self._shifts.get(title)) and source.get("ref"):
                source.set("ref", shift.area(source.get("ref")) or "A1")
            # With no title it names a table. With a link, its cells are in another file.
            if (title in titles or not title) and not source.get(f"{RELATION}id"):
                traces.drop_pivot_records(self._package, part)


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
