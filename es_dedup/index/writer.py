"""Making changes to an index: take a lease, plan, apply. Additions run side by side."""

import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple, TypeVar

from es_dedup.index.adding import Addition
from es_dedup.index.applying import apply
from es_dedup.index.book import BOOK_ID, Book, Shelf
from es_dedup.index.changes import Change, Changed, Plan, keep_keys, kept_keys, sign
from es_dedup.index.conflicts import find_conflicts
from es_dedup.index.foresight import Foreseen, Foresight, OnWrite
from es_dedup.index.knowing import Known
from es_dedup.index.opening import Opener
from es_dedup.index.planning import again, plan
from es_dedup.index.profile import Profile
from es_dedup.stores.opensearch.claims import Claim
from es_dedup.stores.opensearch.entries import Entry
from es_dedup.stores.opensearch.lease import Lease, LeaseLost, Neighbours
from es_dedup.stores.opensearch.queue import Journal
from es_dedup.stores.opensearch.transport import TooLarge

T = TypeVar("T")
R = TypeVar("R")

_TRIES = 5  # for a change that keeps losing its lease
_FEW = 50  # documents that are signed sooner than the index says whether it has them
_MOMENT = 0.1  # seconds between two changes, in which no index is deleted and made again


class Order(NamedTuple):
    """What one change is to do. An empty one only finishes what a stopped writer has left."""

    add: Sequence[Entry] = ()
    remove: Sequence[str] = ()
    regroup: Sequence[str] = ()  # stored documents to decide again, in their turn
    amend: Callable[[Book], Book] = lambda book: book
    skip_duplicates: bool = False
    may_postpone: bool = False  # rather than wait for another writer, leave a few to the next
    deletion: str = ""  # names the whole call that `remove` is part of
    on_write: OnWrite = lambda *_: None


