"""One or two small edits in an invented text."""

from itertools import combinations, permutations

import pytest

from es_dedup import compare

NEWS = (
    "市交通运输局通报，地铁3号线二期全长18.6公里，共设车站14座，总投资约126亿元，预计明年年底开通运营。\n"
    "市交通运输局局长孙立新表示，从东湖新区到火车站的时间将缩短至25分钟。今年以来，建设单位加快了设备的安装，"
    "同时对占用的道路进行恢复，下周将封闭两个路口。施工方应在十日内书面向街道提交方案，上周的抽检结果均符合规定。\n"
    "针对市民关心的票价问题，孙立新说，老年人和学生继续享受优惠。"
    "票价2元，客流与票价呈负相关。居民曾多次投诉噪音。"
)
REPORT = (
    "The council approved a plan to rebuild the bridge, which was closed last year. The work will "
    "cost about 14 million pounds, and traffic on the north bank fell by 12 percent. Residents may "
    "use a ferry or a footbridge while it is shut. Contractors are invited to bid this year, and "
    "most buses will be diverted through Mill Lane. Opposition members supported the plan."
)


def removals(text, old, new):
    assert old in text
    pair = text, text.replace(old, new, 1)
    return [compare(*each).verdict.duplicate for each in (pair, pair[::-1])]


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        *((NEWS, "明年", each) for each in ("今年", "后年")),
        *((NEWS, "今年以来", each) for each in ("去年以来", "本月以来")),
        *((NEWS, "下周", each) for each in ("本周", "明天", "下月")),
        (NEWS, "上周", "本周"),
        (NEWS, "缩短至", "缩短"),
        (NEWS, "缩短至", "缩短了"),
        (NEWS, "总投资", "已投资"),
        (NEWS, "东湖新区到火车站", "火车站到东湖新区"),
        (NEWS, "局局长", "局副局长"),
        (NEWS, "开通运营", "开通试运营"),
        (NEWS, "火车站", "火车南站"),
        (NEWS, "孙立新说", "李国华说"),
        (NEWS, "同时", "随后"),
        (NEWS, "十日内", "十个工作日内"),
        (NEWS, "向街道", "与街道"),
        (NEWS, "均符合", "基本符合"),
        (NEWS, "负相关", "正相关"),
        (NEWS.replace("封闭两个路口", "收购两家商铺"), "收购", "没收"),
        (NEWS.replace("提交方案", "批准方案"), "批准", "准备"),
        (NEWS, "2元，", "2元起，"),
        (NEWS, "多次投诉", "多次被投诉"),
        *((REPORT, "last year", each) for each in ("this year", "last week", "yesterday")),
        (REPORT, "this year", "next year"),
        (NEWS, "下周将封闭", "下周将暂缓在东湖封闭"),
        (REPORT, "it is shut", "it was shut"),
        (REPORT, "will cost", "has cost"),
        (REPORT, "members supported", "members support"),
        (f"{REPORT} The builder has a licence.", "has a", "had a"),
        (REPORT, "will be diverted", "were diverted"),
        (REPORT, "fell by", "fell to"),
        (REPORT, "ferry or", "ferry and"),
        (REPORT, "most buses", "buses"),
        (REPORT, "approved", "has yet to approve"),
        (REPORT, "members supported", "members were supported"),
        (REPORT.replace("invited to bid", "helping them"), "helping them", "helped by them"),
        (REPORT.replace("Contractors are", "Carter is"), "Carter", "Cartor"),
        (NEWS, "票价2元", "票价每公里2元"),
        (NEWS, "孙立新表示", "孙立新的秘书表示"),
        (REPORT, "million pounds,", "million pounds a year,"),
        (REPORT, "Mill Lane", "South Mill Lane"),
        (REPORT, "a footbridge", "a footbridge in summer"),
        (REPORT, "be diverted", "be diverted at night"),
        (REPORT.replace("Lane. ", "Lane.\n"), "Mill Lane.", "Mill Lane in winter."),
        (NEWS.replace("票价2元", "该卡有效"), "卡有效", "卡对儿童有效"),
    ],
    ids=lambda value: value[:8],
)
def test_another_time_party_or_amount_tells(text, old, new):
    assert removals(text, old, new) == [False, False]


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        (NEWS, "14座，", "14座，其中换乘站3座，"),
        (NEWS, "优惠。", "优惠。有市民表示，票价太贵。"),
        (NEWS, "噪音。", "噪音。街道将封闭车站。"),
        (NEWS, "噪音。", "噪音，街道将封闭车站。"),
        (REPORT, "the plan.", "the plan, residents supported the ferry."),
        (NEWS, "噪音。", "噪音。\n（注：该方案已被撤销）"),
        (NEWS, "市交通运输局通报", "工程取消\n市交通运输局通报"),
        (REPORT, "the plan.", "the plan.\nThis story was retracted."),
        (REPORT, "the plan.", "the plan. Residents supported the ferry."),
        (NEWS, "向街道", "向街道和交通运输局"),
        (NEWS, "居民曾", "东湖新区居民曾"),
        (NEWS, "学生继续", "学生、居民继续"),
        (NEWS, "下周将", "针对噪音将"),
        (NEWS, "居民曾", "居民去年曾"),
        (NEWS, "继续享受", "周五继续享受"),
        (NEWS, "均符合规定", "均符合国家规定"),
        (NEWS.replace("多次投诉", "是全市最早投诉"), "全市", "全国"),
        (NEWS.replace("下周将", "明天"), "明天", "已"),
        (REPORT, "be diverted", "be diverted tomorrow"),
        (REPORT, "Residents may", "North bank residents may"),
        (REPORT, "members supported", "members and the council supported"),
        (REPORT, "most buses", "most ferry buses"),
    ],
    ids=lambda value: value[:8],
)
def test_an_addition_tells_though_the_keeper_has_most_of_its_words(text, old, new):
    assert not removals(text, old, new)[0]


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        (NEWS, "加快", "加速"),
        (NEWS, "安装", "按装"),
        (NEWS, "关心", "关注"),
        (NEWS, "上周", "日前"),
        (f"{REPORT} The U.S. paid for it.", "The council", "The U.S. council"),
        (NEWS.replace("老年人和", "中国老年人和"), "中国老年人", "老年人"),
        (NEWS, "噪音。", "噪音。\n想知道更多消息？欢迎关注我们！"),
        (NEWS, "运营。\n", "运营。\n工人正在铺轨。（受访者供图）\n"),
        (NEWS, "针对市民", "三、针对市民"),
        (
            NEWS,
            "噪音。",
            "噪音。\n相关新闻：\n高铁新站下月启用 可直达12个城市\n老旧小区加装电梯不再需要全楼同意",
        ),
        (REPORT, "supported", "backed"),
    ],
    ids=lambda value: value[:8],
)
def test_a_copy_edit_does_not(text, old, new):
    assert removals(text, old, new) == [True, True]


