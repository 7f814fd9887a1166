"""`dedup` beside the libraries that do the same job."""

import os
from itertools import islice
from pathlib import Path

from benchmarks.corpora import listings, notices, with_reposts
from benchmarks.measuring import ES_DEDUP, Table, keepers_in, module, quality, save, timed
from benchmarks.planting import Record

CORES = os.cpu_count() or 1


def beside(peer: str, method: str, records: list[Record], folder: Path) -> None:
    corpus, found = save(folder / "corpus.jsonl.gz", records), folder / "found.jsonl"
    table = Table(f"`dedup --method {method}` and {peer}, {len(records):,} documents")
    run = timed(ES_DEDUP, "dedup", corpus, "--method", method, "--duplicates", found)
    table.compare("es-dedup", run, **quality(keepers_in(found), records))
    # The slow peers are run only in their faster form.
    for processes in sorted({1, CORES}) if peer == "rensa" else [CORES]:
        run = module("peers", peer, corpus, found, processes)
        table.compare(f"{peer}, processes: {processes}", run, **quality(keepers_in(found), records))
    if peer == "rensa":
        run = module("peers", "rensa_prehashed", corpus, found)
        table.compare("rensa, hashed by NumPy", run, **quality(keepers_in(found), records))


def templates(folder: Path) -> None:
    table, found = Table("`dedup` of templated text"), folder / "found.jsonl"
    for name, records in (("court notices", notices()), ("product listings", listings())):
        run = timed(
            ES_DEDUP, "dedup", save(folder / "corpus.jsonl.gz", records), "--duplicates", found
        )
        table.row(f"{len(records):,} {name}", run, **quality(keepers_in(found), records))


def start_up(records: list[Record], folder: Path) -> None:
    table = Table("Start-up, the median of five")
    ten = save(folder / "ten.jsonl.gz", with_reposts(list(islice(records, 9)), count=1))
    for name, arguments in (("`--help`", ["--help"]), ("`dedup` of ten lines", ["dedup", ten])):
        seconds = sorted(timed(ES_DEDUP, *arguments).seconds for _ in range(5))[2]
        table.row(name, seconds=f"{seconds:.2f}")
