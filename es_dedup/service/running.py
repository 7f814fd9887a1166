"""Listening, and stopping once all that was accepted is done."""

import logging
import socket
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace

import uvicorn
from opensearchpy import OpenSearch

from es_dedup.errors import InputError, SettingsError, spelled
from es_dedup.existing.folding import StorySearch
from es_dedup.index.api import DedupIndex
from es_dedup.service.app import create_app
from es_dedup.service.following import following
from es_dedup.service.guard import Limits, is_loopback
from es_dedup.service.search import Relay
from es_dedup.stores.opensearch import schema

_PATIENCE, _TIMEOUT = 3.0, 30.0  # seconds; a caller would rather have 503 than wait for minutes
_FAREWELL = 25  # seconds for the last answers; Kubernetes kills after 30
_SAMPLE = "服务启动时先比较这一句话，好让第一个请求不必等待词典。"


def serve(
    index: DedupIndex,
    host: str = "127.0.0.1",
    port: int = 8000,
    limits: Limits | None = None,
    on_ready: Callable[[str], None] = print,
    *,
    source: str | None = None,
    callers: OpenSearch | None = None,
    follow: bool = False,
) -> None:
    """Serve an index, which is created if need be, until SIGTERM or Ctrl-C.

    With a `source`, also search that for one hit of each story, and if asked `follow` it. Those
    searches go through `callers`, a client with no login of its own: `connect(login=False)`.
    """
    limits, relay = limits or Limits(), None
    if source is not None and callers:
        relay = Relay(StorySearch(index, source), callers, limits)
    elif source is not None:
        raise SettingsError("a source needs callers=connect(url, login=False)")
    elif follow:
        raise SettingsError(f"{spelled('follow', True)} needs {spelled('source')}")
    if not (is_loopback(host) or limits.token or (relay and relay.needs_login)):
        raise SettingsError(
            f"on {host!r} other machines could read the documents, so a token is needed. "
            "Set ES_DEDUP_HTTP_TOKEN, or give --token-file"
        )
    with _listening(host, port) as listener, ExitStack() as running:
        if source and follow:
            running.enter_context(following(index, source))
        elif source and not schema.exists(index.store.transport):
            raise SettingsError(
                f"there is no index {index.name!r}. Run es-dedup attach first, "
                f"or give {spelled('follow', True)}"
            )
        index.submit([])
        index.store.transport.hurry(_PATIENCE, _TIMEOUT)
        with suppress(InputError):  # the method may need more fields than a text
            index.compare(_SAMPLE, f"{_SAMPLE}好")
        hosts = [*limits.hosts, host, socket.gethostname()]
        app = create_app(index, replace(limits, hosts=hosts), relay)
        config = uvicorn.Config(
            app,
            loop="asyncio",
            http="h11",  # httptools drops the body of a request that offers HTTP/2, as Java's do
            ws="none",
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=limits.idle_seconds,
            timeout_graceful_shutdown=_FAREWELL,
        )
        logging.getLogger("uvicorn.error").addFilter(_is_news)
        on_ready(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}")
        with suppress(KeyboardInterrupt):  # uvicorn raises the signal again when it has finished
            uvicorn.Server(config).run([listener])


def _is_news(record: logging.LogRecord) -> bool:
    """To decline an offer of HTTP/2 is no fault."""
    return not str(record.msg).startswith(("Unsupported upgrade", "No supported WebSocket"))


def _listening(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0]
        raise SettingsError(f"cannot listen on {host}, port {port}: {cause}") from None
    # Connections inherit this. Without it each answer's body waits 40 ms behind its head.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
