"""What a query does only on a semantic index: it asks by words too, and always has an answer.

Hundreds of keepers are put in a rough order by what the server can tell without reading their
sources: a word score and their sections' vectors. Only the best few are then fetched and read.
"""

from base64 import b64decode, b64encode
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from es_dedup.documents import Document
from es_dedup.engine.batch import Batch, look_up
from es_dedup.engine.details import Deferred
from es_dedup.engine.judge import Judge
from es_dedup.index.querying import MAX_TOP, Gathered
from es_dedup.keys import Keys
from es_dedup.methods.semantic import Semantic
from es_dedup.methods.semantic.ranking import CLOSELY_RANKED, closest_sections, rough_relevance
from es_dedup.methods.semantic.searching import UNMATCHED
from es_dedup.methods.semantic.terms import terms_of
from es_dedup.methods.semantic.vectors import Embedded
from es_dedup.results import Answer, Match, Verdict
from es_dedup.stores.opensearch.store import DOCUMENTS, KEEPERS, OpenSearchStore

Filters = Mapping[str, list[str]]

AT_ONCE = 25  # queries, so that the model reads the next while the server searches
DEPTH = 100  # the candidates are the same for any `top` up to this, and so is their order
_FEW_KEYS = 2  # in common make a candidate, however high the threshold
_COPY_SLACK = 0.05  # a duplicate may match where its keeper falls this far short
_MOST_STORED = 200_000  # terms of one document: more than a patent of 500 pages has
# The server takes a section's rarest terms, one for every two characters. Each costs it time.
_FEWEST_ASKED, _MOST_ASKED = 40, 200
_LIFT = 16_384  # more than so many terms can score


def stored_fields(judge: Judge, document: Document) -> dict[str, str]:
    """The fields that only this query reads."""
    if not document.payload:
        return {}
    words = [*_scopes(judge, document), _spelled(f"{document.title}\n{document.text}")]
    return {"words": " ".join(words), "vectors": b64encode(_vectors(document)).decode()}


def shortlists(
    signed: Batch, judge: Judge, store: OpenSearchStore, top: int, filters: Filters
) -> list[list[str]]:
    """For each query the keepers worth fetching, the best first."""
    loose = Batch()
    loose.add(signed.documents, [(field, _loose(signed.keys(field))) for field in judge.retrieval])
    lookups = look_up(judge, loose, store, least=MAX_TOP if filters else max(top, DEPTH))
    return [
        _shortlist(query, keyed, judge, store, top, filters) if query.payload else []
        for query, keyed in zip(signed, lookups, strict=True)
    ]


def answers(chunk: Gathered, judge: Judge, top: int) -> Iterator[Answer]:
    for query, found in chunk:
        yield _answer(query, {entry.document: entry.group for entry in found}, judge, top)


def _loose(keys: Keys) -> Keys:
    few = (_FEW_KEYS + 0.5) / np.maximum(keys.counts, 1)
    return replace(keys, share=np.minimum(keys.share, few))


def _shortlist(
    query: Document,
    keyed: list[str],
    judge: Judge,
    store: OpenSearchStore,
    top: int,
    filters: Filters,
) -> list[str]:
    """Enough keepers for `top`, and all that may match. `keyed` share keys with the query."""
    method = _method(judge)
    sections = method.embedder.section_texts(query, method.embedder.outline(query).sections)
    scores: dict[str, list[float]] = defaultdict(lambda: [0.0] * len(sections))
    vectors: dict[str, bytes] = {}
    for number, text in enumerate(sections):
        body = _search(text, [] if number else keyed, _scopes(judge, query), filters, top)
        for name, score, stored in _hits(store, body):
            scores[name][number] = score
            if stored:
                vectors[name] = stored
    # What an earlier version indexed has its vectors only in the source.
    older = store.documents(scores.keys() - vectors.keys())
    vectors |= {name: _vectors(each) for name, each in older.items() if each.payload}
    if not (names := sorted(vectors)):
        return []

    cosines = closest_sections(Embedded.unpack(query.payload), [vectors[name] for name in names])
    relevance = rough_relevance(cosines, np.array([scores[name] for name in names]))
    may_match = cosines >= min(method.threshold, method.screen_threshold) - _COPY_SLACK
    # One may be the query itself, and any may be outside its `within`.
    most = max(top, DEPTH if judge.scope else CLOSELY_RANKED) + 1
    order = np.argsort(-relevance, kind="stable").tolist()
    return [names[n] for place, n in enumerate(order) if place < most or may_match[n]]


