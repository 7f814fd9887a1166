"""What an index means: adding, changing, deleting, querying, and refusing what does not fit."""

import json
import random
from datetime import date

import pytest

from es_dedup import DedupError, DedupIndex, compare, deduplicate
from es_dedup.methods.overlap import Overlap
from es_dedup.stores.opensearch import schema, store
from tests.corpus import article, articles
from tests.helpers import keepers_of, stored_duplicates, stored_groups

STORY, OTHER = article("story", paragraphs=6), article("other")
EXCERPT = STORY.split("\n")[2]


@pytest.fixture
def index(client, index_name):
    return DedupIndex(client, index_name)


def records(**texts):
    return [{"id": name, "text": text} for name, text in texts.items()]


def versions(client, name):
    hits = client.search(index=name, body={"size": 1000, "seq_no_primary_term": True})["hits"][
        "hits"
    ]
    return {hit["_id"]: hit["_seq_no"] for hit in hits}


@pytest.mark.parametrize("skip", [False, True])
def test_adding_again_changes_nothing_and_reports_the_same(index, client, skip, monkeypatch):
    monkeypatch.setattr(Overlap, "batch_size", 3)
    given = records(part=EXCERPT, again=EXCERPT + "完", empty="", whole=STORY + "完", copy=STORY)
    first = index.add(given, skip_duplicates=skip)
    before = versions(client, index.name)
    second = index.add(given, skip_duplicates=skip)
    assert keepers_of(first) == {"again": "part", "copy": "whole"}
    assert len({json.dumps([p.as_json() for p in run.duplicates], sort_keys=True) for run in (first, second)}) == 1  # fmt: skip
    assert versions(client, index.name) == before
    assert (len(before), second.summary.empty) == (3 if skip else 5, 1)


def test_a_copy_put_before_its_stored_original_is_found(index):
    index.add(records(a=STORY))
    assert keepers_of(index.add(records(new=STORY, a=STORY))) == {"new": "a"}


def test_deleting_a_keeper_decides_its_duplicates_again(index, client):
    index.add(records(a=STORY, part=EXCERPT, b=STORY, c=STORY))
    index.delete("a")
    assert stored_groups(client, index.name) == {"part": "part", "b": "b", "c": "b"}
    with pytest.raises(DedupError, match="'a'"):
        index.delete(["a", "c"])
    assert index.delete(["c"], missing_ok=True) == ["c"]
    assert index.stats().documents == 2


def test_an_edited_keeper_keeps_its_group_and_a_rewritten_one_loses_it(index, client):
    index.add(records(a=STORY, b=STORY, c=STORY, d=OTHER))
    assert keepers_of(index.add(records(a=STORY + "完"))) == {}
    assert stored_duplicates(client, index.name) == {"b": "a", "c": "a"}
    index.add(records(a=OTHER))
    assert stored_duplicates(client, index.name) == {"c": "b", "a": "d"}


@pytest.mark.parametrize("batch_size", [1, 100])
def test_a_higher_rank_wins_when_it_arrives_later(client, index_name, batch_size, monkeypatch):
    monkeypatch.setattr(Overlap, "batch_size", batch_size)
    index = DedupIndex(client, index_name, keep="longest")
    outcome = index.add(records(part=EXCERPT, again=EXCERPT, whole=STORY))
    assert (
        keepers_of(outcome)
        == stored_duplicates(client, index_name)
        == {"part": "whole", "again": "whole"}
    )
    assert (outcome.summary.kept, outcome.summary.duplicates) == (1, 2)
    outcome = DedupIndex(client, index_name).add(records(longer=STORY + OTHER))
    assert keepers_of(outcome) == dict.fromkeys(["whole", "part", "again"], "longer")
    assert (outcome.summary.kept, outcome.summary.regrouped) == (1, 3)


