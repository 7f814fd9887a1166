"""`strip`: what goes, what must stay, and how each format is written back."""

import csv
import json
import random

import docx
import openpyxl
import pyarrow.parquet
import pytest

from es_dedup import strip
from es_dedup.errors import SettingsError
from tests.corpus import article, sentence
from tests.helpers import read_jsonl, run

MENU, FOOTER = "首页 | 新闻 | 体育 | 财经 | 联系我们", "版权所有 © 临溪日报社，未经许可不得转载"
PROMOTION = "扫码关注我们的公众号，每天获取更多本地资讯！"
BODIES = [article(n, 2) for n in range(12)]


def page(body):
    return f"{MENU}\n\n{body}\n{FOOTER}"


PAGES = list(map(page, BODIES))


def test_boilerplate_goes_and_the_rest_stays_as_it_was():
    rng, given, wanted = random.Random(0), [], []
    for number in range(40):
        gap = rng.choice(["\n", "\r\n", "\n\n", "\r\n\r\n", "\r"])
        own = [rng.choice(["", "\u3000\u3000", " "]) + sentence(rng) + "㎏😀" for _ in range(4)]
        lines = [MENU, "登录", *own[:2], PROMOTION, *own[2:], "返回顶部", FOOTER]
        end = gap * (number % 2)
        given.append(gap.join(lines) + end)
        wanted.append(gap.join(own) + end)
    result = strip(given)
    assert result.records == wanted
    assert {cut.text: cut.count for cut in result.cuts} == dict.fromkeys(
        [MENU, "登录", PROMOTION, "返回顶部", FOOTER], 40
    )
    assert result.counts.characters == len("".join(given)) - len("".join(wanted))
    assert strip(wanted).records == wanted


def test_many_is_ten_or_half_of_a_few():
    others = [article(f"o{n}") for n in range(30)]
    assert strip(PAGES[:3]).records == BODIES[:3]
    assert strip(PAGES[:2]).records == PAGES[:2]
    assert strip(PAGES[:9] + others).counts.changed == 0
    assert strip(PAGES[:10] + others).counts.changed == 10
    assert strip(PAGES[:2] + others, min_documents=2).counts.changed == 2
    assert strip([]).records == []
    with pytest.raises(SettingsError, match="2 or more"):
        strip(PAGES, min_documents=1)


def test_reposts_are_one_document_and_keep_their_story():
    story, rng = article("story"), random.Random(1)
    reposts = []
    for number in range(30):
        at = rng.choice([20, 120, 230, 340])
        reposts.append(f"来源：第{number}网\n{story[:at]}{chr(0x5000 + number)}{story[at:]}")
    assert strip([*PAGES, *map(page, reposts)]).records == [*BODIES, *reposts]


def test_a_text_of_boilerplate_alone_is_left_whole():
    result = strip([*PAGES, f"{MENU}\n{FOOTER}", "", "\n"])
    assert result.records[12:] == [f"{MENU}\n{FOOTER}", "", "\n"]
    assert result.counts.spared == 1


def test_a_rare_form_of_a_common_line_goes_too():
    bodies = [article(n, 1) for n in range(61)]
    pages = [
        f"您当前的位置：{'要闻' if n else '校园'} 正文\n{body}" for n, body in enumerate(bodies)
    ]
    assert strip(pages).records == bodies


@pytest.mark.parametrize(
    "shared",
    [
        "```text\nthis line is printed by every program here\n```",
        "import numpy as np\n\n# load the data from the usual place\ndef main():\n    return compute",
        "public static void main(String[] args) {\n    // nothing happens in here at all\n}",
        "<pre>\nthis line is printed by every program here\n</pre>",
        "<table><tr><td>每个页面都有的一个表头单元格</td></tr></table>",
        "| 球员姓名 | 本场得分 | 篮板 |\n|---|---|---|\n| 张三 | N | 5 |",
        "球员姓名\t本场得分\t篮板\n张三\tN\t5",
        "球员姓名 本场得分 篮板\n张三 N 5",
        "以下是双方本场比赛的首发阵容：",
        "三、本期走势的总体特点分析",
        "主持人",
        "The board of company N met on Monday to consider an offer, the\nSecurities and Exchange Commission said in a\nfiling that was made public on day N.",
    ],
)
def test_code_tables_headings_and_wrapped_sentences_stay(shared):
    bodies = [
        f"{article(n, 1)}\n{shared.replace('N', str(n))}\n{article(-n - 1, 1)}" for n in range(12)
    ]
    assert strip(map(page, bodies)).records == bodies


def test_figures_that_agree_by_chance_stay():
    texts = [f"{article(n, 1)}\n本期每股派发现金红利{n % 6}角（含税）" for n in range(72)]
    assert strip(texts).records == texts


