"""The pictures that float over a workbook's rows, which openpyxl's streaming reader leaves out."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any
from zipfile import ZipFile

_EMBED = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}embed"


def pictures_by_row(sheet: Any) -> dict[int, str]:
    """For each row, from 1, the pictures that begin in it, as tags named after their content."""
    from openpyxl.xml.functions import fromstring

    archive: ZipFile = sheet.parent._archive
    rows: dict[int, str] = defaultdict(str)
    for _, drawing in _related(archive, sheet._worksheet_path, "/drawing"):
        images = dict(_related(archive, drawing, "/image"))
        for anchor in fromstring(archive.read(drawing)):
            row = anchor.findtext("{*}from/{*}row")
            for blip in anchor.iterfind(".//{*}blip"):
                if row and (image := images.get(blip.get(_EMBED))):
                    rows[int(row) + 1] += f'<img src="{archive.getinfo(image).CRC:08x}">'
    return rows


def _related(archive: ZipFile, part: str, kind: str) -> Iterator[tuple[str, str]]:
    from openpyxl.packaging.relationship import get_dependents, get_rels_path

    if (listing := get_rels_path(part)) in archive.NameToInfo:
        for link in get_dependents(archive, listing):
            if link.Type.endswith(kind) and link.target in archive.NameToInfo:
                yield link.Id, link.target
