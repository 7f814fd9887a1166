"""Screening and preparing many pairs at once, which a method does far quicker than one by one."""

from collections.abc import Iterator
from functools import partial
from itertools import chain, compress
from typing import Any

from es_dedup.documents import Document
from es_dedup.methods.base import Method, Pairs
from es_dedup.support.parallel import map_ahead

_FEWEST = 50  # pairs that are worth a thread
_CHARACTERS = 500_000  # in the texts of one part, besides its longest


def looks_ahead(method: Method[Any]) -> bool:
    hooks = (method.screen, Method.screen), (method.prepare, Method.prepare)
    return any(getattr(own, "__func__", None) is not usual for own, usual in hooks)


def screen(method: Method[Any], pairs: Pairs, workers: int) -> list[bool]:
    """Which pairs are worth judging. The method then has its caches filled for those.

    The caller waits, as threads beside a judge would only queue for the interpreter lock.
    """
    if not looks_ahead(method):
        return [True] * len(pairs)
    parts = _parts(pairs, max(len(pairs) // (3 * workers) + 1, _FEWEST))
    return list(chain.from_iterable(map_ahead(partial(_screen, method), parts, workers)))


def _parts(pairs: Pairs, most: int) -> Iterator[Pairs]:
    """Many excerpts of one book go together, but not many books."""
    texts: set[str] = set()
    start = total = longest = 0
    for end, pair in enumerate(pairs, 1):
        for document in pair:
            if (text := document.text) not in texts:
                texts.add(text)
                total, longest = total + len(text), max(longest, len(text))
        if end - start >= most or total - longest >= _CHARACTERS or end == len(pairs):
            yield pairs[start:end]
            texts, start, total, longest = set(), end, 0, 0


def _screen(method: Method[Any], pairs: Pairs) -> list[bool]:
    passed = method.screen(pairs)
    keepers: dict[Document, list[Document]] = {}
    for document, keeper in compress(pairs, passed):
        keepers.setdefault(document, []).append(keeper)
    wanted: list[Document] = []
    for document, others in keepers.items():
        wanted += document, *method.shortlist(document, others)
    method.prepare(list(dict.fromkeys(wanted)))
    return passed
