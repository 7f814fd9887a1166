"""Indices, templates and clusters that are set up in other ways than the default."""

from contextlib import ExitStack

import pytest
from opensearchpy import OpenSearch, helpers

from es_dedup import DedupError, DedupIndex, attach, component_template, with_groups
from es_dedup.connection import connect
from es_dedup.server import LocalNode
from es_dedup.stores.opensearch.schema import exists, template
from tests import servers
from tests.corpus import article
from tests.helpers import stored_groups
from tests.proxy import Proxy, Response
from tests.sources import OTHER, STORY, Source, by_text, unordered


@pytest.fixture
def put(client, index_name):
    """Puts a template or pipeline under a name of this test's, and deletes it again."""
    request = client.transport.perform_request
    with ExitStack() as stack:

        def put(kind, body):
            request("PUT", path := f"/{kind}/{index_name}", body=body)
            stack.callback(request, "DELETE", path)
            return index_name

        yield put
        # The bare Elasticsearch has no data streams.
        request("DELETE", f"/_data_stream/{index_name}*", params={"ignore": (400, 405)})
        for index in client.indices.get_alias(index=f"{index_name}*"):
            client.indices.delete(index=index)


@pytest.fixture
def catch_all(put, index_name):
    """Gives settings to the source and to our own index alike."""
    return lambda settings: put(
        "_index_template",
        {"index_patterns": [f"{index_name}*"], "template": {"settings": settings}},
    )


def marks_and_changes_nothing_else(source, index):
    before = source.stored()
    attach(index, source.name, write_back=True)
    assert source.stored() == before
    assert unordered(source.groups()) == by_text(source)


def deletion(name):
    return [{"_op_type": "delete", "_id": name}]


def test_a_default_search_pipeline_hides_nothing_from_us(source, index, client, put, on_opensearch):
    source.create(1).put(a=STORY, b=STORY)
    attach(index, source.name, write_back=True)
    before = source.stored()
    duplicates = [{"term": {field: False}} for field in ("dedup.keeper", "keeper")]
    hiding = {"filter_query": {"query": {"bool": {"must_not": duplicates}}}}
    name = put("_search/pipeline", {"request_processors": [hiding]})
    for each in (source, index):
        client.indices.put_settings(index=each.name, body={"index.search.default_pipeline": name})
    assert attach(index, source.name, write_back=True).deleted == 0
    source.delete("a")
    assert source.search() == []
    attach(index, source.name, write_back=True)
    assert source.stored() == {"b": before["b"]}


@pytest.mark.parametrize("most", [100, 10])
def test_a_low_limit_on_terms(source, index, client, most):
    """Also where it is lowered after the index was opened."""
    source.create(1).put(**{f"d{n}": article(n % 20, 1) for n in range(60)})
    attach(index, source.name)
    for each in (source, index):
        client.indices.put_settings(index=each.name, body={"max_terms_count": most})
    source.delete(*(f"d{n}" for n in range(25))).put(new=article(3, 1))
    attach(index, source.name, write_back=True)
    assert unordered(source.groups()) == by_text(source)
    assert len(index.query(article(3, 1))) == 2 and not index.regroup().summary.regrouped


def test_a_small_result_window(source, index, client, catch_all):
    catch_all({"max_result_window": 10})
    source.create(2, {"max_result_window": 10_000})
    source.put(**{f"d{n}": article(n % 20, 1) for n in range(90)})
    for gone in ([], [f"d{n}" for n in range(30)]):
        before = source.delete(*gone).stored()
        client.indices.put_settings(index=source.name, body={"max_result_window": 10})
        assert attach(index, source.name, write_back=True).deleted == len(gone)
        client.indices.put_settings(index=source.name, body={"max_result_window": 10_000})
        assert source.stored() == before and unordered(source.groups()) == by_text(source)


@pytest.mark.parametrize("setting", ["default_pipeline", "final_pipeline"])
@pytest.mark.usefixtures("with_modules")
def test_a_catch_all_template_whose_pipeline_adds_a_field(source, index, put, catch_all, setting):
    name = put("_ingest/pipeline", {"processors": [{"append": {"field": "seen", "value": "x"}}]})
    catch_all({setting: name})
    source.create(1, {"final_pipeline": "_none"}).put(a=STORY, b=STORY)
    marks_and_changes_nothing_else(source, index)


def test_derived_source(source, index, client, catch_all):
    if not servers.version_of(client).startswith("3."):
        pytest.skip("only OpenSearch 3 has derived source")
    catch_all({"derived_source.enabled": True})
    source.create(1, mappings={"properties": {"text": {"type": "text"}}})
    source.bulk(with_groups([{"_id": n, "text": STORY} for n in "ab"], index, source.name))
    source.put(c=STORY, d=OTHER)
    before = source.bodies(), {name: version for name, (version, _) in source.stored().items()}
    attach(index, source.name, write_back=True)
    assert source.groups() == [["a", "b", "c"], ["d"]]
    assert (source.bodies(), {name: each[0] for name, each in source.stored().items()}) == before

    price = {"type": "double", "fields": {"as_typed": {"type": "keyword"}}}
    client.indices.put_mapping(index=source.name, body={"properties": {"price": price}})
    with pytest.raises(DedupError, match="derives its _source, from which price"):
        attach(index, source.name, write_back=True)


@pytest.fixture
def stream(source, put, with_modules):
    """A data stream that is not there yet."""
    put("_index_template", {"index_patterns": [source.name], "data_stream": {}, **component_template()})  # fmt: skip
    return source


