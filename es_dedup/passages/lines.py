"""A text's lines or sentences, and for a batch of them the numbers that tell which recur."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from es_dedup.keys import Hashes, Ints
from es_dedup.passages.probes import LETTER
from es_dedup.support.compiled import compiled
from es_dedup.text.folding import SPACE, Codes
from es_dedup.text.markup import FILLER, plain_text
from es_dedup.text.normalise import IS_WORD, normalise_plain
from es_dedup.text.shingles import shingles

Spans = list[tuple[int, int] | None]

SLOTS = 4
VACANT = 0xFFFFFFFF

_SHINGLE = 7
_SAMPLED = 12 * SLOTS  # of a line's least shingles, among which each slot is all but sure of one
_OPENING = 6  # Chinese characters
_LONE_RETURN = re.compile("\r(?!\n)")
# `Units` finds sentences too, but would make `keep_first` take half as long again.
_SENTENCE = re.compile(
    r"""(?:[^\n。！？.!?]++|[.!?](?![\s"”]|$)|(?<=\b[A-Z])\.)*+(?:[。！？.!?]++[”"）)]*+|\n|$)"""
)
_INVISIBLE = FILLER + "".join(filter(str.isspace, map(chr, range(0x3001))))
_MINUS, _COLON = b"-:"


class Tally(NamedTuple):
    """n pieces of text. Blank ones, and those of marks alone, have size 0."""

    keys: Hashes  # (n,) of the normal form
    sizes: NDArray[np.float32]  # (n,) in Chinese characters
    frames: Codes  # (n,) a hash without the digits; 0 if there is none
    openings: Codes  # (n,) a hash of how it starts; 0 if it is too short
    sketches: Codes  # (n, SLOTS) least shingles, of which an edited copy keeps most


def shown_text(text: str) -> str:
    """As a browser shows it, with each character in its place."""
    shown = plain_text(text, FILLER)
    return _LONE_RETURN.sub("\n", shown) if "\r" in shown else shown


def pieces_of(shown: str, by_sentence: bool) -> list[str]:
    return _SENTENCE.findall(shown) if by_sentence else shown.split("\n")


def spans_of(shown: str, by_sentence: bool) -> Spans:
    """For each piece, where its visible characters start and end; None if it has none."""
    spans, at = [], 0
    for piece in pieces_of(shown, by_sentence):
        start, end = len(piece) - len(piece.lstrip(_INVISIBLE)), len(piece.rstrip(_INVISIBLE))
        spans.append((at + start, at + end) if end else None)
        at += len(piece) + (not by_sentence)
    return spans


def tally(pieces: Sequence[str]) -> Tally:
    texts = normalise_plain(pieces)
    sample = shingles(texts, _SHINGLE, window=1 << 40, least=_SAMPLED)
    sketches = _sketches(sample.hashes, sample.owners, len(pieces))
    return Tally(texts.digests().copy(), *_measures(*texts, IS_WORD, LETTER), sketches)


@compiled
def _measures(
    codes: Codes, starts: Ints, words: NDArray[np.bool_], letter: float
) -> tuple[NDArray[np.float32], Codes, Codes]:
    sizes = np.zeros(len(starts) - 1, np.float32)
    frames, openings = np.zeros(len(sizes), np.uint32), np.zeros(len(sizes), np.uint32)
    for number in range(len(sizes)):
        size, frame, has_digit = 0.0, 0, False
        for code in codes[starts[number] : starts[number + 1]]:
            if _MINUS <= code <= _COLON:
                size, has_digit = size + 1, True
            elif code != SPACE:
                size += letter if words[min(code, len(words) - 1)] else 1
                frame = (frame + code) * 0x9E3779B1 & VACANT
                if size >= _OPENING and not openings[number]:
                    openings[number] = frame
        sizes[number], frames[number] = size, (frame | 1) * has_digit
    return sizes, frames, openings


@compiled
def _sketches(hashes: Hashes, owners: Ints, size: int) -> Codes:
    least = np.full((size, SLOTS), VACANT, np.int64)
    sketches = np.full((size, SLOTS), VACANT, np.uint32)
    for at in range(len(hashes)):
        order, owner = np.int64(hashes[at] >> np.uint64(32)), owners[at]
        slot = order >> 8 & SLOTS - 1
        if order < least[owner, slot]:
            # Least values crowd together, and alone would agree by chance.
            least[owner, slot] = order
            sketches[owner, slot] = order ^ np.int64(hashes[at] & np.uint64(VACANT))
    return sketches
