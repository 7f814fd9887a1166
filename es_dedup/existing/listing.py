"""A table on disk of the documents in some indices, brought up to date by what has changed.

Every write gives its document the shard's next sequence number. So the count and the sum of the
numbers in a range change with any addition, edit or deletion there, and only such ranges are
listed again. Each page is a search of its own: unlike a scroll it can be repeated, and it cannot
expire.
"""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from es_dedup.errors import ServerError
from es_dedup.existing.source import SourceIndex
from es_dedup.stores.opensearch.transport import Item, Transport
from es_dedup.support.encoding import digest, encode
from es_dedup.support.parallel import map_ahead

_HITS = 10_000  # in one search, unless an index allows fewer
_FILL = 0.4  # of those in a page, as a replica that is behind may have more
_RANGES = 1000  # in one histogram
_NARROWEST = 32
_WORTH_A_REQUEST = 200  # unchanged documents that cost less to list again than to leave out
_NUMBERS = {"numbers": {"stats": {"field": "_seq_no"}}}
_EMPTY = {"count": 0, "sum": 0.0, "max": -1}
_END = 1 << 62

# `state` is the caller's. It is kept for as long as the document is not written again.
_TABLE = """
    CREATE TABLE {0} (
        name TEXT PRIMARY KEY, id TEXT, routing TEXT, grp TEXT, kind INT,
        shard INT, seq INT, state INT
    ) WITHOUT ROWID;
    CREATE INDEX {0}_order ON {0} (shard, seq);
"""

Checksum = tuple[int, float]
# Its name, id, routing, group, and a number that means what the caller likes.
Columns = tuple[str, str | None, str | None, str | None, int | None]


class Shard(NamedTuple):
    concrete: str
    life: str
    number: int


class _Range(NamedTuple):
    """Sequence numbers from `low` up to `high`."""

    low: int
    high: int
    documents: int  # on the server
    differs: bool  # from the table


