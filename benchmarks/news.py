"""The `news` method on a corpus: recall beside `overlap`, and the classifier's accuracy.

    python -m benchmarks.news CORPUS.jsonl.gz [--sample N] [--only planted|rewritten|classifier]

Records need `id`, `title` and `text`; the classifier also needs `category`.
"""

import argparse
import random
import time
from collections.abc import Callable, Sequence

from benchmarks.planting import Record, plant, recall, sentences
from es_dedup import deduplicate, read_documents
from es_dedup.errors import InputError
from es_dedup.review.training import train
from es_dedup.text.words import Segmenter

Rewrite = Callable[[str, Sequence[str], random.Random], str]

_cut = Segmenter().cut


def _words(sentence: str) -> list[str]:
    return [word + " " for word in sentence.split()] if sentence.isascii() else _cut(sentence)


def reworded(sentence: str, strangers: Sequence[str], rng: random.Random) -> str:
    """Its words in another order; figures stay as they are."""
    words = _words(sentence)
    plain = [at for at, word in enumerate(words) if _is_plain(word)]
    for at, word in zip(plain, rng.sample([words[at] for at in plain], len(plain)), strict=True):
        words[at] = word
    return "".join(words)


def replaced(sentence: str, strangers: Sequence[str], rng: random.Random) -> str:
    """A sentence of about its length from another article."""
    return min(rng.sample(strangers, 5), key=lambda other: abs(len(other) - len(sentence)))


def _is_plain(word: str) -> bool:
    return word.strip().isalpha()


def retitled(title: str, rng: random.Random) -> str:
    """The same title, or one with noise added, a word dropped or its halves exchanged."""
    words = _words(title)
    at, half = rng.randrange(max(len(words), 1)), len(words) // 2
    noisy = f"{title} - Northern Courier News" if title.isascii() else f"{title}(组图)_东川新闻网"
    dropped = "".join(words[:at] + words[at + 1 :])
    return rng.choice([title, noisy, dropped, "".join([*words[half:], " ", *words[:half]])])


def rewrite(records: Sequence[Record], count: int, seed: int = 0) -> list[Record]:
    """Reposts under a similar title, with sentences that make up 25% to 40% of the body changed."""
    rng = random.Random(seed)
    sources = [r for r in records if len(r["text"]) >= 300 and len(sentences(r["text"])) >= 5]
    strangers = [
        each for r in rng.sample(sources, min(len(sources), 500)) for each in sentences(r["text"])
    ]
    kinds: list[Rewrite] = [reworded, replaced]
    reposts = []
    for number, source in enumerate(rng.sample(sources, min(count, len(sources)))):
        kind, parts = kinds[number % len(kinds)], sentences(source["text"])
        room = 0.4 * len(source["text"])
        for at in rng.sample(range(len(parts)), len(parts)):
            if len(parts[at]) <= room and room > 0.15 * len(source["text"]):
                room -= len(parts[at])
                parts[at] = kind(parts[at], strangers, rng)
        changed = {"title": retitled(source["title"], rng), "text": "".join(parts)}
        named = {"id": f"rewrite-{number}", "repost_of": source["id"], "kind": kind.__name__}
        reposts.append(source | changed | named)
    return reposts


def report_recall(records: Sequence[Record], reposts: Sequence[Record]) -> None:
    for method in ("news", "overlap"):
        result = deduplicate([*records, *reposts], method=method)
        found = recall(reposts, {pair.id: pair.keeper.id for pair in result.duplicates})
        print(f"  {method}: " + ", ".join(f"{kind} {share:.1%}" for kind, share in found.items()))


def report_accuracy(records: Sequence[Record]) -> None:
    started = time.perf_counter()
    try:
        training = train(records)
    except InputError as error:  # as for a corpus whose categories are lists of topics
        print(f"No classifier: {error}")
        return
    print(
        f"Classifier: {training.accuracy:.2%} of {training.held_out:,} held-out articles, "
        f"{len(training.classes)} classes, {training.duplicates:,} duplicates left out, "
        f"{time.perf_counter() - started:.0f} s"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus")
    parser.add_argument("--sample", type=int, help="use this many articles, chosen at random")
    parser.add_argument("--reposts", type=int, default=2100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=["planted", "rewritten", "classifier"])
    arguments = parser.parse_args()

    records = [dict(document.record) for document in read_documents([arguments.corpus])]
    if arguments.sample:
        records = random.Random(arguments.seed).sample(records, arguments.sample)
    for name, make in (("planted", plant), ("rewritten", rewrite)):
        if arguments.only in (None, name):
            reposts = make(records, arguments.reposts, arguments.seed)
            print(f"Recall of {len(reposts):,} {name} reposts among {len(records):,} articles")
            report_recall(records, reposts)
    if arguments.only in (None, "classifier"):
        report_accuracy(records)


if __name__ == "__main__":
    main()
