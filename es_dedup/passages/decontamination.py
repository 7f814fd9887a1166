"""Removing the documents that contain an item of a benchmark."""

import re
from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from es_dedup.documents import Document, Rejected
from es_dedup.errors import InputError
from es_dedup.files import Reading
from es_dedup.files.columns import stem
from es_dedup.files.kept import Fate, KeptOutput
from es_dedup.files.shards import Run
from es_dedup.files.texts import shown_record
from es_dedup.passages.item_fields import as_item
from es_dedup.passages.items import Item, read_items
from es_dedup.passages.leaks import LeakFinder
from es_dedup.passages.reading import with_markup
from es_dedup.passages.scanning import Batch, Job, Scan, chunks
from es_dedup.passages.searched import all_text, named_text, with_hidden
from es_dedup.records.intake import Intake, OnReject, Records
from es_dedup.results import Pair, Progress, Verdict, no_progress
from es_dedup.settings import Settings, resolve
from es_dedup.support.tasks import Tasks

THRESHOLD = 0.85

_MOST_NAMED = 20


class Leakage(NamedTuple):
    """Of one benchmark file."""

    items: int
    leaked: int
    unusable: int  # too short or too generic to be evidence

    @property
    def share(self) -> float:
        return self.leaked / self.items


class Decontaminator:
    """Reads a benchmark once, and counts its items in all the records that it is then shown."""

    def __init__(
        self,
        against: Records,
        settings: Settings | None = None,
        *,
        against_text_field: str | None = None,
        work_dir: str | Path | None = None,
        ray: str | None = None,
        **changes: Any,
    ) -> None:
        self._settings = settings = resolve(settings, changes)
        ignore = [re.compile(each, re.MULTILINE) for each in settings.ignore or ()]
        own = settings.overridden({"text_field": against_text_field})
        is_named = bool(against_text_field)
        reader = Intake(own, text_of=lambda _: "", is_reference=True, guesses_text=not is_named)
        documents = reader.numbered(against, distinct_ids=False)
        self.items: list[Item] = read_items((as_item(d, is_named) for d in documents), ignore)
        if not self.items:
            raise InputError("the benchmark has no item, so nothing could be found")
        threshold = THRESHOLD if settings.threshold is None else settings.threshold
        self._finder = LeakFinder(self.items, threshold, bool(settings.remove_variants), ignore)
        self._tasks = partial(Tasks, settings.workers, ray=ray, work_dir=work_dir)
        self.scanned = 0  # records, so far

    def scan(
        self,
        records: Records,
        *,
        on_reject: OnReject | None = None,
        progress: Progress = no_progress,
    ) -> Iterator[tuple[Document, Pair | None]]:
        """Each document in input order, with the item that it holds, if any. None is held on to."""
        records, pages = _with_tags(records)
        with self._tasks() as tasks:
            scan = Scan(records, self._settings, tasks)
            for batch in scan.batches(self._job(True), self._finder, on_reject, progress):
                self.scanned += batch.size
                leaks = {leak.position: leak for leak in batch.found}
                for position, document in enumerate(scan.documents(batch)):
                    leak = leaks.get(position)
                    if document.source in pages:
                        document.record = shown_record(document.record)
                    yield document, self._counted(document, leak) if leak else None

    def write(
        self,
        records: Records,
        kept: KeptOutput | None,
        *,
        on_leak: Callable[[Pair], None],
        on_reject: OnReject | None = None,
        rejected: Sequence[Rejected] = (),
        progress: Progress = no_progress,
    ) -> None:
        """The clean records to `kept`. A workbook loses its `rejected` rows too."""

        def fates() -> Iterator[Fate]:
            for document, pair in self.scan(records, on_reject=on_reject, progress=progress):
                if pair:
                    on_leak(pair)
                yield document, None if pair else {}

        if kept and (kept.is_piped or not kept.needs_only_lines):
            kept.write_fates(fates(), rejected)
            return
        with self._tasks() as tasks:
            scan, runs = Scan(_with_tags(records)[0], self._settings, tasks), list[Run]()
            for batch in scan.batches(self._job(False), self._finder, on_reject, progress):
                self.scanned += batch.size
                runs += _clean(batch) if kept else []
                for leak in batch.found:
                    on_leak(self._counted(leak.document, leak))
            if kept:
                kept.write_runs(runs, tasks)

    def _job(self, keeps_documents: bool) -> Job:
        ignored = tuple(sorted(map(stem, self._settings.ignore_fields or ())))
        text_of = named_text if self._settings.text_field else partial(all_text, ignored)
        return Job(_search, text_of, keeps_documents)

    def _counted(self, document: Document, leak: "_Leak") -> Pair:
        items = [self.items[number] for number in leak.items]
        for item in items:
            item.found += 1
        details: dict[str, Any] = {"items": [item.name for item in items[:_MOST_NAMED]]}
        for name, each in (("file", document), ("keeper_file", items[0].document)):
            if each.source:
                details[name] = each.source
        verdict = Verdict(leak.score, True, leak.reason, details)
        return Pair(document, replace(items[0].document, id=items[0].name), verdict)

    @property
    def leakage(self) -> dict[str, Leakage]:
        """So far, for each benchmark file."""
        by_file: dict[str, list[Item]] = {}
        for item in self.items:
            by_file.setdefault(item.document.source, []).append(item)
        return {
            name: Leakage(
                len(own),
                sum(item.found > 0 for item in own),
                sum(item.evidence == "none" for item in own),
            )
            for name, own in by_file.items()
        }

    @property
    def unusable(self) -> list[Item]:
        """The items that are not looked for, as they are too short or too generic."""
        return [item for item in self.items if item.evidence == "none"]


