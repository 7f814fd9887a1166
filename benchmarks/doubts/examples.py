"""The pairs that the model is fitted to: real ones, and real texts with a telling edit.

labels.tsv is model-labelled, from each pair's titles and differences; pairs in doubt are left out.
They are the corpora's other pairs that have unexplained edits, and no figure, name or title that
tells. No text of a set-aside pair is used.
"""

import random
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmarks.doubts.fitting import Example
from benchmarks.doubts.telling import ANY, SURE, Teller
from benchmarks.planting import Record
from benchmarks.reposts import is_aside, read
from benchmarks.stories.pairs import further_pairs, groups_of
from es_dedup import compare
from es_dedup.documents import Document
from es_dedup.judging.doubts import Measures, measures
from es_dedup.judging.story import Story
from es_dedup.judging.weighing import by_rule
from es_dedup.methods.overlap import Overlap
from es_dedup.methods.prose import ProseOptions

About = tuple[str, str, int, float]  # the first fields of an `Example`

_REAL = {"copy": 1, "version": 2, "distinct": 4}  # weights, by the harm of a wrong verdict
# For one, two and three edits in a text: how many pairs, and what each weighs.
_MADE = {1: (9000, 0.25), 2: (2000, 0.15), 3: (1500, 0.02)}
_TRIES_IN_REPOSTS, _IN_REPOST = 14, 0.015
_SHORTEST, _LONGEST = 300, 2500  # characters of a text that is edited

_METHOD = Overlap(0.8, ProseOptions())


def labelled(folder: Path) -> list[Record]:
    pairs = read(folder / "pairs_reposts.jsonl.gz")
    further = further_pairs(folder) + further_pairs(folder, Path(__file__).with_name("labels.tsv"))
    aside = [pair for pair in pairs if is_aside(pair["first"]["text"])]
    aside += [pair for pair in further if pair.get("drawn") == "set aside"]
    held = set(_texts(aside))
    return [pair for pair in pairs + further if held.isdisjoint(_texts([pair]))]


def examples(pairs: Sequence[Record]) -> list[Example]:
    return [Example(*about, *_read(*pair)) for about, pair in _trials(pairs)]


def _trials(pairs: Sequence[Record]) -> Iterator[tuple[About, tuple[Record, Record]]]:
    sources = {
        pair[side]["text"]: (pair["corpus"], group)
        for pair, group in zip(pairs, groups_of(pairs), strict=True)
        for side in ("first", "second")
    }
    texts = [text for text in sources if _SHORTEST < len(text) < _LONGEST]
    teller, rng = Teller(texts, 0), random.Random(0)
    for pair in filter(_passes_threshold, pairs):
        first, second = pair["first"], pair["second"]
        source = sources[first["text"]]
        yield (pair["label"], *source, _REAL[pair["label"]]), (first, second)
        if pair["label"] != "copy" or _read(first, second)[0]:
            continue
        for _ in range(_TRIES_IN_REPOSTS):
            if made := teller.edit((first["text"], second["text"]), SURE):
                kind, (keeper, text) = made
                edited = {**first, "text": keeper}, {**second, "text": text}
                yield (f"{kind} in a repost", *source, _IN_REPOST), edited
    for edits, (count, weight) in _MADE.items():
        for given in rng.choices(texts, k=count):
            both = given, given
            for _ in range(edits):
                kind, both = teller.edit(both, ANY) or ("", both)
            edited = {"text": both[0]}, {"text": teller.copy_edited(both[1])}
            if kind:
                yield (kind if edits == 1 else f"{edits} edits", *sources[given], weight), edited


def _passes_threshold(pair: Record) -> bool:
    verdict = compare(pair["first"], pair["second"], method="news").verdict
    return verdict.duplicate or verdict.variant


def _read(first: Record, second: Record) -> tuple[bool, list[Measures]]:
    """Whether a rule keeps the second; and if not, each place that the model is asked about."""
    keeper, document = (Document(each, text=each["text"]) for each in (first, second))
    own, other = Story(document.text), Story(keeper.text)
    differences = _METHOD.differences(document, keeper, own, other)
    found = by_rule(differences, own, other, _METHOD.table, all_of_them=False)
    asked = [] if found.telling else found.doubtful
    return bool(found.telling), [measures(each, own, other) for each in asked]


def _texts(pairs: Sequence[Record]) -> list[str]:
    return sorted({pair[side]["text"] for pair in pairs for side in ("first", "second")})
