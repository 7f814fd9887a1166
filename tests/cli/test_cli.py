"""The installed command, as scripts use it."""

import os
import socket
import subprocess
import sys

import pytest

from benchmarks import planting
from tests.corpus import article, articles
from tests.helpers import parse_jsonl, read_jsonl, run, write_jsonl

STORY = article("story")
RECORDS = [
    {"id": "甲", "text": STORY, "site": "x"},
    {"id": 2, "text": STORY[12:], "site": "y"},
    {"id": "c", "text": "别的话"},
]


@pytest.fixture
def corpus(tmp_path):
    return write_jsonl(tmp_path / "in.jsonl", RECORDS)


def test_dedup(corpus, tmp_path):
    done = run("dedup", corpus, "-o", tmp_path / "kept.jsonl", "--duplicates", tmp_path / "d.jsonl")
    assert read_jsonl(tmp_path / "kept.jsonl") == [RECORDS[0], RECORDS[2]]
    assert '"id":"2","duplicate_of":"甲"' in (tmp_path / "d.jsonl").read_text("utf-8").replace(
        " ", ""
    )
    assert (done.stdout, done.stderr[:42]) == ("", "3 read = 2 kept + 1 duplicates + 0 rejecte")


def test_dedup_in_a_pipe_with_options_over_the_settings_file(corpus, tmp_path):
    (tmp_path / "s.toml").write_text('keep = "site=y"\nthreshold = 1.0\n')
    done = run(
        "dedup",
        "-",
        "--config",
        tmp_path / "s.toml",
        "--threshold",
        0.8,
        "--set",
        "overlap.slice_words=2",
        "--remove-variants",  # the first has twelve characters of its own
        input=corpus.read_text("utf-8"),
    )
    assert parse_jsonl(done.stdout) == RECORDS[1:]


def test_the_duplicates_file_is_written_even_when_empty(corpus, tmp_path):
    run(
        "dedup",
        write_jsonl(tmp_path / "new.jsonl", articles(2)),
        "--against",
        corpus,
        "--duplicates",
        tmp_path / "d.jsonl",
    )
    assert (tmp_path / "d.jsonl").read_text() == ""


def test_workers_and_the_hash_seed_change_nothing(tmp_path):
    originals = articles(500)
    corpus = write_jsonl(tmp_path / "in.jsonl", originals + planting.plant(originals, 300))
    outputs = {
        run(
            "dedup",
            corpus,
            "--duplicates",
            "-",
            "--workers",
            n,
            env={**os.environ, "PYTHONHASHSEED": str(n)},
        ).stdout
        for n in (1, 2, 5)
    }
    assert len(outputs) == 1
    assert outputs.pop().count("\n") > 290


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ('{"text": "a"}\n{"text": \n', [], "in.jsonl, line 2"),
        ('{"text": "a"}\n\n{"id": 1}\n', [], "in.jsonl, line 3: no field 'text'"),
        (
            '{"id": 1, "text": "a"}\n{"id": 1, "text": "b"}\n',
            [],
            "line 2: the id '1' was already used at in.jsonl, line 1",
        ),
        ('{"text": "a"}\n', ["--threshold", "80"], "from 0 to 1"),
        ('{"text": "a"}\n', ["--duplicates", "./in.jsonl"], "in.jsonl"),
        ('{"text": "a"}\n', ["missing.jsonl"], "missing.jsonl"),
        ('{"text": "a"}\n', ["--config", "in.jsonl"], "in.jsonl"),
    ],
)
def test_bad_input_is_named_and_nothing_is_overwritten(tmp_path, content, options, message):
    (tmp_path / "in.jsonl").write_text(content)
    (tmp_path / "kept.jsonl").write_text("old")
    assert (
        message
        in run("dedup", "in.jsonl", "-o", "kept.jsonl", *options, cwd=tmp_path, ok=False).stderr
    )
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "in.jsonl": content,
        "kept.jsonl": "old",
    }


def test_a_server_that_is_down_is_named(corpus):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unheard.getsockname()[1]}"
        assert (
            address
            in run("index", corpus, "--index", "a", "--url", f"http://{address}", ok=False).stderr
        )


def test_many_queries_get_the_same_answers_from_a_pool(tmp_path, url, index_name):
    stored = articles(300, paragraphs=12)
    edited = [{"id": f"e{n}", "text": f"{each['text']}共{n}人。"} for n, each in enumerate(stored)]
    queries = [*edited, *planting.plant(stored, 200)] * 4
    assert sum(len(each["text"]) for each in queries) > 2 << 20
    index = "--index", index_name, "--url", url
    run("index", write_jsonl(tmp_path / "stored.jsonl", stored), *index)
    query = "query", "--file", write_jsonl(tmp_path / "queries.jsonl", queries), "--json", *index
    alone, pooled = (run(*query, "--workers", count).stdout for count in (1, 2))
    assert pooled == alone
    found = [match for answer in parse_jsonl(pooled) for match in answer["matches"]]
    assert sum(match["duplicate"] for match in found) > 700
    assert sum(match["variant"] and bool(match["differences"]) for match in found) > 700


def test_an_index_from_start_to_finish(corpus, tmp_path, url, index_name):
    def command(*arguments, **options):
        return run(
            *arguments, "--index", index_name, env={**os.environ, "ES_DEDUP_URL": url}, **options
        )

    assert "no index" in command("stats", ok=False).stderr
    command("index", corpus, "--duplicates", tmp_path / "d.jsonl", "--filter-field", "site")
    assert [(d["id"], d["duplicate_of"]) for d in read_jsonl(tmp_path / "d.jsonl")] == [("2", "甲")]
    answers = parse_jsonl(command("query", "--file", corpus, "--json").stdout)
    assert [(a["id"], [(m["id"], m["group"]) for m in a["matches"]]) for a in answers] == [
        ("甲", [("2", "甲")]),
        ("2", [("甲", "甲")]),
        ("c", []),
    ]
    assert [
        m["id"]
        for m in parse_jsonl(command("query", STORY, "--filter", "site=y", "--json").stdout)[0][
            "matches"
        ]
    ] == ["2"]
    assert STORY[12:16] in command("query", "--id", "2").stdout
    assert [(g["group"], g["size"]) for g in parse_jsonl(command("groups", "--json").stdout)] == [
        ("甲", 2)
    ]
    command("delete", "甲")
    command("regroup", "--threshold", 0.9)
    assert parse_jsonl(command("stats", "--json").stdout) == [
        {"documents": 2, "duplicates": 0, "groups": 2, "method": "overlap", "threshold": 0.9}
    ]
    assert parse_jsonl(command("export").stdout) == RECORDS[1:]
    command("drop", ok=False, input="n\n")
    command("drop", "--yes")


def test_files_without_ids_never_overwrite_each_other(tmp_path, url, index_name):
    for folder, other in (("x", "第一份"), ("y", "第二份")):
        (tmp_path / folder).mkdir()
        write_jsonl(tmp_path / folder / "in.jsonl", [{"text": other}, {"text": STORY}])
    for folder, path in (("x", "in.jsonl"), ("y", "in.jsonl"), (".", "x/in.jsonl")):
        run("index", path, "--index", index_name, "--url", url, cwd=tmp_path / folder)
    [stats] = parse_jsonl(run("stats", "--json", "--index", index_name, "--url", url).stdout)
    assert (stats["documents"], stats["duplicates"]) == (4, 1)


def test_help_loads_nothing_heavy():
    code = "import sys, es_dedup.cli.commands; print({'numpy', 'pydantic', 'opensearchpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
