"""The API with no server: records, settings and the choice of keeper."""

import pickle
import re
from dataclasses import astuple

import pytest

from es_dedup import DedupError, Settings, deduplicate
from es_dedup.documents import Document, Fields
from es_dedup.support import tasks
from tests.corpus import article, articles
from tests.helpers import keepers_of

STORY = article("story")


def test_records_come_back_as_they_were_given():
    record = {"id": 7, "text": f"<p>{STORY}</p>", "extra": [1, {"a": None}]}
    result = deduplicate(iter([record, STORY, "别的话", {"text": None}, ""]))
    assert result.kept == [record, "别的话", {"text": None}, ""]
    assert result.kept[0] is record
    assert [pair.as_json() for pair in result.duplicates] == [
        {"id": "1", "duplicate_of": "7", "score": 1.0, "reason": "equal"}
    ]
    assert (result.summary.kept, result.summary.duplicates, result.summary.empty) == (4, 1, 2)


def test_no_records():
    assert deduplicate([]).kept == []


def test_dotted_paths():
    records = [{"meta": {"key": n}, "body": {"zh.cn": STORY}} for n in (5, 6)]
    assert keepers_of(deduplicate(records, id_field="meta.key", text_field="body.zh.cn")) == {
        "6": "5"
    }


def test_against_removes_copies_of_a_reference_that_may_reuse_ids():
    reference = [{"id": n, "text": STORY} for n in range(50)]
    result = deduplicate(
        [{"id": 0, "text": "新的一篇"}, {"id": 1, "text": STORY + "完"}], against=reference
    )
    assert keepers_of(result) == {"1": "0"}
    assert (result.kept, result.summary.documents) == ([{"id": 0, "text": "新的一篇"}], 2)


@pytest.mark.parametrize(
    ("keep", "keeper"),
    [
        ("first", "a"),
        ("longest", "b"),
        ("votes", "c"),
        ("lowest:votes", "b"),
        ("date", "a"),
        ("earliest:date", "c"),
        ("source=晚报，日报", "b"),
    ],
)
def test_keep(keep, keeper):
    records = [
        {"id": "a", "text": STORY, "date": "2024-10-01T08:00:00+08:00", "source": "快报"},
        {"id": "b", "text": STORY + "（完）", "votes": "9", "date": "2024/9/30", "source": "晚报"},
        {"id": "c", "text": STORY, "votes": 10, "date": "2024年3月2日 8:05", "source": "日报"},
    ]
    assert [record["id"] for record in deduplicate(records, keep=keep).kept] == [keeper]


def test_a_spooled_corpus_gives_the_same_result(monkeypatch):
    records = articles(40) + [{"id": f"c{n}", "text": article(f"a{n}")[20:]} for n in range(30)]
    expected = deduplicate(records)
    monkeypatch.setattr(tasks, "_HELD_BYTES", 5000)
    result = deduplicate(iter(records), workers=1)
    assert not isinstance(result.duplicates, list)
    assert (result.kept, keepers_of(result)) == (expected.kept, keepers_of(expected))


@pytest.mark.parametrize("page", ["<p>" * 9000, {"parts": ["<p>" * 9000]}])
def test_fields_beside_the_text_count_towards_spooling(monkeypatch, page):
    monkeypatch.setattr(tasks, "_HELD_BYTES", 200_000)
    assert not deduplicate(iter(articles(40)), workers=1).tasks.shelf.folder
    paged = ({**each, "page": page} for each in articles(40))
    assert deduplicate(paged, workers=1).tasks.shelf.folder


@pytest.mark.parametrize(
    ("records", "settings", "message"),
    [
        (
            [{"id": 1, "text": "a"}, {"id": "1", "text": "b"}],
            {},
            "record 2: the id '1' was already used at record 1",
        ),
        ([{"story": "a"}], {}, "Its fields: story. Name the one with the text in text_field="),
        ([{"a": "x"}], {"text_field": "a,b"}, "the text field is 'b', but no record"),
        (["a"], {"ignore": "(a"}, "ignore='(a' is not a regular expression"),
        ([{"text": "a"}], {"same": "city"}, "record 1: no field 'city'"),
        ([{"text": "a"}], {"within": 1}, "the date in date_field="),
        ([{"text": "a", "date": "01/02/2024"}], {"within": 1}, "'date' is '01/02/2024'"),
        (["a"], {"within": -1}, "within"),
        (["a"], {"date_field": "at"}, "needs within="),
        ([{"text": {"a": 1}}], {}, "does not hold text"),
        ([{"text": "a"}], {"id_field": "key"}, "no value in the id field 'key'"),
        ([{"text": "a"}], {"title_field": "head"}, "no record has such a field"),
        ([{"id": "长" * 200, "text": "a"}], {}, "600 bytes"),
        ([3], {}, "record 1 is int"),
        ("one text", {}, "expected a list of records"),
        (["a"], {"threshold": 80}, "from 0 to 1"),
        (["a"], {"threshold": float("nan")}, "from 0 to 1"),
        (["a"], {"treshold": 0.5}, "unknown setting 'treshold'"),
        (["a"], {"overlap": {"size": 2}}, "unknown setting 'overlap.size'"),
        (["a"], {"method": "magic"}, "unknown method 'magic'"),
        ([{"text": "a"}], {"keep": "votse"}, "no record has such a value"),
        ([{"text": "a", "date": "01/02/2024"}], {"keep": "date"}, "'01/02/2024'"),
        (["a"], {"overlap": {"dictionaries": ["nowhere.txt"]}}, "nowhere.txt"),
    ],
)
def test_bad_input_names_its_cause(records, settings, message):
    with pytest.raises(DedupError, match=re.escape(message)):
        deduplicate(records, **settings)


def test_bad_records_can_be_set_aside():
    rejected = []
    result = deduplicate(["a", {"story": "b"}, "a"], on_reject=rejected.append)
    assert [each.content for each in rejected] == [{"story": "b"}]
    assert (result.summary.kept, result.summary.duplicates, result.summary.rejected) == (1, 1, 1)


def test_paths_in_a_settings_file_are_relative_to_it(tmp_path):
    (tmp_path / "s.toml").write_text('threshold = 0.7\n[overlap]\nstop_words = ["stop.txt"]\n')
    settings = Settings.read(tmp_path / "s.toml").overridden({"overlap": {"slice_words": 2}})
    options = settings.options_of("overlap")
    assert (settings.threshold, options.stop_words, options.slice_words) == (
        0.7,
        [tmp_path / "stop.txt"],
        2,
    )


@pytest.mark.parametrize("text", ["", "plain", "临溪\ud83d\ude00😀\0"])
@pytest.mark.parametrize("fields", [Fields(), Fields(text="body.main")])
def test_a_document_comes_back_whole_from_the_spool(text, fields):
    record = {"n": 1, "text": text, "body": {"main": text}}
    document = Document(
        record, fields, "a.csv", 3, "<img>", b"{}", "me", "id", text, 2.0, 7, "x", b"y"
    )
    copy = pickle.loads(pickle.dumps(document))
    assert astuple(copy) == astuple(document)
    assert (list(copy.record), type(copy.fields)) == (["n", "text", "body"], Fields)
    assert record["text"] is text


def test_reference_documents_are_left_as_they_were():
    reference = [Document({"text": STORY})]
    before = astuple(reference[0])
    assert deduplicate([STORY], against=reference).kept == []
    assert astuple(reference[0]) == before
