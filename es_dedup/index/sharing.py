"""Small calls to `add` that arrive together share one batch, one lease and one refresh.

There is no thread of its own: one of the callers writes for all that are waiting.
"""

import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from es_dedup.errors import IndexMismatchError, ServerError
from es_dedup.index.changes import Changed
from es_dedup.stores.opensearch.entries import Entry
from es_dedup.stores.opensearch.transport import Refused

_DOCUMENTS, _BYTES = 500, 2 << 20  # a shared batch closes at as much
_LULL, _LONGEST_WAIT = 0.012, 0.05  # seconds

Write = Callable[[list[Entry]], list[Changed]]


@dataclass(eq=False)
class _Call:
    entries: list[Entry]
    kind: Hashable  # calls of one kind can be written as one
    write: Write
    changed: threading.Condition  # one for each, as to wake a thread for nothing is costly
    outcome: Changed | Exception | None = None


class Sharing:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiting: list[_Call] = []
        self._is_writing = False
        # Callers that were just answered are likely to come again, a moment too late.
        self._expected, self._expected_until, self._last_arrival = 0, 0.0, 0.0

    def add(self, entries: list[Entry], kind: Hashable, write: Write) -> Changed:
        call = _Call(entries, kind, write, threading.Condition(self._lock))
        try:
            with self._lock:
                self._waiting.append(call)
                self._last_arrival = time.monotonic()
            while calls := self._lead(call):
                self._write_next(calls)
        finally:
            with self._lock:
                if call in self._waiting:  # after Ctrl-C, nobody is to write it
                    self._leave([call])
        if isinstance(call.outcome, Exception):
            raise call.outcome
        assert call.outcome
        return call.outcome

    def _lead(self, call: _Call) -> list[_Call]:
        """Wait until the call is done, or until it falls to this thread to write some."""
        with self._lock:
            while not call.outcome:
                left = min(self._last_arrival + _LULL, self._expected_until) - time.monotonic()
                if self._is_writing:
                    call.changed.wait()
                elif left > 0 and len(self._waiting) < self._expected:
                    call.changed.wait(left if call is self._waiting[0] else None)
                else:
                    self._is_writing = True
                    return _together(self._waiting)
        return []

    def _write_next(self, calls: list[_Call]) -> None:
        try:
            _write(calls)
        finally:
            with self._lock:
                self._expected, self._last_arrival = len(self._waiting), time.monotonic()
                self._expected_until = self._last_arrival + _LONGEST_WAIT
                self._is_writing = False
                self._leave([call for call in calls if call.outcome])

    def _leave(self, calls: list[_Call]) -> None:
        """The first of the rest then keeps the time for all."""
        self._waiting = [call for call in self._waiting if call not in calls]
        for call in (*calls, *self._waiting[:1]):
            call.changed.notify()


def is_small(batch: list[Entry], full: int) -> bool:
    """Then it is also the last of its call, whose batches are `full` at that many documents."""
    return len(batch) < min(full, _DOCUMENTS) and sum(len(e.record) for e in batch) < _BYTES


def _together(waiting: list[_Call]) -> list[_Call]:
    """The first calls, as far as they are of one kind and have no id in common."""
    calls: list[_Call] = []
    ids: set[str] = set()
    size = 0
    for call in waiting:
        own = {entry.document.id for entry in call.entries}
        is_full = len(ids) >= _DOCUMENTS or size >= _BYTES
        if is_full or call.kind != waiting[0].kind or ids & own:
            break
        calls.append(call)
        ids |= own
        size += sum(len(entry.record) for entry in call.entries)
    return calls


def _write(calls: list[_Call]) -> None:
    try:
        parts = calls[0].write([entry for call in calls for entry in call.entries])
    except Exception as error:
        is_general = isinstance(error, ServerError | IndexMismatchError)
        if len(calls) == 1 or (is_general and not isinstance(error, Refused)):
            for call in calls:
                call.outcome = error
        else:  # one caller's document must not fail another's
            _write(calls[: len(calls) // 2])
            _write(calls[len(calls) // 2 :])
    else:
        _share_out(calls, parts)


def _share_out(calls: list[_Call], parts: list[Changed]) -> None:
    """A stored document that moved is reported to the caller whose document moved it."""
    outcomes = [Changed() for _ in calls]
    owners = {
        entry.document.id: outcome
        for call, outcome in zip(calls, outcomes, strict=True)
        for entry in call.entries
    }
    latest = {c.id: c for part in parts for c in part.changes}
    for part in parts:
        for change in part.given:
            owners[change.id].given.append(latest[change.id]._replace(before=change.before))
        for change in (*part.mended, *part.others):
            if change.id not in owners:
                causes = change.after.group, (change.before or change.after).group
                owner = next((owners[name] for name in causes if name in owners), outcomes[0])
                owner.others.append(change)
        for name in part.unchanged:
            owners[name].unchanged.add(name)
        for name in part.replaced:
            owners[name].replaced.add(name)
    for call, outcome in zip(calls, outcomes, strict=True):
        call.outcome = outcome
