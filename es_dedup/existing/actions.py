"""Groups and signatures for the bulk actions of an application's own indexing code."""

import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from opensearchpy.helpers import expand_action

from es_dedup.documents import Document, Record, has_field, value_at
from es_dedup.engine.engine import Engine
from es_dedup.errors import IndexMismatchError, InputError
from es_dedup.existing import marks
from es_dedup.existing.marks import FIELD, Mark
from es_dedup.existing.source import Address, Reader, SourceIndex, check_apart, describe_source
from es_dedup.index.api import DedupIndex
from es_dedup.index.changes import Change, sign
from es_dedup.stores.opensearch import schema
from es_dedup.stores.opensearch.transport import Transport

BulkAction = dict[str, Any]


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
    are added to `index`, or deleted from it. Where that moves an earlier document to another group,
    an update for it follows; with `on_regroup`, that is told instead.
    """
    check_apart(source, index.name)
    grouper = _Grouper(index, source, signatures, on_regroup)
    batch: dict[str, _Write] = {}
    for write in map(grouper.parse, actions):
        if write.address.name in batch or len(batch) >= batch_size:
            yield from grouper.group(batch)
            batch = {}
        batch[write.address.name] = write
    if batch:
        yield from grouper.group(batch)


@dataclass
class _Write:
    action: BulkAction  # our copy
    kind: str
    address: Address
    body: Record

    def add_field(self, members: Mapping[str, Any]) -> None:
        """Into copies, so that the caller's own objects stay as they were."""
        holder = self.action
        if isinstance(holder.get("_source"), Mapping):
            holder["_source"] = holder = dict(holder["_source"])
        if self.kind != "update":
            holder[FIELD] = {**(holder.get(FIELD) or {}), **members}
            return
        for key in {"doc", "upsert"} & holder.keys():
            holder[key] = {**holder[key], FIELD: {**(holder[key].get(FIELD) or {}), **members}}


