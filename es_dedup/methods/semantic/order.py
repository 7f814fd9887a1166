"""Words that have changed places, and the meaning with them. A vector hardly sees it."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection
from itertools import combinations, pairwise
from typing import NamedTuple

from es_dedup.judging import lexicons
from es_dedup.judging.alignment import align_items
from es_dedup.judging.wording import Word, texts_of
from es_dedup.methods.semantic.asking import light_words
from es_dedup.text.words import joined

Sides = tuple[str, str]

_VOICE = frozenset(["把", "被", "by"])  # these turn a sentence round and keep its meaning
_CONJUNCTIONS = frozenset(["和", "与", "及", "以及", "或", "或者", "跟", "同", "and", "or"])
_TOKEN = re.compile(r"[a-z0-9]+|\S")


class Run(NamedTuple):
    a: int
    b: int
    size: int


def exchanged_phrases(
    words: list[str],
    others: list[str],
    runs: list[Run],
    stop_words: Collection[str],
    *,
    is_light: bool,
) -> Sides | None:
    """Two runs that changed places around other words: A sued B, and B sued A.

    A clause that moves as a whole touches its neighbour in one text or the other. That is
    enough in a rewording. In a light edit, the two must touch in both.
    """
    telling = [run for run in runs if set(words[run.a : run.a + run.size]).difference(stop_words)]
    for first, second in combinations(telling, 2):
        if first.b < second.b:
            continue
        gap = set(words[first.a + first.size : second.a]) - _CONJUNCTIONS
        other_gap = set(others[second.b + second.size : first.b]) - _CONJUNCTIONS
        is_parted = (gap or other_gap) if is_light else (gap and other_gap)
        # 被 stands between the two, and 把 before them.
        voice = _VOICE & gap | {"把"}.intersection(words[: first.a])
        other_voice = _VOICE & other_gap | {"把"}.intersection(others[: second.b])
        if is_parted and voice == other_voice:
            own, other = (joined(words[run.a : run.a + run.size]) for run in (first, second))
            return own, other
    return None


def reordered(words: list[str], others: list[str]) -> Sides | None:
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
    return next(((a, b) for a, b in zip(*orders, strict=True) if a != b), None)


def shared_runs(text: str, other: str) -> list[tuple[int, str]]:
    """The runs that both have, in the order of `text`, each with its place in `other`."""
    own = _TOKEN.findall(text)
    aligned = align_items(own, _TOKEN.findall(other), 1)
    return [(j, joined(own[i : i + size])) for i, j, size in aligned]


def exchanged_parts(text: str, other: str) -> Sides | None:
    """Two parts of a query that change places around a third: 猫怕狗 and 狗怕猫."""
    asking = lexicons.words("asking", "asks", "polite")
    for (first, left), (middle, between), (last, right) in combinations(
        shared_runs(text, other), 3
    ):
        is_even = between in lexicons.words("asking", "even") or not asking.isdisjoint(
            (left, right)
        )
        if first > middle > last and not is_even:
            return left, right
    return None


def rebound(words: list[Word], others: list[Word]) -> Sides | None:
    """A word that belongs to another in each query: 他的师父是谁 and 他是谁的师父."""

    def bonds(side: list[Word]) -> dict[str, set[str]]:
        """For a word after 的 in an equation, the two before that. For 什么, its nouns."""
        found, texts = defaultdict(set), texts_of(side)
        for at, ((word, _), (after, tag)) in enumerate(pairwise(side)):
            if word == "的" and "是" in texts:
                found[after].update(texts[max(at - 2, 0) : at])
            elif word == "什么" and tag[0] == "n":
                found[word].add(after)
        return found

    own, other = bonds(words), bonds(others)
    shared = set(texts_of(words)).intersection(texts_of(others)) - light_words()
    for word in sorted(own.keys() & other.keys()):
        new, old = own[word] & shared, other[word] & shared
        if new and old and new.isdisjoint(old):
            return min(new), min(old)
    return None
