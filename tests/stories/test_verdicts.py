"""Which texts that both stay share a story, under each method and in either order."""

from itertools import permutations

import pytest

from es_dedup import DedupError, deduplicate
from tests.corpus import article, articles
from tests.helpers import parse_jsonl, run, write_jsonl
from tests.stories.support import copy, firsts, planted, roundup_and_items, stories_in, version

FLASH = "青石镇跨河大桥今天上午正式向社会车辆开放，河东老城区到河西产业园的车程缩短到十分钟，沿用多年的渡船同时停航。"
REST = (
    "大桥经过三年施工，两侧设有独立的人行道和非机动车道。过去居民过河只能依靠渡船，遇到大雾或者汛期常常停航，"
    "孩子上学、老人看病都很不方便。镇交通站介绍，桥头还新建了公交换乘点，首班车与产业园的早班衔接。"
)
QUOTE = "在桥头卖早点的赵大姐说，往后进货再也不用赶渡船的钟点，她打算把摊子换成门面，再请一个帮手。"
OTHER_QUOTE = "产业园的物流经理算了账，每辆货车单程少绕二十公里，园区已经有企业准备把仓库迁回河东。"
BRIDGE = {"title": "青石镇跨河大桥正式通车", "text": FLASH + REST}
WARNING = (
    "{place}气象台{day}日{hour}时发布暴雨黄色预警信号：预计未来六小时，北部山区和沿江乡镇将出现短时强降水，"
    "局地伴有雷电和大风。请有关单位做好防范，低洼地带的居民注意转移，驾驶人员留意道路积水，暂停户外作业。"
)
TYPHOON = "省防指已启动应急响应，沿海渔船全部回港，两条客运航线明天停航，景区同时关闭。"
MINE = (
    "Harlow Mining said it has agreed to buy a {} pct interest in the Cold Creek venture from "
    "Dunmore Minerals. The mine is expected to start production late next year, and will employ "
    "about 200 people. The purchase is subject to approval by the boards of both companies."
)
CERTIFICATE = "兹证明{}系我单位正式员工，在市场部担任客户经理，工作认真负责。本证明仅用于办理银行贷款，不作其他用途。"
DIVIDEND = "Quarterly dividend 12 cents a share, unchanged, payable April 17 to holders of record."
INTRODUCTION = (
    "远帆物流成立于沿海港口城市，在全国设有分拨中心，为制造企业提供仓储、干线运输和报关服务。公司提供食宿、"
    "年度体检和带薪培训，重视员工的长期发展，欢迎认同我们理念的伙伴加入。"
)


def warning(place="北京", day=11, hour=10, titled=True):
    text = WARNING.format(place=place, day=day, hour=hour)
    return {"text": text} | ({"title": f"{place}发布暴雨黄色预警"} if titled else {})


