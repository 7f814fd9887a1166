"""Starting, stopping, overload, and a cluster that is away."""

import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
import urllib3

from tests.corpus import article
from tests.faults.support import OTHER, STORY, kind, start
from tests.helpers import run, stored_groups
from tests.proxy import Proxy, pass_on
from tests.service.support import serving


def test_it_does_not_start_unsafely_or_in_vain(url, client, index_name):
    command = "http", "--index", index_name, "--url", url
    assert "a token is needed" in run(*command, "--host", "0.0.0.0", ok=False).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in run(*command, "--port", taken.getsockname()[1], ok=False).stderr
    assert "s3cret" not in run(*command, "--token-file", "s3cret", ok=False).stderr
    with start(*command, prelude="import sys; sys.modules['fastapi'] = None") as process:
        assert "needs the extra `service`" in process.communicate(timeout=60)[1]
    assert not client.indices.exists(index=index_name)


def test_a_token_a_host_name_and_a_method_with_no_passages(url, index_name):
    options = "--allow-host", "Dedup.example", "--method", "exact"
    with serving(url, index_name, *options, ES_DEDUP_HTTP_TOKEN="open-sesame") as service:
        for given in ({}, {"authorization": "Bearer open"}, {"authorization": "Bearer é"}):
            assert service.ask("POST", "/documents", {"text": STORY}, **given)[0] == 401
            assert service.ask("GET", "/metrics", **given)[0] == 401
        headers = {"authorization": "Bearer open-sesame", "host": "dedup.example:8000"}
        assert not service.ok("POST", "/documents", {"text": STORY}, **headers)["duplicate"]
        assert (
            "es-dedup check"
            in service.ask("POST", "/check", {"text": STORY}, **headers)[1]["error"]
        )
        assert service.ok("GET", "/health") == {"status": "ok"}


def test_a_cluster_that_is_away_a_full_queue_and_sigterm(url, client, index_name):
    held, release = threading.Event(), threading.Event()

    def holding(request, forward):
        if kind(request) == "_bulk":
            held.set()
            assert release.wait(60)
        return forward(request)

    prelude = "from es_dedup.service import running; running._PATIENCE = 0.2"
    with (
        Proxy(url) as proxy,
        serving(proxy.url.replace("//", "//me:s3cret@"), index_name, "--queue", 1, prelude=prelude) as service,
        ThreadPoolExecutor(1) as pool,
    ):  # fmt: skip
        service.add({"id": "a", "text": STORY})
        proxy.hook = lambda *_: None
        for path in ("/documents", "/query", "/check"):
            status, problem = service.ask("POST", path, {"text": STORY})
            assert (status, "s3cret" in str(problem)) == (503, False)
        assert service.ask("GET", "/health") == (503, {"error": "the index cannot be reached"})

        proxy.hook = holding
        accepted = pool.submit(service.add, {"id": "b", "text": STORY})
        assert held.wait(60)
        assert service.ask("POST", "/documents", {"id": "c", "text": OTHER})[0] == 429
        service.ok("GET", "/health")
        service.process.send_signal(signal.SIGTERM)
        time.sleep(2.5)  # longer than other commands are given
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(("127.0.0.1", service.port))
        proxy.hook = pass_on
        release.set()
        assert accepted.result()["group"] == "a"
        assert service.process.wait(60) == 0
    assert stored_groups(client, index_name) == {"a": "a", "b": "a"}


def test_probes_are_answered_and_bodies_bounded_while_the_cluster_hangs(url, index_name):
    release = threading.Event()
    large = [{"id": n, "text": STORY, "padding": "x" * 900_000} for n in range(5)]
    with (
        Proxy(url) as proxy,
        serving(proxy.url, index_name, "--max-body", 1, "--keep-alive", 1) as service,
        ThreadPoolExecutor(20) as pool,
    ):
        proxy.hook = lambda request, forward: release.wait(60) and forward(request)
        posts = [pool.submit(service.ask, "POST", "/documents", record) for record in large]
        probes = [pool.submit(service.ask, "GET", "/health", host="10.1.2.3") for _ in range(12)]
        assert {each.result(10)[0] for each in probes} == {503}
        assert service.ok("GET", "/live", host="pod.example") == {"status": "ok"}
        assert service.pool.request("GET", "/metrics", timeout=10).status == 200
        release.set()
        statuses = sorted(each.result()[0] for each in posts)
        assert statuses[0] == 200 and statuses[3:] == [429, 429]
        assert service.add(large[0])["id"] == "0"
        assert service.ok("GET", "/health", host="pod.example") == {"status": "ok"}
        with socket.create_connection(("127.0.0.1", service.port), timeout=20) as idle:
            idle.sendall(b"GET /live HTTP/1.1\r\nHost: localhost\r\n\r\n")
            assert idle.makefile("rb").read().endswith(b'"ok"}')  # read until it is closed


def test_a_client_that_stops_reading_does_not_hold_up_sigterm(url, index_name):
    prelude = "from es_dedup.service import running; running._FAREWELL = 1"
    with serving(url, index_name, prelude=prelude) as service, socket.socket() as reader:
        service.add({"id": "a", "text": STORY, "padding": "x" * 9_000_000})
        reader.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        reader.connect(("127.0.0.1", service.port))
        reader.sendall(b"GET /documents/a HTTP/1.1\r\nHost: localhost\r\n\r\n")
        assert reader.recv(12) == b"HTTP/1.1 200"
        service.process.send_signal(signal.SIGTERM)
        assert service.process.wait(20) == 0


def test_a_kill_under_load_loses_nothing_that_was_answered(url, client, index_name):
    """Two services share the index, and each story goes to both."""
    answered, numbers, over = {}, count(), threading.Event()

    def post(service):
        while not over.is_set():
            number = next(numbers)
            try:
                answer = service.add({"id": number, "text": article(number // 3)})
            except urllib3.exceptions.HTTPError:
                assert service is victim
                return
            answered[answer["id"]] = answer["group"]

    def until(more):
        goal, deadline = len(answered) + more, time.monotonic() + 120
        while len(answered) < goal and time.monotonic() < deadline:
            time.sleep(0.01)

    with (
        serving(url, index_name) as victim,
        serving(url, index_name) as survivor,
        ThreadPoolExecutor(12) as pool,
    ):
        clients = [pool.submit(post, service) for service in [victim, survivor] * 6]
        until(150)
        victim.process.kill()
        until(150)
        over.set()
        for each in clients:
            each.result()
    stored = stored_groups(client, index_name)
    assert len(answered) >= 300
    assert answered.items() <= stored.items()
    stories = [int(name) // 3 for name, group in stored.items() if name == group]
    assert len(stories) == len(set(stories))
    assert all(int(name) // 3 == int(group) // 3 for name, group in stored.items())
