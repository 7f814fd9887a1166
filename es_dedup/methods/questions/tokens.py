"""A text as the units that the diff compares, each with what it means under one set of rules.

A unit is a Chinese character, a symbol, a Latin word, a number, a name or an entry of a table.
"""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from es_dedup.judging.lexicons import longest_of
from es_dedup.judging.wording import is_english
from es_dedup.methods.questions.cleaning import PICTURE
from es_dedup.methods.questions.question import BLANK
from es_dedup.methods.questions.tables import Row, sets_of, with_capitals
from es_dedup.support.caching import TextCache
from es_dedup.text.numerals import CHINESE_OPENERS, NUMERAL, value_of

# From the most lenient: `notation` is mathematics that asks how a number is written, `wording` is
# for the language subjects, and `literal` for questions about the very words.
Strictness = Literal["mathematics", "notation", "general", "wording", "literal"]
MATHEMATICAL = ("mathematics", "notation")
Kind = Literal["number", "picture", "name", "word", "symbol", "stop_word", "punctuation", "blank"]

_SURNAMES = "王李张刘陈杨赵黄吴徐孙胡朱何郭林罗郑梁谢宋唐韩冯邓曹彭肖董袁潘蒋蔡杜苏魏吕丁沈姚卢姜崔"
_GIVEN = (
    "明红华刚丽强军芳亮东兰玲英敏伟杰平青云林龙燕梅静勇涛磊"
    "娟霞宁欣雨雪光海波飞辉峰芬花美新乐文冬慧颖莉虎宇洪丹"
)
_TITLES = "老师|师傅|叔叔|阿姨|爷爷|奶奶|大伯|大爷|伯伯|大叔|先生|女士|同学|经理"
_PERSON = re.compile(
    rf"小[{_GIVEN}{_SURNAMES}](?!方形|均|行|面)|老[{_SURNAMES}]"
    rf"|[{_SURNAMES}](?:{_TITLES}|[小晓]?[{_GIVEN}](?![花球色纸旗均方]))"
    r"|M(?:rs?|s|iss)\.? [A-Z][a-z]+"
)
A_PERSON = "小明"  # its set in the table of names takes in those known by their form
_PUNCTUATION = frozenset(",，、.。;:?!\"'《》·")
_BULLETS = frozenset("•●◆▪►‣◦")
_FACTOR = re.compile(r"[-+(\[|√\\0-9A-Za-zα-ω]")
_LETTERS = "A-Za-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u024f\u0400-\u052f"
_PROSE = re.compile(f"[\u3400-\u9fff①-⑳]|[{_LETTERS}][a-z\u00df-\u052f]|I$")
_CAPITALISED = re.compile(
    r"(?i:(?!(.)\1))(?:[A-Z][a-z]{2,}|An|If|In|At|By|It|Of|On|To|We)"
)  # not the genes Aabb
_MOST_REMEMBERED = 1 << 17


class Unit(NamedTuple):
    meaning: str
    kind: Kind
    optional: bool = False  # beside prose; between two parts of a formula it counts
    prose: bool = False
    family: str = ""  # the set of names that it belongs to

    @property
    def in_formula(self) -> bool:
        return not self.prose and (self.kind == "symbol" or not self.optional)


class Reading(NamedTuple):
    """A text's n tokens, and the k of them that count."""

    tokens: list[str]  # (n,) they join to the text
    units: list[Unit]  # (n,)
    places: list[int]  # (k,) in `tokens`
    meanings: list[str]  # (k,)

    @property
    def numbers(self) -> list[str]:
        return [unit.meaning for unit in self.units if unit.kind == "number"]


