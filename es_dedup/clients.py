"""Lets a program's own Elasticsearch client stand wherever an OpenSearch client does.

Requests go through that client's connections, so its hosts, login and certificates apply. The
library itself is not imported: it comes under several names, and none is a dependency.
"""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, Protocol
from urllib.parse import urlencode

from opensearchpy import Connection, OpenSearch, exceptions

from es_dedup.errors import SettingsError

_Answer = tuple[int, Mapping[str, str], str]  # the status, headers and body
_Send = Callable[[str, str, bytes | None, Mapping[str, str], float | None], _Answer]

# Elastic's errors for a request that got no answer, by name.
_NO_ANSWER = {
    "ConnectionTimeout": exceptions.ConnectionTimeout,
    "SSLError": exceptions.SSLError,
    "TlsError": exceptions.SSLError,
    "ConnectionError": exceptions.ConnectionError,
}


class Client(Protocol):
    """An `opensearchpy.OpenSearch`, or an `elasticsearch.Elasticsearch` of version 7, 8 or 9."""

    @property
    def transport(self) -> Any: ...


def as_opensearch(client: Client) -> OpenSearch:
    """`client` if it is OpenSearch's, else an OpenSearch client that sends through it."""
    if isinstance(client, OpenSearch):
        return client
    transport: Any = getattr(client, "transport", None)
    if transport is None or inspect.iscoroutinefunction(transport.perform_request):
        raise SettingsError(
            "the client must be an opensearchpy.OpenSearch or an elasticsearch.Elasticsearch, "
            f"not {type(client).__name__}. es_dedup.connect(url) makes one"
        )
    if hasattr(transport, "node_pool"):  # from version 8, whose client keeps the login itself
        own = vars(client)
        timeout = own["_request_timeout"]
        hosts = [
            {"base_url": node.base_url, "send": partial(_send, node, own["_headers"])}
            for node in transport.node_pool.all()
        ]
    else:
        timeout = transport.kwargs.get("timeout")
        hosts = [
            {"base_url": connection.host, "send": partial(_send_by_version_7, connection)}
            for connection, _ in transport.connection_pool.connection_opts
        ]
    return OpenSearch(
        hosts,
        connection_class=_Borrowed,
        timeout=timeout if isinstance(timeout, int | float) else None,
        max_retries=len(hosts) - 1,
        retry_on_status=(),
    )


class _Borrowed(Connection):
    """One of the other client's connections, answering and failing as opensearch-py's do."""

    def __init__(self, base_url: str, send: _Send, timeout: float | None, **others: Any) -> None:
        super().__init__()
        self.host, self._send, self._timeout = base_url, send, timeout

    def perform_request(
        self,
        method: str,
        url: str,
        params: Mapping[str, Any] | None = None,
        body: bytes | None = None,
        timeout: Any = None,
        ignore: Any = (),
        headers: Mapping[str, str] | None = None,
    ) -> _Answer:
        target = f"{url}?{urlencode(params)}" if params else url
        headers = {"content-type": "application/json", **(headers or {})}
        # Only one of Elastic's HTTP libraries would take urllib3's pair of time-outs.
        seconds = getattr(timeout, "read_timeout", timeout) or self._timeout
        try:
            status, returned, text = self._send(method, target, body, headers, seconds)
        except Exception as error:
            if kind := _NO_ANSWER.get(type(error).__name__):
                raise kind("N/A", str(error), error) from None
            raise
        if not 200 <= status < 300 and status not in ignore:
            self._raise_error(status, text, returned.get("content-type"))
        return status, returned, text

    def close(self) -> None:
        """The connection stays its owner's."""


def _send(
    node: Any,
    login: Any,
    method: str,
    target: str,
    body: bytes | None,
    headers: Mapping[str, str],
    seconds: float | None,
) -> _Answer:
    every = login.copy()
    every.update(headers)
    limit = {"request_timeout": seconds} if seconds else {}
    about, data = node.perform_request(method, target, body, every, **limit)
    return about.status, about.headers, data.decode("utf-8", "surrogatepass")


def _send_by_version_7(
    connection: Any,
    method: str,
    target: str,
    body: bytes | None,
    headers: Mapping[str, str],
    seconds: float | None,
) -> _Answer:
    answer: _Answer = connection.perform_request(
        method, target, None, body, timeout=seconds, ignore=range(300, 600), headers=headers
    )
    return answer
