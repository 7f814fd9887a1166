"""The model that weighs unexplained edits: how it holds on pairs that it was not fitted to.

    python -m benchmarks.doubts DATA [--fit]

DATA is the folder of the corpora. It counts the pairs that are removed at several limits for a
text's doubt; at 0 the model passes none. `--fit` also writes the weights.
"""

import argparse
import json
from collections import Counter
from collections.abc import Hashable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.doubts.examples import examples, labelled
from benchmarks.doubts.fitting import Example, doubts, fit
from benchmarks.reposts import LABELS
from es_dedup.judging.doubts import MOST_DOUBT, WEIGHTS

_FOLDS = 5


def left_out(every: Sequence[Example], parts: Sequence[Hashable]) -> NDArray[np.float64]:
    """The doubt of each example, by a model that is fitted without its part."""
    found = np.zeros(len(every))
    for part in set(parts):
        weights = fit([each for each, own in zip(every, parts, strict=True) if own != part])
        found += doubts(every, weights) * [own == part for own in parts]
    return found


def report(name: str, every: Sequence[Example], found: NDArray[np.float64]) -> None:
    limits = [MOST_DOUBT * factor for factor in (0, 0.5, 1, 2)]
    found = np.where([each.is_kept for each in every], np.inf, found)
    kinds = [each.kind for each in every]
    totals, removed = Counter(kinds), [Counter(np.compress(found <= at, kinds)) for at in limits]
    print(f"\n| {name} | Pairs | {' | '.join(f'Removed at {at}' for at in limits)} |")
    print("|---" * (2 + len(limits)) + "|")
    for kind in (*LABELS, *sorted(totals.keys() - LABELS)):
        print(f"| {kind} | {totals[kind]} | {' | '.join(str(each[kind]) for each in removed)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--fit", action="store_true")
    options = parser.parse_args()
    every = examples(labelled(options.data))
    report("Cross-validated", every, left_out(every, [each.group % _FOLDS for each in every]))
    report("Without its corpus", every, left_out(every, [each.corpus for each in every]))
    if options.fit:
        WEIGHTS.write_text(json.dumps(fit(every), indent=2) + "\n")


if __name__ == "__main__":
    main()
