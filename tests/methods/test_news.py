"""The `news` cascade. Its cases run on both stores in test_cases.py. All texts are invented."""

import random
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from benchmarks.news import rewrite
from benchmarks.planting import plant, recall
from es_dedup import DedupIndex, Settings, compare, deduplicate
from es_dedup.errors import IndexMismatchError, InputError, SettingsError
from es_dedup.judging.titles import without_noise
from tests.corpus import article, sentence
from tests.helpers import keepers_of, parse_jsonl, read_jsonl, run

EXAMPLE = Path(__file__).parents[2] / "examples" / "news.jsonl"
EXAMPLES = {record["id"]: record for record in read_jsonl(EXAMPLE)}
TRAM, MATCH, REWRITE = (EXAMPLES[name] for name in ("tram", "volleyball", "volleyball-rewrite"))
REMOVED = {
    "tram-portal": ("tram", "simhash"),
    "volleyball-rewrite": ("volleyball", "title"),
    "tram-excerpt": ("tram", "body"),
}


def story(title, text, **more):
    return {"title": title, "text": text, **more}


def outcome(first, second, **settings):
    """Whether `second` is removed and why. Retrieval must find what `compare` does."""
    verdict = compare(first, second, method="news", **settings).verdict
    removed = deduplicate([first, second], method="news", **settings).duplicates
    assert [pair.reason for pair in removed] == [verdict.reason] * verdict.duplicate
    return verdict.duplicate, verdict.reason


def removals(result):
    return {pair.id: (pair.duplicate_of, pair.reason) for pair in result.duplicates}


def corpus(count):
    """Articles under titles that are drawn from their text."""
    texts = [article(f"news {n}") for n in range(count)]
    return [story(text[:16], text, id=f"n{n}") for n, text in enumerate(texts)]


def test_each_duplicate_names_its_pass_and_the_summary_is_a_funnel():
    result = deduplicate(list(EXAMPLES.values()), method="news")
    assert removals(result) == REMOVED
    assert result.summary.funnel() == {
        "体育": [3, 3, 2, 2],
        "社会": [4, 3, 3, 3],
        "财经": [5, 5, 5, 4],
    }


def test_the_command_prints_the_funnel():
    done = run("dedup", EXAMPLE, "--method", "news", "--duplicates", "-")
    rows = parse_jsonl(done.stdout)
    assert {row["id"]: (row["duplicate_of"], row["reason"]) for row in rows} == REMOVED
    assert (rows[0]["distance"], rows[0]["title_similarity"]) == (0, 1)
    assert ["all", "12", "11", "10", "9"] in map(str.split, done.stderr.splitlines())


@pytest.mark.parametrize("keep", ["earliest:date", "source=海城晚报,东川新闻网"])
def test_keep_prefers_a_date_or_a_source(keep):
    assert keepers_of(deduplicate([MATCH, REWRITE], method="news", keep=keep)) == {
        "volleyball": "volleyball-rewrite"
    }


@pytest.mark.parametrize(
    ("title", "clean"),
    [
        ("大桥通车(组图)", "大桥通车"),
        ("【视频】大桥通车（高清组图）", "大桥通车"),
        ("组图：大桥通车[多图]", "大桥通车"),
        ("大橋通車(組圖)", "大橋通車"),
        ("大桥通车_本地_东川新闻网", "大桥通车"),
        ("大桥通车-海城晚报", "大桥通车"),
        ("<b>大桥通车</b> | example.com", "大桥通车"),
        ("UPDATE 2-Bridge opens - Northern Times", "Bridge opens"),
        *(
            (title, title)
            for title in (
                "展位图(广州)",
                "专访(下)",
                "天气预报_上海",
                "主队3-0获胜",
                "东川新闻网",
                "教育部：今秋起实行注册制",
                "Talks are difficult - central bank",
            )
        ),
    ],
)
def test_title_noise_is_form(title, clean):
    assert without_noise(title).strip() == clean


def test_users_add_their_own_title_noise():
    first, second = story("大桥今天正式通车", ""), story("桥城发布 大桥今天正式通车", "")
    assert outcome(first, second) == (False, "titles_differ")
    assert outcome(first, second, news={"title_noise": ["桥城发布"]}) == (True, "title")


INTRODUCTION, BLURB = article("introduction", 2), article("blurb", 4)
LEGEND = "注：红色字体为新增伤病，绿色字体为伤愈复出，带问号的球员能否出场尚不确定，名单以临场公布为准，仅供读者参考。"
DIVIDEND = "Qtly div five cts vs five cts prior\n Pay July 15\n Record June 30"
LINKS = "相关阅读 [英超赔率回顾] [德甲赔率回顾] [西甲赔率回顾] [意甲赔率回顾] [法甲赔率回顾] 点击进入专题查看更多图表 欢迎下载手机客户端 订阅每周赛程提醒"
WORKS = "沿江步道的改造工程将在雨季结束后开始，施工期间部分路段的限速会降低，请往来车辆留意现场的指示牌。靠近码头的停车场照常开放，附近商户的营业时间不受影响，公交线路暂时绕行滨河大道，沿途站点另行公告。"
RAIN = "Rainfall in the past day was recorded in these areas of the soybean belt, the weather office said: Northfield {}, Eastbrook {}, Southgate {}, Westmere nil."
DEAL = "Harbour Mills said it has agreed to sell its packaging unit to {} for an undisclosed sum. The unit makes cartons for dairies and bakeries across the region, and the sale is expected to close in the autumn after regulators have reviewed it."


