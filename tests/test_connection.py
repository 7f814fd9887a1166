"""Which server `connect` chooses, how it fails over, and what `explain` says."""

import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from opensearchpy import OpenSearch, RequestsHttpConnection, TransportError

from es_dedup.connection import connect, explain, root_cause
from es_dedup.errors import ServerError, SettingsError
from es_dedup.server.node import claim_port
from tests.proxy import Proxy, Response
from tests.servers import closed_port, failure

SECRET = "hunter2"


def hosts_of(client):
    return sorted(
        each.host + each.url_prefix for each in client.transport.connection_pool.connections
    )


def test_the_argument_beats_the_variable(monkeypatch):
    monkeypatch.setenv("ES_DEDUP_URL", "http://variable.invalid:1")
    assert hosts_of(connect()) == ["http://variable.invalid:1"]
    assert hosts_of(connect("http://argument.invalid:2")) == ["http://argument.invalid:2"]
    with pytest.raises(SettingsError):  # As from `--url "$UNSET"`.
        connect("")


def test_no_server_says_what_to_do():
    with pytest.raises(ServerError, match=r"es-dedup server start.*ES_DEDUP_URL"):
        connect()


def test_an_unknown_option_is_an_error():
    with pytest.raises(SettingsError, match="verify_certs"):
        connect("https://a.invalid", verify_certs=False)


@pytest.mark.parametrize(
    ("text", "hosts"),
    [
        ("https://a.invalid", ["https://a.invalid:443"]),
        (" HTTP://a.invalid/ ", ["http://a.invalid:80"]),
        ("http://[::1]:9201/search/", ["http://[::1]:9201/search"]),
        ("http://a_1:1, http://b:2", ["http://a_1:1", "http://b:2"]),
        ("http://me:1234/x,y@z@a:1,http://b:2", ["http://a:1", "http://b:2"]),
    ],
)
def test_urls(text, hosts):
    assert hosts_of(connect(text)) == hosts


@pytest.mark.parametrize(
    "text",
    [
        "me:{}@host:9200",
        "https//me:{}@host",
        "https://me:{}",
        "https://me:{}@",
        "https://me:{}@host:99999",
        "https://me:{}@host:0",
        "https://me:{}@[::1",
        "https://me:{}@a:1,b:2",
        "https://me:{}@a,http://b",
        "https://me:{}@a,https://you:other@b",
        "https://host/?key={}",
        "https://{}@host",
        "https://:{}@host",
        "ftp://me:{}@host",
    ],
)
def test_a_bad_url_is_refused_and_not_repeated(text):
    with pytest.raises(SettingsError) as caught:
        connect(text.format(SECRET))
    assert SECRET not in "".join(traceback.format_exception(caught.value))


@given(st.text(":/@#?,[]% \\密1a"), st.text(":/@#?,[]% \\密1a"), st.booleans())
def test_no_password_in_a_url_changes_the_host_or_shows(before, after, escaped):
    password = before + SECRET + after
    client = connect(f"http://me:{quote(password, safe='') if escaped else password}@a.invalid:1")
    assert hosts_of(client) == ["http://a.invalid:1"]
    assert (
        SECRET
        not in f"{client!r} {vars(client.transport)} {vars(client.transport.get_connection())}"
    )


def test_a_host_that_is_down_is_passed_over(url):
    with closed_port() as first, closed_port() as second:
        client = connect(f"{first},{second},{url}")
        assert all(client.cluster.health()["status"] for _ in range(6))


def test_hosts_that_are_all_down_are_named():
    with closed_port() as first, closed_port() as second:
        message = failure(connect(f"{first},{second}"))
    assert message == f"Cannot reach {first}, {second}: Connection refused. Is the server running?"


@pytest.mark.parametrize("options", [{}, {"connection_class": RequestsHttpConnection}])
def test_a_callers_own_client_is_explained_without_its_password(options, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with closed_port() as down:
        message = failure(OpenSearch(down.replace("//", f"//me:{SECRET}@"), **options))
    assert message.startswith(f"Cannot reach {down}: Connection refused")


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        (
            Response(503, b"<html>a proxy's page</html>", {"content-type": "text/html"}),
            "(HTTP 503): Service Unavailable",
        ),
        (Response(413), "(HTTP 413)"),
        (Response(302), "redirect"),
        (Response.of(429, {"message": "Slow down"}), "(HTTP 429): Slow down"),
        (Response.of(502, {"error": {"root_cause": "odd"}}), "(HTTP 502): Bad Gateway"),
        (None, "closed the connection"),
    ],
)
def test_a_failure_is_explained_and_not_retried(url, response, expected):
    with Proxy(url, lambda request, forward: response) as proxy:
        assert expected in failure(connect(proxy.url))
    assert len(proxy.requests) == 1


def test_a_timeout():
    with claim_port() as silent:
        client = connect(f"http://127.0.0.1:{silent.getsockname()[1]}")
        assert "timed out" in failure(client, lambda client: client.info(request_timeout=0.05))


def test_threads_keep_their_connections(url):
    together = threading.Barrier(8, timeout=60)

    def gather(request, forward):
        together.wait()
        return forward(request)

    with Proxy(url, gather) as proxy, ThreadPoolExecutor(8) as pool:
        client = connect(proxy.url)
        for _ in range(3):
            assert all(list(pool.map(lambda _: client.cluster.health(), range(8))))
    assert proxy.connections == 8


@pytest.mark.parametrize("field", ["number", "date"])
def test_the_servers_cause_is_given_without_the_text(client, index_name, field):
    properties = {"number": {"type": "long"}, "date": {"type": "date"}}
    client.indices.create(index=index_name, body={"mappings": {"properties": properties}})
    document = {field: "私人的 text"}
    item = client.bulk(index=index_name, body=[{"index": {}}, document])["items"][0]["index"]
    written = failure(client, lambda client: client.index(index=index_name, body=document))
    searched = failure(
        client, lambda client: client.search(index=index_name, body={"query": {"term": document}})
    )
    for message in (written, root_cause(item["error"])):
        assert "_parsing_exception: " in message and f"failed to parse field [{field}]" in message
    assert "failed to" in searched
    assert "私人" not in written + searched + root_cause(item["error"])


def test_a_missing_index_and_a_blocked_one(client, index_name):
    assert f"no such index [{index_name}]" in failure(
        client, lambda client: client.count(index=index_name)
    )
    client.indices.create(index=index_name, body={"settings": {"blocks.write": True}})
    message = failure(client, lambda client: client.index(index=index_name, body={"a": 1}))
    assert "forbids the request (HTTP 403): cluster_block_exception" in message


def test_a_long_reason_is_cut():
    error = TransportError(400, "x", {"error": {"type": "x", "reason": "长" * 100_000}})
    assert len(explain(error, connect("http://a.invalid"))) < 400
