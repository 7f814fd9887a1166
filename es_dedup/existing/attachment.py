"""Keeping an es-dedup index, and if asked the source's own `dedup` field, in step with a source."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, TypedDict, Unpack

from es_dedup.decisions.reading import Decisions, read_decisions
from es_dedup.documents import Document, Rejected
from es_dedup.errors import InputError, SettingsError, spelled
from es_dedup.existing.decided import with_full_ids
from es_dedup.existing.ledger import READ, REJECTED, Ledger
from es_dedup.existing.marks import Mark
from es_dedup.existing.source import (
    Address,
    Reader,
    SourceIndex,
    check_apart,
    check_readable,
    describe_source,
    fetch,
)
from es_dedup.existing.tables import READ_BATCH, Tables, Unread
from es_dedup.existing.writing import WriteBack
from es_dedup.index.api import DedupIndex
from es_dedup.records.intake import OnReject
from es_dedup.results import Progress, no_progress
from es_dedup.stores.opensearch import schema
from es_dedup.stores.opensearch.transport import Item, Transport
from es_dedup.support.encoding import digest, encode
from es_dedup.support.parallel import batched

_ROUNDS = 3  # a round takes in what was written during the last; a busy source never runs out


class Options(TypedDict, total=False):
    query: Mapping[str, Any] | None  # only these documents are compared
    write_back: bool  # give every source document its group and story, in `dedup`
    dry_run: bool  # report what `write_back` would do to the source, and do none of it
    decisions: Decisions  # people's verdicts, which the index then remembers
    on_mark: Callable[[Mark], None] | None  # in a dry run, told of each document to be updated
    on_reject: OnReject | None
    progress: Progress


@dataclass
class Report:
    """What one pass over a source did."""

    documents: int = 0  # in the source, and inside the query
    indexed: int = 0  # new, or changed in a field that the index reads
    deleted: int = 0
    rejected: int = 0
    marked: int = 0  # source documents that were updated, or in a dry run would be
    waiting: int = 0  # changed by the application just before their update; left to the next pass
    steps: list[str] = field(default_factory=list)  # changes to the source's mapping and settings
    compared: list[str] = field(default_factory=list, compare=False)  # as in `Summary`
    passed_over: list[str] = field(default_factory=list, compare=False)

    @property
    def idle(self) -> bool:
        return self == Report(self.documents)


def attach(index: DedupIndex, source: str, **options: Unpack[Options]) -> Report:
    """Bring `index` up to date with an index, alias or pattern on the same cluster."""
    with closing(_Attachment(index, source, **options)) as attachment:
        return attachment.sync(may_be_empty=False)


def follow(
    index: DedupIndex, source: str, *, interval: float = 2.0, **options: Unpack[Options]
) -> Iterator[Report]:
    """`attach` again and again, `interval` seconds apart. Later passes list only what changed."""
    if options.get("dry_run"):
        raise SettingsError("a dry run is one pass, and cannot follow")
    if not 0 <= interval < float("inf"):
        raise SettingsError(f"the interval must be 0 or more seconds; got {interval}")
    with closing(_Attachment(index, source, **options)) as attachment:
        while True:
            yield attachment.sync(may_be_empty=True)
            time.sleep(interval)


class _Attachment:
    """Each round compares listings, and trusts no memory of its own: so any run can be resumed."""

    def __init__(
        self,
        index: DedupIndex,
        source: str,
        *,
        query: Mapping[str, Any] | None = None,
        write_back: bool = False,
        dry_run: bool = False,
        decisions: Decisions = (),
        on_mark: Callable[[Mark], None] | None = None,
        on_reject: OnReject | None = None,
        progress: Progress = no_progress,
    ) -> None:
        check_apart(source, index.name)
        if dry_run and not write_back:
            names = spelled("dry_run", True), spelled("write_back", True)
            raise SettingsError("{} shows what {} would change; give both".format(*names))
        self._index, self._dry_run = index, dry_run
        self._decisions = read_decisions(decisions)
        self._on_mark, self._on_reject, self._progress = on_mark, on_reject, progress
        self._source = Transport(index.client, source, index.store.transport.workers)
        describe_source(self._source)  # before a model is loaded for nothing
        self._reader = Reader(index, source)
        self._tables = tables = Tables(
            self._source, query, index.store, self._reader, with_marks=write_back
        )
        scope = digest(encode([query, self._reader.owner]))
        self._ledger = Ledger(tables.database, tables.inside, index.store, source, scope)
        self._writer = WriteBack(tables, self._source) if write_back else None
        vector = index.settings.vector_field  # which Elasticsearch hides unless it is named
        self._included = {"_source_includes": f"*,{vector}"} if vector else {}
        self._has_query, self._listed = bool(query), False
        self._settled: set[str] = set()  # the signs of the last state that left nothing to do
        self._exists = schema.exists(index.store.transport)
        if self._exists:
            index.add([])  # gives an index made from the template its settings
            index.store.transport.refresh()
            self._settled = self._ledger.load()

    def close(self) -> None:
        self._tables.database.close()

    def sync(self, *, may_be_empty: bool) -> Report:
        report, tables = Report(), self._tables
        for _ in range(1 if self._dry_run else _ROUNDS):
            indices = describe_source(self._source)
            check_readable(indices)
            steps = self._writer.plan(indices) if self._writer else []
            if self._exists:
                self._index.mend()
            signs = tables.probe(indices, stored=self._exists)
            report.documents = tables.inside.documents
            if signs <= self._settled and not (steps or self._decisions):
                break
            if not (report.documents or may_be_empty or self._ledger.exists):
                where = "matches the query" if self._has_query else "is visible to search"
                raise InputError(f"no document in {self._source.index!r} {where}")
            report.steps += [step.what for step in steps]
            self._settled = signs if self._round(indices, report) else set()
            # Rejected documents are reported by each run, though only once by one that follows.
            self._ledger.save(() if tables.has_rejected() else self._settled)
        use = self._reader.picker.use
        report.compared, report.passed_over = use.compared(), use.compared(False)
        return report

    def _round(self, indices: Sequence[SourceIndex], report: Report) -> bool:
        """Do what the listings show to be undone. Returns whether they show nothing."""
        tables = self._tables
        tables.update(indices, lambda count: self._progress("Listing", count))
        if not self._listed:
            self._ledger.mark_read()
            self._listed = True
        whole, listed = self._exists and tables.are_whole(), tables.changes
        unread = tables.count_unread()
        if unread and not tables.is_known():
            self._check_fields()
        self._delete(report)
        self._add(unread, report)
        if self._dry_run:
            self._preview(report)
            return False
        if self._writer:
            self._write_back(self._writer, indices, report)
        return whole and not unread and tables.changes == listed

    def _check_fields(self) -> None:
        """A field that no document has is a slip of the pen, and would leave every one alone."""
        reader, wanted = self._reader, self._reader.required
        seen: dict[str, None] = {}
        for _, hit in self._fetch(chain.from_iterable(self._tables.unread())):
            body = hit["_source"]
            wanted = {
                what: paths for what, paths in wanted.items() if not reader.picked(body, paths)
            }
            if not wanted:
                return
            seen |= dict.fromkeys(islice(_paths(body), max(20 - len(seen), 0)))
        for what, paths in wanted.items():
            raise InputError(
                f"{what} is {paths[0]!r}, but no document in {self._source.index!r} has it in its "
                f"_source. Their fields include: {', '.join(seen) or 'none'}"
            )

    def _delete(self, report: Report) -> None:
        for names in filter(None, self._tables.gone()):
            report.deleted += len(names) - len(self._index.delete(names, missing_ok=True))
            self._progress("Deleting", len(names))

    def _add(self, total: int, report: Report) -> None:
        if not self._exists:
            self._index.add([])
            self._exists = True
            describe_source(self._source)  # a template of the user's may have put it in the alias
        for batch in self._tables.unread():
            self._add_batch(batch, total, report)
            self._ledger.save()
        if self._decisions:
            indices = (shard.concrete for shard in self._tables.inside.shards.values())
            lines = with_full_ids(self._decisions, indices, self._index.store)
            self._index.decide(lines, renew=False)
            self._decisions = []
        self._tables.update_stored()

    def _add_batch(self, batch: list[Unread], total: int, report: Report) -> None:
        given: list[str] = []
        rejected: list[str] = []

        def documents() -> Iterator[Document]:
            for address, hit in self._fetch(batch):
                given.append(address.name)
                yield self._reader.document(address, hit["_source"])

        def reject(bad: Rejected) -> None:
            assert self._on_reject
            rejected.append(Address.of(bad.content).name)
            self._on_reject(bad)

        try:
            summary = self._index.add(
                documents(),
                on_reject=reject if self._on_reject else None,
                progress=lambda stage, count, _=None: self._progress(stage, count, total),
            ).summary
            report.indexed += summary.documents - summary.unchanged
        except InputError:
            # That all of a few changed documents are bad is no reason to stop following.
            if not rejected or len(rejected) < len(given) or len(given) >= report.documents:
                raise
        if rejected:
            self._index.delete(rejected, missing_ok=True)  # what they were before
        report.rejected += len(rejected)
        self._tables.set_state(given, READ)
        self._tables.set_state(rejected, REJECTED)

    def _fetch(self, unread: Iterable[Unread]) -> Iterator[tuple[Address, Item]]:
        """Those that are still there."""
        for some in batched(unread, READ_BATCH):
            listed = dict(some)
            for found in fetch(self._source, listed, **self._included):
                # A replica that is behind has an older version than the one listed.
                yield from ((a, hit) for a, hit in found.items() if hit["_seq_no"] >= listed[a])

    def _preview(self, report: Report) -> None:
        for listing in self._tables.sources:
            for each in chain.from_iterable(self._tables.unmarked(listing)):
                report.marked += 1
                if self._on_mark:
                    self._on_mark(each.mark)

    def _write_back(
        self, writer: WriteBack, indices: Sequence[SourceIndex], report: Report
    ) -> None:
        writer.prepare(indices)
        report.waiting, before = 0, report.marked
        for listing in self._tables.sources:
            for written, changed in writer.write(listing):
                report.marked += written
                report.waiting += changed
                self._progress("Writing back", written + changed)
        if report.marked > before or report.waiting:
            self._source.refresh()


def _paths(value: Any, path: str = "") -> Iterator[str]:
    """The dotted paths in a document."""
    if isinstance(value, list):
        value = value[0] if value else None
    if not isinstance(value, dict):
        yield path
        return
    for key, inner in value.items():
        yield from _paths(inner, f"{path}.{key}" if path else key)
