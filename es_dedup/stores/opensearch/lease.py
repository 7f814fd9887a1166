"""A writer's place in the queue, for one change.

A lease with a claim is shared: its holder only adds documents, beside others that do. One without
waits for all ahead of it, and holds up all behind.

A holder beats several times a second. One whose beat has not changed for `EXPIRY` seconds is marked
as stopped; no clocks are compared. Its journal stays until another writer has mended the index.

Every write bears the lease's number as its version. The server therefore refuses one that arrives
late, after a time-out or from a dead process, once its document has been written again.
"""

import math
import threading
import time
import uuid
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from itertools import count
from types import TracebackType
from typing import Any, Self

from es_dedup.errors import DedupError, ServerError
from es_dedup.stores.opensearch import schema
from es_dedup.stores.opensearch.claims import Claim
from es_dedup.stores.opensearch.queue import Journal, Queue, Slot, View
from es_dedup.stores.opensearch.store import OpenSearchStore, Stamp
from es_dedup.stores.opensearch.transport import Conflict
from es_dedup.support.encoding import encode

EXPIRY = 3.0
_FIRST_POLL, _LONGEST_POLL = 0.004, 0.05
_MOST_VACATED = 100
_COMPANY_SECONDS = 30


class LeaseLost(ServerError):
    def __init__(self) -> None:
        super().__init__("this process stalled, and another writer took over; run it again")


class Neighbours:
    """What one process remembers of an index's other writers, from one lease to the next."""

    def __init__(self) -> None:
        self.claims: dict[str, Claim] = {}
        self._beats: dict[str, tuple[int, float]] = {}  # each with when it was first seen
        self._met: float | None = None

    @property
    def are_likely(self) -> bool:
        """If not, a claim would be written for nobody."""
        return self._met is None or time.monotonic() - self._met < _COMPANY_SECONDS

    def see(self, others: Mapping[str, Slot]) -> None:
        now, known = time.monotonic(), self._beats
        self._met = now if others else self._met or -math.inf
        self._beats = {
            name: known[name] if known.get(name, (None,))[0] == slot.beat else (slot.beat, now)
            for name, slot in others.items()
        }

    def is_silent(self, name: str, slot: Slot, until: float) -> bool:
        """A writer that was taken for dead, and was not, is given twice as long each time."""
        beat, since = self._beats.get(name, (None, until))
        return bool(beat == slot.beat and until - since > EXPIRY * 2**slot.tries)


