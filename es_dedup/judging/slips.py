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
from es_dedup.judging.wording import Word, frequency, is_english, is_name, tagged
from es_dedup.text.normalise import normalise_text
from es_dedup.text.numerals import CHINESE_OPENERS, NUMERAL

_LONG_WORD = 7
_COMMON = 500  # times, in the 60 million words that jieba counted
_TWO_SPELLINGS = re.compile(r"(?<=[iy])z(?=[aei])|(?<=...o)u(?=r)|(?<=l)l(?=ed|ing|er)")
_ONE_SOUND = re.compile(r"(?<=[zcs])h|(?<=[ei]n)g|[\u0300-\u0304\u030c]")  # and the tones


def is_misspelling(word: str, other: str) -> bool:
    """For two words in lower case: one letter apart, and only one of them English.

    Neither need be, if a long word has two letters exchanged: no term differs so from another.
    """
    if not (word + other).isascii() or not (word + other).isalpha() or word[0] != other[0]:
        return False
    if min(len(word), len(other)) < 4 or NUMERAL.fullmatch(word) or NUMERAL.fullmatch(other):
        return False
    if are_two_spellings(word, other):
        return True
    if OSA.distance(word, other) != 1 or changed_negation(word, other):
        return False
    is_exchanged = len(word) >= _LONG_WORD and sorted(word) == sorted(other)
    english = is_english(word) + is_english(other)
    return english == 1 or (is_exchanged and not english)


def are_two_spellings(word: str, other: str) -> bool:
    """As `centre` and `center` are."""
    american = {re.sub("re(?=s?$)", "er", _TWO_SPELLINGS.sub(_british, w)) for w in (word, other)}
    return len(american) == 1


def is_slip(word: Word, text: str, start: int, other: str, other_start: int) -> bool:
    """Has `other` mistyped the Chinese `word` that `text` has at `start`? Both are letters only."""
    right, typed = word[0], other[other_start : other_start + len(word[0])]
    changed = [at for at, (a, b) in enumerate(zip(right, typed, strict=False)) if a != b]
    if len(typed) < len(right) or not changed or changed[-1] - changed[0] > 1:
        return False
    at, end = changed[0], changed[-1] + 1
    own, others = right[at:end], typed[at:end]
    if len(right) == 1:  # 己 for 已
        is_optional = right in lexicons.words("function_words", "optional", "prose")
        return is_optional and lexicons.in_one_row(own, others, "lookalikes")
    if len(own) == 2:
        is_near = own == others[::-1]
    else:
        is_near = are_alike(own, others) or lexicons.in_one_row(own, others, "synonyms")
    if not is_near or len(tagged(typed, guess=False)) == 1:
        return False
    # The name of a body ends in everyday words, such as 公司.
    if is_name(word[1]) and not (at >= len(right) - 2 > 0 and _is_everyday(right[-2:])):
        return False
    # Firms and streets are named by any two characters, which may happen to make a rare word.
    if len(right) == 2 and (word[1] == "nz" or frequency(right) < _COMMON):
        return False
    turning = {*CHINESE_OPENERS, *lexicons.words("negations", "negations")}
    if not turning.isdisjoint(own + others) or differ_in_opposites(right, typed):
        return False
    return not (_may_be_name(text, start + at) or len(_guessed_name(other, other_start + at)) > 2)


def is_mistyped(text: str, other: str) -> bool:
    """For two Chinese phrases: does one hold a word that the other has typed wrongly?"""
    for right, typed in ((text, other), (other, text)):
        start = 0
        for word in tagged(right, guess=False):
            end = start + len(word[0])
            if right[:end] != typed[:end]:
                if right[end:] == typed[end:] and is_slip(word, right, start, typed, start):
                    return True
                break
            start = end
    return False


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


def _is_everyday(word: str) -> bool:
    [(_, tag), *rest] = tagged(word, guess=False)
    return not (rest or is_name(tag))


def _guessed_name(text: str, at: int) -> str:
    """The name with this character, if jieba guesses one. No dictionary has every name."""
    surnames = lexicons.words("surnames")
    if surnames.isdisjoint(text[max(at - 2, 0) : at + 1]):
        return ""
    _, (word, tag) = _word_at(text, at, guess=True)
    return word if tag == "nr" and word[0] in surnames else ""


def _may_be_name(text: str, at: int) -> bool:
    """Is this character in a guessed name, or in the word after a lone surname?"""
    surnames = lexicons.words("surnames")
    if _guessed_name(text, at):
        return True
    if surnames.isdisjoint(text[max(at - 2, 0) : at]):
        return False
    start, (word, _) = _word_at(text, at)
    is_named = start > 0 and _word_at(text, start - 1)[1][0] in surnames
    return is_named and word not in lexicons.words("function_words", "prose")


def _word_at(text: str, at: int, *, guess: bool = False) -> tuple[int, Word]:
    """The word that has this character, and where it starts."""
    start = 0
    for word in tagged(re.sub("[^\u3400-\u9fff]", "%", text), guess=guess):
        if at < start + len(word[0]):
            break
        start += len(word[0])
    return start, word


@lru_cache(4096)
def _sounds(character: str) -> set[str]:
    character = character.replace("着", "著")  # folding merges the two, and 著 has every sound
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
