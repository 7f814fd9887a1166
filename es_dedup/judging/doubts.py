"""How likely some edits are to tell, where no reader explains them and no rule objects.

Editors recast a lead, name a source, move a phrase. A logistic model knows their changes by size,
shape and place, and knows no word. `python -m benchmarks.doubts DATA --fit` fits its weights.
"""

import json
from collections.abc import Mapping
from functools import cache
from math import log1p
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Indel

from es_dedup.judging.attribution import is_source
from es_dedup.judging.places import Place
from es_dedup.judging.story import Story
from es_dedup.judging.units import SENTENCE
from es_dedup.judging.wording import size_of, texts_of

Measures = Mapping[str, float]

WEIGHTS = Path(__file__).with_name("doubts.json")
MOST_DOUBT = 1.0  # of all the places of a text that is removed

_SENTENCE_UNITS = 200  # that are read on either side of an edit's start


def doubt(place: Place, own: Story, other: Story) -> float:
    """Minus the logarithm of the chance that the place is harmless. So doubts add up."""
    weights = _weights()
    odds = sum(weights[name] * value for name, value in measures(place, own, other).items())
    return float(np.logaddexp(0, odds))


def measures(place: Place, own: Story, other: Story) -> Measures:
    # The only change in a text was probably made for a reason.
    return {
        "any place": 1,
        "changes in it": log1p(place.changes),
        "another clause is recast": place.recast >= 1,
        "two others are": place.recast >= 2,
        **_of_words(place, own, other),
        **_of_position(place.gaps[0].start, place.gaps[-1].end, own),
    }


@cache
def _weights() -> Measures:
    weights: Measures = json.loads(WEIGHTS.read_bytes())
    return weights


def _of_words(place: Place, own: Story, other: Story) -> Measures:
    gaps = place.gaps
    words = [word for each in place.edits for word in each.edit.unexplained[0]]
    others = [word for each in place.edits for word in each.edit.unexplained[1]]
    sentence = _sentences(own, gaps[0].start, gaps[-1].end)
    rival = _sentences(other, min(g.other_start for g in gaps), max(g.other_end for g in gaps))
    brought = size_of([word for word in words if word[0] not in rival])
    taken = size_of([word for word in others if word[0] not in sentence])
    letters = ("".join(texts_of(side))[:_SENTENCE_UNITS] for side in (words, others))
    return {
        "size": log1p(sum(gap.end - gap.start for gap in gaps)),
        "size of the words put for others": log1p(min(brought, taken)),
        "only adds": all(gap.other_start == gap.other_end for gap in gaps),
        "joins two sentences": any(each.kind == "moved" for each in place.edits),
        "likeness of the words": Indel.normalized_similarity(*letters),
        "likeness of the sentences": Indel.normalized_similarity(sentence, rival),
    }


def _of_position(start: int, end: int, own: Story) -> Measures:
    clauses, closing = own.text(*own.clauses_around(start, end)), own.folded[own.before(end)]
    opens, closes = (own.pauses[at] == SENTENCE for at in (start, end))
    return {
        "in the lead": own.is_in_lead(start),
        "adds to a source": end > start and is_source(clauses),
        "ends a line": "\n" in closing,
        "ends a sentence": closes,
        "is a sentence": opens and closes and end > start and ("。" in closing or "." in closing),
    }


def _sentences(text: Story, start: int, end: int) -> str:
    """Those around these units, without furniture."""
    first, last = text.sentences_around(start, end)
    first, last = max(first, start - _SENTENCE_UNITS), min(last, start + _SENTENCE_UNITS)
    return text.bare_text(first, last, 0, 0)
