"""The sign stage: from pieces of input to a corpus with its keys. No record outlives its task."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sized
from contextlib import suppress
from typing import Any, NamedTuple

import mmh3
import numpy as np
from numpy.typing import NDArray

from es_dedup.documents import Document, Rejected
from es_dedup.engine.corpus import Packed
from es_dedup.engine.judge import Judge
from es_dedup.engine.linking import Run
from es_dedup.keys import Hashes, KeyField, Keys
from es_dedup.records.intake import Findings, Intake, OnReject
from es_dedup.records.pieces import Piece
from es_dedup.results import Progress
from es_dedup.settings import Settings
from es_dedup.support.parallel import batched
from es_dedup.support.shelf import Held, Shelf
from es_dedup.support.tasks import Tasks

_CHUNK_DOCUMENTS, _CHUNK_CHARACTERS = 2000, 128_000  # a chunk's arrays fit the processor's cache
_PART_CHARACTERS, _DOCUMENT_CHARACTERS = 5_000_000, 300  # what a task holds at a time


class How(NamedTuple):
    """How one input is taken in."""

    judge: Judge
    is_reference: bool = False
    text_field: str | None = None  # of references
    goes_on: bool = False  # after a bad record
    day_first: bool | None = None

    @property
    def settings(self) -> Settings:
        named = {"text_field": self.text_field} if self.text_field else {}
        return self.judge.settings.model_copy(update=named)

    def intake(self, on_reject: OnReject | None) -> Intake:
        intake = Intake(
            self.settings,
            self.judge.method,
            on_reject,
            is_reference=self.is_reference,
            guesses_text=not self.text_field,
        )
        intake.ranking.day_first = self.day_first
        return intake


class Columns(NamedTuple):
    """An entry for each document of a part."""

    counts: Mapping[KeyField, NDArray[np.int32]]
    shares: Mapping[KeyField, NDArray[np.float64]]
    lengths: NDArray[np.int32]
    ranks: NDArray[np.float64]
    ids: Hashes
    sources: Hashes
    labels: NDArray[np.int32]  # places in `known_labels`
    known_labels: list[str]


class Part(NamedTuple):
    """Documents that follow each other."""

    size: int
    documents: Held[Packed | list[Document]]
    runs: Mapping[KeyField, Held[Run]]
    columns: Held[Columns]


class _Read(NamedTuple):
    parts: list[Part]
    rejected: list[Rejected]
    findings: Findings
    is_unsettled: bool  # its dates could be read in two ways


def chunks(documents: Iterable[Document], judge: Judge) -> Iterator[list[Document]]:
    most = min(_CHUNK_DOCUMENTS, judge.method.batch_size)
    return batched(documents, most, lambda document: len(document.text), _CHUNK_CHARACTERS)


def read_parts(
    pieces: Iterable[Piece],
    how: How,
    intake: Intake,
    tasks: Tasks,
    progress: Progress,
    size: int = 0,
) -> list[Part]:
    """Sign the pieces. `intake` learns what they hold. `size` is that of all, if it is known."""
    waiting: list[Piece | None] = []
    results: list[_Read] = []
    count = done = 0

    def noted() -> Iterator[Piece]:
        for piece in pieces:
            waiting.append(piece)
            yield piece

    def reject(read: _Read) -> None:
        for bad in read.rejected:
            intake.reject(bad)
        read.rejected.clear()

    for number, read in enumerate(tasks.map(_sign, noted(), how, tasks.shelf)):
        results.append(read)
        intake.absorb(read.findings)
        piece, own = waiting[number], sum(part.size for part in read.parts)
        count, done = count + own, done + (piece.size if piece else 0)
        progress("Reading", own, max(count * size // max(done, 1), count) if size else None)
        if not read.is_unsettled:
            waiting[number] = None
            reject(read)
    # A piece whose own dates do not show their order is read again, now that the others' may.
    again = {number: piece for number, piece in enumerate(waiting) if piece}
    how = how._replace(day_first=intake.ranking.day_first)
    for number, read in zip(again, tasks.map(_sign, again.values(), how, tasks.shelf), strict=True):
        results[number] = read
        intake.absorb(read.findings)
        reject(read)
    intake.require_any()
    return [part for read in results for part in read.parts]


def _sign(piece: Piece, how: How, shelf: Shelf) -> _Read:
    """A task. The caller raises the error for a bad record, as it knows which is the first."""
    rejected: list[Rejected] = []

    def on_reject(bad: Rejected) -> None:
        rejected.append(bad)
        if not how.goes_on:
            raise _StopError

    intake, judge, parts = how.intake(on_reject), how.judge, []
    documents = intake.numbered(piece.items, distinct_ids=False, first=piece.first)
    signed = ((chunk, judge.sign(chunk)) for chunk in chunks(documents, judge))
    are_as_read = not isinstance(piece.items, Sized)
    with suppress(_StopError):
        for some in batched(signed, _PART_CHARACTERS, _weight, _PART_CHARACTERS):
            own = [document for chunk, _ in some for document in chunk]
            for document in own if how.is_reference else ():
                document.rank = math.inf
            keys = {f: Keys.join([each[f] for _, each in some]) for f in judge.retrieval}
            packed = Packed.of(own, are_as_read=are_as_read) if shelf.folder else own
            parts.append(_part(own, shelf.put(packed), keys, shelf))
    return _Read(parts, rejected, intake.findings(), intake.ranking.is_unsettled)


class _StopError(Exception):
    pass


def _weight(signed: tuple[list[Document], Any]) -> int:
    return sum(len(d.text) + len(d.raw) // 2 + _DOCUMENT_CHARACTERS for d in signed[0])


def _part(
    documents: list[Document],
    held: Held[Packed | list[Document]],
    keys: Mapping[KeyField, Keys],
    shelf: Shelf,
) -> Part:
    known: dict[str, int] = {}
    labels = [known.setdefault(each.label, len(known)) for each in documents]
    columns = Columns(
        {field: each.counts.astype(np.int32) for field, each in keys.items()},
        {field: each.share for field, each in keys.items()},
        np.array([len(each.text) for each in documents], np.int32),
        np.array([each.rank for each in documents], float),
        _hashes([each.id for each in documents]),
        _hashes([each.source for each in documents]),
        np.array(labels, np.int32),
        list(known),
    )
    everyone = np.arange(len(documents))
    runs = {field: shelf.put(Run.of(each, everyone)) for field, each in keys.items()}
    return Part(len(documents), held, runs, shelf.put(columns))


def _hashes(texts: list[str]) -> Hashes:
    encoded = [text.encode("utf-8", "surrogatepass") for text in texts]
    return np.frombuffer(b"".join(map(mmh3.mmh3_x64_128_digest, encoded)), "<u8")[::2].copy()
