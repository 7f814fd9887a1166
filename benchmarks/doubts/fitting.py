"""Fits the weights of es_dedup/judging/doubts.py.

Only pairs are labelled, not their places. So it maximises the likelihood that all the places of a
copy are harmless, and that not all of any other pair's are.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit

from es_dedup.judging.doubts import Measures

_PENALTY = 3  # on the squares of the weights, for measures scaled to one spread
_LEAST_SPREAD = 0.3  # a rare measure is not scaled up to the others
_LEAST, _MOST = 0.003, 0.993  # chances of being labelled a copy, as labels are sometimes wrong


class Example(NamedTuple):
    kind: str  # a real pair's label, or the telling edit that was made
    corpus: str
    group: int  # of pairs that are too alike to test each other
    weight: float
    is_kept: bool  # by a rule
    places: list[Measures]  # for the model


def fit(examples: Sequence[Example]) -> Measures:
    examples = [each for each in examples if each.places]
    names = list(examples[0].places[0])
    rows, owners = _table(examples, names)
    mean, spread = rows.mean(0), rows.std(0).clip(_LEAST_SPREAD)
    is_constant = rows.std(0) == 0
    mean[is_constant], spread[is_constant] = 0, 1
    rows = (rows - mean) / spread
    is_copy = np.array([each.kind == "copy" for each in examples])
    counts = np.array([each.weight for each in examples])

    def loss(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        odds, held = rows @ weights, _PENALTY * weights * ~is_constant
        harmless = (_MOST - _LEAST) * np.exp(-np.bincount(owners, np.logaddexp(0, odds)))
        likelihoods = np.where(is_copy, _LEAST + harmless, 1 - _LEAST - harmless)
        slopes = counts * np.where(is_copy, harmless, -harmless) / likelihoods
        gradient = (slopes[owners] * expit(odds)) @ rows
        return held @ weights / 2 - counts @ np.log(likelihoods), gradient + held

    # A larger edit is never the safer one.
    bounds = [(0 if name.startswith("size") else None, None) for name in names]
    weights = minimize(loss, -2.0 * is_constant, jac=True, bounds=bounds).x / spread
    weights[is_constant] -= weights @ mean
    return dict(zip(names, weights.round(3).tolist(), strict=True))


def doubts(examples: Sequence[Example], weights: Measures) -> NDArray[np.float64]:
    rows, owners = _table(examples, list(weights))
    return np.bincount(owners, np.logaddexp(0, rows @ list(weights.values())), len(examples))


def _table(
    examples: Sequence[Example], names: list[str]
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """A row for each place, and the number of its example."""
    rows = [[place[name] for name in names] for each in examples for place in each.places]
    sizes = [len(each.places) for each in examples]
    return np.array(rows, float), np.repeat(np.arange(len(examples)), sizes)
