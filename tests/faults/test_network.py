"""Faults between client and server: those that pass are retried, and the others are named."""

import logging
import threading
from collections import Counter

import pytest
from opensearchpy import OpenSearch, RequestsHttpConnection

from es_dedup import DedupError, DedupIndex
from es_dedup.errors import ServerError
from es_dedup.stores.opensearch import store, transport
from tests.faults.support import (
    EXCERPT,
    OTHER,
    STORY,
    THIRD,
    actions,
    first_copies,
    kind,
    planted,
    records,
    refusal,
    with_actions,
    writers,
)
from tests.helpers import keepers_of, run, stored_groups, write_jsonl
from tests.proxy import Proxy, Response, pass_on

TRIES = len(transport.BACK_OFF) + 1


def check_a_life(index):
    """Every kind of request, with answers that a lost part would change."""
    assert keepers_of(index.add(records(a=STORY, b=STORY, c=OTHER))) == {"b": "a"}
    assert keepers_of(index.add(records(part=EXCERPT, d=OTHER, e=THIRD))) == {"part": "a", "d": "c"}
    assert index.delete("a") == []
    assert {m.id: m.group for m in index.query(EXCERPT)} == {"b": "b", "part": "b"}
    assert keepers_of(index.regroup()) == {"part": "b", "d": "c"}
    assert [(g.keeper.id, g.size) for g in index.groups()] == [("b", 2), ("c", 2)]
    assert (index.stats().documents, index.stats().duplicates) == (5, 2)
    index.drop()


def refused(status, name):
    return lambda request, forward: refusal(status, name)


def dropped_before(request, forward):
    return None


def dropped_after(request, forward):
    forward(request)


