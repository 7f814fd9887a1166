"""The listings of a source and of its es-dedup index, and the work that lies between them.

They are in a private database that spills to disk, so memory does not grow with the source.
"""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from es_dedup.existing import marks
from es_dedup.existing.ledger import READ, REJECTED, UNREAD
from es_dedup.existing.listing import Columns, Listing, Shard
from es_dedup.existing.marks import Mark
from es_dedup.existing.source import Address, Reader, SourceIndex, concrete_of, describe
from es_dedup.stores.opensearch.store import DOCUMENTS, OpenSearchStore, story_in
from es_dedup.stores.opensearch.transport import Item, Transport
from es_dedup.support.encoding import encode

READ_BATCH = 20_000  # a killed run reads at most this many again
_BATCH = 5000
_IDS = 1000
_STORED = {"stored_fields": "_none_", "docvalue_fields": ["id", "group", "story", "owner"]}
_FOREIGN, _OURS, _OUTDATED = range(3)  # whose a stored document is


class Unread(NamedTuple):
    address: Address
    seq: int


class Unmarked(NamedTuple):
    mark: Mark
    shard: Shard
    seq: int


class Tables:
    def __init__(
        self,
        source: Transport,
        query: Mapping[str, Any] | None,
        store: OpenSearchStore,
        reader: Reader,
        *,
        with_marks: bool,
    ) -> None:
        # `DedupIndex.add` draws its documents on a thread, while this one waits.
        self.database = database = sqlite3.connect("", check_same_thread=False)
        database.executescript("PRAGMA journal_mode = OFF; PRAGMA cache_size = -32000")
        database.create_function("alone", 1, lambda name: _cell(name, True, name))
        self._store, self._reader, self._with_marks = store, reader, with_marks
        self._stored = Listing(database, "stored", store.transport, DOCUMENTS, self._of_stored)
        self.inside = Listing(database, "inside", source, query or {"match_all": {}}, _of_source)
        self.sources = [self.inside]
        if query and with_marks:
            others = {"bool": {"must_not": query}}
            self.sources.append(Listing(database, "outside", source, others, _of_source))

    def probe(self, indices: Sequence[SourceIndex], *, stored: bool) -> set[str]:
        """Signs that stay the same for as long as nothing is written on either side."""
        # Ours first: what `with_groups` adds meanwhile is then not taken for deleted.
        signs = {self._stored.probe(describe(self._store.transport))} if stored else set()
        signs |= {f"{listing.table} {listing.probe(indices)}" for listing in self.sources}
        return signs | {"marked"} if self._with_marks else signs

    def update(self, indices: Sequence[SourceIndex], on_page: Callable[[int], None]) -> None:
        fetch: dict[str, Any] = {"_source": False}
        if self._with_marks:
            fetch["docvalue_fields"] = [marks.GROUP, marks.KEEPER, marks.STORY]
            if not all(marks.FIELD in index.mappings.get("properties", {}) for index in indices):
                fetch["_source"] = [marks.FIELD]  # it may be in use without a mapping
        self._stored.update(_STORED)
        for listing in self.sources:
            listing.update(fetch, on_page)

    def update_stored(self) -> None:
        self._stored.probe(describe(self._store.transport))
        self._stored.update(_STORED)

    @property
    def changes(self) -> int:
        """Grows whenever any listing changes."""
        return self.database.total_changes

    def are_whole(self) -> bool:
        """A document that is rewritten during a listing may be missed by it."""
        return not any(listing.outdated() for listing in (self._stored, *self.sources))

    def has_rejected(self) -> bool:
        return bool(self._count(f"inside WHERE state = {REJECTED}"))

    def is_known(self) -> bool:
        """Has the source been read before, with these fields?"""
        return bool(self._count(f"(SELECT 1 FROM stored WHERE kind = {_OURS} LIMIT 1)"))

    def gone(self) -> Iterator[list[str]]:
        """Our stored documents that have left the source, as a second search confirms."""
        missing = (
            f"SELECT name FROM stored WHERE kind != {_FOREIGN} "
            "AND name NOT IN (SELECT name FROM inside) ORDER BY name"
        )
        for rows in self._batches(missing, min(_IDS, self.inside.page)):
            stored = self._store.documents([name for (name,) in rows])
            addresses = sorted((Address.of(d.record) for d in stored.values()), key=concrete_of)
            there = set()
            for concrete, some in groupby(addresses, concrete_of):
                ids = {"ids": {"values": [address.id for address in some]}}
                hits = self.inside.hits({"_source": False}, {"term": {"_index": concrete}}, ids)
                there |= {Address.of(hit).name for hit in hits}
            yield [name for name in stored if name not in there]

    def count_unread(self) -> int:
        """Also takes as unread whatever the index lacks, or holds as it was read in another way."""
        self.database.execute(
            f"UPDATE inside SET state = {UNREAD} WHERE state = {READ} AND NOT EXISTS "
            f"(SELECT 1 FROM stored WHERE name = inside.name AND kind != {_OUTDATED})"
        )
        return self._count(f"inside WHERE state = {UNREAD}")

    def unread(self) -> Iterator[list[Unread]]:
        """Older indices first, and then as near to the order of writing as shards can tell."""
        shards = self.inside.shards
        ages = {
            name: age for age, name in enumerate(dict.fromkeys(map(concrete_of, shards.values())))
        }
        self.database.create_function("age", 1, lambda key: ages[shards[key].concrete])
        select = (
            f"SELECT shard, id, routing, seq FROM inside WHERE state = {UNREAD} "
            "ORDER BY age(shard), seq, length(id), name"
        )
        for rows in self._batches(select, READ_BATCH):
            yield [
                Unread(Address(shards[key].concrete, id, routing), seq)
                for key, id, routing, seq in rows
            ]

    def set_state(self, names: Iterable[str], state: int) -> None:
        update = f"UPDATE inside SET state = {state} WHERE name = ?"
        self.database.executemany(update, ((name,) for name in names))

    def unmarked(self, listing: Listing) -> Iterator[list[Unmarked]]:
        """Documents whose field is not what it should be. One that we do not store stands alone."""
        select = (
            "SELECT own.shard, own.id, own.routing, own.seq, "
            "coalesce(stored.grp, alone(name)) AS wanted "
            f"FROM {listing.table} AS own LEFT JOIN stored USING (name) "
            "WHERE own.grp IS NOT wanted "
            f"{f'AND own.state != {UNREAD}' if listing is self.inside else ''} ORDER BY own.seq"
        )
        for rows in self._batches(select, _BATCH):
            yield [
                Unmarked(Mark(Address(shard.concrete, id, routing), group, story), shard, seq)
                for key, id, routing, seq, wanted in rows
                for shard, (group, _, story) in [(listing.shards[key], json.loads(wanted))]
            ]

    def marked(self, listing: Listing, tried: Sequence[Mark], applied: Mapping[str, int]) -> None:
        """Our own write is no change. A document that refused it has to be listed again."""
        named = [(mark.address.name, mark) for mark in tried]
        self.database.executemany(
            f"UPDATE {listing.table} SET seq = ?, grp = ? WHERE name = ?",
            ((applied[n], _cell(m.group, m.keeper, m.story), n) for n, m in named if n in applied),
        )
        self.database.executemany(
            f"DELETE FROM {listing.table} WHERE name = ?",
            ((name,) for name, _ in named if name not in applied),
        )
        listing.doubt()

    def _batches(self, select: str, size: int) -> Iterator[list[Any]]:
        """The rows as they are now, whatever is done to the tables between batches."""
        self.database.executescript(f"DROP TABLE IF EXISTS work; CREATE TABLE work AS {select}")
        page = f"SELECT * FROM work WHERE rowid > ? ORDER BY rowid LIMIT {size}"
        for start in range(0, self._count("work"), size):
            yield self.database.execute(page, (start,)).fetchall()

    def _count(self, rows: str) -> int:
        return int(self.database.execute(f"SELECT count(*) FROM {rows}").fetchone()[0])

    def _of_stored(self, hit: Item) -> Columns:
        fields, kind = hit["fields"], _FOREIGN
        [owner] = fields.get("owner", [""])
        if owner.startswith(self._reader.family):
            kind = _OURS if owner == self._reader.owner else _OUTDATED
        [name], [group] = fields["id"], fields["group"]
        return name, None, None, _cell(group, group == name, story_in(fields)), kind


def _of_source(hit: Item) -> Columns:
    if not isinstance(hit.get("_source", {}).get(marks.FIELD), dict | None):
        raise marks.taken(hit["_index"])
    address, fields = Address.of(hit), hit.get("fields", {})
    marked = (fields.get(path, [None])[0] for path in (marks.GROUP, marks.KEEPER, marks.STORY))
    return address.name, address.id, address.routing, _cell(*marked), None


def _cell(*marked: str | bool | None) -> str:
    """A document's group, whether it is a keeper, and its story, as one value to compare."""
    return encode(marked).decode()
