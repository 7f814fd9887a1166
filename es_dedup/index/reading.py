"""What an index can be asked. Nothing here writes to it."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from es_dedup.clients import Client
from es_dedup.documents import Document, Record
from es_dedup.engine.batch import compare
from es_dedup.engine.judge import Judge
from es_dedup.errors import InputError, SettingsError
from es_dedup.index import querying
from es_dedup.index.book import Shelf
from es_dedup.index.changes import Standing
from es_dedup.index.opening import Opener
from es_dedup.index.profile import Profile
from es_dedup.index.querying import MAX_TOP, Where
from es_dedup.index.stories import Remembered, stories_for
from es_dedup.methods import method_type
from es_dedup.methods.base import Method
from es_dedup.records.intake import Intake, OnReject, Records
from es_dedup.results import Answer, Group, Match, Outcome, Pair, Progress, Stats, Summary
from es_dedup.results import no_progress as _no_progress
from es_dedup.settings import Settings
from es_dedup.stores.opensearch import schema
from es_dedup.stores.opensearch.entries import Entry
from es_dedup.stores.opensearch.store import DOCUMENTS, DUPLICATES, KEEPERS, OpenSearchStore
from es_dedup.stores.opensearch.transport import MissingIndex, Transport
from es_dedup.support.parallel import batched, default_workers


class UnknownId(InputError):
    """The index has no document with this id."""


class IndexReader:
    """The part of `DedupIndex` that only reads."""

    def __init__(self, client: Client, name: str, settings: Settings) -> None:
        schema.check_name(name)
        self.client, self.name = client, name
        self._transport = Transport(client, name, settings.workers or default_workers())
        self.store = OpenSearchStore(self._transport)
        self._opener, self._shelf = Opener(self.store, settings), Shelf(self.store)

    def __repr__(self) -> str:
        return f"DedupIndex({self.name!r})"  # the client's repr may show a password

    @property
    def settings(self) -> Settings:
        """The settings in force: the index's own, if it exists, under those given."""
        return self._opener.open(may_be_new=True).settings

    @property
    def judge(self) -> Judge:
        """The method in force, under the settings."""
        return self._opener.open(may_be_new=True).judge

    @property
    def method(self) -> Method[Any]:
        return self.judge.method

    def stored_settings(self) -> Settings:
        """The settings that the index remembers; none if it does not exist yet."""
        try:
            return Profile.stored_settings(schema.read_meta(self._transport))
        except MissingIndex:
            return Settings()

    def query(
        self,
        record: str | Record | Document,
        *,
        top: int = 10,
        where: Where | None = None,
        nearest: bool = False,
    ) -> list[Match]:
        """The stored documents that a text or record copies or contains, best first.

        On a semantic index, `nearest` searches by words too, and also gives the best that stay
        under the threshold.
        """
        answer = next(self.query_many([record], top=top, where=where, nearest=nearest))
        return list(answer.ranked) or answer.matches

    def query_id(
        self, id: str | int, *, top: int = 10, where: Where | None = None, nearest: bool = False
    ) -> list[Match]:
        """`query` for a stored document."""
        return self.query(self.get(id), top=top, where=where, nearest=nearest)

    def query_many(
        self,
        records: Records,
        *,
        top: int = 10,
        where: Where | None = None,
        nearest: bool = False,
        on_reject: OnReject | None = None,
        progress: Progress = _no_progress,
    ) -> Iterator[Answer]:
        """An answer for each record, in input order. Far faster than one `query` after another."""
        if not 1 <= top <= MAX_TOP:
            raise SettingsError(f"top must be from 1 to {MAX_TOP}; got {top}")
        profile = self._opener.recent()
        filters = querying.filters_for(where, profile.filter_fields)
        intake = Intake(profile.settings, profile.method, on_reject, is_query=True)
        queries = intake.numbered(records, distinct_ids=False)
        size = min(profile.method.batch_size, max(50_000 // top, 100))
        batches = querying.growing(queries, size)
        return querying.answers(batches, profile.judge, self.store, top, filters, nearest, progress)

    def compare(self, first: str | Record, second: str | Record) -> Pair:
        """`es_dedup.compare` under the index's settings. Nothing is stored."""
        profile = self._opener.recent()
        intake = Intake(profile.settings, profile.method, is_query=True)
        documents = intake.numbered([first, second], distinct_ids=False)
        return compare(profile.judge, documents)

    def ping(self) -> None:
        """Raise unless the index is there, and each of its shards answers."""
        self._opener.open()
        self._transport.search({"size": 0, "track_total_hits": False})

    def get(self, id: str | int) -> Document:
        return self._entry(id).document

    def standing(self, id: str | int) -> Standing:
        """A stored document with its group, and if it is a duplicate, the verdict."""
        entry = self._entry(id)
        keeper = self.store.documents([entry.group]).get(entry.group) if entry.verdict else None
        pair = Pair(entry.document, keeper, entry.verdict) if keeper and entry.verdict else None
        return Standing(entry.document, entry.group, pair, entry.story)

    def group(self, id: str | int) -> Group:
        """The group that a document is in, as its keeper or as a duplicate."""
        own = self._entry(id)
        keeper = own.document if own.keeper is None else self.get(own.keeper)
        members = self.store.members([keeper.id])
        return Group(keeper, [Pair(e.document, keeper, e.verdict) for e in members if e.verdict])

    def stories_of(self, ids: Iterable[str | int]) -> dict[str, str]:
        """The story of each of these documents that is stored, in one quick request."""
        return self.store.stories(set(map(str, ids)))

    def stories_for(self, records: Records) -> list[str]:
        """The story that each record would get if they were added now. Nothing is stored."""
        profile = self._opener.recent(may_be_new=True)
        intake = Intake(profile.settings, profile.method, is_query=True)
        keepers = Remembered(self.store) if profile.meta else None
        return stories_for(list(intake.numbered(records)), profile.judge, keepers)

    def documents(self, *, keepers_only: bool = False) -> Iterator[Document]:
        """The stored documents in turn. This works whatever the index was built with."""
        schema.read_meta(self._transport)
        return (entry.document for entry in self.store.scan(KEEPERS if keepers_only else DOCUMENTS))

    def groups(self) -> Iterator[Group]:
        """The groups that have duplicates, by their keepers' ids."""
        schema.read_meta(self._transport)
        scanned = groupby(self.store.scan(DUPLICATES, by_group=True), lambda entry: entry.group)
        groups = ((name, list(entries)) for name, entries in scanned)
        for some in batched(groups, 500, lambda group: len(group[1]), 5000):
            keepers = self.store.documents([name for name, _ in some])
            for name, entries in some:
                if keeper := keepers.get(name):  # else deleted since the scan
                    pairs = [Pair(e.document, keeper, e.verdict) for e in entries if e.verdict]
                    yield Group(keeper, pairs)

    def outcome(self) -> Outcome:
        """The index's counts and duplicates, as a run that added everything would give them."""
        settings = Profile.stored_settings(schema.read_meta(self._transport))
        passes = method_type(settings.method_name).passes
        summary = Summary(settings.method_name, settings.threshold or 0.0, passes, index=self.name)
        summary.decisions = self._shelf.listed()
        summary.outcomes.update({(label, ""): n for label, n in self.store.keeper_labels().items()})
        duplicates = [pair for group in self.groups() for pair in group.duplicates]
        for pair in duplicates:
            summary.count(pair.document.label, pair.verdict)
        return Outcome(summary, duplicates, [])

    def stats(self) -> Stats:
        settings = Profile.stored_settings(schema.read_meta(self._transport))
        keepers, duplicates = self.store.counts()
        return Stats(
            keepers + duplicates, duplicates, keepers, settings.method_name, settings.threshold
        )

    def decisions(self) -> list[dict[str, Any]]:
        """The decisions that the index remembers, as rows that `decide` takes."""
        schema.read_meta(self._transport)
        return self._shelf.listed()

    def _entry(self, id: str | int) -> Entry:
        schema.read_meta(self._transport)
        if entry := self.store.entries([str(id)]).get(str(id)):
            return entry
        raise UnknownId(f"there is no document {str(id)!r} in {self.name!r}")