class Listing:
    def __init__(
        self,
        database: sqlite3.Connection,
        table: str,
        transport: Transport,
        query: Mapping[str, Any],
        columns: Callable[[Item], Columns],
    ) -> None:
        self.table = table
        self.shards: dict[int, Shard] = {}  # by the number in the table
        self._database, self._transport = database, transport
        self._query, self._columns = query, columns
        self._numbers: dict[Shard, int] = {}
        self._theirs: dict[int, Item] = {}  # each shard's sequence numbers, summed up by the server
        self._ours: dict[int, Checksum] = {}  # spares reading the table of a quiet shard
        self._window = _HITS
        database.executescript(_TABLE.format(table))

    @property
    def page(self) -> int:
        """How many documents to list at a time."""
        return max(int(self._window * _FILL), 1)

    def probe(self, indices: Sequence[SourceIndex]) -> str:
        """Ask how the indices stand, listing nothing. The answer changes with any write."""
        shards = [Shard(i.name, i.life, number) for i in indices for number in range(i.shards)]
        self._window = min(_HITS, *(index.window for index in indices))
        before = self.shards
        self.shards = {self._numbers.setdefault(s, len(self._numbers)): s for s in shards}
        for key in before.keys() - self.shards.keys():
            self._replace(key, 0, _END, [])
        totals = self._totals(max(index.shards for index in indices))
        self._theirs = {
            key: totals.get((shard.concrete, shard.number), _EMPTY)
            for key, shard in self.shards.items()
        }
        return digest(encode([(s, _checksum(self._theirs[key])) for key, s in self.shards.items()]))

    @property
    def documents(self) -> int:
        """At the last probe."""
        return sum(numbers["count"] for numbers in self._theirs.values())

    def outdated(self) -> list[int]:
        """The shards where the table differs from the last probe."""
        summed = f"SELECT count(*), total(seq) FROM {self.table} WHERE shard = ?"
        for key in self.shards.keys() - self._ours.keys():
            self._ours[key] = self._database.execute(summed, (key,)).fetchone()
        return [key for key in self.shards if self._ours[key] != _checksum(self._theirs[key])]

    def update(
        self, fetch: Mapping[str, Any], on_page: Callable[[int], None] | None = None
    ) -> None:
        """List what the last probe found changed. `fetch` says what a search's hits hold."""
        pages: list[tuple[int, int, int]] = []
        for key in self.outdated():
            end = int(self._theirs[key]["max"]) + 1
            self._replace(key, end, _END, [])
            joined = _pages(self._ranges(key, 0, end), self.page)
            pages += [(key, page.low, page.high) for page in joined]
        found = map_ahead(lambda page: self._page(*page, fetch), pages, self._transport.workers)
        for page, hits in zip(pages, found, strict=True):
            self._replace(*page, hits)
            if on_page:
                on_page(len(hits))

    def doubt(self) -> None:
        """Call this after changing the table's rows."""
        self._ours.clear()

    def hits(self, body: Mapping[str, Any], *filters: Any, **params: Any) -> list[Item]:
        """Every document that passes the filters."""
        sized = {"size": self._window, "track_total_hits": True, "sort": ["_doc"], **body}
        found = self._search(sized, filters, **params)["hits"]
        hits: list[Item] = found["hits"]
        if len(hits) != found["total"]["value"]:
            raise ServerError(
                f"{self._transport.index!r} answered with {len(hits):,} of "
                f"{found['total']['value']:,} documents; run again"
            )
        return hits

    def _totals(self, most_shards: int) -> dict[tuple[str, int], Item]:
        by_index = {"terms": {"field": "_index", "size": _HITS}, "aggs": _NUMBERS}
        totals: dict[tuple[str, int], Item] = {}
        for number in range(most_shards):
            body = {"size": 0, "aggs": {"by": by_index}}
            answer = self._search(body, (), preference=f"_shards:{number}")
            if not answer["_shards"]["total"]:  # an alias with routing leaves shards out
                continue
            counted = answer["aggregations"]["by"]
            if counted["sum_other_doc_count"]:
                raise ServerError(f"the server cut the list of {self._transport.index!r} short")
            totals |= {(bucket["key"], number): bucket["numbers"] for bucket in counted["buckets"]}
        return totals

    def _ranges(self, key: int, low: int, high: int) -> Iterator[_Range]:
        """The ranges that hold any document, in order. One that differs fits a page."""
        width = max(-(-(high - low) // _RANGES), min(_NARROWEST, self.page))
        ranges = {"field": "_seq_no", "interval": width, "offset": low % width, "min_doc_count": 1}
        body = {"size": 0, "aggs": {"by": {"histogram": ranges, "aggs": _NUMBERS}}}
        filters, params = self._within(key, low, high)
        buckets = self._search(body, filters, **params)["aggregations"]["by"]["buckets"]
        theirs = {int(bucket["key"]): _checksum(bucket["numbers"]) for bucket in buckets}
        rows = self._database.execute(
            f"SELECT seq - (seq - ?2) % ?4 AS start, count(*), total(seq) FROM {self.table} "
            "WHERE shard = ?1 AND seq >= ?2 AND seq < ?3 GROUP BY start",
            (key, low, high, width),
        )
        ours = {start: (count, total) for start, count, total in rows}
        for start in sorted(theirs.keys() | ours.keys()):
            end, (count, _) = min(start + width, high), theirs.get(start, (0, 0))
            differs = theirs.get(start) != ours.get(start)
            if differs and min(count, width) > self.page:
                yield from self._ranges(key, start, end)
            else:
                yield _Range(start, end, count, differs)

    def _page(self, key: int, low: int, high: int, fetch: Mapping[str, Any]) -> list[Item]:
        filters, params = self._within(key, low, high)
        return self.hits({"seq_no_primary_term": True, **fetch}, *filters, **params)

    def _within(self, key: int, low: int, high: int) -> tuple[list[Any], dict[str, str]]:
        shard = self.shards[key]
        filters = [
            {"term": {"_index": shard.concrete}},
            {"range": {"_seq_no": {"gte": low, "lt": high}}},
        ]
        return filters, {"preference": f"_shards:{shard.number}"}

    def _search(self, body: Mapping[str, Any], filters: Sequence[Any], **params: Any) -> Any:
        # Through the name that the user gave, so that an alias's own filter applies.
        query = {"bool": {"filter": [self._query, *filters]}}
        return self._transport.search({**body, "query": query}, **params)

    def _replace(self, key: int, low: int, high: int, hits: list[Item]) -> None:
        self._ours.pop(key, None)
        rows = f"FROM {self.table} WHERE shard = ? AND seq >= ? AND seq < ?"
        bounds = (key, low, high)
        states = dict(self._database.execute(f"SELECT seq, state {rows}", bounds)) if hits else {}
        self._database.execute(f"DELETE {rows}", bounds)
        self._database.executemany(
            f"INSERT OR REPLACE INTO {self.table} VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (
                (*self._columns(hit), key, seq, states.get(seq, 0))
                for hit in hits
                for seq in [hit["_seq_no"]]
            ),
        )


def _checksum(numbers: Item) -> Checksum:
    return numbers["count"], numbers["sum"]


def _pages(ranges: Iterable[_Range], most: int) -> list[_Range]:
    """The ranges that differ, with neighbours joined."""
    pages: list[_Range] = []
    between = 0  # unchanged documents since the last page
    for each in ranges:
        if not each.differs:
            between += each.documents
            continue
        joined = pages[-1].documents + between + each.documents if pages else most + 1
        if joined <= most and between <= _WORTH_A_REQUEST:
            pages[-1] = _Range(pages[-1].low, each.high, joined, True)
        else:
            pages.append(each)
        between = 0
    return pages
