"""Removing the documents that contain an item of a benchmark."""

import re
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from es_dedup import turns
from es_dedup.documents import Document, Rejected, has_field, value_at
from es_dedup.errors import InputError, spelled
from es_dedup.files.columns import stem
from es_dedup.files.kept import Fate, KeptOutput
from es_dedup.files.shards import Run
from es_dedup.passages.items import Item, read_items
from es_dedup.passages.leaks import LeakFinder
from es_dedup.passages.scanning import Batch, Job, Scan, chunks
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
        reader = Intake(
            own, text_of=_question, is_reference=True, guesses_text=not against_text_field
        )
        self.items: list[Item] = read_items(reader.numbered(against, distinct_ids=False), ignore)
        if not self.items:
            raise InputError("the benchmark has no item, so nothing could be found")
        threshold = THRESHOLD if settings.threshold is None else settings.threshold
        finder = LeakFinder(self.items, threshold, bool(settings.remove_variants), ignore)
        self._sought = _Sought(finder, {item: number for number, item in enumerate(self.items)})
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
        with self._tasks() as tasks:
            scan = Scan(records, self._settings, tasks)
            for batch in scan.batches(self._job(True), self._sought, on_reject, progress):
                self.scanned += batch.size
                leaks = {leak.position: leak for leak in batch.found}
                for position, document in enumerate(scan.documents(batch)):
                    leak = leaks.get(position)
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
            scan, runs = Scan(records, self._settings, tasks), list[Run]()
            for batch in scan.batches(self._job(False), self._sought, on_reject, progress):
                self.scanned += batch.size
                runs += _clean(batch) if kept else []
                for leak in batch.found:
                    on_leak(self._counted(leak.document, leak))
            if kept:
                kept.write_runs(runs, tasks)

    def _job(self, keeps_documents: bool) -> Job:
        ignored = tuple(sorted(map(stem, self._settings.ignore_fields or ())))
        text_of = _named_text if self._settings.text_field else partial(_all_text, ignored)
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


class _Sought(NamedTuple):
    """What every task is given."""

    finder: LeakFinder
    numbers: dict[Item, int]  # by which a task names an item, as it has its own copies


class _Leak(NamedTuple):
    position: int  # in its batch
    document: Document
    items: list[int]
    score: float
    reason: str


def _search(documents: list[Document], sought: _Sought) -> list[_Leak]:
    leaks, first = [], 0
    for some in chunks(documents):
        for at, hits in sorted(sought.finder.hits([each.text for each in some]).items()):
            items = [sought.numbers[item] for hit in hits for item in hit.items]
            leaks.append(_Leak(first + at, some[at], items, hits[0].score, hits[0].reason))
        first += len(some)
    return leaks


def _clean(batch: Batch) -> Iterator[Run]:
    going, positions = {leak.position for leak in batch.found}, count()
    for source, lines in batch.places:
        yield Run(source, array("q", [line for line in lines if next(positions) not in going]))


def _question(document: Document) -> str:
    if not has_field(document.record, document.fields.text):
        advice = f"Name the question's in {spelled('against_text_field')}, or add a header row"
        raise document.lacks(document.fields.text, advice)
    return document.text_with_options()


def _named_text(document: Document) -> str:
    record, fields = document.record, document.fields
    return _joined([value_at(record, fields.text), value_at(record, fields.options)])


def _all_text(ignored: Sequence[str], document: Document) -> str:
    """All that a record says anywhere."""
    record = document.record
    if ignored:
        record = {name: value for name, value in record.items() if stem(str(name)) not in ignored}
    return _joined([value for name, value in record.items() if name != document.fields.id])


def _joined(values: Iterable[Any], depth: int = 0) -> str:
    texts = []
    for value in values:
        if type(value) is str:
            # Tables hold chats as JSON, whose escapes hide the words.
            if value[:1] not in "[{" or "\\" not in value or depth > 50:
                texts.append(value)
                continue
            value = turns.parsed(value)
        if isinstance(value, Mapping):
            texts.append(_joined(value.values(), depth + 1))
        elif isinstance(value, list | tuple):
            texts.append(_joined(value, depth + 1))
        elif isinstance(value, str | int | float):
            texts.append(str(value))
    return "\n".join(texts)