@pytest.mark.parametrize("seed", range(4))
def test_any_sequence_of_changes_keeps_the_groups_sound(client, index_name, seed):
    rng = random.Random(seed)
    lines = article("pool", paragraphs=9).split("\n")
    index = DedupIndex(client, index_name, keep=["first", "longest"][seed % 2])
    index.add([])
    texts = {}
    for _ in range(14):
        names = rng.sample("abcdefghij", rng.randint(1, 4))
        if rng.random() < 0.3:
            index.delete(names, missing_ok=True)
            texts = {name: text for name, text in texts.items() if name not in names}
        else:
            new = {n: "\n".join(lines[rng.randrange(4) :][: rng.choice([1, 5, 6])]) for n in names}
            index.add(records(**new))
            texts |= new
        groups = stored_groups(client, index_name)
        assert groups.keys() == texts.keys()
        assert all(
            compare(texts[group], texts[name]).verdict.duplicate for name, group in groups.items()
        )
        assert deduplicate([d.record for d in index.documents(keepers_only=True)]).duplicates == []


def test_generated_ids_are_stable_and_distinct(index):
    first = keepers_of(index.add([STORY, STORY, OTHER]))
    assert keepers_of(index.add([STORY, STORY, OTHER])) == first
    index.add(["第三篇"])
    assert (len(first), index.stats().documents) == (1, 4)


def test_records_are_stored_whole_whatever_their_types(index):
    given = [
        {"id": "a", "text": "甲\0\ud800", "n": 2**70, "version": "x", "": {"a.b": 1}},
        {"id": 'b"/ ?#', "text": "乙", "n": {"now": "an object"}, "_id": 3},
    ]
    index.add([*given, {"id": "c", "text": "丙", "n": date(2024, 3, 2), "nan": float("nan")}])
    assert [d.record for d in index.documents()] == [
        *given,
        {"id": "c", "text": "丙", "n": "2024-03-02", "nan": None},
    ]


def test_query(index, client):
    index.add(records(part=EXCERPT, whole=STORY, copy=STORY + "（完）", other=OTHER))
    before = versions(client, index.name)
    found = [(m.id, m.group, m.verdict.reason) for m in index.query(STORY)]
    assert found == [
        ("whole", "whole", "equal"),
        ("copy", "whole", "overlap"),
        ("part", "part", "contains"),
    ]
    assert [m.id for m in index.query_id("whole", top=1)] == ["copy"]
    answers = index.query_many(
        [{"id": "other", "text": OTHER}, "无关的话", {"id": "whole", "text": OTHER}, ""]
    )
    assert [[m.id for m in answer.matches] for answer in answers] == [[], [], ["other"], []]
    assert versions(client, index.name) == before


def test_a_query_with_no_id_is_not_mistaken_for_document_0(index):
    index.add([{"id": 0, "text": STORY}])
    assert [match.id for match in index.query(STORY)] == ["0"]


def test_filters_reach_duplicates_too(client, index_name):
    index = DedupIndex(client, index_name, filter_fields=["meta.site", "year"])
    index.add(
        [
            {"id": n, "text": STORY, "meta": {"site": f"s{n}"}, "year": 2000 + n % 2}
            for n in range(40)
        ]
    )
    assert [(m.id, m.group) for m in index.query(STORY, where={"meta.site": "s37"})] == [
        ("37", "0")
    ]
    assert [
        m.id for m in index.query(STORY, where={"meta.site": ["s0", "s1"], "year": "2000"})
    ] == ["0"]
    with pytest.raises(DedupError, match="cannot filter on 'site'"):
        index.query(STORY, where={"site": "s1"})


def test_groups_stats_and_regroup_across_pages(index, client, monkeypatch):
    monkeypatch.setattr(store, "_PAGE", 3)
    monkeypatch.setattr(Overlap, "batch_size", 4)
    index = DedupIndex(client, index.name, remove_variants=True)
    index.add(records(a=STORY, b=STORY + OTHER[:70], c=STORY + OTHER[:70], d=STORY) + articles(5))
    assert [(g.keeper.id, [p.id for p in g.duplicates]) for g in index.groups()] == [
        ("a", ["b", "c", "d"])
    ]
    outcome = DedupIndex(client, index.name, threshold=0.95).regroup()
    assert keepers_of(outcome) == stored_duplicates(client, index.name) == {"c": "b", "d": "a"}
    stats = index.stats()
    assert (stats.documents, stats.duplicates, stats.groups, stats.threshold) == (9, 2, 7, 0.95)
    assert keepers_of(DedupIndex(client, index.name, threshold=0.8).regroup()) == dict.fromkeys(
        "bcd", "a"
    )


