"""Rows of cells to records and back: what CSV files and workbooks have in common."""

from collections.abc import Iterable, Sequence
from datetime import date, time
from string import ascii_uppercase
from typing import Any

from es_dedup.documents import Record
from es_dedup.errors import InputError
from es_dedup.files import limits
from es_dedup.files.columns import Columns
from es_dedup.files.json_files import to_json

LOOK_AHEAD = 30  # the header is among this many rows that are not empty
_SHORTEST_QUESTION = 5


class Unfit(Exception):
    """The records hold something that the format cannot."""


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and (not cell or cell.isspace()))


def header_position(rows: Sequence[Sequence[Any]], columns: Columns) -> int:
    """Which of a table's first rows is its header. Those above it are titles and notes."""
    widths = [sum(not is_blank(cell) for cell in row) for row in rows]
    best, most = None, 0
    for position, row in enumerate(rows):
        known = columns.known(row)
        # One known name alone may be a value in the data, below a header that we do not know.
        stands_out = widths[position] > max(widths[:position], default=0)
        if known > most and (known > 1 or stands_out or (max(widths) == 1 and position <= 2)):
            best, most = position, known
    if best is None:
        return next((position for position, width in enumerate(widths) if width > 1), 0)
    return best


def quiz_header(rows: Sequence[Sequence[str]], columns: Columns) -> list[str] | None:
    """For rows like MMLU's, which have none: a question, its options and the right letter."""
    letters = list(ascii_uppercase[: len(rows[0]) - 2])
    is_quiz = all(len(row) == len(letters) + 2 and row[-1].strip() in letters for row in rows)
    if (
        is_quiz
        and len(letters) > 1
        and len(rows[0][0]) > _SHORTEST_QUESTION
        and not columns.known(rows[0][:1])
    ):
        return ["question", *letters, "answer"]
    return None


def unique_names(header: Sequence[Any], origin: str) -> list[str]:
    """A name for every column: `column 3` if blank, `note (2)` if repeated."""
    if len(header) > limits.MAX_COLUMNS:
        raise InputError(f"{origin}: over the limit of {limits.MAX_COLUMNS:,} columns")
    names: dict[str, None] = {}
    copies: dict[str, int] = {}
    for position, cell in enumerate(header):
        name = base = unnamed(position) if is_blank(cell) else str(cell)
        while name in names:
            copies[base] = copies.get(base, 1) + 1
            name = f"{base} ({copies[base]})"
        names[name] = None
    return list(names)


def unnamed(position: int) -> str:
    return f"column {position + 1}"


class Header:
    """Turns the rows below it into records."""

    def __init__(self, cells: Sequence[Any], origin: str, columns: Columns, empty: Any) -> None:
        self.cells = cells
        self.names = unique_names(cells, origin)
        # A column with no name is only part of the records that have a value in it.
        self._nameless = [
            name for name, cell in zip(self.names, cells, strict=True) if is_blank(cell)
        ]
        self.named = [
            name for name, cell in zip(self.names, cells, strict=True) if not is_blank(cell)
        ]
        self.roles = columns.of_header(self.named)
        self._padding = [empty] * len(cells)

    def repeats(self, cells: Sequence[Any]) -> bool:
        """Is this the header again, as in files that were joined?"""
        return cells == self.cells and len(self.named) > 1

    def record(self, cells: Sequence[Any]) -> dict[str, Any]:
        record = dict(zip(self.names, [*cells, *self._padding], strict=False))
        for name in self._nameless:
            if is_blank(record[name]):
                del record[name]
        for position in range(len(self.names), len(cells)):
            if not is_blank(cells[position]):
                record[unnamed(position)] = cells[position]
        return record


def column_names(records: Iterable[Record]) -> list[str]:
    """Every field of any record, in order of first appearance."""
    return list({name: None for record in records for name in record})


def cell_text(value: Any) -> str:
    """A value for a place that only holds text. Lists and objects become JSON."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, date | time | float):
        return str(value)
    return to_json(value).decode().strip('"')
