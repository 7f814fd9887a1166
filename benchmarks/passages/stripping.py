"""What `strip` cuts, for reading, and how its time and memory grow."""

import random
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measuring import ES_DEDUP, Table, save, timed
from benchmarks.planting import Record
from es_dedup import read_documents, strip


def sample(corpus: str, seed: int) -> None:
    result = strip(read_documents([corpus]))
    again = strip(result.records).counts.changed
    table = Table(f"50 cuts at random. {result.counts}. A second run changes {again}")
    every = [cut.text for cut in result.cuts for _ in range(cut.count)]
    for text, count in Counter(random.Random(seed).sample(every, min(len(every), 50))).items():
        table.row(text[:80], times=str(count))


def grown(records: list[Record], times: int) -> Iterator[Record]:
    """Further corpora with the same shape and as many repeats: Chinese characters are exchanged."""
    for turn in range(times):
        table = {code: 0x4E00 + (code + 97 * turn) % 0x5200 for code in range(0x4E00, 0xA000)}
        for each in records:
            text = each["text"].translate(table) if turn else each["text"]
            yield {"id": f"{turn}-{each['id']}", "text": text}


def tenfold(records: list[Record], folder: Path) -> None:
    table = Table("strip, whole processes")
    for times in (1, 10):
        corpus = save(folder / "corpus.jsonl.gz", grown(records, times))
        run = timed(ES_DEDUP, "strip", corpus, "-o", folder / "stripped.jsonl")
        table.compare(f"{times * len(records):,} documents", run)
