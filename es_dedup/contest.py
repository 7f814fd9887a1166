"""Deciding the documents of one batch in turn: each is a keeper or the duplicate of one."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from es_dedup.candidates import Keeper, KeyCounter, stored_ids
from es_dedup.documents import Document
from es_dedup.keys import KeyField
from es_dedup.methods.base import Method, Verdict
from es_dedup.stores.base import Store
from es_dedup.stores.memory import MemoryStore

# For each document: its verdicts, by keeper and by the hash of its common keys at the time.
Verdicts = dict[int, dict[tuple[Keeper, int], Verdict]]


_FIXED_EFFORT = 100  # in keys: what even the shortest document costs


class Decision(NamedTuple):
    """The verdict on a document: against its keeper, or against the nearest keeper if it stays."""

    keeper: int | Document  # a position in the batch, or a stored document
    verdict: Verdict


class Contest:
    def __init__(
        self,
        method: Method[Any],
        batch: MemoryStore,
        counters: Mapping[KeyField, KeyCounter],
        store: Store | None,
    ) -> None:
        self.decisions: dict[int, Decision] = {}
        self.method, self._batch, self._counters, self._store = method, batch, counters, store
        self._turns = batch.turns()
        self._twins = batch.twins(self._turns)
        self._stored: dict[str, Document | None] = {}
        self.rehearsed: Verdicts = {}
        self._noted: Verdicts | None = None
        self._kept: set[int] = set()  # suspects that are keepers
        self._common_when_removed: dict[int, int] = {}  # for each duplicate

    def suspects(self) -> list[int]:
        """The documents that need judging, in turn."""
        counters = self._counters.values()
        suspect = np.logical_or.reduce([counter.suspects(self._turns) for counter in counters])
        for counter in counters:
            counter.load(suspect)
        positions = np.flatnonzero(suspect)
        in_turn: list[int] = positions[np.argsort(self._turns[positions])].tolist()
        return in_turn

    def efforts(self, suspects: Sequence[int]) -> list[int]:
        """Roughly what each takes to judge: a long document has more keys."""
        counts = [self._batch.keys(field).counts[suspects] for field in self._counters]
        return list((np.sum(counts, axis=0) + _FIXED_EFFORT).tolist())

    def fetch_candidates(self, suspects: Sequence[int]) -> None:
        """Fetch at one go the stored candidates that are known before any verdict."""
        if self._store:
            self._fetch(stored_ids([k for position in suspects for k in self._forecast(position)]))

    def to_analyse(self, chunk: list[int]) -> list[Document]:
        """The documents that judging these suspects is likely to read."""
        wanted: dict[Keeper, Document] = {}
        for position in (position for position in chunk if position not in self.rehearsed):
            document = self._batch.documents[position]
            if self._kept_twin(position, document):
                continue
            keepers = self._forecast(position)
            if not keepers and not any(c.likely_judged[position] for c in self._counters.values()):
                continue
            others = {k: other for k in keepers if (other := wanted.get(k) or self._document(k))}
            # A plain copy takes no analysis.
            if all(other.text != document.text for other in others.values()):
                wanted[position] = document
                wanted |= others
        return list(wanted.values())

    def start_rehearsal(self) -> None:
        self._noted = {}

    def take_verdicts(self) -> Verdicts:
        """The verdicts of a rehearsal since the last call."""
        noted, self._noted = self._noted, {}
        return noted or {}

    def decide(self, position: int) -> None:
        document = self._batch.documents[position]
        common = common_keys(self._counters, position)
        common_hash = hash(frozenset(common))
        known = self.rehearsed.pop(position, {})
        if self._noted is not None:
            self._noted[position] = known

        def best_of(candidates: Mapping[Document, Keeper]) -> Decision | None:
            best: tuple[tuple[Any, ...], Decision] | None = None
            for other in self.method.shortlist(document, list(candidates)) if candidates else ():
                keeper = candidates[other]
                pair = keeper, common_hash
                found = known[pair] = known.get(pair) or self.method.judge(document, other, common)
                merit = found.duplicate, found.variant, found.score, other.rank, -other.arrival
                if best is None or merit > best[0]:
                    best = merit, Decision(keeper if isinstance(keeper, int) else other, found)
                if found.duplicate and found.score == 1 and other.text == document.text:
                    break
            return best[1] if best else None

        # A plain copy of a keeper needs no counting of keys.
        decision = best_of(self._kept_twin(position, document))
        if not (decision and decision.verdict.duplicate):
            decision = best_of({other: k for k, other in self._candidates(position, document)})
        if decision:
            self.decisions[position] = decision
        else:
            self.decisions.pop(position, None)
        if decision and decision.verdict.duplicate:
            self._common_when_removed[position] = len(common)
            if position in self._kept:
                self._kept.remove(position)
                for counter in self._counters.values():
                    counter.drop(position)
        else:
            self._common_when_removed.pop(position, None)
            if position not in self._kept:
                self._kept.add(position)
                for counter in self._counters.values():
                    counter.keep(position)

    def reconsider(self) -> None:
        """Undo removals that rested on text which later keepers have shown to be boilerplate."""
        while pending := [p for p in self._common_when_removed if not self._still_holds(p)]:
            members = defaultdict(list)
            for position in self._common_when_removed:
                members[self.decisions[position].keeper].append(position)
            queued = set(pending)
            queue = sorted((self._turns[position], position) for position in pending)
            while queue:
                turn, position = heapq.heappop(queue)
                was_kept = position in self._kept
                self.decide(position)
                if position not in self._kept:
                    members[self.decisions[position].keeper].append(position)
                    affected = members[position]
                elif was_kept:
                    continue
                else:  # a new keeper, of which later keepers may be copies
                    near = (c.neighbours(position) for c in self._counters.values())
                    affected = [p for p in chain.from_iterable(near) if p in self._kept]
                for later in affected:
                    if self._turns[later] > turn and later not in queued:
                        queued.add(later)
                        heapq.heappush(queue, (self._turns[later], later))

    def _still_holds(self, position: int) -> bool:
        common = common_keys(self._counters, position)
        if len(common) == self._common_when_removed[position]:
            return True
        keeper = self.decisions[position].keeper
        other = self._batch.documents[keeper] if isinstance(keeper, int) else keeper
        verdict = self.method.judge(self._batch.documents[position], other, common)
        self._common_when_removed[position] = len(common)
        self.decisions[position] = Decision(keeper, verdict)
        return verdict.duplicate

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

    def _kept_twin(self, position: int, document: Document) -> dict[Document, Keeper]:
        twin = int(self._twins[position])
        if twin == position or twin in self._common_when_removed:
            return {}
        other = self._batch.documents[twin]
        return {other: twin} if other.text == document.text else {}

    def _forecast(self, position: int) -> list[Keeper]:
        return [
            keeper
            for counter in self._counters.values()
            for keeper in islice(self._earlier(position, counter), counter.retrieval.candidates)
        ]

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


def common_keys(counters: Mapping[KeyField, KeyCounter], position: int) -> Set[int]:
    return counters["signatures"].common(position) if "signatures" in counters else frozenset()
