"""Finding a benchmark's items in texts: a few rare shingles of each lead to a close look."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from es_dedup.keys import Hashes, Ints, first_of_run, starts_of
from es_dedup.passages.holding import RUN, is_filled_in, options_held, share_held
from es_dedup.passages.items import ENOUGH, SURE, Item, Parts, comparable, size_of
from es_dedup.passages.probes import unit_starts
from es_dedup.support.compiled import compiled, inner
from es_dedup.support.parallel import batched
from es_dedup.text.folding import from_codes, to_codes
from es_dedup.text.normalise import Normalised
from es_dedup.text.numerals import NUMERAL
from es_dedup.text.shingles import every_shingle

_ANCHORS, _NEEDED = 24, 0.3  # shingles that stand for a text, and the share that must turn up
_LOOSE_ANCHORS, _LOOSE_NEEDED = 8, 0.7
_FEW_HOLDERS = 8
_MARGIN = 200  # characters that a prompt's template may put between an item's parts
_END = 10  # characters by which a question's start or end is found in another field
_OTHER_OPTIONS = re.compile(r" ?a(?![a-z]).{0,120}?b(?![a-z]).{0,120}?c(?![a-z])")


class Hit(NamedTuple):
    items: list[int]  # their positions; all have the same parts
    score: float  # the share of the question that the text holds
    reason: str


class _Anchors(NamedTuple):
    """k shingles in ascending order, for n clues."""

    hashes: Hashes  # (k,)
    clues: Ints  # (k,) the clue that each stands for,
    bits: Ints  # (k,) and which of its anchors it is
    needed: Ints  # (n,)
    spans: Ints  # (n,) the most units between two anchors
    sieve: Hashes  # a Bloom filter, with each hash's bits in one number


class _Clue(NamedTuple):
    """One way to know an item: its question, that with its options or its context, or its task."""

    items: list[int]
    parts: Parts
    is_enough: bool  # the question alone
    texts: Sequence[str]  # whose shingles lead to it
    is_loose: bool = False  # these are only the words between its numbers and blanks


class LeakFinder:
    """It holds none of the items, as each worker gets a copy."""

    def __init__(
        self,
        items: Sequence[Item],
        threshold: float,
        any_figures: bool,
        ignore: Sequence[re.Pattern[str]],
    ) -> None:
        self._share = partial(share_held, threshold=threshold, any_figures=any_figures)
        self._ignore = ignore
        equal: dict[Parts, list[int]] = defaultdict(list)
        for number, item in enumerate(items):
            equal[item.parts].append(number)
        askers, clues = Counter(parts.task for parts in equal), list[_Clue]()
        for parts, own in equal.items():
            own.sort(key=lambda n: bool(items[n].why))  # they differ in punctuation at most
            clues += _clues(own, items[own[0]], askers[parts.task])
        self._anchors = _anchors(clues)
        self._clues = [clue[:3] for clue in clues]
        sought = {clues[clue].items[0] for clue in set(self._anchors.clues.tolist())}
        for own in equal.values():
            found_by = (items[own[0]].evidence, items[own[0]].why) if own[0] in sought else None
            for item in map(items.__getitem__, own):
                item.evidence, item.why = found_by or ("none", item.why or "short")

    def hits(self, texts: Sequence[str]) -> dict[int, list[Hit]]:
        """For the position of each text that holds any item, those items, the surest first."""
        normalised = comparable(texts, self._ignore)
        sample = every_shingle(normalised, RUN)
        suspects = _suspects(sample.hashes, sample.owners, *self._anchors).tolist()
        found = {}
        for owner, own in groupby(suspects, itemgetter(0)):
            codes = normalised.codes[normalised.starts[owner] : normalised.starts[owner + 1]]
            starts = unit_starts(codes)
            places = ((starts.item(unit), clue) for _, unit, clue in own)
            if hits := self._hits_in(from_codes(codes), places):
                found[owner] = hits
        return found

    def _hits_in(self, text: str, places: Iterable[tuple[int, int]]) -> list[Hit]:
        """Each of the ascending `places` has the number of the clue that led to it."""
        best: dict[int, tuple[float, int, list[int]]] = {}  # by the first of its items
        looked: dict[tuple[int, str], int] = {}
        for at, clue in places:
            items, parts, is_enough = self._clues[clue]
            known, sought = best.get(items[0], (0,))[0], (items[0], parts.question)
            if known == 1 or at < looked.get(sought, 0):
                continue
            looked[sought] = at + len(parts.question)
            if (score := self._score(parts, is_enough, _near(parts, text, at))) > known:
                best[items[0]] = score, len(parts.question), items
        return [
            Hit(items, score, "contains_item" if score == 1 else "edited_item")
            for score, _, items in sorted(best.values(), key=lambda own: (-own[0], -own[1]))
        ]

    def _score(self, parts: Parts, is_enough: bool, text: str) -> float:
        """0 if the text does not hold the item."""
        question, options, context, _, segments = parts
        size, at = size_of(question), text.find(question)
        score = 1.0 if at >= 0 or is_filled_in(segments, text) else self._share(question, text)
        if not score:
            return 0.0
        if is_enough:
            is_other = (
                at >= 0
                and size < SURE
                and options
                and _OTHER_OPTIONS.match(text, at + len(question))
                and not options_held(options, text.replace(question, " "))
            )
            return 0.0 if is_other else score
        rest = text.replace(question, " ", 1) if at >= 0 else text
        held = options_held(options, rest)
        spare = len(options) > 3 and min(map(len, options)) > 3  # one long option may be edited
        has_options = len(options) > 1 and len(held) >= len(options) - spare
        if has_options and size + sum(map(size_of, held)) >= ENOUGH:
            return score
        has_context = context and (context in rest or self._share(context, rest))
        return score if has_context and size + size_of(context) >= ENOUGH else 0.0


def _near(parts: Parts, text: str, at: int) -> str:
    """Around a place, and around the question's start or end if that stands far from it."""
    question = parts.question
    reach = 2 * (len(question) + sum(map(len, parts.options))) + len(parts.context) + _MARGIN
    near = text[max(at - reach, 0) : at + reach]
    for end in (question[:_END], question[-_END:]):
        if end not in near and (place := text.find(end)) >= 0:
            near += " " + text[max(place - len(question), 0) : place + len(question)]
    return near


