"""What a query does only on a semantic index: it asks by words too, and always has an answer."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from es_dedup.documents import Document
from es_dedup.engine.batch import Batch
from es_dedup.engine.judge import Judge
from es_dedup.methods.semantic import Semantic
from es_dedup.methods.semantic.searching import UNMATCHED
from es_dedup.methods.semantic.terms import terms_of
from es_dedup.results import Answer, Match
from es_dedup.stores.opensearch.store import DOCUMENTS, KEEPERS, OpenSearchStore

DEPTH = 100  # the candidates are the same for any `top` up to this, and so is their order
_MOST_STORED = 200_000  # terms of one document: more than a patent of 500 pages has
_MOST_ASKED = 200  # the server takes a section's rarest terms; its limit is 1,024


def stored_words(judge: Judge, document: Document) -> str:
    """What goes into the field `words`. Only a semantic index has any."""
    if not isinstance(judge.method, Semantic):
        return ""
    return " ".join([*_scopes(judge, document), _spelled(f"{document.title}\n{document.text}")])


def with_any_key(judge: Judge, signed: Batch) -> Batch:
    """So that those who share most keys are candidates, however few that is."""
    loose, none = Batch(), np.zeros(len(signed))
    loose.add(signed.documents, [(f, replace(signed.keys(f), share=none)) for f in judge.retrieval])
    return loose


def by_words(
    query: Document,
    judge: Judge,
    store: OpenSearchStore,
    most: int,
    filters: Mapping[str, list[str]],
) -> list[str]:
    """The keepers of the groups that are best by BM25, for each section of the query.

    Where too few share a term, as in an index without `words`, any others make up the number.
    """
    assert isinstance(judge.method, Semantic)
    # A filter may pass a duplicate and not its keeper.
    wanted: list[Any] = [DOCUMENTS if filters else KEEPERS]
    wanted += ({"terms": {"filters": terms}} for terms in filters.values())
    if scopes := _scopes(judge, query):
        wanted.append({"terms": {"words": scopes}})
    found, embedder = [], judge.method.embedder
    for text in embedder.section_texts(query, embedder.outline(query).sections):
        like = {
            "fields": ["words"],
            "analyzer": "whitespace",  # Elasticsearch wants one where the field is not mapped
            "like": _spelled(text),
            "max_query_terms": _MOST_ASKED,
            "min_term_freq": 1,
            "min_doc_freq": 1,
            "minimum_should_match": 1,
        }
        asked = {"bool": {"filter": wanted, "should": {"more_like_this": like}}}
        body = {"query": asked, "size": most, "track_total_hits": False, "_source": False}
        hits = store.transport.search(body | {"docvalue_fields": ["group"]})["hits"]["hits"]
        found += [hit["fields"]["group"][0] for hit in hits]
    return found


def answer(query: Document, groups: Mapping[Document, str], judge: Judge, top: int) -> Answer:
    """The best candidates and the best matches, with their passages' places in both records."""
    method = judge.method
    assert isinstance(method, Semantic)
    own, found = method.places(query), []
    for document, verdict in judge.search(query, list(groups), 2 * top):
        details, other = verdict.details, method.places(document)
        own.rewind()
        passages = [
            {
                **own.of(each["text"], each["tag"]),
                **_of_source(other.of(each["source_text"], each["source_tag"])),
                "score": each["score"],
                "matches": each["matches"],
            }
            for each in details.get("passages", ())
        ]
        placed = replace(verdict, details={**details, "passages": passages})
        found.append(Match(document, groups[document], placed))
    matches = [match for match in found if match.verdict.reason not in UNMATCHED]
    return Answer(query, matches[:top], found[:top])


def _of_source(place: Mapping[str, Any]) -> dict[str, Any]:
    return {f"source_{name}": value for name, value in place.items()}


def _spelled(text: str) -> str:
    [terms] = terms_of([text])
    return " ".join(map("{:x}".format, terms.values[:_MOST_STORED].tolist()))


def _scopes(judge: Judge, document: Document) -> list[str]:
    """Terms that documents share if `same` and `within` may let them be compared."""
    return [f"#{salt}" for salt in judge.scope.salts(document)] if judge.scope else []
