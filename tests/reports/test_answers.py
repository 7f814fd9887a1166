"""What `query` prints, and its page in a browser."""

import pytest

from es_dedup import DedupIndex
from tests.browser import DESKTOP, PHONE, overflowing, texts
from tests.helpers import parse_jsonl, run, write_jsonl
from tests.index.test_nearest import CLAIMS, LOCK

TITLE = "[bold]花盆 a<b \x1b[31m"


@pytest.mark.parametrize("width", [DESKTOP, PHONE])
def test_a_semantic_query_shows_claims_and_the_nearest(client, url, index_name, show, tmp_path, width):  # fmt: skip
    DedupIndex(client, index_name, vector_field="emb").add(
        [
            {"id": "planter", "title": TITLE, "claims": CLAIMS, "emb": [1, 0, 0]},
            {"id": "</script>" + "x" * 80, "claims": LOCK, "emb": [0, 1, 0]},
        ]
    )
    queries = [
        {"id": "edited", "claims": [CLAIMS[0], CLAIMS[1].replace("2.5", "9")], "emb": [9, 1, 0]},
        {"id": "novel", "claims": "一种盆体带轮子的花盆。", "emb": [1, 0, 1]},
    ]
    given = ["--index", index_name, "--url", url, "--file", write_jsonl(tmp_path / "q.jsonl", queries)]  # fmt: skip
    if width == PHONE:
        found = parse_jsonl(run("query", *given, "--report", tmp_path / "report.html", "--json").stdout)  # fmt: skip
        assert [(len(each["matches"]), len(each["nearest"])) for each in found] == [(1, 1), (0, 2)]
    else:
        edited, novel = run("query", *given, "--report", tmp_path / "report.html").stdout.split("Query novel")  # fmt: skip
        assert "1. planter [bold]花盆 a<b" in edited
        assert "\x1b" not in edited
        assert "0.994 variant: figures" in edited
        assert f"= claim 2, claims[38:70] {CLAIMS[1]}" in edited
        assert "No document reaches the threshold of 0.98" in novel.splitlines()[1]
        assert "0.707 near" in novel

    page = show(width=width)
    assert texts(page, "#totals b") == ["2", "1", "1"]
    assert texts(page, ".badge") == ["Variant"] + ["Near, no match"] * 3
    assert texts(page, ".claim b") == ["claim 1", "claim 2"]
    assert texts(page, ".text :is(del, ins)") == ["2.5", "9"]
    assert overflowing(page) == []
    page.click("#totals a:last-child")
    assert texts(page, "h2 .id") == ["novel"]
    assert "No document reaches the threshold of 0.98" in page.inner_text(".notice")
    page.go_back()
    page.fill("#search", "輪子")
    assert texts(page, "h2 .id") == ["novel"]
    page.click("#language")
    assert page.inner_text("h1") == "检索结果"


def test_another_method_shows_whole_texts(client, url, index_name, show, tmp_path):
    text = "".join(CLAIMS) + LOCK
    DedupIndex(client, index_name).add([{"id": "planter", "title": "花盆", "text": text}])
    given = ["--index", index_name, "--url", url, "--report", tmp_path / "report.html"]
    assert (
        "花盆" in run("query", text.replace("红蓝", "黄绿"), *given).stdout.split("planter")[1][:9]
    )
    assert texts(show(), ".text :is(del, ins)") == ["红蓝", "黄绿"]
