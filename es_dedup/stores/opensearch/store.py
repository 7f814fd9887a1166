"""Reading and writing an index's documents."""

import math
import re
import time
from base64 import b64decode
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from es_dedup.documents import Document
from es_dedup.errors import ServerError
from es_dedup.keys import Hashes, KeyField, distinct, to_keys
from es_dedup.stores.base import FEW_TERMS, Holders
from es_dedup.stores.opensearch.buckets import READER, Bucket, Terms
from es_dedup.stores.opensearch.entries import Entry, read_entry, read_holder
from es_dedup.stores.opensearch.key_scan import scan_holders
from es_dedup.stores.opensearch.transport import Action, TooLarge, Transport
from es_dedup.support.encoding import encode
from es_dedup.support.parallel import batched

DUPLICATES = {"term": {"keeper": False}}
KEEPERS = {"term": {"keeper": True}}
DOCUMENTS = {"exists": {"field": "keeper"}}  # all but the bookkeeping

_TERMS = 25_000  # in one request; the limits are 65,536 terms and 65,535 buckets
# The server reads all inner buckets for each outer one, so the cost grows with their square.
_BUCKETS = 500  # that one answer should have
_VISITS = 100_000  # documents that one aggregation may visit on a shard
_DENSE = 6  # so many inner buckets take as long as reading one keeper's bands
_PAGE, WINDOW = 1000, 10_000  # hits: in a scan, and the most in any search
_COMMON_SECONDS = 300
_CURRENT_VERSION = re.compile(r"(?<=current version \[)\d+")


class LastPlace(NamedTuple):
    """No stored document ranks lower, and none arrived later."""

    rank: float = math.inf
    arrival: int = 0

    def after(self, documents: Collection[Document]) -> "LastPlace":
        ranks, arrivals = (d.rank for d in documents), (d.arrival for d in documents)
        return LastPlace(min([self.rank, *ranks]), max([self.arrival, *arrivals]))


class Stamp(NamedTuple):
    """What the holder of the lease writes under."""

    version: int
    confirm: Callable[[], None]  # raises if another has taken the lease since


