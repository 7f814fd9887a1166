"""Step 5: what differs between two texts, and which rule, if any, makes each difference harmless.

This is an allow-list. A difference that no rule explains keeps both questions.
"""

import re
from bisect import bisect
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from es_dedup.judging import polarity, slips
from es_dedup.judging.alignment import align_items
from es_dedup.judging.wording import is_english
from es_dedup.methods.questions.question import Question
from es_dedup.methods.questions.tokens import (
    A_PERSON,
    EDGE,
    MATHEMATICAL,
    Reading,
    Strictness,
    Unit,
)
from es_dedup.methods.questions.wording import excuse, is_instruction
from es_dedup.text.numerals import NUMERAL

MOST_EDITS = 2000  # bounds the cost of a diff

# The rules that keep both questions, the most telling first.
HARMFUL = ("picture", "numbers", "options", "negation", "formula", "case", "blank", "wording")
# Those that make a duplicate, the boldest first.
HARMLESS = ("renamed", "spelling", "synonym", "stop_word", "option_order", "same_value", "form")

_ARTICLE = re.compile("一[个只条根块辆台本堆批袋桶张件项段幅种座家所道]")
_OPENERS = ("在", "当", "把", "将", "读", "它", "它们")  # of a clause
_CLOSERS = ("是", "为", "的是", "谁", "什么", "是谁", "是什么")  # of a stem
_MOST_NAMES = 20
_CONTEXT, _NEIGHBOURS = 8, 4  # tokens that are shown, and that are read, beside a difference


class Difference(NamedTuple):
    rule: str
    text: str  # in the question
    keeper: str  # in its place in the keeper
    after: str = ""  # what comes just before it in the question

    @property
    def harmless(self) -> bool:
        return self.rule in HARMLESS


class Renaming:
    """The names replaced so far. Each must be new to the other question, and gone from it."""

    def __init__(self, question: Question, keeper: Question) -> None:
        self._question, self._keeper = question, keeper
        self.stems = question.stem, keeper.stem
        options = sorted(question.options)
        self.is_pinned = (
            options == sorted(keeper.options)
            and sum(len(each) > 3 and not each.isascii() for each in options) > 2
        )
        self._forward: dict[str, str] = {}

    def allows(self, unit: Unit, other: Unit, token: str, other_token: str) -> bool:
        families = {
            each.family or _family_of(word) for each, word in ((unit, token), (other, other_token))
        }
        if len(families) > 1 or "" in families:
            return False
        if token not in self._forward and len(self._forward) < _MOST_NAMES:
            # A name that is only in the options is an answer, and no part of the story.
            is_new = token not in self._keeper.whole and other_token not in self._question.whole
            if (
                is_new
                and token in self._question.stem
                and other_token not in self._forward.values()
            ):
                self._forward[token] = other_token
        return self._forward.get(token) == other_token


class Comparison:
    """Two readings, aligned on the tokens that count."""

    def __init__(
        self, own: Reading, other: Reading, renaming: Renaming, strictness: Strictness
    ) -> None:
        self._own, self._other, self._renaming, self._strictness = own, other, renaming, strictness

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
            stop, other_stop = _span(places, done).stop, _span(other_places, other_done).stop
            if own.tokens[done:stop] == other.tokens[other_done:other_stop]:
                done, other_done = stop, other_stop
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
        for start, other_start, size in [*align_items(own, other), (len(own), len(other), 0)]:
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
        rule = self._excuse(places, other_places) or self._reworded(span, other_span)
        if not rule:
            units = [own.units[n] for n in places] + [other.units[n] for n in other_places]
            if own.numbers == other.numbers or not any(
                map(_is_figure, (_text(own, span), _text(other, other_span)))
            ):
                units = [unit for unit in units if unit.kind != "number"]
            rule = _harm(units, _text(own, span), _text(other, other_span))
        return [self._difference(rule, span, other_span)]

    def _excuse(self, places: list[int], other_places: list[int]) -> str | None:
        own, other = self._own, self._other
        if not places or not other_places:
            reading, added = (own, places) if places else (other, other_places)
            return "stop_word" if _is_filler(reading, added, self._strictness) else None
        if (
            self._strictness in MATHEMATICAL
            and len(places) == len(other_places)
            and all(
                self._renaming.allows(own.units[a], other.units[b], own.tokens[a], other.tokens[b])
                for a, b in zip(places, other_places, strict=True)
            )
        ):
            return "renamed"
        if self._strictness not in MATHEMATICAL:
            return None
        text, other_text = _text(own, _span(places, 0)), _text(other, _span(other_places, 0))
        # `a b` in LaTeX is `ab`, and A、B两地 is AB两地.
        gaps = "[ ,，、]" if own.tokens[places[-1] + 1 : places[-1] + 2] == ["两"] else " "
        letters = re.sub(gaps, "", text)
        if letters.isalpha() and letters == re.sub(gaps, "", other_text):
            return "form"
        words, others = text.split(), other_text.split()
        if len(words) == len(others) and all(map(_is_same_word, words, others)):
            return "spelling"
        return None

    def _reworded(self, span: range, other_span: range) -> str | None:
        if self._strictness in ("wording", "literal"):
            return None
        own, other = self._own, self._other
        return excuse(
            _text(own, range(max(span.start - _NEIGHBOURS, 0), span.start)),
            _text(own, span),
            _text(other, other_span),
            _text(own, range(span.stop, span.stop + _NEIGHBOURS)),
            is_mathematics=self._strictness in MATHEMATICAL,
            is_pinned=self._renaming.is_pinned,
            known=self._renaming.stems[bool(span)]
            if "".join(own.tokens) == self._renaming.stems[0]
            else "",
        )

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
    if polarity.changed_negation(text.lower().replace("'", ""), other.lower().replace("'", "")):
        return "negation"
    return (
        "formula"
        if "symbol" in kinds and kinds <= {"symbol", "punctuation", "stop_word"}
        else "wording"
    )


