"""Which passages of a document were copied, and from where."""

import re
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from es_dedup.documents import Document, Record
from es_dedup.engine.judge import Judge
from es_dedup.errors import SettingsError, spelled
from es_dedup.methods import method_type
from es_dedup.methods.prose import Prose
from es_dedup.passages.chains import PIECE
from es_dedup.passages.copied import Checked, Source
from es_dedup.passages.evidence import SURE
from es_dedup.passages.retrieval import Search
from es_dedup.passages.sources import IndexSources, MemorySources
from es_dedup.records.intake import Intake, OnReject, Records
from es_dedup.results import Progress, no_progress
from es_dedup.settings import Settings, resolve
from es_dedup.support.parallel import batched, default_workers, map_ahead

if TYPE_CHECKING:
    from es_dedup.index.api import DedupIndex

MIN_LENGTH = SURE

_BATCH_DOCUMENTS, _BATCH_CHARACTERS = 500, 50_000


class Checker:
    """Checks texts against an index, or against records, which it reads once.

    `template` holds words that everyone was given, which count for nothing. Further keyword
    arguments are settings; an index brings its own. One object can be shared between threads.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        *,
        index: "DedupIndex | None" = None,
        against: Records | None = None,
        against_text_field: str | None = None,
        template: str | Records | None = None,
        min_length: int = MIN_LENGTH,
        progress: Progress = no_progress,
        **changes: Any,
    ) -> None:
        if (index is None) == (against is None):
            raise SettingsError(f"give either {spelled('index')} or {spelled('against')}")
        if min_length < PIECE:
            raise SettingsError(
                f"{spelled('min_length')} must be {PIECE} or more; got {min_length}"
            )
        settings = resolve(settings, changes)
        self._is_stored = index is not None
        documents: Iterable[Document]
        if index is not None:
            documents = index.documents()  # read only if needed; a missing index fails here
            self._settings = index.settings.overridden(settings.given())
            judge = index.judge
        else:
            self._settings, judge = settings, Judge(settings)
            own = settings.overridden({"text_field": against_text_field})
            reader = Intake(
                own, judge.method, is_reference=True, guesses_text=not against_text_field
            )
            documents = reader.numbered(against if against is not None else (), distinct_ids=False)
        self._workers = self._settings.workers or default_workers()
        self._method, self._scope = judge.method, judge.scope
        ignore = [re.compile(each, re.MULTILINE) for each in self._settings.ignore or ()]
        sources: IndexSources | MemorySources
        rewordings = None
        if index is not None and searches_in_place(index):
            sources = IndexSources(index.store, self._scope.salts if self._scope else None)
        else:
            sources = MemorySources(documents, self._workers, progress)
            if self._settings.method_name == "semantic" and not self._settings.vector_field:
                from es_dedup.passages.reworded import Rewordings

                rewordings = Rewordings(sources, judge, min_length, self._admits, ignore, progress)
        templates = list(_templates(template)) if template is not None else []
        self._search = Search(sources, min_length, self._admits, ignore, templates, rewordings)

    def check(self, record: str | Record | Document) -> Checked:
        return next(self.check_many([record]))

    def check_many(
        self,
        records: Records,
        *,
        on_reject: OnReject | None = None,
        progress: Progress = no_progress,
    ) -> Iterator[Checked]:
        """A result for each record, in input order."""
        intake = Intake(self._settings, self._method, on_reject, is_query=True)
        documents = intake.numbered(records, distinct_ids=False)
        batches = batched(documents, _BATCH_DOCUMENTS, lambda d: len(d.text), _BATCH_CHARACTERS)
        for checked in map_ahead(self._search.check, batches, min(self._workers, 2)):
            yield from checked
            progress("Checking", len(checked))
        intake.require_named()

    def _admits(self, document: Document, source: Document) -> bool:
        """No document is its own source."""
        if self._is_stored:
            from es_dedup.index.querying import is_itself

            is_same = is_itself(document, source)
        elif document.source:
            is_same = (document.source, document.line) == (source.source, source.line)
        else:
            is_same = document.record is source.record
        return not is_same and (self._scope is None or self._scope.admits(document, source))


def check(
    records: Records,
    settings: Settings | None = None,
    *,
    on_reject: OnReject | None = None,
    progress: Progress = no_progress,
    **more: Any,
) -> list[Checked]:
    """For each record, what it copies from an `index`, or from the records in `against`.

    Further keyword arguments are those of `Checker`.
    """
    checker = Checker(settings, progress=progress, **more)
    return list(checker.check_many(records, on_reject=on_reject, progress=progress))


def searches_in_place(index: "DedupIndex") -> bool:
    """Do the index's keys lead to passages? Any other index is read into memory."""
    return issubclass(method_type(index.settings.method_name), Prose)


def _templates(given: str | Records) -> Iterator[Source]:
    reader = Intake(Settings(), is_reference=True, guesses_text=True)
    for each in reader.numbered([given] if isinstance(given, str) else given, distinct_ids=False):
        yield Source(each.id if each.source or each.fields.id else "template", each)
