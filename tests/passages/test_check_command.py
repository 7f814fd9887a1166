"""`check` and its report, and what `query` says of passages."""

from lxml import html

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


def test_the_report_colours_by_source_and_keeps_text_as_text(tmp_path):
    name = '"><script>alert(1)</script>'
    sources = write_jsonl(tmp_path / "s.jsonl", [{**SOURCES[0], "id": name}, *SOURCES[1:]])
    given = write_jsonl(tmp_path / "in.jsonl", [{"id": name, "text": ESSAY + "<x y=$z>"}, {"a": 1}])
    command = "check", given, "--against", sources, "--report", tmp_path / "r.html"
    assert "line 2" in run(*command, ok=False).stderr
    assert not (tmp_path / "r.html").exists()
    run(*command, "--rejects", tmp_path / "bad.jsonl")
    assert len(read_jsonl(tmp_path / "bad.jsonl")) == 1
    page = html.parse(tmp_path / "r.html").getroot()
    passages = page.find_class("passage")
    assert [each.text for each in passages] == COPIED
    assert len({each.get("style") for each in passages}) == 3
    assert [page.get_element_by_id(p.get("href")[1:]).findtext("mark") for p in passages] == COPIED
    assert passages[0].get("title") == name
    assert not page.xpath("//script | //x")


def test_query_says_when_only_passages_are_shared(tmp_path, index, url):
    index.add(SOURCES)
    where = "--index", index.name, "--url", url
    given = write_jsonl(tmp_path / "in.jsonl", [{"text": ESSAY}, {"text": article("own")}])
    first, second = parse_jsonl(run("check", given, *where, "--json").stdout)
    assert (len(first["passages"]), second["copied"]) == (3, 0)
    shown = run("query", "--file", given, *where).stdout
    assert f"but {first['copied']:.0%} of the text is in passages" in shown
    assert shown.count("No stored document matches.") == 1
    assert "es-dedup check" in run("query", ESSAY, *where, "--json").stderr
