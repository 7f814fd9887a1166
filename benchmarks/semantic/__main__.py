"""Measure the semantic method. Corpora are JSON Lines, gzipped or not.

    python -m benchmarks.semantic speed ABSTRACTS            # needs sentence-transformers
    python -m benchmarks.semantic thresholds STS PAWS
    python -m benchmarks.semantic removals LCQMC PAWS
    python -m benchmarks.semantic lookalikes
    python -m benchmarks.semantic prices LCQMC               # fits and writes the weights
    python -m benchmarks.semantic bands ABSTRACTS NEWS
    python -m benchmarks.semantic growth NEWS
    python -m benchmarks.semantic served ABSTRACTS NEWS --url URL
    python -m benchmarks.semantic versus ABSTRACTS --url URL --python PYTHON --cache FILE.npz
    python -m benchmarks.semantic edits ABSTRACTS
    python -m benchmarks.semantic given CORPUS... --model MODEL
    python -m benchmarks.semantic retold ABSTRACTS --url URL    # --split tuning for the others
    python -m benchmarks.semantic patents PATENTS ABSTRACTS --url URL

`--cache FILE.npz` keeps the passages' vectors from one run to the next.
"""

import argparse
from pathlib import Path

from benchmarks.semantic.candidates import bands, served
from benchmarks.semantic.prices import prices
from benchmarks.semantic.ranking import patents, retold
from benchmarks.semantic.shared import CachingEncoder
from benchmarks.semantic.timing import growth, speed
from benchmarks.semantic.verdicts import edits, given, lookalikes, removals, thresholds
from benchmarks.semantic.versus import versus
from es_dedup.methods.semantic.options import DEFAULT_MODEL
from es_dedup.settings import Settings

MEASURES = (
    speed,
    thresholds,
    removals,
    lookalikes,
    prices,
    bands,
    growth,
    served,
    versus,
    edits,
    given,
    retold,
    patents,
)


def main():
    measures = {each.__name__: each for each in MEASURES}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("measure", choices=measures)
    parser.add_argument("corpora", nargs="*")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--count", type=int, help="paragraphs to take")
    parser.add_argument("--split", default="", help="only the pairs with this in their ids")
    parser.add_argument("--threshold", type=float)
    parser.add_argument("--narrowed", action="store_true", help="cosines from 0.75 to 1, as E5's")
    parser.add_argument("--url")
    parser.add_argument("--python", help="that of another version of es-dedup")
    arguments = parser.parse_args()
    encoder = CachingEncoder(arguments.model, arguments.cache)
    given = {"method": "semantic", "threshold": arguments.threshold}
    try:
        measures[arguments.measure](
            arguments, Settings.parse(given | {"semantic": {"encoder": encoder}})
        )
    finally:
        encoder.save()


if __name__ == "__main__":
    main()
