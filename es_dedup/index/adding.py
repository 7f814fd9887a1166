"""Adding one batch to an index: which of its documents are new, and the place of each."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping

from es_dedup.documents import Rejected
from es_dedup.engine.batch import sign as sign_plainly
from es_dedup.engine.judge import Judge
from es_dedup.errors import InputError
from es_dedup.index.changes import Change, Changed, keep_keys, sign
from es_dedup.index.planning import Case
from es_dedup.records.intake import Intake, Records
from es_dedup.results import Pair
from es_dedup.stores.opensearch.entries import Entry
from es_dedup.stores.opensearch.store import LastPlace, OpenSearchStore
from es_dedup.support.encoding import digest, encode

MAX_RECORD_BYTES = 80 << 20  # with its keys, under the server's 100 MB for a request
_BOOKKEEPING = re.compile("es-dedup:(decisions$|lease:|source:)")
_ARRIVALS = 1 << 21  # each batch has this many to itself, written or not
_POSTPONED = 0.25  # of a batch, at most


def new_entries(records: Records, intake: Intake) -> Iterator[Entry]:
    for document in intake.lasting(records):
        try:
            if _BOOKKEEPING.match(document.id):
                raise InputError("this id is reserved")
            record = encode(document.record)
            if len(record) > MAX_RECORD_BYTES:
                raise InputError(f"the record is over the limit of {MAX_RECORD_BYTES >> 20} MiB")
        except InputError as error:
            intake.reject(Rejected(f"{document.origin}: {error}", document.record))
        else:
            reading = f"{document.fields[1:]!r}{document.owner}{document.pictures}"
            yield Entry(document, digest(record + reading.encode()), record=record)


def sign_ahead(entries: list[Entry], judge: Judge) -> None:
    """Sign a batch early, unless the index may hold payloads that it could reuse."""
    documents = [entry.document for entry in entries]
    if not any(map(judge.payload_keys, documents)):
        keep_keys(entries, judge, sign_plainly(judge, documents))


class Addition:
    """A batch on its way in. It may take several plans, as some documents have to wait."""

    def __init__(self, entries: list[Entry], judge: Judge, may_postpone: bool) -> None:
        self.pending, self._may_postpone = entries, may_postpone
        self.orphaned: set[str] = set()  # groups that lack their keeper
        self._entries, self._judge = entries, judge
        self._stored: Mapping[str, Entry] = {}
        self._changes: dict[str, Change] = {}
        self._added = Changed()
        self._is_numbered = self._is_out_of_turn = False

    def read(self, store: OpenSearchStore) -> None:
        """Learn which of the pending documents are stored. The unchanged ones are then done."""
        stored = store.entries([entry.document.id for entry in self.pending])
        self._stored = {n: c.after for n, c in self._changes.items() if c.before} | stored
        same = [
            old
            for entry in self.pending
            if (old := stored.get(entry.document.id)) and old.digest == entry.digest
        ]
        groups = {old.group for old in same if old.keeper is not None}
        keepers = store.documents(groups)
        # Only someone who deletes documents by other means can leave a duplicate with no keeper.
        self.orphaned |= groups - keepers.keys()
        for old in same:
            keeper = keepers.get(old.group)
            pair = Pair(old.document, keeper, old.verdict) if keeper and old.verdict else None
            self._changes[old.document.id] = Change(old, old, pair)
            self._added.unchanged.add(old.document.id)
        self.pending = [e for e in self.pending if e.document.id not in self._changes]
        # Documents that got their places under another lease may have been overtaken.
        self._is_out_of_turn = self._is_numbered

    def cases(
        self, store: OpenSearchStore, last: LastPlace, number: int, *, shared: bool
    ) -> list[Case] | None:
        """The pending documents in their places. `number` is the lease's.

        None if they need more than a `shared` lease allows.
        """
        pending, stored = self.pending, self._stored
        changed = [entry for entry in pending if entry.document.id in stored]
        if shared and (changed or self.orphaned or not all(entry.signed for entry in pending)):
            return None
        if not pending:
            return []
        if not self._is_numbered:
            # Not the time: writers' clocks differ, and a copy that seems the earlier is none.
            first = max(number, last.arrival // _ARRIVALS + 1) * _ARRIVALS
            batch = digest("\0".join(e.document.id + e.digest for e in self._entries).encode())
            earlier = self._begun_at(batch)
            # Leases order the writers that work side by side, but start anew after a `_reindex`.
            if shared and (earlier is not None or first > number * _ARRIVALS):
                return None
            for arrival, entry in enumerate(self._entries, first if earlier is None else earlier):
                entry.batch, entry.document.arrival = batch, arrival
            self._is_numbered, self._is_out_of_turn = True, earlier is not None
        edited = self._keep_places(changed, store)
        return [
            Case(
                entry,
                stored.get(name := entry.document.id),
                self._is_out_of_turn or name in edited or entry.document.rank > last.rank,
            )
            for entry in pending
        ]

    def settle(self, changes: Iterable[Change]) -> None:
        """These have been written."""
        for change in changes:
            earlier = self._changes.get(change.id, change)
            self._changes[change.id] = change._replace(before=earlier.before)
        self.pending = [e for e in self.pending if e.document.id not in self._changes]

    def postpone(self) -> bool:
        """Leave the pending documents to the next batch, unless it would grow too much by that."""
        if not self._may_postpone or len(self.pending) > _POSTPONED * len(self._entries):
            return False
        self._added.postponed, self.pending = self.pending, []
        return True

    def result(self, done: Changed) -> Changed:
        """`done`, with what became of the batch."""
        others, own = dict(self._changes), self._added
        done.ids = [entry.document.id for entry in self._entries]
        done.given = [others.pop(name) for name in done.ids if name in others]
        done.others = list(others.values())
        done.unchanged, done.replaced, done.postponed = own.unchanged, own.replaced, own.postponed
        return done

    def _begun_at(self, batch: str) -> int | None:
        """If this very batch was begun before, its documents get the places that they had then."""
        begun = (
            old.document.arrival - position
            for position, entry in enumerate(self._entries)
            if (old := self._stored.get(entry.document.id)) and old.batch == batch
        )
        return next(begun, None)

    def _keep_places(self, changed: list[Entry], store: OpenSearchStore) -> Collection[str]:
        """Edited documents keep their places, and are returned. A rewritten one arrives anew."""
        is_empty = sign(self._judge, store, [entry.document for entry in changed]).is_empty()
        edited = set()
        for entry, empty in zip(changed, is_empty, strict=True):
            new, old = entry.document, self._stored[entry.document.id]
            ways = ((new, old.document), (old.document, new))
            if old.empty:
                continue
            if not empty and any(self._judge.explain(*way).score >= 0.5 for way in ways):
                new.arrival, entry.batch = old.document.arrival, ""
                edited.add(new.id)
            elif new.text != old.document.text:
                self._added.replaced.add(new.id)
        return edited
