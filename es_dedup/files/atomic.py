"""Output that appears whole or not at all."""

import os
import secrets
import shutil
import stat
import sys
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

from es_dedup.errors import DedupError
from es_dedup.files import storage
from es_dedup.support.signals import uninterrupted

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
                if storage.is_remote(path):
                    draft = stack.enter_context(_remote_draft(str(path)))
                    yield draft
                    draft.close()
                else:
                    draft = stack.enter_context(_draft(path))
                    yield draft
                    draft.flush()
                    os.fsync(draft.fileno())
                if waiting := _waiting.get():
                    waiting.push(stack.pop_all())


@contextmanager
def atomic_folder(path: str | Path, places: Collection[str]) -> Iterator[str]:
    """A hidden folder for files at `places`, which move into `path` if the block ends well.

    What an earlier run left at one of `places`, and this one does not write, is removed.
    """
    with _explained(path), ExitStack() as stack:
        start = _remote_draft_folder if storage.is_remote(path) else _draft_folder
        draft = stack.enter_context(start(path, places))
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
    if _waiting.get():
        yield
        return
    with ExitStack() as around, ExitStack() as waiting:
        token = _waiting.set(waiting)
        try:
            yield
        finally:
            _waiting.reset(token)
        around.enter_context(uninterrupted())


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
def _draft_folder(path: str | Path, places: Collection[str]) -> Iterator[str]:
    target = Path(os.path.realpath(path))
    exists = target.exists()  # then it may be a file system of its own
    hidden = (target if exists else target.parent) / _hidden_name()
    new, old = hidden / "new", hidden / "old"
    try:
        # Here, so that a task on a machine that does not see this folder fails.
        for folder in {new, old, *((new / place).parent for place in places)}:
            folder.mkdir(parents=True, exist_ok=True)
        yield str(new)
        with _explained(path), uninterrupted():
            if not exists:
                new.rename(target)
                return
            made = {file.relative_to(new).as_posix() for file in new.rglob("*") if file.is_file()}
            moves = []
            for number, place in enumerate(sorted({*made, *places})):
                if os.path.lexists(target / place):
                    moves.append((target / place, old / str(number)))
                if place in made:
                    moves.append((new / place, target / place))
            _move_all(moves)
    finally:
        shutil.rmtree(hidden, ignore_errors=True)


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """Or none, if one fails."""
    with ExitStack() as undoing:
        for origin, goal in moves:
            goal.parent.mkdir(parents=True, exist_ok=True)
            os.replace(origin, goal)
            undoing.callback(os.rename, goal, origin)
        undoing.pop_all()


@contextmanager
def _remote_draft(path: str) -> Iterator[BinaryIO]:
    """An upload in parts, which S3 shows only when it is completed."""
    file = storage.filesystem(path).open(path, "wb", autocommit=False)
    try:
        yield file
        with _explained(path):
            file.commit()
    except BaseException:
        with suppress(Exception):
            file.discard()
        file.closed = True  # or it would upload the rest when it is collected
        raise


@contextmanager
def _remote_draft_folder(path: str | Path, places: Collection[str]) -> Iterator[str]:
    """S3 cannot rename, so the server copies each object."""
    remote, hidden = storage.filesystem(path), storage.below(path, _hidden_name())
    try:
        yield hidden
        with _explained(path), uninterrupted():
            made = [name[len(hidden) + 1 :] for name in storage.files_in(hidden)]
            stale = {storage.below(path, place) for place in set(places).difference(made)}
            storage.each(
                remote.cp_file,
                *([storage.below(own, place) for place in made] for own in (hidden, path)),
            )
            storage.each(
                remote.rm_file, stale.intersection(storage.files_in(str(path)) if stale else ())
            )
    finally:
        with suppress(Exception):
            storage.each(remote.rm_file, storage.files_in(hidden))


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
    except Exception as error:
        if storage.is_remote(path) and storage.is_fault(error):
            raise DedupError(f"cannot write {path}: {error}") from None
        raise
