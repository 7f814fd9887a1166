"""Chinese pairs like PAN's: a passage of a source, disguised, inside an article of its category."""

import random
import re
from collections import defaultdict

import rjieba

from benchmarks.planting import Record

KINDS = ("nothing copied", "word for word", "a fifth edited", "two fifths edited", "reworded")
_SENTENCE = re.compile(r"[^。]+。")


def chinese_pairs(articles: list[Record], rewordings: list[Record], seed: int) -> list[Record]:
    """100 of each kind. `rewordings` are pairs of sentences, scored 0 to 5 for likeness."""
    rng = random.Random(seed)
    alike = [each for each in rewordings if each["label"] >= 4 and len(each["b"]) >= 25]
    alike = [each for each in alike if each["a"][-1] == each["b"][-1] == "。"]
    by_category: dict[str, list[list[str]]] = defaultdict(list)
    for each in articles:
        if len(sentences := _SENTENCE.findall(each["text"])) >= 12:
            by_category[each["category"]].append(sentences)
    categories = [own for own in by_category.values() if len(own) > 50]
    pairs = []
    for kind in KINDS * 100:
        host, source, third = rng.sample(rng.choice(categories), 3)
        at, first = rng.randrange(len(host)), rng.randrange(len(source) - 4)
        taken = made = source[first : first + 4]
        if kind == "reworded":
            chosen = rng.sample(alike, 4)
            taken, made = ([each[side] for each in chosen] for side in "ab")
        elif kind.endswith("edited"):
            rate, words = 0.2 if kind.startswith("a ") else 0.4, rjieba.cut("".join(third))
            made = [_edited(each, rate, words, rng) for each in rng.sample(taken, 4)]
        before, source_before = "".join(host[:at]), "".join(source[:first])
        passage, original = "".join(made) * (kind != KINDS[0]), "".join(taken)
        case = {"start": len(before), "end": len(before + passage)}
        case |= {"source_start": len(source_before), "source_end": len(source_before + original)}
        pairs.append(
            {
                "kind": kind,
                "text": before + passage + "".join(host[at:]),
                "source": source_before + original + "".join(source[first + 4 :]),
                "passages": [case] * bool(passage),
            }
        )
    return pairs


def _edited(sentence: str, rate: float, vocabulary: list[str], rng: random.Random) -> str:
    return "".join(edited(rjieba.cut(sentence[:-1]), rate, vocabulary, rng)) + "。"


def edited(given: list[str], rate: float, vocabulary: list[str], rng: random.Random) -> list[str]:
    """With this share of the words replaced, dropped, added or swapped."""
    words: list[str] = []
    for word in given:
        edit = rng.randrange(4) if rng.random() < rate else -1
        if edit == 3:
            words.insert(max(len(words) - 1, 0), word)
        else:
            words += [rng.choice(vocabulary)] * (edit in (0, 2)) + [word] * (edit in (-1, 2))
    return words
