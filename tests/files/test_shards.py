"""Many inputs: ids that restart, a folder that mirrors them, marks, and one merged table."""

import gzip
import json
import os
import signal

import pyarrow
import pyarrow.feather
import pyarrow.parquet
import pytest

from es_dedup import DedupError, deduplicate, read_documents
from es_dedup.files import KeptOutput, write_records
from tests.corpus import article
from tests.files.support import records, save, save_workbook
from tests.helpers import read_jsonl, run, write_jsonl

A, B, C, D = map(article, "abcd")
ODD = b'{ "id":1.10, "text" : %s, "n": [1e400, NaN, 0.1000000000000000055], "n2": "\\/" }\r\n'


def line(number, text):
    return json.dumps({"id": number, "text": text}).encode() + b"\n"


def tree(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def clean(path, inputs, **options):
    kept = KeptOutput(path, inputs, **options)
    kept.write(deduplicate(read_documents(inputs)))


def test_shards_are_mirrored_and_outputs_name_the_file(tmp_path):
    odd = ODD % json.dumps(B).encode()
    save(tmp_path / "in/a/part.jsonl.gz", gzip.compress(line(0, A) + odd))
    save(tmp_path / "in/b/part.json", line(0, C) + line(1, A))
    save(tmp_path / "in/c.csv", f'id,text\n0,"{A}"\n')
    save(tmp_path / "in/d.jsonl", "")
    table = pyarrow.table({"id": [0, 1], "text": [A, D]}, metadata={"made": "by us"})
    pyarrow.parquet.write_table(table, save(tmp_path / "in/year=2024/e.parquet", ""))
    save(tmp_path / "in/z/copy.txt", A)
    save(tmp_path / "in/z/own.md", "独一份".encode("utf-16"))
    run("dedup", "in", "-o", "out/", "--duplicates", "pairs.jsonl", cwd=tmp_path)

    out = tree(tmp_path / "out")
    assert gzip.decompress(out.pop("a/part.jsonl.gz")) == line(0, A) + odd
    written = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(out.pop("year=2024/e.parquet")))
    assert written.read().equals(table.slice(1), check_metadata=True)
    assert out == {
        "b/part.json": line(0, C),
        "c.csv": b"id,text\n",
        "d.jsonl": b"",
        "z/own.md": "独一份".encode("utf-16"),
    }
    pair = read_jsonl(tmp_path / "pairs.jsonl")[0]
    named = [pair[name] for name in ("file", "id", "keeper_file", "duplicate_of")]
    assert named == ["in/b/part.json", "1", "in/a/part.jsonl.gz", "0"]


@pytest.mark.parametrize("exists", [False, True])
def test_a_folder_gets_all_shards_or_none(tmp_path, exists):
    write_jsonl(save(tmp_path / "in/a.jsonl", ""), [{"text": A}])
    save(tmp_path / "in/b.jsonl", '{"id": "\\u0000", "text": "x", "origin": 1}')
    before = {"a.jsonl": b"old", "mine.txt": b"mine"} if exists else {}
    for name, content in before.items():
        save(tmp_path / "out" / name, content)
    with pytest.raises(DedupError, match="has a field 'origin' already"):
        clean(f"{tmp_path}/out/", [tmp_path / "in"], source_field="origin")
    assert tree(tmp_path / "out") == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in", "out"][: 1 + exists]
    clean(f"{tmp_path}/out/", [tmp_path / "in"])
    assert tree(tmp_path / "out") == before | tree(tmp_path / "in")


@pytest.mark.parametrize(
    ("inputs", "output", "options", "message"),
    [
        (["in"], "in/", {}, "also an input"),
        (["in"], "in/out/", {}, "inside the input folder"),
        (["in/a.jsonl"], "in/", {}, "also an input"),
        (["-"], "out/", {}, "is no file"),
        (["in"], "out.txt", {"mark": True}, "cannot hold"),
    ],
)
def test_outputs_that_cannot_work_are_refused_at_once(
    tmp_path, monkeypatch, inputs, output, options, message
):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "in/a.jsonl", line(0, A))
    with pytest.raises(DedupError, match=message):
        KeptOutput(output, inputs, **options)


def test_marks_leave_the_rest_of_a_line_alone(tmp_path):
    odd = ODD % json.dumps(A).encode()
    path = save(tmp_path / "a.jsonl", odd + b'{"id": 2, "text": "%s", "dedup": {"x": 1}}' % A.replace("\n", "").encode())  # fmt: skip
    clean(tmp_path / "out.jsonl", [path], mark=True)
    first, second = (tmp_path / "out.jsonl").read_bytes().splitlines(keepends=True)
    assert first == odd.replace(b" }", b' ,"dedup":{"group":"1.1","keeper":true}}')
    assert json.loads(second)["dedup"] == {"x": 1, "group": "1.1", "keeper": False}


