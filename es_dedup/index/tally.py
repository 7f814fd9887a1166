"""Counting what a run of batches did."""

import sqlite3
from collections.abc import Iterable

from es_dedup.index.changes import Change, Changed
from es_dedup.results import Outcome, Pair, Summary
from es_dedup.stores.opensearch.entries import Entry
from es_dedup.support.spool import Spool

_HELD_CHARACTERS = 4_000_000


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

    def add(self, added: Changed) -> None:
        summary = self._summary
        self.revise(added.mended)
        summary.unchanged += len(added.unchanged)
        summary.replaced += len(added.replaced)
        names = [(change.after.document.id,) for change in added.given]
        self._given.executemany("INSERT OR IGNORE INTO given VALUES (?)", names)
        for name in added.ids if added.postponed else ():
            self._latest.setdefault(name, -1)  # keeps its place in the order until it is noted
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
