"""Finding a benchmark's items in texts: a few rare shingles of each lead to a close look."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from es_dedup.judging.alignment import Block, align_items
from es_dedup.keys import Hashes, Ints, starts_of
from es_dedup.passages.items import ENOUGH, SURE, Item, Parts, comparable, size_of
from es_dedup.passages.probes import every_shingle, unit_starts
from es_dedup.support.compiled import compiled
from es_dedup.support.parallel import batched
from es_dedup.text.folding import from_codes, to_codes
from es_dedup.text.normalise import WORD_CHARACTERS, Normalised

_SHINGLE = 4
_ANCHORS, _NEEDED = 24, 0.3  # shingles that stand for a text, and the share that must turn up
_FEW_HOLDERS = 8
_MARGIN = 200  # characters that a prompt's template may put between an item's parts
_EDITS = 0.2  # of what a question has beyond `ENOUGH`, so much may differ
_TOKEN = re.compile(rf"-?\d+(?:[.:/*]\d+)*|[{WORD_CHARACTERS.removeprefix('0-9')}]+|\S")
_FIGURE = re.compile(
    r"-?\d.*|[零二两三四五六七八九十百千万亿+×÷=＜>≤≥≠²³]|[b-hj-z]|two|three|four|five|six|seven"
    r"|eight|nine|ten|eleven|twelve|\w+teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty"
    r"|hundred|thousand|[mb]illion|half|twice"
)
_OTHER_OPTIONS = re.compile(r" ?a(?![a-z]).{0,120}?b(?![a-z]).{0,120}?c(?![a-z])")


class Hit(NamedTuple):
    items: list[Item]  # all with the same parts
    score: float  # the share of the question that the text holds
    reason: str


class _Anchors(NamedTuple):
    """k shingles in ascending order, for n clues."""

    hashes: Hashes  # (k,)
    clues: Ints  # (k,) the clue that each stands for,
    bits: Ints  # (k,) and which of its anchors it is
    needed: Ints  # (n,)
    spans: Ints  # (n,) the most units between two anchors
    sieve: NDArray[np.uint8]  # a bit for each hash


class LeakFinder:
    """A clue is one way to know an item: its question, or that with its options or its context."""

    def __init__(
        self,
        items: Sequence[Item],
        threshold: float,
        any_figures: bool,
        ignore: Sequence[re.Pattern[str]],
    ) -> None:
        self._threshold, self._any_figures, self._ignore = threshold, any_figures, ignore
        equal: dict[Parts, list[Item]] = defaultdict(list)
        for item in items:
            equal[item.parts].append(item)
        self._clues: list[list[Item]] = []
        texts = []
        for own in equal.values():
            own.sort(key=lambda item: bool(item.why))  # they differ in punctuation at most
            for clue in _clues(own[0]):
                self._clues.append(own)
                texts.append(clue)
        self._anchors = _anchors(texts)
        sought = {id(self._clues[clue]) for clue in set(self._anchors.clues.tolist())}
        for own in equal.values():
            found_by = (own[0].evidence, own[0].why) if id(own) in sought else None
            for item in own:
                item.evidence, item.why = found_by or ("none", item.why or "short")

    def hits(self, texts: Sequence[str]) -> dict[int, list[Hit]]:
        """For the position of each text that holds any item, those items, the surest first."""
        normalised = comparable(texts, self._ignore)
        sample = every_shingle(normalised, _SHINGLE)
        found: dict[int, dict[int, Hit]] = defaultdict(dict)
        last, starts = -1, np.empty(0, np.int64)
        for owner, unit, clue in _suspects(sample.hashes, sample.owners, *self._anchors).tolist():
            items = self._clues[clue]
            if (known := found[owner].get(id(items))) and known.score == 1:
                continue
            codes = normalised.codes[normalised.starts[owner] : normalised.starts[owner + 1]]
            if owner != last:
                last, starts = owner, unit_starts(codes)
            question, options, context = items[0].parts
            reach = 2 * (len(question) + sum(map(len, options))) + len(context) + _MARGIN
            near = from_codes(codes[max(starts[unit] - reach, 0) : starts[unit] + reach])
            if (hit := self._judged(items, near)) and not (known and known.score >= hit.score):
                found[owner][id(items)] = hit
        return {
            owner: sorted(own.values(), key=lambda h: (-h.score, -len(h.items[0].parts.question)))
            for owner, own in found.items()
            if own
        }

    def _judged(self, items: list[Item], text: str) -> Hit | None:
        question, options, context = items[0].parts
        size, at = size_of(question), text.find(question)
        score = 1.0 if at >= 0 else self._share(question, text)
        if not score:
            return None
        reason = "contains_item" if score == 1 else "edited_item"
        if not items[0].why:
            is_other = (
                at >= 0
                and size < SURE
                and options
                and _OTHER_OPTIONS.match(text, at + len(question))
                and not _held(options, text.replace(question, " "))
            )
            return None if is_other else Hit(items, score, reason)
        rest = text.replace(question, " ", 1) if at >= 0 else text
        held = _held(options, rest)
        spare = len(options) > 3 and min(map(len, options)) > 3  # one long option may be edited
        has_options = len(options) > 1 and len(held) >= len(options) - spare
        if has_options and size + sum(map(size_of, held)) >= ENOUGH:
            return Hit(items, score, reason)
        has_context = context and (context in rest or self._share(context, rest))
        if has_context and size + size_of(context) >= ENOUGH:
            return Hit(items, score, reason)
        return None

    def _share(self, part: str, text: str) -> float:
        """How much of it the text holds in one place; 0 if too little, or with other figures."""
        size = size_of(part)
        allowed = min((1 - self._threshold) * size, _EDITS * max(size - ENOUGH, 0)) + 1e-6
        own, other = _TOKEN.findall(part), _TOKEN.findall(text)
        if not (own and other):
            return 0.0
        # First the place, by long runs. Words that recur around it must not count.
        blocks = max(_runs(align_items(own, other, _SHINGLE)), key=_units, default=[])
        if blocks:
            low = max(blocks[0][1] - blocks[0][0] - 2, 0)
            other = other[low : blocks[-1][1] + len(own) - blocks[-1][0] + 2]
            blocks = align_items(own, other)
        if not blocks:
            return 0.0
        shared = size_of("".join(token for i, _, n in blocks for token in own[i : i + n]))
        spanned = size_of("".join(other[blocks[0][1] : blocks[-1][1] + blocks[-1][2]]))
        if max(size, spanned) - shared > allowed:
            return 0.0
        if not self._any_figures and _has_other_figure(own, other, blocks):
            return 0.0
        return min(round(shared / size, 4), 0.9999)


def _clues(item: Item) -> Iterator[list[str]]:
    question, options, context = item.parts
    if not item.why:
        yield [question]
    elif item.evidence != "none":
        if len(options) > 1:
            yield [question, *options]
        if context:
            yield [question, context]


def _anchors(clues: Sequence[Sequence[str]]) -> _Anchors:
    """Each clue's rarest shingles, so that an instruction which all items share leads to none."""
    hashes, owners = [np.empty(0, np.uint64)], [np.empty(0, np.int64)]
    for some in batched(enumerate(clues), 2000):
        texts = [text for _, own in some for text in own]
        codes = to_codes("".join(texts)).copy()
        sample = every_shingle(Normalised(codes, starts_of(list(map(len, texts)))), _SHINGLE)
        hashes.append(sample.hashes)
        owners.append(np.array([n for n, own in some for _ in own])[sample.owners])
    keys, numbers = np.concatenate(hashes), np.concatenate(owners)
    order = np.argsort(keys, kind="stable")
    keys, numbers = keys[order], numbers[order]
    is_new = np.ones(len(keys), bool)
    is_new[1:] = (keys[1:] != keys[:-1]) | (numbers[1:] != numbers[:-1])
    keys, numbers = keys[is_new], numbers[is_new]
    holders = keys.searchsorted(keys, "right") - keys.searchsorted(keys)
    order = np.lexsort((holders, numbers))  # by clue, the rarest first
    firsts = starts_of(np.bincount(numbers, minlength=len(clues)))[numbers[order]]
    ranks = np.arange(len(keys)) - firsts
    is_rare = holders[order] <= np.maximum(holders[order[firsts]], _FEW_HOLDERS)
    bits = np.zeros(len(keys), np.int64)
    bits[order] = np.where(is_rare & (ranks < _ANCHORS), 1 << np.minimum(ranks, _ANCHORS), 0)
    keys, numbers, bits = keys[bits > 0], numbers[bits > 0], bits[bits > 0]
    needed = np.maximum((np.bincount(numbers, minlength=len(clues)) * _NEEDED).astype(np.int64), 1)
    spans = np.array([sum(map(len, own)) + _MARGIN * (len(own) > 1) for own in clues], np.int64)
    sieve = np.zeros(1 << (32 * len(keys) + 64).bit_length(), bool)
    sieve[(keys >> np.uint64(32)).astype(np.int64) & len(sieve) - 1] = True
    return _Anchors(keys, numbers, bits, needed, spans, np.packbits(sieve, bitorder="little"))


