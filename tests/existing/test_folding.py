"""A search that shows one hit of each story, against the obvious way to fold a whole ranking."""

import copy
import random

import pytest
from opensearchpy import RequestError

from es_dedup import DedupError, DedupIndex, StorySearch, attach
from tests.corpus import article
from tests.sources import OTHER, STORY, THIRD, Source, ids, others
from tests.stories.support import firsts, planted

BY_NUMBER = {"sort": ["n"]}


def numbered(**texts):
    return {name: {"text": text, "n": n} for n, (name, text) in enumerate(texts.items())}


@pytest.fixture
def attached(source, index):
    def attached(**texts):
        source.create().put(**numbered(**texts))
        attach(index, source.name)
        return StorySearch(index, source.name)

    return attached


def by_offset(search, body, size, **params):
    hits = []
    while page := search.search({**body, "from": len(hits), "size": size}, **params)["hits"]["hits"]:  # fmt: skip
        hits += page
    return hits


def by_cursor(search, body, size, **params):
    hits, after = [], {}
    while page := search.search({**body, **after, "size": size}, **params)["hits"]["hits"]:
        hits, after = hits + page, {"search_after": page[-1]["sort"]}
    return hits


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.slow) for n in (1, 2, 3))])
def test_pages_neither_repeat_nor_skip_a_story(source, index, seed):
    rng = random.Random(seed)

    def documents(numbers, stories):
        return {
            f"d{n}": {"text": article(int(stories * rng.random() ** 2)), "n": rng.random(), "site": n % 3}
            for n in numbers
        }  # fmt: skip

    source.create(3).put(**documents(range(90), 40))
    attach(index, source.name)
    source.put(**documents(range(90, 100), 45)).delete("d0", "d1", "d2")  # behind attach's back
    search = StorySearch(index, source.name)
    for body in (
        BY_NUMBER,
        {**BY_NUMBER, "query": {"range": {"site": {"lt": 2}}}, "_source": ["site"]},
        {"sort": [{"site": "desc"}, "n"], "post_filter": {"range": {"n": {"gt": 0.2}}}},
    ):
        best = {}
        for hit in source.search(**body | {"_source": True}):
            best.setdefault(hit["_source"]["text"], hit["_id"])
        for pages, size in ((by_offset, 7), (by_cursor, 6), (by_offset, 100)):
            assert [hit["_id"] for hit in pages(search, body, size)] == list(best.values())


def test_others_are_the_storys_matches_wherever_they_rank(attached):
    fillers = {f"f{n}": article(n) for n in range(30)}
    search = attached(a=STORY, b=OTHER, **fillers, c=STORY, d=STORY, e=OTHER)
    assert others(search.search(BY_NUMBER | {"size": 2})) == {"a": ["c", "d"], "b": ["e"]}
    without_d = {"bool": {"must_not": {"ids": {"values": ["d"]}}}}
    for narrowed in ({"query": without_d}, {"post_filter": without_d}):
        assert others(search.search(BY_NUMBER | narrowed, size=1)) == {"a": ["c"]}
    assert others(search.search(sort="n", q="NOT _id:c", size=1)) == {"a": ["d"]}


def test_versions_fold_whether_attach_has_read_them_or_not(source, index):
    given = {each["id"]: {**each, "n": n} for n, each in enumerate(planted(3))}
    source.create().put(**dict(list(given.items())[::2]))
    attach(index, source.put(nothing={"n": 99}).name)
    source.put(**dict(list(given.items())[1::2]))
    search, story_of = StorySearch(index, source.name), firsts(given.values())
    wanted = {first: [] for first in story_of.values()} | {"nothing": []}
    for name, first in story_of.items():
        wanted[first] += [name] * (name != first)
    assert others(search.search(BY_NUMBER)) == wanted
    assert [hit["_id"] for hit in by_cursor(search, BY_NUMBER, 1)] == list(wanted)


def test_a_story_is_found_by_any_of_its_documents(attached):
    search = attached(roundup=STORY + OTHER, part=STORY)
    assert ids(search.search({"query": {"ids": {"values": ["part"]}}})) == ["part"]


