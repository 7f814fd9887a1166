"""The stories of an index's documents, and of those that are about to join it."""

from collections.abc import Sequence

from es_dedup.documents import Document
from es_dedup.engine.batch import Batch, decide, sign
from es_dedup.engine.judge import Judge
from es_dedup.engine.stories import firsts
from es_dedup.index import changes
from es_dedup.records.ranking import UNRANKED
from es_dedup.stores.opensearch.entries import Entry
from es_dedup.stores.opensearch.store import OpenSearchStore

_AFTER_ALL = 1 << 62  # an arrival


def give_stories(entries: Sequence[Entry], batch: Batch, store: OpenSearchStore | None) -> None:
    """Set `follows` and `story` in the entries of a batch that has been decided."""
    own = {entry.document.id: entry for entry in entries}
    for position, entry in enumerate(entries):
        other = batch.follows.get(position) if entry.keeper is None else None
        entry.follows = entries[other].document.id if isinstance(other, int) else other
    leaders = {name for entry in entries if (name := entry.leader) is not None}
    known = own | (store.entries(leaders - own.keys()) if store else {})
    for entry in entries:  # nobody follows one that someone has removed
        if entry.follows not in known or known[entry.follows].keeper is not None:
            entry.follows = None
    ends = firsts(own, lambda name: own[name].leader if name in own else None)
    for name, entry in own.items():
        end = ends[name]
        entry.story = known[end].story if end in known and end not in own else end


def stories_for(
    documents: list[Document], judge: Judge, store: OpenSearchStore | None
) -> list[str]:
    """The story that each would get if they were added now, after all others."""
    for arrival, document in enumerate(documents, _AFTER_ALL):
        document.rank, document.arrival = UNRANKED, arrival
    batch = changes.sign(judge, store, documents) if store else sign(judge, documents)
    entries = [Entry(document, "") for document in documents]
    hidden = [document.id for document in documents]
    for position, (keeper, verdict) in decide(judge, batch, store, hidden).items():
        if verdict.duplicate:
            entries[position].keeper = (documents[keeper] if isinstance(keeper, int) else keeper).id
    give_stories(entries, batch, store)
    return [entry.story for entry in entries]
