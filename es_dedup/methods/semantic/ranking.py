"""The order of a query's candidates, by their vectors and their words together.

A vector finds a rewording, but takes any text on the same subject for one. Words tell those apart.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from es_dedup.keys import starts_of
from es_dedup.methods.semantic.terms import Pool, Terms
from es_dedup.methods.semantic.vectors import Embedded, Floats, unit

CLOSELY_RANKED = 12  # the first in the rough order. They and the matches are ranked by their texts
_WORD_WEIGHT = 0.3  # of the best word score, in cosines
_TELLING_TERMS = 120  # some 60 characters; many documents share a shorter section word for word


class Sections(NamedTuple):
    """A document's sections, as vectors and as terms."""

    embedded: Embedded
    terms: list[Terms]


def closest_sections(query: Embedded, candidates: Sequence[bytes]) -> Floats:
    """For each candidate, given as its sections' vectors, the best cosine to one of the query's."""
    width = query.vectors.shape[1]
    vectors = np.frombuffer(b"".join(candidates), np.int8).reshape(-1, width)
    cosines = (unit(vectors) @ unit(query.section_vectors).T).max(axis=1)
    return np.maximum.reduceat(cosines, starts_of([len(each) // width for each in candidates])[:-1])


def rough_relevance(cosines: Floats, scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """`scores` are a server's, by words, for each of the query's sections. Their scale varies."""
    shares = scores / np.maximum(scores.max(axis=0), 1e-9)
    return np.asarray(cosines + _WORD_WEIGHT * shares.max(axis=1))


def relevance(query: Sections, candidates: Sequence[Sections]) -> NDArray[np.float64]:
    """Any section may answer any other, as a description may disclose a claim."""
    vectors = np.concatenate([each.embedded.section_vectors for each in candidates])
    starts = starts_of([len(each.terms) for each in candidates])
    pool = Pool([terms for each in candidates for terms in each.terms])
    # A row for each of the query's sections, a column for each of all the candidates' sections.
    scores = np.array(list(map(pool.scores, query.terms)))
    scores += unit(query.embedded.section_vectors) @ unit(vectors).T
    sizes = np.minimum([terms.counts.sum() for terms in query.terms], _TELLING_TERMS)
    scores *= (sizes / max(sizes.max(), 1))[:, None]
    best = np.maximum.reduceat(scores, starts[:-1], axis=1)
    # One section is enough to be found. Of two documents with that, the other sections decide.
    return np.asarray((best.max(axis=0) + best.mean(axis=0)) / 2)