def _clues(items: list[int], item: Item, askers: int) -> Iterator[_Clue]:
    """`item` stands for them all. `askers` is how many distinct items have its task."""
    question, options, context, task, segments = parts = item.parts
    clue = partial(_Clue, items, parts, not item.why)
    if not item.why:
        yield clue([question])
        words = [piece for each in segments or [question] for piece in NUMERAL.split(each)[::2]]
        if len(words) > 1:
            yield clue([each for each in words if len(each) > RUN], is_loose=True)
        if task and askers == 1 and size_of(task) >= ENOUGH:
            yield _Clue(items, Parts(task, (), ""), True, [task])
    elif item.evidence != "none":
        if len(options) > 1:
            yield clue([*(segments or [question]), *options])
        if context:
            yield clue([question, context])


def _anchors(clues: Sequence[_Clue]) -> _Anchors:
    """Each clue's rarest shingles, so that an instruction which all items share leads to none."""
    keys, numbers = _shingles_of(clues)
    is_loose = np.array([clue.is_loose for clue in clues], bool)
    starts = np.flatnonzero(first_of_run(keys))
    holders = np.repeat(
        np.add.reduceat(~is_loose[numbers], starts, dtype=np.int64),
        np.diff(starts, append=len(keys)),
    )
    order = np.argsort(numbers << 32 | holders, kind="stable")  # by clue, the rarest first
    ordered, holders = numbers[order], holders[order]
    firsts = starts_of(np.bincount(numbers, minlength=len(clues)))[ordered]
    ranks = np.arange(len(keys)) - firsts
    # A template's variants all have its words, and each would be looked at closely.
    few = np.where(is_loose[ordered], _FEW_HOLDERS, np.maximum(holders[firsts], _FEW_HOLDERS))
    is_anchor = (holders <= few) & (ranks < np.where(is_loose, _LOOSE_ANCHORS, _ANCHORS)[ordered])
    bits = np.zeros(len(keys), np.int64)
    bits[order[is_anchor]] = 1 << ranks[is_anchor]
    keys, numbers, bits = keys[bits > 0], numbers[bits > 0], bits[bits > 0]
    shares = np.bincount(numbers, minlength=len(clues)) * np.where(is_loose, _LOOSE_NEEDED, _NEEDED)
    needed = np.maximum(shares.astype(np.int64), 1 + is_loose)
    spans = [sum(map(len, clue.texts)) + _MARGIN * (len(clue.texts) > 1) for clue in clues]
    return _Anchors(keys, numbers, bits, needed, np.array(spans, np.int64), _sieve(keys))


def _shingles_of(clues: Sequence[_Clue]) -> tuple[Hashes, Ints]:
    """In ascending order, each with the number of a clue that has it."""
    hashes, owners = [np.empty(0, np.uint64)], [np.empty(0, np.int64)]
    for some in batched(enumerate(clues), 2000):
        texts = [text for _, clue in some for text in clue.texts]
        codes = to_codes("".join(texts)).copy()
        sample = every_shingle(Normalised(codes, starts_of(list(map(len, texts)))), RUN)
        hashes.append(sample.hashes)
        owners.append(
            np.array([n for n, clue in some for _ in clue.texts], np.int64)[sample.owners]
        )
    keys, numbers = np.concatenate(hashes), np.concatenate(owners)
    order = np.argsort(keys, kind="stable")
    keys, numbers = keys[order], numbers[order]
    is_new = first_of_run(keys) | first_of_run(numbers)
    return keys[is_new], numbers[is_new]


@compiled
def _sieve(hashes: Hashes) -> Hashes:
    size = 1
    while 4 * size < len(hashes):
        size *= 2
    sieve = np.zeros(size, np.uint64)
    for each in hashes:
        sieve[each >> np.uint64(32) & np.uint64(size - 1)] |= _sieve_bits(each)
    return sieve


@inner
def _sieve_bits(shingle: np.uint64) -> np.uint64:
    mixed, bits = shingle * np.uint64(0x9E3779B97F4A7C15), np.uint64(0)
    for shift in (58, 52, 46):
        bits |= np.uint64(1) << (mixed >> np.uint64(shift) & np.uint64(63))
    return bits


@compiled
def _suspects(
    shingles: Hashes,
    owners: Ints,
    hashes: Hashes,
    clues: Ints,
    bits: Ints,
    needed: Ints,
    spans: Ints,
    sieve: Hashes,
) -> Ints:
    """(k, 3): a text, a unit in it, and a clue of which enough anchors stand together there."""
    passed, count, mask = np.empty(len(shingles) + 1, np.int64), 0, np.uint64(len(sieve) - 1)
    for at in range(len(shingles)):
        own = _sieve_bits(shingles[at])
        passed[count] = at
        count += sieve[shingles[at] >> np.uint64(32) & mask] & own == own
    state = np.zeros((len(needed), 3), np.int64)  # where the last anchor was; which; how many
    found, first = [(0, 0, 0)], 0
    for at in passed[:count]:
        if owners[at] != owners[first]:
            first = np.searchsorted(owners, owners[at])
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
