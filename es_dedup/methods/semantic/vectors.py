"""Vectors as a document stores them, and the arithmetic on them."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from es_dedup.keys import mix

Stored = NDArray[np.int8]  # a direction in 8 bits a number; its cosine to the original is 0.9999
Floats = NDArray[np.float32]


def to_stored(vectors: NDArray[Any]) -> Stored:
    largest = np.maximum(np.abs(vectors).max(axis=-1, keepdims=True), 1e-30)
    return np.asarray(np.rint(vectors / largest * 127), np.int8)


def unit(vectors: NDArray[Any]) -> Floats:
    floats = vectors.astype(np.float32)
    floats /= np.sqrt(np.maximum((floats * floats).sum(axis=-1, keepdims=True), 1e-30))
    return floats


def mean_direction(vectors: Stored, weights: Sequence[int]) -> Stored:
    return to_stored(np.asarray(weights, np.float64) @ unit(vectors))


def scattered(seed: int, count: int) -> Floats:
    """Whole numbers spread nearly normally about 0. They come from a hash, and so never change."""
    hashes = mix(mix([seed]) + np.arange(1, count + 1, dtype=np.uint64))
    return np.asarray(np.bitwise_count(hashes), np.float32) - np.float32(32)


class Section(NamedTuple):
    tag: str
    digest: int  # of its normalised text
    start: int  # its passages are those of the document from `start` up to `stop`
    stop: int


class Embedded(NamedTuple):
    """A document's payload. It is enough to compare sections without reading the text again."""

    sections: list[Section]  # followed by WHOLE where there are several
    vectors: Stored  # a row for each section, then one for each passage

    @classmethod
    def unpack(cls, payload: bytes) -> Self:
        end = payload.index(b"\n")
        width, sections = msgspec.json.decode(payload[:end])
        vectors = np.frombuffer(payload, np.int8, offset=end + 1).reshape(-1, width)
        return cls(list(map(Section._make, sections)), vectors)

    def pack(self) -> bytes:
        header = json.dumps([self.vectors.shape[1], self.sections])
        return header.encode() + b"\n" + self.vectors.tobytes()

    @property
    def section_vectors(self) -> Stored:
        return self.vectors[: len(self.sections)]

    @property
    def passage_vectors(self) -> Stored:
        return self.vectors[len(self.sections) :]
