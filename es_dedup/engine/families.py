"""Finding a copy's own keeper in a family: many keepers that are nearly the same.

Their signatures are common, and propose nobody. So a document that is `crowded` is looked up by the
method's family keys, and is stored with them if it stays. A family's first members were stored
before their signatures became common. They are found by those, and get their keys on the spot.
"""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np

from es_dedup.documents import Document
from es_dedup.engine.candidates import Keeper, KeyCounter
from es_dedup.keys import distinct, to_keys
from es_dedup.methods.base import Method
from es_dedup.stores.base import FAMILY_KEY, Holder, Store

_COMMON = 128  # a family key that more keepers hold singles out none
_MOST_UNMARKED = 64  # holders of a signature that were stored without family keys
_CANDIDATES = 3


class Families:
    def __init__(
        self,
        method: Method[Any],
        counter: KeyCounter,
        documents: Sequence[Document],
        store: Store | None,
        hidden: Collection[str],
        fetch: Callable[[list[Keeper]], list[Document | None]],
    ) -> None:
        self._method, self._counter, self._documents = method, counter, documents
        self._store, self._hidden, self._fetch = store, hidden, fetch
        self._holders: dict[int, list[Keeper] | None] = {}  # None once a key is common
        self._members: set[Keeper] = set()
        self._keys: dict[int, list[int]] = {}  # of the documents that are still to be decided

    def is_crowded(self, position: int, common: int) -> bool:
        """`common` counts the document's common signatures."""
        return common > 0 and 2 * common >= len(self._counter.keys[position])

    def load(self, positions: Iterable[int]) -> None:
        """Ask the store, at one go, about the families that these documents may belong to."""
        if not self._store:
            return
        common = {p: held for p in positions if (held := self._counter.common_in_store(p))}
        at_most = self._counter.most_common
        crowded = [p for p in common if self.is_crowded(p, min(2 * len(common[p]), at_most(p)))]
        if not crowded:
            return
        ask, hidden = self._store.holders, self._hidden
        keys = distinct(np.fromiter(chain.from_iterable(map(self._keys_of, crowded)), np.uint64))
        for key, holders in ask("signatures", keys, _COMMON, hidden).items():
            self._holders[key] = None if holders is None else list(holders)
            self._members.update(holders or ())
        keys = distinct(
            np.fromiter(chain.from_iterable(map(common.__getitem__, crowded)), np.uint64)
        )
        unmarked = ask("signatures", keys, _MOST_UNMARKED, hidden, without=FAMILY_KEY)
        self._admit(sorted({holder for each in unmarked.values() for holder in each or ()}))
        self._fetch([keeper for p in crowded for keeper in islice(self._ranked(p), _CANDIDATES)])

    def proposals(self, position: int, is_earlier: Callable[[Keeper], bool]) -> list[Keeper]:
        """The members that hold most of a crowded document's family keys."""
        self._admit(self._counter.first_holders(position))
        return list(islice(filter(is_earlier, self._ranked(position)), _CANDIDATES))

    def settle(self, position: int, *, is_kept: bool) -> list[int]:
        """A crowded document has been decided. Returns the keys to store with it."""
        keys = self._keys_of(position) if is_kept else []
        self._keys.pop(position, None)
        if keys:
            self._add(position, keys)
        if not (keys and self._store):
            return []
        return [FAMILY_KEY, *(key for key in keys if self._holders[key])]

    def _ranked(self, position: int) -> Iterator[Keeper]:
        holders = filter(None, map(self._holders.get, self._keys_of(position)))
        return (keeper for keeper, _ in Counter(chain.from_iterable(holders)).most_common())

    def _keys_of(self, position: int) -> list[int]:
        if position not in self._keys:
            self._keys[position] = self._signed(self._documents[position])
        return self._keys[position]

    def _signed(self, document: Document) -> list[int]:
        keys: list[int] = distinct(to_keys(self._method.family_keys(document))).tolist()
        return keys

    def _admit(self, keepers: Iterable[Keeper]) -> None:
        new = [keeper for keeper in keepers if keeper not in self._members]
        for keeper, document in zip(new, self._fetch(new), strict=True):
            self._add(keeper, self._signed(document) if document else [])

    def _add(self, keeper: int | Holder, keys: list[int]) -> None:
        self._members.add(keeper)
        for key in keys:
            if (holders := self._holders.setdefault(key, [])) is not None:
                holders.append(keeper)
                if len(holders) > _COMMON:
                    self._holders[key] = None