@pytest.mark.parametrize(
    ("label", "other", "is_copy"),
    [("三、", "此外，", True), ("答：", "他表示，", True), ("三、", "四、", False)],
)
def test_a_label_may_give_way_to_words_but_not_to_another(label, other, is_copy):
    first, second = (NEWS.replace("针对市民", f"{each}针对市民") for each in (label, other))
    assert compare(first, second).verdict.duplicate == is_copy


@pytest.mark.parametrize("words", [("定金", "订金"), ("期中考试", "期终考试"), ("治癌", "致癌")])
def test_a_word_that_sounds_the_same_is_no_slip(words):
    assert removals(NEWS.replace("票价问题", f"{words[0]}问题"), *words) == [False, False]


@pytest.mark.parametrize(
    "names",
    [("华泰医院", "花泰医院"), ("富源小区", "富元小区"), ("新锐建设公司", "新瑞建设公司")],
)
def test_a_name_that_happens_to_be_a_word_has_no_slips(names):
    assert removals(NEWS.replace("向街道", f"向{names[0]}"), *names) == [False, False]


@pytest.mark.parametrize(
    ("text", "place", "words", "other_words"),
    [
        (NEWS, "均符合", "不都符合", "都不符合"),
        (NEWS, "均符合", "不都符合", "不符合"),
        (NEWS, "均符合", "不完全符合", "不符合"),
        (NEWS, "均符合", "没有全部符合", "全部没有符合"),
        (REPORT, "are invited to", "are not told to", "are told not to"),
        (REPORT, "are invited", "are not yet invited", "are not invited"),
        (REPORT, "is shut", "is not fully open", "is not open"),
    ],
    ids=lambda value: value[:16],
)
def test_the_word_after_a_negation_may_not_come_go_or_move(text, place, words, other_words):
    assert removals(text.replace(place, words), words, other_words) == [False, False]


@pytest.mark.parametrize("words", [("未进行恢复", "未恢复"), ("也没有恢复", "没有恢复")])
def test_an_empty_word_beside_a_negation_may(words):
    assert removals(NEWS.replace("进行恢复", words[0]), *words) == [True, True]


def test_a_verb_before_a_verb_tells_in_a_rewritten_text():
    rewritten = NEWS.replace("了设备的安装，同时对占用的道路", "安装，同时对道路")
    assert compare(NEWS, rewritten).verdict.reworded
    assert not compare(NEWS, rewritten.replace("继续享受", "继续放弃享受")).verdict.duplicate


TELLING = {
    NEWS: [
        ("均符合规定", "存在多处隐患"),
        ("继续享受优惠", "须购买全价票"),
        ("加快了设备的安装", "遇到资金困难"),
        ("开通运营", "分段开通运营"),
        ("提交方案，", "提交方案，逾期罚款，"),
        ("噪音。", "噪音。工程已经停工。"),
        ("老年人和", "本市户籍的老年人和"),
        ("多次投诉噪音", "继续占用道路"),
    ],
    REPORT: [
        ("supported the plan", "walked out in protest"),
        ("may use a ferry or a footbridge", "must make their own way"),
        ("Residents", "Disabled residents"),
        ("most buses", "most school buses"),
        ("to rebuild the bridge", "to use a footbridge"),
        ("Mill Lane.", "Mill Lane, adding an hour."),
        ("last year.", "last year. The mayor was arrested."),
    ],
}