def event(name, text=STORY):
    return {"_op_type": "create", "_id": name, "@timestamp": "2024-05-01", "text": text}


def test_a_data_stream_whose_template_lacks_our_field_is_refused(source, index, put, with_modules):
    put("_index_template", {"index_patterns": [source.name], "data_stream": {}})
    with pytest.raises(DedupError, match="component_template"):
        list(with_groups([event("a")], index, source.name))
    assert not exists(index.store.transport)


@pytest.mark.parametrize("chunk_size", [1, 5])
@pytest.mark.parametrize("moments", [[0], [1, 3], [4], [7]])
def test_a_data_stream_that_rolls_over_inside_a_batch(stream, index, client, moments, chunk_size):
    """Whether the actions before the rollover have been sent, or wait in the client's buffer."""

    def rolling(actions):
        for action in actions:
            if action["_op_type"] == "create" and int(action["_id"][1:]) in moments:
                client.indices.rollover(alias=stream.name)
            yield action

    events = [event(f"d{n}", article(n % 3)) for n in range(8)]
    grouped = with_groups(events, index, stream.name, batch_size=4)
    helpers.bulk(client, rolling(grouped), chunk_size=chunk_size)
    client.indices.refresh(index=stream.name)
    assert stream.marks() == stored_groups(client, index.name)
    assert stream.groups() == [["d0", "d3", "d6"], ["d1", "d4", "d7"], ["d2", "d5"]]
    assert attach(index, stream.name, write_back=True).marked == 0


def test_a_data_stream_that_is_not_there_yet(stream, source, index):
    source.bulk(with_groups(map(event, "ab"), index, source.name))
    assert source.groups() == [["a", "b"]]
    source.put_raw("c", '{"@timestamp": 1714521600000, "n": 1.10, "text": "丙"}', op_type="create")
    before = source.stored()
    assert attach(index, source.name, write_back=True).marked == 1
    assert source.groups() == [["a", "b"], ["c"]]
    # A stream takes no version from anyone, so the server counts this write.
    assert source.stored() == {**before, "c": (2, before["c"][1])}


def test_our_index_after_a_reindex_with_external_versions(index, client, with_modules):
    for n in range(4):
        index.add([{"id": f"d{n}", "text": STORY}])
    copy = DedupIndex(client, f"{index.name}-2")
    mappings = client.indices.get_mapping(index=index.name)[index.name]["mappings"]
    settings = template("documents.json")["template"]["settings"]
    client.indices.create(index=copy.name, body={"mappings": mappings, "settings": settings})
    moved = {
        "source": {"index": index.name},
        "dest": {"index": copy.name, "version_type": "external"},
    }
    client.reindex(body=moved, refresh=True)
    copy.delete(["d0", "d3"])
    copy.add([{"id": "d2", "text": OTHER}, {"id": "d3", "text": STORY}])
    assert stored_groups(client, copy.name) == {"d1": "d1", "d2": "d2", "d3": "d1"}


def test_drop_through_an_alias(source, index, client):
    index.add([STORY])
    before = source.create(1, aliases={f"{source.name}-alias": {}}).put(a=STORY).state()
    client.indices.put_alias(index=index.name, name=f"{index.name}-alias")
    with pytest.raises(DedupError, match="not an es-dedup index"):
        DedupIndex(client, f"{source.name}-alias").drop()
    DedupIndex(client, f"{index.name}-alias").drop()
    assert not client.indices.exists(index=index.name) and source.state() == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda settings: settings.update(disable_sequence_numbers="true"), "no sequence numbers"),
        (lambda settings: settings.pop("number_of_shards"), "as serverless ones do"),
    ],
)
def test_what_elasticsearch_may_lack_is_named(source, index, url, change, message):
    def hook(request, forward):
        if not request.path.startswith(f"/{source.name}?"):
            return forward(request)
        answer = forward(request).json()
        change(answer[source.name]["settings"]["index"])
        return Response.of(200, answer)

    source.create(1).put(a=STORY)
    with Proxy(url, hook) as proxy, pytest.raises(DedupError, match=message):
        attach(DedupIndex(connect(proxy.url), index.name), source.name)
    assert not exists(index.store.transport)


@pytest.mark.slow  # it starts a node of its own
def test_a_cluster_with_balanced_zones_that_forbids_explicit_indices(node_home):
    settings = {
        "rest.action.multi.allow_explicit_index": False,
        "node.attr.zone": "a",
        "cluster.routing.allocation.awareness.attributes": "zone",
        "cluster.routing.allocation.awareness.force.zone.values": ["a", "b", "c"],
        "cluster.routing.allocation.awareness.balance": True,
    }
    with (
        LocalNode(
            node_home, version=servers.VERSION, port=0, heap="512m", settings=settings
        ) as node,
        OpenSearch(node.url, timeout=120) as client,
    ):
        source, index = Source(client, "news"), DedupIndex(client, "dedup")
        source.create(2, {"number_of_replicas": 2}).put(a=STORY)
        marks_and_changes_nothing_else(source, index)
        actions = [{"_op_type": "create", "_id": n, "text": STORY} for n in "bc"] + deletion("a")
        source.bulk(with_groups(actions, index, source.name, batch_size=1))
        assert source.groups() == [["b", "c"]]
        source.bulk(with_groups(deletion("b"), index, source.name))
        assert source.groups() == [["c"]]
        own = client.indices.get_settings(index="dedup")["dedup"]["settings"]["index"]
        assert own["auto_expand_replicas"] == "0-2"
