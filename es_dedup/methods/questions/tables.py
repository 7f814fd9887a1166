"""The plain tables that steer cleaning and the verdict: ours, then the user's on top."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from es_dedup.errors import SettingsError
from es_dedup.text.words import numbered_lines

_FOLDER = Path(__file__).parent
_SECTIONS = {"[all]": False, "[mathematics]": True}
_CODE_POINT = re.compile(r"U\+([0-9A-F]{4}|10[0-9A-F]{4}|[0-9A-F]{5})")
_LONGEST_ENTRY = 200

Clean = Callable[[Sequence[str]], list[str]]


class Row(NamedTuple):
    entries: list[str]
    mathematics_only: bool


def read_mapping(extra: Sequence[Path]) -> dict[str, str]:
    """What replaces each symbol or LaTeX command. A later line overrides an earlier one."""
    mapping = {}
    for origin, line in chain.from_iterable(map(_lines, [_FOLDER / "mapping.tsv", *extra])):
        columns = line.split("\t")
        sources = [_unescape(source) for source in columns[0].split()]
        if len(columns) != 2 or not sources:
            raise SettingsError(f"{origin}: expected what to replace, one tab, and its replacement")
        target = _unescape(columns[1].strip())
        _check_entries(origin, [*sources, target])
        mapping.update(dict.fromkeys(sources, target))
    return mapping


def read_rows(
    default: str, extra: Sequence[Path], clean: Clean, least: int, shared: Sequence[list[str]] = ()
) -> list[Row]:
    """The lines of a table of words, each of `least` entries or more, cleaned like questions."""
    rows, origins = [Row(list(entries), False) for entries in shared], [default] * len(shared)
    for path in [_FOLDER / default, *extra]:
        mathematics_only = False
        for origin, line in _lines(path):
            if re.fullmatch(r"\[.*\]", line := line.strip()):
                if line not in _SECTIONS:
                    raise SettingsError(f"{origin}: the sections are {' and '.join(_SECTIONS)}")
                mathematics_only = _SECTIONS[line]
                continue
            entries = [entry.strip() for entry in re.split("[,，\t]", line) if entry.strip()]
            if len(entries) < least:
                raise SettingsError(
                    f"{origin}: expected {least} or more entries, parted by commas or tabs"
                )
            _check_entries(origin, entries)
            rows.append(Row(entries, mathematics_only))
            origins.append(origin)

    cleaned = iter(clean([entry for row in rows for entry in row.entries]))
    for origin, row in zip(origins, rows, strict=True):
        row.entries[:] = [next(cleaned) for _ in row.entries]
        if not all(row.entries):
            raise SettingsError(f"{origin}: nothing is left of an entry after cleaning")
    return rows


def sets_of(rows: Iterable[Row]) -> dict[str, str]:
    """For each entry, the one that names its set. Rows that share an entry are one set."""
    parents: dict[str, str] = {}

    def root(entry: str) -> str:
        while (parent := parents.setdefault(entry, entry)) != entry:
            parents[entry] = parents[parent]
            entry = parent
        return entry

    for row in rows:
        head = root(row.entries[0])
        for entry in row.entries:
            parents[root(entry)] = head
    return {entry: root(entry) for entry in list(parents)}


def with_capitals(entries: Iterable[str]) -> dict[str, str]:
    """Each entry under its own spelling, and as an English sentence would start with it."""
    spellings = {entry: entry for entry in entries}
    words = [entry for entry in spellings if re.match("[a-z]{3}|if|is|he|in |do ", entry)]
    return {word[0].upper() + word[1:]: word for word in words} | spellings


def _lines(path: Path) -> Iterator[tuple[str, str]]:
    return ((f"{path}, line {number}", line) for number, line in numbered_lines(path))


def _check_entries(origin: str, entries: Sequence[str]) -> None:
    if any(len(entry) > _LONGEST_ENTRY or re.search("[\0-\x08]", entry) for entry in entries):
        raise SettingsError(
            f"{origin}: an entry has control characters, or more than {_LONGEST_ENTRY} characters"
        )


def _unescape(text: str) -> str:
    return _CODE_POINT.sub(lambda code: chr(int(code[1], 16)), text)
