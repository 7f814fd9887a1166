"""Cell references after rows have been taken out of sheets, as Excel would change them."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Mapping

from es_dedup.files.office.sheets import MAX_ROWS

BROKEN = "#REF!"
_COLUMN = r"\$?[A-Z]{1,3}\$?"
_AREA = rf"(?:{_COLUMN}\d+(?::{_COLUMN}\d+)?|\$?\d+:\$?\d+)"
# Strings, and the brackets of tables' columns and of other workbooks, are passed over whole.
_TOKEN = re.compile(
    rf"""
    "(?:[^"]|"")*+"
    | (?:(?P<sheet>'(?:[^']|'')++'|(?:\[\d+\])?[\w.]++(?::[\w.]++)?)!)?
      (?P<area>{_AREA})(?![\w.(!\[])
    | '(?:[^']|'')*+' | \[(?:'.|[^\[\]'])*+\] | [\w.]++
    """,
    re.VERBOSE,
)
_ROW = re.compile(r"\d+")


class Shift:
    """How one sheet's rows, counted from 1, move up."""

    def __init__(self, removed: Collection[int] = ()) -> None:
        self.removed = frozenset(removed)
        self._ascending = sorted(removed)

    def row(self, number: int) -> int:
        """For a removed row: the number of the next one that stays."""
        return number - bisect_left(self._ascending, number)

    def last_row(self, number: int) -> int:
        """For a removed row: the number of the last one before it. The sheet's end stays put."""
        return number if number == MAX_ROWS else number - bisect_right(self._ascending, number)

    def area(self, area: str) -> str:
        """`B2` or `$B$2:C9`; empty if all of its rows are gone."""
        if not (rows := [int(row) for row in _ROW.findall(area)]):
            return area
        top, bottom = self.row(min(rows)), self.last_row(max(rows))
        moved = iter([top, bottom])
        return _ROW.sub(lambda _: str(next(moved)), area) if top <= bottom else ""

    def areas(self, listed: str) -> str:
        return " ".join(filter(None, map(self.area, listed.split())))


def shifted(formula: str, own: Shift, sheets: Mapping[str, Shift]) -> str:
    """`sheets` is by title in lower case. A reference to removed rows alone becomes BROKEN."""

    def move(token: re.Match[str]) -> str:
        sheet, area = token["sheet"], token["area"]
        title = sheet and sheet.removeprefix("'").removesuffix("'").replace("''", "'").lower()
        shift = sheets.get(title) if title else own
        if not (area and shift):
            return token[0]
        return token[0].removesuffix(area) + (shift.area(area) or BROKEN)

    return _TOKEN.sub(move, formula)
