"""`check` on texts whose copied characters are known."""

import random
import re
import statistics
import time
from typing import NamedTuple

import numpy as np

from benchmarks.measuring import Table
from benchmarks.passages.disguising import edited
from benchmarks.peers import read
from benchmarks.planting import Record
from es_dedup.passages.checking import Checker

_WORD, _PAUSE = re.compile(r"\w+"), re.compile(r"[，。；！？：“”\u3000]|[,.;]\s")


class Stitched(NamedTuple):
    text: str
    planted: list[tuple[int, int, str]]  # start, end and source


def split(records: list[Record]) -> tuple[list[Record], list[Record]]:
    """The sources, and one record in twenty that is held out to give text that is not copied."""
    return [each for n, each in enumerate(records) if n % 20], records[::20]


def original(others: list[Record], sources: list[Record]) -> list[Record]:
    """Those that share no long clause with a source. News copies other news all the time."""

    def clauses(record: Record) -> set[str]:
        found = (" ".join(each.lower().split()) for each in _PAUSE.split(record["text"]))
        return {each for each in found if len(each) >= (40 if each.isascii() else 15)}

    known = set().union(*map(clauses, sources))
    return [each for each in others if known.isdisjoint(clauses(each))]


def stitch(
    sources: list[Record], others: list[Record], length: int, rng: random.Random
) -> Stitched:
    """Passages of 80 to 300 characters, cut anywhere, from a source and from elsewhere by turns."""
    text, planted = "", []
    while len(text) < length:
        text += _cut(others, rng)[1]
        name, passage = _cut(sources, rng)
        planted.append((len(text), len(text) + len(passage), name))
        text += passage
    return Stitched(text, planted)


def _cut(records: list[Record], rng: random.Random) -> tuple[str, str]:
    size = rng.randint(80, 300)
    while len((record := rng.choice(records))["text"]) < size:
        pass
    text = record["text"]
    start = rng.randint(0, len(text) - size)
    # Not inside a word.
    while start and text[start - 1 : start + 1].isascii() and text[start - 1 : start + 1].isalnum():
        start -= 1
    passage = re.match(rf"(?s).{{{size}}}[0-9A-Za-z]*", text[start:])[0]
    return record["id"], f" {passage} " if passage.isascii() else passage


def stitched(
    checkers: dict[str, Checker], sources: list[Record], fillers: dict[str, list[Record]], seed: int
) -> None:
    table = Table("200 stitched texts of 2,000 characters; by character, without spaces")
    for filler, others in fillers.items():
        rng = random.Random(seed)
        texts = [stitch(sources, others, 2000, rng) for _ in range(200)]
        for store, checker in checkers.items():
            both = found = copied = credited = 0
            for made, checked in zip(texts, checker.check_many(t.text for t in texts), strict=True):
                counts = np.array([not character.isspace() for character in made.text])
                truth, said = (np.full(len(counts), "", object) for _ in range(2))
                for start, end, name in made.planted:
                    truth[start:end] = name
                for passage in checked.passages:
                    said[passage.start : passage.end] = passage.source
                truth, said = truth[counts], said[counts]
                found, copied = found + (said != "").sum(), copied + (truth != "").sum()
                both += ((said != "") & (truth != "")).sum()
                credited += ((said == truth) & (truth != "")).sum()
            shares = {"precision": both / found, "recall": both / copied}
            shares["credited to that very source"] = credited / both
            table.row(f"{store}, between {filler}", **{k: f"{v:.1%}" for k, v in shares.items()})


def latency(
    checkers: dict[str, Checker], sources: list[Record], others: list[Record], seed: int
) -> None:
    table = Table("One text of 10,000 characters; 20 texts, each new to the server")
    rng = random.Random(seed + 1)
    for store, checker in checkers.items():
        for _ in range(5):
            checker.check(stitch(sources, others, 10_000, rng).text)
        for kind, copied in (("half copied", sources), ("not copied", others)):
            seconds = []
            for _ in range(20):
                text = stitch(copied, others, 10_000, rng).text[:10_000]
                started = time.perf_counter()
                checker.check(text)
                seconds.append(time.perf_counter() - started)
            median = statistics.median(seconds)
            table.row(f"{store}, {kind}", median=f"{median:.3f}", slowest=f"{max(seconds):.3f}")


