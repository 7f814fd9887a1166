"""The report, as headless Chromium shows it."""

import re
from datetime import date

import pytest
from playwright.sync_api import expect

from es_dedup import DedupIndex, deduplicate
from es_dedup.judging.weighing import KINDS
from es_dedup.methods.base import Verdict
from es_dedup.methods.questions.differences import HARMFUL, HARMLESS
from es_dedup.reports import contents
from es_dedup.reports.explanation import REASONS
from es_dedup.reports.formulas import find_formulas, typeset
from tests.browser import PHONE, overflowing, texts
from tests.helpers import run, write_jsonl
from tests.reports.support import LAKE, LIBRARY, RECORDS, outcome_of, totals


def sections(page):
    return page.locator("section").evaluate_all("all => all.map(each => each.id)")


def test_the_command_writes_totals_removals_variants_and_groups(show, tmp_path):
    run("dedup", write_jsonl(tmp_path / "in.jsonl", RECORDS), "--report", tmp_path / "report.html")
    page = show()
    assert totals(page) == {
        "Documents": "9",
        "Kept": "6",
        "Removed": "3",
        "Groups": "2",
        "Similar, but kept": "1",
        "Empty, kept": "1",
    }
    assert re.match(rf"in\.jsonl.*{date.today().year}", page.text_content("#run"))
    assert sections(page) == ["removed", "variants", "kept", "groups"]
    riskiest = page.locator("#removed .pair").first
    assert texts(riskiest, ".id") == ["library", "edited"]
    assert texts(riskiest, ".origin") == ["in.jsonl, line 1", "in.jsonl, line 2"]
    assert (texts(riskiest, "del"), texts(riskiest, "ins")) == (["根据"], ["了", "按照"])
    left, right = (side.bounding_box() for side in riskiest.locator(".side").all())
    assert left["y"] == right["y"]
    assert left["x"] < right["x"]
    assert texts(page, "#variants :is(del, ins, dt)") == ["上涨", "下降", "opposite"]
    assert texts(page, "#kept .id") == ["lake", "later"]
    assert texts(page, "#groups summary .size") == ["3 documents", "2 documents"]
    page.locator("#groups summary").last.click()
    expect(page.locator(".group").last.locator(".pair .id")).to_have_text(["library", "edited"])


def test_it_speaks_the_browsers_language_until_it_is_switched(show):
    records = [{**record, "id": number} for number, record in enumerate(RECORDS)]
    page = show(deduplicate(records, method="news"), locale="zh-TW")
    assert re.findall("[A-Za-z]{2,}", page.inner_text("body")) == ["English", "news"]
    assert totals(page)["删除"] == "3"
    page.click("#language")
    page.reload()
    assert (page.inner_text("h1"), page.get_attribute("html", "lang")) == ("Duplicate report", "en")


def test_every_kind_of_difference_has_words_in_both_languages():
    assert {*KINDS, *HARMFUL, *HARMLESS} <= REASONS.keys()
    assert [name for name, words in REASONS.items() if len(words) != 4 or words[3].isascii()] == []


def test_every_count_opens_its_list(show):
    page = show(deduplicate(RECORDS))
    links = page.locator("#totals a, .charts .row")
    assert links.count() == 10
    for each in links.all():
        count = int(each.locator("b").evaluate("b => b.firstChild.data"))
        each.click()
        assert page.locator(".items > :is(article, details)").count() == count
        expect(page.locator("section h2")).to_be_in_viewport()


def test_the_riskiest_removals_come_first(show):
    body = f"{LAKE}{LIBRARY}"
    records = [
        {"id": "first", "title": "白鹭湖水位上涨", "text": body, "answer": "甲"},
        {"id": "same", "title": "白鹭湖水位上涨(图)", "text": body},
        {"id": "edited", "text": body.replace("根据", "按照")},
        {"id": "retitled", "title": "公园封闭南岸入口", "text": body},
        {"id": "answered", "text": body, "answer": "乙"},
    ]
    page = show(deduplicate(records, text_field="text"))
    page.click("#tabs [data-view=removed]")
    assert texts(page, ".id")[1::2] == ["answered", "retitled", "edited", "same"]
    assert texts(page, ".risk") == ["another answer", "another title"]
    assert texts(page.locator(".pair").first, ".answer") == ["Answer: 甲", "Answer: 乙"]


