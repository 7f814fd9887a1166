"""Real pairs, labelled copy, version or distinct: how many of each end in one story.

    python -m benchmarks.stories PAIRS.jsonl.gz [--only tuning|aside]
    python -m benchmarks.stories PAIRS.jsonl.gz --fit
    python -m benchmarks.stories --cost CORPUS...

Each pair goes through `dedup` on its own, in both orders. `--fit` cross-validates the model of
es_dedup/judging/versions.py and prints its weights. It takes the tuning pairs and those of
labels.tsv, whose corpora must be beside PAIRS. `--cost` times `deduplicate` with stories and
without, each in a process of its own.
"""

import argparse
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from benchmarks.measuring import timed
from benchmarks.reposts import is_aside, read, report
from benchmarks.stories import fitting
from benchmarks.stories.pairs import further_pairs, share_a_story

_RUN = """import sys, es_dedup
es_dedup.deduplicate(es_dedup.read_documents([sys.argv[1]]), stories=bool(sys.argv[2]))"""


def cost(paths: Sequence[Path]) -> None:
    print("| Corpus | Without stories | With | Ratio |\n|---|---|---|---|")
    for path in paths:
        plain, whole = (timed(sys.executable, "-c", _RUN, path, on).seconds for on in ("", "yes"))
        print(f"| {path.name} | {plain:.2f} s | {whole:.2f} s | {whole / plain:.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pairs", type=Path, nargs="?")
    parser.add_argument("--cost", type=Path, nargs="+")
    parser.add_argument("--only", choices=["tuning", "aside"])
    parser.add_argument("--fit", action="store_true")
    options = parser.parse_args()
    if options.cost:
        cost(options.cost)
        return
    only = "tuning" if options.fit else options.only
    pairs = [
        pair
        for pair in read(options.pairs)
        if only in (None, "aside" if is_aside(pair["first"]["text"]) else "tuning")
    ]
    if options.fit:
        fitting.show(pairs + further_pairs(options.pairs.parent))
        return
    for method in ("overlap", "news"):
        report(method, pairs, partial(share_a_story, method=method))
    report("overlap, reversed", pairs, lambda a, b: share_a_story(b, a, "overlap"))


if __name__ == "__main__":
    main()