def book(records: list[Record], seed: int) -> None:
    table = Table("500 excerpts of 400 characters against one book")
    whole, rng = "\n".join(each["text"] for each in records[:20_000]), random.Random(seed)
    Checker(against=[whole[:1000]]).check(whole[:400])  # loads the compiled loops
    for size in (30_000, 300_000, 3_000_000):
        starts = [rng.randrange(size - 400) for _ in range(500)]
        started = time.perf_counter()
        results = Checker(against=[whole[:size]]).check_many(whole[n : n + 400] for n in starts)
        found = statistics.mean(each.copied for each in results)
        seconds = time.perf_counter() - started
        table.row(f"{size:,} characters", seconds=f"{seconds:.2f}", found=f"{found:.1%}")


def revise(text: str, rate: float, vocabulary: list[str], rng: random.Random) -> str:
    """Words replaced, dropped, added and swapped; and from a rate of 0.2 on, sentences moved."""
    sentences = re.split(r"(?<=\.)\s+", " ".join(text.split()))
    if rate >= 0.2:
        rng.shuffle(sentences)
    return " ".join(edited(" ".join(sentences).split(), rate, vocabulary, rng))


def five_gram_coverage(text: str, source: str) -> float:
    """The share of the characters, without spaces, in runs of five words that the source has."""
    theirs, own = _WORD.findall(source.lower()), list(_WORD.finditer(text.lower()))
    grams = {tuple(theirs[n : n + 5]) for n in range(len(theirs) - 4)}
    covered = np.zeros(len(text), bool)
    for n in range(len(own) - 4):
        if tuple(word[0] for word in own[n : n + 5]) in grams:
            covered[own[n].start() : own[n + 4].end()] = True
    return float(covered[[not character.isspace() for character in text]].mean())


def revised(
    checkers: dict[str, Checker], sources: list[Record], others: list[Record], seed: int
) -> None:
    table = Table("200 revised articles: the mean share that is credited to the original")
    rng = random.Random(seed)
    vocabulary = [word for each in others for word in each["text"].split() if word.isalpha()]
    chosen = rng.sample([each for each in sources if 1000 < len(each["text"]) < 3000], 200)
    for name, rate in (("light", 0.08), ("heavy", 0.25), ("very heavy", 0.4)):
        texts = [revise(each["text"], rate, vocabulary, rng) for each in chosen]
        pairs = list(zip(texts, chosen, strict=True))
        shares = {"5-grams": [five_gram_coverage(text, each["text"]) for text, each in pairs]}
        for store, checker in checkers.items():
            results = zip(checker.check_many(texts), chosen, strict=True)
            shares[store] = [result.sources.get(each["id"], 0.0) for result, each in results]
        means = {label: f"{statistics.mean(own):.1%}" for label, own in shares.items()}
        table.row(f"{name}: {rate:.0%} of the words edited", **means)


def reworded(records: list[Record], pairs_path: str, seed: int) -> None:
    """Sentences that people scored 4 or 5 for likeness, between those of other documents."""
    table = Table("Reworded sentences between unrelated ones, by character")
    rng = random.Random(seed)
    pairs = [each for each in read(pairs_path) if each["label"] >= 4 and len(each["b"]) >= 25]
    pairs = rng.sample([each for each in pairs if each["a"][-1] == each["b"][-1] == "。"], 300)
    groups = [pairs[n : n + 3] for n in range(0, len(pairs), 3)]
    others = rng.sample([each["text"].rstrip("。.") + "。" for each in records], 400)
    sources = [*("".join(pair["a"] for pair in group) for group in groups), *others[200:]]
    for method in ("overlap", "semantic"):
        checker = Checker(against=sources, method=method)
        for run in (1, 3):
            both = found = copied = 0
            for number, group in enumerate(groups):
                before, passage = others[2 * number], "".join(pair["b"] for pair in group[:run])
                start, end = len(before), len(before + passage)
                for each in checker.check(before + passage + others[2 * number + 1]).passages:
                    found += each.end - each.start
                    both += max(min(end, each.end) - max(start, each.start), 0)
                copied += len(passage)
            shares = {"precision": f"{both / found:.1%}", "recall": f"{both / copied:.1%}"}
            table.row(f"{method}, {run} in a row", **shares)
