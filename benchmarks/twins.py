"""How many texts are removed although one edit has made them say something else.

    python -m benchmarks.twins CORPUS [--count N] [--seed N] [--show]

A twin is a stretch of 60 to 1,500 characters of a real text, with one edit. It leaves out the first
and last sentence, where another byline would be harmless. The words that are put in come from the
corpus. None of them, nor any word that they replace, is in a lexicon of ours.
"""

import argparse
import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import rjieba

from benchmarks.planting import sentences
from es_dedup import Settings, read_documents
from es_dedup.documents import Document
from es_dedup.engine.batch import decide, sign
from es_dedup.engine.judge import Judge
from es_dedup.judging import lexicons

_SHORTEST, _LONGEST = 60, 1500
_CLASSES = {"ns": "place", "nr": "person", "n": "noun", "v": "verb", "a": "adjective", "q": "unit"}


class Word(NamedTuple):
    start: int
    text: str
    kind: str


def unlisted_words(text: str, listed: frozenset[str]) -> Iterator[Word]:
    """The words that an edit may touch, each with its kind."""
    if text.isascii():
        for found in re.finditer(r"(?<=[a-z,] )(?:[A-Za-z][a-z]{3,}|\d+)(?=[ ,.])", text):
            kind = "figure" if found[0].isdigit() else "name" if found[0].istitle() else "word"
            if found[0].lower() not in listed:
                yield Word(found.start(), found[0], kind)
        return
    start = 0
    for word, tag in rjieba.tag(text):
        kind = "figure" if re.fullmatch("[0-9]+", word) else _CLASSES.get(tag)
        if kind and word not in listed and (word[1:] or kind in ("figure", "unit")):
            yield Word(start, word, kind)
        start += len(word)


def twins(texts: Sequence[str], count: int, seed: int) -> Iterator[tuple[str, str, str]]:
    """The kind of edit, a text and its twin."""
    rng = random.Random(seed)
    names = [path.stem for path in Path(lexicons.__file__).parent.glob("*.txt")]
    listed = frozenset().union(*map(lexicons.words, names))
    pool: dict[str, list[str]] = {}
    for text in rng.sample(texts, min(len(texts), 500)):
        for word in unlisted_words(text, listed):
            pool.setdefault(word.kind, []).append(word.text)
    while count:
        parts, size = (
            sentences(rng.choice(texts))[1:-1],
            _SHORTEST * (_LONGEST / _SHORTEST) ** rng.random(),
        )
        text = ""
        while parts and len(text) < size:
            text += parts.pop(0)
        words = list(unlisted_words(text, listed))
        if not words or not _SHORTEST <= len(text) <= _LONGEST:
            continue
        kind = rng.choice(sorted({word.kind for word in words}))
        start, old, _ = rng.choice([word for word in words if word.kind == kind])
        new, is_added = rng.choice(pool[kind]), kind != "figure" and rng.random() < 0.25
        if new != old and new.lower() not in text.lower():
            put = f"{new}{' ' * text.isascii()}{old}" if is_added else new
            yield (
                "added word" if is_added else kind,
                text,
                text[:start] + put + text[start + len(old) :],
            )
            count -= 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus")
    parser.add_argument("--count", type=int, default=3000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--show", action="store_true", help="print why each twin was removed")
    options = parser.parse_args()
    texts = [each.text_with_options() for each in read_documents([options.corpus])]
    made = list(twins(texts, options.count, options.seed))
    for name in ("overlap", "news"):
        judge, removed = Judge(Settings(method=name)), Counter[str]()
        for kind, *pair in made:
            documents = [
                Document({"text": text}, text=text, arrival=n) for n, text in enumerate(pair)
            ]
            for _, verdict in decide(judge, sign(judge, documents)).values():
                removed[kind] += verdict.duplicate
                if verdict.duplicate and options.show:
                    print(kind, verdict.details.get("differences"))
        kinds = ", ".join(f"{kind} {count}" for kind, count in (+removed).most_common())
        print(f"{name}: {removed.total()} of {len(made):,} twins removed ({kinds or 'none'})")


if __name__ == "__main__":
    main()
