"""Writers take turns, a batch at a time, so that copies which race end in one group.

The lease is a document in the index. Its holder rewrites it every few seconds; one that has not
changed for `EXPIRY` seconds belongs to a dead process. No clocks are compared. It also lists the
groups that its holder is changing, for the next holder to mend should this one stop halfway.
"""

import random
import threading
import time
import uuid
from collections.abc import Collection
from contextlib import suppress
from types import TracebackType
from typing import Any, Self
from urllib.parse import quote

from es_dedup.errors import DedupError, ServerError
from es_dedup.intake import RESERVED_ID
from es_dedup.stores.opensearch.transport import Conflict, NotFound, Transport

EXPIRY = 15.0
_RENEWAL = 2.0
_POLL = 0.04
# Refreshed at once, the lease gets a segment of its own. Deleted among documents, it slows merges.
_NEW = {"op_type": "create", "refresh": "true"}
_STINT, _PAUSE = 5.0, 3 * _POLL


class Lease:
    def __init__(self, transport: Transport) -> None:
        self.inherited: list[str] | None = None  # the journal of a holder that did not finish
        self._transport = transport
        self._path = f"{transport.path}/_doc/{quote(RESERVED_ID, safe='')}"
        self._owner = uuid.uuid4().hex
        self._journal: list[str] = []
        self._version: dict[str, Any] = _NEW
        self._renewed = 0.0
        self._lock = threading.Lock()
        self._done = threading.Event()

    def __enter__(self) -> Self:
        seen, since = None, 0.0
        while not self._write():
            while held := self._read():
                lease, version = held["_source"]["lease"], _version_of(held)
                if version != seen:
                    seen, since = version, time.monotonic()
                if lease["owner"] is None or time.monotonic() - since > EXPIRY:
                    self.inherited = self._journal = lease["journal"]
                    self._version = version
                    break
                time.sleep(_POLL * random.uniform(0.5, 1.5))
            else:
                self._version = _NEW
        threading.Thread(target=self._keep_alive, daemon=True).start()
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        self._done.set()
        if kind is None:
            with self._lock, suppress(Conflict, NotFound):
                self._transport.request("DELETE", self._path, refresh="true", **self._version)
        elif kind is not KeyboardInterrupt or not self._lock.locked():
            # Hand the journal on at once if the server answers; otherwise the lease expires.
            with self._lock, suppress(DedupError):
                body = {"lease": {"owner": None, "journal": self._journal}}
                self._transport.once("PUT", self._path, body, **self._version)

    def record(self, ids: Collection[str]) -> None:
        """Note the documents and groups that are about to change."""
        self._journal = sorted({*self._journal, *ids})
        self._renewed = 0.0
        self.confirm()

    def confirm(self) -> None:
        """Before a write: raise if this process has stalled and another has taken over."""
        if time.monotonic() - self._renewed > EXPIRY / 3 and not self._write():
            raise ServerError(
                "this process stalled, and another writer took over the index; run it again"
            )

    def _keep_alive(self) -> None:
        while not self._done.wait(_RENEWAL):
            with suppress(DedupError):
                if not self._write():
                    return

    def _write(self) -> bool:
        with self._lock:
            if self._done.is_set():
                return False
            body, sent = (
                {"lease": {"owner": self._owner, "journal": self._journal}},
                time.monotonic(),
            )
            try:
                answer = self._transport.request("PUT", self._path, body, **self._version)
            except Conflict:
                # It may be with our own write, sent again because its answer was lost.
                answer = self._read()
                if not answer or answer["_source"] != body:
                    return False
            self._version, self._renewed = _version_of(answer), sent
            return True

    def _read(self) -> dict[str, Any] | None:
        # A replica may be a write behind: that only delays a waiter, or fails its write.
        return next(self._transport.get([RESERVED_ID]), None)


class Courtesy:
    """Entered around each turn: makes a long run pause now and then, for waiting writers."""

    def __init__(self) -> None:
        self._since = self._last = 0.0

    def __enter__(self) -> None:
        now = time.monotonic()
        if now - self._last > _PAUSE:
            self._since = now
        elif now - self._since > _STINT:
            time.sleep(_PAUSE)
            self._since = time.monotonic()

    def __exit__(self, *_: object) -> None:
        self._last = time.monotonic()


def _version_of(answer: dict[str, Any]) -> dict[str, Any]:
    return {"if_seq_no": answer["_seq_no"], "if_primary_term": answer["_primary_term"]}
