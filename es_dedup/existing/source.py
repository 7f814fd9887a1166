"""The user's own indices: which they are, and how their documents become ours."""

import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self

from es_dedup.documents import Document, Record, has_field, value_at
from es_dedup.errors import IndexMismatchError, SettingsError
from es_dedup.index.api import DedupIndex
from es_dedup.records.intake import MAX_ID_BYTES
from es_dedup.records.ranking import ranked_path
from es_dedup.stores.opensearch.transport import MissingIndex, Transport
from es_dedup.support.encoding import digest, encode

# A whole mapping can run to megabytes, and `follow` asks again and again.
_DESCRIBED = ",".join(
    f"*.{path}"
    for path in (
        "aliases.*.is_write_index",
        "mappings._meta.es_dedup",
        "mappings._source",
        "mappings.properties.dedup",
        "settings.index",
    )
)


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

    def as_target(self) -> dict[str, str]:
        """As `_mget` and `_bulk` take it."""
        routing = {"routing": self.routing} if self.routing else {}
        return {"_index": self.concrete, "_id": self.id, **routing}


class SourceIndex(NamedTuple):
    """One concrete index, with the parts of its description that concern us."""

    name: str
    settings: Mapping[str, Any]
    mappings: Mapping[str, Any]
    aliases: Mapping[str, Any]

    @property
    def life(self) -> str:
        """Changes when the index is made again or restored, as its sequence numbers start over."""
        return f"{self.settings['uuid']}{value_at(self.settings, 'history.uuid', '')}"

    @property
    def shards(self) -> int:
        return int(self.settings["number_of_shards"])


def describe(transport: Transport) -> list[SourceIndex]:
    """The open indices behind a name, alias or pattern, oldest first."""
    found = transport.request("GET", transport.path, filter_path=_DESCRIBED)
    if not found:
        raise MissingIndex(f"no index matches {transport.index!r}")
    indices = [
        SourceIndex(
            name, about["settings"]["index"], about.get("mappings", {}), about.get("aliases", {})
        )
        for name, about in found.items()
    ]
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
            "es-dedup's own documents. Give --index a name outside it"
        )


class Reader:
    """Makes documents of source documents, copying only the fields that the index reads."""

    def __init__(self, index: DedupIndex, source: str, *, confirmed: bool = True) -> None:
        """Documents that are not `confirmed` have not been seen in the source yet."""
        settings, method = index.settings, index.method
        self.fields = settings.fields
        keep = settings.keep or method.default_keep
        named = settings.named_fields.items()
        self.named = {f"the {role} field": path for role, path in named if role != "id"}
        if settings.keep and settings.keep not in ("first", "longest"):
            self.named["the field to keep by"] = ranked_path(keep, self.fields)
        self.text_paths = [self.fields.text, *method.further_fields()]
        paths = {
            *self.fields[1:],
            *settings.named_fields.values(),
            *self.text_paths,
            *(settings.filter_fields or []),
            ranked_path(keep, self.fields),
        }
        self.paths = sorted({part.strip() for path in paths for part in path.split(",")})
        # An owner names the source, and then the way in which it was read.
        self.family = f"{source}#"
        self.owner = self.family + (digest(encode([self.fields, self.paths])) if confirmed else "")

    def document(self, address: Address, body: Record) -> Document:
        record: dict[str, Any] = {"_index": address.concrete, "_id": address.id}
        if address.routing:
            record["_routing"] = address.routing
        record.update(self.picked(body))
        if not has_field(record, self.fields.text):
            record[self.fields.text] = None  # one with no text still needs a group
        return Document(record, self.fields, id=address.name, owner=self.owner)

    def picked(self, body: Record, paths: Iterable[str] | None = None) -> dict[str, Any]:
        """The values that `body` has, each under its whole path."""
        found = ((path, value_at(body, path)) for path in paths or self.paths)
        return {path: value for path, value in found if value is not None}
