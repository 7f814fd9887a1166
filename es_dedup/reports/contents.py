"""What the report holds, as JSON for its script.

Counts always cover the whole run. Pairs and their texts are rationed, the doubtful ones first, so
that the page stays small enough to open however large the corpus is.
"""

import math
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any, NamedTuple

from es_dedup.documents import Document
from es_dedup.reports.explanation import (
    Piece,
    abridged,
    marked_pair,
    meaning,
    notes,
    shortened,
    standing,
)
from es_dedup.reports.marks import readable
from es_dedup.results import Outcome, Pair

CLOSEST = 100  # on each side of the threshold
MOST_DUPLICATES = 100_000
MOST_SPARED = 10_000  # variants, and as many pairs that another rule kept
MOST_MARKED = 15_000  # further pairs show how their texts open
CHARACTERS = 5_000_000  # shared out among the marked texts
_CLOSEST_CHARACTERS, _TITLE_CHARACTERS, _OPENING_CHARACTERS = 5000, 200, 40
_TEXT_CHARACTERS = 100_000  # more would be slow to draw
_BINS = 20
_KEPT_IN_A_BIN = 20  # beyond the closest, to show what a lower threshold would remove


class _Brief(NamedTuple):
    """What is needed to choose a pair. The pairs themselves may be on disk."""

    source: int  # 0 for the duplicates, 1 for the close calls
    position: int
    score: float
    variant: bool
    keeper: tuple[str, int]  # a reference set may use the same ids


def contents(outcome: Outcome) -> dict[str, Any]:
    summary = outcome.summary
    sources = outcome.duplicates, outcome.close_calls
    removed, kept = (_briefs(pairs, source) for source, pairs in enumerate(sources))
    removed.sort(key=lambda brief: brief.score)
    kept.sort(key=lambda brief: abs(brief.score - summary.threshold))
    variants = [brief for brief in kept if brief.variant]
    spared = [brief for brief in kept if brief.score > summary.threshold and not brief.variant]
    spared.sort(key=lambda brief: -brief.score)
    variants.sort(key=lambda brief: -brief.score)
    lists = {
        "removed": removed[:CLOSEST],
        "kept": kept[:CLOSEST] + _some_of_each_bin(kept[CLOSEST:]),
        "variants": variants[:MOST_SPARED],
        "spared": spared[:MOST_SPARED],
    }
    closest = {*removed[:CLOSEST], *kept[:CLOSEST]}
    groups: dict[tuple[str, int], list[_Brief]] = {}
    for brief in removed:
        groups.setdefault(brief.keeper, []).append(brief)
    by_size = sorted(groups.values(), key=len, reverse=True)

    # The tops of all lists come first, as those are what a reader meets.
    tops = [group[0] for group in by_size[:CLOSEST]]
    ranked = [*lists.values(), tops, removed[:MOST_DUPLICATES]]
    turns = sorted((turn, brief) for each in ranked for turn, brief in enumerate(each))
    numbers = {brief: n for n, brief in enumerate(dict.fromkeys(brief for _, brief in turns))}
    rows = _Rows(len(numbers))
    for brief in numbers:
        rows.add(sources[brief.source][brief.position], brief in closest)

    return {
        "method": summary.method,
        "threshold": summary.threshold,
        "totals": {
            "documents": summary.documents + summary.rejected,
            "kept": summary.kept,
            "duplicates": summary.duplicates,
            "groups": len(groups),
            "variants": len(variants),
            "spared": len(spared),
            "empty": summary.empty,
            "rejected": summary.rejected,
        },
        "reasons": summary.reasons.most_common(),
        "meanings": {
            reason: meaning(reason) for reason in sorted({*rows.reasons, *summary.reasons})
        },
        "passes": summary.passes,
        "funnel": list(summary.funnel().items()) if summary.passes else [],
        "histogram": {"removed": _histogram(removed), "kept": _histogram(kept)},
        "lists": {name: [numbers[brief] for brief in each] for name, each in lists.items()},
        "groups": [
            (len(group) + 1, [numbers[brief] for brief in group if brief in numbers])
            for group in by_size
            if group[0] in numbers
        ],
        "pairs": rows.pairs,
        "texts": list(rows.texts),
        "abridged": rows.abridged,
        "unmarked": rows.unmarked,
    }


