"""Removing the documents that contain an item of a benchmark."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

from es_dedup import turns
from es_dedup.documents import Document, has_field, value_at
from es_dedup.errors import InputError, spelled
from es_dedup.files.columns import stem
from es_dedup.methods.base import Options
from es_dedup.methods.exact import Exact
from es_dedup.passages.items import Item, read_items
from es_dedup.passages.leaks import Hit, LeakFinder
from es_dedup.records.intake import Intake, OnReject, Records
from es_dedup.results import Pair, Progress, Verdict, no_progress
from es_dedup.settings import Settings, resolve
from es_dedup.support.parallel import batched, default_workers, map_ahead

THRESHOLD = 0.85

_BATCH_DOCUMENTS, _BATCH_CHARACTERS = 4000, 250_000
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
        **changes: Any,
    ) -> None:
        self._settings = settings = resolve(settings, changes)
        ignore = [re.compile(each, re.MULTILINE) for each in settings.ignore or ()]
        own = settings.overridden({"text_field": against_text_field})
        reader = Intake(
            own, _Question(1.0, Options()), is_reference=True, guesses_text=not against_text_field
        )
        self.items: list[Item] = read_items(reader.numbered(against, distinct_ids=False), ignore)
        if not self.items:
            raise InputError("the benchmark has no item, so nothing could be found")
        threshold = THRESHOLD if settings.threshold is None else settings.threshold
        self._finder = LeakFinder(self.items, threshold, bool(settings.remove_variants), ignore)

    def scan(
        self,
        records: Records,
        *,
        on_reject: OnReject | None = None,
        progress: Progress = no_progress,
    ) -> Iterator[tuple[Document, Pair | None]]:
        """Each document in input order, with the item that it holds, if any. None is held on to."""
        intake = Intake(self._settings, _AnyField(self._settings), on_reject)
        documents = intake.numbered(records, distinct_ids=False)
        batches = batched(documents, _BATCH_DOCUMENTS, lambda d: len(d.text), _BATCH_CHARACTERS)

        def search(some: list[Document]) -> tuple[list[Document], dict[int, list[Hit]]]:
            return some, self._finder.hits([each.text for each in some])

        for some, hits in map_ahead(search, batches, self._settings.workers or default_workers()):
            for position, document in enumerate(some):
                yield document, _counted(document, hits[position]) if position in hits else None
            progress("Reading", len(some))
        intake.require_named()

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


def _counted(document: Document, hits: Sequence[Hit]) -> Pair:
    items = [item for hit in hits for item in hit.items]
    for item in items:
        item.found += 1
    details: dict[str, Any] = {"items": [item.name for item in items[:_MOST_NAMED]]}
    for name, each in (("file", document), ("keeper_file", items[0].document)):
        if each.source:
            details[name] = each.source
    verdict = Verdict(hits[0].score, True, hits[0].reason, details)
    return Pair(document, replace(items[0].document, id=items[0].name), verdict)


class _Question(Exact):
    def check(self, document: Document) -> None:
        if not (document.text or has_field(document.record, document.fields.text)):
            advice = f"Name the question's in {spelled('against_text_field')}, or add a header row"
            raise document.lacks(document.fields.text, advice)


class _AnyField(Exact):
    """For `Intake`: a record's text is all that it says anywhere, unless the fields are named."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(1.0, Options())
        self._is_named = bool(settings.text_field)
        self._ignored = frozenset(map(stem, settings.ignore_fields or ()))

    def text_of(self, document: Document) -> str:
        record, fields = document.record, document.fields
        if self._is_named:
            return _joined([value_at(record, fields.text), value_at(record, fields.options)])
        if self._ignored:
            record = {k: v for k, v in record.items() if stem(str(k)) not in self._ignored}
        return _joined([value for name, value in record.items() if name != fields.id])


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
