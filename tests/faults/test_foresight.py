"""The next batch is judged while the last is written, and the result is as if it were not."""

import random
import threading

import pytest

from benchmarks import corpora
from es_dedup import DedupIndex, deduplicate
from es_dedup.index import knowing
from es_dedup.methods.overlap import Overlap
from tests.corpus import article, articles
from tests.faults.support import OTHER, STORY, first_copies, kind, planted, records
from tests.helpers import keepers_of, stored_duplicates, stored_groups


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(Overlap, "batch_size", 10)


def test_the_next_batch_is_looked_up_before_the_last_has_arrived(through, client, index_name):
    given, looked_up, overlaps = planted(10, 3), threading.Event(), []
    DedupIndex(client, index_name).add(records(old=OTHER))

    def hook(request, forward):
        if kind(request) == "_search" and b"signatures" in request.body:
            looked_up.set()
        if kind(request) == "_bulk" and not overlaps:
            overlaps.append(looked_up.clear() or looked_up.wait(10))
        return forward(request)

    index = through(hook)
    original = index.store.entries

    def slowly(ids):  # or the look-up could come before the write is even sent
        threading.Event().wait(0.2 * (not overlaps))
        return original(ids)

    index.store.entries = slowly
    index.add(given)
    assert overlaps == [True]
    assert stored_groups(client, index_name) == {"old": "old"} | first_copies(given)


@pytest.mark.parametrize(("most", "asks"), [(10**6, False), (3000, True)])
def test_the_first_load_is_not_looked_up_while_its_keys_fit_in_memory(
    through, client, index_name, monkeypatch, most, asks
):
    monkeypatch.setattr(knowing, "_MOST_BYTES", most)
    given, kinds = planted(20, 3), []
    through(lambda request, forward: kinds.append(kind(request)) or forward(request)).add(given)
    assert ("_search" in kinds[kinds.index("_bulk") :]) == asks
    assert stored_groups(client, index_name) == first_copies(given)


@pytest.mark.parametrize("change", ["delete", "add"])
def test_a_plan_is_dropped_if_another_writer_comes_in_between(index, change):
    given = [*records(a=STORY), *articles(9), *records(b=STORY, c=OTHER)]
    other, batches = DedupIndex(index.client, index.name), []

    def between(changes):
        if not batches:
            threading.Event().wait(0.5)  # the next plan is made by now
            other.delete("a") if change == "delete" else other.add(records(first=OTHER))
        batches.append(changes)

    expected = {} if change == "delete" else {"b": "a", "c": "first"}
    assert keepers_of(index.add(given, on_change=between)) == expected
    assert stored_duplicates(index.client, index.name) == expected


@pytest.mark.parametrize("settings", [{}, {"keep": "longest"}, {"remove_variants": True}], ids=str)
@pytest.mark.parametrize(("skip", "is_new"), [(False, False), (False, True), (True, True)])
def test_batches_give_what_one_run_gives(index, settings, skip, is_new):
    """Copies, excerpts and a family, each spread over neighbouring batches."""
    rng = random.Random(0)
    texts = [article(n % 8) + "！" * n for n in range(30)] + [article(n)[:90] for n in range(8)]
    texts += [f"{STORY[:300]}目前已有{n % 25 + 11}人获救。{STORY[300:]}" for n in range(50)]
    given = [{"id": str(n), "text": text} for n, text in enumerate(rng.sample(texts, len(texts)))]
    index = DedupIndex(index.client, index.name, **settings)
    if not is_new:
        index.add(records(gone=OTHER))
        index.delete("gone")
    index.add(given, skip_duplicates=skip)
    kept = [record["id"] for record in deduplicate(given, **settings).kept]
    assert sorted(each.id for each in index.documents(keepers_only=True)) == sorted(kept)


def test_stored_members_of_a_family_are_not_signed_again(index, monkeypatch):
    monkeypatch.setattr(Overlap, "batch_size", 500)
    *stored, new = (corpora.notices(2500)[n : n + 500] for n in range(0, 2000, 500))
    index.add(record for some in stored for record in some)
    signed, judge = [], index.judge
    sign = judge.family_keys
    monkeypatch.setattr(judge, "family_keys", lambda some: signed.extend(some) or sign(some))
    index.add(new)
    assert 500 <= len(signed) < 650
