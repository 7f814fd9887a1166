"""`index` and `query` on several servers, in turns. Each time is the median of the rounds.

python -m benchmarks.servers CORPUS NAME=URL NAME=URL...
"""

import argparse
import statistics
import tempfile
from collections import defaultdict
from contextlib import closing
from pathlib import Path

from benchmarks import planting
from benchmarks.corpora import with_reposts
from benchmarks.measuring import Table, keepers_in, save
from benchmarks.on_server import Bench
from benchmarks.peers import read


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.servers", description=__doc__)
    parser.add_argument("corpus", help="JSON Lines with id and text")
    parser.add_argument("servers", nargs="+", metavar="NAME=URL")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    urls = dict(each.split("=", 1) for each in options.servers)
    records = list(read(options.corpus))
    unseen, stored = records[::4], [record for n, record in enumerate(records) if n % 4]
    queries, stored = unseen + planting.plant(stored, len(unseen) // 10), with_reposts(stored)
    seconds, results = defaultdict(list), {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        corpus, asked = save(folder / "in.jsonl.gz", stored), save(folder / "q.jsonl.gz", queries)
        removed, answers = folder / "removed.jsonl", folder / "answers.jsonl"
        for server in list(urls) * options.rounds:
            with closing(Bench(urls[server], folder)) as bench, answers.open("wb") as output:
                run = bench.ours("index", index := bench.name(), corpus, "--duplicates", removed)
                seconds[server, "index"].append(run.seconds)
                run = bench.ours("query", index, "--file", asked, "--json", output=output)
                seconds[server, "query"].append(run.seconds)
            results[server] = keepers_in(removed), answers.read_bytes()
    table = Table(f"`index` of {len(stored):,} documents, and `query` of {len(queries):,}")
    for server, result in results.items():
        times = {
            command: f"{statistics.median(seconds[server, command]):.1f} s"
            for command in ("index", "query")
        }
        same = "yes" if result == next(iter(results.values())) else "NO"
        table.row(
            server, **times, removed=f"{len(result[0]):,}", **{"results as the first's": same}
        )


if __name__ == "__main__":
    main()
