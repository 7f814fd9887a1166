"""Marked texts as the page's script reads them."""

import re
from collections.abc import Iterator
from itertools import groupby, pairwise
from string import ascii_uppercase
from typing import Any

from es_dedup.documents import Document, leaves, value_at
from es_dedup.methods.questions.cleaning import BEFORE_OPTION
from es_dedup.reports.explanation import Piece, abridged
from es_dedup.reports.formulas import find_formulas, typeset
from es_dedup.reports.latex_text import is_latex, markup_in
from es_dedup.reports.marks import mark_differences, readable

_SIGNS = {"shared": "=", "moved": "~", "harmless": "?", "differs": "!"}
_LABEL = re.compile(r"\s*(?:[(（][A-ZＡ-Ｚ][)）]|[A-ZＡ-Ｚ]\s*[.．、:：)）])")
_FORMULA_CHARACTERS = 1_000_000  # of LaTeX; as MathML it is some fifteen times as long


class Texts:
    """Each distinct text is stored once, and named by its number.

    A text is a list of pieces, whose first character tells their kind: one of `_SIGNS`; `#` before
    the number of characters left out; `@` before an option's letter; `$` before a formula's number;
    `*` before the styles of what follows.
    """

    def __init__(self) -> None:
        self.numbers: dict[tuple[str, ...], int] = {}
        self.formulas: list[Any] = []  # each one's source and tree, and whether all of it differs
        self.abridged = False
        self._pieces: dict[tuple[str, str], str | None] = {}
        self._room = _FORMULA_CHARACTERS

    def compared(self, first: str, second: str, most: int = 5000) -> tuple[int, int]:
        """Both texts with their edits marked, each abridged to about `most` characters."""
        one, other = mark_differences(first, second)
        return self.number(abridged(one, most)), self.number(abridged(other, most))

    def single(self, text: str, most: int = 5000) -> int:
        """A text with no marks."""
        return self.compared(text, text, most)[0]

    def number(self, pieces: list[Piece], document: Document | None = None) -> int:
        """The `document` is given with its body, which ends in its options."""
        text: list[str] = []
        options = _options(document) if document else []
        for is_cut, run in groupby(pieces, lambda piece: piece.kind == "omitted"):
            if is_cut:
                self.abridged = True
                text += ("#" + re.sub(r"\D", "", piece.text) for piece in run)
            else:
                text += self._whole(list(run), options)
        return self.numbers.setdefault(tuple(text), len(self.numbers))

    def _whole(self, pieces: list[Piece], options: list[str]) -> Iterator[str]:
        text = "".join(piece.text for piece in pieces)
        if not (options or "$" in text or "\\" in text or "~" in text):
            yield from (_SIGNS[kind] + words for kind, words in pieces)
            return
        signs = "".join(_SIGNS[kind] * len(words) for kind, words in pieces)
        letters = _letters(text, options)
        # Stretches that are not shown as they are written: where each ends, and its piece.
        replaced = {
            found.start(): (found.end(), piece)
            for found in find_formulas(text)
            if (piece := self._formula(found, signs[slice(*found.span(found.lastindex or 0))]))
        }
        if replaced or is_latex(text):
            outside = list(text)
            for start, (end, _) in replaced.items():
                outside[start:end] = " " * (end - start)
            for start, end, printed, styles in markup_in("".join(outside)):
                sign = "!" if "!" in signs[start:end] else signs[start]
                replaced[start] = end, sign + printed if styles is None else f"*{styles}"
        edges = {run.start() for run in re.finditer(r"(.)\1*", signs)} | {len(text), *letters}
        edges |= {*replaced, *(end for end, _ in replaced.values())}
        done = 0
        for start, end in pairwise(sorted(edges)):
            if start in letters:
                yield "@" + letters[start]
            if start in replaced and start >= done:
                done, piece = replaced[start]
                yield piece
            elif start >= done:
                yield signs[start] + text[start:end]

    def _formula(self, found: re.Match[str], signs: str) -> str | None:
        if (key := (found[0], signs)) not in self._pieces and self._room > 0:
            self._room -= len(found[0])
            self._pieces[key] = None
            if made := typeset(found[found.lastindex or 0], [sign == "!" for sign in signs]):
                self._pieces[key] = f"${len(self.formulas)}"
                self.formulas.append((found[0], made[0], not made[1]))
        return self._pieces.get(key)


def _options(document: Document) -> list[str]:
    given = list(leaves(value_at(document.record, document.fields.options)))
    return [text for each in given if (text := readable(each))] or [""] * (
        BEFORE_OPTION in document.text
    )


def _letters(text: str, options: list[str]) -> dict[int, str]:
    """Where each option starts, and its letter. None if they have letters of their own."""
    starts = [found.end() for found in re.finditer(BEFORE_OPTION, text)]
    if not starts and len(options) > 1 and text.endswith(tail := "\n".join(options)):
        starts = [len(text) - len(tail)]
        for option in options[:-1]:
            starts.append(starts[-1] + len(option) + 1)
    if len(starts) < 2 or all(_LABEL.match(text, start) for start in starts):
        return {}
    return dict(zip(starts, ascii_uppercase, strict=False))
