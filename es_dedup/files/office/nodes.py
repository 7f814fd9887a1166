"""Small edits to a workbook's XML."""

import secrets
from typing import IO, Any

from lxml import etree
from openpyxl.utils import column_index_from_string

from es_dedup.files.office.parts import name_of

Node = Any  # lxml has no types

# Lists that may not be left empty.
_LISTS = """mergeCells hyperlinks dataValidations ignoredErrors protectedRanges
    conditionalFormattings sparklines sparklineGroups""".split()  # noqa: SIM905


def streamed(content: IO[bytes], tag: str) -> Any:
    return etree.iterparse(content, tag=tag, resolve_entities=False, huge_tree=True)


def without_declarations(element: Node) -> bytes:
    """As XML to put back where it came from. lxml would declare every namespace again."""
    opening, sign, rest = etree.tostring(element, encoding="UTF-8", with_tail=False).partition(b">")
    for prefix, uri in element.getparent().nsmap.items():
        name = f"xmlns:{prefix}" if prefix else "xmlns"
        opening = opening.replace(f' {name}="{uri}"'.encode(), b"")
    return bytes(opening + sign + rest)


def around(root: Node, emptied: Node) -> tuple[bytes, bytes]:
    """A part's XML before and after one element's children, which are written by themselves."""
    emptied.text = mark = secrets.token_hex()
    before, _, after = as_xml(root).partition(mark.encode())
    return before, after


def as_xml(root: Node) -> bytes:
    return bytes(etree.tostring(root.getroottree(), encoding="UTF-8", standalone=True))


def remove(element: Node | None) -> None:
    if element is None or (parent := element.getparent()) is None:
        return
    parent.remove(element)
    if parent.get("count"):
        parent.set("count", str(int(parent.get("count")) - 1))
    if (name_of(parent) in _LISTS and next(iter(parent), None) is None) or (
        name_of(element) == "sparklines"
    ):
        remove(parent)


def column_of(cell: Node) -> int:
    return int(column_index_from_string(cell.get("r").rstrip("0123456789")))
