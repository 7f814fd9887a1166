"""Exam questions that reach a method for prose. One word or sign makes another question."""

import re
from dataclasses import replace
from functools import cache
from typing import Any

from es_dedup.documents import Document, value_at
from es_dedup.errors import InputError
from es_dedup.methods.base import Method, Verdict
from es_dedup.methods.objections import MOST_CHARACTERS

_MARKED_CHARACTERS, _PROBLEM_CHARACTERS = 1000, 400
_BLANK = r"[(（\[](?:[\s~_]++[)）\]]|[)）\]]\W{0,3}$)|[^\s_＿] ?[_＿]{3}|[一-龥]\xa0{4}(?!\xa0)"
_ORDER = (
    r"(?:完成|回答)(?:下列|下面|以下).{0,3}题|结合材料[一二，,]?(?:分析|说明|谈|运用|和所学)"
    r"|判断对错|^(?:计算|化简|解方程)[:：]"
)
_SCORE = r"[。？?.．][(（][0-9]{1,2}分[)）]"
_OPTIONS = r"A[.．、)）](?>.+?B[.．、)）]).+?C[.．、)）]"
_BARE_OPTIONS = r"(?a:\bA\b(?! )(?>.+?\bB\b)(?>.+?\bC\b).+?\bD\b)"
_MARKS = re.compile(f"{_BLANK}|{_ORDER}|{_SCORE}|{_OPTIONS}|{_BARE_OPTIONS}", re.M | re.S)
_ASKING = (
    r"[?？=＝]|几[^。，\n]{0,20}|(?:多少|[,，.．。]\s?求|Find |Calculate |Solve )[^。\n]{0,60}"
)
_ASKS = re.compile(rf"(?:{_ASKING})\W*+(?:\w{{1,15}}[)）]\W*+)?$")  # a note in brackets may follow
_DIGIT = re.compile(r"\d")


def unless_other_question(document: Document, keeper: Document, verdict: Verdict) -> Verdict:
    """The verdict, unless it removes a question that `questions` would keep."""
    if not verdict.duplicate or document.text == keeper.text:
        return verdict
    if not (_is_question(document) and _is_question(keeper)):
        return verdict
    try:
        own, other = _as_question(document), _as_question(keeper)
    except InputError:  # its field of that name holds no options
        return verdict
    second = _questions().judge(own, other, frozenset())
    if second.duplicate:
        return verdict
    return Verdict(verdict.score, False, "question", {"rule": second.reason})


def _is_question(document: Document) -> bool:
    text, fields = document.text, document.fields
    if any(value_at(document.record, path) is not None for path in (fields.options, fields.answer)):
        return len(text) <= MOST_CHARACTERS
    if len(text) > _MARKED_CHARACTERS or document.title:  # articles ask questions too
        return False
    if _MARKS.search(text):
        return True
    if len(text) > _PROBLEM_CHARACTERS:
        return False
    if value_at(document.record, fields.subject) and ("?" in text or "？" in text):
        return True
    return bool(_ASKS.search(text) and _DIGIT.search(text))


def _as_question(document: Document) -> Document:
    pictures = document.text.removesuffix(document.text_with_options())
    return replace(document, text=pictures + _questions().text_of(document), payload=b"")


@cache
def _questions() -> Method[Any]:
    from es_dedup.methods.questions import Questions  # its tables take a while to load

    return Questions(Questions.default_threshold, Questions.options_type())
