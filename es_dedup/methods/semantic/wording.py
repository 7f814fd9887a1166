"""Edits that change the meaning of a passage while leaving most of its words, and its vector."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from rapidfuzz.distance import Indel, Levenshtein

from es_dedup.judging import lexicons
from es_dedup.judging.alignment import align_items
from es_dedup.judging.figures import by_value, changed_figure, figures
from es_dedup.judging.polarity import changed_negation, differ_in_opposites, opposite
from es_dedup.judging.wording import HAN, are_synonyms, names, tagged, texts_of
from es_dedup.methods.semantic import prices
from es_dedup.methods.semantic.asking import are_queries, asked
from es_dedup.methods.semantic.edits import Edits
from es_dedup.methods.semantic.order import Run, exchanged_phrases, reordered
from es_dedup.methods.semantic.passages import size_of
from es_dedup.methods.semantic.vectors import Stored, unit
from es_dedup.text.normalise import normalise
from es_dedup.text.words import Segmenter, joined

FEW_BYTES = 15  # the model finds most texts of under five characters alike
_SOME = 0.3  # with this share of words in common, those of a lone sentence must all agree
_HALF_THE_TEXT = 0.5  # the same for this share of its characters, however they are split or ordered
_HALF = 0.5  # with this share of words in common, their order is compared
_MOSTLY = 0.7  # with this share of words in common, a passage is an edit and no rewording
_SAME_THING, _SAME_ACT = 0.85, 0.7  # the cosine of synonyms; related nouns also score high
_CLAUSE_BYTES = 18  # feature words that say something of their own
_MUCH_LONGER = 1.7
_JOINS_CLAUSES = frozenset("并")  # optional in a statement; 和 joins parties, and is not


class Difference(NamedTuple):
    """Why a passage does not say what another says, with the words concerned."""

    reason: str
    own: str = ""
    other: str = ""


class Wording:
    def __init__(self, embed: Callable[[Iterable[str]], Stored]) -> None:
        self._embed = embed

    @cached_property
    def _segmenter(self) -> Segmenter:
        return Segmenter()

    def difference(
        self, passage: str, other: str, cosine: float, *, is_alone: bool
    ) -> Difference | None:
        """What tells apart two passages whose vectors are close.

        One that `is_alone` is most of its document, and must agree in every word.
        """
        own, others = normalise([passage, other]).texts()
        if own == others:
            return None
        is_translation = bool(HAN.search(own)) != bool(HAN.search(others))
        if is_alone and not is_translation and are_queries((passage, other), (own, others)):
            return self._between_queries(own, others, cosine)
        checks = (
            ("figures", lambda *sides: changed_figure(*map(figures, sides))),
            ("negation", changed_negation),
            ("opposite", opposite),
        )
        for reason, check in checks:
            if found := check(own, others):
                return Difference(reason, *found)
        if min(size_of(own), size_of(others)) < FEW_BYTES:
            return Difference("few_words")
        if size_of(own) > _MUCH_LONGER * size_of(others):
            return Difference("addition")
        if is_translation:
            return None  # it has no words in common

        new = [name for name in names(tagged(own), passage) if name not in others]
        gone = [name for name in names(tagged(others), other) if name not in own]
        if new and gone:
            return Difference("names", new[0], gone[0])
        words, other_words = self._segmenter.cut(own), self._segmenter.cut(others)
        words, other_words = ([w for w in side if w != " "] for side in (words, other_words))
        runs = list(map(Run._make, align_items(words, other_words, shortest=1)))
        shared = sum(run.size for run in runs) / min(len(words), len(other_words))
        is_light, stop_words = shared >= _MOSTLY, self._segmenter.stop_words
        if shared >= _HALF and (
            moved := exchanged_phrases(words, other_words, runs, stop_words, is_light=is_light)
        ):
            return Difference("word_order", *moved)
        if is_light and (edit := next(self._edits(words, other_words), None)):
            return edit
        if (is_alone or is_light) and (moved := reordered(words, other_words)):
            return Difference("word_order", *moved)
        characters = Indel.normalized_similarity(sorted(own), sorted(others))
        is_edit = shared >= _SOME or characters >= _HALF_THE_TEXT
        return _unmatched(own, others) if is_alone and is_edit else None

    def _between_queries(self, own: str, other: str, cosine: float) -> Difference | None:
        if min(size_of(own), size_of(other)) < FEW_BYTES:
            return Difference("few_words")
        pair = Edits(asked(own), asked(other))
        if found := pair.conflict(own, other):
            return Difference(*found)
        common = prices.Common(cosine, pair.shared_bytes)
        edit = prices.fitted().objection(pair.listed(self.likeness), common)
        return edit and Difference(edit.reason, edit.own, edit.other)

    def likeness(self, first: str, second: str) -> float:
        """The cosine of two words; but 0 for names and opposites, which a model finds alike."""
        is_opposed = any(
            differ(first, second) for differ in (opposite, differ_in_opposites, changed_negation)
        )
        if is_opposed or names(tagged(first), "") or names(tagged(second), ""):
            return 0.0
        vectors = unit(self._embed([first, second]))
        return float(vectors[0] @ vectors[1])

    def _edits(self, words: list[str], others: list[str]) -> Iterator[Difference]:
        """Words put in the place of others that are no synonyms, and clauses added."""
        own_only = set(words) - set(others) - self._segmenter.stop_words
        other_only = set(others) - set(words) - self._segmenter.stop_words
        blocks = [(0, 0, 0), *align_items(words, others), (len(words), len(others), 0)]
        for (a, b, size), (next_a, next_b, _) in pairwise(blocks):
            put, taken = words[a + size : next_a], others[b + size : next_b]
            new = joined([word for word in put if word in own_only])
            old = joined([word for word in taken if word in other_only])
            if size_of(new) - size_of(old) >= _CLAUSE_BYTES:
                yield Difference("addition", joined(put), joined(taken))
            elif new and old and not self._are_synonyms(new, old):
                yield Difference("wording", new, old)

    def _are_synonyms(self, first: str, second: str) -> bool:
        if are_synonyms([first], [second]):
            return True
        # jieba tags nouns n..., and the words of other scripts eng.
        are_things = all(any(tag[0] in "ne" for _, tag in tagged(side)) for side in (first, second))
        vectors = unit(self._embed([first, second]))
        return bool(vectors[0] @ vectors[1] >= (_SAME_THING if are_things else _SAME_ACT))


def _unmatched(text: str, other: str) -> Difference | None:
    """A lone statement keeps its order. Only optional words come or go, and listed synonyms."""
    sides = _with_same_links(text, other), other
    words, others = (tagged(by_value(each, figures(each))) for each in sides)
    optional = lexicons.words("function_words", "optional") | _JOINS_CLAUSES
    edits = Edits(words, others, are_asked=False).listed(lambda *_: 0)
    telling = [e for e in edits if (e.own and e.other) or e.own + e.other not in optional]
    if not (changed := [edit for edit in telling if edit.reason == "wording"]):
        return next((Difference(edit.reason, edit.own, edit.other) for edit in telling), None)
    own, rival = joined([edit.own for edit in changed]), joined([edit.other for edit in changed])
    return Difference("wording", own, rival)


def _with_same_links(text: str, other: str) -> str:
    """`text` with the other's linking words for their synonyms, as these move jieba's cuts.

    It reads 出生/在 but 出/生于, which would share no word.
    """
    links = lexicons.words("function_words").intersection(texts_of(tagged(text) + tagged(other)))
    letters = list(text)
    for edit in Levenshtein.editops(text, other):
        if edit.tag == "replace":
            own, rival = text[edit.src_pos], other[edit.dest_pos]
            if not links.isdisjoint((own, rival)) and are_synonyms([own], [rival]):
                letters[edit.src_pos] = rival
    return "".join(letters)