VERSIONS = {
    "a flash and its article": ({"title": "快讯：青石镇跨河大桥通车", "text": FLASH}, BRIDGE),
    "with no titles": (FLASH, FLASH + REST),
    "each with a quote of its own": (
        {**BRIDGE, "text": FLASH + QUOTE + REST},
        {"title": "跨河大桥通车 渡船停航", "text": FLASH + REST + OTHER_QUOTE + TYPHOON},
    ),
    "a short text with its end reworded": (
        {**BRIDGE, "text": FLASH + REST + QUOTE},
        {
            "title": "跨河大桥正式开放",
            "text": f"{FLASH}{REST}早点摊主赵大姐准备租下门面、添个帮手，因为她以后去进货，不必再等渡船。",
        },
    ),
    "an old flash and its article": (
        {**BRIDGE, "text": FLASH, "date": "2024-05-02"},
        {**BRIDGE, "date": "2025-05-01"},
    ),
    "a warning with more": (warning(), {**warning(), "text": warning()["text"] + TYPHOON}),
    "pages with long markup": tuple(
        {**BRIDGE, "text": f"<style>{'p{margin:0}' * 3000}</style><p>{FLASH}{REST}{quote}</p>"}
        for quote in (QUOTE, OTHER_QUOTE + TYPHOON)
    ),
    "a running report, across midnight": tuple(
        {**BRIDGE, "text": f"截至{when}，{FLASH}{REST}{more}{article('night', 6)}", "date": date}
        for when, more, date in (
            ("5月30日晚", "", "2025-05-30 22:07"),
            ("5月31日凌晨", QUOTE, "2025-05-31 00:05"),
        )
    ),
    "a correction": (
        {"title": "HARLOW TO BUY MINE STAKE", "text": MINE.format(28)},
        {"title": "CORRECTED - HARLOW TO BUY MINE STAKE", "text": MINE.format(38)},
    ),
}
LOOKALIKES = {
    "another day": (warning(), warning(day=12)),
    "another day, by its date too": tuple(
        {**warning(day=day), "date": f"2025-06-{day} {hour}:00"}
        for day, hour in ((11, 18), (12, 6))
    ),
    "another day, crawled at one time": tuple(
        {**warning(day=day), "date": f"2025-06-12 09:{day}"} for day in (11, 12)
    ),
    "another day, with more": (warning(), {**warning(), "text": warning(day=12)["text"] + TYPHOON}),
    "another day, with no titles": (warning(titled=False), warning(day=12, titled=False)),
    "another day, and each names the other's": tuple(
        {**warning(), "text": warning(day=a)["text"] + f"{b}日的雨量也很大。"}
        for a, b in ((11, 12), (12, 11))
    ),
    "another place": (warning(), warning("天津")),
    "another place, with no titles": (warning(titled=False), warning("天津", titled=False)),
    "another issue": tuple({"title": f"第{n}期交通简报", "text": REST} for n in (31, 32)),
    "another company": tuple(
        {"title": f"{name} SETS PAYOUT", "text": DIVIDEND}
        for name in ("HARLOW CORP", "DUNMORE INC")
    ),
    "one introduction, another job": (
        INTRODUCTION + "现招聘叉车司机，须持有效证件，能适应夜班。",
        INTRODUCTION + "财务部需要一名会计，负责往来对账和纳税申报。",
    ),
    "one introduction, another job, in English": tuple(
        f"{MINE.format(28)} We need {job}."
        for job in ("a driver to deliver ore by truck", "an accountant who prepares our payroll")
    ),
    "one form, another name": tuple(CERTIFICATE.format(name) for name in ("赵雷", "赵磊")),
    "one form under one title, another name": tuple(
        {"title": "在职证明", "text": CERTIFICATE.format(name)} for name in ("王建国", "刘晓梅")
    ),
    "a long form, another party": tuple(
        {
            "title": f"{name}采购合同",
            "text": f"本合同的买方为{name}，签字后生效。{article('form', 20)}",
        }
        for name in ("远帆物流", "青石建材")
    ),
    "a long form, another place in the title alone": tuple(
        {"title": f"{place}市城市管理条例", "text": article("form", 20)}
        for place in ("北京", "天津")
    ),
    "a long form, another day": tuple(
        {"title": "巡查记录", "text": f"本次巡查于3月{day}日进行。{article('form', 20)}"}
        for day in (4, 18)
    ),
    "a long form, other sums": tuple(
        {"title": "借款合同", "text": f"借款金额为{n}万元，年利率为{n / 8}%。{article('form', 20)}"}
        for n in (30, 42)
    ),
    "one gallery, another picture": tuple(
        {"title": f"图文：大桥通车现场之{scene}", "text": f"{FLASH}镜头里是{scene}。"}
        for scene in ("居民合影", "首班公交")
    ),
    "one blurb, other news": (
        {
            "title": "远帆物流开通冷链专线",
            "text": f"冷链专线每晚发车，海鲜次日清晨就能送到内陆的批发市场。{INTRODUCTION}",
        },
        {
            "title": "远帆物流捐建乡村图书室",
            "text": f"员工捐出的童书摆满了山村小学的图书室，孩子们课间都来借阅。{INTRODUCTION}",
        },
    ),
    "later news on the same background": (
        {"title": "青石镇跨河大桥正式通车", "text": f"5月2日，{FLASH}{REST}"},
        {
            "title": "货车撞坏护栏 大桥封闭检修",
            "text": f"5月19日夜里，一辆货车撞坏护栏，桥面封闭检修，过往车辆须绕行上游的水坝，恢复时间另行通知。{REST}",
        },
    ),
    "another year's ceremony": tuple(
        {**record, "date": day}
        for record, day in zip(
            VERSIONS["each with a quote of its own"], ("2024-05-02", "2025-05-01"), strict=True
        )
    ),
    "placeholders": ("No abstract is available for this article.",) * 2,
}


