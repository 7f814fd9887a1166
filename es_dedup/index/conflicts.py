"""Which part of a plan cannot be written while other writers are at work.

Under shared leases documents are only added, so a duplicate of a stored keeper is right whatever
the others do. A new keeper is in doubt if it has enough keys in common with the claim of a writer
ahead to be a copy or a version. Those that joined later make the same test against ours.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from es_dedup.engine import stories
from es_dedup.engine.judge import Judge
from es_dedup.index.changes import Plan
from es_dedup.keys import Hashes, Keys, distinct, held, spans
from es_dedup.methods.base import Retrieval
from es_dedup.stores.opensearch.claims import Claim
from es_dedup.stores.opensearch.store import OpenSearchStore

Mask = NDArray[np.bool_]

_SLACK = 0.6  # more of a document's keys may be common than the store was asked about
_LISTED = 16
_LOW = 0xFFFFFFFF


def find_conflicts(
    plan: Plan, claims: Mapping[str, Claim], judge: Judge, store: OpenSearchStore
) -> tuple[set[int], list[str]]:
    """The positions of the changes to hold back, and the writers to wait for."""
    if not (claims or any(change.before for change in plan.changes)):
        return set(), []
    return _Conflicts(plan, judge, store).find(claims)


class _Conflicts:
    def __init__(self, plan: Plan, judge: Judge, store: OpenSearchStore) -> None:
        self._changes = plan.changes
        self._sides = {
            field: _Side(plan.batch.keys(field), store.known_common(field, each.common), each)
            for field, each in judge.retrieval.items()
        }
        self._is_keeper = np.array([change.after.keeper is None for change in plan.changes])
        self._ranks = np.array([change.after.document.rank for change in plan.changes])

    def find(self, claims: Mapping[str, Claim]) -> tuple[set[int], list[str]]:
        doubts = {name: self._doubted(claim) for name, claim in claims.items()}
        is_stored = np.array([change.before is not None for change in self._changes])
        held_back = self._with_dependants(np.logical_or.reduce([is_stored, *doubts.values()]))
        rivals = [name for name, doubted in doubts.items() if doubted.any()]
        return set(np.flatnonzero(held_back).tolist()), rivals

    def _doubted(self, claim: Claim) -> Mask:
        doubted = np.zeros(len(self._changes), bool)
        outranks = self._is_keeper & (self._ranks > claim.lowest_rank)
        for field, theirs in claim.keys.items():
            own = self._sides[field]
            doubted |= own.may_copy(theirs)
            if outranks.any():  # then one of theirs may be the copy
                other = _Side(theirs, own.common, own.retrieval)
                copies = other.keys_of(other.may_copy(own.keys_of(outranks)))
                doubted |= outranks & own.shares_any(copies)
        doubted &= self._is_keeper
        return doubted

    def _with_dependants(self, held_back: Mask) -> Mask:
        """With the changes that a new verdict on these could overturn."""
        places = {change.id: position for position, change in enumerate(self._changes)}
        leaders = np.array(
            [places.get(c.after.leader or c.id, p) for p, c in enumerate(self._changes)]
        )
        while held_back.any():
            more = held_back | held_back[leaders]  # their duplicates and followers
            more[leaders[np.array([c.before is not None for c in self._changes])]] = True
            # A duplicate may yet become a keeper, and a displaced keeper is still one.
            for side in self._sides.values():
                more |= self._is_keeper & side.may_copy(side.keys_of(more & ~self._is_keeper))
            if (more == held_back).all():
                break
            held_back = more
        return held_back


class _Side:
    """One field's keys of a batch. `common` holds the store's common keys, ascending."""

    def __init__(self, keys: Keys, common: Hashes, retrieval: Retrieval) -> None:
        self.common, self.retrieval, most = common, retrieval, retrieval.common
        self._keys, self._values, self._size = keys, keys.values, len(keys)
        self._owners = np.repeat(np.arange(len(keys)), keys.counts)
        is_common = held(keys.values, common)
        ordered = np.sort(keys.values)
        frequent = distinct(ordered[most:][ordered[most:] == ordered[:-most]])
        telling = keys.counts - self._count(is_common | held(keys.values, frequent))
        # In a family, where most keys are common, they are all that its members are known by.
        is_crowded = 2 * telling <= keys.counts
        self._counts = ~is_common | is_crowded[self._owners]
        self._needed = np.maximum((_SLACK * keys.share * telling).astype(np.int64), 1)

    def keys_of(self, documents: Mask) -> Keys:
        return self._keys.take(np.flatnonzero(documents))

    def may_copy(self, others: Keys) -> Mask:
        """The documents for which one of the others may be a candidate."""
        order = np.argsort(others.values)
        ordered = others.values[order]
        hits = np.flatnonzero(held(self._values, ordered) & self._counts)
        first = ordered.searchsorted(self._values[hits])
        holders = ordered.searchsorted(self._values[hits], "right") - first
        # A key that many hold is credited to all of them, so that the pairs stay few.
        few = holders <= _LISTED
        credit = np.bincount(self._owners[hits[~few]], minlength=self._size)
        theirs = others.owners(order[spans(first[few], holders[few])])
        ours = np.repeat(self._owners[hits[few]], holders[few])
        pairs, shared = np.unique(ours << 32 | theirs, return_counts=True)
        best = np.zeros(self._size, np.int64)
        np.maximum.at(best, pairs >> 32, shared)
        may = np.asarray(best + credit >= self._needed)
        if self.retrieval.for_stories:
            needed = stories.enough(self._keys.needed[pairs >> 32], others.needed[pairs & _LOW])
            may[pairs[shared >= needed] >> 32] = True
        return may

    def shares_any(self, others: Keys) -> Mask:
        return self._count(held(self._values, distinct(others.values)) & self._counts) > 0

    def _count(self, chosen: Mask) -> NDArray[np.intp]:
        return np.bincount(self._owners[chosen], minlength=self._size)
