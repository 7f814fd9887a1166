"""Fits the weights of `es_dedup.judging.furniture`, and says how well they hold on unseen pages.

    python -m benchmarks.furniture DATA [--without CORPUS]... [-o FILE]

DATA is the folder of the corpora. Those named by `--without` are left out of the fit, and measured.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import numba
import numpy as np
from numpy.typing import NDArray

from benchmarks.furniture.framing import FURNITURE, IN_DOUBT, STORY, Page
from benchmarks.furniture.pages import pages, real_pages
from es_dedup.judging import furniture as model
from es_dedup.judging.furniture import NEVER, OWN, TURN, Features, Weights, totals
from es_dedup.judging.units import Units

Labels = NDArray[np.uint8]  # one for each unit

_ROUNDS, _RATE = 12, 0.15
_LEAST_WEIGHT = 0.08  # smaller ones are dropped, which makes the file smaller
# While fitting, each unit of a story counts as this much more like furniture than it is. So the
# weights learn to keep a margin, on the side of the story.
_MARGIN = 0.45
_DROPOUT = 0.25  # of the features, for each page: the weights must not lean on any one site's words
_RULED_OUT = -1e4


def fit(examples: Sequence[Page]) -> Weights:
    """By AdaGrad, on the likelihood of all the labellings that agree with what is not in doubt."""
    prepared = [(model.features(units), labels) for units, labels in map(_by_unit, examples)]
    weights, squares = np.zeros(model.SLOTS, np.float32), np.full(model.SLOTS, 1, np.float32)
    rng, mean = np.random.default_rng(0), np.zeros_like(weights)
    for turn in range(_ROUNDS):
        for number in rng.permutation(len(prepared)):
            features, labels = prepared[number]
            features = features * ((rng.random(model.FEATURES) > _DROPOUT) | (features == NEVER))
            free = _marginals(features, weights, np.where(labels == STORY, _MARGIN, 0))
            bound = _marginals(features, weights, np.array([_RULED_OUT, -_RULED_OUT, 0])[labels])
            _step(features, bound - free, weights, squares)
            weights[0], weights[NEVER] = 0, -100  # 0 is where features that are left out point
        mean += (1 - _DROPOUT) * weights * (turn >= _ROUNDS // 2) / (_ROUNDS - _ROUNDS // 2)
    return np.where(abs(mean) < _LEAST_WEIGHT, 0, mean).astype(np.float32)


def _by_unit(page: Page) -> tuple[Units, Labels]:
    units = Units(page.text)
    places = np.asarray(units.origins, np.int64)[np.asarray(units.starts)[:-1]]
    return units, np.frombuffer(page.labels, np.uint8)[places]


@numba.njit
def _marginals(
    features: Features, weights: Weights, extra: NDArray[np.float64]
) -> NDArray[np.float64]:
    """(units, 3): the chance that a unit is furniture, that furniture starts there, and ends."""
    size = len(features)
    scores, leads, chances = np.empty((size, 3)), np.full(size + 1, _RULED_OUT), np.zeros((size, 3))
    for at in range(size):  # `leads[at + 1]` is the log odds of furniture, given the units so far
        own, starts, ends = scores[at] = totals(features[at], weights)
        stays = np.logaddexp(leads[at], starts) - np.logaddexp(leads[at] + ends, 0)
        leads[at + 1] = own + extra[at] + stays
    chance = _logistic(leads[size])
    for at in range(size - 1, -1, -1):
        starts = chance * _logistic(scores[at, 1] - leads[at])
        ends = (1 - chance) * _logistic(leads[at] + scores[at, 2])
        chances[at] = chance, starts, ends
        chance += ends - starts
    return chances


@numba.njit
def _logistic(odds: float) -> float:
    return 0.5 + 0.5 * np.tanh(odds / 2)


@numba.njit
def _step(
    features: Features, errors: NDArray[np.float64], weights: Weights, squares: Weights
) -> None:
    gradient = {np.uint32(0): 0.0}
    for at in range(len(features)):
        for number, slot in enumerate(features[at]):
            error = errors[at, 0 if number < OWN else 1 + (number - OWN) // TURN]
            if abs(error) > 1e-3:
                gradient[slot] = gradient.get(slot, 0.0) + error
    for slot, error in gradient.items():
        squares[slot] += error * error
        weights[slot] += _RATE * error / np.sqrt(squares[slot])


def report(examples: Sequence[Page], weights: Weights) -> str:
    counts = np.zeros((IN_DOUBT + 1, 2), np.int64)
    for units, labels in map(_by_unit, examples):
        np.add.at(counts, (labels, np.frombuffer(model.furniture(units, weights), np.uint8)), 1)
    found, taken = (counts[label, 1] / max(counts[label].sum(), 1) for label in (FURNITURE, STORY))
    return f"{found:.1%} of the furniture found, {taken:.2%} of the story taken for it"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--without", action="append", default=[], metavar="CORPUS")
    parser.add_argument("-o", "--output", type=Path, default=model.WEIGHTS)
    options = parser.parse_args()
    weights = fit(pages(options.data, options.without))
    np.savez_compressed(options.output, weights=weights.astype(np.float16))
    for corpus in options.without:
        unseen = [page for page in real_pages(options.data) if page.corpus == corpus]
        print(f"{corpus}, {len(unseen):,} unseen pages: {report(unseen, weights)}")


if __name__ == "__main__":
    main()