@pytest.mark.parametrize(
    ("first", "second", "reason"),
    [
        pytest.param(
            story("每日简报", INTRODUCTION + article("monday", 1)),
            story("每日简报", INTRODUCTION + article("tuesday", 1)),
            "names",
            id="a column with a long standing introduction",
        ),
        pytest.param(
            TRAM,
            story(TRAM["title"], TRAM["text"] + article("update", 1)),
            "contains",
            id="a rolling update that adds much",
        ),
        pytest.param(
            story("相机促销", f"{BLURB}店里这款相机的售价是7999元。"),
            story("相机促销", f"{BLURB}假期过后经销商只要7450元就肯出货。"),
            "figures",
            id="another price in other words",
        ),
        pytest.param(
            story("SOY RAINFALL", RAIN.format("4.5 mm", "nil", "nil")),
            story("SOY RAINFALL", RAIN.format("nil", "nil", "8.2 mm")),
            "wording",
            id="a table with its figures in other cells",
        ),
        pytest.param(
            story("HARBOUR MILLS SETS QUARTERLY", DIVIDEND),
            story("NORTHFIELD BANK SETS QUARTERLY", DIVIDEND),
            "titles_differ",
            id="equal bodies that name no company",
        ),
        pytest.param(
            story("江湾队中场损失严重", LEGEND),
            story("北岭队门将停赛两轮", LEGEND),
            "titles_differ",
            id="a table's legend",
        ),
        pytest.param(
            story("专家分析本轮走势", f"{BLURB}\n{LINKS}"),
            story("本周号码分布", LINKS),
            "titles_differ",
            id="a picture page with only the site's links",
        ),
        pytest.param(
            story("专家分析本轮走势", f"{BLURB}\n{LINKS}"),
            story("图表：本周号码分布", LINKS),
            "picture",
            id="the same under a title that says so",
        ),
        pytest.param(
            story("沿江步道改造工程雨季结束后开始 市民叫好", f"{WORKS}\n{LINKS}"),
            story("本周号码分布", LINKS),
            "titles_differ",
            id="the links that end a short item",
        ),
        pytest.param(
            story("本赛季西甲主场赔率完整回顾", f"{INTRODUCTION}\n{LINKS}"),
            story("本赛季德甲主场赔率完整回顾", f"{INTRODUCTION}\n{LINKS}"),
            "names",
            id="parts of a series",
        ),
        pytest.param(
            story(
                "教育展上海展位图",
                f"{BLURB}下图标出上海会场各个展位。{INTRODUCTION}上海和广州都有会场。",
            ),
            story(
                "教育展广州展位图",
                f"{BLURB}下图标出广州会场各个展位。{INTRODUCTION}上海和广州都有会场。",
            ),
            "names",
            id="one template, another place",
        ),
        pytest.param(
            story("HARBOUR MILLS TO SELL UNIT", DEAL.format("Oakline")),
            story("CORRECTED - HARBOUR MILLS TO SELL UNIT", DEAL.format("Oakline")),
            "correction",
            id="a correction",
        ),
        pytest.param(
            {**MATCH, "title": "江湾女排逆转卫冕冠军 闯入联赛决赛第1轮"},
            {**REWRITE, "title": "江湾女排逆转卫冕冠军 闯入联赛决赛第2轮"},
            "figures",
            id="another figure in the title",
        ),
        pytest.param(
            MATCH,
            {**REWRITE, "title": "陆小满拦网建功"},
            "below_threshold",
            id="a rewrite with no similar title",
        ),
    ],
)
def test_look_alikes_stay(first, second, reason):
    assert outcome(first, second) == (False, reason)


def test_a_rewrite_under_a_columns_name_goes_if_its_words_are_the_keepers():
    assert outcome({**MATCH, "title": "体坛快报"}, {**REWRITE, "title": "体坛快报"}) == (
        True,
        "title",
    )


def test_a_years_columns_with_one_footer_all_stay():
    rng = random.Random(1)
    columns = [story("每日简报", sentence(rng) + sentence(rng) + BLURB) for _ in range(365)]
    assert not deduplicate(columns, method="news").duplicates


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ({"text": TRAM["text"]}, TRAM["text"], (True, "simhash")),
        (TRAM, {"text": EXAMPLES["tram-excerpt"]["text"], "title": None}, (True, "body")),
        ({"title": TRAM["title"]}, {"title": TRAM["title"] + "(图)"}, (True, "title")),
        (TRAM, story(TRAM["title"], "<p> </p>"), (True, "title")),
        ({"title": TRAM["title"]}, TRAM, (False, "below_threshold")),
        (story("每日简报", BLURB), story("每日简报", ""), (False, "few_words")),
        ({"title": "江湾队战胜北岭队"}, {"title": "北岭队战胜江湾队"}, (False, "titles_differ")),
        (story("", ""), story("", ""), (False, "empty")),
    ],
)
def test_a_record_is_judged_on_what_it_has(first, second, expected):
    assert outcome(first, second) == expected


