"""An Office file whose parts are being edited. What is not asked for is copied unread."""

import shutil
from typing import IO, NamedTuple
from zipfile import ZIP64_LIMIT, ZIP_DEFLATED, ZipFile

from lxml import etree
from openpyxl.packaging.relationship import get_rels_path
from openpyxl.xml.constants import ARC_CONTENT_TYPES

from es_dedup.files.office.nodes import Node, around, as_xml, remove
from es_dedup.files.office.parts import related


class Long(NamedTuple):
    """A part that is too long to hold: a tree with one element emptied, and that one's children."""

    root: Node
    emptied: Node
    children: IO[bytes]


class Package:
    def __init__(self, archive: ZipFile) -> None:
        self.archive = archive
        self.changed: dict[str, Node | Long | bytes | None] = {}  # None for a part that goes

    def tree(self, part: str) -> Node:
        """What is done to it is written."""
        if part not in self.changed:
            # Excel's drawings of notes are not always well-formed.
            lenient = part.endswith(".vml")
            parser = etree.XMLParser(resolve_entities=False, huge_tree=True, recover=lenient)
            with self.archive.open(part) as content:
                self.changed[part] = etree.parse(content, parser).getroot()
        return self.changed[part]

    def unlink(self, part: str, links: set[str]) -> None:
        for link in list(self.tree(get_rels_path(part))):
            if link.get("Id") in links:
                remove(link)

    def drop(self, part: str) -> None:
        self.changed[part] = None
        remove(self.tree(ARC_CONTENT_TYPES).find(f"*[@PartName='/{part}']"))

    def drop_related(self, part: str, kind: str) -> None:
        for link, target in related(self.archive, part, kind):
            self.drop(target)
            self.unlink(part, {link})

    def write(self, file: IO[bytes]) -> None:
        with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as packed:
            for member in self.archive.infolist():
                part, is_large = member.filename, member.file_size > ZIP64_LIMIT // 2
                if self.changed.get(part, b"") is not None:
                    with packed.open(part, "w", force_zip64=is_large) as target:
                        self._write_part(part, target)

    def _write_part(self, part: str, target: IO[bytes]) -> None:
        if (own := self.changed.get(part)) is None:
            with self.archive.open(part) as content:
                shutil.copyfileobj(content, target)
        elif isinstance(own, Long):
            before, after = around(own.root, own.emptied)
            target.write(before)
            own.children.seek(0)
            shutil.copyfileobj(own.children, target)
            target.write(after)
        else:
            target.write(own if isinstance(own, bytes) else as_xml(own))
