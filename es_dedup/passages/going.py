"""Which of one text's repeated pieces go: its boilerplate, or under `keep_first` its passages."""

import re
from collections.abc import Sequence
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from es_dedup.keys import Ints, first_of_run
from es_dedup.passages.cutting import Cutter, Piece
from es_dedup.passages.edges import without_title
from es_dedup.passages.layout import is_menu, is_sentence
from es_dedup.passages.repeats import (
    COMMON,
    EVERYWHERE,
    IN_BLOCK,
    KIN,
    OWN,
    REPEATED,
    RUNNING,
    SENTENCE,
    Grades,
)
from es_dedup.passages.terms import Terms
from es_dedup.support.caching import cached_property

_TELLING = 8  # a shorter line is as likely a heading or a caption
_PASSAGE = 40  # part of a line goes only with so much
_LEFT = 15  # less than this is a byline, and the text was its repeated lines
_SECTIONS = 2  # with more stretches of its own, a text follows a pattern
_HEADING = re.compile(
    r"[:：]$|^(?:#{1,6} |[(（第]?(?:[一二三四五六七八九十]{1,3}|\d{1,2})[、.:：)）](?!\d))"
)


def boilerplate(text: Cutter, title: str) -> list[Piece]:
    """The lines that go, in order. What is left is read again, so a second run finds no more."""
    going = [
        piece
        for piece in text.pieces
        if piece.grade == RUNNING
        and _may_go(text, piece)
        and not _HEADING.search(text.shown(piece))
    ]
    repeated = sum(piece.grade != OWN for piece in text.pieces)
    while len(going) < repeated and (more := _Rest(text, going, title).boilerplate()):
        going = sorted(going + more)
    return going


def passages(text: Cutter) -> list[Piece]:
    """The sentences that go, in order."""
    going = []
    for run in _runs(text, [piece for piece in text.pieces if piece.size]):
        whole = _whole_sentences(text, run)
        if _size(whole) >= _PASSAGE:
            going += whole
        elif _size(lines := [p for p in whole if not text.is_own[p.line]]) >= _TELLING:
            going += lines
    return going


def would_empty(text: Cutter, going: Sequence[Piece]) -> bool:
    left = _size(text.pieces) - _size(going)
    return left < 0.1 or (left < _LEFT and any(piece.size >= 2 * SENTENCE for piece in going))


def may_lose_some(starts: Ints, sizes: NDArray[np.float32], grades: Grades) -> Ints:
    """The documents that are worth a `Cutter`. `starts` are those of each one's pieces."""
    filled = np.flatnonzero(sizes)
    owners, own = starts.searchsorted(filled, "right") - 1, grades[filled] % IN_BLOCK
    is_first = first_of_run(owners)
    is_edge = is_first | np.roll(is_first, -1)
    runs = np.cumsum(is_first | first_of_run(own == OWN))
    is_telling = np.bincount(runs, sizes[filled]) >= _TELLING
    is_marginal = (np.bincount(runs, is_edge) > 0) & (np.bincount(runs, own != REPEATED) > 0)
    may_go = (own != OWN) & (is_telling | is_marginal)[runs]
    return np.unique(owners[may_go | (own == RUNNING)])


