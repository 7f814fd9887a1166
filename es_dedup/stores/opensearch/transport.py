"""Requests that end in a whole answer or an error: never in part of an answer."""

import random
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar
from urllib.parse import quote

from opensearchpy import OpenSearch, exceptions

from es_dedup.connection import TIMEOUT, explain, root_cause
from es_dedup.encoding import encode
from es_dedup.errors import IndexMismatchError, ServerError
from es_dedup.parallel import batched, map_ahead

T = TypeVar("T")
Item = dict[str, Any]  # one document's part of an answer

REQUEST_BYTES = 4 << 20  # small managed nodes refuse bodies over 10 MiB
BACK_OFF = (0.1, 0.3, 1, 2, 4, 8, 15)  # seconds; long enough for a cluster to replace a node

_TRANSIENT = {408, 429, 502, 503, 504}
# A lost node also surfaces under status 500.
_LOST_NODE = ("node_closed", "node_disconnected", "node_not_connected", "connect_transport")


class TooLarge(ServerError):
    """The request or its answer is over a limit of the server's; half of it may pass."""


class Conflict(ServerError):
    """A conditional write found the document changed."""


class Incomplete(ServerError):
    """Part of the answer failed, for a cause that may pass."""


class NotFound(ServerError):
    pass


class MissingIndex(IndexMismatchError):
    pass


class Action(NamedTuple):
    """One action of a bulk request, as its lines."""

    id: str
    lines: bytes


class Transport:
    def __init__(self, client: OpenSearch, index: str, workers: int = 1) -> None:
        self.client, self.index, self.workers = client, index, workers
        self.path = "/" + quote(index, safe=",*")
        self._reached = False

    def request(self, method: str, path: str, body: Any = None, **params: Any) -> Any:
        """Send one request, again after a transient fault. It must be safe to repeat."""
        return self._retrying(lambda: self._send(method, path, body, params))

    def once(self, method: str, path: str, body: Any = None, **params: Any) -> Any:
        """Send one request, with no second try and no long wait."""
        return self._send(method, path, body, {**params, "request_timeout": 2})

    def search(self, body: Mapping[str, Any], **params: Any) -> Any:
        params["allow_partial_search_results"] = "false"
        return self.request("POST", f"{self.path}/_search", body, **params)

    def refresh(self) -> None:
        self.request("POST", f"{self.path}/_refresh")

    def get(self, ids: Sequence[str | Mapping[str, str]], **params: Any) -> Iterator[Item]:
        """The documents that exist, in real time. Give ids, or `_index`, `_id` and `routing`."""

        def attempt(some: Sequence[Any]) -> list[Item]:
            path, key = (self.path, "ids") if isinstance(some[0], str) else ("", "docs")
            found = self._send("POST", f"{path}/_mget", {key: some}, params)["docs"]
            for item in found:
                if "error" in item:
                    raise self._item_error(item["_id"], item["error"], 503)
            return [item for item in found if item["found"]]

        return self.in_parts(lambda some: self._retrying(lambda: attempt(some)), ids, 2500)

    def bulk(
        self,
        actions: Sequence[Action],
        *,
        tolerate: Sequence[int] = (),
        path: str | None = None,
        applied: dict[str, int] | None = None,
    ) -> list[str]:
        """Apply every action. Returns the ids of those that failed with a tolerated status.

        `applied` is given the new `_seq_no` of each of the others.
        """
        target = f"{self.path if path is None else path}/_bulk"
        params = {"filter_path": "errors,items.*.error,items.*.status"}
        if applied is not None:
            params["filter_path"] += ",items.*._seq_no"

        def apply(part: Sequence[Action]) -> list[str]:
            waiting, refused = list(part), []

            def attempt() -> list[str]:
                answer = self._send("POST", target, b"".join(a.lines for a in waiting), params)
                items = [next(iter(item.values())) for item in answer["items"]]
                results = list(zip(waiting, items, strict=True))
                if applied is not None:
                    applied.update({a.id: i["_seq_no"] for a, i in results if "_seq_no" in i})
                failed = [(action, item) for action, item in results if "error" in item]
                refused.extend(a.id for a, item in failed if item["status"] in tolerate)
                failed = [(a, item) for a, item in failed if item["status"] not in tolerate]
                waiting[:] = [action for action, _ in failed]
                errors = [self._item_error(a.id, i["error"], i["status"]) for a, i in failed]
                if errors:
                    raise min(errors, key=lambda error: isinstance(error, Incomplete))
                return refused

            return self._retrying(attempt)

        parts = batched(actions, 10_000, lambda action: len(action.lines), REQUEST_BYTES)
        done = map_ahead(lambda part: _halving(apply, part), parts, self.workers)
        return [name for refused in done for name in refused]

    def in_parts(
        self, ask: Callable[[Sequence[T]], list[Any]], items: Sequence[T], most: int
    ) -> Iterator[Any]:
        """Ask about `most` items at a time, side by side, or fewer where that is too many."""
        parts = [items[start : start + most] for start in range(0, len(items), most)]
        for answers in map_ahead(lambda part: _halving(ask, part), parts, self.workers):
            yield from answers

    def _retrying(self, attempt: Callable[[], T]) -> T:
        for pause in BACK_OFF:
            try:
                return attempt()
            except Incomplete:
                time.sleep(pause * random.uniform(0.75, 1.25))
        try:
            return attempt()
        except Incomplete as error:
            raise ServerError(f"{error} (tried {len(BACK_OFF) + 1} times)") from None

    def _send(self, method: str, path: str, body: Any, params: Mapping[str, Any]) -> Any:
        kind = "x-ndjson" if path.endswith("/_bulk") else "json"
        try:
            answer = self.client.transport.perform_request(
                method,
                path,
                params={"request_timeout": TIMEOUT, **params},
                body=body if body is None or isinstance(body, bytes) else encode(body),
                headers={"content-type": f"application/{kind}"},
            )
        except exceptions.TransportError as error:
            raise self._request_error(error) from None
        except exceptions.SerializationError:
            answer = None
        if not isinstance(answer, dict):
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
            refused = "refused" in str(error).lower() or "resolve" in str(error).lower()
            hopeless = isinstance(error, exceptions.SSLError) or (refused and not self._reached)
            return ServerError(message) if hopeless else Incomplete(message)
        return self._error(message, str(error.args[1:]), error.status_code)

    def _item_error(self, name: str, error: Mapping[str, Any], status: int) -> Exception:
        return self._error(f"document {name!r}: {root_cause(error)}", str(error), status)

    def _error(self, message: str, cause: str, status: int | str) -> Exception:
        if "index_not_found_exception" in cause:
            return MissingIndex(f"there is no index {self.index!r}")
        if "flood-stage watermark" in cause or "No space left on device" in cause:
            # It comes as a 429, but waiting does not help.
            return ServerError(f"the server's disk is full; free some and run again. {message}")
        if status == 413 or "too_many_buckets_exception" in cause:
            return TooLarge(f"the request is too large for the server. {message}")
        if status == 409:
            return Conflict(message)
        if status in _TRANSIENT or any(sign in cause for sign in _LOST_NODE):
            return Incomplete(message)
        return NotFound(message) if status == 404 else ServerError(message)


def _halving(ask: Callable[[Sequence[T]], list[Any]], items: Sequence[T]) -> list[Any]:
    try:
        return ask(items)
    except TooLarge:
        if len(items) == 1:
            raise
    half = len(items) // 2
    return _halving(ask, items[:half]) + _halving(ask, items[half:])
