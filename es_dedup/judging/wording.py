"""Words in the place of others: names, synonyms and short forms. All texts are folded."""

import io
import re
from collections.abc import Sequence
from functools import cache, lru_cache
from importlib.resources import files
from itertools import chain

import numpy as np
from isal import igzip

from es_dedup.judging import lexicons
from es_dedup.keys import Ints, held
from es_dedup.text.normalise import WORD_CHARACTERS

Word = tuple[str, str]  # with jieba's tag for its part of speech; LATIN for other scripts

LATIN = "eng"
HAN = re.compile("[\u3400-\u9fff]")
_RUNS = re.compile(
    rf"([\u3400-\u9fff]+)|[0-9]+(?:[.:,][0-9]+)*|[{WORD_CHARACTERS[3:]}]+|[\w%&$+=>＜]|[^\0-\u206f\u3000-\u303f\uff00-\uffef]"
)
_LATIN_NAME = re.compile(
    r"(?<![A-Za-z])(?:(?<=[^.!?\s]\s)[A-Z][a-z]++|[A-Z][a-z]*+[A-Z][A-Za-z]*+)"
)
_ENDING = re.compile("(?<=[a-z]{3})(?:e|e?s|ed|ing)$")
_DIVISIONS = ("省", "市", "县")


def tagged(text: str, *, guess: bool = True) -> list[Word]:
    """The words of a text, without punctuation. `guess` finds those that jieba does not list."""
    words: list[Word] = []
    for run in _RUNS.finditer(text):
        if run[1]:
            words += _tagged_run(run[1], guess)
        else:
            words.append((run[0], LATIN))
    return words


@lru_cache(4096)
def _tagged_run(run: str, guess: bool) -> list[Word]:
    import rjieba  # loads its dictionary

    words: list[Word] = rjieba.tag(run, guess)
    return words


def frequency(word: str) -> int:
    """How often jieba's dictionary has met one of its words."""
    import rjieba

    count: int = rjieba.suggest_freq(word)
    return count


def unshared(words: list[Word], others: list[Word]) -> tuple[list[Word], list[Word], str, str]:
    """Both without the words that they begin and end with; the word before, and the tag after."""
    start = end = 0
    most = min(len(words), len(others))
    while start < most and words[start][0] == others[start][0]:
        start += 1
    while start + end < most and words[-1 - end][0] == others[-1 - end][0]:
        end += 1
    return (
        words[start : len(words) - end],
        others[start : len(others) - end],
        words[start - 1][0] if start else "",
        words[-end][1] if end else "",
    )


def texts_of(words: Sequence[Word]) -> list[str]:
    return [word for word, _ in words]


def size_of(words: Sequence[Word]) -> int:
    """In Chinese characters. A word of an alphabet counts as two."""
    return sum(len(word) if HAN.match(word) else 2 for word, _ in words)


def is_name(tag: str) -> bool:
    return tag.startswith(("nr", "ns", "nt"))


def is_noun(tag: str) -> bool:
    return tag.startswith(("n", "j", "vn"))


def names(words: Sequence[Word], written: str) -> list[str]:
    """The people, places and bodies among these words. `written` still has their capitals."""
    latin = (
        {name.lower() for name in _LATIN_NAME.findall(written)}
        if not (written.isupper() and written.isascii())
        else ()
    )
    return [word for word, tag in words if word in latin or _is_chinese_name(word, tag)]


def _is_chinese_name(word: str, tag: str) -> bool:
    """jieba tags many everyday words of two characters as people."""
    is_doubtful = tag == "nr" and len(word) == 2 and word[0] not in lexicons.words("surnames")
    return is_name(tag) and len(word) > 1 and not is_doubtful


def are_synonyms(words: Sequence[str], others: Sequence[str], *sections: str) -> bool:
    """As a whole, or word for word; by these `sections` of the list, or by all."""

    def is_synonym(word: str, other: str) -> bool:
        return word == other or lexicons.in_one_row(word, other, "synonyms", *sections)

    between = " " * "".join([*words, *others]).isascii()
    if is_synonym(between.join(words), between.join(others)):
        return True
    return len(words) == len(others) > 1 and all(map(is_synonym, words, others))


def is_short_form(short: Sequence[Word], long: Sequence[Word]) -> bool:
    """As 北大 is of 北京大学, 北京 of 北京市, and IMF of International Monetary Fund."""
    if len(short) != 1 or not long:
        return False
    (word, tag), whole = short[0], "".join(word for word, _ in long)
    if tag == LATIN:
        return len(word) > 2 and word == "".join(each[0] for each, _ in long)
    if tag == "ns" and whole[:-1] == word:
        return whole.endswith(_DIVISIONS)
    is_spread = len(word) == 2 and whole[0] == word[0] and word[1] in whole[2:]
    return is_spread and len(long) == 1 and len(whole) > 3 and (tag == "j" or is_name(tag))


def is_past_of(past: str, present: str) -> bool:
    """As `ended` is of `ends`, and `had` of `has`."""
    if past == "had":
        return present in ("has", "have")
    if not past.endswith("ed") or present.endswith(("ed", "ing")):
        return False
    is_one_verb = _ENDING.sub("", past) == _ENDING.sub("", present)
    return is_one_verb and is_english(past) and is_english(present)


def only_describe(words: Sequence[Word], written: str) -> bool:
    """Can these come or go? A hedge, a foreign word or a last verb may turn the sense."""
    named = re.findall(r"[a-z]+", " ".join(re.findall(r"\b[A-Z]\w*", written)).lower())
    hedges = lexicons.words("negations", "hedges", "conditions", "negations")
    governs = bool(words) and words[-1][1] in ("v", "p") and len(words[-1][0]) > 1
    return not governs and all(
        word not in hedges and (tag != LATIN or word in named or _is_plain_english(word))
        for word, tag in words
    )


@lru_cache(4096)
def is_english(word: str) -> bool:
    return bool(held(np.array([hash(word), hash(word.removesuffix("s"))]), _english()).any())


def _is_plain_english(word: str) -> bool:
    return word[0].isdigit() or (word != "to" and word.isascii() and is_english(word))


@cache
def _english() -> Ints:
    """The words' hashes, ascending. The words themselves would take 20 MB in each process."""
    # A `SpellChecker`, or parsing the JSON, would hold them all at once, and take far longer.
    packed = files("spellchecker").joinpath("resources/en.json.gz").read_bytes()
    file = igzip.open(io.BytesIO(packed), "rt", encoding="utf-8")  # type: ignore[no-untyped-call]
    blocks = iter(lambda: file.read(1 << 16) + file.readline(), "")  # no word spans two lines
    words = chain.from_iterable(block.split('"')[1::2] for block in blocks)
    return np.sort(np.fromiter(map(hash, words), np.int64))
