"""Groups and signatures for the bulk actions of an application's own indexing code."""

import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

from opensearchpy.helpers import expand_action

from es_dedup.documents import Document, Record, has_field, value_at
from es_dedup.errors import IndexMismatchError, InputError, ServerError
from es_dedup.existing import marks, streams
from es_dedup.existing.marks import Mark
from es_dedup.existing.obstacles import block, check_open, obstacle
from es_dedup.existing.rewriting import rewrite
from es_dedup.existing.source import (
    Address,
    Reader,
    SourceIndex,
    check_apart,
    describe_source,
    fetch,
    versions,
)
from es_dedup.existing.unsent import BulkAction, Unsent, Write
from es_dedup.index.api import DedupIndex
from es_dedup.index.changes import Change, sign
from es_dedup.stores.opensearch import schema
from es_dedup.stores.opensearch.transport import Item, Transport

_TRIES = 3


def with_groups(
    actions: Iterable[Mapping[str, Any]],
    index: DedupIndex,
    source: str,
    *,
    signatures: bool = True,
    on_regroup: Callable[[Mark], None] | None = None,
    batch_size: int = 2000,
) -> Iterator[BulkAction]:
    """The actions of `opensearchpy.helpers.bulk`, each document with its `dedup` field.

    `source` is the index or alias that they write to, unless they name their own. Their documents
    are added to `index`, or deleted from it. Where that moves an earlier document to another group
    or story, its field is changed too; with `on_regroup`, that is told instead.
    """
    check_apart(source, index.name)
    grouper = _Grouper(index, source, signatures, on_regroup, batch_size)
    batch: dict[str, Write] = {}
    for write in map(grouper.parse, actions):
        if write.address.name in batch:
            yield from grouper.group(batch)
            batch = {}
        batch[write.address.name] = write
        if len(batch) >= batch_size:
            yield from grouper.group(batch)
            batch = {}
    if batch:
        yield from grouper.group(batch)


