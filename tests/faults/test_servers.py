"""Servers in real trouble: a full disk, a small request limit, and a cluster that loses a node."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from opensearchpy import OpenSearch

from es_dedup import DedupIndex
from es_dedup.connection import connect
from es_dedup.server import LocalCluster, LocalNode
from tests import servers
from tests.corpus import article
from tests.faults.support import (
    OTHER,
    STORY,
    batches_of,
    first_copies,
    planted,
    records,
    start,
)
from tests.helpers import parse_jsonl, run, stored_groups, write_jsonl

pytestmark = [pytest.mark.slow, pytest.mark.own_server]

WATERMARKS = [
    f"cluster.routing.allocation.disk.watermark.{name}" for name in ("low", "high", "flood_stage")
]


def until(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


@pytest.fixture(scope="module")
def small_node():
    settings = {
        "http.max_content_length": "200kb",
        "cluster.routing.allocation.disk.threshold_enabled": "true",
        **dict.fromkeys(WATERMARKS, "250mb"),
    }
    with servers.started(servers.SHARED_VERSION, settings=settings) as url:
        yield url


def test_a_server_with_a_small_request_limit(small_node, tmp_path):
    given = planted(3000, 2)
    options = ["--index", "small", "--url", small_node]
    run("index", write_jsonl(tmp_path / "a.jsonl", given), *options)
    assert stored_groups(OpenSearch(small_node), "small") == first_copies(given)
    long = write_jsonl(tmp_path / "b.jsonl", records(long=article("long", paragraphs=30_000)))
    assert "document 'long' takes" in run("index", long, *options, ok=False).stderr


def test_a_full_disk_is_named_at_once_and_nothing_is_lost(small_node, tmp_path):
    client = OpenSearch(small_node, timeout=120)
    index = DedupIndex(client, "full")
    index.add(records(a=STORY))

    def set_watermarks(value, blocked):
        settings = {**dict.fromkeys(WATERMARKS, value), "cluster.info.update.interval": "10s"}
        client.cluster.put_settings(body={"persistent": settings})
        until(
            lambda: (
                ("read_only_allow_delete" in str(client.indices.get_settings(index="full")))
                == blocked
            )
        )

    file = write_jsonl(tmp_path / "a.jsonl", records(b=STORY, c=OTHER))
    set_watermarks("1000tb", blocked=True)  # of free space
    for arguments in (
        ["index", file, "--index", "full"],
        ["index", file, "--index", "new"],
        ["delete", "a", "--index", "full"],
        ["regroup", "--index", "full"],
    ):
        said = run(*arguments, "--url", small_node, ok=False).stderr
        assert "disk is full" in said
        assert "tried" not in said
    assert [match.id for match in index.query(STORY)] == ["a"]
    set_watermarks(None, blocked=False)
    run("index", file, "--index", "full", "--url", small_node)
    assert stored_groups(client, "full") == {"a": "a", "b": "a", "c": "c"}


def test_replicas_that_lag_leave_no_orphan(node_home):
    with LocalCluster(node_home, 2, version=servers.VERSION) as cluster:
        client = connect(",".join(cluster.urls))
        lagging = {
            "index_patterns": ["lagging"],
            "template": {"settings": {"replication.type": "SEGMENT"}},
        }
        client.indices.put_index_template(name="lagging", body=lagging)
        index = DedupIndex(client, "lagging", replicas=1)
        index.add([])
        client.cluster.health(index="lagging", wait_for_status="green")
        client.cluster.put_settings(
            body={"transient": {"indices.replication.max_bytes_per_sec": "1kb"}}
        )
        for n in range(10):
            index.add(records(**{f"keeper{n}": article(n)}))
            assert index.submit(records(**{f"copy{n}": article(n)}))[0].duplicate
            index.delete(f"keeper{n}")
            assert not index.standing(f"copy{n}").duplicate


def test_an_index_is_not_called_missing_while_its_node_starts(node_home):
    """Waiting for a second node, it serves for some seconds before it reads its indices."""
    slow = {"gateway.expected_data_nodes": 2, "gateway.recover_after_time": "5s"}
    with LocalNode(node_home, version=servers.VERSION, port=0) as node:
        index = DedupIndex(client := connect(node.url), "articles")
        index.add(records(a=STORY))
    node = LocalNode(node_home, settings=slow)
    with ThreadPoolExecutor(1) as pool:
        started = pool.submit(node.start)
        try:
            until(client.ping)
            assert index.stats().documents == 1
        finally:
            started.result()
            node.kill()


def test_a_cluster_loses_each_node_in_turn(node_home, tmp_path):
    """One of them is the cluster manager, and one has the lease's primary."""
    with LocalCluster(node_home, 3, version=servers.VERSION) as cluster:
        url = ",".join(cluster.urls)
        client = connect(url)
        index = DedupIndex(client, "articles", shards=3, replicas=1)
        index.add([])
        options = ["--index", "articles", "--url", url]
        everything = []

        def whole_again():
            for node in cluster.nodes:
                node.start()
            until(
                lambda: (
                    (h := client.cluster.health())["status"] == "green"
                    and h["number_of_nodes"] == 3
                )
            )

        def until_stored(least, writer):
            until(
                lambda: writer.poll() is not None or client.count(index="articles")["count"] > least
            )

        for number, node in enumerate(cluster.nodes):
            whole_again()
            # A third are new stories, and the others copy those of earlier rounds too.
            given = [
                {**r, "id": f"{r['id']}-{number}"}
                for r in planted(1000 * (number + 1), 2, seed=number)
            ]
            file = write_jsonl(tmp_path / "a.jsonl", given)
            with start("index", file, *options, prelude=batches_of(200)) as writer:
                until_stored(len(everything) + 500, writer)
                node.kill()
                assert writer.poll() is None, writer.stderr.read()
                said = writer.communicate(timeout=600)[1]
            assert writer.returncode == 0, said
            everything += given
            expected = first_copies(everything)
            assert {d.id for d in index.documents()} == expected.keys()
            found = {p.id: g.keeper.id for g in index.groups() for p in g.duplicates}
            assert found == {name: group for name, group in expected.items() if name != group}

        asked = everything[::3]
        file = write_jsonl(tmp_path / "q.jsonl", [{"text": r["text"]} for r in asked])
        for node in cluster.nodes:
            whole_again()
            with start(
                "query", "--file", file, "--json", *options, prelude=batches_of(100)
            ) as reader:
                first = reader.stdout.readline()
                node.kill()  # the reader cannot have finished: its output waits in a full pipe
                answers = parse_jsonl(first + reader.stdout.read())
                assert reader.wait() == 0, reader.stderr.read()
            assert [{m["group"] for m in a["matches"]} for a in answers] == [
                {expected[r["id"]]} for r in asked
            ]
            assert all(len(a["matches"]) == 2 * (3 - int(r["id"][1:].partition("-")[0]) // 1000) for a, r in zip(answers, asked, strict=True))  # fmt: skip
