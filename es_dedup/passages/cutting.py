"""One text as graded pieces, and what is left of it without some of them."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby
from typing import NamedTuple

from es_dedup.passages.layout import Layout
from es_dedup.passages.lines import Spans, shown_text
from es_dedup.passages.repeats import (
    IN_BLOCK,
    OWN,
)
from es_dedup.text.markup import FILLER, TAG, split_hidden

_ENTITY = re.compile(r"&[#\w;]*;")


class Piece(NamedTuple):
    number: int  # among the text's pieces, blank ones included
    start: int
    end: int
    line: int
    size: float
    grade: int
    is_in_block: bool


class Cutter:
    """`spans`, `sizes` and `grades` have a value for each of the text's lines or sentences."""

    def __init__(
        self, text: str, spans: Spans, sizes: Sequence[float], grades: Sequence[int]
    ) -> None:
        self._text = text
        self._shown = shown = shown_text(text)
        ends = list(accumulate(len(line) + 1 for line in shown.split("\n")))
        self.pieces = [
            Piece(
                n,
                *span,
                bisect_right(ends, span[0]),
                sizes[n],
                grades[n] % IN_BLOCK,
                grades[n] > IN_BLOCK,
            )
            for n, span in enumerate(spans)
            if span
        ]
        self.is_own = [False] * len(ends)  # for each line
        for piece in self.pieces:
            self.is_own[piece.line] |= piece.grade == OWN and piece.size > 0
        self.layout = Layout(text, shown, self.is_own)

    def shown(self, piece: Piece) -> str:
        return self._shown[piece.start : piece.end]

    def without(self, going: Sequence[Piece]) -> str:
        numbers, pieces, text = {piece.number for piece in going}, self.pieces, self._text
        kept, done = [], 0
        for goes, group in groupby(range(len(pieces)), lambda n: pieces[n].number in numbers):
            if goes:
                places = list(group)
                for start, end, left in self._edits(places[0], places[-1] + 1):
                    kept += [text[done:start], left]
                    done = end
        return "".join(kept) + text[done:]

    def blanked(self, going: Sequence[Piece]) -> str:
        """The text as shown, with FILLER for these pieces, so that the others keep their places."""
        parts, done = [], 0
        for piece in going:
            parts += [self._shown[done : piece.start], FILLER * (piece.end - piece.start)]
            done = piece.end
        return "".join(parts) + self._shown[done:]

    def _edits(self, first: int, stop: int) -> Iterator[tuple[int, int, str]]:
        """For pieces in a row that go: spans of the text, each with what is left of it."""
        pieces, text = self.pieces, self._text
        start, end = pieces[first].start, self._end(pieces[stop - 1])
        low = self._end(pieces[first - 1]) if first else 0
        high = pieces[stop].start if stop < len(pieces) else len(text)
        before, after = text[low:start], text[end:high]
        if text[low:high] != self._shown[low:high] and "<" in text[low:high]:
            for piece in pieces[first:stop]:  # markup stays, so that the page stays whole
                yield piece.start, self._end(piece), _markup(text[piece.start : self._end(piece)])
            return
        # Of the breaks on both sides the larger stays, and the next line keeps its indent.
        indent = after[max(map(after.rfind, "\r\n")) + 1 :]
        breaks = [gap[: max(map(gap.rfind, "\r\n")) + 1] for gap in (before, after)]
        if stop == len(pieces):
            left = after if first else ""
        elif not first:
            left = indent if breaks[1] else before
        elif not breaks[1]:
            left = before
        else:
            left = max(breaks, key=lambda gap: (gap.count("\n"), bool(gap))) + indent
        yield low, high, left.replace("\f", "") + "\f" * text.count("\f", low, high)

    def _end(self, piece: Piece) -> int:
        """An entity shows as its first character."""
        is_changed = (
            self._text[piece.end - 1 : piece.end + 1] != self._shown[piece.end - 1 : piece.end + 1]
        )
        entity = _ENTITY.match(self._text, piece.end - 1) if is_changed else None
        return entity.end() if entity else piece.end


def _markup(text: str) -> str:
    parts = split_hidden(text)
    parts[::2] = ["".join(tag[0] for tag in TAG.finditer(part)) for part in parts[::2]]
    return "".join(parts)
