"""The user's own indices: which they are, and how their documents become ours."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby, islice
from operator import attrgetter
from typing import Any, NamedTuple, Self

from es_dedup.documents import Document, Record, has_field, value_at
from es_dedup.errors import IndexMismatchError, ServerError, SettingsError, serverless
from es_dedup.files.columns import DATE_NAMES
from es_dedup.index.api import DedupIndex
from es_dedup.judging.published import date_in
from es_dedup.records.fields import Picker
from es_dedup.records.intake import MAX_ID_BYTES
from es_dedup.records.ranking import ranked_path
from es_dedup.stores.opensearch.transport import Item, MissingIndex, Transport
from es_dedup.support.encoding import digest, encode

# A whole mapping can run to megabytes, and `follow` asks again and again.
_DESCRIBED = ",".join(
    f"*.{path}"
    for path in (
        "aliases.*.index_routing",
        "aliases.*.is_write_index",
        "data_stream",
        "mappings._meta.es_dedup",
        "mappings._source",
        "mappings.properties.dedup",
        "settings.index",
    )
)
concrete_of = attrgetter("concrete")
_FETCH_BYTES, _FETCH_DOCUMENTS = 4 << 20, 1000


class Address(NamedTuple):
    """Where a source document is. With other routing, one id in one index is another document."""

    concrete: str  # its index, never an alias
    id: str
    routing: str | None = None

    @classmethod
    def of(cls, hit: Record) -> Self:
        """From a hit, or from the record that we store for it."""
        return cls(hit["_index"], hit["_id"], hit.get("_routing"))

    @property
    def name(self) -> str:
        """Its id in the es-dedup index. No index has `/` or `#` in its name, so none is shared."""
        place = self.concrete
        if self.routing:
            place += "#" + self.routing.replace("%", "%25").replace("/", "%2F")
        name = f"{place}/{self.id}"
        if len(whole := name.encode()) > MAX_ID_BYTES:
            return f"{self.concrete}#{digest(whole)}"
        return name

    def as_hit(self) -> dict[str, str]:
        routing = {"_routing": self.routing} if self.routing else {}
        return {"_index": self.concrete, "_id": self.id, **routing}

    def as_target(self) -> dict[str, str]:
        """As `_mget` and `_bulk` on its index take it. A cluster may forbid `_index` in them."""
        return {"_id": self.id, **({"routing": self.routing} if self.routing else {})}


class SourceIndex(NamedTuple):
    """One concrete index, with the parts of its description that concern us."""

    name: str
    settings: Mapping[str, Any]
    mappings: Mapping[str, Any]
    aliases: Mapping[str, Any]
    in_stream: bool  # it backs a data stream

    @property
    def life(self) -> str:
        """Changes when the index is made again or restored, as its sequence numbers start over."""
        return f"{self.settings['uuid']}{value_at(self.settings, 'history.uuid', '')}"

    @property
    def shards(self) -> int:
        return int(self.settings["number_of_shards"])

    @property
    def window(self) -> int:
        """The most hits that a search may ask for."""
        return int(self.settings.get("max_result_window", 10_000))

    def is_on(self, setting: str) -> bool:
        return bool(value_at(self.settings, setting) == "true")


def describe(transport: Transport) -> list[SourceIndex]:
    """The open indices behind a name, alias or pattern, oldest first."""
    found = transport.request("GET", transport.path, filter_path=_DESCRIBED)
    if not found:  # a pattern
        transport.await_cluster()
    if not (found := found or transport.request("GET", transport.path, filter_path=_DESCRIBED)):
        raise MissingIndex(f"no index matches {transport.index!r}")
    indices = [
        SourceIndex(
            name,
            about.get("settings", {}).get("index", {}),
            about.get("mappings", {}),
            about.get("aliases", {}),
            "data_stream" in about,
        )
        for name, about in found.items()
    ]
    if not all("number_of_shards" in index.settings for index in indices):
        raise ServerError(serverless("A server that hides its shards, as serverless ones do,"))
    return sorted(indices, key=lambda index: (int(index.settings["creation_date"]), index.name))


def describe_source(transport: Transport) -> list[SourceIndex]:
    indices = describe(transport)
    for index in indices:
        if value_at(index.mappings, "_meta.es_dedup"):
            raise IndexMismatchError(
                f"the source {transport.index!r} takes in {index.name!r}, which is an es-dedup "
                "index. Name only your own indices, and keep es-dedup's out of their aliases"
            )
    return indices


def check_readable(indices: Iterable[SourceIndex]) -> None:
    for index in indices:
        if not index.mappings.get("_source", {}).get("enabled", True):
            raise IndexMismatchError(f"{index.name!r} keeps no _source, so it has no text to read")
        if index.is_on("disable_sequence_numbers"):
            raise IndexMismatchError(
                f"{index.name!r} keeps no sequence numbers (index.disable_sequence_numbers), which "
                "attach needs to see what has changed. Reindex it with that setting false, or pass "
                "its hits through es_dedup.without_duplicates"
            )


def fetch(
    transport: Transport, addresses: Iterable[Address], **params: Any
) -> Iterator[dict[Address, Item]]:
    """The documents that are there, in real time. Each request is sized by the last answer."""
    size = _FETCH_DOCUMENTS if params.get("_source") == "false" else 8
    for concrete, own in groupby(addresses, concrete_of):
        while some := list(islice(own, size)):
            hits = list(transport.to(concrete).get([a.as_target() for a in some], **params))
            found = {Address.of(hit): hit for hit in hits}
            yield {address: found[address] for address in some if address in found}
            fitting = _FETCH_BYTES * len(some) // len(encode(hits))
            size = max(min(fitting, 4 * size, _FETCH_DOCUMENTS), 1)


def versions(transport: Transport, addresses: Iterable[Address]) -> dict[Address, Item]:
    """The documents that are there, without their sources."""
    ordered = sorted(addresses, key=concrete_of)
    # With no source, the server returns the routing only if it is asked for.
    found = fetch(transport, ordered, _source="false", stored_fields="_routing")
    return {address: hit for some in found for address, hit in some.items()}


def check_apart(source: str, destination: str) -> None:
    """Our index must stay out of the application's searches, also once it has been created."""
    parts = source.split(",")
    if not all(part.strip() for part in parts):  # the server would take that for every index
        raise SettingsError(f"the source must name an index, alias or pattern; got {source!r}")
    matched = False
    for part in parts:
        pattern = "*" if part == "_all" else part.removeprefix("-")
        if re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), destination):
            matched = not part.startswith("-")
    if matched:
        raise SettingsError(
            f"the source {source!r} takes in {destination!r}, so searches on it would find "
            "es-dedup's own documents. Give its index a name outside it"
        )


