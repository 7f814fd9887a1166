"""Each operation, what it refuses, and the page in the manual."""

import json
import re
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

import pytest
import schemathesis
from hypothesis import HealthCheck, given, settings

from tests.faults.support import EXCERPT, OTHER, STORY, THIRD, records
from tests.helpers import stored_groups


def test_a_documents_life(service):
    name = "稿/1 ?#%"
    assert service.add({"id": name, "text": STORY}) == {"id": name, "duplicate": False, "group": name, "story": name, "variant": False}  # fmt: skip
    record = {"id": 7, "text": STORY, "site": "晚报", "odd": ["\ud800", 2**70]}
    copy, other = service.add([record, {"id": "o", "body": OTHER}])
    assert (copy["id"], copy["duplicate"], copy["group"], copy["reason"]) == (
        "7",
        True,
        name,
        "equal",
    )
    assert not other["duplicate"]
    assert service.add(record) == copy
    assert service.ok("GET", "/documents/7") == {**copy, "record": record}
    group = service.ok("GET", "/groups/7")
    assert (group["group"], [each["id"] for each in group["duplicates"]]) == (name, ["7"])
    path = f"/documents/{quote(name, safe='')}"
    assert service.ok("DELETE", path) == {"id": name, "moved": {"7": "7"}}
    assert [service.ask(method, path)[0] for method in ("GET", "DELETE")] == [404, 404]
    assert service.ok("POST", "/documents?skip_duplicates=true", {"id": "s", "text": OTHER})["duplicate"]  # fmt: skip
    assert service.ask("GET", "/groups/s")[0] == 404


def test_equal_records_with_no_id_are_two_documents(service):
    first, second = (service.add({"text": STORY}) for _ in range(2))
    assert (first["duplicate"], second["duplicate"], second["group"]) == (False, True, first["id"])


@pytest.mark.parametrize("field", ["_id", "uuid", "编号"])
def test_a_record_that_is_sent_again_is_known_by_its_id(service, field):
    first, again = (service.add({field: "a7", "text": STORY}) for _ in range(2))
    assert first == again and (again["id"], again["duplicate"]) == ("a7", False)


def test_chunks_of_one_document_do_not_replace_each_other(service, client):
    service.add([{"doc_id": "a", "text": text} for text in (STORY, OTHER)])
    assert len(stored_groups(client, service.index)) == 2


@pytest.mark.parametrize("name", ["a\nb", "a\n"])
def test_an_id_with_a_line_break(service, client, name):
    service.add([{"id": "a", "text": STORY}, {"id": name, "text": OTHER}])
    assert service.ok("GET", f"/groups/{quote(name)}")["group"] == name
    assert [service.ok(m, f"/documents/{quote(name)}")["id"] for m in ("GET", "DELETE")] == [
        name
    ] * 2
    assert stored_groups(client, service.index) == {"a": "a"}


JAVA = """
import java.net.URI;
import java.net.http.*;

class Post {
    public static void main(String[] given) throws Exception {
        var request = HttpRequest.newBuilder(URI.create(given[0]))
            .header("Content-Type", "application/json")
            .POST(HttpRequest.BodyPublishers.ofString(given[1])).build();
        var answer = HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString());
        System.out.print(answer.body());
    }
}
"""


def test_a_client_that_offers_http_2(service):
    offer = {
        "connection": "Upgrade, HTTP2-Settings",
        "upgrade": "h2c",
        "http2-settings": "AAMAAABk",
    }
    assert service.ok("POST", "/documents", {"id": "a", "text": STORY}, **offer)["id"] == "a"


@pytest.mark.skipif(not shutil.which("javac"), reason="needs a JDK")
def test_javas_own_client(service, tmp_path):
    (source := tmp_path / "Post.java").write_text(JAVA)
    command = "java", source, f"{service.url}/documents", json.dumps({"id": "a", "text": STORY})
    assert json.loads(subprocess.check_output(command))["group"] == "a"


def test_questions_store_nothing(service, client):
    service.add([{"id": "a", "text": STORY, "site": "x"}, {"id": "b", "text": STORY, "site": "y"}])
    found = service.ok("POST", "/query?filter=site=y", {"text": EXCERPT})["matches"]
    assert [(each["id"], each["group"], each["duplicate"]) for each in found] == [("b", "a", True)]
    answers = service.ok("POST", "/query?top=1", [{"text": OTHER}, {"text": STORY}])
    assert [len(each["matches"]) for each in answers] == [0, 1]
    [passage] = service.ok("POST", "/check", {"text": OTHER + EXCERPT})["passages"]
    assert passage["source"] == "a"
    assert abs(passage["start"] - len(OTHER)) <= 1
    assert service.ok("POST", "/compare", {"first": STORY, "second": {"text": EXCERPT}})[
        "duplicate"
    ]
    assert not service.ok("POST", "/compare", {"first": EXCERPT, "second": STORY})["duplicate"]
    assert stored_groups(client, service.index) == {"a": "a", "b": "a"}


