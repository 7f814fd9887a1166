"""The parts of an Office file, and tags that stand for what is in them and is not read as text.

A tag is named after its content. A document is a duplicate only of a keeper with all of its tags.
"""

import re
import zlib
from collections.abc import Iterable, Iterator
from functools import cached_property
from xml.etree.ElementTree import Element, ParseError, fromstring
from zipfile import ZipFile

RELATION = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"
PICTURE_TAG = re.compile(r'<img src="[0-9a-f]{8}">')
PICTURE_TAGS = re.compile(f"(?:{PICTURE_TAG.pattern})+")

_OLD_RELATION = "{urn:schemas-microsoft-com:office:office}relid"
# Kinds of relation that lead to no content of the part's own.
_ASIDE = frozenset(
    {"hyperlink", "printerSettings", "diagramColors", "diagramQuickStyle", "hdphoto"}
)
_POSITIONS = frozenset({"from", "to", "ClientData", "posOffset", "align", "Fallback", "instrText"})
_DEEPEST = 4


def related(archive: ZipFile, part: str, *kinds: str) -> Iterator[tuple[str, str]]:
    """The id and name of each part of these kinds that `part` refers to."""
    for name, kind, target in links_of(archive, part):
        if kind in kinds and target in archive.NameToInfo:
            yield name, target


def links_of(archive: ZipFile, part: str) -> Iterator[tuple[str, str, str]]:
    """Each one's id, kind and target."""
    from openpyxl.packaging.relationship import get_dependents, get_rels_path

    if (listing := get_rels_path(part)) in archive.NameToInfo:
        for link in get_dependents(archive, listing):
            yield link.Id, link.Type.rpartition("/")[2], link.target


def picture_tag(checksum: int) -> str:
    """How methods see it: as a picture."""
    return f'<img src="{checksum:08x}">'


def tag_for(content: str) -> str:
    """Empty for no content."""
    return picture_tag(zlib.crc32(content.encode(errors="backslashreplace"))) if content else ""


def name_of(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


class Part:
    """Tags for what one part refers to: pictures, charts, embedded files, headers, or anything."""

    def __init__(self, archive: ZipFile, name: str, depth: int = 0) -> None:
        self._archive, self._name, self._depth = archive, name, depth
        self._tags: dict[str, str] = {}

    @cached_property
    def _targets(self) -> dict[str, tuple[str, str]]:
        links = links_of(self._archive, self._name)
        return {name: (kind, target) for name, kind, target in links if kind not in _ASIDE}

    def tag(self, link: str) -> str:
        if link not in self._tags and link in self._targets:
            self._tags[link] = self._tag_of(*self._targets[link])
        return self._tags.get(link, "")

    def tags_on(self, element: Element) -> str:
        """Of the parts that this element's own attributes name."""
        names = (name for name in element.attrib if name.startswith((RELATION, _OLD_RELATION)))
        return "".join(self.tag(element.attrib[name]) for name in names)

    def content(self, element: Element) -> Iterable[str]:
        """Its words, shapes and tags, without where it stands or how an editor has split it."""
        if name_of(element) not in _POSITIONS:
            text = (element.text or "").strip()
            end = "\n" if text and name_of(element) != "t" else ""  # as after a chart's value
            yield self.tags_on(element) + element.get("prst", "") + text + end
            for child in element:
                yield from self.content(child)

    def _tag_of(self, kind: str, target: str) -> str:
        if target not in self._archive.NameToInfo:
            return tag_for(target)  # a link to a file outside
        if target.endswith(".xml") and kind != "aFChunk" and self._depth < _DEEPEST:
            try:
                root = fromstring(self._archive.read(target))
            except ParseError:
                pass
            else:  # as its bytes differ each time that it is saved
                return tag_for("".join(Part(self._archive, target, self._depth + 1).content(root)))
        return picture_tag(self._archive.getinfo(target).CRC)
