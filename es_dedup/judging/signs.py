"""What folding hides and may still matter: signs, capitals, pictures and embedded code."""

import re
from collections.abc import Iterator

from es_dedup.judging.units import Units
from es_dedup.text.markup import LINK, TAG, split_hidden

_SMILEY = re.compile(r"[:;]-?[()](?![\w(])")
_OPERATOR = re.compile(r"\s?([*/^_\\|@-])\s?|\*\*|//|\|\|")
_BRACKETS = re.compile(r"[()\[\]{}]")
_SIGNS = re.compile(r"[*/^_\\|@#!?()\[\]{}-]")
_SYMBOLS = tuple("=+＜>$×÷≤≥≠&")
_SOURCE = r"""\s*=\s*["']?(?:https?:)?(?://[^/\s"']*)?([^\s"'<>]+)"""  # a mirror has another host
_PICTURE = re.compile(
    rf"<(?:img|video|audio|source)\s[^<>]*?\bsrc{_SOURCE}|!\[[^\[\]]*\]\(([^()\s]+)", re.I
)
_ADDRESS = re.compile(rf"\bhref{_SOURCE}", re.I)
_LAYOUT = ("br", "p", "hr", "img", "li", "wbr")  # tags that pages leave open
_FEW_UNITS = 40


def other_signs(own: Units, at: int, other: Units, other_at: int) -> bool:
    """Do the signs before two paired units differ in meaning, as in a*b and a/b?"""
    signs, others = own.folded[own.before(at)], other.folded[other.before(other_at)]
    left, right = own.text(at - 1, at), own.text(at, at + 1)
    if _attached(signs, left, right) != _attached(others, left, right):
        return not (
            right[:1].isdigit() and all(re.search("[-—]$", each) for each in (signs, others))
        )
    if "\n" in signs + others:
        return False
    operators = [
        found[0].strip() for each in (signs, others) if (found := _OPERATOR.fullmatch(each))
    ]
    if len(operators) == 2 and left and right:
        return (operators[0] != operators[1] and not (left + right).isdigit()) or (
            "*" in operators and operators[0] != operators[1]
        )
    is_latin = (left + right).isascii() and bool(left and right)
    is_formula = (
        (left in _SYMBOLS or right in _SYMBOLS)
        or (is_latin and any(each in ("*", "^", "**") for each in operators))
        or (is_latin and len(left) == len(right) == 1 and bool(operators))
        or (
            is_latin
            and any(
                re.fullmatch(r"[^\s,.]*[(\[{]\S*|[)\]}][*/^-]\S*", each) for each in (signs, others)
            )
            and " " not in signs + others
        )
    )
    if is_formula:
        return _SIGNS.findall(signs) != _SIGNS.findall(others)
    # Another kind of bracket around a pair of values is another interval.
    brackets = [_BRACKETS.findall(each) for each in (signs, others)]
    pair = own.folded[max(own.starts[at] - 12, 0) : own.starts[at] + 12]
    return (
        all(brackets)
        and brackets[0] != brackets[1]
        and bool(re.search(r"[(\[]-?[\w.]{1,4}, ?[-+]?[\w.∞]{1,4}[)\]]", pair, re.A))
    )


def _attached(signs: str, left: str, right: str) -> list[str]:
    """The signs that belong to a neighbour, as in -5, AA- and C#, and the smileys."""
    found = _SMILEY.findall(signs + right[:1])
    if (
        right[:1].isdigit()
        and re.search("(?<!-)-$", signs)
        and not (signs == "-" and left.isascii() and left.isalpha())
    ):
        found.append("minus")
    if left.isascii() and left.isalpha() and len(left) <= 3:
        found += re.findall(r"^#|^-(?=[^\w-])", signs + (right[:1] or " "))
    return found


def other_capitals(own: Units, at: int, other: Units, other_at: int) -> bool:
    """Do two paired words differ in a capital that means something, as mW and MW do?"""
    word, rival = own.plain[own.span(at, at + 1)], other.plain[other.span(other_at, other_at + 1)]
    if not (word + rival).isascii():
        return False
    start, other_start = own.starts[at], other.starts[other_at]
    around = (
        own.plain[max(start - 60, 0) : start + 60],
        other.plain[max(other_start - 60, 0) : other_start + 60],
    )
    if any(each.isupper() and len(re.findall("[A-Z]{2,}", each)) > 2 for each in around):
        return False
    if re.search(r"https?://[^/\s]+/[!-~]*$", own.folded[max(start - 200, 0) : start]):
        return True
    if own.text(at - 1, at).isdigit() and len(word) <= 4:  # milli or mega, bits or bytes
        return any(a != b and a in "mMbB" for a, b in zip(word, rival, strict=False))
    is_alone = not (own.text(at - 1, at).isascii() and own.text(at - 1, at).isalpha()) and not (
        own.text(at + 1, at + 2).isascii() and own.text(at + 1, at + 2).isalpha()
    )
    if len(word) <= 2 and is_alone:  # a variable, a gene or an element
        return len(word) == 1 or not (word.islower() or rival.islower())
    return all(
        not each[1:].islower() and not each.isupper() and len(each) > 1 for each in (word, rival)
    )


def pictures(text: str) -> set[str]:
    return (
        {"".join(found) for found in _PICTURE.findall(text)}
        if "<" in text or "![" in text
        else set()
    )


def other_embedded(own: Units, other: Units) -> Iterator[tuple[str, str, str]]:
    """Pictures, and beside a few words also links and code: the kind, and what each text has."""
    if "<" not in own.given and "](" not in own.given:
        return
    is_short = len(own) <= _FEW_UNITS
    for kind, read in (("picture", pictures), ("markup", _code))[: 1 + is_short]:
        mine, theirs = read(own.given), read(other.given)
        new, old = sorted(mine - theirs), sorted(theirs - mine)
        if new and (old or (kind == "picture" and (theirs or is_short))):
            yield kind, new[0], old[0] if old else ""


def _code(text: str) -> set[str]:
    """Scripts and styles, the targets of links, and tags that are only spoken of."""
    found = {"".join(each.split()) for each in split_hidden(text)[1::2] if each[1] != "!"}
    found.update(_ADDRESS.findall(text), LINK.findall(text))
    if "</" not in text:
        found.update(
            tag[0] for tag in TAG.finditer(text) if (tag["name"] or "").lower() not in _LAYOUT
        )
    return found
