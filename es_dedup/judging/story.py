"""A text with what the readers work out from it, kept for each pair that it is part of."""

import re
from functools import cached_property

import numpy as np

from es_dedup.judging.figures import stated
from es_dedup.judging.furniture import furniture
from es_dedup.judging.units import Units
from es_dedup.text.folding import from_codes

_IS_LETTER = np.char.isalnum(np.arange(0x10001, dtype=np.uint32).view("U1"))


class Story(Units):
    @cached_property
    def furniture(self) -> bytearray:
        return furniture(self)

    @cached_property
    def bare(self) -> str:
        """The plain text without its furniture."""
        return self.without(self.furniture)

    @cached_property
    def letters(self) -> str:
        return from_codes(self._folded[_IS_LETTER.take(self._folded, mode="clip")])

    @cached_property
    def sentence_starts(self) -> dict[bytes, int]:
        return dict(self.sentences(0, len(self)))

    @cached_property
    def figures(self) -> set[tuple[str, int | None]]:
        return stated(self.folded)


def letters_of(text: str) -> str:
    return re.sub(r"\W+", "", text)
