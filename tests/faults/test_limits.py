"""Large and hostile input, under caps on memory and processor time."""

import json
import os
import random
import resource
import signal
import subprocess
import sys
from functools import cache

import pytest

from es_dedup import DedupError, deduplicate
from es_dedup.index.adding import MAX_RECORD_BYTES
from es_dedup.records.intake import MAX_CHARACTERS, MAX_ID_BYTES
from tests.corpus import articles, vocabulary
from tests.faults.support import OTHER, STORY, planted, records, start
from tests.helpers import keepers_of, read_jsonl, run, stored_groups, write_jsonl

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's resource limits")


def capped(*arguments, gigabytes, seconds, ok=True):
    """The caps are several times what a run needs, and far under what a quadratic one would."""
    limits = {"DATA": int(gigabytes * 2**30), "CPU": seconds}
    prelude = "import resource\n" + "".join(
        f"resource.setrlimit(resource.RLIMIT_{name}, ({most}, {most}))\n"
        for name, most in limits.items()
    )
    with start(*arguments, "--workers", 2, prelude=prelude) as process:
        said = process.communicate(timeout=900)[1]
    assert process.returncode == (0 if ok else 1), said
    assert "Traceback" not in said
    return said


def write_escaped(path, given):
    path.write_text("".join(json.dumps(record) + "\n" for record in given))
    return path


