"""Heads and feet that differ from page to page, by a page number or by the page's title.

What differs is taken out of such a line before lines are counted.
"""

import re
from collections import defaultdict
from itertools import pairwise

_REACH, _LONGEST = 2, 200  # lines from either end; characters
_SHORTEST_TITLE, _TAIL = 4, 12
_ENDING = 30  # characters, in which a site's name differs from another's
_PAGE = re.compile(r"(?i:\bpage ?|\bp\. ?)\d+(?: ?(?:of|/) ?\d+)?|[第共] ?\d+(?:/\d+)? ?页")
_FIRST_NUMBER = re.compile(r"\W*+(\d{1,4})(?![^\s|/·•—–-])")
_LAST_NUMBER = re.compile(r"(\d(?<![^\s|·•—–-].)\d{0,3})(?:/\d+)?\W*$")
_SET_OFF = re.compile(r"(?:^|[|·•—–-]|\s\s|\t)\s*0\s*(?:[|/·•—–-]|\s\s|\t|$)")
_OWN_TITLE = re.compile(r"(?:The|This) (?:post|article|entry|story) (?=[^a-z])|本文[《“「]")


class Edges:
    """Takes documents in their order, and then changes their lines in the one list of all."""

    def __init__(self, lines: list[str]) -> None:
        self._lines = lines
        self._numbered: dict[str, list[tuple[int, int]]] = defaultdict(list)

    def add(self, start: int, title: str) -> None:
        """The lines from `start` on are one text."""
        lines = self._lines
        top, bottom = (
            _filled(lines, range(start, len(lines))),
            _filled(lines, range(len(lines) - 1, start, -1)),
        )
        if len(top) < 2:
            return
        title = title or lines[top[0]]
        for at in sorted({*top, *bottom}):
            if len(line := lines[at]) > _LONGEST:
                continue
            if at in bottom and at != top[0] and (rest := without_title(line, title)):
                lines[at] = rest
            elif not line.rstrip().endswith((".", "。")):  # a sentence may cite another's page
                self._take_number(at)

    def finish(self) -> None:
        """A bare number is a page's if it counts up, by two where left and right pages differ."""
        for frame, found in self._numbered.items():
            steps = sum(0 < after - before <= 2 for (_, before), (_, after) in pairwise(found))
            if 2 * steps >= len(found) > 2:
                for at, _ in found:
                    self._lines[at] = frame

    def _take_number(self, at: int) -> None:
        line = self._lines[at]
        if ("页" in line or "p" in line.lower()) and _PAGE.search(line):
            self._lines[at] = _PAGE.sub("page 0", line)
        elif found := _FIRST_NUMBER.match(line) or _LAST_NUMBER.search(line, len(line) - _TAIL):
            start, end = found.span(1)
            frame = f"{line[:start]}0{line[end:]}"
            if _SET_OFF.search(frame):  # unlike that of `Question 3`
                self._numbered[frame].append((at, int(line[start:end])))


def _filled(lines: list[str], order: range) -> list[int]:
    """The first few that are not blank."""
    found = []
    for at in order:
        if lines[at].strip():
            found.append(at)
            if len(found) == _REACH:
                break
    return found


def without_title(line: str, title: str) -> str:
    """What a foot says besides its page's title. Empty if it does not give that."""
    line, title = line.strip(), title.strip()
    if len(title) >= _SHORTEST_TITLE and title in line and title != line:
        return line.replace(title, " ")
    if not (opening := _OWN_TITLE.match(line)):
        return ""
    if not opening[0].isascii():
        return re.sub("[《“「].*[》”」]", "", line)
    return opening[0] + line[opening.end() :][-_ENDING:]
