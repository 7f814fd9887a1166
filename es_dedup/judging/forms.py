"""Is a pair one form, filled in twice? Then a few words at the top differ, which name its subject.

Long news that is nearly the same is a copy, so no model that is fitted to news would suspect it.
"""

import re
from collections.abc import Iterator, Set
from itertools import pairwise
from os.path import commonprefix
from typing import NamedTuple

from es_dedup.judging.alignment import Block, align
from es_dedup.judging.headlines import title_difference
from es_dedup.judging.story import Story
from es_dedup.judging.titles import warns
from es_dedup.judging.units import PAUSE
from es_dedup.judging.wording import names, tagged
from es_dedup.text.numerals import numbers

OWN_PART = 4  # units at a text's start or end, that say something of its own

# Sizes are in Chinese characters, and a word counts as two.
_OPENING = 130  # within which a text names its subject
_SHORT_FORM = 250  # in a shorter one, every word that is put for another is filled in
_SLOT_UNITS, _NAME_UNITS = 6, 12  # a longer stretch is a rewrite, unless it has another name
_EVEN = 0.9  # of the longer text, what another filling of a form has in size
_MANY_SWAPS = 3  # in an opening; a copy editor makes fewer
_FRAME = 0.4  # of the shorter title, if two are of one series
_ISSUE = re.compile(r"\s?[日月期届](?![电讯])")  # in a dateline, it is the day of filing


class Titled(NamedTuple):
    title: str  # without its noise
    heading: str  # that, normalised
    text: Story

    def has(self, words: str) -> bool:
        return words in self.text.folded or words in self.heading


class _Filling(NamedTuple):
    """A few units that stand between two shared blocks."""

    of: Titled
    start: int
    end: int

    @property
    def words(self) -> str:
        return self.of.text.text(self.start, self.end)

    @property
    def names_issue(self) -> bool:
        return bool(_ISSUE.match(self.of.text.folded, self.of.text.ends[self.end - 1]))

    def is_subject(self, other: Titled) -> bool:
        words = self.words
        return len(words) > 1 and words in self.of.heading and words not in other.heading

    def is_name(self, other: Titled) -> bool:
        """Is it part of a name that the other document lacks?"""
        text = self.of.text
        around = text.span(max(self.start - 2, 0), min(self.end + 2, len(text)))
        found = names(tagged(text.folded[around]), f"a {text.plain[around]}")
        return not all(map(other.has, found))


def is_correction(heading: str, other: str) -> bool:
    return heading != other and (warns(heading, other) or warns(other, heading))


def are_one_form(own: Titled, other: Titled, one_night: Set[str]) -> bool:
    """For two that are nearly the same. The days of `one_night` are not two issues."""
    if is_correction(own.heading, other.heading):  # which is there to change a figure or a name
        return False
    shorter, longer = sorted((own.text.size, other.text.size))
    is_even, are_titled = shorter > _EVEN * longer, bool(own.heading and other.heading)
    slots = list(_slots(own, other))
    tight = [(a, b) for a, b in slots if max(a.end - a.start, b.end - b.start) <= _SLOT_UNITS]
    refilled = [(a, b) for a, b in tight if _are_other_figures(a.words, b.words)]
    if any(
        a.names_issue and b.names_issue and {a.words, b.words} != one_night for a, b in refilled
    ):
        return True
    if are_titled and own.heading != other.heading:
        swap_subjects = any(a.is_subject(other) and b.is_subject(own) for a, b in tight)
        return swap_subjects or (is_even and _are_of_a_series(own, other))
    if len(refilled) > 1:  # under another title, the model judges whether it is an update
        return True
    swaps = [(a.words, b.words) for a, b in tight if not (other.has(a.words) or own.has(b.words))]
    # With no title to vouch for them, one swap will do if it is repeated or the texts are short.
    is_doubtful = len(set(swaps)) < len(swaps) or (is_even and shorter < _SHORT_FORM)
    if len(swaps) >= (1 if is_doubtful and not are_titled else _MANY_SWAPS):
        return True
    return any(a.is_name(other) and b.is_name(own) for a, b in slots)


def part_ways(own: Story, other: Story) -> bool:
    """Does each open, or each end, in words of its own, around a block that is taken over as it is?

    Under no title, that may be a prompt, a licence or a firm's introduction.
    """
    passages = [each for each in _blocks(own, other) if each[2] > _SLOT_UNITS]
    if not 0 < len(passages) <= 2:
        return False
    openings, endings = [], []
    for side, text in enumerate((own, other)):
        openings.append(text.furniture.count(0, 0, min(each[side] for each in passages)))
        endings.append(text.furniture.count(0, max(each[side] + each[2] for each in passages)))
    return max(min(openings), min(endings)) >= OWN_PART


def _blocks(own: Story, other: Story) -> list[Block]:
    return align(own.codes, other.codes, own.table[PAUSE], other.table[PAUSE])


def _slots(own: Titled, other: Titled) -> Iterator[tuple[_Filling, _Filling]]:
    """Those that start in the opening of either, but not in a dateline or the like."""
    a, b = own.text, other.text
    blocks = [(0, 0, 0), *_blocks(a, b), (len(a), len(b), 0)]
    for (i, j, size), (end, other_end, _) in pairwise(blocks):
        start, other_start = i + size, j + size
        is_slot = 0 < end - start <= _NAME_UNITS and 0 < other_end - other_start <= _NAME_UNITS
        if not is_slot or min(start, other_start) * a.size > _OPENING * len(a):
            continue
        if 0 in a.furniture[start:end] and 0 in b.furniture[other_start:other_end]:
            yield _Filling(own, start, end), _Filling(other, other_start, other_end)


def _are_other_figures(words: str, other_words: str) -> bool:
    own, others = ({value.lstrip("0") for value in numbers(each)} for each in (words, other_words))
    return bool(own - others and others - own)


def _are_of_a_series(own: Titled, other: Titled) -> bool:
    """Are the titles one frame, around words that tell?"""
    ends = [own.heading, other.heading], [own.heading[::-1], other.heading[::-1]]
    frame = sum(len(commonprefix(each)) for each in ends)  # noqa: RUF071
    return frame >= _FRAME * min(map(len, ends[0])) and all(
        title_difference(a.title, b.title, a.text, b.text) for a, b in ((own, other), (other, own))
    )
