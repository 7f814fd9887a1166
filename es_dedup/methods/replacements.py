"""Words put in the place of others that make a close copy say something else."""

from collections.abc import Sequence
from itertools import pairwise
from typing import TypeVar

import numpy as np
from rapidfuzz.distance import Levenshtein

from es_dedup.keys import distinct, held
from es_dedup.methods.containment import Containment, Measure, Sliced
from es_dedup.methods.objections import MOST_CHARACTERS, Objection
from es_dedup.text.credits import story
from es_dedup.text.names import names_in
from es_dedup.text.normalise import normalise
from es_dedup.text.statements import opposite_direction
from es_dedup.text.words import joined

T = TypeVar("T")

_FEW_CHANGES = 3  # different ones; among more, a replaced word is as likely a slip
_FEW_WORDS = 4  # in one change
# A later repost puts one for a weekday. In a text in capitals it would pass for a name.
_RELATIVE_DAYS = ("yesterday", "today", "tonight", "tomorrow")
_OPPOSITES = """高低 南北 东西 涨跌 升降 增减 多少 大小 上下 左右 前后 内外 胜负 输赢 男女
    买卖 早晚 快慢 强弱 长短 进出 正负 冷热 盈亏 开关 远近 轻重 深浅 好坏 新旧 主客""".split()  # noqa: SIM905


def telling_replacement(containment: Containment, measure: Measure) -> Objection | None:
    """An opposite, another name or two words exchanged, in a text with hardly any other change."""
    if measure.shared.all() or not _replaces_words(measure.own, measure.other):
        return None
    stories = [story(side.given) for side in (measure.own, measure.other)]
    text, other_text = normalise(stories).texts()
    words = map(containment.segmenter.words, (text, other_text))
    changes = [(joined(put), joined(taken)) for put, taken in _replaced(*words)]
    for put, taken in changes:
        if opposite_direction(put, taken) or _differ_in_opposites(put, taken):
            return Objection("opposite", {"words": [put, taken]})
        if (taken, put) in changes and put != taken:
            return Objection("word_order", {"words": [put, taken]})
        name = _new_name(put, stories[0], other_text)
        if name and (rival := _new_name(taken, stories[1], text)):
            return Objection("names", {"words": [name, rival]})
    return None


def _replaces_words(own: Sliced, other: Sliced) -> bool:
    """A quick look at the words' hashes, which spares most copies another segmentation."""
    if max(len(own.text), len(other.text)) > MOST_CHARACTERS:
        return False
    new = distinct(own.words[~held(own.words, np.sort(other.words))])
    if len(new) > _FEW_CHANGES * _FEW_WORDS:
        return False
    return bool(_replaced(own.words.tolist(), other.words.tolist()))


def _replaced(words: Sequence[T], others: Sequence[T]) -> list[tuple[tuple[T, ...], tuple[T, ...]]]:
    """The few words that stand where the other text has a few others, unless much is changed."""
    matches = Levenshtein.opcodes(words, others).as_matching_blocks()
    blocks = [(0, 0, 0), *((match.a, match.b, match.size) for match in matches)]
    gaps = dict.fromkeys(
        (tuple(words[a + size : next_a]), tuple(others[b + size : next_b]))
        for (a, b, size), (next_a, next_b, _) in pairwise(blocks)
    )
    changes = [gap for gap in gaps if gap[0]]
    if len(changes) > _FEW_CHANGES:
        return []
    return [gap for gap in changes if gap[1] and max(map(len, gap)) <= _FEW_WORDS]


def _differ_in_opposites(put: str, taken: str) -> bool:
    changed = [a + b for a, b in zip(put, taken, strict=False) if a != b]
    is_one = len(put) == len(taken) and len(changed) == 1
    return is_one and (changed[0] in _OPPOSITES or changed[0][::-1] in _OPPOSITES)


def _new_name(words: str, given: str, other_text: str) -> str | None:
    """A name among these words of `given` that the other text has nowhere."""
    unwrapped = " ".join(given.split())  # or a paragraph's first word would pass for a name
    names = (name for name in names_in(unwrapped, words) if name not in _RELATIVE_DAYS)
    return next((name for name in names if name in words and name not in other_text), None)