def _answer(query: Document, groups: dict[Document, str], judge: Judge, top: int) -> Answer:
    """The best candidates and the best matches."""
    method, leaders = _method(judge), {group: each for each, group in reversed(groups.items())}
    # So that the copies of one text do not crowd out the other texts.
    candidates = sorted(groups, key=lambda each: leaders[groups[each]] is not each)
    found = []
    for document, verdict in judge.search(query, candidates, 2 * top):
        details = Deferred(partial(_placed, method, query, document, verdict))
        found.append(Match(document, groups[document], replace(verdict, details=details)))
    matches = [match for match in found if match.verdict.reason not in UNMATCHED]
    return Answer(query, matches[:top], found[:top])


def _placed(method: Semantic, query: Document, found: Document, verdict: Verdict) -> dict[str, Any]:
    """The verdict's details, with its passages' places in both records."""
    own, other = method.places(query), method.places(found)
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


def _search(
    text: str, keyed: list[str], scopes: list[str], filters: Filters, top: int
) -> dict[str, Any]:
    """For all of `keyed`, and for the others that are best by BM25.

    Where too few share a term, as in an index without `words`, any others make up the number.
    """
    like = {
        "fields": ["words"],
        "analyzer": "whitespace",  # Elasticsearch wants one where the field is not mapped
        "like": _spelled(text),
        "max_query_terms": min(max(len(text) // 2, _FEWEST_ASKED), _MOST_ASKED),
        "min_term_freq": 1,
        "min_doc_freq": 1,
        "minimum_should_match": 1,
    }
    # A filter may pass a duplicate and not its keeper.
    wanted: list[Any] = [DOCUMENTS if filters else KEEPERS]
    wanted += ({"terms": {"filters": terms}} for terms in filters.values())
    wanted += [{"terms": {"words": scopes}}] * bool(scopes)
    lifted = {"constant_score": {"filter": {"terms": {"group": keyed}}, "boost": _LIFT}}
    return {
        "query": {"bool": {"filter": wanted, "should": [{"more_like_this": like}, lifted]}},
        "size": len(keyed) + max(top, DEPTH),
        "track_total_hits": False,
        "stored_fields": "_none_",
        "docvalue_fields": ["group", "vectors"],
        **({"collapse": {"field": "group"}} if filters else {}),
    }


def _hits(store: OpenSearchStore, body: Mapping[str, Any]) -> Iterator[tuple[str, float, bytes]]:
    """Each one's group, word score and vectors."""
    for hit in store.transport.search(body)["hits"]["hits"]:
        [group], [vectors] = hit["fields"]["group"], hit["fields"].get("vectors", [""])
        # The server leaves out the padding.
        yield group, hit["_score"] % _LIFT, b64decode(vectors + "==")


def _method(judge: Judge) -> Semantic:
    assert isinstance(judge.method, Semantic)
    return judge.method


def _vectors(document: Document) -> bytes:
    return Embedded.unpack(document.payload).section_vectors.tobytes()


def _of_source(place: Mapping[str, Any]) -> dict[str, Any]:
    return {f"source_{name}": value for name, value in place.items()}


def _spelled(text: str) -> str:
    [terms] = terms_of([text])
    return " ".join(map("{:x}".format, terms.values[:_MOST_STORED].tolist()))


def _scopes(judge: Judge, document: Document) -> list[str]:
    """Terms that documents share if `same` and `within` may let them be compared."""
    return [f"#{salt}" for salt in judge.scope.salts(document)] if judge.scope else []