class _Grouper:
    def __init__(
        self,
        index: DedupIndex,
        source: str,
        signatures: bool,
        on_regroup: Callable[[Mark], None] | None,
        batch_size: int,
    ) -> None:
        self._index, self._source = index, source
        self._signatures, self._on_regroup = signatures, on_regroup
        self._reader = Reader(index, source, confirmed=False)
        self._transport = Transport(index.client, source)
        self._targets: dict[str, SourceIndex] = {}  # where this batch's writes to each name land
        self._checked: set[str] = set()  # by `SourceIndex.life`
        self._streams: set[str] = set()  # the names written to that are data streams
        self._unsent = Unsent(self._transport, batch_size)

    def parse(self, action: Mapping[str, Any]) -> Write:
        if not isinstance(action, Mapping):
            raise InputError(f"a bulk action must be a mapping, not {type(action).__name__}")
        name = action.get("_index", self._source)
        target = self._target(name)
        action = {"_index": name, **action} if self._may_name_index else dict(action)
        if action.get("_id") is None:
            action["_id"] = uuid.uuid4().hex  # the server's own would come too late
        first_line, body = expand_action(action)
        [(kind, header)] = first_line.items()
        if not isinstance(body, Mapping | None):
            raise InputError(f"document {header['_id']!r}: its _source must be a mapping")
        header = {key: value for key, value in header.items() if value is not None}
        routing = header.get("routing", target.aliases.get(name, {}).get("index_routing"))
        address = Address(
            target.name, str(header["_id"]), None if routing is None else str(routing)
        )
        # The alias may roll over before this is sent. A data stream takes writes only by its name.
        if name in target.aliases and self._may_name_index and not target.in_stream:
            action["_index"] = target.name
            if routing is not None and "routing" not in header:
                action["_routing"] = routing
        return Write(action, kind, address, header, body or {})

    def group(self, batch: Mapping[str, Write]) -> Iterator[BulkAction]:
        self._unsent.forget_sent()
        there = versions(self._transport, (write.address for write in batch.values()))
        writes = [w for w in batch.values() if not self._is_refused(w, there.get(w.address))]
        documents = list(self._documents(writes))
        if documents and not schema.exists(self._index.store.transport):
            self._check_fields(documents)
            self._index.add([])
        changes: dict[str, Change] = {}

        def note(some: list[Change]) -> None:
            for change in some:
                name = change.after.document.id
                changes[name] = change._replace(before=changes.get(name, change).before)

        deleted = [write.address.name for write in writes if write.kind == "delete"]
        if deleted and schema.exists(self._index.store.transport):
            self._index.delete(deleted, missing_ok=True, on_change=note)
        self._index.add(documents, on_change=note)
        for document, keys in zip(documents, self._keys(documents), strict=True):
            write, entry = batch[document.id], changes.pop(document.id).after
            write.add_field(Mark(write.address, entry.group, entry.story).as_field() | keys)
        for write in writes:
            self._unsent.add(write, there.get(write.address))
        yield from (write.action for write in batch.values())
        deleted += self._follow_rollovers(note)
        yield from self._regrouped([c for name, c in changes.items() if name not in deleted])
        self._targets.clear()

    def _follow_rollovers(self, note: Callable[[list[Change]], None]) -> list[str]:
        """Store documents again under the index that they really go to. Returns their old ids."""
        places: dict[Address, Address] = {}
        for name in self._streams:
            places |= streams.diverted(self._transport.to(name), self._unsent.creations())
        if old := [address.name for address in places]:
            moved = [self._reader.document(w.address, w.body) for w in self._unsent.move(places)]
            self._index.delete(old, missing_ok=True, on_change=note)
            self._index.add(moved, on_change=note)
        return old

    @cached_property
    def _may_name_index(self) -> bool:
        """`rest.action.multi.allow_explicit_index` can forbid `_index` in a bulk's actions."""
        target = next(iter(self._targets.values()))
        asked = {"docs": [{"_index": target.name, "_id": "any", "routing": "any"}]}
        try:
            self._transport.request("POST", "/_mget", asked, _source="false")
        except ServerError as error:
            return "explicit index" not in str(error)
        return True

    def _target(self, name: str) -> SourceIndex:
        """The index that a write to `name` lands in, made ready for our field."""
        if name not in self._targets:
            check_apart(name, self._index.name)
            transport = self._transport.to(name)
            if not schema.exists(transport):  # the bulk would create it, with our field as text
                _create(transport)
            indices = describe_source(transport)
            written = [i for i in indices if i.aliases.get(name, {}).get("is_write_index")]
            target = (written or indices)[-1]
            check_open(target)
            for index in () if self._on_regroup else indices:
                if index.life not in self._checked and not block(index):
                    self._check_rewritable(index, tries_writes=True)
                    self._checked.add(index.life)
            members = [*marks.MARKS, *(self._index.method.retrieval if self._signatures else ())]
            if target.in_stream and name not in {target.name, *self._streams}:
                streams.check_template(transport.to(target.name), members)
                self._streams.add(name)
            marks.take(marks.mapping_steps([target], members), transport)
            self._targets[name] = target
        return self._targets[name]

    def _check_rewritable(self, index: SourceIndex, *, tries_writes: bool) -> None:
        if found := obstacle(self._transport, index, tries_writes=tries_writes):
            raise IndexMismatchError(
                f"{index.name!r} {found}. So a document's group cannot be changed in "
                "place: pass on_regroup, and index the documents that it names again"
            )

    def _is_refused(self, write: Write, there: Item | None) -> bool:
        """Then it must not change any group. The document may yet be replaced by an earlier one."""
        if earlier := self._unsent.get(write.address.name):
            if earlier.kind == "delete":
                return False
            there = {"_version": earlier.version, "_seq_no": None}
        return write.is_refused(there)

    def _check_fields(self, documents: list[Document]) -> None:
        """One document may lack a field. If all of a new index's first do, the path is wrong."""
        reader = self._reader
        for what, paths in reader.required.items():
            if not any(reader.picked(document.record, paths) for document in documents):
                advice = ". Give DedupIndex the right text_field" * (what == "the text field")
                raise InputError(
                    f"{what} is {paths[0]!r}, but none of the first {len(documents):,} documents "
                    f"has it{advice}"
                )

    def _documents(self, writes: list[Write]) -> Iterator[Document]:
        """Each document as it will be once it is written, where that can be told."""
        current = self._current([write.address for write in writes if write.kind == "update"])
        for write in writes:
            body: Record | None = write.body
            if write.kind == "update":
                body = self._updated(write.body, current.get(write.address.name))
            if body is not None and write.kind != "delete":
                yield self._reader.document(write.address, body)

    def _current(self, addresses: list[Address]) -> dict[str, Record]:
        """Our own copy comes first: the application may not have sent the last write yet."""
        current: dict[str, Record] = {
            address.name: hit.get("_source", {})
            for found in fetch(self._transport, addresses)
            for address, hit in found.items()
        }
        if addresses and schema.exists(self._index.store.transport):
            stored = self._index.store.entries([address.name for address in addresses])
            for name, entry in stored.items():
                if name in current or self._unsent.get(name):
                    current[name] = entry.document.record
        return current

    def _updated(self, update: Record, current: Record | None) -> Record | None:
        """None for a script, whose result only the server knows, and for an update that fails."""
        if "script" in update:
            return None
        partial: Record = update.get("doc", {})
        if current is None:
            return partial if update.get("doc_as_upsert") else update.get("upsert")
        paths = [*self._reader.paths, *self._reader.paths_of({**current, **partial})]
        given = {p: value_at(partial, p) for p in paths if has_field(partial, p)}
        return {**current, **given} if given else None

    def _keys(self, documents: list[Document]) -> list[dict[str, list[str]]]:
        if not (self._signatures and documents):
            return [{} for _ in documents]
        signed = sign(judge := self._index.judge, self._index.store, documents)
        keys = {field: signed.keys(field) for field in judge.retrieval}
        return [
            {field: [str(key) for key in each[position].tolist()] for field, each in keys.items()}
            for position in range(len(documents))
        ]

    def _regrouped(self, changes: list[Change]) -> Iterator[BulkAction]:
        """See to the source's other documents that are now in another group or story."""
        moved = [
            Mark(Address.of(entry.document.record), entry.group, entry.story)
            for before, entry, _ in changes
            if entry.document.owner.startswith(self._reader.family)
            and (before is None or (before.group, before.story) != (entry.group, entry.story))
        ]
        there = versions(self._transport, (mark.address for mark in moved))
        stored: dict[str, list[Mark]] = {}
        for mark in moved:
            is_unsent = self._unsent.get(mark.address.name) is not None
            if not (is_unsent or mark.address in there):
                continue
            if self._on_regroup:
                self._on_regroup(mark)
            elif is_unsent:
                yield self._unsent.amend(mark)
            else:
                stored.setdefault(mark.address.concrete, []).append(mark)
        for concrete, waiting in stored.items():
            # Any document that was sent since the first check may have mapped a vector.
            self._check_rewritable(target := self._target(concrete), tries_writes=False)
            for _ in range(_TRIES):  # for those that others write meanwhile
                tried = [(mark, None) for mark in waiting]
                done = rewrite(self._transport, target, tried)
                waiting = [mark for mark in waiting if mark.address.name not in done]
            # The application's own `refresh` reaches only the shards that its bulk writes to.
            self._transport.to(concrete).refresh()


def _create(transport: Transport) -> None:
    """An index or, where the user's template says so, a data stream."""
    try:
        try:
            transport.request("PUT", transport.path)
        except ServerError as error:
            if "creates data streams only" not in str(error):
                raise
            transport.request("PUT", f"/_data_stream{transport.path}")
    except ServerError:
        if not schema.exists(transport):  # else another writer has just made it
            raise
