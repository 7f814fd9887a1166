"""The one engine: it signs documents with any method and decides keepers against either store."""

from collections.abc import Callable, Collection, Iterable, Iterator, Set
from itertools import chain
from typing import Any, NamedTuple

from es_dedup.documents import Document
from es_dedup.engine.candidates import KeyCounter, stored_ids
from es_dedup.engine.keepers import Contest, Decision, common_keys
from es_dedup.engine.memory import MemoryStore
from es_dedup.engine.rehearsal import decide_in_forks
from es_dedup.engine.signing import sign_in_forks, sign_on_threads
from es_dedup.keys import KeyField
from es_dedup.methods.base import Method
from es_dedup.results import Progress, no_progress
from es_dedup.stores.base import Store
from es_dedup.support.forking import can_fork
from es_dedup.support.parallel import batched, default_workers, map_ahead

_JUDGE_DOCUMENTS, _JUDGE_KEYS = 128, 4000
_FORK_CHUNKS = 4  # fewer are not worth a process


class Lookup(NamedTuple):
    """What the store has for one document."""

    candidates: list[str]
    common: Set[int]


class Engine:
    def __init__(
        self,
        method: Method[Any],
        workers: int | None = None,
        progress: Progress = no_progress,
        *,
        forks: bool = False,
    ) -> None:
        """`forks` allows further processes. They could not share a store's connections."""
        self.method = method
        self.workers = workers or default_workers()
        self._progress = progress
        self._forks = forks and method.forkable and self.workers > 1

    def sign(self, documents: Iterable[Document], batch: MemoryStore | None = None) -> MemoryStore:
        """Sign documents into `batch`, or into a new one."""
        batch = MemoryStore() if batch is None else batch
        # Asked before reading begins: a fork needs nothing of the threads that a reader starts.
        sign = sign_in_forks if self._forks and can_fork() else sign_on_threads
        for chunk, signed in sign(self.method, documents, self.workers):
            batch.add(chunk, signed.items())
            self._progress("Reading", len(chunk))
        return batch

    def decide(
        self,
        batch: MemoryStore,
        store: Store | None = None,
        hidden: Collection[str] = (),
        on_suspects: Callable[[list[int]], None] | None = None,
    ) -> dict[int, Decision]:
        """Judge the batch, in turn, against its own earlier keepers and the store's.

        A document with no decision had no candidate. Stored keepers in `hidden` are left out.
        `on_suspects` is told, once the store has counted keys, which documents may be duplicates.
        """
        if not len(batch):
            return {}
        contest = Contest(self.method, batch, self._counters(batch, store, hidden), store)
        suspects = contest.suspects()
        contest.fetch_candidates(suspects)
        if on_suspects:
            on_suspects(suspects)
        # A long document has more keys, and takes longer.
        effort = batch.key_counts().data
        chunks = list(batched(suspects, _JUDGE_DOCUMENTS, effort.__getitem__, _JUDGE_KEYS))
        forks = min(self.workers, len(chunks) // _FORK_CHUNKS)
        if forks > 1 and self._forks and can_fork():
            decided = decide_in_forks(contest, chunks, forks)
        else:
            decided = _in_turn(contest, chunks, max(self.workers - 1, 1))
        for chunk in decided:
            self._progress("Comparing", len(chunk), len(suspects))
        contest.reconsider()
        return contest.decisions

    def look_up(
        self,
        batch: MemoryStore,
        store: Store,
        hidden: Collection[str] = (),
        least: int = 0,
    ) -> list[Lookup]:
        """For each document, the stored keepers that it may copy or contain.

        At least `least` are taken from each field, where there are so many.
        """
        if not len(batch):
            return []
        counters = self._counters(batch, store, hidden)
        for counter in counters.values():
            counter.load_stored()

        def look_up(position: int) -> Lookup:
            proposed = [
                counter.proposals(position, both_ways=True)[
                    : max(counter.retrieval.candidates, counter.retrieval.for_queries, least)
                ]
                for counter in counters.values()
            ]
            ids = stored_ids(chain.from_iterable(proposed))
            return Lookup(
                list(dict.fromkeys(ids)), common_keys(counters, position) if ids else set()
            )

        return [look_up(position) for position in range(len(batch))]

    def _counters(
        self, batch: MemoryStore, store: Store | None, hidden: Collection[str]
    ) -> dict[KeyField, KeyCounter]:
        return {
            field: KeyCounter(batch, field, retrieval, store, hidden)
            for field, retrieval in self.method.retrieval.items()
        }


def _in_turn(contest: Contest, chunks: list[list[int]], helpers: int) -> Iterator[list[int]]:
    """Decide the suspects a chunk at a time, while `helpers` threads analyse the next chunks."""
    plans = ((chunk, contest.to_analyse(chunk)) for chunk in chunks)

    def prepare(plan: tuple[list[int], list[Document]]) -> list[int]:
        contest.method.prepare(plan[1])
        return plan[0]

    for chunk in map_ahead(prepare, plans, helpers):
        for position in chunk:
            contest.decide(position)
        yield chunk