def test_the_histogram_parts_at_the_threshold_and_filters(show):
    scores = [(0.8, False), (0.81, True), (0.85, True), (1.0, True), (0.0, False)]
    page = show(outcome_of(("k", "甲", str(s), "乙", Verdict(s, d, "x")) for s, d in scores))
    bars = page.locator("a.bin")
    assert [bar.get_attribute("title") for bar in bars.all()] == [
        "0% to 5%: 0 removed, 1 kept",
        "75% to 80%: 0 removed, 1 kept",
        "80% to 85%: 2 removed, 0 kept",
        "95% to 100%: 1 removed, 0 kept",
    ]
    line = page.locator(".threshold").bounding_box()
    assert line["x"] + line["width"] == pytest.approx(bars.nth(2).bounding_box()["x"], abs=2)
    assert texts(page, "#kept .id")[1::2] == ["0.8", "0.0"]
    bars.nth(2).click()
    assert texts(page, ".id")[1::2] == ["0.81", "0.85"]


def test_search_forgives_and_shows_the_whole_group(show):
    page = show(deduplicate(RECORDS))
    for words, marked in [
        ("報刊閱覽", {"报刊阅览"}),
        ("表示,试行", {"表示，试行"}),
        ("预约　圖書館", {"预约", "图书馆"}),
        ("将按照人流", {"将", "按照", "人流"}),
    ]:
        page.fill("#search", words)
        assert (texts(page, "summary .id"), set(texts(page, "mark"))) == (["library"], marked)
    page.fill("#search", "ＬＡＫＥ－２")
    assert texts(page, "#groups .pair .id") == ["lake", "lake-2", "lake", "lake-1"]
    page.fill("#search", "")
    assert texts(page, "summary .id") == ["lake", "library"]


def test_search_tells_kept_from_unknown_from_hidden(show):
    page = show(deduplicate(RECORDS))
    for words in ("bees", "传感器"):
        page.fill("#search", words)
        assert texts(page, ".document :is(.badge, .id)") == ["Kept", "bees"]
    page.fill("#search", "(.*[")
    assert page.inner_text("#nothing") == "No document of this run has that id or those words."
    page.fill("#search", "")
    page.click("#reasons .row:has-text('same text')")
    page.fill("#search", "edited")
    assert (sections(page), page.locator("#nothing").count()) == ([], 0)
    assert page.inner_text("#hidden").startswith("Matches that a filter hides: 1.")
    page.click("#hidden a")
    assert texts(page, ".pair .id") == ["library", "edited"]


def test_search_finds_a_long_title_however_it_is_punctuated(show):
    title = "北山村蜂农改用“智能蜂箱”：手机上就能查看温度、湿度 " + "不必再每天开箱检查蜂群" * 3
    page = show(
        deduplicate([*RECORDS, {"id": "long", "title": title, "text": "今年的蜂蜜增产了。"}])
    )
    for words in (title, re.sub(r"\W", "", title), re.sub(r"\W", " ", title)):
        page.fill("#search", words)
        assert texts(page, ".document .id") == ["long"]


def test_the_document_with_the_very_id_comes_first(show):
    names = ["170", "171", "1-7", "172", "173", "174", "175", "17", "176"]
    page = show(deduplicate([{**each, "id": n} for each, n in zip(RECORDS, names, strict=True)]))
    page.fill("#search", "17")
    assert (sections(page)[0], texts(page, ".id")[0]) == ("documents", "17")
    assert "groups" in sections(page)


def test_a_search_survives_back_and_a_reload(show):
    page = show(deduplicate(RECORDS))
    page.locator("#search").press_sequentially("lake")
    found = texts(page, ".id")
    page.click("#tabs [data-view=choices]")
    page.go_back()
    assert (page.input_value("#search"), texts(page, ".id")) == ("lake", found)
    page.goto("about:blank")
    page.go_back()
    page.reload()
    assert (page.input_value("#search"), texts(page, ".id")) == ("lake", found)
    page.go_back()
    expect(page.locator("#search")).to_have_value("")


def test_the_news_funnel(show):
    result = deduplicate(RECORDS, method="news")
    page = show(result)
    rows = [
        [cell.split(" ")[0] for cell in texts(row, "td")] for row in page.locator("tr").all()[1:]
    ]
    assert (rows[0][0], rows[0][1], rows[0][-1]) == ("All", "9", str(result.summary.kept))
    assert {row[0]: list(map(int, row[1:])) for row in rows[1:]} == result.summary.funnel()
    page.locator("tr:has-text('天气') a").nth(1).click()
    assert texts(page, ".id")[1::2] == ["lake-1", "lake-2"]


