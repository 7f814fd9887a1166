"""OpenSearch's own `min_hash` filter as a program.

    python -m benchmarks.min_hash (index | query | like) URL INDEX CORPUS DUPLICATES

`index` searches each batch and then indexes it, so it cannot see duplicates inside one batch.
"""

import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import msgspec
from opensearchpy import OpenSearch

from benchmarks.peers import Found, batches, read, write

BATCH, THREADS = 1000, 2

_ANALYSIS = {
    "filter": {
        "fives": {
            "type": "shingle",
            "min_shingle_size": 5,
            "max_shingle_size": 5,
            "output_unigrams": False,
        },
        "sketch": {"type": "min_hash", "hash_count": 1, "bucket_count": 128, "with_rotation": True},
    },
    "analyzer": {"sketch": {"tokenizer": "standard", "filter": ["lowercase", "fives", "sketch"]}},
}
# The filter puts all its tokens at one position, so `match` ignores minimum_should_match and sums
# their frequencies. With this similarity the score is the number of equal buckets.
_SIMILARITY = {"buckets": {"type": "scripted", "script": {"source": "return doc.freq;"}}}
SKETCHED = {
    "type": "text",
    "analyzer": "sketch",
    "index_options": "docs",
    "norms": False,
    "similarity": "buckets",
}


def create(client: OpenSearch, index: str, text: dict[str, Any] | None) -> None:
    """An index with `text` mapped as given; with None it only stores the records."""
    settings = {
        "number_of_replicas": 0,
        "refresh_interval": -1,
        "analysis": _ANALYSIS,
        "similarity": _SIMILARITY,
    }
    mappings = {"dynamic": False, "properties": {"text": text} if text else {}}
    client.indices.create(index=index, body={"settings": settings, "mappings": mappings})


def load(client: OpenSearch, index: str, records: list[dict[str, Any]]) -> None:
    def send(part: list[dict[str, Any]]) -> None:
        lines = [line for record in part for line in ({"index": {"_id": record["id"]}}, record)]
        if client.bulk(index=index, body=_ENCODER.encode_lines(lines))["errors"]:
            raise RuntimeError("a bulk request failed")

    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(send, batches(records, BATCH // THREADS)))
    client.indices.refresh(index=index)


_BEST_ID = {"size": 1, "_source": False, "track_total_hits": False}


def min_hash_search(text: str) -> dict[str, Any]:
    return {"query": {"match": {"text": text}}, "min_score": 0.8 * 128, **_BEST_ID}


def like_search(text: str) -> dict[str, Any]:
    like = {"fields": ["text"], "like": text, "min_term_freq": 1, "minimum_should_match": "80%"}
    return {"query": {"more_like_this": like}, **_BEST_ID}


def search(
    client: OpenSearch, index: str, records: list[dict[str, Any]], body: Callable[[str], Any]
) -> Found:
    def ask(part: list[dict[str, Any]]) -> list[Any]:
        lines = [line for record in part for line in ({}, body(record["text"]))]
        return list(client.msearch(index=index, body=_ENCODER.encode_lines(lines))["responses"])

    with ThreadPoolExecutor(THREADS) as pool:
        answers = [each for part in pool.map(ask, batches(records, 100)) for each in part]
    for record, answer in zip(records, answers, strict=True):
        for hit in answer["hits"]["hits"]:
            yield record["id"], hit["_id"]


def run(mode: str, url: str, index: str, corpus: str) -> Found:
    client = OpenSearch(url, timeout=600, pool_maxsize=THREADS)
    if mode == "index":
        create(client, index, SKETCHED)
    for batch in batches(read(corpus), BATCH):
        yield from search(client, index, batch, like_search if mode == "like" else min_hash_search)
        if mode == "index":
            load(client, index, batch)


_ENCODER = msgspec.json.Encoder()

if __name__ == "__main__":
    write(sys.argv[5], run(*sys.argv[1:5]))
