"""Seeded articles made of jieba's words, as the suite ships no real corpus."""

import random
from functools import cache
from importlib.util import find_spec
from itertools import accumulate
from pathlib import Path


@cache
def vocabulary():
    lines = (Path(find_spec("jieba").origin).parent / "dict.txt").read_text("utf-8").splitlines()
    entries = [(word, int(count)) for word, count, _ in map(str.split, lines) if int(count) > 300]
    entries = [
        entry for entry in entries if not set(entry[0]) & set("零一二两三四五六七八九十百千万亿")
    ]
    return [word for word, _ in entries], list(accumulate(count**0.6 for _, count in entries))


def sentence(rng, words=16):
    chosen = rng.choices(vocabulary()[0], cum_weights=vocabulary()[1], k=words)
    return "".join(chosen[: words // 2]) + "，" + "".join(chosen[words // 2 :]) + "。"


def article(seed, paragraphs=4):
    """About 100 characters a paragraph."""
    rng = random.Random(f"article {seed}")
    return "\n".join("".join(sentence(rng) for _ in range(3)) for _ in range(paragraphs))


def articles(count, paragraphs=4, prefix="a"):
    return [
        {"id": f"{prefix}{n}", "text": article(f"{prefix}{n}", paragraphs)} for n in range(count)
    ]
