from es_dedup.documents import Document
from es_dedup.results import Outcome, Pair, Summary
from es_dedup.support.spool import Spool
from tests.browser import texts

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
    {"id": "drought", "text": LAKE.replace("上涨", "下降"), "category": "天气"},
    {
        "id": "bees",
        "title": "智能蜂箱",
        "text": "北山村的蜂农改用了带传感器的蜂箱。",
        "category": "文化",
    },
    {"id": "blank", "text": "", "category": "天气"},
]


def totals(page):
    counts = page.eval_on_selector_all("#totals b", "all => all.map(b => b.firstChild.data)")
    return dict(zip(texts(page, "#totals span"), counts, strict=True))


def save(page, folder):
    with page.expect_download() as download:
        page.click("#save")
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path


def outcome_of(pairs):
    """From (keeper's id, keeper's text, id, text, verdict), with every pair on disk."""
    summary, spools = Summary("overlap", 0.8), (Spool(0), Spool(0))
    for keeper_id, keeper_text, name, text, verdict in pairs:
        document = Document({}, id=name, text=text)
        summary.count(document.label, verdict)
        pair = Pair(document, Document({}, id=keeper_id, text=keeper_text), verdict)
        spools[not verdict.duplicate].append(pair, pair.characters)
    return Outcome(summary, *spools)
