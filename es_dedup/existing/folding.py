"""Searching a source for one hit of each story, with no change to the source.

A hit is shown if no hit that ranks before it tells the same story. That rests only on the hits
before it, so all pages agree. Every hit, id and count in an answer comes from the caller's own
searches: the es-dedup index only says which of them belong together.
"""

import json
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any

from es_dedup.clients import Client, as_opensearch
from es_dedup.documents import Record
from es_dedup.errors import ServerError
from es_dedup.existing import foldable
from es_dedup.existing.foldable import FETCHING, MATCHING, Json, Request, Unfoldable
from es_dedup.existing.hit_stories import HitStories, Sources, Teller
from es_dedup.existing.source import Address, check_apart, describe_source
from es_dedup.index.api import DedupIndex
from es_dedup.support.parallel import batched, map_ahead

Send = Callable[[Request], Json]  # searches the source as the caller

OTHERS = "same_story"  # in each hit's `inner_hits`

_LISTED = 100  # of a story's other hits
_SPARE = 3  # hits beyond a page's size, besides a share of it, for those that will be folded
_LOOK_BACK = 40, 200, 1000  # from the top, for unread documents that earlier pages have shown


class StorySearch:
    """Searches `source`, which `attach` has read into `index`. Threads may share one object."""

    def __init__(self, index: DedupIndex, source: str) -> None:
        check_apart(source, index.name)
        self.index, self.source = index, source
        indices = describe_source(index.store.transport.to(source))
        self._window = min(each.window for each in indices)
        self._stories = HitStories(index, source)

    def search(
        self,
        body: Mapping[str, Any] | None = None,
        *,
        client: Client | None = None,
        **params: Any,
    ) -> Json:
        """As `client.search`, with each story's best hit. By default `client` is the index's."""
        searcher = as_opensearch(client or self.index.client)

        def send(request: Request) -> Json:
            return dict(searcher.search(index=self.source, body=request.body, **request.params))

        params = params.pop("params", {}) | params
        params = {k.removesuffix("_"): v for k, v in params.items() if v is not None}  # `from_`
        return self.fold(send, body or {}, params)

    def fold(
        self, send: Send, body: Mapping[str, Any], params: Mapping[str, Any], workers: int = 1
    ) -> Json:
        """`search`, for those with their own way to the cluster, on which `workers` may send."""
        request = foldable.checked(body, params, self.source)
        start, size = request.number("from", 0), request.number("size", 10)
        if not size or start + size > self._window or (start and body.get("search_after")):
            return self._unfolded(send, request.asking({"from": start, "size": size}))
        return _Fold(send, request, self._stories, self._window, workers).answer(start, size)

    def _unfolded(self, send: Send, request: Request) -> Json:
        """For a search that asks for no hits, or that the server will refuse in its own words."""
        answer = send(request)
        if answer["hits"]["hits"]:
            raise _too_deep(self._window)
        return answer


@dataclass(slots=True)
class _Hit:
    address: Address
    sent: Json  # as the server sent it
    story: str = ""


