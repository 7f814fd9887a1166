"""Edits that look harmless, and change what a text claims. All texts are invented."""

import pytest

from tests.judging.test_one_edit import NEWS, REPORT
from tests.judging.test_substance import outcome

pytestmark = pytest.mark.parametrize("method", ["overlap", "news"])


def edited(text, old, first, second, method):
    assert old in text
    return outcome(text.replace(old, first), text.replace(old, second), method)


@pytest.mark.parametrize(
    ("text", "plain", "limited"),
    [
        (NEWS, "老年人和学生", "如果财政补贴到位，老年人和学生"),
        (NEWS, "老年人和学生", "除早晚高峰以外，老年人和学生"),
        (NEWS, "享受优惠", "享受优惠，外地游客除外"),
        (REPORT, "Residents may", "If the river is calm, Residents may"),
        (REPORT, "Mill Lane", "Mill Lane, except for the school services"),
        (REPORT, "it is shut", "it is shut, unless the river is in flood"),
    ],
    ids=lambda value: value[:8],
)
def test_a_statement_may_not_lose_its_condition(text, plain, limited, method):
    assert edited(text, plain, limited, plain, method) == "condition"


@pytest.mark.parametrize(
    ("text", "plain", "longer"),
    [
        (NEWS, "票价2元", "如果客流增加，班次还会加密。票价2元"),
        (NEWS, "享受优惠", "享受优惠，如果客流增加，班次还会加密"),
        (REPORT, "Contractors are", "If it floods, the ferry will stop. Contractors are"),
    ],
    ids=lambda value: value[:8],
)
def test_a_condition_may_be_cut_with_its_statement(text, plain, longer, method):
    assert edited(text, plain, longer, plain, method) is True


@pytest.mark.parametrize(
    ("text", "plain", "sourced", "is_copy"),
    [
        (NEWS, "票价2元", "地铁公司的经理表示，票价2元", True),
        (NEWS, "票价2元", "收受贿赂的经理表示，票价2元", False),
        (REPORT, "Mill Lane", "Mill Lane, the town clerk said", True),
        (REPORT, "Mill Lane", "Mill Lane, the clerk who owns the firm said", False),
    ],
    ids=lambda value: str(value)[:8],
)
def test_a_source_may_be_named_but_not_told_about(text, plain, sourced, is_copy, method):
    assert (edited(text, plain, plain, sourced, method) is True) == is_copy


@pytest.mark.parametrize("words", [("bridge,", "bridges,"), ("bridges,", "bridge,")])
def test_one_thing_is_not_several(words, method):
    assert edited(REPORT, "bridge,", *words, method) == "wording"
