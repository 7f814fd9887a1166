"""The story stage: each keeper may follow one earlier keeper that tells the same story.

A story is named after its first keeper, and takes in its keepers' duplicates. As no document
follows two, stories never merge. A verdict bears on no other, so any range is judged by itself.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from itertools import compress
from typing import TypeVar

import numpy as np

from es_dedup.documents import Document
from es_dedup.engine.choosing import Signed, Span, best_or_strong, with_documents
from es_dedup.engine.judge import Judge
from es_dedup.engine.linking import Linked, Postings, Proposals
from es_dedup.keys import Ints, first_of_run, spans
from es_dedup.support.shelf import Held

Name = TypeVar("Name", bound=Hashable)

SHARE = 0.55  # of the keys that a copy must share, what a version must
_SHORT = 4  # keys that a copy of a short text must share, at most


def enough(needed: Ints, other_needed: Ints) -> Ints:
    """The keys that two versions must share. Either may hold the other, so the shorter decides.

    A long text may have just one of a short one's keys. Two short ones have further keys.
    """
    least = 1 + (np.maximum(needed, other_needed) <= _SHORT)
    shared: Ints = (SHARE * np.minimum(needed, other_needed)).astype(np.int64).clip(least)
    return shared


def follow(
    job: tuple[Span, Proposals],
    links: Sequence[Held[Linked]],
    needed: Held[Ints],
    held: Held[Signed],
    judge: Judge,
) -> dict[int, int]:
    """A task: whom the keepers of a span follow. It comes with the nearest keepers that they met.

    `needed` is `Keys.needed` for every position.
    """
    span, pairs = job
    if links:
        postings = [each.get()[span.number] for each in links]
        retrieval = judge.retrieval["signatures"]
        sharing = _sharing(postings, needed.get(), retrieval.common, retrieval.for_stories)
        pairs = Proposals.join([sharing, pairs])
    signed = held.get()
    followed: dict[int, int] = {}
    for some, documents in with_documents(pairs, signed):
        both = {
            (own, other): (document, keeper)
            for own, other in zip(some.documents.tolist(), some.keepers.tolist(), strict=True)
            if (document := documents[own]) and (keeper := documents[other])
            if other < len(signed.lengths) or keeper.place < document.place  # a stored one
        }
        followed |= _closest(both, judge)
    return followed


def _closest(
    pairs: Mapping[tuple[int, int], tuple[Document, Document]], judge: Judge
) -> dict[int, int]:
    """A document's further candidates are judged only if its first is of another story."""
    found: dict[int, int] = {}
    likeliest = set(dict(reversed(list(pairs))).items())
    for is_first in (True, False):
        asked = [each for each in pairs if (each in likeliest) == is_first and each[0] not in found]
        scores = judge.kinship([pairs[each] for each in asked])
        for _, (own, other) in sorted(compress(zip(scores, asked, strict=True), scores)):
            found[own] = other
    return found


def firsts(names: Iterable[Name], leader_of: Callable[[Name], Name | None]) -> Mapping[Name, Name]:
    """For these, and for all on their way: where following one leader after another ends."""
    ends: dict[Name, Name] = {}
    for name in names:
        path = []
        while name not in ends and (leader := leader_of(name)) is not None:
            path.append(name)
            name = leader
        ends.update(dict.fromkeys(path, ends.setdefault(name, name)))
    return ends


def _sharing(postings: Sequence[Postings], needed: Ints, common: int, most: int) -> Proposals:
    """For each document, the earlier ones that share most of the shorter's rare keys."""
    codes = []
    for each in postings:
        is_rare = each.earlier <= common
        counts = each.earlier[is_rare].astype(np.int64)
        holders = each.holders[spans(each.firsts[is_rare].astype(np.int64), counts)]
        codes.append(each.seekers[is_rare].astype(np.int64).repeat(counts) << 32 | holders)
    ordered = np.sort(np.concatenate(codes))
    starts = np.flatnonzero(first_of_run(ordered))
    own, others = ordered[starts] >> 32, ordered[starts] & 0xFFFFFFFF
    shared = np.diff(starts, append=len(ordered))
    passing = np.flatnonzero(shared >= enough(needed[own], needed[others]))
    held = shared / np.maximum(np.minimum(needed[own], needed[others]), 1)
    order = passing[np.lexsort((-held[passing], own[passing]))]
    return best_or_strong(Proposals(own, others, np.zeros(len(own), bool)).where(order), most)