def test_markup_stays_whole():
    def html(menu, body, footer):
        return f"<nav><a href='/'>{menu[0]}</a>{menu[1]}<a>{menu[2]}</a></nav>\n<p>{body}</p><p>{footer}</p>"

    pages = [html(["本站首页", "&nbsp;", "新闻中心&gt;"], body, FOOTER) for body in BODIES]
    assert strip(pages).records == [html([""] * 3, body, "") for body in BODIES]


def test_keep_first_cuts_any_later_copy_of_a_passage():
    first, own = article("first", 2), [sentence(random.Random(n)) for n in range(3)]
    paragraph = first.split("\n")[1]
    given = [page(first), page(own[0] + paragraph + own[1]), f"{own[2]}\n{paragraph}", first]
    result = strip(given, keep_first=True)
    assert result.records == [given[0], own[0] + own[1], own[2], ""]
    assert result.counts.emptied == 1
    assert strip(result.records, keep_first=True).records == result.records
    english = "It rained. " + (
        long
        := "The harbour board met on Tuesday to hear why the 3.5 ton dredger had spent most of the winter tied to the quay at the old mole."
    )
    assert strip([long, f"{english} Then it cleared."], keep_first=True).records[1] == (
        "It rained. Then it cleared."
    )


def test_only_text_fields_change_and_the_given_records_do_not():
    given = [{"title": MENU, "page": {"body": text, "n": 1}} for text in PAGES]
    result = strip(given, text_field="page.body")
    assert result.records == [{"title": MENU, "page": {"body": body, "n": 1}} for body in BODIES]
    assert given[0]["page"]["body"] == PAGES[0]
    chats = [{"messages": [{"role": "user", "content": text}]} for text in PAGES]
    assert (strip(chats).records, strip(chats).counts.structured) == (chats, 12)


def test_the_command_writes_each_format_back(tmp_path):
    (given := tmp_path / "in").mkdir()
    line = '{ "n": 1.10,"text" : %s, "u": "\\u4f60"}\r\n'
    (given / "a.jsonl").write_bytes((line % json.dumps(PAGES[0]) + "{broken\n").encode())
    with open(given / "b.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["正文", "n"], [PAGES[1], "007"]])
    table = pyarrow.table({"text": [PAGES[2], BODIES[3]], "n": pyarrow.array([1, 2], "int8")})
    pyarrow.parquet.write_table(table, given / "c.parquet")
    book = openpyxl.Workbook()
    for row in (["text", "n"], [PAGES[4], 5]):
        book.active.append(row)
    book.save(given / "d.xlsx")
    (given / "e.txt").write_bytes(PAGES[5].encode("gb18030"))
    (given / "f.html").write_text(f"<p>{MENU}</p><p>{BODIES[6]}</p>", "utf-8")
    word = docx.Document()
    for paragraph in (MENU, *BODIES[7].split("\n")):
        word.add_paragraph(paragraph)
    word.save(given / "g.docx")

    assert "line 2" in run("strip", "in", "-o", "out/", cwd=tmp_path, ok=False).stderr
    more = "--rejects", "bad.jsonl", "--cuts", "cuts.jsonl"
    said = run("strip", "in", "-o", "out/", *more, cwd=tmp_path).stderr
    out = tmp_path / "out"
    assert (out / "a.jsonl").read_bytes() == (
        line % json.dumps(BODIES[0], ensure_ascii=False)
    ).encode()
    with open(out / "b.csv", newline="", encoding="utf-8-sig") as file:
        assert list(csv.reader(file)) == [["正文", "n"], [BODIES[1], "007"]]
    assert pyarrow.parquet.read_table(out / "c.parquet") == table.set_column(
        0, "text", [BODIES[2:4]]
    )
    assert list(openpyxl.load_workbook(out / "d.xlsx").active.values)[1] == (BODIES[4], 5)
    assert (out / "e.txt").read_bytes() == BODIES[5].encode("gb18030")
    assert (out / "f.html").read_text("utf-8") == f"<p></p><p>{BODIES[6]}</p>"
    assert (out / "g.docx.txt").read_text("utf-8").strip() == BODIES[7]
    assert [(cut["text"], cut["count"]) for cut in read_jsonl(tmp_path / "cuts.jsonl")] == [
        (MENU, 7),
        (FOOTER, 5),
    ]
    assert "9 read = 7 changed + 1 unchanged + 1 rejected" in said

    (tmp_path / "one.txt").write_text(f"{BODIES[0]}\n{BODIES[1]}\n{BODIES[0]}\n", "utf-8")
    run("strip", "one.txt", "--keep-first", "-o", "two.txt", cwd=tmp_path)
    assert (tmp_path / "two.txt").read_text("utf-8") == f"{BODIES[0]}\n{BODIES[1]}\n"
