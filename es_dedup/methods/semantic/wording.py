"""Edits that change the meaning of a passage while leaving most of its words, and its vector."""

import re
from collections.abc import Callable, Iterable, Iterator
from difflib import Match, SequenceMatcher
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

from es_dedup.methods.semantic.passages import size_of
from es_dedup.methods.semantic.vectors import Stored, unit
from es_dedup.text.names import names_in, tagged
from es_dedup.text.normalise import normalise
from es_dedup.text.statements import changed_figure, changed_negation, opposite_direction
from es_dedup.text.words import Segmenter, joined

_FEW_BYTES = 15  # the model finds most texts of under five characters alike
_HALF = 0.5  # with this share of words in common, their order is compared
_MOSTLY = 0.7  # with this share of words in common, a passage is an edit and no rewording
_SAME_THING, _SAME_ACT = 0.85, 0.7  # the cosine of synonyms; related nouns also score high
_CLAUSE_BYTES = 18  # feature words that say something of their own
_MUCH_LONGER = 1.7

_HAN = re.compile("[\u3400-\u9fff]")
_VOICE = frozenset(["把", "被", "by"])  # these turn a sentence round and keep its meaning
_CONJUNCTIONS = frozenset(["和", "与", "及", "以及", "或", "或者", "跟", "同", "and", "or"])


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

    def difference(self, passage: str, other: str) -> Difference | None:
        """For two passages whose vectors are close: what tells them apart all the same."""
        own, others = normalise([passage, other]).texts()
        if own == others:
            return None
        checks = (
            ("figures", changed_figure),
            ("negation", changed_negation),
            ("opposite", opposite_direction),
        )
        for reason, check in checks:
            if found := check(own, others):
                return Difference(reason, *found)
        if min(size_of(own), size_of(others)) < _FEW_BYTES:
            return Difference("few_words")
        if size_of(own) > _MUCH_LONGER * size_of(others):
            return Difference("addition")
        if bool(_HAN.search(own)) != bool(_HAN.search(others)):
            return None  # a translation has no words in common

        names = [name for name in names_in(passage, own) if name not in others]
        other_names = [name for name in names_in(other, others) if name not in own]
        if names and other_names:
            return Difference("name", names[0], other_names[0])
        words, other_words = self._segmenter.cut(own), self._segmenter.cut(others)
        words, other_words = ([w for w in side if w != " "] for side in (words, other_words))
        runs = _shared_runs(words, other_words)
        shared = sum(run.size for run in runs) / min(len(words), len(other_words))
        if shared >= _HALF and (exchange := self._exchange(words, other_words, runs, shared)):
            return exchange
        return next(self._edits(words, other_words), None) if shared >= _MOSTLY else None

    def _exchange(
        self, words: list[str], others: list[str], runs: list[Match], shared: float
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
        matcher = SequenceMatcher(None, words, others, autojunk=False)
        for _, start, stop, other_start, other_stop in matcher.get_opcodes():
            put, taken = words[start:stop], others[other_start:other_stop]
            new = joined([word for word in put if word in own_only])
            old = joined([word for word in taken if word in other_only])
            if size_of(new) - size_of(old) >= _CLAUSE_BYTES:
                yield Difference("addition", joined(put), joined(taken))
            elif new and old and not self._are_synonyms(new, old):
                yield Difference("wording", new, old)

    def _are_synonyms(self, first: str, second: str) -> bool:
        # jieba tags nouns n..., and the words of other scripts eng or x.
        are_things = all(
            any(tag[0] in "nex" for _, tag in tagged(side)) for side in (first, second)
        )
        vectors = unit(self._embed([first, second]))
        return bool(vectors[0] @ vectors[1] >= (_SAME_THING if are_things else _SAME_ACT))


def _shared_runs(words: list[str], others: list[str]) -> list[Match]:
    """The runs of words that both have, in any order, taking the longest first."""
    left: list[str | int] = list(words)
    right: list[str | int] = list(others)
    runs = []
    while (run := SequenceMatcher(None, left, right, autojunk=False).find_longest_match()).size:
        runs.append(run)
        left[run.a : run.a + run.size] = [0] * run.size
        right[run.b : run.b + run.size] = [1] * run.size
    return sorted(runs)
