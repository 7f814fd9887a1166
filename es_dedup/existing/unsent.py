"""Actions that `with_groups` has handed to the application, and that may still be in its buffer."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

from es_dedup.documents import Record
from es_dedup.existing.marks import FIELD, Mark
from es_dedup.existing.source import Address, versions
from es_dedup.stores.opensearch.transport import Item, Transport

BulkAction = dict[str, Any]

_BUFFER = 1000  # actions; the client's helpers hold back up to 500


@dataclass
class Write:
    action: BulkAction  # our copy
    kind: str
    address: Address
    header: Mapping[str, Any]  # what the server reads in the action's first line
    body: Record
    version: int = 0  # the least that its document has once it is applied
    replaces: bool = False  # its document was there when it was handed over

    @property
    def is_external(self) -> bool:
        return str(self.header.get("version_type")).startswith("external")

    def is_refused(self, there: Item | None) -> bool:
        """Will the server refuse it, given the document that is there?"""
        if "if_seq_no" in self.header:
            return there is None or int(self.header["if_seq_no"]) != there["_seq_no"]
        if there and self.is_external:
            least = there["_version"] + (self.header["version_type"] != "external_gte")
            return bool(int(self.header["version"]) < least)
        return self.kind == "create" and there is not None

    def has_arrived(self, there: Item | None) -> bool:
        if self.kind == "delete":
            return self.replaces and there is None
        return there is not None and there["_version"] >= self.version

    def add_field(self, members: Mapping[str, Any]) -> None:
        """Into copies, so that the caller's own objects stay as they were."""
        self.action = holder = dict(self.action)
        if isinstance(holder.get("_source"), Mapping):
            holder["_source"] = holder = dict(holder["_source"])
        if self.kind != "update":
            holder[FIELD] = {**(holder.get(FIELD) or {}), **members}
            return
        for key in {"doc", "upsert"} & holder.keys():
            holder[key] = {**holder[key], FIELD: {**(holder[key].get(FIELD) or {}), **members}}

    def amendment(self, mark: Mark) -> BulkAction:
        """An action to follow this one, which gives its document another group."""
        if self.kind == "index" and "if_seq_no" not in self.header:
            self.add_field(mark.as_field())
            if self.is_external:
                self.action.pop("_version_type", None)
                self.action["version_type"] = "external_gte"
            return self.action
        # Such a write cannot be made twice, and its version is the server's own.
        target = self.address.as_target()
        if "_index" in self.action:
            target["_index"] = self.address.concrete
        update = {"retry_on_conflict": 3, "doc": {FIELD: mark.as_field()}}
        return {"_op_type": "update", **target, **update}


class Unsent:
    """In the order in which they will be sent."""

    def __init__(self, transport: Transport, batch_size: int) -> None:
        self._transport, self._most = transport, batch_size + _BUFFER
        self._writes: dict[str, Write] = {}

    def get(self, name: str) -> Write | None:
        return self._writes.get(name)

    def add(self, write: Write, there: Item | None) -> None:
        earlier = self._writes.pop(write.address.name, None)
        last = max(earlier.version if earlier else 0, there["_version"] if there else 0)
        write.version = int(write.header["version"]) if write.is_external else last + 1
        write.replaces = there is not None
        self._writes[write.address.name] = write

    def creations(self) -> list[Address]:
        return [write.address for write in self._writes.values() if write.kind == "create"]

    def move(self, places: Mapping[Address, Address]) -> list[Write]:
        """Give some of the writes other addresses. Returns those."""
        moved = [write for write in self._writes.values() if write.address in places]
        for write in moved:
            write.address = places[write.address]
        self._writes = {write.address.name: write for write in self._writes.values()}
        return moved

    def amend(self, mark: Mark) -> BulkAction:
        write = self._writes[mark.address.name]
        if not write.is_external:  # the amendment will show by a version of its own
            self.add(write, None)
        return write.amendment(mark)

    def forget_sent(self) -> None:
        """A write that has arrived shows that all before it were sent."""
        oldest = list(islice(self._writes.values(), self._most))
        there = versions(self._transport, (write.address for write in oldest))
        arrived = (n for n, w in enumerate(oldest, 1) if w.has_arrived(there.get(w.address)))
        for write in oldest[: max(arrived, default=0)]:
            del self._writes[write.address.name]
