"""Deduplication on an OpenSearch index: the calls that change it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain, islice
from typing import Any

from es_dedup.clients import Client
from es_dedup.decisions.reading import Decisions, read_decisions
from es_dedup.documents import RESERVED_ID
from es_dedup.index import sharing
from es_dedup.index.adding import new_entries, sign_ahead
from es_dedup.index.book import Book
from es_dedup.index.changes import Change, Changed, Standing
from es_dedup.index.profile import Profile
from es_dedup.index.reading import IndexReader, UnknownId
from es_dedup.index.tally import Tally
from es_dedup.index.writer import Order, Writer, in_halves
from es_dedup.records.intake import Intake, OnReject, Records
from es_dedup.results import Outcome, Progress, Summary
from es_dedup.results import no_progress as _no_progress
from es_dedup.settings import Settings, resolve
from es_dedup.stores.opensearch import schema
from es_dedup.stores.opensearch.entries import Entry
from es_dedup.stores.opensearch.lease import Neighbours
from es_dedup.stores.opensearch.store import DOCUMENTS
from es_dedup.support.encoding import digest, encode
from es_dedup.support.parallel import batched, read_ahead

OnChange = Callable[[list[Change]], None]

_BATCH_BYTES = 10 << 20  # one is written, one judged and one read; a run stays under 600 MB
_HEAD = 500  # documents of a long first batch that go ahead, so that the server starts sooner


class DedupIndex(IndexReader):
    """An index of documents and their groups. One object can be shared between threads.

    The index is created by the first `add`, and remembers its settings: those given here, or as
    keyword arguments such as `threshold=0.9`, are laid over them.
    """

    def __init__(
        self, client: Client, name: str, settings: Settings | None = None, **changes: Any
    ) -> None:
        super().__init__(client, name, resolve(settings, changes))
        self._neighbours, self._sharing = Neighbours(), sharing.Sharing()
        self._last_writer: Writer | None = None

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

    def drop(self) -> None:
        """Delete the whole index, if it is ours."""
        schema.drop(self._transport)
        self._opener.forget()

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
            if first and len(first[0]) > 4 * _HEAD:
                first = [first[0][_HEAD:], first[0][:_HEAD]]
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
        if (writer := self._last_writer) is None or writer.profile is not profile:
            writer = self._last_writer = Writer(
                profile, self._opener, self._shelf, self._neighbours
            )
        return writer

    def _intake(self, profile: Profile, on_reject: OnReject | None = None) -> Intake:
        stored = self.store.documents if profile.meta else None
        return Intake(profile.settings, profile.method, on_reject, stored=stored)

    def _summary(self, profile: Profile) -> Summary:
        method = profile.method
        return Summary(
            profile.settings.method_name, method.threshold, method.passes, index=self.name
        )
