"""A Word file's text. python-docx leaves out equations, text boxes, notes and insertions."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, iterparse

from es_dedup.errors import InputError
from es_dedup.files import limits
from es_dedup.files.office.parts import Part, name_of, related, tag_for
from es_dedup.files.office.scripts import joined, scripted
from es_dedup.files.streams import check_archive, explained, open_seekable

_PARTS = re.compile(r"word/(?:document\d*|footnotes|endnotes)\.xml")
_SIGNS = {"br": "\n", "cr": "\n", "tab": "\t", "noBreakHyphen": "-"}
# Hidden from the reader: a text box's second copy for old versions, and moved or deleted text.
_UNSEEN = frozenset({"Fallback", "moveFrom", "del"})
_STATES = ("checkBox", "ddList")  # of old forms' fields, which have no text

Run = tuple[str, str | None]  # a text, and whether it is raised or lowered


def read(name: str) -> tuple[str, str]:
    """The text, with equations as LaTeX, and a tag for each part that is not read as text."""
    with explained(name, "Word file"), open_seekable(name) as file:
        archive = check_archive(name, file)
        parts = sorted(filter(_PARTS.fullmatch, archive.namelist()))
        if not parts:
            raise InputError(f"{name}: not a Word file")
        if sum(archive.getinfo(part).file_size for part in parts) > limits.MAX_RECORD:
            raise limits.too_large(name, 1)
        runs: list[Run] = []
        for part in parts:
            tags, depth = Part(archive, part), 0
            runs += ((tags.tag(link), "picture") for link, _ in related(archive, part, "comments"))
            with archive.open(part) as content:
                for event, element in iterparse(content, ("start", "end")):
                    depth += 1 if event == "start" else -1
                    if event == "end" and depth == 2:  # a paragraph or table of the body
                        runs += _runs(element, tags)
                        element.clear()
    text = joined(run for run in runs if run[1] not in ("picture", "state"))
    states = tag_for("\n".join(state for state, kind in runs if kind == "state"))
    return text.strip(), "".join(tag for tag, kind in runs if kind == "picture") + states


def _runs(element: Element, part: Part, position: str | None = None) -> Iterator[Run]:
    tag = name_of(element)
    if tag == "t":
        yield element.text or "", position
    elif tag == "oMath":
        yield _formula(element), None
    elif tag == "sym":  # a character of a font such as Symbol
        yield chr(int(_attribute(element, "char") or "20", 16)), position
    elif tag in _SIGNS:
        yield _SIGNS[tag], None
    elif tag == "pPr":  # how a paragraph looks, but also the headers of a section that it ends
        yield "".join(map(part.tags_on, element.iterfind("{*}sectPr/*"))), "picture"
    elif tag in _STATES:
        yield " ".join(f"{name_of(each)}={_attribute(each)}" for each in element), "state"
    elif tag not in _UNSEEN:
        if element.attrib:
            yield part.tags_on(element), "picture"
        if tag == "r":
            position = _attribute(element.find("{*}rPr/{*}vertAlign"))
        for child in element:
            yield from _runs(child, part, position)
        if tag == "p":
            yield "\n", None


def _formula(element: Element) -> str:
    """Office's mathematics (ECMA-376, part 1, section 22.1), with the defaults that it gives."""
    tag = name_of(element)

    def each(name: str) -> list[str]:
        return [_formula(child) for child in element.iterfind(f"{{*}}{name}")]

    def part(name: str) -> str:
        return "".join(each(name))

    def script(sign: str, name: str) -> str:
        return f"{sign}{{{text}}}" if (text := part(name)) else ""

    def setting(name: str, default: str) -> str:
        given = _attribute(element.find(f"{{*}}{tag}Pr/{{*}}{name}"))
        return default if given is None else given

    match tag:
        case "t":
            return element.text or ""
        case "f":
            command = "binom" if setting("type", "") == "noBar" else "frac"
            return f"\\{command}{{{part('num')}}}{{{part('den')}}}"
        case "sSup" | "sSub" | "sSubSup":
            lower, upper = scripted(part("sub"), "subscript"), scripted(part("sup"), "superscript")
            return part("e") + lower + upper
        case "sPre":
            return "{}" + script("_", "sub") + script("^", "sup") + part("e")
        case "rad":
            degree = part("deg")
            return f"\\sqrt{f'[{degree}]' * bool(degree)}{{{part('e')}}}"
        case "nary":
            return setting("chr", "∫") + script("_", "sub") + script("^", "sup") + part("e")
        case "d":
            inside = setting("sepChr", "|").join(each("e"))
            return setting("begChr", "(") + inside + setting("endChr", ")")
        case "limLow" | "limUpp":
            return part("e") + script("_" if tag == "limLow" else "^", "lim")
        case "acc" | "groupChr":
            return part("e") + setting("chr", "\u0302" if tag == "acc" else "\u23df")
        case "bar":
            line = "overline" if setting("pos", "") == "top" else "underline"
            return f"\\{line}{{{part('e')}}}"
        case "func":
            return f"{part('fName')} {part('e')}"
        case "m" | "eqArr":
            return " \\\\ ".join(each("mr") + each("e"))
        case "mr":
            return " & ".join(each("e"))
    return "" if tag in _UNSEEN else "".join(map(_formula, element))


def _attribute(element: Element | None, name: str = "val") -> str | None:
    """Word's attributes are in their element's namespace."""
    if element is None:
        return None
    return element.get(element.tag.removesuffix(name_of(element)) + name)
