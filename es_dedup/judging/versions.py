"""Do two texts that both stay tell one story, or do they only look alike?

A version adds, cuts and rewrites. A lookalike is one of a few kinds, and for each kind a logistic
model gives the chance that a pair is not of it. Their product decides, so one grave doubt is not
outweighed by all else that agrees. Rules only refuse what is plain, or what the labelled pairs have
no example of.
"""

import math

from es_dedup.judging.articles import Article
from es_dedup.judging.comparison import Comparison
from es_dedup.judging.screen import TextPairs, estimates

# For each kind of lookalike, the weights of `Comparison`'s evidence. The quickest to read is first.
# `python -m benchmarks.stories PAIRS --fit` prints them.
DOUBTS: dict[str, dict[str, float]] = {
    "a form with other figures": {
        "bias": -0.89,
        "refilled": -10.26,
        "refilled_often": -3.93,
        "edits": 1.1,
        "same_day": 0.3,
        "share": 1.49,
        "size": 0.43,
    },
    "a series with another subject": {
        "bias": 1.04,
        "rival_words": -1.43,
        "framed": -2.2,
        "exhibits": -1.95,
        "twins": -1.61,
        "reporting": 0.57,
        "both_unknown": -4.7,
        "refilled": -5.57,
        "edits": 0.18,
        "lead": -3.05,
        "size": 1.09,
    },
    "a shared blurb or footer": {"bias": 3.07, "share": 5.47, "opening": -1.03, "size": -0.33},
    "later news on shared background": {
        "bias": 2.27,
        "same_day": 3.46,
        "other_day": -1.84,
        "tail": -1.49,
        "lead": 1.9,
        "unknown": -3.83,
        "rival_headings": -1.56,
        "reporting": 1.18,
        "rival_figures": -2.47,
        "size": 0.12,
    },
}
SURE = 0.6  # above a half, as a folded search hides a distinct text that joins a story

_RUN = 4  # units in a row, by which a share is estimated
_LEAST_SHARE = 0.45  # of the shorter text, as estimated


def may_share(pairs: TextPairs) -> list[bool]:
    """A quick look at many pairs: does the longer text hold enough of the shorter?"""
    ordered = [pair if len(pair[0]) <= len(pair[1]) else pair[::-1] for pair in pairs]
    return [share >= _LEAST_SHARE for share in shares(ordered)]


def shares(pairs: TextPairs) -> list[float]:
    """About how much of each pair's first text the second has."""
    return estimates(pairs, _RUN)[0].tolist() if pairs else []


def closeness(later: Article, earlier: Article) -> float:
    """0, or for two versions of one story, how sure the model is."""
    pair, chance = Comparison(later, earlier), 1.0
    if pair.differ_plainly():
        return 0.0
    for weights in DOUBTS.values():
        odds = sum(weight * getattr(pair, name) for name, weight in weights.items())
        chance /= 1 + math.exp(-odds)
        if chance < SURE:
            return 0.0
    return 0.0 if pair.differ_as_forms() else chance
