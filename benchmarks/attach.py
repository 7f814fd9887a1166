"""Measure `attach` on an index made by ordinary bulk calls. CORPUS is any file of documents.

python benchmarks/attach.py CORPUS [--url URL] [--shards 3] [--times 1]

It creates the indices bench-attach-*, and deletes them at the end. With --times N the corpus is
loaded N times, each further time with its Chinese characters exchanged, so the texts are new.
Only the first run is then measured.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from opensearchpy import OpenSearch, helpers

from es_dedup import DedupIndex, collapsed, connect, count_groups, follow, read_documents
from es_dedup.support.encoding import digest, encode

SOURCE, INDEX = "bench-attach-source", "bench-attach-dedup"
HAN = range(0x4E00, 0x9FA6)


def actions(corpus: str, times: int) -> Iterator[dict[str, Any]]:
    for turn in range(times):
        exchange = dict(zip(HAN, random.Random(turn).sample(HAN, len(HAN)), strict=True))
        for number, document in enumerate(read_documents([corpus])):
            record = dict(document.record)
            if turn:
                record["text"] = record["text"].translate(exchange)
            yield {"_index": SOURCE, "_id": f"{turn}-{number}", "_source": record}


def load(client: OpenSearch, corpus: str, shards: int, times: int) -> None:
    settings = {"number_of_shards": shards, "number_of_replicas": 0}
    client.indices.create(index=SOURCE, body={"settings": settings})
    count, _ = helpers.bulk(client, actions(corpus, times), refresh=False)
    client.indices.refresh(index=SOURCE)
    print(f"{count:,} documents on {shards} shards")


def bodies(client: OpenSearch) -> int:
    """A checksum of all documents without our field."""
    total = 0
    for hit in helpers.scan(client, index=SOURCE, size=1000):
        hit["_source"].pop("dedup", None)
        total += int(digest(encode([hit["_id"], hit["_source"]])), 16)
    return total


def writes(client: OpenSearch) -> int:
    stats = client.indices.stats(index=f"{SOURCE},{INDEX}", level="shards")["indices"]
    copies = [shard[0] for index in stats.values() for shard in index["shards"].values()]
    return sum(copy["seq_no"]["max_seq_no"] + 1 for copy in copies)


def run_attach(client: OpenSearch, url: str | None, label: str, *options: str) -> None:
    before = writes(client) if client.indices.exists(index=INDEX) else None
    command = [str(Path(sys.executable).with_name("es-dedup")), "attach", SOURCE, "--index", INDEX]
    environment = {**os.environ, "ES_DEDUP_URL": url} if url else None
    start = time.perf_counter()
    process = subprocess.Popen([*command, *options], env=environment)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    assert status == 0
    wrote = "" if before is None else f", {writes(client) - before:,} writes"
    print(f"{label}: {seconds:.1f} s, {usage.ru_maxrss / 1024:.0f} MB{wrote}", flush=True)


def check_collapse(client: OpenSearch) -> None:
    groups = DedupIndex(client, INDEX).stats().groups
    everything = client.search(index=SOURCE, body=collapsed({"size": 10_000, "_source": False}))
    shown = [hit["fields"]["dedup.group"][0] for hit in everything["hits"]["hits"]]
    assert len(set(shown)) == len(shown) == min(groups, 10_000)
    marks = helpers.scan(client, {"_source": ["dedup"]}, index=SOURCE, size=5000)
    assert len({hit["_source"]["dedup"]["group"] for hit in marks}) == groups
    print(f"{groups:,} groups; count_groups estimates {count_groups(everything):,}")


def time_searches(client: OpenSearch, corpus: str) -> None:
    """Each kind gets its own words, so that no cache has seen them."""
    texts = [d.record["text"] for d in islice(read_documents([corpus]), 20_000)]
    rng, texts = random.Random(0), [text for text in texts if len(text) > 100]

    def match() -> dict[str, Any]:
        text = rng.choice(texts)
        start = rng.randrange(len(text) - 8)
        return {"match": {"text": text[start : start + 8]}}

    keepers = {"must_not": {"term": {"dedup.keeper": False}}}
    kinds = {
        "plain": lambda: {"query": match()},
        "filter on dedup.keeper": lambda: {"query": {"bool": {"must": match(), **keepers}}},
        "collapse": lambda: {"query": match(), "collapse": {"field": "dedup.group"}},
        "collapse with count_groups": lambda: collapsed({"query": match()}),
    }
    spent: dict[str, list[float]] = {kind: [] for kind in kinds}
    for _ in range(500):
        for kind, make in kinds.items():
            body, start = make(), time.perf_counter()
            client.search(index=SOURCE, body=body)
            spent[kind].append(1000 * (time.perf_counter() - start))
    for kind, times in spent.items():
        cuts = statistics.quantiles(times[200:], n=100)  # the first warm the server up
        print(f"search, {kind}: median {cuts[49]:.1f} ms, 99th percentile {cuts[98]:.1f} ms")


def change(client: OpenSearch, count: int, seed: int) -> None:
    """Add, edit and delete `count` documents each."""
    chosen = {"function_score": {"random_score": {"seed": seed, "field": "_seq_no"}}}
    hits = client.search(index=SOURCE, body={"size": 3 * count, "query": chosen})["hits"]["hits"]
    edits = [
        {
            "_op_type": "update",
            "_id": hit["_id"],
            "doc": {"text": hit["_source"]["text"] + "完"},
        }
        for hit in hits[:count]
    ]
    deletes = [{"_op_type": "delete", "_id": hit["_id"]} for hit in hits[count : 2 * count]]
    copies = [{"text": hit["_source"]["text"]} for hit in hits[2 * count :]]
    helpers.bulk(client, [*edits, *deletes, *copies], index=SOURCE, refresh=True)


def time_following(client: OpenSearch) -> None:
    passes = follow(DedupIndex(client, INDEX), SOURCE, write_back=True, interval=0)
    next(passes)
    for label, count in (("nothing changed", 0), ("30 changes", 10)):
        spent = []
        for seed in range(1, 6):
            if count:
                change(client, count, seed)
            start = time.perf_counter()
            next(passes)
            spent.append(time.perf_counter() - start)
        print(f"a pass of --follow, {label}: median {statistics.median(spent):.2f} s")


@contextmanager
def own_indices(client: OpenSearch) -> Iterator[None]:
    if any(client.indices.exists(index=name) for name in (SOURCE, INDEX)):
        sys.exit(f"{SOURCE} or {INDEX} exists already; delete them first")
    try:
        yield
    finally:
        client.indices.delete(index=f"{SOURCE},{INDEX}", ignore_unavailable=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--url")
    parser.add_argument("--shards", type=int, default=3)
    parser.add_argument("--times", type=int, default=1)
    given = parser.parse_args()
    client = connect(given.url)
    with own_indices(client):
        load(client, given.corpus, given.shards, given.times)
        before = bodies(client) if given.times == 1 else None
        run_attach(client, given.url, "first attach, read only")
        if before is None:
            return
        run_attach(client, given.url, "first --write-back", "--write-back")
        run_attach(client, given.url, "again, nothing changed", "--write-back")
        assert bodies(client) == before
        print("every other field of every document is as it was")
        check_collapse(client)
        time_searches(client, given.corpus)
        change(client, 100, 0)
        run_attach(client, given.url, "again, after 300 changes", "--write-back")
        time_following(client)


if __name__ == "__main__":
    main()
