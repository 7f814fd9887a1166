"""Going through a corpus in tasks, as `strip` and `decontaminate` both do."""

from array import array
from collections.abc import Callable, Iterator, Mapping, Sequence, Sized
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple, cast

from es_dedup.documents import Document
from es_dedup.engine.corpus import Corpus, Stored, put_away
from es_dedup.files import Piece, Reading
from es_dedup.records.intake import Findings, Intake, OnReject, Records
from es_dedup.records.pieces import pieces_of
from es_dedup.results import Progress
from es_dedup.settings import Settings
from es_dedup.support.parallel import batched
from es_dedup.support.shelf import Held, Shelf
from es_dedup.support.tasks import Tasks

_BATCH_CHARACTERS, _RECORD_WEIGHT = 4_000_000, 300  # what a task holds at a time
_CHUNK_DOCUMENTS, _CHUNK_CHARACTERS = 4000, 250_000  # a chunk's arrays fit the processor's cache


class Job(NamedTuple):
    """What each task does with its documents. Both functions must pickle."""

    work: Callable[[list[Document], Any], Any]  # is also given what all tasks share
    text_of: Callable[[Document], str] | None = None
    keeps_documents: bool = True


class Batch(NamedTuple):
    """Documents that follow each other."""

    held: Stored | None
    places: list[tuple[str, Sequence[int]]]  # each source, with the documents' lines in it
    found: Any  # by the job's `work`

    @property
    def size(self) -> int:
        return sum(len(lines) for _, lines in self.places)

    @property
    def corpus(self) -> Corpus:
        assert self.held
        return Corpus([self.held], [self.size])


class Scan:
    def __init__(self, records: Records, settings: Settings, tasks: Tasks) -> None:
        self._records, self._settings, self._tasks = records, settings, tasks
        is_list = isinstance(records, list | tuple) and all(isinstance(r, Mapping) for r in records)
        self._given = list(records) if is_list else []

    def batches(
        self, job: Job, shared: Any, on_reject: OnReject | None, progress: Progress
    ) -> Iterator[Batch]:
        """In input order."""
        records, tasks = self._records, self._tasks
        intake = Intake(self._settings, on_reject=on_reject, text_of=job.text_of)
        pieces = tasks.sized(pieces_of(records, self._settings), is_held=isinstance(records, Sized))
        # Plain values pickle alike on each run. A finished task holds for any number of workers.
        given = {name: value for name, value in self._settings.given().items() if name != "workers"}
        how = job, given, bool(on_reject), tasks.shelf.put(shared), tasks.shelf
        size = records.size if isinstance(records, Reading) else 0
        try:
            for batches in intake.gather(tasks.map(_take, pieces, *how), progress, size):
                yield from batches
        finally:
            _opened.cache_clear()
        intake.require_any()
        intake.require_named()

    def documents(self, batch: Batch) -> list[Document]:
        """With the caller's own mappings again, where a task had copies of them."""
        documents = list(batch.corpus)
        for document in documents if self._given else ():
            document.record = self._given[document.line - 1]  # type: ignore[assignment]
        return documents


def chunks(documents: list[Document]) -> Iterator[list[Document]]:
    return batched(documents, _CHUNK_DOCUMENTS, lambda each: len(each.text), _CHUNK_CHARACTERS)


def _take(
    piece: Piece, job: Job, given: dict[str, Any], goes_on: bool, shared: Held[Any], shelf: Shelf
) -> tuple[list[Batch], Findings]:
    """A task."""
    intake, batches = Intake(Settings.parse(given), text_of=job.text_of), []
    documents = intake.of_piece(piece, goes_on, piece.first)
    for some in batched(documents, _BATCH_CHARACTERS, _weight, _BATCH_CHARACTERS):
        held = put_away([some], shelf, are_as_read=not piece.first) if job.keeps_documents else None
        batches.append(Batch(held, _places(some), job.work(some, _opened(cast(Any, shared)))))
    return batches, intake.findings(piece)


@lru_cache(1)
def _opened(shared: Any) -> Any:
    """Once in each worker, as a benchmark may be large."""
    return shared.get()


def _weight(document: Document) -> int:
    return len(document.text) + _RECORD_WEIGHT


def _places(documents: list[Document]) -> list[tuple[str, Sequence[int]]]:
    by_source = groupby(documents, lambda document: document.source)
    return [(source, array("q", [each.line for each in own])) for source, own in by_source]
