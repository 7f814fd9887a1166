"""The sign stage: from pieces of input to a corpus with its keys. No record outlives its task."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import suppress
from typing import Any, NamedTuple

import mmh3
import numpy as np
from numpy.typing import NDArray

from es_dedup.documents import Document, Rejected
from es_dedup.engine.choosing import Signed
from es_dedup.engine.corpus import Corpus, Packed
from es_dedup.engine.judge import Judge
from es_dedup.engine.linking import Flags, Run
from es_dedup.engine.rounds import Keyed
from es_dedup.keys import Hashes, Ints, KeyField, Keys, first_of_run
from es_dedup.records.intake import Findings, Intake, OnReject, repeated_id
from es_dedup.records.pieces import Piece
from es_dedup.results import Progress
from es_dedup.settings import Settings
from es_dedup.support.parallel import batched
from es_dedup.support.shelf import Held, Shelf
from es_dedup.support.tasks import Tasks

_CHUNK_DOCUMENTS, _CHUNK_CHARACTERS = 2000, 128_000  # a chunk's arrays fit the processor's cache
_PART_CHARACTERS, _DOCUMENT_CHARACTERS = 8_000_000, 300  # what a task holds at a time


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


class Part(NamedTuple):
    """Documents that follow each other. The arrays have an entry for each."""

    documents: Held[Packed | list[Document]]
    runs: Mapping[KeyField, Held[Run]]
    counts: Mapping[KeyField, NDArray[np.int32]]
    shares: Mapping[KeyField, NDArray[np.float64]]
    lengths: NDArray[np.int32]
    ranks: NDArray[np.float64]
    names: Hashes  # (n, 2): hashes of its id, and of its source
    labels: tuple[list[str], NDArray[np.int32]]  # those that occur, and the number of its own


class _Read(NamedTuple):
    parts: list[Part]
    rejected: list[Rejected]
    findings: Findings
    is_unsettled: bool  # its dates could be read in two ways


def chunks(documents: Iterable[Document], judge: Judge) -> Iterator[list[Document]]:
    most = min(_CHUNK_DOCUMENTS, judge.method.batch_size)
    return batched(documents, most, lambda document: len(document.text), _CHUNK_CHARACTERS)


def in_turn(ranks: NDArray[Any], arrivals: NDArray[Any]) -> Ints | None:
    """The positions in the order of `Document.place`, or None if they are in it already."""
    order = np.lexsort((arrivals.astype(np.int64), -ranks.astype(float)))
    return None if (order[1:] > order[:-1]).all() else order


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
        piece, own = waiting[number], sum(len(part.lengths) for part in read.parts)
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
    everyone = np.arange(len(documents))
    names = [_hashes([d.id for d in documents]), _hashes([d.source for d in documents])]
    labels: dict[str, int] = {}
    numbers = [labels.setdefault(each.label, len(labels)) for each in documents]
    return Part(
        held,
        {field: shelf.put(Run.of(each, everyone)) for field, each in keys.items()},
        {field: each.counts.astype(np.int32) for field, each in keys.items()},
        {field: each.share for field, each in keys.items()},
        np.array([len(each.text) for each in documents], np.int32),
        np.array([each.rank for each in documents], float),
        np.stack(names, axis=1),
        (list(labels), np.array(numbers, np.int32)),
    )


def _hashes(texts: list[str]) -> Hashes:
    encoded = [text.encode("utf-8", "surrogatepass") for text in texts]
    return np.frombuffer(b"".join(map(mmh3.mmh3_x64_128_digest, encoded)), "<u8")[::2]


def joined(parts: Sequence[Part], judge: Judge) -> tuple[Corpus, Signed, dict[KeyField, Keyed]]:
    counts = [len(part.lengths) for part in parts]
    corpus, firsts = Corpus([part.documents for part in parts], counts), np.cumsum([0, *counts])
    corpus.number()
    signed = Signed(
        corpus,
        _column([part.lengths for part in parts]),
        {f: _column([part.counts[f] for part in parts]) for f in judge.retrieval},
        {f: _column([part.shares[f] for part in parts]) for f in judge.retrieval},
    )
    keys = {
        field: Keyed(
            [
                (part.runs[field], first)
                for part, first in zip(parts, firsts.tolist(), strict=False)
            ],
            int(signed.counts[field].sum()),
        )
        for field in judge.retrieval
    }
    return corpus, signed, keys


def turns_of(parts: Sequence[Part]) -> Ints | None:
    ranks = _column([part.ranks for part in parts])
    return None if (ranks[1:] <= ranks[:-1]).all() else in_turn(ranks, np.arange(len(ranks)))


def labels_of(parts: Sequence[Part]) -> NDArray[Any]:
    return _column([np.array(part.labels[0], object)[part.labels[1]] for part in parts])


def check_ids(parts: Sequence[Part], corpus: Corpus, intake: Intake) -> tuple[Flags, bool]:
    """Reject the documents that repeat an id of their file. `parts` are the corpus's last.

    Returns which documents are left, and whether two files use one id.
    """
    is_left = np.ones(len(corpus), bool)
    ids = _column([part.names[:, 0] for part in parts])
    if first_of_run(np.sort(ids)).all():
        return is_left, False
    placed = ids ^ _column([part.names[:, 1] for part in parts]) * np.uint64(3)
    is_first = first_of_run(placed[order := placed.argsort(kind="stable")])
    order += len(corpus) - len(ids)
    repeats = np.stack([order, order[is_first][is_first.cumsum() - 1]], axis=1)[~is_first]
    both = corpus.each(repeats[repeats[:, 0].argsort()].ravel().tolist())
    for document, earlier in zip(both, both, strict=True):
        if (document.id, document.source) == (earlier.id, earlier.source):
            is_left[document.arrival] = False
            error = repeated_id(document, earlier.source, earlier.line)
            intake.reject(Rejected(str(error), document.record))
    return is_left, bool(first_of_run(np.sort(ids)).sum() < is_first.sum())


def _column(arrays: list[NDArray[Any]]) -> NDArray[Any]:
    return np.concatenate(arrays) if arrays else np.empty(0, np.int64)
