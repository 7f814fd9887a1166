"""The order of a query's candidates, by their vectors and their words together.

A vector finds a rewording, but takes any text on the same subject for one. Words tell those apart.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from es_dedup.keys import starts_of
from es_dedup.methods.semantic.alignment import Passages
from es_dedup.methods.semantic.terms import Pool, Terms
from es_dedup.methods.semantic.vectors import Embedded, Floats, Section, unit

TokenVectors = Callable[[Sequence[str]], Floats]  # a row for each token of these passages

_TELLING_TERMS = 120  # some 60 characters; many documents share a shorter section word for word
_CLOSE, _MOST_CLOSE = 0.2, 6  # so many candidates, this near to the first, are read again
_REREAD = 6  # passages of each side
_TOKEN_WEIGHT = 2.0


class Sections(NamedTuple):
    """A document's sections, as vectors and as terms."""

    embedded: Embedded
    terms: list[Terms]


class Ranked(NamedTuple):
    """A candidate, with the pair of sections that speaks most for it."""

    number: int
    relevance: float
    own: Section
    other: Section


def rank(query: Sections, candidates: Sequence[Sections]) -> list[Ranked]:
    """The best first. Any section may answer any other, as a description may disclose a claim."""
    vectors = np.concatenate([each.embedded.section_vectors for each in candidates])
    starts = starts_of([len(each.terms) for each in candidates])
    pool = Pool([terms for each in candidates for terms in each.terms])
    # A row for each of the query's sections, a column for each of all the candidates' sections.
    scores = np.array(list(map(pool.scores, query.terms)))
    scores += unit(query.embedded.section_vectors) @ unit(vectors).T
    sizes = np.minimum([terms.counts.sum() for terms in query.terms], _TELLING_TERMS)
    scores *= (sizes / max(sizes.max(), 1))[:, None]
    ranked = []
    for number, candidate in enumerate(candidates):
        own = scores[:, starts[number] : starts[number + 1]]
        row, column = divmod(int(own.argmax()), own.shape[1])
        # One section is enough to be found. Of two documents with that, the other sections decide.
        relevance = float(own.max() + own.max(axis=1).mean()) / 2
        sections = query.embedded.sections[row], candidate.embedded.sections[column]
        ranked.append(Ranked(number, relevance, *sections))
    return sorted(ranked, key=lambda each: -each.relevance)


def reread(
    ranked: list[Ranked],
    query: Passages,
    passages_of: Callable[[int], Passages],
    token_vectors: TokenVectors,
) -> list[Ranked]:
    """Settle a close race token by token, which shows what the mean of a sentence has lost."""
    close = [each for each in ranked[:_MOST_CLOSE] if each.relevance > ranked[0].relevance - _CLOSE]
    if len(close) < 2:
        return ranked

    def relevance(each: Ranked) -> float:
        own = query.part(each.own.start, each.own.stop)
        other = passages_of(each.number).part(each.other.start, each.other.stop)
        cosines = token_vectors(_closest(own, other)) @ token_vectors(_closest(other, own)).T
        # How well each side's tokens are answered, as in BERTScore (Zhang and others, 2020).
        agreement = float(cosines.max(axis=0).mean() + cosines.max(axis=1).mean()) / 2
        return each.relevance + _TOKEN_WEIGHT * agreement

    return sorted(close, key=relevance, reverse=True) + ranked[len(close) :]


def _closest(own: Passages, other: Passages) -> list[str]:
    cosines = unit(own.vectors) @ other.weighted().sum(axis=0)
    return [own.texts[n] for n in np.argsort(-cosines, kind="stable")[:_REREAD]]
