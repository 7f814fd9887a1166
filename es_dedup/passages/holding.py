"""How much of a question a text holds. All texts are normalised.

Numbers are compared by value, and the question may stand in a few pieces, in any order.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

from es_dedup.judging.alignment import Block, align_items
from es_dedup.judging.units import Units
from es_dedup.passages.items import ENOUGH, size_of
from es_dedup.text.numerals import NUMERAL, value_of

RUN = 4  # units; a shorter match does not show where the question stands

_EDITS = 0.2  # of what a question has beyond `ENOUGH`, so much may differ
_PIECES = 3
_ASIDE = 1.5  # no more than this size is one more word of the question, such as `not`
_SLACK = 2  # units around a piece, where an edit at its end would stand
_FILLING = 60  # characters in a blank
_FORMULA = re.compile("[+×÷=＜>≤≥≠²³b-hj-z]|twice")  # operators and variables

Tokens = Sequence[str]


def share_held(question: str, text: str, threshold: float, any_figures: bool) -> float:
    """0 if it is too little, or with other figures."""
    size = size_of(question)
    allowed = min((1 - threshold) * size, _EDITS * max(size - ENOUGH, 0)) + 1e-6
    own, other = _question_tokens(question), _tokens(text)
    if not (own and other):
        return 0.0
    # First the places, by long runs. Words that recur around them must not count.
    for some in _choices(align_items(own, other, RUN), other):
        held = _gathered(some, len(own), other)
        if not (held and (blocks := align_items(own, held))):
            continue
        shared = size_of("".join(token for i, _, n in blocks for token in own[i : i + n]))
        spanned = size_of("".join(held[blocks[0][1] : blocks[-1][1] + blocks[-1][2]]))
        whole = size_of("".join(own))
        if max(whole, spanned) - shared > allowed:
            continue
        if any_figures or not _has_other_figure(own, held, blocks):
            return 1.0 if shared == whole == spanned else min(round(shared / whole, 4), 0.9999)
    return 0.0


def is_filled_in(segments: Sequence[str], text: str) -> bool:
    """Does the text hold what stands around a question's blanks, with anything in them?"""
    if not (segments and all(each in text for each in segments)):
        return False
    first, *rest = map(_as_pattern, segments)
    return bool(re.search(first + "".join(f"(?>.{{0,{_FILLING}}}?{each})" for each in rest), text))


def options_held(options: Sequence[str], text: str) -> list[str]:
    """Those that stand in a text, in any order."""

    def is_held(option: str) -> bool:
        is_plain = not (option[0].isdigit() or option[-1].isdigit())
        return option in text and (is_plain or bool(re.search(_as_pattern(option), text)))

    return list(filter(is_held, options))


def _as_pattern(words: str) -> str:
    """`12` does not stand in `120`."""
    before, after = r"(?<![\d.-])" * words[0].isdigit(), r"(?![\d.])" * words[-1].isdigit()
    return before + re.escape(words) + after


def _tokens(text: str) -> Tokens:
    """Its units, with each numeral as one, spelled by its value."""
    parts = NUMERAL.split(text)
    values = (
        "-" * before.endswith("-") + value_of(numeral)
        for before, numeral in zip(parts[::2], parts[1::2], strict=False)
    )
    units = Units(" 0 ".join(parts[::2]))
    spelled = map(units.folded.__getitem__, map(slice, units.starts[:-1], units.ends))
    return [next(values, unit) if unit == "0" else unit for unit in spelled]


_question_tokens = lru_cache(1024)(_tokens)


def _choices(blocks: Sequence[Block], other: Tokens) -> Iterator[list[list[Block]]]:
    """The pieces that the question may stand in: the largest alone, and then the largest few."""

    def is_far(last: Block, block: Block) -> bool:
        return block[1] < last[1] or abs(block[1] - block[0] - last[1] + last[0]) > ENOUGH

    def is_interrupted(last: Block, block: Block) -> bool:
        """As by a short field, or a turn's role. A further figure would make another exercise."""
        i, j, size = last
        between = other[j + size : block[1]] if block[0] == i + size else ()
        is_aside = size_of("".join(between)) > _ASIDE and not any(map(_is_figure, between))
        return is_aside or is_far(last, block)

    pieces = _pieces(blocks, is_far)
    yield pieces[:1]
    if len(pieces) > 1:
        yield sorted(pieces[:_PIECES])
    if len(finer := _pieces(blocks, is_interrupted)) > len(pieces):
        yield sorted(finer[:_PIECES])


def _pieces(blocks: Sequence[Block], parts: Callable[[Block, Block], bool]) -> list[list[Block]]:
    """The blocks that stand together, the largest piece first."""
    pieces: list[list[Block]] = []
    for block in blocks:
        if not pieces or parts(pieces[-1][-1], block):
            pieces.append([])
        pieces[-1].append(block)
    pieces.sort(key=_units, reverse=True)
    return pieces[:1] + [piece for piece in pieces[1:] if _units(piece) >= RUN]


def _gathered(pieces: Sequence[Sequence[Block]], length: int, other: Tokens) -> Tokens:
    """The text at each piece, with room for the units of the question that no piece has."""
    held: list[str] = []
    for number, piece in enumerate(pieces):
        (first_i, first_j, _), (last_i, last_j, size) = piece[0], piece[-1]
        is_last = number == len(pieces) - 1
        start = first_j if number else max(first_j - first_i - _SLACK, 0)
        end = last_j + (length + _SLACK if is_last else pieces[number + 1][0][0]) - last_i
        held += other[start : max(end, last_j + size)]
    return held


def _units(blocks: Sequence[Block]) -> int:
    return sum(size for _, _, size in blocks)


def _has_other_figure(own: Tokens, other: Tokens, blocks: Sequence[Block]) -> bool:
    """One template with other figures is another exercise."""
    i = j = 0
    for next_i, next_j, size in [*blocks, (len(own), len(other), 0)]:
        ours, theirs = any(map(_is_figure, own[i:next_i])), any(map(_is_figure, other[j:next_j]))
        is_inside = i and size
        if (ours and theirs) or (is_inside and next_i > i and (ours or theirs)):
            return True
        i, j = next_i + size, next_j + size
    return False


def _is_figure(token: str) -> bool:
    """A one is mostly an article. Any other figure in its place still shows."""
    return token != "1" and (token.lstrip("-")[:1].isdigit() or bool(_FORMULA.fullmatch(token)))
