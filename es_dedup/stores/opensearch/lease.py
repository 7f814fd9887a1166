"""Writers take turns, a batch at a time, so that copies which race end in one group.

The lease is a document in the index. Its holder rewrites it every few seconds; one that has not
changed for `EXPIRY` seconds belongs to a dead process. No clocks are compared. It also carries a
journal, from which the next holder mends the index should this one stop halfway.

Every write bears the lease's sequence number as its version. The server therefore refuses one that
arrives late, after a time-out or from a dead process, once its document has been written again.
"""

import random
import threading
import time
import uuid
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from types import TracebackType
from typing import Any, NamedTuple, Self
from urllib.parse import quote

from es_dedup.documents import RESERVED_ID
from es_dedup.errors import DedupError, ServerError
from es_dedup.stores.opensearch import schema
from es_dedup.stores.opensearch.store import OpenSearchStore, Stamp
from es_dedup.stores.opensearch.transport import Conflict, NotFound, TooLarge
from es_dedup.support.encoding import encode

EXPIRY = 15.0
_POLL = 0.04
# Refreshed at once, the lease gets a segment of its own. Deleted among documents, it slows merges.
_NEW = {"op_type": "create", "refresh": "true"}
_STINT, _PAUSE = 5.0, 3 * _POLL


class Journal(NamedTuple):
    """What the next holder needs to know of an unfinished change."""

    writes: Sequence[str] = ()  # ids whose writes may still be on their way
    unsettled: Sequence[str] = ()  # documents and groups to decide again
    skip_duplicates: bool = False
    deletion: str = ""  # names the call to `delete` that this change is part of


NO_JOURNAL = Journal()


class LeaseLost(ServerError):
    def __init__(self) -> None:
        super().__init__("this process stalled, and another writer took over; run it again")


