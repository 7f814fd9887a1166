"""Reposts planted among real articles, so that recall can be counted."""

import random
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import opencc
import rjieba

from es_dedup.text.numerals import CHINESE_OPENERS

Record = dict[str, Any]

_SENTENCE = re.compile(r"[^。！？]*[。！？]+[”’」]?\s*|[^。！？]+")
_ENGLISH_SENTENCE = re.compile(r".+?(?:[.!?]\"?\s+|$)", re.DOTALL)
_OUTLETS = ("东川日报", "海城晚报", "北岭新闻网", "江湾都市报", "云溪在线")
_NAMES = ("林舟", "许青禾", "周远", "沈一帆", "陆小满", "何知行")
_SWAPS = dict(
    pair.split(":")
    for pair in [
        "表示:说",
        "但是:但",
        "目前:当前",
        "已经:已",
        "由于:因为",
        "可以:能够",
        "如果:假如",
        "与:和",
        "中国:我国",
        "非常:十分",
        "认为:觉得",
        "因此:所以",
        "获得:取得",
        "办理:办里",
        "发展:发斩",
        "时间:时见",
        "问题:问提",
        "市场:市厂",
        "公司:公思",
        "工作:工做",
        "比赛:比塞",
        "学生:学声",
        "影响:影想",
        "关系:关细",
        "said:stated",
        "about:around",
        "mln:million",
        "dlrs:dollars",
        "because:since",
        "company:compnay",
        "government:goverment",
        "would:woudl",
    ]
)
_FUNCTION_SWAPS = """的:之 地:的 得:的 和:与 与:和 及:和 以及:及 在:于 但:但是 但是:不过 并:并且
    也:还 都:均 是:为 已:已经 对:对于 从:自 到:至 因为:由于 所以:因此 如果:若 这:此 该:这
    而且:并且 虽然:尽管 which:that that:which the:this however:but because:since although:though
    while:whilst"""
_FUNCTION_WORDS = dict(pair.split(":") for pair in _FUNCTION_SWAPS.split())
_EDITS: list[tuple[re.Pattern[str], Callable[[str], str]]] = [
    (re.compile("|".join(rf"\b{w}\b" if w.isascii() else w for w in _SWAPS)), _SWAPS.__getitem__),
    (
        re.compile(r"(?<=[一-龥]{2})[的了](?=[一-龥]{2})|\b(?:the|that|also) (?=[a-z]{2})"),
        lambda _: "",
    ),
    (re.compile("(?<=[一-龥]，)(?=[一-龥]{4})"), lambda _: "而"),
]


def sentences(text: str) -> list[str]:
    return (_ENGLISH_SENTENCE if text.isascii() else _SENTENCE).findall(text)


