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
    """The pairs by set, and within a set in turn, in bundles of about equal work."""
    if not len(pairs.documents):
        return []
    members = distinct(np.concatenate(pairs[:2]))
    own, others = members.searchsorted(pairs.documents), members.searchsorted(pairs.keepers)
    sets = _roots(own, others, len(members))[own]
    order = (sets << 32 | (own if turns is None else turns[pairs.documents])).argsort(kind="stable")
    pairs, sets = pairs.where(order), sets[order]
    starts = np.flatnonzero(first_of_run(pairs.documents))
    sets, work = sets[starts], weights[pairs.documents[starts]] + _DOCUMENT_WEIGHT
    may_start = first_of_run(sets)
    if may_cut:
        may_start |= np.bincount(sets, work)[sets] > _WHOLE_WEIGHT
    before = (work.cumsum() - work)[may_start]
    cuts = starts[may_start][first_of_run(before // _WEIGHT)].tolist()
    return [pairs.where(slice(*each)) for each in pairwise([*cuts, len(order)])]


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
