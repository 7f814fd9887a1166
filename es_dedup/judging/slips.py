"""Slips of typing or scanning. A spelling that makes another word, or a name, is no slip."""

import json
import re
import unicodedata
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path

import opencc
from rapidfuzz.distance import OSA

from es_dedup.judging import lexicons
from es_dedup.judging.polarity import changed_negation, differ_in_opposites
from es_dedup.judging.wording import HAN, is_english, is_name, tagged
from es_dedup.text.normalise import normalise_text
from es_dedup.text.numerals import CHINESE_OPENERS, NUMERAL

_TWO_SPELLINGS = re.compile(r"(?<=[iy])z(?=[aei])|(?<=...o)u(?=r)|(?<=l)l(?=ed|ing|er)")
_ONE_SOUND = re.compile(r"(?<=[zcs])h|(?<=[ei]n)g|[\u0300-\u0304\u030c]")  # and the tones


def is_misspelling(word: str, other: str) -> bool:
    """For two words in lower case: one letter apart, and only one of them English."""
    if not (word + other).isascii() or not (word + other).isalpha() or word[0] != other[0]:
        return False
    if min(len(word), len(other)) < 4 or NUMERAL.fullmatch(word) or NUMERAL.fullmatch(other):
        return False
    if (
        len({re.sub("re(?=s?$)", "er", _TWO_SPELLINGS.sub(_british, w)) for w in (word, other)})
        == 1
    ):
        return True
    is_near = OSA.distance(word, other) == 1 and not changed_negation(word, other)
    return is_near and is_english(word) != is_english(other)


def is_mistyped(text: str, other: str) -> bool:
    """For two Chinese phrases: does one hold a word that the other has typed wrongly?"""
    changed = [at for at, (a, b) in enumerate(zip(text, other, strict=False)) if a != b]
    if len(text) != len(other) or not 0 < len(changed) <= 2 or differ_in_opposites(text, other):
        return False
    at, end = changed[0], changed[-1] + 1
    own, others = text[at:end], other[at:end]
    if not all(map(HAN.match, own + others)) or set(own + others) & set(CHINESE_OPENERS):
        return False
    is_turned = len(own) == 2 and own == others[::-1]
    if not is_turned and (len(own) > 1 or not are_alike(own, others)):
        return False
    (word, _), (rival, rival_tag) = sorted(
        (_word_at(side, at) for side in (text, other)), key=lambda each: len(each[0])
    )
    if len(rival) == 1:  # 己 for 已
        is_function_word = not lexicons.words("function_words", "optional", "prose").isdisjoint(
            (own, others)
        )
        return is_function_word and lexicons.in_one_row(own, others, "lookalikes")
    return len(word) == 1 and not is_name(rival_tag)


def are_two_scripts(text: str, other: str) -> bool:
    """Is one the other in Traditional characters? Some words differ by more than characters do."""
    if not all(map(are_alike, normalise_text(text), normalise_text(other))):
        return False
    whole = (each.encode(errors="replace").decode() for each in (text, other))  # no lone surrogate
    return len({normalise_text(_traditional().convert(each)) for each in whole}) == 1


def are_alike(character: str, other: str) -> bool:
    """Do two characters sound or look the same?"""
    is_homophone = not _sounds(character).isdisjoint(_sounds(other))
    return character == other or is_homophone or lexicons.in_one_row(character, other, "lookalikes")


def _british(found: re.Match[str]) -> str:
    return "s" if found[0] == "z" else ""


def _word_at(text: str, at: int) -> tuple[str, str]:
    words = tagged(re.sub("[^\u3400-\u9fff]", "。", text), guess=False)
    at = len(HAN.findall(text, 0, at))
    return next(word for word in words if (at := at - len(word[0])) < 0)


@lru_cache(4096)
def _sounds(character: str) -> set[str]:
    readings = unicodedata.normalize("NFD", _readings().get(str(ord(character)), ""))
    return set(_ONE_SOUND.sub("", readings).split(",")) - {""}


@cache
def _traditional() -> opencc.OpenCC:
    return opencc.OpenCC("s2t")


@cache
def _readings() -> dict[str, str]:
    # Importing pypinyin would load its phrases too, which takes ten times as long.
    spec = find_spec("pypinyin")
    assert spec and spec.origin
    found: dict[str, str] = json.loads(Path(spec.origin).with_name("pinyin_dict.json").read_bytes())
    return found
