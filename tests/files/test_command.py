"""Files through `es-dedup dedup`, as a user runs it."""

import json
import subprocess
import sys

import openpyxl

from tests.files.support import records, save, save_workbook

STORY = "本市将于下周六在会展中心举办春季招聘会，预计有三百家企业参加，欢迎求职者携带简历前往。"


def dedup(folder, *arguments, stdin=""):
    command = [sys.executable, "-c", "from es_dedup.cli import main; main()", "dedup", *arguments]
    return subprocess.run(command, cwd=folder, input=stdin, capture_output=True, encoding="utf-8")


def test_an_editors_workbook_is_cleaned_with_no_field_options(tmp_path):
    header = ["编号", "题干", "选项A", "选项B", "学科"]
    rows = [
        ["007", "下列说法正确的是（ ）", "水是单质", "铁是金属", "化学"],
        ["008", "下列说法正确的是（ ）", "氧气可以燃烧", "空气是混合物", "化学"],
        ["009", "下列说法正确的是（ ）", "水是单质", "铁是金属", "化学"],
    ]
    save_workbook(tmp_path / "题库.xlsx", 题库=[["化学题库"], header, *rows])
    done = dedup(tmp_path, "题库.xlsx", "-o", "kept.xlsx", "--duplicates", "duplicates.csv")
    assert done.returncode == 0, done.stderr
    kept = openpyxl.load_workbook(tmp_path / "kept.xlsx").active.values
    assert list(map(list, kept))[1:] == [header, *rows[:2]]
    [pair] = records(tmp_path / "duplicates.csv")
    assert (pair["id"], pair["duplicate_of"]) == ("009", "007")
    assert pair["text"] == "下列说法正确的是（ ）\n水是单质\n铁是金属"


def test_a_bad_record_stops_the_run_or_is_set_aside(tmp_path):
    line = json.dumps({"text": STORY})
    stdin = f'{line}\n{{"text": \n{line}\n{{"url": "x"}}\n'
    old = save(tmp_path / "kept.jsonl", "old")
    done = dedup(tmp_path, "-", "-o", "kept.jsonl", stdin=stdin)
    assert (done.returncode != 0, old.read_text()) == (True, "old")
    assert "line 2: not valid JSON" in done.stderr

    outputs = ["-o", "kept.jsonl", "--duplicates", "pairs.jsonl", "--rejects", "bad.jsonl"]
    dedup(tmp_path, "-", *outputs, stdin=stdin)
    assert records(old) == [{"text": STORY}]
    assert len(records(tmp_path / "pairs.jsonl")) == 1
    assert [item["record"] for item in records(tmp_path / "bad.jsonl")] == [
        '{"text":',
        {"url": "x"},
    ]
