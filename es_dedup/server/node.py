"""Starts, stops and reports one OpenSearch node on loopback."""

import errno
import ipaddress
import json
import re
import secrets
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

from es_dedup.errors import ServerError, SettingsError
from es_dedup.server import distribution
from es_dedup.server.distribution import DEFAULT_VERSION, VERSIONS
from es_dedup.server.launch import LOG_FILE, Launch, cause_of_death, config_argument
from es_dedup.server.state import (
    LOOPBACK,
    RUNNING_FILE,
    Running,
    is_root,
    locked,
    node_folder,
    read_running,
)

DEFAULT_PORT = 9200
DEFAULT_HEAP = "1g"
_START_SECONDS = 300
_STOP_SECONDS = 60
_POLL_SECONDS = 0.1


def claim_port(port: int = 0, host: str = LOOPBACK) -> socket.socket:
    """A socket bound to `port` on loopback, or to any free port. Close it to free the port."""
    return socket.create_server((host, port))


def secret_loopback() -> str:
    """An address that a web page cannot guess, and so cannot make its own name resolve to.

    The server checks no `Host`. Linux has all of 127.0.0.0/8, and macOS only the usual one.
    """
    host = "127." + ".".join(str(1 + secrets.randbelow(254)) for _ in range(3))
    try:
        with claim_port(0, host):
            return host
    except OSError:
        return LOOPBACK


class LocalNode:
    """The node whose data is under `home`. It outlives this process, unless used in `with`.

    `version`, `host`, `port` and `heap` default to those of the last start; port 0 is any free one.
    The first `host` is a random address on loopback.
    `settings` are added to opensearch.yml. `java_home` names a full JDK (17 to 23 for 2.19.1, 21 or
    later for 3.5.0), which also enables the module analysis-common.
    """

    def __init__(
        self,
        home: str | Path | None = None,
        *,
        version: str | None = None,
        host: str | None = None,
        port: int | None = None,
        heap: str | None = None,
        settings: Mapping[str, object] | None = None,
        java_home: str | Path | None = None,
    ) -> None:
        if version is not None and version not in VERSIONS:
            raise SettingsError(f"The version must be {' or '.join(VERSIONS)}, not {version!r}.")
        if host is not None and not _is_loopback(host):
            raise SettingsError(f"The host must be on loopback, such as {LOOPBACK}; got {host!r}.")
        if port is not None and port != 0 and not 1024 <= port <= 65535:
            raise SettingsError(f"The port must be 1024 to 65535, or 0 for any; got {port}.")
        if heap is not None and not re.fullmatch(r"[1-9][0-9]*[mg]", heap):
            raise SettingsError(f"The heap must be a size such as 512m or 4g, not {heap!r}.")
        if java_home is not None and not Path(java_home, "bin", "java").is_file():
            raise SettingsError(f"{java_home} is not a Java home: it has no bin/java.")
        self.folder = node_folder(home)
        self.data = self.folder / "data"
        self.log = self.folder / LOG_FILE
        self._last_start = self.folder / "last-start.json"
        chosen = {"version": version, "host": host, "port": port, "heap": heap}
        self._chosen: dict[str, Any] = {name: value for name, value in chosen.items() if value}
        self._any_port = port == 0
        self._settings = dict(settings or {})
        self._java_home = None if java_home is None else Path(java_home).resolve()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    @property
    def url(self) -> str:
        if running := self.status():
            return running.url
        raise ServerError(f"No node runs in {self.folder}.")

    def status(self) -> Running | None:
        """The node's process, if it is alive. Makes no request."""
        return read_running(self.folder)

    def health(self) -> str | None:
        """Green, yellow or red; None unless the node runs and answers."""
        running = self.status()
        return _health(running) if running else None

    def start(self, report: Callable[[str], None] = lambda step: None) -> Running:
        """Start the node unless it runs, and wait until it serves. `report` hears each step."""
        distribution.require_extra()
        with self._in_control():
            if running := self.status():
                self._check_same(running)
                return running
            launch = self._prepare(report)
            report(f"Starting OpenSearch {launch.version}")
            running = self._run(launch)
            remembered = {name: value for name, value in asdict(running).items() if name != "pid"}
            partial = self._last_start.with_suffix(".partial")
            partial.write_text(json.dumps(remembered), "utf-8")
            partial.replace(self._last_start)
            return running

    def stop(self) -> bool:
        """Shut the node down, keeping its data. False if it was not running."""
        return self._end(gently=True) or self._end(gently=False)

    def kill(self) -> bool:
        """End the node at once, as a crash would. False if it was not running."""
        return self._end(gently=False)

    @contextmanager
    def _in_control(self) -> Iterator[None]:
        """One start at a time in this folder, with the system's errors made readable."""
        try:
            for path in reversed([self.folder, *self.folder.parents]):
                if not path.exists():
                    path.mkdir(exist_ok=True)
                    if is_root():
                        path.chmod(0o755)  # Whatever the umask, the node's user must get in.
            with locked(self.folder / "start.lock"):
                yield
        except OSError as error:
            raise ServerError(f"Cannot start a node in {self.folder}: {error}") from error

    def _check_same(self, running: Running) -> None:
        for name, value in self._chosen.items():
            if (actual := getattr(running, name)) != value:
                raise ServerError(
                    f"The node already runs with {name} {actual}, not {value}. "
                    "Run `es-dedup server stop` first."
                )

    def _prepare(self, report: Callable[[str], None]) -> Launch:
        last = json.loads(self._last_start.read_bytes()) if self._last_start.exists() else {}
        options = {"version": DEFAULT_VERSION, "heap": DEFAULT_HEAP, **last, **self._chosen}
        version = options["version"]
        if self.data.exists() and last.get("version") in VERSIONS[VERSIONS.index(version) + 1 :]:
            raise ServerError(
                f"OpenSearch {version} cannot open the data that {last['version']} wrote in "
                f"{self.data}. Set ES_DEDUP_HOME to another folder, or delete that data."
            )
        host = options.get("host") or secret_loopback()
        port = self._free_port(host, options.get("port"))
        opensearch_home = distribution.install_opensearch(
            version, self.folder, full_jdk=self._java_home is not None, report=report
        )
        java_home = self._java_home or distribution.install_java(self.folder)
        homes = self.folder, java_home, opensearch_home
        return Launch(*homes, version, host, port, options["heap"], self._settings)

    def _free_port(self, host: str, port: int | None) -> int:
        try:
            claim = claim_port(0 if self._any_port else port or DEFAULT_PORT, host)
        except OSError as error:
            if error.errno == errno.EADDRNOTAVAIL:
                raise ServerError(f"This system has no {host}. Pass --host {LOOPBACK}.") from error
            if port:
                raise ServerError(f"Port {port} is in use. Choose another with --port.") from error
            # Nobody relies on the port of a first start: the commands look it up.
            claim = claim_port(0, host)
        with claim:
            return int(claim.getsockname()[1])

    def _run(self, launch: Launch) -> Running:
        with locked(self.folder / RUNNING_FILE) as lock:
            lock.truncate(0)
            process = launch.spawn(lock)
            running = Running(process.pid, launch.port, launch.version, launch.heap, launch.host)
            lock.write(json.dumps(asdict(running)))
        try:
            self._wait_until_ready(process, running)
        except BaseException:
            process.kill()
            process.wait()
            raise
        # Collects the process when it ends, should this one live that long.
        threading.Thread(target=process.wait, daemon=True).start()
        return running

    def _wait_until_ready(self, process: "subprocess.Popen[bytes]", running: Running) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while not _is_ready(running):
            if process.poll() is not None:
                raise ServerError(
                    f"OpenSearch ended while starting (status {process.returncode}): "
                    f"{cause_of_death(self.folder)}\nIts log is {self.log}"
                )
            if time.monotonic() > deadline:
                raise ServerError(
                    f"OpenSearch was not ready after {_START_SECONDS} s. Its log is {self.log}"
                )
            time.sleep(_POLL_SECONDS)

    def _end(self, *, gently: bool) -> bool:
        """Signal the node and wait for it. True if it was running and has ended."""
        if not (running := self.status()):
            return False
        distribution.require_extra()
        import psutil

        try:
            with suppress(psutil.NoSuchProcess):
                process = psutil.Process(running.pid)
                # A folder shared with a container holds a pid that means something else here.
                if config_argument(self.folder) in process.cmdline():
                    (process.terminate if gently else process.kill)()
                elif self.status():
                    raise ServerError(
                        f"Process {running.pid} is not the node in {self.folder}, and was left "
                        "alone. Stop the node from where it was started."
                    )
        except psutil.AccessDenied as error:
            raise ServerError(f"The node (process {running.pid}) is another user's.") from error
        deadline = time.monotonic() + _STOP_SECONDS
        while self.status() == running:
            if time.monotonic() > deadline:
                if gently:
                    return False
                raise ServerError(f"The node (process {running.pid}) does not end.")
            time.sleep(_POLL_SECONDS)
        return True


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.IPv4Address(host).is_loopback
    except ValueError:
        return False


