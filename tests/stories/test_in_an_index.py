"""Stories stay sound as documents come, change and go, whoever writes and wherever she stops."""

import random
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
from opensearchpy import helpers

from es_dedup import DedupError, DedupIndex, attach, with_groups
from es_dedup.connection import connect
from es_dedup.stores.opensearch import schema
from tests.corpus import article
from tests.faults.support import actions, kind, refusal, with_actions
from tests.index.test_format import FERRY, ORCHARD, dump, golden, restored
from tests.proxy import Proxy
from tests.stories.support import (
    copy,
    firsts,
    planted,
    roundup_and_items,
    stored_stories,
    stories_in,
    version,
)


def held(index):
    return stored_stories(index.client, index.name)


def partition(stories):
    return {frozenset(n for n in stories if stories[n] == story) for story in stories.values()}


@pytest.mark.parametrize("size", [2, 100])
def test_an_index_agrees_with_dedup_in_any_batches(index, size):
    given = planted(4)
    for start in range(0, len(given), size):
        standings = index.submit(given[start : start + size])
        assert all(each.story == firsts(given)[each.id] for each in standings)
    assert held(index) == firsts(given) == stories_in(given)


def test_items_that_come_after_a_roundup_stay_apart(index):
    first, second, third, roundup = roundup_and_items()
    for each in (given := [second, roundup, third, first]):
        index.add([each])
    assert held(index) == stories_in(given)
    assert len({held(index)[each["id"]] for each in (first, second, third)}) == 3


def test_an_article_finds_the_flash_that_it_grew_from(index):
    """The flash has too few of its keys for a sample of them to show it."""
    grown = [{"id": f"{n}-article", "text": article(n, paragraphs=25)} for n in range(12)]
    flashes = [{"id": f"{n}-flash", "text": each["text"][:90]} for n, each in enumerate(grown)]
    index.add(flashes)
    index.add(grown)
    assert held(index) == firsts(flashes + grown)


@pytest.mark.parametrize("keep", ["first", "rank"])
def test_any_changes_leave_the_stories_that_a_fresh_run_finds(client, index_name, keep):
    index, rng = DedupIndex(client, index_name, keep=keep), random.Random(keep)
    every = [{**each, "rank": rng.random()} for each in planted(2)]
    index.add(every[:5])
    for step in range(12):
        chosen = rng.sample(every, 2)
        if step % 3 == 0:
            index.delete([each["id"] for each in chosen], missing_ok=True)
        elif step % 3 == 1:
            index.add(chosen)
        else:  # an id comes again with another text
            index.add([{**chosen[1], "id": chosen[0]["id"], "rank": rng.random()}])
        assert held(index) == stories_in([each.record for each in index.documents()], keep=keep)


def test_decisions_move_documents_with_their_groups_and_keep_them_in_their_stories(index):
    first, second, other = version("s", 0), version("s", 1), version("t", 0)
    index.add([other, first, second, twin := copy(second)])
    index.decide([{"id": twin["id"], "decision": "keep"}])
    assert held(index) == firsts([other, first, second, twin])
    index.decide([{"id": "s-v0", "decision": "duplicate", "duplicate_of": "t-v0"}])
    assert held(index) == {"t-v0": "t-v0", "s-v0": "t-v0", "s-v1": "s-v1", twin["id"]: "s-v1"}
    index.decide([{"id": "s-v0", "decision": "undo"}])
    assert held(index) == firsts([other, first, second, twin])


def test_writers_side_by_side_split_no_story(url, index):
    given = planted(20)
    index.add([])

    def write(own):
        writer = DedupIndex(connect(url), index.name)
        for start in range(0, len(own), 9):
            writer.add(own[start : start + 9])

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(write, [given[n::3] for n in range(3)]))
    assert partition(held(index)) == partition(firsts(given))


