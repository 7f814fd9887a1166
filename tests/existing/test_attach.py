"""`attach` on real indices: what it reads, what it writes back, and what it refuses."""

import json
import random

import pytest

from es_dedup import DedupError, DedupIndex, attach, deduplicate, follow
from es_dedup.connection import connect
from es_dedup.existing import ledger, listing
from es_dedup.existing.source import Address, check_apart
from es_dedup.stores.opensearch.schema import exists
from tests.corpus import article
from tests.helpers import keepers_of, read_jsonl, stored_duplicates, stored_groups
from tests.proxy import Proxy
from tests.sources import OTHER, STORY, THIRD, Source, by_text, unordered


def stored_ids(index):
    return sorted(name.partition("/")[2] for name in stored_groups(index.client, index.name))


def test_by_default_the_source_is_only_read(source, index, url):
    source.create(1).put(a=STORY, b=STORY + "完", c=OTHER)
    before = source.state()
    with Proxy(url) as proxy:
        report = attach(DedupIndex(connect(proxy.url), index.name), source.name)
    assert (report.documents, report.indexed, report.marked) == (3, 3, 0)
    assert stored_duplicates(index.client, index.name) == {f"{source.name}/b": f"{source.name}/a"}
    assert source.state() == before
    to_source = {r.path.partition("?")[0] for r in proxy.requests if source.name in r.path}
    assert to_source == {f"/{source.name}", f"/{source.name}/_search", f"/{source.name}/_mget"}


def test_write_back_marks_every_document_and_changes_nothing_else(source, index):
    odd = {"n": 2**63 - 1, "f": 0.1, "none": None, "list": [{"x": 1}], "a.b": "点", "empty": {}}
    source.create(3).put(
        a={"body": {"text": STORY}, "rank": 2, **odd},
        b={"body": [{"text": STORY}], "rank": 1},
        c={"body.text": OTHER},
        blank={"body": {"text": " "}},
        null={"body": {"text": None}},
        none={"other": 1},
        nothing={"_source": {}},
    )
    before = source.bodies()
    index = DedupIndex(index.client, index.name, text_field="body.text", keep="rank")
    assert attach(index, source.name, write_back=True).marked == 7
    assert source.groups() == [["a", "b"], ["blank"], ["c"], ["none"], ["nothing"], ["null"]]
    assert json.dumps(sorted(source.bodies().items())) == json.dumps(sorted(before.items()))
    assert set(index.get(f"{source.name}/a").record) == {"_index", "_id", "body.text", "rank"}


@pytest.mark.parametrize("write_back", [False, True])
def test_a_second_run_does_only_the_work_for_what_changed(source, index, url, write_back):
    source.create().put(**{f"d{n}": article(n % 30) for n in range(40)})
    attach(index, source.name, write_back=write_back)
    ours = Source(index.client, index.name)

    def again():
        with Proxy(url) as proxy:
            through = DedupIndex(connect(proxy.url), index.name)
            report = attach(through, source.name, write_back=write_back)
        gets = [r for r in proxy.requests if r.path.startswith(f"/{source.name}/_mget")]
        return report, sorted({each["_id"] for r in gets for each in json.loads(r.body)["docs"]})

    before = source.state(), ours.state()
    report, fetched = again()
    assert report.idle and report.documents == 40 and fetched == []
    assert attach(index, source.name).idle
    assert (source.state(), ours.state()) == before

    source.put(new=STORY, d15=OTHER, d16={"_op_type": "update", "doc": {"views": 7}}).delete("d17")
    report, fetched = again()
    assert fetched == ["d15", "d16", "new"]
    assert (report.indexed, report.deleted, report.marked) == (2, 1, 2 * write_back)
    assert again()[1] == []


def test_routing_and_equal_ids_keep_documents_apart(client, index_name, index):
    required = {"_routing": {"required": True}}
    first = Source(client, f"{index_name}-news-1").create(4, mappings=required)
    first.bulk(
        {"_id": "same", "_routing": routing, "text": text}
        for routing, text in [("a", STORY), ("c/%", OTHER)]
    )
    assert len(first.search()) == 2
    long = "长" * 170
    second = Source(client, f"{index_name}-news-2").create(1)
    second.put(**{"same": THIRD, long: STORY, long[1:]: OTHER})
    both = Source(client, f"{index_name}-news-*")
    attach(index, both.name, write_back=True)
    assert both.groups() == [["same"], ["same", long[1:]], ["same", long]]

    client.indices.delete(index=first.name)
    assert attach(index, both.name, write_back=True).deleted == 2
    assert both.groups() == [["same"], [long[1:]], [long]]


def test_names_are_never_shared():
    parts = ["a", "a/b", "b", "a#b", "%2F", "/", "#", "a%2Fb", "x" * 512, "x" * 511]
    addresses = [Address(i, d, r) for i in ("i", "i2") for d in parts for r in [None, *parts]]
    names = {address.name for address in addresses}
    assert len(names) == len(addresses) and max(map(len, names)) <= 512


