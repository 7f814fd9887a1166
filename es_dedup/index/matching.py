"""Which of its candidates a query is shown. A long run of queries is judged in a pool."""

import threading
from collections import deque
from collections.abc import Iterator
from itertools import chain, compress, islice
from operator import or_
from typing import NamedTuple

from es_dedup.documents import Document
from es_dedup.engine.judge import Judge
from es_dedup.results import Answer, Match, Verdict
from es_dedup.stores.opensearch.entries import Entry
from es_dedup.support.tasks import Tasks

Gathered = list[tuple[Document, list[Entry]]]  # each query with its candidates
_Job = list[tuple[Document, list[Document]]]

_LONG_RUN = 3  # batches
_QUERY_CHARACTERS = 200  # what a query costs beyond its text


class _Start(NamedTuple):
    weight: int
    most_workers: int | None = None


def with_workers(
    batches: Iterator[list[Document]], tasks: Tasks, judge: Judge
) -> Iterator[list[Document]]:
    """The same batches, after a look at the first, by which `tasks` may get a pool.

    That is forked now, before other threads are at work. A service always has some, and gets none.
    """
    first = list(islice(batches, _LONG_RUN))
    if len(first) == _LONG_RUN and threading.current_thread() is threading.main_thread():
        weight = sum(len(query.text) + _QUERY_CHARACTERS for batch in first for query in batch)
        tasks.sized([_Start(weight)], judge, first[0][0], is_held=True)
        next(tasks.map(len, [()]))
    return chain(first, batches)


def matched(chunks: Iterator[Gathered], tasks: Tasks, judge: Judge, top: int) -> Iterator[Answer]:
    waiting: deque[Gathered] = deque()

    def job(chunk: Gathered) -> _Job:
        waiting.append(chunk)
        return [(query, [entry.document for entry in found]) for query, found in chunk if found]

    for results in map(iter, tasks.map(_best, map(job, chunks), judge, top)):
        for query, found in waiting.popleft():
            best = next(results) if found else ()
            yield Answer(query, [Match(found[n].document, found[n].group, v) for n, v in best])


def _best(job: _Job, judge: Judge, top: int) -> list[list[tuple[int, Verdict]]]:
    """For each query, the positions of the candidates to show. Either may hold the other."""
    pairs = [(query, each) for query, candidates in job for each in candidates]
    passed = judge.screen([way for pair in pairs for way in (pair, pair[::-1])])
    judge.prepare(passing := list(compress(pairs, map(or_, passed[::2], passed[1::2]))))
    near, results = set(passing), []
    for query, candidates in job:
        positions = {each: n for n, each in enumerate(candidates) if (query, each) in near}
        shown = judge.search(query, list(positions), top) if positions else []
        results.append([(positions[each], verdict) for each, verdict in shown])
    return results