class _Rest:
    """The lines of a text that are left when some have gone."""

    def __init__(self, text: Cutter, gone: Sequence[Piece], title: str) -> None:
        self._text, self._gone, self._title = text, gone, title
        numbers = {piece.number for piece in gone}
        self._filled = [each for each in text.pieces if each.size and each.number not in numbers]

    def boilerplate(self) -> list[Piece]:
        return [piece for run in _runs(self._text, self._filled) for piece in self._going(run)]

    def _going(self, run: list[Piece]) -> list[Piece]:
        is_top, is_bottom = run[0] is self._filled[0], run[-1] is self._filled[-1]
        is_edge = is_top or is_bottom
        if not is_edge:
            run = [piece for piece in run if piece.grade != KIN]
        # A label or a heading belongs to the text under it.
        while run and not is_bottom and _HEADING.search(self._text.shown(run[-1])):
            run.pop()
        run = _whole_sentences(self._text, run, is_edge)
        # A short line that is far rarer than those beside it is there by chance.
        rarer = [piece for piece in run if piece.grade == REPEATED]
        if is_edge and _size(rarer) < _TELLING and any(piece.grade >= COMMON for piece in run):
            run = [piece for piece in run if piece.grade != REPEATED]
        is_marginal = is_edge and any(p.grade >= COMMON or p.grade == KIN for p in run)
        if not (is_marginal or _size(run) >= _TELLING):
            return []
        if not is_edge:
            return [piece for piece in run if self._is_aside(piece)]
        inner = 0 if is_bottom else -1
        while run and is_top != is_bottom and self._belongs_to_text(run[inner]):
            run.pop(inner)
        return run

    def _is_aside(self, piece: Piece) -> bool:
        """Between the page's own lines, a repeated one is content unless it shows otherwise."""
        if is_menu(self._text.shown(piece)) or (piece.is_in_block and self._is_in_margin(piece)):
            return True
        return self._is_furniture(piece)

    def _belongs_to_text(self, piece: Piece) -> bool:
        """Is this line, on the inner side of a head or a foot, the text's own first or last?"""
        line = self._text.shown(piece)
        if not is_sentence(line) or is_menu(line):
            return False
        is_stock = piece.grade == REPEATED and not piece.is_in_block
        return (is_stock or self._has_sections) and not self._is_furniture(piece)

    def _is_in_margin(self, piece: Piece) -> bool:
        """Is all the page's own prose on one side of it? A title may be on the other."""
        sides = {
            each.number < piece.number
            for each in self._filled
            if each.grade == OWN and (each.size >= SENTENCE or is_sentence(self._text.shown(each)))
        }
        return len(sides) == 1

    @cached_property
    def _has_sections(self) -> bool:
        """Do repeated lines part its own, as in a recipe or a form? Then it has stock content."""
        runs = [is_own for is_own, _ in groupby(self._filled, lambda each: each.grade == OWN)]
        return sum(runs) > _SECTIONS

    def _is_furniture(self, piece: Piece) -> bool:
        if without_title(self._text.shown(piece), self._title or self._text.shown(self._filled[0])):
            return piece in self._filled[-2:]
        marks = self._story.furniture[
            self._story.unit_at(piece.start) : self._story.unit_at(piece.end)
        ]
        return 2 * marks.count(1) > len(marks)

    @cached_property
    def _story(self) -> Terms:
        return Terms(self._text.blanked(self._gone))


def _may_go(text: Cutter, piece: Piece) -> bool:
    if text.layout.is_fixed(piece.line):
        return False
    return piece.grade >= EVERYWHERE or not text.layout.is_program


def _runs(text: Cutter, pieces: Sequence[Piece]) -> list[list[Piece]]:
    """Of repeated pieces in a row."""
    runs = groupby(pieces, lambda piece: piece.grade != OWN and _may_go(text, piece))
    return [list(run) for may_go, run in runs if may_go]


def _whole_sentences(text: Cutter, run: list[Piece], is_margin: bool = False) -> list[Piece]:
    """Without the lines at either end that a wrapped sentence joins to one that stays."""
    layout, start, end = text.layout, 0, len(run)

    def is_joined(piece: Piece, line: int) -> bool:
        is_loose = (is_margin and piece.grade == EVERYWHERE) or text.is_own[piece.line]
        return not is_loose and 0 <= line < len(layout.lines) - 1 and layout.runs_on(line)

    while start < end and is_joined(run[start], run[start].line - 1):
        start += 1
    while start < end and is_joined(run[end - 1], run[end - 1].line):
        end -= 1
    return run[start:end]


def _size(pieces: Sequence[Piece]) -> float:
    return sum(piece.size for piece in pieces)
