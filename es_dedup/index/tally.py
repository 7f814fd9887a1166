"""Counting what a run of batches did."""

import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from es_dedup.engine.judge import Judge
from es_dedup.index.changes import Change, Changed
from es_dedup.results import KEPT_BY_DECISION, Outcome, Pair, Summary
from es_dedup.stores.opensearch.entries import Entry
from es_dedup.support.spool import Spool

_HELD_CHARACTERS = 4_000_000


class Tally:
    """Gathers a run's outcome. A later batch may overturn what an earlier one reported."""

    def __init__(self, summary: Summary, judge: Judge) -> None:
        self._summary, self._judge = summary, judge
        self._pairs: Spool[Pair] = Spool(_HELD_CHARACTERS)
        self._latest: dict[str, tuple[int, bool]] = {}  # where in `_pairs`, and is it a duplicate?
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
            self._latest.setdefault(name, (-1, False))  # keeps its place until it is noted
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
                verdict = None if earlier is None else self._pairs[earlier[0]].verdict
                self._summary.count(before.document.label, verdict, -1)
                self._summary.count(entry.document.label, pair.verdict if pair else None)
            elif self._moved.setdefault(name, before.keeper) == entry.keeper:
                del self._moved[name]
                pair = None
            self._note(entry, pair)
        self._summary.regrouped = len(self._moved)

    def outcome(self) -> Outcome:
        pairs, found = self._pairs, self._latest.values()
        duplicates, close_calls = (
            _Pairs(pairs, [at for at, is_duplicate in found if is_duplicate == wanted], self._judge)
            for wanted in (True, False)
        )
        if pairs.is_on_disk:
            return Outcome(self._summary, duplicates, close_calls)
        return Outcome(self._summary, list(duplicates), list(close_calls))

    def _note(self, entry: Entry, pair: Pair | None) -> None:
        if pair is None:
            self._latest.pop(entry.document.id, None)
            return
        self._latest[entry.document.id] = len(self._pairs), pair.verdict.duplicate
        if _is_explained_later(pair):
            pair = Pair(pair.document, pair.keeper, replace(pair.verdict, details={}))
        self._pairs.append(pair, pair.characters)


class _Pairs(Sequence[Pair]):
    def __init__(self, pairs: Sequence[Pair], positions: list[int], judge: Judge) -> None:
        self._pairs, self._positions, self._judge = pairs, positions, judge

    def __len__(self) -> int:
        return len(self._positions)

    def __getitem__(self, place: int | slice) -> Any:
        if isinstance(place, slice):
            return list(_Pairs(self._pairs, self._positions[place], self._judge))
        if not _is_explained_later(pair := self._pairs[self._positions[place]]):
            return pair
        return replace(pair, verdict=self._judge.shown(pair.document, pair.keeper, pair.verdict))


def _is_explained_later(pair: Pair) -> bool:
    """An explanation costs more than its verdict, and few kept documents are ever looked at."""
    return not pair.verdict.duplicate and pair.reason != KEPT_BY_DECISION
