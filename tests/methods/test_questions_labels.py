"""What a bank puts around a question is no difference. What it is made of still is."""

import pytest

from es_dedup import deduplicate

CHOICE = "下列哪一种气体在空气中含量最多{} A.氧气 B.氮气 C.氩气 D.二氧化碳"
SUM = "一个长方形的长是12厘米，宽是5厘米，它的面积是多少平方厘米？"


def is_removed(first, second):
    return bool(deduplicate([first, second], method="questions").duplicates)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (SUM, f"[闯关1]{SUM}"),
        (f"【热身2】{SUM}", f"【闯关3】{SUM}"),
        (SUM, f"3.（计算题，4.0 分）{SUM}"),
        (SUM, f"解答题：{SUM}"),
        (SUM, f"• {SUM}"),
        (CHOICE.format("（ ）"), CHOICE.format("（A、B）")),
        (CHOICE.format("（C）"), CHOICE.format("（B）")),
        ("三角形的内角和是180度。（ ）", "三角形的内角和是180度。（√）"),
        ("已知○+△=24，□+△=30，○=10，求□的值。", "已知○+△=24 □+△=30，○=10，求□的值。"),
        ("Ann sold 6 ice-creams for 2 dollars each. How much did she get?", "Ann sold 6 ice creams for 2 dollars each. How much did she get?"),
        ("世界第一长河尼罗河全长6670千米，比长江长多少千米？", "世界第一长河--尼罗河全长6670千米，比长江长多少千米？"),
    ],
)  # fmt: skip
def test_these_are_one_question(first, second):
    assert is_removed(first, second)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("[材料1]的作者是谁，写于哪个朝代？", "[材料2]的作者是谁，写于哪个朝代？"),
        ("已知两个事件独立，求P(A)的值 A.0.2 B.0.3 C.0.5", "已知两个事件独立，求P(B)的值 A.0.2 B.0.3 C.0.5"),
        ("求点(1,-2)到原点的距离", "求点(1-2)到原点的距离"),
        ("已知集合中的元素为2,x，求x的范围", "已知集合中的元素为2x，求x的范围"),
        ("●+●+▲=12，▲=4，求●", "●+▲+▲=12，▲=4，求●"),
    ],
)  # fmt: skip
def test_these_are_two(first, second):
    assert not is_removed(first, second)