class Reader:
    """Makes documents of source documents, copying only the fields that the index reads."""

    def __init__(self, index: DedupIndex, source: str, *, confirmed: bool = True) -> None:
        """Documents that are not `confirmed` have not been seen in the source yet."""
        settings, method = index.settings, index.method
        self.fields, self.picker = settings.fields, Picker(settings, method)
        keep = settings.keep or method.default_keep
        named = settings.named_fields.items()
        # What some document must have, each with the paths that would do.
        self.required = {f"the {role} field": [path] for role, path in named if role != "id"}
        if settings.keep and settings.keep not in ("first", "longest"):
            self.required["the field to keep by"] = [ranked_path(keep, self.fields)]
        text_paths = [self.fields.text, *method.further_fields()]
        self.required.setdefault("the text field", text_paths)
        paths = {
            *self.fields[1:],
            *settings.named_fields.values(),
            *text_paths,
            *(settings.filter_fields or []),
            ranked_path(keep, self.fields),
        }
        self.paths = sorted({part.strip() for path in paths for part in path.split(",")})
        # An owner names the source, and then the way in which it was read.
        self.family = f"{source}#"
        way = digest(encode([self.fields, self.paths, DATE_NAMES]))
        self.owner = self.family + (way if confirmed else "")

    def document(self, address: Address, body: Record) -> Document:
        record = address.as_hit() | self.picked(body)
        # A null in `same` is a value like any other.
        own = (path for path in self.paths_of(body) if has_field(body, path))
        record.update({path: value_at(body, path) for path in own})
        fields = self.picker.fields_of(body)
        if not has_field(record, fields.text):
            record[fields.text] = None  # one with no text still needs a group
        return Document(record, fields, id=address.name, owner=self.owner)

    def paths_of(self, body: Record) -> list[str]:
        """Besides what is compared: a query knows itself by its id, and stories read the date."""
        return [*self.picker.paths_of(body), self.fields.id, date_in(body)[0]]

    def picked(self, body: Record, paths: Iterable[str] | None = None) -> dict[str, Any]:
        """The values that `body` has, each under its whole path."""
        own = dict(zip(self.fields, self.picker.fields_of(body), strict=True)) if paths else {}
        found = ((path, value_at(body, own.get(path, path))) for path in paths or self.paths)
        return {path: value for path, value in found if value is not None}
