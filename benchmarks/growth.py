"""How time and memory follow the input's size and shape."""

import time
from pathlib import Path

from benchmarks.corpora import grown, shapes
from benchmarks.measuring import ES_DEDUP, Table, save, timed
from benchmarks.on_server import Bench
from benchmarks.planting import Record
from es_dedup import deduplicate


def tenfold(records: list[Record], folder: Path, bench: Bench) -> None:
    """`index` on the corpus and on ten times as much."""
    table = Table("`index` as the corpus grows")
    for times in (1, 10):
        corpus = folder / f"grown-{len(records)}-{times}.jsonl.gz"
        if not corpus.exists():
            save(corpus, grown(records, times))
        run = bench.ours("index", bench.name(), corpus, "--duplicates", folder / "found.jsonl")
        count = times * len(records)
        table.compare(f"{count:,} documents", run, **{"a second": f"{count / run.seconds:,.0f}"})


def by_shape(records: list[Record], folder: Path, methods: list[str]) -> None:
    table = Table("Shapes of input: seconds through the command, and through the API")
    for name, shaped in shapes(records).items():
        corpus, cells = save(folder / "shape.jsonl.gz", shaped), {}
        for method in methods:
            run = timed(ES_DEDUP, "dedup", corpus, "--method", method, "--duplicates", "-")
            started = time.perf_counter()
            deduplicate(shaped, method=method)
            cells[method] = f"{run.seconds:.1f} / {time.perf_counter() - started:.1f}"
        table.row(name, documents=f"{len(shaped):,}", **cells)
