"""Which story each hit of a source tells, also one that `attach` has not read as it is now."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from es_dedup.documents import Document, Fields, Record, has_field, value_at
from es_dedup.existing.source import Address, Reader
from es_dedup.index.api import DedupIndex
from es_dedup.index.stories import Remembered, stories_for
from es_dedup.records.intake import Intake
from es_dedup.stores.opensearch.entries import Entry, read_entry
from es_dedup.support.encoding import digest

Sources = Mapping[Address, Record]  # as far as the caller may see them


class HitStories:
    """Reads the es-dedup index with its own login, so no name from here may reach a caller."""

    def __init__(self, index: DedupIndex, source: str) -> None:
        self.index, self._reader = index, Reader(index, source)
        self.judge = index.judge
        self._attached_fields: Fields | None = None

    def unread(self, addresses: Sequence[Address]) -> list[Address]:
        stored = self.index.stories_of(address.name for address in addresses)
        return [address for address in addresses if address.name not in stored]

    def members(self, stories: Collection[str], known: Collection[Address]) -> dict[Address, Entry]:
        """The attached documents of these stories, but for the `known` ones."""
        entries = self.index.store.in_stories(stories, [address.name for address in known])
        return {
            Address.of(record): entry
            for entry in entries
            if {"_index", "_id"} <= (record := entry.document.record).keys()
        }

    def documents(self, sources: Sources) -> list[Document]:
        """Those that can be judged, each under its `alias`."""
        documents = []
        for address, body in sources.items():
            fields = self._fields(body)
            if has_field(body, fields.text):
                documents.append(Document(body, fields, id=alias(address)))
        intake = Intake(self.judge.settings, self.judge.method, is_query=True)
        return list(intake.of_piece(documents, goes_on=True))

    def _fields(self, body: Record) -> Fields:
        """An index does not remember its field options, but each of its documents does."""
        if not self.judge.settings.named_fields:
            if self._attached_fields is None:
                # Best one from this source, but attach may know that by another name.
                own = {"prefix": {"owner": self._reader.family}}
                query = {"bool": {"filter": {"exists": {"field": "owner"}}, "should": own}}
                answer = self.index.store.transport.search({"size": 1, "query": query})
                for hit in answer["hits"]["hits"]:
                    self._attached_fields = read_entry(hit["_source"]).document.fields
            if self._attached_fields and has_field(body, self._attached_fields.text):
                return self._attached_fields
        return self._reader.picker.fields_of(body)


class Teller:
    """For one search. Hits are told in rank order, and an unread one may join an earlier one."""

    def __init__(self, stories: HitStories) -> None:
        self._stories = stories
        self._unread: dict[str, Document] = {}
        self._store = Remembered(stories.index.store)  # an unread hit's keeper is mostly a hit too

    def __call__(
        self, sources: Sources, stored: Mapping[Address, Entry] | None = None
    ) -> dict[Address, str]:
        if stored is None:
            entries = self._store.entries([address.name for address in sources])
            stored = {a: entries[a.name] for a in sources if a.name in entries}
        told = {
            address: stored[address].story
            for address, body in sources.items()
            if address in stored and _is_current(stored[address].document, body)
        }
        unread = {address: body for address, body in sources.items() if address not in told}
        judged = {}
        if documents := unread and self._stories.documents(unread):
            self._unread |= {document.id: document for document in documents}
            found = stories_for([*self._unread.values()], self._stories.judge, self._store)
            judged = dict(zip(self._unread, found, strict=True))
        return {a: told.get(a) or judged.get(alias(a), alias(a)) for a in sources}


def alias(address: Address) -> str:
    """A name that no stored story has: one that has changed may have left its own behind."""
    return "#" + digest(address.name.encode())


def _is_current(stored: Document, body: Record) -> bool:
    """A field that the caller may not see is no change, unless it is the text."""

    def is_same(path: str, value: Any) -> bool:
        now = value_at(body, path)
        return now == value or (now is None and path not in stored.fields.text.split(","))

    return all(is_same(path, value) for path, value in stored.record.items())
