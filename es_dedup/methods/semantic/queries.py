"""Short questions and titles. One word hardly moves their vector, so all words must agree."""

import re
from collections.abc import Callable
from itertools import combinations

from es_dedup.judging import lexicons
from es_dedup.judging.alignment import align_items
from es_dedup.judging.wording import are_synonyms, tagged, texts_of
from es_dedup.methods.semantic.passages import size_of
from es_dedup.text.words import joined

Sides = tuple[str, str]

_BRIEF_BYTES = 45  # fifteen Chinese characters
_QUESTION_BYTES = 120
_YES_OR_NO = re.compile(r"(\w\w?)[不没]\1")  # 好不好 asks what 好吗 does
_ASKER = re.compile(r"^\s*我(?![们的])")
_TOKEN = re.compile(r"[a-z0-9]+|\S")


def is_query(given: str, text: str) -> bool:
    """Is it a question, or only a few words? `text` is `given`, normalised."""
    last = given.rstrip()[-1:]
    asks = last in "?？" or (last not in "。." and lexicons.pattern("asking", "asks").search(text))
    return size_of(text) <= (_QUESTION_BYTES if asks else _BRIEF_BYTES)


def other_words(text: str, other: str, are_alike: Callable[[str, str], bool]) -> Sides | None:
    """The words that only one of two queries has, unless that is one word for a like one."""
    own, others = _asked(text), _asked(other)
    for is_same in (str.__eq__, lambda word, rival: are_synonyms([word], [rival])):
        for word in list(own):
            if same := next((each for each in others if is_same(word, each)), None):
                own.remove(word)
                others.remove(same)
    sides = joined(own), joined(others)
    if sorted(sides[0]) == sorted(sides[1]):  # they were only split otherwise
        return None
    is_one_word = len(own) == len(others) == 1 and min(map(len, sides)) > 1
    is_asking = not lexicons.words("asking", "asks").isdisjoint(sides)
    return None if is_one_word and not is_asking and are_alike(*sides) else sides


def exchanged(text: str, other: str) -> Sides | None:
    """Two parts of a query that change places around a third: 猫怕狗 and 狗怕猫."""
    own = _TOKEN.findall(text)
    runs = [
        (j, joined(own[i : i + size])) for i, j, size in align_items(own, _TOKEN.findall(other), 1)
    ]
    asking = lexicons.words("asking", "asks", "polite")
    for (first, left), (middle, between), (last, right) in combinations(runs, 3):
        is_even = between in lexicons.words("asking", "even") or not asking.isdisjoint(
            (left, right)
        )
        if first > middle > last and not is_even:
            return left, right
    return None


def _asked(text: str) -> list[str]:
    """The words of a query without the polite ones, and with one spelling for each way to ask."""
    sections = "asks", "alike"
    rows, numbers = lexicons.rows("asking", *sections), lexicons.row_numbers("asking", *sections)
    polite = lexicons.words("asking", "polite")
    text = lexicons.pattern("asking", "polite phrases").sub(" ", text)
    text = _YES_OR_NO.sub(r"\1吗", _ASKER.sub("", text))
    pieces = re.split(f"({lexicons.pattern('asking', *sections).pattern})", text)
    words = [rows[min(numbers[piece])][0] for piece in pieces[1::2]]
    return words + [w for piece in pieces[::2] for w in texts_of(tagged(piece)) if w not in polite]
