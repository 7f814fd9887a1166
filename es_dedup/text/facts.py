"""Small differences that make two similar texts say different things: figures and negations.

Both texts are normalised. Nothing is aligned, so reordered paragraphs and long texts cost no more.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from es_dedup.text.numerals import NUMERAL, value_of

_NUMERALS = "0-9零〇一二两三四五六七八九十百千万亿"
_FIGURE = re.compile(rf"([-{_NUMERALS}][{_NUMERALS}]*+(?:[- .:/*][{_NUMERALS}]++)*+)")
_NEGATION = re.compile(r"没有|并非|[不没未无非勿莫否]|\b(?:not|no|never) |(?<=[a-z])n?ot |nt\b")

# Context, in Chinese characters, that shows two figures to stand in the same place.
_ONE_SIDE, _BOTH_SIDES = 6, 2
_LETTERS_PER_CHARACTER = 3


def changed_figures(text: str, other: str) -> list[tuple[str, str]]:
    """The figures of `text` that stand where `other` has another figure, each with that one."""
    parts, other_parts = _FIGURE.split(text), _FIGURE.split(other)
    if len(parts) == 1 or parts[1::2] == other_parts[1::2]:
        return []
    scale = _LETTERS_PER_CHARACTER if _is_alphabetic(text) else 1
    places, other_places = _places(parts, scale), _places(other_parts, scale)
    changes = set()
    for place in places.keys() & other_places.keys():
        own, others = places[place], other_places[place]
        if own != others:
            own, others = _by_value(own), _by_value(others)
            if own - others and others - own:
                changes.add((min(own - others), min(others - own)))
    return sorted(changes)


def flipped_negation(text: str, other: str) -> str | None:
    """A passage that one text negates and the other does not."""
    width = 3 * (_LETTERS_PER_CHARACTER if _is_alphabetic(text) else 1)
    for negated, plain in ((text, other), (other, text)):
        for found in _NEGATION.finditer(negated):
            before = negated[max(found.start() - width, 0) : found.start()]
            after = negated[found.end() : found.end() + width]
            passage = before + found[0] + after
            if passage not in plain and before + after in plain and before + after not in negated:
                return passage
    return None


def _places(parts: list[str], scale: int) -> dict[tuple[str, str], set[str]]:
    """For each context, the figures found in it. `parts` alternates text and figures."""
    places = defaultdict(set)
    for place, figure in _contexts(parts, _ONE_SIDE * scale, _BOTH_SIDES * scale):
        places[place].add(figure)
    return places


def _contexts(parts: list[str], wide: int, narrow: int) -> Iterator[tuple[tuple[str, str], str]]:
    edge = "\0" * wide
    masked = edge + "#".join(parts[::2]) + edge
    at = wide - 1
    for between, figure in zip(parts[::2], parts[1::2], strict=False):
        at += len(between) + 1
        before, after = masked[at - wide : at], masked[at + 1 : at + 1 + wide]
        yield (before[-narrow:], after[:narrow]), figure
        if before != edge:
            yield (before, ""), figure
        if after != edge:
            yield ("", after), figure


def _by_value(figures: set[str]) -> set[str]:
    """三 is 3, and a number that a hard wrap has broken is whole again."""
    return {NUMERAL.sub(lambda n: value_of(n[0]), figure.replace(" ", "")) for figure in figures}


def _is_alphabetic(text: str) -> bool:
    return text.count(" ") * 12 > len(text)
