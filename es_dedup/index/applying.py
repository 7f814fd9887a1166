"""Writing a plan, in an order that leaves no duplicate without its keeper at any moment."""

from collections.abc import Collection, Container, Iterable, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

from es_dedup.documents import Document
from es_dedup.engine.judge import Judge
from es_dedup.engine.signing import chunks
from es_dedup.index.changes import Change, Plan
from es_dedup.methods.prose import Prose
from es_dedup.stores.opensearch.entries import Entry, KeyLists, write_entry
from es_dedup.stores.opensearch.lease import Lease
from es_dedup.stores.opensearch.queue import Journal
from es_dedup.support.encoding import encode

_FEW = 100  # documents; their request can also refresh the shards that they go to


def apply(
    plan: Plan,
    lease: Lease,
    judge: Judge,
    filter_fields: Sequence[str],
    *,
    skip_duplicates: bool = False,
    without: Collection[int] = (),
) -> None:
    """Write all changes but those at the positions `without`, and make them searchable."""
    written: dict[int, Change] = {}
    gone = dict(plan.removed)
    for position, change in enumerate(plan.changes):
        before, entry, _ = change
        if position in without or (before and _standing(before) == _standing(entry)):
            continue
        if entry.keeper is None or not skip_duplicates or (before and before.keeper is not None):
            written[position] = change
        elif before:
            gone[change.id] = before
    if not (written or gone):
        return
    names = dict.fromkeys(change.id for change in written.values())
    # A keeper may reach the server before the one that it follows.
    unsettled = {c.id for c in written.values() if c.before or c.after.follows in names}
    lease.record(Journal([*names, *gone], sorted(unsettled.union(plan.dissolved)), skip_duplicates))
    waves = _waves(written, names)
    is_one_request = len(waves) == 1 and len(written) <= _FEW and not gone
    for wave in waves:
        lease.put(_sources(plan, wave, judge, filter_fields), refresh=is_one_request)
    for were_keepers in (False, True):
        lease.delete([name for name, old in gone.items() if (old.keeper is None) == were_keepers])
    if not is_one_request:
        lease.refresh()


def with_sources(plan: Plan, judge: Judge, filter_fields: Sequence[str]) -> Plan:
    made = _sources(plan, range(len(plan.changes)), judge, filter_fields)
    sources = []
    for change, (_, source) in zip(plan.changes, made, strict=True):
        sources.append(source)
        change.after.record = b""  # or it is in memory twice
    return plan._replace(sources=sources)


def _waves(written: Mapping[int, Change], names: Container[str | None]) -> list[list[int]]:
    """A duplicate comes after its keeper, and a former keeper after those that have left it."""
    waves: list[list[int]] = [[], [], []]
    for position, change in written.items():
        is_demoted = change.was_keeper and change.after.keeper is not None
        waves[2 if is_demoted else change.after.keeper in names].append(position)
    return list(filter(None, waves))


def _sources(
    plan: Plan, positions: Sequence[int], judge: Judge, filter_fields: Sequence[str]
) -> Iterator[tuple[str, bytes]]:
    """Each request is sent as soon as it is full, so few of them are in memory."""
    if plan.sources:
        yield from ((plan.changes[position].id, plan.sources[position]) for position in positions)
        return
    keys = KeyLists({field: plan.batch.keys(field) for field in judge.retrieval})
    entries = [plan.changes[position].after for position in positions]
    gaps = _gap_keys(judge, (entry.document for entry in entries if entry.has_keys))
    for position, entry in zip(positions, entries, strict=True):
        name, family = entry.document.id, plan.batch.family_keys.get(position, ())
        own = keys.of(position, name, family, next(gaps, [])) if entry.has_keys else b""
        more = judge.payload_keys(entry.document), _searched(judge, entry.document)
        yield name, write_entry(entry, own, filter_fields, *more)


def _searched(judge: Judge, document: Document) -> dict[str, str]:
    if judge.settings.method_name != "semantic":
        return {}
    from es_dedup.index.nearest import stored_fields  # which other methods need not wait for

    return stored_fields(judge, document)


def _gap_keys(judge: Judge, documents: Iterable[Document]) -> Iterator[list[int]]:
    """Those of each document, or nothing where `check` has no use for them."""
    for some in chunks(documents, judge) if isinstance(judge.method, Prose) else ():
        keys = judge.gap_keys(some)
        values = keys.values.tolist()
        yield from (values[start:end] for start, end in pairwise(keys.starts.tolist()))


def _standing(entry: Entry) -> Any:
    verdict = entry.verdict and (entry.verdict.score, entry.verdict.reason, entry.verdict.details)
    keys = entry.has_keys, entry.in_family
    leaders = entry.keeper, entry.follows, entry.story
    return entry.digest, entry.document.place, leaders, keys, encode(verdict)
