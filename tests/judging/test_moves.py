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
    ("text", "sentence", "other"),
    [
        (MEETING, "将更换水管、水表、阀门、井盖。", "将更换水管、阀门、水表、井盖。"),
        (MEETING, "施工期间，在小区门口，设有取水点。", "在小区门口，施工期间，设有取水点。"),
    ],
    ids=lambda value: value[:8],
)
def test_what_stands_between_commas_may_stand_in_any_order(text, sentence, other):
    assert all(each.duplicate for each in verdicts(text, sentence, other))