def cut_short(request, forward):
    body = forward(request).body
    return Response(200, body[: len(body) // 2])


def gateway_page(request, forward):
    forward(request)
    return Response(504, b"<html>Gateway Time-out</html>", {"content-type": "text/html"})


def changed(change):
    def fault(request, forward):
        if (response := forward(request)).status != 200:
            return response
        change(answer := response.json())
        return Response.of(200, answer)

    return fault


def emptied(answer):
    """What the server has to say when the one shard with any match is left out."""
    answer["hits"].update(hits=[], total={"value": 0})
    for each in answer.get("aggregations", {}).values():
        each.update({"buckets": []} if "buckets" in each else {"value": None})
    return answer


@changed
def failed_shard(answer):
    failure = {"reason": {"type": "node_not_connected_exception", "reason": "node-2"}}
    emptied(answer)["_shards"].update(total=2, successful=1, failed=1, failures=[failure])


@changed
def missing_shard(answer):
    emptied(answer)["_shards"].update(total=2, successful=1, failed=0)


@changed
def timed_out(answer):
    emptied(answer)["timed_out"] = True


@changed
def cut_aggregation(answer):
    for each in answer.get("aggregations", {}).values():
        if "buckets" in each:
            each.update(buckets=[], sum_other_doc_count=7)


@changed
def cut_inner_aggregation(answer):
    for bucket in answer["aggregations"]["terms"]["buckets"]:
        bucket["by"].update(buckets=[], sum_other_doc_count=1)


def failed_get(name):
    @changed
    def fault(answer):
        answer["docs"][0] = {"_id": answer["docs"][0]["_id"], "error": {"type": name}}

    return fault


@changed
def short_get(answer):
    del answer["docs"][0]


def failed_item(status, name):
    def fault(request, forward):
        rest = actions(request)[1:]
        items = forward(with_actions(request, rest)).json()["items"] if rest else []
        item = {"index": {"status": status, "error": {"type": name, "reason": "injected"}}}
        return Response.of(200, {"errors": True, "items": [item, *items]})

    return fault


def short_bulk(request, forward):
    return Response.of(200, {"errors": False, "items": []})


def failed_refresh(request, forward):
    return Response.of(200, {"_shards": {"total": 2, "successful": 1, "failed": 1}})


def skipped_refresh(request, forward):
    return Response.of(200, {"_shards": {"total": 1, "successful": 0, "failed": 0}})


def on_first_tries(fault, only):
    """Spoils each request once."""
    spoiled, hits = {}, Counter()

    def hook(request, forward):
        name = request.method, kind(request)
        if only not in (None, kind(request)) or spoiled.pop(name, False):
            return forward(request)
        spoiled[name] = True
        hits[kind(request)] += 1
        return fault(request, forward)

    return hook, hits


PASSING = {
    "429": (refused(429, "rejected_execution_exception"), None),
    "503": (refused(503, "cluster_block_exception"), None),
    "lost node": (refused(500, "node_closed_exception"), None),
    "moved shard": (refused(404, "search_context_missing_exception"), "_search"),
    "dropped request": (dropped_before, None),
    "dropped answer": (dropped_after, None),
    "gateway": (gateway_page, None),
    "half an answer": (cut_short, "_search"),
    "failed shard": (failed_shard, "_search"),
    "missing shard": (missing_shard, "_search"),
    "timed out": (timed_out, "_search"),
    "failed get": (failed_get("no_shard_available_action_exception"), "_mget"),
    "short get": (short_get, "_mget"),
    "item 429": (failed_item(429, "rejected_execution_exception"), "_bulk"),
    "short bulk": (short_bulk, "_bulk"),
    "failed refresh": (failed_refresh, "_refresh"),
    "skipped refresh": (skipped_refresh, "_refresh"),
}


@pytest.mark.parametrize(("fault", "only"), PASSING.values(), ids=PASSING)
def test_a_passing_fault_on_every_request_changes_no_answer(through, fault, only):
    hook, hits = on_first_tries(fault, only)
    check_a_life(through(hook, workers=1))
    assert hits.total() >= 3


LASTING = {
    "429": (refused(429, "rejected_execution_exception"), "_search", "429.*rejected_exec", TRIES),
    "dropped": (dropped_before, "_mget", "closed the connection", TRIES),
    "failed shard": (failed_shard, "_search", "not every shard.*node-2", TRIES),
    "timed out": (timed_out, "_search", "timed out on the server", TRIES),
    "cut aggregation": (cut_aggregation, "_search", "cut the aggregation", 1),
    "403": (refused(403, "security_exception"), "_search", "forbids", 1),
    "500": (refused(500, "null_pointer_exception"), "_search", "null_pointer", 1),
    "forbidden get": (failed_get("security_exception"), "_mget", "security_exception", 1),
}


@pytest.mark.parametrize(("fault", "only", "message", "tries"), LASTING.values(), ids=LASTING)
def test_a_lasting_fault_is_never_taken_for_no_duplicate(
    through, index, client, fault, only, message, tries
):
    index.add(records(a=STORY))
    hits = []

    def hook(request, forward):
        if kind(request) != only:
            return forward(request)
        hits.append(request)
        return fault(request, forward)

    with pytest.raises(ServerError, match=message):
        through(hook).query(STORY)
    assert len(hits) == tries
    with pytest.raises(ServerError, match=message):
        through(hook).add(records(b=STORY))
    assert stored_groups(client, index.name) == {"a": "a"}
    assert writers(client, index.name) == [True]


def test_cut_counts_are_refused(through, index):
    index.add(records(a=STORY))

    def on_searches(fault):
        return through(lambda r, forward: (fault if kind(r) == "_search" else pass_on)(r, forward))

    with pytest.raises(ServerError, match="cut the aggregation"):
        on_searches(cut_inner_aggregation).query(STORY)
    with pytest.raises(ServerError, match="cut the aggregation"):
        on_searches(cut_aggregation).stats()


def test_a_refused_document_is_named_and_its_duplicates_are_not_stored(
    url, client, index_name, tmp_path
):
    fault = failed_item(400, "mapper_parsing_exception")
    given = write_jsonl(tmp_path / "a.jsonl", records(a=STORY, b=STORY, c=OTHER))
    with Proxy(
        url, lambda r, forward: (fault if kind(r) == "_bulk" else pass_on)(r, forward)
    ) as proxy:
        done = run("index", given, "--index", index_name, "--url", proxy.url, "--duplicates", tmp_path / "d.jsonl", ok=False)  # fmt: skip
    assert done.stderr == "Error: document 'a': mapper_parsing_exception: injected\n"
    assert stored_groups(client, index_name) == {"c": "c"}
    assert not (tmp_path / "d.jsonl").exists()


def test_the_pauses_grow_and_end(url, index, monkeypatch):
    pauses = []
    monkeypatch.setattr(transport.time, "sleep", pauses.append)
    with (
        Proxy(url, refused(429, "rejected_execution_exception")) as proxy,
        pytest.raises(ServerError),
    ):
        DedupIndex(OpenSearch(proxy.url), index.name).stats()
    assert pauses == sorted(pauses)
    assert 20 < sum(pauses) < 40


def test_parts_that_wait_their_turn_do_not_repeat_the_back_off(through, monkeypatch):
    monkeypatch.setattr(transport, "REQUEST_BYTES", 1)
    bulks = []

    def hook(request, forward):
        bulks.extend([request] * (kind(request) == "_bulk"))
        return refusal(503, "unavailable") if kind(request) == "_bulk" else forward(request)

    with pytest.raises(ServerError, match="503"):
        through(hook, workers=2).add(planted(20, 1))
    assert len(bulks) <= 2 * TRIES


def test_a_server_that_hangs_is_given_up_on(through, index, monkeypatch):
    index.add(records(a=STORY))
    monkeypatch.setattr(transport, "PATIENCE", 0)
    over = threading.Event()
    impatient = through(
        lambda *_: over.wait(60) and None, client=lambda url: OpenSearch(url, timeout=0.05)
    )
    with pytest.raises(ServerError, match=r"timed out.*tried 1 times"):
        impatient.query(STORY)
    over.set()


def over(limit):
    def hook(request, forward):
        return Response(413) if len(request.body) > limit else forward(request)

    return hook


def test_requests_of_every_kind_are_split_until_they_fit(through, client, index_name):
    given = planted(40, 3, prefix="a" * 100)
    index = through(over(6000))
    expected = first_copies(given)
    assert keepers_of(index.add(given)) == {n: group for n, group in expected.items() if n != group}
    answers = index.query_many([r["text"] for r in given], top=3)
    assert [{m.group for m in a.matches} for a in answers] == [{expected[r["id"]]} for r in given]
    index.delete(set(expected.values()))
    rest = [r for r in given if r["id"] not in expected.values()]
    assert stored_groups(client, index_name) == first_copies(rest)


def test_one_document_that_does_not_fit_is_named(through):
    with pytest.raises(ServerError, match=r"document 'long' takes [\d,]+ bytes.*too large"):
        through(over(6000)).add(records(a=OTHER, long=STORY * 5))


def test_more_changed_keepers_than_one_query_can_name(index, client, monkeypatch):
    index.add(given := planted(30, 2))
    client.indices.put_settings(index=index.name, body={"max_terms_count": 10})
    monkeypatch.setattr(store, "_TERMS", 10)
    hidden = [r["id"] for r in given]
    keys = index.method.sign([index.get(hidden[0])])["signatures"].values[:10]
    assert index.store.holders("signatures", keys, 8)
    assert index.store.holders("signatures", keys, 8, hidden) == {}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"http_compress": True, "retry_on_timeout": True},
        {"connection_class": RequestsHttpConnection},
    ],
    ids=["defaults", "compressed", "requests"],
)
def test_a_callers_own_client_with_its_own_retries(through, options):
    hook, _ = on_first_tries(dropped_after, None)
    check_a_life(through(hook, client=lambda url: OpenSearch(url, **options)))


def test_an_ordinary_run_logs_no_warning(through, client, index_name, caplog):
    with caplog.at_level(logging.WARNING):
        check_a_life(through(pass_on))
        assert caplog.messages == []
        with pytest.raises(Exception, match="index_not_found"):
            client.count(index=index_name)
        assert len(caplog.messages) == 1  # the caller's own requests are logged as ever


def test_a_page_that_is_not_opensearch_is_named_at_once(through):
    page = Response(200, b"<html>", {"content-type": "text/html"})
    with pytest.raises(DedupError, match=r"is this an OpenSearch address\?$"):
        through(lambda *_: page).stats()
