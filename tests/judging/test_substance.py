"""Which differences are substance, under the methods for prose. All texts are invented."""

import json
import random
from pathlib import Path

import pytest

from benchmarks import planting
from es_dedup import Settings, compare, deduplicate
from es_dedup.documents import Document
from tests.corpus import article

pytestmark = pytest.mark.parametrize("method", ["overlap", "news"])

STORY = (
    "{day}，{city}水务局宣布，老城区供水管网的改造工程将{pace}推进，涉及12条街道。\n"
    "老城区的供水管大多铺设于上世纪八十年代，锈蚀严重，高峰时段的水压偏低，居民的反映十分强烈。"
    "临溪市此次改造将全部换用球墨铸铁管，并在主要的路口加装压力监测设备。\n"
    "工程采取分段施工的办法，停水前两天通过短信和小区的公告通知住户。施工期间，水务局将{help}送水车在附近待命，"
    "并为独居的老人提供上门送水的服务。改造完成了以后，顶楼住户用水难的问题也将得到解决。"
)
FILLED = {"day": "6月3日", "city": "临溪市", "pace": "加快", "help": "安排"}
ABSTRACT = (
    "Night shifts disturb the sleep of nurses, but little is known about the effect of short naps. "
    "We assigned nurses in three hospitals to a planned nap or to their usual break, and followed "
    "them for twelve weeks. Sleepiness fell in the nap group, and plasma {} was lower. Errors in "
    "giving medicine did not differ between the groups. A planned nap is a cheap way to reduce "
    "sleepiness on night shifts, and hospitals should consider making room for it."
)
PLAIN = ABSTRACT.format("cortisol")


def story(**changes):
    return STORY.format(**FILLED | changes)


def rewritten():
    return story().replace("工程采取分段施工的办法", "工程分段施工")


def outcome(first, second, method, **settings):
    verdict = compare(first, second, method=method, **settings).verdict
    return verdict.duplicate or verdict.reason


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ({}, {"day": "2026年6月3日"}, True),
        ({}, {"day": "昨天上午"}, True),
        ({"day": "今天"}, {"day": "昨日"}, True),
        ({"day": "昨天"}, {}, True),
        ({}, {"city": "我市"}, True),
        ({"city": "我市"}, {}, True),
        ({}, {"day": "6月4日"}, "figures"),
        ({"day": "2025年6月3日"}, {"day": "2026年6月3日"}, "figures"),
        ({"day": "今天"}, {"day": "明天"}, "wording"),
        ({"day": "昨天上午"}, {"day": "昨天下午"}, "opposite"),
        ({"city": "我市"}, {"city": "南京市"}, "names"),
    ],
)
def test_setting_the_scene_is_harmless_and_another_scene_is_not(first, second, expected, method):
    assert outcome(story(**first), story(**second), method) == expected


@pytest.mark.parametrize("change", [{"pace": "放缓"}, {"help": "撤走"}, {"help": "暂缓安排"}])
@pytest.mark.parametrize("seed", range(5))
def test_harmless_edits_excuse_nothing(change, seed, method):
    def thinned(text):
        rng = random.Random(seed)
        return "".join(each for each in text if each not in "的了" or rng.random() < 0.5)

    assert outcome(story(), thinned(story()), method) is True
    assert outcome(story(), thinned(story(**change)), method) is not True


def test_a_word_put_for_another_tells_in_a_rewritten_text(method):
    assert outcome(story(), rewritten(), method) is True
    assert outcome(story(), rewritten().replace("加快", "放缓"), method) == "wording"


def test_slips_and_function_words_that_stand_together(method):
    edited = story().replace("的问题也", "之问提还").replace("工程采取", "而工成采取")
    assert outcome(story(), edited, method) is True
    texts = [article(f"slips {n}", 6) for n in range(60)]
    pairs = [(text, planting.mistyped(text, random.Random(n))) for n, text in enumerate(texts)]
    assert sum(outcome(*pair, method) is True for pair in pairs) >= 54


def test_a_short_story_passes_under_a_long_footer(method):
    short = story().split("\n")[1]
    footer = (
        "\n责任编辑：周平\n免责声明：本文仅代表作者个人观点，与本网站无关。其原创性以及文中陈述的内容未经本站证实，"
        "本站对其真实性、完整性、及时性不作任何保证或承诺，请读者仅作参考，并请自行核实相关内容。"
        "未经书面授权不得转载，如有侵权请联系我们删除。"
    )
    assert [pair.id for pair in deduplicate([short, short + footer], method=method).duplicates] == [
        "1"
    ]


