"""`check` as a command, and what `query` says of passages."""

from tests.corpus import article, articles
from tests.helpers import parse_jsonl, read_jsonl, run, write_jsonl

SOURCES = articles(6)
COPIED = [each["text"].split("\n")[1] for each in SOURCES[:3]]
ESSAY = "\r\n".join(line for n, each in enumerate(COPIED) for line in (article(n, 1), each))


def test_a_text_file_is_one_document_with_offsets_as_saved(tmp_path):
    (tmp_path / "essay.txt").write_bytes(ESSAY.encode())
    (tmp_path / "one.txt").write_text(SOURCES[0]["text"], "utf-8")
    write_jsonl(tmp_path / "rest.jsonl", SOURCES[1:])
    command = "check", "essay.txt", "--against", "one.txt", "--against", "rest.jsonl"
    [line] = parse_jsonl(run(*command, "--json", cwd=tmp_path).stdout)
    assert line["id"] == "essay.txt"
    assert [ESSAY[p["start"] : p["end"]] for p in line["passages"]] == COPIED
    assert [p["source"] for p in line["passages"]] == ["one.txt", "a1", "a2"]
    shown = run(*command, cwd=tmp_path)
    assert shown.stdout.startswith(f"essay.txt: {line['copied']:.1%} copied\n")
    assert "a2  1 passage" in shown.stdout
    assert "1 checked, 1 with copied passages" in shown.stderr


def test_a_bad_record_leaves_no_report(tmp_path):
    sources = write_jsonl(tmp_path / "s.jsonl", SOURCES)
    given = write_jsonl(tmp_path / "in.jsonl", [{"id": "essay", "text": ESSAY}, {"a": 1}])
    command = "check", given, "--against", sources, "--report", tmp_path / "r.html"
    assert "line 2" in run(*command, ok=False).stderr
    assert not (tmp_path / "r.html").exists()
    run(*command, "--rejects", tmp_path / "bad.jsonl")
    assert len(read_jsonl(tmp_path / "bad.jsonl")) == 1
    assert COPIED[0] in (tmp_path / "r.html").read_text("utf-8")


def test_a_template_is_named_and_not_counted(tmp_path):
    (tmp_path / "class").mkdir()
    (tmp_path / "task.txt").write_text(COPIED[0], "utf-8")
    for name in "ab":
        (tmp_path / "class" / f"{name}.txt").write_text(f"{COPIED[0]}\n{article(name)}", "utf-8")
    shown = run(
        "check", "class", "--against", "class", "--template", "task.txt", cwd=tmp_path
    ).stdout
    assert shown.count("no copied passage\n  not counted, template:  task.txt  1 passage") == 2


def test_query_says_when_only_passages_are_shared(tmp_path, index, url):
    index.add(SOURCES)
    where = "--index", index.name, "--url", url
    given = write_jsonl(tmp_path / "in.jsonl", [{"text": ESSAY}, {"text": article("own")}])
    first, second = parse_jsonl(run("check", given, *where, "--json").stdout)
    assert (len(first["passages"]), second["copied"]) == (3, 0)
    shown = run("query", "--file", given, *where).stdout
    assert f"but {first['copied']:.1%} of the text is in passages" in shown
    assert shown.count("No stored document matches.") == 1
    assert "es-dedup check" in run("query", ESSAY, *where, "--json").stderr
