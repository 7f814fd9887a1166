"""What tasks hand to each other: values that stay in memory, or wait in a folder."""

import mmap
import os
import pickle
import secrets
from itertools import accumulate, pairwise
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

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
        try:
            with open(self.path, "rb") as file:
                whole = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
        except FileNotFoundError:
            raise DedupError(
                f"{self.path} is missing. Every worker must see the same {spelled('work_dir')}, "
                "and it may only be deleted as a whole"
            ) from None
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
        name = _digest(padded) if self.lasts else secrets.token_hex(16)
        return _Filed(self.write(name, padded), tuple(map(len, blocks)))

    def write(self, name: str, blocks: list[Any]) -> str:
        """A file that appears whole or not at all. Returns its path."""
        assert self.folder
        path = os.path.join(self.folder, name[:2], name)
        draft = f"{path}.{secrets.token_hex(4)}.part"
        try:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(draft, "wb") as file:
                file.writelines(blocks)
            os.replace(draft, path)
        except OSError as error:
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


def _digest(blocks: list[Any]) -> str:
    hasher = mmh3.mmh3_x64_128()
    for block in blocks:
        hasher.update(block)
    return hasher.digest().hex()


def _aligned(size: int) -> int:
    return size + -size % _ALIGNMENT
