"""Edits that make a real text say something else, in any part of its story.

What a text adds is its own wording, which the keeper is made to lack. So it reads as well as an
editor's does, and nothing but its size, shape and place can give it away.
"""

import random
import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import rjieba

from benchmarks.planting import edited, mistyped, wrapped
from es_dedup.judging import lexicons
from es_dedup.judging.story import Story
from es_dedup.judging.units import CLAUSE, SENTENCE

Span = tuple[int, int]  # characters

_PLACES = 0.15, 0.15, 0.7  # the shares of edits at the very start, in the lead, and anywhere
_AROUND = 8  # characters


class Parts(NamedTuple):
    """The stretches of a text's story that an edit may take, by their size."""

    text: str
    spans: dict[str, list[Span]]

    @classmethod
    def of(cls, given: str) -> "Parts":
        story = Story(given)
        clauses, sentences = (list(_between(story, pause)) for pause in (CLAUSE, SENTENCE))
        words = [list(_words(story.plain, *clause)) for clause in clauses]
        spans = {
            "word": [word for each in words for word in each],
            "phrase": [
                (first[0], last[1])
                for each in words
                for size in (1, 2, 3)
                for first, last in zip(each, each[size:], strict=False)
            ],
            "clause": [span for span, each in zip(clauses, words, strict=True) if each[1:]],
            "sentence": [span for span in sentences if span[1] - span[0] > 4],
        }
        return cls(story.plain, spans)

    def at(self, span: Span) -> str:
        return self.text[slice(*span)]

    def with_(self, span: Span, words: str) -> str:
        return self.text[: span[0]] + words + self.text[span[1] :]

    def without(self, span: Span, size: str) -> str:
        """With one of the marks or spaces around it, so that no trace is left."""
        before, after = self.text[: span[0]], self.text[span[1] :]
        if size in ("word", "phrase"):
            return before + after.removeprefix(" ")
        if size == "clause" and re.search(r"[,，、]\s*\Z", before[-3:]):
            return before.rstrip()[:-1] + after
        return before + re.sub(r"\A[,，、;；:：.。!！?？]+[^\S\n]*", "", after)


def _between(story: Story, pause: int) -> Iterator[Span]:
    """Clauses or sentences. A line with no full stop may be a heading, which tells nothing."""
    edges = [at for at, each in enumerate(story.pauses) if each >= pause]
    for start, end in pairwise(edges):
        closes = story.folded[story.before(story.sentences_around(start, end)[1])]
        if 1 not in story.furniture[start:end] and re.search("[。.]", closes):
            yield story.starts[start], story.ends[end - 1]


def _words(text: str, start: int, end: int) -> Iterator[Span]:
    """Those that carry meaning."""
    clause, listed = text[start:end], lexicons.words("function_words")
    for word in re.findall(r"\w+|\W+", clause) if clause.isascii() else rjieba.cut(clause):
        if word[1:] and word.isalpha() and word.lower() not in listed:
            yield start, start + len(word)
        start += len(word)


Pair = tuple[str, str]  # the keeper's text, and the document's
Edit = Callable[[Parts, Span, str, str, random.Random], Pair]


def added(parts: Parts, span: Span, size: str, foreign: str, rng: random.Random) -> Pair:
    return parts.without(span, size), parts.text


def dropped(parts: Parts, span: Span, size: str, foreign: str, rng: random.Random) -> Pair:
    """Many of these are harmless, and the rules pass them. The model must pass no more."""
    return parts.text, parts.without(span, size)


def inserted(parts: Parts, span: Span, size: str, foreign: str, rng: random.Random) -> Pair:
    """Into either text: a word that only the keeper has may be one that turns the next round."""
    other = parts.with_(span, foreign + " " * foreign.isascii() + parts.at(span))
    return rng.choice([(other, parts.text), (parts.text, other)])


def replaced(parts: Parts, span: Span, size: str, foreign: str, rng: random.Random) -> Pair:
    other = parts.with_(span, foreign)
    return rng.choice([(other, parts.text), (parts.text, other)])


def repeated(parts: Parts, span: Span, size: str, foreign: str, rng: random.Random) -> Pair:
    """Words that the text has elsewhere say something else in this place."""
    return parts.text, parts.with_(span, parts.at(rng.choice(parts.spans[size])))


def exchanged(parts: Parts, span: Span, size: str, foreign: str, rng: random.Random) -> Pair:
    other = rng.choice([each for each in parts.spans[size] if each[0] >= span[1]][:4] or [span])
    words = parts.at(other) + parts.text[span[1] : other[0]] + parts.at(span)
    return parts.text, parts.text if other == span else parts.with_((span[0], other[1]), words)


# Editors add and drop words too, so in a repost only the others are sure to tell.
SURE: Sequence[tuple[Edit, str]] = [
    *((replaced, size) for size in ("word", "word", "phrase", "clause", "sentence")),
    *((inserted, "word"),) * 3,
    (repeated, "word"),
    (repeated, "phrase"),
    (exchanged, "word"),
]
ANY = [
    *SURE,
    *((added, size) for size in ("word", "phrase", "clause", "sentence")),
    *((dropped, size) for size in ("word", "phrase")),
]


class Teller:
    """Makes the edits, with foreign words from some `texts`."""

    def __init__(self, texts: Sequence[str], seed: int) -> None:
        self._rng, self._parts = random.Random(seed), lru_cache(4096)(Parts.of)
        usable = [parts for parts in map(self._parts, texts) if all(parts.spans.values())]
        self._foreign = {
            is_english: [parts for parts in usable if parts.text.isascii() == is_english]
            for is_english in (False, True)
        }

    def edit(self, pair: Pair, kinds: Sequence[tuple[Edit, str]]) -> tuple[str, Pair] | None:
        """The kind of edit and the edited pair, unless the place that is drawn does not suit."""
        rng, (keeper, parts) = self._rng, map(self._parts, pair)
        edit, size = rng.choice(kinds)
        if not all(parts.spans.values()):
            return None
        # Editors are busiest in the lead, and so are those who fill in a template.
        spans = sorted(parts.spans[size])
        lead = [each for each in spans if each[0] < parts.spans["sentence"][0][1]] or spans
        [some] = rng.choices([lead[:2], lead, spans], _PLACES)
        span = rng.choice(some)
        stranger = rng.choice(self._foreign[parts.text.isascii()])
        first, second = edit(parts, span, size, stranger.at(rng.choice(stranger.spans[size])), rng)
        # The same change goes into the keeper, if that has the place.
        start, end = max(span[0] - _AROUND, 0), span[1] + _AROUND
        old, new = parts.text[start:end], first[start : end + len(first) - len(parts.text)]
        if first == second or (first != parts.text and old not in keeper.text):
            return None
        kept = keeper.text if first == parts.text else keeper.text.replace(old, new, 1)
        return f"{size} {edit.__name__}", (kept, second)

    def copy_edited(self, text: str) -> str:
        return self._rng.choice([edited, mistyped, wrapped, lambda text, _: text])(text, self._rng)
