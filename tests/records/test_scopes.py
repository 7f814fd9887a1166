"""`same`, `within` and `ignore`, in memory and on a server."""

from datetime import date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from es_dedup import DedupError, DedupIndex, compare, deduplicate
from tests.corpus import article
from tests.helpers import keepers_of, run

STORY = article("story")
METHODS = ["overlap", "news", "questions", "exact"]


@pytest.mark.parametrize("method", METHODS)
def test_a_copy_finds_its_own_among_many_tenants(method):
    records = [{"text": STORY, "Tenant": n} for n in range(100)]
    copy = {"text": STORY if method == "exact" else f" {STORY}。", "tenant": "77"}
    result = deduplicate([*records, copy], same="tenant", method=method)
    assert (keepers_of(result), list(result.close_calls)) == ({"100": "77"}, [])


def test_another_scope_is_no_variant():
    records = [{"text": STORY, "city": city, "date": "2024-03-02"} for city in ("Leeds", "leeds")]
    assert compare(*records, same=["city"]).verdict.reason == "other_value"
    verdict = compare(records[0], {**records[0], "date": "2024-03-04"}, within=1).verdict
    assert (verdict.duplicate, verdict.variant, verdict.details) == (False, False, {"days": 2})


@given(st.lists(st.integers(0, 2000), max_size=60), st.sampled_from([0, 0.25, 1, 7]))
def test_within_agrees_with_comparing_all(hours, days):
    start = datetime(2024, 1, 1)
    kept = []
    for hour in hours:
        kept += [hour] * all(abs(hour - other) > 24 * days for other in kept)
    records = [{"text": "今日停水通知", "at": start + timedelta(hours=h), "h": h} for h in hours]
    assert [each["h"] for each in deduplicate(records, within=days, date_field="at").kept] == kept


@pytest.mark.parametrize(
    "value",
    [
        date(2024, 3, 2),
        "2024年3月2日",
        "2 Mar 2024",
        "March 2, 2024",
        "Sat, 02 Mar 2024 08:00:00 +0800",
        1709337600,
        1709337600000,
    ],
)
def test_dates_as_records_hold_them(value):
    records = [{"text": STORY, "date": "2024-03-02"}, {"text": STORY, "pubDate": value}]
    assert deduplicate(records, within=0).summary.duplicates == 1


@pytest.mark.parametrize("method", METHODS)
def test_ignored_text_is_not_compared_and_is_still_written(method):
    records = [
        {"title": f"#{n} 故障", "prompt": f"#{n} 数据库连接失败", "response": f"#{n} 请{step}"}
        for n, step in enumerate(["重启服务", "重启服务", "联系厂商"])
    ]
    result = deduplicate(records, ignore=r"^#\d+", method=method)
    assert result.kept == [records[0], records[2]]
    assert deduplicate(["#1 a", "#2 a"], ignore=r"#\d", method=method).kept == ["#1 a"]


def test_a_log_through_the_command(tmp_path):
    lines = [f"2024-05-01T10:00:0{n}Z pool {n // 3}: connection refused\n" for n in range(5)]
    (tmp_path / "app.log").write_text("".join(lines))
    run("dedup", "app.log", "--ignore", r"^\S+", "-o", "out/", cwd=tmp_path)
    assert (tmp_path / "out/app.log").read_text() == lines[0] + lines[3]
    error = run("dedup", "app.log", "--ignore", "[", "-o", "bad/", cwd=tmp_path, ok=False).stderr
    assert "--ignore '[' is not a regular expression" in error
    assert not (tmp_path / "bad").exists()


def test_tenants_share_an_index(client, url, index_name):
    DedupIndex(client, index_name, same="tenant", within=3, ignore="^转载：").add(
        {"id": n, "text": STORY, "tenant": n, "date": date(2024, 3, 2)} for n in range(300)
    )
    index = DedupIndex(client, index_name)
    copy = {"id": "copy", "text": f"转载：{STORY[20:]}", "tenant": 250, "date": "2024-03-04"}
    assert [match.id for match in index.query(copy)] == ["250"]
    assert index.query({**copy, "tenant": 300}) == index.query({**copy, "date": "2024/3/6"}) == []
    assert keepers_of(index.add([copy])) == {"copy": "250"}
    with pytest.raises(DedupError, match="no field 'tenant'"):
        index.query(STORY)
    with pytest.raises(DedupError, match="was built with same"):
        DedupIndex(client, index_name, same="city").query(copy)
