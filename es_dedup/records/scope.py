"""The settings `same` and `within`: only records of one scope are compared."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from es_dedup.documents import Document, Record, has_field, value_at
from es_dedup.errors import InputError, SettingsError, spelled
from es_dedup.files.columns import DATE_NAMES, Columns, as_spelled
from es_dedup.keys import Hashes, keys_for
from es_dedup.results import Verdict
from es_dedup.settings import Settings
from es_dedup.support.dates import timestamp
from es_dedup.support.encoding import canonical

_DAY = 86_400


class Scope:
    """False if the settings set none."""

    def __init__(self, settings: Settings) -> None:
        self._same, self._days = sorted(set(settings.same or ())), settings.within
        self._date_field = named = settings.date_field
        if named and self._days is None:
            raise SettingsError(f"{spelled('date_field')} needs {spelled('within')}, in days")
        self._paths = lru_cache(4096)(self._find)

    def __bool__(self) -> bool:
        return bool(self._same) or self._days is not None

    def key_settings(self) -> dict[str, Any]:
        own = {"same": self._same or None, "within": self._days, "date_field": self._date_field}
        return {name: value for name, value in own.items() if value is not None}

    def paths_in(self, record: Record) -> list[str]:
        same, date = self._paths(tuple(record))
        return same if self._days is None else [*same, date]

    def check(self, document: Document) -> None:
        same, date = self._paths(tuple(document.record))
        for path in same:
            if not has_field(document.record, path):
                raise document.lacks(path, f"It is named in {spelled('same')}")
        if self._days is not None:
            if not has_field(document.record, date):
                raise document.lacks(date, f"Name the one with the date in {spelled('date_field')}")
            self._moment(document)

    def salts(self, document: Document) -> Hashes:
        """What is mixed into its keys, so that other scopes' records crowd out no candidate.

        Time is cut into spans of `within`. Near records share their own span or the next.
        """
        values = "\0".join(self._values(document))
        if self._days is None:
            return keys_for([values])
        span = math.floor(self._moment(document) / max(self._days * _DAY, 1))
        return keys_for([f"{values}\0{span}", f"{values}\0{span + 1}"])

    def admits(self, document: Document, other: Document) -> bool:
        return self.apart(document, other) is None

    def apart(self, document: Document, keeper: Document) -> Verdict | None:
        """The verdict on two documents of different scopes."""
        if not self:
            return None
        values = zip(self._same, self._values(document), self._values(keeper), strict=True)
        for field, own, other in values:
            if own != other:
                return Verdict(0.0, False, "other_value", {"field": field})
        if self._days is not None:
            days = abs(self._moment(document) - self._moment(keeper)) / _DAY
            if days > self._days:
                return Verdict(0.0, False, "other_time", {"days": round(days, 3)})
        return None

    def _find(self, keys: Sequence[Any]) -> tuple[list[str], str]:
        """The fields of `same`, and the date's, as a record with these keys spells them."""
        names = tuple(map(str, keys))
        date = _date_columns(self._date_field).of_keys(names).get("date", "date")
        return [as_spelled(path, names) for path in self._same], date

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


@lru_cache(32)
def _date_columns(named: str | None) -> Columns:
    return Columns({"date": DATE_NAMES}, {"date": named} if named else {})
