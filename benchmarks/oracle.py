"""The overlap score the slow, obvious way: sets of word triples, every pair compared."""

from collections.abc import Iterator, Sequence
from functools import cache

from es_dedup.text.normalise import normalise_text
from es_dedup.text.words import Segmenter


@cache
def _segmenter() -> Segmenter:
    return Segmenter()


def slices(text: str) -> set[tuple[str, ...]]:
    words = _segmenter().words(normalise_text(text))
    return set(zip(words, words[1:], words[2:], strict=False))


def score(text: str, keeper: str) -> float:
    if normalise_text(text) == normalise_text(keeper):
        return float(bool(normalise_text(text)))
    own = slices(text)
    return len(own & slices(keeper)) / len(own) if own else 0.0


def pairs(texts: Sequence[str], threshold: float = 0.8) -> Iterator[tuple[int, int, float]]:
    """Each duplicate, its keeper and their score, by the published rule alone."""
    keepers: dict[int, set[tuple[str, ...]]] = {}
    for number, text in enumerate(texts):
        own = slices(text)
        shared, keeper = max(((len(own & s), -k) for k, s in keepers.items()), default=(0, 0))
        if own and shared / len(own) > threshold:
            yield number, -keeper, shared / len(own)
        else:
            keepers[number] = own
