"""The parts of an Office file, and the pictures in them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile

RELATION = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"
PICTURE_TAGS = re.compile(r'(?:<img src="[0-9a-f]{8}">)+')


def related(archive: ZipFile, part: str, *kinds: str) -> Iterator[tuple[str, str]]:
    """The id and name of each part of these kinds that `part` refers to."""
    from openpyxl.packaging.relationship import get_dependents, get_rels_path

    if (listing := get_rels_path(part)) in archive.NameToInfo:
        for link in get_dependents(archive, listing):
            if link.Type.rpartition("/")[2] in kinds and link.target in archive.NameToInfo:
                yield link.Id, link.target


def picture_tag(checksum: int) -> str:
    """How methods see a picture: named after its content."""
    return f'<img src="{checksum:08x}">'


def picture_tags(archive: ZipFile, part: str) -> dict[str | None, str]:
    """The pictures that a part shows, by the id that it has for each."""
    images = related(archive, part, "image")
    return {name: picture_tag(archive.getinfo(image).CRC) for name, image in images}


def pictures_by_row(archive: ZipFile, sheet: str) -> dict[int, str]:
    """For each row, from 1, the pictures that begin in it."""
    rows: dict[int, str] = defaultdict(str)
    for _, drawing in related(archive, sheet, "drawing"):
        tags = picture_tags(archive, drawing)
        for anchor in fromstring(archive.read(drawing)):
            if row := anchor.findtext("{*}from/{*}row"):
                for blip in anchor.iterfind(".//{*}blip"):
                    rows[int(row) + 1] += tags.get(blip.get(f"{RELATION}embed"), "")
    return rows
