"""Link, screen and judge give what judging each document against every earlier keeper gives."""

import random
import re

import numpy as np
import pytest

from benchmarks import corpora, planting
from es_dedup import Settings, deduplicate
from es_dedup.documents import Document
from es_dedup.engine import choosing, linking, rounds, sets
from es_dedup.engine.judge import Judge
from es_dedup.keys import Keys, to_keys
from es_dedup.methods.overlap import Overlap
from es_dedup.records import pieces
from es_dedup.support.shelf import InMemory, Shelf
from tests.corpus import article
from tests.helpers import keepers_of

COMMON = 4


def drawn_keys(rng, count):
    """Documents made of a few passages, each of one key or several."""
    passages = [[rng.getrandbits(64) for _ in range(rng.choice([1, 1, 2, 7]))] for _ in range(25)]
    own = [
        [k for each in rng.sample(passages, rng.randrange(5)) for k in each] for _ in range(count)
    ]
    owners = np.repeat(np.arange(count), [len(keys) for keys in own])
    hashes = np.array([key for keys in own for key in keys], np.uint64)
    return Keys.of(owners, hashes, count, [rng.choice([0, 0.3, 0.6]) for _ in own])


@pytest.mark.parametrize("ranges", [1, 3])
@pytest.mark.parametrize("seed", range(8))
def test_proposals_equal_a_plain_count(seed, ranges):
    rng, size, shelf = random.Random(seed), 90, Shelf()
    keys, in_turn = drawn_keys(rng, size), np.array(rng.sample(range(size), size))
    is_kept = np.array([rng.random() < 0.8 for _ in range(size + 1)])
    runs = [(InMemory(linking.Run.of(keys, np.arange(size))), 0)]
    order = InMemory((size, linking.Order(in_turn.argsort(), in_turn)))
    postings = []
    for limits in linking.key_ranges(ranges):
        table = linking.tabulate(limits, runs, order, np.empty(0, np.uint64), shelf)
        state = InMemory((is_kept, is_kept))
        postings.append(linking.link(table, state, np.array([0, size]), COMMON, shelf).get()[0])
    pairs, crowded = linking.propose(
        postings, 0, keys.counts, keys.share, (COMMON, size), by_common=False
    )

    holders, expected = {}, {}
    for number in (each for each in in_turn.tolist() if is_kept[each]):
        own = keys[number].tolist()
        rare = [key for key in own if len(holders.get(key, ())) <= COMMON]
        votes = [keeper for key in rare for keeper in holders.get(key, ())]
        needed = int(keys.share[number] * len(rare))
        expected[number] = {k: votes.count(k) for k in votes if votes.count(k) >= needed}
        assert crowded[number] == (len(rare) < len(own) and 2 * len(rare) <= len(own))
        for key in own:
            holders.setdefault(key, []).append(number)
    for number in range(size):
        found, votes = pairs.keepers[pairs.documents == number].tolist(), expected.get(number, {})
        assert sorted(found) == sorted(votes)
        assert [votes[each] for each in found] == sorted(votes.values(), reverse=True)
    assert len(pairs.keepers) > 30 and crowded.any()


