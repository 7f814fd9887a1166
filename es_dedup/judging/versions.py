"""Do two texts that both stay tell one story, or do they only look alike?

A version adds, cuts and rewrites; a lookalike changes what identifies the text. A support vector
machine tells them apart, by how near their evidence is to that of labelled pairs and by the words
of their titles. Rules decide only what those pairs, which are all news, have no example of.
"""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from es_dedup.documents import Document
from es_dedup.judging.evidence import Evidence, Flags, Floats, Side
from es_dedup.judging.forms import OWN_PART, Titled, are_one_form, is_correction, part_ways
from es_dedup.judging.published import days_between
from es_dedup.judging.story import Story
from es_dedup.support.parallel import batched

Pair = tuple[Document, Document]
Clean = Callable[[str], tuple[str, str]]  # gives a title without its noise, and that normalised

MODEL = Path(__file__).with_name("versions.npz")  # `python -m benchmarks.stories PAIRS --fit`
# The margins above which a pair joins. Doubt keeps it apart, as a folded search would hide one.
SURE, SURE_UNTITLED = 0.35, 0.7

_AT_ONCE = 250  # pairs, whose counts then stay in the processor's cache
_LEAST_SHARE = 0.5  # of the shorter text; few of the labelled pairs have less
_LEAST_SHARED = 12  # units
_REPRINT, _NEWS_DAYS = 0.9, 45  # after so long, a smaller share is reused wording for a new event
_FORM = 0.65  # of each lead, at least
_ASIDE = 0.2  # of an article's text, lead and title


class Model(NamedTuple):
    mean: Floats  # of each measure
    spread: Floats
    vectors: Floats  # the scaled measures of some labelled pairs,
    votes: Floats  # and how much each speaks for a version
    words: Floats  # how much a word in a title does, by its slot
    bias: Floats

    def margins(self, evidence: Evidence, is_asked: Flags) -> Floats:
        rows = scaled(evidence.rows()[is_asked], self.mean, self.spread)
        words = evidence.weights * self.words[evidence.words]
        by_titles = np.bincount(evidence.owners, words, len(is_asked))[is_asked]
        margins: Floats = nearness(rows, self.vectors) @ self.votes + by_titles + self.bias
        return margins.round(6)  # as the last bits depend on the size of a batch


def scaled(rows: Floats, mean: Floats, spread: Floats) -> Floats:
    return ((rows - mean) / spread).clip(-3, 3)


def nearness(rows: Floats, others: Floats) -> Floats:
    """A Gaussian kernel, between each row and each of the others."""
    near: Floats = rows @ others.T
    near -= (rows**2).sum(1)[:, None] / 2
    near -= (others**2).sum(1) / 2
    near *= 2 / rows.shape[1]
    return np.exp(near, out=near)


@cache
def fitted() -> Model:
    with np.load(MODEL) as stored:
        return Model(*(stored[name].astype(float) for name in Model._fields))


def sides(own: Side, other: Side) -> tuple[Side, Side]:
    """One title alone is of no use."""
    return (own, other) if own[0] and other[0] else (("", own[1]), ("", other[1]))


def closeness(pairs: Sequence[Pair], clean: Clean, read: Callable[[str], Story]) -> list[float]:
    """For each pair 0, or if it tells one story, how sure that is. Its later text is first."""
    found = []
    for some in batched(pairs, _AT_ONCE):
        both = [sides(*((clean(each.title)[1], each.text) for each in pair)) for pair in some]
        evidence = Evidence.of(both)
        margins, shares = _margins(evidence, both), evidence.greater("text that is shared")
        # The rules on forms read closely, so they are asked only where one may apply.
        is_alike = evidence.less("lead that is shared") >= _FORM
        may_be_form = is_alike & (evidence.less("new couples at the top") > 0)
        own_part = np.maximum(evidence.less("own opening"), evidence.less("own ending"))
        may_part = ~evidence.are_titled & (own_part >= OWN_PART)
        for n in np.flatnonzero(margins).tolist():
            own, other = some[n]
            titled = (Titled(*clean(each.title), read(each.text)) for each in some[n])
            if (
                (shares[n] < _REPRINT and days_between(own.record, other.record) > _NEWS_DAYS)
                or (may_part[n] and part_ways(read(own.text), read(other.text)))
                or (may_be_form[n] and are_one_form(*titled))
            ):
                margins[n] = 0
        found += margins.tolist()
    return found


def _margins(evidence: Evidence, pairs: Sequence[tuple[Side, Side]]) -> Floats:
    """The model's where it is sure, and else 0."""
    shares, is_asked = evidence.greater("text that is shared"), _share_enough(evidence, pairs)
    margins = np.zeros(len(pairs))
    margins[is_asked] = fitted().margins(evidence, is_asked)
    margins[margins < np.where(evidence.are_titled, SURE, SURE_UNTITLED)] = 0
    # Even where texts come in series, a correction is a version, and so is a text that has the
    # other's title and lead, and changes no figure.
    is_one = (evidence.less("new couples at the top") + evidence.less("refilled places")) == 0
    for n in np.flatnonzero(evidence.are_titled & (shares >= _REPRINT)).tolist():
        is_one[n] |= is_correction(*(title for title, _ in pairs[n]))
    return margins.clip(SURE * (is_one & is_asked & evidence.are_titled))


def _share_enough(evidence: Evidence, pairs: Sequence[tuple[Side, Side]]) -> Flags:
    """Is it more than a phrase, or than a flash that a later article recalls far down?"""
    less, greater = evidence.less, evidence.greater
    is_little = (greater("text that is shared") < _LEAST_SHARE) | (less("shared") < _LEAST_SHARED)
    has_grown = np.array([len(later) > len(earlier) for (_, later), (_, earlier) in pairs])
    aspects = "text that is shared", "lead that is shared", "title's couples that are known"
    is_aside = np.all([less(each) < _ASIDE for each in aspects], axis=0)
    is_enough: Flags = ~(is_little | has_grown & is_aside)
    return is_enough
