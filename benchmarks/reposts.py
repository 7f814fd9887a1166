"""Real pairs, labelled copy, version or distinct: how many of each are removed, beside rensa.

    python -m benchmarks.reposts PAIRS.jsonl.gz [--only tuning|aside] [--beside COMMAND]

A row has `label`, `corpus`, and the records `first` and `second`. Each pair goes through `dedup` on
its own. A third of the pairs are set aside: nothing is tuned on them, and they are reported apart.

With `--beside`, it times one worker on all the pairs' texts, in turns with another install's
`es-dedup`. Nearly all of that time goes to judging.
"""

import argparse
import gzip
import json
import statistics
import tempfile
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from benchmarks import measuring, peers
from benchmarks.planting import Record
from es_dedup import deduplicate

LABELS = ("copy", "version", "distinct")


def is_aside(text: str) -> bool:
    """By the first text of a pair, so that all pairs that share it are on one side."""
    return zlib.crc32(text.encode()) % 3 == 0


def is_removed(first: Record | str, second: Record | str, method: str) -> bool:
    return bool(deduplicate([first, second], method=method, workers=1).duplicates)


def rensa_removes(first: Record, second: Record) -> bool:
    from rensa import RMinHashLSH

    index = RMinHashLSH(peers.THRESHOLD, peers.PERMUTATIONS, peers.BANDS)
    sketches = [
        (name, peers.rensa_sketch(each["text"])) for name, each in enumerate((first, second))
    ]
    return any(True for _ in peers.keep_first(sketches, index))


def report(name: str, pairs: Sequence[Record], removes: Callable[[Record, Record], bool]) -> None:
    totals, removed = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    for pair in pairs:
        part = "set aside" if is_aside(pair["first"]["text"]) else "tuning"
        rows = [
            (row, pair["label"])
            for row in (part, f"{part}, {pair['corpus']}", f"all, {pair['corpus']}", "all")
        ]
        totals.update(rows)
        removed.update(rows * removes(pair["first"], pair["second"]))
    print(f"\n| {name} | {' | '.join(LABELS)} |\n|---|---|---|---|")
    for row in sorted({row for row, _ in totals}):
        counts = [(removed[row, label], totals[row, label]) for label in LABELS]
        cells = (f"{count} of {total} ({count / max(total, 1):.1%})" for count, total in counts)
        print(f"| {row} | {' | '.join(cells)} |")


def time_judging(pairs: Sequence[Record], other: str) -> None:
    records = {pair[side]["text"]: pair[side] for pair in pairs for side in ("first", "second")}
    measuring.compile_bytecode()
    with tempfile.TemporaryDirectory() as folder:
        path = measuring.save(Path(folder, "pairs.jsonl.gz"), records.values())
        for method in ("overlap", "news"):
            arguments = "dedup", path, "--method", method, "--workers", 1
            turns = [
                [measuring.timed(each, *arguments).seconds for each in (measuring.ES_DEDUP, other)]
                for _ in range(5)
            ]
            ours, theirs = map(statistics.median, zip(*turns, strict=True))
            print(f"{method}: {ours:.2f} s, and {theirs:.2f} s for the other")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pairs", type=Path)
    parser.add_argument("--only", choices=["tuning", "aside"])
    parser.add_argument("--beside", metavar="COMMAND")
    options = parser.parse_args()
    pairs = [
        pair
        for pair in read(options.pairs)
        if options.only in (None, "aside" if is_aside(pair["first"]["text"]) else "tuning")
    ]
    if options.beside:
        time_judging(pairs, options.beside)
        return
    for method in ("overlap", "news"):
        report(method, pairs, partial(is_removed, method=method))
    report("rensa", pairs, rensa_removes)


def read(path: Path) -> list[Record]:
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return list(map(json.loads, lines))


if __name__ == "__main__":
    main()
