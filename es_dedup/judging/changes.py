"""The words that differ at one place of a pair, and which of them a copy edit explains."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from rapidfuzz.distance import Postfix, Prefix

from es_dedup.judging import lexicons, slips
from es_dedup.judging.gaps import Gap
from es_dedup.judging.wording import (
    HAN,
    LATIN,
    Word,
    is_short_form,
    tagged,
    texts_of,
)

FEW_WORDS = 3  # on each side of a gap that only puts one thing for another

_CAPITALISED = re.compile("[A-Z][a-z]+")
_LONGEST_PHRASE = 3  # words, in a synonym or the long form of a name
_MOST_PAIRED = 16  # words on a side; pairing is quadratic, and among more it is chance


class Change(NamedTuple):
    """A gap as words. Each pair is the document's, then the keeper's."""

    gap: Gap
    text: str  # with a few shared units on either side
    rival: str
    words: list[Word]  # those that no copy edit explains
    others: list[Word]
    preceding: str  # the shared word before them
    following: str  # the tag of the shared word after them
    written: str  # `text` with its capitals


class Rest(NamedTuple):
    """What is left of the document's words and of the keeper's."""

    words: list[Word]
    others: list[Word]
    kind: str  # of the edits that explain the others
    is_reordered: bool  # some words that both have stand in another order


def unexplained(
    words: list[Word], others: list[Word], written: str, optional: Collection[str]
) -> Rest:
    """`written` is the document's text there, with capitals. `optional` are the user's words."""

    def content(side: list[Word]) -> list[Word]:
        listed = lexicons.words("function_words", "optional", "prose", "reporting")
        return [each for each in side if each[0] not in listed and each[0] not in optional]

    if "".join(texts_of(content(words))) == "".join(texts_of(content(others))):
        return Rest([], [], "stop_word", False)
    left: list[Word] = []
    order: list[int] = []  # where the keeper has each word that both have
    kind, free, at = "stop_word", list(others), 0
    capitalised = _CAPITALISED.findall(written)  # even the first word of a sentence may be a name
    while at < len(words):
        if found := others and _counterpart(
            words[at : at + _LONGEST_PHRASE], free[:_MOST_PAIRED], capitalised
        ):
            count, start, end, edit = found
            kind = edit or kind
            order += [start] * bool(content(free[start:end]))
            free[start:end], at = [("", "")] * (end - start), at + count
        else:
            left, at = [*left, words[at]], at + 1
    rest = _without_common_letters(content(left), content([each for each in free if each[0]]))
    return Rest(*_without_light_words(*map(content, rest)), kind, order != sorted(order))


def _counterpart(
    words: list[Word], others: list[Word], capitalised: Sequence[str]
) -> tuple[int, int, int, str] | None:
    """How many of the first words stand for which of the others, and by what kind of edit."""
    word = words[0][0]
    if word in (texts := texts_of(others)):
        return 1, texts.index(word), texts.index(word) + 1, ""
    known = lexicons.row_numbers("synonyms")
    for count in range(len(words), 0, -1):
        if rows := known.get(_phrase(words[:count])):
            for start, end in _runs(texts):
                if not rows.isdisjoint(known.get(_phrase(others[start:end]), ())):
                    return count, start, end, "synonym"
    for start, other in enumerate(others):
        if not other[0] or word[0] != other[0][0]:
            continue
        if slips.are_two_spellings(word, other[0]) or (
            word.capitalize() not in capitalised and slips.is_misspelling(word, other[0])
        ):
            return 1, start, start + 1, "spelling"
        for size in range(1, _LONGEST_PHRASE + 1):
            if all(texts[start : start + size]) and is_short_form(
                words[:1], others[start : start + size]
            ):
                return 1, start, start + size, "synonym"
            if is_short_form([other], words[:size]):
                return size, start, start + 1, "synonym"
    return None


def _runs(texts: list[str]) -> list[tuple[int, int]]:
    """The short runs of words that are still free, the longest first."""
    return [
        (start, start + size)
        for size in range(_LONGEST_PHRASE, 0, -1)
        for start in range(len(texts) - size + 1)
        if all(texts[start : start + size])
    ]


def _without_light_words(words: list[Word], others: list[Word]) -> tuple[list[Word], list[Word]]:
    light = lexicons.words("function_words", "light")
    own, other = ([each for each in side if each[0] not in light] for side in (words, others))
    # Where one stands for another word, it is no longer left out.
    is_replaced = words and others and not (own and other) and len(words) == len(others) == 1
    return (words, others) if is_replaced else (own, other)


def _phrase(words: list[Word]) -> str:
    return (" " if words[0][1] == LATIN else "").join([word for word, _ in words])


def _without_common_letters(words: list[Word], others: list[Word]) -> tuple[list[Word], list[Word]]:
    """Chinese is split otherwise where a part of a word comes or goes: 本市 and 北京市."""
    text, rival = ("".join(texts_of(side)) for side in (words, others))
    if not (HAN.match(text) and HAN.match(rival)):
        return words, others
    start = Prefix.similarity(text, rival)
    end = Postfix.similarity(text[start:], rival[start:])
    text, rival = text[start : len(text) - end], rival[start : len(rival) - end]
    if not text or text in lexicons.words("function_words", "pointers"):
        return [], tagged(rival)
    # 全市 may be spelled out as 北京市, but 北部 is another word than 全部.
    if rival and not (text[1:] and rival in lexicons.words("function_words", "pointers")):
        return words, others
    if text in lexicons.words("function_words", "endings"):
        return [], []
    # One more character mostly makes another word, as in 工作 and 工作日.
    return tagged(text) if text[1:] or text in lexicons.words("function_words") else words, []
