"""Requests that end in a whole answer or an error: never in part of an answer."""

import copy
import logging
import random
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextvars import ContextVar
from itertools import chain, islice
from typing import Any, NamedTuple, Self, TypeVar
from urllib.parse import quote

import msgspec
from opensearchpy import exceptions

from es_dedup.clients import Client, as_opensearch
from es_dedup.connection import TIMEOUT, check_offering, explain, root_cause
from es_dedup.documents import value_at
from es_dedup.errors import DedupError, IndexMismatchError, ServerError
from es_dedup.support.encoding import encode
from es_dedup.support.parallel import batched, map_ahead

T = TypeVar("T")
Item = dict[str, Any]  # one document's part of an answer

REQUEST_BYTES = 2 << 20  # a batch then makes enough requests to keep several threads busy
BACK_OFF = (0.1, 0.3, 1, 2, 4, 8, 15)  # seconds; long enough for a cluster to replace a node
PATIENCE = 200  # seconds after which no further try begins, for tries that each time out

_MOST_TERMS = 65_536  # the default of index.max_terms_count
_TRANSIENT = {408, 429, 502, 503, 504}
# A lost node or a moving shard also surfaces under the statuses 404 and 500.
_LOST_SHARD = re.compile(
    "(node_closed|node_disconnected|node_not_connected|connect_transport|no_shard_available"
    "|shard_not_found|illegal_index_shard_state|index_shard_closed|already_closed"
    "|search_context_missing)_exception"
)
_DISK_FULL = re.compile("flood-stage watermark|No space left on device")
# As OpenSearch's security plugin says it, and as Elasticsearch does.
_MISSING_RIGHT = re.compile(r"(?:no permissions for|action) \[(.+?)\] (?:and User|is unauthorized)")
_NOBODY_THERE = re.compile("refused|resolve|connect timeout|unreachable|no route", re.IGNORECASE)
# An item of `_mget` has no status, and most of its causes pass.
_LASTING = re.compile("security|index_closed|routing_missing|illegal_argument")

_sending = ContextVar("sending", default=False)


def _is_news(record: logging.LogRecord) -> bool:
    """The client warns of every 404 and 409, which are how we learn of a new index or a rival."""
    arguments = record.args if isinstance(record.args, tuple) else ()
    return not (_sending.get() and arguments[2:3] in ((404,), (409,)))


logging.getLogger("opensearch").addFilter(_is_news)


class TooLarge(ServerError):
    """The request or its answer is over a limit of the server's; half of it may pass."""


class Conflict(ServerError):
    """A conditional write found the document changed."""


class Incomplete(ServerError):
    """Part of the answer failed, for a cause that may pass."""


class Refused(ServerError):
    """The server will not take one document, for a cause that lies in that document."""


class Oversized(Refused):
    pass


class Forbidden(ServerError):
    """This user may not make the request."""


class NotFound(ServerError):
    pass


class MissingIndex(IndexMismatchError):
    pass


class Action(NamedTuple):
    """One action of a bulk request, as its lines."""

    id: str
    lines: bytes
    steps: int = 1  # the server's items that it is made of; the last one's status counts


class Traits(NamedTuple):
    """What a search must allow for in an index, or in any of those behind a pattern."""

    has_pipelines: bool  # a default one may hide documents, which would read as "not there"
    replicas_lag: bool  # under segment replication, a refresh reaches only the primaries
    most_terms: int


class Shaped:
    """Reads answers into a `TypedDict`, several times as fast as the client does."""

    def __init__(self, shape: type) -> None:
        self._decoder: msgspec.json.Decoder[Any] = msgspec.json.Decoder(shape)

    def loads(self, answer: str, mimetype: str | None = None) -> Any:
        try:
            return self._decoder.decode(answer)
        except msgspec.DecodeError as error:
            raise exceptions.SerializationError(error) from None


