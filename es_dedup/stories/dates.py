"""When each document was published, and the range of dates that is asked for."""

import logging
import math
import re
from datetime import date
from typing import NamedTuple

from es_dedup.documents import Document
from es_dedup.errors import SettingsError, spelled
from es_dedup.judging.published import DAY_SECONDS, date_in
from es_dedup.support.dates import timestamp

Day = str | date | None

_HAS_TIME = re.compile(r"\d[:：时]|\dT\d|^\d{9}")

log = logging.getLogger("es_dedup")


class Date(NamedTuple):
    written: str = ""
    start: float = math.inf  # seconds since 1970
    has_time: bool = False

    @classmethod
    def of(cls, value: object) -> "Date":
        """Raises `ValueError` or `OverflowError`."""
        written = str(value).strip()
        return cls(written, timestamp(written, counts=True), bool(_HAS_TIME.search(written)))

    @property
    def end(self) -> float:
        """A day with no time lasts until midnight. So it is not taken for that day's first."""
        return self.start if self.has_time else self.start + DAY_SECONDS - 1e-3


class Calendar:
    def __init__(self, field: str | None, since: Day, until: Day) -> None:
        self._field, self._has_range = field, bool(since or until)
        self._since = _limit("since", since).start if since else -math.inf
        self._until = _limit("until", until).end if until else math.inf
        if self._since > self._until:
            raise SettingsError(f"{spelled('since', since)} is after {spelled('until', until)}")
        self._dated = self._undated = 0
        self._example = ""  # of a document with no date

    def date_of(self, document: Document) -> Date:
        """One with no date comes after all others."""
        path, value = date_in(document.record, self._field)
        try:
            found = Date.of(value)
        except (ValueError, OverflowError):
            held = f"has no {path!r}" if value is None else f"has {str(value)[:40]!r} in {path!r}"
            self._example = self._example or f"{document.origin} {held}"
            self._undated += 1
            return Date("" if value is None or value != value else str(value))
        self._dated += 1
        return found

    def covers(self, day: Date) -> bool:
        is_dated = day.start < math.inf
        return not self._has_range or (
            is_dated and self._since <= day.end and day.start <= self._until
        )

    def check(self) -> None:
        """After the last document: say what was made of those with no date."""
        if self._undated and not self._dated and (self._has_range or self._field):
            raise SettingsError(
                f"no date can be read: {self._example}. Name a field with dates such as "
                f"2024-03-02 in {spelled('date_field')}"
            )
        if self._undated and not self._dated:
            log.warning("No dates (%s), so the first is the first given", self._example)
        elif self._undated:
            fate = "are left out" if self._has_range else "come last in their stories"
            log.warning(
                "%d with no date that can be read %s: %s", self._undated, fate, self._example
            )


def _limit(name: str, value: Day) -> Date:
    try:
        found = Date.of(value)
    except (ValueError, OverflowError):
        found = None
    if not found or len(re.findall(r"\d+|[A-Za-z]{3,}", found.written)) == 2:  # a whole month
        raise SettingsError(f"{spelled(name, value)} is not a day or a time, such as 2024-03-02")
    return found
