"""`check`, `decontaminate` and `strip` on texts whose right result is known. Prints Markdown.

python -m benchmarks.passages PART CORPUS [--other FILE] [--index NAME] [--seed N]
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.passages import checking, decontaminating, disguising, plagdet, stripping
from benchmarks.peers import read
from benchmarks.planting import Record
from es_dedup import Checker, DedupIndex, Settings, connect, read_documents
from es_dedup.records.intake import Intake

PARTS = [
    "stitched",
    "latency",
    "revised",
    "reworded",
    "book",
    "plagdet",
    "plagdet-tuning",
    "plagdet-chinese",
    "leaks",
    "leaks-code",
    "leaks-speed",
    "cuts",
    "strip-growth",
]


def load(path: str) -> list[Record]:
    documents = Intake(Settings()).numbered(read_documents([path]))
    return [{"id": each.id, "text": each.text} for each in documents]


def check(options: argparse.Namespace) -> None:
    sources, others = checking.split(load(options.corpus))
    checkers = {"files": Checker(against=sources)}
    if options.index:
        index = DedupIndex(connect(), options.index)
        if not index.stored_settings().method:
            index.add(sources)
        checkers["index"] = Checker(index=index)
    original = checking.original(others, sources)
    if options.part == "stitched":
        fillers = {"original articles": original, "any other articles": others}
        if options.other:
            fillers["another corpus"] = load(options.other)
        checking.stitched(checkers, sources, fillers, options.seed)
    else:
        getattr(checking, options.part)(checkers, sources, original, options.seed)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.passages", description=__doc__)
    parser.add_argument("part", choices=PARTS)
    parser.add_argument("corpus")
    parser.add_argument(
        "--other", help="a second corpus, a benchmark's items, or pairs with a score from 0 to 5"
    )
    parser.add_argument("--index", help="also use this index at ES_DEDUP_URL, filled if it is new")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        options.folder = Path(folder)
        if options.part == "reworded":
            checking.reworded(load(options.corpus), options.other, options.seed)
        elif options.part == "book":
            checking.book(load(options.corpus), options.seed)
        elif options.part == "plagdet-chinese":
            articles, rewordings = list(read(options.corpus)), list(read(options.other))
            plagdet.report("pairs", disguising.chinese_pairs(articles, rewordings, options.seed))
        elif options.part.startswith("plagdet"):
            plagdet.pan(options.corpus, for_tuning=options.part == "plagdet-tuning")
        elif options.part == "leaks":
            decontaminating.quality(load(options.corpus), options.other, options.seed)
        elif options.part == "leaks-code":
            decontaminating.code(options.other, load(options.corpus))
        elif options.part == "leaks-speed":
            decontaminating.speed(options.corpus, options.other, options.folder)
        elif options.part == "cuts":
            stripping.sample(options.corpus, options.seed)
        elif options.part == "strip-growth":
            stripping.tenfold(load(options.corpus), options.folder)
        else:
            check(options)


main()
