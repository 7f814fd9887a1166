"""Deciding the documents of one batch in turn: each is a keeper or the duplicate of one."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from es_dedup.documents import Document
from es_dedup.engine.candidates import Keeper, KeyCounter, stored_ids
from es_dedup.engine.families import Families
from es_dedup.engine.memory import MemoryStore
from es_dedup.engine.rounds import Decision as Decision
from es_dedup.methods.base import Method
from es_dedup.stores.base import Store

_FORESEEN_CHARACTERS = 50_000_000  # of one wave's keepers; any further pairs go one by one

Likely = dict[tuple[int, Keeper], tuple[Document, Document]]  # by a suspect's position and keeper
Screened = Mapping[tuple[int, Keeper], bool]


class Lookup(NamedTuple):
    """What the store has for one document."""

    candidates: list[str]
    common: frozenset[int]


class Selection:
    def __init__(
        self, method: Method[Any], batch: MemoryStore, store: Store | None, hidden: Collection[str]
    ) -> None:
        """Stored keepers in `hidden` are left out."""
        self.decisions: dict[int, Decision] = {}
        self._method, self._batch, self._store = method, batch, store
        self._counters = [
            KeyCounter(batch, field, retrieval, store, hidden)
            for field, retrieval in method.retrieval.items()
        ]
        self._signatures = dict(zip(method.retrieval, self._counters, strict=True)).get(
            "signatures"
        )
        self._families = None
        if self._signatures and method.has_families:
            self._families = Families(
                method, self._signatures, batch.documents, store, hidden, self._documents
            )
        self._stored: dict[str, Document | None] = {}

    def suspects(self) -> list[int]:
        """The documents that need judging, in turn."""
        turns = self._batch.turns()
        self._turns, self._twins = turns.data, self._batch.twins(turns).data
        suspect = np.logical_or.reduce([counter.suspects(turns) for counter in self._counters])
        for counter in self._counters:
            counter.load(suspect)
        positions = np.flatnonzero(suspect)
        in_turn: list[int] = positions[np.argsort(turns[positions])].tolist()
        if self._families:
            self._families.load(in_turn)
        if self._store:  # at one go, the stored candidates that are known before any verdict
            self._fetch(
                name
                for counter in self._counters
                for position in in_turn
                for name in stored_ids(counter.count(position).keepers)[
                    : counter.retrieval.candidates
                ]
            )
        return in_turn

    def foresee(self, suspects: list[int]) -> None:
        turns, may_stay = np.asarray(self._turns), np.arange(len(self._batch)) == self._twins
        for counter in self._counters:
            counter.foresee(np.array(suspects, np.int64), may_stay, turns)

    def likely_pairs(self, wave: list[int]) -> Likely:
        """These suspects with their foreseen candidates, but for copies of the very text."""
        documents, pairs, size = self._batch.documents.view(), {}, 0
        met: dict[Keeper, Document | None] = {}  # one on disk is read once
        for position in wave:
            document, twin = documents[position], self._twins[position]
            if twin != position and _is_same(documents[twin], document):
                continue
            for keeper in [each for c in self._counters for each in c.foreseen(position)]:
                if keeper not in met:
                    other = met[keeper] = self._documents([keeper])[0]
                    size += len(other.text) if other else 0
                if (other := met[keeper]) and other.text != document.text:
                    pairs[position, keeper] = document, other
            if size > _FORESEEN_CHARACTERS:
                break
        return pairs

    def decide(self, position: int, screened: Screened) -> None:
        documents, twin = self._batch.documents.view(), self._twins[position]
        decision, is_crowded = None, False
        # A plain copy of a keeper needs no counting of keys.
        if (
            twin != position
            and _is_same(documents[twin], documents[position])
            and self._is_kept(twin)
        ):
            decision = self._best(position, [twin], 0, screened)
        if not (decision and decision.verdict.duplicate):
            keepers, common = self._candidates(position)
            if self._families and (is_crowded := self._families.is_crowded(position, common)):
                keepers += self._families.proposals(position, partial(self._is_earlier, position))
            keepers = [keeper for keeper in keepers if screened.get((position, keeper), True)]
            decision = self._best(position, keepers, common, screened) if keepers else None
        if decision:
            self.decisions[position] = decision
        if is_kept := self._is_kept(position):
            for counter in self._counters:
                counter.keep(position)
        if self._families and is_crowded:
            keys = self._families.settle(position, is_kept=is_kept)
            if keys:
                self._batch.family_keys[position] = keys

    def look_up(self, least: int) -> list[Lookup]:
        """For each document, the stored keepers that it may copy or contain."""
        for counter in self._counters:
            counter.load_stored()
        if self._families:
            self._families.load(range(len(self._batch)))

        def look_up(position: int) -> Lookup:
            keepers, common = [], 0
            for counter in self._counters:
                count, retrieval = counter.count(position, both_ways=True), counter.retrieval
                keepers += count.keepers[: max(retrieval.candidates, retrieval.for_queries, least)]
                common = count.common if counter is self._signatures else common
            if self._families and self._families.is_crowded(position, common):
                keepers += self._families.proposals(position, lambda _: True)
            return Lookup(list(dict.fromkeys(stored_ids(keepers))), self._common(position, common))

        return [look_up(position) for position in range(len(self._batch))]

    def _best(
        self, position: int, keepers: list[Keeper], commons: int, screened: Screened
    ) -> Decision | None:
        """A keeper that explains every difference, or else the nearest one."""
        document, common = self._batch.documents[position], self._common(position, commons)
        candidates = {d: k for d, k in zip(self._documents(keepers), keepers, strict=True) if d}
        if unforeseen := [
            (document, other)
            for other, keeper in candidates.items()
            if (position, keeper) not in screened and other.text != document.text
        ]:
            passed = self._method.screen(unforeseen)
            for (_, other), passes in zip(unforeseen, passed, strict=True):
                if not passes:
                    del candidates[other]
        if not candidates:
            return None
        best = None
        for other in self._method.shortlist(document, list(candidates)):
            found = self._method.outcome(self._method.judge(document, other, common))
            is_copy, passes = (
                found.duplicate and not found.reworded,
                found.duplicate or found.variant,
            )
            merit = is_copy, passes, found.score, found.duplicate, other.rank, -other.arrival
            if best is None or merit > best[0]:
                best = merit, other, found
            if found.duplicate and found.score == 1 and other.text == document.text:
                break
        if best is None:
            return None
        _, other, verdict = best
        return Decision(keeper if isinstance(keeper := candidates[other], int) else other, verdict)

    def _candidates(self, position: int) -> tuple[list[Keeper], int]:
        """Each field's best proposals among earlier keepers, and how many signatures are common."""
        chosen: list[Keeper] = []
        common = 0
        for counter in self._counters:
            count = counter.count(position)
            if count.keepers:
                earlier = filter(partial(self._is_earlier, position), count.keepers)
                chosen += islice(earlier, counter.retrieval.candidates)
            common = count.common if counter is self._signatures else common
        return chosen, common

    def _common(self, position: int, count: int) -> frozenset[int]:
        return frozenset(self._signatures.common(position) if count and self._signatures else ())

    def _is_earlier(self, position: int, keeper: Keeper) -> bool:
        if isinstance(keeper, int):
            return self._turns[keeper] < self._turns[position]
        [stored] = self._documents([keeper])
        return stored is not None and stored.place < self._batch.documents[position].place

    def _is_kept(self, position: int) -> bool:
        return position not in self.decisions or not self.decisions[position].verdict.duplicate

    def _documents(self, keepers: Sequence[Keeper]) -> list[Document | None]:
        """None for a stored keeper that has been deleted meanwhile."""
        if self._store:
            self._fetch(stored_ids(keepers))
        documents = self._batch.documents.view()
        return [documents[k] if isinstance(k, int) else self._stored[k.id] for k in keepers]

    def _fetch(self, ids: Iterable[str]) -> None:
        missing = [each for each in dict.fromkeys(ids) if each not in self._stored]
        if missing and self._store:
            found = self._store.documents(missing)
            self._stored.update({each: found.get(each) for each in missing})


def _is_same(document: Document, other: Document) -> bool:
    return document.text == other.text and document.title == other.title
