"""The compiled count of keys gives what a plain one gives."""

import random
from collections import Counter, defaultdict

import numpy as np
import pytest

from es_dedup.documents import Document
from es_dedup.engine.candidates import KeyCounter
from es_dedup.engine.memory import MemoryStore
from es_dedup.keys import Keys, to_keys
from es_dedup.methods.base import Retrieval
from es_dedup.stores.base import Holder

COMMON = 4


class Stored:
    def __init__(self, held):
        self.held = held

    def holders(self, field, keys, common, hidden=()):
        found = {key: self.held[key] for key in keys.tolist() if key in self.held}
        return {key: each if len(each) <= common else None for key, each in found.items()}


def drawn(rng, count):
    """Documents made of a few passages, each of one key or several."""
    passages = [[rng.getrandbits(64) for _ in range(rng.choice([1, 1, 2, 7]))] for _ in range(90)]
    own = [
        [key for each in rng.sample(passages, rng.randrange(5)) for key in each]
        for _ in range(count)
    ]
    owners = np.repeat(np.arange(count), [len(keys) for keys in own])
    hashes = np.array([key for keys in own for key in keys], np.uint64)
    return Keys.of(owners, hashes, count, [rng.choice([0, 0.3, 0.6]) for _ in own])


@pytest.mark.parametrize("stored", [0, 40])
@pytest.mark.parametrize("seed", range(10))
def test_proposals_and_common_keys_equal_a_plain_count(seed, stored):
    rng, size = random.Random(seed), 70
    keys, held = drawn(rng, size + stored), defaultdict(list)
    for number in range(size, size + stored):
        for key in keys[number].tolist():
            held[key].append(Holder(str(number), 1))
    batch = MemoryStore()
    batch.add([Document({}) for _ in range(size)], [("bands", keys.take(range(size)))])
    store = Stored({key: list(each) for key, each in held.items()}) if stored else None
    counter = KeyCounter(batch, "bands", Retrieval(COMMON, 8), store)
    suspect = counter.suspects(np.arange(size))
    counter.load(suspect)
    for number in np.flatnonzero(~suspect).tolist():
        for key in keys[number].tolist():
            held[key].append(number)

    proposed = 0
    for number in np.flatnonzero(suspect).tolist():
        own = keys[number].tolist()
        common = {key for key in own if len(held[key]) > COMMON}
        counts = Counter(keeper for key in own if key not in common for keeper in held[key])
        needed = int(keys.share[number] * (len(own) - len(common)))
        ranked = sorted(counts, key=lambda each: (-counts[each], not isinstance(each, int), each))
        assert set(counter.common(number)) == common
        found = counter.count(number)
        assert found == ([each for each in ranked if counts[each] >= needed], len(common))
        proposed += bool(ranked)
        if rng.random() < 0.6:
            counter.keep(number)
            for key in own:
                held[key].append(number)
    assert proposed > 10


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