class _Fold:
    """One page. It reads the ranking, from the top or from `search_after`, until that is full."""

    def __init__(
        self, send: Send, request: Request, stories: HitStories, window: int, workers: int
    ) -> None:
        self._workers = workers
        self._send, self._request, self._stories, self._window = send, request, stories, window
        self._cursor = request.body.get("search_after")
        self._tell = Teller(stories)
        self._head: Json = {}  # the first answer, which has the aggregations and the total
        self._ranked: dict[Address, _Hit] = {}
        self._has_ended = False
        self._after, self._offset = self._cursor, 0  # where the next hits are
        self._beyond: dict[Address, _Hit] = {}  # matches of these stories that were not read
        self._gathered: set[str] = set()  # the stories whose matches are all known
        self._passed: set[str] = set()  # the stories that have a match before `search_after`
        self._earlier: set[Address] | None = None  # those matches, if they are few enough to list

    def answer(self, start: int, size: int) -> Json:
        began, spare = time.perf_counter(), _SPARE + size // 4
        while True:
            best: dict[str, _Hit] = {}
            for hit in self._ranked.values():
                if hit.story not in self._passed:
                    best.setdefault(hit.story, hit)
            page = list(best.values())[start : start + size]
            if len(page) < size and self._can_read():
                # Hits that can only belong to earlier pages need no highlights or fields.
                is_near = start - len(best) <= spare or self._request.is_plain
                self._read(start - len(best) + (size + spare) * is_near, may_show=is_near)
                spare *= 2 if is_near or len(self._ranked) > 2 * start else 1
            elif open_stories := {h.story for h in page} - self._gathered:
                self._gather(best.keys() - self._gathered if self._cursor else open_stories)
            else:
                break
        if not (page or self._has_ended):
            raise _too_deep(self._window)
        return self._written(page) | {"took": round(1000 * (time.perf_counter() - began))}

    @property
    def _has_read_all(self) -> bool:
        return self._has_ended and not self._cursor

    def _can_read(self) -> bool:
        """At the end of the server's window, only a sorted search can go on."""
        if self._offset >= self._window and not self._has_ended:
            last = next(reversed(self._ranked.values())).sent.get("sort")
            if last not in (None, self._after):
                self._after, self._offset = last, 0
        return self._offset < self._window and not self._has_ended

    def _read(self, count: int, *, may_show: bool) -> None:
        end = min(self._offset + count, self._window)
        first = 0 if self._after else self._offset  # `search_after` allows no `from`
        request = self._request.unsummed() if self._head else self._request
        request = request.without(() if may_show else FETCHING)
        place = {"search_after": self._after} if self._after else {}
        asked = [request.asking({"from": first, "size": end - first, **place})]
        if self._cursor and not self._head:  # it takes as long as the page, so the two go together
            asked.append(self._from_top(_LOOK_BACK[0]))
        answer, *tops = map_ahead(self._send, asked, self._workers)
        sent = answer["hits"]["hits"]
        self._has_ended, self._offset = len(sent) < end - first, end
        read = (_Hit(Address.of(each), each) for each in sent)
        hits = {hit.address: hit for hit in read if hit.address not in self._ranked}
        self._head = self._head or answer
        self._head["timed_out"] |= answer["timed_out"]
        if answer["_shards"]["failed"]:
            self._head["_shards"] = answer["_shards"]
        if tops and hits:
            self._passed.update(self._tell(self._unread_before(hits, *tops)).values())
        if request.has_whole_sources:
            sources = _sources(hit.sent for hit in hits.values())
        else:
            sources = self._sources(hits)
        stories = self._tell({address: sources.get(address, {}) for address in hits})
        for address, hit in hits.items():
            hit.story = stories[address]
        self._ranked |= hits

    def _from_top(self, depth: int) -> Request:
        top = self._request.unsummed().without(FETCHING, ["search_after", "from"])
        return top.asking({"size": min(depth, self._window), "_source": False})

    def _unread_before(self, page: Collection[Address], top: Json) -> Sources:
        """The hits of earlier pages that the index does not hold, and so cannot name."""
        before: list[Address] = []
        for answer in chain([top], map(self._send, map(self._from_top, _LOOK_BACK[1:]))):
            before = list(map(Address.of, answer["hits"]["hits"]))
            if met := [place for place, address in enumerate(before) if address in page]:
                del before[met[0] :]
                self._earlier = set(before)
                break
        unread = self._stories.unread(before)
        sources = self._sources(unread)
        return {address: sources[address] for address in unread if address in sources}

    def _gather(self, stories: set[str]) -> None:
        """Find the other matches of these stories, wherever they rank."""
        self._gathered |= stories
        if self._has_read_all:
            return
        known = [address for address, hit in self._ranked.items() if hit.story in stories]
        members = self._stories.members(stories, known)
        request = self._request.unsummed().without(FETCHING, ["rescore"])
        # Asked also if there is no member, so that its failure would not betray a hidden one.
        found = self._among(request.without(["search_after"]), list(members))
        told = self._tell(_sources(found.values()), members)
        self._beyond |= {a: _Hit(a, found[a], story) for a, story in told.items()}
        if self._earlier is not None:
            self._passed.update(
                story for address, story in told.items() if address in self._earlier
            )
        elif self._cursor and found:
            later = self._among(request.asking({"_source": False}), list(found))
            self._passed.update(story for address, story in told.items() if address not in later)

    def _sources(self, addresses: Collection[Address]) -> Sources:
        plain = self._request.unsummed().without(FETCHING, MATCHING)
        return _sources(self._among(plain, list(addresses)).values()) if addresses else {}

    def _among(self, request: Request, addresses: list[Address]) -> dict[Address, Json]:
        """Those of these documents that the request finds for the caller."""
        found: dict[Address, Json] = {}
        for some in list(batched(addresses, -(-self._window // 2))) or [[]]:
            narrowed = request.among([address.id for address in some])
            # Another index or another routing may have the same ids.
            for size in (min(2 * len(some) + 1, self._window), self._window):
                asked = narrowed.asking({"from": 0, "size": size})
                try:
                    answer = self._send(asked)
                except Exception:  # the server's words may quote ids that the caller must not see
                    raise ServerError("the search for the other hits of a story failed") from None
                self._head["timed_out"] |= answer["timed_out"]
                if len(answer["hits"]["hits"]) < size:
                    break
            found |= {Address.of(hit): hit for hit in answer["hits"]["hits"]}
        wanted = set(addresses)
        return {address: hit for address, hit in found.items() if address in wanted}

    def _written(self, page: list[_Hit]) -> Json:
        matches: dict[str, list[Address]] = {}
        for hit in (self._ranked | self._beyond).values():
            matches.setdefault(hit.story, []).append(hit.address)
        hits = dict(self._head["hits"])
        as_int = isinstance(hits.get("total"), int)  # `rest_total_hits_as_int`

        def total(value: int) -> Any:
            return value if as_int else {"value": value, "relation": "eq"}

        def with_others(hit: _Hit) -> Json:
            others = [each for each in matches[hit.story] if each != hit.address]
            listed = [each.as_hit() for each in others[:_LISTED]]
            inner = {OTHERS: {"hits": {"total": total(len(others)), "hits": listed}}}
            return hit.sent | {"inner_hits": hit.sent.get("inner_hits", {}) | inner}

        hits["hits"] = list(map(with_others, page))
        if self._has_read_all and hits.get("total", -1) != -1:
            hits["total"] = total(len(matches))
        elif (documents := _counted(hits.get("total"))) is not None:
            folded = sum(map(len, matches.values())) - len(matches)
            hits["total"] = total(max(documents - folded, len(matches)))
        return self._head | {"hits": hits}


def _counted(total: Any) -> int | None:
    """The number of matches, if the server has counted them all."""
    if isinstance(total, int):
        return total if total >= 0 else None
    return total["value"] if total and total["relation"] == "eq" else None


def _sources(hits: Iterable[Json]) -> Sources:
    def parsed(source: Record | str) -> Record:
        return dict(json.loads(source)) if isinstance(source, str) else source  # if kept verbatim

    return {Address.of(hit): parsed(hit.get("_source", {})) for hit in hits}


def _too_deep(window: int) -> Unfoldable:
    return Unfoldable(
        f"this page lies past the first {window:,} hits ([index.max_result_window]). "
        "Sort the search, and page with [search_after]"
    )
