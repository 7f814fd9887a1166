"""The simhashes and keys of `news`, against a plain version and against stored values."""

import hashlib
import random
from collections import Counter

import numpy as np
import pytest

from es_dedup import Settings, deduplicate
from es_dedup.documents import Document
from es_dedup.methods.news.bags import bags
from es_dedup.text.normalise import normalise
from es_dedup.text.simhash import hamming
from es_dedup.text.words import Segmenter
from tests.corpus import article, sentence

GOLDEN = [
    ("海城首条有轨电车开通(组图)", "列車採用超級電容供電，利用乘客上下車的間隙完成充電，全程12.5公里，沿途不再架設接觸網。"),
    ("Harbour Mills to sell unit", "Harbour Mills said it has agreed to sell its café and packaging unit for 4.5 mln dlrs."),
    ("只有标题的一条消息", ""),
]  # fmt: skip


def signed(pairs, **options):
    documents = [Document({"title": title}, text=text) for title, text in pairs]
    keys = Settings(method="news", news=options).build_method().sign(documents)
    return keys, [int.from_bytes(document.payload, "little") for document in documents]


def test_golden_keys():
    """If this fails, stored indices and models no longer match: raise their format numbers."""
    keys, simhashes = signed(GOLDEN)
    with_title_bands, _ = signed(GOLDEN, support=0)
    digests = [
        hashlib.sha256(each.values.astype("<u8").tobytes()).hexdigest()[:16]
        for each in (keys["signatures"], keys["bands"], with_title_bands["bands"])
    ]
    assert simhashes == [0xAD14E8F771F1AA69, 0xDF0E4C6F0BA28EE0, 0x0]
    assert digests == ["784b57aa5736fb51", "83aa2cc748b74aa8", "6e6820629643a104"]


def test_bags_count_the_feature_words():
    texts = normalise([article(1), "", "的", "the cat and the other cat", "thé café"])
    found = bags(texts)
    for owner, text in enumerate(texts.texts()):
        words = Counter(Segmenter().words(text))
        assert sorted(found.counts[found.owners == owner]) == sorted(words.values())


def test_the_simhash_is_the_sign_of_the_weighted_sum():
    title, body = (
        "harbour mills",
        "mills sell unit unit unit cartons " + " ".join(f"w{n}" for n in range(40)),
    )
    weights = Counter({word: n.bit_length() for word, n in Counter(body.split()).items()})
    weights.update(title.split() * 2)
    hashes = {word: int(bags(normalise([word])).words[0]) for word in weights}
    sums = [
        sum(weight if hashes[word] >> bit & 1 else -weight for word, weight in weights.items())
        for bit in range(64)
    ]
    assert signed([(title, body)])[1] == [sum((total > 0) << bit for bit, total in enumerate(sums))]


def test_keys_do_not_depend_on_the_batch():
    pairs = [*GOLDEN, ("", ""), ("", "的"), ("标题", article(2))]
    together, simhashes = signed(pairs, support=0)
    for position, pair in enumerate(pairs):
        alone, simhash = signed([pair], support=0)
        assert simhash == [simhashes[position]]
        assert all(np.array_equal(alone[field][0], together[field][position]) for field in alone)


@pytest.mark.parametrize("words", [4, 16, 200])
def test_a_title_alone_never_decides_the_hash(words):
    rng = random.Random(words)
    pairs = [("海城首条有轨电车开通", sentence(rng, words)) for _ in range(40)]
    first, *others = signed(pairs, title_repeats=100)[1]
    assert min(hamming(first, other) for other in others) > 10


def test_repeating_the_title_gives_it_more_weight():
    def apart(repeats):
        pairs = [(title, article(n)) for n in range(20) for title in ("大桥通车", "女排夺冠")]
        hashes = signed(pairs, title_repeats=repeats)[1]
        return sum(map(hamming, hashes[::2], hashes[1::2]))

    assert 0 == apart(0) < apart(1) < apart(4)


@pytest.mark.parametrize("distance", [0, 3, 6, 10])
def test_bands_find_every_pair_within_the_distance(distance):
    """The bodies have their words in other orders, so no signature could propose them."""
    rng = random.Random(distance)
    texts = []
    for n in range(60):
        words = [f"w{n}x{k}" for k in range(200)]
        texts += [" ".join(words), " ".join(rng.sample(words, 200 - n // 2))]
    hashes = signed([("", text) for text in texts])[1]
    near = {str(n + 1) for n in range(0, 120, 2) if hamming(*hashes[n : n + 2]) <= distance}
    result = deduplicate(texts, method="news", news={"distance": distance, "support": 0})
    assert near
    assert {pair.id for pair in result.duplicates if pair.reason == "simhash"} == near
