"""The stages that read texts: screening proposed pairs, and choosing keepers among them."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from es_dedup.documents import Document
from es_dedup.engine.details import packed
from es_dedup.engine.judge import Judge, Overrule, passes
from es_dedup.engine.linking import Linked, Proposals, Run, propose
from es_dedup.keys import Ints, KeyField, distinct, first_of_run, held
from es_dedup.methods.base import Retrieval
from es_dedup.results import Verdict
from es_dedup.support.shelf import Held, InMemory, Shelf

FAMILY = Retrieval(common=256, candidates=8)

_WEAK_IN_FAMILY = 2  # candidates that are screened though they share few of its own keys
# Of the texts that are read together, besides the longest. Those that are judged fit the methods'
# caches. The screen takes more, so that it reads a keeper less often.
_CHARACTERS, _SCREENED_CHARACTERS = 250_000, 800_000

Chosen = tuple[int, int, Verdict]  # a document's position, and its keeper's


class Documents(Protocol):
    def take(self, positions: Ints) -> Sequence[Document | None]:
        """Positions ascend. None stands for a stored document that has been deleted."""


class Signed(NamedTuple):
    """What all tasks know of the documents, by position."""

    documents: Documents
    lengths: Ints  # of their texts
    counts: Mapping[KeyField, Ints]  # of their keys
    shares: Mapping[KeyField, NDArray[np.float64]]


class Span(NamedTuple):
    """The job of screening a range of positions."""

    number: int
    start: int
    stop: int
    is_again: bool  # its documents have been through a round


class Screened(NamedTuple):
    pairs: Proposals
    crowded: Ints  # documents, half of whose keys are common
    relatives: Ints  # their candidates, where the method has families
    twins: Ints  # documents that equal their best candidate, and so were given no other


def screen(
    span: Span,
    links: Mapping[KeyField, Sequence[Held[Linked]]],
    shared: Held[Signed],
    judge: Judge,
) -> Screened:
    """A task: the pairs that share enough keys, and may pass."""
    signed, within = shared.get(), slice(span.start, span.stop)
    parts, crowded, waiting = [], [], []
    for field, own in links.items():
        retrieval, has_families = judge.retrieval[field], judge.method.has_families
        by_common = field == "signatures" or not has_families
        pairs, is_crowded = propose(
            [each.get()[span.number] for each in own],
            span.start,
            signed.counts[field][within],
            signed.shares[field][within],
            (retrieval.common, retrieval.candidates),
            by_common=by_common,
            by_previous=span.is_again,
        )
        crowded.append(np.flatnonzero(is_crowded & by_common) + span.start)
        # Family keys will rank a crowded document's candidates better.
        waits = is_crowded[pairs.documents - span.start] & (has_families and by_common)
        waiting.append(pairs.where(waits))
        parts.append(best_or_strong(pairs._replace(is_strong=pairs.is_strong | ~waits), 1))
    pairs, twins = _passing(Proposals.join(parts), span, signed, judge)
    documents, relatives, _ = Proposals.end_to_end(waiting)
    relatives = distinct(relatives[~held(documents, twins)])
    return Screened(pairs, distinct(np.concatenate(crowded)), relatives, twins)


def sign_family(
    positions: Ints, shared: Held[Signed], judge: Judge, shelf: Shelf
) -> tuple[Held[Run], Ints]:
    """A task: these documents' family keys, and how many each has."""
    keys = judge.family_keys(shared.get().documents.take(positions))
    return shelf.put(Run.of(keys, positions)), keys.counts


def screen_family(
    span: Span,
    links: Sequence[Held[Linked]],
    counts: Held[Ints],
    shared: Held[Signed],
    judge: Judge,
) -> tuple[Proposals, Ints]:
    """A task: crowded documents with the relatives that hold most of their keys; and the twins."""
    own = counts.get()[span.start : span.stop]
    postings = [each.get()[span.number] for each in links]
    pairs, _ = propose(postings, span.start, own, np.zeros(len(own)), FAMILY[:2], by_common=True)
    return _passing(best_or_strong(pairs, _WEAK_IN_FAMILY), span, shared.get(), judge)