class OpenSearchStore:
    is_at_hand = False

    def __init__(self, transport: Transport) -> None:
        self.transport = transport
        # A footer's keys match a large part of the index, so it pays to ask about them only once.
        self._common: dict[tuple[KeyField, int], set[int]] = {}
        self._common_since = time.monotonic()

    @property
    def _most_terms(self) -> int:
        return min(self.transport.traits.most_terms, _TERMS)

    def holders(
        self,
        field: KeyField,
        keys: Hashes,
        common: int,
        hidden: Collection[str] = (),
        without: int | None = None,
    ) -> Holders:
        if time.monotonic() - self._common_since > _COMMON_SECONDS:
            self.forget_common()
        known = self._common.setdefault((field, common), set())
        found: Holders = dict.fromkeys(known.intersection(keys.tolist()))
        if found:
            keys = keys[~np.isin(keys, np.fromiter(found, np.uint64))]
        others = [{"bool": {"must_not": {"term": {field: without}}}}] * (without is not None)
        holder = cache(partial(read_holder, field))  # each has many of the keys
        for bucket in self._count(field, keys.tolist(), "holder", common, others, hidden):
            key = bucket.term
            if bucket.documents > common:
                found[key] = None
                known.add(key)
            else:
                found[key] = list(map(holder, bucket.values))
        return found

    def some_holders(self, field: KeyField, keys: Hashes, most: int) -> dict[int, list[str]]:
        """For each key that is held, however common, the ids of its first `most` keepers."""
        buckets = self._count(field, keys.tolist(), "id", most, by_arrival=True)
        return {bucket.term: bucket.values for bucket in buckets}

    def known_common(self, field: KeyField, common: int) -> Hashes:
        """The keys that `holders` has lately found to be common, ascending."""
        return np.sort(np.array(list(self._common.get((field, common), ())), np.uint64))

    def forget_common(self) -> None:
        """Call this when keepers go, as a key may then be common no longer."""
        self._common, self._common_since = {}, time.monotonic()

    def documents(self, ids: Collection[str]) -> Mapping[str, Document]:
        return {name: entry.document for name, entry in self.entries(ids).items()}

    def entries(self, ids: Collection[str]) -> dict[str, Entry]:
        sources = (item["_source"] for item in self.transport.get(list(ids)))
        return {source["id"]: read_entry(source) for source in sources if "id" in source}

    def digests(self, ids: Sequence[str]) -> dict[str, str]:
        found = self.transport.get(ids, _source_includes="state.digest")
        return {item["_id"]: item["_source"].get("state", {}).get("digest") for item in found}

    def payloads(self, ids: Sequence[str]) -> dict[str, bytes]:
        found = self.transport.get(ids, _source_includes="state.payload")
        states = {item["_id"]: item["_source"].get("state", {}) for item in found}
        return {name: b64decode(state.get("payload", "")) for name, state in states.items()}

    def members(self, groups: Collection[str]) -> Iterator[Entry]:
        """Every duplicate in these groups."""
        for some in batched(sorted(groups), self._most_terms):
            yield from self.scan({"bool": {"filter": [DUPLICATES, {"terms": {"group": some}}]}})

    def dependants(self, ids: Collection[str]) -> Iterator[Entry]:
        """The duplicates of these documents, and the keepers that follow them."""
        for some in batched(sorted(ids), self._most_terms):
            copies = {"bool": {"filter": [DUPLICATES, {"terms": {"group": some}}]}}
            yield from self.scan({"bool": {"should": [copies, {"terms": {"follows": some}}]}})

    def in_stories(self, stories: Collection[str], but: Sequence[str] = ()) -> Iterator[Entry]:
        """Every document of these stories, except those with the ids in `but`."""
        for some in batched(sorted(stories), self._most_terms):
            within = [{"terms": {"story": some}}, {"terms": {"group": some}}]
            yield from self.scan({"bool": {"should": within, "must_not": {"ids": {"values": but}}}})

    def stories(self, ids: Collection[str]) -> dict[str, str]:
        """The story of each that is stored. No source is read, which makes it quick."""
        found = {}
        for some in batched(ids, min(self._most_terms, WINDOW)):
            body = {
                "query": {"bool": {"filter": {"terms": {"id": some}}}},
                "size": len(some),
                "track_total_hits": False,
                "stored_fields": "_none_",
                "docvalue_fields": ["id", "group", "story"],
            }
            for hit in self.transport.search(body)["hits"]["hits"]:
                found[hit["fields"]["id"][0]] = story_in(hit["fields"])
        return found

    def some_members(
        self, groups: Collection[str], most: int, filters: Sequence[Sequence[str]] = ()
    ) -> dict[str, list[str]]:
        """The ids of up to `most` duplicates in each group, with one term of each filter."""
        wanted = [DUPLICATES, *({"terms": {"filters": terms}} for terms in filters)]
        buckets = self._count("group", sorted(groups), "id", most, wanted)
        return {bucket.term: bucket.values for bucket in buckets}

    def with_payloads(self, keys: Collection[int]) -> list[Document]:
        """For each payload key, one document that has it."""
        buckets = self._count("payload_keys", distinct(to_keys(list(keys))).tolist(), "id", 1)
        return list(self.documents({name for b in buckets for name in b.values}).values())

    def scan(self, query: Mapping[str, Any], *, by_group: bool = False) -> Iterator[Entry]:
        """The documents that match, in the order of `Document.place`.

        Each page is a search of its own, which can be repeated after a fault; a scroll cannot.
        """
        order = [{"group": "asc"}] * by_group + [
            {"rank": "desc"},
            {"arrival": "asc"},
            {"id": "asc"},
        ]
        body = {"query": query, "sort": order, "size": _PAGE, "track_total_hits": False}
        while hits := self.transport.search(body)["hits"]["hits"]:
            yield from (read_entry(hit["_source"]) for hit in hits)
            if len(hits) < _PAGE:
                return
            body["search_after"] = hits[-1]["sort"]

    def counts(self) -> tuple[int, int]:
        """How many keepers there are, and how many duplicates."""
        answer = self.transport.search({"size": 0, "aggs": {"by": {"terms": {"field": "keeper"}}}})
        if answer["aggregations"]["by"]["sum_other_doc_count"]:
            raise ServerError("the server cut the aggregation on 'keeper' short")
        counts = {b["key"]: b["doc_count"] for b in answer["aggregations"]["by"]["buckets"]}
        return counts.get(1, 0), counts.get(0, 0)

    def keeper_labels(self) -> dict[str, int]:
        """How many keepers have each label."""
        by = {"terms": {"field": "label", "size": _TERMS, "missing": ""}}
        counted = self.transport.search({"size": 0, "query": KEEPERS, "aggs": {"by": by}})
        counts = {b["key"]: b["doc_count"] for b in counted["aggregations"]["by"]["buckets"]}
        if rest := counted["aggregations"]["by"]["sum_other_doc_count"]:
            counts[""] = counts.get("", 0) + rest
        return counts

    def last_place(self) -> LastPlace:
        asked = {"rank": {"min": {"field": "rank"}}, "arrival": {"max": {"field": "arrival"}}}
        answer = self.transport.search({"size": 0, "track_total_hits": False, "aggs": asked})
        rank, arrival = (answer["aggregations"][name]["value"] for name in asked)
        return LastPlace() if rank is None else LastPlace(rank, int(arrival))

    def put(
        self,
        sources: Iterable[tuple[str, bytes]],
        stamp: Stamp | None = None,
        *,
        refresh: bool = False,
    ) -> None:
        lines = b'{"index":{"_id":%%s%s}}\n%%s\n' % (_condition(stamp.version) if stamp else b"")
        actions = (Action(name, lines % (encode(name), body)) for name, body in sources)
        self._write(actions, stamp, refresh=refresh)

    def delete(self, ids: Collection[str], stamp: Stamp) -> None:
        line = b'{"delete":{"_id":%%s%s}}\n' % _condition(stamp.version)
        self._write([Action(name, line % encode(name)) for name in ids], stamp)

    def _has_at_most(self, keepers: int) -> bool:
        body = {"size": 0, "query": KEEPERS, "track_total_hits": keepers + 1}
        return bool(self.transport.search(body)["hits"]["total"]["value"] <= keepers)

    def _write(
        self, actions: Iterable[Action], stamp: Stamp | None, *, refresh: bool = False
    ) -> None:
        refused = self.transport.bulk(actions, tolerate=[409] if stamp else [], refresh=refresh)
        if not (refused and stamp):
            return
        # If no later holder wrote these versions, `_reindex` brought them from another index.
        stamp.confirm()
        lifted = []
        for action, item in refused:
            found = max(map(int, _CURRENT_VERSION.findall(item["error"]["reason"])), default=0)
            old, new = _condition(stamp.version), _condition(found + stamp.version)
            lifted.append(action._replace(lines=action.lines.replace(old, new, 1)))
        self.transport.bulk(lifted, refresh=refresh)

    def _count(
        self,
        field: str,
        terms: list[Any],
        by: str,
        most: int,
        filters: Sequence[Any] = (),
        hidden: Collection[str] = (),
        *,
        by_arrival: bool = False,
    ) -> list[Bucket]:
        """For each term that any document has: how many do, and up to `most` values of `by`.

        A count over `most` is a lower bound; any other is exact.
        """

        # Keys are found as keywords and counted as numbers: to read all the keywords of a document
        # that has matched takes fifty times as long.
        counted_field = field if field == "group" else f"{field}.number"
        visits = max(_VISITS, most + 1)  # enough to show that a term alone is common
        unwanted = [{"terms": {"id": ids}} for ids in batched(hidden, self._most_terms)]

        def ask(some: Sequence[Any]) -> list[Bucket]:
            # `map` spares the global ordinals, which every refresh would throw away.
            each = {"execution_hint": "map", "collect_mode": "depth_first"}
            inner = {"field": by, "size": most, "shard_size": most, **each}
            values: dict[str, Any] = {"terms": inner}
            if by_arrival:
                inner["order"] = {"first": "asc"}
                values["aggs"] = {"first": {"min": {"field": "arrival"}}}
            outer = {"field": counted_field, "include": some, "size": len(some), **each}
            clauses = {"filter": [{"terms": {field: some}}, *filters], "must_not": unwanted}
            body = {
                "size": 0,
                "track_total_hits": True,
                "terminate_after": visits,
                "query": {"bool": clauses},
                "aggs": {"terms": {"terms": outer, "aggs": {"by": values}}},
            }
            answer = self.transport.search(body, request_cache="false", reader=READER)
            counted: Terms = answer["aggregations"]["terms"]
            buckets = counted.flat()
            if counted.sum_other_doc_count or any(
                len(each.values) < each.documents and len(each.values) < most for each in buckets
            ):
                raise ServerError(f"the server cut the aggregation on {field!r} short")
            if answer["hits"]["total"]["value"] < visits:
                return buckets
            # The search may have stopped early. Ask again, without what it has shown to be common.
            settled = [bucket for bucket in buckets if bucket.documents > most]
            if sum(bucket.documents for bucket in settled) < visits / 2 and len(some) > 1:
                raise TooLarge("the aggregation matches too many documents")
            rest = sorted(set(some) - {bucket.term for bucket in settled})
            return settled + (ask(rest) if rest else [])

        if not terms:
            return []
        if len(terms) <= FEW_TERMS:
            return list(self.transport.in_parts(ask, terms, self._most_terms))
        # A sample shows how many buckets, outer and inner, a term will have.
        sample, rest, limit = terms[:_BUCKETS], terms[_BUCKETS:], self._most_terms
        found = list(self.transport.in_parts(ask, sample, limit))
        if not found and self._has_at_most(0):
            return []
        inner = sum(len(bucket.values) for bucket in found)
        worth_reading = inner * len(rest) // (len(sample) * _DENSE)
        if (field, by) == ("bands", "holder") and inner and self._has_at_most(worth_reading):
            clauses = {"filter": filters, "must_not": unwanted}
            read = scan_holders(self.transport, field, rest, clauses)
            return [*found, *(Bucket(key, len(names), names) for key, names in read)]
        buckets = math.isqrt(len(found) * inner)
        shared_out = max(-(-len(rest) // self.transport.workers), _BUCKETS)
        size = min(_BUCKETS * _BUCKETS // max(buckets, 1), shared_out, limit)
        return [*found, *self.transport.in_parts(ask, rest, size)]


def story_in(fields: Mapping[str, list[str]]) -> str:
    """From a hit's doc values. A story is stored only where it is not the group."""
    return fields.get("story", fields["group"])[0]


def _condition(version: int) -> bytes:
    return b',"version":%d,"version_type":"external_gte"' % version
