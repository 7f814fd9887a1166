"""Words that change places inside a sentence."""

import pytest

from es_dedup import compare
from tests.judging.test_one_edit import MEETING, REPORT, VISIT

FIRE = REPORT + VISIT  # in a shorter text any change of wording tells


def verdicts(text, sentence, other):
    pair = text + sentence, text + other
    return [compare(*each).verdict for each in (pair, pair[::-1])]


@pytest.mark.parametrize(
    ("text", "sentence", "other"),
    [
        (MEETING, "工厂今年采购了进口原料和设备。", "工厂今年采购了原料和进口设备。"),
        (MEETING, "补贴发给困难家庭的老人和儿童。", "补贴发给老人和困难家庭的儿童。"),
        (MEETING, "补贴发给困难老人和残疾儿童。", "补贴发给残疾老人和困难儿童。"),
        (MEETING, "小区将拆除围墙并保留车棚。", "小区将保留围墙并拆除车棚。"),
        (MEETING, "街道用旧仓库换取学校的操场。", "街道用学校的操场换取旧仓库。"),
        (FIRE, "It hires older women and men.", "It hires women and older men."),
        (FIRE, "They sell cheap doors and windows.", "They sell doors and cheap windows."),
        (FIRE, "It turns waste heat into clean power.", "It turns clean power into waste heat."),
    ],
    ids=lambda value: value[:8],
)
def test_a_word_that_moves_to_another_owner_tells(text, sentence, other):
    assert [each.reason for each in verdicts(text, sentence, other)] == ["word_order"] * 2


@pytest.mark.parametrize(
    ("text", "sentence", "longer"),
    [
        (MEETING, "市水务局、区住建局将被处罚。", "市水务局、监理方、区住建局将被处罚。"),
        (
            FIRE,
            "Reed, the police and I were fined.",
            "Reed, union leaders, the police and I were fined.",
        ),
    ],
    ids=["chinese", "english"],
)
def test_one_more_item_of_a_list_has_not_moved_there(text, sentence, longer):
    assert [each.duplicate for each in verdicts(text, sentence, longer)] == [False, True]
