"""Whether the index answers, said within a second however the cluster behaves."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future

from es_dedup.errors import ServerError

_SECONDS = 0.8  # Kubernetes gives a probe one second by default


class Health:
    """Probes that come while one request to the cluster is open share it."""

    def __init__(self, ping: Callable[[], None]) -> None:
        self._ping = ping
        self._open: asyncio.Future[Exception | None] | None = None

    async def check(self) -> None:
        if self._open is None or self._open.done():
            outcome: Future[Exception | None] = Future()
            # A daemon, so that a cluster that hangs does not hold up the exit.
            threading.Thread(target=self._ask, args=[outcome], daemon=True).start()
            self._open = asyncio.wrap_future(outcome)
        if not (done := (await asyncio.wait([self._open], timeout=_SECONDS))[0]):
            raise ServerError(f"the cluster did not answer a health check in {_SECONDS} seconds")
        if error := done.pop().result():
            raise error

    def _ask(self, outcome: Future[Exception | None]) -> None:
        try:
            self._ping()
        except Exception as error:
            outcome.set_result(error)
        else:
            outcome.set_result(None)
