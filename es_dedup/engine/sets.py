"""Connected sets of pairs: no verdict in one set bears on another, so they are judged apart."""

from itertools import pairwise

import numpy as np

from es_dedup.engine.linking import Proposals
from es_dedup.keys import Ints, distinct, first_of_run
from es_dedup.support.compiled import compiled

_WEIGHT, _DOCUMENT_WEIGHT = 8000, 24  # of a bundle, in keys: about a tenth of a second
_WHOLE_WEIGHT = 8 * _WEIGHT  # a set that is no heavier is never cut


def bundles(
    pairs: Proposals, weights: Ints, turns: Ints | None, *, may_cut: bool
) -> list[Proposals]:
    """The pairs by set, and within a set in turn, in bundles of about equal work.

    A large set is cut so that most keepers are read once, along with those that follow them.
    """
    if not len(pairs.documents):
        return []
    members = distinct(np.concatenate(pairs[:2]))
    own, others = members.searchsorted(pairs.documents), members.searchsorted(pairs.keepers)
    sets = _roots(own, others, len(members))[own]
    order = (sets << 32 | (own if turns is None else turns[pairs.documents])).argsort(kind="stable")
    best = order[first_of_run(own[order])]  # each document's first row
    best = best[_depth_first(own[best], others[best], len(members)).argsort()]
    numbers = np.empty(len(members), np.int64)
    numbers[own[best]] = _numbered(sets[best], weights[pairs.documents[best]], may_cut)
    order = order[numbers[own[order]].argsort(kind="stable")]
    cuts = np.flatnonzero(first_of_run(numbers[own[order]])).tolist()
    return [pairs.where(order[start:end]) for start, end in pairwise([*cuts, len(order)])]


def _numbered(sets: Ints, weights: Ints, may_cut: bool) -> Ints:
    """The bundle of each of these documents, which lie set by set."""
    work, may_start = weights + _DOCUMENT_WEIGHT, first_of_run(sets)
    if may_cut:
        may_start |= np.bincount(sets, work)[sets] > _WHOLE_WEIGHT
    before: Ints = np.maximum.accumulate((work.cumsum() - work) * may_start)
    # A small job gets smaller bundles, or one core would idle while the other ends its last.
    return before // min(max(int(work.sum()) // 24, _WEIGHT // 4), _WEIGHT)


@compiled
def _depth_first(own: Ints, keepers: Ints, size: int) -> Ints:
    """For members in turn, each with its best keeper: their places in a walk down those trees."""
    below = np.ones(size, np.int64)  # a member, and all that lead to it
    for at in range(len(own) - 1, -1, -1):
        below[keepers[at]] += below[own[at]]
    places, free, end = np.empty_like(own), np.full(size, -1), 0
    for at, keeper in enumerate(keepers):
        if free[keeper] < 0:  # a root
            free[keeper], end = end, end + below[keeper]
        places[at] = free[keeper]
        free[keeper], free[own[at]] = places[at] + below[own[at]], places[at] + 1
    return places


@compiled
def _roots(own: Ints, others: Ints, size: int) -> Ints:
    """For each of `size` members, the least one that a path of pairs leads to."""
    parents = np.arange(size)
    for pair in range(len(own)):
        a, b = own[pair], others[pair]
        while parents[a] != a:
            parents[a] = parents[parents[a]]
            a = parents[a]
        while parents[b] != b:
            parents[b] = parents[parents[b]]
            b = parents[b]
        parents[max(a, b)] = min(a, b)
    for member in range(size):
        parents[member] = parents[parents[member]]
    return parents
