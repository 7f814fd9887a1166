"""Keeping an es-dedup index, and if asked the source's own `dedup` field, in step with a source."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Any, TypedDict, Unpack

from es_dedup.documents import Document, Rejected
from es_dedup.encoding import digest, encode
from es_dedup.errors import IndexMismatchError, InputError, SettingsError
from es_dedup.existing.ledger import READ, REJECTED, Ledger
from es_dedup.existing.marks import Mark
from es_dedup.existing.source import Address, Reader, SourceIndex, check_apart, describe_source
from es_dedup.existing.tables import Tables, Unread
from es_dedup.existing.writing import WriteBack
from es_dedup.index import DedupIndex
from es_dedup.intake import OnReject
from es_dedup.results import Progress, no_progress
from es_dedup.stores.opensearch import schema
from es_dedup.stores.opensearch.transport import Item, Transport

_ROUNDS = 3  # a round takes in what was written during the last; a busy source never runs out
_FETCH_BYTES, _FETCH_DOCUMENTS = 4 << 20, 1000


class Options(TypedDict, total=False):
    query: Mapping[str, Any] | None  # only these documents are compared
    write_back: bool  # give every source document `dedup.group` and `dedup.keeper`
    dry_run: bool  # report what `write_back` would do to the source, and do none of it
    pipeline: bool  # with `write_back`, give new documents a group each; on by default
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
        pipeline: bool = True,
        on_mark: Callable[[Mark], None] | None = None,
        on_reject: OnReject | None = None,
        progress: Progress = no_progress,
    ) -> None:
        check_apart(source, index.name)
        if dry_run and not write_back:
            raise SettingsError("--dry-run shows what --write-back would change; give both")
        self._index, self._dry_run = index, dry_run
        self._on_mark, self._on_reject, self._progress = on_mark, on_reject, progress
        self._source = Transport(index.client, source, index.store.transport.workers)
        describe_source(self._source)  # before a model is loaded for nothing
        self._reader = Reader(index, source)
        self._scope = digest(encode([query, self._reader.owner]))
        self._tables = Tables(self._source, query, index.store, self._reader)
        self._ledger = Ledger(self._tables.database, self._tables.inside, index.store, source)
        self._writer = (
            WriteBack(self._tables, self._source, pipeline=pipeline) if write_back else None
        )
        self._listings = list(filter(None, (self._tables.inside, self._tables.outside)))
        self._started = self._exists = False
        self._settled = -1  # the tables' count of changes when nothing was left to do
        self._documents = 0

    def close(self) -> None:
        self._tables.database.close()

    def sync(self, *, may_be_empty: bool) -> Report:
        report = Report()
        for _ in range(1 if self._dry_run else _ROUNDS):
            indices = describe_source(self._source)
            steps = self._writer.plan(indices) if self._writer else []
            self._list(indices, may_be_empty)
            listed = self._tables.changes
            if listed == self._settled and not steps:
                break
            self._documents = self._tables.documents()
            unread = self._tables.count_unread()
            if unread and not self._tables.is_known():
                self._check_fields()
            self._delete(report)
            self._add(unread, report)
            report.steps += [step.what for step in steps]
            if self._writer and self._dry_run:
                self._preview(report)
            elif self._writer:
                self._write_back(self._writer, indices, report)
            self._ledger.save(self._scope)
            if self._tables.changes == listed and not unread:
                self._settled = listed
        report.documents = self._documents
        return report

    def _list(self, indices: Sequence[SourceIndex], may_be_empty: bool) -> None:
        index, tables = self._index, self._tables
        for each in indices:
            if not each.mappings.get("_source", {}).get("enabled", True):
                raise IndexMismatchError(
                    f"{each.name!r} keeps no _source, so it has no text to read"
                )
        if not self._started and schema.exists(index.store.transport):
            self._exists = True
            index.add([])  # gives an index made from the template its settings
            index.store.transport.refresh()
        # Ours first: what `with_groups` adds meanwhile is then not taken for deleted.
        if self._exists:
            index.mend()
            tables.list_stored()
        with_marks = self._writer is not None
        tables.list_source(indices, lambda n: self._progress("Listing", n), with_marks=with_marks)
        if self._started:
            return
        if self._exists:
            self._ledger.load(self._scope)
        if not (may_be_empty or tables.documents() or self._ledger.exists):
            where = "matches the query" if tables.outside else "is visible to search"
            raise InputError(f"no document in {self._source.index!r} {where}")
        self._started = True

    def _check_fields(self) -> None:
        """A field that no document has is a slip of the pen, and would leave every one alone."""
        reader = self._reader
        wanted = {what: [path] for what, path in reader.named.items()}
        wanted.setdefault("the text field", reader.text_paths)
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
            self._ledger.save(self._scope)
        self._tables.list_stored()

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
            if not rejected or len(rejected) < len(given) or len(given) >= self._documents:
                raise
        if rejected:
            self._index.delete(rejected, missing_ok=True)  # what they were before
        report.rejected += len(rejected)
        self._tables.set_state(given, READ)
        self._tables.set_state(rejected, REJECTED)

    def _fetch(self, unread: Iterable[Unread]) -> Iterator[tuple[Address, Item]]:
        """Those that are still there. Each request is sized by the last one's answer."""
        unread, size = iter(unread), 8
        while some := list(islice(unread, size)):
            hits = list(self._source.get([each.address.as_target() for each in some]))
            found = {Address.of(hit): hit for hit in hits}
            for address, seq in some:
                # A replica that is behind has an older version than the one listed.
                if address in found and found[address]["_seq_no"] >= seq:
                    yield address, found[address]
            fitting = _FETCH_BYTES * len(some) // len(encode(hits))
            size = max(min(fitting, 4 * size, _FETCH_DOCUMENTS), 1)

    def _preview(self, report: Report) -> None:
        for listing in self._listings:
            for each in chain.from_iterable(self._tables.unmarked(listing)):
                report.marked += 1
                if self._on_mark:
                    self._on_mark(each.mark)

    def _write_back(
        self, writer: WriteBack, indices: Sequence[SourceIndex], report: Report
    ) -> None:
        writer.prepare(indices)
        report.waiting, before = 0, report.marked
        for listing in self._listings:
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
