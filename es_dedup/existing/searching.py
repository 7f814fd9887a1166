"""Keeping duplicates out of search results, with no es-dedup index to ask as folding.py does."""

from collections.abc import Iterable, Mapping
from typing import Any

from es_dedup.clients import Client, as_opensearch
from es_dedup.deduplication import deduplicate
from es_dedup.documents import Document, has_field
from es_dedup.errors import InputError
from es_dedup.existing.marks import GROUP
from es_dedup.files.columns import DocumentColumns
from es_dedup.settings import Settings, resolve

_COUNT = "dedup_groups"
_PRECISION = 40_000  # the server's highest
_ALL: dict[str, Any] = {"match_all": {}}
_UNGROUPED = {"bool": {"must_not": {"exists": {"field": GROUP}}}}


def search_groups(
    client: Client,
    index: str,
    body: Mapping[str, Any] | None = None,
    *,
    members: int = 0,
    **params: Any,
) -> dict[str, Any]:
    """Search for each group's best hit. A document that has no group yet is a hit of its own.

    `members` is as in `collapsed`, and `params` go to `client.search`. Page in the body.
    """
    client, body = as_opensearch(client), dict(body or {})
    params.setdefault("allow_partial_search_results", "false")
    start, size = int(body.get("from", 0)), int(body.get("size", 10))
    from_the_top = collapsed({**body, "from": 0, "size": start + size}, members=members)
    response: dict[str, Any] = client.search(index=index, body=from_the_top, **params)
    best = response["hits"]["hits"]
    response["hits"]["hits"] = best[start:]
    ungrouped = response["aggregations"][_COUNT]["ungrouped"]["doc_count"]
    if ungrouped < 2 or all(map(_group, best)):
        return response
    # Those with no group were collapsed into one hit. Let the server rank them among the others.
    grouped = {(hit["_index"], hit["_id"], hit.get("_routing")): hit for hit in best if _group(hit)}
    chosen: dict[str, list[str]] = {}
    for concrete, name, _ in grouped:
        chosen.setdefault(concrete, []).append(name)
    wanted = [
        {"bool": {"filter": [{"term": {"_index": concrete}}, {"ids": {"values": names}}]}}
        for concrete, names in chosen.items()
    ]
    either = {"bool": {"should": [*wanted, _UNGROUPED]}}
    body["post_filter"] = {"bool": {"filter": [body.get("post_filter", _ALL), either]}}
    plain = {key: value for key, value in body.items() if key not in ("aggs", "aggregations")}
    response["hits"]["hits"] = [
        grouped.get((hit["_index"], hit["_id"], hit.get("_routing")), hit)
        for hit in client.search(index=index, body=plain, **params)["hits"]["hits"]
    ]
    return response


def _group(hit: Mapping[str, Any]) -> str | None:
    group: str | None = hit.get("fields", {}).get(GROUP, [None])[0]
    return group


def collapsed(body: Mapping[str, Any] | None = None, *, members: int = 0) -> dict[str, Any]:
    """A copy of a search body that returns each group's best hit, and counts the groups.

    It suits an index in which every document has a group: all that lack one become a single hit.
    With `members`, each hit brings up to so many of its group, in `inner_hits.members`.
    """
    body = dict(body or {})
    for key in ("collapse", "rescore", "search_after"):
        if body.get(key):
            raise InputError(
                f"a search with {key!r} cannot be collapsed by group. "
                "es_dedup.StorySearch can fold one that rescores or pages with search_after"
            )
    body["collapse"] = {"field": GROUP}
    if members:
        body["collapse"]["inner_hits"] = {"name": "members", "size": members}
    count = {
        "filter": body.get("post_filter", _ALL),  # which aggregations would ignore
        "aggs": {
            "groups": {"cardinality": {"field": GROUP, "precision_threshold": _PRECISION}},
            "ungrouped": {"filter": _UNGROUPED},
        },
    }
    key = "aggregations" if "aggregations" in body else "aggs"
    body[key] = {**body.get(key, {}), _COUNT: count}
    return body


def count_groups(response: Mapping[str, Any]) -> int:
    """How many groups match `search_groups` or a `collapsed` search, by the server's estimate.

    `hits.total` counts documents.
    """
    if _COUNT not in response.get("aggregations", {}):
        raise InputError(
            "this is not the response to a search made by search_groups() or collapsed()"
        )
    counted = response["aggregations"][_COUNT]
    return int(counted["groups"]["value"] + counted["ungrouped"]["doc_count"])


def without_duplicates(
    hits: Iterable[Mapping[str, Any]] | Mapping[str, Any],
    settings: Settings | None = None,
    **changes: Any,
) -> list[Mapping[str, Any]]:
    """The hits, or those of a whole response, without the copies of earlier ones. Needs no index.

    The text is read from `_source`, or else from `fields`. A hit that has none is kept.
    """
    hits = getattr(hits, "body", hits)  # Elastic's responses are no mappings
    hits = list(hits["hits"]["hits"] if isinstance(hits, Mapping) else hits)
    settings = resolve(settings, changes)
    records = [{**hit.get("fields", {}), **hit.get("_source", {})} for hit in hits]
    columns = DocumentColumns(settings)
    read = [(record, columns.in_hit(record)) for record in records]
    # With no text in any of them they go as they are, for the method to say what is missing.
    if any(has_field(record, fields.text) for record, fields in read):
        read = [(r if has_field(r, f.text) else {**r, f.text: None}, f) for r, f in read]
    documents = [Document(*each, line=line, id=f"hit {line}") for line, each in enumerate(read, 1)]
    return [hits[position] for position in deduplicate(documents, settings).kept_positions]
