"""Dates as records hold them."""

import re
import unicodedata
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

_DATE = re.compile(
    r"(\d{4})[-/.年](\d{1,2})(?:[-/.月](\d{1,2})日?|月)?"
    r"(?:\s*(\d{1,2})[:时](\d{1,2})分?(?::?(\d{1,2})秒?)?)?"
)
_NAMED_MONTH = re.compile(
    r"(?:(\d{1,2})[ -])?([a-z]{3})[a-z]*\.?[ -](?:(\d{1,2}),? )?(\d{4})", re.IGNORECASE
)
_COUNT = re.compile(r"(\d{9,10})((?:\d{3}){0,3})(?:\.\d+)?")  # seconds since 1970, or finer


def timestamp(value: str, *, counts: bool = False) -> float:
    """Seconds since 1970. With `counts`, the value may be such a number. Raises `ValueError`."""
    value = unicodedata.normalize("NFKC", value)
    if counts and (count := _COUNT.fullmatch(value)):
        return float(value) / 10.0 ** len(count[2])
    if parts := _DATE.fullmatch(value):
        year, month, day, hour, minute, second = (int(part or 0) for part in parts.groups())
        moment = datetime(year, month, day or 1, hour, minute, second)
    elif value[:4].isdigit():
        moment = datetime.fromisoformat(value)
    elif named := _NAMED_MONTH.fullmatch(value):
        moment = parsedate_to_datetime(f"{named[1] or named[3] or 1} {named[2]} {named[4]} 00:00")
    else:
        moment = parsedate_to_datetime(value)  # as feeds write it
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
