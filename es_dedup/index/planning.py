"""Planning a change that leaves every duplicate with a keeper that it was judged against.

This only reads the index.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import compress

from es_dedup.engine.engine import Engine
from es_dedup.engine.keepers import Decision
from es_dedup.engine.memory import MemoryStore
from es_dedup.engine.screening import screen
from es_dedup.index.changes import Change, Plan, kept_keys, sign
from es_dedup.results import Pair
from es_dedup.stores.opensearch.entries import Entry
from es_dedup.stores.opensearch.store import OpenSearchStore


@dataclass(slots=True)
class Case:
    """A document to decide."""

    entry: Entry
    before: Entry | None = None  # as it is stored
    out_of_turn: bool = False  # it may have a place before stored keepers, which may then copy it

    @property
    def id(self) -> str:
        return self.entry.document.id

    @property
    def was_keeper(self) -> bool:
        return self.before is not None and self.before.keeper is None


def again(stored: Iterable[Entry], *, out_of_turn: bool = True) -> list[Case]:
    """Stored documents, to be decided as they are."""
    return [Case(replace(entry), entry, out_of_turn) for entry in stored]


def plan(
    engine: Engine,
    store: OpenSearchStore,
    cases: Iterable[Case] = (),
    *,
    remove: Mapping[str, Entry] | None = None,
    dissolve: Iterable[str] = (),
) -> Plan:
    """Decide the cases, and draw in the stored documents that this unsettles, until none is.

    The duplicates of the groups in `dissolve` are decided again in any case.
    """
    remove, batch = remove or {}, MemoryStore()
    taken: dict[str, Case] = {}  # in the batch's order
    decisions: dict[int, Decision] = {}
    dissolved: set[str] = set()
    cases = list(cases)
    groups = {*dissolve, *(name for name, entry in remove.items() if entry.keeper is None)}
    groups.update(
        c.id for c in cases if c.before and c.was_keeper and c.before.digest != c.entry.digest
    )
    while True:
        fresh: dict[str, Case] = {}
        for case in (*cases, *again(store.members(groups - dissolved))):
            if case.id not in taken and case.id not in remove:
                fresh.setdefault(case.id, case)
        dissolved |= groups
        if not fresh:
            return Plan(_changes(list(taken.values()), batch, decisions), batch, remove, dissolved)
        _sign_into(batch, [case.entry for case in fresh.values()], engine, store)
        taken |= fresh
        hidden = [name for name, entry in remove.items() if entry.keeper is None]
        hidden += [name for name, case in taken.items() if case.was_keeper]
        if hidden:
            store.forget_common()
        decisions = engine.decide(batch, store, hidden)
        lost = {position for position, each in decisions.items() if each.verdict.duplicate}
        every = list(taken.values())
        challengers = [p for p, case in enumerate(every) if case.out_of_turn and p not in lost]
        for position in challengers:
            every[position].out_of_turn = False
        cases = again(_displaced(batch.take(challengers), hidden, engine, store))
        groups = {case.id for case in cases} | {every[p].id for p in lost if every[p].was_keeper}


def _sign_into(
    batch: MemoryStore, entries: list[Entry], engine: Engine, store: OpenSearchStore
) -> None:
    documents = [entry.document for entry in entries]
    if keys := kept_keys(entries):
        batch.add(documents, keys.items())
    else:
        sign(engine, store, documents, batch)


def _displaced(
    challengers: MemoryStore, hidden: Collection[str], engine: Engine, store: OpenSearchStore
) -> list[Entry]:
    """Stored keepers that are duplicates of a new keeper with an earlier place."""
    method = engine.method
    lookups = engine.look_up(challengers, store, hidden, least=100)
    stored = store.entries({name for lookup in lookups for name in lookup.candidates})
    met = [
        (stored[name], document, lookup.common)
        for document, lookup in zip(challengers, lookups, strict=True)
        for name in lookup.candidates
        if name in stored and document.place < stored[name].document.place
    ]
    passed = screen(method, [(old.document, new) for old, new, _ in met], engine.workers)
    return [
        entry
        for entry, document, common in compress(met, passed)
        if method.shortlist(entry.document, [document])
        and method.outcome(method.judge(entry.document, document, common)).duplicate
    ]


def _changes(
    cases: list[Case], batch: MemoryStore, decisions: Mapping[int, Decision]
) -> list[Change]:
    changes = []
    for position, (case, empty) in enumerate(zip(cases, batch.is_empty().tolist(), strict=True)):
        entry, pair = case.entry, None
        if decision := decisions.get(position):
            other, verdict = decision
            keeper = cases[other].entry.document if isinstance(other, int) else other
            pair = Pair(entry.document, keeper, verdict)
        entry.keeper = pair.duplicate_of if pair else None
        entry.verdict = pair.verdict if pair and pair.verdict.duplicate else None
        entry.empty, entry.in_family = empty, position in batch.family_keys
        changes.append(Change(case.before, entry, pair))
    return changes
