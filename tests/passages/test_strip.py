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
from tests.files.test_faithful_reading import pdf, printed
from tests.helpers import read_jsonl, run
from tests.passages.test_check import ENGLISH

MENU, FOOTER = "首页 | 新闻 | 体育 | 财经 | 联系我们", "版权所有 © 临溪日报社，未经许可不得转载"
PROMOTION = "相关阅读 | 更多本地资讯 | 扫码关注"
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


def recipe(n, intro, last):
    rng = random.Random(n)
    shared = rng.sample(["盐 适量", "生抽 一勺", "白砂糖 少许", "食用油 适量", "葱花 一把", "料酒 两勺"], 4)  # fmt: skip
    steps = [sentence(rng), "锅中倒入适量清水，大火烧开以后转小火。", sentence(rng), *last]
    return "\n".join([f"家常菜{chr(0x5000 + n)}", *[article(n, 1)] * intro, "用料", *shared, f"主料{chr(0x5100 + n)} 半斤", "做法", *steps])  # fmt: skip


@pytest.mark.parametrize("intro", [0, 1])
@pytest.mark.parametrize("last", [[], ["盛入盘中，趁热食用即可。"]])
def test_shared_ingredients_and_steps_stay(intro, last):
    recipes = [recipe(n, intro, last) for n in range(40)]
    assert strip(list(map(page, recipes))).records == recipes


def test_the_shared_items_of_a_list_stay_even_at_an_edge():
    texts = [
        f"2 large eggs\n1 teaspoon baking powder\n{n} g flour\n{article(n, 1)}\n1. {sentence(random.Random(n))}\n2. Bake until golden brown on top"
        for n in range(12)
    ]  # fmt: skip
    assert strip(texts).records == texts


def test_a_menu_under_the_title_goes():
    titles, menu = [sentence(random.Random(n), 5)[:-1] for n in range(12)], "本站首页\n新闻中心\n联系我们"  # fmt: skip
    pages = [f"{title}\n{menu}\n{body}" for title, body in zip(titles, BODIES, strict=True)]
    assert strip(pages).records == [each.replace(f"{menu}\n", "") for each in pages]


def test_a_stock_sentence_of_a_few_stories_stays():
    texts = [article(n, 1) + "\n双方都没有透露这笔交易的具体金额。" * (n < 12) for n in range(60)]
    assert strip(texts).records == texts


@pytest.mark.parametrize("quotes", [('"""', '"""'), ("r'''", "'''"), ("/* ", " */")])
def test_a_docstring_keeps_its_quotes(quotes):
    opening = "Part of the Northgate tool kit, which is free to use"
    texts = [f"{quotes[0]}{opening}\n\n{article(n, 1)}\n{opening}{quotes[1]}\n" for n in range(12)]
    assert strip(texts).records == texts


@pytest.mark.parametrize(
    ("head", "foot", "goes"),
    [
        ("Pump Service Manual | Page {n} of 30", "Northgate Pumps Ltd - Confidential - {n}", True),
        ("临溪市水务集团年度报告 第{n}页 共30页", "- {n} -", True),
        ("", "The post {title} appeared first on Coastline Weekly.", True),
        ("", "本文《{title}》首发于临溪周刊，欢迎订阅。", True),
        ("Northgate pump maintenance question {n}", "", False),
        ("", "Bedrooms in the main house - {m}", False),
        ("", "The tenant {title} has been served at the registered address.", False),
        ("", "The figures are explained on page {m}.", False),
    ],
)
def test_a_head_or_foot_may_have_a_page_number_or_a_title(head, foot, goes):
    def filled(line, n):
        title = "".join(random.Random(n).choices("ABCDEFGHIJ", k=8))
        return line.format(n=n + 1, m=random.Random(n).randrange(900), title=title)

    pages = [f"{filled(head, n)}\n{body}\n{filled(foot, n)}".strip() for n, body in enumerate(BODIES)]  # fmt: skip
    assert strip(pages).records == (BODIES if goes else pages)


def test_a_foot_with_the_records_title_goes():
    titles = [sentence(random.Random(n), 5)[:-1] for n in range(12)]
    given = [
        {"title": title, "text": f"{body}\n{title}最先出现在临溪周刊的网站上。"}
        for title, body in zip(titles, BODIES, strict=True)
    ]
    assert [each["text"] for each in strip(given).records] == BODIES


def test_inside_a_text_only_furniture_goes():
    def texts(line):
        return [f"{article(n, 2)}\n{line}{article(-n - 1, 2)}" for n in range(12)]

    assert strip(texts("（本报记者 林小溪 摄）\n")).records == texts("")
    assert strip(step := texts("把烤箱预热到一百八十度，同时在模具里刷一层油。\n")).records == step


def test_a_line_is_read_again_without_those_that_go():
    """The promotions part each text as a recipe's steps do, and would shield its last line."""
    own = [[article(f"{n}.{part}", 1) for part in range(3)] for n in range(12)]
    texts = [f"\n{PROMOTION}\n".join(each) + "\n天冷了请大家注意添衣保暖。" for each in own]
    assert strip(texts).records == ["\n".join(each) for each in own]


def manual(pages, foot="- {n} -"):
    """Lines are wrapped, and sentences run on from page to page."""
    rng, words = random.Random(1), ENGLISH.lower().replace(".", "").split()
    own = ["\n".join(" ".join(rng.sample(words, 9)) for _ in range(6)) for _ in range(pages)]
    heads = ["Pump Manual", "Northgate Pumps Ltd"] * pages
    return own, [f"{heads[n]}\n{text}\n{foot.format(n=n + 1)}" for n, text in enumerate(own)]


@pytest.mark.parametrize("foot", ["- {n} -", "{n}", "Confidential | Page {n} of 6"])
def test_the_heads_and_feet_of_one_texts_pages_go(foot):
    own, pages = manual(6, foot=foot)
    result = strip([*PAGES, "\n\f".join(pages)])
    assert result.records == [*BODIES, "\n\f".join(own)]


def test_the_command_knows_the_pages_of_a_pdf(tmp_path):
    own, pages = manual(6)
    pdf(tmp_path / "manual.pdf", *(printed(*page.encode().split(b"\n")) for page in pages))
    run("strip", "manual.pdf", "-o", "out/", cwd=tmp_path)
    assert (tmp_path / "out/manual.pdf.txt").read_text("utf-8").strip() == "\n\f".join(own)


def test_a_page_that_is_printed_again_keeps_its_lines():
    own, _ = manual(3)
    text = "\n\f".join([*own, *[own[0]] * 4, *["One\nshort slide"] * 4])
    assert strip([text]).records == [text]
