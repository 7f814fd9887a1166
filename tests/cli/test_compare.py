"""`compare`, and the table that `query` prints."""

import json

import pytest

from es_dedup import DedupIndex
from tests.helpers import run, write_jsonl

OPENING = "市图书馆东馆下周一起试行夜间开放，自习区和报刊阅览室延长到晚上十点。"
REST = "读者凭借书证即可入馆，不必提前预约。馆方表示，试行期间将根据人流情况调整座位数量。"
TEXT = OPENING + REST
EDITED = TEXT.replace("表示", "介绍")


def compared(*arguments, **options):
    return json.loads(run("compare", *arguments, "--json", **options).stdout)


def test_differences_can_be_read_without_colour():
    printed = run("compare", TEXT, EDITED, "--title-a", "夜读", "--title-b", "夜读").stdout
    assert printed.startswith("B is a duplicate of A\n")
    assert "馆方[-表示-]，" in printed
    assert "馆方{+介绍+}，" in printed
    assert printed.count("Title: 夜读") == 2
    assert "threshold: 0.8\n" in printed
    assert "\x1b" not in printed


def test_b_arrives_after_a():
    excerpt, whole = compared(TEXT, REST), compared(REST, TEXT)
    assert (excerpt["duplicate"], excerpt["score"], excerpt["reason"]) == (True, 1, "overlap")
    assert (excerpt["only_in_a"], excerpt["only_in_b"]) == ([OPENING[:-1]], [])
    assert (whole["duplicate"], whole["reason"], whole["contains"]) == (False, "contains", 1)


def test_files_are_read_whole(tmp_path):
    (tmp_path / "a.txt").write_text(f"{OPENING}\n{REST}\n", "gb18030")
    (tmp_path / "b.html").write_text(f"<p>{OPENING}</p><p>{REST}</p>", "utf-8")
    write_jsonl(tmp_path / "c.jsonl", [{"正文": TEXT}])
    for other in ("b.html", "c.jsonl", "-", "a.txt"):
        assert compared("a.txt", other, cwd=tmp_path, input=TEXT)["reason"] == "equal"
    assert "B names no file" in run("compare", "a.txt", "draft", cwd=tmp_path).stderr


@pytest.mark.parametrize("name", ["a.txt", "稿件 二.docx", "a.txtt", "./draft"])
def test_a_mistyped_file_name_is_not_compared_as_text(tmp_path, name):
    assert f"{name}: no such file" in run("compare", name, name, ok=False, cwd=tmp_path).stderr
    assert compared(name, name, "--text")["duplicate"]


def test_a_file_of_many_records_is_refused(tmp_path):
    path = write_jsonl(tmp_path / "many.jsonl", [{"text": TEXT}, {"text": REST}])
    assert "several records" in run("compare", path, TEXT, ok=False).stderr


def test_a_subject_reaches_the_method_and_its_rule_is_shown():
    first, second = "小明有12个苹果，吃了5个，还剩几个？", "小红有12个苹果，吃了5个，还剩几个？"
    questions = [first, second, "--method", "questions"]
    assert not compared(*questions)["duplicate"]
    assert (
        "renamed, harmless: 小明 → 小红" in run("compare", *questions, "--subject", "数学").stdout
    )


def test_a_long_text_is_abridged_unless_asked():
    text = "".join(f"第{number}行记录。" for number in range(2000))
    short, full = (run("compare", text, text + "补记", *more).stdout for more in ([], ["--full"]))
    assert "shared characters …]" in short
    assert "{+补记+}" in short
    assert len(short) < 8000
    assert full.count(text) == 2


def test_text_cannot_steer_the_terminal():
    printed = run("compare", "[bold]甲[/x] :smile: \x1b[2J", "乙\x9b\x07").stdout
    assert "bold]甲[/x] :smile:" in printed
    assert not set(printed) & set("\x1b\x9b\x07")


def test_a_query_prints_the_shared_passage(client, url, index_name):
    DedupIndex(client, index_name).add([{"id": "[red]a\x1b", "text": TEXT}])
    query = ["query", "--index", index_name, "--url", url]
    row = run(*query, EDITED).stdout.splitlines()[3].split()
    assert row[0] == row[2] == "[red]a\ufffd"
    assert 0.8 < float(row[1]) < 1
    assert row[3:] == ["yes:", "overlap", TEXT.partition("表示")[0]]
    assert "No stored document matches." in run(*query, "毫不相干的一句话").stdout
