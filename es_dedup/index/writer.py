"""Making changes to an index: take a lease, plan, apply. Additions run side by side."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

from es_dedup.engine.engine import Engine
from es_dedup.index.adding import Added, Addition
from es_dedup.index.applying import apply
from es_dedup.index.changes import Change, Plan, keep_keys, kept_keys, sign
from es_dedup.index.conflicts import find_conflicts
from es_dedup.index.planning import again, plan
from es_dedup.stores.opensearch.claims import Claim
from es_dedup.stores.opensearch.entries import Entry
from es_dedup.stores.opensearch.lease import Lease, LeaseLost, Neighbours
from es_dedup.stores.opensearch.queue import Journal
from es_dedup.stores.opensearch.store import OpenSearchStore
from es_dedup.stores.opensearch.transport import TooLarge

T = TypeVar("T")
R = TypeVar("R")

_TRIES = 5  # for a change that keeps losing its lease
_FEW = 50  # documents that are signed sooner than the index says whether it has them


class Deleted(NamedTuple):
    found: list[str]
    changes: list[Change]  # the documents that were decided again
    resumed: bool  # the same call had been stopped halfway


class Sole(NamedTuple):
    """The index to oneself, and what had to be mended first."""

    lease: Lease
    journals: list[Journal]


@dataclass
class Writer:
    engine: Engine
    store: OpenSearchStore
    filter_fields: list[str]
    neighbours: Neighbours
    check: Callable[[], None]  # raises if the index is no longer the one that the run began on

    def add_all(self, batches: Iterable[list[Entry]], *, skip_duplicates: bool) -> Iterator[Added]:
        """Rather than wait for another writer, a few documents go with the next batch."""
        add = partial(self.add, skip_duplicates=skip_duplicates)
        postponed: list[Entry] = []
        for batch in batches:
            batch[:0], postponed = postponed, []
            for added in in_halves(partial(add, may_postpone=True), [batch]):
                postponed += added.postponed
                yield added
                del added
            del batch
        yield from in_halves(add, filter(None, [postponed]))

    def add(
        self, entries: list[Entry], *, skip_duplicates: bool, may_postpone: bool = False
    ) -> Added:
        signed = self._sign(entries)
        mended: list[Change] = []

        def attempt(tries: int) -> Added:
            addition = Addition(entries, self.engine, self.store, may_postpone)
            if tries or not self._add_beside_others(addition, signed, skip_duplicates):
                journal = Journal([entry.document.id for entry in addition.pending])
                with self._alone(journal, tries, mended) as (lease, _):
                    addition.read()
                    cases = addition.cases(lease.number, shared=False) or []
                    planned = plan(self.engine, self.store, cases, dissolve=addition.orphaned)
                    addition.settle(self._apply(planned, lease, skip_duplicates))
            return addition.result()

        added = _retrying(attempt)
        added.mended = mended
        return added

    def delete(self, ids: list[str], call: str) -> Deleted:
        """`call` names the whole deletion that these ids are part of."""
        changes: list[Change] = []
        found: list[str] = []

        def attempt(tries: int) -> Deleted:
            with self._alone(Journal(deletion=call), tries, changes) as (lease, journals):
                stored = self.store.entries(ids)
                found.extend(stored)
                changes.extend(self._apply(plan(self.engine, self.store, remove=stored), lease))
            return Deleted(found, changes, any(each.deletion == call for each in journals))

        return _retrying(attempt)

    def regroup(self, ids: list[str]) -> list[Change]:
        def decide(lease: Lease) -> list[Change]:
            cases = again(self.store.entries(ids).values(), out_of_turn=False)
            return self._apply(plan(self.engine, self.store, cases), lease)

        return self.alone(decide)

    def reopen(self, ids: list[str], *, skip_duplicates: bool) -> list[Change]:
        """Decide these documents again, with their groups."""
        changes: list[Change] = []

        def attempt(tries: int) -> list[Change]:
            with self._alone(Journal(), tries, changes) as (lease, _):
                stored = self.store.entries(ids).values()
                groups = [entry.group for entry in stored]
                planned = plan(self.engine, self.store, again(stored), dissolve=groups)
                return changes + self._apply(planned, lease, skip_duplicates)

        return _retrying(attempt)

    def alone(self, change: Callable[[Lease], R]) -> R:
        def attempt(tries: int) -> R:
            with self._alone(Journal(), tries, []) as (lease, _):
                return change(lease)

        return _retrying(attempt)

    def _sign(self, entries: list[Entry]) -> list[Entry]:
        """Sign those that may be new, before any lease is held, and return them."""
        new = [entry for entry in entries if not entry.signed]
        if len(new) > _FEW:
            stored = self.store.digests([entry.document.id for entry in new])
            new = [entry for entry in new if stored.get(entry.document.id) != entry.digest]
        keep_keys(new, self.engine, sign(self.engine, self.store, [e.document for e in new]))
        return [entry for entry in entries if entry.signed]

    def _add_beside_others(self, addition: Addition, signed: list[Entry], skip: bool) -> bool:
        """Write all that changes no stored document. Returns whether nothing else is left."""
        if not self.neighbours.are_likely:
            return False
        ids = {entry.document.id for entry in addition.pending}
        lowest = min(entry.document.rank for entry in addition.pending)
        own = Claim(sorted(ids), kept_keys(signed) or {}, lowest)
        self.check()
        with suppress(TooLarge), Lease(self.store, self.neighbours, own) as lease:
            claims = lease.claims()
            rivals = [name for name, claim in claims.items() if not ids.isdisjoint(claim.ids)]
            lease.wait_for(rivals)
            if lease.stopped:
                return False
            addition.read()
            while cases := addition.cases(lease.number, shared=True):
                # Only a writer that had left before these lookups began is known to them.
                claims = {name: claim for name, claim in claims.items() if name not in rivals}
                planned = plan(self.engine, self.store, cases)
                held_back, rivals = find_conflicts(planned, claims, self.engine.method, self.store)
                # What stored documents the plan has drawn in are held back, groups and all.
                ready = planned._replace(dissolved=())
                addition.settle(self._apply(ready, lease, skip, held_back))
                if not rivals or addition.postpone():
                    break
                lease.wait_for(rivals)
                if lease.stopped:
                    break
            return not (addition.pending or addition.orphaned)
        return False

    @contextmanager
    def _alone(self, journal: Journal, tries: int, mended: list[Change]) -> Iterator[Sole]:
        """Wait for all writers ahead, and settle what those that stopped halfway have left."""
        self.check()
        with Lease(self.store, self.neighbours, journal, tries) as lease:
            lease.wait_for(lease.ahead)
            journals = []
            if stopped := lease.stopped:
                journals = lease.fence(stopped)
                self.store.forget_common()
                names = sorted({name for each in journals for name in each.unsettled})
                cases = again(self.store.entries(names).values())
                skip = all(each.skip_duplicates for each in journals if each.unsettled)
                planned = plan(self.engine, self.store, cases, dissolve=names)
                mended += self._apply(planned, lease, skip)
                lease.dismiss(stopped)
            yield Sole(lease, journals)

    def _apply(
        self, planned: Plan, lease: Lease, skip: bool = False, without: Collection[int] = ()
    ) -> list[Change]:
        method, fields = self.engine.method, self.filter_fields
        changes = [c for position, c in enumerate(planned.changes) if position not in without]
        if apply(planned, lease, method, fields, skip_duplicates=skip, without=without):
            self.store.transport.refresh()
            if planned.removed or any(change.before for change in changes):
                self.store.forget_common()  # another thread may have counted keepers now gone
        return changes


def in_halves(change: Callable[[list[T]], R], batches: Iterable[list[T]]) -> Iterator[R]:
    """Make a change for each batch, or for each half of one whose journal is too large."""
    for batch in batches:
        try:
            result = change(batch)
        except TooLarge:
            if not (half := len(batch) // 2):
                raise
            yield from in_halves(change, [batch[:half], batch[half:]])
        else:
            yield result
            del result  # or it is held through the next change


def _retrying(attempt: Callable[[int], R]) -> R:
    """A change that loses its lease is made again, as a rerun would make it."""
    for tries in range(_TRIES - 1):
        with suppress(LeaseLost):
            return attempt(tries)
    return attempt(_TRIES - 1)
