"""Changes of wording that leave a question what it was, read with the readers that prose uses."""

import re
from functools import cache
from pathlib import Path

from es_dedup.judging import lexicons, polarity, slips
from es_dedup.judging.wording import (
    are_synonyms,
    is_name,
    is_short_form,
    tagged,
    texts_of,
    unshared,
)
from es_dedup.text.numerals import NUMERAL
from es_dedup.text.words import word_list

_CLASSIFIERS = "个只条根块枚颗粒张本辆台件位名支"
_COUNTING = frozenset(["一个", "个", "中", "等", "地", "得"])  # these are part of a sum
_PROSE = re.compile("(?:[，,、 ]*+(?:[\u3400-\u9fff]|[a-z]{2,}+))++[，,、 ]*")
_AFTER_ONE = _CLASSIFIERS + "种批堆些项"


def excuse(
    before: str,
    text: str,
    other: str,
    after: str,
    *,
    is_mathematics: bool,
    known: str,
    is_pinned: bool,
) -> str | None:
    """The rule that lets `text` stand for `other` between these neighbours, if there is one.

    `known` is the stem that lacks the words, where one side is empty. A question `is_pinned` if
    both have the same options, in words.
    """
    if {text, other} == {"-", "一"} and _is_han(before[-1:] or "一") and _is_han(after[:1]):
        return "spelling"
    if len(text) == len(other) == 1 and NUMERAL.fullmatch(before[-1:]):
        alike = _AFTER_ONE if before.endswith("一") else _CLASSIFIERS
        if text in alike and other in alike:
            return "synonym"
    phrase, rival = before + text + after, before + other + after
    if not _PROSE.fullmatch(text + other) or polarity.changed_negation(
        phrase.lower(), rival.lower()
    ):
        return None
    if slips.is_mistyped(phrase, rival):
        return "spelling"
    words, others, *_ = unshared(tagged(phrase), tagged(rival))
    if len(words) == len(others) == 1 and slips.is_misspelling(words[0][0], others[0][0]):
        return "spelling"
    optional = lexicons.words("function_words", "optional") - (
        _COUNTING if is_mathematics else set()
    )
    content, other_content = ([w for w in side if w[0] not in optional] for side in (words, others))
    if texts_of(content) == texts_of(other_content):
        return "stop_word"
    if content and other_content:
        pairs = (words, others), (content, other_content)
        is_synonym = any(are_synonyms(texts_of(a), texts_of(b), "all", "prose") for a, b in pairs)
        is_short = is_short_form(content, other_content) or is_short_form(other_content, content)
        return "synonym" if (is_synonym and not is_mathematics) or is_short else None
    # A stem may name a thing again, and leave one unsaid where the options show what is meant.
    nouns = [word for word, tag in content + other_content if tag[0] in "nt" and not is_name(tag)]
    if not known or len(nouns) < len(content + other_content):
        return None
    return (
        "stop_word" if all(word in known for word in nouns) or (is_pinned and not content) else None
    )


def is_instruction(text: str) -> bool:
    return len(text) > 2 and bool(_instruction().fullmatch(text.lower()))


@cache
def _instruction() -> re.Pattern[str]:
    lines = word_list(Path(__file__).with_name("instructions.txt"))
    words = lexicons.longest_of([word for line in lines for word in line.split(", ")])
    orders = "[题答算程选测]|answer|solve|question|work|choose"
    return re.compile(rf"(?=.*(?:{orders}))(?:{words}|[ ,，。.:()\[\]])++")


def _is_han(text: str) -> bool:
    return bool(re.fullmatch("[\u3400-\u9fff，,、]+", text))