@pytest.mark.parametrize("text", TELLING, ids=["chinese", "english"])
@pytest.mark.parametrize("count", [1, 2, 3])
def test_edits_that_tell_do_not_excuse_each_other(text, count):
    for edits in combinations(TELLING[text], count):
        edited = text
        for old, new in edits:
            assert old in edited
            edited = edited.replace(old, new)
        assert compare(text, edited, threshold=0.6).verdict.variant, edits


@pytest.mark.parametrize(
    "copy",
    [
        NEWS.replace("东湖新区到", "新区到").replace("市民关心的票价", "票价"),
        NEWS.replace("今年以来", "孙立新介绍，今年以来").replace("票价2元", "孙立新称，票价2元"),
    ],
    ids=["words left out", "speakers named"],
)
def test_small_harmless_changes_excuse_nothing(copy):
    assert compare(NEWS, copy).verdict.duplicate
    for edit in TELLING[NEWS]:
        assert compare(NEWS, copy.replace(*edit), threshold=0.6).verdict.variant, edit


MEETING = (
    "老城区的供水管大多铺设于上世纪八十年代，锈蚀严重，高峰时段的水压偏低。工程采取分段施工的办法，停水前两天通过短信通知住户。"
    "物业公司负责人和居委会主任孙立新参加了会议，市水务局、区住建局和监理方也派人到场。改造完成以后，顶楼用水难的问题也将得到解决。"
)
VISIT = (
    " The fire service and the county police met union leaders and the plant manager Alan Reed at "
    "the site, with the insurer. Work on the roof starts in the autumn and should take most of the "
    "winter. Orders from regular customers are being filled by a partner in Portugal until then. "
)
PARTIES = {
    MEETING: ["物业公司负责人", "居委会主任孙立新", "市水务局", "监理方"],
    VISIT: ["the fire service", "union leaders", "the plant manager Alan Reed", "the insurer"],
}


@pytest.mark.parametrize(
    ("text", "sentence"),
    [
        (MEETING, "{}表示，费用应由{}承担。"),
        (MEETING, "法院判决{}赔偿{}的全部损失。"),
        (MEETING, "{}负责出资，{}负责验收。"),
        (VISIT, "Later {} blamed {} for the blaze."),
        (VISIT, "A court ordered {} to pay the costs of {} in full."),
    ],
    ids=lambda value: value[:8],
)
@pytest.mark.parametrize("page", ["{sentence}{text}", "{text}{sentence}"])
def test_a_party_tells_in_the_place_of_another_though_the_keeper_names_both(text, sentence, page):
    pages = {
        parties: page.format(sentence=sentence.format(*parties), text=text)
        for parties in permutations(PARTIES[text], 2)
    }
    for first, second in permutations(pages, 2):
        verdict = compare(pages[first], pages[second], threshold=0.6).verdict
        assert verdict.variant, (first, second)


def test_two_limits_that_are_left_out_do_not_excuse_each_other():
    limited = REPORT.replace("be diverted", "be diverted at night")
    limited = limited.replace("a footbridge", "a footbridge in summer")
    assert compare(limited, REPORT).verdict.variant


@pytest.mark.parametrize("opening", ["东郊居民代表", "一名退休司机"])
def test_another_dateline_excuses_no_other_opening(opening):
    text = NEWS.split("\n", 1)[1].removeprefix("市交通运输局局长孙立新表示，")
    pair = (
        f"新华社北京5月3日电 几位沿线商户估计{text}",
        f"东川日报讯（记者 林舟）{opening}估计{text}",
    )
    assert compare(*pair).verdict.variant


def test_a_figure_put_for_another_tells_though_the_keeper_has_it_elsewhere():
    assert compare(NEWS, NEWS.replace("3号线二期", "3号线126期延长段")).verdict.reason == "figures"


@pytest.mark.parametrize("names", [("全部", "北部"), ("消息", "利息"), ("星海争霸", "星际争霸")])
def test_a_word_changed_throughout_is_one_edit(names):
    text = NEWS.replace("票价问题", "《{0}》列车").replace("噪音", "《{0}》和《星际争霸》的广告")
    assert compare(*map(text.format, names)).verdict.variant


def test_a_size_in_a_title_tells_though_the_text_has_its_digit():
    keeper, other = (
        {"title": title, "text": NEWS} for title in ("新款读卡器上市", "新款4GB读卡器上市")
    )
    assert compare(keeper, other).verdict.reason == "figures"


def test_a_sign_in_a_gallerys_title_is_no_word_of_its_own():
    pages = [{"title": f"{tag}地铁客流增长20%", "text": NEWS} for tag in ("组图", "组图：看")]
    assert compare(*pages).verdict.duplicate


def test_no_noun_of_the_keepers_may_be_put_before_another():
    nouns = ["车站", "设备", "道路", "路口", "方案", "票价", "学生", "居民", "噪音"]
    for added, noun in permutations(nouns, 2):
        head, _, tail = NEWS.rpartition(noun)
        assert compare(NEWS, head + added + noun + tail).verdict.variant, (added, noun)