def test_the_funnel_counts_decisions_and_few_classes(show, tmp_path):
    records = [*RECORDS, *({"id": n, "text": f"{n}", "category": f"第{n}类"} for n in range(60))]
    row = {"id": "bees", "decision": "duplicate", "duplicate_of": "lake"}
    files = write_jsonl(tmp_path / "in.jsonl", records), write_jsonl(tmp_path / "d.jsonl", [row])
    options = "--method", "news", "--remove-variants", "--report", tmp_path / "report.html"
    printed = run("dedup", files[0], "--decisions", files[1], *options).stderr
    rows = [line.split() for line in printed.splitlines() if line.startswith(" ")]
    assert "69 read = 64 kept" in printed
    assert (rows[-2][:3], rows[-1][0], rows[-1][-3:]) == (
        ["48", "more", "48"],
        "all",
        ["66", "65", "64"],
    )
    page = show(width=PHONE)
    assert (texts(page, "th")[-1], texts(page, "td")[-1]) == ("After decisions", "64 −1")
    page.click("#funnel .more")
    assert (page.locator("tr").count(), overflowing(page)) == (22, [])


def test_latex_outside_formulas_is_typeset_too(show):
    stem = r"\textbf{（难）}Jane\textquotesingle s ``$%d\textasciitilde9$''里，\uline{画线的数}是~\uline{~~~}~（~ ~）3~5个"
    wide = r"$\frac{" + "+".join(f"x_{{{number}}}" for number in range(30)) + "}{2}$"
    records = [{"text": stem % n + wide, "subject": "数学"} for n in (1, 2)]
    page = show(deduplicate(records, method="questions"), width=PHONE)
    text = page.locator("#variants .text").last
    shown = text.text_content().replace("\xa0", "_")
    assert shown.startswith("（难）Jane's “2~9”里，画线的数是_____（_ _）3~5个")
    assert texts(text, ".bold") + texts(text, ".underlined")[:1] == ["（难）", "画线的数"]
    assert overflowing(page) == []


def test_a_sign_that_is_spelled_out_keeps_its_mark():
    latex = r"0\textless{}k"
    tree, _ = typeset(latex, [1 < at < 10 for at in range(len(latex))])
    assert tree[2][0][2][1] == ("mo", {"class": "differs"}, "<")


def test_every_variant_shows_what_differs(show):
    variant = {"rule": "wording", "text": "", "keeper": "，", "after": "", "harmless": False}
    verdict = Verdict(1.0, False, "wording", {"differences": [variant]}, variant=True)
    pairs = [
        ("a", LAKE, "b", LAKE.replace("上涨，", "上涨、"), verdict),
        ("c", LAKE, "d", LAKE, verdict),
    ]
    page = show(outcome_of(pairs))
    assert texts(page, "#variants :is(del, ins)") == ["，", "、"]
    assert texts(page, "#variants .risk") == ["the texts read the same: see below"]


def test_a_poll_is_not_said_to_have_another_picture(show):
    records = [
        {"title": title, "text": LAKE} for title in ("白鹭湖水位上涨", "调查：您怎么看公园封闭？")
    ]
    page = show(deduplicate(records, method="news"), locale="zh-CN")
    assert page.locator("#variants .pair").count() == 1
    assert "图片不同" not in page.inner_text("body")


@pytest.mark.parametrize("method", ["questions", "overlap"])
def test_formulas_are_typeset_and_options_lettered(show, method):
    stem = r"学校的草坪是一个长方形，它的长是$\frac{%d}{7}x^2$米，宽是\(\sqrt{5}\)米，那么这块草坪的面积是多少平方米？"
    options = {"A": "$$60$$", "B": "65"}
    records = [{"text": stem % n, "options": options, "subject": "数学"} for n in (12, 13)]
    side = show(deduplicate(records, method=method)).locator("#variants .side").last
    assert (texts(side, "mfrac .differs"), texts(side, "msqrt")) == (["13"], ["5"])
    upper, lower = (each.bounding_box() for each in side.locator("mfrac mn").all())
    assert upper["y"] + upper["height"] <= lower["y"]
    assert texts(side, ".text")[0].replace("\u2063", "").endswith("？\nA. 60\nB. 65")


def test_options_that_have_letters_get_no_more(show):
    record = {"text": "黄河最终注入的海域是", "options": ["A．渤海", "(B) 黄海"]}
    assert texts(show(deduplicate([record] * 2, method="questions")), ".letter") == []


@pytest.mark.parametrize(
    ("text", "formulas"),
    [
        ("It cost $4 billion, not $5 billion; US$3-$4 a share.", []),
        ("售价$5，运费$2，设$x$为总价，$ y = 2x $。", ["$x$", "$ y = 2x $"]),
        (r"$$\text{the first term}=a_1$$ and \[x\]", [r"$$\text{the first term}=a_1$$", r"\[x\]"]),
        ("echo $HOME_DIR and then $PATH", []),
    ],
)
def test_prices_are_no_formulas(text, formulas):
    assert [found[0] for found in find_formulas(text)] == formulas


