"""Figures as a text states them: value, sign, unit and bound. All texts are folded."""

import re
from functools import cache
from itertools import zip_longest
from typing import NamedTuple

from es_dedup.judging import lexicons
from es_dedup.judging.wording import HAN
from es_dedup.text.numerals import CHINESE_OPENERS, NUMERAL, value_of

_MINUS = re.compile(r"(?:(?<!-)-|零下|负|minus |negative )$")
_MINUS_ENDS = ("-", "下", "负", " ")
# A pattern that opens with a plain character or set is searched for five times as fast.
_ZEROS = re.compile("二[0o]{1,2}(?=[一二三四五六七八九])")  # in a year
_SHORT_YEAR = re.compile(r"[07-9](?<![\d.,:].)(?:(?<=0)\d(?![\d.:])|(?<!0)\d(?=年))")
_DIGITS = re.compile("[0-9][0-9]*")
_SCORE = re.compile("[0-9](?<![0-9].)[0-9]*+:[0-9]+")
_CURRENCIES = ("$", "£", "€")
_SCALES = {"k": "thousand", "m": "million", "mn": "million", "bn": "billion", "b": "billion"}
_SCALE = re.compile(rf"(?<=\d)(?:{'|'.join(_SCALES)})\b")  # as in $4.2m
_IN_NUMERAL = frozenset(f"0123456789{CHINESE_OPENERS}")
_RANGE = re.compile(r"[^-]{0,3}-|.*[a-z]-")  # what parts two figures, as in 5℃-8℃, or F-16


class Figure(NamedTuple):
    value: str
    unit: int | None  # its row in the lexicon
    written: str
    start: int = 0
    end: int = 0


def figures(text: str) -> list[Figure]:
    if not NUMERAL.search(text):
        return []
    text = _lookalikes().sub(_blanked, text)
    text = _ZEROS.sub(lambda found: "二".ljust(len(found[0]), "〇"), text)
    units, spellings = _units()
    found, end = [], 0
    for numeral in NUMERAL.finditer(text):
        start, stop = numeral.span()
        if start < end:  # the unit `second`
            continue
        scale = _SCALE.match(text, stop) if text[start - 1 : start] in _CURRENCIES else None
        value = value_of(f"{numeral[0]} {_SCALES[scale[0]]}" if scale else numeral[0])
        value, stop = value.removesuffix("th"), scale.end() if scale else stop
        if text.endswith(_MINUS_ENDS, end, start):
            gap = text[max(end, start - 9) : start]
            is_range = _RANGE.fullmatch(gap) and (end or (gap[-2:-1].isascii() and len(gap) > 1))
            if not is_range and (minus := _MINUS.search(gap)):
                start, value = start - len(minus[0]), f"-{value}"
        unit = spellings.match(text, stop + text.startswith(" ", stop))
        end = unit.end() if unit else stop
        # A bare one is mostly an article: 一种, 一旦. Any other figure in its place still shows.
        if value != "1" or unit or numeral[0] == "1":
            found.append(
                Figure(value, units[unit[0]] if unit else None, text[start:end], start, end)
            )
    return found


def changed_figure(own: list[Figure], others: list[Figure]) -> tuple[str, str] | None:
    """The first figures that differ in value, unit or order. One is empty if it is missing."""
    for first, second in zip_longest(own, others, fillvalue=Figure("", None, "")):
        units = {first.unit, second.unit} - {None}
        if first.value != second.value or len(units) > 1:
            return first.written, second.written
    return None


def stated(text: str) -> set[tuple[str, int | None]]:
    """Each figure's value, with its unit and without."""
    found = {(each.value, each.unit) for each in figures(text)}
    bare = [*(value for value, _ in found), *_DIGITS.findall(text), *_SCORE.findall(text)]
    return found | {(value, None) for value in bare}


def has_new_figure(
    text: str, found: list[Figure], known: set[tuple[str, int | None]], other: str
) -> bool:
    """Any text has small numbers somewhere, so one is known only with its unit, or in its score.

    `known` is what the `other` text states. A Chinese unit that we do not list is one character.
    """
    own = [(each.value, each.unit if len(each.value) < 3 else None) for each in found]
    small = (text[f.start : f.end + 1] for f in found if len(f.value) < 3 and f.unit is None)
    if any(each not in other for each in small if each[0].isdigit() and HAN.match(each[-1])):
        return True
    return not known.issuperset([*own, *((score, None) for score in _SCORE.findall(text))])


def by_value(text: str, found: list[Figure]) -> str:
    """The text with one spelling for each of its figures."""
    for figure in reversed(found):
        text = f"{text[: figure.start]} {figure.value} {figure.unit} {text[figure.end :]}"
    return re.sub(r"[\s,，。、]+", " ", text).strip()


def with_short_years(text: str, other: str) -> str:
    """The text with 2009 as 09, where the other writes the year so."""
    for short in _SHORT_YEAR.findall(other):
        text = re.sub(rf"(?<![\d.,])(?:19|20)(?={short}(?!\d))", "", text)
    return text


def bounds(text: str, found: list[Figure]) -> set[int]:
    """The rows of the words that make these figures limits or estimates."""
    rows = lexicons.row_numbers("units", "bounds")
    return {
        row
        for word in lexicons.pattern("units", "bounds").finditer(text)
        if any(each.start - 3 < word.end() and word.start() < each.end + 2 for each in found)
        for row in rows[word[0]]
    }


def qualifies(before: str, words: str, after: str) -> bool:
    """Do these words of a clause touch a figure, as in 每月30元 and `40 pounds a year`?

    A Chinese unit alone does not count, as a text may leave it out: 586亿.
    """
    if any(each.start == 0 for each in figures(after)):
        return True
    if not (earlier := figures(before)):
        return False
    between = before[earlier[-1].end :].split()
    if words.isascii():
        return len(between) <= 1 and all(map(str.isalpha, between))  # a unit that we do not list
    return not between and (len(words) > 1 or earlier[-1].unit is not None)


def _blanked(word: re.Match[str]) -> str:
    """A word such as 一般 is no figure, unless it goes on from one."""
    goes_on = word.start() and word.string[word.start() - 1] in _IN_NUMERAL
    return word[0] if goes_on else "_" * len(word[0])


@cache
def _lookalikes() -> re.Pattern[str]:
    words = lexicons.pattern("units", "lookalikes").pattern
    return re.compile(f"(?:{words})(?![钟之])")


@cache
def _units() -> tuple[dict[str, int], re.Pattern[str]]:
    rows = {name: min(row) for name, row in lexicons.row_numbers("units", "units").items()}
    rows = {f"{name}s": row for name, row in rows.items() if name[2:] and name.isascii()} | rows
    return rows, re.compile(lexicons.longest_of(rows))