def choose(
    pairs: Proposals, shared: Held[Signed], judge: Judge, overrule: Overrule | None
) -> list[Chosen]:
    """A task: each document in turn, against its best candidate and its strong ones.

    The others are judged if those settle nothing. One that has been removed stands for its keeper.
    """
    signed, chosen = shared.get(), []
    keeper_of: dict[int, int] = {}
    for some, documents in with_documents(pairs, signed):
        judge.prepare(_as_documents(best_or_strong(some, 1), documents))
        owners, keepers, is_strong = (each.tolist() for each in some)
        for start, end in pairwise([*_firsts(some).tolist(), len(owners)]):
            likely: dict[Document, int] = {}
            every: dict[Document, int] = {}
            for row in range(start, end):
                position = keeper_of.get(keepers[row], keepers[row])
                if position not in documents:
                    [documents[position]] = signed.documents.take(np.array([position]))
                if keeper := documents[position]:
                    every[keeper] = position
                    if row == start or is_strong[row]:
                        likely[keeper] = position
            document = documents[owners[start]]
            if document and (best := _best(document, [*likely], [*every], judge, overrule)):
                chosen.append((owners[start], every[best[0]], best[1]))
                if best[1].duplicate:
                    keeper_of[owners[start]] = every[best[0]]
    if isinstance(shared, InMemory):
        return chosen
    return [(position, keeper, packed(verdict)) for position, keeper, verdict in chosen]


def _best(
    document: Document,
    likely: list[Document],
    every: list[Document],
    judge: Judge,
    overrule: Overrule | None,
) -> tuple[Document, Verdict] | None:
    best = judge.choose(document, likely, overrule)
    if len(likely) == len(every) or (best and passes(best[1]) and not best[1].reworded):
        return best
    if best and best[1].reworded:  # a nearer keeper's verdict may keep it
        return judge.choose(document, every, overrule)
    further = judge.choose(document, [each for each in every if each not in likely], overrule)
    return further if further and (not best or passes(further[1])) else best


def best_or_strong(pairs: Proposals, best: int) -> Proposals:
    is_best = np.ones(len(pairs.documents), bool)
    is_best[best:] = pairs.documents[best:] != pairs.documents[:-best]
    return pairs.where(is_best | pairs.is_strong)


def _firsts(pairs: Proposals) -> Ints:
    """The row of each document's best pair."""
    return np.flatnonzero(first_of_run(pairs.documents))


def _passing(pairs: Proposals, span: Span, signed: Signed, judge: Judge) -> tuple[Proposals, Ints]:
    """The pairs that may pass; and the twins, so that a flood costs one pair for each copy."""
    passed, twins, size = [], [np.empty(0, np.int64)], len(signed.lengths)
    for some, documents in with_documents(pairs, signed, _SCREENED_CHARACTERS):
        is_earlier = np.ones(len(some.keepers), bool)
        for n in np.flatnonzero(some.keepers >= size).tolist():  # a stored one may rank lower
            own, other = documents[some.documents.item(n)], documents[some.keepers.item(n)]
            is_earlier[n] = bool(own and other and other.place < own.place)
        some = some.where(is_earlier)
        if not span.is_again:
            best = some.where(_firsts(some))
            equal = [
                a.text == b.text and a.title == b.title for a, b in _as_documents(best, documents)
            ]
            passed.append(best := best.where(np.array(equal, bool)))
            twins.append(best.documents)
            some = some.where(~held(some.documents, best.documents))
        passed.append(some.where(np.array(judge.screen(_as_documents(some, documents)), bool)))
    joined = Proposals.end_to_end(passed)
    return joined.where(joined.documents.argsort(kind="stable")), np.concatenate(twins)


def _as_documents(
    pairs: Proposals, documents: Mapping[int, Document | None]
) -> list[tuple[Document, Document]]:
    sides = (map(documents.__getitem__, each.tolist()) for each in pairs[:2])
    return [(own, other) for own, other in zip(*sides, strict=True) if own and other]


def with_documents(
    pairs: Proposals, signed: Signed, characters: int = _CHARACTERS
) -> Iterator[tuple[Proposals, dict[int, Document | None]]]:
    """The pairs, a few documents' at a time. Many excerpts of one book go together."""
    start, total = 0, len(pairs.documents)
    while start < total:
        ahead = pairs.where(slice(start, start + 8000))
        both = np.stack(ahead[:2], axis=1).ravel()
        firsts = np.sort(np.unique(both, return_index=True)[1])
        lengths = signed.lengths.take(both[firsts], mode="clip") + 100
        over = (lengths.cumsum() - np.maximum.accumulate(lengths)).searchsorted(characters)
        end = start + (firsts[over] // 2 + 1 if over < len(firsts) else len(ahead.documents))
        while end < total and pairs.documents[end] == pairs.documents[end - 1]:
            end += 1
        some = pairs.where(slice(start, start := end))
        positions = distinct(np.concatenate(some[:2]))
        yield some, dict(zip(positions.tolist(), signed.documents.take(positions), strict=True))