def test_text_stays_text(show):
    name = '</script><!--<script><img src=x onerror="document.title=1">$data\u2028\ud800'
    odd = r"$\href{javascript:1}{a}\text{&lt;img src=x&gt;}$ $\frac{1$ $\def\a{\a\a}\a$"
    text = "&lt;h1&gt;标题&lt;/h1&gt; &lt;/script&gt;"
    pairs = [
        ("k", each, name, each, Verdict(1.0, True, name, {name: name})) for each in (text, odd)
    ]
    page = show(outcome_of(pairs))
    assert page.title() == "Duplicate report"
    assert page.locator("img, main h1, math [href]").count() == 0
    assert texts(page, "#removed .text")[:2] == ["<h1>标题</h1> </script>"] * 2
    assert texts(page, "#removed .text")[2].endswith(r"$\frac{1$ $\def\a{\a\a}\a$")
    assert texts(page, "#removed .id")[1].startswith(name[:-1])
    page.goto(page.url + "#view=constructor&risk=__proto__&bin=x&reason=toString")
    assert page.inner_text("#nothing") == "There is nothing in this list."


def test_a_long_shared_stretch_is_folded_and_unfolds(show):
    text = "".join(f"第{number}行😀。" for number in range(300))
    page = show(outcome_of([("k", text, "d", text + "补记", Verdict(0.99, True, "overlap"))]))
    body = page.locator("#removed .text").last
    assert len(body.text_content()) < 200
    body.locator("button").click()
    assert body.text_content() == text + "补记"


@pytest.mark.parametrize("width", [1280, 360])
def test_nothing_hides_beyond_an_edge(show, width):
    title = "连日降雨使白鹭湖水位明显上涨，环湖步道部分路段被淹，公园封闭南岸入口"
    lines = "\n".join(f"第{number}段。{LAKE[:30]}" for number in range(60))
    formula = "$" + "+".join(f"x_{{{number}}}" for number in range(40)) + "=%d$"
    records = [{"id": "a" * 80, "title": title, "text": lines + formula % 1}]
    records += [
        {"title": title, "text": lines.replace("段", "节") + formula % 2},
        records[0] | {"id": 3},
    ]
    page = show(deduplicate(records, threshold=0.5, method="news"), width=width)
    assert page.locator("ins").count() > 50
    assert overflowing(page) == []
    assert page.inner_text("summary .name") == title
    page.locator("summary").scroll_into_view_if_needed()
    expect(page.locator("#search")).to_be_in_viewport(ratio=1)


def test_nothing_found(show):
    for records in ([], [LIBRARY, LAKE]):
        page = show(deduplicate(records))
        assert totals(page)["Kept"] == str(len(records))
        assert page.inner_text("#nothing") == "No duplicates were found."


def test_a_large_run_is_rationed_and_says_so(show, monkeypatch, tmp_path):
    for name, value in {"MOST_DUPLICATES": 900, "MOST_MARKED": 300, "CHARACTERS": 60_000}.items():
        monkeypatch.setattr(contents, name, value)
    monkeypatch.setattr(contents, "CLOSEST", 5)
    pairs = [
        (f"k{n // 2}", f"{n // 2}号{LAKE * 20}", f"d{n}", f"{n}号{LAKE * 20}", Verdict(1 - n / 1e4, True, "overlap"))
        for n in range(1000)
    ]  # fmt: skip
    page = show(outcome_of(pairs))
    assert (tmp_path / "report.html").stat().st_size < 700_000
    assert totals(page)["Removed"] == "1,000"
    assert "lists the 900 riskiest removals" in page.inner_text("#limits")
    assert "600 pairs show only how their texts open" in page.inner_text("#limits")
    assert texts(page, "#removed ins") == ["999", "998", "997"]
    assert page.locator(".group").count() == 20
    page.locator("#groups > .items > .more").press("Enter")
    assert page.locator(".group").count() == 40
    expect(page.locator(".group").nth(20)).to_be_focused()
    page.fill("#search", "k50")
    assert texts(page, "#groups .pair .id") == ["k50", "d101", "k50", "d100"]


def test_the_groups_of_an_index(show, client, url, index_name, tmp_path):
    DedupIndex(client, index_name).add(RECORDS)
    run("groups", "--index", index_name, "--url", url, "--report", tmp_path / "report.html")
    page = show()
    assert page.inner_text("#run b") == f"index {index_name}"
    assert texts(page, "#groups summary .id") == ["lake", "library"]
    assert texts(page.locator("#removed .pair").first, "ins") == ["了", "按照"]
    page.fill("#search", "bees")
    assert "A kept document with no copy is not listed" in page.inner_text("#nothing")