@pytest.mark.parametrize("name", ["out.parquet", "out/"])
def test_marks_name_the_file_where_ids_restart(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    for part, text in zip("abc", (A, B, A), strict=True):
        pyarrow.parquet.write_table(pyarrow.table({"id": [0], "text": [text]}), f"{part}.pq")
    clean(name, ["a.pq", "b.pq", "c.pq"], mark=True)
    assert [(each["dedup.group"], each["dedup.keeper"]) for each in records(name)] == [
        *(("a.pq:0", True), ("b.pq:0", True), ("a.pq:0", False))
    ]


def test_an_edited_record_is_written_as_it_is_now(tmp_path):
    documents = list(read_documents([save(tmp_path / "a.jsonl", line(0, A) + line(1, B))]))
    documents[1].record["text"] = "改过"
    write_records(tmp_path / "b.jsonl", documents)
    assert (tmp_path / "b.jsonl").read_bytes() == line(0, A) + '{"id":1,"text":"改过"}\n'.encode()


@pytest.mark.parametrize("name", ["all.csv", "all.xlsx", "all.parquet"])
def test_merged_tables_become_one(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "a.csv", "Question,Made By,note,Note\n甲,我,1,2\n")
    save(tmp_path / "b.jsonl", '{"made_by": "你", "question": "乙"}')
    save_workbook(tmp_path / "c.xlsx", 题库=[["题干", "NOTE"], ["丙", "3"]], 说明=[["无"]])
    clean(name, ["a.csv", "b.jsonl", "c.xlsx"], source_field="file")
    table = records(name)
    assert {tuple(row) for row in table} == {("Question", "Made By", "note", "Note", "file")}
    assert [[value or None for value in row.values()] for row in table] == [
        ["甲", "我", "1", "2", "a.csv"],
        ["乙", "你", None, None, "b.jsonl"],
        ["丙", None, "3", None, "c.xlsx[题库]"],
    ]


def test_added_columns_reach_empty_shards_and_a_data_sets_description(tmp_path):
    (given := tmp_path / "in").mkdir()
    features = {"text": {"dtype": "string", "_type": "Value"}}
    (given / "dataset_info.json").write_text(json.dumps({"features": features}))
    (given / "state.json").write_text('{"_fingerprint": "0", "_format_columns": ["text"]}')
    for name in "ab":
        pyarrow.feather.write_feather(
            pyarrow.table({"text": ["同一句话"]}), given / f"{name}.arrow"
        )
    output = KeptOutput(f"{tmp_path}/out/", given, source_field="file")
    output.write(deduplicate(read_documents(given)))
    empty = pyarrow.feather.read_table(tmp_path / "out/b.arrow")
    assert (len(empty), empty.schema.names) == (0, ["text", "file"])
    described = json.loads((tmp_path / "out/dataset_info.json").read_text())
    assert described == {"features": features | {"file": features["text"]}}
    state = json.loads((tmp_path / "out/state.json").read_text())
    assert (state["_format_columns"], len(state["_fingerprint"])) == (["text", "file"], 16)


@pytest.mark.parametrize("output", ["real/", "real/a.jsonl"])
def test_an_input_behind_a_link_is_not_replaced(tmp_path, output):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.jsonl").symlink_to(save(tmp_path / "real/a.jsonl", line(0, A) + line(1, A)))
    with pytest.raises(DedupError, match="also an input"):
        KeptOutput(f"{tmp_path}/{output}", tmp_path / "in")


@pytest.mark.parametrize("fault", ["signal", "error"])
def test_a_folder_is_never_half_replaced(tmp_path, monkeypatch, fault):
    for name in "abcd":
        save(tmp_path / f"in/{name}.jsonl", line(0, article(name)))
        save(tmp_path / f"out/{name}.jsonl", "old")
    old, move = tree(tmp_path / "out"), os.replace

    def interrupted(origin, goal):
        if goal == tmp_path / "out/c.jsonl":
            if fault == "error":
                raise PermissionError("held by another program")
            signal.raise_signal(signal.SIGINT)
        move(origin, goal)

    monkeypatch.setattr(os, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt if fault == "signal" else DedupError):
        clean(f"{tmp_path}/out/", tmp_path / "in")
    assert tree(tmp_path / "out") == (tree(tmp_path / "in") if fault == "signal" else old)


def test_json_lines_from_several_files_are_joined(tmp_path):
    save(tmp_path / "a.jsonl", b"\xef\xbb\xbf" + line(0, A) + b"\n" + line(1, B).rstrip())
    save(tmp_path / "b.jsonl.gz", gzip.compress(line(2, A) + line(3, C)))
    printed = run("dedup", "a.jsonl", "b.jsonl.gz", cwd=tmp_path).stdout
    assert printed.encode() == line(0, A) + line(1, B) + line(3, C)


def test_a_wrapper_is_found_by_the_field_that_deduplicate_was_given(tmp_path):
    save(tmp_path / "a.json", json.dumps({"rows": [{"zh": A}, {"zh": A}], "n": 2}))
    kept = KeptOutput(tmp_path / "b.json", reading := read_documents(tmp_path / "a.json"))
    kept.write(deduplicate(reading, text_field="zh"))
    assert (tmp_path / "b.json").read_text() == json.dumps({"rows": [{"zh": A}], "n": 2})


@pytest.mark.parametrize("names", [["a"], ["a", "b"]])
def test_marks_keep_a_schemas_metadata_and_reach_sparks(tmp_path, names):
    spark = b"org.apache.spark.sql.parquet.row.metadata"
    metadata = {b"huggingface": b"{}", spark: b'{"fields": [{"name": "text"}]}'}
    paths = [tmp_path / f"{name}.parquet" for name in names]
    for path in paths:
        pyarrow.parquet.write_table(pyarrow.table({"text": [A]}, metadata=metadata), path)
    clean(tmp_path / "out.parquet", paths, mark=True)
    written = pyarrow.parquet.read_schema(tmp_path / "out.parquet")
    assert written.metadata[b"huggingface"] == b"{}"
    assert [each["name"] for each in json.loads(written.metadata[spark])["fields"]] == written.names
