"""What two texts share and where they differ, marked on the texts as their authors wrote them."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from rapidfuzz.distance import Indel

from es_dedup.judging.alignment import Block
from es_dedup.judging.differences import Reader
from es_dedup.judging.story import Story
from es_dedup.judging.units import Units
from es_dedup.text.markup import FILLER, plain_text
from es_dedup.text.normalise import normalise_text

# Where some differences have decided that both texts stay, the others are `harmless`.
Kind = Literal["shared", "moved", "harmless", "differs"]
_KINDS: tuple[Kind, ...] = ("shared", "moved", "harmless", "differs")
_SHARED, _MOVED, _HARMLESS, _DIFFERS = range(4)
_MOST_CHARACTERS = 20_000  # to compare one by one, which takes the square of their number
_BLANK = re.compile(rf"(?<![^\n])[\s{FILLER}]+|{FILLER}+|(?<!\s)[^\S\n]++(?=\n)")


class Span(NamedTuple):
    start: int
    end: int
    kind: Kind


class Marked(NamedTuple):
    """A text without its markup, and spans that cover it."""

    text: str
    spans: list[Span]
    passage: str  # the longest run that the other text has too

    def of_kind(self, *kinds: Kind) -> list[str]:
        return [self.text[span.start : span.end] for span in self.spans if span.kind in kinds]


def mark_differences(
    keeper: str, text: str, telling: Sequence[Mapping[str, Any]] = ()
) -> tuple[Marked, Marked]:
    """Mark both texts. `telling` are the differences that decided, from a verdict's details."""
    if keeper == text:
        shown = readable(text)
        whole = Marked(shown, [Span(0, len(shown), "shared")] if shown else [], shown)
        return whole, whole
    own, other = Story(text), Story(keeper)
    reader = Reader(own, other)
    alignment, found = reader.alignment, list(reader.differences())
    in_order = _heaviest_chain(alignment.blocks)

    def marked(units: Units, side: int, place: str, words: str) -> Marked:
        kinds = bytearray(len(units.given))

        def paint(start: int, end: int, kind: int) -> None:
            kinds[start:end] = bytes([kind]) * (end - start)

        blocks = sorted(alignment.blocks, key=lambda block: block[side])
        done, gaps, seams = 0, [], []
        for block in blocks:
            gaps.append(units.span(done, max(block[side], done)))
            seams.append(done)
            done = max(block[side] + block[2], done)
            if block not in in_order:
                paint(*units.place(units.span(block[side], done)), _MOVED)
        gaps.append(units.span(done, len(units)))
        gaps += [(each.own, each.other)[side] for each in found if not each.gap]
        placed = [row[place] for row in telling if _is_at(units.given, row.get(place), row[words])]
        # A method that compares cleaned texts, or one field, can only name the words.
        named = [row[words] for row in telling if row[words] and row.get(place) not in placed]
        literal = [each for each in named if units.given.count(each) == 1]
        tells = _tell(named, literal, [units.plain[gap] for gap in gaps])
        for gap, does in zip(gaps, tells, strict=True):
            paint(*units.place(gap), _DIFFERS if does or not telling else _HARMLESS)
        for each in found:
            if each.kind == "form":
                paint(*units.place((each.own, each.other)[side]), _SHARED)
        # A sign is no unit, so one that was replaced stands between two blocks, in no gap.
        placed += [units.place(s) for s in map(units.signs, seams) if units.plain[s] in named]
        for start, end in placed:
            paint(start, end, _DIFFERS)
        for each in literal:  # a bracket or a capital, which prose would take for form
            at = units.given.find(each)
            if _DIFFERS not in kinds[at : at + len(each)]:
                paint(at, at + len(each), _DIFFERS)
        start, size = max(((b[side], b[2]) for b in blocks), key=lambda b: b[1], default=(0, 0))
        return _shown(units.given, kinds, readable(units.plain[units.span(start, start + size)]))

    return marked(other, 1, "keeper_at", "keeper"), marked(own, 0, "at", "text")


def mark_characters(first: Marked, second: Marked) -> tuple[Marked, Marked]:
    """Every character that differs, even one of form."""
    if max(len(first.text), len(second.text)) > _MOST_CHARACTERS:
        return first, second
    sides: tuple[list[Span], list[Span]] = [], []
    for step in Indel.opcodes(first.text, second.text):
        kind: Kind = "shared" if step.tag == "equal" else "differs"
        places = (step.src_start, step.src_end), (step.dest_start, step.dest_end)
        for spans, (start, end) in zip(sides, places, strict=True):
            spans += [Span(start, end, kind)] * (start < end)
    return first._replace(spans=sides[0]), second._replace(spans=sides[1])


def _tell(named: list[str], literal: list[str], gaps: list[str]) -> list[bool]:
    """Which gaps hold the named words. If some are nowhere to be found, any gap may be theirs."""
    if not named:
        return [False] * len(gaps)
    said, tells = list(map(_squeezed, gaps)), [False] * len(gaps)
    for each in named:
        words = _squeezed(each)
        found = [bool(words and gap) and (words in gap or gap in words) for gap in said]
        if not (any(found) or each in literal):
            return [True] * len(gaps)
        tells = [one or other for one, other in zip(tells, found, strict=True)]
    return tells


def _squeezed(text: str) -> str:
    return normalise_text(text).replace(" ", "")


def _is_at(text: str, place: Sequence[int] | None, words: str) -> bool:
    if not place or place[1] > len(text):
        return False
    return _squeezed(text[place[0] : place[1]]).startswith(_squeezed(words)[:20])


def readable(text: str) -> str:
    """A text without markup, indentation and empty lines."""
    return "\n".join(filter(None, map(str.strip, plain_text(text).splitlines())))


def _shown(given: str, kinds: bytearray, passage: str) -> Marked:
    """The text without its markup and spare spaces, and the kind of each character that is left."""
    text = plain_text(given, FILLER)
    end = len(re.sub(rf"(?<![\s{FILLER}])[\s{FILLER}]++$", "", text))
    edges = [0, *(at for blank in _BLANK.finditer(text, 0, end) for at in blank.span()), end]
    kept = [slice(*pair) for pair in zip(edges[::2], edges[1::2], strict=True)]
    runs = re.finditer(b"\0+|\1+|\2+|\3+", b"".join(kinds[each] for each in kept))
    spans = [Span(*run.span(), _KINDS[run[0][0]]) for run in runs]
    return Marked("".join(text[each] for each in kept), spans, passage)


def _heaviest_chain(blocks: Iterable[Block]) -> set[Block]:
    """Of blocks in the document's order, those that cover most units in the keeper's order too."""
    ends, weights = [-1], [0]  # the best chains so far; both lists ascend
    lasts: list[Block | None] = [None]
    previous: dict[Block, Block | None] = {}
    for block in blocks:
        at = bisect_left(ends, block[1])
        weight, previous[block] = weights[at - 1] + block[2], lasts[at - 1]
        beaten = slice(at, bisect_right(weights, weight, at))
        ends[beaten], weights[beaten], lasts[beaten] = [block[1]], [weight], [block]
    chain, last = set(), lasts[-1]
    while last:
        chain.add(last)
        last = previous[last]
    return chain
