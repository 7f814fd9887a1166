"""The settings `same` and `within`: only records of one scope are compared.

The scope goes into every key, so that records of other scopes neither crowd out a candidate nor
make a key common.
"""

import math
from collections.abc import Sequence, Set
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from es_dedup.documents import Document, has_field, value_at
from es_dedup.errors import InputError, spelled
from es_dedup.files.columns import DATE_NAMES, Columns, as_spelled
from es_dedup.keys import Hashes
from es_dedup.methods.base import Method, Signed, Verdict
from es_dedup.methods.layers.layer import Layer, keys_for, owners_of, with_values
from es_dedup.support.dates import timestamp
from es_dedup.support.encoding import canonical

_DAY = 86_400


class ScopeFields:
    """The fields of `same`, and the date's, as records spell them."""

    def __init__(self, same: Sequence[str], date_field: str | None) -> None:
        self._same = same
        self._dates = Columns({"date": DATE_NAMES}, {"date": date_field} if date_field else {})
        self.of_keys = lru_cache(4096)(self._find)

    def _find(self, keys: tuple[Any, ...]) -> tuple[list[str], str]:
        names = tuple(map(str, keys))
        date = self._dates.of_keys(names).get("date", "date")
        return [as_spelled(path, names) for path in self._same], date


class Scoped(Layer):
    def __init__(
        self, inner: Method[Any], same: Sequence[str], days: float | None, date_field: str | None
    ) -> None:
        super().__init__(inner)
        self._same, self._days, self._date_field = sorted(set(same)), days, date_field
        self._paths = ScopeFields(self._same, date_field).of_keys

    def key_settings(self) -> dict[str, Any]:
        own = {"same": self._same or None, "within": self._days, "date_field": self._date_field}
        return self.inner.key_settings() | {k: v for k, v in own.items() if v is not None}

    def check(self, document: Document) -> None:
        self.inner.check(document)
        same, date = self._paths(tuple(document.record))
        for path in same:
            if not has_field(document.record, path):
                raise document.lacks(path, f"It is named in {spelled('same')}")
        if self._days is not None:
            if not has_field(document.record, date):
                raise document.lacks(date, f"Name the one with the date in {spelled('date_field')}")
            self._moment(document)

    def sign(self, documents: Sequence[Document]) -> Signed:
        salts = np.array(
            [keys_for(names) for names in zip(*map(self._scopes, documents), strict=True)]
        )
        signed = dict(self.inner.sign(documents))
        for field, keys in signed.items() if documents else ():
            owners = owners_of(keys)
            salted = [keys.values ^ salt[owners] for salt in salts]
            keys = with_values(keys, [owners] * len(salts), salted)
            signed[field] = replace(keys, share=keys.share / len(salts))
        return signed

    def family_keys(self, document: Document) -> Hashes:
        salts = keys_for(self._scopes(document))
        return np.bitwise_xor.outer(salts, self.inner.family_keys(document)).ravel()

    def shortlist(self, document: Document, keepers: Sequence[Document]) -> Sequence[Document]:
        near = [keeper for keeper in keepers if not self._apart(document, keeper)]
        return self.inner.shortlist(document, near) if near else near

    def judge(self, document: Document, keeper: Document, common: Set[int]) -> Verdict:
        return self._apart(document, keeper) or self.inner.judge(
            document, keeper, self._unsalted(document, common)
        )

    def search(
        self, query: Document, candidates: Sequence[Document], common: Set[int], top: int
    ) -> list[tuple[Document, Verdict]]:
        near = [candidate for candidate in candidates if not self._apart(query, candidate)]
        return self.inner.search(query, near, self._unsalted(query, common), top) if near else []

    def salts(self, document: Document) -> Hashes:
        """What is mixed into a document's keys."""
        return keys_for(self._scopes(document))

    def admits(self, document: Document, other: Document) -> bool:
        return self._apart(document, other) is None

    def _apart(self, document: Document, keeper: Document) -> Verdict | None:
        values = zip(self._same, self._values(document), self._values(keeper), strict=True)
        for field, own, other in values:
            if own != other:
                return Verdict(0.0, False, "other_value", {"field": field})
        if self._days is not None:
            days = abs(self._moment(document) - self._moment(keeper)) / _DAY
            if days > self._days:
                return Verdict(0.0, False, "other_time", {"days": round(days, 3)})
        return None

    def _scopes(self, document: Document) -> list[str]:
        """Time is cut into spans of `within`. Near records share their own span or the next."""
        values = "\0".join(self._values(document))
        if self._days is None:
            return [values]
        span = math.floor(self._moment(document) / max(self._days * _DAY, 1))
        return [f"{values}\0{span}", f"{values}\0{span + 1}"]

    def _unsalted(self, document: Document, common: Set[int]) -> Set[int]:
        salts = keys_for(self._scopes(document)).tolist() if common else ()
        return frozenset(key ^ salt for salt in salts for key in common)

    def _values(self, document: Document) -> list[str]:
        record = document.record
        return [canonical(value_at(record, path)) for path in self._paths(tuple(record))[0]]

    def _moment(self, document: Document) -> float:
        path = self._paths(tuple(document.record))[1]
        value = document.text_at(path).strip()
        try:
            return timestamp(value, counts=True)
        except (ValueError, OverflowError):
            raise InputError(
                f"{document.origin}: {path!r} is {value[:40]!r}, which is not a date with the "
                "year first, such as 2024-03-02"
            ) from None