def test_groups_that_change_reach_the_source(source, index):
    index = DedupIndex(index.client, index.name, remove_variants=True)
    edited = STORY[: len(STORY) * 9 // 10] + OTHER[:40]
    source.create(1).put(a=STORY, b=STORY, c=STORY, d=STORY, e=edited)

    def groups():
        attach(index, source.name, write_back=True)
        return source.groups()

    assert groups() == [["a", "b", "c", "d", "e"]]
    source.put(a=THIRD)
    assert groups() == [["a"], ["b", "c", "d", "e"]]
    source.delete("b")
    assert groups() == [["a"], ["c", "d", "e"]]
    index.delete(f"{source.name}/c")  # it is still in the source, so it arrives again
    assert groups() == [["a"], ["d", "c", "e"]]
    DedupIndex(index.client, index.name, threshold=0.99).regroup()
    assert groups() == [["a"], ["d", "c"], ["e"]]
    source.put(c=STORY)  # indexed again, without our field
    assert groups() == [["a"], ["d", "c"], ["e"]]


def test_documents_outside_the_query_stand_alone(source, index):
    source.create(1).put(**{name: {"text": STORY, "live": name < "d"} for name in "abcde"})
    live = {"term": {"live": True}}
    assert attach(index, source.name, query=live, write_back=True).documents == 3
    assert source.groups() == [["a", "b", "c"], ["d"], ["e"]]
    source.put(
        a={"_op_type": "update", "doc": {"live": False}},
        e={"_op_type": "update", "doc": {"live": True}},
    )
    attach(index, source.name, query=live, write_back=True)
    assert source.groups() == [["a"], ["b", "c", "e"], ["d"]]
    assert stored_ids(index) == ["b", "c", "e"]
    attach(index, source.name, write_back=True)
    assert source.groups() == [["b", "a", "c", "d", "e"]]


def test_a_source_deletes_only_its_own_documents(source, index, client):
    aliases = {f"{source.name}-{side}": {"filter": {"term": {"side": side}}} for side in "lr"}
    source.create(aliases=aliases).put(
        a={"text": STORY, "side": "l"}, b={"text": STORY, "side": "r"}
    )
    index.add([{"id": f"{source.name}/by-hand", "text": OTHER}])
    for alias in [*aliases, *aliases]:
        assert attach(index, alias).deleted == 0
    assert stored_ids(index) == ["a", "b", "by-hand"]
    source.delete("a", "b")
    assert attach(index, f"{source.name}-l").deleted == 1
    assert stored_ids(index) == ["b", "by-hand"]


def test_an_alias_with_routing_gives_its_shards(source, index):
    source.create(4, aliases={f"{source.name}-a": {"routing": "a"}})
    Source(source.client, f"{source.name}-a").put(a=STORY, b=STORY)
    attach(index, f"{source.name}-a", write_back=True)
    assert source.groups() == [["a", "b"]]


def test_an_index_made_again_is_read_again(source, index):
    source.create(1).put(a=STORY, b=STORY)
    attach(index, source.name)
    source.client.indices.delete(index=source.name)
    source.create(1).put(a=STORY, b=OTHER)  # with the same sequence numbers
    assert attach(index, source.name).indexed == 1
    assert stored_duplicates(index.client, index.name) == {}


def test_another_text_field_is_read_again_and_a_wrong_one_loses_nothing(source, index):
    source.create(1).put(a={"text": STORY, "body": OTHER}, b={"text": STORY, "body": THIRD})
    for field, duplicates in [("text", 1), ("body", 0), ("text", 1)]:
        attach(DedupIndex(index.client, index.name, text_field=field), source.name)
        assert index.stats().duplicates == duplicates
    with pytest.raises(DedupError, match="'txet', but no document"):
        attach(DedupIndex(index.client, index.name, text_field="txet"), source.name)
    assert index.stats().duplicates == 1


def test_a_dry_run_tells_what_a_real_one_does(source, index):
    source.create(1).put(a=STORY, b=STORY, c=OTHER)
    before, told = source.state(), []
    planned = attach(index, source.name, write_back=True, dry_run=True, on_mark=told.append)
    assert source.state() == before
    done = attach(index, source.name, write_back=True)
    assert (planned.marked, planned.steps) == (done.marked, done.steps)
    assert len(done.steps) == 1
    assert {mark.address.name: mark.group for mark in told} == source.marks()


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"mappings": {"_source": {"excludes": ["vector"]}}}, "vector out of _source.*with_groups"),
        ({"mappings": {"_source": {"includes": ["text"]}}}, "every field but text"),
        ({"mappings": {"properties": {"dedup": {"type": "boolean"}}}}, "another way"),
        ({"mappings": {"properties": {"dedup.group": {"type": "text"}}}}, "another way"),
        ({"mappings": {"properties": {"dedup": {"type": "nested"}}}}, "another way"),
        ({"mappings": {"dynamic": False}}, "another way"),
    ],
)
def test_write_back_refuses_a_source_that_it_would_harm(source, index, body, message):
    unmapped = {"dedup": "theirs"} if "dynamic" in body["mappings"] else {}
    source.create(1, **body).put(a={"text": STORY, **unmapped})
    before = source.state()
    with pytest.raises(DedupError, match=message):
        attach(index, source.name, write_back=True)
    assert source.state() == before and not exists(index.store.transport)