class _Grouper:
    def __init__(
        self,
        index: DedupIndex,
        source: str,
        signatures: bool,
        on_regroup: Callable[[Mark], None] | None,
    ) -> None:
        self._index, self._source = index, source
        self._signatures, self._on_regroup = signatures, on_regroup
        self._reader = Reader(index, source, confirmed=False)
        self._transport = Transport(index.client, source)
        self._targets: dict[str, str] = {}  # the concrete index behind each name
        self._batches: set[str] = set()

    def parse(self, action: Mapping[str, Any]) -> _Write:
        if not isinstance(action, Mapping):
            raise InputError(f"a bulk action must be a mapping, not {type(action).__name__}")
        action = {"_index": self._source, **action}
        if action.get("_id") is None:
            action["_id"] = uuid.uuid4().hex  # the server's own would come too late
        header, body = expand_action(action)
        [(kind, target)] = header.items()
        if not isinstance(body, Mapping | None):
            raise InputError(f"document {target['_id']!r}: its _source must be a mapping")
        routing = target.get("routing")
        concrete = self._concrete(target["_index"])
        address = Address(concrete, str(target["_id"]), None if routing is None else str(routing))
        return _Write(action, kind, address, body or {})

    def group(self, batch: Mapping[str, _Write]) -> Iterator[BulkAction]:
        documents = list(self._documents(batch))
        if documents and not self._batches:
            self._check_text(documents)
        changes: dict[str, Change] = {}

        def note(some: list[Change]) -> None:
            for change in some:
                name = change.after.document.id
                changes[name] = change._replace(before=changes.get(name, change).before)

        deleted = [name for name, write in batch.items() if write.kind == "delete"]
        if deleted and schema.exists(self._index.store.transport):
            self._index.delete(deleted, missing_ok=True, on_change=note)
        self._index.add(documents, on_change=note)
        for document, keys in zip(documents, self._keys(documents), strict=True):
            write, entry = batch[document.id], changes.pop(document.id).after
            write.add_field(Mark(write.address, entry.group).as_field() | keys)
            self._batches.add(entry.batch)
        yield from (write.action for write in batch.values())
        yield from self._regrouped([c for name, c in changes.items() if name not in deleted])

    def _concrete(self, name: str) -> str:
        """The index that a write to `name` lands in, made ready for our field."""
        if name not in self._targets:
            check_apart(name, self._index.name)
            transport = Transport(self._index.client, name)
            if not schema.exists(transport):  # the bulk would create it, with our field as text
                transport.request("PUT", transport.path)
            indices = describe_source(transport)
            self._check_updates(indices)
            written = [i for i in indices if i.aliases.get(name, {}).get("is_write_index")]
            members = [
                "group",
                "keeper",
                *(self._index.method.retrieval if self._signatures else ()),
            ]
            marks.take(marks.mapping_steps(written or indices[-1:], members), transport)
            self._targets[name] = (written or indices)[-1].name
        return self._targets[name]

    def _check_updates(self, indices: Iterable[SourceIndex]) -> None:
        for index in indices:
            if (lost := marks.lost_on_update(index)) and not self._on_regroup:
                raise IndexMismatchError(
                    f"{index.name!r} leaves {lost} out of _source, so its documents cannot be "
                    "updated when their group changes. Pass on_regroup, and index those again"
                )

    def _check_text(self, documents: list[Document]) -> None:
        """One document may lack its text. If all of a new index's first do, the path is wrong."""
        reader = self._reader
        has_text = any(reader.picked(document.record, reader.text_paths) for document in documents)
        if not (has_text or schema.exists(self._index.store.transport)):
            raise InputError(
                f"the text field is {reader.fields.text!r}, but none of the first "
                f"{len(documents):,} documents has it. Give DedupIndex the right text_field"
            )

    def _documents(self, batch: Mapping[str, _Write]) -> Iterator[Document]:
        """Each document as it will be once it is written, where that can be told."""
        unsure = [write for write in batch.values() if write.kind in ("update", "create")]
        current = self._current(unsure)
        for name, write in batch.items():
            body: Record | None = write.body
            if write.kind == "delete" or (write.kind == "create" and name in current):
                continue  # the server will refuse the second kind
            if write.kind == "update":
                body = self._updated(write.body, current.get(name))
            if body is not None:
                yield self._reader.document(write.address, body)

    def _current(self, writes: list[_Write]) -> dict[str, Record]:
        """Our own copy comes first: the application may not have sent the last write yet."""
        found = self._transport.get([write.address.as_target() for write in writes])
        current: dict[str, Record] = {Address.of(hit).name: hit.get("_source", {}) for hit in found}
        if writes and schema.exists(self._index.store.transport):
            stored = self._index.store.entries([write.address.name for write in writes])
            for name, entry in stored.items():
                if name in current or entry.batch in self._batches:
                    current[name] = entry.document.record
        return current

    def _updated(self, update: Record, current: Record | None) -> Record | None:
        """None for a script, whose result only the server knows, and for an update that fails."""
        if "script" in update:
            return None
        partial: Record = update.get("doc", {})
        if current is None:
            return partial if update.get("doc_as_upsert") else update.get("upsert")
        given = {p: value_at(partial, p) for p in self._reader.paths if has_field(partial, p)}
        return {**current, **given} if given else None

    def _keys(self, documents: list[Document]) -> list[dict[str, list[str]]]:
        if not (self._signatures and documents):
            return [{} for _ in documents]
        method, store = self._index.method, self._index.store
        signed = sign(Engine(method, store.transport.workers), store, documents)
        keys = {field: signed.keys(field) for field in method.retrieval}
        return [
            {field: [str(key) for key in each[position].tolist()] for field, each in keys.items()}
            for position in range(len(documents))
        ]

    def _regrouped(self, changes: list[Change]) -> Iterator[BulkAction]:
        """Updates for the source's other documents that are now in another group."""
        moved = [
            (Address.of(entry.document.record), entry)
            for before, entry, _ in changes
            if entry.document.owner.startswith(self._reader.family)
            and (before is None or before.group != entry.group)
        ]
        # An update to a document that is not there would fail the application's whole bulk.
        found = self._transport.get([address.as_target() for address, _ in moved], _source="false")
        there = {Address.of(hit) for hit in found}
        for address, entry in moved:
            if address in there or entry.batch in self._batches:
                mark = Mark(address, entry.group)
                if self._on_regroup:
                    self._on_regroup(mark)
                else:
                    self._concrete(address.concrete)
                    update = {"retry_on_conflict": 3, "doc": {FIELD: mark.as_field()}}
                    yield {"_op_type": "update", **address.as_target(), **update}
