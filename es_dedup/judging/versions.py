"""Do two texts that both stay tell one story, or do they only look alike?

A version adds, cuts and rewrites. A lookalike puts another date, figure or name in the same place,
and rules refuse it. That leaves texts which share a passage, such as a product's description,
under headlines of their own. A logistic model weighs those; `benchmarks/stories.py` fits it.
Sizes are in Chinese characters, and a word counts as two.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise
from operator import attrgetter, mul
from typing import NamedTuple

from es_dedup.judging.alignment import Block, align
from es_dedup.judging.articles import Article, Stated
from es_dedup.judging.headlines import title_difference, warns
from es_dedup.judging.published import days_between
from es_dedup.judging.screen import TextPairs, estimates
from es_dedup.judging.titles import announces_exhibit, without_noise, without_shared_noise
from es_dedup.judging.wording import names, tagged
from es_dedup.text.folding import fold_in_place, from_codes
from es_dedup.text.numerals import numbers

_RUN = 4  # units in a row, by which a share is estimated
_LEAST_SHARE, _LEAST_BARE = 0.45, 0.4  # of the shorter text: as estimated, and without furniture
_ALL = 0.97  # of the shorter text
_REPRINT, _NEWS_DAYS = 0.9, 45  # after so long, a smaller share is reused wording for a new event
_BACKGROUND = 0.3  # of the longer text, at most
_IN_LEAD, _ANYWHERE = 0.13, 0.2  # such a share of its figures, replaced, makes another bulletin
_SLOT_UNITS = 6  # a longer stretch in the place of another is a rewrite
_NAME_UNITS = 12  # unless it has another name
_LEAST_SHARED = 16  # a smaller size in common is a stock phrase
_OWN_PART = 8  # a size of this much, at the start or the end, says something of its own
_OPENING = 100  # the size within which a text names its subject
_ARTICLE = 250  # a text of this size is more than a flash
_INTRODUCTION = 550  # a larger size is no mere introduction to pictures
_DATE_UNITS = tuple("日月期届")
_TERM = re.compile(r"[^\W\d\u3040-\u9fff]{2,}|(?=([\u3040-\u9fff]{2}))")


class Evidence(NamedTuple):
    """What the model reads. Headings are the titles or, if one is missing, the first sentences."""

    known: float  # the share of a heading's terms that the other document has; the greater of two
    unknown: float  # the rest of them, where the two headings are alike
    own: float  # the share of the shorter one's heading that only its own text bears out
    rivals: float  # units, such as 元, for which the two leads give other figures
    edits: float  # the logarithm of how many small places differ in words
    size: float  # and that of how much the two share
    is_held: float  # the longer has all of the shorter
    is_even: float  # they are of one length, as two fillings of a form are
    is_exhibit: float  # a few lines beside pictures, under another title


WEIGHTS = Evidence(
    known=1.45,
    unknown=-1.45,
    own=-4.64,
    rivals=-1.49,
    edits=0.34,
    size=0.45,
    is_held=1.12,
    is_even=-1.35,
    is_exhibit=-1.27,
)
BIAS = -1.79


def may_share(pairs: TextPairs) -> list[bool]:
    """A quick look at many pairs: does the longer text hold enough of the shorter?"""
    ordered = [pair if len(pair[0]) <= len(pair[1]) else pair[::-1] for pair in pairs]
    return [share >= _LEAST_SHARE for share in shares(ordered)]


def shares(pairs: TextPairs) -> list[float]:
    """About how much of each pair's first text the second has."""
    return estimates(pairs, _RUN)[0].tolist() if pairs else []


def closeness(later: Article, earlier: Article) -> float:
    """0, or for two versions of one story, how sure the model is."""
    pair = Comparison(later, earlier)
    if pair.differ_plainly():
        return 0.0
    odds = sum(map(mul, WEIGHTS, pair.evidence())) + BIAS
    return 0.0 if odds <= 0 or pair.differ_in_subject() else 1 / (1 + math.exp(-odds))


class _Slot(NamedTuple):
    """A few units of each text that stand between the same two shared blocks."""

    words: str
    other_words: str
    own: tuple[int, int]
    other: tuple[int, int]

    def has_other_figure(self) -> bool:
        own, others = ({value.lstrip("0") for value in numbers(words)} for words in self[:2])
        return bool(own - others and others - own)


