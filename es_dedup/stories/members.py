"""The documents of each story, from a run or from an index."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from es_dedup.documents import Document
from es_dedup.existing.source import Address, concrete_of, fetch
from es_dedup.results import Result
from es_dedup.stores.opensearch.entries import Entry
from es_dedup.stores.opensearch.store import DUPLICATES, OpenSearchStore
from es_dedup.stores.opensearch.transport import MissingIndex
from es_dedup.support.parallel import batched

_AT_ONCE = 1000
_IN_ANOTHERS = {"bool": {"should": [DUPLICATES, {"exists": {"field": "story"}}]}}


class Found(NamedTuple):
    """A document in a story of two or more."""

    document: Document
    name: str
    group: str
    story: str


def of_result(result: Result) -> Iterator[Found]:
    stories, keepers = result.story_positions or {}, result.keeper_positions
    positions = sorted({*stories, *stories.values()})
    documents = dict(zip(positions, result.documents.each(positions), strict=True))
    for position, document in documents.items():
        keeper = documents[keepers.get(position, position)]
        names = result.name_of(document), result.name_of(keeper), result.story_of(document)
        yield Found(document, *names)


def of_store(store: OpenSearchStore) -> Iterator[Found]:
    others = list(store.scan(_IN_ANOTHERS))
    names = sorted({entry.story for entry in others} - {entry.document.id for entry in others})
    firsts = (entry for some in batched(names, _AT_ONCE) for entry in store.entries(some).values())
    for entries in batched(chain(firsts, others), _AT_ONCE):
        bodies = _source_bodies(entries, store)
        for entry in entries:
            document = entry.document
            if body := bodies.get(document.id):
                document = replace(document, record={**body, **document.record})
            yield Found(document, document.id, entry.group, entry.story)


def _source_bodies(entries: list[Entry], store: OpenSearchStore) -> dict[str, dict[str, object]]:
    """`attach` copies few fields, so outlets and the like are read from its source."""
    records = (entry.document.record for entry in entries if entry.document.owner)
    addresses = [Address.of(each) for each in records if "_index" in each and "_id" in each]
    bodies = {}
    for concrete in sorted(set(map(concrete_of, addresses))):
        try:
            for hits in fetch(store.transport, [a for a in addresses if a.concrete == concrete]):
                bodies.update({address.name: hit["_source"] for address, hit in hits.items()})
        except MissingIndex:  # deleted since
            continue
    return bodies
