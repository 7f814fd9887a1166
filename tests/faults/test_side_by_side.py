"""Which writers wait for which, calls that share a batch, and many writers that are killed."""

import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from es_dedup import DedupError, DedupIndex, compare
from es_dedup.methods.overlap import Overlap
from es_dedup.stores.opensearch import lease, queue
from tests.corpus import article, articles
from tests.faults.support import (
    EXCERPT,
    LEASE,
    OTHER,
    STORY,
    THIRD,
    actions,
    contents,
    is_write,
    kind,
    nth,
    records,
    refusal,
    stopped_at,
    with_actions,
    writers,
)
from tests.helpers import keepers_of, stored_groups, write_jsonl
from tests.proxy import Response


@pytest.fixture
def paused(through):
    """Inside `with`, a writer is held just before it writes. Then it goes on."""

    @contextmanager
    def pause(change, **settings):
        reached, release = threading.Event(), threading.Event()

        def hook(request, forward):
            if kind(request) == "_bulk":
                reached.set()
                assert release.wait(60)
            return forward(request)

        index = through(hook, **settings)
        with ThreadPoolExecutor(17) as pool:
            first = pool.submit(change, index)
            try:
                assert reached.wait(60)
                yield pool, index
            finally:
                release.set()
        first.result()

    return pause


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_only_the_copies_wait_for_a_writer_ahead(paused, index, client):
    index.add(records(old=THIRD))
    given = records(copy=STORY, new=OTHER, part=EXCERPT, again=THIRD, twin=OTHER)
    with paused(lambda ahead: ahead.add(records(first=STORY))) as (pool, _):
        second = pool.submit(DedupIndex(client, index.name).add, given)
        until(lambda: "twin" in stored_groups(client, index.name))
        assert stored_groups(client, index.name).keys() == {"old", "new", "again", "twin"}
        DedupIndex(client, index.name).add(articles(3))  # and this one waits for neither
    assert keepers_of(second.result()) == {"copy": "first", "part": "first", "again": "old", "twin": "new"}  # fmt: skip


def test_a_load_goes_on_past_a_copy_that_has_to_wait(paused, index, client, monkeypatch):
    monkeypatch.setattr(Overlap, "batch_size", 10)
    index.add(records(old=THIRD))
    given = [*records(copy=STORY, again=THIRD), *articles(20), *records(last=STORY, end=THIRD)]
    with paused(lambda ahead: ahead.add(records(first=STORY))) as (pool, _):
        load = pool.submit(DedupIndex(client, index.name).add, given)
        until(lambda: "end" in stored_groups(client, index.name))
    outcome = load.result()
    assert list(keepers_of(outcome).items()) == [
        ("copy", "first"),
        ("again", "old"),
        ("last", "first"),
        ("end", "old"),
    ]
    assert outcome.summary.documents == len(stored_groups(client, index.name)) - 2 == len(given)


FOOTER = article("footer", paragraphs=14)
BULLETIN = f"{STORY}\n今晨水位为{{}}厘米。"


