"""The default method at scale, on both stores."""

import random

import pytest

from benchmarks import oracle, planting
from es_dedup import DedupIndex, compare, deduplicate
from es_dedup.methods.overlap import Overlap
from tests.corpus import article, articles, sentence
from tests.helpers import keepers_of, stored_duplicates

FOOTER = article("footer", paragraphs=5)


@pytest.fixture(params=["memory", "opensearch"])
def removed(request, monkeypatch):
    """Runs records through one store, and returns each duplicate's keeper."""
    if request.param == "memory":
        return lambda records: keepers_of(deduplicate(records))
    index = DedupIndex(request.getfixturevalue("client"), request.getfixturevalue("index_name"))

    def add(records):
        monkeypatch.setattr(Overlap, "batch_size", max(len(records) // 4, 1))
        return keepers_of(index.add(records))

    return add


@pytest.fixture
def judged(monkeypatch):
    pairs, judge = [], Overlap.judge
    monkeypatch.setattr(Overlap, "judge", lambda self, *a: pairs.append(a) or judge(self, *a))
    return pairs


@pytest.fixture(scope="module")
def planted():
    originals = articles(900, paragraphs=6)
    return originals, planting.plant(originals, 700)


def test_planted_reposts_are_found_and_nothing_else(removed, planted):
    originals, reposts = planted
    found = removed(originals + reposts)
    assert planting.recall(reposts, found)["all"] >= 0.99
    assert found.items() <= {(repost["id"], repost["repost_of"]) for repost in reposts}


def test_scores_and_pairs_are_the_oracles():
    originals = articles(150)
    rng = random.Random(5)
    reposts = [planting.edited(planting.edited(r["text"], rng), rng) for r in originals]  # near 0.8
    texts = (
        [r["text"] for r in originals]
        + reposts
        + [r["text"] for r in planting.plant(originals, 150)]
    )
    expected = {(str(a), str(b)): score for a, b, score in oracle.pairs(texts)}
    result = deduplicate(texts, remove_variants=True)
    found = {(pair.id, pair.duplicate_of): pair.score for pair in result.duplicates}
    assert len(found.keys() & expected.keys()) >= 0.99 * len(expected) > 150
    assert found == {pair: oracle.score(texts[int(pair[0])], texts[int(pair[1])]) for pair in found}


@pytest.mark.parametrize("shards", [1, 5])
def test_the_stores_agree(client, index_name, planted, shards, monkeypatch):
    records = random.Random(1).sample(planted[0] + planted[1], 1600)
    monkeypatch.setattr(Overlap, "batch_size", 400)
    DedupIndex(client, index_name, shards=shards).add(records)
    assert stored_duplicates(client, index_name) == keepers_of(deduplicate(records))


def test_20000_copies_of_a_line_are_one_group(removed, judged):
    found = removed([{"id": n, "text": "该内容已被删除。"} for n in range(20_000)])
    assert found == {str(n): "0" for n in range(1, 20_000)}
    assert len(judged) < 20_000


def test_3000_reposts_under_other_bylines_are_one_group(removed, judged):
    forms = [
        "第{0}站讯 记者{0}报道\n",
        "来源：媒体{0} 编辑：小{0}\n",
        "本报{1}月{2}日电 ",
        "【site{0}.com】",
    ]
    story = article("story")
    texts = [forms[n % 4].format(n, n % 12 + 1, n % 28 + 1) + story for n in range(3000)]
    found = removed([{"id": n, "text": text} for n, text in enumerate(texts)])
    assert found == {str(n): "0" for n in range(1, 3000)}
    assert len(judged) < 1.5 * 3000


@pytest.mark.parametrize("order", ["articles first", "items first", "items alone"])
def test_short_items_with_a_sites_footer_all_stay(removed, order):
    rng = random.Random(2)
    items = [{"id": f"item{n}", "text": f"{sentence(rng, 10)}\n{FOOTER}"} for n in range(60)]
    long = [{**r, "text": f"{r['text']}\n{FOOTER}"} for r in articles(60, paragraphs=8)]
    records = {"articles first": long + items, "items first": items + long, "items alone": items}[
        order
    ]
    copy = {"id": "copy", "text": planting.html(items[40]["text"], rng)}
    assert removed([*records, copy]) == {"copy": "item40"}


def test_a_shared_header_is_no_evidence_wherever_the_articles_come():
    rng = random.Random(3)
    items = [f"{FOOTER}\n{sentence(rng, 10)}" for _ in range(30)]
    long = [f"{FOOTER}\n{r['text']}" for r in articles(30, paragraphs=8)]
    assert keepers_of(deduplicate([*items, *long, items[7] + "！"])) == {"60": "7"}


def test_a_footer_does_not_hide_a_repost(removed):
    site = [{**r, "text": f"{r['text']}\n{FOOTER}"} for r in articles(40, prefix="site")]
    story = article("story")
    records = [*site, {"id": "page", "text": f"{story}\n{FOOTER}"}, {"id": "bare", "text": story}]
    assert removed(records) == {"bare": "page"}


def test_a_paragraph_of_its_own_keeps_a_document_however_much_is_shared(removed):
    lines = article("chain", paragraphs=16).split("\n")
    records = [{"id": n, "text": "\n".join(lines[n : n + 14])} for n in range(3)]
    assert removed(records) == {}


STORY = article("story", paragraphs=1)


@pytest.mark.parametrize(
    ("first", "second", "reason"),
    [
        (
            f"{STORY}事故造成3人受伤。{STORY[::-1]}",
            f"{STORY}事故造成4人受伤。{STORY[::-1]}",
            "figures",
        ),
        (f"10月{STORY}", f"11月{STORY}", "figures"),
        (f"{STORY}甲队得分12，乙队得分15。", f"{STORY}甲队得分15，乙队得分12。", "figures"),
        (f"{STORY}董事会同意这项收购。", f"{STORY}董事会不同意这项收购。", "negation"),
        (STORY, STORY[:20], "few_words"),
        (
            {"title": f"{STORY[:12]}上市", "text": STORY},
            {"title": f"{STORY[:12]}仅2160元", "text": STORY},
            "figures",
        ),
        ('如图，求面积。<img src="1.png">', '如图，求面积。<img src="2.png">', "picture"),
        (
            {"title": "大桥通车", "text": "我要评论"},
            {"title": "春茶上市", "text": "我要评论"},
            "titles_differ",
        ),
        (
            {"title": "展会：英国展位", "text": f"{STORY}英国展位。"},
            {"title": "展会：荷兰展位", "text": f"{STORY}荷兰展位。"},
            "titles_differ",
        ),
        (
            {"title": "第101期开奖", "text": STORY},
            {"title": "第102期开奖", "text": STORY},
            "figures",
        ),
        (
            {"text": "下列说法正确的是", "options": ["甲", "乙"]},
            {"text": "下列说法正确的是", "options": ["丙", "丁"]},
            "below_threshold",
        ),
    ],
)
def test_a_high_score_is_not_enough(first, second, reason):
    verdict = compare(first, second).verdict
    assert (verdict.duplicate, verdict.reason) == (False, reason)


INTRODUCTION = "这套临湖的老房子住着一家三口，主人花了半年时间重新布置。原木家具配上亚麻窗帘，让朝北的房间也显得明亮，随处可见的绿植则是从旧居一盆一盆搬来的。"
PAGE = {"title": "临湖的老房子", "text": INTRODUCTION}


@pytest.mark.parametrize("method", ["overlap", "news"])
@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ({"title": "临湖的老房子(组图)"}, {"title": "暖色小家(图)"}, "picture"),
        ({"title": "组图：临湖的老房子"}, {"title": "暖色小家"}, "picture"),
        ({"title": "临湖的老房子(组图)"}, {"title": "临湖的老房子续篇(组图)"}, "picture"),
        ({"text": INTRODUCTION + article("home")}, {"title": "视频-走进湖边人家"}, "picture"),
        ({"text": INTRODUCTION + article("home")}, {"title": "调查-你会怎样装修"}, "picture"),
        ({}, {"title": "暖色小家", "text": f'{INTRODUCTION}<img src="2.png">'}, "picture"),
        ({"title": "临湖的老房子(组图)"}, {"title": "原木家具配上亚麻窗帘(图)"}, True),
        ({"title": "临湖的老房子(组图)"}, {"title": "视频-临湖的老房子住着一家三口"}, "picture"),
        (
            {"title": "老房子的客厅", "text": f"{INTRODUCTION * 2}图为客厅。"},
            {"title": "老房子的厨房和原木家具", "text": f"{INTRODUCTION * 2}图为厨房。"},
            "picture",
        ),
        ({}, {"title": "临湖的老房子装上5G"}, "figures"),
        ({}, {"title": "暖色小家"}, "titles_differ"),
        ({}, {"title": "试图把家变成图书馆"}, "titles_differ"),
        ({"text": INTRODUCTION + article("home", 12)}, {"title": "暖色小家"}, "titles_differ"),
        ({"title": "临湖的老房子(组图)"}, {"title": "组图：临湖的老房子"}, True),
        (
            {"title": "临湖的老房子(图)", "text": f'{INTRODUCTION}<img src="1.png">'},
            {"title": "老房子重新布置(图)", "text": f'<img src="1.png">{INTRODUCTION}'},
            True,
        ),
        (
            {"title": "临湖的老房子(图)", "text": INTRODUCTION + article("home", 12)},
            {"title": "暖色小家(图)", "text": INTRODUCTION + article("home", 12)},
            True,
        ),
    ],
)
def test_a_few_lines_under_another_title_stay(first, second, expected, method):
    verdict = compare(PAGE | first, PAGE | second, method=method).verdict
    assert (verdict.duplicate or verdict.reason) == expected


