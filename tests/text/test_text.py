"""Normalising and signing, against plain versions of both."""

import random
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from es_dedup.text import shingles as shingling
from es_dedup.text import signatures, simhash
from es_dedup.text.folding import to_codes
from es_dedup.text.markup import plain_text, without_typesetting
from es_dedup.text.normalise import (
    is_word,
    normalise,
    normalise_bare,
    normalise_plain,
    normalise_text,
    with_bare_forms,
)
from es_dedup.text.words import Segmenter, lengths_of, word_hashes
from tests.corpus import article

PIECES = [
    *"ab1205 .,-:/*#%+<>&;'\n，。大橋們é²½㎏ßİ①…\u0301\u200b\ud800\0👍",
    "<p>",
    "</p>",
    "&amp;",
    "&lt;",
    "<!--",
    "-->",
    "<script>",
]
TEXTS = st.lists(st.sampled_from(PIECES) | st.characters(), max_size=40).map("".join)


@pytest.mark.parametrize(
    ("text", "normal"),
    [
        ("青石鎮　通車了！", "青石镇通车了"),
        ("ＯｐｅｎＳｅａｒｃｈ　３．５", "opensearch 3.5"),
        ("It doesn’t\n  cost 1,686,000.", "it doesnt cost 1686000"),
        ("气温-5度，比分3:2，C++与C#", "气温-5度比分3:2 c++与c#"),
        ("2³ 不是 23", "2³不是23"),
        ("cafe\u0301 = café", "café=café"),
        ("नमस्ते", "नमस्ते"),
        ("Open<b>Search</b><br>&nbsp;ok<script>x<y</script><!-- c -->", "opensearch ok"),
        ("若a<b且c>d", "若a＜b且c>d"),
        ("if a<b and c>d", "if a＜b and c>d"),
        ("ACME <ACM> up", "acme＜acm>up"),
        ("<p class='x'>甲</p><script>never closed", "甲never closed"),
        ("！？…\u200b\0", ""),
    ],
)
def test_form_goes_and_meaning_stays(text, normal):
    assert normalise_text(text) == normal


@given(TEXTS)
def test_normalising_twice_equals_once(text):
    assert normalise_text(normalise_text(text)) == normalise_text(text)


@given(st.lists(TEXTS, max_size=6))
def test_a_text_is_signed_alike_in_any_batch(texts):
    assert normalise(texts).texts() == [normalise_text(text) for text in texts]
    together = signatures.sign(normalise(texts), 0.8)
    for number, text in enumerate(texts):
        assert together[number].tolist() == signatures.sign(normalise([text]), 0.8)[0].tolist()


def test_only_a_text_with_a_sign_has_markup_or_typesetting():
    pieces = "a|B|1|,|.|中|。| |\n|\r|-|+|(|)|[|]|/x|<|>|<p>|inf|&|amp;|Ã|©|â|€|™|\u0627|\u064b"
    rng = random.Random(0)
    texts = ["".join(rng.choices(pieces.split("|"), k=rng.randrange(9))) for _ in range(20_000)]
    texts += ["ab-\ncd", "ab-\r\ncd", "Ca(2+)", " >a", "b\n >a", "itâ€™s", "\u05d9\u05b8"]
    plain = list(map(plain_text, texts))
    bare = list(map(without_typesetting, plain))
    normalised, changed = with_bare_forms(texts)
    assert normalised.texts() == normalise_plain(plain).texts()
    assert normalise_bare(texts).texts() == normalise_plain(bare).texts()
    assert changed == {n: text for n, text in enumerate(bare) if text != plain[n]}
    assert changed.keys() >= set(range(20_000, len(texts)))


@given(TEXTS)
def test_markup_never_grows_a_text(text):
    assert len(plain_text(text)) <= len(text)


