"""Fits the weights of es_dedup/judging/versions.py, and tests them on pairs left out."""

from collections.abc import Sequence
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from numpy.typing import NDArray

from benchmarks.planting import Record
from benchmarks.reposts import LABELS, is_removed
from benchmarks.stories.pairs import folds, share_a_story
from es_dedup.documents import Document
from es_dedup.judging import versions
from es_dedup.judging.comparison import Comparison
from es_dedup.methods.overlap import Overlap
from es_dedup.methods.prose import ProseOptions

Floats = NDArray[np.float64]

_DISTINCT, _REMOVED = 3.0, 0.3  # what such a pair weighs, beside a version
_UNTITLED = 0.25  # and what it weighs once more, without its titles
_PENALTY, _BIAS_PENALTY = 4.0, 0.1
_TERMS = [(doubt, name) for doubt, weights in versions.DOUBTS.items() for name in weights]
_OF_DOUBT = np.array([[own == doubt for doubt in versions.DOUBTS] for own, _ in _TERMS])
_IS_BIAS = np.array([name == "bias" for _, name in _TERMS])


class Row(NamedTuple):
    evidence: list[float]
    is_one: bool
    weight: float  # 0 if a rule refuses it
    is_removed: bool
    is_weighed: bool  # is it proposed, and left to the model?


def show(pairs: Sequence[Record]) -> None:
    titled, untitled = rows_of(pairs)
    corpora = np.array([pair["corpus"] for pair in pairs])
    labels = np.array([pair["label"] for pair in pairs])
    print(f"| Tested on | {' | '.join(LABELS)} |\n|---|---|---|---|")
    for name, parts in (("templates and events", np.array(folds(pairs))), ("a corpus", corpora)):
        for note, joined in zip(("", ", no titles"), tested(titled, untitled, parts), strict=True):
            found = (joined[labels == label] for label in LABELS)
            cells = (f"{each.sum()} of {len(each)} ({each.mean():.1%})" for each in found)
            print(f"| {name} left out{note} | {' | '.join(cells)} |")
    doubts: dict[str, dict[str, float]] = {doubt: {} for doubt in versions.DOUBTS}
    for (doubt, name), weight in zip(_TERMS, fit(titled + untitled).tolist(), strict=True):
        doubts[doubt][name] = round(weight, 2)
    print("DOUBTS =", doubts)


def rows_of(pairs: Sequence[Record]) -> tuple[list[Row], list[Row]]:
    """With their titles, and without."""
    method = Overlap(0.8, ProseOptions())

    def row(pair: Record, fields: Sequence[str], weight: float) -> Row:
        first, second = (
            {name: pair[side][name] for name in fields} for side in ("first", "second")
        )
        both = Comparison(
            *(method.article(Document(each, text=each["text"])) for each in (second, first))
        )
        is_one, removed = pair["label"] != "distinct", is_removed(first, second, "overlap")
        if both.differ_plainly() or both.differ_as_forms():
            return Row([0.0] * len(_TERMS), is_one, 0, removed, False)
        with patch.object(versions, "closeness", return_value=1.0):
            is_proposed = share_a_story(first, second)
        weight *= _REMOVED if removed else 1 if is_one else _DISTINCT
        return Row(
            [getattr(both, name) for _, name in _TERMS], is_one, weight, removed, is_proposed
        )

    titled = [row(pair, ("title", "text"), 1) for pair in pairs]
    return titled, [row(pair, ("text",), _UNTITLED) for pair in pairs]


def tested(titled: list[Row], untitled: list[Row], parts: NDArray[np.generic]) -> NDArray[np.bool_]:
    """For each of the two: which pairs share a story, by weights from the other parts."""
    rows, parts = titled + untitled, np.tile(parts, 2)
    evidence, _, _, removed, weighed = map(np.array, zip(*rows, strict=True))
    chances = np.zeros(len(rows))
    for part in np.unique(parts):
        weights = fit([row for row, own in zip(rows, parts, strict=True) if own != part])
        chances[parts == part] = _chances(evidence[parts == part], weights).prod(1)
    joined: NDArray[np.bool_] = removed | weighed & (chances >= versions.SURE)
    return joined.reshape(2, -1)


def fit(rows: Sequence[Row]) -> Floats:
    """Fisher scoring in half steps, with a ridge penalty on standardised evidence."""
    given, wanted, counts, _, _ = map(np.array, zip(*(r for r in rows if r.weight), strict=True))
    mean, spread = np.where(_IS_BIAS, 0, given.mean(0)), np.where(_IS_BIAS, 1, given.std(0))
    scaled, fitted = (given - mean) / spread, 2.0 * _IS_BIAS
    penalty = np.where(_IS_BIAS, _BIAS_PENALTY, _PENALTY)
    for _ in range(60):
        each = _chances(scaled, fitted)
        chance, change = each.prod(1), scaled * ((1 - each) @ _OF_DOUBT.T)
        slope = change.T @ (counts * (chance - wanted) / (1 - chance)) + penalty * fitted
        curve = (change.T * counts * chance / (1 - chance)) @ change + np.diag(penalty)
        fitted -= np.linalg.solve(curve, slope) / 2
    weights: Floats = fitted / spread
    weights[_IS_BIAS] -= (weights * mean) @ _OF_DOUBT
    return weights


def _chances(evidence: Floats, weights: Floats) -> Floats:
    """For each pair and each kind of lookalike, that it is none."""
    return 1 / (1 + np.exp(-(evidence * weights) @ _OF_DOUBT))
