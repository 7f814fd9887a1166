"""Overruling a method.

A document that someone has kept is a keeper like any other, even if another decision removes it.
One that someone has removed still gathers its copies, and then joins its keeper's group with them:
or else the next copy would take its place.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from itertools import islice
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from es_dedup.decisions.resolving import (
    Decision,
    Key,
    Resolved,
    by_document,
    check_cycles,
    origin_of,
    warn,
)
from es_dedup.documents import Document
from es_dedup.engine import rounds
from es_dedup.engine.judge import Overrule
from es_dedup.methods.base import Verdict
from es_dedup.results import KEPT_BY_DECISION, REMOVED_BY_DECISION, fingerprint

Judged = dict[int, rounds.Decision]  # by position in a batch
Explain = Callable[[Document, Document], Verdict]


class Standing(NamedTuple):
    """A document, and where the method or an earlier run has put it."""

    document: Document
    keeper: Hashable | None
    is_empty: bool
    position: int | None = None  # in the batch; a stored document cannot be moved


class Removal(NamedTuple):
    keeper: Hashable
    fingerprint: str
    keeper_fingerprint: str
    origin: str


class Rulings:
    """What people's decisions say of each document, which is known by its `key`."""

    def __init__(self, decisions: Mapping[Hashable, Decision], key: Key) -> None:
        self.decisions, self.key = decisions, key
        self.removals: dict[Hashable, Removal] = {}
        # For each document that is kept: by the fingerprint of its text then, a row that says so.
        self._kept: dict[Hashable, dict[str, str]] = {}
        for name, each in decisions.items():
            origin = origin_of(name, each)
            own, other = each.fingerprint, each.other_fingerprint
            if each.kind == "duplicate":
                self.removals[name] = Removal(each.other, own, other, origin)
            elif each.kind == "replace":
                self.removals.setdefault(each.other, Removal(name, other, own, origin))
        for name, each in decisions.items():
            origin = origin_of(name, each)
            if each.kind in ("keep", "replace"):
                self._kept.setdefault(name, {})[each.fingerprint] = origin
            # Both stay, unless the other is removed in favour of this very one.
            removal = self.removals.get(each.other)
            if (
                each.kind == "keep"
                and each.other is not None
                and not (removal and removal.keeper == name)
            ):
                self._kept.setdefault(each.other, {})[each.other_fingerprint] = origin

    def overrule(self, document: Document, keeper: Document, verdict: Verdict) -> Verdict:
        """The verdict, unless it removes a document that someone has kept."""
        if verdict.duplicate and self._stays(document, keeper):
            return _instead(verdict, KEPT_BY_DECISION)
        return verdict

    def removal_of(self, document: Document) -> Removal | None:
        """None if its text has changed since, or if another decision keeps it."""
        name = self.key(document)
        removal = self.removals.get(name)
        if not removal or removal.fingerprint in self._kept.get(name, ()):
            return None
        return removal if removal.fingerprint == fingerprint(document) else None

    def warn_of_conflicts(self) -> None:
        conflicts = {
            removal.origin: keeping
            for name, removal in self.removals.items()
            if (keeping := self._kept.get(name, {}).get(removal.fingerprint))
        }
        for keeping in islice(conflicts.values(), 1):
            warn([*conflicts], f"not applied, as another decision keeps that document ({keeping})")

    def _stays(self, document: Document, keeper: Document) -> bool:
        name = self.key(document)
        if name in self._kept and fingerprint(document) in self._kept[name]:
            decision = self.decisions.get(name)
            if decision and decision.other == self.key(keeper):  # it was kept beside this one
                return decision.other_fingerprint == fingerprint(keeper)
            return True
        removal = self.removal_of(keeper)  # someone may have preferred the later of the two
        if not removal or removal.keeper != name:
            return False
        return removal.keeper_fingerprint == fingerprint(document)


def obeying(
    resolved: Sequence[Resolved],
    explain: Explain,
    documents: Sequence[Document],
    is_empty: NDArray[np.bool_],
    decide: Callable[[Overrule | None], Judged],
) -> Judged:
    """`decide` under people's decisions, for a corpus in which an arrival is a position."""
    if not resolved:
        return decide(None)
    key = attrgetter("arrival")
    decisions = by_document(resolved, key)
    check_cycles(decisions)
    rulings = Rulings(decisions, key)
    rulings.warn_of_conflicts()
    judged = decide(rulings.overrule)

    def standing(position: Any) -> Standing:
        found = judged.get(position)
        keeper = found.keeper if found and found.verdict.duplicate else None
        return Standing(documents[position], keeper, is_empty[position], position)

    removed = rulings.removals
    copies = [p for p, (keeper, v) in judged.items() if v.duplicate and keeper in removed]
    return judged | Merger(rulings, standing, explain).moves([*removed, *copies])


class Merger:
    """Follows decisions and verdicts from a document to the one that is kept in the end."""

    def __init__(
        self,
        rulings: Rulings,
        standing: Callable[[Hashable], Standing | None],
        explain: Explain,
    ) -> None:
        self._rulings, self._standing, self._explain = rulings, standing, explain
        self._ends: dict[Hashable, Standing] = {}

    def moves(self, names: Sequence[Hashable]) -> Judged:
        """New verdicts for those of these documents, and of their keepers, that end elsewhere."""
        for name in names:
            self._follow(name)
        moves: Judged = {}
        for name, end in self._ends.items():
            own, last = self._standing(name), self._rulings.key(end.document)
            if not own or own.position is None or own.keeper == (None if last == name else last):
                continue
            if last == name:  # the method's verdict would have closed a cycle
                keeper = self._standing(own.keeper)
                assert keeper
                moves[own.position] = self._verdict(own, keeper, KEPT_BY_DECISION)
            else:
                moves[own.position] = self._verdict(own, end, REMOVED_BY_DECISION)
        return moves

    def _follow(self, name: Hashable) -> None:
        path: dict[Hashable, Standing] = {}
        own = self._standing(name)
        while own and name not in self._ends and name not in path:
            path[name] = own
            name = self._decided(own) if self._decided(own) is not None else own.keeper
            own = None if name is None else self._standing(name)
        steps = list(path.values())
        if name in path:
            # People's decisions form no cycle, so one step of this is a verdict, which gives way.
            cycle = steps[list(path).index(name) :]
            end = min(cycle, key=lambda s: (s.position is None, self._decided(s) is not None))
        elif name in self._ends:
            end = self._ends[name]
        elif steps:
            end = steps[-1]
            if end.keeper is not None:
                return  # which has been deleted
        else:
            return
        self._ends.update(dict.fromkeys(path, end))

    def _decided(self, own: Standing) -> Hashable | None:
        """The keeper that someone has chosen for it, if both are as they were then."""
        removal = None if own.position is None else self._rulings.removal_of(own.document)
        if not removal:
            return None
        other = self._standing(removal.keeper)
        holds = other and fingerprint(other.document) == removal.keeper_fingerprint
        return removal.keeper if holds else None

    def _verdict(self, own: Standing, keeper: Standing, reason: str) -> rounds.Decision:
        verdict = Verdict(0.0, False, "empty")
        if not (own.is_empty or keeper.is_empty):
            verdict = self._explain(own.document, keeper.document)
        place = keeper.document if keeper.position is None else keeper.position
        return rounds.Decision(place, _instead(verdict, reason))


def _instead(verdict: Verdict, reason: str) -> Verdict:
    """The method's score and evidence stay, for whoever looks at the pair again."""
    details = {**verdict.details, "overruled": verdict.reason}
    return Verdict(verdict.score, reason == REMOVED_BY_DECISION, reason, details)
