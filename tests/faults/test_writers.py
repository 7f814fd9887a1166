"""Writers and readers side by side, and writes that arrive when their writer's turn is over."""

import signal
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import pytest
from opensearchpy import OpenSearch

from es_dedup import DedupError, DedupIndex
from es_dedup.index import opening, writer
from es_dedup.methods.overlap import Overlap
from es_dedup.stores.opensearch.lease import Lease, LeaseLost
from tests.corpus import article, articles
from tests.faults.support import (
    EXCERPT,
    LEASE,
    OTHER,
    STORY,
    THIRD,
    batches_of,
    contents,
    kind,
    nth,
    planted,
    records,
    refusal,
    start,
    story_of,
)
from tests.helpers import keepers_of, stored_duplicates, stored_groups, write_jsonl
from tests.proxy import Proxy, Response


def is_bulk(request):
    return kind(request) == "_bulk"


def all_groups(index):
    groups = {document.id: document.id for document in index.documents(keepers_only=True)}
    return groups | {p.id: g.keeper.id for g in index.groups() for p in g.duplicates}


def assert_one_group_a_story(groups, given):
    assert groups.keys() == {record["id"] for record in given}
    assert all(groups[group] == group for group in groups.values())
    found = defaultdict(set)
    for name, group in groups.items():
        found[story_of(name)].add(group)
    assert all([story_of(group) for group in each] == [story] for story, each in found.items())


@pytest.mark.parametrize(
    ("stories", "batch"), [(60, 10), pytest.param(10_000, 500, marks=pytest.mark.slow)]
)
def test_four_processes_and_a_reader(url, index, tmp_path, stories, batch):
    """Each has its own copy of every story, in the same order, and they race to create the index."""
    given = sorted(planted(stories, 4), key=lambda record: record["id"])
    files = [write_jsonl(tmp_path / f"{n}.jsonl", given[n::4]) for n in range(4)]
    options = ["--index", index.name, "--url", url, "--shards", 2]
    writers = [start("index", file, *options, prelude=batches_of(batch)) for file in files]
    asked, seen = given[:: len(given) // 20], set()
    try:
        while any(writer.poll() is None for writer in writers):
            if not index.client.indices.exists(index=index.name):
                time.sleep(0.05)
                continue
            for record, answer in zip(
                asked, index.query_many(r["text"] for r in asked), strict=True
            ):
                story = story_of(record["id"])
                assert len({m.group for m in answer.matches}) <= 1
                assert all(story_of(m.id) == story for m in answer.matches)
                assert answer.matches or story not in seen
                seen.update([story] * bool(answer.matches))
    finally:
        said = [writer.communicate(timeout=600)[1] for writer in writers]
    assert [writer.returncode for writer in writers] == [0] * 4, said
    assert_one_group_a_story(all_groups(index), given)
    assert index.client.count(index=index.name)["count"] == len(given)


def test_threads_share_one_index_and_a_client_with_one_connection(url, client, index_name):
    index = DedupIndex(OpenSearch(url), index_name)
    given = sorted(planted(8, 4), key=lambda record: record["id"])

    def work(own):
        for record in own:
            index.add([record])
            assert record["id"] in [match.id for match in index.query(record["text"])]
        index.delete(own[0]["id"])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, [given[n::4] for n in range(4)]))
    assert_one_group_a_story(stored_groups(client, index_name), given[4:])