def _is_filler(reading: Reading, added: list[int], strictness: Strictness) -> bool:
    """Do these tokens, which one text lacks, say nothing where they stand?"""
    if strictness in ("wording", "literal"):
        return False
    first, last = added[0], added[-1]
    text = _text(reading, range(first, last + 1))
    before = reading.units[first - 1] if first else EDGE
    after = reading.units[last + 1] if last + 1 < len(reading.units) else EDGE
    if is_instruction(text):
        is_at_end = first == reading.places[0] or last == reading.places[-1]
        stands_apart = {before.kind, after.kind} <= {"punctuation", "stop_word", "blank"} or text[
            0
        ] in "(["
        if is_at_end and stands_apart:
            return True
    opens_clause = before.kind == "punctuation" or reading.tokens[first - 1] in ("那么", "则", "求")
    if opens_clause and after.prose and text in _OPENERS:
        return True
    if text == "中" and before.prose and after.meaning == ",":
        return True
    if last == reading.places[-1] and after.kind in ("blank", "punctuation") and text in _CLOSERS:
        return after is not EDGE
    if strictness not in MATHEMATICAL:
        return False
    if before.kind == "blank" and last == reading.places[-1] == first:
        # The unit of the answer goes without saying if every number has it.
        pairs = pairwise(reading.units)
        following = [b.meaning for a, b in pairs if a.kind == "number" and a.meaning != "1"]
        return set(following) == {reading.meanings[-1]} and before.meaning == "多少"
    opens = before is EDGE or reading.tokens[first - 1] in ("在", "把", "将", "用", "已知")
    return opens and after.prose and bool(_ARTICLE.fullmatch(text))


def _is_same_word(word: str, other: str) -> bool:
    """An English word with and without -s, or misspelt."""
    short, long = sorted((word, other), key=len)
    if long == f"{short}s" and re.fullmatch("[a-z]{3,30}", short):
        return not NUMERAL.fullmatch(short)  # ten is not tens
    return word == other or ((word + other).islower() and slips.is_misspelling(word, other))


def _family_of(word: str) -> str:
    """A word with a capital that no dictionary has is somebody's name."""
    return A_PERSON if re.fullmatch("[A-Z][a-z]{3,}", word) and not is_english(word.lower()) else ""


def _is_figure(text: str) -> bool:
    """一 alone is more often the article."""
    return any(numeral != "一" for numeral in NUMERAL.findall(text))


def _blanks(reading: Reading) -> dict[int, int]:
    """Each blank's place, by the number of tokens that count before it."""
    blanks = [place for place, unit in enumerate(reading.units) if unit.kind == "blank"]
    return {bisect(reading.places, place): place for place in blanks}


def _span(places: list[int], otherwise: int) -> range:
    return range(places[0], places[-1] + 1) if places else range(otherwise, otherwise)


def _text(reading: Reading, span: range) -> str:
    return "".join(reading.tokens[span.start : span.stop])
