"""The sign stage: from pieces of input to a corpus with its keys. No record outlives its task."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from es_dedup.documents import Document
from es_dedup.engine.corpus import Stored, put_away
from es_dedup.engine.judge import Judge
from es_dedup.engine.linking import Run
from es_dedup.files import Piece
from es_dedup.keys import Hashes, KeyField, Keys, hashes_of
from es_dedup.records.intake import Findings, Intake, OnReject
from es_dedup.results import Progress
from es_dedup.settings import Settings
from es_dedup.support.parallel import batched
from es_dedup.support.shelf import Held, Shelf
from es_dedup.support.tasks import Tasks

_CHUNK_DOCUMENTS, _CHUNK_CHARACTERS = 2000, 128_000  # a chunk's arrays fit the processor's cache
_PART_KEYS, _DOCUMENT_KEYS = 600_000, 10  # what a task holds at a time; a document counts too


class How(NamedTuple):
    """How one input is taken in."""

    judge: Judge
    is_reference: bool = False
    text_field: str | None = None  # of references
    goes_on: bool = False  # after a bad record
    day_first: bool | None = None
    is_again: bool = False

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
    known_labels: list[str]
    labels: NDArray[np.int32]  # places in `known_labels`


class Part(NamedTuple):
    """Documents that follow each other."""

    size: int
    documents: Stored
    runs: Mapping[KeyField, Held[Run]]
    columns: Held[Columns]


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
    taken = list(intake.gather(tasks.map(_sign, pieces, how, tasks.shelf), progress, size))
    # A piece whose own dates do not show their order is read again, now that the others' may.
    unsettled = [each for each in taken if isinstance(each, Piece)]
    how = how._replace(day_first=intake.ranking.day_first, is_again=True)
    again = intake.gather(tasks.map(_sign, unsettled, how, tasks.shelf))
    parts = [part for each in taken for part in (next(again) if isinstance(each, Piece) else each)]
    intake.require_any()
    return cast(list[Part], parts)


def _sign(piece: Piece, how: How, shelf: Shelf) -> tuple[list[Part] | Piece, Findings]:
    """A task. It gives the piece back if its dates could be read in two ways."""
    intake = how.intake(None)
    rest = chunks(intake.of_piece(piece, how.goes_on, piece.first), how.judge)
    parts = [_part(chain([first], rest), how, shelf, not piece.first) for first in rest]
    if intake.ranking.is_unsettled and not how.is_again:
        return piece, intake.findings(piece)._replace(rejected=[])
    return parts, intake.findings(piece)


def _part(rest: Iterator[list[Document]], how: How, shelf: Shelf, are_as_read: bool) -> Part:
    """Of the next chunks. Each is put away as soon as it is signed, while it is in the cache."""
    keys: dict[KeyField, list[Keys]] = {field: [] for field in how.judge.retrieval}
    rows: list[tuple[int, float, str, str, str]] = []

    def signed() -> Iterator[list[Document]]:
        count = 0
        while count < _PART_KEYS and (chunk := next(rest, None)):
            for field, own in how.judge.sign(chunk).items():
                keys[field].append(own)
                count += len(own.values) + _DOCUMENT_KEYS * len(chunk)
            for document in chunk if how.is_reference else ():
                document.rank = math.inf
            rows.extend([(len(d.text), d.rank, d.id, d.source, d.label) for d in chunk])
            yield chunk

    documents = put_away(signed(), shelf, are_as_read=are_as_read)
    joined = {field: Keys.join(each) for field, each in keys.items()}
    lengths, ranks, ids, sources, labels = zip(*rows, strict=True)
    known_sources, source_numbers = _numbered(sources)
    columns = Columns(
        {field: each.counts.astype(np.int32) for field, each in joined.items()},
        {field: each.share for field, each in joined.items()},
        np.array(lengths, np.int32),
        np.array(ranks, float),
        hashes_of(ids),
        hashes_of(known_sources)[source_numbers],
        *_numbered(labels),
    )
    runs = {field: shelf.put(Run.of(each, np.arange(len(rows)))) for field, each in joined.items()}
    return Part(len(rows), documents, runs, shelf.put(columns))


def _numbered(values: Sequence[str]) -> tuple[list[str], NDArray[np.int32]]:
    """The distinct values, and each one's place among them."""
    known = {value: number for number, value in enumerate(dict.fromkeys(values))}
    return list(known), np.fromiter(map(known.__getitem__, values), np.int32, len(values))
