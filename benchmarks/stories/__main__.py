"""Real pairs, labelled copy, version or distinct: how many of each end in one story.

    python -m benchmarks.stories PAIRS.jsonl.gz [--only tuning|aside]
    python -m benchmarks.stories PAIRS.jsonl.gz (--further | --cross-validate | --fit)
    python -m benchmarks.stories --cost CORPUS...

Each pair goes through `dedup` on its own, in both orders. `--further` takes the pairs that
labels.tsv sets aside instead, whose corpora must be beside PAIRS. `--fit` fits the model of
es_dedup/judging/versions.py to the tuning pairs of both, and writes it. `--cost` times
`deduplicate` with stories and without, each in a process of its own.
"""

import argparse
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from benchmarks.measuring import timed
from benchmarks.planting import Record
from benchmarks.reposts import LABELS, is_aside, read, report
from benchmarks.stories import fitting
from benchmarks.stories.pairs import further_pairs, share_a_story

_RUN = """import sys, es_dedup
es_dedup.deduplicate(es_dedup.read_documents([sys.argv[1]]), stories=bool(sys.argv[2]))"""


def cost(paths: Sequence[Path]) -> None:
    print("| Corpus | Without stories | With | Ratio |\n|---|---|---|---|")
    for path in paths:
        plain, whole = (timed(sys.executable, "-c", _RUN, path, on).seconds for on in ("", "yes"))
        print(f"| {path.name} | {plain:.2f} s | {whole:.2f} s | {whole / plain:.2f} |")


def further(pairs: Sequence[Record]) -> None:
    for label in LABELS:
        joined = [share_a_story(p["first"], p["second"]) for p in pairs if p["label"] == label]
        print(f"{label}: {sum(joined)} of {len(joined)} ({sum(joined) / len(joined):.1%})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pairs", type=Path, nargs="?")
    parser.add_argument("--cost", type=Path, nargs="+")
    parser.add_argument("--only", choices=["tuning", "aside"])
    for name in ("--further", "--cross-validate", "--fit"):
        parser.add_argument(name, action="store_true")
    options = parser.parse_args()
    if options.cost:
        cost(options.cost)
        return
    is_fitting = options.fit or options.cross_validate
    only = "tuning" if is_fitting else options.only
    pairs = [
        pair | {"drawn": "by chance"}
        for pair in read(options.pairs)
        if only in (None, "aside" if is_aside(pair["first"]["text"]) else "tuning")
    ]
    if is_fitting:
        pairs += [p for p in further_pairs(options.pairs.parent) if p["drawn"] != "set aside"]
        (fitting.save if options.fit else fitting.cross_validate)(pairs)
    elif options.further:
        further([p for p in further_pairs(options.pairs.parent) if p["drawn"] == "set aside"])
    else:
        for method in ("overlap", "news"):
            report(method, pairs, partial(share_a_story, method=method))
        report("overlap, reversed", pairs, lambda a, b: share_a_story(b, a, "overlap"))


if __name__ == "__main__":
    main()