def test_what_cannot_be_attached_is_an_error_and_leaves_no_index(source, index, client):
    def refused(message, name=source.name, options=None, **settings):
        with pytest.raises(DedupError, match=message):
            attach(DedupIndex(client, index.name, **settings), name, **(options or {}))
        assert not exists(index.store.transport)

    refused("there is no index")
    refused("no index matches", f"{source.name}-*")
    refused("must name an index", "")
    source.create()
    refused("no document in .* is visible")
    source.put(a={"body": {"content": STORY}, "title": "题"})
    refused("text field is 'text', but no document .* body.content, title")
    good = {"text_field": "body.content"}
    refused("title field is 'name'", title_field="name", **good)
    refused("keep by is 'date'", keep="earliest:date", **good)
    refused("matches the query", options={"query": {"term": {"title": "none"}}}, **good)
    refused("unknown query", options={"query": {"trem": {}}}, **good)
    refused("give both", options={"dry_run": True}, **good)
    client.indices.put_settings(index=source.name, body={"index.blocks.write": True})
    refused("takes no writes", options={"write_back": True}, **good)
    bare = Source(client, f"{source.name}-2").create(1, mappings={"_source": {"enabled": False}})
    refused("keeps no _source", bare.put(a=STORY).name)


def test_our_index_is_never_part_of_the_source(source, index, index_name, client):
    for name in ("news", "news*", "*", "_all", "logs,n*s", "*,-news,new*"):
        with pytest.raises(DedupError, match="takes in"):
            check_apart(name, "news")
    source.create(aliases={f"{source.name}-all": {}}).put(a=STORY)
    for _ in range(2):
        assert attach(index, f"{index_name}-*,-{index.name}*").documents == 1
    with pytest.raises(DedupError, match="not an es-dedup index"):
        attach(DedupIndex(client, f"{source.name}-all"), source.name)
    client.indices.put_alias(index=index.name, name=f"{source.name}-all")
    with pytest.raises(DedupError, match="which is an es-dedup index"):
        attach(index, f"{source.name}-all")


def test_a_bad_document_stops_the_run_or_is_set_aside(source, index):
    source.create(1, mappings={"dynamic": False}).put(a=STORY, b=STORY, c=OTHER)
    attach(index, source.name, write_back=True)
    source.put(a={"text": {"not": "text"}})
    with pytest.raises(DedupError, match=r"-news/a.* does not hold text"):
        attach(index, source.name, write_back=True)
    for _ in range(2):
        rejected = []
        report = attach(index, source.name, write_back=True, on_reject=rejected.append)
        assert report.rejected == 1 and rejected[0].content["_id"] == "a"
    assert source.groups() == [["a"], ["b"], ["c"]]


@pytest.mark.parametrize(
    "method", ["news", "questions", pytest.param("semantic", marks=pytest.mark.slow)]
)
def test_each_method_decides_as_it_does_in_memory(source, index, method, request):
    cases = read_jsonl(request.config.rootpath / "tests" / "cases" / f"{method}.jsonl")
    given = [case[side] for case in cases for side in ("first", "second")]
    records = [{"text": each} if isinstance(each, str) else each for each in given]
    records = [{**record, "id": f"{source.name}/{n}"} for n, record in enumerate(records)]
    source.create(1, mappings={"dynamic": False})
    source.bulk({"_id": n, "_source": record} for n, record in enumerate(records))
    attach(DedupIndex(index.client, index.name, method=method), source.name)
    expected = keepers_of(deduplicate(records, method=method))
    assert expected and stored_duplicates(index.client, index.name) == expected


@pytest.mark.parametrize("one_process", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_any_sequence_of_writes_ends_in_the_right_groups(source, index, monkeypatch, one_process):
    # Small enough for ranges to be split and joined, and for the ledger's floor to rise.
    for name, value in {"_HITS": 20, "_RANGES": 3, "_NARROWEST": 2, "_WORTH_A_REQUEST": 2}.items():
        monkeypatch.setattr(listing, name, value)
    monkeypatch.setattr(ledger, "_WINDOW", 16)
    rng = random.Random(one_process)
    source.create(2).put(**{f"d{n}": article(n % 25, 1) for n in range(50)})
    passes = follow(index, source.name, write_back=True, interval=0)
    for _ in range(5):
        next(passes) if one_process else attach(index, source.name, write_back=True)
        assert unordered(source.groups()) == by_text(source)
        assert source.marks() == stored_groups(index.client, index.name)
        gone, edited = rng.sample(sorted(a.id for a in source.bodies()), 2)
        source.delete(gone)
        source.put(
            **{edited: {"_op_type": "update", "doc": {"text": article(rng.randrange(25), 1)}}}
        )
        source.put(**{f"d{rng.randrange(70)}": article(rng.randrange(25), 1) for _ in range(4)})
