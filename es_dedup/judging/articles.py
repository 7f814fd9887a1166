"""A titled text as the story verdict reads it: its units, its heading, and its first figures."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from es_dedup.documents import Document
from es_dedup.judging.story import Story
from es_dedup.judging.units import PAUSE, SENTENCE, START
from es_dedup.support.caching import cached_property
from es_dedup.text.numerals import NUMERAL, value_of

_LEAD = 130  # a sentence or two, in Chinese characters
_SENTENCE_UNITS = 8, 50  # the least and the most of a first sentence
_ARTICLES = frozenset(["一", "两", "one", "two"])  # which mostly count nothing
_FIGURE = re.compile(rf"{NUMERAL.pattern}(?=(\s?(?:[a-z]{{1,3}}|.?)))", re.ASCII | re.DOTALL)
_DAY = re.compile(r"(\d\d?)日")
_DAY_AND_HOUR = re.compile(rf"{_DAY.pattern}\D{{0,2}}\d\d?[时点:]")
_ZERO, _NINE = b"09"


class Stated(NamedTuple):
    """A figure in its place."""

    value: str
    unit: str  # what follows it
    slot: str  # that, and what stands before it
    is_in_title: bool
    written: str  # with its unit if it is small, as any text has small numbers somewhere


class Article:
    """Its units are numbered without the furniture."""

    def __init__(self, document: Document, text: Story, title: str) -> None:
        """`title` is normalised, and without its noise."""
        self.record, self.given_title = document.record, document.title
        self.text, self.title = text, title
        self.whole = f"{title}\n{text.folded}"
        self._places = np.flatnonzero(~np.frombuffer(text.furniture, bool))
        self.codes = text.codes[self._places]
        self.unit_size = text.size / max(len(text), 1)  # in Chinese characters

    def __len__(self) -> int:
        return len(self.codes)

    def words(self, start: int, end: int) -> slice:
        """The characters of these units, in `text.folded` and `text.plain`."""
        first, last = self._places.item(max(start, 0)), self._places.item(min(end, len(self)) - 1)
        return self.text.span(first, last + 1)

    @cached_property
    def pauses(self) -> NDArray[np.int32]:
        return np.append(self.text.table[PAUSE][self._places], np.int32(SENTENCE))

    @cached_property
    def first_sentence(self) -> str:
        least, most = _SENTENCE_UNITS
        ends = np.flatnonzero(self.pauses[least:most] == SENTENCE)
        return self.text.folded[self.words(0, least + ends.item(0) if len(ends) else most)]

    @cached_property
    def numbers(self) -> set[int]:
        """The codes of all its units that are in digits."""
        firsts = self.text.folded_codes[self.text.table[START][self._places]]
        return set(self.codes[(firsts >= _ZERO) & (firsts <= _NINE)].tolist())

    @cached_property
    def lead(self) -> str:
        return self.text.folded[self.words(0, int(_LEAD / self.unit_size))]

    @cached_property
    def days(self) -> set[int]:
        """Those of a month that its lead names."""
        return set(map(int, _DAY.findall(self.lead)))

    @cached_property
    def issued(self) -> int | None:
        """The first day that its lead gives with an hour, as a bulletin does."""
        found = _DAY_AND_HOUR.search(self.lead)
        return int(found[1]) if found else None

    @cached_property
    def figures(self) -> list[Stated]:
        """Those of its title and its lead."""
        text, found = f"{self.title}\n{self.lead}", []
        for figure in _FIGURE.finditer(text):
            (numeral, after), start = figure.groups(), figure.start()
            before, unit = text[max(start - 3, 0) : start].rstrip()[-2:], after.strip()
            if numeral not in _ARTICLES or before.endswith("第"):
                value = value_of(numeral).lstrip("0")
                written = numeral + after * (len(value) < 3)
                found.append(Stated(value, unit, before + unit, start < len(self.title), written))
        return found

    def figures_not_in(self, other: "Article") -> list[Stated]:
        unseen = [each for each in self.figures if not other.states(each.written)]
        respelled = {each[:2] for each in other.figures} if unseen else ()
        return [each for each in unseen if each[:2] not in respelled]

    def states(self, written: str) -> bool:
        """Has it this figure, and not only as the end of a longer one?"""
        at = self.whole.find(written)
        while at > 0 and self.whole[at - 1].isnumeric():
            at = self.whole.find(written, at + 1)
        return at >= 0
