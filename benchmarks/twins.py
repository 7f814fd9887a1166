"""How many texts are removed although one edit has made them say something else.

    python -m benchmarks.twins CORPUS [--count N] [--seed N] [--show]
    python -m benchmarks.twins PAIRS --in-reposts

A twin is a stretch of 60 to 1,500 characters of a real text, with one edit: a word put for another
or put in, an opposite, or a word that negates put in or left out. It leaves out the first and last
sentence, where another byline would be harmless. None of the words is in a lexicon of ours. Each
twin is also tried after a copy edit, and after a second such edit: neither must excuse it. With
`--in-reposts`, the edit goes into real reposts that `dedup` removes, among their editors' changes.
"""

import argparse
import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import rjieba
from rapidfuzz.distance import Prefix

from benchmarks.planting import Record, edited, mistyped, sentences
from benchmarks.reposts import is_removed, read
from es_dedup import compare, read_documents
from es_dedup.judging import lexicons

_SHORTEST, _LONGEST = 60, 1500
_AROUND = 12  # characters
_CLASSES = {"ns": "place", "nr": "person", "n": "noun", "v": "verb", "a": "adjective", "q": "unit"}
_OPPOSITES = """加快:放缓 离开:返回 紧张:宽松 乐观:悲观 活跃:低迷 合作:对抗 稳定:动荡 回升:回落
    领先:落后 积累:消耗 恢复:暂停 满意:失望 复杂:简单 安全:危险 流入:外逃 鼓励:限制 坚持:放弃
    承认:抵赖 赞扬:批评 公开:秘密 优势:劣势 提前:推迟 丰富:匮乏 集中:分散 长期:短暂 繁荣:萧条
    保护:破坏 strong:weak tight:loose early:tardy agreed:balked surplus:deficit domestic:foreign
    private:public expand:shrink signed:scrapped"""
_TURNS = dict(each.split(":")[::step] for each in _OPPOSITES.split() for step in (1, -1))
_NEGATORS = {False: ["暂缓", "放弃", "终止", "取消", "鲜有", "怯于"], True: ["ceased", "shunned"]}


class Word(NamedTuple):
    start: int
    text: str
    kind: str


def unlisted_words(text: str, listed: frozenset[str]) -> Iterator[Word]:
    """The words that an edit may touch, each with its kind."""
    if text.isascii():
        for found in re.finditer(r"(?<=[a-z,] )(?:[A-Za-z][a-z]{3,}|\d+)(?=[ ,.])", text):
            kind = "figure" if found[0].isdigit() else "name" if found[0].istitle() else "word"
            if found[0].lower() not in listed:
                yield Word(found.start(), found[0], kind)
        return
    start = 0
    for word, tag in rjieba.tag(text):
        kind = "figure" if re.fullmatch("[0-9]+", word) else _CLASSES.get(tag)
        if kind and word not in listed and (word[1:] or kind in ("figure", "unit")):
            yield Word(start, word, kind)
        start += len(word)


class Editor:
    """Makes telling edits, with words that it takes from some of the texts."""

    def __init__(self, texts: Sequence[str], rng: random.Random) -> None:
        names = [path.stem for path in Path(lexicons.__file__).parent.glob("*.txt")]
        self._listed, self._rng = frozenset().union(*map(lexicons.words, names)), rng
        self._pool: dict[str, list[str]] = {}
        for text in rng.sample(texts, min(len(texts), 500)):
            for word in unlisted_words(text, self._listed):
                self._pool.setdefault(word.kind, []).append(word.text)

    def edit(self, text: str) -> tuple[str, str] | None:
        """The kind of edit and the edited text, unless the word that is drawn does not suit."""
        rng = self._rng
        if not (words := list(unlisted_words(text, self._listed))):
            return None
        kind = rng.choice(sorted({word.kind for word in words}))
        start, old, _ = rng.choice([word for word in words if word.kind == kind])
        new, space = rng.choice(self._pool[kind]), " " * text.isascii()
        turnable, chance = [word for word in words if word.text in _TURNS], rng.random()
        if turnable and chance < 0.4:
            start, old, _ = rng.choice(turnable)
            kind, put = "opposite", _TURNS[old]
        elif kind in ("verb", "word") and chance > 0.75:
            kind, put = "negation", rng.choice(_NEGATORS[text.isascii()]) + space + old
        elif new == old or new.lower() in text.lower():
            return None
        elif kind != "figure" and rng.random() < 0.25:
            kind, put = "added word", new + space + old
        else:
            put = new
        return kind, text[:start] + put + text[start + len(old) :]