def test_a_dateline_parts_two_days_short_bulletins(method):
    bulletin = "海城财经讯 北京时间{}月1日消息，央行今日宣布维持基准利率不变，符合市场预期，本币汇率小幅走低。"
    assert outcome(bulletin.format(2), bulletin.format(3), method) is not True


def test_a_change_in_a_shared_notice_is_read(method):
    notice = story() + "\n本文版权归本站所有，{}转载，转载时请注明出处。"
    assert outcome(notice.format("允许"), notice.format("禁止"), method) is not True


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (ABSTRACT.format("Ca2+"), ABSTRACT.format("Ca(2+)")),
        (ABSTRACT.format("growth hormone"), ABSTRACT.format("growth hormone (GH)")),
        (PLAIN + '<img src="/u/a-300x200.jpg">', PLAIN + '<img src="/u/a-1024x768.jpg">'),
        ("def step(a):\n    return a+1\n", "def step(a):\r\n\treturn a + 1\r\n"),
        (f"<b>Night</b>{PLAIN[5:]}" * 3, PLAIN.replace("nurses", "<b>nurses</b>") * 3),
    ],
)
def test_form_without_meaning(first, second, method):
    assert outcome(first, second, method) is True


ROW = "<table><tr><td>Basic plan</td><td>{}</td><td>{}</td></tr></table>"
METHODS = "\n".join(f"        self.part{n} = {{0}}load(name, {n})" for n in range(6))


@pytest.mark.parametrize(
    ("first", "second", "reason"),
    [
        (ROW.format(12, ""), ROW.format("", 12), "layout"),
        ("item,debit,credit\nrent,500,\nfee,,20", "item,debit,credit\nrent,,500\nfee,20,", "layout"),
        ("tls:\n  on: true\n  log:\n    on: no\n  old: no", "tls:\n  on: true\n  log:\n    on: no\n    old: no", "code"),
        (f"{PLAIN}\n" * 30 + METHODS.format("await "), f"{PLAIN}\n" * 30 + METHODS.format(""), "code"),
        (f"{PLAIN}\n```\nload(a)\nsave(a)\n```", f"{PLAIN}\n```\nload(a)\n```", "code"),
        (PLAIN, PLAIN.replace("a cheap", "<s>a cheap</s>"), "marked"),
        (PLAIN.replace("a cheap", "~~a cheap~~"), PLAIN, "marked"),
        ({"text": PLAIN}, {"title": "RETRACTED: Naps at night", "text": PLAIN}, "correction"),
    ],
)  # fmt: skip
def test_form_with_meaning(first, second, reason, method):
    assert outcome(first, second, method) == reason


@pytest.mark.parametrize(
    "text", ["[No abstract available]", "N/A", "（暂无摘要）", "<p>No abstract.</p>"]
)
def test_a_placeholder_is_no_ones_copy(text, method):
    works = [{"title": "Preface", "text": text, "doi": f"10.1000/{n}"} for n in range(3)]
    for name in (method, "questions"):
        assert not deduplicate(works, method=name).duplicates
    assert outcome(*works[:2], method) == "placeholder"
    assert outcome("No content is king here.", "No content is king here!", method) is True


def test_the_shared_kinds_that_must_stay_do_so_under_both_methods(method):
    lines = (Path(__file__).parents[1] / "cases" / "kinds.jsonl").read_text("utf-8").splitlines()
    distinct = [case for case in map(json.loads, lines) if not case["duplicate"]]
    assert [c["why"] for c in distinct if outcome(c["first"], c["second"], method) is True] == []


def test_a_cut_that_splits_its_neighbours_otherwise(method):
    method = Settings(method=method, threshold=0.3).build_method()
    keeper, document = (
        Document({}, text=text) for text in ("记者刘川伦敦报道\n南非", "记者刘川伦敦报，")
    )
    assert method.judge(document, keeper).score > 0.3


def test_any_edit_gets_a_verdict_whose_differences_lie_in_the_texts(method):
    rng = random.Random(0)
    pieces = [
        *"，。：（）\n“%|的了不他一3B😀²",
        "<b>",
        "昨日",
        "2019年",
        "表示",
        "not ",
        "记者",
        "",
    ]
    method = Settings(method=method, threshold=0.3).build_method()
    for _ in range(1500):
        start = rng.randrange(100)
        first = second = story()[start : start + rng.choice([15, 40, 150])]
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(second) + 1)
            second = second[:at] + rng.choice(pieces) + second[at + rng.randrange(6) :]
        document, keeper = Document({}, text=second), Document({}, text=first)
        details = method.explain(document, keeper, method.judge(document, keeper))
        for row in details.get("differences", ()):
            assert 0 <= min(row.get("at", [0])) <= max(row.get("at", [0])) <= len(second)
            assert max(row.get("keeper_at", [0])) <= len(first)


