"""A program's own Elasticsearch client, wherever a client is taken."""

import importlib

import elasticsearch
import pytest
from opensearchpy import AsyncOpenSearch

from es_dedup import (
    DedupError,
    DedupIndex,
    attach,
    count_groups,
    search_groups,
    with_groups,
    without_duplicates,
)
from tests import servers
from tests.proxy import Proxy, Response
from tests.sources import OTHER, STORY

LIBRARIES = {"7": "elasticsearch7", "8": "elasticsearch8", "9": "elasticsearch"}


@pytest.fixture(params=LIBRARIES.values())
def library(request):
    return importlib.import_module(request.param)


def test_every_function_takes_one(library, url, source, index):
    source.create(1).put(a=STORY, c=OTHER)
    source.put_raw("b", f'{{\n"price": 1.10, "text": "{STORY.splitlines()[0]}"}}')
    before = source.stored()
    with library.Elasticsearch(url) as theirs:
        index = DedupIndex(theirs, index.name)
        assert attach(index, source.name, write_back=True).marked == 3
        assert source.stored() == before
        source.bulk(with_groups([{"_id": "d", "text": OTHER}], index, source.name))
        assert ["c", "d"] in source.groups()
        assert len(index.query(OTHER)) == 2
        found = search_groups(theirs, source.name, {"query": {"ids": {"values": ["c", "d"]}}})
        assert count_groups(found) == len(found["hits"]["hits"]) == 1
        assert index.client is theirs


def test_its_own_helpers_and_responses(on_elasticsearch, client, url, source, index):
    """They talk only to their own version of the server."""
    name = LIBRARIES[servers.version_of(client).partition(".")[0]]
    library, helpers = importlib.import_module(name), importlib.import_module(f"{name}.helpers")
    with library.Elasticsearch(url) as theirs:
        actions = [{"_id": name, "text": STORY} for name in "ab"]
        helpers.bulk(theirs, with_groups(actions, DedupIndex(theirs, index.name), source.name), refresh=True)  # fmt: skip
        assert source.groups() == [["a", "b"]]
        assert len(without_duplicates(theirs.search(index=source.name))) == 1


def test_its_login_path_and_other_hosts_are_used(library, url, index):
    def gate(request, forward):
        if request.headers.get("authorization") != "ApiKey c2VjcmV0":
            return Response.of(401, {})
        request.path = request.path.removeprefix("/search")
        return forward(request)

    with Proxy(url, gate) as proxy, servers.closed_port() as down:
        hosts = [f"{down}/search", f"{proxy.url}/search"]
        with library.Elasticsearch(hosts, api_key="c2VjcmV0") as theirs:
            assert len(DedupIndex(theirs, index.name).add([STORY, STORY]).duplicates) == 1
        assert all(request.headers["authorization"] for request in proxy.requests)
        with library.Elasticsearch(proxy.url) as theirs, pytest.raises(DedupError, match="login"):
            DedupIndex(theirs, index.name).stats()


def test_a_server_that_is_down_is_named_without_the_password(library):
    with servers.closed_port() as down, pytest.raises(DedupError) as caught:
        DedupIndex(library.Elasticsearch(down.replace("//", "//me:secret@")), "any").stats()
    assert str(caught.value) == f"Cannot reach {down}: Connection refused. Is the server running?"


def test_what_is_no_client_is_named():
    with servers.closed_port() as down:
        for given in (down, AsyncOpenSearch(down), elasticsearch.AsyncElasticsearch(down)):
            with pytest.raises(DedupError, match=f"must be .* not {type(given).__name__}"):
                DedupIndex(given, "any")
