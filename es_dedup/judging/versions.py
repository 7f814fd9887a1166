"""Do two texts that both stay tell one story, or do they only look alike?

A version adds, cuts and rewrites; a lookalike changes what identifies the text. A support vector
machine tells them apart, by how near their evidence is to that of labelled pairs and by the words
of their titles. Pairs on the same topic count more: one new sentence makes a version of a report,
and another page of a gallery. Rules decide only what those pairs, all news, have no example of.
"""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from es_dedup.documents import Document
from es_dedup.judging.evidence import Evidence, Flags, Floats, Side
from es_dedup.judging.forms import OWN_PART, Titled, are_one_form, is_correction, part_ways
from es_dedup.judging.published import days_between, days_of_one_night
from es_dedup.judging.story import Story
from es_dedup.judging.tally import Counts, Slots
from es_dedup.support.parallel import batched

Pair = tuple[Document, Document]
Clean = Callable[[str], tuple[str, str]]  # gives a title without its noise, and that normalised

MODEL = Path(__file__).with_name("versions.npz")  # `python -m benchmarks.stories PAIRS --fit`
# The margins above which a pair joins. Doubt keeps it apart, as a folded search would hide one.
SURE, SURE_UNTITLED = 0.3, 0.6

_AT_ONCE = 250  # pairs, whose counts then stay in the processor's cache
_LEAST_SHARE = 0.5  # of the shorter text; few of the labelled pairs have less
_LEAST_SHARED = 12  # units
_REPRINT, _NEWS_DAYS = 0.9, 45  # after so long, a smaller share is reused wording for a new event
_FORM = 0.65  # of each lead, at least
_ASIDE = 0.2  # of an article's text, lead and title
_ITEM = 120  # units, which are enough to tell other news
_OPENING = 80  # units
_WHOLE_TITLE = 0.95  # shares are smoothed, so none reaches 1
_OTHER_TITLE = 0.6  # of a roundup's title, what one of its items has at most
_ANY_TOPIC = 0.7  # what a labelled pair weighs on another topic; on the same, 1 more
_KINDS = {"places": np.uint16, "words": np.float32}


class Model(NamedTuple):
    mean: Floats  # of each measure
    spread: Floats
    places: Slots  # the row of each word, by its slot, in
    words: Counts  # what it adds to a pair's topic; and last, how much it speaks for a version
    vectors: Floats  # the scaled measures of some labelled pairs,
    topics: Floats  # their topics,
    votes: Floats  # and how much each speaks for a version
    bias: Floats

    def margins(self, evidence: Evidence, is_asked: Flags) -> Floats:
        rows = scaled(evidence.rows()[is_asked], self.mean, self.spread)
        sums = evidence.summed(self.places, self.words)[is_asked]
        near = nearness(rows, unit(sums[:, :-1]), self.vectors, self.topics)
        margins: Floats = near @ self.votes + sums[:, -1] + self.bias
        return margins.round(6)  # as the last bits depend on the size of a batch


def scaled(rows: Floats, mean: Floats, spread: Floats) -> Floats:
    return ((rows - mean) / spread).clip(-3, 3)


def unit(topics: Floats) -> Floats:
    units: Floats = topics / np.linalg.norm(topics, axis=1, keepdims=True).clip(1e-9)
    return units


def nearness(rows: Floats, topics: Floats, other_rows: Floats, other_topics: Floats) -> Floats:
    """Between each pair and each of the others: a Gaussian kernel, raised by a common topic."""
    near: Floats = rows @ other_rows.T
    near -= (rows**2).sum(1)[:, None] / 2
    near -= (other_rows**2).sum(1) / 2
    near *= 2 / rows.shape[1]
    np.exp(near, out=near)
    near *= _ANY_TOPIC + np.square(topics @ other_topics.T)
    return near


@cache
def fitted() -> Model:
    with np.load(MODEL) as stored:
        return Model(*(stored[name].astype(_KINDS.get(name, float)) for name in Model._fields))


def sides(own: Side, other: Side) -> tuple[Side, Side]:
    """One title alone is of no use."""
    return (own, other) if own[0] and other[0] else (("", own[1]), ("", other[1]))


def closeness(pairs: Sequence[Pair], clean: Clean, read: Callable[[str], Story]) -> list[float]:
    """For each pair 0, or if it tells one story, how sure that is. Its later text is first."""

    def titled(document: Document) -> Titled:
        return Titled(*clean(document.title), read(document.text))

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
            records = own.record, other.record
            if (
                (shares[n] < _REPRINT and days_between(*records) > _NEWS_DAYS)
                or (may_part[n] and part_ways(read(own.text), read(other.text)))
                or (
                    may_be_form[n]
                    and are_one_form(titled(own), titled(other), days_of_one_night(*records))
                )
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
    # Even where texts come in series, a correction is a version. So is a text that changes no
    # figure, and has the other's title and lead, or its opening and a title on what both say.
    is_one = evidence.less("alike at the start") >= _OPENING
    is_one &= evidence.less("title's words in what is shared") >= _WHOLE_TITLE
    is_one |= evidence.less("new couples at the top") == 0
    is_one &= evidence.less("refilled places") == 0
    for n in np.flatnonzero(evidence.are_titled & (shares >= _REPRINT)).tolist():
        is_one[n] |= is_correction(*(title for title, _ in pairs[n]))
    return margins.clip(SURE * (is_one & is_asked & evidence.are_titled))


def _share_enough(evidence: Evidence, pairs: Sequence[tuple[Side, Side]]) -> Flags:
    """Is it more than a phrase, a flash that a later article recalls, or an item of a roundup?"""
    less, greater = evidence.less, evidence.greater
    is_little = (greater("text that is shared") < _LEAST_SHARE) | (less("shared") < _LEAST_SHARED)
    has_grown = np.array([len(later) > len(earlier) for (_, later), (_, earlier) in pairs])
    aspects = "text that is shared", "lead that is shared", "title's couples that are known"
    is_aside = np.all([less(each) < _ASIDE for each in aspects], axis=0)
    is_enough: Flags = ~(is_little | has_grown & is_aside | _is_further_item(evidence))
    return is_enough


def _is_further_item(evidence: Evidence) -> Flags:
    """Does the longer text tell something else first, and the shorter's news in one passage alone?

    A roundup then shares a story with its first item at most, so it cannot tie two together.
    """
    shorter, longer = evidence.of_shorter, evidence.of_longer
    is_confined = shorter("title's couples in what is shared alone") > 0.5
    is_confined &= longer("title's couples that are known") < _OTHER_TITLE
    is_confined |= ~evidence.are_titled & (longer("lead that is shared") < _ASIDE)
    is_below = (longer("text that is shared") < _LEAST_SHARE) & (longer("own above") > _ITEM)
    return is_confined & is_below
