"""A stored document and its JSON. Changing what is written here changes the index format."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec

from es_dedup.documents import DEFAULT_FIELDS, Document, Fields, Record, value_at
from es_dedup.keys import KeyField, Keys, to_keys
from es_dedup.methods.base import Verdict
from es_dedup.stores.base import Holder
from es_dedup.support.encoding import encode

_FILTER_CHARACTERS = 2000  # a keyword holds 32,766 bytes


@dataclass(slots=True)
class Entry:
    """A document with its standing in an index."""

    document: Document
    digest: str  # of its record and fields
    batch: str = ""  # names the batch that it came in, so that a rerun finds its place again
    keeper: str | None = None  # None for a keeper
    verdict: Verdict | None = None  # against that keeper
    follows: str | None = None  # for a keeper, the earlier one whose story it has joined
    story: str = ""  # the id of that story's first keeper, which may be its own
    empty: bool = False
    in_family: bool = False  # a keeper that is stored with family keys
    gathers: bool = False  # someone has removed it; it keeps its keys, so that its copies follow it
    record: bytes = field(default=b"", repr=False)  # as JSON, where that is at hand
    signed: tuple[Mapping[KeyField, Keys], int] | None = (
        None  # keys made ahead, and its place there
    )

    @property
    def group(self) -> str:
        return self.document.id if self.keeper is None else self.keeper

    @property
    def leader(self) -> str | None:
        """The document that it has its story from."""
        return self.follows if self.keeper is None else self.keeper

    @property
    def has_keys(self) -> bool:
        return self.keeper is None or self.gathers


def read_entry(source: Mapping[str, Any]) -> Entry:
    state, verdict = source["state"], source.get("verdict")
    document = Document(
        source["record"],
        Fields(**state["fields"]) if "fields" in state else DEFAULT_FIELDS,
        owner=source.get("owner", ""),
        id=source["id"],
        rank=source["rank"],
        arrival=source["arrival"],
        label=source.get("label", ""),
        payload=base64.b64decode(state.get("payload", "")),
    )
    document.text = state["text"] if "text" in state else document.text_at(document.fields.text)
    entry = Entry(document, state["digest"], state["batch"], empty=state.get("empty", False))
    entry.in_family, entry.gathers = state.get("family", False), state.get("gathers", False)
    entry.follows, entry.story = source.get("follows"), source.get("story", source["group"])
    if verdict:
        entry.keeper = source["group"]
        entry.verdict = Verdict(verdict["score"], True, verdict["reason"], verdict["details"])
    return entry


class KeyLists:
    """A batch's keys as JSON, to be cut out document by document."""

    def __init__(self, keys: Mapping[KeyField, Keys]) -> None:
        self._fields = [(name.encode(), each, each.needed.tolist()) for name, each in keys.items()]

    def of(
        self, position: int, name: str, family: Sequence[int] = (), gaps: Sequence[int] = ()
    ) -> bytes:
        """The members of a JSON object that make a document a candidate for others."""
        members, needs = [], []
        for key_field, keys, needed in self._fields:
            if values := [
                *keys[position].tolist(),
                *((*gaps, *family) if key_field == b"signatures" else ()),
            ]:
                members.append(b'"%s":%s,' % (key_field, msgspec.json.encode(values)))
            needs.append(f"{key_field.decode()[0]}{needed[position]}")
        needs += ["f"] * bool(family)
        # The aggregation returns this one value, so it also says how many keys make a candidate.
        return b'%s"holder":%s,' % (b"".join(members), encode(f"{','.join(needs)}:{name}"))


def read_holder(key_field: KeyField, value: str) -> Holder:
    needs, _, name = value.partition(":")
    needed = next(int(need[1:]) for need in needs.split(",") if need[0] == key_field[0])
    return Holder(name, needed, needs.endswith("f"))


def write_entry(
    entry: Entry,
    keys: bytes,
    filter_fields: Sequence[str],
    payload_keys: Sequence[int],
    searched: Mapping[str, str],
) -> bytes:
    document, verdict = entry.document, entry.verdict
    state: dict[str, Any] = {"digest": entry.digest, "batch": entry.batch}
    source: dict[str, Any] = {
        "id": document.id,
        "group": entry.group,
        "keeper": entry.keeper is None,
        "rank": document.rank,
        "arrival": document.arrival,
        "state": state,
    }
    if entry.follows is not None:
        source["follows"] = entry.follows
    if entry.story != entry.group:
        source["story"] = entry.story
    source |= searched
    if document.fields != DEFAULT_FIELDS:
        named = zip(Fields._fields, document.fields, strict=True)
        state["fields"] = {role: path for role, path in named if path != role}
    if document.owner:
        source["owner"] = document.owner
    if document.text != document.text_at(document.fields.text):
        state["text"] = document.text
    if document.label:
        source["label"] = document.label
    if entry.empty:
        state["empty"] = True
    if entry.in_family:
        state["family"] = True
    if entry.gathers:
        state["gathers"] = True
    if document.payload:
        state["payload"] = base64.b64encode(document.payload).decode()
    if payload_keys:
        source["payload_keys"] = to_keys(payload_keys).tolist()
    if filter_fields:
        source["filters"] = [
            t for path in filter_fields for t in record_terms(document.record, path)
        ]
    if verdict:
        source["verdict"] = {
            "score": verdict.score,
            "reason": verdict.reason,
            "details": dict(verdict.details),
        }
    record = entry.record or encode(document.record)
    return b'{%s"record":%s,%s' % (keys, record, encode(source)[1:])


def record_terms(record: Record, path: str) -> list[str]:
    return filter_terms(path, value_at(record, path))


def filter_terms(path: str, value: Any) -> list[str]:
    """Values are compared as text, so a field's type may change from record to record."""
    if isinstance(value, list | tuple | set | frozenset):
        return [term for item in value for term in filter_terms(path, item)]
    if value is None or isinstance(value, Mapping):
        return []
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = str(value).lower() if isinstance(value, bool) else str(value)
    return [f"{path}={text[:_FILTER_CHARACTERS]}".encode(errors="replace").decode()]
