"""Keeping duplicates out of an application's search results."""

from collections.abc import Iterable, Mapping
from typing import Any

from es_dedup.deduplication import deduplicate
from es_dedup.documents import Document, has_field
from es_dedup.errors import InputError
from es_dedup.existing.marks import GROUP
from es_dedup.settings import Settings, resolve

_COUNT = "dedup_groups"
_PRECISION = 40_000  # the server's highest


def collapsed(body: Mapping[str, Any] | None = None, *, members: int = 0) -> dict[str, Any]:
    """A copy of a search body that returns each group's best hit, and counts the groups.

    With `members`, each hit brings up to so many of its group, in `inner_hits.members`.
    """
    body = dict(body or {})
    for key in ("collapse", "rescore", "search_after"):
        if body.get(key):
            raise InputError(
                f"a search with {key!r} cannot be collapsed by group. Leave out the documents "
                "whose dedup.keeper is false instead"
            )
    body["collapse"] = {"field": GROUP}
    if members:
        body["collapse"]["inner_hits"] = {"name": "members", "size": members}
    count = {
        "filter": body.get("post_filter", {"match_all": {}}),  # which aggregations would ignore
        "aggs": {"groups": {"cardinality": {"field": GROUP, "precision_threshold": _PRECISION}}},
    }
    key = "aggregations" if "aggregations" in body else "aggs"
    body[key] = {**body.get(key, {}), _COUNT: count}
    return body


def count_groups(response: Mapping[str, Any]) -> int:
    """How many groups match a `collapsed` search, by the server's estimate.

    `hits.total` counts documents.
    """
    if _COUNT not in response.get("aggregations", {}):
        raise InputError("this is not the response to a search made with collapsed()")
    return int(response["aggregations"][_COUNT]["groups"]["value"])


def without_duplicates(
    hits: Iterable[Mapping[str, Any]] | Mapping[str, Any],
    settings: Settings | None = None,
    **changes: Any,
) -> list[Mapping[str, Any]]:
    """The hits, or those of a whole response, without the copies of earlier ones. Needs no index.

    The text is read from `_source`, or else from `fields`. A hit that has none is kept.
    """
    hits = list(hits["hits"]["hits"] if isinstance(hits, Mapping) else hits)
    settings = resolve(settings, changes)
    fields = settings.fields
    records = [{**hit.get("fields", {}), **hit.get("_source", {})} for hit in hits]
    # With no text in any of them they go as they are, for the method to say what is missing.
    if any(has_field(record, fields.text) for record in records):
        records = [r if has_field(r, fields.text) else {**r, fields.text: None} for r in records]
    documents = [
        Document(record, fields, line=line, id=f"hit {line}")
        for line, record in enumerate(records, 1)
    ]
    return [hits[position] for position in deduplicate(documents, settings).kept_positions]
