"""What the report holds, as JSON for its script.

Counts always cover the whole run. Pairs and their texts are rationed, the doubtful ones first, so
that the page stays small enough to open however large the corpus is.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import PurePath
from typing import Any, NamedTuple

from es_dedup.documents import Document
from es_dedup.reports.explanation import (
    Piece,
    abridged,
    change,
    extent,
    marked_pair,
    notes,
    shortened,
    shown_reason,
    standing,
)
from es_dedup.reports.marks import readable
from es_dedup.reports.risks import Risk, answer_of, risk_of
from es_dedup.reports.texts import Texts
from es_dedup.results import Outcome, Pair, Result, Verdict, fingerprint

CLOSEST = 100  # on each side of the threshold
MOST_DUPLICATES = 100_000
MOST_SPARED = 10_000  # variants, and as many pairs that another rule kept
MOST_MARKED = 15_000  # further pairs show how their texts open
MOST_DOCUMENTS = 200_000  # that are listed one by one
CHARACTERS = 5_000_000  # shared out among the marked texts
LISTED_CHARACTERS = 1_000_000  # and among the documents that are in no pair
_CLOSEST_CHARACTERS, _TITLE_CHARACTERS, _OPENING_CHARACTERS = 5000, 200, 40
_TEXT_CHARACTERS = 100_000  # more would be slow to draw
_BINS = 20
_KEPT_IN_A_BIN = 20  # beyond the closest, to show what a lower threshold would remove
_MOST_DIFFERENCES = 8
_NAMING = ("file", "keeper_file", "against")  # details that a decision needs to name its documents
# Details that the page shows in another way, or that say nothing to an editor.
_UNLISTED = frozenset(
    """contains distance title_similarity differences difference sections answer keeper_answer
    answers_differ""".split()  # noqa: SIM905
).union(_NAMING)


class _Brief(NamedTuple):
    """What is needed to choose a pair. The pairs themselves may be on disk."""

    source: int  # 0 for the duplicates, 1 for the close calls
    position: int
    score: float
    variant: bool
    reason: str
    own: tuple[str, int]
    keeper: tuple[str, int]  # a reference set may use the same ids
    risk: Risk


def contents(outcome: Outcome, texts: Texts) -> dict[str, Any]:
    summary = outcome.summary
    sources = outcome.duplicates, outcome.close_calls
    removed, kept = (_briefs(pairs, at, summary.method) for at, pairs in enumerate(sources))
    removed.sort(key=lambda brief: -brief.risk.weight)
    kept.sort(key=lambda brief: -brief.score)
    variants = [brief for brief in kept if brief.variant]
    spared = [brief for brief in kept if brief.score > summary.threshold and not brief.variant]
    near = [brief for brief in kept if brief.score <= summary.threshold and not brief.variant]
    lists = {
        "removed": removed[:MOST_DUPLICATES],
        "variants": variants[:MOST_SPARED],
        "spared": spared[:MOST_SPARED],
        "kept": near[:CLOSEST] + _some_of_each_bin(near[CLOSEST:]),
    }
    closest = {brief for each in lists.values() for brief in each[:CLOSEST]}
    groups: dict[tuple[str, int], list[_Brief]] = {}
    for brief in removed:
        groups.setdefault(brief.keeper, []).append(brief)
    by_size = sorted(groups.values(), key=len, reverse=True)

    # The tops of all lists come first, as those are what a reader meets.
    ranked = [*lists.values(), [group[0] for group in by_size[:CLOSEST]]]
    turns = sorted((turn, brief) for each in ranked for turn, brief in enumerate(each))
    numbers = {brief: n for n, brief in enumerate(dict.fromkeys(brief for _, brief in turns))}
    gone = {brief.own for brief in removed}  # a decision may remove what a variant stands beside
    rows = _Rows(len(numbers), texts)
    for brief in numbers:
        pair = sources[brief.source][brief.position]
        rows.add(pair, brief, is_closest=brief in closest, is_keeper_gone=brief.keeper in gone)
    listing = _Listing(outcome, rows.arrivals)

    return {
        "index": summary.index,
        "inputs": [PurePath(name).name for name in listing.sources or rows.sources if name],
        "method": summary.method,
        "threshold": summary.threshold,
        "totals": {
            "documents": summary.documents + summary.rejected,
            "keepers": summary.kept,
            "removed": summary.duplicates,
            "groups": len(groups),
            "variants": len(variants),
            "spared": len(spared),
            "kept": len(near),
            "empty": summary.empty,
            "rejected": summary.rejected,
        },
        "reasons": summary.reasons.most_common(),
        "variantReasons": Counter(brief.reason for brief in variants).most_common(),
        "risks": Counter(chain.from_iterable(brief.risk.signs for brief in removed)).most_common(),
        "stages": summary.stages,
        "funnel": list(summary.funnel().items()) if summary.passes else [],
        "histogram": {"removed": _histogram(removed), "kept": _histogram(kept)},
        "lists": {name: [numbers[brief] for brief in each] for name, each in lists.items()},
        "groups": [
            (len(group) + 1, [numbers[brief] for brief in group if brief in numbers])
            for group in by_size
            if group[0] in numbers
        ],
        "pairs": rows.pairs,
        "documents": listing.rows,
        "decisions": summary.decisions,
        "abridged": rows.texts.abridged or listing.abridged,
        "unmarked": rows.unmarked,
    }


def _briefs(pairs: Sequence[Pair], source: int, method: str) -> list[_Brief]:
    return [
        _Brief(
            source,
            at,
            pair.score,
            pair.verdict.variant,
            shown_reason(pair) if pair.verdict.variant else pair.reason,
            (pair.id, pair.document.arrival),
            (pair.keeper.id, pair.keeper.arrival),
            risk_of(pair, method) if pair.verdict.duplicate else Risk(0, ()),
        )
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
    """Pairs, in the order of the fields that `data.js` names."""

    def __init__(self, expected: int, texts: Texts) -> None:
        self.pairs: list[Any] = []
        self.texts = texts
        self.unmarked = 0
        self.arrivals: set[int] = set()
        self.sources: dict[str, None] = {}
        self._room = CHARACTERS
        self._to_mark = min(expected, MOST_MARKED)

    def add(self, pair: Pair, brief: _Brief, *, is_closest: bool, is_keeper_gone: bool) -> None:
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
            texts = [
                (_opening(each.title, _TITLE_CHARACTERS), _opening(each.text)) for each in documents
            ]
            self.unmarked += 1
        sides = [self._side(each, *text) for each, text in zip(documents, texts, strict=True)]
        self.arrivals.update(each.arrival for each in documents)
        self.sources[pair.document.source] = None
        verdict = pair.verdict
        self.pairs.append(
            (
                standing(verdict),
                round(pair.score, 6),
                brief.reason,
                extent(pair) if verdict.variant else "",
                int(is_keeper_gone),
                brief.risk.signs,
                pair.document.label,
                _evidence(verdict, brief.reason) if is_marked else None,
                {name: verdict.details[name] for name in _NAMING if name in verdict.details},
                *sides,
            )
        )

    def _side(self, document: Document, title: list[Piece], body: list[Piece]) -> tuple[Any, ...]:
        file = "" if document.id.startswith(document.source) else PurePath(document.source).name
        return (
            document.id,
            fingerprint(document),
            file,
            document.line,
            self.texts.number(title),
            self.texts.number(body, document),
            self.texts.number(_opening(answer_of(document), _TITLE_CHARACTERS)),
        )


class _Listing:
    """Every document of a run without a server, so that a search can say what became of it."""

    def __init__(self, outcome: Outcome, in_pairs: set[int]) -> None:
        self.rows: list[Any] = []
        self.sources: dict[str, None] = {}
        self.abridged = False
        if not isinstance(outcome, Result):
            return
        count = min(outcome.summary.documents, MOST_DOCUMENTS)
        share = min(LISTED_CHARACTERS // max(count, 1), _CLOSEST_CHARACTERS)
        empty = set(outcome.empty_positions)
        for document, keeper in islice(outcome.placed(), count):
            self.sources[document.source] = None
            is_paired = document.arrival in in_pairs
            title = _start(document.title, _TITLE_CHARACTERS)
            most = _OPENING_CHARACTERS * (not title) if is_paired else max(share, 20 * (not title))
            self.abridged |= not is_paired and len(document.text) > most
            self.abridged |= len(document.title) > _TITLE_CHARACTERS
            fate = "duplicate" if keeper else "empty" if document.arrival in empty else "kept"
            text = _start(document.text, most)
            self.rows.append((document.id, fate, document.label, int(is_paired), title, text))


def _evidence(verdict: Verdict, reason: str) -> list[tuple[str, str, bool]]:
    """Rows of a kind, what changed, and whether that is harmless."""
    details, names = verdict.details, {verdict.reason: reason}
    rows = [
        (
            names.get(each["rule"], each["rule"]),
            change(each["keeper"], each["text"]),
            each["harmless"],
        )
        for each in details.get("differences", ())[:_MOST_DIFFERENCES]
        if each["keeper"].strip() or each["text"].strip()
    ]
    if found := details.get("difference"):
        words = change(found["matched_words"], found["words"])
        passages = change(found["matched_passage"], found["passage"])
        rows.append((verdict.reason, words or passages, False))
    rest = {name: details[name] for name in details if name not in _UNLISTED}
    return rows + [(*note, False) for note in notes(replace(verdict, details=rest))]


def _start(text: str, most: int) -> str:
    """Markup may fill the first thousands of characters."""
    head = text[: 4 * most + 4000 * ("<" in text[: 4 * most])]
    return shortened(readable(head), most) if most and text else ""


def _opening(text: str, most: int = _OPENING_CHARACTERS) -> list[Piece]:
    return [Piece("shared", _start(text, most))] if text else []