@compiled
def _suspects(
    shingles: Hashes,
    owners: Ints,
    hashes: Hashes,
    clues: Ints,
    bits: Ints,
    needed: Ints,
    spans: Ints,
    sieve: NDArray[np.uint8],
) -> Ints:
    """(k, 3): a text, a unit in it, and a clue of which enough anchors stand together there."""
    state = np.zeros((len(needed), 3), np.int64)  # where the last anchor was; which; how many
    found, mask, first = [(0, 0, 0)], 8 * len(sieve) - 1, 0
    for at in range(len(shingles)):
        if owners[at] != owners[first]:
            first = at
        slot = np.int64(shingles[at] >> np.uint64(32)) & mask
        if sieve[slot >> 3] >> (slot & 7) & 1:
            entry = np.searchsorted(hashes, shingles[at])
            while entry < len(hashes) and hashes[entry] == shingles[at]:
                clue = clues[entry]
                if state[clue, 0] < max(first, at - spans[clue]):
                    state[clue, 1] = state[clue, 2] = 0
                state[clue, 0] = at
                state[clue, 2] += state[clue, 1] & bits[entry] == 0
                state[clue, 1] |= bits[entry]
                if state[clue, 2] >= needed[clue]:
                    found.append((owners[at], at - first, clue))
                    state[clue, 1] = state[clue, 2] = 0
                entry += 1
    return np.array(found)[1:]


