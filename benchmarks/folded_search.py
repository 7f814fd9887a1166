"""Time searches through `es-dedup http --source`, and the same ones sent straight to the cluster.

python -m benchmarks.folded_search CORPUS [--url URL] [--searches 200]

CORPUS is a file of documents with a `title` and a `text`. The indices bench-folded-* are made, and
deleted at the end.
"""

import argparse
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from opensearchpy import OpenSearch, helpers

from es_dedup import DedupIndex, attach, connect, read_documents

SOURCE, INDEX = "bench-folded-source", "bench-folded-dedup"
WARM_UP = 100  # searches of each kind that are not counted, as the server compiles its code then

KINDS: dict[str, dict[str, Any]] = {
    "first page": {},
    "with highlights and chosen fields": {
        "highlight": {"fields": {"text": {}}},
        "_source": ["title"],
    },
    "third page": {"from": 20},
    "third page, by search_after": {"sort": ["_score", "number"], "search_after": None},
}


@contextmanager
def serving(url: str | None) -> Iterator[OpenSearch]:
    command = [str(Path(sys.executable).with_name("es-dedup")), "http", "--port", "0"]
    command += ["--index", INDEX, "--source", SOURCE, *(["--url", url] if url else [])]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            yield OpenSearch(process.stdout.readline().strip(), timeout=60)
        finally:
            process.terminate()


def milliseconds(client: OpenSearch, body: dict[str, Any]) -> float:
    if "search_after" in body:
        earlier = {"query": body["query"], "sort": body["sort"], "size": 20}
        hits = client.search(index=SOURCE, body=earlier)["hits"]["hits"]
        body = body | {"search_after": hits[-1]["sort"]}
    start = time.perf_counter()
    client.search(index=SOURCE, body=body)
    return 1000 * (time.perf_counter() - start)


def compare(label: str, clients: Sequence[OpenSearch], bodies: Sequence[dict[str, Any]]) -> None:
    """Each search goes to both, which take turns to be first."""
    spent: list[list[float]] = [[], []]
    for number, body in enumerate(bodies):
        for side in (number % 2, 1 - number % 2):
            spent[side].append(milliseconds(clients[side], body))
    spent = [each[WARM_UP:] for each in spent]
    plain, folded = map(statistics.median, spent)
    worst = statistics.quantiles(spent[1], n=20)[-1]
    print(f"| {label} | {plain:.1f} | {folded:.1f} | {folded - plain:.1f} | {worst:.1f} |")


def measure(client: OpenSearch, url: str | None, records: list[Any], count: int) -> None:
    rng = random.Random(0)
    titled = [record for record in records if len(record["title"]) > 8]

    with serving(url) as service:
        print("| Search, in ms | Plain | Folded | More | Folded, 95th percentile |")
        print("|---|---|---|---|---|")
        for label, more in KINDS.items():
            drawn = rng.choices(titled, k=WARM_UP + count)
            compare(label, [client, service], [by_headline(each) | more for each in drawn])
        unread = rng.sample(titled, WARM_UP + count)  # so each is met for the first time
        reposts = ({"_source": each | {"text": f"（转载）{each['text']}"}} for each in unread)
        helpers.bulk(client, reposts, index=SOURCE, refresh=True)
        compare("first page, with an unread copy", [client, service], [*map(by_headline, unread)])


def by_headline(record: dict[str, Any]) -> dict[str, Any]:
    """A stored headline finds its own story's documents, so there is much to fold."""
    return {"query": {"multi_match": {"query": record["title"], "fields": ["title", "text"]}}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--url")
    parser.add_argument("--searches", type=int, default=200)
    given = parser.parse_args()
    client = connect(given.url)
    records = [
        {"number": number, "title": document.title, "text": document.record[document.fields.text]}
        for number, document in enumerate(read_documents([given.corpus]))
    ]
    if any(client.indices.exists(index=name) for name in (SOURCE, INDEX)):
        sys.exit(f"{SOURCE} or {INDEX} exists already; delete them first")
    try:
        helpers.bulk(client, ({"_source": each} for each in records), index=SOURCE, refresh=True)
        attach(DedupIndex(client, INDEX), SOURCE)
        measure(client, given.url, records, given.searches)
    finally:
        client.indices.delete(index=f"{SOURCE},{INDEX}", ignore_unavailable=True)


if __name__ == "__main__":
    main()
