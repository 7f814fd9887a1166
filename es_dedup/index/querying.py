"""Answering a batch of queries from an index."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any

from es_dedup.documents import Document, has_field, value_at
from es_dedup.engine.batch import Batch, look_up
from es_dedup.engine.judge import Judge
from es_dedup.errors import InputError, SettingsError, spelled
from es_dedup.index.changes import sign
from es_dedup.index.matching import Gathered, matched, with_workers
from es_dedup.results import Answer, Progress
from es_dedup.stores.opensearch.entries import Entry, filter_terms, record_terms
from es_dedup.stores.opensearch.store import OpenSearchStore
from es_dedup.support.parallel import batched, map_ahead
from es_dedup.support.tasks import Tasks

Where = Mapping[str, Any]  # for each declared field, a value or a list of values
# For each query the ids of keepers. It is given the queries, and what signs them when called.
Find = Callable[[list[Document], Callable[[], Batch]], list[list[str]]]

MAX_TOP = 1000
_CHUNK, _CHUNK_CHARACTERS = 500, 500_000  # queries whose texts are read together
_BATCH_CHARACTERS = 4_000_000


def parse_filters(given: Iterable[str]) -> dict[str, list[str]]:
    where: dict[str, list[str]] = {}
    for path, equals, value in (each.partition("=") for each in given):
        if not equals:
            raise InputError(f"a filter takes FIELD=VALUE; got {path!r}")
        where.setdefault(path, []).append(value)
    return where


def filters_for(where: Where | None, declared: Sequence[str]) -> dict[str, list[str]]:
    for path in where or {}:
        if path not in declared:
            raise SettingsError(
                f"the index cannot filter on {path!r}. Fields are declared with "
                f"{spelled('filter_fields')} when it is created; this one has: "
                f"{', '.join(declared) or 'none'}"
            )
    return {path: filter_terms(path, value) for path, value in (where or {}).items()}


def growing(queries: Iterator[Document], most: int) -> Iterator[list[Document]]:
    """Small batches get the judge started. In large ones, queries share more of their keys."""
    limit = _CHUNK_CHARACTERS
    while batch := next(batched(queries, most, lambda query: len(query.text), limit), None):
        yield batch
        limit = min(2 * limit, _BATCH_CHARACTERS)


def answers(
    batches: Iterable[list[Document]],
    judge: Judge,
    store: OpenSearchStore,
    top: int,
    filters: Mapping[str, list[str]],
    nearest: bool,
    progress: Progress,
) -> Iterator[Answer]:
    """Threads ask the server about the next batches while the earlier ones are judged."""

    def chunks(batches: Iterable[list[Document]], find: Find, copies: int) -> Iterator[Gathered]:
        how: dict[str, Any] = {"judge": judge, "store": store, "filters": filters}
        gather = partial(_gather, find=find, copies=copies, **how)
        for gathered in map_ahead(gather, batches, min(store.transport.workers, 2)):
            yield from batched(gathered, _CHUNK, _characters, _CHUNK_CHARACTERS)
            progress("Querying", len(gathered))

    if judge.settings.method_name == "semantic":
        from es_dedup.index.nearest import Ranking  # which other methods need not load

        ranking = Ranking(judge, store, top, filters, nearest)
        for chunk in chunks(batches, ranking.keepers, ranking.depth + 1):
            yield from ranking.answers(chunk)
        return
    find = partial(_keepers, judge=judge, store=store, top=top, filters=filters)
    with Tasks(judge.settings.workers) as tasks:
        batches = with_workers(iter(batches), tasks, judge)
        yield from matched(chunks(batches, find, top + 1), tasks, judge, top)


def _characters(gathered: tuple[Document, list[Entry]]) -> int:
    query, found = gathered
    return len(query.text) * bool(found) + sum(len(entry.document.text) for entry in found)


def _keepers(
    _: list[Document],
    signed: Callable[[], Batch],
    judge: Judge,
    store: OpenSearchStore,
    top: int,
    filters: Mapping[str, list[str]],
) -> list[list[str]]:
    # A filter may pass any one of the candidates, so none can be dropped before it.
    return look_up(judge, signed(), store, least=MAX_TOP if filters else 2 * top)


def _gather(
    queries: list[Document],
    find: Find,
    judge: Judge,
    store: OpenSearchStore,
    copies: int,
    filters: Mapping[str, list[str]],
) -> Gathered:
    """Keys lead to keepers, and each keeper brings so many `copies`."""
    signed = cache(partial(sign, judge, store, queries))
    seen: set[str] = set()
    members: dict[str, list[str]] = {}
    entries: dict[str, Entry] = {}
    while True:
        lookups = find(queries, signed)
        keepers = {name for lookup in lookups for name in lookup} - seen
        seen |= keepers
        members |= (brought := store.some_members(keepers, copies, list(filters.values())))
        entries |= store.entries(keepers.union(*brought.values()))
        # If a writer has just removed a keeper, its duplicates may be under another by now.
        if all(name in entries and entries[name].has_keys for name in keepers):
            break
    passing = {name: entry for name, entry in entries.items() if _passes(entry, filters)}

    def candidates(query: Document, keepers: list[str]) -> list[Entry]:
        names = [name for keeper in keepers for name in (keeper, *members.get(keeper, ()))]
        found = [passing[name] for name in dict.fromkeys(names) if name in passing]
        return [entry for entry in found if not is_itself(query, entry.document)]

    return [
        (query, candidates(query, lookup)) for query, lookup in zip(queries, lookups, strict=True)
    ]


def is_itself(query: Document, stored: Document) -> bool:
    """Another file may use the same ids, and a query with no id is only numbered."""
    if query.text != stored.text:
        return False
    own, there = query.record, stored.record
    name = query.id if not query.line or has_field(own, query.fields.id) else None
    place = there.get("_index")
    is_attached = "_id" in there and stored.id.startswith((f"{place}/", f"{place}#"))
    if name == stored.id or not is_attached:
        return name == stored.id
    # An attached document is stored as INDEX/ID. Its source knows it by `_id`, or by its id field.
    if "_id" in own:
        return (own.get("_index", place), str(own["_id"])) == (place, there["_id"])
    return name in (there["_id"], str(value_at(there, stored.fields.id, "")))


def _passes(entry: Entry, filters: Mapping[str, list[str]]) -> bool:
    record = entry.document.record
    return all(set(terms) & set(record_terms(record, path)) for path, terms in filters.items())
