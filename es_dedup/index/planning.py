"""Planning a change that leaves every duplicate with a keeper that it was judged against.

Likewise, every keeper in another's story follows one that it was judged against.
This only reads the index.
"""

from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from itertools import compress
from typing import Any

from es_dedup.decisions.applying import Judged, Merger, Standing
from es_dedup.engine.batch import Batch, decide, look_up
from es_dedup.engine.judge import Judge
from es_dedup.index.book import Book
from es_dedup.index.changes import Change, Plan, kept_keys, sign
from es_dedup.index.stories import Remembered, give_stories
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
    judge: Judge,
    store: OpenSearchStore,
    book: Book,
    cases: Iterable[Case] = (),
    *,
    remove: Mapping[str, Entry] | None = None,
    unsettled: Collection[str] = (),
) -> Plan:
    """Decide the cases, and draw in the stored documents that this unsettles, until none is.

    The documents in `unsettled` are decided again in any case, and so are their dependants: their
    duplicates, the keepers that follow them, and theirs in turn.
    """
    remove, batch = remove or {}, Batch()
    taken: dict[str, Case] = {}  # in the batch's order
    changes: list[Change] = []
    dissolved: set[str] = set()
    cases = [*cases, *again(store.entries(book.partners(remove).union(unsettled)).values())]
    groups = set(unsettled)
    groups.update(old.group for name, old in remove.items() if old.has_keys or name in book.ties)
    groups.update(
        c.id for c in cases if c.before and c.was_keeper and c.before.digest != c.entry.digest
    )
    while True:
        fresh: dict[str, Case] = {}
        while cases := [*cases, *again(store.dependants(groups - dissolved))]:
            dissolved |= groups
            following = {c.id for c in cases if c.before and c.before.follows in groups}
            cases = [c for c in cases if c.id not in taken and c.id not in remove]
            # The two documents of a decision are decided together, each with its whole group.
            named = [c for c in cases if fresh.setdefault(c.id, c) is c and c.id in book.ties]
            groups = {case.before.group for case in named if case.before} | following
            cases = again(store.entries(book.partners(case.id for case in named)).values())
        dissolved |= groups
        if not fresh:
            return Plan(changes, batch, remove, dissolved)
        _sign_into(batch, [case.entry for case in fresh.values()], judge, store)
        taken |= fresh
        hidden = [name for name, entry in remove.items() if entry.has_keys]
        hidden += [name for name, case in taken.items() if case.before and case.before.has_keys]
        if hidden:
            store.forget_common()
        judged = decide(judge, batch, keepers := Remembered(store), hidden, book.rulings.overrule)
        copies = _duplicates(judged)
        if book.ties:
            judged = _merged(judged, batch, book, judge, store, remove)
        lost = _duplicates(judged)
        every = list(taken.values())
        changes = _changes(every, batch, judged, gathering=lost - copies)
        give_stories([change.after for change in changes], batch, keepers)
        challengers = [p for p, case in enumerate(every) if case.out_of_turn and p not in copies]
        for position in challengers:
            every[position].out_of_turn = False
        cases = again(_displaced(batch.take(challengers), hidden, judge, store, book))
        groups = {case.id for case in cases}
        groups.update(change.id for change in changes if _lets_go(change))


def _lets_go(change: Change) -> bool:
    """Was it a keeper, and is it one no longer, or in another story?"""
    before, after, _ = change
    is_as_before = after.keeper is None and before is not None and before.story == after.story
    return change.was_keeper and not is_as_before


def _duplicates(judged: Judged) -> set[int]:
    return {position for position, each in judged.items() if each.verdict.duplicate}


def _merged(
    judged: Judged,
    batch: Batch,
    book: Book,
    judge: Judge,
    store: OpenSearchStore,
    gone: Collection[str],
) -> Judged:
    """With each document that someone has removed, and its copies, under the keeper they chose."""
    documents, is_empty, removed = batch.documents, batch.is_empty(), book.rulings.removals
    positions: dict[Hashable, int] = {each.id: at for at, each in enumerate(batch)}
    keepers = {
        at: documents[keeper].id if isinstance(keeper, int) else keeper.id
        for at, (keeper, verdict) in judged.items()
        if verdict.duplicate
    }

    @cache
    def standing(name: Any) -> Standing | None:
        if (at := positions.get(name)) is not None:
            return Standing(documents[at], keepers.get(at), is_empty[at], at)
        entry = None if name in gone else store.entries([name]).get(name)
        return Standing(entry.document, entry.keeper, entry.empty) if entry else None

    copies = [at for at, name in keepers.items() if name in removed]
    names = [*(n for n in positions if n in removed), *(documents[at].id for at in copies)]
    moves = Merger(book.rulings, standing, judge.explain).moves(names)
    # A removed document leads nowhere once its own keeper has been deleted by other means.
    astray = {at for at in copies if (own := standing(keepers[at])) and own.keeper is not None}
    return {at: each for at, each in judged.items() if at not in astray} | moves


def _sign_into(batch: Batch, entries: list[Entry], judge: Judge, store: OpenSearchStore) -> None:
    documents = [entry.document for entry in entries]
    if keys := kept_keys(entries):
        batch.add(documents, keys.items())
    else:
        sign(judge, store, documents, batch)


def _displaced(
    challengers: Batch, hidden: Collection[str], judge: Judge, store: OpenSearchStore, book: Book
) -> list[Entry]:
    """Stored keepers that copy a new keeper with an earlier place, or may now join its story."""
    candidates = look_up(judge, challengers, store, hidden, least=100, for_stories=True)
    stored = store.entries({name for names in candidates for name in names})
    pairs = [
        (stored[name].document, new)
        for new, names in zip(challengers, candidates, strict=True)
        for name in names
        if name in stored and new.place < stored[name].document.place
    ]
    copies = [
        old
        for (old, new), verdict in zip(pairs, judge.verdicts(pairs), strict=True)
        if verdict and book.rulings.overrule(old, new, verdict).duplicate
    ]
    firsts = [(old, new) for old, new in pairs if stored[old.id].leader is None]
    versions = [old for old, _ in compress(firsts, judge.kinship(firsts))]
    return [stored[old.id] for old in (*copies, *versions)]


def _changes(
    cases: list[Case], batch: Batch, judged: Judged, gathering: Collection[int]
) -> list[Change]:
    changes = []
    for position, (case, empty) in enumerate(zip(cases, batch.is_empty().tolist(), strict=True)):
        entry, pair = case.entry, None
        if decision := judged.get(position):
            other, verdict = decision
            keeper = cases[other].entry.document if isinstance(other, int) else other
            pair = Pair(entry.document, keeper, verdict)
        entry.keeper = pair.duplicate_of if pair else None
        entry.verdict = pair.verdict if pair and pair.verdict.duplicate else None
        entry.empty, entry.in_family = empty, position in batch.family_keys
        entry.gathers = position in gathering
        changes.append(Change(case.before, entry, pair))
    return changes
