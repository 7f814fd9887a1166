"""Edits that change the meaning of a passage while leaving most of its words, and its vector."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import combinations, pairwise
from typing import NamedTuple

from rapidfuzz.distance import Indel

from es_dedup.judging.alignment import align_items
from es_dedup.judging.changes import unexplained
from es_dedup.judging.figures import by_value, changed_figure, figures
from es_dedup.judging.polarity import changed_negation, differ_in_opposites, opposite
from es_dedup.judging.wording import HAN, are_synonyms, names, tagged, texts_of
from es_dedup.methods.semantic import prices, queries
from es_dedup.methods.semantic.passages import size_of
from es_dedup.methods.semantic.vectors import Stored, unit
from es_dedup.text.normalise import normalise
from es_dedup.text.words import Segmenter, joined

FEW_BYTES = 15  # the model finds most texts of under five characters alike
_SOME = 0.3  # with this share of words in common, those of a lone sentence must all agree
_HALF_THE_TEXT = 0.5  # the same for this share of its characters, however words are split
_HALF = 0.5  # with this share of words in common, their order is compared
_MOSTLY = 0.7  # with this share of words in common, a passage is an edit and no rewording
_SAME_THING, _SAME_ACT = 0.85, 0.7  # the cosine of synonyms; related nouns also score high
_CLAUSE_BYTES = 18  # feature words that say something of their own
_MUCH_LONGER = 1.7

_VOICE = frozenset(["把", "被", "by"])  # these turn a sentence round and keep its meaning
_CONJUNCTIONS = frozenset(["和", "与", "及", "以及", "或", "或者", "跟", "同", "and", "or"])


class Difference(NamedTuple):
    """Why a passage does not say what another says, with the words concerned."""

    reason: str
    own: str = ""
    other: str = ""


class Run(NamedTuple):
    a: int
    b: int
    size: int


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
        if (
            is_alone
            and not is_translation
            and all(map(queries.is_query, (passage, other), (own, others)))
        ):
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
        if shared >= _HALF and (exchange := self._exchange(words, other_words, runs, shared)):
            return exchange
        if shared >= _MOSTLY and (edit := next(self._edits(words, other_words), None)):
            return edit
        if (is_alone or shared >= _MOSTLY) and (moved := _reordered(words, other_words)):
            return moved
        is_edit = shared >= _SOME or Indel.normalized_similarity(own, others) >= _HALF_THE_TEXT
        return self._unmatched(own, others) if is_alone and is_edit else None

    def _unmatched(self, text: str, other: str) -> Difference | None:
        """Words of either sentence that nothing in the other stands for."""
        words, other_words = (tagged(by_value(each, figures(each))) for each in (text, other))
        rest = unexplained(words, other_words, "", ())
        own, others = (
            [word for word in texts_of(side) if word[1:] and not word.isdigit()]
            for side in rest[:2]
        )
        if rest.is_reordered and own:  # who does what can no longer be followed
            return Difference("word_order", joined(own), joined(others))
        for word in list(own):
            alike = (w for w in others if self.likeness(word, w) >= queries.SAME_WORD)
            if same := next(alike, None):
                own.remove(word)
                others.remove(same)
        return Difference("wording", joined(own), joined(others)) if own or others else None

    def _between_queries(self, own: str, other: str, cosine: float) -> Difference | None:
        if min(size_of(own), size_of(other)) < FEW_BYTES:
            return Difference("few_words")
        pair = queries.Questions(own, other)
        if conflict := pair.conflict():
            return Difference(*conflict)
        edit = prices.fitted().objection(pair.edits(self.likeness), cosine)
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

    def _exchange(
        self, words: list[str], others: list[str], runs: list[Run], shared: float
    ) -> Difference | None:
        """Two runs that changed places around other words: A sued B, and B sued A.

        A clause that moves as a whole touches its neighbour in one text or the other. That is
        enough in a rewording. In a light edit, the two must touch in both.
        """
        stop_words = self._segmenter.stop_words
        telling = [run for run in runs if set(words[run.a : run.a + run.size]) - stop_words]
        for first, second in combinations(telling, 2):
            if first.b < second.b:
                continue
            gap = set(words[first.a + first.size : second.a]) - _CONJUNCTIONS
            other_gap = set(others[second.b + second.size : first.b]) - _CONJUNCTIONS
            is_parted = (gap or other_gap) if shared >= _MOSTLY else (gap and other_gap)
            # 被 stands between the two, and 把 before them.
            voice = _VOICE & gap | {"把"}.intersection(words[: first.a])
            other_voice = _VOICE & other_gap | {"把"}.intersection(others[: second.b])
            if is_parted and voice == other_voice:
                moved = (joined(words[run.a : run.a + run.size]) for run in (first, second))
                return Difference("word_order", *moved)
        return None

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


def _reordered(words: list[str], others: list[str]) -> Difference | None:
    """Two words that both have once, in another order. A list or a passive may turn them round."""
    if _VOICE.intersection(words) != _VOICE.intersection(others):
        return None
    counts, other_counts = Counter(words), Counter(others)
    once = {word for word in words if word[1:] and counts[word] == other_counts[word] == 1}
    orders = []
    for side in map(list, (words, others)):
        for at in range(1, len(side) - 1):
            if side[at] in _CONJUNCTIONS:
                side[at - 1], side[at + 1] = sorted((side[at - 1], side[at + 1]))
        orders.append([word for word in side if word in once])
    return next(
        (Difference("word_order", a, b) for a, b in zip(*orders, strict=True) if a != b), None
    )
