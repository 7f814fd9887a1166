"""The screen turns away only pairs that would fail, whatever else is in its batch."""

import random

import pytest

from benchmarks import planting
from es_dedup import Settings, compare, deduplicate
from es_dedup.documents import Document
from es_dedup.engine import screening
from es_dedup.engine.keepers import Selection
from tests.corpus import article, articles, sentence


def document(text):
    return Document({"text": text}, text=text)


def drawn(seed):
    """A text, and a copy of it in which any share of the sentences are others."""
    rng = random.Random(seed)
    sentences = [sentence(rng) for _ in range(rng.choice([1, 2, 5, 20]))]
    share = rng.random()
    copy = "".join(sentence(rng) if rng.random() < share else each for each in sentences)
    return rng.choice(list(planting.KINDS.values()))(copy, rng), "".join(sentences)


@pytest.mark.parametrize("method", ["overlap", "news"])
def test_it_passes_what_the_judge_would_and_little_else(method):
    texts = [drawn(seed) for seed in range(150)]
    pairs = [(document(copy), document(keeper)) for copy, keeper in texts]
    own = Settings(method=method).build_method()
    own.sign([each for pair in pairs for each in pair])
    passed = own.screen(pairs)
    assert passed == [own.screen([pair])[0] for pair in pairs]
    verdicts = [compare(keeper, copy, method=method).verdict for copy, keeper in texts]
    wanted = [flag for flag, v in zip(passed, verdicts, strict=True) if v.duplicate or v.variant]
    hopeless = [flag for flag, v in zip(passed, verdicts, strict=True) if v.score < 0.1]
    assert len(wanted) > 30 and all(wanted)
    assert len(hopeless) > 20 and not any(hopeless)


def test_pairs_that_were_not_foreseen_end_alike(monkeypatch):
    records = [text for seed in range(200) for text in reversed(drawn(seed % 150))]
    records += [planting.edited(text, random.Random(1)) for text in records[:100]]

    def rows():
        result = deduplicate(records)
        return [pair.as_json() for pair in (*result.duplicates, *result.close_calls)]

    expected = rows()
    monkeypatch.setattr(Selection, "likely_pairs", lambda self, wave: {})
    assert len(expected) > 150 and rows() == expected


def test_long_texts_are_screened_a_few_at_a_time(monkeypatch):
    monkeypatch.setattr(screening, "_CHARACTERS", 3000)
    books = [document(article(seed, 20)) for seed in range(6)]
    lines = [document(record["text"][:30]) for record in articles(60)]
    one_book = [(line, books[0]) for line in lines]
    assert list(screening._parts(one_book, 100)) == [one_book]
    many = [(line, books[number % 6]) for number, line in enumerate(lines)]
    parts = list(screening._parts(many, 100))
    assert [pair for part in parts for pair in part] == many
    assert max(map(len, parts)) == 3
