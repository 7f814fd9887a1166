"""Caches for what methods work out from a text."""

from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeVar, cast

T = TypeVar("T")

_ENTRY_CHARACTERS = 150  # what an entry costs beyond its text


class cached_property(Generic[T]):
    """Before Python 3.12, that of `functools` takes a lock, which costs more than many of ours."""

    def __init__(self, compute: Callable[[Any], T]) -> None:
        self._compute, self._name = compute, compute.__name__

    def __get__(self, instance: object, owner: type | None = None) -> T:
        if instance is None:  # as for `help`
            return cast(T, self)
        value = instance.__dict__[self._name] = self._compute(instance)
        return value


class TextCache(Generic[T]):
    """Keeps recent results of `compute`, which takes texts in batches, up to so many characters.

    There are two generations: when the young one is full, the old one is dropped. Threads need no
    lock, as a race costs only a repeated computation.
    """

    def __init__(self, compute: Callable[[list[str]], list[T]], characters: int = 400_000) -> None:
        self._compute, self._characters = compute, characters
        self._young: dict[str, T] = {}
        self._old: dict[str, T] = {}
        self._size = 0

    def fill(self, texts: Iterable[str]) -> None:
        missing = [text for text in dict.fromkeys(texts) if self._recall(text) is None]
        if missing:
            for text, value in zip(missing, self._compute(missing), strict=True):
                self._store(text, value)

    def __getitem__(self, text: str) -> T:
        value = self._young.get(text)
        if value is None and (value := self._recall(text)) is None:
            value = self._compute([text])[0]
            self._store(text, value)
        return value

    def _recall(self, text: str) -> T | None:
        value = self._young.get(text)
        if value is None and (value := self._old.get(text)) is not None:
            self._store(text, value)
        return value

    def _store(self, text: str, value: T) -> None:
        if self._size > self._characters and len(self._young) > 1:
            self._old, self._young, self._size = self._young, {}, 0
        self._young[text] = value
        self._size += len(text) + _ENTRY_CHARACTERS
