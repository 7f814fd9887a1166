"""Form that carries meaning, though normalising drops it: code, marked words, cells and the like.

Each reader takes a document and its keeper as they were given, and returns what each has, if that
tells them apart.
"""

import re
from collections.abc import Iterator

from es_dedup.text.markup import LINK, TAG, plain_text, split_hidden
from es_dedup.text.normalise import normalise_text

Sides = tuple[str, str] | None

_FEW_UNITS = 40  # beside more words, a link or a script is not what the text is about
_FEW_STATEMENTS = 5  # prose has a line that looks like one now and then
_EXERCISE_UNITS = 200  # in a longer text, bold type is a site's emphasis

_SOURCE = r"""\s*=\s*["']?(?:https?:)?(?://[^/\s"']*)?([^\s"'<>]+)"""  # a mirror has another host
_PICTURE = re.compile(
    rf"<(?:img|video|audio|source)\s(?![^<>]*\b(?:width|height)\s*=\s*[\"']?[01](?:px)?[\"'\s/>])"
    rf"[^<>]*?\bsrc{_SOURCE}|!\[[^\[\]]*\]\(([^()\s]+)",
    re.I,
)
_PICTURE_SIZE = re.compile(r"[-_]\d{2,4}x\d{2,4}(?=\.\w+(?:\?|$))|[?&](?:w|h|width|height)=\d+")
_ADDRESS = re.compile(rf"\bhref{_SOURCE}", re.I)
_LAYOUT = ("br", "p", "hr", "img", "li", "wbr")  # tags that pages leave open

_CONTENT = r"((?:[^<]|<(?!/?\1\b)){1,400}+)</\1>"
_STRUCK = re.compile(
    rf"<(del|s|strike|span(?=[^<>]*line-through))\b[^<>]*>{_CONTENT}|(?<![\w~])~~([^~\n]{{1,400}})~~",
    re.I,
)
_MARKED = re.compile(
    rf"<(u|b|i|em|strong|mark|span(?=[^<>]*(?:dot|emphasis|underline|wav)))\b[^<>]*>{_CONTENT}"
    r"|\*\*([^*\n]{1,400})\*\*",
    re.I,
)
_CELL = re.compile(r"\||\t|</t[dh]>", re.I)
_EMPTY_CELL = re.compile(r"\| *\||\w,,+\w|\S\t\t+\S|<t[dh]\b[^<>]*>(?:\s|&nbsp;)*</", re.I)
_ROW_END = re.compile(r"</tr>", re.I)
_LONE_NEGATION = re.compile(r"(?<!\w)(不|没有?|别|no)[,，。.!！]\s*(\w{1,12})", re.I)
_PRIME = re.compile(r"(\d)(['′’]{2}|['′’\"″”])")
_QUOTES = re.compile("['‘’\"“”]")
_QUOTED = re.compile(r"[“\"「『‘]([\u3400-\u9fff]{1,2})[”\"」』’]")

_FENCED = re.compile(r"^ *```.*\n((?s:.*?))^ *```", re.M)
_STATEMENT = re.compile(
    r"\) ?\{|\); *(?:$|\})|[{}] *$|=.*; *$|[\w\])] ?[-+*/|&:]?= ?\S+ *$"
    r"|\w\.\w+\(|\w\((?:\)|[\"'])|[=!]==? |&&"
    r"|^\s*(?:def|class|if|elif|else|for|while|try|except|with)\b.*: *$"
    r"|^\s*[\w.]+ [-+*/]?= |^\s+return\b|^ +[a-z][\w-]*:(?: \S+)? *$"
    r"|^(?:import [\w.]+(?: as \w+)?|from [\w.]+ import .*|#include.*|@\w+.*)$",
    re.A,
)
_CODE_SIGNS = re.compile(r"[{=;_]|\w\(|^ +[a-z][\w-]*:", re.A | re.M)
_TOKEN = re.compile(r"\w+|\S")


def meaningful_form(text: str, other: str, units: int) -> Iterator[tuple[str, str, str]]:
    """The kind of each such difference, and what each text has. `text` has so many `units`."""
    is_brief = units <= _EXERCISE_UNITS
    for kind, read, applies in (
        ("picture", _other_picture, True),
        ("picture", _first_picture, units <= _FEW_UNITS),
        ("markup", _other_markup, units <= _FEW_UNITS),
        ("marked", other_struck, True),
        ("marked", other_marked, is_brief),
        ("layout", other_cells, True),
        ("sign", _other_negation, is_brief),
        ("sign", _other_primes, is_brief),
        ("wording", other_character, is_brief),
    ):
        if applies and (sides := read(text, other)):
            yield kind, *sides


def pictures(text: str) -> set[str]:
    """Their addresses, whatever their size. A tracking pixel is none."""
    if "<" not in text and "![" not in text:
        return set()
    return {_PICTURE_SIZE.sub("", "".join(found)) for found in _PICTURE.findall(text)}


def other_marked(text: str, other: str) -> Sides:
    """Both underline, dot or stress some words, and not the same ones."""
    return _replaced(_inside(_MARKED, text), _inside(_MARKED, other))


def other_character(text: str, other: str) -> Sides:
    """Both quote a Traditional character, and two that have one Simplified form: 髮 and 發."""
    for own, rival in zip(_QUOTED.findall(text), _QUOTED.findall(other), strict=False):
        if own != rival and own != normalise_text(own) == normalise_text(rival) != rival:
            return own, rival
    return None


