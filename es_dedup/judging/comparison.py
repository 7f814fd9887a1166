"""Two articles side by side: the evidence that `versions` weighs, and what plainly parts them.

Sizes are in Chinese characters, and a word counts as two.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import pairwise
from os.path import commonprefix
from typing import NamedTuple

from es_dedup.judging.alignment import Block, align
from es_dedup.judging.articles import Article, Stated
from es_dedup.judging.headlines import title_difference, warns
from es_dedup.judging.published import days_between
from es_dedup.judging.story import letters_of
from es_dedup.judging.titles import announces_exhibit, without_noise, without_shared_noise
from es_dedup.judging.wording import names, tagged
from es_dedup.support.caching import cached_property
from es_dedup.text.folding import fold_in_place, from_codes
from es_dedup.text.numerals import numbers

_LEAST_BARE = 0.4  # of the shorter text without its furniture, what the longer must have
_REPRINT, _NEWS_DAYS = 0.9, 45  # after so long, a smaller share is reused wording for a new event
_BACKGROUND = 0.3  # of the longer text, at most
_UNRELATED = 0.8  # of a heading's terms, if the other document lacks more
_FRAME = 0.4  # of the shorter title, if two are of one series
_SLOT_UNITS = 6  # a longer stretch in the place of another is a rewrite
_NAME_UNITS = 12  # unless it has another name
_LEAST_SHARED = 16  # a smaller size in common is a stock phrase
_OWN_PART = 8  # a size of this much, at the start or the end, says something of its own
_OPENING, _CLOSING = 100, 60  # the sizes within which a text names its subject, and signs off
_ARTICLE = 250  # a text of this size is more than a flash
_DATE_UNITS = tuple("日月期届")
# Stems in other scripts; in Chinese, a term is two characters and a word is one.
_TERM = re.compile(r"[^\W\d\u3040-\u9fff]{2,}|(?=([\u3040-\u9fff]{2}))")
_WORD = re.compile(r"[^\W\d\u3040-\u9fff]{2,}|([\u3040-\u9fff])")
_REPORTING = re.compile("表示|说|称|指出|介绍|认为|强调|记者|said")


class _Slot(NamedTuple):
    """A few units of each text that stand between the same two shared blocks."""

    words: str
    other_words: str
    own: tuple[int, int]
    other: tuple[int, int]

    def has_other_figure(self) -> bool:
        own, others = ({value.lstrip("0") for value in numbers(words)} for words in self[:2])
        return bool(own - others and others - own)


class _Heading(NamedTuple):
    """Of its terms or its words, those that the other document lacks."""

    new: float  # their share
    borne_out: int  # how many of them its own text has


class Comparison:
    """Its public attributes are the evidence. Counts and sizes among them are logarithms.

    Headings are the titles or, if one is missing, the first sentences.
    """

    bias = 1  # for the constant among the weights

    def __init__(self, later: Article, earlier: Article) -> None:
        self._short, self._long = a, b = sorted((later, earlier), key=lambda e: (len(e), e.whole))
        self._has_grown = later is b
        self._are_titled = bool(a.title and b.title)
        self._is_correction = a.title != b.title and (
            warns(a.title, b.title) or warns(b.title, a.title)
        )

    def differ_plainly(self) -> bool:
        """Have they other dates or figures in the same places, or too little in common?"""
        if not len(self._short) or self._lead_differently():
            return True
        if self._size < _LEAST_SHARED or self.share < _LEAST_BARE or self._is_background():
            return True
        if not self._are_titled and self._part_ways():
            return True
        records = self._short.record, self._long.record
        return self.share < _REPRINT and days_between(*records) > _NEWS_DAYS

    def differ_as_forms(self) -> bool:
        """Is it one form with another name? The model knows news, where long texts seldom are.

        This takes longest, so it is asked last.
        """
        if not self._are_titled or self._short.title == self._long.title:
            return self._swap_names()
        return not self._is_correction and self._swap_subjects()

    @property
    def share(self) -> float:
        """How much of the shorter text the longer has."""
        return self._size / (len(self._short) * self._short.unit_size)

    @property
    def size(self) -> float:
        """Of what they share."""
        return math.log1p(self._size)

    @property
    def twins(self) -> bool:
        """Are they of one length, though a heading has words that the other document lacks?"""
        return self._is_even and any(each.new for each in self._words)

    @property
    def refilled(self) -> float:
        """The share of their figures that have another in their place."""
        agreed = len(self._short.numbers & self._long.numbers) if self._refills else 0
        return self._refills / (self._refills + agreed + 1)

    @property
    def refilled_often(self) -> float:
        """How many have, in a size of 50; at most 1."""
        return min(50 * self._refills / self._size, 1)

    @property
    def rival_figures(self) -> float:
        """Those in each lead that the other document lacks; the fewer of two."""
        return math.log1p(min(map(len, self._new_figures)))

    @property
    def edits(self) -> float:
        """Small places that differ in words."""
        return math.log1p(len(self._slots) - self._refills)

    @property
    def same_day(self) -> bool:
        return bool(self._short.days & self._long.days)

    @property
    def other_day(self) -> bool:
        """Does each lead name a day that the other does not?"""
        own, others = self._short.days, self._long.days
        return bool(own - others and others - own)

    @property
    def opening(self) -> float:
        """What both have of their own before the first shared passage."""
        return math.log1p(self._opening * self._short.unit_size)

    @cached_property
    def lead(self) -> float:
        """How much of the longer text's start the shorter has."""
        return self._shared_in(0, _OPENING / self._long.unit_size)

    @property
    def tail(self) -> float:
        """And of its end."""
        return self._shared_in(len(self._long) - _CLOSING / self._long.unit_size, len(self._long))

    @cached_property
    def reporting(self) -> float:
        """Words such as `said` in what they share. Blurbs and footers have few."""
        text, words = self._short.text.folded, self._short.words
        passages = (text[words(i, i + size)] for i, _, size in self._passages)
        return math.log1p(len(_REPORTING.findall("\n".join(passages))))

    @property
    def unknown(self) -> float:
        """The share of the shorter one's heading that the longer lacks, word by word."""
        return self._words[0].new

    @property
    def both_unknown(self) -> float:
        """That share for each heading; the smaller of two."""
        return min(each.new for each in self._words)

    @property
    def rival_headings(self) -> bool:
        """Has each heading a term that only its own text bears out?"""
        return all(each.borne_out for each in self._terms)

    @property
    def rival_words(self) -> float:
        """How many such words; the fewer of two."""
        return math.log1p(min(each.borne_out for each in self._words))

    @property
    def framed(self) -> float:
        """If the headings are one frame around other words: how much of the shorter it is."""
        own, other = map(letters_of, self._headings)
        ends = [own, other], [own[::-1], other[::-1]]
        size = sum(len(commonprefix(each)) for each in ends)  # noqa: RUF071
        least = min(len(own), len(other))
        return size / least if size < least else 0

    @property
    def exhibits(self) -> bool:
        """Do both show pictures, under other titles? A gallery repeats its introduction."""
        titles = self._short.given_title, self._long.given_title
        return self._short.title != self._long.title and all(map(announces_exhibit, titles))

    @property
    def _is_even(self) -> bool:
        """As two fillings of a form are."""
        return len(self._short) > 0.9 * len(self._long)

    @cached_property
    def _blocks(self) -> list[Block]:
        return align(self._short.codes, self._long.codes, self._short.pauses, self._long.pauses)

    @cached_property
    def _size(self) -> float:
        return sum(size for _, _, size in self._blocks) * self._short.unit_size

    @cached_property
    def _passages(self) -> list[Block]:
        """The blocks that are no chance."""
        return [each for each in self._blocks if each[2] > _SLOT_UNITS] or self._blocks

    @property
    def _opening(self) -> int:
        return min(min(i, j) for i, j, _ in self._passages)

    def _shared_in(self, start: float, end: float) -> float:
        start, end = max(start, 0), min(end, len(self._long))
        sizes = (min(j + size, end) - max(j, start) for _, j, size in self._blocks)
        return sum(size for size in sizes if size > 0) / (end - start)

    @cached_property
    def _slots(self) -> list[_Slot]:
        return list(_slots(self._short, self._long, self._blocks, _SLOT_UNITS))

    @cached_property
    def _refills(self) -> int:
        return 0 if self._is_correction else sum(map(_Slot.has_other_figure, self._slots))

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
    def _terms(self) -> list[_Heading]:
        return self._read_headings(_TERM)

    @cached_property
    def _words(self) -> list[_Heading]:
        return self._read_headings(_WORD)

    def _read_headings(self, piece: re.Pattern[str]) -> list[_Heading]:
        both, read = (self._short, self._long), []
        for heading, own, other in zip(self._headings, both, both[::-1], strict=True):
            pieces = {each[1] or each[0][:5] for each in piece.finditer(heading)}
            new = [each for each in pieces if each not in other.whole]
            borne_out = sum(each in own.text.folded for each in new)
            read.append(_Heading(len(new) / max(len(pieces), 1), borne_out))
        return read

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
        """This needs no alignment, and refuses most of a template's many fillings."""
        issued = self._short.issued, self._long.issued
        if all(issued) and issued[0] != issued[1]:  # though one may well forecast the other's day
            return True
        if not all(self._new_figures):
            return False
        slots = self._rivals(lambda each: each.slot)
        return bool(
            len(slots) > 1
            or any(str(slot).endswith(_DATE_UNITS) for slot in slots)
            or self._rivals(lambda each: each.is_in_title and f" {each.unit}")
        )

    def _is_background(self) -> bool:
        """Does a long text only recall an earlier flash, far down, under an unrelated heading?"""
        most = min(_ARTICLE, _BACKGROUND * len(self._long) * self._long.unit_size)
        if not self._has_grown or self._size > most:
            return False
        return not self.lead and self._terms[1].new > _UNRELATED

    def _part_ways(self) -> bool:
        """Does each open, or each end, in words of its own? Then what they share may be a form."""
        if len(self._passages) > 2 and self._size > _ARTICLE:
            return False  # a form or a header is taken over as it is
        short, long = len(self._short), len(self._long)
        ending = min(min(short - i, long - j) - size for i, j, size in self._passages)
        return max(self._opening, ending) * self._short.unit_size >= _OWN_PART

    def _swap_subjects(self) -> bool:
        """Does each title name a subject of its own, at one place of the opening or the title?"""
        short, long = self._short, self._long
        for word, rival, own, other in self._slots:
            places = [each in heading for each in (word, rival) for heading in self._headings]
            is_early = min(own[0], other[0]) * short.unit_size <= _OPENING
            if is_early and min(len(word), len(rival)) > 1 and places == [True, False, False, True]:
                return True
        return bool(
            self._is_even
            and self.framed >= _FRAME
            and title_difference(*self._titles, short.text, long.text)
            and title_difference(*self._titles[::-1], long.text, short.text)
        )

    def _swap_names(self) -> bool:
        """Does an opening have another name in the same place?"""
        short, long = self._short, self._long
        times = Counter(each[:2] for each in self._slots)
        is_form = self._is_even and self._size < _ARTICLE
        for word, rival, own, other in _slots(short, long, self._blocks, _NAME_UNITS):
            if min(own[0], other[0]) * short.unit_size > _OPENING:
                continue
            is_filled_in = not self._are_titled and times[word, rival] > (0 if is_form else 1)
            if is_filled_in and word not in long.whole and rival not in short.whole:
                return True
            if _is_name(short, *own, long) and _is_name(long, *other, short):
                return True
        return False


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
