"""The decisions that an index remembers, and an engine that obeys them."""

import threading
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from operator import attrgetter
from typing import Any
from urllib.parse import quote

from es_dedup.decisions.applying import Judged, Merger, Overruled, Standing
from es_dedup.decisions.reading import Line
from es_dedup.decisions.resolving import (
    Decision,
    Named,
    by_document,
    check_cycles,
    warn_of_outdated,
)
from es_dedup.documents import Document
from es_dedup.engine.engine import Engine
from es_dedup.engine.memory import MemoryStore
from es_dedup.keys import Hashes, KeyField
from es_dedup.methods.base import Method
from es_dedup.results import REMOVED_BY_DECISION, fingerprint
from es_dedup.stores.base import Holder, Holders, Store
from es_dedup.stores.opensearch.entries import Entry
from es_dedup.stores.opensearch.store import OpenSearchStore
from es_dedup.stores.opensearch.transport import Conflict
from es_dedup.support.spool import Spool

_ID = "es-dedup:decisions"
_KEY = attrgetter("id")
_HELD_CHARACTERS = 4_000_000

Book = Mapping[Hashable, Decision]
_Holders = dict[KeyField, dict[int, list[Holder]]]


class Decided:
    """All decisions are one document of the index, so that a file of them lands whole or not."""

    def __init__(self, store: OpenSearchStore) -> None:
        self.store, self._transport = store, store.transport
        self.book: Book = {}
        self._named: frozenset[Hashable] = frozenset()
        self._version: dict[str, Any] = {}
        self._holders: _Holders | None = None
        self._touched: set[str] = set()
        self._lock = threading.RLock()

    def load(self) -> Book:
        """Costs one small request while nothing has changed."""
        with self._lock:
            get = self._transport.get
            if self._version and self._version == _version(next(get([_ID], _source="false"), None)):
                return self.book
            found = next(get([_ID]), None)
            rows = found["_source"]["state"]["decisions"] if found else ()
            self.book = book = {name: Decision(*rest) for name, *rest in rows}
            self._named = frozenset([*book, *(each.other for each in book.values())])
            self._version, self._holders = _version(found), None
            return book

    def listed(self) -> list[dict[str, Any]]:
        """Those that hold, as rows that can be given again."""
        book = self.load()
        stored = self.store.documents([str(name) for name in self._named if name is not None])
        prints: dict[Hashable, str] = {name: fingerprint(each) for name, each in stored.items()}
        return [
            {"id": name, "decision": kind, "duplicate_of": other, "fingerprint": f"{own}-{theirs}"}
            for name, (kind, other, own, theirs, *_) in book.items()
            if prints.get(name) == own and (kind == "keep" or prints.get(other) == theirs)
        ]

    def checked(
        self, lines: Sequence[Line], arriving: Iterable[Entry] = (), *, exists: bool = True
    ) -> tuple[Book, Iterator[Entry]]:
        """The decisions, on documents that are stored or about to be; and the latter, all read."""
        if not lines:
            return {}, iter(arriving)
        named = Named(lines)
        held: Spool[Entry] = Spool(_HELD_CHARACTERS)
        for entry in arriving:
            named.note(entry.document)
            held.append(entry, len(entry.record))
        stored = self.store.entries(named.missing) if exists else {}
        for entry in stored.values():
            named.note(entry.document)
        where = "the input or " * bool(held) + f"the index {self._transport.index!r}"
        book = self.load() if exists else {}
        for line in lines:  # the document may be gone, or never have been stored
            if line.kind == "undo" and line.own.id in book and named.lacks(line.own):
                named.note(Document({}, id=line.own.id))
        decisions = by_document(named.resolved(where), _KEY)
        check_cycles(_merged(book, decisions))
        return decisions, iter(held)

    def save(self, decisions: Book, *, renew: bool) -> None:
        """Only with `renew` does a removal that has lapsed hold again, for the new texts."""
        path = f"{self._transport.path}/_doc/{quote(_ID, safe='')}"
        with self._lock:
            while decisions:
                old = self.load()
                lapsed = {} if renew else _lapsed(old, decisions)
                book = _merged(old, {n: each for n, each in decisions.items() if n not in lapsed})
                check_cycles(book)
                rows = [[name, *each[:4]] for name, each in book.items()]
                condition = self._version or {"op_type": "create"}
                try:
                    if rows != [[name, *each[:4]] for name, each in old.items()]:
                        body = {"state": {"decisions": rows}}
                        self._transport.request("PUT", path, body, **condition)
                except Conflict:
                    continue
                warn_of_outdated(list(lapsed.values()), ". To renew it, undo it first")
                for each in (old, decisions):
                    ends = ((name, each[name].other) for name in decisions if name in each)
                    self._touched.update(str(n) for pair in ends for n in pair if n is not None)
                return

    def touch(self, ids: Iterable[str]) -> None:
        """These documents have come, changed or gone, and so a decision may hold or lapse."""
        with self._lock:
            if named := self._named.intersection(ids):
                self._holders = None
                for name, each in self.book.items():
                    if name in named or each.other in named:
                        self._touched.update(str(n) for n in (name, each.other) if n is not None)

    def unsettled(self) -> list[str]:
        """The documents to decide again, each with its group, since this was last asked."""
        with self._lock:
            touched, self._touched = self._touched, set()
            return sorted(touched)

    def engine(self, method: Method[Any], workers: int) -> Engine:
        return _Obeying(self, Overruled(method, lambda: self.book, _KEY), workers)

    def holders(self, engine: Engine) -> _Holders:
        """The keys of the documents that people have removed: an index has only its keepers'."""
        with self._lock:
            if self._holders is None:
                names = [str(name) for name, each in self.book.items() if each.kind == "duplicate"]
                documents = list(self.store.documents(names).values())
                engine.method.reuse(documents)
                batch, self._holders = engine.sign(documents), {}
                for field in engine.method.retrieval if documents else ():
                    keys, holders = batch.keys(field), self._holders.setdefault(field, {})
                    for position, needed in enumerate(keys.needed.tolist()):
                        holder = Holder(documents[position].id, needed)
                        for key in keys[position].tolist():
                            holders.setdefault(key, []).append(holder)
            return self._holders