@dataclass(frozen=True)
class Decontaminated:
    """What `decontaminate` returns."""

    documents: list[Document] = field(repr=False)  # those that stay
    duplicates: list[Pair] = field(repr=False)  # each removed document, with an item as its keeper
    items: list[Item] = field(repr=False)
    unusable: list[Item] = field(repr=False)
    leakage: dict[str, Leakage]

    @cached_property
    def kept(self) -> list[Any]:
        return [document.given for document in self.documents]


def decontaminate(
    records: Records,
    settings: Settings | None = None,
    *,
    against: Records,
    on_reject: OnReject | None = None,
    progress: Progress = no_progress,
    **more: Any,
) -> Decontaminated:
    """Split records into the clean ones and those that hold an item of the benchmark `against`.

    Further keyword arguments are those of `Decontaminator`, which can also stream.
    """
    finder = Decontaminator(against, settings, **more)
    scanned = list(finder.scan(records, on_reject=on_reject, progress=progress))
    kept = [document for document, leak in scanned if leak is None]
    leaks = [leak for _, leak in scanned if leak]
    return Decontaminated(kept, leaks, finder.items, finder.unusable, finder.leakage)


class _Leak(NamedTuple):
    position: int  # in its batch
    document: Document
    items: list[int]
    score: float
    reason: str


def _with_tags(records: Records) -> tuple[Records, set[str]]:
    """HTML files are searched with their markup. Also gives their names."""
    if not isinstance(records, Reading):
        return records, set()
    pages = {each.name for each in records.inputs if each.kind == "html"}
    return with_markup(records) if pages else records, pages


def _search(documents: list[Document], finder: LeakFinder) -> list[_Leak]:
    leaks, first = [], 0
    for some in chunks(documents):
        for at, hits in sorted(finder.hits([with_hidden(each.text) for each in some]).items()):
            items = [item for hit in hits for item in hit.items]
            leaks.append(_Leak(first + at, some[at], items, hits[0].score, hits[0].reason))
        first += len(some)
    return leaks


def _clean(batch: Batch) -> Iterator[Run]:
    going, positions = {leak.position for leak in batch.found}, count()
    for source, lines in batch.places:
        yield Run(source, array("q", [line for line in lines if next(positions) not in going]))
