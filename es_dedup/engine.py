"""The one engine: it signs documents with any method and decides keepers against either store."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence, Set
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from es_dedup.candidates import Keeper, KeyCounter, stored_ids
from es_dedup.documents import Document
from es_dedup.methods.base import Method, Signed, Verdict
from es_dedup.parallel import batched, default_workers, map_ahead
from es_dedup.results import Progress, no_progress
from es_dedup.stores.base import Store
from es_dedup.stores.memory import MemoryStore

_SIGN_DOCUMENTS, _SIGN_CHARACTERS = 2000, 128_000  # a chunk's arrays fit the processor's cache
_PREPARE_DOCUMENTS = 48


class Decision(NamedTuple):
    """The verdict on a document: against its keeper, or against the nearest keeper if it stays."""

    keeper: int | Document  # a position in the batch, or a stored document
    verdict: Verdict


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
        contest = _Contest(self.method, batch, self._counters(batch, store, hidden), store)
        suspects = contest.suspects()
        forecast = contest.forecast(suspects)

        def prepare(chunk: list[int]) -> list[int]:
            self.method.prepare(contest.to_analyse(chunk, forecast))
            return chunk

        chunks = batched(suspects, _PREPARE_DOCUMENTS)
        for chunk in map_ahead(prepare, chunks, max(self.workers - 1, 1)):
            for position in chunk:
                contest.decide(position)
            self._progress("Comparing", len(chunk), len(suspects))
        while doubtful := contest.doubtful():
            for position in doubtful:
                contest.decide(position)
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
                    : max(counter.retrieval.candidates, least)
                ]
                for counter in counters.values()
            ]
            ids = stored_ids(list(chain.from_iterable(proposed)))
            return Lookup(list(dict.fromkeys(ids)), _common(counters, position) if ids else set())

        return [look_up(position) for position in range(len(batch))]

    def _counters(
        self, batch: MemoryStore, store: Store | None, hidden: Collection[str]
    ) -> dict[Any, KeyCounter]:
        return {
            field: KeyCounter(batch, field, retrieval, store, hidden)
            for field, retrieval in self.method.retrieval.items()
        }


class _Contest:
    """The state of one `decide`."""

    def __init__(
        self,
        method: Method[Any],
        batch: MemoryStore,
        counters: Mapping[Any, KeyCounter],
        store: Store | None,
    ) -> None:
        self.decisions: dict[int, Decision] = {}
        self._method, self._batch, self._counters, self._store = method, batch, counters, store
        self._turns = batch.turns()
        self._stored: dict[str, Document | None] = {}
        self._common_when_removed: dict[int, int] = {}

    def suspects(self) -> list[int]:
        """The documents that need judging, in turn."""
        counters = self._counters.values()
        suspect = np.logical_or.reduce([counter.suspects(self._turns) for counter in counters])
        for counter in counters:
            counter.load(suspect)
        positions = np.flatnonzero(suspect)
        in_turn: list[int] = positions[np.argsort(self._turns[positions])].tolist()
        return in_turn

    def forecast(self, suspects: Sequence[int]) -> dict[int, list[Keeper]]:
        """The candidates known before any verdict. Stored ones are fetched here, all at once."""
        forecast = {}
        for position in suspects:
            proposed = [
                islice(self._earlier(position, counter), counter.retrieval.candidates)
                for counter in self._counters.values()
            ]
            if keepers := list(chain.from_iterable(proposed)):
                forecast[position] = keepers
        self._fetch(stored_ids(list(chain.from_iterable(forecast.values()))))
        return forecast

    def to_analyse(self, chunk: list[int], forecast: Mapping[int, list[Keeper]]) -> list[Document]:
        wanted: dict[Keeper, Document] = {}
        for position in filter(forecast.__contains__, chunk):
            document = self._batch.documents[position]
            for keeper in forecast[position]:
                other = wanted.get(keeper) or self._document(keeper)
                if other and other.text == document.text:
                    break  # most likely a plain copy, which takes no analysis
                if other:
                    wanted[position], wanted[keeper] = document, other
        return list(wanted.values())

    def decide(self, position: int) -> None:
        document = self._batch.documents[position]
        common = _common(self._counters, position)
        best: tuple[Any, ...] | None = None
        candidates = {other: keeper for keeper, other in self._candidates(position, document)}
        for other in self._method.shortlist(document, list(candidates)) if candidates else ():
            keeper = candidates[other]
            verdict = self._method.judge(document, other, common)
            merit = (verdict.duplicate, verdict.variant, verdict.score, other.rank, -other.arrival)
            if best is None or merit > best:
                best = merit
                self.decisions[position] = Decision(
                    keeper if isinstance(keeper, int) else other, verdict
                )
            if verdict.duplicate and verdict.score == 1 and other.text == document.text:
                break
        if best and best[0]:
            self._common_when_removed[position] = len(common)
            return
        if best is None:
            self.decisions.pop(position, None)
        self._common_when_removed.pop(position, None)
        for counter in self._counters.values():
            counter.keep(position)

    def doubtful(self) -> list[int]:
        """Duplicates that were judged on text which later keepers have shown to be boilerplate."""
        return [
            position
            for position, known in self._common_when_removed.items()
            if len(_common(self._counters, position)) > known
        ]

    def _candidates(self, position: int, document: Document) -> Iterator[tuple[Keeper, Document]]:
        judged: set[int | str] = set()
        for counter in self._counters.values():
            others = ((each, self._document(each)) for each in self._earlier(position, counter))
            eligible = (
                (keeper, other)
                for keeper, other in others
                if other and (isinstance(keeper, int) or other.place < document.place)
            )
            for keeper, other in islice(eligible, counter.retrieval.candidates):
                name = keeper if isinstance(keeper, int) else keeper.id
                if name not in judged:
                    judged.add(name)
                    yield keeper, other

    def _earlier(self, position: int, counter: KeyCounter) -> Iterator[Keeper]:
        """Proposals, without the keepers of the batch whose turn comes later."""
        turns = self._turns
        return (
            keeper
            for keeper in counter.proposals(position)
            if not isinstance(keeper, int) or turns[keeper] < turns[position]
        )

    def _document(self, keeper: Keeper) -> Document | None:
        if isinstance(keeper, int):
            return self._batch.documents[keeper]
        self._fetch([keeper.id])
        return self._stored[keeper.id]

    def _fetch(self, ids: Iterable[str]) -> None:
        missing = [each for each in dict.fromkeys(ids) if each not in self._stored]
        if missing and self._store:
            found = self._store.documents(missing)
            self._stored.update({each: found.get(each) for each in missing})


def _common(counters: Mapping[Any, KeyCounter], position: int) -> Set[int]:
    return counters["signatures"].common(position) if "signatures" in counters else frozenset()
