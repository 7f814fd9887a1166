"""How many texts are removed although a word, a phrase, a clause or a sentence says something else.

    python -m benchmarks.telling CORPUS [--count N] [--seed N]

Where `benchmarks.twins` edits one word, this edits any part of a real story. What a text adds is
its own wording, which the keeper is made to lack, so it reads as well as an editor's does. Most of
the texts are copy-edited too. The edits are blind, and some say nothing new.
"""

import argparse
import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import rjieba

from benchmarks.planting import edited, mistyped, wrapped
from benchmarks.reposts import is_removed
from es_dedup import read_documents
from es_dedup.judging import lexicons
from es_dedup.judging.story import Story
from es_dedup.judging.units import CLAUSE, SENTENCE

Span = tuple[int, int]  # characters

_SHORTEST, _LONGEST = 300, 2500  # characters of a text that is edited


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


def added(parts: Parts, span: Span, size: str, words: str, rng: random.Random) -> Pair:
    return parts.without(span, size), parts.text


def foreign(parts: Parts, span: Span, size: str, words: str, rng: random.Random) -> Pair:
    """Words of another text take its place."""
    return parts.text, parts.with_(span, words)


def repeated(parts: Parts, span: Span, size: str, words: str, rng: random.Random) -> Pair:
    """Words that the text has elsewhere take its place."""
    return parts.text, parts.with_(span, parts.at(rng.choice(parts.spans[size])))


def exchanged(parts: Parts, span: Span, size: str, words: str, rng: random.Random) -> Pair:
    """It changes places with one of the next few."""
    later = sorted(each for each in parts.spans[size] if each[0] >= span[1])[:4]
    if not later:
        return parts.text, parts.text
    other = rng.choice(later)
    turned = parts.at(other) + parts.text[span[1] : other[0]] + parts.at(span)
    return parts.text, parts.with_((span[0], other[1]), turned)


_KINDS = [
    *((added, size) for size in ("clause", "sentence")),
    *((foreign, size) for size in ("word", "phrase", "clause", "sentence")),
    *((edit, size) for edit in (repeated, exchanged) for size in ("word", "phrase")),
]


def edited_pairs(texts: Sequence[str], count: int, seed: int) -> Iterator[tuple[str, Pair]]:
    """Up to `count` of each kind of edit."""
    rng = random.Random(seed)
    fitting = [text for text in texts if _SHORTEST < len(text) < _LONGEST]
    some = map(Parts.of, rng.sample(fitting, min(count, len(fitting))))
    usable = [parts for parts in some if all(parts.spans.values())]
    for parts in usable:
        for edit, size in _KINDS:
            stranger, span = rng.choice(usable), rng.choice(parts.spans[size])
            words = stranger.at(rng.choice(stranger.spans[size]))
            keeper, text = edit(parts, span, size, words, rng)
            if keeper != text:
                disguise = rng.choice([edited, mistyped, wrapped, lambda text, _: text])
                yield f"{size}, {edit.__name__}", (keeper, disguise(text, rng))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus")
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    texts = [each.text_with_options() for each in read_documents([options.corpus])]
    totals, removed = Counter[str](), Counter[str]()
    for kind, pair in edited_pairs(texts, options.count, options.seed):
        totals[kind] += 1
        removed[kind] += is_removed(*pair, "news")
    for kind, total in totals.items():
        print(f"{kind}: {removed[kind]} of {total} removed ({removed[kind] / total:.1%})")


if __name__ == "__main__":
    main()
