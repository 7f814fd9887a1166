"""Heads and feet that differ from page to page, by a page number or by the page's title.

What differs is taken out of such a line before lines are counted.
"""

import re
from collections import Counter, defaultdict
from itertools import pairwise

_REACH, _LONGEST = 2, 200  # lines from either end; characters
_SHORTEST_TITLE, _TAIL = 4, 12
_FEWEST_PAGES, _PAGE_SHARE = 3, 1 / 3  # left and right pages may have a head each
_ENDING = 30  # characters, in which a site's name differs from another's
_DIGIT = re.compile(r"\d")
_PAGE = re.compile(r"(?i:\bpage ?|\bp\. ?)\d+(?: ?(?:of|/) ?\d+)?|[第共] ?\d+(?:/\d+)? ?页")
_FIRST_NUMBER = re.compile(r"\W*+(\d{1,4})(?![^\s|/·•—–-])")
_LAST_NUMBER = re.compile(r"(\d(?<![^\s|·•—–-].)\d{0,3})(?:/\d+)?\W*$")
_SET_OFF = re.compile(r"(?:^|[|·•—–-]|\s\s|\t)\s*0\s*(?:[|/·•—–-]|\s\s|\t|$)")
_OWN_TITLE = re.compile(r"(?:The|This) (?:post|article|entry|story) (?=[^a-z])|本文[《“「]")


class Edges:
    """Takes pages in their order, and then changes their lines in the one list of all."""

    def __init__(self, lines: list[str]) -> None:
        self._lines = lines
        self._numbered: dict[str, list[tuple[int, int]]] = defaultdict(list)

    def add(self, start: int, end: int, title: str = "") -> list[int]:
        """These lines are one page. Returns those at its top and bottom."""
        lines = self._lines
        filled = [at for at in range(start, end) if lines[at] and not lines[at].isspace()]
        if len(filled) < 2:
            return []
        edges = filled[:_REACH] + filled[_REACH:][-_REACH:]
        title, bottom = title or lines[filled[0]], filled[1:][-_REACH:][0]
        for at in edges:
            if len(line := lines[at]) > _LONGEST:
                continue
            if at >= bottom and (rest := without_title(line, title)):
                lines[at] = rest
            # A sentence may cite another's page.
            elif not line.rstrip().endswith((".", "。")) and _DIGIT.search(line):
                self._take_number(at)
        return edges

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


def running_lines(given: list[str]) -> list[int]:
    """The heads and feet of one text, whose pages open with a form feed."""
    edges = Edges(lines := list(given))
    bounds = [0, *(at for at, line in enumerate(lines) if "\f" in line), len(lines)]
    pages = {span: edges.add(*span) for span in pairwise(bounds)}
    edges.finish()
    # A page that is printed again counts once, and one that is all edge not at all.
    distinct = {
        "".join(lines[own[_REACH - 1] + 1 : own[-_REACH]]).strip(): own
        for own in pages.values()
        if own
    }
    distinct.pop("", None)
    counts = Counter(line for own in distinct.values() for line in {lines[n].strip() for n in own})
    least = max(_FEWEST_PAGES, _PAGE_SHARE * len(distinct))
    return [at for own in pages.values() for at in own if counts[lines[at].strip()] >= least]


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