@pytest.mark.parametrize(
    ("settings", "stored", "ahead", "behind", "expected"),
    [
        ({}, [], {"a": STORY}, {"a": OTHER, "b": STORY}, {"a": "a", "b": "b"}),
        ({}, [], {"a": EXCERPT}, {"b": STORY}, {"a": "a", "b": "b"}),
        ({"keep": "longest"}, [], {"a": EXCERPT}, {"b": STORY + OTHER + THIRD}, {"a": "b", "b": "b"}),
        ({"keep": "longest"}, [EXCERPT], {"a": EXCERPT}, {"b": STORY}, {"a": "b", "b": "b"}),
        ({}, [r["text"] + FOOTER for r in articles(12)], {"a": STORY + FOOTER}, {"b": STORY + FOOTER}, {"a": "a", "b": "a"}),
        ({}, [BULLETIN.format(n) for n in range(300, 320)], {"a": BULLETIN.format(350)}, {"b": BULLETIN.format(350)}, {"a": "a", "b": "a"}),
        ({"method": "news"}, [], {"a": STORY}, {"b": STORY + "（完）"}, {"a": "a", "b": "a"}),
        ({"method": "questions"}, [], {"a": "求函数y=x+1的零点。"}, {"b": "3. 求函数 y=x+1 的零点"}, {"a": "a", "b": "a"}),
    ],
    ids=["one id", "contains", "outranks", "displaces", "footer", "family", "news", "questions"],
)  # fmt: skip
def test_two_writers_at_once_end_as_one_after_the_other(
    paused, client, index_name, settings, stored, ahead, behind, expected
):
    DedupIndex(client, index_name, **settings).add(stored)
    with paused(lambda index: index.add(records(**ahead))) as (pool, _):
        second = pool.submit(DedupIndex(client, index_name).add, records(**behind))
        until(lambda: second.done() or len(writers(client, index_name)) == 2)
        time.sleep(0.3)  # time to go wrong
    second.result()
    assert expected.items() <= stored_groups(client, index_name).items()
    assert not DedupIndex(client, index_name).regroup().summary.regrouped
    assert not client.exists(index=index_name, id=LEASE)


def test_a_deletion_waits_for_a_duplicate_on_its_way(paused, index, client):
    index.add(records(a=STORY))
    with paused(lambda ahead: ahead.add(records(b=STORY))) as (pool, _):
        deletion = pool.submit(index.delete, "a")
        until(lambda: len(writers(client, index.name)) == 2)
    deletion.result()
    assert stored_groups(client, index.name) == {"b": "b"}


def test_a_killed_writer_holds_up_only_its_copies_and_not_for_long(url, index, client, tmp_path):
    index.add([])
    arguments = ["index", write_jsonl(tmp_path / "a.jsonl", records(a=STORY, b=THIRD)), "--index", index.name]  # fmt: skip
    land = lambda request, forward: forward(with_actions(request, actions(request)[:1]))  # noqa: E731
    stopped_at(url, arguments, nth(0, lambda r: kind(r) == "_bulk"), land, signal.SIGKILL)
    index.add(records(c=OTHER))
    assert writers(client, index.name) == [False]  # it was not waited for
    assert keepers_of(index.add(records(d=STORY, e=THIRD))) == {"d": "a"}
    assert client.count(index=index.name)["count"] == 4


def test_a_journal_from_before_the_queue_is_mended(index, client):
    index.add(records(a=STORY, b=STORY, c=STORY))
    client.delete(index=index.name, id="a")
    journal = {"writes": ["a", "b"], "unsettled": ["a"], "skip_duplicates": False, "deletion": ""}
    client.index(index=index.name, id=LEASE, body={"lease": {"owner": "x", "beat": 3, "journal": journal}})  # fmt: skip
    DedupIndex(client, index.name).add(records(d=STORY))
    assert stored_groups(client, index.name) == dict.fromkeys("bcd", "b")
    assert not client.exists(index=index.name, id=LEASE)


def test_a_request_to_join_that_lands_twice_blocks_nobody(through, index, client):
    index.add([])
    is_moment = nth(0, lambda request: kind(request) == "lease")
    with ThreadPoolExecutor(1) as pool:

        def twice(request, forward):
            if is_moment(request):
                forward(request)
                pool.submit(index.add, records(a=STORY))
                until(lambda: len(writers(client, index.name)) == 2)
            return forward(request)

        assert keepers_of(through(twice).add(records(b=STORY))) == {"b": "a"}


def test_a_queue_that_is_never_empty_does_not_grow(paused, index, client, monkeypatch):
    monkeypatch.setattr(lease, "_MOST_VACATED", 2)
    with paused(lambda ahead: ahead.add(records(a=STORY))):
        for record in articles(12):
            index.submit([record])
        assert queue.Queue(index.store.transport).read().vacated < 6
    assert len(stored_groups(client, index.name)) == 13