def test_all_else_is_the_servers_own_answer(attached, source):
    search = attached(**{f"d{n}": article(n // 2) for n in range(60)})
    before = source.state()
    body = {
        "query": {"match": {"text": STORY[:40]}},
        "highlight": {"fields": {"text": {}}},
        "aggs": {"all": {"stats": {"field": "n"}}},
        "_source": {"excludes": ["text"]},
        "docvalue_fields": ["n"],
    }
    given, plain = copy.deepcopy(body), {hit["_id"]: hit for hit in source.search(**body)}
    for start in (0, 20):
        folded = search.search(body, from_=start, size=5)
        assert len(folded["hits"]["hits"]) == 5
        for hit in folded["hits"]["hits"]:
            assert hit.pop("inner_hits")["same_story"]["hits"]["total"]["value"] == 1
            assert hit == plain[hit["_id"]]
        assert folded["aggregations"]["all"]["count"] == len(plain)
    assert body == given and source.state() == before


def test_the_total_is_never_under_the_stories_and_is_exact_at_the_end(attached):
    search = attached(**{f"d{n}": article(n // 2) for n in range(60)})
    totals = [search.search(BY_NUMBER, from_=n)["hits"]["total"]["value"] for n in (0, 10, 20, 90)]
    assert 60 > totals[0] >= totals[1] >= totals[2] >= totals[3] == 30
    assert search.search(size=100, rest_total_hits_as_int=True)["hits"]["total"] == 30
    assert search.search({"size": 0})["hits"]["total"]["value"] == 60
    assert "total" not in search.search({"track_total_hits": False, "size": 100})["hits"]
    assert search.search({"track_total_hits": 5})["hits"]["total"] == {"value": 5, "relation": "gte"}  # fmt: skip


def test_a_document_that_has_changed_is_judged_as_it_is_now(attached, source):
    search = attached(a=STORY, b=STORY, c=STORY, d=OTHER, e=THIRD)
    changed = numbered(a=article("new"), b=STORY, c=STORY, d=OTHER, e=OTHER, bad="", none=None)
    source.put(**changed)
    expected = {"a": [], "b": ["c"], "d": ["e"], "bad": [], "none": []}
    assert others(search.search(BY_NUMBER)) == expected
    assert others(search.search(BY_NUMBER | {"_source": False})) == expected
    assert [hit["_id"] for hit in by_offset(search, BY_NUMBER, 1)] == list(expected)


def test_unread_documents_are_read_with_the_fields_that_attach_was_given(source, index):
    source.create(mappings={"properties": {"page": {"enabled": False}}})
    source.put(a={"page": {"words": STORY}, "n": 0})
    attach(DedupIndex(source.client, index.name, text_field="page.words"), source.name)
    source.put(b={"page": {"words": STORY}, "n": 1}, c={"page": {"words": {"no": "text"}}, "n": 2})
    for name in (source.name, f"{source.name}*"):
        assert others(StorySearch(index, name).search(BY_NUMBER)) == {"a": ["b"], "c": []}


def test_equal_ids_in_several_indices_and_a_filtered_alias(source, index, client):
    alias = f"{source.name}-all"
    aliases = {alias: {"filter": {"range": {"n": {"lt": 100}}}}}
    old, new = (Source(client, f"{source.name}-{n}").create(aliases=aliases) for n in (1, 2))
    old.put(**numbered(a=STORY, b=OTHER, **{f"f{n}": article(n) for n in range(20)}))
    new.put(a={"text": THIRD, "n": 50}, b={"text": STORY, "n": 51, "_routing": "r"})
    new.put(hidden={"text": STORY, "n": 100})
    attach(index, f"{source.name}-*")
    search = StorySearch(index, alias)
    first, second = search.search(BY_NUMBER, size=2)["hits"]["hits"]
    listed = first["inner_hits"]["same_story"]["hits"]["hits"]
    assert listed == [{"_index": new.name, "_id": "b", "_routing": "r"}]
    assert not second["inner_hits"]["same_story"]["hits"]["hits"]
    last = by_cursor(search, BY_NUMBER, 8)[-1]
    assert (last["_index"], last["_id"]) == (new.name, "a")


def test_the_end_of_the_servers_window(source, index):
    source.create(1, {"max_result_window": 12})
    source.put(**numbered(**{f"d{n}": article(max(n, 30)) for n in range(45)}))
    attach(index, source.name)
    search, wanted = StorySearch(index, source.name), ["d0", *(f"d{n}" for n in range(31, 45))]
    assert [hit["_id"] for hit in by_cursor(search, BY_NUMBER, 4)] == wanted
    [first] = search.search(BY_NUMBER, size=1)["hits"]["hits"]
    assert first["inner_hits"]["same_story"]["hits"]["total"]["value"] == 30
    with pytest.raises(DedupError, match="search_after"):
        search.search(from_=5, size=5)
    with pytest.raises(RequestError):
        search.search(from_=10, size=5)


def test_what_cannot_be_folded_or_reads_elsewhere_is_refused_by_name(attached, source, index):
    search = attached(a=STORY, b=OTHER)
    lookup = {"id": "b", "path": "n"}
    for name, body in {
        "collapse": {"collapse": {"field": "n"}},
        "pit": {"pit": {"id": "x"}},
        "retriever": {"retriever": {}},
        "size": {"size": -1},
        "stored_fields": {"stored_fields": "_none_"},
        "hybrid": {"query": {"hybrid": {"queries": []}}},
        "wrapper": {"query": {"bool": {"must": [{"wrapper": {"query": "e30="}}]}}},
        "terms": {"aggs": {"x": {"filter": {"terms": {"n": {"index": index.name, **lookup}}}}}},
        "like": {"query": {"more_like_this": {"like": ["x", {"_index": index.name, "_id": "a"}]}}},
        "indexed_shape": {"post_filter": {"geo_shape": {"at": {"indexed_shape": lookup}}}},
        "percolate": {"query": {"percolate": {"field": "q", "index": index.name, "id": "a"}}},
        "runtime_mappings": {"runtime_mappings": {"x": {"type": "lookup", "target_index": "y"}}},
    }.items():
        with pytest.raises(DedupError, match=rf"\[{name}"):
            search.search(body)
    with pytest.raises(DedupError, match="scroll"):
        search.search(params={"scroll": "1m"})
    assert ids(search.search({"query": {"terms": {"n": {"index": source.name, **lookup}}}})) == [
        "b"
    ]
    with pytest.raises(DedupError, match="takes in"):
        StorySearch(index, f"{source.name},{index.name[:-1]}*")
