"""Where a text says that words are not its own: its quotations and its lists of references."""

import re
from collections.abc import Iterator

Span = tuple[int, int]  # in characters

QUOTATION_MARKS = '“„「『«"‘'  # those that open one
_PAIRED = "“”", "„“", "「」", "『』", "«»"
_LINE_BREAK = r"\n(?!\s*\n)"  # no quotation spans an empty line
# Each pattern opens with a plain character, which is searched for far faster.
_QUOTATIONS = [
    *(re.compile(rf"{a}(?:[^{a}{b}\n]|{_LINE_BREAK})++{b}") for a, b in map(tuple, _PAIRED)),
    re.compile(rf'"(?<![A-Za-z0-9.,!?].)(?!\s)(?:[^"\n]|{_LINE_BREAK})++"'),
    re.compile(r"‘(?<!\w.)(?:[^‘’\n]|’(?=[a-z]))++’"),
    re.compile(r">(?<![^\n].)[^\n]*+\n?"),  # as in Markdown and mail
]
_HEADING = re.compile(
    r"^[^\w\n]*+(?:[\d一二三四五六七八九十]{1,2}[.、 ]{1,3})?"
    r"(?:references?(?: list)?|bibliography|works cited|literature cited|sources"
    r"|(?:主要)?[参參] ?考 ?(?:文 ?[献獻]|[资資]料|[书書]目))"
    r"(?:[^\w\n]*+$|\s?[:：])",
    re.MULTILINE | re.IGNORECASE,
)
_DATED = re.compile(r"(?<!\d)(?:1[5-9]|20)\d\d(?!\d)|\bn\.d\.|https?://")
_ENTRY_CHARACTERS = 400  # no entry is longer, so a list has a date or an address this often
_PART_END, _PART_CHARACTERS = re.compile(r"[.．:：(（\[/]"), 45
_ENTRY_END = re.compile(r"[.。]\s*?$|\n\s*\n", re.MULTILINE)


def quotations(text: str) -> Iterator[Span]:
    return (found.span() for pattern in _QUOTATIONS for found in pattern.finditer(text))


def reference_lists(text: str) -> Iterator[Span]:
    """Each runs from its heading for as long as entries follow. Prose under one is no list."""
    end = 0
    for heading in _HEADING.finditer(text):
        if heading.start() < end:
            continue
        end = heading.end()
        while dated := _DATED.search(text, end, end + _ENTRY_CHARACTERS):
            limit = min(end + _ENTRY_CHARACTERS, len(text))
            closed = _ENTRY_END.search(text, dated.end(), limit)
            stop = closed.end() if closed else limit
            if _is_prose(text[end:stop]):
                break
            end = stop
        if end > heading.end():
            yield heading.start(), end


def _is_prose(entry: str) -> bool:
    """An entry has a full stop, a bracket or a colon every few words; prose has few."""
    parts = len(_PART_END.findall(entry)) + 1
    return "。" in entry.rstrip("。\n") or len(entry) > _PART_CHARACTERS * parts
