"""When a record says that it was published."""

from functools import cache
from typing import Any

from es_dedup.documents import Record, value_at
from es_dedup.files.columns import DATE_NAMES, Columns
from es_dedup.support.dates import timestamp

DAY_SECONDS = 86_400


def date_in(record: Record, field: str | None = None) -> tuple[str, Any]:
    """The field with its date, by default one of a usual name, and what that holds."""
    path = _columns(field).of_keys(tuple(map(str, record))).get("date", "date")
    return path, value_at(record, path)


def days_between(record: Record, other: Record) -> float:
    """0 unless both have a date that can be read."""
    try:
        own, theirs = (timestamp(str(date_in(e)[1]).strip(), counts=True) for e in (record, other))
    except (ValueError, OverflowError):
        return 0
    return abs(own - theirs) / DAY_SECONDS


@cache
def _columns(field: str | None) -> Columns:
    return Columns({"date": DATE_NAMES}, {"date": field} if field else {})
