"""Deciding a batch on several cores, with the very result that one core gives.

Forked processes rehearse chunks of the suspects, and guess how the chunks beside theirs end. The
parent goes through them in turn. It adopts a decision whose grounds still hold, and makes the rest.
"""

import mmap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from es_dedup.documents import Document
from es_dedup.engine.keepers import Contest, Decision, Grounds
from es_dedup.keys import starts_of
from es_dedup.methods.base import LazyDetails, Method, Verdict
from es_dedup.support.forking import in_forks

_KEPT, _REMOVED = 1, 2  # 0 is undecided
_LOOK_BACK = 100_000  # suspects; an outcome that a process misses costs only time
# A suspect is guessed to be a copy if one keeper holds this share of its keys. The first is right
# more often, and the second is safe among thousands of edited reposts.
_BOLD, _CAUTIOUS = 0.7, 0.3
_PATIENCE = 50  # decisions wasted in a row

# The grounds, the keeper, and the verdict's fields. Plain tuples pickle several times faster.
Rehearsed = tuple[tuple[Any, ...], int | None, tuple[Any, ...]]


def decide_in_forks(contest: Contest, chunks: list[list[int]], forks: int) -> Iterator[list[int]]:
    """Decide the chunks, and yield each when it is done.

    Wrong guesses can lead forks astray for good, such as by making a story's keys common. They are
    then started afresh, from what the parent knows, and each time given more patience.
    """
    done = starts = 0
    while done < len(chunks):
        starts += 1
        rehearsal = _Rehearsal(contest, chunks[done:], _BOLD if starts == 1 else _CAUTIOUS)
        with in_forks(rehearsal.run, len(chunks) - done, forks) as results:
            wasted = 0
            for number, rehearsed in enumerate(results):
                chunk = chunks[done]
                missed = _settle(contest, chunk, rehearsed)
                rehearsal.publish(number)
                yield chunk
                done += 1
                wasted = wasted + missed if 2 * missed > len(chunk) else 0
                if wasted > _PATIENCE * starts:
                    break


class _Rehearsal:
    def __init__(self, contest: Contest, chunks: list[list[int]], copied_share: float) -> None:
        self._contest, self._chunks, self._copied_share = contest, chunks, copied_share
        self._suspects = [position for chunk in chunks for position in chunk]
        self._starts = starts_of(list(map(len, chunks))).tolist()
        # All processes see these. The parent's outcome overwrites that of a fork.
        self._published = np.frombuffer(mmap.mmap(-1, len(self._suspects)), np.uint8)
        self._known = np.zeros_like(self._published)
        self._reached = 0

    def run(self, number: int) -> list[Rehearsed]:
        """In a fork: decide one chunk."""
        contest, chunk = self._contest, self._chunks[number]
        self._catch_up(self._starts[number])
        contest.method.prepare(contest.to_analyse(chunk))
        grounds = list(map(contest.decide, chunk))
        self.publish(number)
        return list(map(_packed, grounds, (contest.decisions.pop(each, None) for each in chunk)))

    def publish(self, number: int) -> None:
        decisions = map(self._contest.decisions.get, self._chunks[number])
        outcomes = [_REMOVED if each and each.verdict.duplicate else _KEPT for each in decisions]
        span = slice(self._starts[number], self._starts[number + 1])
        self._published[span] = self._known[span] = outcomes

    def _catch_up(self, end: int) -> None:
        """Learn, or guess, how the suspects before `end` have ended."""
        first, self._reached = max(self._reached - _LOOK_BACK, 0), end
        published, known = self._published[first:end], self._known[first:end]
        for each in np.flatnonzero((published != known) | (known == 0)).tolist():
            position = self._suspects[first + each]
            if not (outcome := published.item(each) or known.item(each)):
                seems_duplicate = self._contest.seems_duplicate(position, self._copied_share)
                outcome = _REMOVED if seems_duplicate else _KEPT
            known[each] = outcome
            self._contest.place(position, outcome == _REMOVED)


def _settle(contest: Contest, chunk: list[int], rehearsed: list[Rehearsed] | None) -> int:
    """In the parent: decide one chunk. Returns how many rehearsed decisions were of no use."""
    if rehearsed is None:  # the forks have failed
        contest.method.prepare(contest.to_analyse(chunk))
        for position in chunk:
            contest.decide(position)
        return 0
    missed = 0
    for position, each in zip(chunk, rehearsed, strict=True):
        if not _adopt(contest, position, each):
            contest.method.prepare(contest.to_analyse([position]))
            contest.decide(position)
            missed += 1
    return missed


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
