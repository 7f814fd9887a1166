"""Queries of a semantic index, which can ask by words too, and give the nearest where none matches.

Hundreds of keepers are put in a rough order by what the server can tell without reading their
sources: their sections' vectors and a word score. Only the best few are then fetched and read.
"""

from base64 import b64encode
from binascii import a2b_base64
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from es_dedup.documents import Document
from es_dedup.engine.details import Deferred
from es_dedup.engine.judge import Judge
from es_dedup.index.matching import Gathered
from es_dedup.index.querying import MAX_TOP
from es_dedup.keys import Hashes
from es_dedup.methods.semantic import Semantic
from es_dedup.methods.semantic.bands import bands_needed
from es_dedup.methods.semantic.ranking import CLOSELY_RANKED, closest_sections, rough_relevance
from es_dedup.methods.semantic.searching import UNMATCHED
from es_dedup.methods.semantic.terms import Terms, terms_of
from es_dedup.methods.semantic.vectors import Embedded
from es_dedup.results import Answer, Match, Verdict
from es_dedup.stores.opensearch.store import DOCUMENTS, KEEPERS, WINDOW, OpenSearchStore
from es_dedup.stores.opensearch.transport import Shaped
from es_dedup.support.parallel import batched, map_ahead

Filters = Mapping[str, list[str]]
Scores = dict[str, float]  # by id or group

_DEPTH = 100  # the candidates are the same for any `top` up to this, and so is their order
_RESCORED = 360  # counts of bands rank roughly, so many more are rescored than are listed
_FEW_BANDS = 2  # in common make a candidate, however high the threshold
_COPY_SLACK = 0.05  # a duplicate may match where its keeper falls this far short
_MOST_STORED = 200_000  # terms of one document: more than a patent of 500 pages has
# The server takes a section's rarest terms, one for every two units. Each costs it time.
_FEWEST_ASKED, _MOST_ASKED = 40, 200
_MOST_HITS = 1000  # of one request for vectors
_READER = Shaped(dict)


def stored_fields(judge: Judge, document: Document) -> dict[str, str]:
    """The fields that only this query reads."""
    if not document.payload:
        return {}
    [terms] = terms_of([f"{document.title}\n{document.text}"])
    words = [*_scopes(judge, document), _spelled(terms)]
    return {"words": " ".join(words), "vectors": b64encode(_vectors(document.payload)).decode()}


