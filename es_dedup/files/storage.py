"""Where files are: on this machine, or on S3, which fsspec reaches."""

import os
import stat
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, cast

from es_dedup.errors import DedupError, InputError, needs_extra

SCHEME = "s3://"
_REQUESTS, _REQUEST_BYTES = 10, 16 << 20


class Status(NamedTuple):
    """Of a regular file."""

    size: int
    version: str  # changes when the file does


def is_remote(name: str | Path) -> bool:
    return isinstance(name, str) and name.startswith(SCHEME)


def filesystem(name: str | Path) -> Any:
    """Credentials, the region and `AWS_ENDPOINT_URL` are found as by AWS's own tools."""
    if not find_spec("s3fs"):
        raise InputError(needs_extra(f"{name}: S3", "s3"))
    import fsspec

    # Other processes write here, so a remembered listing would be stale.
    return fsspec.filesystem("s3", use_listings_cache=False, default_block_size=_REQUEST_BYTES)


@contextmanager
def reached(name: str | Path) -> Iterator[Any]:
    """The file system, for a few requests. Its errors are of many types, and get one message."""
    try:
        yield filesystem(name)
    except (DedupError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"{name}: {error}") from None


def is_fault(error: Exception) -> bool:
    """Is this the client's own error, such as a lost connection, which s3fs passes on as it is?"""
    return type(error).__module__.startswith(("botocore", "aiobotocore", "aiohttp"))


def each(request: Callable[..., object], *arguments: Iterable[str]) -> None:
    """Many requests at a time. fsspec's own way would take a `[` in a name for a pattern."""
    with ThreadPoolExecutor(_REQUESTS) as pool:
        list(pool.map(request, *arguments))


def status_of(name: str | Path) -> Status | None:
    """None for a folder, a pipe, standard input, or what is not there."""
    if is_remote(name):
        return _remote_status(_described(name))
    if str(name) == "-" or not os.path.exists(name):
        return None
    found = os.stat(name)
    return Status(found.st_size, str(found.st_mtime_ns)) if stat.S_ISREG(found.st_mode) else None


def exists(name: str | Path) -> bool:
    return bool(_described(name)) if is_remote(name) else os.path.exists(name)


def is_folder(name: str | Path) -> bool:
    if is_remote(name):
        return _described(name).get("type") == "directory"
    return str(name) != "-" and os.path.isdir(name)


def full_name(name: str | Path) -> str:
    return str(name).rstrip("/") if is_remote(name) else os.path.abspath(name)


def below(folder: str | Path, place: str) -> str:
    """The name of what is in a folder. `place` has forward slashes."""
    return f"{full_name(folder)}/{place}" if is_remote(folder) else str(Path(folder, place))


def place_in(folder: str, name: str) -> str:
    """The reverse of `below`."""
    if is_remote(name):
        return name[len(full_name(folder)) + 1 :]
    return Path(os.path.relpath(name, folder)).as_posix()


def open_input(name: str) -> BinaryIO:
    return cast(BinaryIO, (filesystem(name).open if is_remote(name) else open)(name, "rb"))


def files_in(folder: str) -> dict[str, Status | None]:
    """Every file at any depth, in name order, without hidden ones."""
    if not is_remote(folder):
        return {name: status_of(name) for name in _walk(folder, set())}
    with reached(folder) as remote:
        found = {SCHEME + key: own for key, own in remote.find(folder, detail=True).items()}
    steps = {name: place_in(folder, name).split("/") for name in found}
    return {
        name: _remote_status(found[name])
        for name in sorted(found, key=steps.__getitem__)
        if steps[name][-1] and not any(map(_is_hidden, steps[name]))  # a console's empty folders
    }


def _walk(folder: str, seen: set[str]) -> Iterator[str]:
    try:
        entries = sorted(Path(folder).iterdir())
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}") from None
    seen.add(os.path.realpath(folder))
    for entry in entries:
        if _is_hidden(entry.name):
            continue
        if not entry.is_dir():
            yield str(entry)
        elif os.path.realpath(entry) not in seen:  # links may go round in a circle
            yield from _walk(str(entry), seen)


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$", "__MACOSX"))


def _described(name: str | Path) -> dict[str, Any]:
    with reached(name) as remote:
        try:
            return dict(remote.info(full_name(name)))
        except FileNotFoundError:
            return {}


def _remote_status(described: dict[str, Any]) -> Status | None:
    if described.get("type") != "file":
        return None
    return Status(described["size"], described.get("ETag", ""))