def twins(texts: Sequence[str], count: int, seed: int) -> Iterator[tuple[str, str, str]]:
    """The kind of edit, a text and its twin."""
    editor = Editor(texts, rng := random.Random(seed))
    while count:
        parts, size = (
            sentences(rng.choice(texts))[1:-1],
            _SHORTEST * (_LONGEST / _SHORTEST) ** rng.random(),
        )
        text = ""
        while parts and len(text) < size:
            text += parts.pop(0)
        if _SHORTEST <= len(text) <= _LONGEST and (made := editor.edit(text)):
            kind, twin = made
            is_dropped = kind == "negation" and count % 2
            yield ("dropped negation", twin, text) if is_dropped else (kind, text, twin)
            count -= 1


def in_reposts(
    pairs: Sequence[Record], count: int, seed: int
) -> Iterator[tuple[str, Record, Record]]:
    """As `twins`, where a real copy and its keeper run alike for some way around the edit."""
    copies = [(each["first"], each["second"]) for each in pairs if each["label"] == "copy"]
    removed = [pair for pair in copies if is_removed(*pair, "overlap")]
    for is_english in (False, True):
        some = [pair for pair in removed if pair[1]["text"].isascii() == is_english]
        texts = [second["text"] for _, second in some]
        for kind, text, twin in twins(texts, count * len(some) // len(removed), seed):
            is_dropped = kind == "dropped negation"
            plain, changed = (twin, text) if is_dropped else (text, twin)
            at = Prefix.similarity(plain, changed)
            start, end = max(at - _AROUND, 0), at + _AROUND
            old, new = plain[start:end], changed[start : end + len(changed) - len(plain)]
            shared = (pair for pair in some if all(old in each["text"] for each in pair))
            if pair := list(next(shared, ())):
                side = 0 if is_dropped else 1
                pair[side] = {**pair[side], "text": pair[side]["text"].replace(old, new, 1)}
                yield kind, pair[0], pair[1]


def planted(corpus: str, count: int, seed: int) -> dict[str, list[tuple[str, str, str]]]:
    texts = [each.text_with_options() for each in read_documents([corpus])]
    made, rng = list(twins(texts, count, seed)), random.Random(seed)
    copy_edited = [
        (kind, text, rng.choice([edited, mistyped])(twin, rng)) for kind, text, twin in made
    ]
    editor = Editor(texts, rng)
    twice = [
        (f"{kind}, {again[0]}", text, again[1])
        for kind, text, twin in made
        if (again := editor.edit(twin)) and again[1] != text
    ]
    return {"twins": made, "copy-edited twins": copy_edited, "twins with two edits": twice}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus")
    parser.add_argument("--count", type=int, default=3000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--show", action="store_true", help="print why each twin was removed")
    parser.add_argument("--in-reposts", action="store_true")
    options = parser.parse_args()
    if options.in_reposts:
        made = in_reposts(read(Path(options.corpus)), options.count, options.seed)
        trials = {"twins in reposts": list(made)}
    else:
        trials = planted(options.corpus, options.count, options.seed)
    for name, pairs in trials.items():
        for method in ("overlap", "news"):
            removed = [pair for pair in pairs if is_removed(*pair[1:], method)]
            kinds = dict(Counter(kind for kind, *_ in removed).most_common())
            print(f"{method}: {len(removed)} of {len(pairs):,} {name} removed {kinds}")
            for kind, *pair in removed * options.show:
                print(kind, compare(*pair, method=method).verdict.details.get("differences"))


if __name__ == "__main__":
    main()