def edited(text: str, rng: random.Random) -> str:
    """Copy-edits, one in 60 characters or 40 English words: function words, synonyms and slips."""
    places = [(found, edit) for pattern, edit in _EDITS for found in pattern.finditer(text)]
    wanted = max(len(text.split()) // 40 if text.isascii() else len(text) // 60, 1)
    chosen = rng.sample(places, min(wanted, len(places)))
    done = len(text)
    for found, edit in sorted(chosen, key=lambda each: -each[0].start()):
        if found.end() <= done:
            text, done = text[: found.start()] + edit(found[0]) + text[found.end() :], found.start()
    return text


def mistyped(text: str, rng: random.Random) -> str:
    """One function word swapped in 100 characters, and one slip in 300; English has a quarter.

    A slip is a common character that sounds the same, or two letters exchanged, in a common word.
    """
    size = len(text) // 4 if text.isascii() else len(text)
    words = re.findall(r"\w+|\W+", text) if text.isascii() else rjieba.cut(text)
    swappable = [at for at, word in enumerate(words) if word in _FUNCTION_WORDS]
    for at in rng.sample(swappable, min(len(swappable), max(size // 100, 1))):
        words[at] = _FUNCTION_WORDS[words[at]]
    common = [
        at
        for at, word in enumerate(words)
        if (word.islower() and word.isalpha() and len(word) > 6) or word in _common_words()
    ]
    for at in rng.sample(common, min(len(common), max(size // 300, 1))):
        words[at] = _slip(words[at], rng)
    return "".join(words)


def _slip(word: str, rng: random.Random) -> str:
    """An editor could not tell one that makes another word from a change, so it makes none."""
    if word.isascii():
        at = rng.randrange(2, len(word) - 2)
        return word[:at] + word[at + 1] + word[at] + word[at + 2 :]
    at = rng.randrange(len(word))
    slips = (word[:at] + each + word[at + 1 :] for each in _homophones().get(_sound(word[at]), ""))
    return rng.choice([each for each in slips if each not in _dictionary()] or [word])


@cache
def _dictionary() -> dict[str, tuple[int, str]]:
    """jieba's words, each with its frequency and its part of speech."""
    lines = Path(find_spec("jieba").origin).with_name("dict.txt").read_text("utf-8").splitlines()
    return {word: (int(count), tag) for word, count, tag in map(str.split, lines)}


@cache
def _common_words() -> set[str]:
    """Without names, figures and negations, in which a slip may be a change."""
    turning = {*CHINESE_OPENERS, *"不没未无非"}
    return {
        word
        for word, (count, tag) in _dictionary().items()
        if len(word) == 2 and count > 1000 and tag in ("n", "v", "vn", "a", "d")
        if turning.isdisjoint(word)
    }


@cache
def _homophones() -> dict[str, str]:
    sounds: dict[str, str] = {}
    for character in sorted(set("".join(_common_words()))):
        sounds[_sound(character)] = sounds.get(_sound(character), "") + character
    return sounds


def _sound(character: str) -> str:
    from pypinyin import lazy_pinyin

    return lazy_pinyin(character)[0]


def excerpted(text: str, rng: random.Random) -> str:
    """Whole sentences, from a fifth to two thirds of the text."""
    parts = sentences(text)
    wanted = max(len(text) * rng.uniform(0.2, 0.67), 250 if text.isascii() else 100)
    start = end = rng.randrange(len(parts))
    while len("".join(parts[start:end])) < wanted and end - start < len(parts):
        start, end = (start, end + 1) if end < len(parts) else (start - 1, end)
    return "".join(parts[start:end])


def reordered(text: str, rng: random.Random) -> str:
    paragraphs = re.split(r"\n {2,}" if text.isascii() else "\n", text)
    rng.shuffle(paragraphs)
    return "\n".join(paragraphs)


def wrapped(text: str, rng: random.Random) -> str:
    day = rng.randint(1, 28)
    if text.isascii():
        return f"By Alex Marsh\nLEEDS, May {day} (Wire) - {text}\nCopyright Northern Courier."
    outlet, reporter, editor = rng.choice(_OUTLETS), *rng.sample(_NAMES, 2)
    return (
        f"{outlet}5月{day}日讯（记者 {reporter}）{text}\n"
        f"（责任编辑：{editor}）本文来源：{outlet}，未经授权不得转载。"
    )


def traditional(text: str, rng: random.Random) -> str:
    return text.upper() if text.isascii() else _converter().convert(text)


def html(text: str, rng: random.Random) -> str:
    paragraphs = text.replace("&", "&amp;").replace("<", "&lt;").split("\n")
    body = "".join(f'<p style="text-indent:2em">&nbsp;{each}</p>' for each in paragraphs)
    return f'<div class="article">{body}<script>track({rng.randrange(999)});</script></div>'


def repunctuated(text: str, rng: random.Random) -> str:
    marks = {
        "，": ", ",
        "。": ". ",
        "！": "!",
        "？": "?",
        "、": "，",
        "“": "「",
        "”": "」",
        '"': "“",
    }
    return re.sub(r"(?<=[a-z]),", ";", text).translate(str.maketrans(marks))


KINDS: dict[str, Callable[[str, random.Random], str]] = {
    kind.__name__: kind
    for kind in (edited, mistyped, excerpted, reordered, wrapped, traditional, html, repunctuated)
}


def plant(records: Sequence[Record], count: int, seed: int = 0) -> list[Record]:
    """Reposts of `count` of the records with 300 characters or more, the kinds taking turns."""
    rng = random.Random(seed)
    sources = [record for record in records if len(record["text"].strip()) >= 300]
    kinds = list(KINDS)
    return [
        {
            **source,
            "id": f"repost-{number}",
            "text": KINDS[kind](source["text"], rng),
            "repost_of": source["id"],
            "kind": kind,
        }
        for number, source in enumerate(rng.sample(sources, min(count, len(sources))))
        for kind in [kinds[number % len(kinds)]]
    ]


def recall(reposts: Iterable[Record], keepers: Mapping[str, str]) -> dict[str, float]:
    """By kind and in all: the share of reposts removed. `keepers` maps duplicates to theirs."""
    found: dict[str, list[bool]] = {}
    for repost in reposts:
        for kind in (repost["kind"], "all"):
            found.setdefault(kind, []).append(repost["id"] in keepers)
    return {kind: sum(flags) / len(flags) for kind, flags in found.items()}


@cache
def _converter() -> opencc.OpenCC:
    return opencc.OpenCC("s2t")