@pytest.mark.parametrize("change", ["add", "delete"])
def test_a_writer_that_stops_in_any_write_is_mended(url, client, index, change):
    given = [version("s", 0), version("s", 1), copy(version("s", 1)), version("s", 2)]

    def apply(target):
        return target.add(given) if change == "add" else target.delete("s-v0", missing_ok=True)

    for moment in count():
        index.add([] if change == "add" else given)
        writes = []

        def hook(request, forward, writes=writes, moment=moment):
            writes.extend([request] * (kind(request) == "_bulk"))
            if kind(request) != "_bulk" or len(writes) <= moment:
                return forward(request)
            forward(with_actions(request, actions(request)[-1:]))
            return refusal(400, "illegal_argument_exception")

        with Proxy(url, hook) as proxy:
            try:
                apply(DedupIndex(connect(proxy.url), index.name))
                break
            except DedupError:
                index.mend()
        held(index)
        apply(index)
        assert held(index) == firsts(given[change == "delete" :])
        index.drop()
    assert moment > 1


def test_unstored_records_get_the_stories_that_adding_them_would_give(index):
    given = planted(3, seed=1)
    assert index.stories_for(given) == list(firsts(given).values())
    index.add(given[:5])
    assert index.stories_for(given[5:]) == list(firsts(given).values())[5:]
    assert len(held(index)) == 5


def test_a_released_index_is_read_as_it_is_and_regroup_gives_it_stories(client, index_name):
    index, stored = restored(client, index_name, "index"), golden("index")["documents"]
    grown = {**stored["orchard"], "id": "grown", "group": "grown", "arrival": 1 << 30}
    text = f"{ORCHARD} Dogs are welcome on a lead, and the barn sells pies until the light goes."
    grown |= {"record": {"id": "grown", "text": text}, "holder": "s1:grown"}
    client.index(index=index_name, id="grown", body=grown, refresh=True)
    before = dump(client, index_name)
    assert held(index) == {name: each["group"] for name, each in before["documents"].items()}
    assert index.query(FERRY)
    assert dump(client, index_name) == before
    index.regroup()
    assert (held(index)["grown"], held(index)["repost"]) == ("orchard", "ferry")
    mappings, new = dump(client, index_name)["mappings"], golden("index", schema.FORMAT)["mappings"]
    assert mappings["properties"] == new["properties"]
    assert mappings["_meta"]["es_dedup"]["format"] == schema.FORMAT
    assert [each.record for each in index.documents()] == [
        each["record"] for each in sorted(before["documents"].values(), key=lambda s: (-s["rank"], s["arrival"]))
    ]  # fmt: skip


@pytest.mark.parametrize("way", ["attach", "with_groups"])
def test_a_sources_documents_get_their_stories_and_lose_a_deleted_one(source, index, way):
    def send(given):
        if way == "with_groups":
            given = with_groups(given, index, source.name)
        helpers.bulk(source.client, given, index=source.name, refresh=True)
        attach(index, source.name, write_back=True) if way == "attach" else None
        source.client.indices.refresh(index=source.name)
        return {h["_id"]: h["_source"]["dedup"]["story"].partition("/")[2] for h in source.search()}

    source.create(1)
    given = [version("s", 0), version("s", 1), copy(version("s", 1)), version("t", 0)]
    assert send([{"_id": each["id"], **each} for each in given]) == firsts(given)
    assert len(source.search(collapse={"field": "dedup.story"})) == 2
    assert send([{"_op_type": "delete", "_id": "s-v0"}]) == firsts(given[1:])


@pytest.mark.parametrize("way", ["attach", "with_groups"])
def test_a_sources_dates_keep_another_years_wording_apart(source, index, way):
    source.create(1)
    days = "2024-05-02", "2024-05-03", "2025-05-01"
    given = [{"_id": str(n), **version("s", n), "发布时间": day} for n, day in enumerate(days)]
    sent = with_groups(given, index, source.name) if way == "with_groups" else given
    helpers.bulk(source.client, sent, index=source.name, refresh=True)
    if way == "attach":
        attach(index, source.name)
    stories = {own.partition("/")[2]: story for own, story in held(index).items()}
    assert partition(stories) == {frozenset("01"), frozenset("2")}
