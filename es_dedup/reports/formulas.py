"""LaTeX in a text, as MathML, which browsers typeset themselves."""

import html
import re
from collections.abc import Iterator, Sequence
from typing import Any
from xml.etree.ElementTree import Element

# An element: its tag, its attributes, and its text or its children.
Tree = tuple[str, dict[str, str], Any]

_FORMULA = re.compile(
    r"\$\$([^$]{1,2000})\$\$|(?<!\\)\$([^$\n]{1,1000})\$|\\\((.{1,1000}?)\\\)|\\\[(.{1,1000}?)\\\]"
)
_LATEX = re.compile(r"\\[A-Za-z]{2}|[\^_]")
_CHINESE = re.compile("[，。；？！]|[一-龥]{2}")
_WORDS = re.compile("[a-z]{3} [a-z]{3}")
_TEXT = re.compile(r"\\(?:text[a-z]*|mathrm|mbox) ?\{[^{}]*\}")
_MACRO = re.compile(r"\\(?:def|(?:re)?new|Declare)")  # a short text could expand without end
_COMMAND = re.compile(r"\\(?:begin|end)\{[a-z*]+\}|\\[A-Za-z]+")
_TAGS = frozenset(
    """math mrow mi mn mo mtext mspace mfrac msqrt mroot msub msup msubsup munder mover munderover
    mtable mtr mtd mstyle""".split()  # noqa: SIM905
)
# Converters from Word write these, which belong outside formulas, inside them too. Each has the
# sign that it prints, and its spelling in a formula.
SIGNS = {
    "textgreater": (">", ">"),
    "textless": ("<", "<"),
    "textbar": ("|", "|"),
    "textquotesingle": ("'", "'"),
    "textasciitilde": ("~", r"\sim"),
    "textbackslash": ("\\", r"\backslash"),
}
_SIGN = re.compile(rf"\\({'|'.join(SIGNS)})(?![A-Za-z])(?:\{{\}})?")
_ATTRIBUTES = ("stretchy", "fence", "form", "accent", "mathvariant", "linethickness")


def find_formulas(text: str) -> Iterator[re.Match[str]]:
    """A dollar sign also stands before prices, so what lies between two must look like one."""
    at = 0
    while found := _FORMULA.search(text, at):
        is_formula = _is_formula(found)
        if is_formula:
            yield found
        at = found.end() if is_formula else found.start() + 1


def _is_formula(found: re.Match[str]) -> bool:
    inner = found[found.lastindex or 0]
    if _WORDS.search(_COMMAND.sub("#", _TEXT.sub("#", inner))):
        return False
    if found[2] is None or _LATEX.search(inner):
        return True
    is_tight = inner == inner.strip() and not found.string[found.end() : found.end() + 1].isdigit()
    return (is_tight or "=" in inner) and not _CHINESE.search(inner)


def typeset(latex: str, differs: Sequence[bool]) -> tuple[Tree, bool] | None:
    """The formula, and whether each character that `differs` is marked inside it.

    None if it cannot be read, and is better shown as written.
    """
    from latex2mathml.converter import convert_to_element

    if _MACRO.search(latex):
        return None
    differs = list(differs)
    for sign in _SIGN.finditer(latex):
        differs[sign.start()] = any(differs[sign.start() : sign.end()])
    latex = _SIGN.sub(lambda sign: SIGNS[sign[1]][1].ljust(len(sign[0])), latex)  # places stay
    try:
        root = convert_to_element(latex.strip() or "~")
    except Exception:  # its errors share no base class, and bad input also raises built-in ones
        return None
    if any(each.tag == "mfrac" and len(each) != 2 for each in root.iter()):
        return None
    # The symbols are found again in the source, in their order. A command's cannot be.
    source = _COMMAND.sub(lambda command: "\0" * len(command[0]), latex)
    unmarked = {at for at, each in enumerate(latex) if differs[at] and each not in "{} "}
    cursor = 0

    def tree(element: Element) -> Tree:
        nonlocal cursor
        tag = element.tag if element.tag in _TAGS else "mrow"
        attributes = {name: value for name, value in element.items() if name in _ATTRIBUTES}
        if len(element) or not element.text:
            return tag, attributes, [tree(child) for child in element]
        text = html.unescape(element.text)
        start = source.find(written := text.replace("−", "-"), cursor)
        if start >= 0 and not source[cursor:start].strip("\0{}^_&\\ "):
            cursor = start + len(written)
            if any(differs[start:cursor]):
                attributes["class"] = "differs"
                unmarked.difference_update(range(start, cursor))
        return tag, attributes, text

    try:
        return tree(root), not unmarked
    except RecursionError:
        return None
