"""`index` and `query` beside OpenSearch's `min_hash` filter, on one node.

As a program, `index` beside `dedup`:

    python -m benchmarks.on_server --url URL [--method NAME] (CORPUS | notices:N | listings:N)...
"""

import argparse
import random
import statistics
import tempfile
import time
import uuid
from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from opensearchpy import OpenSearch

from benchmarks import min_hash, planting
from benchmarks.corpora import listings, notices, with_reposts
from benchmarks.measuring import ES_DEDUP, Table, keepers_in, module, quality, save, timed
from benchmarks.peers import batches, read
from benchmarks.planting import Record
from es_dedup import DedupIndex


class Bench:
    """Makes indices under names of its own, and deletes them when closed."""

    def __init__(self, url: str, folder: Path) -> None:
        self.url, self.folder = url, folder
        self.client = OpenSearch(url, timeout=1200, pool_maxsize=4)
        self._prefix = f"benchmark-{uuid.uuid4().hex[:8]}"
        self._found = folder / "found.jsonl"

    def close(self) -> None:
        for name in self.client.indices.get_alias(index=f"{self._prefix}*"):
            self.client.indices.delete(index=name)

    def name(self) -> str:
        return f"{self._prefix}-{uuid.uuid4().hex[:8]}"

    def ours(self, command: str, index: str, *arguments: Any, **options: Any) -> Any:
        return timed(ES_DEDUP, command, "--index", index, "--url", self.url, *arguments, **options)

    def warm_up(self, records: list[Record]) -> None:
        """Let the server compile both sides' code, on texts that no later query has."""
        backwards = [{**record, "text": record["text"][::-1]} for record in with_reposts(records)]
        corpus = save(self.folder / "warm.jsonl.gz", backwards)
        for _ in range(3):  # after one round, a new node is still compiling on the same cores
            module("min_hash", "index", self.url, self.name(), corpus, self._found)
            for _ in range(3):
                self.ours("index", index := self.name(), corpus)
                self.ours("query", index, "--file", corpus, "--json")

    def indexing(self, records: list[Record]) -> None:
        records = with_reposts(records)
        corpus = save(self.folder / "corpus.jsonl.gz", records)
        ours, theirs = self.name(), self.name()
        stored = self._megabytes(self._loaded(records, None))
        table = Table(f"`index`, {len(records):,} documents ({stored:.1f} MB when only stored)")
        for name, index, work in (
            (
                "es-dedup",
                ours,
                lambda: self.ours("index", ours, corpus, "--duplicates", self._found),
            ),
            (
                "min_hash",
                theirs,
                lambda: module("min_hash", "index", self.url, theirs, corpus, self._found),
            ),
        ):
            run = work()
            size = {"further MB": f"{self._megabytes(index) - stored:.1f}"}
            table.compare(name, run, **size, **quality(keepers_in(self._found), records))

    def querying(self, records: list[Record], count: int) -> None:
        """A tenth of the queries are reposts. The rest are articles that are not stored."""
        records = random.Random(0).sample(records, len(records))
        unseen, stored = records[:count], records[count:]
        queries = unseen[: count * 9 // 10] + planting.plant(stored, count // 10)
        random.Random(0).shuffle(queries)
        corpus = save(self.folder / "queries.jsonl.gz", queries)
        ours = self.name()
        self.ours("index", ours, save(self.folder / "corpus.jsonl.gz", stored))
        theirs = self._loaded(stored, min_hash.SKETCHED)
        words = self._loaded(stored, {"type": "text", "analyzer": "cjk"})
        self._await_merges()

        table = Table(f"`query --file`, {len(queries):,} queries, {len(stored):,} indexed")
        with self._found.open("wb") as output:
            run = self.ours("query", ours, "--file", corpus, "--json", output=output)
        copies = {
            answer["id"]: answer["matches"][0]["id"]
            for answer in read(str(self._found))
            if answer["matches"] and answer["matches"][0]["duplicate"]
        }
        table.compare("es-dedup", run, **quality(copies, stored + queries))
        for name, mode, index in (("min_hash", "query", theirs), ("more_like_this", "like", words)):
            run = module("min_hash", mode, self.url, index, corpus, self._found)
            table.compare(name, run, **quality(keepers_in(self._found), stored + queries))

        # These were left out of the file, so no cache has seen them.
        single = unseen[count * 9 // 10 :] + planting.plant(stored, count // 90, seed=1)
        texts = [record["text"] for record in random.Random(1).sample(single, len(single))]
        table = Table(f"One query through the API, {len(stored):,} indexed, in milliseconds")
        asks: dict[str, Callable[[str], Any]] = {
            "es-dedup": DedupIndex(self.client, ours).query,
            "min_hash": lambda t: self.client.search(
                index=theirs, body=min_hash.min_hash_search(t)
            ),
        }
        for name, ask in asks.items():
            for text in texts * 3:
                ask(text[::-1])  # warms the code, not the caches
            marks = statistics.quantiles([_milliseconds(ask, text) for text in texts], n=100)
            table.row(name, median=f"{marks[49]:.2f}", p99=f"{marks[98]:.2f}")

    def agreement(self, corpora: Mapping[str, Path], method: str) -> None:
        table = Table(f"`index` beside `dedup`, with {method}")
        for name, corpus in corpora.items():
            arguments = corpus, "--method", method, "--duplicates", self._found
            timed(ES_DEDUP, "dedup", *arguments)
            expected = keepers_in(self._found)
            run = self.ours("index", self.name(), *arguments)
            found = keepers_in(self._found)
            counts = {
                "dedup removes": expected,
                "index removes": found,
                "both": expected.keys() & found.keys(),
                "for the same keeper": expected.items() & found.items(),
            }
            table.row(name, run, **{what: f"{len(each):,}" for what, each in counts.items()})

    def _loaded(self, records: list[Record], mapping: dict[str, Any] | None) -> str:
        min_hash.create(self.client, index := self.name(), mapping)
        for batch in batches(records, 5000):
            min_hash.load(self.client, index, batch)
        return index

    def _megabytes(self, index: str) -> float:
        """After merging into one segment, so that sizes do not depend on the merges under way."""
        self.client.indices.forcemerge(index=index, max_num_segments=1)
        self.client.indices.refresh(index=index)
        shards = self.client.indices.segments(index=index)["indices"][index]["shards"].values()
        segments = (each for [shard, *_] in shards for each in shard["segments"].values())
        return float(sum(each["size_in_bytes"] for each in segments if each["search"]) / 1e6)

    def _await_merges(self) -> None:
        while self.client.indices.stats(metric="merge")["_all"]["total"]["merges"]["current"]:
            time.sleep(0.5)


def _milliseconds(ask: Callable[[str], Any], text: str) -> float:
    started = time.perf_counter()
    ask(text)
    return (time.perf_counter() - started) * 1000


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.on_server", description=__doc__)
    parser.add_argument("corpora", nargs="+")
    parser.add_argument("--url", required=True)
    parser.add_argument("--method", default="overlap")
    options = parser.parse_args()
    made = {"notices": notices, "listings": listings}
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Bench(options.url, Path(folder))) as bench,
    ):
        corpora = {}
        for given in options.corpora:
            kind, _, count = given.partition(":")
            path = Path(folder, f"{kind}-{count}.jsonl.gz") if kind in made else Path(given)
            corpora[path.name] = save(path, made[kind](int(count))) if kind in made else path
        bench.agreement(corpora, options.method)


if __name__ == "__main__":
    main()
