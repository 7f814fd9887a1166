"""When a record says that it was published."""

from datetime import datetime, timedelta
from functools import cache
from typing import Any

from es_dedup.documents import Record, value_at
from es_dedup.files.columns import DATE_NAMES, Columns
from es_dedup.support.dates import timestamp

DAY_SECONDS = 86_400
_NIGHT_SECONDS = 4 * 3600
_EPOCH = datetime(1970, 1, 1)


def date_in(record: Record, field: str | None = None) -> tuple[str, Any]:
    """The field with its date, by default one of a usual name, and what that holds."""
    path = _columns(field).of_keys(tuple(map(str, record))).get("date", "date")
    return path, value_at(record, path)


def days_between(record: Record, other: Record) -> float:
    """0 unless both have a date that can be read."""
    own, theirs = _times(record, other)
    return abs(own - theirs) / DAY_SECONDS


def days_of_one_night(record: Record, other: Record) -> set[str]:
    """Their days of the month, if they came out within hours, on both sides of midnight."""
    times = _times(record, other)
    if not 0 < abs(times[0] - times[1]) <= _NIGHT_SECONDS:
        return set()
    return {str((_EPOCH + timedelta(seconds=each)).day) for each in times}


def _times(*records: Record) -> list[float]:
    """All are 0 unless all can be read."""
    try:
        return [timestamp(str(date_in(each)[1]).strip(), counts=True) for each in records]
    except (ValueError, OverflowError):
        return [0.0] * len(records)


@cache
def _columns(field: str | None) -> Columns:
    return Columns({"date": DATE_NAMES}, {"date": field} if field else {})
