"""The helpers for Python applications: bulk actions, search bodies and lists of hits."""

import copy

import pytest
from opensearchpy import helpers

from es_dedup import (
    DedupError,
    attach,
    collapsed,
    component_template,
    count_groups,
    with_groups,
    without_duplicates,
)
from tests.corpus import article
from tests.helpers import stored_groups
from tests.sources import OTHER, STORY, THIRD, Source, by_text, unordered


def update(name, **doc):
    return {"_op_type": "update", "_id": name, "doc": doc}


def delete(name):
    return {"_op_type": "delete", "_id": name}


def test_actions_get_groups_and_signatures_and_are_otherwise_the_same(source, index):
    actions = [
        {"_id": 1, "text": STORY, "views": 3},
        {"_id": "b", "_routing": "r", "_source": {"text": STORY + "完", "version": "mine"}},
        {"_op_type": "create", "_id": "c", "_index": source.name, "text": OTHER},
        {"_id": "d", "title": "无正文"},
        {"text": OTHER},
    ]
    given = copy.deepcopy(actions)
    source.bulk(with_groups(actions, index, source.name))  # into an index that is not there yet
    assert actions == given
    [made] = {address.id for address in source.bodies()} - set("1bcd")
    assert source.groups() == [["1", "b"], ["c", made], ["d"]]
    hits = {hit["_id"]: hit for hit in source.search()}
    signatures = hits["b"]["_source"].pop("dedup")["signatures"]
    assert (hits["b"]["_routing"], hits["b"]["_source"]) == ("r", given[1]["_source"])
    sharing = source.search(query={"terms": {"dedup.signatures": signatures}})
    assert sorted(hit["_id"] for hit in sharing) == ["1", "b"]


@pytest.mark.parametrize("batch_size", [1, 100])
def test_updates_and_deletes_regroup_earlier_documents(source, index, batch_size):
    def write(*actions):
        source.bulk(with_groups(actions, index, source.name, batch_size=batch_size))
        assert source.marks() == stored_groups(index.client, index.name)
        return source.groups()

    source.create()
    copies = [{"_id": name, "text": STORY} for name in "abcde"]
    assert write(*copies, delete("a")) == [["b", "c", "d", "e"]]
    assert write(update("b", text=OTHER), update("e", views=1)) == [["b"], ["c", "d", "e"]]
    upsert = {**update("f", text=OTHER), "doc_as_upsert": True}
    assert write(upsert, delete("c")) == [["b", "f"], ["d", "e"]]


def test_a_create_that_the_server_will_refuse_changes_nothing(source, index):
    source.bulk(with_groups([{"_id": "a", "text": STORY}], index, source.name))
    again = [{"_op_type": "create", "_id": "a", "text": OTHER}]
    with pytest.raises(helpers.BulkIndexError):
        source.bulk(with_groups(again, index, source.name))
    assert index.get(f"{source.name}/a").text == STORY


def test_attach_agrees_with_the_wrapper_and_mends_what_was_never_sent(source, index):
    alias = Source(source.client, f"{source.name}-all")
    Source(source.client, f"{source.name}-old").create(1, aliases={alias.name: {}})
    source.create(aliases={alias.name: {"is_write_index": True}})
    actions = [{"_id": n, "text": article(n % 4)} for n in range(9)]
    alias.bulk(with_groups(actions, index, alias.name, signatures=False))
    assert attach(index, alias.name, write_back=True).marked == 0
    lost = [{"_id": 0, "text": THIRD}, {"_id": "phantom", "text": OTHER}, delete(1)]
    list(with_groups(lost, index, alias.name))
    attach(index, alias.name, write_back=True)
    assert unordered(source.groups()) == by_text(source) and index.stats().documents == 9


@pytest.mark.parametrize("moment", [1, 2, 3])
def test_a_rollover_during_one_call(source, index, client, moment):
    alias = Source(client, f"{source.name}-all")
    aliases = {alias.name: {"is_write_index": True, "index_routing": "r"}}
    Source(client, f"{source.name}-1").create(2, aliases=aliases)

    def actions():
        for n in range(6):
            if n == moment:
                client.indices.rollover(alias=alias.name)
            yield {"_id": n, "text": article(n % 3)}

    helpers.bulk(client, with_groups(actions(), index, alias.name, batch_size=2), chunk_size=1)
    client.indices.refresh(index=alias.name)
    assert alias.marks() == stored_groups(client, index.name)
    assert unordered(alias.groups()) == by_text(alias)
    assert len({address.concrete for address in alias.bodies()}) == 2