def test_decisions(service):
    service.add(records(a=STORY, b=STORY))
    assert service.ok("POST", "/decisions", [{"id": "b", "decision": "keep"}]) == {"b": "b"}
    assert [(row["id"], row["decision"]) for row in service.ok("GET", "/decisions")] == [
        ("b", "keep")
    ]
    assert service.ok("POST", "/decisions", [{"id": "b", "decision": "undo"}]) == {"b": "a"}


def test_sixteen_racing_copies_give_one_keeper(service, client):
    with ThreadPoolExecutor(16) as pool:
        answers = list(pool.map(service.add, [{"id": n, "text": THIRD} for n in range(16)]))
    [keeper] = [each["id"] for each in answers if not each["duplicate"]]
    groups = {each["id"]: each["group"] for each in answers}
    assert (
        groups == stored_groups(client, service.index) == dict.fromkeys(map(str, range(16)), keeper)
    )


GOOD = {"id": "good", "text": STORY}


@pytest.mark.parametrize(
    ("path", "body", "headers", "status", "named"),
    [
        ("/documents", [GOOD, {"id": "a", "size": 1}], {}, 422, "record 2|'a'.*no field 'text'"),
        ("/documents", [GOOD, GOOD], {}, 422, "record 2: the id 'good'"),
        ("/documents", {"id": "长" * 200, "text": STORY}, {}, 422, "the id has 600 bytes"),
        ("/documents", {"id": "es-dedup:decisions", "text": STORY}, {}, 422, "id is reserved"),
        ("/documents", b'{"text": "a", "b": %s}' % (b"[" * 101 + b"]" * 101), {}, 422, "nested"),
        ("/documents", 3, {}, 422, '"field": "body"'),
        ("/documents", b'{"text": ', {}, 400, "not JSON"),
        ("/documents", b'{"text": "\xff"}', {}, 400, "body"),
        ("/documents", b"[" * 100_000, {}, 400, "body"),
        ("/documents", GOOD, {"content-type": "text/plain"}, 415, '"field": "Content-Type"'),
        ("/documents", GOOD, {"origin": "https://example.com"}, 403, '"field": "Origin"'),
        ("/documents", GOOD, {"origin": "null"}, 403, '"field": "Origin"'),
        ("/documents", GOOD, {"host": "127.0.0.1.example.com"}, 403, '"field": "Host"'),
        ("/query?top=0", GOOD, {}, 422, '"field": "top"'),
        ("/query?filter=year=1", GOOD, {}, 422, "cannot filter on 'year'"),
        ("/compare", {"first": STORY}, {}, 422, '"field": "second"'),
        ("/decisions", [{"id": "x", "decision": "maybe"}], {}, 422, '"field": "0.decision"'),
        ("/nowhere", GOOD, {}, 404, "Not Found"),
    ],
    ids=lambda value: value if isinstance(value, int) else "",
)
def test_a_bad_request_is_named_and_stores_nothing(
    service, client, path, body, headers, status, named
):
    answered, problem = service.ask("POST", path, body, **headers)
    assert answered == status
    assert re.search(named, json.dumps(problem, ensure_ascii=False))
    assert stored_groups(client, service.index) == {}


@pytest.mark.parametrize(
    "rest",
    [
        b"Content-Length: 1048577\r\n\r\n",
        b"Transfer-Encoding: chunked\r\n\r\n100001\r\n" + b" " * 0x100001,
    ],
    ids=["declared", "chunked"],
)
def test_a_large_body_is_refused_before_its_end(service, rest):
    head = b"POST /documents HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    with socket.create_connection(("127.0.0.1", service.port), timeout=30) as connection:
        connection.sendall(head + rest)
        assert connection.recv(100).startswith(b"HTTP/1.1 413")


def test_health_metrics_and_a_page_that_is_all_its_own(service):
    def duplicates():
        text = service.pool.request("GET", "/metrics").data.decode()
        assert 'es_dedup_requests_total{operation="add",status="200"}' in text
        return float(re.search(r'es_dedup_documents_total{outcome="duplicate"} (\S+)', text)[1])

    assert service.ok("GET", "/health", origin=service.url) == {"status": "ok"}
    service.add(records(a=STORY, b=STORY))
    before = duplicates()
    service.add(records(c=STORY, d=OTHER))
    assert duplicates() == before + 1
    page = service.pool.request("GET", "/docs").data.decode()
    assert "//" not in page
    loaded = re.findall(r'(?:src|href)="(.*?)"', page)
    assert [service.pool.request("GET", path).status for path in loaded] == [200] * 3


@pytest.mark.parametrize("examples", [15, pytest.param(300, marks=pytest.mark.slow)])
def test_generated_requests_get_answers_as_the_schema_has_them(service, examples):
    schema = schemathesis.openapi.from_url(f"{service.url}/openapi.json")
    operations = [each.ok() for each in schema.get_all_operations()]
    assert len(operations) == 12
    checks = schemathesis.checks.not_a_server_error, schemathesis.checks.response_schema_conformance
    for operation in operations:
        for mode in schemathesis.GenerationMode:

            @settings(max_examples=examples, suppress_health_check=list(HealthCheck))
            @given(operation.as_strategy(generation_mode=mode))
            def ask(case):
                case.call_and_validate(checks=checks)

            if mode == schemathesis.GenerationMode.POSITIVE or operation.method == "post":
                ask()
