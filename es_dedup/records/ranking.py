"""The `keep` setting: which of several copies stays."""

import math
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import chain

from es_dedup.documents import Document, Fields, Rejected, leaves
from es_dedup.errors import InputError, SettingsError, spelled
from es_dedup.files.columns import as_spelled
from es_dedup.support.dates import timestamp
from es_dedup.support.spool import Spool
from es_dedup.text.markup import plain_text

UNRANKED = -1e308  # finite, as it is stored as JSON

_HELD_CHARACTERS = 4_000_000
_ROLES = frozenset(Fields._fields)
_SIGNS = {"": 1, "highest": 1, "latest": 1, "lowest": -1, "earliest": -1}
_YEAR_LAST = re.compile(r"(\d{1,2})([-/.])(\d{1,2})\2(\d{4})(?!\d)(.*)")

Item = Document | Rejected


class Ranking:
    """Gives the highest rank to the copy to keep. False where arrival alone decides."""

    def __init__(self, keep: str) -> None:
        self.day_first: bool | None = None  # known once a date has a number over 12
        self.is_unsettled = False  # a date needed that, and the records ended
        self._keep, self._field = keep, _field_of(keep)
        self._direction = keep.rpartition(":")[0]
        listed = [each.strip().casefold() for each in re.split("[,，]", keep.partition("=")[2])]
        self._listed = {value: -float(listed.index(value)) for value in listed}
        if "=" not in keep and (self._direction not in _SIGNS or not self._field):
            raise SettingsError(
                f"keep must be first, longest, FIELD, lowest:FIELD, earliest:FIELD or FIELD=a,b,c; "
                f"got {keep!r}"
            )

    def __bool__(self) -> bool:
        return self._keep != "first"

    def __call__(self, document: Document) -> float:
        if self._keep == "longest":
            return len("".join(plain_text(document.text).split()))
        value = self._value(document)
        if "=" in self._keep:
            return self._listed.get(value.casefold(), UNRANKED)
        return _SIGNS[self._direction] * self._number(document, value) if value else UNRANKED

    def settling(self, items: Iterator[Item]) -> Iterator[Item]:
        """The same items. From a date such as 03/04/2024 they wait for one that shows the order."""
        is_number = self._keep not in ("first", "longest") and "=" not in self._keep
        return chain(self._until_settled(items), items) if is_number else items

    def _until_settled(self, items: Iterator[Item]) -> Iterator[Item]:
        waiting: Spool[Item] = Spool(_HELD_CHARACTERS)
        for item in items:
            if isinstance(item, Document) and self._path_in(item):
                with suppress(InputError):  # it is raised again in the record's turn
                    if _YEAR_LAST.match(unicodedata.normalize("NFKC", self._value(item))):
                        self(item)
            if self.is_unsettled:
                record = item.record if isinstance(item, Document) else None
                waiting.append(item, sum(map(len, leaves(record))))
            else:
                yield item
            if self.day_first is not None:
                self.is_unsettled = False
                break
        yield from waiting

    def _path_in(self, document: Document) -> str:
        """Empty if the record plainly lacks the field."""
        path, record = _path(document.fields, self._field), document.record
        return path if path in record else _spelled_in(tuple(record), path)

    def _value(self, document: Document) -> str:
        return document.text_at(path).strip() if (path := self._path_in(document)) else ""

    def settle(self, day_first: bool, where: str) -> None:
        if self.day_first not in (None, day_first):
            raise InputError(
                f"{where}: {self._field!r} has dates with the day first and dates with the month "
                "first. Write them with the year first, such as 2024-03-02"
            )
        self.day_first = day_first

    def _number(self, document: Document, value: str) -> float:
        text, field = unicodedata.normalize("NFKC", value), self._field
        if date := _YEAR_LAST.fullmatch(text):
            one, other = int(date[1]), int(date[3])
            if min(one, other) <= 12 < max(one, other) <= 31:
                self.settle(one > 12, document.origin)
            elif self.day_first is None and one != other and max(one, other) <= 12:
                self.is_unsettled = True
                raise InputError(
                    f"{document.origin}: {field!r} is {value[:40]!r}, and no date there shows "
                    "whether the day or the month comes first. Write them with the year first"
                )
            day, month = (one, other) if self.day_first else (other, one)
            text = f"{date[4]}-{month:02}-{day:02}{date[5]}"
        is_date = self._direction in ("earliest", "latest")
        for read in (timestamp, float) if is_date else (float, timestamp):
            with suppress(ValueError, OverflowError):
                if math.isfinite(number := read(text)):
                    return number
        raise InputError(
            f"{document.origin}: {field!r} is {value[:40]!r}, which is neither a number nor a date "
            f"with the year first. To rank by name, use {spelled('keep', f'{field}=best,next,...')}"
        )


def ranked_path(keep: str, fields: Fields) -> str:
    """The field that `keep` reads."""
    return fields.text if keep in ("first", "longest") else _path(fields, _field_of(keep))


def _field_of(keep: str) -> str:
    return keep.partition("=")[0].strip() if "=" in keep else keep.rpartition(":")[2]


def _path(fields: Fields, field: str) -> str:
    return getattr(fields, field) if field in _ROLES else field


@lru_cache(4096)
def _spelled_in(names: tuple[object, ...], path: str) -> str:
    spelt = path if path == "-" else as_spelled(path, tuple(map(str, names)))
    return spelt if spelt in names or "." in spelt or "," in spelt else ""