def test_the_wrapper_is_a_way_round_for_an_index_that_cannot_be_updated(source, index):
    source.create(mappings={"_source": {"excludes": ["secret"]}})
    actions = [{"_id": name, "text": STORY, "secret": "kept"} for name in "ab"]
    with pytest.raises(DedupError, match="on_regroup"):
        list(with_groups(actions, index, source.name))
    told = []
    for some in (actions, [delete("a")], actions[1:]):
        source.bulk(with_groups(some, index, source.name, on_regroup=told.append))
    assert [(mark.address.id, mark.keeper) for mark in told] == [("b", True)]
    assert source.groups() == [["b"]]
    assert len(source.search(query={"match": {"secret": "kept"}})) == 1


def test_the_wrapper_refuses_bad_input(source, index):
    for actions, message in [(['{"text": "raw"}'], "mapping"), ([{"says": STORY}], "text_field")]:
        with pytest.raises(DedupError, match=message):
            list(with_groups(actions, index, source.name))
    with pytest.raises(DedupError, match="takes in"):
        list(with_groups([{"_index": index.name, "text": STORY}], index, source.name))


def test_the_component_template_composes_with_the_users_own(source, index, client):
    name = source.name
    client.cluster.put_component_template(name=name, body=component_template())
    own = {"mappings": {"dynamic": "strict", "properties": {"text": {"type": "text"}}}}
    body = {"index_patterns": [name], "composed_of": [name], "template": own}
    client.indices.put_index_template(name=name, body=body)
    try:
        before = source.create().client.indices.get_mapping(index=name)
    finally:
        client.indices.delete_index_template(name=name)
        client.cluster.delete_component_template(name=name)
    source.bulk(with_groups([{"_id": n, "text": STORY} for n in "ab"], index, name))
    assert source.groups() == [["a", "b"]]
    assert client.indices.get_mapping(index=name) == before


def test_a_collapsed_search_counts_groups(source, index, client):
    actions = [{"_id": n, "text": article(n % 4), "n": n} for n in range(10)]
    source.create(3).bulk(with_groups(actions, index, source.name))
    body = {"sort": ["n"], "size": 3, "aggregations": {"top": {"max": {"field": "n"}}}}
    given = copy.deepcopy(body)
    response = client.search(index=source.name, body=collapsed(body, members=5))
    assert body == given and response["aggregations"]["top"]["value"] == 9
    hits = response["hits"]["hits"]
    assert [hit["_id"] for hit in hits] == ["0", "1", "2"] and count_groups(response) == 4
    assert sorted(hit["_id"] for hit in hits[0]["inner_hits"]["members"]["hits"]["hits"]) == [
        *"048"
    ]
    narrowed = collapsed({"post_filter": {"terms": {"n": [1, 2, 5]}}})
    assert count_groups(client.search(index=source.name, body=narrowed)) == 2
    with pytest.raises(DedupError, match="rescore"):
        collapsed({"rescore": {"window_size": 5}})
    with pytest.raises(DedupError, match="collapsed"):
        count_groups(client.search(index=source.name))


def test_duplicates_leave_any_list_of_hits():
    hits = [
        {"_index": "x", "_id": "1", "_source": {"body": {"text": STORY}}},
        {"_index": "y", "_id": "1", "_source": {"body": {"text": OTHER}}},
        {"_id": "2", "fields": {"body.text": [STORY + "完"]}},
        {"_id": "3", "_source": {}},
        {"_id": "4"},
    ]
    kept = without_duplicates({"hits": {"hits": hits}}, text_field="body.text")
    assert [id(hit) for hit in kept] == [id(hits[n]) for n in (0, 1, 3, 4)]
    assert without_duplicates([]) == []
    with pytest.raises(DedupError, match="no field 'text'"):
        without_duplicates(hits)


def test_keys_that_are_mapped_without_doc_values_serve(source, index):
    keys = {"dedup.signatures": {"type": "keyword", "doc_values": False}}
    source.create(1, mappings={"properties": keys})
    source.bulk(with_groups([{"_id": n, "text": STORY} for n in "ab"], index, source.name))
    assert source.groups() == [["a", "b"]]
