"""Deduplication on an OpenSearch index."""

import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from functools import partial
from itertools import chain, groupby, islice
from typing import Any

from opensearchpy import OpenSearch

from es_dedup.decisions.reading import Decisions, read_decisions
from es_dedup.documents import RESERVED_ID, Document, Record
from es_dedup.engine.engine import Engine
from es_dedup.errors import IndexMismatchError, InputError, SettingsError
from es_dedup.index import querying, script_table
from es_dedup.index.adding import Added, Tally, add_batch, new_entries, sign_ahead
from es_dedup.index.changes import Change, Settlement
from es_dedup.index.decided import Decided
from es_dedup.index.profile import Profile
from es_dedup.index.querying import MAX_TOP, Where
from es_dedup.index.turns import OnChange, Turns
from es_dedup.methods import method_type
from es_dedup.methods.base import Method
from es_dedup.records.intake import Intake, OnReject, Records
from es_dedup.results import Answer, Group, Match, Outcome, Pair, Progress, Stats, Summary
from es_dedup.results import no_progress as _no_progress
from es_dedup.settings import Settings, resolve
from es_dedup.stores.opensearch import schema
from es_dedup.stores.opensearch.entries import Entry
from es_dedup.stores.opensearch.lease import Courtesy, Journal, Lease
from es_dedup.stores.opensearch.store import DOCUMENTS, DUPLICATES, KEEPERS, OpenSearchStore
from es_dedup.stores.opensearch.transport import MissingIndex, Transport
from es_dedup.support.encoding import digest, encode
from es_dedup.support.parallel import batched, default_workers, read_ahead

_BATCH_BYTES = 16 << 20  # with the next batch in hand, a run stays under 600 MB
_RECHECK_SECONDS = 1.0  # how long a query trusts what the index last said of itself


