"""The `keep` setting: which of several copies stays."""

import math
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress

from es_dedup.documents import Document, Fields
from es_dedup.errors import InputError, SettingsError, spelled
from es_dedup.support.dates import timestamp

UNRANKED = -1e308  # finite, as it is stored as JSON

_ROLES = frozenset(Fields._fields)

Ranking = Callable[[Document], float]


def ranking(keep: str) -> Ranking | None:
    """A function that is highest for the copy to keep, or None where arrival alone decides."""
    if keep == "first":
        return None
    if keep == "longest":
        from es_dedup.text.markup import plain_text

        return lambda document: len("".join(plain_text(document.text).split()))
    if "=" in keep:
        field, _, listed = keep.partition("=")
        values = [value.strip().casefold() for value in re.split("[,，]", listed)]
        ranks = {value: -float(values.index(value)) for value in values}
        return lambda document: ranks.get(_value(document, field.strip()).casefold(), UNRANKED)
    direction, _, field = keep.rpartition(":")
    signs = {"": 1, "highest": 1, "latest": 1, "lowest": -1, "earliest": -1}
    if direction not in signs or not field:
        raise SettingsError(
            f"keep must be first, longest, FIELD, lowest:FIELD, earliest:FIELD or FIELD=a,b,c; "
            f"got {keep!r}"
        )

    def rank(document: Document) -> float:
        value = _value(document, field)
        if not value:
            return UNRANKED
        is_date = direction in ("earliest", "latest")
        for read in (timestamp, float) if is_date else (float, timestamp):
            with suppress(ValueError, OverflowError):
                if math.isfinite(number := read(unicodedata.normalize("NFKC", value))):
                    return signs[direction] * number
        raise InputError(
            f"{document.origin}: {field!r} is {value[:40]!r}, which is neither a number nor a date "
            f"with the year first. To rank by name, use {spelled('keep', f'{field}=best,next,...')}"
        )

    return rank


def ranked_path(keep: str, fields: Fields) -> str:
    """The field that `keep` reads."""
    if keep in ("first", "longest"):
        return fields.text
    field = keep.partition("=")[0].strip() if "=" in keep else keep.rpartition(":")[2]
    return _path(fields, field)


def _path(fields: Fields, field: str) -> str:
    return getattr(fields, field) if field in _ROLES else field


def _value(document: Document, field: str) -> str:
    return document.text_at(_path(document.fields, field)).strip()
