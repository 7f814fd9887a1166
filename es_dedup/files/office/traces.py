"""What removed rows would leave behind in a workbook, unseen in its cells."""

import re
from base64 import b64decode
from collections import defaultdict
from collections.abc import Collection

from lxml import etree

from es_dedup.files.office.nodes import Node, remove
from es_dedup.files.office.package import Long, Package
from es_dedup.files.office.parts import RELATION, links_of, name_of, picture_tag
from es_dedup.files.office.pictures import LISTINGS

_LINKS = re.compile(r"(.*)_rels/([^/]+)\.rels")
_OF_A_ROW = ("hyperlink", "image", "hdphoto")  # kinds of relation
_CACHES = ("numCache", "strCache", "multiLvlStrCache", "lvl")
_EMPTY_PICTURE = b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAAC0lEQVR4nGNgAAIAAAUAAXpeqz8AAAAASUVORK5CYII="
)


def drop_links_and_pictures(package: Package, unused_tags: Collection[object]) -> None:
    """Those that no edited part names any more. `unused_tags` are of pictures in cells."""
    archive, loose = package.archive, set()
    holders: dict[str, set[str]] = defaultdict(set)  # the parts that still link to each
    for found in filter(None, map(_LINKS.fullmatch, archive.namelist())):
        part, gone = found[1] + found[2], set()
        named = _attribute_values(package.changed.get(part))
        for link, kind, target in links_of(archive, part):
            if named is None or kind not in _OF_A_ROW or link in named:
                holders[target].add(part)
            else:
                gone.add(link)
                loose.add(target)
        if gone:
            package.unlink(part, gone)
    for target, member in archive.NameToInfo.items():
        if target in loose and not holders[target]:
            package.drop(target)
        elif picture_tag(member.CRC) in unused_tags and holders[target] <= LISTINGS:
            package.changed[target] = _EMPTY_PICTURE  # cells find the others by their position


def _attribute_values(part: Node | Long | None) -> set[str] | None:
    """None for a part that is not edited."""
    if part is None:
        return None
    root = part.root if isinstance(part, Long) else part
    return {value for element in root.iter(etree.Element) for value in element.attrib.values()}


def drop_chart_values(chart: Node, titles: Collection[str]) -> None:
    """Its copies of these sheets' cells, by title in lower case. Excel reads the cells again."""
    for formula in list(chart.iter("{*}f")):
        text = (formula.text or "").lower().replace("''", "'")
        if any(f"{title}!" in text or f"{title}'!" in text for title in titles):
            for sibling in list(formula.itersiblings()):
                if name_of(sibling) in _CACHES:
                    remove(sibling)


def drop_pivot_records(package: Package, part: str) -> None:
    """As when Excel is told not to save a pivot table's source data, and to read it on opening."""
    cache = package.tree(part)
    package.drop_related(part, "pivotCacheRecords")
    for name in (f"{RELATION}id", "recordCount"):
        cache.attrib.pop(name, None)
    cache.attrib.update({"saveData": "0", "refreshOnLoad": "1"})
