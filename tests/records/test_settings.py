"""Settings that must hold whichever way the records come."""

import random
from datetime import date, timedelta

import pytest

from es_dedup import DedupError, Settings, deduplicate, read_documents, strip
from es_dedup.engine.judge import Judge
from es_dedup.records import pieces
from es_dedup.records.intake import Intake
from tests.corpus import article
from tests.helpers import keepers_of, write_jsonl
from tests.methods.test_semantic_method import settings as with_angles

STORY, OTHER = article("story"), article("other")


@pytest.mark.parametrize("given", [lambda reading: reading, list])
@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
def test_text_field_holds_beside_read_documents(tmp_path, given, suffix):
    rows = [("a", "同一段话", "甲乙丙丁"), ("b", "同一段话", "戊己庚辛"), ("c", "别的", "戊己庚辛")]
    path = tmp_path / f"in.{suffix}"
    path.write_text("id,text,Note\n" + "".join(",".join(row) + "\n" for row in rows), "utf-8")
    if suffix == "jsonl":
        write_jsonl(path, [dict(zip(["id", "text", "Note"], row, strict=True)) for row in rows])
    assert keepers_of(deduplicate(given(read_documents(path)))) == {"b": "a"}
    assert keepers_of(deduplicate(given(read_documents(path)), text_field="note")) == {"c": "b"}
    stored = Intake(Settings(text_field="note")).lasting(given(read_documents(path)))
    assert [each.text for each in stored] == [row[2] for row in rows]
    named = read_documents(path, Settings(text_field="note"))
    assert keepers_of(deduplicate(given(named), id_field="id")) == {"c": "b"}


def test_strip_reads_the_named_field_of_a_reading(tmp_path):
    footer = "本站所有内容均来自网络，如有侵权请联系删除。"
    records = [{"text": "无", "page": f"{article(n)}\n{footer}"} for n in range(30)]
    result = strip(read_documents(write_jsonl(tmp_path / "in.jsonl", records)), text_field="page")
    assert [each["page"].strip() for each in result.records] == [article(n) for n in range(30)]


def test_a_further_reference_never_lets_a_copy_survive():
    first = article("long", 10)
    second = first[200:] + "据悉，" + first[:8]  # a copy of the first, and so is part of it
    excerpt = second[-60:]
    assert keepers_of(deduplicate([first, second])) == {"1": "0"}
    for against in ([second], [first, second]):
        [pair] = deduplicate([second, excerpt], against=against).duplicates[:1]
        assert (pair.keeper.text, pair.reason) == (second, "equal")


@pytest.mark.parametrize("name", ["date", "DATE", "date ", "Date"])
def test_keep_finds_its_column_however_it_is_spelled(name):
    records = [{"text": STORY, name: "2024-03-02"}, {"text": STORY, name: "2023-03-02"}]
    assert deduplicate(records, keep="earliest:date").kept == records[1:]


@pytest.mark.parametrize("size", [1, 3, 5000])
@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y 08:30"])
def test_one_date_settles_the_order_of_day_and_month(monkeypatch, form, size):
    monkeypatch.setattr(pieces, "_RECORDS", size)
    rng = random.Random(size)
    days = [date(2024, rng.randint(1, 12), rng.randint(1, 12)) for _ in range(20)]
    records = [{"text": STORY, "date": day.strftime(form)} for day in days]
    with pytest.raises(DedupError, match="whether the day or the month comes first"):
        deduplicate(records, keep="earliest:date")
    late = {"text": OTHER, "date": (date(2024, 1, 12) + timedelta(1)).strftime(form)}
    kept = deduplicate([*records, late], keep="earliest:date").kept
    assert kept == [records[days.index(min(days))], late]


@pytest.mark.parametrize("size", [1, 5000])
def test_dates_in_both_orders_are_refused(monkeypatch, size):
    monkeypatch.setattr(pieces, "_RECORDS", size)
    records = [{"text": STORY, "date": each} for each in ("13/01/2024", "01/13/2024")]
    with pytest.raises(DedupError, match="day first and dates with the month first"):
        deduplicate(records, keep="earliest:date")


@pytest.mark.parametrize("pattern", [r"^编号\d+：", r"编号\d+："])
def test_ignore_reaches_the_fields_that_are_sections(pattern):
    records = [{"abstract": f"编号{n}：一种折叠雨伞", "claims": "伞骨可以折叠"} for n in (1, 2)]
    assert not deduplicate(records, with_angles()).duplicates
    [pair] = deduplicate(records, with_angles(), ignore=pattern).duplicates
    assert (pair.reason, pair.document.record) == ("equal", records[1])


def test_a_query_needs_neither_the_ranked_nor_the_ignored_field():
    settings = Settings(keep="earliest:date", ignore_fields=["note"])
    intake = Intake(settings, Judge(settings).method, is_query=True)
    assert len(list(intake.numbered(["一句话", {"text": "另一句", "date": "不详"}]))) == 2
    intake.require_named()
