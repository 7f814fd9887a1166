"""Datelines and credits are furniture. A clause of the story that mentions a reporter is not."""

import pytest

from es_dedup.judging.furniture import furniture
from es_dedup.judging.units import Units

STORY = "沿江步道的改造工程将在雨季结束后开始，施工期间部分路段限速。"
ENGLISH = "The mill has agreed to sell its packaging unit, which makes cartons for dairies."


def letters(text):
    return "".join(filter(str.isalnum, text))


def bare(text):
    units = Units(text)
    return letters(units.without(furniture(units)))


@pytest.mark.parametrize(
    "page",
    [
        "海城晚报5月3日讯（记者 林舟）{}",
        "{}（完）",
        "{}\n责任编辑：周远",
        "来源：东川新闻网\n{}",
        "{}\n阅读 1024",
        "转发：{}",
    ],
)
def test_chinese_furniture_leaves_the_story(page):
    assert bare(page.format(STORY)) == letters(STORY)


@pytest.mark.parametrize(
    "page", ["LEEDS, May 3 (Wire) - {}", "By Alex Marsh\n{}", "{}\nCopyright 2026 Northern Courier"]
)
def test_english_furniture_leaves_the_story(page):
    assert bare(page.format(ENGLISH)) == letters(ENGLISH)


@pytest.mark.parametrize(
    "clause",
    ["记者看到现场有30名工人。", "该网站去年的访问量超过200万。", "消防员说火源在3楼。"],
)
def test_a_clause_of_the_story_is_not_furniture(clause):
    assert bare(STORY + clause) == letters(STORY + clause)