def plain_shingles(text, size, window, least):
    """The sampled shingle hashes of one normalised text, a character at a time."""
    word = is_word(to_codes(text)).tolist()
    sums, total, before = [], 0, 0
    for at, character in enumerate(text):
        own = ord(character) * int(shingling._SELF) % 2**32
        own ^= own >> 15
        value = (own + before * int(shingling._BEFORE)) % 2**32
        total += (value ^ value >> 13) * int(shingling._SELF)
        before = own
        if character != " " and not (word[at] and at + 1 < len(text) and word[at + 1]):
            sums.append(total)
    order = [(sums[at + size] - sums[at]) % 2**32 for at in range(len(sums) - size)]
    chosen = {at for at, each in enumerate(order) if each <= least / len(order) * 2**32}
    for start in range(len(order) - window + 1):
        lowest = min(order[start : start + window])
        chosen |= {at for at in range(start, start + window) if order[at] == lowest}
    return [
        order[at] << 32 | (sums[at + (size + 1) // 2] - sums[at]) % 2**32 for at in sorted(chosen)
    ]


@pytest.mark.parametrize(("size", "window", "least"), [(7, 32, 12), (2, 5, 0), (3, 1, 4)])
def test_the_vectorised_signer_equals_the_plain_one(size, window, least):
    rng = random.Random(size)
    pieces = [*article(0), " word ", " 3.5 ", "好" * 50]
    texts = normalise(
        [
            "".join(rng.choices(pieces, k=rng.choice([0, 3, 8, 9, 38, 39, 40, 300])))
            for _ in range(150)
        ]
    )
    sample = shingling.shingles(texts, size, window, least)
    for number, text in enumerate(texts.texts()):
        assert sample.hashes[sample.owners == number].tolist() == plain_shingles(
            text, size, window, least
        )


def test_any_47_shared_characters_give_a_shared_key():
    text = normalise_text(article(1, paragraphs=10))
    keys = signatures.sign(
        normalise([text, *(text[at : at + 47] for at in range(len(text) - 47))]), 0.8
    )
    assert all(np.isin(keys[number], keys[0]).any() for number in range(1, len(keys)))


@given(st.integers(0, 2**64 - 1), st.sets(st.integers(0, 63), max_size=12))
def test_bands_miss_no_pair_within_the_distance(value, flipped):
    hashes = np.array([value, value ^ sum(1 << bit for bit in flipped)], np.uint64)
    bands = simhash.bands(hashes, np.arange(2), 2, len(flipped))
    assert set(bands[0].tolist()) & set(bands[1].tolist())


@pytest.mark.parametrize("count", [2, 60, 900])
def test_simhashes_equal_the_plain_sum(count):
    rng = np.random.default_rng(0)
    owners, weights = rng.integers(0, 3, count), rng.integers(1, 9, count)
    features = rng.integers(0, 2**64, count, np.uint64)
    own = [
        [(int(f), int(w)) for f, w, o in zip(features, weights, owners, strict=True) if o == n]
        for n in range(3)
    ]
    plain = [
        sum(1 << bit for bit in range(64) if sum(w if f >> bit & 1 else -w for f, w in each) > 0)
        for each in own
    ]
    assert simhash.simhashes(owners, features, weights, 3).tolist() == plain


def test_words_with_the_same_characters_hash_apart():
    words = [format(number, "b") for number in range(2000)] + ["敢", "be", "eb"]
    assert len(set(word_hashes(to_codes("".join(words)), lengths_of(words)))) == len(words)


def test_words_are_jiebas():
    jieba = pytest.importorskip("jieba")
    tokenizer = jieba.Tokenizer()
    tokenizer.FREQ, tokenizer.total = tokenizer.gen_pfdict(
        tokenizer.get_dict_file()
    )  # no cache file
    tokenizer.initialized = True
    text = normalise_text("青石镇新建的跨河大桥经过三年施工，本周正式向社会车辆开放。")
    assert Segmenter().cut(text) == tokenizer.lcut(text)


def test_a_batch_is_cut_as_its_texts_are():
    kinds = ["跨河大桥本周开放", "造价3.5亿", "a new bridge 1.5", "港口 густой туман", "", "桥"]
    rng, segmenter = random.Random(3), Segmenter()
    texts = normalise([" ".join(rng.choices(kinds, k=2)) for _ in range(3000)]).texts()
    expected = [len(piece) for text in texts for piece in (*segmenter.cut(text), "\n")]
    assert segmenter.lengths(texts).tolist() == expected


def test_own_dictionary_and_stop_words(tmp_path):
    (tmp_path / "words.txt").write_text("\ufeff# ours\r\n雲嶺春茶 900 n\r\n", "utf-8")
    (tmp_path / "stop.txt").write_text("上市\n", "utf-8")
    own = Segmenter([tmp_path / "words.txt"], [tmp_path / "stop.txt"])
    assert own.words("云岭春茶的上市") == ["云岭春茶"]
    assert Segmenter().words("云岭春茶的上市") == ["云岭", "春茶", "上市"]


def test_other_alphabets_are_cut_at_spaces():
    assert Segmenter().words(normalise_text("港口 густой туман 1.5")) == [
        "港口",
        "густой",
        "туман",
        "1.5",
    ]


def test_text_without_chinese_is_cut_as_a_pattern_would_cut_it():
    rng, piece = random.Random(0), re.compile("[0-9a-zé]+(?:[.:/][0-9]+)*|.")
    texts = ["".join(rng.choices("ab1 2..:/-é%", k=rng.randrange(14))) for _ in range(2000)]
    expected, segmenter = list(map(piece.findall, texts)), Segmenter()
    assert list(map(segmenter.cut, texts)) == expected
    assert segmenter.lengths(texts).tolist() == [len(w) for own in expected for w in (*own, "\n")]
