"""Deciding a batch on several cores, with the very result that one core gives.

Forked processes rehearse chunks of the suspects, each unaware of how the chunks beside it end. The
parent goes through them in turn. It adopts a decision whose grounds still hold, and makes the rest.
"""

import mmap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from es_dedup.contest import Contest, Decision, Grounds
from es_dedup.documents import Document
from es_dedup.forking import in_forks
from es_dedup.keys import starts_of
from es_dedup.methods.base import LazyDetails, Method, Verdict

_KEPT, _REMOVED = 1, 2  # 0 is undecided
_LOOK_BACK = 100_000  # suspects; an outcome that a process misses costs only time

# The grounds, the keeper, and the verdict's fields. Plain tuples pickle several times faster.
Rehearsed = tuple[tuple[Any, ...], int | None, tuple[Any, ...]]


def decide_in_forks(contest: Contest, chunks: list[list[int]], forks: int) -> Iterator[list[int]]:
    """Decide the chunks, and yield each when it is done."""
    suspects = [position for chunk in chunks for position in chunk]
    starts = starts_of(list(map(len, chunks))).tolist()
    # All processes see these. The parent's outcome overwrites that of a rehearsal.
    outcomes = np.frombuffer(mmap.mmap(-1, len(suspects)), np.uint8)
    known, reached = np.zeros_like(outcomes), 0

    def publish(number: int) -> None:
        decisions = map(contest.decisions.get, chunks[number])
        ends = [_REMOVED if each and each.verdict.duplicate else _KEPT for each in decisions]
        outcomes[starts[number] : starts[number + 1]] = ends
        known[starts[number] : starts[number + 1]] = ends

    def rehearse(number: int) -> list[Rehearsed]:
        nonlocal reached
        first, reached = max(reached - _LOOK_BACK, 0), starts[number]
        for each in (first + np.flatnonzero(outcomes[first:reached] != known[first:reached])).data:
            known[each] = outcome = outcomes.item(each)
            contest.place(suspects[each], outcome == _REMOVED)
        chunk = chunks[number]
        contest.method.prepare(contest.to_analyse(chunk))
        grounds = list(map(contest.decide, chunk))
        publish(number)
        decisions = (contest.decisions.pop(position, None) for position in chunk)
        return list(map(_packed, grounds, decisions))

    with in_forks(rehearse, len(chunks), forks) as rehearsals:
        for number, (chunk, rehearsed) in enumerate(zip(chunks, rehearsals, strict=True)):
            if rehearsed is None:
                contest.method.prepare(contest.to_analyse(chunk))
            for place, position in enumerate(chunk):
                if not (rehearsed and _adopt(contest, position, rehearsed[place])):
                    contest.decide(position)
            publish(number)
            yield chunk


def _packed(grounds: Grounds, decision: Decision | None) -> Rehearsed:
    if decision is None:
        return tuple(grounds), None, ()
    keeper, verdict = decision
    assert isinstance(keeper, int)  # a batch that has a store is not rehearsed
    # Nobody may ever ask why a document was kept.
    is_put_off = isinstance(verdict.details, LazyDetails) and not verdict.duplicate
    details = None if is_put_off else verdict.details
    fields = verdict.score, verdict.duplicate, verdict.reason, details, verdict.variant
    return tuple(grounds), keeper, fields


def _adopt(contest: Contest, position: int, rehearsed: Rehearsed) -> bool:
    grounds, keeper, decision = Grounds(*rehearsed[0]), rehearsed[1], None
    if not contest.stands_on(position, grounds):
        return False
    if keeper is not None:
        score, duplicate, reason, details, variant = rehearsed[2]
        if details is None:
            pair = contest.method, contest.batch.documents, position, keeper, grounds.common or ()
            details = LazyDetails(_details, *pair)
        decision = Decision(keeper, Verdict(score, duplicate, reason, details, variant))
    contest.record(position, decision, len(grounds.common))
    return True


def _details(
    method: Method[Any], documents: Sequence[Document], own: int, keeper: int, common: Iterable[int]
) -> Mapping[str, Any]:
    return method.judge(documents[own], documents[keeper], frozenset(common)).details
