"""What a request must pass before any work is done for it."""

import asyncio
import hmac
import ipaddress
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import lru_cache

from fastapi import Response
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from es_dedup.service.answers import problem

BODY_SECONDS = 30
PROBES = "/health", "/live"  # they say nothing of the documents, so anyone may ask

_LARGEST_BODIES = 3  # that may be in hand; work takes some ten times a body's size
_PAGE = re.compile(r"/(docs|openapi\.json|static/.*)")
_HOST = re.compile(r"(?:\[(?P<ipv6>[0-9a-f:.]+)\]|(?P<name>[\w.-]+?)\.?)(?::\d*)?")


@dataclass(frozen=True)
class Limits:
    token: str | None = field(default=None, repr=False)
    hosts: Collection[str] = ()  # names that callers use, besides loopback's and the address itself
    body_bytes: int = 10 << 20
    queue: int = 128  # requests in hand
    idle_seconds: int = 75  # longer than most proxies and clients keep an idle connection


@lru_cache(64)
def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def has_token(headers: Headers, limits: Limits) -> bool:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    if not limits.token or scheme.lower() != "bearer":
        return False
    return hmac.compare_digest(given.strip().encode("latin-1"), limits.token.encode())


@dataclass(frozen=True)
class Searches:
    """The requests that go on to the cluster."""

    takes: Callable[[str], bool]  # a path
    need_login: bool  # the cluster asks who the caller is, so we need not


class Guard:
    def __init__(self, app: ASGIApp, limits: Limits, searches: Searches | None = None) -> None:
        self._app, self._limits, self._searches = app, limits, searches
        self._hosts = {host.lower() for host in limits.hosts}
        self._requests = self._bytes = 0  # in hand

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in PROBES:
            return await self._app(scope, receive, send)
        path, headers = scope["path"], Headers(scope=scope)
        is_search = bool(self._searches and self._searches.takes(path))
        is_page = bool(_PAGE.fullmatch(path)) and not is_search
        if refusal := (
            self._foreign(scope, headers)
            or (None if is_page else self._unknown_caller(path, headers, is_search))
            or self._bad_body(scope, headers, is_search)
        ):
            return await refusal(scope, receive, send)
        if is_page or path == "/metrics":  # no body is read, and no work is done
            return await self._app(scope, receive, send)
        if self._requests >= self._limits.queue:
            return await _full()(scope, receive, send)
        self._requests, body = self._requests + 1, bytearray()
        try:
            if refusal := await self._read(receive, body):
                return await refusal(scope, receive, send)
            unread: list[Message] = [{"type": "http.request", "body": bytes(body)}]

            async def again() -> Message:
                return unread.pop() if unread else await receive()

            await self._app(scope, again, send)
        finally:
            self._requests, self._bytes = self._requests - 1, self._bytes - len(body)

    def _foreign(self, scope: Scope, headers: Headers) -> Response | None:
        """A web page can have a browser send requests here, also under a name of its own."""
        host = headers.get("host", "").lower()
        parts = _HOST.fullmatch(host)
        name = (parts["ipv6"] or parts["name"]) if parts else ""
        if not (is_loopback(name) or name in self._hosts or name == scope["server"][0]):
            return problem(403, "this host name is not the service's. See --allow-host", "Host")
        if headers.get("origin", f"http://{host}").lower() not in (
            f"http://{host}",
            f"https://{host}",
        ):
            return problem(403, "requests from other sites' pages are refused", "Origin")
        return None

    def _unknown_caller(self, path: str, headers: Headers, is_search: bool) -> Response | None:
        searches = self._searches
        if has_token(headers, self._limits) or (is_search and searches and searches.need_login):
            return None
        if self._limits.token:
            message = "the token is wrong or missing. Send it as Authorization: Bearer TOKEN"
            return problem(401, message, "Authorization", {"www-authenticate": "Bearer"})
        # The other operations would show any document to those who come to search.
        if searches and not (is_search or path == "/metrics"):
            return problem(403, "beside --source, this operation needs a token. See --token-file")
        return None

    def _bad_body(self, scope: Scope, headers: Headers, is_search: bool) -> Response | None:
        if int(headers.get("content-length", 0)) > self._limits.body_bytes:
            return _too_large(self._limits.body_bytes)
        kind = headers.get("content-type", "").partition(";")[0].strip().lower()
        if scope["method"] == "POST" and kind != "application/json" and not is_search:
            return problem(415, "send the body with Content-Type: application/json", "Content-Type")
        return None

    async def _read(self, receive: Receive, body: bytearray) -> Response | None:
        """A body in chunks declares no length. Nor may a slow one hold its place for ever."""
        most = self._limits.body_bytes
        try:
            async with asyncio.timeout(BODY_SECONDS):
                while (message := await receive())["type"] == "http.request":
                    body += (part := message.get("body", b""))
                    self._bytes += len(part)
                    if len(body) > most:
                        return _too_large(most)
                    if self._bytes > _LARGEST_BODIES * most:
                        return _full()
                    if not message.get("more_body"):
                        return None
        except TimeoutError:
            return problem(408, f"the body took over {BODY_SECONDS} seconds to arrive", "body")
        return problem(400, "the body was cut short", "body")


def _full() -> Response:
    return problem(429, "the queue is full, and nothing was done; try again")


def _too_large(most: int) -> Response:
    return problem(413, f"the body is over the limit of {most:,} bytes. See --max-body", "body")