class _Obeying(Engine):
    def __init__(self, decided: Decided, method: Overruled, workers: int) -> None:
        super().__init__(method, workers)
        self._decided, self._overruled = decided, method

    def decide(
        self,
        batch: MemoryStore,
        store: Store | None = None,
        hidden: Collection[str] = (),
    ) -> Judged:
        if not (len(batch) and (book := self._decided.load()) and store):
            return super().decide(batch, store, hidden)
        positions: dict[Hashable, int] = {each.id: at for at, each in enumerate(batch)}
        decided = [name for name in positions if name in book]
        stored, away = self._decided.store, {*hidden, *positions}
        removed = _WithRemoved(store, stored, self._decided.holders(self), away)

        judged, is_empty = super().decide(batch, removed, hidden), batch.is_empty()
        keepers = {
            at: batch.documents[keeper].id if isinstance(keeper, int) else keeper.id
            for at, (keeper, verdict) in judged.items()
            if verdict.duplicate
        }
        copies = [at for at, name in keepers.items() if name in book]
        wanted = {*(book[name].other for name in decided), *map(keepers.__getitem__, copies)}
        entries = stored.entries([str(name) for name in wanted - away if name is not None])

        @cache
        def standing(name: Any) -> Standing | None:
            if (at := positions.get(name)) is not None:
                return Standing(batch.documents[at], keepers.get(at), is_empty[at], at)
            entry = None if name in away else entries.get(name) or stored.entries([name]).get(name)
            return Standing(entry.document, entry.keeper, entry.empty) if entry else None

        names = [*decided, *(batch.documents[at].id for at in copies)]
        moves = Merger(self._overruled, standing).moves(names)
        for at in copies:  # of a removed document whose own keeper has gone
            if at not in moves and keepers[at] in removed.offered:
                del judged[at]
        return judged | moves


class _WithRemoved:
    """A store in which the documents that people have removed still gather their copies."""

    def __init__(
        self, inner: Store, stored: OpenSearchStore, holders: _Holders, away: Collection[Hashable]
    ) -> None:
        self._inner, self._stored, self._holders, self._away = inner, stored, holders, away
        self._proposed: set[str] = set()
        self.offered: set[str] = set()

    def holders(
        self,
        field: KeyField,
        keys: Hashes,
        common: int,
        hidden: Collection[str] = (),
        without: int | None = None,
    ) -> Holders:
        found = dict(self._inner.holders(field, keys, common, hidden, without))
        own = self._holders.get(field, {})
        for key in own.keys() & keys.tolist():
            if (held := found.get(key, ())) is not None:
                taken = {each.id for each in held}
                more = [e for e in own[key] if e.id not in self._away and e.id not in taken]
                self._proposed.update(each.id for each in more)
                if more:
                    found[key] = [*held, *more][:common]
        return found

    def documents(self, ids: Collection[str]) -> Mapping[str, Document]:
        found = dict(self._inner.documents([name for name in ids if name not in self._proposed]))
        for name, entry in self._stored.entries(self._proposed.intersection(ids)).items():
            # Where the method agrees, or the decision has lapsed, it is a duplicate like any other.
            if entry.verdict is None or entry.verdict.reason == REMOVED_BY_DECISION:
                found[name] = entry.document
                self.offered.update([name] if entry.verdict else [])
        return found


def _version(found: Mapping[str, Any] | None) -> dict[str, Any]:
    return {f"if{name}": found[name] for name in ("_seq_no", "_primary_term")} if found else {}


def _merged(old: Book, new: Book) -> Book:
    return {name: each for name, each in {**old, **new}.items() if each.kind != "undo"}


def _lapsed(old: Book, new: Book) -> dict[Hashable, str]:
    """The removals that are given again, as a nightly job would, for texts that have changed."""
    return {
        name: each.origin
        for name, each in new.items()
        if each.kind == "duplicate"
        and not each.is_pinned
        and name in old
        and old[name][:2] == each[:2]
        and old[name][2:4] != each[2:4]
    }