class Comparison:
    def __init__(self, later: Article, earlier: Article) -> None:
        self._short, self._long = a, b = sorted((later, earlier), key=lambda e: (len(e), e.whole))
        self._has_grown = later is b
        self._are_titled = bool(a.title and b.title)
        self._is_correction = a.title != b.title and (
            warns(a.title, b.title) or warns(b.title, a.title)
        )

    def differ_plainly(self) -> bool:
        """Have they other dates or figures in the same places, or too little in common?"""
        short = self._short
        if not len(short) or self._lead_differently():
            return True
        if self._size < _LEAST_SHARED or self._share < _LEAST_BARE:
            return True
        if self._share < _REPRINT and days_between(short.record, self._long.record) > _NEWS_DAYS:
            return True
        days = sum(
            "日" in short.text.folded[short.words(i, j + 1)] for _, _, (i, j), _ in self._refilled
        )
        is_refilled = days > 1 or self._are_many(len(self._refilled), _ANYWHERE)
        return (is_refilled and not self._is_correction) or self._is_background()

    def differ_in_subject(self) -> bool:
        """This takes longest, so it is asked last."""
        if self._is_correction:
            return False
        return self._swap_names() or (
            self._titles_differ() if self._are_titled else self._part_ways()
        )

    def evidence(self) -> Evidence:
        short, long = self._short, self._long
        terms, others = map(_terms, self._headings)
        known = max(_part(terms, long.whole.__contains__), _part(others, short.whole.__contains__))
        are_alike = 2 * len(terms & others) >= min(len(terms), len(others))
        is_caption = terms != others and self._size < _INTRODUCTION
        return Evidence(
            known=known,
            unknown=(1 - known) * are_alike,
            own=_part(terms, lambda term: term in short.text.folded and term not in long.whole),
            rivals=min(len(self._rivals(attrgetter("unit"))), 3),
            edits=math.log1p(len(self._slots) - len(self._refilled)),
            size=math.log(min(self._size, _INTRODUCTION)),
            is_held=self._share > _ALL,
            is_even=self._is_even,
            is_exhibit=is_caption and any(announces_exhibit(e.given_title) for e in (short, long)),
        )

    @cached_property
    def _blocks(self) -> list[Block]:
        return align(self._short.codes, self._long.codes, self._short.pauses, self._long.pauses)

    @cached_property
    def _size(self) -> float:
        return sum(size for _, _, size in self._blocks) * self._short.unit_size

    @property
    def _is_even(self) -> bool:
        return len(self._short) > 0.9 * len(self._long)

    @property
    def _share(self) -> float:
        """Of the shorter text."""
        return self._size / (len(self._short) * self._short.unit_size)

    @cached_property
    def _slots(self) -> list[_Slot]:
        return list(_slots(self._short, self._long, self._blocks, _SLOT_UNITS))

    @cached_property
    def _refilled(self) -> list[_Slot]:
        return list(filter(_Slot.has_other_figure, self._slots))

    @cached_property
    def _passages(self) -> list[Block]:
        """The blocks that are no chance."""
        return [each for each in self._blocks if each[2] > _SLOT_UNITS] or self._blocks

    @cached_property
    def _titles(self) -> tuple[str, str]:
        given = self._short.given_title, self._long.given_title
        return without_shared_noise(*map(without_noise, given))

    @cached_property
    def _headings(self) -> list[str]:
        if not self._are_titled:
            return [self._short.first_sentence, self._long.first_sentence]
        return [from_codes(fold_in_place(title)[0]) for title in self._titles]

    @cached_property
    def _new_figures(self) -> tuple[list[Stated], list[Stated]]:
        """Those in each lead that the other document lacks. A correction is there to change one."""
        own = [] if self._is_correction else self._short.figures_not_in(self._long)
        return own, self._long.figures_not_in(self._short) if own else []

    def _rivals(self, kind: Callable[[Stated], str | bool]) -> set[str | bool]:
        """The kinds of figure of which each lead has one of its own."""
        own, others = self._new_figures
        return {*filter(None, map(kind, own))}.intersection(map(kind, others))

    def _lead_differently(self) -> bool:
        issued = self._short.issued, self._long.issued
        if all(issued) and issued[0] != issued[1]:  # though one may well forecast the other's day
            return True
        if not all(self._new_figures):
            return False
        slots, units = self._rivals(attrgetter("slot")), self._rivals(attrgetter("unit"))
        return bool(
            len(slots) > 1
            or any(str(slot).endswith(_DATE_UNITS) for slot in slots)
            or self._rivals(lambda each: each.is_in_title and f" {each.unit}")
            or self._are_many(len(units) if len(units) > 1 else len(slots), _IN_LEAD)
        )

    def _are_many(self, replaced: int, share: float) -> bool:
        agreed = len(self._short.numbers & self._long.numbers) if replaced else 0
        return replaced > share * (replaced + agreed + 1)

    def _is_background(self) -> bool:
        """Does a long text only recall an earlier one, far down and under another heading?"""
        long = self._long
        if not self._has_grown or self._size > _BACKGROUND * len(long) * long.unit_size:
            return False
        start = min(j for _, j, _ in self._passages) * long.unit_size
        known = _part(_terms(self._headings[1]), self._short.whole.__contains__)
        return (
            start > _OPENING and known < 0.5 and not (self._share > _ALL and self._size > _ARTICLE)
        )

    def _titles_differ(self) -> bool:
        """Would each title keep its text from being removed as a copy of the other?"""
        short, long = self._short, self._long
        return bool(
            short.title != long.title
            and title_difference(*self._titles[::-1], long.text, short.text)
            and title_difference(*self._titles, short.text, long.text)
        )

    def _part_ways(self) -> bool:
        """Does each open, or each end, in words of its own? Then what they share may be a form."""
        if len(blocks := self._passages) > 2 and self._size > _ARTICLE:
            return False  # a form or a header is taken over as it is
        opening = min(min(i, j) for i, j, _ in blocks)
        ending = min(min(len(self._short) - i, len(self._long) - j) - size for i, j, size in blocks)
        return max(opening, ending) * self._short.unit_size >= _OWN_PART

    def _swap_names(self) -> bool:
        """Does an opening have another subject in the same place?"""
        short, long = self._short, self._long
        times = Counter(each[:2] for each in self._slots)
        for word, rival, own, other in _slots(short, long, self._blocks, _NAME_UNITS):
            if min(own[0], other[0]) * short.unit_size > _OPENING:
                continue
            if (word, rival) in times and self._are_subjects(word, rival, times[word, rival]):
                return True
            if _is_name(short, *own, long) and _is_name(long, *other, short):
                return True
        return False

    def _are_subjects(self, word: str, rival: str, times: int) -> bool:
        """With titles, each names only its own. Without, a form has been filled in with them."""
        if self._are_titled:
            places = [each in heading for each in (word, rival) for heading in self._headings]
            return min(len(word), len(rival)) > 1 and places == [True, False, False, True]
        is_form = times > 1 or (self._is_even and self._size < _ARTICLE)
        return is_form and word not in self._long.whole and rival not in self._short.whole


def _slots(first: Article, second: Article, blocks: list[Block], most: int) -> Iterator[_Slot]:
    ends = [(0, 0, 0), *blocks, (len(first), len(second), 0)]
    for (i, j, size), (next_i, next_j, _) in pairwise(ends):
        if 0 < next_i - i - size <= most and 0 < next_j - j - size <= most:
            own, other = (i + size, next_i), (j + size, next_j)
            words = first.text.folded[first.words(*own)], second.text.folded[second.words(*other)]
            yield _Slot(*words, own, other)


def _is_name(article: Article, start: int, end: int, other: Article) -> bool:
    """Are these units part of a name that the other document lacks?"""
    around = article.words(start - 2, end + 2)
    found = names(tagged(article.text.folded[around]), f"a {article.text.plain[around]}")
    return any(name not in other.whole for name in found)


def _terms(heading: str) -> set[str]:
    """Pairs of Chinese characters, and the stems of words."""
    return {each[1] or each[0][:5] for each in _TERM.finditer(heading)}


def _part(terms: set[str], test: Callable[[str], bool]) -> float:
    return sum(map(test, terms)) / max(len(terms), 1)