class DedupIndex:
    """An index of documents and their groups. One object can be shared between threads.

    The index is created by the first `add`, and remembers its settings: those given here, or as
    keyword arguments such as `threshold=0.9`, are laid over them.
    """

    def __init__(
        self, client: OpenSearch, name: str, settings: Settings | None = None, **changes: Any
    ) -> None:
        schema.check_name(name)
        self.client, self.name = client, name
        self._given = resolve(settings, changes)
        self._workers = self._given.workers or default_workers()
        self._transport = Transport(client, name, self._workers)
        self.store = OpenSearchStore(self._transport)
        self._decided = Decided(self.store)
        self._profile: Profile | None = None
        self._checked = 0.0
        self._courtesy = Courtesy()
        self._opening = threading.RLock()

    def __repr__(self) -> str:
        return f"DedupIndex({self.name!r})"  # the client's repr may show a password

    @property
    def settings(self) -> Settings:
        """The settings in force: the index's own, if it exists, under those given."""
        return self._open(may_be_new=True).settings

    @property
    def method(self) -> Method[Any]:
        """The method in force."""
        return self._open(may_be_new=True).method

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
        decisions: Decisions = (),
        on_reject: OnReject | None = None,
        on_change: OnChange | None = None,
        progress: Progress = _no_progress,
    ) -> Outcome:
        """Store records and mark their duplicates. A stored id's document is replaced.

        `on_change` is told, batch by batch, of every document that was given or decided again.
        """
        profile = self._open(may_be_new=True)
        is_new = profile.meta is None
        stored = None if is_new else self.store.documents
        intake = Intake(profile.settings, profile.method, on_reject, stored=stored)
        entries = new_entries(records, intake)
        book, entries = self._decided.checked(read_decisions(decisions), entries, exists=not is_new)
        size = profile.method.batch_size
        summary, engine = self._summary(profile), self._engine(profile)

        def prepared(batch: list[Entry]) -> list[Entry]:
            if summary.unchanged < size:  # else a rerun, where most need no signing
                sign_ahead(batch, engine)
            return batch

        batches = batched(entries, size, lambda e: len(e.record), _BATCH_BYTES)
        batches = read_ahead(map(prepared, batches))
        # Input that is bad from the start leaves no index behind.
        first = list(islice(batches, 1))
        if is_new and intake.finished:
            intake.require_named()
        profile = self._create(profile)
        self._decided.save(book, renew=False)
        with closing(Tally(summary)) as tally:

            def mended(changes: list[Change]) -> None:
                tally.revise(changes)
                if on_change:
                    on_change(changes)

            def journal(batch: list[Entry]) -> Journal:
                return Journal([e.document.id for e in batch], skip_duplicates=skip_duplicates)

            change = partial(add_batch, skip_duplicates=skip_duplicates)
            batches = chain((first.pop() for _ in range(len(first))), batches)  # and let it go
            for added in self._turns(profile).each(batches, change, journal, mended):
                tally.add(added)
                if on_change:
                    on_change([*added.given, *added.others])
                progress("Indexing", len(added.given))
                self._decided.touch(
                    new.document.id for old, new, _ in added.given if old is not new
                )
                del added  # or three batches are in memory, not two
            self._obey(profile, mended, skip_duplicates=skip_duplicates)
            intake.report(summary)
            return tally.outcome()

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
        profile = self._open()
        names = list(dict.fromkeys([ids] if isinstance(ids, str) else map(str, ids)))
        journal = Journal(deletion=digest(encode(names)))
        found: set[str] = set()

        def remove(some: list[str], settlement: Settlement) -> list[Change]:
            nonlocal missing_ok
            stopped = settlement.lease.inherited
            missing_ok |= stopped is not None and stopped.deletion == journal.deletion
            stored = self.store.entries(some)
            found.update(stored)
            settlement.remove(stored)
            return settlement.commit()

        batches = batched(names, profile.method.batch_size)
        for changes in self._turns(profile).each(batches, remove, lambda _: journal, on_change):
            if on_change:
                on_change(changes)
        self._decided.load()
        self._decided.touch(names)
        self._obey(profile, on_change)
        missing = [name for name in names if name not in found]
        if missing and not missing_ok:
            listed = ", ".join(map(repr, missing[:20])) + ", ..." * (len(missing) > 20)
            rest = ". The other ids were deleted" * (len(missing) < len(names))
            raise InputError(f"not in {self.name!r}: {listed}{rest}")
        return missing

    def decide(self, decisions: Decisions, *, renew: bool = True) -> dict[str, str]:
        """Apply and remember people's decisions. Returns the new group of each document that moved.

        Unless `renew`, a removal that has lapsed, as a text changed, is not made again.
        """
        profile, moved = self._open(), {}

        def note(changes: list[Change]) -> None:
            for before, after, _ in changes:
                if before and before.group != after.group:
                    moved[after.document.id] = after.group

        self._decided.save(self._decided.checked(read_decisions(decisions))[0], renew=renew)
        self._obey(profile, note)
        return moved

    def decisions(self) -> list[dict[str, Any]]:
        """The decisions that the index remembers, as rows that `decide` takes."""
        schema.read_meta(self._transport)
        return self._decided.listed()

    def mend(self) -> None:
        """Finish what a killed writer left undone, as the next write would."""
        profile = self._open()
        if any(self._transport.get([RESERVED_ID])):
            self._turns(profile).take(lambda _: None)

    def regroup(self, *, progress: Progress = _no_progress) -> Outcome:
        """Decide every document again, in turn, and remember the settings now in force."""
        profile = self._open()
        turns = self._turns(profile)
        turns.take(lambda _: schema.write_meta(self._transport, profile.as_meta()))
        total = sum(self.store.counts())
        size = profile.method.batch_size
        stored = self.store.scan(DOCUMENTS)
        batches = batched(stored, size, lambda e: 3 * len(e.document.text), _BATCH_BYTES)
        moved: dict[str, str | None] = {}  # each with its keeper before

        def decide(batch: list[Entry], settlement: Settlement) -> Added:
            names = [entry.document.id for entry in batch]
            # Read again: another writer may have had a turn since the scan.
            settlement.readmit(self.store.entries(names).values(), out_of_turn=False)
            changes = {change.after.document.id: change for change in settlement.commit()}
            for name, (before, after, _) in changes.items():
                if before and moved.setdefault(name, before.keeper) == after.keeper:
                    del moved[name]
            return Added([changes[name] for name in names if name in changes], [], 0)

        with closing(Tally(summary := self._summary(profile))) as tally:
            for decided in turns.each(batches, decide):
                tally.add(decided)
                progress("Regrouping", len(decided.given), total)
            summary.regrouped = len(moved)
            return tally.outcome()

    def query(
        self, record: str | Record, *, top: int = 10, where: Where | None = None
    ) -> list[Match]:
        """The stored documents that a text or record copies or contains, best first."""
        return next(self.query_many([record], top=top, where=where)).matches

    def query_id(self, id: str | int, *, top: int = 10, where: Where | None = None) -> list[Match]:
        """`query` for a stored document."""
        return next(self.query_many([self.get(id)], top=top, where=where)).matches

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
        profile = self._open(trust=_RECHECK_SECONDS)
        filters = querying.filters_for(where, profile.settings.filter_fields or [])
        intake = Intake(profile.settings, profile.method, on_reject)
        queries = intake.numbered(records, distinct_ids=False)
        size = min(profile.method.batch_size, max(5000 // top, 100))
        batches = batched(queries, size, lambda query: 10 * len(query.text), _BATCH_BYTES)
        return querying.answers(batches, self._engine(profile), self.store, top, filters, progress)

    def get(self, id: str | int) -> Document:
        schema.read_meta(self._transport)
        if document := self.store.documents([str(id)]).get(str(id)):
            return document
        raise InputError(f"there is no document {str(id)!r} in {self.name!r}")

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
        summary.decisions = self._decided.listed()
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
        self._profile = None

    def _open(self, *, may_be_new: bool = False, trust: float = 0.0) -> Profile:
        with self._opening:
            known = self._profile
            if known and known.meta and time.monotonic() - self._checked < trust:
                return known
            meta: Mapping[str, Any] | None
            try:
                meta = schema.read_meta(self._transport)
            except MissingIndex:
                if not may_be_new:
                    raise
                meta = None
            if meta and "shape" not in meta:  # made by hand from the template, and still empty
                meta = None
            if known is None or known.meta != meta:
                self._profile = known = Profile(self.name, self._given, meta, known)
                self.store.forget_common()
            self._checked = time.monotonic()
            return known

    def _create(self, profile: Profile) -> Profile:
        if profile.meta:
            if "opencc" not in profile.meta:  # made before this was recorded
                self._turns(profile).take(lambda _: self._record_script_table())
            return profile
        meta = profile.as_meta()
        schema.create(self._transport, meta, self._given.shards, self._given.replicas)
        if "shape" not in schema.read_meta(self._transport):
            with Lease(self.store):
                if "shape" not in schema.read_meta(self._transport):
                    schema.write_meta(self._transport, meta)
        # A rival may have created it first, with other settings than the records were read by.
        created = self._open()
        schema.check_shape(self.name, created.shape, profile.shape)
        return created

    def _record_script_table(self) -> None:
        meta = schema.read_meta(self._transport)
        schema.write_meta(self._transport, {"opencc": script_table.installed(), **meta})

    def _turns(self, profile: Profile) -> Turns:
        def check() -> None:
            # A write to an index that has been deleted meanwhile would create a stranger.
            if self._open().shape != profile.shape:
                raise IndexMismatchError(f"{self.name!r} was replaced during this run")

        filter_fields = profile.settings.filter_fields or []
        return Turns(self._engine(profile), self.store, filter_fields, self._courtesy, check)

    def _obey(
        self, profile: Profile, on_change: OnChange | None, *, skip_duplicates: bool = False
    ) -> None:
        """Decide again the groups in which a decision has come to hold, or has lapsed."""

        def again(names: list[str], settlement: Settlement) -> list[Change]:
            stored = self.store.entries(names).values()
            settlement.readmit(stored)
            settlement.dissolve(entry.group for entry in stored)
            return settlement.commit(skip_duplicates=skip_duplicates)

        batches = batched(self._decided.unsettled(), profile.method.batch_size)
        for changes in self._turns(profile).each(batches, again, on_mended=on_change):
            if on_change:
                on_change(changes)

    def _engine(self, profile: Profile) -> Engine:
        return self._decided.engine(profile.method, self._workers)

    def _summary(self, profile: Profile) -> Summary:
        method = profile.method
        return Summary(
            profile.settings.method_name, method.threshold, method.passes, index=self.name
        )
