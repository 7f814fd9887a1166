"""The order of a query's candidates, by their vectors and their words together.

A vector finds a rewording, but takes any text on the same subject for one. Words tell those apart.
"""

from collections.abc import Mapping, Sequence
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
    """The best cosine of each of the query's sections (rows) to each candidate's vectors."""
    width = query.vectors.shape[1]
    vectors = np.frombuffer(b"".join(candidates), np.int8).reshape(-1, width)
    starts = starts_of([len(each) // width for each in candidates])
    return np.maximum.reduceat(unit(query.section_vectors) @ unit(vectors).T, starts[:-1], axis=1)


def rough_relevance(
    terms: list[Terms], cosines: Floats, names: Sequence[str], best: Sequence[Mapping[str, float]]
) -> NDArray[np.float64]:
    """`best` has a server's best word scores for each of the query's sections, in any scale.

    It is empty where no words were asked.
    """
    scores = cosines.astype(np.float64)
    for row, listed in zip(scores, best, strict=False):
        if first := max(listed.values(), default=0):
            last = min(listed.values())
            row += _WORD_WEIGHT / first * np.array([listed.get(name, last) for name in names])
    return _combined(scores, terms)


def relevance(query: Sections, candidates: Sequence[Sections]) -> NDArray[np.float64]:
    """Any section may answer any other, as a description may disclose a claim."""
    vectors = np.concatenate([each.embedded.section_vectors for each in candidates])
    starts = starts_of([len(each.terms) for each in candidates])
    pool = Pool([terms for each in candidates for terms in each.terms])
    # A row for each of the query's sections, a column for each of all the candidates' sections.
    scores = np.array(list(map(pool.scores, query.terms)))
    scores += unit(query.embedded.section_vectors) @ unit(vectors).T
    return _combined(np.maximum.reduceat(scores, starts[:-1], axis=1), query.terms)


def _combined(scores: NDArray[np.float64], terms: list[Terms]) -> NDArray[np.float64]:
    """One section is enough to be found. Of two documents with that, the other sections decide."""
    sizes = np.minimum([each.counts.sum() for each in terms], _TELLING_TERMS)
    weighted = scores * (sizes / max(sizes.max(), 1))[:, None]
    return np.asarray((weighted.max(axis=0) + weighted.mean(axis=0)) / 2)
