"""The link stage on a server: which stored keepers hold a batch's keys."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from es_dedup.documents import Document
from es_dedup.engine import stories
from es_dedup.engine.choosing import FAMILY
from es_dedup.engine.judge import Judge
from es_dedup.engine.linking import Run
from es_dedup.engine.rounds import Keyed, Runs
from es_dedup.keys import KEY_BITS, Hashes, Ints, KeyField, Keys, distinct, grouped, held
from es_dedup.stores.base import FAMILY_KEY, FEW_TERMS, Holder, Holders, Store, joined
from es_dedup.support.shelf import InMemory

_FEW_KEYS = 4
_FEW_KEEPERS = 12  # to read so many takes no longer than a second request
_LEAD_BYTES = 400
_PROBE_SLACK = 0.5  # a few probes estimate the share of keys roughly
_MOST_UNMARKED = 64  # holders of a signature that were stored without family keys
_RELATIVES = 3  # that a query is shown


class StoredKeepers:
    """A batch's documents and, in the positions after them, the stored keepers that they meet."""

    def __init__(
        self,
        judge: Judge,
        documents: Sequence[Document],
        keys: Mapping[KeyField, Keys],
        store: Store | None,
        hidden: Collection[str],
    ) -> None:
        self.family_keys: dict[int, list[int]] = {}  # to store with crowded documents
        self._judge, self._documents, self._keys = judge, documents, keys
        self._store, self._hidden = store, hidden
        self._ids: list[str] = []
        self._needed: list[int] = []
        self._positions: dict[str, int] = {}
        self._fetched: dict[str, Document | None] = {}
        self._found: dict[KeyField, Holders] = {}
        self._in_families: Holders = {}

    def take(self, positions: Ints) -> list[Document | None]:
        size, wanted = len(self._documents), positions.tolist()
        ids = {each: self._ids[each - size] for each in wanted if each >= size}
        if self._store and (
            missing := [each for each in ids.values() if each not in self._fetched]
        ):
            if len(self._ids) - len(self._fetched) <= _FEW_KEEPERS:  # the next stage may want them
                missing = [each for each in self._ids if each not in self._fetched]
            self._fetched |= dict.fromkeys(missing) | dict(self._store.documents(missing))
        return [self._fetched[ids[n]] if n >= size else self._documents[n] for n in wanted]

    def name(self, position: int) -> int | str:
        """A stored keeper's id, or else the position."""
        size = len(self._documents)
        return position if position < size else self._ids[position - size]

    def needed(self) -> Ints:
        """`Keys.needed` of the signatures, for every position."""
        own = self._keys.get("signatures")
        return np.array([*(own.needed if own else ()), *self._needed], np.int64)

    def keyed(self, field: KeyField) -> Keyed:
        """A sample of each document's keys shows whether all are worth asking about."""
        keys, retrieval = self._keys[field], self._judge.retrieval[field]
        everyone = np.arange(len(keys))
        runs: Runs = [(InMemory(Run.of(keys, everyone)), 0)]
        if not self._store or self._store.is_at_hand or len(keys.values) <= FEW_TERMS:
            self._found[field] = self._ask(field, keys.values, retrieval.common)
            return self._beside(runs, self._found[field])
        # Where a few keys make a candidate, a sample could miss them all.
        most = np.where(keys.needed <= _FEW_KEYS, keys.counts, retrieval.probes or keys.counts)
        probes = keys.take(everyone, most)
        slack = _PROBE_SLACK * (stories.SHARE if retrieval.for_stories else 1)
        least = np.maximum((probes.needed * slack).round(), 1)
        if retrieval.for_stories:
            probes = self._with_leads(field, probes)
        self._found[field] = found = self._ask(field, asked := probes.values, retrieval.common)
        hit = probes.all_owners()[held(asked, _ascending(found))]
        is_suspect = np.bincount(hit, minlength=len(keys)) >= least
        rest = keys.take(np.flatnonzero(is_suspect)).values
        found |= self._ask(field, rest[~held(rest, distinct(asked))], retrieval.common)
        return self._beside(runs, found)

    def to_sign(self, members: Ints, crowded: Ints) -> Ints:
        """The store is asked about the family keys of the others, which are then never fetched."""
        found = (each for some in self._found["signatures"].values() for each in some or ())
        marked = self._numbered({each for each in found if each.in_family})
        return np.concatenate([members[~held(members, np.sort(marked))], self._unmarked(crowded)])

    def _with_leads(self, field: KeyField, probes: Keys) -> Keys:
        """A flash that an article has grown from holds the keys of its lead, and few others."""
        keys = self._keys[field]
        long = np.flatnonzero(keys.counts > 2 * probes.counts)
        if not len(long):
            return probes
        leads = self._judge.sign([_lead_of(self._documents[n]) for n in long.tolist()])[field]
        owners = long[leads.all_owners()]
        is_own = held(_owned(owners, leads.values), _owned(keys.all_owners(), keys.values))
        return probes.with_values(
            [probes.all_owners(), owners[is_own]], [probes.values, leads.values[is_own]]
        )

    def _unmarked(self, crowded: Ints) -> Ints:
        """Keepers that share these documents' common keys, and were stored with no family keys."""
        keys = distinct(self._keys["signatures"].take(crowded).values)
        common = keys[held(keys, _closed(self._found["signatures"]))]
        found = self._ask("signatures", common, _MOST_UNMARKED, without=FAMILY_KEY)
        return self._numbered(sorted({each for some in found.values() for each in some or ()}))

    def marked(self, runs: Runs, crowded: Ints) -> Keyed:
        values, owners = map(
            np.concatenate, zip(*(run.get().rows() for run, _ in runs), strict=True)
        )
        is_new = held(owners, np.setdiff1d(crowded, list(self.family_keys)))
        self._in_families |= self._ask("signatures", values[is_new], FAMILY.common)
        is_stored = is_new & ~held(values, _closed(self._in_families))
        size = len(self._documents)
        own = Keys(*grouped(owners[is_stored], values[is_stored], size), np.zeros(size))
        for position in distinct(owners[is_new]).tolist():
            self.family_keys[position] = [FAMILY_KEY, *own[position].tolist()]
        return self._beside(runs, self._in_families, signed=distinct(owners))

    def look_up(self, least: int, for_stories: bool) -> list[list[str]]:
        chosen: list[list[str]] = [[] for _ in self._documents]
        crowded = []
        for field, keys in self._keys.items():
            retrieval = self._judge.retrieval[field]
            self._found[field] = found = self._ask(field, keys.values, retrieval.common)
            most, counts = max(retrieval.candidates, least), keys.counts
            share = stories.SHARE if for_stories and retrieval.for_stories else 1
            for position, (votes, common) in _votes(keys, found).items():
                needed = int(keys.share[position] * (counts[position] - common))
                passing = [
                    (-n, h.id) for h, n in votes.items() if n >= int(share * min(needed, h.needed))
                ]
                chosen[position] += [name for _, name in sorted(passing)[:most]]
                if field == "signatures" and 2 * common >= counts[position]:
                    crowded.append(position)
        if crowded and self._judge.method.has_families:
            for position, names in zip(crowded, self._relatives(np.array(crowded)), strict=True):
                chosen[position] += names
        return [list(dict.fromkeys(each)) for each in chosen]

    def _relatives(self, crowded: Ints) -> list[list[str]]:
        keys = self._judge.family_keys(self.take(crowded))
        found = self._ask("signatures", keys.values, FAMILY.common)
        first = self._unmarked(crowded)
        theirs = self._judge.family_keys(self.take(first))
        holders = [Holder(self._ids[n - len(self._documents)], 0) for n in first.tolist()]
        shared, more = np.flatnonzero(held(theirs.values, distinct(keys.values))), defaultdict(list)
        for key, n in zip(
            theirs.values[shared].tolist(), theirs.owners(shared).tolist(), strict=True
        ):
            more[key].append(holders[n])
        votes = _votes(keys, joined(found, more, FAMILY.common))
        best = (votes[n][0].most_common(_RELATIVES) if n in votes else [] for n in range(len(keys)))
        return [[holder.id for holder, _ in each] for each in best]

    def _ask(
        self, field: KeyField, keys: Hashes, common: int, without: int | None = None
    ) -> Holders:
        if not (self._store and len(keys)):
            return {}
        more = () if without is None else (without,)
        return self._store.holders(field, distinct(keys), common, self._hidden, *more)

    def _beside(self, runs: Runs, found: Holders, signed: Ints | None = None) -> Keyed:
        """The runs, with one for the holders that were found, unless those are `signed` too."""
        listed = {key: holders for key, holders in found.items() if holders}
        keys = np.fromiter(listed, np.uint64).repeat(list(map(len, listed.values())))
        owners = self._numbered(chain.from_iterable(listed.values()))
        if signed is not None:
            keys, owners = keys[is_new := ~held(owners, signed)], owners[is_new]
        run = Run.of_rows(keys, owners, np.arange(len(self._documents) + len(self._ids)))
        runs = [*runs, (InMemory(run), 0)]
        return Keyed(runs, sum(len(each.get().packed) for each, _ in runs), _closed(found))

    def _numbered(self, holders: Iterable[Holder]) -> Ints:
        holders = list(holders)
        ids = [each.id for each in holders]
        needed = {each.id: each.needed for each in holders}
        for name in sorted(needed.keys() - self._positions.keys()):
            self._positions[name] = len(self._documents) + len(self._ids)
            self._ids.append(name)
            self._needed.append(needed[name])
        return np.fromiter(map(self._positions.__getitem__, ids), np.int64, len(ids))


def _lead_of(document: Document) -> Document:
    lead = document.text[:_LEAD_BYTES].encode(errors="ignore")[:_LEAD_BYTES]
    return replace(document, text=lead.decode(errors="ignore"))


def _owned(owners: Ints, values: Hashes) -> Hashes:
    return owners.astype(np.uint64) << np.uint64(KEY_BITS) | values


def _votes(keys: Keys, found: Holders) -> dict[int, tuple[Counter[Holder], int]]:
    """For each document with a key that was found: who holds how many, and how many are common."""
    hits = np.flatnonzero(held(keys.values, _ascending(found)))
    lists: dict[int, list[Sequence[Holder] | None]] = {}
    for owner, key in zip(keys.owners(hits).tolist(), keys.values[hits].tolist(), strict=True):
        lists.setdefault(owner, []).append(found[key])
    return {
        owner: (Counter(chain.from_iterable(filter(None, own))), own.count(None))
        for owner, own in lists.items()
    }


def _ascending(keys: Iterable[int]) -> Hashes:
    return np.sort(np.fromiter(keys, np.uint64))


def _closed(found: Holders) -> Hashes:
    return _ascending(key for key, holders in found.items() if holders is None)
