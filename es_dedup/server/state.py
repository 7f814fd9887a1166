"""Where a node keeps its files, and whether it runs. Needs nothing from the extra `server`."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import platformdirs

LOOPBACK = "127.0.0.1"
RUNNING_FILE = "running.json"


@dataclass(frozen=True)
class Running:
    """A node whose process is alive."""

    pid: int
    port: int
    version: str
    heap: str
    host: str = LOOPBACK

    @property
    def url(self) -> str:
        return f"http://{self.host}:{self.port}"


def is_root() -> bool:
    return sys.platform != "win32" and os.geteuid() == 0


def node_folder(home: str | Path | None = None) -> Path:
    """The node's folder in `home`, else in ES_DEDUP_HOME, else in the user's data folder."""
    # Root's node runs as an unprivileged user, who cannot enter root's own folders.
    default = "/var/lib/es-dedup" if is_root() else platformdirs.user_data_dir("es-dedup")
    return (
        Path(home or os.environ.get("ES_DEDUP_HOME") or default).expanduser().resolve() / "server"
    )


@contextmanager
def locked(path: Path) -> Iterator[TextIO]:
    """Open `path` and wait for its lock, which lasts until every process has closed the file."""
    import fcntl  # Windows lacks it, and must still be able to ask for `running_url`.

    with path.open("a", encoding="utf-8") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield file


def read_running(folder: Path) -> Running | None:
    """The node that runs in `folder`, if any.

    The node's process holds the file's lock for as long as it lives, so a file left by a crash or
    a reboot is never believed, whoever has its pid or its port by now.
    """
    path = folder / RUNNING_FILE
    if not path.exists():
        return None
    import fcntl

    with path.open(encoding="utf-8") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            # The file is empty for the instant between taking the lock and knowing the pid.
            if text := file.read():
                return Running(**json.loads(text))
    return None


def running_url() -> str | None:
    """The URL of the node that `es-dedup server start` runs, or None. Makes no request."""
    running = read_running(node_folder())
    return running.url if running else None