class Ranking:
    """With `nearest`, candidates come by their words too, and need not reach the threshold."""

    def __init__(
        self, judge: Judge, store: OpenSearchStore, top: int, filters: Filters, nearest: bool
    ) -> None:
        assert isinstance(judge.method, Semantic)
        self._judge, self._method, self._store = judge, judge.method, store
        self._top, self._filters, self._nearest = top, filters, nearest
        self.depth = max(top, _DEPTH)
        self._rescored = min(max(_RESCORED, 3 * (self._method.options.list_size or 0)), WINDOW)
        self._least_cosine = min(self._method.threshold, self._method.screen_threshold)

    def keepers(self, queries: list[Document], sign: Callable[[], object]) -> list[list[str]]:
        """For each query those that are worth fetching, the best first."""
        vectors: dict[str, bytes] = {}
        pool = ThreadPoolExecutor(workers := self._store.transport.workers)
        try:
            # Words need no model, so the server is asked about them while that runs.
            asked = pool.map(partial(self._by_words, vectors=vectors), queries * self._nearest)
            sign()
            keyed = list(map_ahead(partial(self._by_bands, vectors=vectors), queries, workers))
            scored = list(asked) or [[] for _ in queries]
        finally:
            pool.shutdown(cancel_futures=True)
        # A filter may pass a duplicate and not its keeper.
        for by in ("id", "group") if self._filters else ():
            for some in batched(sorted(set().union(*keyed) - vectors.keys()), _MOST_HITS):
                self._search({"must": {"terms": {by: some}}}, by, len(some), vectors)
        # One that has gone meanwhile stays listed, so that the caller looks again.
        gone = [[n for n in names if not (n in vectors or self._filters)] for names in keyed]
        return [
            self._shortlist(query, names, scores, vectors) + missed if query.payload else []
            for query, names, scores, missed in zip(queries, keyed, scored, gone, strict=True)
        ]

    def answers(self, chunk: Gathered) -> Iterator[Answer]:
        for query, entries in chunk:
            groups = {entry.document: entry.group for entry in entries}
            leaders = {entry.group: entry.document for entry in reversed(entries)}
            # So that the copies of one text do not crowd out the other texts.
            ordered = list(dict.fromkeys([*(leaders[e.group] for e in entries), *groups]))
            found = [
                Match(each, groups[each], self._placed(query, each, verdict))
                for each, verdict in self._judge.search(query, ordered, 2 * self._top)
            ]
            matches = [match for match in found if match.verdict.reason not in UNMATCHED]
            yield Answer(query, matches[: self._top], found[: self._top] if self._nearest else ())

    def _shortlist(
        self, query: Document, keyed: list[str], scores: list[Scores], vectors: dict[str, bytes]
    ) -> list[str]:
        """All that may match, and enough of the nearest."""
        if not (names := sorted(name for name in set(keyed).union(*scores) if name in vectors)):
            return []
        cosines = closest_sections(Embedded.unpack(query.payload), [vectors[n] for n in names])
        may_match = cosines.max(axis=0) >= self._least_cosine - _COPY_SLACK
        if not (may_match.any() or self._nearest):
            return []
        terms = self._terms(query)
        order = np.argsort(-rough_relevance(terms, cosines, names, scores), kind="stable")
        # One may be the query itself, and any may be outside its `within`.
        most = self.depth if self._judge.scope else max(self._top, CLOSELY_RANKED) + 1
        is_taken = may_match[order]
        is_taken[:most] |= self._nearest
        return [names[n] for n in order[is_taken].tolist()]

    def _by_bands(self, signed: Document, vectors: dict[str, bytes]) -> list[str]:
        """For each section, the keepers that share most bands with it. A rare band counts most."""
        if not signed.payload:
            return []
        keys = self._method.section_bands(signed)
        keys = self._judge.scoped(keys, [signed] * len(keys))
        needed = min(bands_needed(self._least_cosine), _FEW_BANDS)
        size, found = max(self._rescored // len(keys), self.depth), list[str]()
        for section in range(len(keys)):
            clauses = {"must": _sharing(keys[section], needed)}
            if self._filters:  # which apply to a keeper's duplicates too, so not yet
                found += [hit["fields"]["id"][0] for hit in self._hits(clauses, MAX_TOP, ["id"])]
            else:
                found += self._search(clauses, "id", size, vectors)
        return found

    def _by_words(self, query: Document, vectors: dict[str, bytes]) -> list[Scores]:
        """For each section, the best groups by BM25.

        Where too few share a term, as in an index without `words`, any others make up the number.
        """
        wanted: list[Any] = [DOCUMENTS if self._filters else KEEPERS]
        if scopes := _scopes(self._judge, query):
            wanted.append({"terms": {"words": scopes}})
        return [
            self._search({"filter": wanted, "should": _like(each)}, "group", self.depth, vectors)
            for each in self._terms(query)
        ]

    def _terms(self, query: Document) -> list[Terms]:
        """Of each section that has a vector."""
        seen = self._judge.seen(query)
        return self._method.embedder.terms([seen], [self._method.sections(seen)])[0]

    def _search(
        self, clauses: Mapping[str, Any], by: str, size: int, vectors: dict[str, bytes]
    ) -> Scores:
        """The score of each id or group that is found. Its vectors go into `vectors`."""
        filters = [{"terms": {"filters": terms}} for terms in self._filters.values()]
        clauses = {**clauses, "filter": [*clauses.get("filter", ()), *filters]}
        scores = {}
        for hit in self._hits(clauses, size, [by, "vectors"], one_for_each=by if filters else None):
            [name] = hit["fields"][by]
            scores[name] = hit["_score"]
            if name not in vectors and "vectors" in hit["fields"]:
                vectors[name] = a2b_base64(hit["fields"]["vectors"][0] + "==")  # it is not padded
        # What an earlier version indexed has its vectors only in the source, which is slow to read.
        # Those that score nothing only make up the number.
        wanted = [name for n, name in enumerate(scores) if scores[name] or n <= self._top]
        older = self._store.payloads([name for name in wanted if name not in vectors])
        vectors |= {name: _vectors(payload) for name, payload in older.items() if payload}
        return scores

    def _hits(
        self,
        clauses: Mapping[str, Any],
        size: int,
        fields: list[str],
        one_for_each: str | None = None,
    ) -> Any:
        body = {
            "query": {"bool": clauses},
            "size": size,
            "track_total_hits": False,
            "stored_fields": "_none_",
            "docvalue_fields": fields,
            **({"collapse": {"field": one_for_each}} if one_for_each else {}),
        }
        return self._store.transport.search(body, reader=_READER)["hits"]["hits"]

    def _placed(self, query: Document, found: Document, verdict: Verdict) -> Verdict:
        """With its passages' places in both records."""

        def details() -> dict[str, Any]:
            own, other = self._method.places(query), self._method.places(found)
            passages = [
                {
                    **own.of(each["text"], each["tag"]),
                    **_of_source(other.of(each["source_text"], each["source_tag"])),
                    "score": each["score"],
                    "matches": each["matches"],
                }
                for each in verdict.details.get("passages", ())
            ]
            return {**verdict.details, "passages": passages}

        return replace(verdict, details=Deferred(details))


def _sharing(bands: Hashes, least: int) -> dict[str, Any]:
    """A section's 192 bands, or twice as many with `within`, are under the limit of 1,024."""
    terms = " ".join(map(str, bands.tolist()))
    match = {"query": terms, "analyzer": "whitespace", "minimum_should_match": least}
    return {"match": {"bands": match}}


def _like(terms: Terms) -> dict[str, Any]:
    like = {
        "fields": ["words"],
        "analyzer": "whitespace",  # Elasticsearch wants one where the field is not mapped
        "like": _spelled(terms),
        "max_query_terms": min(max(int(terms.counts.sum()) // 4, _FEWEST_ASKED), _MOST_ASKED),
        "min_term_freq": 1,
        "min_doc_freq": 1,
        "minimum_should_match": 1,
    }
    return {"more_like_this": like}


def _vectors(payload: bytes) -> bytes:
    return Embedded.unpack(payload).section_vectors.tobytes()


def _of_source(place: Mapping[str, Any]) -> dict[str, Any]:
    return {f"source_{name}": value for name, value in place.items()}


def _spelled(terms: Terms) -> str:
    return " ".join(map("{:x}".format, terms.values[:_MOST_STORED].tolist()))


def _scopes(judge: Judge, document: Document) -> list[str]:
    """Terms that documents share if `same` and `within` may let them be compared."""
    return [f"#{salt}" for salt in judge.scope.salts(document)] if judge.scope else []