def _briefs(pairs: Sequence[Pair], source: int) -> list[_Brief]:
    return [
        _Brief(source, at, pair.score, pair.verdict.variant, (pair.keeper.id, pair.keeper.arrival))
        for at, pair in enumerate(pairs)
    ]


def _bin(brief: _Brief) -> int:
    """A bin holds its upper edge, as a score must pass a threshold."""
    return min(max(math.ceil(brief.score * _BINS - 1e-9) - 1, 0), _BINS - 1)


def _histogram(briefs: list[_Brief]) -> list[int]:
    counts = Counter(map(_bin, briefs))
    return [counts[number] for number in range(_BINS)]


def _some_of_each_bin(briefs: list[_Brief]) -> list[_Brief]:
    bins: dict[int, list[_Brief]] = {}
    for brief in briefs:
        bins.setdefault(_bin(brief), []).append(brief)
    spread = (each[:: math.ceil(len(each) / _KEPT_IN_A_BIN)] for each in bins.values())
    chosen = {brief for each in spread for brief in each}
    return [brief for brief in briefs if brief in chosen]


class _Rows:
    """Pairs as the script reads them. Each distinct text is stored once, and named by its number.

    A text is a list of pieces. A piece's first character tells its kind.
    """

    _SIGNS = {"shared": "=", "moved": "~", "harmless": "?", "differs": "!", "omitted": "#"}  # noqa: RUF012

    def __init__(self, expected: int) -> None:
        self.pairs: list[Any] = []
        self.texts: dict[tuple[str, ...], int] = {}
        self.reasons: set[str] = set()
        self.abridged = False
        self.unmarked = 0
        self._room = CHARACTERS
        self._to_mark = min(expected, MOST_MARKED)

    def add(self, pair: Pair, is_closest: bool) -> None:
        documents = pair.keeper, pair.document
        is_marked = self._to_mark > 0
        if is_marked:
            # What short texts leave of their share goes to later ones.
            share = min(self._room // (2 * self._to_mark), _TEXT_CHARACTERS)
            most = max(share, _CLOSEST_CHARACTERS if is_closest else _OPENING_CHARACTERS)
            texts = [
                (abridged(title, _TITLE_CHARACTERS), abridged(body, most))
                for title, body in marked_pair(pair)
            ]
            self._room -= sum(len(piece.text) for _, body in texts for piece in body)
            self._to_mark -= 1
        else:
            texts = [(_opening(each.title), _opening(each.text)) for each in documents]
            self.unmarked += 1
        sides = [
            (document.id, _origin(document), self._number(title), self._number(body))
            for document, (title, body) in zip(documents, texts, strict=True)
        ]
        self.reasons.add(pair.reason)
        evidence = notes(pair.verdict) if is_marked else None
        self.pairs.append(
            (standing(pair.verdict), round(pair.score, 6), pair.reason, evidence, *sides)
        )

    def _number(self, pieces: list[Piece]) -> int:
        self.abridged |= any(piece.kind == "omitted" for piece in pieces)
        text = tuple(self._SIGNS[kind] + text for kind, text in pieces)
        return self.texts.setdefault(text, len(self.texts))


def _opening(text: str) -> list[Piece]:
    return [Piece("shared", shortened(readable(text), _OPENING_CHARACTERS))] if text else []


def _origin(document: Document) -> str:
    """Its file and line, unless its id tells them."""
    if document.id.startswith(document.source):
        return ""
    return f"{PurePath(document.source).name}, line {document.line}"
