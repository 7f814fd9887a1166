"""`http --source`: the cluster's protocol, its official clients, and following."""

import gzip
import json
import shutil
import signal
import subprocess
import time
import uuid
from importlib import import_module

import pytest
from opensearchpy import OpenSearch, RequestError

from es_dedup import DedupError, DedupIndex, attach, connect
from es_dedup.server.distribution import cache_folder
from es_dedup.service.running import serve
from tests import servers
from tests.proxy import Proxy
from tests.service.support import serving
from tests.sources import OTHER, STORY, THIRD, Source, others

FOLDED = {"a": ["b"], "c": []}
BODY = {"sort": ["n"], "query": {"range": {"n": {"lt": 3}}}}
ODD = '{"n": 3,  "price": 1.10, "big": 12345678901234567890.123, "cut": "\\ud83d", "_source_": 1}'

# With each server's own client, which checks whom it is talking to.
PACKAGES = {
    7: "@elastic/elasticsearch@7.17.14",
    8: "@elastic/elasticsearch@8.19.1",
    9: "@elastic/elasticsearch@9.1.1",
}
JAVASCRIPT = """
const [name, node, index, body] = process.argv.slice(1);
const client = new (require(name).Client)({ node, compression: name.includes("elastic") || "gzip" });
client.search({ index, body: JSON.parse(body) }).then((r) => console.log(JSON.stringify(r.body ?? r)));
"""
JAVA = """
import java.net.URI;
import java.net.http.*;

class Search {
    public static void main(String[] given) throws Exception {
        var client = HttpClient.newHttpClient();
        for (var method : new String[] {"POST", "GET"}) {
            var request = HttpRequest.newBuilder(URI.create(given[0]))
                .header("Content-Type", "application/json")
                .method(method, HttpRequest.BodyPublishers.ofString(given[1])).build();
            System.out.println(client.send(request, HttpResponse.BodyHandlers.ofString()).body());
        }
    }
}
"""


def major_of(client):
    major = int(servers.version_of(client).partition(".")[0])
    if major == 7 and not client.ping():
        pytest.skip("the clients of version 7 ask for `GET /`, which the bare server lacks")
    return major


@pytest.fixture(scope="module")
def searching(url, client):
    name = f"test-{uuid.uuid4().hex[:12]}"
    source = Source(client, name).create(mappings={"dynamic": False, "properties": {"n": {"type": "long"}}})  # fmt: skip
    source.put(a={"text": STORY, "n": 0}, b={"text": STORY, "n": 1}, c={"text": OTHER, "n": 2})
    source.put_raw("odd", ODD)
    attach(DedupIndex(client, f"{name}-dedup"), name)
    with serving(url, f"{name}-dedup", "--source", name, "--max-body", 1) as service:
        service.source, service.path = name, f"/{name}/_search"
        yield service
    client.indices.delete(index=f"{name},{name}-dedup")


def test_the_ways_to_send_a_search(searching):
    path, packed = searching.path, gzip.compress(json.dumps(BODY).encode())
    assert others(searching.ok("POST", path, BODY)) == FOLDED
    assert others(searching.ok("GET", f"{path}?pretty&filter_path=hits", BODY)) == FOLDED
    assert others(searching.ok("POST", path, packed, **{"content-encoding": "gzip"})) == FOLDED
    assert others(searching.ok("GET", f"{path}?q=n:<3&sort=n&_source=false")) == FOLDED
    assert others(searching.ok("POST", f"{path}?sort=n&from=1&size=1")) == {"c": []}


@pytest.mark.parametrize("params", ["", "&pretty"])
def test_a_source_comes_back_as_it_is_stored(searching, params):
    assert ODD in searching.pool.request("GET", f"{searching.path}?q=n:3{params}").data.decode()


def test_errors_are_in_the_servers_form(searching):
    def reason(*request, **headers):
        status, answer = searching.ask(*request, **headers)
        assert status == answer["status"] == 400
        return answer["error"]["root_cause"][0]["reason"]

    path, bomb = searching.path, gzip.compress(b" " * (2 << 20))
    assert "no_such" in reason("POST", path, {"query": {"no_such": {}}})  # the cluster's own
    assert "[scroll]" in reason("GET", f"{path}?scroll=1m")
    assert "JSON" in reason("POST", path, b"{") and "object" in reason("POST", path, [])
    assert "Content-Type" in reason("POST", path, {}, **{"content-type": "text/plain"})
    assert "--max-body" in reason("POST", path, bomb, **{"content-encoding": "gzip"})
    assert "AWS" in reason("GET", path, authorization="AWS4-HMAC-SHA256 Credential=x")
    for method, other in [
        ("GET", "/_search"),
        ("GET", f"/{searching.index}/_search"),
        ("GET", f"/{searching.source},{searching.index}/_search"),
        ("POST", f"/{searching.source}/_msearch"),
        ("DELETE", f"/{searching.source}/_doc/a"),
        ("DELETE", path),
        ("DELETE", "/"),
    ]:
        assert f"[{method} {other}] is not served" in reason(method, other)


