"""Real pairs, labelled copy, version or distinct: how many of each end in one story.

    python -m benchmarks.stories PAIRS.jsonl.gz [--only tuning|aside]
    python -m benchmarks.stories PAIRS.jsonl.gz --fit
    python -m benchmarks.stories --cost CORPUS...

Each pair goes through `dedup` on its own, in both orders. `--fit` prints the weights for
es_dedup/judging/versions.py, from the tuning pairs alone. `--cost` times `deduplicate` with
stories and without, each in a process of its own.
"""

import argparse
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.measuring import timed
from benchmarks.planting import Record
from benchmarks.reposts import is_aside, is_removed, read, report
from es_dedup import deduplicate
from es_dedup.documents import Document
from es_dedup.judging.versions import Comparison, Evidence
from es_dedup.methods.overlap import Overlap
from es_dedup.methods.prose import ProseOptions

_DISTINCT, _REMOVED = 3.5, 0.15  # what such a pair weighs, beside a version
_PENALTY = 3.0
_RUN = """import sys, es_dedup
es_dedup.deduplicate(es_dedup.read_documents([sys.argv[1]]), stories=bool(sys.argv[2]))"""


def share_a_story(first: Record, second: Record, method: str) -> bool:
    result = deduplicate([first, second], method=method, stories=True, workers=1)
    return len(set(map(result.story_of, result.documents))) == 1


def fit(pairs: Sequence[Record]) -> None:
    """Newton's method, on the pairs that no rule keeps apart."""
    method, rows = Overlap(0.8, ProseOptions()), []
    for pair in pairs:
        records = pair["first"], pair["second"]
        both = Comparison(*(method.article(Document(e, text=e["text"])) for e in records[::-1]))
        if not (both.differ_plainly() or both.differ_in_subject()):
            is_one = pair["label"] != "distinct"
            weight = _REMOVED if is_removed(*records, "overlap") else 1 if is_one else _DISTINCT
            rows.append((*both.evidence(), is_one, weight))
    *columns, wanted, weights = np.array(rows, float).T
    given = np.stack(columns, axis=1)
    mean, spread = given.mean(0), given.std(0)
    scaled = np.column_stack([(given - mean) / spread, np.ones(len(given))])
    fitted = np.zeros(scaled.shape[1])
    for _ in range(20):
        chance = 1 / (1 + np.exp(-scaled @ fitted))
        slope = scaled.T @ (weights * (chance - wanted)) + _PENALTY * fitted
        curve = (scaled.T * weights * chance * (1 - chance)) @ scaled
        fitted -= np.linalg.solve(curve + _PENALTY * np.eye(len(fitted)), slope)
    print("WEIGHTS =", Evidence(*(fitted[:-1] / spread).round(2).tolist()))
    print("BIAS =", round(fitted[-1] - (fitted[:-1] * mean / spread).sum(), 2))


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
        fit(pairs)
        return
    for method in ("overlap", "news"):
        report(method, pairs, partial(share_a_story, method=method))
    report("overlap, reversed", pairs, lambda a, b: share_a_story(b, a, "overlap"))


if __name__ == "__main__":
    main()