def _get(running: Running, path: str) -> dict[str, Any]:
    """The node's answer; empty if it gives none."""
    from http.client import HTTPConnection, HTTPException  # Slow to import, and heeds no proxy.

    connection = HTTPConnection(running.host, running.port, timeout=10)
    try:
        connection.request("GET", path)
        return dict(json.load(connection.getresponse()))
    except (OSError, HTTPException, ValueError):
        return {}
    finally:
        connection.close()


def _health(running: Running) -> str | None:
    status = _get(running, "/_cluster/health?local=true").get("status")
    return status if isinstance(status, str) else None


def _is_ready(running: Running) -> bool:
    """Whether our process, not one that took the port meanwhile, has opened all that it can."""
    nodes = _get(running, "/_nodes/_local/process").get("nodes", {})
    if [node["process"]["id"] for node in nodes.values()] != [running.pid]:
        return False
    health = _get(running, "/_cluster/health?timeout=1s&wait_for_events=languid")
    if health.get("timed_out", True):
        return False
    # An index that is red for good must not keep the user from starting the node to delete it.
    busy = ("initializing_shards", "number_of_in_flight_fetch", "number_of_pending_tasks")
    blocks = _get(running, "/_cluster/state/blocks").get("blocks", {})
    recovering = "1" in blocks.get("global", {})  # Block 1: the state is not yet read from disk.
    return health["status"] != "red" or not (recovering or any(health[name] for name in busy))
