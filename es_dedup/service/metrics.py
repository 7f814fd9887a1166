"""Counts and times for Prometheus."""

import time
from collections.abc import Iterable

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from es_dedup.index.changes import Standing


class Metrics:
    def __init__(self) -> None:
        self.registry = own = CollectorRegistry()
        ProcessCollector(registry=own)
        self.requests = Counter(
            "es_dedup_requests", "Requests answered.", ["operation", "status"], registry=own
        )
        self.seconds = Histogram(
            "es_dedup_request_seconds", "Time to answer.", ["operation"], registry=own
        )
        self.in_hand = Gauge(
            "es_dedup_requests_in_hand", "Requests not answered yet.", registry=own
        )
        self._documents = Counter(
            "es_dedup_documents", "Documents added.", ["outcome"], registry=own
        )

    def count(self, standings: Iterable[Standing]) -> None:
        for each in standings:
            outcome = "duplicate" if each.duplicate else "variant" if each.variant else "keeper"
            self._documents.labels(outcome).inc()


class Meter:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status = time.perf_counter(), 500

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            with self._metrics.in_hand.track_inprogress():
                await self._app(scope, receive, noting)
        finally:
            # Not the path, of which callers can make up any number.
            operation = getattr(scope.get("route"), "name", "none")
            self._metrics.requests.labels(operation, status).inc()
            self._metrics.seconds.labels(operation).observe(time.perf_counter() - started)
