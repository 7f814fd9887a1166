"""Changing an index so that every duplicate is left with a keeper that it was judged against."""

import threading
from collections.abc import Collection, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from itertools import takewhile
from typing import Any, NamedTuple

from es_dedup.documents import Document
from es_dedup.engine.engine import Engine
from es_dedup.engine.keepers import Decision
from es_dedup.engine.memory import MemoryStore
from es_dedup.results import Pair
from es_dedup.stores.opensearch.entries import Entry, KeyLists, write_entry
from es_dedup.stores.opensearch.lease import Journal, Lease
from es_dedup.stores.opensearch.store import OpenSearchStore
from es_dedup.support.encoding import encode


class Change(NamedTuple):
    """One document before and after."""

    before: Entry | None
    after: Entry
    pair: Pair | None  # with its keeper, or with the nearest one if it is a keeper itself


class Settlement:
    """One change to an index, made while holding its lease."""

    def __init__(
        self, engine: Engine, store: OpenSearchStore, lease: Lease, filter_fields: list[str]
    ) -> None:
        self.engine, self.store, self.lease = engine, store, lease
        self._filter_fields = filter_fields
        self._batch = MemoryStore()
        self._entries: list[Entry] = []  # in the batch's order
        self._before: dict[str, Entry] = {}
        self._removed: set[str] = set()
        self._dissolved: set[str] = set()
        self._may_displace: set[int] = set()
        self._written: set[int] = set()

    def admit(
        self,
        entries: Iterable[Entry],
        before: Mapping[str, Entry],
        out_of_turn: Collection[str] = (),
    ) -> None:
        """Have these documents decided. `before` holds those that are stored already.

        One that is `out_of_turn` may have a place before stored keepers, which may then copy it.
        """
        entries = list(entries)
        for position, entry in enumerate(entries, len(self._entries)):
            if stored := before.get(entry.document.id):
                self._before[entry.document.id] = stored
            if entry.document.id in out_of_turn:
                self._may_displace.add(position)
        self._entries += entries
        documents = [entry.document for entry in entries]
        if ahead := [entry.signed for entry in entries if entry.signed]:
            keys, positions = ahead[0][0], [position for _, position in ahead]
            self._batch.add(documents, [(field, keys[field].take(positions)) for field in keys])
        else:
            sign(self.engine, self.store, documents, self._batch)
        for entry, is_empty in zip(self._entries, self._batch.is_empty().tolist(), strict=True):
            entry.empty = is_empty

    def readmit(self, stored: Iterable[Entry], *, out_of_turn: bool = True) -> bool:
        """Have stored documents decided again. Returns whether any of them was not already."""
        fresh = {e.document.id: e for e in stored if e.document.id not in self._before}
        self.admit(map(replace, fresh.values()), fresh, fresh if out_of_turn else ())
        return bool(fresh)

    def remove(self, stored: Mapping[str, Entry]) -> None:
        self._before.update(stored)
        self._removed.update(stored)

    def dissolve(self, groups: Iterable[str]) -> bool:
        """Have these groups' duplicates decided again."""
        groups = set(groups) - self._dissolved
        self._dissolved |= groups
        return self.readmit(self.store.members(groups))

    def mend(self, journal: Journal) -> list[Change]:
        """Settle what a writer that stopped halfway has left."""
        self.lease.fence()
        self.store.forget_common()
        self.readmit(self.store.entries(journal.unsettled).values())
        self.dissolve(journal.unsettled)
        return self.commit(skip_duplicates=journal.skip_duplicates)

    def commit(self, *, skip_duplicates: bool = False) -> list[Change]:
        only_adds = not (self._before or self._may_displace or self._dissolved)
        decisions = self._decide_while_writing() if only_adds else self._decide()
        changes = []
        for position, entry in enumerate(self._entries):
            pair = self._pair(entry.document, decisions.get(position))
            entry.keeper = pair.duplicate_of if pair else None
            entry.verdict = pair.verdict if pair and pair.verdict.duplicate else None
            entry.in_family = position in self._batch.family_keys
            changes.append(Change(self._before.get(entry.document.id), entry, pair))
        self._write(changes, skip_duplicates)
        return changes

    def _decide_while_writing(self) -> dict[int, Decision]:
        """Where nothing stored can change, the server takes the sure keepers during the judging."""
        writes: list[Future[None]] = []
        pool, stopped = ThreadPoolExecutor(1), threading.Event()

        def write_others(suspects: list[int]) -> None:
            self._written = set(range(len(self._entries))).difference(suspects)
            sure = sorted(self._written)
            entries = [self._entries[position] for position in sure]
            for entry in entries:  # a try that lost its lease may have marked it a duplicate
                entry.keeper, entry.verdict, entry.in_family = None, None, False
            self.lease.record([entry.document.id for entry in entries], ())
            writes.append(pool.submit(self._put, takewhile(lambda _: not stopped.is_set(), sure)))

        try:
            decisions = self.engine.decide(self._batch, self.store, on_suspects=write_others)
            for write in writes:
                write.result()
            return decisions
        finally:
            # After Ctrl-C the lease is handed on at once. Its journal covers what is under way.
            stopped.set()
            pool.shutdown(wait=False)

    def _decide(self) -> dict[int, Decision]:
        """Decide, and draw in the stored documents that the decisions unsettle, until none is."""
        self.dissolve(name for name in self._removed if self._before[name].keeper is None)
        self.dissolve(
            e.document.id for e in self._entries if self._was_keeper(e) and self._edited(e)
        )
        while True:
            hidden = [name for name, entry in self._before.items() if entry.keeper is None]
            if hidden:
                self.store.forget_common()
            decisions = self.engine.decide(self._batch, self.store, hidden)
            removed = {p for p, decision in decisions.items() if decision.verdict.duplicate}
            demoted = [self._entries[p] for p in removed if self._was_keeper(self._entries[p])]
            challengers = sorted(self._may_displace - removed)
            self._may_displace &= removed
            displaced = self._displaced(challengers, hidden)
            groups = [entry.document.id for entry in [*demoted, *displaced]]
            if not self.readmit(displaced) | self.dissolve(groups):
                return decisions

    def _displaced(self, challengers: list[int], hidden: list[str]) -> list[Entry]:
        """Stored keepers that are duplicates of a new keeper with an earlier place."""
        batch, method = self._batch.take(challengers), self.engine.method
        lookups = self.engine.look_up(batch, self.store, hidden, least=100)
        stored = self.store.entries({name for lookup in lookups for name in lookup.candidates})
        return [
            stored[name]
            for document, lookup in zip(batch, lookups, strict=True)
            for name in lookup.candidates
            if name in stored
            and document.place < stored[name].document.place
            and method.outcome(
                method.judge(stored[name].document, document, lookup.common)
            ).duplicate
        ]

    def _write(self, changes: list[Change], skip_duplicates: bool) -> None:
        """Write in an order that leaves no duplicate without its keeper at any moment."""
        keepers: list[int] = []
        duplicates: list[int] = []
        demoted: list[int] = []
        gone = set(self._removed)
        for position, (before, entry, _) in enumerate(changes):
            if before and _standing(before) == _standing(entry):
                continue
            if entry.keeper is None:
                keepers.append(position)
            elif skip_duplicates and not (before and before.keeper is not None):
                gone.update([entry.document.id] if before else [])
            else:
                (demoted if self._was_keeper(entry) else duplicates).append(position)
        written = {self._entries[p].document.id for p in (*keepers, *duplicates, *demoted)}
        if not (written or gone):
            return
        self.lease.record(written | gone, self._dissolved | (written & self._before.keys()))
        for wave in (keepers, duplicates, demoted):
            if unwritten := [position for position in wave if position not in self._written]:
                self._put(unwritten)
        for was_keeper in (False, True):
            self.lease.delete([n for n in gone if (self._before[n].keeper is None) == was_keeper])
        self.store.transport.refresh()
        if self._before:  # another thread may have counted the keepers that have now gone
            self.store.forget_common()

    def _put(self, positions: Iterable[int]) -> None:
        """Each request is sent as soon as it is full, so few of them are in memory."""
        method = self.engine.method
        keys = KeyLists({field: self._batch.keys(field) for field in method.retrieval})

        def source(position: int) -> tuple[str, bytes]:
            entry = self._entries[position]
            name, payload_keys = entry.document.id, method.payload_keys(entry.document)
            own = (
                keys.of(position, name, self._batch.family_keys.get(position, ()))
                if entry.keeper is None
                else b""
            )
            return name, write_entry(entry, own, self._filter_fields, payload_keys)

        self.lease.put(map(source, positions))

    def _pair(self, document: Document, decision: Decision | None) -> Pair | None:
        if decision is None:
            return None
        keeper, verdict = decision
        return Pair(
            document, self._entries[keeper].document if isinstance(keeper, int) else keeper, verdict
        )

    def _was_keeper(self, entry: Entry) -> bool:
        before = self._before.get(entry.document.id)
        return before is not None and before.keeper is None

    def _edited(self, entry: Entry) -> bool:
        return self._before[entry.document.id].digest != entry.digest


def sign(
    engine: Engine,
    store: OpenSearchStore,
    documents: list[Document],
    batch: MemoryStore | None = None,
) -> MemoryStore:
    """Sign documents, first handing the method whatever the index holds of their payloads."""
    method = engine.method
    if keys := {key for document in documents for key in method.payload_keys(document)}:
        method.reuse(store.with_payloads(keys))
    return engine.sign(documents, batch)


def _standing(entry: Entry) -> Any:
    verdict = entry.verdict and (entry.verdict.score, entry.verdict.reason, entry.verdict.details)
    return entry.digest, entry.document.place, entry.keeper, entry.in_family, encode(verdict)