def test_the_other_operations_are_closed_without_a_token(searching):
    for name in (f"{searching.source}/a", "_none"):
        for method, path in (("GET", "documents"), ("DELETE", "documents"), ("GET", "groups")):
            assert searching.ask(method, f"/{path}/{name}")[0] == 403
    for path in ("/query", "/check", "/documents", "/decisions"):
        assert searching.ask("POST", path, {"text": STORY})[0] == 403
    assert searching.ok("GET", "/health") == {"status": "ok"}
    searching.ok("GET", searching.path)
    assert 'operation="search",status="200"' in searching.pool.request("GET", "/metrics").data.decode()  # fmt: skip


def test_opensearchs_python_client(searching, client, on_opensearch):
    own = OpenSearch(searching.url, http_compress=True)
    assert own.ping() and own.info()["version"] == client.info()["version"]
    assert others(own.search(index=searching.source, body=BODY, size=5, typed_keys=True)) == FOLDED
    with pytest.raises(RequestError, match="collapse"):
        own.search(index=searching.source, body={"collapse": {"field": "n"}})


def test_elastics_python_client(searching, client, on_elasticsearch):
    major = major_of(client)
    own = import_module({7: "elasticsearch7", 8: "elasticsearch8"}.get(major, "elasticsearch"))
    assert others(own.Elasticsearch(searching.url).search(index=searching.source, **BODY)) == FOLDED


def test_the_official_javascript_client(searching, client):
    package = PACKAGES.get(major_of(client), "@opensearch-project/opensearch@3.5.1")
    name = package.rpartition("@")[0]
    folder = cache_folder() / "npm" / package.replace("/", "-")
    if not (folder / "node_modules" / name).exists():
        install = "npm", "install", "--no-package-lock", "--ignore-scripts", "--no-audit", "--silent"  # fmt: skip
        subprocess.run([*install, "--prefix", folder, package], check=True)
    command = "node", "-e", JAVASCRIPT, name, searching.url, searching.source, json.dumps(BODY)
    assert others(json.loads(subprocess.check_output(command, cwd=folder))) == FOLDED


@pytest.mark.skipif(not shutil.which("javac"), reason="needs a JDK")
def test_javas_own_client(searching, tmp_path):
    (code := tmp_path / "Search.java").write_text(JAVA)
    printed = subprocess.check_output(["java", code, searching.url + searching.path, json.dumps(BODY)])  # fmt: skip
    assert [others(json.loads(line)) for line in printed.splitlines()] == [FOLDED] * 2


def test_it_does_not_start_unsafely_or_in_vain(url, source, index):
    source.create().put(a=STORY)
    misread = DedupIndex(source.client, index.name, text_field="txet")
    given = {"source": source.name, "callers": connect(url, login=False), "port": 0}
    for options, message in [
        ({"host": "0.0.0.0"}, "a token is needed"),
        ({}, "attach first"),
        ({"source": f"{source.name}x"}, "no index"),
        ({"callers": None}, "login=False"),
        ({"follow": True}, "txet"),
        ({"follow": True, "source": None}, "needs .*source"),
    ]:
        with pytest.raises(DedupError, match=message):
            serve(misread, on_ready=pytest.fail, **given | options)


def test_following_with_a_token_outlasts_a_cluster_that_is_away(url, source, index):
    source.create().put(a={"text": STORY, "n": 0})
    token, path = {"authorization": "Bearer open-sesame"}, f"/{source.name}/_search?sort=n"
    prelude = (
        "from es_dedup.service import following; following._INTERVAL = 0.1\n"
        "from es_dedup.stores.opensearch import transport; transport.BACK_OFF = [0.1]"
    )
    options, sent = ("--source", source.name, "--follow"), []
    with (
        Proxy(url) as proxy,
        serving(proxy.url, index.name, *options, prelude=prelude, ES_DEDUP_HTTP_TOKEN="open-sesame") as service,
    ):  # fmt: skip
        assert service.ask("GET", path)[0] == service.ask("GET", path, authorization="x")[0] == 401
        proxy.hook = lambda *_: None
        status, answer = service.ask("GET", path, **token)
        assert status == answer["status"] == 503
        while "starts again" not in (line := service.process.stderr.readline()):
            assert line
        proxy.hook = lambda request, forward: sent.append(str(request.headers)) or forward(request)
        source.put(b={"text": STORY, "n": 1}, c={"text": THIRD, "n": 2})
        assert others(service.ok("GET", path, **token)) == FOLDED
        deadline = time.monotonic() + 60
        while index.stats().documents < 3:
            assert time.monotonic() < deadline
            time.sleep(0.1)
        assert (
            service.ok("GET", f"/documents/{source.name}/b", **token)["story"] == f"{source.name}/a"
        )
        assert sent and "open-sesame" not in str(sent)
        service.process.send_signal(signal.SIGTERM)
        assert service.process.wait(30) == 0
    assert all("dedup" not in hit["_source"] for hit in source.search())
