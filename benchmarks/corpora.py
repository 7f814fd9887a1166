"""Corpora of other sizes and shapes, made from the one given."""

import random
import re
from collections.abc import Iterator

from benchmarks.planting import Record, plant


def with_reposts(records: list[Record], count: int | None = None) -> list[Record]:
    """The records, then reposts of 2% of them."""
    return records + plant(records, max(len(records) // 50, 7) if count is None else count)


def grown(records: list[Record], times: int) -> Iterator[Record]:
    """The records, then distinct ones of the same lengths, with as large a share of reposts.

    New texts are patched together from runs of 3 to 9 characters of the real ones, so they share
    words and stock phrases with them, as more news would.
    """
    yield from records
    rng = random.Random(0)
    pool = "".join(record["text"] for record in rng.sample(records, min(len(records), 20_000)))

    def text(length: int) -> str:
        starts = rng.choices(range(len(pool)), k=length // 6 + 1)
        return "".join([pool[start : start + 3 + start % 7] for start in starts])

    for turn in range(1, times):
        count = len(records) * 3 // 100
        made = [
            {**record, "id": f"{turn}-{record['id']}", "text": text(len(record["text"]))}
            for record in records[count:]
        ]
        yield from made
        yield from ({**each, "id": f"{turn}-{each['id']}"} for each in plant(made, count, turn))


def shapes(records: list[Record]) -> dict[str, list[Record]]:
    """About the same amount of text, in shapes that stress different steps."""
    lines = (line.strip() for record in records for line in re.split(r"。|\.\s", record["text"]))
    half = records[: len(records) // 2]
    return {
        "as given": records,
        "short texts": [{"id": n, "text": line} for n, line in enumerate(filter(None, lines))],
        "long documents": [
            {"id": n, "text": "\n".join(record["text"] for record in records[n : n + 100])}
            for n in range(0, len(records), 100)
        ],
        "half duplicates": with_reposts(half, len(half)),
    }
