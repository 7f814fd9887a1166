"""The stories of an index's documents, and of those that are about to join it."""

from collections.abc import Collection, Sequence

from es_dedup.documents import Document
from es_dedup.engine.batch import Batch, decide, sign
from es_dedup.engine.judge import Judge
from es_dedup.engine.stories import firsts
from es_dedup.index import changes
from es_dedup.records.ranking import UNRANKED
from es_dedup.stores.opensearch.entries import Entry
from es_dedup.stores.opensearch.store import OpenSearchStore

_AFTER_ALL = 1 << 62  # an arrival


class Remembered:
    """A store for one batch: a keeper that was read to be judged is at hand for its story."""

    def __init__(self, store: OpenSearchStore) -> None:
        self.holders, self.is_at_hand = store.holders, store.is_at_hand
        self.store = store
        self._read: dict[str, Entry] = {}

    def entries(self, ids: Collection[str]) -> dict[str, Entry]:
        self._read |= self.store.entries([name for name in ids if name not in self._read])
        return {name: self._read[name] for name in ids if name in self._read}

    def documents(self, ids: Collection[str]) -> dict[str, Document]:
        return {name: entry.document for name, entry in self.entries(ids).items()}


def give_stories(entries: Sequence[Entry], batch: Batch, store: Remembered | None) -> None:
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


def stories_for(documents: list[Document], judge: Judge, keepers: Remembered | None) -> list[str]:
    """The story that each would get if they were added now, after all others."""
    for arrival, document in enumerate(documents, _AFTER_ALL):
        document.rank, document.arrival = UNRANKED, arrival
    batch = changes.sign(judge, keepers.store, documents) if keepers else sign(judge, documents)
    entries = [Entry(document, "") for document in documents]
    hidden = [document.id for document in documents]
    for position, (keeper, verdict) in decide(judge, batch, keepers, hidden).items():
        if verdict.duplicate:
            entries[position].keeper = (documents[keeper] if isinstance(keeper, int) else keeper).id
    give_stories(entries, batch, keepers)
    return [entry.story for entry in entries]
