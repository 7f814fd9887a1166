"""The report, as headless Chromium shows it."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from es_dedup import DedupIndex, deduplicate
from es_dedup.documents import Document
from es_dedup.methods.base import Verdict
from es_dedup.reports import contents, write_report
from es_dedup.results import Outcome, Pair, Summary
from es_dedup.support.spool import Spool
from tests.helpers import run, write_jsonl

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
FLAGS = """--disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync""".split()  # noqa: SIM905

LIBRARY = "市图书馆东馆下周一起试行夜间开放，自习区和报刊阅览室延长到晚上十点。读者凭借书证即可入馆，不必提前预约。馆方表示，试行期间将根据人流情况调整座位数量。"
LAKE = "连日降雨使白鹭湖水位明显上涨，环湖步道的部分路段被水淹没。公园管理处已经封闭南岸入口，并安排人员沿途巡查。管理处提醒游客不要翻越围栏。"
RECORDS = [
    {"id": "library", "title": "夜间开放", "text": LIBRARY, "category": "文化"},
    {
        "id": "edited",
        "title": "夜间开放了",
        "text": LIBRARY.replace("根据", "按照"),
        "category": "文化",
    },
    {"id": "lake", "text": LAKE, "category": "天气"},
    {"id": "lake-1", "text": f"<p>{LAKE}</p>", "category": "天气"},
    {"id": "lake-2", "text": LAKE, "category": "天气"},
    {"id": "later", "text": LAKE[:53] + "今天上午水位回落，工人正在清理淤泥。", "category": "天气"},
    {"id": "blank", "text": "", "category": "天气"},
]


@pytest.fixture(scope="module")
def browser():
    found = next(filter(None, map(shutil.which, BROWSERS)), None)
    assert found, f"the report's tests need one of {', '.join(BROWSERS)} on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found, args=FLAGS)


@pytest.fixture
def show(browser, tmp_path):
    """Opens an outcome's report, or a file. The page may make no error and no request."""
    page = browser.new_page(offline=True)
    faults, path = [], tmp_path / "report.html"
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda message: faults.append(message.text))
    page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))

    def show(outcome=None):
        if outcome:
            write_report(path, outcome)
        page.goto(path.as_uri())
        return page

    yield show
    page.close()
    assert faults == []


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def totals(page):
    counts = page.eval_on_selector_all("#totals dd", "all => all.map(dd => dd.firstChild.data)")
    return dict(zip(texts(page, "#totals dt"), counts, strict=True))


def outcome_of(pairs):
    """From (keeper's id, keeper's text, id, text, verdict), with every pair on disk."""
    summary, spools = Summary("overlap", 0.8), (Spool(0), Spool(0))
    for keeper_id, keeper_text, name, text, verdict in pairs:
        document = Document({}, id=name, text=text)
        summary.count(document.label, verdict)
        pair = Pair(document, Document({}, id=keeper_id, text=keeper_text), verdict)
        spools[not verdict.duplicate].append(pair, pair.characters)
    return Outcome(summary, *spools)


def test_the_command_writes_totals_closest_calls_and_groups(show, tmp_path):
    run("dedup", write_jsonl(tmp_path / "in.jsonl", RECORDS), "--report", tmp_path / "report.html")
    page = show()
    assert totals(page) == {
        "Documents": "7",
        "Kept": "4",
        "Duplicates": "3",
        "Groups with duplicates": "2",
        "Empty, kept": "1",
    }
    assert page.locator("section:visible").evaluate_all("all => all.map(s => s.id)") == [
        "removed",
        "kept",
        "groups",
    ]
    closest = page.locator("#removed .pair").first
    assert texts(closest, ".id") == ["library", "edited"]
    assert texts(closest, ".origin") == ["in.jsonl, line 1", "in.jsonl, line 2"]
    assert (texts(closest, "del"), texts(closest, "ins")) == (["根据"], ["了", "按照"])
    left, right = (side.bounding_box() for side in closest.locator(".side").all())
    assert left["y"] == right["y"]
    assert left["x"] < right["x"]
    assert texts(page, "#kept .id") == ["lake", "later"]
    assert texts(page, "#groups summary .size") == ["3 documents", "2 documents"]
    page.locator("#groups summary").last.click()
    expect(page.locator(".group").last.locator(".pair .id")).to_have_text(["library", "edited"])
    assert not page.locator("#funnel").is_visible()