def test_calls_that_arrive_together_share_a_batch_but_no_error(through, index, client):
    index.add([])
    waiting, bulks = threading.Event(), []

    def hook(request, forward):
        if kind(request) != "_bulk":
            return forward(request)
        bulks.append(request)
        assert waiting.wait(60)
        if b'"id":"bad"' not in request.body:
            return forward(request)
        item = refusal(400, "mapper_parsing_exception").json()
        answer = {"errors": True, "items": [{"index": item} for _ in actions(request)]}
        return Response.of(200, answer)

    shared = through(hook)
    for last in ({"id": "good", "text": THIRD}, {"id": "bad", "text": OTHER}):
        given = [*articles(8, prefix=last["id"][0]), last]
        waiting.clear(), bulks.clear()
        with ThreadPoolExecutor(9) as pool:
            calls = [pool.submit(shared.submit, [record]) for record in given]
            until(lambda: len(shared._sharing._waiting) == 9)
            waiting.set()
        assert [call.result()[0].id for call in calls[:8]] == [record["id"] for record in given[:8]]
        if last["id"] == "good":
            assert len(bulks) <= 2
    with pytest.raises(DedupError, match="document 'bad'"):
        calls[8].result()
    assert len(stored_groups(client, index.name)) == 17


@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(n, marks=pytest.mark.slow) for n in range(2, 20))]
)
def test_concurrent_adds_edits_deletes_and_kills_leave_the_groups_sound(
    through, client, index_name, monkeypatch, seed
):
    """A killed writer's last request lands in part, and nothing more is heard of it.

    Each id belongs to one writer, which knows what it may hold. The texts are common to all.
    """
    monkeypatch.setattr(lease, "EXPIRY", 1.0)
    pools = [article(f"pool {n}", paragraphs=9).split("\n") for n in range(3)]
    index = DedupIndex(client, index_name, keep=["first", "longest"][seed % 2], shards=1 + seed % 3)
    index.add([])

    def work(number):
        rng, left = random.Random(f"{seed} {number}"), [1000]

        def dying(request, forward):
            left[0] -= is_write(request)
            if left[0] == 0 and kind(request) == "_bulk":
                each = actions(request)
                forward(with_actions(request, each[len(each) // 2 :]))
            return forward(request) if left[0] > 0 else None

        own, allowed = through(dying), {f"{number}{letter}": {None} for letter in "abcdefghijklmn"}
        for _ in range(8):
            left[0] = rng.randint(2, 4) if rng.random() < 0.15 else 1000
            names = rng.sample(sorted(allowed), rng.randint(1, 2))
            texts = {n: "\n".join(rng.choice(pools)[rng.randrange(4) :][: rng.choice([1, 5, 6])]) for n in names}  # fmt: skip
            try:
                if rng.random() < 0.2:
                    texts = dict.fromkeys(names)
                    own.delete(names, missing_ok=True)
                else:
                    own.add(records(**texts))
                allowed |= {name: {text} for name, text in texts.items()}
            except DedupError:
                assert left[0] <= 0
                allowed |= {name: allowed[name] | {text} for name, text in texts.items()}
        return allowed

    with ThreadPoolExecutor(4) as pool:
        allowed = {name: texts for each in pool.map(work, range(4)) for name, texts in each.items()}
    index.mend()
    stored = contents(client, index_name)
    texts = {name: text for name, _, text in stored}
    assert client.count(index=index_name)["count"] == len(stored) > 10
    assert all(texts.get(name) in allowed[name] for name in allowed)
    assert all(compare(texts[group], text).verdict.duplicate for _, group, text in stored)
    keepers = [text for name, group, text in stored if name == group]
    assert not any(compare(earlier, text).verdict.duplicate for n, text in enumerate(keepers) for earlier in keepers[:n])  # fmt: skip
