"""Which column is the text, the id, the options."""

import json

import pytest

from es_dedup.files import read_rows
from tests.files.support import RECORDS, ROWS, by_role, csv_text, read, save


def fields(tmp_path, header, **settings):
    names = header.split(",")
    [document] = read(save(tmp_path / "a.csv", csv_text([names, range(len(names))])), settings)
    return document.fields


@pytest.mark.parametrize(
    "header",
    [
        ["ID", "Title", "TEXT"],
        [" id ", "title\u3000", " Text"],
        ["编号", "标题", "正文"],
        ["編號", "標題", "內容"],
        ["文章ID", "新闻标题", "新闻 内容"],
        ["*编号", "题目", "题干（必填）"],
        ["Doc ID", "Headline", "article_body"],
    ],
)
def test_usual_names_in_tables_and_json(tmp_path, header):
    lines = "\n".join(json.dumps(dict(zip(header, row, strict=True))) for row in ROWS)
    for path in (
        save(tmp_path / "a.csv", csv_text([header, *ROWS], quoting=1)),
        save(tmp_path / "a.jsonl", lines),
    ):
        assert by_role(path) == RECORDS
        assert list(read(path)[0].record) == header


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("content,text,body", {"text": "text"}),
        (
            "题目,学科,答案,优先级",
            {"text": "题目", "subject": "学科", "answer": "答案", "priority": "优先级"},
        ),
        ("题目,摘要", {"title": "题目", "text": "摘要"}),
        ("id,稿件全文本", {"text": "稿件全文本"}),
        ("id,标题,链接", {"text": "text", "title": "标题"}),
        ("id,abstract,claims,description", {"text": "text"}),
        ("序号,正文,栏目", {"id": "id", "category": "栏目"}),
        ("_id,id,text", {"id": "id"}),
        ("题干,D,C,B,A,答案", {"options": "A,B,C,D", "answer": "答案"}),
        ("题干,选项A,选项 B,选项Ｃ", {"options": "选项A,选项 B,选项Ｃ"}),
        ("题干,A选项,B选项", {"options": "A选项,B选项"}),
        ("question,Option 1,Option 2", {"options": "Option 1,Option 2"}),
        ("题干,选项一,选项二,选项三", {"options": "选项一,选项二,选项三"}),
        ("text,a,b", {"options": "options"}),
        ("output,input,instruction", {"text": "instruction,input,output"}),
        ("id,input,output", {"text": "input,output"}),
        ("prompt,chosen,rejected,score", {"text": "prompt,chosen,rejected"}),
        ("context,question,answer", {"text": "question,context,answer"}),
        ("question,choices,answer", {"text": "question"}),
        ("conversations,tools,system", {"text": "system,tools,conversations"}),
        ("text,system,output", {"text": "text,output"}),
        ("text,question", {"text": "question,text"}),
        ("page_content,metadata", {"text": "page_content"}),
        ("title,link,description", {"text": "description"}),
        ("title,description,content", {"text": "content"}),
        ("id,subject,body", {"text": "subject,body"}),
        ("id,subject,text", {"text": "text", "subject": "subject"}),
        ("image,caption", {"text": "caption"}),
    ],
)
def test_roles(tmp_path, header, expected):
    found = fields(tmp_path, header)._asdict()
    assert {role: found[role] for role in expected} == expected


def test_option_columns_with_spaces_are_read(tmp_path):
    [document] = read(save(tmp_path / "a.csv", "题干,A , B,C\n哪个对,甲,乙,丙\n"))
    assert document.text_at(document.fields.options) == "甲\n乙\n丙"


@pytest.mark.parametrize("header", ["编号,正文,内容", "编号,材料,题干", "编号,正文(中),正文(英)"])
def test_several_texts_are_all_compared_unless_one_is_named(tmp_path, header):
    assert sorted(fields(tmp_path, header).text.split(",")) == sorted(header.split(",")[1:])
    last = header.split(",")[-1]
    assert fields(tmp_path, header, text_field=last).text == last


def test_named_fields_are_matched_tolerantly_and_never_replaced(tmp_path):
    assert fields(tmp_path, "text,Full Story", text_field="full_story").text == "Full Story"
    assert (
        fields(tmp_path, "Abstract,Claims", text_field="abstract, claims").text == "Abstract,Claims"
    )
    assert fields(tmp_path, "id,text", text_field="missing").text == "missing"
    assert fields(tmp_path, "id,标题", text_field="标题").title == "title"


def test_a_section_is_not_taken_for_the_text(tmp_path):
    assert fields(tmp_path, "id,abstract", method="semantic").text == "text"


def test_json_records_may_differ_in_their_keys(tmp_path):
    lines = '{"正文": "甲"}\n{"_id": {"$oid": "65a"}, "Title": "题", "content": "乙"}\n{"id": 1, "url": "x"}'
    assert by_role(save(tmp_path / "a.jsonl", lines)) == [
        {"id": None, "title": None, "text": "甲"},
        {"id": "65a", "title": "题", "text": "乙"},
        {"id": 1, "title": None, "text": None},
    ]


def test_rows_of_other_files_name_their_own_headers(tmp_path):
    path = save(tmp_path / "pairs.csv", "标注结果\nText 1;B;Same\n甲;乙;1\n")
    [row] = read_rows(
        path, {"a": ["a", "text1"], "b": ["b"], "label": ["label"]}, named={"label": "same"}
    )
    assert {role: row.record[name] for role, name in row.columns.items()} == {
        "a": "甲",
        "b": "乙",
        "label": "1",
    }
    assert row.line == 3