class Lease:
    """Held inside `with`. Ids that `journal` lists from the start spare `record` a request."""

    def __init__(self, store: OpenSearchStore, journal: Journal = NO_JOURNAL) -> None:
        self.inherited: Journal | None = None  # from a holder that did not finish
        self._store, self._transport = store, store.transport
        self._path = f"{store.transport.path}/_doc/{quote(RESERVED_ID, safe='')}"
        self._owner = uuid.uuid4().hex
        self._beats = count()
        self._journal = journal
        self._condition: dict[str, Any] = _NEW
        self._renewed = _now()
        self._lock = threading.Lock()
        self._done = threading.Event()

    def __enter__(self) -> Self:
        own = self._journal
        while not self._write():
            self.inherited, self._condition = self._await_turn()
            self._journal = own if self.inherited is None else self.inherited
        threading.Thread(target=self._keep_alive, daemon=True).start()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        try:
            if kind is None:
                self._release()
            else:
                self._hand_on()
        finally:
            self._done.set()

    def fence(self) -> None:
        """Pin the journal's documents as they are, so that the last holder's writes cannot land."""
        ids = self._journal.writes
        found = {item["_id"]: encode(item["_source"]) for item in self._transport.get(ids)}
        self.put(list(found.items()))
        self.delete([name for name in ids if name not in found])
        self._transport.refresh()
        self._renew()

    def begin(self, journal: Journal) -> None:
        """Replace the journal."""
        last, self._journal = self._journal, journal
        try:
            self._renew()
        except TooLarge:
            self._journal = last  # which can be handed on
            raise

    def record(self, writes: Collection[str], unsettled: Collection[str]) -> None:
        """Note the documents and groups that are about to change."""
        old = self._journal
        writes = [*old.writes, *set(writes).difference(old.writes)]
        unsettled = [*old.unsettled, *set(unsettled).difference(old.unsettled)]
        if len(writes) > len(old.writes) or len(unsettled) > len(old.unsettled):
            self.begin(old._replace(writes=writes, unsettled=unsettled))

    def put(self, sources: Iterable[tuple[str, bytes]]) -> None:
        try:
            self._store.put(sources, self._stamp())
        except Conflict:
            raise LeaseLost from None

    def delete(self, ids: Collection[str]) -> None:
        try:
            self._store.delete(ids, self._stamp())
        except Conflict:
            raise LeaseLost from None

    def _stamp(self) -> Stamp:
        self._confirm()
        # From 1, which is what `_reindex` gives every document.
        return Stamp(int(self._condition["if_seq_no"]) + 1, self._renew)

    def _await_turn(self) -> tuple[Journal | None, dict[str, Any]]:
        """Once the lease is free: the journal left in it, and the condition on which to take it."""
        seen, since = None, 0.0
        while held := self._read():
            lease, condition = held["_source"]["lease"], _condition_of(held)
            if condition != seen:
                seen, since = condition, time.monotonic()
            if lease["owner"] in (None, self._owner) or time.monotonic() - since > EXPIRY:
                return Journal(**lease["journal"]), condition
            time.sleep(_POLL * random.uniform(0.5, 1.5))
        return None, _NEW

    def _release(self) -> None:
        # Whoever took over may have undone the last writes, so they count only if nobody did.
        self._confirm()
        self._done.set()
        with self._lock:
            try:
                self._transport.request("DELETE", self._path, refresh="true", **self._condition)
            except (Conflict, NotFound):
                # Either the first answer was lost, or the index was deleted under us.
                schema.read_meta(self._transport)

    def _hand_on(self) -> None:
        """Leave the journal to the next writer at once. Failing that, the lease expires."""
        self._done.set()
        if self._lock.acquire(timeout=0.5):
            with suppress(DedupError):
                self._transport.once("PUT", self._path, self._body(None), **self._condition)
            self._lock.release()

    def _confirm(self) -> None:
        """Raise if this process has stalled, or its machine slept, and another has taken over."""
        if any(now - then > EXPIRY / 3 for now, then in zip(_now(), self._renewed, strict=True)):
            self._renew()

    def _renew(self) -> None:
        if not self._write():
            raise LeaseLost

    def _keep_alive(self) -> None:
        while not self._done.wait(EXPIRY / 8):
            with suppress(DedupError):
                if not self._write():
                    return

    def _write(self) -> bool:
        with self._lock:
            sent, body = _now(), self._body(self._owner)
            while not self._done.is_set():
                try:
                    answer = self._transport.request("PUT", self._path, body, **self._condition)
                except Conflict:
                    # It may be with a write of our own whose answer was lost.
                    answer = self._read()
                    if not answer or answer["_source"]["lease"]["owner"] != self._owner:
                        break
                    if answer["_source"]["lease"]["beat"] != body["lease"]["beat"]:
                        self._condition = _condition_of(answer)
                        time.sleep(_POLL)  # an earlier one, or a replica that is a write behind
                        continue
                self._condition, self._renewed = _condition_of(answer), sent
                return True
            return False

    def _body(self, owner: str | None) -> dict[str, Any]:
        journal = self._journal._asdict()
        return {"lease": {"owner": owner, "beat": next(self._beats), "journal": journal}}

    def _read(self) -> dict[str, Any] | None:
        return next(self._transport.get([RESERVED_ID]), None)


class Courtesy:
    """Lines threads up, and makes a long run pause now and then, for waiting writers."""

    def __init__(self) -> None:
        self._since = self._last = 0.0
        self._lock = threading.Lock()

    @contextmanager
    def turn(self) -> Iterator[None]:
        with self._lock:
            now = time.monotonic()
            if now - self._last > _PAUSE:
                self._since = now
            elif now - self._since > _STINT:
                time.sleep(_PAUSE)
                self._since = time.monotonic()
            yield
            self._last = time.monotonic()


def _now() -> tuple[float, float]:
    """The first clock stands still while the machine sleeps, and the second may be set back."""
    return time.monotonic(), time.time()


def _condition_of(answer: dict[str, Any]) -> dict[str, Any]:
    return {"if_seq_no": answer["_seq_no"], "if_primary_term": answer["_primary_term"]}