def test_the_histogram_parts_at_the_threshold_and_filters(show):
    scores = [(0.8, False), (0.81, True), (0.85, True), (1.0, True), (0.0, False)]
    page = show(outcome_of(("k", "甲", str(s), "乙", Verdict(s, d, "x")) for s, d in scores))
    bars = page.locator(".bin:enabled")
    assert [bar.get_attribute("title") for bar in bars.all()] == [
        "0.00 to 0.05: 0 removed, 1 kept",
        "0.75 to 0.80: 0 removed, 1 kept",
        "0.80 to 0.85: 2 removed, 0 kept",
        "0.95 to 1.00: 1 removed, 0 kept",
    ]
    line = page.locator(".threshold").bounding_box()
    assert line["x"] + line["width"] == pytest.approx(bars.nth(2).bounding_box()["x"], abs=2)
    assert texts(page, "#kept .id")[1::2] == ["0.8", "0.0"]
    bars.nth(2).click()
    assert texts(page, "#removed .id")[1::2] == ["0.81", "0.85"]
    assert not page.locator("#kept").is_visible()


def test_search(show):
    page = show(deduplicate(RECORDS))
    for words, groups in [
        ("报刊阅览", ["library"]),
        ("LAKE-2", ["lake"]),
        ("表示，试行", ["library"]),
    ]:
        page.fill("#search", words)
        assert texts(page, "#groups summary .id") == groups
    page.fill("#search", "报刊阅览")
    assert set(texts(page, "mark")) == {"报刊阅览"}
    page.fill("#search", "(.*[")
    assert page.inner_text("#nothing") == "No pair on this page matches."
    page.fill("#search", "")
    assert texts(page, "#groups summary .id") == ["lake", "library"]


def test_the_news_funnel(show):
    result = deduplicate(RECORDS, method="news")
    page = show(result)
    assert texts(page, "#funnel th")[1:] == ["Read", "After simhash", "After title", "After body"]
    rows = [texts(row, "td") for row in page.locator("#funnel tr").all()[1:]]
    assert (rows[0][0], rows[0][1], rows[0][-1]) == ("All", "7", str(result.summary.kept))
    assert {row[0]: list(map(int, row[1:])) for row in rows[1:]} == result.summary.funnel()


def test_variants_show_their_options_and_the_rule(show):
    stem = "一个长方形的长是{}米，宽是5米，它的面积是多少平方米？"
    records = [
        {"text": stem.format(n), "options": {"A": "60", "B": "65"}, "subject": "数学"}
        for n in (12, 13)
    ]
    variant = show(deduplicate(records, method="questions")).locator("#variants .pair")
    assert (texts(variant, "del"), texts(variant, "ins")) == (["12"], ["13"])
    assert texts(variant, ".text")[0].replace("\u2063", "").endswith("？\n60\n65")
    assert texts(variant, "dt") == ["numbers"]
    assert texts(variant, "dd")[0].startswith("12 → 13")


def test_text_stays_text(show):
    name = '</script><!--<script><img src=x onerror="document.title=1">$data\u2028\ud800'
    text = "&lt;h1&gt;标题&lt;/h1&gt; &lt;/script&gt;"
    verdict = Verdict(1.0, True, name, {name: name})
    page = show(outcome_of([("k", text, name, text, verdict)]))
    assert page.title() == "Duplicate report"
    assert page.locator("img, main h1").count() == 0
    assert texts(page, "#removed .text") == ["<h1>标题</h1> </script>"] * 2
    assert texts(page, "#removed .id")[1].startswith(name[:-1])


def test_a_long_shared_stretch_is_folded_and_unfolds(show):
    text = "".join(f"第{number}行😀。" for number in range(300))
    page = show(outcome_of([("k", text, "d", text + "补记", Verdict(0.99, True, "overlap"))]))
    body = page.locator("#removed .text").last
    assert len(body.text_content()) < 200
    body.locator("button").click()
    assert body.text_content() == text + "补记"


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
    assert (tmp_path / "report.html").stat().st_size < 600_000
    assert totals(page)["Duplicates"] == "1,000"
    assert "lists the 900 duplicates with the lowest scores" in page.inner_text("#limits")
    assert "600 pairs show only how their texts open" in page.inner_text("#limits")
    assert texts(page, "#removed ins") == ["999", "998", "997"]
    assert page.locator(".group").count() == 20
    page.locator("#groups > div > .more").click()
    assert page.locator(".group").count() == 40
    page.fill("#search", "k50")
    assert texts(page, "#groups .pair .id") == ["k50", "d101", "k50", "d100"]


def test_the_groups_of_an_index(show, client, url, index_name, tmp_path):
    DedupIndex(client, index_name).add(RECORDS)
    run("groups", "--index", index_name, "--url", url, "--report", tmp_path / "report.html")
    page = show()
    assert texts(page, "#groups summary .id") == ["lake", "library"]
    assert texts(page.locator("#removed .pair").first, "ins") == ["了", "按照"]