def test_a_body_under_another_name_is_an_error():
    with pytest.raises(InputError, match="text_field"):
        deduplicate([{"title": "每日简报", "page": {"content": BLURB}}], method="news")


@pytest.mark.parametrize("field", ["title", "category"])
def test_a_field_that_is_not_text_rejects_only_its_record(field):
    rejected = []
    result = deduplicate(
        [{**TRAM, field: {"a": 1}}, MATCH], method="news", on_reject=rejected.append
    )
    assert result.kept == [MATCH]
    assert field in rejected[0].message


def test_thresholds_can_be_set_for_a_class():
    assert outcome(MATCH, REWRITE, news={"classes": {"财经": {"support": 0.8}}})[0]
    for strict in ({"support": 0.8}, {"threshold": 0.95}, {"title_threshold": 0.9, "distance": 0}):
        assert not outcome(MATCH, REWRITE, news={"classes": {"体育": strict}})[0]
        assert not outcome(MATCH, REWRITE, threshold=strict.pop("threshold", None), news=strict)[0]


def test_the_published_rule_can_be_had():
    first, second = story("大桥今天正式通车", BLURB), story("大桥今天上午正式通车", INTRODUCTION)
    assert not outcome(first, second)[0]
    assert outcome(first, second, news={"support": 0}) == (True, "title")
    refiled = {**TRAM, "id": "refiled", "category": "财经"}
    assert outcome(TRAM, refiled, news={"across_classes": False}) == (False, "other_class")


def test_another_threshold_is_as_if_built_with_it():
    strict = Settings(method="news").build_method().at(0.95)
    pair = compare(MATCH, REWRITE, method="news")
    assert pair.verdict.duplicate
    assert not strict.judge(pair.document, pair.keeper).duplicate


@pytest.mark.parametrize(
    "options", [{"distance": 11}, {"support": 50}, {"classes": {"体育": {"repeats": 1}}}]
)
def test_bad_settings_are_named(options):
    with pytest.raises(SettingsError, match=next(iter(options))):
        deduplicate([], method="news", news=options)


def test_planted_and_rewritten_reposts_are_found():
    records = corpus(250)
    planted, rewritten = plant(records, 210), rewrite(records, 100)
    news, overlap = (
        keepers_of(deduplicate(records + planted + rewritten, method=method))
        for method in ("news", "overlap")
    )
    assert recall(planted, news)["all"] >= 0.99
    found = recall(rewritten, news)
    assert found["reworded"] > 2 * recall(rewritten, overlap)["reworded"]
    assert found["replaced"] == 0  # sentences from elsewhere are its own
    sources = {repost["id"]: repost["repost_of"] for repost in planted + rewritten}
    assert all(sources[name] == sources.get(keeper, keeper) for name, keeper in news.items())


PIECES = st.sampled_from(
    [
        "大桥",
        "通车",
        "。",
        "12.5元",
        "(图)",
        "_",
        "<p>",
        "\0",
        "\1",
        "\ud800",
        " ",
        "é",
        "the",
        "更正",
    ]
)
TEXTS = st.lists(PIECES, max_size=12).map("".join)


@hypothesis_settings(max_examples=60)
@given(st.lists(st.builds(story, TEXTS, TEXTS), max_size=5), st.sampled_from([None, 0]))
def test_any_record_with_content_is_a_duplicate_of_its_copy(records, support):
    result = deduplicate(records + records, method="news", news={"support": support})
    late = [document for document in result.keepers() if int(document.id) >= len(records)]
    assert len(late) == result.summary.empty / 2
    assert all(0 <= pair.score <= 1 for pair in result.duplicates)


def test_the_stores_agree_and_queries_name_the_pass(client, index_name):
    records = corpus(60)
    reposts = [*plant(records, 28), *rewrite(records, 28), *list(EXAMPLES.values())[1:]]
    index = DedupIndex(client, index_name, method="news")
    index.add([*records, TRAM])
    added = index.add(reposts)
    assert removals(added) == removals(deduplicate([*records, TRAM, *reposts], method="news"))
    assert set(Counter(pair.reason for pair in added.duplicates)) == {"simhash", "title", "body"}

    best = DedupIndex(client, index_name).query({"title": TRAM["title"]})[0]
    assert (best.group, best.verdict.reason) == ("tram", "title")
    assert index.query(EXAMPLES["tram-excerpt"]["text"])[0].group == "tram"
    assert DedupIndex(client, index_name, threshold=0.4).query_id("tram")[0].id == "tram-portal"
    with pytest.raises(IndexMismatchError, match="distance = 3"):
        DedupIndex(client, index_name, news={"distance": 5}).query("大桥")