@cache
def novel(characters):
    rng = random.Random(0)
    words, weights = vocabulary()
    chosen = rng.choices(words, cum_weights=weights, k=characters // 3 * 2)
    for position in range(0, len(chosen), 12):
        chosen[position] += "。\n" if position % 120 == 0 else "，"
    return "".join(chosen)[:characters]


def cycle(unit, size):
    return unit * (size // len(unit))


HOSTILE = {
    "one character": lambda n: "啊" * n,
    "one letter": lambda n: "a" * n,
    "one digit": lambda n: "7" * n,
    "one numeral": lambda n: "一" * n,
    "one negation": lambda n: "不" * n,
    "no punctuation": lambda n: novel(n).translate(dict.fromkeys(map(ord, "，。\n"))),
    "figures": lambda n: cycle("第12名3.5%，", n),
    "unclosed tags": lambda n: cycle("<div 甲", n),
    "unclosed comments": lambda n: cycle("<p>甲<!--", n),
    "unclosed quotes": lambda n: cycle('<a href="乙', n),
    "unclosed scripts": lambda n: cycle("丙<script ", n),
    "entities": lambda n: cycle("&amp;#&", n),
    "lone surrogates": lambda n: cycle("甲\ud800乙\udfff", n),
    "NUL": lambda n: cycle("甲\0", n),
    "combining marks": lambda n: "e" + cycle("\u0301\u0323", n),
    "white space": lambda n: "甲" + cycle(" \n\t", n) + "乙",
}


def with_copies(name, size):
    """An equal copy, and one that must be cut into words to be judged."""
    text = f"{STORY}{HOSTILE[name](size)}"
    return records(a=text, equal=text, near=f"转载\n{text}", other=OTHER)


@pytest.mark.parametrize("name", HOSTILE)
def test_hostile_texts_are_judged(name):
    result = deduplicate(with_copies(name, 5000))
    assert keepers_of(result) == {"equal": "a", "near": "a"}


@pytest.mark.slow
@pytest.mark.parametrize("name", HOSTILE)
def test_a_million_characters_of_hostile_text(name, tmp_path, url, client, index_name):
    given = with_copies(name, 1_000_000)
    file, kept = write_escaped(tmp_path / "a.jsonl", given), tmp_path / "kept.jsonl"
    capped("dedup", file, "-o", kept, gigabytes=1.5, seconds=30)
    assert read_jsonl(kept) == [given[0], given[-1]]
    capped("index", file, "--index", index_name, "--url", url, gigabytes=1.5, seconds=30)
    assert stored_groups(client, index_name) == {
        "a": "a",
        "equal": "a",
        "near": "a",
        "other": "other",
    }
    assert client.get(index=index_name, id="near")["_source"]["record"] == given[2]


@pytest.mark.parametrize(
    ("size", "gigabytes", "seconds"),
    [(200_000, 1.5, 30), pytest.param(MAX_CHARACTERS, 6, 400, marks=pytest.mark.slow)],
)
def test_a_whole_novel(size, gigabytes, seconds, tmp_path, url, client, index_name):
    text = novel(size)
    given = records(novel=text, abridged=text[size // 10 :], chapter=text[5000:9000], other=OTHER)
    expected = {"abridged": "novel", "chapter": "novel"}
    file, found = write_jsonl(tmp_path / "a.jsonl", given), tmp_path / "duplicates.jsonl"
    for command in (["dedup"], ["index", "--index", index_name, "--url", url]):
        capped(*command, file, "--duplicates", found, gigabytes=gigabytes, seconds=seconds)
        assert {line["id"]: line["duplicate_of"] for line in read_jsonl(found)} == expected
    answer = run("query", text[-3000:], "--index", index_name, "--url", url, "--json").stdout
    assert {match["id"] for match in json.loads(answer)["matches"]} == {"novel", "abridged"}


def test_a_text_over_the_limit_is_refused(tmp_path):
    file = write_jsonl(tmp_path / "a.jsonl", records(a=STORY, b="a" * (MAX_CHARACTERS + 1)))
    said = capped("dedup", file, gigabytes=1, seconds=10, ok=False)
    assert "line 2: the text has 20,000,001 characters; the limit is 20,000,000" in said


def test_a_record_over_the_limit_is_refused_or_set_aside(index):
    given = [{"id": "big", "text": STORY, "scan": "a" * MAX_RECORD_BYTES}, *records(b=STORY)]
    with pytest.raises(DedupError, match="'big': the record is over the limit of 80 MiB"):
        index.add(given)
    rejected = []
    summary = index.add(given, on_reject=rejected.append).summary
    assert (summary.kept, summary.rejected, len(rejected)) == (1, 1, 1)


@pytest.mark.slow
def test_a_record_at_the_limit_is_stored(index):
    big = {"id": "big", "text": STORY, "scan": "a" * (MAX_RECORD_BYTES - 10_000)}
    index.add([big])
    assert keepers_of(index.add(records(b=STORY))) == {"b": "big"}
    assert index.get("big").record == big


def test_ids_up_to_the_limit(index, client):
    longest, odd = "长" * (MAX_ID_BYTES // 3) + "ab", ' %s\n\\"\0:,'
    index.add(records(**{longest: STORY, odd: STORY, "b": STORY}))
    with pytest.raises(DedupError, match="the id has 513 bytes; the limit is 512"):
        index.add(records(**{longest + "c": STORY}))
    impossible = ["", longest + "c", "es-dedup:lease"]
    assert index.delete([longest, *impossible], missing_ok=True) == impossible
    assert stored_groups(client, index.name) == {odd: odd, "b": odd}


def nested(depth):
    value = "甲"
    for _ in range(depth):
        value = {"m": value}
    return value


def test_records_from_python_that_json_cannot_hold_are_set_aside(index):
    circular = {"id": "circular", "text": STORY}
    circular["self"] = circular
    deep = [{"id": f"deep{n}", "text": STORY, "m": nested(n)} for n in (99, 100_000)]
    rejected = []
    index.add([circular, *deep], on_reject=rejected.append)
    assert [each.content["id"] for each in rejected] == ["circular", "deep100000"]
    assert [document.record for document in index.documents()] == deep[:1]


def test_metadata_of_any_type_under_any_number_of_names(index, client):
    values = [1, "a", 1.5, True, None, [], [1, "a"], {"a": 1}, {"a": {"b": []}}, "2024-01-01"]
    given = [
        {**record, "meta": values[n % 10], **{f"f{n}.{k}": k for k in range(60)}}
        for n, record in enumerate(articles(20, paragraphs=1))
    ]
    index.add(given)
    assert [document.record for document in index.documents()] == given


@pytest.mark.slow
def test_a_story_reposted_70_000_times_loses_its_keeper(index):
    index.add({"id": n, "text": f"{OTHER}{'（完）' * (n % 2)}"} for n in range(70_000))
    index.delete("0")
    assert [(group.keeper.id, group.size) for group in index.groups()] == [("1", 69_999)]


OUTPUTS = ("kept.jsonl", "duplicates.csv", "report.html")


@pytest.fixture
def rerun(tmp_path):
    """Starts `dedup` over old outputs, and afterwards checks that they are all that is there."""
    file = write_jsonl(tmp_path / "a.jsonl", planted(200, 2))
    (folder := tmp_path / "out").mkdir()
    for name in OUTPUTS:
        (folder / name).write_text("old")
    options = ["-o", OUTPUTS[0], "--duplicates", OUTPUTS[1], "--report", OUTPUTS[2]]
    yield lambda source=file, **more: start("dedup", source, *options, cwd=folder, **more)
    assert {path.name: path.read_text() for path in folder.iterdir()} == dict.fromkeys(
        OUTPUTS, "old"
    )


@pytest.mark.parametrize("finished", [0, 2])
def test_dedup_killed_while_it_writes(rerun, finished):
    """Each output is flushed to disk once, when it is whole."""
    prelude = f"import os; n = iter(range(9)); os.fsync = lambda _: next(n) == {finished} and os.kill(os.getpid(), 9)"
    with rerun(prelude=prelude) as process:
        process.communicate(timeout=120)
    assert process.returncode == -signal.SIGKILL


def test_dedup_on_a_full_disk(rerun):
    limit = (resource.RLIMIT_FSIZE, (50_000, 50_000))
    with rerun(prelude=f"import resource; resource.setrlimit{limit}") as process:
        said = process.communicate(timeout=120)[1]
    assert (process.returncode, said) == (1, "Error: cannot write kept.jsonl: File too large\n")


def test_ctrl_c_ends_dedup_and_leaves_no_worker(rerun):
    with rerun("-", stdin=subprocess.PIPE, start_new_session=True) as process:
        # More than a pipe holds, so the command is at work; and the input never ends.
        process.stdin.write("".join(json.dumps(record) + "\n" for record in planted(1000, 2)))
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
        assert "Traceback" not in process.stderr.read()
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)
