"""A caller's search request: which parts rank, which fetch, and which cannot be folded."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from es_dedup.errors import InputError
from es_dedup.support.encoding import digest, encode

Json = dict[str, Any]


def _names(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


# Each name is a key of the body, a parameter of the URL, or both.
_SOURCE = _names("_source _source_includes _source_excludes stored_fields")
FETCHING = _SOURCE | _names(
    "docvalue_fields explain fields highlight script_fields seq_no_primary_term version"
)
_SUMMING = _names("aggregations aggs profile suggest")  # of all the matches, so asked for once
MATCHING = _names(
    "analyze_wildcard analyzer default_operator derived df indices_boost knn lenient min_score "
    "post_filter q query rescore runtime_mappings search_after sort track_scores"
)
_OTHERS = _names("from size include_named_queries_score stats timeout track_total_hits")
# Any other key of a body may rank in a way that changes with the size of a page.
_KNOWN = FETCHING | _SUMMING | MATCHING | _OTHERS
_REFUSED_PARAMS = _names("format scroll search_pipeline source terminate_after")
_INDEX_KEYS = "index", "_index", "target_index"


class Unfoldable(InputError):
    """The search has a part that cannot be folded. The message names it."""


@dataclass(frozen=True)
class Request:
    body: Json
    params: Json

    def without(self, *names: Collection[str]) -> Self:
        gone = frozenset().union(*names)
        body = {key: value for key, value in self.body.items() if key not in gone}
        params = {key: value for key, value in self.params.items() if key not in gone}
        return replace(self, body=body, params=params)

    def asking(self, changes: Json) -> Self:
        """With these keys in the body, and no parameter that would overrule them."""
        rest = self.without(changes)
        return replace(rest, body=rest.body | changes)

    def unsummed(self) -> Self:
        """With no total or the like, so the server may skip the matches that rank too low."""
        return self.without(_SUMMING).asking({"track_total_hits": False})

    def among(self, ids: list[str]) -> Self:
        """Narrowed to these ids. Scores stay as they are."""
        # `q` replaces the query and `knn` adds to it, so there only a later filter will do.
        key = "post_filter" if "q" in self.params or "knn" in self.body else "query"
        own = self.body.get(key) or {"match_all": {}}
        return self.asking({key: {"bool": {"must": own, "filter": {"ids": {"values": ids}}}}})

    def number(self, name: str, default: int) -> int:
        given = self.params.get(name, self.body.get(name))
        if given is None:
            return default
        if not (str(given).isdecimal() and len(str(given)) < 11):
            raise Unfoldable(f"[{name}] must be a whole number, 0 or more")
        return int(given)

    @property
    def is_plain(self) -> bool:
        """Does it fetch nothing of a hit but its source?"""
        return FETCHING.isdisjoint(self.body | self.params)

    @property
    def has_whole_sources(self) -> bool:
        given = self.body | self.params
        return all(given.get(name, True) is True for name in (*_SOURCE, "script_fields"))


def checked(body: Mapping[str, Any], params: Mapping[str, Any], source: str) -> Request:
    """The request, unless it cannot be folded or would read outside the source."""
    for name in sorted((body.keys() - _KNOWN) | (params.keys() & _REFUSED_PARAMS)):
        raise _refusal(f"[{name}]")
    if "_none_" in str(params.get("stored_fields", body.get("stored_fields"))):
        raise _refusal("[stored_fields: _none_], which leaves out the ids,")
    own = [source, *source.split(",")]
    for name, clause in _clauses(body):
        if name == "hybrid" and "queries" in clause:
            raise _refusal("a [hybrid] query, whose scores change with the size of a page,")
        if name == "wrapper" and "query" in clause:
            raise _refusal("a [wrapper] query, which hides what it reads,")
        if any(index not in own for index in _indices_read(name, clause)):
            raise Unfoldable(f"[{name}] reads another index, and only [{source}] is searched here")
    # Replicas order ties differently, so all pages of one search go to the same ones.
    preference = digest(encode([body.get("query"), params.get("q")]))
    return Request(dict(body), {"preference": preference, **params})


def _refusal(what: str) -> Unfoldable:
    return Unfoldable(f"a search with {what} cannot be folded by story. Send it to the cluster")


def _clauses(body: Mapping[str, Any]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Every object in a body, with the key that it stands under."""
    waiting: list[tuple[str, Any]] = list(body.items())
    while waiting:
        name, value = waiting.pop()
        if isinstance(value, Mapping):
            yield name, value
            waiting += value.items()
        elif isinstance(value, list | tuple):
            waiting += ((name, item) for item in value)


def _indices_read(name: str, clause: Mapping[str, Any]) -> list[Any]:
    """The indices from which a clause has the server fetch a document."""
    if name == "indexed_shape":
        return [clause.get("index", "shapes")]  # the server's default
    lookups: list[Any] = []
    if name in ("like", "unlike", "percolate"):
        lookups = [clause]
    elif name in ("terms", "runtime_mappings"):  # under the name of a field
        objects = (each for each in clause.values() if isinstance(each, Mapping))
        lookups = [each for each in objects if each.keys() & {"path", "target_index"}]
    return [each[key] for each in lookups for key in _INDEX_KEYS if key in each]
