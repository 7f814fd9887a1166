"""Which writes to a source have been read, kept in the es-dedup index from one run to the next.

For each shard it holds a sequence number below which everything has been read, and a bitmap of
those above. The newest always go in the bitmap, as writes can reach search out of their order.
"""

import base64
import sqlite3
import zlib
from collections.abc import Collection
from typing import Any

import numpy as np

from es_dedup.existing.listing import Listing, Shard
from es_dedup.stores.opensearch.store import OpenSearchStore
from es_dedup.support.encoding import digest, encode

UNREAD, READ, REJECTED = range(3)  # a row's state in the listing

_WINDOW = 1 << 16


class Ledger:
    def __init__(
        self,
        database: sqlite3.Connection,
        listing: Listing,
        store: OpenSearchStore,
        source: str,
        scope: str,
    ) -> None:
        """A ledger that was kept under another `scope` counts for nothing."""
        self._database, self._listing, self._store, self._scope = database, listing, store, scope
        self._id = f"es-dedup:source:{digest(source.encode())}"
        self._saved: dict[str, Any] = {}

    @property
    def exists(self) -> bool:
        return bool(self._saved)

    def load(self) -> set[str]:
        """Returns the signs that were saved."""
        for found in self._store.transport.get([self._id]):
            self._saved = found["_source"]["state"]
        return set(self._saved["settled"] if self._saved.get("scope") == self._scope else ())

    def mark_read(self) -> None:
        if self._saved.get("scope") != self._scope:
            return
        mark = f"UPDATE {self._listing.table} SET state = {READ} WHERE shard = ? AND seq"
        for key, shard in self._listing.shards.items():
            if saved := self._saved["shards"].get(_name(shard)):
                floor, packed = saved
                bits = np.frombuffer(zlib.decompress(base64.b64decode(packed)), np.uint8)
                above = (np.flatnonzero(np.unpackbits(bits)) + floor).tolist()
                self._database.execute(f"{mark} < ?", (key, floor))
                self._database.executemany(f"{mark} = ?", ((key, seq) for seq in above))

    def save(self, settled: Collection[str] = ()) -> None:
        """`settled` holds the signs of a state in which nothing is left to do."""
        shards = {_name(shard): self._read(key) for key, shard in self._listing.shards.items()}
        state = {"scope": self._scope, "shards": shards, "settled": sorted(settled)}
        if state != self._saved:
            self._store.put([(self._id, encode({"state": state}))])
            self._store.transport.refresh()
            self._saved = state

    def _read(self, key: int) -> list[Any]:
        rows = f"FROM {self._listing.table} WHERE shard = {key}"
        [top] = self._database.execute(f"SELECT max(seq) {rows}").fetchone()
        unread = self._database.execute(
            f"SELECT seq {rows} AND state = {UNREAD} ORDER BY seq LIMIT 1"
        )
        floor = min([max((top or 0) + 1 - _WINDOW, 0), *(seq for (seq,) in unread)])
        read = self._database.execute(
            f"SELECT seq - ?1 {rows} AND seq >= ?1 AND seq < ?1 + ?2 AND state != {UNREAD}",
            (floor, _WINDOW),
        )
        bits = np.zeros(_WINDOW, bool)
        bits[[place for (place,) in read]] = True
        return [floor, base64.b64encode(zlib.compress(np.packbits(bits).tobytes())).decode()]


def _name(shard: Shard) -> str:
    return f"{shard.life}/{shard.number}"
