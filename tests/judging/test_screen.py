"""The screen turns away only pairs that would fail, whatever else is in its batch."""

import random

import pytest

from benchmarks import planting
from es_dedup import Settings, compare
from es_dedup.documents import Document
from es_dedup.engine.judge import Judge
from tests.corpus import sentence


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
    own = Judge(Settings(method=method))
    own.sign([each for pair in pairs for each in pair])
    passed = own.screen(pairs)
    assert passed == [own.screen([pair])[0] for pair in pairs]
    verdicts = [compare(keeper, copy, method=method).verdict for copy, keeper in texts]
    wanted = [flag for flag, v in zip(passed, verdicts, strict=True) if v.duplicate or v.variant]
    hopeless = [flag for flag, v in zip(passed, verdicts, strict=True) if v.score < 0.1]
    assert len(wanted) > 30 and all(wanted)
    assert len(hopeless) > 20 and not any(hopeless)