def other_code(text: str, other: str) -> Sides:
    """In code every sign, capital and indent counts. So does a line that a program leaves out."""
    if "```" in text and (blocks := _FENCED.findall(text)):
        return _other_block(blocks, _FENCED.findall(other) or [other])
    if not _CODE_SIGNS.search(text):
        return None
    lines = [line for line in plain_text(text).splitlines() if line.strip()]
    code = [line for line in lines if line.isascii() and _STATEMENT.search(line[-200:])]
    signs = sum(len(_CODE_SIGNS.findall(line)) for line in lines) if code else 0
    if 5 * len(code) >= len(lines) and 150 * signs >= sum(map(len, lines)):
        return _other_block([text], [other])
    if len(code) < _FEW_STATEMENTS:
        return None
    known = {line for _, line in _statements(other)}
    return next(((line, "") for _, line in _statements("\n".join(code)) if line not in known), None)


def _other_block(blocks: list[str], rivals: list[str]) -> Sides:
    """The first line in which one of the blocks differs, if no rival is the same."""
    known = list(map(_statements, rivals))
    for own in map(_statements, blocks):
        if own not in known:
            pairs = zip([*own, (0, "")], [*known[0], (0, "")], strict=False)
            return next(((a[1], b[1]) for a, b in pairs if a != b), ("", ""))
    return None


def _statements(code: str) -> list[tuple[int, str]]:
    """Each line's depth and tokens. Tabs for spaces, and spaces around signs, are form."""
    lines = [line.expandtabs(4) for line in plain_text(code).splitlines() if line.strip()]
    indents = [len(line) - len(line.lstrip()) for line in lines]
    depths = {indent: depth for depth, indent in enumerate(sorted(set(indents)))}
    pairs = zip(indents, lines, strict=True)
    return [(depths[indent], " ".join(_TOKEN.findall(line))) for indent, line in pairs]


def _other_picture(text: str, other: str) -> Sides:
    own, others = pictures(text), pictures(other)
    new = own - others
    return (min(new), min(others - own, default="")) if new and others else None


def _first_picture(text: str, other: str) -> Sides:
    own = pictures(text)
    return (min(own), "") if own and not pictures(other) else None


def _other_markup(text: str, other: str) -> Sides:
    return _replaced(_markup(text), _markup(other))


def _markup(text: str) -> set[str]:
    """Scripts and styles, the targets of links, and tags that are only spoken of."""
    if "<" not in text and "](" not in text:
        return set()
    found = {"".join(each.split()) for each in split_hidden(text)[1::2] if each[1] != "!"}
    found.update(_ADDRESS.findall(text), LINK.findall(text))
    if "</" not in text:
        found.update(
            tag[0] for tag in TAG.finditer(text) if (tag["name"] or "").lower() not in _LAYOUT
        )
    return found


def other_struck(text: str, other: str) -> Sides:
    own, others = _inside(_STRUCK, text), _inside(_STRUCK, other)
    restored = {each for each in others - own if each in normalise_text(text)}
    if own - others or restored:
        return min(own - others, default=""), min(restored, default="")
    return None


def _inside(pattern: re.Pattern[str], text: str) -> set[str]:
    if not ("</" in text or "**" in text or "~~" in text):
        return set()
    return {normalise_text(found[2] or found[3]) for found in pattern.finditer(text)} - {""}


def other_cells(text: str, other: str) -> Sides:
    """A row has the same words as one of the keeper's, in other columns."""
    if not any(mark in text and mark in other for mark in ("|", ",,", "\t\t", "</t", "</T")):
        return None
    if not (_EMPTY_CELL.search(text) or _EMPTY_CELL.search(other)):
        return None
    own, others = _rows(text), _rows(other)
    by_words = {"".join(row): row for row in others}
    for row in sorted(own - others):
        if rival := by_words.get("".join(row)):
            return " | ".join(row), " | ".join(rival)
    return None


def _rows(text: str) -> set[tuple[str, ...]]:
    lines = _ROW_END.split(text) if _ROW_END.search(text) else text.splitlines()
    if ",," in text and not _CELL.search(text):
        lines = [f"|{line}|".replace(",", "|") for line in lines]
    rows = (_CELL.split(line.strip().removeprefix("|").removesuffix("|")) for line in lines)
    return {tuple(map(normalise_text, row)) for row in rows if len(row) > 1}


def _other_negation(text: str, other: str) -> Sides:
    """A negation stands alone in one text, and negates the next word in the other."""
    for one, rival in ((text, other), (other, text)):
        for found in _LONE_NEGATION.finditer(one):
            run_on = found[1] + " " * found[1].isascii() + found[2]
            if run_on in rival and run_on not in one:
                return (found[0], run_on) if one is text else (run_on, found[0])
    return None


def _other_primes(text: str, other: str) -> Sides:
    """Feet and inches, or minutes and seconds."""

    def primes(each: str) -> set[str]:
        if not _PRIME.search(each) or _QUOTES.search(_PRIME.sub("", each)):  # they close a quote
            return set()
        return {
            digit + ("'" if mark in "'′’" and not mark[1:] else '"')
            for digit, mark in _PRIME.findall(each)
        }

    return _replaced(primes(text), primes(other))


def _replaced(own: set[str], others: set[str]) -> Sides:
    new, old = own - others, others - own
    return (min(new), min(old)) if new and old else None
