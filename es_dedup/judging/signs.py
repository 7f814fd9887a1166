"""What folding hides and may still matter: the signs and capitals of paired words."""

import re

from es_dedup.judging.units import Units

_SMILEY = re.compile(r"[:;]-?[()](?![\w(])")
_OPERATOR = re.compile(r"\s?([*/^_\\|@-])\s?|\*\*|//|\|\|")
_BRACKETS = re.compile(r"[()\[\]{}]")
_SIGNS = re.compile(r"[*/^_\\|@#!?()\[\]{}-]")
_SYMBOLS = tuple("=+＜>$×÷≤≥≠&")
_AMOUNT = re.compile(r"\(\d{1,3}(?:(?:,\d{3})+(?:\.\d+)?|\d*\.\d\d)\)")


def other_signs(own: Units, at: int, other: Units, other_at: int) -> bool:
    """Do the signs before two paired units differ in meaning, as in a*b and a/b?"""
    signs, others = own.folded[own.before(at)], other.folded[other.before(other_at)]
    left, right = own.text(at - 1, at), own.text(at, at + 1)
    if _attached(signs, left, right) != _attached(others, left, right):
        return not (
            right[:1].isdigit() and all(re.search("[-—]$", each) for each in (signs, others))
        )
    if right[:1].isdigit() and _is_loss(own, at) != _is_loss(other, other_at):
        return True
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


def _is_loss(text: Units, at: int) -> bool:
    """Accounts put a negative amount in brackets."""
    return bool(text.starts[at] and _AMOUNT.match(text.folded, text.starts[at] - 1))


def _attached(signs: str, left: str, right: str) -> list[str]:
    """The signs that belong to a neighbour, as in -5, AA-, !ready and C#, and the smileys."""
    found = _SMILEY.findall(signs + right[:1])
    if (
        right[:1].isdigit()
        and re.search("(?<!-)-$", signs)
        and not (signs == "-" and left.isascii() and left.isalpha())
    ):
        found.append("minus")
    if right.isascii() and right.isalpha() and re.search(r"[ (]!$", signs):
        found.append("not")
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
