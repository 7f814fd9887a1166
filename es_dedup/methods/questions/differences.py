"""Step 5: what differs between two texts, and which rule, if any, makes each difference harmless.

This is an allow-list. A difference that no rule explains keeps both questions.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from es_dedup.methods.questions.tokens import Reading, Unit

MOST_EDITS = 2000  # bounds the cost of a diff

# The rules that keep both questions, the most telling first.
HARMFUL = ("picture", "numbers", "options", "negation", "formula", "case", "blank", "wording")
# Those that make a duplicate, the boldest first.
HARMLESS = ("renamed", "synonym", "stop_word", "option_order", "same_value", "form")

_NEGATION = re.compile(
    r"[不没无非未否]|错误|\b(?:not|no|never|except|incorrect)\b|n't", re.IGNORECASE
)
_ARTICLE = re.compile("一[个只条根块辆台本堆批袋桶张件项段幅种座家所道]|an?|An?")
_CONTEXT = 8  # tokens


class Difference(NamedTuple):
    rule: str
    text: str  # in the question
    keeper: str  # in its place in the keeper
    after: str = ""  # what comes just before it in the question

    @property
    def harmless(self) -> bool:
        return self.rule in HARMLESS


class Renaming:
    """The names replaced so far. Each must be new to the other question, and replaced throughout."""

    def __init__(self, text: str, keeper: str, stem: str) -> None:
        self._text, self._keeper, self._stem = text, keeper, stem
        self._forward: dict[str, str] = {}
        self._backward: dict[str, str] = {}

    def allows(self, unit: Unit, other: Unit, token: str, other_token: str) -> bool:
        if not unit.family or unit.family != other.family or token not in self._stem:
            return False
        if token in self._keeper or other_token in self._text:
            return False
        return (
            self._forward.setdefault(token, other_token) == other_token
            and self._backward.setdefault(other_token, token) == token
        )


class Comparison:
    """Two readings, aligned on the tokens that count."""

    def __init__(self, own: Reading, other: Reading, renaming: Renaming, lenient: bool) -> None:
        self._own, self._other, self._renaming, self._lenient = own, other, renaming, lenient

    def differences(self) -> list[Difference]:
        own, other = self._own, self._other
        found: list[Difference] = []
        # The tokens before these places have been compared.
        done = other_done = 0
        for tag, start, end, other_start, other_end in self._alignment():
            places, other_places = own.places[start:end], other.places[other_start:other_end]
            if tag != "equal":
                span, other_span = _span(places, done), _span(other_places, other_done)
                if places and other_places:
                    found += self._gap(range(done, span.start), range(other_done, other_span.start))
                found += self._changed(places, other_places, span, other_span)
                done, other_done = span.stop, other_span.stop
                continue
            for place, other_place in zip(places, other_places, strict=True):
                if place > done or other_place > other_done:
                    found += self._gap(range(done, place), range(other_done, other_place))
                if own.tokens[place] != other.tokens[other_place]:
                    found.append(self._respelled(place, other_place))
                done, other_done = place + 1, other_place + 1
        found += self._gap(range(done, len(own.tokens)), range(other_done, len(other.tokens)))
        if own.meanings == other.meanings and (moved := self._moved_blank()):
            found.append(moved)
        return found

    def _alignment(self) -> Iterator[tuple[str, int, int, int, int]]:
        """Runs that are equal, and between them whole runs that are not."""
        own, other = self._own.meanings, self._other.meanings
        done = other_done = 0
        # The hint makes the cost grow with the number of edits, and not with the square of the length.
        for start, other_start, size in Levenshtein.editops(
            own, other, score_hint=32
        ).as_matching_blocks():
            if start > done or other_start > other_done:
                yield "changed", done, start, other_done, other_start
            done, other_done = start + size, other_start + size
            yield "equal", start, done, other_start, other_done

    def _gap(self, span: range, other_span: range) -> list[Difference]:
        """Where only optional tokens stand."""
        own, other = self._own, self._other
        if _text(own, span) == _text(other, other_span):
            return []
        words = [own.tokens[n] for n in span if own.units[n].kind == "stop_word"]
        others = [other.tokens[n] for n in other_span if other.units[n].kind == "stop_word"]
        return [self._difference("form" if words == others else "stop_word", span, other_span)]

    def _respelled(self, place: int, other_place: int) -> Difference:
        unit, token = self._own.units[place], self._own.tokens[place]
        is_form = (
            unit.kind == "punctuation" or token.lower() == self._other.tokens[other_place].lower()
        )
        rule = "same_value" if unit.kind == "number" else "form" if is_form else "synonym"
        return self._difference(rule, range(place, place + 1), range(other_place, other_place + 1))

    def _changed(
        self, places: list[int], other_places: list[int], span: range, other_span: range
    ) -> list[Difference]:
        """`places` are the tokens that count within `span`."""
        own, other = self._own, self._other
        rule = self._excuse(places, other_places)
        if not rule:
            units = [own.units[n] for n in places] + [other.units[n] for n in other_places]
            rule = _harm(units, _text(own, span), _text(other, other_span))
        return [self._difference(rule, span, other_span)]

    def _excuse(self, places: list[int], other_places: list[int]) -> str | None:
        own, other = self._own, self._other
        if len(places) == len(other_places) and all(
            self._renaming.allows(own.units[a], other.units[b], own.tokens[a], other.tokens[b])
            for a, b in zip(places, other_places, strict=True)
        ):
            return "renamed"
        if not self._lenient:
            return None
        if places and other_places:
            text, other_text = _text(own, _span(places, 0)), _text(other, _span(other_places, 0))
            letters = text.replace(" ", "")  # `a b` in LaTeX is `ab`
            return "form" if letters.isalpha() and letters == other_text.replace(" ", "") else None
        reading, added = (own, places) if places else (other, other_places)
        return "stop_word" if _is_article(reading, added) else None

    def _moved_blank(self) -> Difference | None:
        """A blank may be left out, but not put elsewhere."""
        own, other = _blanks(self._own), _blanks(self._other)
        if not own.keys() - other.keys() or not other.keys() - own.keys():
            return None
        place = own[min(own.keys() - other.keys())]
        return self._difference("blank", range(place, place + 1), range(0))

    def _difference(self, rule: str, span: range, other_span: range) -> Difference:
        before = _text(self._own, range(max(span.start - _CONTEXT, 0), span.start))
        return Difference(rule, _text(self._own, span), _text(self._other, other_span), before)


def _harm(units: list[Unit], text: str, other: str) -> str:
    """The name for a difference that keeps both questions."""
    kinds = {unit.kind for unit in units}
    if "picture" in kinds:
        return "picture"
    if "number" in kinds and (kinds <= {"number", "symbol"} or re.search("[0-9]", text + other)):
        return "numbers"
    if text.lower() == other.lower():
        return "case"
    if bool(_NEGATION.search(text)) != bool(_NEGATION.search(other)):
        return "negation"
    return "formula" if kinds <= {"symbol", "punctuation", "stop_word"} else "wording"


def _is_article(reading: Reading, added: list[int]) -> bool:
    """Is this the 一个 or `a` that opens a clause, before a noun?"""
    first, last = added[0], added[-1]
    if not _ARTICLE.fullmatch(_text(reading, range(first, last + 1))):
        return False
    before = reading.tokens[first - 1] if first else "，"
    following = [unit for unit in reading.units[last + 1 : last + 3] if unit.meaning != " "]
    opens = before in ("，", ",", "。", ".", "把", "将", "在", "用", "已知", "的")
    return opens and reading.tokens[first][0] == "一" and bool(following) and following[0].prose


def _blanks(reading: Reading) -> dict[int, int]:
    """Each blank's place, by the number of tokens that count before it."""
    counting = set(reading.places)
    blanks, count = {}, 0
    for place, unit in enumerate(reading.units):
        count += place in counting
        if unit.kind == "blank":
            blanks[count] = place
    return blanks


def _span(places: list[int], otherwise: int) -> range:
    return range(places[0], places[-1] + 1) if places else range(otherwise, otherwise)


def _text(reading: Reading, span: range) -> str:
    return "".join(reading.tokens[span.start : span.stop])