def test_a_number_in_the_title_parts_short_texts_that_cite_it():
    text = f"第102期的结果已经公布。{STORY}"
    first, second = ({"title": f"第{n}期冷门回顾", "text": text} for n in (102, 103))
    assert compare(first, second).reason == "figures"


@pytest.mark.parametrize(
    ("tag", "text"), [("", "点击查看大图"), ("组图：", INTRODUCTION)], ids=["stub", "introduction"]
)
def test_a_true_copy_is_found_among_many_titles_on_one_text(removed, tag, text):
    rng = random.Random(4)
    pages = [{"id": n, "title": tag + sentence(rng, 6), "text": text} for n in range(40)]
    assert removed([*pages, {**pages[30], "id": "copy"}]) == {"copy": "30"}


def test_short_excerpts_are_found(removed):
    originals = articles(300)
    excerpts = [
        {"id": f"x{n}", "text": record["text"][40:105]} for n, record in enumerate(originals)
    ]
    negated = 57, 248, 253  # cut at a 不 or a 无, they say the opposite of their source
    unlimited = 100, 262, 263, 278  # cut off from a condition, they claim more
    expected = {f"x{n}": f"a{n}" for n in range(300) if n not in negated + unlimited}
    assert removed(originals + excerpts) == expected


def test_a_character_is_not_the_stop_word_that_has_its_bytes():
    assert compare("他敢面对质疑", "他面对质疑").score == 0


def test_a_long_byline_does_not_hide_a_short_story():
    story = STORY[:70]
    assert compare(story, planting.wrapped(story, random.Random(0))).verdict.duplicate
    assert compare(story, story + article("more")[:35]).reason == "contains"
