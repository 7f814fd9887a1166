"""Creating an index, and making sure that one is ours and fits this client."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from importlib.resources import files
from typing import Any

from es_dedup.errors import IndexMismatchError, ServerError, SettingsError
from es_dedup.stores.opensearch.transport import MissingIndex, Transport

FORMAT = 2
# A document of format 1 is one of format 2 that has none of these fields.
_ADDED_FIELDS = ("story", "follows", "words", "vectors")

_BAD_NAME = re.compile(r'^$|^[-_+]|^\.\.?$|[\\/*?"<>|,#:\s]|[A-Z]')


def check_name(name: str) -> None:
    if _BAD_NAME.search(name) or len(name.encode(errors="replace")) > 255:
        raise SettingsError(
            f"{name!r} cannot name an index: use lower case, with no spaces, commas or wildcards"
        )


def template(name: str) -> dict[str, Any]:
    found: dict[str, Any] = json.loads((files("es_dedup.index_templates") / name).read_bytes())
    return found


def read_meta(transport: Transport) -> dict[str, Any]:
    """What the index says of itself. One made by hand from the template has only its format."""
    indices = transport.request("GET", f"{transport.path}/_mapping")
    if len(indices) != 1:
        raise IndexMismatchError(f"{transport.index!r} stands for {len(indices)} indices, not one")
    [index] = indices.values()
    meta: dict[str, Any] | None = index["mappings"].get("_meta", {}).get("es_dedup")
    if not meta:
        raise IndexMismatchError(
            f"{transport.index!r} is not an es-dedup index, and was left untouched. Choose another "
            f"name, or build one beside it with: es-dedup attach {transport.index} --index NAME"
        )
    if meta.get("format") not in range(1, FORMAT + 1):
        raise IndexMismatchError(
            f"{transport.index!r} has format {meta.get('format')}, and this es-dedup reads those "
            f"up to {FORMAT}. Upgrade es-dedup"
        )
    return meta


def create(
    transport: Transport, meta: Mapping[str, Any], shards: int | None, replicas: int | None
) -> None:
    """Create the index, unless another writer just has."""
    body = template("documents.json")["template"]
    body["mappings"]["_meta"]["es_dedup"].update(meta)
    if shards:
        body["settings"]["number_of_shards"] = shards
    if replicas is not None:
        body["settings"].update(number_of_replicas=replicas, auto_expand_replicas="false")
    while True:
        try:
            answer = transport.request("PUT", transport.path, body)
            break
        except ServerError as error:
            if exists(transport):
                return
            demanded = _demanded(str(error))
            if demanded.items() <= body["settings"].items():
                raise
            body["settings"].update(demanded)
    # Elasticsearch makes an index that it has no room for. Each write would wait for minutes.
    if not answer.get("shards_acknowledged", True):
        raise ServerError(
            f"the server made {transport.index!r} and found no node for it, as if every disk is "
            "full. GET /_cluster/allocation/explain says why; mend that and run again"
        )


def _demanded(refusal: str) -> dict[str, str]:
    """Settings that cannot be sent to every server, if this one's refusal calls for them."""
    if "Unable to derive source" in refusal:  # turned on by a template of the user's
        return {"derived_source.enabled": "false"}
    if zones := re.search(r"auto expand .* awareness attributes \[(\d+)\]", refusal):
        return {"auto_expand_replicas": f"0-{int(zones[1]) - 1}"}
    return {}


def drop(transport: Transport) -> None:
    """Delete the index if it is ours. The server deletes none by its alias."""
    read_meta(transport)
    [concrete] = transport.request("GET", f"{transport.path}/_settings")
    with suppress(MissingIndex):  # the answer to a first try was lost
        transport.request("DELETE", transport.to(concrete).path)


def exists(transport: Transport) -> bool:
    try:
        transport.request("GET", f"{transport.path}/_settings")
    except IndexMismatchError:
        return False
    return True


def write_meta(transport: Transport, meta: Mapping[str, Any]) -> None:
    """Also brings an index of an earlier format to this one, which earlier releases then refuse."""
    mapped = template("documents.json")["template"]["mappings"]["properties"]
    body = {
        "_meta": {"es_dedup": {**meta, "format": FORMAT}},
        "properties": {name: mapped[name] for name in _ADDED_FIELDS},
    }
    transport.request("PUT", f"{transport.path}/_mapping", body)


def check_shape(index: str, stored: Mapping[str, Any], own: Mapping[str, Any]) -> None:
    """Keys of another shape would match nothing, which reads as "no duplicate"."""
    for name in [*own, *stored]:
        if stored.get(name) != own.get(name):
            raise IndexMismatchError(
                f"{index!r} was built with {name} = {stored.get(name)!r}, and this run has "
                f"{own.get(name)!r}. Run with the index's own settings, or rebuild it:\n"
                f"  es-dedup export --index {index} -o documents.jsonl\n"
                f"  es-dedup index documents.jsonl --index NEW_NAME [the new settings]"
            )
