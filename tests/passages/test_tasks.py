"""`strip` and `decontaminate` give the same with any number of workers, and go on from tasks."""

import gzip
import json

import pytest

from es_dedup import decontaminate, strip
from es_dedup.support import tasks
from tests.corpus import article, articles
from tests.files.support import save
from tests.files.test_shards import tree
from tests.helpers import run, write_jsonl

FOOTER = "版权所有 临溪日报社，未经许可不得转载"
ITEMS = [article(f"item {n}", 1) for n in range(20)]
RECORDS = [
    {**each, "text": "\n".join([each["text"], *ITEMS[n // 100 :][: n % 100 == 0], FOOTER])}
    for n, each in enumerate(articles(3000))
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    lines = [json.dumps(each, ensure_ascii=False).encode() + b"\n" for each in RECORDS]
    save(folder / "in/a.jsonl", b"".join([*lines[:1500], b"{cut\n", *lines[1500:2000]]))
    save(folder / "in/b.jsonl.gz", gzip.compress(b"".join(lines[2000:])))
    write_jsonl(folder / "test.jsonl", ITEMS)
    return folder


@pytest.mark.parametrize(
    ("command", "said"),
    [
        (["strip", "--cuts"], "3,001 read = 3,000 changed + 0 unchanged + 1 rejected"),
        (["decontaminate", "--against", "test.jsonl", "--duplicates"], "2,980 kept + 20 removed"),
    ],
)
def test_workers_and_a_work_folder_change_nothing(folder, tmp_path, command, said):
    def outputs(name, *options, output="kept/"):
        (out := tmp_path / name).mkdir()
        files = [out / "list.jsonl", "-o", f"{out}/{output}", "--rejects", out / "bad.jsonl"]
        assert said in run(*command, *files, "in", *options, cwd=folder).stderr
        return tree(out)

    def finished():
        return {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*.task")}

    alone = outputs("alone", "--workers", 1)
    assert outputs("pool", "--workers", 2, "--work-dir", tmp_path / "work") == alone
    before = finished()
    assert outputs("again", "--workers", 1, "--work-dir", tmp_path / "work") == alone
    assert len(before) > 2
    assert finished() == before
    assert outputs("ray", "--ray", "local") == alone
    joined = alone["kept/a.jsonl"] + gzip.decompress(alone["kept/b.jsonl.gz"])
    assert outputs("joined", "--workers", 2, output="all.jsonl")["all.jsonl"] == joined
    listed = outputs("listed", "--workers", 2, output="all.json")["all.json"]
    assert json.loads(listed) == list(map(json.loads, joined.splitlines()))


def test_a_pool_gives_back_the_callers_own_records(monkeypatch):
    monkeypatch.setattr(tasks, "bytes_worth_a_process", lambda: 1 << 19)
    result = decontaminate(RECORDS, against=ITEMS, workers=2)
    assert (len(result.duplicates), result.leakage[""].leaked) == (20, 20)
    assert result.kept[0] is RECORDS[1]
    assert strip(RECORDS, workers=2) == strip(RECORDS, workers=1)
