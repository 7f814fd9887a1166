"""A Ray cluster for tasks. Ray places them, and runs again those of a worker or node that dies."""

import atexit
import logging
import os
import signal
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from importlib.util import find_spec
from typing import Any
from urllib.parse import urlsplit

from es_dedup.errors import DedupError, needs_extra, spelled
from es_dedup.support.workers import become_worker

_QUIET: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}


class RayCluster:
    def __init__(self, address: str, workers: int | None) -> None:
        """A program that has called `ray.init` keeps its connection."""
        if not find_spec("ray"):
            raise DedupError(needs_extra(spelled("ray"), "ray"))
        self._ray = ray = _connected(address, workers)
        self.count = workers or max(int(ray.cluster_resources().get("CPU", 1)), 1)
        self._remote = ray.remote(_outcome)
        self._running: set[Any] = set()

    def submit(self, call: Callable[[], Any]) -> Callable[[], Any]:
        self._running.add(task := self._remote.remote(call))
        return partial(self._result, task)

    def stop(self) -> None:
        while self._running:
            self._ray.cancel(self._running.pop())

    def _result(self, task: Any) -> Any:
        try:
            result, error = self._ray.get(task)
        except self._ray.exceptions.RayError as failure:
            cause = str(failure).strip().splitlines()[-1]
            raise DedupError(f"Ray could not finish a task: {cause}") from failure
        self._running.discard(task)
        if error:
            raise error
        return result


@contextmanager
def on_this_machine_only() -> Iterator[None]:
    """Nodes that start in this block listen on loopback, and call no other host."""
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # on Linux too, whatever the name says
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    from unittest.mock import patch

    # Even with no dashboard and no statistics, the API server asks clouds' metadata addresses.
    with (
        patch("ray._private.node.Node.start_api_server"),
        # Each takes a second to start, and we neither scale a cluster nor show its logs.
        patch("ray._private.node.Node.start_monitor"),
        patch("ray._private.node.Node.start_log_monitor"),
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),  # if it was imported before
    ):
        yield


def _connected(address: str, workers: int | None) -> Any:
    ending = signal.getsignal(signal.SIGTERM)
    try:
        if (place := urlsplit(f"//{address}")).port and "://" not in address:
            socket.create_connection(
                (place.hostname, place.port), 10
            ).close()  # Ray tries for minutes
        with on_this_machine_only() if address == "local" else nullcontext():
            import ray

            own: dict[str, Any] = {"num_cpus": workers, "include_dashboard": False}
            if not ray.is_initialized():
                ray.init(address, **_QUIET, **(own if address == "local" else {}))
                # It would print a node's death on standard output, among our results.
                ray._private.worker._worker_logs_enabled = False
                atexit.register(ray.shutdown)  # its own call would wait for those logs first
    except (OSError, ValueError, RuntimeError) as error:
        raise DedupError(f"cannot use Ray at {address}: {error}") from None
    if ending is not None and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, ending)  # Ray puts its own in place
    return ray


def _outcome(call: Callable[[], Any]) -> tuple[Any, DedupError | None]:
    """Ray would put a traceback into the message of an error that is meant for the user."""
    become_worker()  # Ray gives each job workers of its own
    try:
        return call(), None
    except DedupError as error:
        return None, error
