"""Small differences that make two similar texts say different things: figures and negations.

Both texts are normalised. Nothing is aligned, so reordered paragraphs and long texts cost no more.
"""

import re
from collections import defaultdict
from itertools import accumulate

from es_dedup.text.numerals import NUMERAL, value_of

_NUMERALS = "0-9零〇一二两三四五六七八九十百千万亿"
_FIGURE = re.compile(rf"([-{_NUMERALS}][{_NUMERALS}]*+(?:[- .:/*][{_NUMERALS}]++)*+)")
# In English, dates and small numbers are words.
_NUMBER_WORDS = """zero one two three four five six seven eight nine ten eleven twelve thirteen
    fourteen fifteen sixteen seventeen eighteen nineteen twenty thirty forty fifty sixty seventy
    eighty ninety hundred thousand first second third fourth fifth january february march april may
    june july august september october november december"""
_ENGLISH = rf"[0-9]++|\b(?:{'|'.join(_NUMBER_WORDS.split())})\b"
_ENGLISH_FIGURE = re.compile(rf"(-?(?:{_ENGLISH})(?:[- .:/*](?:{_ENGLISH}))*+)")
_NEGATION = re.compile(r"没有|并非|[不没未无非勿莫否]|\b(?:not|no|never) |(?<=[a-z])n?ot |nt\b")

# Context, in Chinese characters, that shows two figures to stand in the same place.
_ONE_SIDE, _BOTH_SIDES = 6, 2
_LETTERS_PER_CHARACTER = 3

Place = tuple[str, str]  # what comes before and after a figure, other figures masked
Placed = tuple[str, str, str]  # a figure, and the wide context on either side
_EDGE = "\0"  # fills the context at a text's ends


def changed_figures(text: str, other: str) -> list[tuple[str, str]]:
    """The figures of `text` that stand where `other` has another figure, each with that one."""
    pattern, scale = _figure_pattern(text), _scale(text)
    parts, other_parts = pattern.split(text), pattern.split(other)
    if len(parts) == 1 or parts[1::2] == other_parts[1::2]:
        return []
    phrases, other_phrases = (_phrases(each, _ONE_SIDE * scale) for each in (parts, other_parts))
    if phrases <= other_phrases or other_phrases <= phrases:  # figures were only added or cut
        return []
    own, others = _placed(parts, scale), _placed(other_parts, scale)
    edge, narrow = _EDGE * _ONE_SIDE * scale, _BOTH_SIDES * scale
    after_same = {(figure, before) for figure, before, _ in others if before != edge}
    before_same = {(figure, after) for figure, _, after in others if after != edge}
    moved = [
        (figure, [(before[-narrow:], after[:narrow]), (before, ""), ("", after)])
        for figure, before, after in own
        if (figure, before) not in after_same and (figure, after) not in before_same
    ]
    wanted = {place for _, places in moved for place in places} - {(edge, ""), ("", edge)}
    own_at, other_at = (_by_place(each if moved else [], wanted, narrow) for each in (own, others))
    changes = {}
    for figure, places in moved:
        if figure in changes:
            continue
        for place in places:
            there = other_at.get(place, {})
            if figure not in there and len(there) < 50:  # more, and it is no one place
                rivals = [each for each in there if each not in own_at[place]]
                if rivals and not any(_agree(figure, rival) for rival in rivals):
                    changes[figure] = rivals[0]
    return list(changes.items())


def without_figures(text: str) -> str:
    """The text with a mark, which normalisation keeps, in the place of each figure."""
    return _figure_pattern(text).sub("=", text)


def figures_in(text: str) -> list[str]:
    return _figure_pattern(text).findall(text)


def flipped_negation(text: str, other: str) -> str | None:
    """A passage that one text negates and the other does not."""
    width = 3 * _scale(text)
    for negated, plain in ((text, other), (other, text)):
        for found in _NEGATION.finditer(negated):
            before = negated[max(found.start() - width, 0) : found.start()]
            after = negated[found.end() : found.end() + width]
            passage = before + found[0] + after
            if passage not in plain and before + after in plain and before + after not in negated:
                return passage
    return None


def _phrases(parts: list[str], width: int) -> set[tuple[str, str, str]]:
    around = zip(parts[::2], parts[1::2], parts[2::2], strict=False)
    return {(before[-width:], figure, after[:width]) for before, figure, after in around}


def _placed(parts: list[str], scale: int) -> list[Placed]:
    """Every second part is a figure."""
    wide = _ONE_SIDE * scale
    masked = _EDGE * wide + "#".join(parts[::2]) + _EDGE * wide
    ends = accumulate(len(between) + 1 for between in parts[::2])
    return [
        (figure, masked[end - 1 : end - 1 + wide], masked[end + wide : end + 2 * wide])
        for figure, end in zip(parts[1::2], ends, strict=False)
    ]


def _by_place(
    placed: list[Placed], wanted: set[Place], narrow: int
) -> dict[Place, dict[str, None]]:
    figures: dict[Place, dict[str, None]] = defaultdict(dict)  # a set that keeps its order
    for figure, before, after in placed:
        for place in (before[-narrow:], after[:narrow]), (before, ""), ("", after):
            if place in wanted:
                figures[place][figure] = None
    return figures


def _agree(figure: str, other: str) -> bool:
    """三 is 3, a number that a hard wrap has broken is whole, and a list may be cut short."""
    if f" {figure} " in f" {other} " or f" {other} " in f" {figure} ":
        return True
    return not _values(figure).isdisjoint(_values(other))


def _values(figure: str) -> set[str]:
    spellings = {figure, figure.replace(" ", "")}
    return {NUMERAL.sub(lambda numeral: value_of(numeral[0]), each) for each in spellings}


def _figure_pattern(text: str) -> re.Pattern[str]:
    return _FIGURE if _scale(text) == 1 else _ENGLISH_FIGURE


def _scale(text: str) -> int:
    """How many of this text's characters say as much as a Chinese one."""
    sample = text[:2000]
    is_alphabetic = len(sample.encode(errors="replace")) < 1.5 * len(sample)
    return _LETTERS_PER_CHARACTER if is_alphabetic else 1