class Lease:
    """Held inside `with`. Ids that the journal or the claim lists spare `record` a request."""

    def __init__(
        self,
        store: OpenSearchStore,
        neighbours: Neighbours,
        terms: Journal | Claim,
        tries: int = 0,
    ) -> None:
        self._store, self._neighbours = store, neighbours
        self._queue, self._name = Queue(store.transport), uuid.uuid4().hex
        self._claim = terms if isinstance(terms, Claim) else None
        journal = {"0": terms._asdict()} if isinstance(terms, Journal) else {}
        self._slot = Slot(self._claim is not None, journal, tries)
        self._recorded = set(terms.ids if isinstance(terms, Claim) else terms.writes)
        self._beats = count(1)
        self.is_alone = True  # no other writer has been seen in the queue
        self._closed: int | None = None  # the number of the write that deleted the queue
        self.ended = math.inf  # by `time.monotonic`
        self._lock, self._done = threading.Lock(), threading.Event()

    def __enter__(self) -> Self:
        self._renewed = _now()
        try:
            self._view = view = self._queue.join(self._name, self._slot, self._claim)
        except BaseException:
            self._give_up()
            raise
        self.number = view.number + 1  # from 1, the version that `_reindex` gives every document
        self._ahead = view.slots.keys() - {self._name}
        self._note(view, self._renewed[0])
        threading.Thread(target=self._keep_alive, daemon=True).start()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        try:
            if kind is None:
                self._release()
            else:
                self._give_up()
        finally:
            self._done.set()
            self.ended = time.monotonic()

    @property
    def ahead(self) -> dict[str, Slot]:
        """Those that joined earlier, and had not left when last seen."""
        # A request to join that is sent twice lands twice, and may put two ahead of each other.
        slots = self._view.slots.items()
        return {n: slot for n, slot in slots if n in self._ahead and slot.number < self.number}

    @property
    def stopped(self) -> dict[str, Slot]:
        return {name: slot for name, slot in self.ahead.items() if slot.stopped}

    def follows(self, other: Self) -> bool:
        """Has the index had no other writer since `other` joined? Each takes a number to join."""
        return other.is_alone and other._closed is not None and self.number == other._closed + 2

    def wait_for(self, names: Collection[str]) -> None:
        """Until each of these writers has left or is stopped."""
        for pause in _pauses():
            self._stop_the_silent()
            if all(slot.stopped for name, slot in self.ahead.items() if name in names):
                return
            self._poll(pause)

    def claims(self) -> dict[str, Claim]:
        """Wait for the writers ahead that have no claim, and return the others' claims."""
        known = self._neighbours.claims
        for pause in _pauses():
            self.wait_for([name for name, slot in self.ahead.items() if not slot.shared])
            wanted = [name for name, slot in self.ahead.items() if not slot.stopped]
            known = {name: known[name] for name in wanted if name in known}
            known |= self._queue.claims([name for name in wanted if name not in known])
            if len(known) == len(wanted):
                break
            self._poll(pause)  # most likely its writer has just left
        self._neighbours.claims = known
        return dict(known)

    def fence(self, stopped: Mapping[str, Slot]) -> list[Journal]:
        """Pin stopped writers' documents as they are, so that their late writes cannot land."""
        journals = [Journal(**part) for slot in stopped.values() for part in slot.journal.values()]
        claims = self._queue.claims([name for name, slot in stopped.items() if slot.shared])
        journals += [Journal(claim.ids) for claim in claims.values()]
        ids = sorted({name for journal in journals for name in journal.writes})
        found = {item["_id"]: encode(item["_source"]) for item in self._store.transport.get(ids)}
        self.put(list(found.items()))
        self.delete([name for name in ids if name not in found])
        self.refresh()
        return journals

    def dismiss(self, stopped: Mapping[str, Slot]) -> None:
        """These writers' changes have been mended."""
        self._confirm()
        asked = time.monotonic()
        self._note(self._queue.remove(stopped), asked)

    def record(self, journal: Journal) -> None:
        """Note the documents and groups that are about to change."""
        writes = sorted(set(journal.writes) - self._recorded)
        if writes or journal.unsettled:
            self._renew(journal={str(next(self._beats)): journal._replace(writes=writes)._asdict()})
            self._recorded.update(writes)

    def put(self, sources: Iterable[tuple[str, bytes]], *, refresh: bool = False) -> None:
        try:
            self._store.put(sources, self._stamp(), refresh=refresh)
        except Conflict:
            raise LeaseLost from None

    def delete(self, ids: Collection[str]) -> None:
        try:
            self._store.delete(ids, self._stamp())
        except Conflict:
            raise LeaseLost from None

    def refresh(self) -> None:
        self._store.transport.refresh()

    def _stamp(self) -> Stamp:
        self._confirm()
        return Stamp(self.number, self._renew)

    def _poll(self, pause: float) -> None:
        time.sleep(pause)
        asked = time.monotonic()
        if (view := self._queue.read()) and self._name in view.slots:
            self._note(view, asked)
        else:
            self._renew()  # a replica may be behind; this asks the primary

    def _stop_the_silent(self) -> None:
        view, asked = self._view, self._asked
        ahead = ((n, slot) for n, slot in view.slots.items() if n in self._ahead)
        silent = [n for n, s in ahead if not s.stopped and self._neighbours.is_silent(n, s, asked)]
        if silent and (after := self._queue.stop(silent, view)):
            self._note(after, asked)

    def _note(self, view: View | None, asked: float) -> None:
        """Take in the answer to a request that was sent at `asked`."""
        if view is None or (own := view.slots.get(self._name)) is None or own.stopped:
            raise LeaseLost
        self.is_alone &= len(view.slots) == 1 and not view.vacated
        if view.number >= self._view.number:
            self._neighbours.see({n: slot for n, slot in view.slots.items() if n != self._name})
            self._view, self._asked = view, asked

    def _release(self) -> None:
        # Whoever took over may have undone the last writes, so they count only if nobody did.
        self._confirm()
        self._done.set()
        own = {self._name: self._slot}
        with self._lock:
            if self._view.slots.keys() == own.keys():
                self._closed = self._queue.close(own, self._view)
                if self._closed is not None:
                    return
            view = self._queue.remove(own)
        if view is None:  # either the first answer was lost, or the index was deleted under us
            schema.read_meta(self._store.transport)
            return
        self._neighbours.see(view.slots)
        if not view.slots:
            self._queue.close({}, view)
        elif view.vacated > _MOST_VACATED:
            with suppress(ServerError):  # the change is done, and the next writer tries again
                self._queue.compact(view)

    def _give_up(self) -> None:
        """Leave the journal to the next writer at once. Failing that, the lease expires."""
        self._done.set()
        with suppress(DedupError):
            self._queue.give_up(self._name)

    def _confirm(self) -> None:
        """Raise if this process has stalled, or its machine slept, and another has taken over."""
        if any(now - then > EXPIRY / 2 for now, then in zip(_now(), self._renewed, strict=True)):
            self._renew()

    def _renew(self, **fields: Any) -> None:
        with self._lock:
            if self._done.is_set():
                raise LeaseLost
            sent = _now()
            view = self._queue.change(
                self._name, beat=next(self._beats), number=self.number, **fields
            )
            self._note(view, sent[0])
            self._renewed = sent

    def _keep_alive(self) -> None:
        while not self._done.wait(EXPIRY / 6):
            try:
                self._renew()
            except LeaseLost:
                return
            except DedupError:
                continue


def _pauses() -> Iterable[float]:
    pause = _FIRST_POLL
    while True:
        yield pause
        pause = min(pause * 1.3, _LONGEST_POLL)


def _now() -> tuple[float, float]:
    """The first clock stands still while the machine sleeps, and the second may be set back."""
    return time.monotonic(), time.time()
