"""Output that appears whole or not at all."""

import os
import secrets
import shutil
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

from es_dedup.errors import DedupError

_waiting: ContextVar[ExitStack | None] = ContextVar("waiting", default=None)


@contextmanager
def atomic_output(path: str | Path) -> Iterator[BinaryIO]:
    """A binary file that replaces `path` if the block ends well. `-` is standard output."""
    with _explained(path):
        if str(path) == "-":
            sys.stdout.flush()
            yield sys.stdout.buffer
            sys.stdout.buffer.flush()
        elif is_stream(path):
            with open(path, "ab") as file:
                yield file
        else:
            with ExitStack() as stack:
                draft = stack.enter_context(_draft(path))
                yield draft
                draft.flush()
                os.fsync(draft.fileno())
                if waiting := _waiting.get():
                    waiting.push(stack.pop_all())


@contextmanager
def atomic_folder(path: str | Path, places: Iterable[Path]) -> Iterator[Path]:
    """A hidden folder, whose files move into `path` if the block ends well.

    What an earlier run left at one of `places`, and this one does not write, is removed.
    """
    with _explained(path), ExitStack() as stack:
        draft = stack.enter_context(_draft_folder(path, places))
        token = _waiting.set(None)  # thousands of shards cannot all wait as open files
        try:
            yield draft
        finally:
            _waiting.reset(token)
        if waiting := _waiting.get():
            waiting.push(stack.pop_all())


@contextmanager
def outputs_together() -> Iterator[None]:
    """Hold back the outputs written in this block until all of them are complete."""
    with ExitStack() as waiting:
        token = _waiting.set(waiting)
        try:
            yield
        finally:
            _waiting.reset(token)


def is_stream(path: str | Path) -> bool:
    """Is this standard output, a pipe or a device, which cannot be replaced?"""
    if str(path) in ("-", "/dev/stdout", "/dev/stderr"):
        return True
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))


@contextmanager
def _draft(path: str | Path) -> Iterator[BinaryIO]:
    target = Path(os.path.realpath(path))
    hidden = target.with_name(_hidden_name())
    nameless = _nameless_file(target.parent)
    file = nameless or open(hidden, "xb", buffering=1 << 20)  # noqa: SIM115
    try:
        if target.exists() and os.name == "posix":
            with suppress(PermissionError):  # a file system without modes
                os.fchmod(file.fileno(), stat.S_IMODE(target.stat().st_mode))
        yield file
        with _explained(path):
            if nameless:
                # Python only follows the link when it is given a folder's descriptor, used or not.
                os.link(f"/proc/self/fd/{file.fileno()}", hidden, src_dir_fd=file.fileno())
            file.close()
            os.replace(hidden, target)
    finally:
        with suppress(OSError):  # closing flushes again, which fails again on a full disk
            file.close()
        hidden.unlink(missing_ok=True)


@contextmanager
def _draft_folder(path: str | Path, places: Iterable[Path]) -> Iterator[Path]:
    target = Path(os.path.realpath(path))
    exists = target.exists()  # then it may be a file system of its own
    hidden = (target if exists else target.parent) / _hidden_name()
    hidden.mkdir()
    try:
        yield hidden
        with _explained(path):
            if not exists:
                hidden.rename(target)
                return
            made = [file.relative_to(hidden) for file in hidden.rglob("*") if file.is_file()]
            for place in made:
                (target / place).parent.mkdir(parents=True, exist_ok=True)
            for place in made:
                os.replace(hidden / place, target / place)
            for place in set(places).difference(made):
                (target / place).unlink(missing_ok=True)
    finally:
        shutil.rmtree(hidden, ignore_errors=True)


def _hidden_name() -> str:
    return f".es-dedup-{secrets.token_hex(8)}.part"


def _nameless_file(folder: Path) -> BinaryIO | None:
    """A file that the system removes even if we are killed, where it has such files (Linux)."""
    if hasattr(os, "O_TMPFILE") and os.path.isdir("/proc/self/fd"):
        with suppress(OSError):
            return open(os.open(folder, os.O_TMPFILE | os.O_WRONLY, 0o666), "wb", buffering=1 << 20)
    return None


@contextmanager
def _explained(path: str | Path) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # `| head` is no fault
    except OSError as error:
        raise DedupError(f"cannot write {path}: {error.strerror or error}") from None
