"""A section's text as passages: its sentences, cut or joined to a size that suits the model.

Sentences, unlike fixed windows, line up between a text and its paraphrase, and one new sentence
cannot hide among old ones. Sizes are in UTF-8 bytes, which follow tokens about equally in Chinese
and in English.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from es_dedup.text.folding import to_codes

_SHORTEST = 24  # a shorter sentence, such as a claim's number, says too little on its own

_WIDE = "\u3000-\u9fff\uff00-\uffef"
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff\ud800-\udfff]")
_BLANKS = re.compile(r"[\s\x00-\x1f\x7f]+")
_UNREAD = re.compile(f"{_INVISIBLE.pattern}|{_BLANKS.pattern}")
_WRAP = re.compile(f"(?<=[{_WIDE}]) (?=[{_WIDE}])")
_SENTENCE_END = re.compile(
    rf"""(?:[。！？；!?;]++ | [.．](?=\ [^a-z0-9]|[{_WIDE}]) | (?<=[{_WIDE}])[.．])
    [”’"'）)」』]*+\ ?""",
    re.VERBOSE,
)
_BREAKS = (re.compile(r".*(?:[，：]|[,:](?![0-9]))"), re.compile(r".*[、 ]"))


def split_passages(text: str, longest: int) -> list[str]:
    """Passages of at most `longest` bytes, which together hold all of the text but its layout."""
    text = _WRAP.sub("", _BLANKS.sub(" ", _INVISIBLE.sub("", text)))
    passages: list[str] = []
    for piece in _pieces(text, longest):
        is_short = passages and size_of(passages[-1]) < _SHORTEST
        if is_short and size_of(passages[-1] + piece) <= longest:
            passages[-1] += piece
        else:
            passages.append(piece)
    # A short last sentence has no next one to join.
    if len(passages) > 1 and size_of(passages[-1]) < _SHORTEST:
        joined = "".join(passages[-2:])
        if size_of(joined) <= longest:
            passages[-2:] = [joined]
    return list(filter(None, map(str.strip, passages)))


class Placed(NamedTuple):
    """A passage, and where it stands in a text."""

    text: str
    start: int
    end: int


class Layout:
    """A text in which passages are sought. They lack only its blanks and invisible characters."""

    def __init__(self, text: str) -> None:
        blanked = _UNREAD.sub(lambda found: " " * len(found[0]), text)
        self.letters, self.cursor = blanked.replace(" ", ""), 0
        self._offsets = np.flatnonzero(to_codes(blanked) != ord(" "))

    def find(self, passage: str) -> Placed | None:
        """Of equal passages, it takes each in turn."""
        letters = passage.replace(" ", "")
        for cursor in (self.cursor, 0):
            if (start := self.letters.find(letters, cursor)) >= 0:
                self.cursor = start + len(letters)
                return self.at(passage, start, self.cursor)
        return None

    def at(self, passage: str, start: int, end: int) -> Placed:
        """`start` and `end` count `letters`."""
        return Placed(passage, int(self._offsets[start]), int(self._offsets[end - 1]) + 1)


def placed(passages: Iterable[str], text: str) -> Iterator[Placed]:
    """Find the passages that were split from `text`, in order."""
    return filter(None, map(Layout(text).find, passages))


def size_of(text: str) -> int:
    return len(text.encode())


def _pieces(text: str, longest: int) -> Iterator[str]:
    """The sentences, a long one being cut at a comma, else at a space, else anywhere."""
    start = 0
    for end in [*(found.end() for found in _SENTENCE_END.finditer(text)), len(text)]:
        while start < end:
            piece = (
                text[start : min(end, start + longest)].encode()[:longest].decode(errors="ignore")
            )
            if start + len(piece) < end:
                breaks = (pattern.match(piece, len(piece) // 3) for pattern in _BREAKS)
                piece = next((piece[: found.end()] for found in breaks if found), piece)
            yield piece
            start += len(piece)
