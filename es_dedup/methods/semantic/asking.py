"""Reading a short question: which of its words ask, and which are only polite."""

import re
from collections.abc import Sequence
from functools import cache

from es_dedup.judging import lexicons
from es_dedup.judging.wording import Word, tagged
from es_dedup.methods.semantic.passages import size_of

ASKS = "ask"  # the tag of a word that asks
_PHRASE = "l"  # jieba's tag for a set phrase
_BRIEF_BYTES = 45  # fifteen Chinese characters
_QUESTION_BYTES = 120
# Ways to ask that only their neighbours make plain.
_RESPELLED = {
    r"(\w\w?)[不没]\1": r"\1吗",  # 好不好
    "好么": "好吗",
    "干嘛": "干什么",
    "(?<=在)那$": "哪里",
    r"(?<=\w{4})[不没]$": "吗",  # 上班了没
    "(?:怎样|如何)$": "怎么样",
    "怎么样(?=才?能|可以)": "怎么",
    "怎么(?=不|没|那么|这么|还)": "为什么",
}


def are_queries(given: Sequence[str], texts: Sequence[str]) -> bool:
    """Are both questions, requests or titles? `texts` are those `given`, normalised."""
    signs, are_statements = lexicons.pattern("asking", "asks", "polite phrases"), True
    for last, text in zip((each.rstrip()[-1:] for each in given), texts, strict=True):
        has_stop = last in "。."
        asks = last in "?？" or text[:1] == "求" or bool(signs.search(text))
        if size_of(text) > (_QUESTION_BYTES if asks and not has_stop else _BRIEF_BYTES):
            return False
        are_statements &= has_stop and not asks
    return not are_statements


def asked(text: str) -> list[Word]:
    """The words of a query, with one spelling for each way to ask or to be polite."""
    sections = "asks", "alike", "polite phrases"
    rows, numbers = lexicons.rows("asking", *sections), lexicons.row_numbers("asking", *sections)
    text = re.sub(rf"{lexicons.pattern('asking', 'tone').pattern}(?!\w)", "", text)
    for pattern, plain in _RESPELLED.items():
        text = re.sub(pattern, plain, text)
    pieces = re.split(f"({lexicons.pattern('asking', *sections).pattern})", text)
    words: list[Word] = []
    for number, piece in enumerate(pieces):
        if number % 2:
            word = rows[min(numbers[piece])][0]
            words.append((word, ASKS if word in lexicons.words("asking", "asks") else _PHRASE))
        else:
            words += tagged(piece)
    return words


def polite_words() -> frozenset[str]:
    return lexicons.words("asking", "polite", "polite phrases")


def function_words() -> frozenset[str]:
    return lexicons.words("function_words", "optional", "prose")


@cache
def light_words() -> frozenset[str]:
    return polite_words() | function_words()
