"""Listening, and stopping once all that was accepted is done."""

import logging
import socket
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import uvicorn

from es_dedup.errors import InputError, SettingsError
from es_dedup.index.api import DedupIndex
from es_dedup.service.app import create_app
from es_dedup.service.guard import Limits, is_loopback

_PATIENCE, _TIMEOUT = 3.0, 30.0  # seconds; a caller would rather have 503 than wait for minutes
_FAREWELL = 25  # seconds for the last answers; Kubernetes kills after 30
_SAMPLE = "服务启动时先比较这一句话，好让第一个请求不必等待词典。"


def serve(
    index: DedupIndex,
    host: str = "127.0.0.1",
    port: int = 8000,
    limits: Limits | None = None,
    on_ready: Callable[[str], None] = print,
) -> None:
    """Serve an index, which is created if need be, until SIGTERM or Ctrl-C."""
    limits = limits or Limits()
    if not (is_loopback(host) or limits.token):
        raise SettingsError(
            f"on {host!r} other machines could read and change the index, so a token is needed. "
            "Set ES_DEDUP_HTTP_TOKEN, or give --token-file"
        )
    with _listening(host, port) as listener:
        index.submit([])
        index.store.transport.hurry(_PATIENCE, _TIMEOUT)
        with suppress(InputError):  # the method may need more fields than a text
            index.compare(_SAMPLE, f"{_SAMPLE}好")
        app = create_app(index, replace(limits, hosts=[*limits.hosts, host, socket.gethostname()]))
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
