"""Negations and opposites, in Chinese and English. All texts are folded."""

import re
from collections import Counter
from functools import cache

from es_dedup.judging import lexicons

_LONG_WORD = re.compile("[a-z]{4,}")


def negations(text: str) -> list[str]:
    return [found[0] for found in _find_negations(text)]


def negated(text: str) -> list[str]:
    """Each negation with the character that it turns round."""
    words = "|".join(negations(text))
    return re.findall(rf"(?:{words})\w", text) if words else []


def changed_negation(text: str, other: str) -> tuple[str, str] | None:
    own, others = _find_negations(text), _find_negations(other)
    if len(own) != len(others):
        return " ".join(each[0] for each in own), " ".join(each[0] for each in others)
    for first, second in zip(own, others, strict=True):
        if _deny_other_words(text[first.end() :], other[second.end() :]):
            return text[first.start() :], other[second.start() :]
    if not (words := set(_LONG_WORD.findall(text))):
        return None
    other_words = set(_LONG_WORD.findall(other))
    prefixes = lexicons.words("negations", "prefixes")
    for word in sorted(words - other_words):
        for rival in sorted(other_words - words):
            short, long = sorted((word, rival), key=len)
            if long.endswith(short) and long[: -len(short)] in prefixes:
                return word, rival
    return None


def opposite(text: str, other: str) -> tuple[str, str] | None:
    """A direction that one text has more often, while the other has its opposite more often."""
    rows, pattern = _directions()
    own, others = ([(rows[word], word) for word in pattern.findall(side)] for side in (text, other))
    if not (own and others):
        return None
    counts, other_counts = (Counter(row for row, _ in side) for side in (own, others))
    for row in counts - other_counts:
        if row ^ 1 in other_counts - counts:
            return dict(own)[row], dict(others)[row ^ 1]
    return None


def differ_in_opposites(word: str, other: str) -> bool:
    """As 南侧 and 北侧 do, or 甲方 and 乙方."""
    changed = [(a, b) for a, b in zip(word, other, strict=False) if a != b]
    is_one = len(word) == len(other) and len(changed) == 1
    return is_one and lexicons.in_one_row(*changed[0], "opposites", "characters")


def _find_negations(text: str) -> list[re.Match[str]]:
    known = lexicons.words("negations", "negations")
    found = lexicons.pattern("negations", "negations", "lookalikes").finditer(text)
    return [each for each in found if each[0] in known]


def _deny_other_words(rest: str, other_rest: str) -> bool:
    """For what follows two negations. The first word is denied, so it may not come, go or move.

    不都是 is neither 不是 nor 都不是, and `not told to` is not `told not to`.
    """
    short, long = sorted((rest.lstrip(), other_rest.lstrip()), key=len)
    if not (short[:1].isalnum() and long.endswith(short)):
        return False
    lone = long.removesuffix(short).strip()
    return lone[:1].isalpha() and lone not in lexicons.words("function_words", "optional")


@cache
def _directions() -> tuple[dict[str, int], re.Pattern[str]]:
    rows = {}
    for number, row in enumerate(lexicons.rows("opposites", "words")):
        for word in row:
            stem = word.removesuffix("e")
            forms = (f"{word}s", f"{stem}ed", f"{stem}ing") if word.isascii() else ()
            rows.update(dict.fromkeys((word, *forms), number))
    return rows, re.compile(lexicons.longest_of(rows))