def _held(options: Sequence[str], text: str) -> list[str]:
    """The options that stand in a text, in any order. `12` does not stand in `120`."""

    def is_held(option: str) -> bool:
        if option not in text or not (option[0].isdigit() or option[-1].isdigit()):
            return option in text
        return bool(re.search(rf"(?<![\d.-]){re.escape(option)}(?![\d.])", text))

    return list(filter(is_held, options))


def _runs(blocks: Sequence[Block]) -> Iterator[list[Block]]:
    """Blocks that stand about as far apart in both texts."""
    run: list[Block] = []
    for block in blocks:
        if run and abs(block[1] - block[0] - run[-1][1] + run[-1][0]) > ENOUGH:
            yield run
            run = []
        run.append(block)
    yield run


def _units(blocks: Sequence[Block]) -> int:
    return sum(size for _, _, size in blocks)


def _has_other_figure(own: Sequence[str], other: Sequence[str], blocks: Sequence[Block]) -> bool:
    """One template with other figures is another exercise."""
    i = j = 0
    for next_i, next_j, size in [*blocks, (len(own), len(other), 0)]:
        ours = any(map(_FIGURE.fullmatch, own[i:next_i]))
        theirs = any(map(_FIGURE.fullmatch, other[j:next_j]))
        is_inside = i and size
        if (ours and theirs) or (is_inside and next_i > i and (ours or theirs)):
            return True
        i, j = next_i + size, next_j + size
    return False
