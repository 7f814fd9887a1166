"""Adding one batch to an index, and counting what a run of batches did."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from es_dedup.documents import Rejected
from es_dedup.engine.engine import Engine
from es_dedup.errors import InputError
from es_dedup.index.changes import Change, Settlement, sign
from es_dedup.records.intake import Intake, Records
from es_dedup.results import Outcome, Pair, Summary
from es_dedup.stores.opensearch.entries import Entry
from es_dedup.stores.opensearch.store import OpenSearchStore
from es_dedup.support.encoding import digest, encode
from es_dedup.support.spool import Spool

MAX_RECORD_BYTES = 80 << 20  # with its keys, under the server's 100 MB for a request
_HELD_CHARACTERS = 4_000_000
_ARRIVALS = 1 << 21  # each batch has this many to itself, written or not


class Added(NamedTuple):
    """What became of a batch."""

    given: list[Change]  # in input order
    others: list[Change]  # stored documents that were decided again
    unchanged: int


def new_entries(records: Records, intake: Intake) -> Iterator[Entry]:
    for document in intake.lasting(records):
        try:
            record = encode(document.record)
            if len(record) > MAX_RECORD_BYTES:
                raise InputError(f"the record is over the limit of {MAX_RECORD_BYTES >> 20} MiB")
        except InputError as error:
            intake.reject(Rejected(f"{document.origin}: {error}", document.record))
        else:
            reading = f"{document.fields[1:]!r}{document.owner}{document.pictures}"
            yield Entry(document, digest(record + reading.encode()), record=record)


def sign_ahead(entries: list[Entry], engine: Engine) -> None:
    """Sign a batch before its turn, unless the index may hold payloads that it could reuse."""
    documents = [entry.document for entry in entries]
    if not any(map(engine.method.payload_keys, documents)):
        batch = engine.sign(documents)
        keys = {field: batch.keys(field) for field in engine.method.retrieval}
        for position, entry in enumerate(entries):
            entry.signed = keys, position


def add_batch(entries: list[Entry], settlement: Settlement, *, skip_duplicates: bool) -> Added:
    engine, store = settlement.engine, settlement.store
    stored = store.entries([entry.document.id for entry in entries])
    same = {
        name: stored[name]
        for entry in entries
        if (name := entry.document.id) in stored and stored[name].digest == entry.digest
    }
    pending = [entry for entry in entries if entry.document.id not in same]
    if pending:
        lowest, latest = store.last_place()
        resumed = _number(entries, stored, latest)
        edited = _keep_places(pending, stored, engine, store)
        early = {e.document.id for e in pending if resumed or e.document.rank > lowest}
        settlement.admit(pending, stored, edited | early)
    duplicates = [entry for entry in same.values() if entry.keeper is not None]
    keepers = store.documents({entry.group for entry in duplicates})
    # Only someone who deletes documents by other means can leave a duplicate with no keeper.
    settlement.dissolve(entry.group for entry in duplicates if entry.group not in keepers)
    changes = {c.after.document.id: c for c in settlement.commit(skip_duplicates=skip_duplicates)}

    given = []
    for entry in entries:
        name = entry.document.id
        if name in changes:
            given.append(changes.pop(name))
            continue
        old = same[name]
        pair = Pair(old.document, keepers[old.group], old.verdict) if old.verdict else None
        given.append(Change(old, old, pair))
    return Added(given, list(changes.values()), len(same))


def _number(entries: list[Entry], stored: Mapping[str, Entry], latest: int) -> bool:
    """Give each document its arrival. Returns whether this very batch was begun before.

    If so, its missing documents get the places that they would have had then.
    """
    batch = digest("\0".join(entry.document.id + entry.digest for entry in entries).encode())
    begun = (
        old.document.arrival - position
        for position, entry in enumerate(entries)
        if (old := stored.get(entry.document.id)) and old.batch == batch
    )
    earlier = next(begun, None)
    # Not the time: writers' clocks differ, and a copy that seems the earlier is no duplicate.
    first = (latest // _ARRIVALS + 1) * _ARRIVALS if earlier is None else earlier
    for position, entry in enumerate(entries):
        entry.batch, entry.document.arrival = batch, first + position
    return earlier is not None


def _keep_places(
    pending: list[Entry], stored: Mapping[str, Entry], engine: Engine, store: OpenSearchStore
) -> set[str]:
    """Edited documents keep their places, and are returned. A rewritten one arrives anew."""
    changed = [entry for entry in pending if entry.document.id in stored]
    is_empty = sign(engine, store, [entry.document for entry in changed]).is_empty()
    edited = set()
    for entry, empty in zip(changed, is_empty, strict=True):
        new, old = entry.document, stored[entry.document.id]
        if empty or old.empty:
            continue
        ways = ((new, old.document), (old.document, new))
        if any(engine.method.judge(*pair, frozenset()).score >= 0.5 for pair in ways):
            new.arrival, entry.batch = old.document.arrival, ""
            edited.add(new.id)
    return edited


class Tally:
    """Gathers a run's outcome. A later batch may overturn what an earlier one reported."""

    def __init__(self, summary: Summary) -> None:
        self._summary = summary
        self._pairs: Spool[Pair] = Spool(_HELD_CHARACTERS)
        self._latest: dict[str, int] = {}  # positions in `_pairs`
        self._moved: dict[str, str | None] = {}  # not of this run; each with its keeper before
        # A private database spills to disk, so memory does not grow with the input.
        self._given = sqlite3.connect("")
        self._given.execute("CREATE TABLE given (id PRIMARY KEY) WITHOUT ROWID")

    def close(self) -> None:
        self._given.close()

    def add(self, added: Added) -> None:
        summary = self._summary
        summary.unchanged += added.unchanged
        names = [(change.after.document.id,) for change in added.given]
        self._given.executemany("INSERT OR IGNORE INTO given VALUES (?)", names)
        for _, entry, pair in added.given:
            self._moved.pop(entry.document.id, None)
            summary.empty += entry.empty
            summary.count(entry.document.label, pair.verdict if pair else None)
            self._note(entry, pair)
        self.revise(added.others)

    def revise(self, changes: Iterable[Change]) -> None:
        for before, entry, pair in changes:
            assert before is not None
            name = entry.document.id
            if self._given.execute("SELECT 1 FROM given WHERE id = ?", (name,)).fetchone():
                earlier = self._latest.get(name)
                verdict = None if earlier is None else self._pairs[earlier].verdict
                self._summary.count(before.document.label, verdict, -1)
                self._summary.count(entry.document.label, pair.verdict if pair else None)
            elif self._moved.setdefault(name, before.keeper) == entry.keeper:
                del self._moved[name]
                pair = None
            self._note(entry, pair)
        self._summary.regrouped = len(self._moved)

    def outcome(self) -> Outcome:
        duplicates: Spool[Pair] = Spool(_HELD_CHARACTERS)
        close_calls: Spool[Pair] = Spool(_HELD_CHARACTERS)
        for pair in map(self._pairs.__getitem__, self._latest.values()):
            (duplicates if pair.verdict.duplicate else close_calls).append(pair, pair.characters)
        return Outcome(self._summary, duplicates.view(), close_calls.view())

    def _note(self, entry: Entry, pair: Pair | None) -> None:
        if pair is None:
            self._latest.pop(entry.document.id, None)
        else:
            self._latest[entry.document.id] = len(self._pairs)
            self._pairs.append(pair, pair.characters)