def test_an_index_remembers_to_remove_variants_and_regroup_changes_that(client, index_name):
    texts = {str(n): f"{STORY}\n今晨水位为{310 + n}厘米。" for n in range(3)}
    given = records(**texts)
    index = DedupIndex(client, index_name, remove_variants=True)
    assert keepers_of(index.add(given[:2])) == {"1": "0"}
    plain = DedupIndex(client, index_name)
    assert plain.query(texts["2"])[0].duplicate
    assert keepers_of(plain.add(given[2:])) == {"2": "0"}
    outcome = DedupIndex(client, index_name, remove_variants=False).regroup()
    assert (stored_duplicates(client, index_name), outcome.summary.variants) == ({}, 2)
    matches = DedupIndex(client, index_name).query_id("0")
    assert {m.id for m in matches if m.verdict.variant} == {"1", "2"}
    DedupIndex(client, index_name, remove_variants=True).regroup()
    assert stored_duplicates(client, index_name) == {"1": "0", "2": "0"}


def test_a_key_that_matches_too_many_documents_hides_no_other(index, monkeypatch):
    index.add([{**r, "text": r["text"] + OTHER} for r in articles(30)])
    monkeypatch.setattr(store, "_VISITS", 20)
    fresh = DedupIndex(index.client, index.name)
    answers = fresh.query_many([r["text"] + OTHER for r in articles(30)])
    assert [[m.id for m in answer.matches] for answer in answers] == [[f"a{n}"] for n in range(30)]


OPERATIONS = [
    lambda index: index.add([STORY]),
    lambda index: index.query(STORY),
    lambda index: index.delete("1"),
    lambda index: index.regroup(),
    lambda index: index.stats(),
    lambda index: index.groups().__next__(),
    lambda index: index.drop(),
]


@pytest.mark.parametrize("operation", OPERATIONS)
def test_a_strangers_index_is_left_alone(index, client, operation):
    client.index(index=index.name, id="1", body={"text": STORY}, refresh=True)
    with pytest.raises(DedupError, match="not an es-dedup index"):
        operation(index)
    assert versions(client, index.name) == {"1": 0}


@pytest.mark.parametrize("operation", OPERATIONS[1:])
def test_a_missing_index_is_named_and_not_created(index, client, operation):
    with pytest.raises(DedupError, match=f"no index '{index.name}'"):
        operation(index)
    assert not client.indices.exists(index=index.name)


@pytest.mark.parametrize("name", ["", "*", "a,b", "_all", "News"])
def test_a_name_that_could_mean_other_indices_is_refused(client, name):
    with pytest.raises(DedupError, match="cannot name an index"):
        DedupIndex(client, name)


@pytest.mark.parametrize(
    "settings", [{"method": "news"}, {"keep": "longest"}, {"filter_fields": ["site"]}]
)
def test_a_client_that_disagrees_is_told_how_to_rebuild(index, client, settings):
    index.add([STORY])
    with pytest.raises(DedupError, match=r"(?s)was built with.*es-dedup export"):
        DedupIndex(client, index.name, **settings).query(STORY)


def test_other_keys_or_a_newer_format_are_refused_by_name(index, client):
    index.add([STORY])
    meta = client.indices.get_mapping(index=index.name)[index.name]["mappings"]["_meta"]["es_dedup"]
    shape = json.dumps({**json.loads(meta["shape"]), "window": 16})
    for change, message in (({"shape": shape}, "window = 16"), ({"format": 99}, "has format 99")):
        client.indices.put_mapping(index=index.name, body={"_meta": {"es_dedup": meta | change}})
        with pytest.raises(DedupError, match=message):
            DedupIndex(client, index.name).query(STORY)


def test_the_template_works_by_hand(index, client):
    body = schema.template("documents.json") | {"index_patterns": [index.name]}
    client.indices.put_index_template(name=index.name, body=body)
    try:
        client.indices.create(index=index.name)
    finally:
        client.indices.delete_index_template(name=index.name)
    assert index.query(STORY) == []
    assert keepers_of(index.add(records(a=STORY, b=STORY))) == {"b": "a"}
    assert index.stats().threshold == 0.8
