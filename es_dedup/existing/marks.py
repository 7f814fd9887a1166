"""The `dedup` field in the user's own indices, and what an index needs before it is written."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple
from urllib.parse import quote

from es_dedup.documents import value_at
from es_dedup.errors import IndexMismatchError, ServerError
from es_dedup.existing.source import Address, SourceIndex
from es_dedup.stores.opensearch.schema import template
from es_dedup.stores.opensearch.transport import Transport

FIELD = "dedup"
GROUP, KEEPER = f"{FIELD}.group", f"{FIELD}.keeper"
PIPELINE = "es-dedup"

# `collapse` puts all documents that lack the field into one group, and no query can prevent it.
# The group is random: a pipeline sees no generated id, and a reused id may name another's group.
_OWN_GROUP = (
    "if (ctx.dedup == null) { ctx.dedup = [:] } "
    "if (ctx.dedup.group == null) { ctx.dedup.group = 'new#' + UUID.randomUUID(); "
    "ctx.dedup.keeper = true }"
)


class Mark(NamedTuple):
    """The group that a source document is given."""

    address: Address
    group: str

    @property
    def keeper(self) -> bool:
        return self.group == self.address.name

    def as_field(self) -> dict[str, Any]:
        return {"group": self.group, "keeper": self.keeper}

    def as_json(self) -> dict[str, Any]:
        return {**self.address.as_target(), FIELD: self.as_field()}


class Step(NamedTuple):
    """One change to the user's cluster: what it does, and its requests."""

    what: str
    requests: list[tuple[str, Any]]  # each a PUT


def component_template() -> dict[str, Any]:
    """The mapping of the `dedup` field, as a body for `cluster.put_component_template`."""
    return template("component.json")


def mapping_steps(indices: Iterable[SourceIndex], members: Sequence[str]) -> list[Step]:
    """Map those `members` of the field that an index lacks. Left to itself it would make text."""
    wanted = component_template()["template"]["mappings"]["properties"][FIELD]["properties"]
    steps = []
    for index in indices:
        field = index.mappings.get("properties", {}).get(FIELD, {})
        mapped = field.get("properties", {})
        if (
            field.get("type", "object") != "object"
            or not field.get("enabled", True)
            or not all(_serves(mapped[name], wanted[name]) for name in members if name in mapped)
        ):
            raise taken(index.name)
        if missing := {name: wanted[name] for name in members if name not in mapped}:
            listed = ", ".join(f"{FIELD}.{name} ({each['type']})" for name, each in missing.items())
            body = {"properties": {FIELD: {"properties": missing}}}
            steps.append(Step(f"{index.name}: map {listed}", [(_path(index, "_mapping"), body)]))
    return steps


def pipeline_steps(indices: Iterable[SourceIndex]) -> list[Step]:
    """Give new documents groups of their own, after whatever final pipeline the index has."""
    steps = []
    for index in indices:
        theirs = index.settings.get("final_pipeline", "_none")
        if theirs == PIPELINE or theirs.startswith(f"{PIPELINE}-after-"):
            continue
        name = PIPELINE
        processors: list[Any] = [{"script": {"source": _OWN_GROUP, "ignore_failure": True}}]
        if theirs != "_none":
            name = f"{PIPELINE}-after-{theirs}"
            processors.insert(0, {"pipeline": {"name": theirs}})
        about = "es-dedup: gives a document with no group one of its own"
        pipeline = {"description": about, "processors": processors}
        requests = [
            (f"/_ingest/pipeline/{quote(name, safe='')}", pipeline),
            (_path(index, "_settings"), {"index.final_pipeline": name}),
        ]
        what = f"{index.name}: set the final pipeline {name!r}, to give new documents a group each"
        steps.append(Step(what, requests))
    return steps


def check_ingest_node(transport: Transport) -> None:
    """With no such node, a pipeline would make every write of the application's fail."""
    nodes = transport.request("GET", "/_nodes/ingest:true/ingest", filter_path="_nodes")
    if not nodes["_nodes"]["total"]:
        raise ServerError("the cluster has no ingest node")


def take(steps: Iterable[Step], transport: Transport) -> None:
    for step in steps:
        for path, body in step.requests:
            transport.request("PUT", path, body)


def lost_on_update(index: SourceIndex) -> str | None:
    """What an update would destroy, as it builds the document again from `_source`."""
    kept = index.mappings.get("_source", {})
    if not kept.get("enabled", True):
        return "every field"
    if kept.get("includes"):
        return f"every field but {', '.join(kept['includes'])}"
    return ", ".join(kept.get("excludes", [])) or None


def check_writable(indices: Iterable[SourceIndex]) -> None:
    for index in indices:
        if lost := lost_on_update(index):
            raise IndexMismatchError(
                f"{index.name!r} leaves {lost} out of _source, and an update would destroy what is "
                "left out. Attach it without --write-back, and in your application pass the hits "
                "through es_dedup.without_duplicates, or the bulk actions through "
                "es_dedup.with_groups"
            )
        for block in ("write", "read_only"):
            if value_at(index.settings, f"blocks.{block}") == "true":
                raise IndexMismatchError(
                    f"{index.name!r} takes no writes (index.blocks.{block}). Lift the block, or "
                    "attach without --write-back"
                )


def taken(index: str) -> IndexMismatchError:
    return IndexMismatchError(
        f"{index!r} already uses the field {FIELD!r} in another way: es-dedup needs an object, "
        f"with {GROUP} a plain keyword. Reindex it with that field renamed, or leave the index "
        "alone and pass its hits through es_dedup.without_duplicates"
    )


def _serves(mapped: Mapping[str, Any], wanted: Mapping[str, Any]) -> bool:
    """A keyword that is folded or cut would join groups."""
    plain = {key: value for key, value in mapped.items() if key != "eager_global_ordinals"}
    return plain in (wanted, {"type": wanted["type"]})


def _path(index: SourceIndex, endpoint: str) -> str:
    return f"/{quote(index.name, safe='')}/{endpoint}"