def is_one_story(first, second, **settings):
    found = [len(set(stories_in(pair, **settings).values())) for pair in ([first, second], [second, first])]  # fmt: skip
    assert found[0] == found[1]
    return found[0] == 1


@pytest.mark.parametrize("method", ["overlap", "news"])
@pytest.mark.parametrize("why", [*VERSIONS, *LOOKALIKES])
def test_prose(why, method):
    assert is_one_story(*(VERSIONS | LOOKALIKES)[why], method=method) == (why in VERSIONS)


@pytest.mark.parametrize(
    ("other", "is_one"),
    [
        ("一辆汽车每小时行驶75千米，2.5小时行驶多少千米？", True),
        ("3. 一辆汽车每小时行驶八十千米，4小时行驶多少千米", True),
        ("一辆汽车每小时行驶60千米，3小时后还剩多少千米？", False),
        ("一辆汽车每分钟行驶75千米，2小时行驶多少千米？", False),
    ],
)
def test_questions_share_a_story_if_only_their_figures_differ(other, is_one):
    first = "一辆汽车每小时行驶60千米，3小时行驶多少千米？"
    assert is_one_story(first, other, method="questions", subject="数学") == is_one


def test_a_question_on_another_picture_is_another_exercise():
    pair = (f'如图，求阴影部分的面积。<img src="figure{n}.png">' for n in (1, 2))
    assert not is_one_story(*pair, method="questions")


def test_a_paraphrase_that_stays_shares_a_story():
    kettle = "本装置通过温度传感器检测水温，当水温过高时自动切断电源，从而防止水壶干烧。"
    reworded = "该设备利用感温元件监测水的温度，一旦温度太高就自动断电，避免水壶被烧干。"
    texts = [kettle, reworded + "壶盖上还有指示灯。", kettle.replace("自动", "不会")]
    result = deduplicate(texts, method="semantic", stories=True)
    assert not result.duplicates
    assert list(map(result.story_of, result.documents)) == ["0", "0", "2"]


def test_nothing_more_is_removed_and_copies_come_with_their_keepers():
    given = [*planted(6), *articles(5)]
    assert stories_in(given) == firsts(given)
    assert deduplicate(given, stories=True).kept == deduplicate(given).kept


def test_an_article_that_recalls_a_flash_far_down_is_another_story():
    flash = {"title": "青石镇跨河大桥通车", "text": FLASH}
    later = {"title": "县里年底集中招商", "text": f"{article('park', 4)}\n{FLASH}"}
    assert stories_in([flash, later]) == {"0": "0", "1": "1"}


@pytest.mark.parametrize("titled", [True, False])
def test_a_roundup_ties_no_stories_together_in_any_order(titled):
    for given in permutations(roundup_and_items(titled)):
        stories = stories_in(given)
        assert len({stories[f"item{n}"] for n in range(3)}) == 3
        assert stories["roundup"] not in (stories["item1"], stories["item2"])


def test_settings_that_keep_records_apart_hold_for_stories():
    pair = [{**version("s", n), "site": site} for n, site in enumerate("ab")]
    assert is_one_story(*pair)
    assert not is_one_story(*pair, same="site")
    passage = article("passage")
    answers = ({"instruction": passage, "output": article(n, 1)[: 20 * n]} for n in (1, 4))
    assert not is_one_story(*answers)


def test_a_version_of_a_reference_is_in_its_story():
    result = deduplicate([version("s", 1)], against=[version("s", 0)], stories=True)
    assert [result.story_of(each) for each in result.keepers()] == ["s-v0"]


def test_stories_must_be_asked_for():
    result = deduplicate([FLASH])
    with pytest.raises(DedupError, match="stories=True"):
        result.story_of(result.documents[0])


def test_mark_writes_them(tmp_path):
    given = [version("s", 0), version("s", 1), copy(version("s", 1)), *articles(1)]
    marked = parse_jsonl(run("dedup", write_jsonl(tmp_path / "a.jsonl", given), "--mark").stdout)
    assert [(each["dedup"]["group"], each["dedup"]["story"]) for each in marked] == [
        ("s-v0", "s-v0"),
        ("s-v1", "s-v0"),
        ("s-v1", "s-v0"),
        ("a0", "a0"),
    ]
