"""Deduplication with no server."""

import math
from collections import ChainMap, Counter
from collections.abc import Iterable, Iterator, Sequence, Sized
from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from es_dedup.decisions.applying import decide_with
from es_dedup.decisions.reading import Decisions, read_decisions
from es_dedup.decisions.resolving import resolve_among
from es_dedup.documents import Document, Record
from es_dedup.engine.engine import Engine
from es_dedup.engine.memory import MemoryStore
from es_dedup.methods.base import LazyDetails, Verdict
from es_dedup.records.intake import Intake, OnReject, Records
from es_dedup.results import Pair, Progress, Result, Summary, no_progress
from es_dedup.settings import Settings, resolve

_HELD_CHARACTERS = 110_000_000  # a stream's documents past this wait in a temporary file

Judged = tuple[int, int, Verdict]  # a document's position, and its keeper's


class _Pairs(Sequence[Pair]):
    """Pairs whose documents stay on disk until they are asked for."""

    def __init__(self, documents: Sequence[Document], judged: list[Judged]) -> None:
        self._documents, self._judged = documents, judged

    def __len__(self) -> int:
        return len(self._judged)

    def __getitem__(self, place: int | slice) -> Any:
        if isinstance(place, slice):
            return list(_Pairs(self._documents, self._judged[place]))
        position, keeper, verdict = self._judged[place]
        return Pair(self._documents[position], self._documents[keeper], verdict)


def deduplicate(
    records: Records,
    settings: Settings | None = None,
    *,
    against: Records | None = None,
    against_text_field: str | None = None,
    decisions: Decisions = (),
    on_reject: OnReject | None = None,
    progress: Progress = no_progress,
    **changes: Any,
) -> Result:
    """Split records, strings or mappings, into those to keep and the duplicates.

    Records in `against` come before all others and are never kept or reported themselves. Where
    they lack a field that is named, their usual ones are read.
    `decisions` are people's verdicts, which overrule the method's: a file, a table or mappings.
    Further keyword arguments are settings, such as `threshold=0.9` or `method="news"`.
    """
    settings = resolve(settings, changes)
    lines = read_decisions(decisions)
    method = settings.build_method()
    method.in_memory()
    engine = Engine(method, settings.workers, progress)
    # What the caller holds already costs nothing to hold.
    budget = math.inf if isinstance(records, Sized) else _HELD_CHARACTERS
    batch, arrivals = MemoryStore(budget), count()

    def arriving(documents: Iterable[Document], rank: float | None = None) -> Iterator[Document]:
        for document in documents:
            document.arrival = next(arrivals)
            document.rank = document.rank if rank is None else rank
            yield document

    reader = None
    if against is not None:
        own = settings.overridden({"text_field": against_text_field})
        reader = Intake(own, method, is_reference=True, guesses_text=not against_text_field)
        reference = reader.numbered(against, distinct_ids=False)
        engine.sign(arriving(reference, rank=math.inf), batch)
    first = len(batch)
    intake = Intake(settings, method, on_reject)
    engine.sign(arriving(intake.numbered(records)), batch)
    intake.require_named(reader)
    resolved = resolve_among(lines, batch)
    judged = decide_with(resolved, engine, batch)

    summary = Summary(settings.method_name, method.threshold, method.passes)
    intake.report(summary)
    summary.decisions = [each.as_json(with_files=intake.ids_repeat) for each in resolved]
    empty = (np.flatnonzero(batch.is_empty()[first:]) + first).tolist()
    summary.empty = len(empty)
    summary.outcomes.update({(label, ""): n for label, n in Counter(batch.labels[first:]).items()})
    duplicates: list[Judged] = []
    close_calls: list[Judged] = []
    is_kept = np.arange(len(batch)) >= first
    for position in sorted(position for position in judged if position >= first):
        keeper, verdict = judged[position]
        assert isinstance(keeper, int)  # there is no other store
        if keeper < first:
            verdict = replace(verdict, details={**verdict.details, "against": True})
        if intake.ids_repeat:
            pair = batch.documents[position], batch.documents[keeper]
            files = {"file": pair[0].source, "keeper_file": pair[1].source}
            verdict = replace(verdict, details=LazyDetails(ChainMap, verdict.details, files))
        (duplicates if verdict.duplicate else close_calls).append((position, keeper, verdict))
        summary.count(batch.labels[position], None, -1)
        summary.count(batch.labels[position], verdict)
        is_kept[position] = not verdict.duplicate
    documents, kept = batch.documents, np.flatnonzero(is_kept).tolist()
    pairs = (_Pairs(documents, each) for each in (duplicates, close_calls))
    removed, close = (each if documents.is_on_disk else list(each) for each in pairs)
    keepers = {position: keeper for position, keeper, _ in duplicates}
    return Result(summary, removed, close, documents, kept, keepers, intake.ids_repeat, empty)


def compare(
    first: str | Record | Document,
    second: str | Record | Document,
    settings: Settings | None = None,
    **changes: Any,
) -> Pair:
    """The verdict on `second` if it arrives after `first`."""
    settings = resolve(settings, changes)
    method = settings.build_method()
    documents = Intake(settings, method).numbered([first, second], distinct_ids=False)
    return Engine(method, 1).compare(documents)