@pytest.mark.parametrize(
    ("speaker", "expected"),
    [
        ("南京市水务局副局长在发布会上介绍，", True),
        ("据南京日报报道，", True),
        ("通告称，", True),
        ("南京市水务集团（简称“南水集团”）介绍，", True),
        ("局长（已被免职）介绍，", "passage"),
        ("局长已被免职——水务局介绍，", "passage"),
        ("南京市也是这样，", "names"),
    ],
)
def test_a_source_may_be_spelled_out(speaker, expected, method):
    second = story().replace("工程采取", f"{speaker}工程采取")
    assert outcome(story(), second, method) == expected


def test_another_speaker_tells(method):
    first, second = (
        story().replace("工程采取", f"{who}市水务局介绍，工程采取") for who in ("南京", "杭州")
    )
    assert outcome(first, second, method) == "names"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("老城区的供水管大多铺设于", "老城区管网多是铺设于", True),
        ("球墨铸铁管", "进口球墨铸铁管", "wording"),
        ("锈蚀严重，", "锈蚀严重，南京、", "names"),
        ("将全部换用", "可能将全部换用", "wording"),
        ("压力监测设备", "压力监测设备，承包商因资金短缺拖欠工资", "passage"),
        ("压力监测设备", "压力监测设备，费用自理", "passage"),
        ("压力监测设备。", "压力监测设备。局长已辞职。", "passage"),
    ],
)
def test_what_a_rewritten_text_may_add(old, new, expected, method):
    assert old in rewritten()
    assert outcome(story(), rewritten().replace(old, new), method, threshold=0.7) == expected


def test_only_the_lead_may_gain_a_date(method):
    assert outcome(story(day="").lstrip("，"), story(), method) is True
    assert outcome(story(), story().replace("停水前", "7月9日停水前"), method) == "figures"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [("严重", "严众", True), ("魏志国", "卫志国", False)],
)
def test_a_slip_may_look_like_a_name_but_is_never_in_one(old, new, expected, method):
    first = story().replace("独居的老人", "住户魏志国")
    assert (outcome(first, first.replace(old, new), method) is True) == expected


def test_two_letters_exchanged_in_a_word_that_no_dictionary_has(method):
    first = ABSTRACT.format("orexinergic tone")
    assert outcome(first, first.replace("orexinergic", "orexinregic"), method) is True
    assert outcome(first, first.replace("orexinergic", "orexigergic"), method) is not True


@pytest.mark.parametrize("names", [("黄英洋", "徐芳静"), ("刘艳桂", "胡桂磊")])
@pytest.mark.parametrize("page", ["{}", "北岭新闻网5月27日讯（记者 许青禾）{}（责任编辑：沈一帆）"])
def test_a_name_counts_in_an_opening_that_looks_like_a_dateline(names, page, method):
    notice = (
        "{}：本院受理原告{}诉你民间借贷纠纷一案，案号为（2023）临894民初19776号。"
        "因你下落不明，现依法向你公告送达起诉状副本、应诉通知书及开庭传票。"
    )
    pair = notice.format("黄英洋", "胡桂磊"), page.format(notice.format(*names))
    assert True not in (outcome(*pair, method), outcome(*pair[::-1], method))


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        (story(), "安排", "暂缓安排"),
        (story(), "加装", "假装加装"),
        (PLAIN, "and followed", "and ceased followed"),
    ],
)
def test_a_word_left_out_tells_if_it_may_govern_the_next(text, old, new, method):
    assert outcome(text.replace(old, new), text, method) == "wording"


@pytest.mark.parametrize(
    ("text", "added"),
    [
        (PLAIN * 2, " The north ward will close in the spring, a union spokesman said."),
        (story() * 2, "水务局将根据居民的反映完善供水管网的改造工程，尽快公布方案。"),
        (story(), "\n注：工程已停"),
    ],
)
def test_a_sentence_of_its_own_tells_whatever_words_it_shares(text, added, method):
    assert outcome(text, text + added, method) in ("wording", "passage", "names")


@pytest.mark.parametrize(
    ("titles", "expected"),
    [
        (("远帆物流采购合同", "青石建材采购合同"), "titles_differ"),
        (("Service agreement with Northgate", "Service agreement with Eastbrook"), "titles_differ"),
        (("老城区供水管网将改造", "老城区街道将改造"), True),
    ],
)
def test_titles_that_name_other_parties_part_one_long_text(titles, expected, method):
    first, second = ({"title": title, "text": story() * 3} for title in titles)
    assert outcome(first, second, method) == expected
