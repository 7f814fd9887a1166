"""The decisions that an index remembers: one document, so that a file of them lands whole."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import Any

from es_dedup.decisions.applying import Rulings
from es_dedup.decisions.reading import REMOVING, Line
from es_dedup.decisions.resolving import (
    Decision,
    Named,
    by_document,
    check_cycles,
    warn_of_outdated,
)
from es_dedup.documents import Document
from es_dedup.results import fingerprint
from es_dedup.stores.opensearch.entries import Entry
from es_dedup.stores.opensearch.store import OpenSearchStore
from es_dedup.support.encoding import encode
from es_dedup.support.spool import Spool

BOOK_ID = "es-dedup:decisions"
_KEY = attrgetter("id")
_HELD_CHARACTERS = 4_000_000

ById = Mapping[Hashable, Decision]


class Book:
    """An index's decisions at one moment.

    One that an earlier release wrote is not `is_applied`: its removed documents are stored without
    their keys. The next change decides all of its documents again.
    """

    def __init__(self, decisions: ById, *, is_applied: bool = True) -> None:
        self.decisions, self.is_applied = decisions, is_applied or not decisions
        self.rulings = Rulings(decisions, _KEY)
        self.ties: dict[str, set[str]] = {}  # for each document that is named, those named with it
        for name in decisions:
            for end in (ends := self._ends(name)):
                self.ties.setdefault(end, set()).update(ends - {end})

    def partners(self, ids: Iterable[str]) -> set[str]:
        return {other for name in ids for other in self.ties.get(name, ())}

    def amended(self, decisions: ById, *, renew: bool) -> "Book":
        """Only with `renew` does a removal that has lapsed hold again, for the new texts."""
        lapsed = {} if renew else {n: d.origin for n, d in decisions.items() if self._lapsed(n, d)}
        warn_of_outdated(list(lapsed.values()), ". To renew it, undo it first")
        merged = {**self.decisions, **{n: d for n, d in decisions.items() if n not in lapsed}}
        merged = {name: each for name, each in merged.items() if each.kind != "undo"}
        check_cycles(merged)
        return Book(merged)

    def news_since(self, old: "Book") -> set[str]:
        """The documents of each decision that has come, changed or gone."""
        if self is old and old.is_applied:
            return set()
        rows = set(self._rows()) ^ set(old._rows() if old.is_applied else ())
        names = {row[0] for row in rows}.union(() if old.is_applied else old.decisions)
        return {end for name in names for book in (self, old) for end in book._ends(name)}

    def as_source(self) -> bytes:
        return encode({"state": {"decisions": self._rows(), "applied": True}})

    def _rows(self) -> list[tuple[Any, ...]]:
        return [(name, *each[:4]) for name, each in self.decisions.items()]

    def _ends(self, name: Hashable) -> set[str]:
        decision = self.decisions.get(name)
        return {str(end) for end in (name, decision and decision.other) if end is not None}

    def _lapsed(self, name: Hashable, new: Decision) -> bool:
        """Is this removal given again, as a nightly job would, for texts that have changed?"""
        old = self.decisions.get(name, new)
        is_same = new.kind in REMOVING and not new.is_pinned and old[:2] == new[:2]
        return is_same and old[2:4] != new[2:4]


class Shelf:
    """Reads an index's book. Only a writer that has the index to itself changes it."""

    def __init__(self, store: OpenSearchStore) -> None:
        self._store = store
        self._last: tuple[Any, Book] = None, Book({})

    def load(self) -> Book:
        """Costs one small request while nothing has changed."""
        get, (version, book) = self._store.transport.get, self._last
        if version and version == _version(next(get([BOOK_ID], _source="false"), {})):
            return book
        found = next(get([BOOK_ID]), {})
        state = found.get("_source", {}).get("state", {})
        decisions = {name: Decision(*rest) for name, *rest in state.get("decisions", ())}
        book = Book(decisions, is_applied="applied" in state)
        self._last = _version(found), book
        return book

    def listed(self) -> list[dict[str, Any]]:
        """Those that hold, as rows that can be given again."""
        book = self.load()
        stored = self._store.documents(book.ties)
        prints: dict[Hashable, str] = {name: fingerprint(each) for name, each in stored.items()}
        return [
            {"id": name, "decision": kind, "duplicate_of": other, "fingerprint": f"{own}-{theirs}"}
            for name, (kind, other, own, theirs, *_) in book.decisions.items()
            if prints.get(name) == own and (kind == "keep" or prints.get(other) == theirs)
        ]

    def checked(
        self, lines: Sequence[Line], arriving: Iterable[Entry] = (), *, is_new: bool = False
    ) -> tuple[ById, Iterator[Entry]]:
        """The decisions, on documents that are stored or about to be; and the latter, all read."""
        if not lines:
            return {}, iter(arriving)
        named = Named(lines)
        held: Spool[Entry] = Spool(_HELD_CHARACTERS)
        for entry in arriving:
            named.note(entry.document)
            held.append(entry, len(entry.record))
        for document in () if is_new else self._store.documents(named.missing).values():
            named.note(document)
        where = "the input or " * bool(held) + f"the index {self._store.transport.index!r}"
        book = Book({}) if is_new else self.load()
        for line in lines:  # the document may be gone, or never have been stored
            if line.kind == "undo" and line.own.id in book.decisions and named.lacks(line.own):
                named.note(Document({}, id=line.own.id))
        decisions = by_document(named.resolved(where), _KEY)
        book.amended(decisions, renew=True).rulings.warn_of_conflicts()  # and refuses a cycle
        return decisions, iter(held)


def _version(found: Mapping[str, Any]) -> tuple[int, ...]:
    return tuple(found[name] for name in ("_seq_no", "_primary_term", "_version") if found)
