"""Deduplication on an OpenSearch index."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain, groupby, islice
from typing import Any

from es_dedup.clients import Client
from es_dedup.decisions.reading import Decisions, read_decisions
from es_dedup.documents import RESERVED_ID, Document, Record
from es_dedup.engine.batch import compare
from es_dedup.engine.judge import Judge
from es_dedup.errors import InputError, SettingsError
from es_dedup.index import querying, sharing
from es_dedup.index.adding import new_entries, sign_ahead
from es_dedup.index.book import Book, Shelf
from es_dedup.index.changes import Change, Changed, Standing
from es_dedup.index.opening import Opener
from es_dedup.index.profile import Profile
from es_dedup.index.querying import MAX_TOP, Where
from es_dedup.index.stories import stories_for
from es_dedup.index.tally import Tally
from es_dedup.index.writer import Order, Writer, in_halves
from es_dedup.methods import method_type
from es_dedup.methods.base import Method
from es_dedup.records.intake import Intake, OnReject, Records
from es_dedup.results import Answer, Group, Match, Outcome, Pair, Progress, Stats, Summary
from es_dedup.results import no_progress as _no_progress
from es_dedup.settings import Settings, resolve
from es_dedup.stores.opensearch import schema
from es_dedup.stores.opensearch.entries import Entry
from es_dedup.stores.opensearch.lease import Neighbours
from es_dedup.stores.opensearch.store import DOCUMENTS, DUPLICATES, KEEPERS, OpenSearchStore
from es_dedup.stores.opensearch.transport import MissingIndex, Transport
from es_dedup.support.encoding import digest, encode
from es_dedup.support.parallel import batched, default_workers, read_ahead

OnChange = Callable[[list[Change]], None]

_BATCH_BYTES = 10 << 20  # one is written, one judged and one read; a run stays under 600 MB


class UnknownId(InputError):
    """The index has no document with this id."""


class DedupIndex:
    """An index of documents and their groups. One object can be shared between threads.

    The index is created by the first `add`, and remembers its settings: those given here, or as
    keyword arguments such as `threshold=0.9`, are laid over them.
    """

    def __init__(
        self, client: Client, name: str, settings: Settings | None = None, **changes: Any
    ) -> None:
        schema.check_name(name)
        self.client, self.name = client, name
        self._given = resolve(settings, changes)
        self._transport = Transport(client, name, self._given.workers or default_workers())
        self.store = OpenSearchStore(self._transport)
        self._opener, self._shelf = Opener(self.store, self._given), Shelf(self.store)
        self._neighbours, self._sharing = Neighbours(), sharing.Sharing()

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

    def add(
        self,
        records: Records,
        *,
        skip_duplicates: bool = False,
        decisions: Decisions = None,
        on_reject: OnReject | None = None,
        on_change: OnChange | None = None,
        progress: Progress = _no_progress,
    ) -> Outcome:
        """Store records and mark their duplicates. A stored id's document is replaced.

        `on_change` is told, batch by batch, of every document that was given or decided again.
        """
        profile = self._opener.open(may_be_new=True)
        is_new, intake = profile.meta is None, self._intake(profile, on_reject)
        entries = new_entries(records, intake)
        decided, entries = self._shelf.checked(read_decisions(decisions), entries, is_new=is_new)
        amend = partial(Book.amended, decisions=decided, renew=False)

        with closing(Tally(summary := self._summary(profile), profile.judge)) as tally:

            def note(changed: Changed) -> None:
                tally.add(changed)
                if on_change:
                    on_change(changed.changes)
                progress("Indexing", len(changed.given))

            def begin() -> None:
                # Input that is bad from the start leaves no index behind.
                if is_new and intake.finished:
                    intake.require_named()
                self._opener.create(profile)
                if decided:
                    note(self._change(profile, Order(amend=amend, skip_duplicates=skip_duplicates)))

            for added in self._add(entries, profile, begin, skip=skip_duplicates, tidy=True):
                note(added)
                del added
            intake.report(summary)
            return tally.outcome()

    def submit(self, records: Records, *, skip_duplicates: bool = False) -> list[Standing]:
        """`add`, with an answer for each record. If one is bad, none is stored."""
        profile = self._opener.recent(may_be_new=True)
        entries = list(new_entries(records, self._intake(profile)))
        create = partial(self._opener.create, profile)
        latest: dict[str, Change] = {}
        for added in self._add(iter(entries), profile, create, skip=skip_duplicates, tidy=False):
            latest.update((c.id, c) for c in added.changes)
        changes = (latest[entry.document.id] for entry in entries)
        return [Standing(c.after.document, c.after.group, c.pair, c.after.story) for c in changes]

    def delete(
        self,
        ids: str | Iterable[str | int],
        *,
        missing_ok: bool = False,
        on_change: OnChange | None = None,
    ) -> list[str]:
        """Delete documents, and decide their duplicates again. Returns the ids that were not there.

        Unless `missing_ok`, such an id is an error, raised after the others have been deleted. It
        is none when this call takes up the same one that was stopped halfway.
        """
        profile = self._opener.open()
        names = list(dict.fromkeys([ids] if isinstance(ids, str) else map(str, ids)))
        found: set[str] = set()
        writer, call = self._writer(profile), digest(encode(names))
        batches = batched(names, profile.method.batch_size)
        for done in in_halves(
            lambda some: writer.change(Order(remove=some, deletion=call)), batches
        ):
            found.update(done.deleted)
            missing_ok |= done.resumed
            if on_change:
                on_change(done.changes)
        self._tidy()
        missing = [name for name in names if name not in found]
        if missing and not missing_ok:
            listed = ", ".join(map(repr, missing[:20])) + ", ..." * (len(missing) > 20)
            rest = ". The other ids were deleted" * (len(missing) < len(names))
            raise UnknownId(f"not in {self.name!r}: {listed}{rest}")
        return missing

    def decide(self, decisions: Decisions, *, renew: bool = True) -> dict[str, str]:
        """Apply and remember people's decisions. Returns the new group of each document that moved.

        Unless `renew`, a removal that has lapsed, as a text changed, is not made again.
        """
        profile = self._opener.open()
        decided, _ = self._shelf.checked(read_decisions(decisions))
        amend = partial(Book.amended, decisions=decided, renew=renew)
        changes = self._change(profile, Order(amend=amend)).changes
        return {change.id: change.after.group for change in changes if change.has_moved}

    def decisions(self) -> list[dict[str, Any]]:
        """The decisions that the index remembers, as rows that `decide` takes."""
        schema.read_meta(self._transport)
        return self._shelf.listed()

    def mend(self) -> None:
        """Finish what a killed writer left undone, as the next write would."""
        profile = self._opener.open()
        if any(self._transport.get([RESERVED_ID])):
            self._change(profile, Order())

    def regroup(self, *, progress: Progress = _no_progress) -> Outcome:
        """Decide every document again, in turn, and remember the settings now in force."""
        profile = self._opener.open()
        writer = self._writer(profile)
        self._opener.remember(profile)
        total = sum(self.store.counts())
        size = profile.method.batch_size
        stored = self.store.scan(DOCUMENTS)
        batches = batched(stored, size, lambda e: 3 * len(e.document.text), _BATCH_BYTES)
        moved: dict[str, str | None] = {}  # each with its keeper before

        def decide(batch: list[Entry]) -> Changed:
            names = [entry.document.id for entry in batch]
            changes = {change.id: change for change in writer.change(Order(regroup=names)).others}
            for name, (before, after, _) in changes.items():
                if before and moved.setdefault(name, before.keeper) == after.keeper:
                    del moved[name]
            return Changed([changes[name] for name in names if name in changes])

        with closing(Tally(summary := self._summary(profile), profile.judge)) as tally:
            for decided in in_halves(decide, batches):
                tally.add(decided)
                progress("Regrouping", len(decided.given), total)
            summary.regrouped = len(moved)
            self._tidy()
            return tally.outcome()

    def query(
        self,
        record: str | Record | Document,
        *,
        top: int = 10,
        where: Where | None = None,
        nearest: bool = False,
    ) -> list[Match]:
        """The stored documents that a text or record copies or contains, best first.

        On a semantic index, `nearest` also gives the best that stay under the threshold.
        """
        answer = next(self.query_many([record], top=top, where=where))
        return list(answer.ranked) if nearest and answer.ranked else answer.matches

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
        on_reject: OnReject | None = None,
        progress: Progress = _no_progress,
    ) -> Iterator[Answer]:
        """An answer for each record, in input order. Far faster than one `query` after another."""
        if not 1 <= top <= MAX_TOP:
            raise SettingsError(f"top must be from 1 to {MAX_TOP}; got {top}")
        profile = self._opener.recent()
        filters = querying.filters_for(where, profile.settings.filter_fields or [])
        intake = Intake(profile.settings, profile.method, on_reject, is_query=True)
        queries = intake.numbered(records, distinct_ids=False)
        size = min(profile.method.batch_size, max(20_000 // top, 100))
        batches = batched(queries, size, lambda query: 10 * len(query.text), _BATCH_BYTES)
        return querying.answers(batches, profile.judge, self.store, top, filters, progress)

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
        store = self.store if profile.meta else None
        return stories_for(list(intake.numbered(records)), profile.judge, store)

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

    def drop(self) -> None:
        """Delete the whole index, if it is ours."""
        schema.drop(self._transport)
        self._opener.forget()

    def _entry(self, id: str | int) -> Entry:
        schema.read_meta(self._transport)
        if entry := self.store.entries([str(id)]).get(str(id)):
            return entry
        raise UnknownId(f"there is no document {str(id)!r} in {self.name!r}")

    def _add(
        self,
        entries: Iterator[Entry],
        profile: Profile,
        before: Callable[[], Any],
        *,
        skip: bool,
        tidy: bool,
    ) -> Iterator[Changed]:
        """Write batch after batch. `before` runs once the first is read, and may yet refuse."""
        size, unchanged = profile.method.batch_size, 0

        def prepared(batch: list[Entry]) -> list[Entry]:
            if unchanged < size:  # else a rerun, where most need no signing
                sign_ahead(batch, profile.judge)
            return batch

        def write_together(batch: list[Entry]) -> list[Changed]:
            change = self._writer(profile).change
            parts = list(in_halves(lambda some: change(Order(some, skip_duplicates=skip)), [batch]))
            if tidy:
                self._tidy()
            return parts

        batches = batched(entries, size, lambda entry: len(entry.record), _BATCH_BYTES)
        first = list(islice(batches, 1))
        before()
        results: Iterable[Changed]
        if is_small := bool(first) and sharing.is_small(first[0], size):
            results = [self._sharing.add(first[0], (skip, tidy, profile.method), write_together)]
        else:
            taken = (first.pop() for _ in range(len(first)))  # and let it go
            ahead = read_ahead(map(prepared, chain(taken, batches)))
            results = self._writer(profile).add_all(ahead, skip_duplicates=skip)
        for added in results:
            unchanged += len(added.unchanged)
            yield added
            del added  # or three batches are in memory, not two
        if tidy and not is_small:
            self._tidy()

    def _change(self, profile: Profile, order: Order) -> Changed:
        changed = self._writer(profile).change(order)
        self._tidy()
        return changed

    def _tidy(self) -> None:
        """Take the writers' queue, now deleted, out of the index's own count of documents."""
        self._transport.refresh()

    def _writer(self, profile: Profile) -> Writer:
        fields, check = profile.settings.filter_fields or [], partial(self._opener.check, profile)
        return Writer(profile.judge, self.store, self._shelf, fields, self._neighbours, check)

    def _intake(self, profile: Profile, on_reject: OnReject | None = None) -> Intake:
        stored = self.store.documents if profile.meta else None
        return Intake(profile.settings, profile.method, on_reject, stored=stored)

    def _summary(self, profile: Profile) -> Summary:
        method = profile.method
        return Summary(
            profile.settings.method_name, method.threshold, method.passes, index=self.name
        )
