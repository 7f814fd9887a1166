"""Deciding the documents of one batch in turn: each is a keeper or the duplicate of one."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from es_dedup.documents import Document
from es_dedup.engine.candidates import Keeper, KeyCounter, stored_ids
from es_dedup.engine.memory import MemoryStore
from es_dedup.keys import KeyField
from es_dedup.methods.base import Method, Verdict
from es_dedup.stores.base import Store


class Decision(NamedTuple):
    """The verdict on a document: against its keeper, or against the nearest keeper if it stays."""

    keeper: int | Document  # a position in the batch, or a stored document
    verdict: Verdict


class Grounds(NamedTuple):
    """All that a decision rests on. On equal grounds it is the same, in any process."""

    common: frozenset[int]
    twin: int | None
    candidates: list[Keeper] | None  # None where the twin has settled it


class Contest:
    def __init__(
        self,
        method: Method[Any],
        batch: MemoryStore,
        counters: Mapping[KeyField, KeyCounter],
        store: Store | None,
    ) -> None:
        self.decisions: dict[int, Decision] = {}
        self.method, self.batch, self._counters, self._store = method, batch, counters, store
        turns = batch.turns()
        self._turns, self._twins = turns.data, batch.twins(turns).data
        self._stored: dict[str, Document | None] = {}
        self._kept: set[int] = set()  # suspects that are keepers
        self._common_when_removed: dict[int, int] = {}  # for each duplicate

    def suspects(self) -> list[int]:
        """The documents that need judging, in turn."""
        counters, turns = self._counters.values(), np.asarray(self._turns)
        suspect = np.logical_or.reduce([counter.suspects(turns) for counter in counters])
        for counter in counters:
            counter.load(suspect)
        positions = np.flatnonzero(suspect)
        in_turn: list[int] = positions[np.argsort(turns[positions])].tolist()
        return in_turn

    def fetch_candidates(self, suspects: Sequence[int]) -> None:
        """Fetch at one go the stored candidates that are known before any verdict."""
        if self._store:
            self._fetch(
                name
                for counter in self._counters.values()
                for position in suspects
                for name in stored_ids(counter.proposals(position))[: counter.retrieval.candidates]
            )

    def to_analyse(self, chunk: list[int]) -> list[Document]:
        """The documents that judging these suspects is likely to read."""
        if type(self.method).prepare is Method.prepare:  # nothing would be done with them
            return []
        documents = self.batch.documents
        wanted: dict[Document, None] = {}
        unsettled = [position for position in chunk if self._twins[position] == position]
        with ExitStack() as stack:
            for counter in self._counters.values():
                stack.enter_context(counter.supposing(unsettled))
            for position in chunk:
                document, twin = documents[position], self._kept_twin(position)
                is_copy = twin is not None and documents[twin].text == document.text
                keepers = [twin] if is_copy else self._candidates(position)
                others = [self._document(keeper) for keeper in keepers if keeper is not None]
                # A plain copy takes no analysis.
                if others and not any(_is_same(other, document) for other in others):
                    wanted[document] = None
                    wanted.update(dict.fromkeys(self.method.shortlist(document, others)))
        return list(wanted)

    def decide(self, position: int) -> Grounds:
        document = self.batch.documents[position]
        common, twin = common_keys(self._counters, position), self._kept_twin(position)
        decision, candidates = None, None
        # A plain copy of a keeper needs no counting of keys.
        if twin is not None and self.batch.documents[twin].text == document.text:
            decision = self._best(document, [twin], common)
        if not (decision and decision.verdict.duplicate):
            candidates = self._candidates(position)
            decision = self._best(document, candidates, common) if candidates else None
        self.record(position, decision, len(common))
        return Grounds(common, twin, candidates)

    def stands_on(self, position: int, grounds: Grounds) -> bool:
        """Would `decide` have these grounds now?"""
        common, twin, candidates = grounds
        return (
            twin == self._kept_twin(position)
            and common == common_keys(self._counters, position)
            and (candidates is None or candidates == self._candidates(position))
        )

    def seems_duplicate(self, position: int, share: float) -> bool:
        """A guess from the keys alone: does one keeper hold more than this share of them?"""
        counter = self._counters.get("signatures")
        is_held = counter is not None and counter.most_held(position) > share
        return is_held or self._kept_twin(position) is not None

    def record(self, position: int, decision: Decision | None, common: int) -> None:
        if decision:
            self.decisions[position] = decision
        else:
            self.decisions.pop(position, None)
        self.place(position, bool(decision and decision.verdict.duplicate), common)

    def place(self, position: int, is_duplicate: bool, common: int = 0) -> None:
        """Put a suspect among the duplicates or the keepers. `common` counts its common keys."""
        if is_duplicate:
            self._common_when_removed[position] = common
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
        other = self.batch.documents[keeper] if isinstance(keeper, int) else keeper
        verdict = self.method.judge(self.batch.documents[position], other, common)
        self._common_when_removed[position] = len(common)
        self.decisions[position] = Decision(keeper, verdict)
        return verdict.duplicate

    def _best(
        self, document: Document, keepers: list[Keeper], common: frozenset[int]
    ) -> Decision | None:
        candidates = {self._document(keeper): keeper for keeper in keepers}
        best = None
        for other in self.method.shortlist(document, list(candidates)):
            found = self.method.judge(document, other, common)
            merit = found.duplicate, found.variant, found.score, other.rank, -other.arrival
            if best is None or merit > best[0]:
                best = merit, other, found
            if found.duplicate and found.score == 1 and other.text == document.text:
                break
        if best is None:
            return None
        _, other, verdict = best
        return Decision(keeper if isinstance(keeper := candidates[other], int) else other, verdict)

    def _candidates(self, position: int) -> list[Keeper]:
        """The best proposals of each field, among the keepers whose turn comes earlier."""
        turns, turn = self._turns, self._turns[position]
        chosen: dict[int | str, Keeper] = {}
        for counter in self._counters.values():
            room = counter.retrieval.candidates
            for keeper in counter.proposals(position):
                if isinstance(keeper, int):
                    if turns[keeper] >= turn:
                        continue
                    chosen[keeper] = keeper
                else:
                    self._fetch([keeper.id])
                    stored = self._stored[keeper.id]
                    if not stored or stored.place >= self.batch.documents[position].place:
                        continue
                    chosen.setdefault(keeper.id, keeper)
                if not (room := room - 1):
                    break
        return list(chosen.values())

    def _kept_twin(self, position: int) -> int | None:
        twin = self._twins[position]
        return None if twin == position or twin in self._common_when_removed else twin

    def _document(self, keeper: Keeper) -> Document:
        if isinstance(keeper, int):
            return self.batch.documents[keeper]
        stored = self._stored[keeper.id]
        assert stored  # or it would be no candidate
        return stored

    def _fetch(self, ids: Iterable[str]) -> None:
        missing = [each for each in dict.fromkeys(ids) if each not in self._stored]
        if missing and self._store:
            found = self._store.documents(missing)
            self._stored.update({each: found.get(each) for each in missing})


def _is_same(document: Document, other: Document) -> bool:
    return document.text == other.text and document.title == other.title


def common_keys(counters: Mapping[KeyField, KeyCounter], position: int) -> frozenset[int]:
    return counters["signatures"].common(position) if "signatures" in counters else frozenset()
