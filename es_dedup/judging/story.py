"""A text with what the readers work out from it, kept for each pair that it is part of."""

import re
from bisect import bisect_left

import numpy as np

from es_dedup.judging.figures import stated
from es_dedup.judging.furniture import first_link, furniture
from es_dedup.judging.units import SENTENCE, Units
from es_dedup.support.caching import cached_property
from es_dedup.text.folding import from_codes

_IS_LETTER = np.char.isalnum(np.arange(0x10001, dtype=np.uint32).view("U1"))
SHORT = 120  # the size under which every change of wording tells
_HEADING_UNITS = 40
_ITEM = "[0-9一二三四五六七八九十]"
_LABEL = re.compile(rf"{_ITEM}{{1,2}}(?:[.、)](?!{_ITEM})|是)|0\d(?=\n)|[问答]:")


class Story(Units):
    @cached_property
    def furniture(self) -> bytearray:
        return furniture(self)

    @cached_property
    def first_link(self) -> int:
        return first_link(self, self.furniture)

    @cached_property
    def bare(self) -> str:
        """The plain text without its furniture."""
        return self.without(self.furniture)

    def bare_text(self, start: int, end: int, before: int, after: int) -> str:
        """The folded text of these units without their furniture, and of some units around them."""
        marks = self.furniture
        if marks.find(1, start, end) < 0:
            return self.text(start - before, end + after)
        around = bytes(before) + marks[start:end] + bytes(after)
        runs = (run.span() for run in re.finditer(b"\0+", around))
        return "\n".join(self.text(start - before + i, start - before + j) for i, j in runs)

    def after_label(self, start: int) -> int:
        """The unit after the number of an item, or after `问：`, if a sentence opens so here."""
        label = self.pauses[start] == SENTENCE and _LABEL.match(self.folded, self.starts[start])
        return bisect_left(self.starts, label.end()) if label else start

    def has_break(self, unit: int) -> bool:
        """Is there a pause before this unit, or does furniture start or end there?"""
        return bool(self.pauses[unit]) or self.furniture[unit - 1] != self.furniture[unit]

    def is_in_lead(self, unit: int) -> bool:
        """Is this unit in the story's first sentence, or above it?"""
        return not self.pauses.count(SENTENCE, self.furniture.find(0) + 1, unit + 1)

    def is_heading(self, start: int, end: int) -> bool:
        """Are these units a short line of their own, with no full stop, above more of the story?"""
        before, after = self.folded[self.before(start)], self.folded[self.before(end)]
        is_line = (not start or "\n" in before) and "\n" in after and 0 in self.furniture[end:]
        return is_line and end - start <= _HEADING_UNITS and not re.search("[。.]", after)

    @cached_property
    def letters(self) -> str:
        return from_codes(self.folded_codes[_IS_LETTER.take(self.folded_codes, mode="clip")])

    @cached_property
    def sentence_starts(self) -> dict[bytes, int]:
        return dict(self.sentences(0, len(self)))

    @cached_property
    def figures(self) -> set[tuple[str, int | None]]:
        return stated(self.folded)


class Headline(Story):
    """A title. It has no story for furniture to stand around."""

    @cached_property
    def furniture(self) -> bytearray:
        return bytearray(len(self))


def letters_of(text: str) -> str:
    return text if text.isalnum() else re.sub(r"\W+", "", text)