class Writer:
    def __init__(
        self, profile: Profile, opener: Opener, shelf: Shelf, neighbours: Neighbours
    ) -> None:
        self.profile, self.judge, self.store = profile, profile.judge, opener.store
        self._opener, self._shelf, self._neighbours = opener, shelf, neighbours
        self._known: Known | None = None

    def add_all(
        self, batches: Iterable[list[Entry]], *, skip_duplicates: bool
    ) -> Iterator[Changed]:
        """Rather than wait for another writer, a few documents go with the next batch."""

        postponed: list[Entry] = []
        with closing(Foresight(iter(batches), self.profile, self.store)) as foresight:
            usual = Order(skip_duplicates=skip_duplicates, on_write=foresight.on_write)

            def add(entries: list[Entry], **more: Any) -> Changed:
                return self.change(usual._replace(add=entries, **more))

            for batch, foreseen in iter(foresight.take, (None, None)):
                if foreseen and (added := self._add_as_foreseen(foreseen, usual)):
                    yield added
                else:
                    batch, postponed = postponed + (batch or []), []
                    for added in in_halves(partial(add, may_postpone=True), [batch]):
                        postponed += added.postponed
                        yield added
                del batch, foreseen, added  # or one more batch is in memory
            yield from in_halves(add, filter(None, [postponed]))

    def change(self, order: Order) -> Changed:
        """A change that loses its lease is made again, as a rerun would make it."""
        signed, done, tries = self._sign(order.add), Changed(), 0
        while True:
            addition = Addition(list(order.add), self.judge, order.may_postpone)
            try:
                if tries or not self._add_beside_others(addition, signed, order):
                    self._change_alone(order, addition, tries, done)
                return addition.result(done)
            except LeaseLost:
                if (tries := tries + 1) == _TRIES:
                    raise

    def _add_as_foreseen(self, foreseen: Foreseen, order: Order) -> Changed | None:
        """None if another writer has come since the batch before."""
        addition, planned, after = foreseen
        if not after.lease.is_alone:
            return None
        journal = Journal([change.id for change in planned.changes])
        with suppress(TooLarge, LeaseLost), self._turn(journal) as (lease, _):
            if not lease.follows(after.lease):
                return None
            self._expect(planned, after._replace(lease=lease), order)
            addition.settle(self._apply(planned, lease, order.skip_duplicates))
            return addition.result(Changed())
        return None

    @contextmanager
    def _turn(self, terms: Journal | Claim, tries: int = 0) -> Iterator[tuple[Lease, Known | None]]:
        """A lease. If it comes straight after our own last, also what that knew of the index."""
        known = self._known
        if not (known and 0 <= time.monotonic() - known.lease.ended < _MOMENT):
            known = None
            self._opener.prepare(self.profile)
        with Lease(self.store, self._neighbours, terms, tries) as lease:
            if known and not lease.follows(known.lease):
                known = None
                self._opener.check(self.profile)
            yield lease, known

    def _expect(self, planned: Plan, before: Known, order: Order) -> None:
        """The plan is about to be written."""
        self._known = before.after(planned)
        order.on_write(planned, before)

    def _sign(self, entries: Sequence[Entry]) -> list[Entry]:
        """Sign those that may be new, before any lease is held, and return them."""
        new = [entry for entry in entries if not entry.signed]
        if len(new) > _FEW:
            stored = self.store.digests([entry.document.id for entry in new])
            new = [entry for entry in new if stored.get(entry.document.id) != entry.digest]
        keep_keys(new, self.judge, sign(self.judge, self.store, [e.document for e in new]))
        return [entry for entry in entries if entry.signed]

    def _add_beside_others(self, addition: Addition, signed: list[Entry], order: Order) -> bool:
        """Write all that changes no stored document. Returns whether nothing else is left."""
        if not (addition.pending and self._neighbours.are_likely):
            return False
        ids = {entry.document.id for entry in addition.pending}
        lowest = min(entry.document.rank for entry in addition.pending)
        own = Claim(sorted(ids), kept_keys(signed) or {}, lowest)
        with suppress(TooLarge), self._turn(own) as (lease, _):
            claims = lease.claims()
            rivals = [name for name, claim in claims.items() if not ids.isdisjoint(claim.ids)]
            lease.wait_for(rivals)
            book = self._shelf.load()
            if lease.stopped or not book.is_applied or not ids.isdisjoint(book.ties):
                return False
            addition.read(self.store)
            while addition.pending:
                last = self.store.last_place()
                if not (cases := addition.cases(self.store, last, lease.number, shared=True)):
                    break
                # Only a writer that had left before these lookups began is known to them.
                claims = {name: claim for name, claim in claims.items() if name not in rivals}
                planned = plan(self.judge, self.store, book, cases)
                held_back, rivals = find_conflicts(planned, claims, self.judge, self.store)
                # What stored documents the plan has drawn in are held back, groups and all.
                ready = planned._replace(dissolved=())
                self._expect(planned, Known(lease, book, last), order)
                addition.settle(self._apply(ready, lease, order.skip_duplicates, held_back))
                if not rivals or addition.postpone():
                    break
                lease.wait_for(rivals)
                if lease.stopped:
                    break
            return not (addition.pending or addition.orphaned)
        return False

    def _change_alone(self, order: Order, addition: Addition, tries: int, done: Changed) -> None:
        store, skip = self.store, order.skip_duplicates
        journal = Journal([e.document.id for e in addition.pending], deletion=order.deletion)
        with self._turn(journal, tries) as (lease, known):
            lease.wait_for(lease.ahead)
            if lease.stopped:
                self._mend(lease, order.deletion, done)
            book, unsettled = self._amend(known.book if known else self._shelf.load(), order, lease)
            addition.read(self.store)
            last = known.last if known else store.last_place()
            cases = addition.cases(store, last, lease.number, shared=False) or []
            cases += again(store.entries(order.regroup).values(), out_of_turn=False)
            gone = store.entries(order.remove)
            done.deleted += gone
            unsettled += addition.orphaned
            planned = plan(self.judge, store, book, cases, remove=gone, unsettled=unsettled)
            self._expect(planned, Known(lease, book, last), order)
            addition.settle(self._apply(planned, lease, skip))

    def _mend(self, lease: Lease, deletion: str, done: Changed) -> None:
        """Settle what the writers that stopped halfway have left."""
        journals = lease.fence(stopped := lease.stopped)
        self.store.forget_common()
        names = {name for each in journals for name in each.unsettled}
        skip = all(each.skip_duplicates for each in journals if each.unsettled)
        planned = plan(self.judge, self.store, self._shelf.load(), unsettled=sorted(names))
        done.mended += self._apply(planned, lease, skip)
        done.resumed |= bool(deletion) and any(each.deletion == deletion for each in journals)
        lease.dismiss(stopped)

    def _amend(self, old: Book, order: Order, lease: Lease) -> tuple[Book, list[str]]:
        """The decisions that hold from now on, and the documents and groups that they unsettle."""
        book = order.amend(old)
        if not (names := book.news_since(old)):
            return book, []
        unsettled = sorted(names | {entry.group for entry in self.store.entries(names).values()})
        lease.record(Journal([BOOK_ID], unsettled, order.skip_duplicates))
        lease.put([(BOOK_ID, book.as_source())])
        return book, unsettled

    def _apply(
        self, planned: Plan, lease: Lease, skip: bool = False, without: Collection[int] = ()
    ) -> list[Change]:
        judge, fields = self.judge, self.profile.filter_fields
        changes = [c for position, c in enumerate(planned.changes) if position not in without]
        apply(planned, lease, judge, fields, skip_duplicates=skip, without=without)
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