class Vocabulary:
    """The tables as they apply at one strictness."""

    def __init__(
        self,
        strictness: Strictness,
        stop_words: Sequence[Row],
        synonyms: Sequence[Row],
        names: Sequence[Row],
    ) -> None:
        self.strictness = strictness
        self.is_mathematics = strictness in MATHEMATICAL

        def applying(rows: Sequence[Row]) -> list[Row]:
            allowed = [row for row in rows if self.is_mathematics or not row.mathematics_only]
            return [] if strictness == "literal" else allowed

        self._heads = sets_of(applying(synonyms))
        stops = [e for row in applying(stop_words) for e in row.entries if strictness != "wording"]
        self._optional = {self._heads.get(entry, entry) for entry in stops}
        self._families = sets_of(names) if self.is_mathematics else {}
        self._entries = with_capitals([*self._heads, *stops, *self._families])
        self._units: dict[str, Unit] = {}
        self.read = TextCache(lambda texts: list(map(self._read, texts)), 500_000).__getitem__

    def _read(self, text: str) -> Reading:
        tokens = self._token.findall(text)
        known = self._units
        units = [known.get(token) or self._learn(token) for token in tokens]
        places = [
            place
            for place, unit in enumerate(units)
            if not unit.optional or self._counts(tokens, units, place)
        ]
        return Reading(tokens, units, places, [units[place].meaning for place in places])

    @cached_property
    def _token(self) -> re.Pattern[str]:
        long = [entry for entry in self._entries if len(entry) > 1]
        # Most characters open nothing longer, and trying each choice on them would be slow.
        openers = "".join({entry[0] for entry in long}) + _SURNAMES + "小老多" + CHINESE_OPENERS
        choices = [rf"[^{re.escape(openers)}{_LETTERS}0-9\\{PICTURE}]", longest_of(long)]
        if self.is_mathematics:
            choices += [_PERSON.pattern, "多少"]
        choices += [f"{PICTURE}[0-9]+", NUMERAL.pattern[1:-1], rf"\\?[{_LETTERS}]+", "."]
        return re.compile("|".join(choices), re.ASCII | re.DOTALL)

    def _counts(self, tokens: list[str], units: list[Unit], place: int) -> bool:
        """Does an optional token matter here? It does in (1,-2), 3:4, x=y and 5!."""
        token, unit = tokens[place], units[place]
        if token == " " or unit.kind == "blank":
            return token == "几" and place > 0 and units[place - 1].kind == "number"  # 十几
        if self.strictness == "literal":
            return True
        left = place - 1 - (place > 0 and tokens[place - 1] == " ")
        right = place + 1 + (tokens[place + 1 : place + 2] == [" "])
        before = units[left] if left >= 0 else EDGE
        after = units[right] if right < len(units) else EDGE
        if token in _BULLETS:
            return not (after.prose and before.kind == "punctuation")
        if token == "-":
            return _is_minus(units, place, before, after)
        if unit.kind == "stop_word" and tokens[right : right + 1] == ["-"]:
            return True  # 甲是-3 is not 甲-3
        if not before.in_formula:
            return False
        if token == "!" or token == "'":
            return True  # a factorial, or a prime
        if token == "_":
            return after.kind != "number"  # H_2O is H2O
        if not after.in_formula:
            return False
        # Without its comma, a list would be a product or a difference only before these.
        is_list = unit.meaning == "," and (
            before.kind == after.kind == "number" or not _FACTOR.match(tokens[right])
        )
        is_label = token in ".、" and len(tokens[left]) == 1 and "A" <= tokens[left] <= "H"
        return not is_list and not is_label

    def _learn(self, token: str) -> Unit:
        if len(self._units) > _MOST_REMEMBERED:
            self._units.clear()
        unit = self._units[token] = self._classify(token)
        return unit

    def _classify(self, token: str) -> Unit:
        prose = bool(_PROSE.match(token))
        if token in (BLANK, " ") or (self.is_mathematics and token in ("多少", "几")):
            return Unit(token, "punctuation" if token == " " else "blank", True, token != " ")
        if entry := self._entries.get(token):
            head = self._heads.get(entry, entry)
            if head in self._optional:
                return Unit(head, "stop_word", True, prose)
            if entry in self._families:
                return Unit(head, "name", False, True, self._families[entry])
            if token != "-":
                return Unit(head, "word" if prose else "symbol", False, prose)
        if token in _PUNCTUATION:
            separates = token in ",，、.。;?" and self.strictness != "literal"
            return Unit("," if separates else token, "punctuation", True)
        if token in _BULLETS:
            return Unit(token, "symbol", True)
        if token in "-_~":
            is_range = token == "~" and not self.is_mathematics
            return Unit("-" if is_range else self._heads.get(token, token), "symbol", True)
        if token[0] == PICTURE:
            return Unit(token, "picture", False, True)
        if NUMERAL.fullmatch(token):
            return Unit(self._number(token), "number", False, not token[-1].isascii() and prose)
        if self.is_mathematics and _PERSON.fullmatch(token):
            return Unit(token, "name", False, True, self._families[A_PERSON])
        if self.strictness != "literal" and _CAPITALISED.fullmatch(token):
            return Unit(token.lower(), "word", False, True)
        return Unit(
            token,
            "word"
            if prose or (not token.isascii() and token.isalpha() and token > "ӿ")
            else "symbol",
            False,
            prose,
        )

    def _number(self, token: str) -> str:
        if self.strictness == "literal":
            return token
        value = value_of(token)
        if self.strictness == "mathematics":
            return value
        # 50%, 1/2, 0.5 and 0.50 each say something else about how a thing was measured.
        if re.search("%|百分之|cent", token):
            return f"{value} percent"
        decimals = re.search("[.点](.*)", token)
        scaled = self.strictness == "notation" and token[-1] in "万亿"
        return f"{value} to {len(decimals[1])}" if decimals else value + token[-1] * scaled


EDGE = Unit("", "punctuation", True)


def _is_minus(units: list[Unit], place: int, before: Unit, after: Unit) -> bool:
    """Or is it a dash or a bullet before words, or the hyphen of 2-digit or ice-cream?"""
    is_dash = "-" in (before.meaning, after.meaning)
    if after.meaning == "-" and place + 2 < len(units):
        after = units[place + 2]
    if not after.prose or after.kind == "number":
        return True
    if after.meaning.isascii():
        is_word = is_english(after.meaning) and len(after.meaning) > 3
        return not (
            is_word and (before.prose or before.kind != "symbol" or len(before.meaning) == 1)
        )
    return not (is_dash or before.kind == "punctuation")
