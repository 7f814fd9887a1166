"""The `dedup` field in the user's own indices, and what an index needs before it is written."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from es_dedup.errors import IndexMismatchError
from es_dedup.existing.source import Address, SourceIndex
from es_dedup.stores.opensearch.schema import template
from es_dedup.stores.opensearch.transport import Transport

FIELD = "dedup"
MARKS = ("group", "keeper", "story")  # its members, besides keys
GROUP, KEEPER, STORY = (f"{FIELD}.{name}" for name in MARKS)


class Mark(NamedTuple):
    """The group and the story that a source document is given."""

    address: Address
    group: str
    story: str

    @property
    def keeper(self) -> bool:
        return self.group == self.address.name

    def as_field(self) -> dict[str, Any]:
        return {"group": self.group, "keeper": self.keeper, "story": self.story}

    def as_json(self) -> dict[str, Any]:
        return {"_index": self.address.concrete, **self.address.as_target(), FIELD: self.as_field()}


class Step(NamedTuple):
    """One addition to an index's mapping."""

    what: str
    concrete: str
    body: Mapping[str, Any]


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
            or not all(_serves(n, mapped[n], wanted[n]) for n in members if n in mapped)
        ):
            raise taken(index.name)
        if missing := {name: wanted[name] for name in members if name not in mapped}:
            listed = ", ".join(f"{FIELD}.{name} ({each['type']})" for name, each in missing.items())
            body = {"properties": {FIELD: {"properties": missing}}}
            steps.append(Step(f"{index.name}: map {listed}", index.name, body))
    return steps


def take(steps: Iterable[Step], transport: Transport) -> None:
    for step in steps:
        transport.request("PUT", f"{transport.to(step.concrete).path}/_mapping", step.body)


def taken(index: str) -> IndexMismatchError:
    return IndexMismatchError(
        f"{index!r} already uses the field {FIELD!r} in another way: es-dedup needs an object, "
        f"with {GROUP} and {STORY} plain keywords. Reindex it with that field renamed, or leave "
        "the index alone and pass its hits through es_dedup.without_duplicates"
    )


def _serves(name: str, mapped: Mapping[str, Any], wanted: Mapping[str, Any]) -> bool:
    """A keyword that is folded or cut would join groups. Keys are only searched for."""
    free = {"eager_global_ordinals"} | (set() if name in MARKS else {"doc_values"})
    return {key: value for key, value in mapped.items() if key not in free} == wanted
