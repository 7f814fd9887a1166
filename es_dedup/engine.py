"""The one engine: it signs documents with any method and decides keepers against either store."""

from collections.abc import Collection, Iterable, Iterator, Set
from contextlib import ExitStack
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from es_dedup.candidates import KeyCounter, stored_ids
from es_dedup.contest import Contest, Decision, Verdicts, common_keys
from es_dedup.documents import Document
from es_dedup.forking import can_fork, in_fork
from es_dedup.keys import KeyField
from es_dedup.methods.base import Method, Signed
from es_dedup.parallel import batched, default_workers, map_ahead
from es_dedup.results import Progress, no_progress
from es_dedup.stores.base import Store
from es_dedup.stores.memory import MemoryStore

_SIGN_DOCUMENTS, _SIGN_CHARACTERS = 2000, 128_000  # a chunk's arrays fit the processor's cache
_PREPARE_DOCUMENTS = 48
_FORK_DOCUMENTS = 300  # fewer suspects are not worth a process


class Lookup(NamedTuple):
    """What the store has for one document."""

    candidates: list[str]
    common: Set[int]


class Engine:
    def __init__(
        self, method: Method[Any], workers: int | None = None, progress: Progress = no_progress
    ) -> None:
        self.method = method
        self.workers = workers or default_workers()
        self._progress = progress

    def sign(self, documents: Iterable[Document], batch: MemoryStore | None = None) -> MemoryStore:
        """Sign documents into `batch`, or into a new one."""
        batch = MemoryStore() if batch is None else batch

        def sign(chunk: list[Document]) -> tuple[list[Document], Signed]:
            return chunk, self.method.sign(chunk)

        most = min(_SIGN_DOCUMENTS, self.method.batch_size)
        chunks = batched(documents, most, lambda document: len(document.text), _SIGN_CHARACTERS)
        for chunk, signed in map_ahead(sign, chunks, self.workers):
            batch.add(chunk, signed.items())
            self._progress("Reading", len(chunk))
        return batch

    def decide(
        self, batch: MemoryStore, store: Store | None = None, hidden: Collection[str] = ()
    ) -> dict[int, Decision]:
        """Judge the batch, in turn, against its own earlier keepers and the store's.

        A document with no decision had no candidate. Stored keepers in `hidden` are left out.
        """
        if not len(batch):
            return {}
        contest = Contest(self.method, batch, self._counters(batch, store, hidden), store)
        suspects = contest.suspects()
        may_fork = self.method.forkable and store is None and can_fork()
        shares = min(self.workers, len(suspects) // _FORK_DOCUMENTS) if may_fork else 0
        if shares > 1:
            decided = _in_processes(contest, suspects, shares)
        else:
            decided = _in_turn(contest, suspects, max(self.workers - 1, 1))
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
        for field, counter in counters.items():
            counter.ask(batch.keys(field).values)

        def look_up(position: int) -> Lookup:
            proposed = [
                counter.proposals(position, both_ways=True)[
                    : max(counter.retrieval.candidates, counter.retrieval.for_queries, least)
                ]
                for counter in counters.values()
            ]
            ids = stored_ids(list(chain.from_iterable(proposed)))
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


def _in_turn(contest: Contest, suspects: list[int], helpers: int = 0) -> Iterator[list[int]]:
    """Decide the suspects a chunk at a time, while `helpers` threads analyse the next chunks."""
    contest.fetch_candidates(suspects)
    chunks = batched(suspects, _PREPARE_DOCUMENTS)
    plans = ((chunk, contest.to_analyse(chunk)) for chunk in chunks)

    def prepare(plan: tuple[list[int], list[Document]]) -> list[int]:
        contest.method.prepare(plan[1])
        return plan[0]

    for chunk in map_ahead(prepare, plans, helpers) if helpers else map(prepare, plans):
        for position in chunk:
            contest.decide(position)
        yield chunk


def _in_processes(contest: Contest, suspects: list[int], shares: int) -> Iterator[list[int]]:
    """Other processes rehearse the later shares of the suspects, not knowing how the earlier end.

    This one then decides them all in turn, and judges only the pairs that no rehearsal has met.
    The result is the same as in one process.
    """
    effort = dict(zip(suspects, contest.efforts(suspects), strict=True))
    own, *others = batched(
        suspects, len(suspects), effort.__getitem__, sum(effort.values()) // shares + 1
    )

    def rehearse(share: list[int]) -> Iterator[Verdicts]:
        contest.start_rehearsal()
        return (contest.take_verdicts() for _ in _in_turn(contest, share))

    with ExitStack() as stack:
        rehearsals = [stack.enter_context(in_fork(partial(rehearse, share))) for share in others]
        yield from _in_turn(contest, own)
        for share, collect in zip(others, rehearsals, strict=True):
            for verdicts in collect():
                contest.rehearsed.update(verdicts)
            yield from _in_turn(contest, share)
