"""Nothing but `dedup` changes in the user's documents: not a byte, and not the version."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from opensearchpy import helpers

from es_dedup import DedupError, DedupIndex, attach, count_groups, search_groups, with_groups
from es_dedup.connection import connect
from es_dedup.existing.verbatim import VerbatimSources, merged
from es_dedup.stores.opensearch.schema import exists
from tests.corpus import article
from tests.proxy import Proxy
from tests.sources import OTHER, STORY, THIRD, Source

CODES = {"dynamic": False, "properties": {"code": {"type": "keyword"}}}
ODD = (
    '"code": 1.10, "pi":3.14159265358979323846 ,"big": 18446744073709551616, "e": 1e-5, '
    r'"escaped": "\u4e2d\/\ud800😀", "inner": {"_source": {"n": -0.0}}, "quoted": "\"_source\":{"'
)
EXTERNAL = {"version_type": "external"}


def document(text, space=" "):
    return f'{space}{{{space}"text": {json.dumps(text)},{space}{ODD}{space}}}{space}'


@pytest.fixture
def pipeline(client, source, with_modules):
    """The name of a pipeline that shows how often it has run."""
    body = {"processors": [{"append": {"field": "stamps", "value": "x"}}]}
    client.ingest.put_pipeline(id=source.name, body=body)
    yield source.name
    client.indices.delete(index=source.name, ignore=404)
    client.ingest.delete_pipeline(id=source.name)


def test_write_back_keeps_every_byte_and_version(source, index):
    source.create(2, mappings=CODES)
    source.put_raw("a", document(STORY), version=7, **EXTERNAL)
    source.put_raw("b/ ?", document(STORY, "\r\n"), version=0, routing="r", **EXTERNAL)
    source.put_raw("c", document(STORY, ""))
    source.put_raw("empty", "{ }")
    before = source.stored()
    assert attach(index, source.name, write_back=True).marked == 4
    assert source.stored() == before and len(source.shown()) == 2
    assert len(source.search(query={"term": {"code": "1.10"}})) == 3

    source.put_raw("a", document(OTHER), version=8, **EXTERNAL)
    source.delete("c")
    before = source.stored()
    attach(index, source.name, write_back=True)  # which now replaces a field that is there
    assert source.stored() == before
    assert source.groups() == [["a"], ["b/ ?"], ["empty"]]


def test_later_writes_are_neither_altered_nor_hidden(source, index, client):
    source.create(1, mappings=CODES).put(a=STORY, b=STORY)
    settings = client.indices.get_settings(index=source.name)
    attach(index, source.name, write_back=True)
    assert client.indices.get_settings(index=source.name) == settings
    for name, text in {"c": OTHER, "d": THIRD}.items():
        source.put_raw(name, document(text))
        assert source.stored()[name] == (1, document(text))
    source.put(b={"_op_type": "update", "doc": {"views": 1}, "doc_as_upsert": True})
    assert source.shown() == ["a", "c", "d"]
    response = search_groups(client, source.name)
    assert len(response["hits"]["hits"]) == count_groups(response) == 3


def test_a_search_by_group_ranks_and_pages_new_documents_among_the_others(source, index, client):
    source.create(3).bulk({"_id": n, "text": article(n % 8), "n": n} for n in range(0, 24, 2))
    attach(index, source.name, write_back=True)
    source.bulk({"_id": n, "text": article(n), "n": n} for n in (3, 17, 19, 21))
    body = {"sort": {"n": "desc"}, "post_filter": {"range": {"n": {"lt": 21}}}, "size": 2}
    pages = [
        search_groups(client, source.name, {**body, "from": start}, members=5)
        for start in range(0, 10, 2)
    ]
    hits = [hit for page in pages for hit in page["hits"]["hits"]]
    assert [hit["_id"] for hit in hits] == ["20", "19", "18", "17", "16", "14", "3"]
    assert {count_groups(page) for page in pages} == {7}
    members = hits[0]["inner_hits"]["members"]["hits"]["hits"]
    assert {hit["_id"] for hit in members} == {"4", "12", "20"} and "inner_hits" not in hits[1]


@pytest.mark.parametrize("space", [" ", "\n"])
def test_a_write_that_the_version_does_not_show_is_put_back(source, index, url, space):
    source.create(1, {"gc_deletes": "0s"}, mappings=CODES)
    same = {"version": 5, "version_type": "external_gte"}
    for name in ("kept", "edited", "deleted", "forgotten"):
        source.put_raw(name, document(STORY, space), **same)
    expected = []

    def hook(request, forward):
        is_look = b'"_source":true' in request.body and b'"any"' not in request.body
        if is_look and not expected:
            source.put_raw("edited", document(OTHER, space), **same)
            source.client.delete(index=source.name, id="deleted", **same)
            source.delete("forgotten")
            expected.append(source.stored())
        return forward(request)

    with Proxy(url, hook) as proxy:
        attach(DedupIndex(connect(proxy.url), index.name), source.name, write_back=True)
    assert [source.stored()] == expected
    assert source.groups() == [["edited"], ["kept"]]


def test_regrouping_by_the_wrapper_keeps_bytes_and_versions(source, index):
    source.create(1, mappings=CODES)
    for name in "ab":
        source.put_raw(name, document(STORY), version=3, **EXTERNAL)
    attach(index, source.name, write_back=True)
    before = source.stored()
    source.bulk(with_groups([{"_op_type": "delete", "_id": "a"}], index, source.name))
    assert source.stored() == {"b": before["b"]} and source.shown() == ["b"]

    # These are still in the client's buffer when their group changes.
    actions = [{"_id": n, "text": OTHER, "code": 1e-5, "_version": 4, **EXTERNAL} for n in "cd"]
    actions.append({"_op_type": "delete", "_id": "c"})
    source.bulk(with_groups(actions, index, source.name, batch_size=1))
    version, text = source.stored()["d"]
    assert version == 4 and text.endswith('"code":1e-05}') and source.shown() == ["b", "d"]


@pytest.mark.parametrize(
    "condition", [{"_version": 4, **EXTERNAL}, {"if_seq_no": 9, "if_primary_term": 1}]
)
def test_a_write_that_the_server_will_refuse_moves_nothing(source, index, condition):
    actions = [{"_id": n, "text": STORY, "_version": 4, **EXTERNAL} for n in "ab"]
    source.create(1).bulk(with_groups(actions, index, source.name))
    before = source.state()
    with pytest.raises(helpers.BulkIndexError):
        source.bulk(with_groups([{"_id": "a", "text": OTHER, **condition}], index, source.name))
    assert source.state() == before and index.get(f"{source.name}/a").text == STORY


def test_a_default_pipeline_does_not_run_again(source, index, pipeline):
    source.create(1, {"default_pipeline": pipeline}).put(a=STORY, b=STORY)
    before = source.stored()
    attach(index, source.name, write_back=True)
    assert source.stored() == before and source.groups() == [["a", "b"]]


def refused(source, index, message):
    before = source.state()
    with pytest.raises(DedupError, match=message):
        attach(index, source.name, write_back=True)
    with pytest.raises(DedupError, match=message):
        list(with_groups([{"text": STORY}], index, source.name))
    assert source.state() == before and not exists(index.store.transport)


def test_a_final_pipeline_is_refused_and_the_way_that_is_named_works(source, index, pipeline):
    source.create(1, {"final_pipeline": pipeline}).put(a=OTHER)
    refused(source, index, "has the final pipeline")
    actions = [{"_id": name, "text": STORY} for name in "bc"]
    source.bulk(with_groups(actions, index, source.name, on_regroup=pytest.fail))
    assert source.shown() == ["a", "b"]


@pytest.mark.parametrize(("name", "back"), [("es-dedup", "null"), ("es-dedup-after-x", '"x"')])
def test_an_earlier_releases_pipeline_has_to_come_off(source, index, client, name, back):
    source.create(1).put(a=STORY)
    client.indices.put_settings(index=source.name, body={"index.final_pipeline": name})
    refused(source, index, f'PUT /{source.name}/_settings {{"index.final_pipeline": {back}}}')


def test_an_append_only_index_is_refused(source, index, on_opensearch):
    source.create(1, {"append_only.enabled": True}).bulk([{"text": STORY}])
    refused(source, index, "append_only")
    assert attach(index, source.name).indexed == 1


def test_the_wrapper_follows_an_aliases_routing(source, index):
    alias = Source(source.client, f"{source.name}-tenant")
    source.create(8, aliases={alias.name: {"routing": "tenant"}})
    alias.bulk(with_groups([{"_id": n, "text": STORY} for n in "abcd"], index, alias.name))
    before = source.stored()
    changes = [{"_op_type": "update", "_id": "a", "doc": {"text": OTHER}}]
    alias.bulk(with_groups(changes, index, alias.name))
    assert source.groups() == [["a"], ["b", "c", "d"]]
    assert source.stored() | {"a": None} == before | {"a": None}
    report = attach(index, alias.name, write_back=True)
    assert (report.marked, report.deleted) == (0, 0)


TEXT = st.text('"\\:,{}[] _source中', max_size=12) | st.sampled_from(["_source", "dedup", "group"])
VALUES = st.recursive(
    st.none() | st.integers() | TEXT,
    lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner),
    max_leaves=8,
)


@given(st.dictionaries(TEXT, VALUES), st.sampled_from([None, 0, 2]), TEXT)
def test_any_source_is_read_and_marked_as_it_is_spelt(body, indent, name):
    text = f" {json.dumps(body, indent=indent)}\n"
    hit = f'{{"_id":{json.dumps(name)},"_source":{text}}}'
    assert VerbatimSources().loads(f'{{"docs":[{hit},{hit}]}}')["docs"] == 2 * [
        {"_id": name, "_source": text}
    ]
    theirs = body["dedup"] if isinstance(body.get("dedup"), dict) else {}
    marked = merged(text, {"dedup": {"group": name}})
    assert json.loads(marked) == {**body, "dedup": {**theirs, "group": name}}
    if "dedup" not in body:
        added = f'{"," * bool(body)}"dedup":{{"group":{json.dumps(name)}}}'
        assert "".join(marked.rsplit(added, 1)) == text