def floods(seed, count=500):
    """Versions of two stories, and reposts of each, mixed."""
    rng, stories = random.Random(seed), [article(seed, 3), article(seed + 100, 3)]
    versions = [f"{s[:150]}目前已有{n + 11}人获救。{s[150:]}" for s in stories for n in range(6)]
    kinds = [planting.wrapped, planting.html, planting.repunctuated, lambda text, _: text]
    texts, met = [], set()
    for _ in range(count):
        version = rng.choice(versions[: 2 + len(texts) // 20])
        texts.append(rng.choice(kinds)(version, rng) if version in met else version)
        met.add(version)
    return texts, sorted(met, key=texts.index)


@pytest.mark.parametrize("weight", [500, 16_000])
@pytest.mark.parametrize("method", ["overlap", "news"])
@pytest.mark.parametrize("seed", range(3))
def test_floods_of_copies_hide_no_keeper(monkeypatch, seed, method, weight):
    monkeypatch.setattr(sets, "_WEIGHT", weight)
    monkeypatch.setattr(sets, "_WHOLE_WEIGHT", weight)
    texts, versions = floods(seed)
    result = deduplicate(texts, method=method)
    assert result.kept == versions
    assert {pair.keeper.text for pair in result.duplicates} <= set(versions)


@pytest.mark.parametrize("order", [sorted, list])
@pytest.mark.parametrize("method", ["overlap", "exact", "questions"])
def test_equal_texts_that_differ_beside_the_text_find_their_own(monkeypatch, method, order):
    monkeypatch.setattr(sets, "_WEIGHT", 2000)
    monkeypatch.setattr(sets, "_WHOLE_WEIGHT", 2000)
    hours = order(random.Random(0).choices(range(24 * 30), k=2500))
    kept = []
    for hour in hours:
        kept += [hour] * all(abs(hour - other) > 24 for other in kept)
    records = [{"text": "今日停水通知", "date": 1_700_000_000 + 3600 * h, "h": h} for h in hours]
    assert [each["h"] for each in deduplicate(records, within=1, method=method).kept] == kept


@pytest.mark.parametrize("keep", ["first", "longest"])
def test_the_number_of_tasks_changes_no_result(monkeypatch, keep):
    records = [*floods(5, 300)[0], *(each["text"] for each in corpora.notices(300))]

    def rows():
        result = deduplicate(records, keep=keep)
        return [(p.id, p.keeper.id, p.reason) for p in (*result.duplicates, *result.close_calls)]

    expected = rows()
    monkeypatch.setattr(rounds, "_MOST_KEYS", 3000)
    monkeypatch.setattr(rounds, "_MOST_SLICES", 1)
    monkeypatch.setattr(pieces, "_RECORDS", 37)
    monkeypatch.setattr(rounds, "_FAMILY_CHARACTERS", 5000)
    monkeypatch.setattr(choosing, "_CHARACTERS", 3000)
    assert len(expected) > 300 and rows() == expected


@pytest.mark.parametrize("made", [corpora.notices, corpora.listings])
def test_a_family_costs_each_member_about_one_verdict(monkeypatch, made):
    records, choose, counts = made(3000), Judge.choose, []

    def counted(judge, document, keepers, overrule=None):
        counts.append(len(keepers))
        return choose(judge, document, keepers, overrule)

    monkeypatch.setattr(Judge, "choose", counted)
    reposts = {each["id"]: each["repost_of"] for each in records if "repost_of" in each}
    assert keepers_of(deduplicate(records)) == reposts
    assert sum(counts) < 1.7 * len(records)


@pytest.mark.parametrize("seed", range(3))
def test_a_large_set_is_cut_so_that_few_keepers_are_read_again(seed):
    rng, size = random.Random(seed), 5000
    own = np.arange(2, size).repeat(2)
    keepers = np.array([each for n in range(2, size) for each in rng.sample(range(n), 2)])
    pairs = linking.Proposals(own, keepers, np.ones(len(own), bool))
    parts = sets.bundles(pairs, np.full(size, 30), None, may_cut=True)
    joined = linking.Proposals.end_to_end(parts)
    assert joined.keepers[joined.documents.argsort(kind="stable")].tolist() == keepers.tolist()
    assert len(parts) > 20 and all((np.diff(each.documents) >= 0).all() for each in parts)
    assert sum(len({*each.documents, *each.keepers[::2]}) for each in parts) < 1.1 * size
    assert len(sets.bundles(pairs, np.full(size, 30), None, may_cut=False)) == 1


def test_a_flood_of_equal_texts_costs_one_pair_for_each(monkeypatch):
    screen, screened = Judge.screen, []
    monkeypatch.setattr(
        Judge, "screen", lambda j, pairs: screened.extend(pairs) or screen(j, pairs)
    )
    monkeypatch.delattr(Judge, "family_keys")
    assert len(deduplicate(["该内容已被删除。"] * 3000).kept) == 1
    assert not screened


def test_a_listing_finds_its_variant_by_sizes_that_many_others_have_singly():
    texts = [each["text"] for each in corpora.listings(8000) if "repost_of" not in each]
    rng = random.Random(0)
    copies = [re.sub(r"型号\w+", f"型号Z{n}", text) for n, text in enumerate(rng.sample(texts, 50))]
    copies = [re.sub(r"售价\d+", f"售价{3000 + n}", text) for n, text in enumerate(copies)]
    met = {pair.document.text: pair.keeper.text for pair in deduplicate(texts + copies).close_calls}
    sizes = re.compile("长.*售价")
    assert sum(sizes.findall(met.get(text, "")) == sizes.findall(text) for text in copies) >= 40


def test_a_removed_variant_is_judged_once_and_explained(monkeypatch):
    story, judge, judged = article("story"), Overlap.judge, []
    monkeypatch.setattr(Overlap, "judge", lambda *given: judged.append(1) or judge(*given))
    texts = [f"张三说，{story}已有11人获救。", f"李四说，{story}已有12人获救。"]
    [pair] = deduplicate(texts, remove_variants=True).duplicates
    assert len(judged) == 1 and type(pair.verdict.details) is dict
    listed = [(each["rule"], each["text"]) for each in pair.verdict.details["differences"]]
    assert listed[0] == (pair.reason, "12") and len(listed) == 2


def test_many_excerpts_of_one_book_are_read_together_and_many_books_apart():
    class Documents:
        def take(self, positions):
            return [Document({})] * len(positions)

    lengths = np.array([200_000] * 6 + [30] * 60)
    signed = choosing.Signed(Documents(), lengths, {}, {})

    def sizes(books):
        pairs = linking.Proposals(np.arange(6, 66), np.arange(60) % books, np.ones(60, bool))
        return [len(some.documents) for some, _ in choosing.with_documents(pairs, signed)]

    assert sizes(1) == [60]
    assert sum(sizes(6)) == 60 and max(sizes(6)) == 3


def test_a_judge_gives_many_verdicts_and_explains_one():
    story = article("story")
    texts = [
        story + "已有11人获救。",
        story + "已有12人获救。",
        "来源：日报\n" + story,
        article("other"),
    ]
    keeper, *others = documents = [Document({"text": text}, text=text) for text in texts]
    judge = Judge(Settings())
    judge.sign(documents)
    variant, copy, unrelated = judge.verdicts([(each, keeper) for each in others])
    assert (variant.variant, copy.duplicate, unrelated) == (True, True, None)
    [first, *_] = judge.explain(others[0], keeper).details["differences"]
    assert (first["text"], first["keeper"]) == ("12", "11")


def test_keys_are_grouped_by_owner():
    rng = np.random.default_rng(0)
    owners, hashes = rng.integers(0, 40, 60), rng.integers(0, 9, 60, np.uint64)
    keys = Keys.of(owners, hashes, 45)
    assert [keys[n].tolist() for n in range(45)] == [
        sorted(set(to_keys(hashes[owners == n]).tolist())) for n in range(45)
    ]
    assert Keys.of(1, [7, 8], 3).counts.tolist() == [0, 2, 0]


@pytest.mark.parametrize("owners", [[0, 3], [-1, 0], [0, 1, 2]])
def test_a_hash_needs_an_owner_in_the_batch(owners):
    with pytest.raises(ValueError, match=r"owner|broadcast"):
        Keys.of(owners, [7, 8], 3)
