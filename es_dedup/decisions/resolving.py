"""From rows to decisions on known documents, none of which contradicts another."""

import logging
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from es_dedup.decisions.reading import REMOVING, Kind, Line, Name
from es_dedup.documents import Document
from es_dedup.errors import InputError
from es_dedup.results import fingerprint, is_outdated

Key = Callable[[Document], Hashable]  # an id in an index; elsewhere ids may repeat

REFERENCE_RANK = float("inf")

log = logging.getLogger("es_dedup")


class Decision(NamedTuple):
    """A person's verdict on one document. It holds while both texts are as they were."""

    kind: Kind
    other: Hashable | None
    fingerprint: str
    other_fingerprint: str
    origin: str = ""
    is_pinned: bool = False  # its row says which texts were decided on


class Resolved(NamedTuple):
    line: Line
    document: Document
    other: Document | None

    def as_json(self, *, with_files: bool) -> dict[str, Any]:
        """A row that names the same documents, and lapses with their texts."""
        document, other = self.document, self.other
        prints = "-".join(fingerprint(each) for each in (document, other) if each)
        row: dict[str, Any] = {"id": document.id, "decision": self.line.kind, "fingerprint": prints}
        row |= {"file": document.source} if with_files else {}
        if other:
            row |= {"duplicate_of": other.id}
            row |= {"keeper_file": other.source} if with_files else {}
            row |= {"against": True} if other.rank == REFERENCE_RANK else {}
        return row


class Named:
    """The documents that some rows name, picked from all that pass by."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self._lines = lines
        names = (name for line in lines for name in (line.own, line.other) if name)
        self._found: dict[str, list[Document]] = {s: [] for name in names for s in name.spellings}

    def note(self, document: Document) -> None:
        for name in (document.id, f"{document.source}:{document.id}"):
            if name in self._found:
                self._found[name].append(document)

    @property
    def missing(self) -> list[str]:
        return [name for name, found in self._found.items() if not found]

    def lacks(self, name: Name) -> bool:
        return not self._all(name)

    def resolved(self, where: str) -> list[Resolved]:
        """Without the rows whose texts have changed. `where` says where ids were looked for."""
        found, outdated, idle = [], [], []
        for line in self._lines:
            if line.kind == "undo" and self.lacks(line.own):
                idle.append(line.origin)
                continue
            document = self._one(line, line.own, where)
            other = None  # only a removal needs it: it may be gone since the two were kept
            if line.other and (line.kind in REMOVING or not self.lacks(line.other)):
                other = self._one(line, line.other, where, beside=document)
            if line.kind == "replace" and other and other.rank == REFERENCE_RANK:
                raise InputError(
                    f"{line.origin}: {other.id!r} is a reference, and is never removed"
                )
            sides = (each for each in (document, other) if each and line.kind != "undo")
            if any(is_outdated(line.fingerprint, each) for each in sides):
                outdated.append(line.origin)
            else:
                found.append(Resolved(line, document, other))
        warn_of_outdated(outdated)
        warn(idle, f"nothing to undo, as there is no such document in {where}")
        return found

    def _all(self, name: Name) -> list[Document]:
        return next(filter(None, map(self._found.get, name.spellings)), [])

    def _one(self, line: Line, name: Name, where: str, beside: Document | None = None) -> Document:
        found = [each for each in self._all(name) if beside or each.rank != REFERENCE_RANK]
        if not found:
            raise InputError(f"{line.origin}: there is no document {name.id!r} in {where}")
        hints: list[Callable[[Document], bool]] = [
            lambda each: each is not beside,
            lambda each: each.source == name.file,
            lambda each: (each.rank == REFERENCE_RANK) == name.is_reference,
            lambda each: fingerprint(each) in line.fingerprint,
        ]
        for hint in hints:
            found = list(filter(hint, found)) or found
        if len(found) > 1:
            raise InputError(
                f"{line.origin}: {name.id!r} is the id of {found[0].origin} and of "
                f"{found[1].origin}. Write it behind its file, as in {found[0].source}:{name.id}"
            )
        return found[0]


def resolve_among(lines: Sequence[Line], documents: Iterable[Document]) -> list[Resolved]:
    named = Named(lines)
    for document in documents if lines else ():
        named.note(document)
    return named.resolved("the input")


def warn_of_outdated(origins: Sequence[str], advice: str = "") -> None:
    warn(origins, f"not applied, as a text has changed since{advice}")


def warn(origins: Sequence[str], message: str) -> None:
    """One line for any number of rows."""
    if origins:
        more = f" and {len(origins) - 1:,} more" * (len(origins) > 1)
        log.warning("%s%s: %s", origins[0], more, message)


def origin_of(name: Hashable, decision: Decision) -> str:
    return decision.origin or f"the index's decision on {name!r}"


def by_document(resolved: Iterable[Resolved], key: Key) -> dict[Hashable, Decision]:
    """One decision for each document."""
    decisions: dict[Hashable, Decision] = {}
    for line, document, other in resolved:
        prints = fingerprint(document), fingerprint(other) if other else ""
        is_pinned = all(each in line.fingerprint for each in prints)
        new = Decision(line.kind, key(other) if other else None, *prints, line.origin, is_pinned)
        if new.kind == "replace" and new.other == key(document):
            raise InputError(f"{line.origin}: {document.id!r} cannot replace itself")
        old = decisions.setdefault(key(document), new)
        if old.kind != new.kind or (new.kind in REMOVING and old.other != new.other):
            raise InputError(
                f"{line.origin}: this decision on {document.id!r} conflicts with that at "
                f"{old.origin}. Leave one of them"
            )
    return decisions


def check_cycles(decisions: Mapping[Hashable, Decision]) -> None:
    """In a cycle of duplicates no document would be left."""
    cleared: set[Hashable] = set()
    for name in decisions:
        path: dict[Hashable, None] = {}
        while name in decisions and decisions[name].kind == "duplicate" and name not in cleared:
            if name in path:
                cycle = list(path)[list(path).index(name) :]
                rows = [origin_of(each, decisions[each]) for each in cycle]
                cause = "these duplicates form a cycle" if cycle[1:] else "a duplicate of itself"
                raise InputError(f"{'; '.join(rows[:10])}: {cause}, so no document would be kept")
            path[name] = None
            name = decisions[name].other
        cleared.update(path)