class Transport:
    def __init__(self, client: Client, index: str, workers: int = 1) -> None:
        check_offering(client := as_opensearch(client))
        self.client, self.index, self.workers = client, index, workers
        self._wire = client.transport
        self._patience: float | None = None
        self._reached = False
        self._traits: Traits | None = None
        # The client's own default of 10 s is too short for a bulk request.
        self._timeout = client.transport.kwargs.get("timeout") or TIMEOUT

    @property
    def path(self) -> str:
        return "/" + quote(self.index, safe=",*")

    @property
    def traits(self) -> Traits:
        if (traits := self._traits) is None:
            names = "search.default_pipeline", "replication.type", "max_terms_count"
            pipelines, replication, terms = self.settings(*names)
            most = min(map(int, terms), default=_MOST_TERMS)
            traits = self._traits = Traits(bool(pipelines), "SEGMENT" in replication, most)
        return traits

    def forget_traits(self) -> None:
        self._traits = None

    def settings(self, *names: str) -> list[list[str]]:
        """Each setting's values in these indices, set or by default. An unknown one has none."""
        wanted = ",".join(f"*.*.index.{name}" for name in names)
        found = self.request("GET", self.path, include_defaults="true", filter_path=wanted)
        parts = [part["index"] for about in found.values() for part in about.values()]
        return [[v for part in parts if (v := value_at(part, name)) is not None] for name in names]

    def hurry(self, patience: float, timeout: float) -> None:
        """Begin no further try after `patience` seconds, and wait `timeout` for an answer."""
        self._patience, self._timeout = patience, timeout

    def to(self, index: str, deserializer: Any = None) -> Self:
        """For another index, and if given, with another reader of answers than the client's."""
        other = copy.copy(self)
        other.index, other._traits = index, None
        other._wire = self._wire_for(deserializer)
        return other

    def _wire_for(self, deserializer: Any) -> Any:
        if not deserializer:
            return self._wire
        wire = copy.copy(self._wire)  # the connections are shared
        wire.deserializer = deserializer
        return wire

    def request(self, method: str, path: str, body: Any = None, **params: Any) -> Any:
        """Send one request, again after a transient fault. It must be safe to repeat.

        The parameter `reader` is not sent: it reads the answer in place of the client.
        """
        try:
            return self._retrying(lambda: self._send(method, path, body, params))
        except MissingIndex:
            if method != "GET":
                raise
        self.await_cluster()
        return self._retrying(lambda: self._send(method, path, body, params))

    def await_cluster(self) -> None:
        """A node that is starting knows of no index yet. Only a search says that this is why."""
        self.request("POST", f"{self.path}/_search", {"size": 0, "track_total_hits": False})

    def once(self, method: str, path: str, body: Any = None, **params: Any) -> Any:
        """Send one request, with no second try and no long wait."""
        return self._send(method, path, body, {**params, "request_timeout": 2})

    def search(self, body: Mapping[str, Any], **params: Any) -> Any:
        params["allow_partial_search_results"] = "false"
        if (traits := self.traits).has_pipelines:
            params["search_pipeline"] = "_none"
        if traits.replicas_lag:
            params["preference"] = "|".join(filter(None, [params.get("preference"), "_primary"]))
        return self.request("POST", f"{self.path}/_search", body, **params)

    def refresh(self) -> None:
        shards = self.request("POST", f"{self.path}/_refresh")["_shards"]
        if shards["successful"] < shards["total"]:
            # A shard that is between nodes is passed over with no failure, like a spare replica.
            self.search({"size": 0, "track_total_hits": False})  # waits for every shard
            self.request("POST", f"{self.path}/_refresh")

    def get(self, ids: Sequence[str | Mapping[str, str]], **params: Any) -> Iterator[Item]:
        """The documents that exist, in real time. Give ids, or `_id` and `routing`."""

        def attempt(some: Sequence[Any]) -> list[Item]:
            key = "ids" if isinstance(some[0], str) else "docs"
            found = self._send("POST", f"{self.path}/_mget", {key: some}, params)["docs"]
            _require_all(len(found), len(some))
            for item in found:
                if error := item.get("error"):
                    status = 400 if _LASTING.match(error.get("type", "")) else 503
                    raise self._item_error(item["_id"], error, status)
            return [item for item in found if item["found"]]

        ids = list(filter(None, ids))  # to the server an empty id is an error
        return self.in_parts(lambda some: self._retrying(lambda: attempt(some)), ids, 2500)

    def bulk(
        self,
        actions: Iterable[Action],
        *,
        tolerate: Sequence[int | str] = (),
        answers: dict[str, list[Item]] | None = None,
        refresh: bool = False,
    ) -> list[tuple[Action, Item]]:
        """Apply every action. Returns those that failed with a tolerated status or type of error.

        `answers` is given the server's whole items for each action, by its id.
        """
        target, params = f"{self.path}/_bulk", {"pipeline": "_none"}
        if refresh:
            params["refresh"] = "true"
        if answers is None:
            params["filter_path"] = "errors,items.*.error,items.*.status"

        def is_tolerated(item: Item) -> bool:
            return item["status"] in tolerate or item["error"].get("type") in tolerate

        def apply(part: Sequence[Action]) -> list[tuple[Action, Item]]:
            waiting = list(part)
            refused: list[tuple[Action, Item]] = []

            def attempt() -> list[tuple[Action, Item]]:
                answer = self._send("POST", target, b"".join(a.lines for a in waiting), params)
                _require_all(len(answer["items"]), sum(action.steps for action in waiting))
                items = (next(iter(item.values())) for item in answer["items"])
                results = [(action, list(islice(items, action.steps))) for action in waiting]
                if answers is not None:
                    answers.update((action.id, own) for action, own in results)
                failed = [(action, own[-1]) for action, own in results if "error" in own[-1]]
                refused.extend((a, item) for a, item in failed if is_tolerated(item))
                failed = [(a, item) for a, item in failed if not is_tolerated(item)]
                waiting[:] = [action for action, _ in failed]
                errors = [self._item_error(a.id, i["error"], i["status"]) for a, i in failed]
                if errors:
                    raise min(errors, key=lambda error: isinstance(error, Incomplete))
                return refused

            try:
                return self._retrying(attempt)
            except TooLarge as error:
                if len(part) > 1:
                    raise
                [(name, lines, _)] = part
                raise Oversized(
                    f"document {name!r} takes {len(lines):,} bytes, and {error}. "
                    "The server's setting is http.max_content_length"
                ) from None

        parts = batched(actions, 10_000, lambda action: len(action.lines), REQUEST_BYTES)
        return list(self._side_by_side(apply, parts))

    def in_parts(
        self, ask: Callable[[Sequence[T]], list[Any]], items: Sequence[T], most: int
    ) -> Iterator[Any]:
        """Ask about `most` items at a time, side by side, or fewer where that is too many."""
        parts = [items[start : start + most] for start in range(0, len(items), most)]
        return self._side_by_side(ask, parts)

    def _side_by_side(
        self, ask: Callable[[Sequence[T]], list[Any]], parts: Iterable[Sequence[T]]
    ) -> Iterator[Any]:
        failures: list[DedupError] = []

        def work(part: Sequence[T]) -> list[Any]:
            if failures:  # a part that waited its turn would go through the back-off again
                raise failures[0]
            try:
                return _halving(ask, part)
            except DedupError as error:
                failures.append(error)
                raise

        return chain.from_iterable(map_ahead(work, parts, self.workers))

    def _retrying(self, attempt: Callable[[], T]) -> T:
        deadline, tries = time.monotonic() + (self._patience or PATIENCE), 0
        while True:
            try:
                return attempt()
            except Incomplete as error:
                tries += 1
                if tries > len(BACK_OFF) or time.monotonic() > deadline:
                    raise ServerError(f"{error} (tried {tries} times)") from None
                time.sleep(BACK_OFF[tries - 1] * random.uniform(0.75, 1.25))

    def _send(self, method: str, path: str, body: Any, params: Mapping[str, Any]) -> Any:
        kind = "x-ndjson" if path.endswith("/_bulk") else "json"
        params = {"request_timeout": self._timeout, **params}
        token = _sending.set(True)
        try:
            answer = self._wire_for(params.pop("reader", None)).perform_request(
                method,
                path,
                params=params,
                body=body if body is None or isinstance(body, bytes) else encode(body),
                headers={"content-type": f"application/{kind}"},
            )
        except exceptions.TransportError as error:
            raise self._request_error(error) from None
        except exceptions.SerializationError:
            answer = None
        finally:
            _sending.reset(token)
        if not isinstance(answer, dict):
            if self._reached:
                raise Incomplete("the server's answer was cut short, or is not JSON")
            raise ServerError("the server's answer is not JSON: is this an OpenSearch address?")
        self._reached = True
        shards = answer.get("_shards", {})
        if answer.get("timed_out"):
            raise Incomplete("the search timed out on the server")
        if shards.get("failed") or ("hits" in answer and shards["successful"] < shards["total"]):
            causes = [root_cause(failure.get("reason")) for failure in shards.get("failures", [])]
            raise Incomplete(f"not every shard answered. {' '.join(causes[:1])}")
        return answer

    def _request_error(self, error: exceptions.TransportError) -> Exception:
        message = explain(error, self.client)
        if isinstance(error, exceptions.ConnectionError):
            # A server that was never there is not worth half a minute's wait.
            absent = isinstance(error, exceptions.SSLError) or _NOBODY_THERE.search(str(error))
            return ServerError(message) if absent and not self._reached else Incomplete(message)
        return self._error(message, str(error.args[1:]), error.status_code)

    def _item_error(self, name: str, error: Mapping[str, Any], status: int) -> Exception:
        found = self._error(f"document {name!r}: {root_cause(error)}", str(error), status)
        return Refused(str(found)) if type(found) is ServerError and status == 400 else found

    def _error(self, message: str, cause: str, status: int | str) -> Exception:
        if "index_not_found_exception" in cause:
            self._reached, self._traits = True, None
            return MissingIndex(f"there is no index {self.index!r}")
        if "cluster create-index blocked" in cause:
            return ServerError(f"the server takes no new index, as if its disk is full. {message}")
        if _DISK_FULL.search(cause):
            # It comes as a 429, but waiting does not help.
            return ServerError(f"the server's disk is full; free some and run again. {message}")
        if status == 413 or "too_many_buckets_exception" in cause or "max_terms_count" in cause:
            self.forget_traits()  # the limit may have been lowered since it was read
            return TooLarge(f"the request is too large for the server. {message}")
        if right := _MISSING_RIGHT.search(cause):
            return Forbidden(
                f"the user lacks the right {right[1]} for {self.index!r}; "
                "docs/connecting.md has a role for every command"
            )
        if status == 403:
            return Forbidden(message)
        if status == 409:
            return Conflict(message)
        if "primary shard is not active" in cause:
            return Incomplete(f"a shard has no node: one is gone, or every disk is full. {message}")
        if status in _TRANSIENT or _LOST_SHARD.search(cause):
            return Incomplete(message)
        return NotFound(message) if status == 404 else ServerError(message)


def _require_all(answered: int, asked: int) -> None:
    if answered != asked:
        raise Incomplete(f"the server answered for {answered:,} of {asked:,} documents")


def _halving(ask: Callable[[Sequence[T]], list[Any]], items: Sequence[T]) -> list[Any]:
    try:
        return ask(items)
    except TooLarge:
        if len(items) == 1:
            raise
    half = len(items) // 2
    return _halving(ask, items[:half]) + _halving(ask, items[half:])