def test_a_copy_is_found_whatever_the_writers_clocks_say(index, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(time, "time_ns", lambda now=time.time_ns: now() + 3600 * 10**9)
        patch.setattr(time, "time", lambda now=time.time: now() + 3600)
        index.add(records(a=STORY))
    assert keepers_of(index.add(records(b=STORY))) == {"b": "a"}


def test_an_index_copied_by_reindex_can_be_written_to(index, client, with_modules):
    index.add(records(a=STORY, b=STORY))
    index.add(records(c=OTHER))
    copy = DedupIndex(client, f"{index.name}-copy", shards=3)
    copy.add([])
    client.reindex(
        body={"source": {"index": index.name}, "dest": {"index": copy.name}}, refresh=True
    )
    copy.delete("a")
    copy.add(records(d=OTHER, e=STORY))
    assert stored_duplicates(client, copy.name) == {"d": "c", "e": "b"}


class Delay:
    """A hook that holds one bulk request back, and has the client told that it failed."""

    def __init__(self, position, answer):
        self._is_moment, self._answer = nth(position, is_bulk), answer

    def __call__(self, request, forward):
        if not self._is_moment(request):
            return forward(request)
        self.arrive = lambda: forward(request)
        return self._answer


def test_a_write_that_timed_out_cannot_undo_later_changes(through, client, index_name):
    index = through(delay := Delay(0, Response(504)))
    index.add(records(a=STORY, b=OTHER))
    index.add(records(a=THIRD))
    index.delete("b")
    delay.arrive()
    assert contents(client, index_name) == [("a", "a", THIRD)]


@pytest.mark.parametrize(
    ("stopped", "following"),
    [
        (lambda i: i.add(records(b=STORY)), lambda i: i.delete("a")),
        (lambda i: i.add(records(b=OTHER)), lambda i: i.add(records(c=OTHER))),
        (lambda i: i.add(records(a=OTHER)), lambda i: i.add(records(c=STORY))),
        (lambda i: i.delete("a"), lambda i: i.add(records(c=STORY))),
    ],
    ids=["duplicate", "keeper", "rewrite", "deletion"],
)
def test_a_stopped_writers_last_request_cannot_land_in_a_later_turn(
    through, index, client, stopped, following
):
    index.add(records(a=STORY))
    with pytest.raises(DedupError):
        stopped(through(delay := Delay(0, refusal(500, "gateway"))))
    following(index)
    before = contents(client, index.name)
    delay.arrive()
    assert contents(client, index.name) == before


@pytest.mark.parametrize("lands", ["before the takeover", "after it"])
def test_a_frozen_writer_is_overtaken_and_then_starts_its_batch_again(
    url, index, client, tmp_path, short_leases, lands
):
    index.add([])
    is_moment = nth(0, is_bulk)

    def freeze(request, forward):
        if not is_moment(request):
            return forward(request)
        process.send_signal(signal.SIGSTOP)
        try:
            answer = forward(request) if lands == "before the takeover" else None
            index.add(records(rival=STORY))
            return answer or forward(request)
        finally:
            process.send_signal(signal.SIGCONT)

    file = write_jsonl(tmp_path / "a.jsonl", records(a=STORY, b=STORY))
    prelude = "from es_dedup.stores.opensearch import lease; lease.EXPIRY = 0.3"
    with (
        Proxy(url, freeze) as proxy,
        start("index", file, "--index", index.name, "--url", proxy.url, prelude=prelude) as process,
    ):
        said = process.communicate(timeout=120)[1]
    assert process.returncode == 0, said
    keeper = "a" if lands == "before the takeover" else "rival"
    assert stored_groups(client, index.name) == dict.fromkeys(["a", "b", "rival"], keeper)


@pytest.mark.slow
def test_a_slow_writer_keeps_its_turn(through, index, client):
    index.add([])
    holding, renewals = threading.Event(), threading.Semaphore(0)

    def slow(request, forward):
        if is_bulk(request) and not holding.is_set():
            holding.set()
            for _ in range(12):  # longer than the expiry
                assert renewals.acquire(timeout=60)
        answer = forward(request)
        if kind(request) == "lease":
            renewals.release()
        return answer

    with ThreadPoolExecutor(1) as pool:
        first = pool.submit(through(slow).add, records(a=STORY))
        assert holding.wait(60)
        index.add(records(b=STORY))
        first.result()
    assert stored_groups(client, index.name) == {"a": "a", "b": "a"}


def test_a_lease_whose_answer_is_lost_is_known_for_our_own_on_a_stale_replica(
    through, index, client
):
    index.add(records(a=STORY, b=STORY))
    reads, is_moment = [], nth(0, lambda request: kind(request) == "lease")

    def hook(request, forward):
        if LEASE.encode() in request.body and kind(request) == "_mget":
            reads.append(request)
            if len(reads) <= 3:
                return Response.of(200, {"docs": [{"_id": LEASE, "found": False}]})
        answer = forward(request)
        return None if is_moment(request) else answer

    through(hook).delete("a")
    assert stored_groups(client, index.name) == {"b": "b"}
    assert len(reads) < 10  # it did not wait for its own lease to expire


def test_an_index_deleted_under_a_writer_is_no_success(through, client, index_name):
    def hook(request, forward):
        if is_bulk(request):
            client.indices.delete(index=index_name)
        return forward(request)

    with pytest.raises(DedupError, match="not an es-dedup index"):
        through(hook).add(records(a=STORY))


def test_an_index_deleted_between_two_quick_calls_is_no_success(index, client, monkeypatch):
    monkeypatch.setattr(writer, "_MOMENT", 60)
    index.add(records(a=STORY))
    index.submit(records(b=OTHER))
    client.indices.delete(index=index.name)
    monkeypatch.setattr(opening, "_RECHECK_SECONDS", 60)
    with pytest.raises(DedupError, match="not an es-dedup index"):
        index.submit(records(c=THIRD))


def test_quick_calls_read_the_index_again_only_after_another_writer(through, client, monkeypatch):
    monkeypatch.setattr(writer, "_MOMENT", 60)
    monkeypatch.setattr(opening, "_RECHECK_SECONDS", 60)
    kinds = []
    index = through(lambda r, forward: kinds.append(kind(r)) or forward(r), keep="longest")
    index.submit(records(a=STORY))
    index.submit(records(b=STORY + OTHER))
    kinds.clear()
    index.submit(records(c=THIRD))
    assert [each for each in kinds if each != "lease"] == ["_mget", "_search", "_bulk"]
    short = article("short", paragraphs=1)
    other = DedupIndex(client, index.name)
    other.add(records(d=short))  # it ranks lower than any that the first writer knows of
    other.decide([{"id": "a", "decision": "keep"}])
    index.submit(records(a=STORY, e=short + "（完）", f=STORY))
    groups = stored_groups(client, index.name)
    assert (groups["a"], groups["d"]) == ("a", "e")


def test_a_rival_that_creates_the_index_with_other_settings_is_noticed(through, client, index_name):
    def hook(request, forward):
        if (request.method, kind(request)) == ("PUT", "index"):
            DedupIndex(client, index_name, keep="longest").add([])
        return forward(request)

    with pytest.raises(DedupError, match="was built with keep = 'longest'"):
        through(hook).add(records(a=STORY))


@pytest.mark.parametrize("moment", range(4))
@pytest.mark.parametrize("change", ["deleted", "outranked"])
def test_a_query_finds_a_group_whose_keeper_goes_meanwhile(
    through, client, index_name, change, moment
):
    index = DedupIndex(client, index_name, keep="longest")
    index.add(records(a=STORY, b=STORY))
    is_moment = nth(moment, lambda request: True)

    def hook(request, forward):
        if is_moment(request):
            index.delete("a") if change == "deleted" else index.add(records(n=STORY + "完"))
        return forward(request)

    assert "b" in [match.id for match in through(hook, workers=1).query(STORY)]


def test_a_keeper_deleted_by_other_means_is_replaced_on_a_rerun(index, client):
    given = records(a=STORY, b=STORY, c=STORY)
    index.add(given)
    client.delete(index=index.name, id="a", refresh=True)
    assert keepers_of(index.add(given[1:])) == stored_duplicates(client, index.name) == {"c": "b"}


def test_regroup_replaces_a_keeper_deleted_by_other_means(index, client):
    index.add(records(a=STORY, b=STORY, c=STORY))
    client.delete(index=index.name, id="a", refresh=True)
    assert keepers_of(index.regroup()) == stored_duplicates(client, index.name) == {"c": "b"}


def test_boilerplate_that_has_stopped_being_common_is_evidence_again(index):
    footed = [{**r, "text": r["text"] + OTHER} for r in articles(12)]
    index.add(footed)
    assert "a11" not in [match.id for match in index.query(OTHER)]
    index.delete([r["id"] for r in footed[:-1]])
    assert [match.id for match in index.query(OTHER)] == ["a11"]


@pytest.mark.parametrize(
    ("stored", "given", "counts", "duplicates"),
    [
        # Edited in one batch, and outranked in the next.
        (records(part=EXCERPT), records(part=EXCERPT + "完", whole=STORY), (1, 1, 0), {"part": "whole"}),
        # Outranked, and only its neighbour in an earlier batch is part of this run.
        (records(part=EXCERPT, o=OTHER), records(o=OTHER, whole=STORY), (2, 0, 1), {"part": "whole"}),
        # Outranked, and then given again.
        (records(part=EXCERPT), records(whole=STORY, part=EXCERPT), (1, 1, 0), {"part": "whole"}),
        # Outranked twice.
        (records(part=EXCERPT), records(b=STORY, c=STORY + OTHER), (1, 1, 1), {"part": "c", "b": "c"}),
    ],
)  # fmt: skip
def test_the_summary_follows_a_later_batch_that_overturns_an_earlier_one(
    client, index_name, monkeypatch, stored, given, counts, duplicates
):
    index = DedupIndex(client, index_name, keep="longest")
    index.add(stored)
    monkeypatch.setattr(Overlap, "batch_size", 1)
    outcome = index.add(given)
    summary = outcome.summary
    assert (summary.kept, summary.duplicates, summary.regrouped) == counts
    assert keepers_of(outcome) == stored_duplicates(client, index_name) == duplicates


def test_a_second_try_forgets_the_verdicts_of_the_first(index, client, monkeypatch):
    index.add(records(gone=STORY))
    put, lost = Lease.put, []

    def overtaken(lease, sources, **how):
        sources = list(sources)
        if sources and not lost:
            lost.append(client.delete(index=index.name, id="gone", refresh=True))
            raise LeaseLost
        put(lease, sources, **how)

    monkeypatch.setattr(Lease, "put", overtaken)
    index.add(records(a=STORY))
    assert lost
    assert stored_groups(client, index.name) == {"a": "a"}
