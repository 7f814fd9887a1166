"""The word lists that the readers share. A row is a line of entries, parted by commas."""

import re
from collections.abc import Collection
from functools import cache
from itertools import groupby
from pathlib import Path


@cache
def rows(name: str, *sections: str) -> list[list[str]]:
    """The rows of a list under these `[sections]`, or all its rows."""
    found, section = [], ""
    for line in (Path(__file__).parent / f"{name}.txt").read_text("utf-8").splitlines():
        if line.startswith("["):
            section = line[1:-1]
        elif line[:1] not in ("", "#") and (section in sections or not sections):
            found.append(line.split(", "))
    return found


@cache
def words(name: str, *sections: str) -> frozenset[str]:
    return frozenset(entry for row in rows(name, *sections) for entry in row)


@cache
def row_numbers(name: str, *sections: str) -> dict[str, set[int]]:
    """For each entry, the rows that it stands in."""
    numbers: dict[str, set[int]] = {}
    for number, row in enumerate(rows(name, *sections)):
        for entry in row:
            numbers.setdefault(entry, set()).add(number)
    return numbers


@cache
def pattern(name: str, *sections: str) -> re.Pattern[str]:
    return re.compile(longest_of(words(name, *sections)))


def in_one_row(first: str, second: str, name: str, *sections: str) -> bool:
    numbers = row_numbers(name, *sections)
    return first in numbers and not numbers[first].isdisjoint(numbers.get(second, ()))


def longest_of(entries: Collection[str]) -> str:
    """A pattern for the longest of `entries`. Latin words match only as whole words."""

    def branch(words: list[str], depth: int) -> str:
        choices = []
        for character, group in groupby(words, lambda word: word[depth : depth + 1]):
            if not character:
                choices.append("(?![A-Za-z])" if _is_letter(words[0][-1]) else "")
                continue
            opening = "(?<![A-Za-z].)" if depth == 0 and _is_letter(character) else ""
            choices.append(re.escape(character) + opening + branch(list(group), depth + 1))
        return choices[0] if len(choices) == 1 else f"(?:{'|'.join(choices)})"

    # Factored by prefix, as `re` tries the branches one by one.
    return branch(sorted(set(entries), reverse=True), 0) if entries else "(?!)"


def _is_letter(character: str) -> bool:
    return character.isascii() and character.isalpha()
