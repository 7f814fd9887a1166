"""What tasks hand to each other: values that stay in memory, or wait in a folder."""

import mmap
import os
import pickle
import secrets
from collections.abc import Iterable
from itertools import accumulate, pairwise
from typing import Any, BinaryIO, Generic, NamedTuple, Protocol, TypeVar

import mmh3

from es_dedup.errors import DedupError, spelled

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)

_ALIGNMENT = 64


class Held(Protocol[T_co]):
    def get(self) -> T_co: ...


class InMemory(Generic[T]):
    def __init__(self, value: T) -> None:
        self._value = value

    def get(self) -> T:
        return self._value


class _Filed(NamedTuple):
    path: str
    sizes: tuple[int, ...]  # of the pickle, then of each array

    def get(self) -> Any:
        """Arrays are mapped, so a task pays only for the part that it reads."""
        with opened(self.path) as file:
            whole = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
        starts = pairwise(accumulate(map(_aligned, self.sizes), initial=0))
        value, *arrays = (whole[a : a + n] for (a, _), n in zip(starts, self.sizes, strict=True))
        return pickle.loads(value, buffers=arrays)


class Shelf(NamedTuple):
    folder: str | None = None  # None keeps values in this process
    lasts: bool = False  # files are named by their content, alike on each run

    def put(self, value: T) -> Held[T]:
        if self.folder is None:
            return InMemory(value)
        arrays: list[pickle.PickleBuffer] = []
        blocks = [memoryview(pickle.dumps(value, 5, buffer_callback=arrays.append))]
        blocks += [each.raw() for each in arrays]
        padded = [b for each in blocks for b in (each, bytes(-len(each) % _ALIGNMENT))]
        return _Filed(self.write(padded), tuple(map(len, blocks)))

    def write(self, blocks: Iterable[Any], name: str | None = None) -> str:
        """A file that appears whole or not at all. Returns its path."""
        assert self.folder
        draft, hasher = os.path.join(self.folder, secrets.token_hex(16)), mmh3.mmh3_x64_128()
        try:
            with open(draft + ".part", "wb") as file:
                for block in blocks:
                    file.write(block)
                    hasher.update(block if self.lasts and not name else b"")
            name = name or (hasher.digest().hex() if self.lasts else os.path.basename(draft))
            path = os.path.join(self.folder, name[:2] * self.lasts, name)
            os.makedirs(os.path.dirname(path), exist_ok=True)
            os.replace(file.name, path)
        except OSError as error:
            if error.filename and not str(error.filename).startswith(self.folder):
                raise  # from making the blocks
            raise DedupError(
                f"cannot write to {self.folder}: {error.strerror}. Tasks keep their files there; "
                f"name another folder in {spelled('work_dir')}"
            ) from None
        return path

    def read(self, name: str) -> bytes | None:
        assert self.folder
        try:
            with open(os.path.join(self.folder, name[:2], name), "rb") as file:
                return file.read()
        except FileNotFoundError:
            return None


def opened(path: str) -> BinaryIO:
    """A file that a shelf has written."""
    try:
        return open(path, "rb")
    except FileNotFoundError:
        raise DedupError(
            f"{path} is missing. Every worker must see the same {spelled('work_dir')}, "
            "and it may only be deleted as a whole"
        ) from None


def _aligned(size: int) -> int:
    return size + -size % _ALIGNMENT
