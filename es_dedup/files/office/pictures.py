"""What a workbook shows in a row besides its cells' values, as tags."""

import re
from collections import defaultdict
from functools import cached_property
from xml.etree.ElementTree import Element, fromstring
from zipfile import ZipFile

from lxml import etree

from es_dedup.files.office.parts import Part, name_of, related, tag_for

# WPS's picture in a cell, by its name, and Excel's by its address.
_SHOWN = re.compile(r'DISPIMG\("([^"]*)"|(?<![A-Z])IMAGE\(')
_WPS, _RICH = "xl/cellimages.xml", "xl/richData/"
_RICH_LISTING = f"{_RICH}richValueRel.xml"
LISTINGS = frozenset({_WPS, _RICH_LISTING})  # the parts that link to pictures in cells


def floating(archive: ZipFile, sheet: str) -> dict[int, str]:
    """For each row, from 1, the pictures, shapes, equations and charts that begin in it."""
    rows: dict[int, str] = defaultdict(str)
    for _, name in related(archive, sheet, "drawing"):
        drawing = Part(archive, name)
        for anchor in fromstring(archive.read(name)).iterfind(".//{*}from/.."):
            if (row := anchor.findtext("{*}from/{*}row")) is None:
                continue
            if anchor.find("{*}pic") is not None:
                rows[int(row) + 1] += "".join(map(drawing.tags_on, anchor.iterfind(".//{*}blip")))
            else:
                rows[int(row) + 1] += tag_for("".join(drawing.content(anchor)))
    # Embedded objects, such as MathType's, are shown by these. They are not always well-formed.
    parser = etree.XMLParser(resolve_entities=False, recover=True)
    for _, name in related(archive, sheet, "vmlDrawing"):
        drawing, content = Part(archive, name), archive.read(name)
        if b"imagedata" in content:
            for image in etree.fromstring(content, parser).iter("{*}imagedata"):
                if place := image.getparent().findtext("{*}ClientData/{*}Anchor"):
                    rows[int(place.split(",")[2]) + 1] += drawing.tags_on(image)
    return rows


class InCells:
    """Pictures and other rich values that are a cell's content. Its value is then a mere error."""

    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self.are_there = not LISTINGS.isdisjoint(archive.NameToInfo)

    def tag(self, cell: Element, formula: str | None) -> str:
        if number := cell.get("vm"):
            return self._rich.get(number) or tag_for(f"{number} {self._checksums}")
        if formula and (shown := _SHOWN.search(formula)):
            # An address may be in another cell, whose name tells this row from the others.
            return self._named.get(shown[1]) or tag_for(formula)
        return ""

    @cached_property
    def _named(self) -> dict[str | None, str]:
        part = Part(self._archive, _WPS)
        return {
            about.get("name"): "".join(map(part.tags_on, picture.iterfind(".//{*}blip")))
            for picture in self._all(_WPS, ".//{*}pic")
            for about in picture.iterfind(".//{*}cNvPr")
        }

    @cached_property
    def _rich(self) -> dict[str, str]:
        """Each picture, by a cell's `vm`. It leads through four parts."""
        listing, metadata = _RICH_LISTING, "xl/metadata.xml"
        images = list(map(Part(self._archive, listing).tags_on, self._all(listing, "*")))
        keys = [
            [key.get("n") for key in structure]
            for structure in self._all(f"{_RICH}rdrichvaluestructure.xml", "*")
        ]
        values = [
            each for each in self._all(f"{_RICH}rdrichvalue.xml", "*") if name_of(each) == "rv"
        ]
        blocks = self._all(metadata, "{*}futureMetadata[@name='XLRICHVALUE']/{*}bk//{*}rvb")
        found = {}
        for number, entry in enumerate(self._all(metadata, "{*}valueMetadata/{*}bk/{*}rc"), 1):
            try:
                value = values[int(blocks[int(entry.attrib["v"])].attrib["i"])]
                at = keys[int(value.attrib["s"])].index("_rvRel:LocalImageIdentifier")
                found[str(number)] = images[int(value.findall("{*}v")[at].text or "")]
            except (LookupError, ValueError):
                continue  # another kind of value, which only its own number is equal to
        return found

    @cached_property
    def _checksums(self) -> list[int]:
        return [each.CRC for each in self._archive.infolist() if each.filename.startswith(_RICH)]

    def _all(self, part: str, path: str) -> list[Element]:
        is_there = part in self._archive.NameToInfo
        return fromstring(self._archive.read(part)).findall(path) if is_there else []
