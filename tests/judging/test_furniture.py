"""Datelines and credits are furniture. A clause of the story that mentions a reporter is not."""

from itertools import product

import numpy as np
import pytest

from es_dedup.judging import furniture as model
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


ARTICLE = (
    STORY
    + "靠近码头的停车场照常开放，附近商户的营业时间不受影响。\n公交线路暂时绕行滨河大道，沿途站点另行公告。"
)
REPORT = (
    f"{ENGLISH} The sale is expected to close in the autumn.\nThe buyer plans to keep all staff."
)


@pytest.mark.parametrize(
    "page",
    [
        "桥城社江湾6月2日电(记者孙丽){}【编辑:周平】",
        "原标题：步道要改造了\n{}\n返回首页，查看更多",
        "{}\n免责声明：本文仅代表作者个人观点，与本站无关，请读者自行核实。",
        "{}\n相关阅读：\n滨河大道明年拓宽\n老码头将改成公园",
    ],
)
def test_an_unlisted_sites_furniture_leaves_the_story(page):
    assert bare(page.format(ARTICLE)) == letters(ARTICLE)


@pytest.mark.parametrize(
    "page",
    [
        "批准\n{}",
        "李梅女士：\n{}",
        "{}\n（仅限周末）",
        "{}\n预算：300万",
        "{}\n居民表示反对。",
        "{}\n王建军",
    ],
)
def test_a_short_line_that_says_something_is_not_furniture(page):
    assert bare(page.format(ARTICLE)) == letters(page.format(ARTICLE))


@pytest.mark.parametrize(
    "page",
    ["Denied\n{}", "For Mrs Chen\n{}", "{}\nVote: 5 to 2", "{}\nThe post office will close."],
)
def test_nor_is_it_in_english(page):
    assert bare(page.format(REPORT)) == letters(page.format(REPORT))


def test_the_fields_of_a_form_are_not_furniture():
    form = "书名：河流与城市\n作者：孙丽\n编辑：周平\n定价：48元"
    assert bare(form) == letters(form)


def test_the_marks_are_the_likeliest_labelling():
    rng = np.random.default_rng(0)
    units = Units("本报讯 步道，改造。（完）\n编辑")
    rows = model.features(units)
    for _ in range(20):
        weights = rng.normal(size=model.SLOTS).astype(np.float32)
        scores = [model.totals(row, weights) for row in rows]

        def total(marks, scores=scores):
            steps = zip(scores, (False, *marks), marks, strict=False)
            return sum(
                own * mark + starts * (mark > before) + ends * (mark < before)
                for (own, starts, ends), before, mark in steps
            )

        best = max(product((False, True), repeat=len(units)), key=total)
        assert tuple(model._likeliest(rows, weights)) == best


@pytest.mark.parametrize(
    "names", [("黄英洋", "徐芳静"), ("刘艳桂", "朱磊明"), ("杨英伟", "高洋勇")]
)
def test_the_story_opens_where_a_byline_closes_the_dateline(names):
    notice = "{}：本院受理原告{}诉你民间借贷纠纷一案，案号为（2023）临894民初19776号。".format(
        *names
    )
    page = f"北岭新闻网5月27日讯（记者 许青禾）{notice}{STORY}"
    assert bare(page) == letters(notice + STORY)
