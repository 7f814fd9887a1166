"""Signing a stream of documents on every core, while it is still being read."""

import time
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any

from es_dedup.documents import Document
from es_dedup.methods.base import Method, Signed
from es_dedup.support.forking import in_forks
from es_dedup.support.parallel import batched, map_ahead

_CHUNK_DOCUMENTS, _CHUNK_CHARACTERS = 2000, 128_000  # a chunk's arrays fit the processor's cache
_FIRST_WAVE_SECONDS = 0.25  # of reading
_WAVE_CHUNKS, _WAVE_DOCUMENTS = 300, 100_000
_FORK_CHUNKS = 2  # fewer are not worth a process

Chunk = list[Document]
Marks = list[tuple[str, bytes]]  # each document's label and payload


def sign_on_threads(
    method: Method[Any], documents: Iterable[Document], workers: int
) -> Iterator[tuple[Chunk, Signed]]:
    """The documents in order, a chunk at a time, with their keys."""
    return map_ahead(lambda chunk: (chunk, method.sign(chunk)), _chunks(method, documents), workers)


def sign_in_forks(
    method: Method[Any], documents: Iterable[Document], workers: int
) -> Iterator[tuple[Chunk, Signed]]:
    """The same. Each wave of chunks gets new forks, which is cheaper than sending them texts.

    Waves are few, as every page that either side writes after a fork is copied.
    """

    def sign(wave: list[Chunk], number: int) -> tuple[Signed, Marks]:
        return method.sign(wave[number]), [(each.label, each.payload) for each in wave[number]]

    chunks = _chunks(method, documents)
    for chunk in islice(chunks, 1):  # the forks inherit the tables that this loads
        yield chunk, method.sign(chunk)
    deadline = time.monotonic() + _FIRST_WAVE_SECONDS
    wave: list[Chunk] = []
    while time.monotonic() < deadline and _read_on(chunks, wave):
        pass
    while wave or _read_on(chunks, wave):
        following: list[Chunk] = []
        forks = min(workers, len(wave) // _FORK_CHUNKS)
        with in_forks(partial(sign, wave), len(wave), forks if forks > 1 else 0) as results:
            for number, (chunk, result) in enumerate(zip(wave, results, strict=True)):
                keys, marks = result or sign(wave, number)
                for document, (label, payload) in zip(chunk, marks, strict=True):
                    document.label, document.payload = label, payload
                yield chunk, keys
                for _ in range(2):
                    _read_on(chunks, following)
        wave = following


def _read_on(chunks: Iterator[Chunk], wave: list[Chunk]) -> bool:
    """Add a chunk to the wave, unless the wave is full or the input has ended."""
    if len(wave) >= _WAVE_CHUNKS or sum(map(len, wave)) >= _WAVE_DOCUMENTS:
        return False
    wave += (read := list(islice(chunks, 1)))
    return bool(read)


def _chunks(method: Method[Any], documents: Iterable[Document]) -> Iterator[Chunk]:
    most = min(_CHUNK_DOCUMENTS, method.batch_size)
    return batched(documents, most, lambda document: len(document.text), _CHUNK_CHARACTERS)
